"""Empty directories created at missing protected paths while a command runs, because a mount point must exist.

Sandboxes can share a placeholder, and removing it would detach the others' mounts. Each sandbox therefore holds an
OFD read lock on it, and the last one removes it. `flock`, an independent lock, serializes acquisition and release.
The sticky bit distinguishes a placeholder from a user's directory.
"""

import contextlib
import fcntl
import os
import stat
import struct
from itertools import takewhile
lazy from collections.abc import Iterable

from sayso.sandbox.layout import Layout, list_ancestors
from sayso.sandbox.system import SandboxError
from sayso.storage import lock_file

_PLACEHOLDER_MODE = 0o755 | stat.S_ISVTX
_OPEN_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_LOCK_TIMEOUT_SECONDS = 3


def list_placeholder_paths(layout: Layout) -> list[str]:
    """Return the existing and the required placeholders, parents first."""
    reserved_paths = (path for path in layout.reserved if layout.is_writable(os.path.dirname(path)))
    directories = {*takewhile(_is_vacant, list_ancestors(path)) for path in reserved_paths}
    return sorted(directory for directory in directories if layout.is_writable(os.path.dirname(directory)))


def _is_vacant(path: str) -> bool:
    return is_placeholder(path) or not os.path.lexists(path)


def is_placeholder(path: str) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    mode_bits = status.st_mode & (stat.S_ISVTX | stat.S_IWOTH | stat.S_IWGRP)
    return stat.S_ISDIR(status.st_mode) and mode_bits == stat.S_ISVTX and status.st_uid == os.getuid()


class PlaceholderSet:
    def __init__(self) -> None:
        self._descriptors: dict[str, int] = {}

    @property
    def empty_paths(self) -> set[str]:
        return {path for path, descriptor in self._descriptors.items() if not os.listdir(descriptor)}

    def acquire_paths(self, paths: Iterable[str]) -> None:
        """Create or share a placeholder at each of `paths`. Skip a path where `mkdir` fails."""
        for path in paths:
            try:
                while not self._try_acquire(path):
                    pass
            except TimeoutError:
                raise SandboxError(f"Another process keeps {path} locked.") from None

    def release_all(self) -> None:
        while self._descriptors:
            _release_placeholder(*self._descriptors.popitem())

    def _try_acquire(self, path: str) -> bool:
        """Return False if another sandbox removed `path` concurrently, so that the caller retries."""
        try:
            os.mkdir(path, _PLACEHOLDER_MODE)
        except FileExistsError:
            if not is_placeholder(path):
                return os.path.lexists(path)
        except OSError:
            return True
        try:
            descriptor = os.open(path, _OPEN_FLAGS)
        except FileNotFoundError:
            return False
        try:
            with lock_file(descriptor, _LOCK_TIMEOUT_SECONDS):
                if _is_same_file(descriptor, path):
                    _call_fcntl_lock(descriptor, fcntl.F_OFD_SETLK, fcntl.F_RDLCK)
                    self._descriptors[path] = descriptor
        finally:
            if path not in self._descriptors:
                os.close(descriptor)
        return path in self._descriptors


def remove_stale_placeholders(paths: Iterable[str]) -> None:
    """Remove the placeholders that a killed process left, unless a sandbox still holds them."""
    for path in sorted(paths, reverse=True):
        with contextlib.suppress(OSError):
            if is_placeholder(path):
                _release_placeholder(path, os.open(path, _OPEN_FLAGS))


def _release_placeholder(path: str, descriptor: int) -> None:
    with contextlib.suppress(OSError), lock_file(descriptor, _LOCK_TIMEOUT_SECONDS):
        _call_fcntl_lock(descriptor, fcntl.F_OFD_SETLK, fcntl.F_UNLCK)
        if _call_fcntl_lock(descriptor, fcntl.F_OFD_GETLK, fcntl.F_WRLCK) == fcntl.F_UNLCK:
            if os.listdir(descriptor):  # it has contents, so it becomes an ordinary directory
                os.fchmod(descriptor, stat.S_IMODE(os.fstat(descriptor).st_mode) & ~stat.S_ISVTX)
            elif _is_same_file(descriptor, path):
                os.rmdir(path)
    os.close(descriptor)


def _call_fcntl_lock(descriptor: int, command: int, lock_type: int) -> int:
    """Call `fcntl` with a `struct flock` for the whole file, and return the resulting `l_type`."""
    result = fcntl.fcntl(descriptor, command, struct.pack("hhqqi4x", lock_type, 0, 0, 0, 0))
    return int(struct.unpack_from("h", result)[0])


def _is_same_file(descriptor: int, path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.lstat(path))
    except FileNotFoundError:
        return False
