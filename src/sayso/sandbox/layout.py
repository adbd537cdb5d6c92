"""The access that a sandboxed command has to each path. The default is read-only."""

import os
from enum import StrEnum
lazy from collections.abc import Container

_MAX_SYMLINK_COUNT = 40


class Access(StrEnum):
    WRITABLE = "writable"
    READ_ONLY = "read-only"
    HIDDEN = "hidden"


def list_ancestors(path: str) -> list[str]:
    """Return `path` and its ancestors, nearest first."""
    paths = [path]
    while path != "/":
        path = path.rpartition("/")[0] or "/"
        paths.append(path)
    return paths


def find_nearest_ancestor(path: str, candidates: Container[str]) -> str:
    """Return `path` or its nearest ancestor that is in `candidates`, or ""."""
    return next((directory for directory in list_ancestors(path) if directory in candidates), "")


def resolve_symlinks(path: str) -> tuple[str, list[str]]:
    """Return the real path of the absolute `path`, which need not exist, and the symlinks that were followed."""
    real_path, names = "", path.split("/")[::-1]
    links: list[str] = []
    while names:
        name = names.pop()
        if name == "..":
            real_path = real_path.rpartition("/")[0]
        elif name not in ("", "."):
            next_path = f"{real_path}/{name}"
            if len(links) < _MAX_SYMLINK_COUNT and os.path.islink(next_path):
                links.append(next_path)
                target = os.readlink(next_path)
                names += target.split("/")[::-1]
                real_path = "" if target.startswith("/") else real_path
            else:
                real_path = next_path
    return real_path or "/", links


def _is_virtual_path(path: str) -> bool:
    """Return whether `path` is in the sandbox's own /proc or /dev, where grants and denials do not apply."""
    return path == "/dev" or (path.startswith(("/proc/", "/dev/")) and not path.startswith("/dev/shm/"))


class Layout:
    """Each mapping is from a real path to the reason for its entry.

    For reads, the nearest entry in `hidden` or `reopened` applies, and `sealed` overrides both.
    For writes, `read_only` overrides `writable` at any depth, except in its exempt subdirectory.
    """

    def __init__(self) -> None:
        self.writable: dict[str, str] = {}
        self.read_only: dict[str, str] = {}
        self.hidden: dict[str, str] = {}
        self.reopened: dict[str, str] = {}
        self.sealed: dict[str, str] = {}
        self.reserved: set[str] = set()  # read-only paths that get a placeholder if they are missing
        self.links: dict[str, str] = {}  # symlinks on the way to a listed path; a mount cannot protect them
        self._exempt_directories: dict[str, str] = {}  # read-only path -> its exempt subdirectory, or ""
        self.notes: list[str] = []

    def protect_path(self, path: str, reason: str, should_reserve: bool = False, exempt_name: str = "") -> None:
        """Make `path` read-only, except for the subdirectory `exempt_name` if every call for `path` exempts it."""
        real_path = self._resolve_mount_point(path, reason)
        exempt_path = exempt_name and f"{real_path}/{exempt_name}"
        is_consistent = self._exempt_directories.get(real_path, exempt_path) == exempt_path
        is_exempt = is_consistent and os.path.isdir(exempt_path) and not os.path.islink(exempt_path)
        self._exempt_directories[real_path] = exempt_path if is_exempt else ""
        self.read_only.setdefault(real_path, reason)
        if should_reserve:
            self.reserved.add(real_path)

    def hide_path(self, path: str, reason: str, should_seal: bool = False) -> None:
        (self.sealed if should_seal else self.hidden).setdefault(self._resolve_mount_point(path, reason), reason)

    def get_access(self, real_path: str) -> tuple[Access, str]:
        """Return the access to `real_path` and the reason for it."""
        ancestors = list_ancestors(real_path)
        for ancestor in ancestors:
            if ancestor in self.sealed:
                return Access.HIDDEN, self.sealed[ancestor]
        for ancestor in ancestors:
            if ancestor in self.hidden:
                return Access.HIDDEN, self.hidden[ancestor]
            if ancestor in self.reopened:
                break
        writable_root = find_nearest_ancestor(real_path, self.writable)
        if not writable_root:
            return Access.READ_ONLY, "it is outside the workspace"
        for ancestor in ancestors:
            if ancestor in self.read_only and self._exempt_directories[ancestor] not in ancestors:
                return Access.READ_ONLY, self.read_only[ancestor]
        return Access.WRITABLE, self.writable[writable_root]

    def is_writable(self, path: str) -> bool:
        return self.get_access(path)[0] is Access.WRITABLE

    def list_boundaries(self) -> list[tuple[str, Access]]:
        """Return the paths whose access differs from their parent's, parents first."""
        paths = {*self.writable, *self.read_only, *self.hidden, *self.reopened, *self.sealed}
        boundaries: list[tuple[str, Access]] = []
        for path in sorted(paths.union(self._exempt_directories.values()) - {""}):
            parent_access = Access.READ_ONLY if path == "/" else self.get_access(os.path.dirname(path))[0]
            if not _is_virtual_path(path) and (access := self.get_access(path)[0]) is not parent_access:
                boundaries.append((path, access))
        return boundaries

    def _resolve_mount_point(self, path: str, reason: str) -> str:
        """Return the real path, or its ancestor that lacks search permission, which the owner could restore."""
        real_path, links = resolve_symlinks(path)
        self.links.update(dict.fromkeys(links, reason))
        if not os.path.lexists(real_path):
            directory = next(ancestor for ancestor in list_ancestors(real_path) if os.path.lexists(ancestor))
            if os.path.isdir(directory) and not os.access(directory, os.X_OK):
                return directory
        return real_path
