"""Reverts, after a command exits, the changes to protected paths that a mount cannot prevent.

These are a replaced symlink, and a new file where a placeholder would break tools (such as a directory named `.npmrc`).
Nothing is deleted: the new entry is renamed.
"""

import os
import stat
lazy from collections.abc import Iterable, Sequence

from sayso.sandbox.layout import Layout, list_ancestors
from sayso.sandbox.placeholders import is_placeholder

type Watch = tuple[str, str, str]  # a pinned directory, a relative path, and its symlink target or ""

_QUARANTINE_SUFFIX = ".blocked"


def list_watches(layout: Layout) -> list[Watch]:
    watches: list[Watch] = []
    for path in sorted(layout.read_only):
        if not os.path.lexists(path) and layout.is_writable(os.path.dirname(path)):
            directory = next(ancestor for ancestor in list_ancestors(path) if os.path.lexists(ancestor))
            if os.path.isdir(directory) and layout.is_writable(directory):
                watches.append((directory, os.path.relpath(path, directory), ""))
    for link in layout.links:
        directory, name = os.path.split(link)
        if layout.is_writable(directory):
            watches.append((directory, name, os.readlink(link)))
    return watches


def revert_protected_changes(watches: Iterable[Sequence[str]]) -> list[str]:
    """Revert the changes at `watches`, and return a message for each action."""
    messages = []
    for directory, name, link_target in watches:
        path = os.path.join(directory, name)
        try:
            entry = _find_existing_entry(directory, name)
            if link_target and entry and os.path.islink(path) and os.readlink(path) == link_target:
                continue
            if entry and not link_target and is_placeholder(entry) and not os.listdir(entry):
                continue  # another sandbox's placeholder
            if entry:
                messages.append(f"{path} is protected, so the new entry was renamed to {_quarantine_path(entry)}.")
            if link_target:
                os.symlink(link_target, path)
                messages.append(f"{path} is a protected symlink, so it was restored.")
        except OSError as error:
            messages.append(f"{path} is protected, and may have been changed ({error.strerror}). Check it.")
    return messages


def _find_existing_entry(directory: str, name: str) -> str:
    """Return `directory/name` if it exists, or its first non-directory component (such as a symlink), or ""."""
    path = directory
    for segment in name.split("/"):
        _restore_owner_access(path, os.X_OK)
        path = os.path.join(path, segment)
        try:
            if not stat.S_ISDIR(os.lstat(path).st_mode):
                break
        except FileNotFoundError:
            return ""
    return path


def _quarantine_path(path: str) -> str:
    _restore_owner_access(os.path.dirname(path), os.W_OK)
    new_path, suffix_number = path + _QUARANTINE_SUFFIX, 1
    while os.path.lexists(new_path):
        suffix_number += 1
        new_path = f"{path}{_QUARANTINE_SUFFIX}-{suffix_number}"
    os.rename(path, new_path)
    return os.path.basename(new_path)


def _restore_owner_access(directory: str, access_mode: int) -> None:
    """Restore the owner's permissions, which the command may have removed to prevent the rollback."""
    if not os.access(directory, access_mode):
        os.chmod(directory, stat.S_IMODE(os.stat(directory).st_mode) | stat.S_IRWXU)
