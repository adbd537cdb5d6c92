"""Archivers and compressors."""

from itertools import takewhile
lazy from collections.abc import Sequence

from sayso.effects.analyzers.common import concat_words, filter_name_globs, get_tree_unless_file
from sayso.effects.argv import ParsedArguments
from sayso.model import WHOLE_TREE, EffectKind, Tree
from sayso.shell.values import Opaque, is_known, slice_value
lazy from sayso.effects.builder import InvocationBuilder

_PROGRAMS_BY_SUFFIX = {
    ".gz": "gzip pigz gunzip unpigz",
    ".bz2": "bzip2 pbzip2 bunzip2",
    ".xz": "xz unxz",
    ".lzma": "lzma unlzma",
    ".zst": "zstd unzstd",
    ".lz4": "lz4",
    ".br": "brotli",
    ".Z": "compress uncompress",
}


def analyze_tar(builder: InvocationBuilder) -> None:
    argv = builder.invocation.argv
    if len(argv) > 1 and not argv[1].startswith("-") and is_known(argv[1]):
        _parse_traditional_options(builder)
    archives, members = builder.get_option_values("-f"), builder.operands
    for archive in archives:
        if ":" in archive.partition("/")[0] and not builder.has_option("--force-local"):
            operation = "remote.upload" if builder.has_option("-c", "-r", "-u") else "remote.download"
            builder.add_network_operation(operation, archive)
        elif builder.has_option("-c"):
            builder.apply_role("write", archive)
        else:
            builder.apply_role("edit" if builder.has_option("-r", "-u", "-A", "--delete") else "read", archive)
    # -C and --exclude apply only to the members after them.
    are_options_first = not members or list(argv[-len(members) :]) == members
    directories = _list_member_directories(builder.get_option_values("-C"), are_options_first)
    if builder.has_option("-c", "-r", "-u", "-A", "-d"):
        excluded_globs = filter_name_globs(builder.get_option_values("--exclude")) if are_options_first else []
        tree = Tree(exclude=excluded_globs, follows_symlinks=builder.has_option("-h"))
        # BSD tar copies from `@archive`.
        unprefixed_members = [slice_value(member, member.startswith("@")) for member in members]
        for path in _join_member_paths(directories, unprefixed_members):
            builder.add_path_effect(EffectKind.READ, path, tree=get_tree_unless_file(builder, path, tree))
            if builder.has_option("--remove-files"):
                builder.add_path_effect(EffectKind.DELETE, path, tree=get_tree_unless_file(builder, path, WHOLE_TREE))
    elif builder.has_option("-x") and not builder.has_option("-O"):
        are_members_exact = members and not builder.has_option("--strip-components", "--wildcards")
        for path in _join_member_paths(directories, members if are_members_exact else ["."]):
            builder.add_path_effect(EffectKind.WRITE, path, tree=Tree())
    elif not builder.has_option("-t", "-x", "--delete"):
        builder.add_operation("unknown.subcommand")


def _parse_traditional_options(builder: InvocationBuilder) -> None:
    """Reparse a traditional argv: in `tar czf out src`, each letter that needs a value consumes the next word."""
    name, letters, *remaining_words = builder.invocation.argv
    declared_options = builder.arguments.program.options
    words = [name]
    for letter in letters:
        words.append("-" + letter)
        if remaining_words and declared_options.get("-" + letter, ("", 0))[1]:
            words.append(remaining_words.pop(0))
    bundled_arguments = ParsedArguments(words)
    for role, value in bundled_arguments.role_values:
        builder.apply_role(role, value)
    for operation, word in bundled_arguments.unknown_operations:
        builder.add_operation(operation, word)
    builder.arguments = arguments = ParsedArguments([*words, *remaining_words])
    builder.operands = builder.invocation.operands = arguments.operands
    builder.invocation.options = arguments.options


def _list_member_directories(chdir_values: Sequence[str], are_options_first: bool) -> list[str]:
    """Return the directories that a member may be relative to, after the -C options `chdir_values`."""
    if len(chdir_values) > 8:
        return [".", Opaque("-C")]
    directories = ["."]
    for value in chdir_values:
        directories.append(value if value.startswith("/") else concat_words(directories[-1], "/", value))
    return directories[-1:] if are_options_first else directories


def _join_member_paths(directories: Sequence[str], members: Sequence[str]) -> list[str]:
    return [
        member if directory == "." or member.startswith("/") else concat_words(directory, "/", member)
        for directory in directories
        for member in members
    ]


def analyze_compressor(builder: InvocationBuilder) -> None:
    name = builder.invocation.command
    suffix = next(suffix for suffix, names in _PROGRAMS_BY_SUFFIX.items() if name in names.split())
    is_decompression = builder.has_option("-d") or "un" in name
    keeps_input = builder.has_option("-k") or (suffix in (".zst", ".lz4", ".br") and not builder.has_option("--rm"))
    for file in builder.operands:
        if file == "-":
            continue
        tree = get_tree_unless_file(builder, file, WHOLE_TREE) if builder.has_option("-r") else None
        builder.add_path_effect(EffectKind.READ, file, tree=tree)
        # The last mode option wins, so -t and -l are conclusive only without -d and -z.
        is_listing = builder.has_option("-t", "-l") and not builder.has_option("-d", "-z")
        if not builder.has_option("--rm") and (builder.has_option("-c") or is_listing):
            continue
        if tree or getattr(file, "shape", "") == "paths":
            builder.add_path_effect(EffectKind.WRITE, file, tree=tree)
        elif not builder.has_option("-o"):
            output_path = _get_decompressed_name(file, suffix) if is_decompression else concat_words(file, suffix)
            builder.add_path_effect(EffectKind.WRITE, output_path)
        if not keeps_input:
            builder.add_path_effect(EffectKind.DELETE, file, "move", tree)


def _get_decompressed_name(file: str, suffix: str) -> str:
    if not is_known(file):
        return file
    return file[:-4] + ".tar" if file.endswith((".tgz", ".tbz", ".txz")) else file.removesuffix(suffix)


def analyze_zip(builder: InvocationBuilder) -> None:
    words, argv = builder.operands, builder.invocation.argv
    if not words:
        return
    builder.apply_role("write", words[0])
    # The words after -x or -i are patterns, up to the next option.
    files, is_pattern = set(), False
    for word in argv:
        if word.startswith("-"):
            is_pattern = word in ("-x", "--exclude", "-i", "--include")
        if not is_pattern:
            files.add(word)
    tree = Tree(follows_symlinks=not builder.has_option("-y"))
    for word in words[1:]:
        if word in files and not builder.has_option("-d"):
            read_tree = get_tree_unless_file(builder, word, tree) if builder.has_option("-r") else None
            builder.add_path_effect(EffectKind.READ, word, tree=read_tree)
            if builder.has_option("-m"):
                moved_tree = get_tree_unless_file(builder, word, WHOLE_TREE)
                builder.add_path_effect(EffectKind.DELETE, word, "move", moved_tree)


def analyze_unzip(builder: InvocationBuilder) -> None:
    # After the archive, `-l` would be the name of a member.
    leading_options = takewhile(lambda word: word.startswith("-"), builder.invocation.argv[1:])
    if not any(set(word) & set("lpctvZz") and not set(word) & set("dP") for word in leading_options):
        builder.add_path_effect(EffectKind.WRITE, builder.get_last_option_value("-d", "."), tree=Tree())


def analyze_seven_zip(builder: InvocationBuilder) -> None:
    builder.add_path_effect(EffectKind.WRITE, builder.get_last_option_value("-o", "."), tree=Tree())
