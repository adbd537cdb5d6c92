"""Finds files by name below a directory, and rescans only the directories that changed.

A directory's ctime changes whenever an entry is added, removed or renamed, and no process can reset it. A cache of
each directory's ctime and matching names is therefore equivalent to a full walk, and costs one `lstat` per directory.
"""

import json
import os
import stat
import time
import zlib
lazy from collections.abc import Collection

from sayso.patterns import compile_name_glob
from sayso.storage import write_atomically

FORMAT_VERSION = 1
_KERNEL_DIRECTORIES = ("/proc", "/sys", "/dev")  # no user files, and no meaningful ctime

_MIN_SCAN_COUNT_TO_SAVE = 200  # rescanning fewer directories is faster than writing the cache
_INVALID_STAMP = 0
_SECOND_NS = 1_000_000_000
_CLOCK_TICK_NS = 20_000_000


def find_matching_paths(root: str, globs: Collection[str], cache_directory: str) -> tuple[list[str], list[str]]:
    """Return the paths below `root` whose lower-case name matches one of `globs`, and the unreadable directories.

    Symlinks are not followed. `cache_directory` must not be writable from the sandbox.
    """
    index = _DirectoryIndex(root, sorted(globs))
    cache_path = f"{cache_directory}/{zlib.crc32(os.fsencode(root)):08x}.json"
    index.load_cache(cache_path)
    if index.scan_changes() >= _MIN_SCAN_COUNT_TO_SAVE:
        index.save_cache(cache_path)
    prefix = root.rstrip("/")
    paths = [f"{prefix}{directory[1:]}/{name}" for directory, names in index.matches.items() for name in names]
    return paths, [prefix + directory[1:] for directory in index.unreadable_directories]


def _get_stamp(status: os.stat_result) -> int:
    return status.st_ctime_ns + status.st_ino


def _get_literal_fragment(glob: str) -> str:
    """Return a substring of `/name/` for every name that matches `glob`."""
    prefix = f"/{glob}/".partition("[")[0].partition("\\")[0]
    return max(prefix.replace("?", "*").split("*"), key=len)


class _DirectoryIndex:
    """Directories are keyed by their path relative to the root: "." or "./a/b"."""

    def __init__(self, root: str, globs: list[str]) -> None:
        self.stamps: dict[str, int] = {}
        self.matches: dict[str, list[str]] = {}
        self.unreadable_directories: list[str] = []
        self._root = root
        self._identity = [FORMAT_VERSION, root, globs]
        self._matchers = [(_get_literal_fragment(glob), compile_name_glob(glob)) for glob in globs]
        self._skipped_directories = {"." + directory for directory in _KERNEL_DIRECTORIES} if root == "/" else set()

    def load_cache(self, path: str) -> None:
        try:
            with open(path, "rb") as file:
                record = json.load(file)
            if [record["format"], record["root"], record["globs"]] == self._identity:
                self.stamps, self.matches = dict(record["stamps"]), dict(record["matches"])
        except OSError, ValueError, KeyError, TypeError:
            return  # without a cache, every directory is scanned

    def save_cache(self, path: str) -> None:
        record = dict(zip(("format", "root", "globs"), self._identity, strict=True))
        try:
            write_atomically(path, json.dumps(record | {"stamps": self.stamps, "matches": self.matches}), private=True)
        except OSError:
            return  # the only cost is a slower next start

    def scan_changes(self) -> int:
        """Scan the new and changed directories, and return their count."""
        root_descriptor = os.open(self._root, os.O_PATH | os.O_DIRECTORY)
        try:
            queue = self._list_changed_directories(root_descriptor) if "." in self.stamps else ["."]
            for directory in queue:
                queue += self._scan_directory(root_descriptor, directory)
            return len(queue)
        finally:
            os.close(root_descriptor)

    def _list_changed_directories(self, root_descriptor: int) -> list[str]:
        changed_directories = []
        for directory, stamp in self.stamps.items():
            try:
                if _get_stamp(os.lstat(directory, dir_fd=root_descriptor)) != stamp:
                    changed_directories.append(directory)
            except OSError:
                changed_directories.append(directory)
        return changed_directories

    def _scan_directory(self, root_descriptor: int, directory: str) -> list[str]:
        """Update the entry for `directory`, and return its subdirectories that are not indexed yet."""
        self.matches.pop(directory, None)
        self.stamps[directory] = _INVALID_STAMP
        now_ns = time.time_ns()
        try:
            descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=root_descriptor)
            try:
                status = os.fstat(descriptor)
                entries = list(os.scandir(descriptor))
                child_names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
            finally:
                os.close(descriptor)
            if status.st_uid == os.getuid() and not status.st_mode & stat.S_IXUSR:
                raise PermissionError  # without search permission, the entries can be listed but not inspected
        except FileNotFoundError, NotADirectoryError:
            del self.stamps[directory]
            return []
        except OSError:
            self.unreadable_directories.append(directory)
            return []
        # A directory that changed within the last clock tick can change again and keep its ctime.
        resolution_ns = _CLOCK_TICK_NS if status.st_ctime_ns % _SECOND_NS else 2 * _SECOND_NS
        if now_ns - status.st_ctime_ns > resolution_ns:
            self.stamps[directory] = _get_stamp(status)
        self._record_matches(directory, [entry.name for entry in entries])
        subdirectories = (f"{directory}/{name}" for name in child_names)
        return [path for path in subdirectories if path not in self.stamps and path not in self._skipped_directories]

    def _record_matches(self, directory: str, names: list[str]) -> None:
        listing = f"/{'/'.join(names)}/".lower()
        matchers = [matcher for fragment, matcher in self._matchers if fragment in listing]
        if matchers and (matches := [name for name in names if any(matcher(name.lower()) for matcher in matchers)]):
            self.matches[directory] = matches
