"""Expands path patterns to the paths that exist now, because a mount needs a concrete path."""

import os
from itertools import dropwhile
lazy from collections.abc import Callable

from sayso.patterns import compile_name_glob
from sayso.sandbox.index import find_matching_paths
from sayso.workspace import Workspace, is_within

type PathCallback = Callable[[str], None]
type RecursiveSearch = tuple[str, list[str], PathCallback, PathCallback]  # a base, the segments after `**`, callbacks


class PathSearch:
    """Collects patterns, so that each tree is walked once for all of them.

    `on_match` receives every path that matches, case-insensitively. `on_unreadable` receives each directory in which a
    match cannot be ruled out.
    """

    def __init__(self, workspace: Workspace, cache_directory: str) -> None:
        self._workspace = workspace
        self._cache_directory = cache_directory
        self._searches_by_root: dict[str, list[RecursiveSearch]] = {}

    def add_pattern(self, base: str, pattern: str, on_match: PathCallback, on_unreadable: PathCallback) -> None:
        """Add `pattern`, in gitignore syntax relative to `base`. A matching directory includes its contents."""
        segments = [name for name in pattern.split("/") if name]
        prefix = [] if "/" in pattern.rstrip("/") else ["**"]
        self._match_glob(base, prefix + segments, on_match, on_unreadable)

    def run_searches(self) -> None:
        while self._searches_by_root:
            root, searches = self._searches_by_root.popitem()
            globs = {segments[0].lower() for _, segments, _, _ in searches}
            paths, unreadable_directories = find_matching_paths(root, globs, self._cache_directory)
            suffixes_by_name: dict[str, list[str]] = {}
            for path in paths:
                suffixes_by_name.setdefault(path.rpartition("/")[2].lower(), []).append(path[len(root.rstrip("/")) :])
            for base, segments, on_match, on_unreadable in searches:
                for name in filter(compile_name_glob(segments[0].lower()), suffixes_by_name):
                    for suffix in suffixes_by_name[name]:
                        self._match_glob(base.rstrip("/") + suffix, segments[1:], on_match, on_unreadable)
                for directory in filter(_is_traversable, unreadable_directories):
                    on_unreadable(directory)

    def _match_glob(self, path: str, segments: list[str], on_match: PathCallback, on_unreadable: PathCallback) -> None:
        """Match `segments` below `path`. Those after a `**` are deferred to `run_searches`."""
        remaining_segments = list(dropwhile("**".__eq__, segments))
        if not remaining_segments:
            on_match(path)
        elif len(remaining_segments) == len(segments):
            for child in self._list_matching_children(path, segments[0], on_unreadable):
                self._match_glob(child, segments[1:], on_match, on_unreadable)
        elif os.path.isdir(path):
            search = (path, remaining_segments, on_match, on_unreadable)
            self._searches_by_root.setdefault(os.path.realpath(path), []).append(search)

    def _list_matching_children(self, directory: str, glob: str, on_unreadable: PathCallback) -> list[str]:
        if is_within(directory, "/proc") or not os.path.isdir(directory):
            return []
        if not os.access(directory, os.R_OK | os.X_OK):
            if os.path.lexists(literal_path := os.path.join(directory, glob)):
                return [literal_path]
            if _is_traversable(directory):
                on_unreadable(directory)
            return []
        is_match, names = compile_name_glob(glob.lower()), self._workspace.list_directory(directory)
        return [os.path.join(directory, name) for name in names if is_match(name.lower())]


def _is_traversable(directory: str) -> bool:
    """Return whether a command could enter the unreadable `directory`, by guessing names or after a `chmod`."""
    try:
        return os.access(directory, os.X_OK) or os.stat(directory).st_uid == os.getuid()
    except OSError:
        return False
