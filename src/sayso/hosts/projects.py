"""Finds the project whose policy applies, from any directory in it."""

import os


def find_project(start: str, home: str) -> str:
    """Return the nearest ancestor that has settings or is a repository root, or else `start`. Stop before `home`."""
    directory = start = os.path.realpath(start)
    submodule_root = ""
    while directory not in (home, "/"):
        if has_settings(directory) or os.path.isdir(directory + "/.git"):
            return directory
        if not submodule_root and os.path.exists(directory + "/.git"):
            submodule_root = directory  # a submodule belongs to its superproject, if there is one
        directory = os.path.dirname(directory)
    return submodule_root or start


def has_settings(directory: str) -> bool:
    return any(os.path.lexists(f"{directory}/.claude/{name}") for name in ("settings.json", "settings.local.json"))
