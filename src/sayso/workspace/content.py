"""Searches a file's bytes within the walk budget of one call."""

import os
import stat
lazy from collections.abc import Sequence

lazy from sayso.workspace import Workspace

MAX_FILE_BYTES = 32 * 1024 * 1024

_BYTES_PER_ENTRY = 4096  # searching this many bytes takes about as long as walking one directory entry
_UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")  # ripgrep transcodes such a file


def may_contain(workspace: Workspace, path: str, literals: Sequence[str]) -> bool:
    """Return False only if `path` is a readable regular file that has none of `literals`, ignoring ASCII case."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
            return True
        if not workspace.consume_walk_budget(status.st_size // _BYTES_PER_ENTRY + 1):
            return True
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            content = file.read().lower()
    except OSError, ValueError:
        return True
    return content.startswith(_UTF16_BOMS) or any(literal.encode() in content for literal in literals)
