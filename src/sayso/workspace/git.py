"""Queries git with the hooks, filters and file system monitor of the repository disabled."""

import os
import subprocess

from sayso.workspace import Workspace

TIMEOUT_SECONDS = 2

_SAFE_CONFIG = frozendict({"core.fsmonitor": "false", "core.hooksPath": os.devnull, "protocol.allow": "never"})


def run_git(directory: str, *arguments: str, config: dict[str, str] | None = None) -> str | None:
    """Return the output of git, or None if it fails, times out or is missing.

    A command that reads a file of the work tree must disable the filters through `config`.
    """
    overrides = _SAFE_CONFIG | (config or {})
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))  # excludes a `git` in the project
    env.update(GIT_OPTIONAL_LOCKS="0", GIT_NO_LAZY_FETCH="1", GIT_LITERAL_PATHSPECS="1", LC_ALL="C")
    env["GIT_CONFIG_COUNT"] = str(len(overrides))
    for index, (key, value) in enumerate(overrides.items()):
        env[f"GIT_CONFIG_KEY_{index}"], env[f"GIT_CONFIG_VALUE_{index}"] = key, value
    argv = ["git", "-C", directory, *arguments]
    try:
        result = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS)
    except OSError, ValueError, subprocess.SubprocessError:
        return None
    return None if result.returncode else os.fsdecode(result.stdout)


def list_changes(root: str, *paths: str, include_ignored: bool = False) -> list[tuple[str, str]] | None:
    """Return the two-letter status and absolute path of each uncommitted file in the work tree at `root`."""
    keys = run_git(root, "config", "--list", "--name-only", "-z") if _may_define_filters(root) else ""
    if keys is None:
        return None
    # Comparing a file runs its clean filter, which is a command that the repository configures.
    disabled_filters = {key: "" for key in keys.split("\0") if key.startswith("filter.")}
    options = ["--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "--untracked-files=all"]
    if include_ignored:
        options.append("--ignored=matching")
    if (output := run_git(root, "status", *options, "--", *paths, config=disabled_filters)) is None:
        return None
    return [(entry[:2], f"{root}/{entry[3:].rstrip('/')}") for entry in output.split("\0") if entry]


def _may_define_filters(root: str) -> bool:
    """Check only the configuration of the repository. The global filters of the user, such as Git LFS, are trusted."""
    workspace = Workspace(root, root)
    git_dir = (workspace.find_repository(root) or (root, root))[1]
    text = workspace.read_text_file(workspace.get_common_git_dir(git_dir) + "/config")
    return text is None or any(keyword in text.lower() for keyword in ("filter", "include", "worktreeconfig"))


def list_tracked_files(root: str, *paths: str) -> list[str] | None:
    """Return the absolute paths of the files in the index."""
    return _query_paths(root, "ls-files", "-z", "--", *paths)


def list_untracked_files(root: str, path: str, is_ignored: bool) -> list[str] | None:
    """Return the absolute paths of the untracked files whose ignore status equals `is_ignored`."""
    options = ["--ignored"] if is_ignored else []
    return _query_paths(root, "ls-files", "-z", "--others", "--exclude-standard", *options, "--", path)


def list_revision_files(root: str, command: str, *revisions: str) -> list[str] | None:
    """Return the absolute paths of the files that `command` (`show`, `log` or `diff`) prints for `revisions`."""
    options = ["--name-only", "-z", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=all"]
    if command != "diff":
        options += ("--format=", "--no-show-signature")
    return _query_paths(root, command, *options, *revisions, "--")


def _query_paths(root: str, *arguments: str) -> list[str] | None:
    if (output := run_git(root, *arguments)) is None:
        return None
    return [f"{root}/{name.rstrip('/')}" for name in dict.fromkeys(output.split("\0")) if name]


def find_work_tree(workspace: Workspace, path: str) -> str | None:
    """Return the root of the work tree that contains `path`."""
    repository = workspace.find_repository(path)
    return repository[0] if repository and repository[0] != repository[1] else None
