"""Atomic writes and file locks."""

import os
import stat
import time
lazy import fcntl


class FileLock:
    """An acquired lock, which the end of a `with` block releases."""

    __slots__ = ("_descriptor",)

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)  # a forked child may share the descriptor
        os.close(self._descriptor)


def lock_file(file: str | int, timeout: float | None = None) -> FileLock:
    """Lock a descriptor, a directory, or a file, which is created if it is missing.

    Raises TimeoutError after `timeout` seconds. The hook cannot afford to import `filelock`.
    """
    if isinstance(file, int):
        descriptor = os.dup(file)
    else:
        flags = os.O_RDONLY if os.path.isdir(file) else os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
        descriptor = os.open(file, flags, 0o600)
    deadline = time.monotonic() + (timeout or 0)
    try:
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX if timeout is None else fcntl.LOCK_EX | fcntl.LOCK_NB)
                return FileLock(descriptor)
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise TimeoutError(0, f"The lock was not released within {timeout} seconds") from None
                time.sleep(0.002)
    except BaseException:
        os.close(descriptor)
        raise


def write_atomically(path: str | os.PathLike[str], text: str, private: bool = False) -> None:
    """Replace the file that `path` resolves to, keeping its owner and mode. A `private` file gets mode 600."""
    path = os.path.realpath(path)
    os.makedirs(os.path.dirname(path), 0o700 if private else 0o777, exist_ok=True)
    temporary_path = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        descriptor = os.open(temporary_path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
        with open(descriptor, "wb") as file:
            if not private and os.path.exists(path):
                status = os.stat(path)
                if os.geteuid() == 0:  # otherwise root would own the user's file
                    os.fchown(file.fileno(), status.st_uid, status.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(status.st_mode))
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary_path, path)
    finally:
        if os.path.lexists(temporary_path):
            os.unlink(temporary_path)
