"""Runs a program as an unprivileged user, also where the tests run as root: `python ordinary_user.py PROGRAM ARG...`.

The interpreter or the checkout may be below a directory that only root can enter. In a private mount namespace,
such a directory is replaced by a tmpfs that contains only those trees. No other process is affected.
"""

import ctypes
import os
import sys
from pathlib import Path

UNPRIVILEGED_ID = 65534

_CLONE_NEWNS, _MS_BIND, _MS_REC, _MS_PRIVATE = 0x20000, 0x1000, 0x4000, 0x40000


def build_unprivileged_argv(*argv):
    return [sys.executable, "-I", "-S", __file__, sys.prefix, *argv] if os.getuid() == 0 else list(argv)


def change_owner(directory):
    """Transfer a temporary directory to the unprivileged user."""
    if os.getuid() == 0:
        for path in (directory, *directory.rglob("*")):
            os.chown(path, UNPRIVILEGED_ID, UNPRIVILEGED_ID, follow_symlinks=False)


def _call_libc(function, *arguments):
    encoded = [os.fsencode(value) if isinstance(value, (str, Path)) else value for value in arguments]
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*encoded) != 0:
        raise OSError(ctypes.get_errno(), f"{function}{arguments}")


def _expose_directories(trees):
    inaccessible_parents = {
        tree: [parent for parent in tree.parents if not parent.stat().st_mode & 0o001] for tree in trees
    }
    inaccessible_parents = {
        tree: directories[-1] for tree, directories in sorted(inaccessible_parents.items()) if directories
    }
    if not inaccessible_parents:
        return
    _call_libc("unshare", _CLONE_NEWNS)
    _call_libc("mount", "none", "/", None, _MS_REC | _MS_PRIVATE, None)
    handles = {tree: os.open(tree, os.O_PATH) for tree in inaccessible_parents}
    for directory in set(inaccessible_parents.values()):
        _call_libc("mount", "tmpfs", directory, "tmpfs", 0, "mode=755")
    for tree, handle in handles.items():
        tree.mkdir(parents=True, exist_ok=True)
        _call_libc("mount", f"/proc/self/fd/{handle}", tree, None, _MS_BIND | _MS_REC, None)


if __name__ == "__main__":
    _, environment, *command = sys.argv
    os.umask(0o022)
    # pyenv names an interpreter through a symlink in root's home, so the unresolved prefix must be reachable too.
    prefixes = {Path(environment).resolve(), Path(sys.base_prefix), Path(sys.base_prefix).resolve()}
    _expose_directories({*prefixes, Path(__file__).resolve().parents[2]})
    os.setgroups([])
    os.setgid(UNPRIVILEGED_ID)
    os.setuid(UNPRIVILEGED_ID)
    os.execvp(command[0], command)
