"""The session's cache of parsed instruction files."""

lazy from collections.abc import Iterable, Iterator, Sequence
lazy from contextlib import suppress

from sayso.auto import instruction_files
from sayso.model import PATH_KINDS, EffectKind
from sayso.workspace.metadata import get_signature
lazy from sayso.limits import LimitError
lazy from sayso.model import Effect, Invocation
lazy from sayso.patterns import PathGlob
lazy from sayso.rules.paths import expand_braces
lazy from sayso.session.store import Document
lazy from sayso.settings.layers import Settings
lazy from sayso.workspace import Workspace, is_within
lazy from sayso.workspace.walk import walk_tree

MAX_FILE_COUNT = 500
MAX_ACCESSED_PATH_COUNT = 50  # per call

_THIRD_PARTY_DIRECTORIES = ("/node_modules/", "/.git/", "/site-packages/")


def list_accessed_paths(invocations: Sequence[Invocation]) -> list[str | Effect]:
    """Return the paths that `invocations` access. A recursive write is returned as its effect, to be expanded."""
    effects = [*invocation.effects for invocation in invocations]
    paths = [effect.target for effect in effects if effect.kind in PATH_KINDS and effect.known]
    paths += (invocation.cwd + "/" for invocation in invocations if invocation.cwd and invocation.argv)
    writes = [effect for effect in effects if effect.kind is EffectKind.WRITE and effect.known and effect.tree]
    return [*list(dict.fromkeys(paths))[:MAX_ACCESSED_PATH_COUNT], *writes[:MAX_ACCESSED_PATH_COUNT]]


def refresh_instructions(
    document: Document, workspace: Workspace, settings: Settings, accesses: Sequence[str | Effect], should_check: bool
) -> Document:
    """Return `document`, or a copy with the files that changed or that `accesses` load.

    It maps `files` to an entry for each path: the result of `parse_instruction_file`, a `signature`, the `base`
    directory, the `scope` directory of a nested file, and `is_inactive` until an accessed path matches its `patterns`.
    `anchor` is `scope` relative to the project, once a recursive write has reached the file.
    """
    written_paths = _list_written_files(workspace, [access for access in accesses if not isinstance(access, str)])
    accessed_paths = [*(access for access in accesses if isinstance(access, str)), *written_paths]
    previous: dict[str, Document] = document.get("files", {})
    files = dict(previous)
    candidates = [(path, directory, directory) for path, directory in _iter_nested_files(workspace, accessed_paths)]
    if should_check or not document:
        candidates[:0] = ((path, base, "") for path, base in instruction_files.iter_startup_files(workspace, settings))
        candidates += ((path, entry["base"], entry["scope"]) for path, entry in previous.items() if not entry["depth"])
    visited: set[str] = set()
    queue = [(path, base, scope, 0, False) for path, base, scope in candidates]
    for path, base, scope, depth, is_importer_inactive in queue:
        if path in visited or len(visited) >= MAX_FILE_COUNT or _is_excluded(settings, path):
            continue
        visited.add(path)
        entry, signature = files.get(path), get_signature(path)
        if entry is None or entry["signature"] != signature:
            location = {"base": base, "scope": scope, "depth": depth, "signature": signature}
            parsed = instruction_files.parse_instruction_file(workspace, path, base)
            files[path] = entry = _merge_entry(entry, parsed | location)
        if depth and entry.get("is_inactive", False) != is_importer_inactive:
            files[path] = entry = entry | {"is_inactive": is_importer_inactive}
        if depth < instruction_files.MAX_IMPORT_DEPTH:
            is_inactive = entry.get("is_inactive", False)
            queue += ((name, base, scope, depth + 1, is_inactive) for name in entry.get("imports", ()))
    for path, entry in files.items():
        if entry.get("is_inactive") and _matches_patterns(entry, accessed_paths):
            files[path] = entry = entry | {"is_inactive": False}
        if entry["scope"] and any(written.startswith(entry["scope"] + "/") for written in written_paths):
            files[path] = entry | {"anchor": entry["scope"].removeprefix(workspace.project)}
    return document if files == previous and document else document | {"files": files}


def merge_instructions(original: Document, refreshed: Document, stored: Document) -> Document:
    """Apply to `stored` the changes from `original` to `refreshed`, keeping those of a parallel hook."""
    original_files, files = original.get("files", {}), dict(stored.get("files", {}))
    for path, entry in refreshed["files"].items():
        if entry != original_files.get(path):
            files[path] = entry if files.get(path) == original_files.get(path) else _merge_parallel(files[path], entry)
    return stored | {"files": files}


def iter_file_restrictions(document: Document) -> Iterator[tuple[Document, Document]]:
    """Yield each restriction in force with its file's entry. A file that is a symlink to another adds none."""
    seen_ids = set(document.get("revoked", ()))
    for entry in document.get("files", {}).values():
        for restriction in () if entry.get("is_inactive") else entry.get("restrictions", ()):
            if restriction["id"] not in seen_ids:
                seen_ids.add(restriction["id"])
                yield _anchor_restriction(restriction, entry) if "anchor" in entry else (restriction, entry)


def _anchor_restriction(restriction: Document, entry: Document) -> tuple[Document, Document]:
    """Move the file's scope into the path targets, so that they match a recursive write from a parent directory."""
    targets, anchor = restriction.get("targets", ()), entry["anchor"]
    if "edit" not in restriction["verbs"] or {kind for kind, _ in targets} != {"path"}:
        return restriction, entry
    if any(name[0] in "/~" and not name.startswith(anchor + "/") for _, name in targets):
        return restriction, entry
    paths = [*([name] if name[0] == "/" else [f"{anchor}/{name}", f"{anchor}/**/{name}"]) for _, name in targets]
    return restriction | {"targets": [["path", path] for path in paths]}, entry | {"scope": ""}


def _list_written_files(workspace: Workspace, writes: Sequence[Effect]) -> list[str]:
    """List the project's files that the recursive `writes` apply to, breadth first and up to the walk limits."""
    paths: list[str] = []
    if not writes:
        return paths
    # A separate budget: exhausting the call's own would make the checks of path rules fail.
    walk_workspace = Workspace(workspace.project, workspace.home, workspace.aliases)
    for effect in writes:
        if effect.tree and is_within(effect.target, workspace.project) and _is_first_party(effect.target):
            with suppress(LimitError):
                paths += walk_tree(walk_workspace, effect.target, effect.tree, _is_first_party)
    return paths


def _is_first_party(directory: str) -> bool:
    return not any(name in directory + "/" for name in _THIRD_PARTY_DIRECTORIES)


def _iter_nested_files(workspace: Workspace, accessed_paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    prefix = workspace.project.rstrip("/") + "/"
    directories: dict[str, None] = {}
    for path in accessed_paths:
        if any(name in path for name in _THIRD_PARTY_DIRECTORIES):
            continue
        while (path := path.rpartition("/")[0]).startswith(prefix) and path not in directories:
            directories[path] = None
    for directory in directories:
        if not directory.endswith("/.claude"):
            yield from ((path, directory) for path in instruction_files.iter_directory_files(directory))


def _merge_entry(previous: Document | None, current: Document) -> Document:
    """A restriction that was deleted during the session asks, since the agent may have deleted it itself."""
    if previous is None:
        return current | {"is_inactive": bool(current.get("patterns"))}
    restrictions = current.get("restrictions", [])
    current_ids = {restriction["id"] for restriction in restrictions}
    removed = [restriction for restriction in previous.get("restrictions", ()) if restriction["id"] not in current_ids]
    deleted = [restriction | {"is_certain": False, "line": 0, "condition": ""} for restriction in removed]
    is_inactive = previous.get("is_inactive", False) and bool(current.get("patterns"))
    return current | {"restrictions": [*restrictions, *deleted], "is_inactive": is_inactive}


def _merge_parallel(stored: Document, current: Document) -> Document:
    """Keep the restrictions of both entries. The file is active if either hook activated it."""
    is_inactive = stored.get("is_inactive", False) and current.get("is_inactive", False)
    return _merge_entry(stored, current) | {"is_inactive": is_inactive}


def _matches_patterns(entry: Document, accessed_paths: Iterable[str]) -> bool:
    prefix = entry["base"] + "/"
    relative_paths = [path.removeprefix(prefix).split("/") for path in accessed_paths if path.startswith(prefix)]
    patterns = (pattern for text in entry.get("patterns", ()) for pattern in expand_braces(text))
    globs = (PathGlob(pattern[1:] if pattern.startswith("./") else pattern) for pattern in patterns)
    return any(glob.covers_path(segments) for glob in globs for segments in relative_paths)


def _is_excluded(settings: Settings, path: str) -> bool:
    """Apply `claudeMdExcludes`, which cannot exclude a managed file."""
    patterns = [pattern for _, pattern in settings.list_entries("claudeMdExcludes") if isinstance(pattern, str)]
    if not patterns or path.startswith(settings.locations.managed + "/"):
        return False
    return any(PathGlob(pattern).matches_path(path[1:].split("/")) for pattern in patterns)
