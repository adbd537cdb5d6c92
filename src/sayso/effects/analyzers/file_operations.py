"""cp, mv, ln and install, whose last operand may be a directory, and other commands that operate on files."""

import os
lazy from collections.abc import Iterator

from sayso.effects.analyzers.common import concat_words, get_known_prefix, get_tree_unless_file, split_glob
from sayso.model import WHOLE_TREE, EffectKind, EffectOrigin, Tree
from sayso.patterns import is_glob
from sayso.shell.values import GlobMatch, Opaque, is_known, slice_value
lazy from sayso.effects.analyzers.equivalents import add_mode_forms
lazy from sayso.effects.builder import InvocationBuilder

_DISK_PREFIXES = ("/dev/sd", "/dev/nvme", "/dev/disk", "/dev/rdisk", "/dev/mmc", "/dev/vd")


def join_destination(directory: str, source: str, keeps_parents: bool = False) -> str:
    """Return the path that `source` has after it is copied into `directory`."""
    if not is_known(source):
        return concat_words(directory, "/", Opaque("*"))
    name = source if keeps_parents else os.path.basename(source.rstrip("/"))
    return directory if name in (".", "..") else concat_words(directory, "" if directory.endswith("/") else "/", name)


def is_directory(builder: InvocationBuilder, word: str) -> bool:
    path = builder.resolve_path(word)
    return word.endswith("/") or word in (".", "..") or bool(path and builder.workspace.is_dir(path))


def _iter_copy_pairs(builder: InvocationBuilder) -> Iterator[tuple[str, str]]:
    """Yield (source, destination) pairs, and add a write for each backup file that the options request."""
    sources, directories = builder.operands, builder.get_option_values("--target-directory")
    if directories:
        target, is_target_directory = directories[-1], True
    elif len(sources) > 1:
        *sources, target = sources
        may_be_directory = not builder.has_option("--no-target-directory")
        is_target_directory = len(sources) > 1 or (may_be_directory and is_directory(builder, target))
    else:
        # One opaque word may expand to several operands.
        yield from ((word, word) for word in sources if not is_known(word))
        return
    for source in sources:
        keeps_parents = builder.has_option("--parents")
        destination = join_destination(target, source, keeps_parents) if is_target_directory else target
        if builder.has_option("-b", "--backup", "--suffix"):
            backup_path = concat_words(destination, builder.get_last_option_value("--suffix", "~"))
            builder.add_path_effect(EffectKind.WRITE, backup_path)
        yield source, destination


def add_copy_write(
    builder: InvocationBuilder, source: str, target: str, origin: EffectOrigin = EffectOrigin.NAMED
) -> None:
    """Add a write of `target` that mirrors the contents of `source`, if that is a directory."""
    path = builder.resolve_path(source)
    tree = Tree() if path is None else Tree(mirror=path) if builder.workspace.is_dir(path) else None
    builder.add_path_effect(EffectKind.WRITE, target, tree=tree, origin=origin)


def analyze_cp(builder: InvocationBuilder) -> None:
    is_recursive = builder.has_option("-r", "-a")
    tree = Tree(follows_symlinks=True) if builder.has_option("-L") else WHOLE_TREE
    for source, target in _iter_copy_pairs(builder):
        read_tree = get_tree_unless_file(builder, source, tree) if is_recursive else None
        builder.add_path_effect(EffectKind.READ, source, tree=read_tree)
        if builder.has_option("-s", "-l"):
            builder.add_path_effect(EffectKind.WRITE, target, "link")
        elif is_recursive:
            add_copy_write(builder, source, target)
            if source.endswith("/") and target != builder.operands[-1]:
                # macOS copies the directory's contents.
                add_copy_write(builder, source, builder.operands[-1], EffectOrigin.GUESS)
        else:
            builder.add_path_effect(EffectKind.WRITE, target)


def analyze_mv(builder: InvocationBuilder, origin: EffectOrigin = EffectOrigin.NAMED) -> None:
    for source, target in _iter_copy_pairs(builder):
        tree = WHOLE_TREE if is_directory(builder, source) or not builder.resolve_path(source) else None
        builder.add_path_effect(EffectKind.READ, source, tree=tree, origin=origin)
        builder.add_path_effect(EffectKind.DELETE, source, "move", tree, origin)
        add_copy_write(builder, source, target, origin)


def analyze_ln(builder: InvocationBuilder) -> None:
    words = builder.operands
    has_no_target = len(words) == 1 and not builder.has_option("-t")
    links = [(words[0], join_destination(".", words[0]))] if has_no_target else list(_iter_copy_pairs(builder))
    if len(words) == 2 and builder.has_option("-n") and links[0][1] != words[1]:
        links.append((words[0], words[1]))  # -n replaces a symlink to a directory instead of following it
    for source, link in links:
        if builder.has_option("-s") and not builder.has_option("-r") and not get_known_prefix(source).startswith("/"):
            source = concat_words(os.path.dirname(link) or ".", "/", source) if is_known(link) else Opaque(source)
        builder.add_path_effect(EffectKind.READ, source, tree=get_tree_unless_file(builder, source, WHOLE_TREE))
        builder.add_path_effect(EffectKind.WRITE, link, "link")


def analyze_install(builder: InvocationBuilder) -> None:
    for mode in builder.get_option_values("-m"):
        _check_mode(builder, mode)
    if builder.has_option("-d"):
        for directory in builder.operands:
            builder.apply_role("create", directory)
        return
    for source, target in _iter_copy_pairs(builder):
        builder.add_path_effect(EffectKind.READ, source)
        builder.add_path_effect(EffectKind.WRITE, target)


def analyze_chmod(builder: InvocationBuilder) -> None:
    files = builder.operands
    if files and not builder.has_option("--reference", "-r", "-w", "-x", "-X", "-s", "-t", "-N"):
        _check_mode(builder, files[0])
        add_mode_forms(builder, files[0], files[1:])
        files = files[1:]
    for file in files:
        builder.apply_role("mode-tree" if builder.has_option("-R") else "mode", file)


def _check_mode(builder: InvocationBuilder, mode: str) -> None:
    if not is_known(mode):
        builder.add_operation("unknown.value", mode)
        return
    for clause in mode.split(","):
        user_classes, _, permissions = clause.replace("=", "+").partition("+")
        octal_digits = clause.lstrip("+=")
        if octal_digits and not octal_digits.strip("01234567"):
            is_open = bool(int(octal_digits, 8) & 0o6002)
        else:
            permissions = permissions.partition("-")[0]
            affects_others = "o" in user_classes or "a" in user_classes
            is_open = "s" in permissions or (affects_others and bool(set(permissions) & set("wug")))
        if is_open:
            builder.add_operation("system.open-permissions", mode)
            return


def analyze_rimraf(builder: InvocationBuilder) -> None:
    """Analyze npm's removal tools, which expand globs themselves."""
    if builder.has_option("--dry-run"):
        return
    for word in builder.operands:
        if is_known(word) and is_glob(word) and type(word) is not GlobMatch:
            directory, tree = split_glob(word)
            builder.add_path_effect(EffectKind.DELETE, directory, tree=tree, is_selection=True)
            word = GlobMatch.from_pattern(word, word)
        builder.add_path_effect(EffectKind.DELETE, word, tree=WHOLE_TREE)
    if builder.invocation.command != "trash":
        builder.add_equivalent_argv(["rm", "-rf", *builder.operands])


def analyze_dd(builder: InvocationBuilder) -> None:
    for word in builder.operands:
        key, equals, _ = get_known_prefix(word).partition("=")
        if not equals or getattr(word, "splits", False):
            builder.add_operation("unknown.operand" if is_known(word) else "unknown.value", word)
        elif key in ("if", "of"):
            file = slice_value(word, 3)
            file = concat_words(builder.workspace.home, slice_value(file, 1)) if file.startswith("~/") else file
            builder.add_path_effect(EffectKind.READ if key == "if" else EffectKind.WRITE, file)
            if key == "of" and file.startswith(_DISK_PREFIXES):
                builder.add_operation("system.disk", file)


def analyze_split(builder: InvocationBuilder) -> None:
    """Add a write of the first output file, which represents all of them."""
    words = builder.operands
    if not builder.has_option("--filter"):
        suffix = builder.get_option_values("--additional-suffix")[-1:]
        path = concat_words(words[1] if len(words) > 1 else "x", "00" if builder.has_option("-d") else "aa", *suffix)
        builder.add_path_effect(EffectKind.WRITE, path)


def analyze_diff(builder: InvocationBuilder) -> None:
    """Add a read of each operand, including the files in a directory operand."""
    excluded_globs = [glob for glob in builder.get_option_values("-x") if is_known(glob) and "/" not in glob]
    tree = Tree(exclude=excluded_globs, follows_symlinks=True, depth=None if builder.has_option("-r") else 1)
    for word in (*builder.operands, *builder.code):
        if word != "-":
            builder.add_path_effect(EffectKind.READ, word, tree=tree if is_directory(builder, word) else None)
