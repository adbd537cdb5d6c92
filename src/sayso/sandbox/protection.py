"""Protects the paths in writable directories that can cause code to run outside the sandbox later."""

import os
import sys
from functools import partial

from sayso.policy import protected
from sayso.sandbox.layout import Layout, find_nearest_ancestor, list_ancestors
from sayso.workspace import Workspace, is_within
from sayso.workspace.gitconfig import iter_config_entries
lazy from sayso.sandbox.search import PathSearch
lazy from sayso.settings.layers import Settings

_POLICY_REASON = "the permission policy depends on it"
_EXECUTION_REASON = "it is protected: it can make tools run code"
_GIT_REASON = "it is protected: it can make git run code"

# Agents and editors load these as soon as they exist, so they get a placeholder.
_RESERVED_NAMES = (".mcp.json", ".vscode", ".idea")
_AGENT_DIRECTORIES = {
    name for path in protected.POLICY_PATHS if protected.is_agent_directory("/" + (name := path.split("/")[0]))
}
# Package managers and builds replace these directories, which a mount inside them would prevent.
_DEPENDENCY_DIRECTORIES = {"node_modules", "site-packages", "_deps", "deps", ".build", ".cache", ".terraform"}


def find_own_git_dir(workspace: Workspace) -> str:
    """Return the git directory that the project's commits write to, or "" if it does not belong to this checkout.

    A `.git` file can name any directory, so an external one must refer back to the checkout.
    """
    checkout, git_dir = workspace.find_repository(workspace.project) or ("", "")
    if git_dir == checkout + "/.git":
        return git_dir
    if not checkout or is_within(git_dir, checkout):
        return ""
    back_reference = (workspace.read_text_file(git_dir + "/gitdir") or "").strip()
    common_dir = workspace.get_common_git_dir(git_dir)
    is_linked = back_reference and workspace.make_absolute(back_reference, git_dir) == checkout + "/.git"
    if is_linked and os.path.dirname(git_dir) == common_dir + "/worktrees":
        return common_dir
    work_trees = _read_config_paths(workspace, git_dir + "/config", "worktree")
    return git_dir if any(workspace.make_absolute(path, git_dir) == checkout for path in work_trees) else ""


def protect_paths(
    layout: Layout, settings: Settings, workspace: Workspace, search: PathSearch, roots: list[str]
) -> None:
    """Add the protected paths to `layout`. `roots` are the workspace directories."""
    _protect_policy(layout, settings)
    git_dir = find_own_git_dir(workspace)
    for directory in {*roots, *list_ancestors(settings.project), workspace.home, *layout.writable} - {git_dir}:
        if find_nearest_ancestor(directory, layout.writable) and os.path.isdir(directory):
            _protect_top_level(layout, workspace, directory, should_reserve=directory in roots)

    def protect_match(path: str) -> None:
        if not _DEPENDENCY_DIRECTORIES.isdisjoint(path[len(find_nearest_ancestor(path, roots)) :].split("/")):
            return
        if path.endswith("/.git"):
            _protect_checkout(layout, workspace, os.path.dirname(path))
        else:
            _protect_directory(layout, path, _POLICY_REASON)

    for root in roots:
        for name in (".git", ".mcp.json", *_AGENT_DIRECTORIES):
            search.add_pattern(root, name, protect_match, partial(layout.protect_path, reason="it cannot be listed"))
    if repository := workspace.find_repository(settings.project):
        _protect_checkout(layout, workspace, repository[0])


def _protect_policy(layout: Layout, settings: Settings) -> None:
    locations = settings.locations
    layout.hide_path(locations.state, "it is sayso's own state", should_seal=True)
    _protect_directory(layout, locations.claude, _POLICY_REASON, should_reserve=True)
    for path in protected.list_policy_paths(settings):
        _protect_policy_path(layout, path, should_reserve=not path.startswith(f"{settings.project}/.config/"))
    for path in (locations.config, locations.state):
        layout.protect_path(path, _POLICY_REASON, should_reserve=True)
    # Python executes every `.pth` file in the environment where sayso is installed.
    for directory in sys.path:
        if directory.endswith(("/site-packages", "/dist-packages")):
            layout.protect_path(directory, "sayso is installed there")


def _protect_policy_path(layout: Layout, path: str, should_reserve: bool) -> None:
    """Protect `path` and its agent directory, which also covers files that do not exist yet."""
    is_directory = "." not in os.path.basename(path) and not os.path.isfile(path)
    layout.protect_path(path, _POLICY_REASON, should_reserve and is_directory)
    directory = os.path.dirname(path)
    if protected.is_agent_directory(directory) or directory.endswith("/.github/copilot"):
        _protect_directory(layout, directory, _POLICY_REASON, should_reserve)


def _protect_directory(layout: Layout, path: str, reason: str, should_reserve: bool = False) -> None:
    """Protect `path`, except for `.claude/worktrees`, where Claude Code keeps ordinary checkouts."""
    layout.protect_path(path, reason, should_reserve, exempt_name="worktrees" if path.endswith("/.claude") else "")


def _protect_top_level(layout: Layout, workspace: Workspace, directory: str, should_reserve: bool) -> None:
    directory = directory.rstrip("/")
    for name in protected.POLICY_PATHS:
        _protect_policy_path(layout, f"{directory}/{name}", should_reserve and not name.startswith(".config/"))
    for name in (*protected.PROTECTED_DIRECTORIES, *protected.PROTECTED_FILES):
        if name != ".git":
            is_reserved = should_reserve and name in _RESERVED_NAMES
            _protect_directory(layout, f"{directory}/{name}", _EXECUTION_REASON, is_reserved)
    layout.protect_path(directory + "/HEAD", "it would make git take the directory for a repository")
    _protect_checkout(layout, workspace, directory)


def _protect_checkout(layout: Layout, workspace: Workspace, checkout: str) -> None:
    dot_git = checkout + "/.git"
    if os.path.isfile(dot_git):
        layout.protect_path(dot_git, _GIT_REASON)
    repository = workspace.find_repository(checkout) if os.path.exists(dot_git) else None
    git_dir = dot_git if repository is None else workspace.get_common_git_dir(repository[1])
    _protect_git_dir(layout, workspace, git_dir, checkout)
    layout.protect_path(dot_git + "/config", _GIT_REASON)  # also by this name, in case `.git` is a symlink


def _protect_git_dir(layout: Layout, workspace: Workspace, git_dir: str, checkout: str) -> None:
    layout.protect_path(git_dir + "/hooks", _GIT_REASON, should_reserve=os.path.isdir(git_dir))
    for hook in workspace.list_directory(git_dir + "/hooks"):
        if os.path.islink(f"{git_dir}/hooks/{hook}"):
            layout.protect_path(f"{git_dir}/hooks/{hook}", _GIT_REASON)
    # With a `commondir` file, git takes its hooks and configuration from another directory.
    for name in ("config.worktree", "commondir"):
        layout.protect_path(f"{git_dir}/{name}", _GIT_REASON)
    for worktree in workspace.list_directory(git_dir + "/worktrees"):
        for name in ("config.worktree", "commondir", "gitdir"):
            layout.protect_path(f"{git_dir}/worktrees/{worktree}/{name}", _GIT_REASON)
    configs = [git_dir + "/config", *_list_global_configs(workspace.home)]
    for config in configs:
        layout.protect_path(config, _GIT_REASON)
        for path in _read_config_paths(workspace, config, "hookspath"):
            layout.protect_path(workspace.make_absolute(path, checkout), _GIT_REASON)
        for include in _read_config_paths(workspace, config, "path"):
            path = workspace.make_absolute(include, os.path.dirname(config))
            if path not in configs and not os.path.isdir(path):
                configs.append(path)
    module_directories = [git_dir + "/modules"]
    for directory in module_directories:
        if os.path.exists(directory + "/HEAD"):
            _protect_git_dir(layout, workspace, directory, directory)
        else:
            children = (f"{directory}/{name}" for name in workspace.list_directory(directory))
            module_directories += (path for path in children if not os.path.islink(path))


def _list_global_configs(home: str) -> list[str]:
    """Return the user and system git config files, whose `core.hooksPath` applies to every checkout."""
    directory = os.environ.get("XDG_CONFIG_HOME") or home + "/.config"
    paths = (home + "/.gitconfig", directory + "/git/config", os.environ.get("GIT_CONFIG_GLOBAL", ""), "/etc/gitconfig")
    return [path for path in paths if os.path.isabs(path) and os.path.isfile(path)]


def _read_config_paths(workspace: Workspace, config: str, key: str) -> list[str]:
    """Return the values of `key` in any section of the git config file `config`, with `~/` expanded."""
    values = (value for _, name, value in iter_config_entries(workspace.read_text_file(config) or "") if name == key)
    paths = (path for path in values if path and "\0" not in path)
    return [workspace.home + path[1:] if path.startswith("~/") else path for path in paths]
