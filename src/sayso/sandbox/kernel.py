"""Linux system calls through libc. Portable Python builds, such as conda's, omit their `os` wrappers."""

import ctypes
import os

_libc = ctypes.CDLL(None, use_errno=True)
_CLOSE_ON_EXEC = 1
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434  # the same on every architecture


def _check_result(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def create_memory_file(name: str) -> int:
    return _check_result(_libc.memfd_create(name.encode(), _CLOSE_ON_EXEC))


def open_pidfd(pid: int) -> int:
    """Return a descriptor that refers to this process even after `pid` is reused."""
    return _check_result(_libc.syscall(_PIDFD_OPEN, pid, 0))


def signal_pidfd(descriptor: int, signal_number: int) -> None:
    _check_result(_libc.syscall(_PIDFD_SEND_SIGNAL, descriptor, signal_number, None, 0))


def join_namespace(descriptor: int) -> None:
    _check_result(_libc.setns(descriptor, 0))
