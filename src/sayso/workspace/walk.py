"""Lists the files that a recursive effect applies to, with a bounded directory walk."""

import os
lazy from collections.abc import Callable, Collection, Iterable, Iterator

from sayso import limits
from sayso.patterns import IgnoreList, PathGlob
from sayso.workspace import Workspace, is_within
lazy from sayso.model import Effect, Tree
lazy from sayso.workspace import git

type IgnoreStack = tuple[tuple[int, IgnoreList], ...]  # (length of the directory prefix, list), by descending priority
type PathFilter = Callable[[str], bool]

MAX_INDEX_SEARCH_BYTES = 20_000_000
GIT_PROCESS_COST = 2_500  # starting git takes about as long as walking this many entries
_BUDGET_ERROR = "the call affects too many files to check"


def walk_tree(workspace: Workspace, root: str, tree: Tree, should_descend: PathFilter = bool) -> Iterator[str]:
    """Yield the files of `tree` below `root`, breadth first. Raise LimitError if the walk exceeds a limit.

    The walk may prune a directory for which `should_descend` returns False.
    """
    if tree.mirror:
        return (root + path[len(tree.mirror) :] for path in _walk_directories(workspace, tree.mirror, tree, bool))
    return _walk_index(workspace, root, tree) if tree.git else _walk_directories(workspace, root, tree, should_descend)


def iter_affected_files(
    workspace: Workspace, root: str, effect: Effect, should_descend: PathFilter = bool
) -> Iterator[str]:
    """Yield the files below `root` that a recursive `effect` applies to, and the targets of symlinks that it opens."""
    assert effect.tree is not None
    for path in walk_tree(workspace, root, effect.tree, should_descend):
        yield path
        if effect.opens_symlinks and os.path.islink(path):
            yield workspace.resolve_symlinks(path)


def may_track(workspace: Workspace, directory: str, fragments: Collection[bytes]) -> bool:
    """Return False only if no tracked path contains any of the lower-case `fragments`. This does not start git."""
    if (repository := workspace.find_repository(directory)) is None:
        return False
    try:
        with open(repository[1] + "/index", "rb") as file:
            index = file.read()
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    # Only an index of version 2 or 3 that is neither split nor sparse stores every path in full, NUL-terminated.
    has_full_paths = index[4:8] in (b"\0\0\0\2", b"\0\0\0\3") and b"link\0" not in index and b"sdir\0" not in index
    if not has_full_paths or len(index) * len(fragments) > MAX_INDEX_SEARCH_BYTES:
        return True
    content = os.fsencode(repository[0] + "/").lower() + index.lower()
    return any(fragment in content for fragment in fragments)


def _compile_globs(tree: Tree) -> list[list[PathGlob]]:
    return [[*map(PathGlob, globs)] for globs in (tree.include, tree.exclude, tree.exclude_files)]


def _walk_index(workspace: Workspace, root: str, tree: Tree) -> Iterator[str]:
    if (work_tree := git.find_work_tree(workspace, root)) is None:
        return
    if not workspace.consume_walk_budget(GIT_PROCESS_COST):
        raise limits.LimitError(_BUDGET_ERROR)
    root = workspace.resolve_symlinks(root)
    match tree.git:
        case "tracked":
            paths = git.list_tracked_files(work_tree, root)
        case "show" | "log" | "diff":
            paths = git.list_revision_files(work_tree, tree.git, *tree.revisions)
        case "changed":
            changes = git.list_changes(work_tree, root)
            paths = None if changes is None else [path for status, path in changes if status != "??"]
        case _:
            paths = git.list_untracked_files(work_tree, root, is_ignored=tree.git == "ignored")
    if paths is None:
        raise limits.LimitError("git could not list its files")
    include, exclude, exclude_files = _compile_globs(tree)
    for path in paths:
        segments = path[len(root) + 1 :].split("/")
        is_included = is_within(path, root) and (not include or any(glob.covers_path(segments) for glob in include))
        is_excluded = any(glob.covers_path(segments) for glob in exclude)
        if is_included and not is_excluded and not any(glob.matches_path(segments) for glob in exclude_files):
            yield path


def _walk_directories(workspace: Workspace, root: str, tree: Tree, should_descend: PathFilter) -> Iterator[str]:
    include, exclude, exclude_files = _compile_globs(tree)
    repository = None if tree.ignored else workspace.find_repository(root)
    ignore_names = [] if tree.ignored else [".rgignore", ".ignore"]
    ignores: IgnoreStack = ()
    if repository:
        ignore_names.append(".gitignore")
        ancestor = repository[0]
        for segment in root[len(ancestor) :].split("/")[1:] if is_within(root, ancestor) else ():
            ignores = _load_ignore_files(workspace, ancestor, ignore_names) + ignores
            ancestor += "/" + segment
    queue: list[tuple[str, list[str], IgnoreStack]] = [(root.rstrip("/"), [], ignores)]
    visited_targets, entry_count = {workspace.resolve_symlinks(root)}, 0
    for directory, parent_segments, ignores in queue:
        try:
            entries = list(os.scandir(directory or "/"))
        except OSError, ValueError:
            continue
        entry_count += len(entries)
        if entry_count > limits.MAX_WALK_ENTRY_COUNT:
            raise limits.LimitError(f"it contains more than {limits.MAX_WALK_ENTRY_COUNT:,} files")
        if not workspace.consume_walk_budget(len(entries) + 1):
            raise limits.LimitError(_BUDGET_ERROR)
        if ignore_names:
            entry_names = {entry.name for entry in entries}
            existing_names = [name for name in ignore_names if name in entry_names]
            ignores = _load_ignore_files(workspace, directory, existing_names) + ignores
        for entry in entries:
            path, segments = entry.path, [*parent_segments, entry.name]
            should_follow = entry.is_symlink() and tree.follows_symlinks
            is_directory = os.path.isdir(path) if should_follow else entry.is_dir(follow_symlinks=False)
            exclusions = exclude if is_directory or not exclude_files else exclude + exclude_files
            if exclusions and any(glob.matches_path(segments, is_directory) for glob in exclusions):
                continue
            # As in ripgrep, an include glob also selects a hidden or ignored file.
            if not (include and any(glob.matches_path(segments, is_directory) for glob in include)):
                if include and not is_directory:
                    continue
                is_ignored = _is_ignored(ignores, path, is_directory) if ignores else None
                if is_ignored or (is_ignored is None and not tree.hidden and entry.name[0] == "."):
                    continue
            if should_follow:
                if (target := workspace.resolve_symlinks(path)) not in visited_targets:
                    visited_targets.add(target)
                    if is_directory:
                        queue.append((target, segments, ()))
                    yield from (path, target)
            elif not is_directory:
                yield path
            elif (tree.depth is None or len(segments) < tree.depth) and (tree.follows_symlinks or should_descend(path)):
                queue.append((path, segments, ignores))


def _load_ignore_files(workspace: Workspace, directory: str, names: Iterable[str]) -> IgnoreStack:
    texts = (workspace.read_text_file(f"{directory}/{name}") for name in names)
    return tuple((len(directory) + 1, IgnoreList(text.splitlines())) for text in texts if text)


def _is_ignored(ignores: IgnoreStack, path: str, is_directory: bool) -> bool | None:
    """Return the result of the first ignore list that has a matching pattern, or None if no list has one."""
    for prefix_length, ignore_list in ignores:
        if (is_ignored := ignore_list.is_ignored(path[prefix_length:].split("/"), is_directory)) is not None:
            return is_ignored
    return None
