"""Decides whether a project's files can grant permissions. Claude Code's record is read but never written."""

import json
import os

lazy from sayso.locations import Locations
lazy from sayso.settings.files import SettingsFile
lazy from sayso.storage import lock_file, write_atomically
lazy from sayso.workspace import Workspace, git

FORMAT_VERSION = 1
_GRANTING_KEYS = (("disableAllHooks",), ("permissions", "defaultMode"), ("allowedHttpHookUrls",), ("sandbox",))
_MAX_RECORD_BYTES = 256 * 1024 * 1024


def find_checkout_root(workspace: Workspace) -> str:
    """Return the root of the main checkout, or the project outside git. It keys trust and local settings."""
    repository = workspace.find_repository(workspace.project)
    if repository is None or repository[0] in (repository[1], workspace.home):
        return workspace.project
    root, git_dir = repository
    if git_dir == root + "/.git":
        return root
    # Any directory can point at a worktree's git directory, so the main checkout must point back at it.
    common_dir = workspace.get_common_git_dir(git_dir)
    back_link = workspace.make_absolute((workspace.read_text_file(git_dir + "/gitdir") or "").strip(), git_dir)
    is_linked = common_dir.endswith("/.git") and git_dir.startswith(common_dir + "/")
    is_worktree = is_linked and workspace.resolve_symlinks(os.path.dirname(back_link)) == root
    return os.path.dirname(common_dir) if is_worktree else root


def read_trust_record(workspace: Workspace, locations: Locations) -> dict[str, bool]:
    try:
        return dict(json.loads(workspace.read_text_file(locations.trust_file) or "{}").get("projects", {}))
    except ValueError, TypeError, AttributeError:
        return {}


def is_trusted(workspace: Workspace, locations: Locations) -> bool:
    root = find_checkout_root(workspace)
    recorded_value = read_trust_record(workspace, locations).get(root)
    if recorded_value is not None:
        return recorded_value is True
    # This file can contain megabytes of other state, so only the project's entry is decoded.
    text = workspace.read_text_file(locations.claude_state, _MAX_RECORD_BYTES) or ""
    for key in {json.dumps(root), json.dumps(root, ensure_ascii=False)}:
        offset = text.find(key)
        while offset >= 0:
            offset += len(key)
            if text[offset : offset + 8].replace(" ", "").startswith(":{"):
                try:
                    entry, _ = json.JSONDecoder().raw_decode(text, text.index("{", offset))
                except ValueError:
                    return False
                if "hasTrustDialogAccepted" in entry:
                    return entry["hasTrustDialogAccepted"] is True
            offset = text.find(key, offset)
    return False


def set_trusted(workspace: Workspace, locations: Locations, trusted: bool) -> str:
    """Record `trusted`, which overrides Claude Code's record. Return the directory that it applies to."""
    root = find_checkout_root(workspace)
    os.makedirs(locations.state, 0o700, exist_ok=True)
    with lock_file(locations.trust_file + ".lock"):
        projects = read_trust_record(workspace, locations) | {root: trusted}
        text = json.dumps({"format": FORMAT_VERSION, "projects": projects}, indent=2)
        write_atomically(locations.trust_file, text, private=True)
    return root


def is_untracked_local_file(workspace: Workspace, path: str) -> bool:
    """Return whether git confirms that a local settings file did not come with the repository."""
    directory = os.path.dirname(path)
    root = git.find_work_tree(workspace, directory)
    if not root or root == directory or workspace.resolve_symlinks(path) != path:
        return False
    tracked_paths = git.list_tracked_files(root)
    return tracked_paths is not None and {path.lower(), directory.lower()}.isdisjoint(map(str.lower, tracked_paths))


def list_granted_permissions(file: SettingsFile) -> list[str]:
    """Return what trusting `file` grants. Hooks come first, so that a long rule list cannot hide them."""
    directories = file.get_value("permissions", "additionalDirectories")
    return [
        *(f"hook   {text}" for text in _list_hook_targets(file.get_value("hooks"))),
        *(f"set    {'.'.join(keys)}: {value}" for keys in _GRANTING_KEYS if (value := file.get_value(*keys))),
        *(f"dir    {name}" for name in (directories if isinstance(directories, list) else ())),
        *(f"allow  {rule.text}" for rule in file.rules if rule.is_allow),
    ]


def _list_hook_targets(value: object) -> list[str]:
    """Return the commands and URLs at any depth of a `hooks` object."""
    if isinstance(value, dict) and (target := value.get("command") or value.get("url")):
        return [f"{target} {value.get('args') or ''}".strip()]
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [*_list_hook_targets(child) for child in children]
