"""git's pathspecs and revisions, and its read-only subcommands."""

lazy from collections.abc import Sequence
lazy from typing import Literal

from sayso.effects.analyzers import git_branches
from sayso.model import EffectKind, EffectOrigin, Tree
from sayso.patterns import is_glob
from sayso.shell.values import Opaque, is_known, slice_value
lazy from sayso.effects.analyzers.common import concat_words, create_path_set
lazy from sayso.effects.analyzers.literals import add_required_literals
lazy from sayso.effects.builder import InvocationBuilder

TRACKED = Tree(git="tracked")
CHANGED = Tree(git="changed")
UNTRACKED = Tree(git="untracked")
IGNORED = Tree(git="ignored")

_SUMMARY_OPTIONS = (
    "--stat",
    "--numstat",
    "--shortstat",
    "--name-only",
    "--name-status",
    "--summary",
    "--raw",
    "--dirstat",
)
_PATCH_OPTIONS = (
    "--patch",
    "--patch-with-stat",
    "-U",
    "-W",
    "--word-diff",
    "--color-words",
    "--cc",
    "--binary",
    "--check",
)
_EXCLUSION_PREFIXES = (":!", ":^", ":(exclude")
_NAME_ONLY_OPTIONS = {"--name-only", "--cached", "--diff-filter", "-z", "--no-pager", "--no-renames", "--relative"}
_NON_FILTERING_OPTIONS = {"--max-count", "-NUMBER", "--oneline", *_PATCH_OPTIONS, *_SUMMARY_OPTIONS}
_HASH_LIST_OPTIONS = {"--format", "--pretty", "--max-count", "-NUMBER", "--reverse", "--grep"}


def get_work_tree_root(builder: InvocationBuilder) -> str:
    """Return the root of the work tree, or `.` if it is unknown."""
    directory = builder.resolve_path(".")
    repository = directory and builder.workspace.find_repository(directory)
    return repository[0] if repository else "."


def add_work_tree_read(builder: InvocationBuilder, tree: Tree, origin: EffectOrigin = EffectOrigin.NAMED) -> None:
    builder.add_path_effect(EffectKind.READ, get_work_tree_root(builder), tree=tree, origin=origin)


def split_operands(builder: InvocationBuilder) -> tuple[list[str], list[str]]:
    """Return the operands that are revisions, and those that are paths."""
    words, separator_index = builder.operands, builder.arguments.separator_index
    if separator_index >= 0:
        return words[:separator_index], words[separator_index:]
    revisions: list[str] = []
    paths: list[str] = []
    for word in words:
        (paths if _is_path(builder, word) else revisions).append(word)
    return revisions, paths


def _is_path(builder: InvocationBuilder, word: str) -> bool:
    if type(word) is Opaque:
        if word.shape == "choice":
            return any(_is_path(builder, candidate) for candidate in word.candidate_values)
        if word.prefix.startswith(("origin/", "upstream/", "refs/", "HEAD", "stash@")) or ":" in word.prefix:
            return False
        return word.shape in ("paths", "text") or "/" in word.pattern
    if word.startswith((":!", ":^", ":(", "/")) or word == ":/" or (":" not in word and ("*" in word or "?" in word)):
        return True
    path = builder.resolve_path(word)
    return ":" not in word and (path is None or "[" in word or builder.workspace.path_exists(path))


def list_positive_pathspecs(pathspecs: Sequence[str]) -> list[str]:
    """Return the pathspecs that select files. If all are exclusions, they apply to the whole work tree."""
    return [word for word in pathspecs if not word.startswith(_EXCLUSION_PREFIXES)] or ([":/"] if pathspecs else [])


def add_pathspec_effect(
    builder: InvocationBuilder,
    kind: EffectKind,
    word: str,
    tree: Tree = TRACKED,
    operation: str = "",
    origin: EffectOrigin = EffectOrigin.NAMED,
) -> None:
    """Add an effect on the files that the pathspec `word` selects, minus the command's exclusions."""
    if word.startswith(":"):
        root = get_work_tree_root(builder)
        word = concat_words(root, "/", slice_value(word, 2)) if word.startswith(":/") else root
    wildcard_index = min((word.find(char) for char in "*?[\\" if char in word), default=-1) if is_known(word) else -1
    directory, include = word, []
    if wildcard_index >= 0:
        # A pathspec wildcard also matches slashes, so only the literal suffix narrows the selection.
        suffix = word[max(word.rfind(char) for char in "*?]\\") + 1 :]
        directory = word[: word.rfind("/", 0, wildcard_index) + 1] or "."
        include = ["*" + suffix] if suffix and "/" not in suffix else []
        builder.add_path_effect(kind, word, operation, None, EffectOrigin.GUESS)
    path = builder.resolve_path(directory)
    if wildcard_index < 0 and not (path and builder.workspace.is_dir(path)):
        builder.add_path_effect(kind, word, operation, None, origin)
        return
    excluded_trees, excluded_files = _list_exclusions(builder, path) if path else ([], [])
    selected_tree = Tree(
        git=tree.git,
        revisions=tree.revisions,
        ignored=tree.ignored,
        include=include,
        exclude=[*tree.exclude, *excluded_trees],
        exclude_files=excluded_files,
    )
    is_selection = kind is not EffectKind.READ
    builder.add_path_effect(kind, directory, operation, selected_tree, origin, is_selection)


def _list_exclusions(builder: InvocationBuilder, directory: str) -> tuple[list[str], list[str]]:
    """Return the `:!PATH` operands as globs relative to `directory`: those for whole trees, and those for files."""
    tree_globs: list[str] = []
    file_globs: list[str] = []
    cwd = builder.resolve_path(".")
    for word in builder.operands if cwd and not builder.has_option("--literal-pathspecs") else ():
        prefix = next((prefix for prefix in (":!", ":^", ":(exclude)") if word.startswith(prefix)), "")
        glob = word[len(prefix) :]
        if not prefix or not is_known(word) or glob[:1] in ("", "/", ":") or "**" in glob:
            continue
        path = builder.resolve_path(glob) or ""
        if glob.startswith("*") and "/" not in glob and f"{directory}/".startswith(f"{cwd}/"):
            (tree_globs if glob.endswith("*") else file_globs).append(glob)
        elif path.startswith(directory + "/"):
            (tree_globs if glob.endswith("*") or not is_glob(glob) else file_globs).append(path[len(directory) :])
    return tree_globs, file_globs


def _add_object_reads(builder: InvocationBuilder, revisions: Sequence[str]) -> None:
    """Add a read for each `REVISION:PATH`. PATH is relative to the root, unless it starts with `./` or `../`."""
    for word in revisions:
        if type(word) is Opaque and word.shape == "choice":
            _add_object_reads(builder, word.candidate_values)
            continue
        has_date = "@{" in word.partition(":")[0]  # `main@{10:30}`
        colon_index = word.find(":", word.find("}") if has_date else 0)
        if colon_index < 0 or word.startswith(":/"):
            continue
        if word[:1] == ":" and word[1:2].isdigit() and word[2:3] == ":":
            colon_index = 2
        path = slice_value(word, colon_index + 1)
        if type(word) is Opaque and ":" not in word.prefix:
            # The revision is unknown, but the path after it may be literal.
            path_pattern = word.pattern.partition(":")[2]
            is_literal = path_pattern and "*" not in path_pattern and word.shape != "text"
            path = path_pattern if is_literal else Opaque.from_text(path, pattern=path_pattern or "*")
        if path:
            path = path if path.startswith(("./", "../")) else concat_words(get_work_tree_root(builder), "/", path)
            builder.add_path_effect(EffectKind.READ, path)


def _add_operand_effects(builder: InvocationBuilder, prints_content: bool, tree: Tree) -> tuple[list[str], list[str]]:
    revisions, paths = split_operands(builder)
    _add_object_reads(builder, revisions)
    for word in list_positive_pathspecs(paths):
        if prints_content:
            add_pathspec_effect(builder, EffectKind.READ, word, tree)
        elif not word.startswith(":"):
            builder.add_path_effect(EffectKind.LIST, word)
    return revisions, paths


def _has_content_output(builder: InvocationBuilder) -> bool:
    is_summary = builder.has_option(*_SUMMARY_OPTIONS, "--no-patch", "--quiet", "--compact-summary")
    return builder.has_option(*_PATCH_OPTIONS) or not is_summary


def analyze_diff(builder: InvocationBuilder) -> None:
    prints_content = _has_content_output(builder)
    if builder.has_option("--no-index"):
        for word in builder.operands:
            builder.apply_role("read-tree", word)
        return
    revisions = split_operands(builder)[0]
    _, paths = _add_operand_effects(builder, prints_content, TRACKED if revisions else CHANGED)
    root = get_work_tree_root(builder)
    if len(paths) == 2 and not revisions and prints_content:
        # With a path outside the repository, git compares the two as plain files.
        if root == "." or not all(f"{builder.resolve_path(word)}/".startswith(root + "/") for word in paths):
            for word in paths:
                builder.add_path_effect(EffectKind.READ, word, tree=Tree(), origin=EffectOrigin.INFERRED)
    elif prints_content and not paths:
        compares_work_tree = len(revisions) < 2 and not any(".." in word for word in revisions)
        if compares_work_tree:
            builder.add_path_effect(EffectKind.READ, root, tree=CHANGED, origin=EffectOrigin.INFERRED)
        if revisions and revisions != ["HEAD"]:
            _add_commit_reads(builder, "diff", [*revisions, "HEAD"] if compares_work_tree else revisions)
    if builder.has_option("--name-only") and builder.arguments.options.keys() <= _NAME_ONLY_OPTIONS:
        # The names are relative to the root, so in another directory they may resolve to any file.
        is_at_root = root == builder.resolve_path(".")
        tree = (TRACKED if revisions else CHANGED) if is_at_root else Tree()
        builder.output = create_path_set(builder, ["."], tree, is_bare=True)


def analyze_show(builder: InvocationBuilder) -> None:
    prints_content = _has_content_output(builder)
    revisions, paths = _add_operand_effects(builder, prints_content, TRACKED)
    commits = [word for word in revisions if ":" not in word]
    if prints_content and not paths and (commits or not revisions):
        _add_commit_reads(builder, "show", commits)


def _add_commit_reads(builder: InvocationBuilder, view: Literal["show", "log", "diff"], revisions: list[str]) -> None:
    """Add a read of every file that the commits change, which a patch without pathspecs prints."""
    counts = builder.get_option_values("--max-count", "-NUMBER")
    if not all(is_known(word) and not word.startswith("-") for word in (*revisions, *counts)):
        add_work_tree_read(builder, TRACKED, EffectOrigin.GUESS)
        return
    # A count only bounds the commits if no filter, such as --grep, skips some.
    is_unfiltered = builder.arguments.options.keys() <= _NON_FILTERING_OPTIONS
    range_options = [f"--max-count={count}" for count in counts[-1:] if is_unfiltered]
    range_options += ["--all"] if builder.has_option("--all", "--branches") else []
    add_work_tree_read(builder, Tree(git=view, revisions=range_options + revisions), EffectOrigin.INFERRED)


def analyze_log(builder: InvocationBuilder) -> None:
    prints_patches = builder.has_option(*_PATCH_OPTIONS, "--remerge-diff", "--diff-merges")
    revisions, paths = _add_operand_effects(builder, prints_patches or builder.has_option("-S", "-G"), TRACKED)
    if prints_patches and not paths:
        _add_commit_reads(builder, "log", revisions)
    for line_range in builder.get_option_values("-L"):
        builder.add_path_effect(EffectKind.READ, slice_value(line_range, line_range.rfind(":") + 1))
    formats = builder.get_option_values("--format", "--pretty")
    has_only_list_options = builder.arguments.options.keys() <= _HASH_LIST_OPTIONS
    if has_only_list_options and len(formats) == 1 and formats[0].removeprefix("format:") in ("%H", "%h"):
        builder.output = Opaque.from_text("", shape="token")


def analyze_objects(builder: InvocationBuilder) -> None:
    _add_object_reads(builder, builder.operands)


def analyze_blame(builder: InvocationBuilder) -> None:
    words = builder.operands
    paths = [word for word in words[:-1] if _is_path(builder, word)]
    for word in (*paths, *words[-1:]):
        builder.add_path_effect(EffectKind.READ, word)


def analyze_grep(builder: InvocationBuilder) -> None:
    words, separator_index = builder.operands, builder.arguments.separator_index
    if words and not builder.has_option("-e", "-f"):
        builder.apply_role("text", words[0])
        words, separator_index = words[1:], separator_index - 1
    includes_untracked = builder.has_option("--no-index", "--untracked")
    includes_ignored = builder.has_option("--no-index", "--no-exclude-standard")
    tree = Tree(ignored=includes_ignored) if includes_untracked else TRACKED
    paths = [word for index, word in enumerate(words) if 0 <= separator_index <= index or _is_path(builder, word)]
    leading_words = words[:separator_index] if separator_index >= 0 else words
    _add_object_reads(builder, [word for word in leading_words if not _is_path(builder, word)])
    for word in list_positive_pathspecs(paths) or ["."]:
        add_pathspec_effect(builder, EffectKind.READ, word, tree)
    lists_files = builder.has_option("--files-with-matches") and not builder.has_option("--full-name")
    if lists_files and len(paths) == len(words):
        builder.output = _create_listing(builder, paths, tree, is_regular=not includes_untracked)
        add_required_literals(builder)


def _create_listing(
    builder: InvocationBuilder, paths: Sequence[str], tree: Tree, is_regular: bool = False
) -> str | None:
    if any(word.startswith(":") or not is_known(word) for word in paths):
        return None
    if paths and all(word.startswith("*.") and word[2:].isalnum() for word in paths):
        return create_path_set(builder, ["."], Tree(git=tree.git, include=paths), is_regular=is_regular, is_bare=True)
    has_wildcard = any(char in word for word in paths for char in "*?[")
    if has_wildcard and any(".." in word or word.startswith("/") for word in paths):
        return None
    roots = ["."] if has_wildcard or not paths else paths
    return create_path_set(builder, roots, tree, is_regular=is_regular, is_bare=True)


def analyze_ls_files(builder: InvocationBuilder) -> None:
    options = builder.arguments.options.keys()
    if options <= {"--cached", "--modified", "--deleted", "--others", "--exclude-standard", "-z"}:
        tree = Tree(ignored="--exclude-standard" not in options) if "--others" in options else TRACKED
        builder.output = _create_listing(builder, builder.operands, tree)
    elif options - {"-z"} == {"--others", "--ignored", "--exclude-standard"}:
        builder.output = _create_listing(builder, builder.operands, IGNORED)


def analyze_rev_parse(builder: InvocationBuilder) -> None:
    options = builder.arguments.options.keys() - {"-C", "--no-pager"}
    if options == {"--show-toplevel"} and not builder.operands and (root := get_work_tree_root(builder)) != ".":
        if not builder.workspace.is_dir(builder.resolve_path(".") or ""):
            return  # git would fail, and print nothing
        builder.output = root + "\n"
    elif options == {"--abbrev-ref"} and builder.operands in (["HEAD"], ["@"]):
        git_branches.output_current_branch(builder)
    elif options <= {"--short", "--abbrev-ref", "--verify", "--quiet", "--symbolic-full-name"}:
        # git echoes an argument that is not a revision.
        words = builder.operands
        if all(is_known(word) and word[:1] != "-" and " " not in word and ":" not in word for word in words):
            builder.output = Opaque.from_text("", shape="token")


def analyze_symbolic_ref(builder: InvocationBuilder) -> None:
    if builder.has_option("--short") and builder.operands == ["HEAD"]:
        git_branches.output_current_branch(builder)


def analyze_status(builder: InvocationBuilder) -> None:
    if builder.has_option("--verbose"):
        add_work_tree_read(builder, CHANGED, EffectOrigin.INFERRED)


def analyze_archive(builder: InvocationBuilder) -> None:
    _add_object_reads(builder, builder.operands[:1])
    for word in list_positive_pathspecs(builder.operands[1:]) or ["."]:
        add_pathspec_effect(builder, EffectKind.READ, word)


def analyze_bundle(builder: InvocationBuilder) -> None:
    add_work_tree_read(builder, TRACKED)
