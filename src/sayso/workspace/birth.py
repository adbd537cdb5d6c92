"""The creation time of a file, which `os.stat` does not report on Linux."""

import ctypes
import os
import struct

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_BTIME_OFFSET = 80  # of `stx_btime` in `struct statx`


def get_birth_time(path: str) -> float:
    """Return the creation time of `path` in seconds since the epoch, or 0 if the system does not record it."""
    statx = getattr(ctypes.CDLL(None), "statx", None)
    if statx is None:
        return float(getattr(os.lstat(path), "st_birthtime", 0)) if os.path.lexists(path) else 0
    status = ctypes.create_string_buffer(256)
    error_code = statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, status)
    has_birth_time = not error_code and struct.unpack_from("I", status)[0] & _STATX_BTIME
    seconds, nanoseconds = struct.unpack_from("qI", status, _BTIME_OFFSET)
    return float(seconds + nanoseconds / 1e9) if has_birth_time else 0
