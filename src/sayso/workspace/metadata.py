"""File metadata, branches and remotes, read without starting git."""

import os

lazy from sayso.workspace import Workspace
lazy from sayso.workspace.gitconfig import iter_config_entries


def is_file(path: str) -> bool:
    return os.path.isfile(path)


def get_file_size(path: str) -> int:
    return os.stat(path).st_size


def get_modification_time_ns(path: str, follow_symlinks: bool = False) -> int:
    return os.stat(path, follow_symlinks=follow_symlinks).st_mtime_ns


def get_signature(path: str) -> str:
    """Return a value that changes whenever the file does, or "" if it is missing."""
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_ctime_ns}"


def has_branch(workspace: Workspace, directory: str, name: str) -> bool:
    repository = workspace.find_repository(directory)
    if not repository:
        return False
    git_directory = workspace.get_common_git_dir(repository[1])
    if workspace.path_exists(f"{git_directory}/refs/heads/{name}"):
        return True
    return f" refs/heads/{name}\n" in (workspace.read_text_file(git_directory + "/packed-refs") or "")


def read_push_urls(workspace: Workspace, directory: str) -> dict[str, str]:
    """Return the push URL of each remote of the repository that contains `directory`."""
    repository = workspace.find_repository(directory)
    config = (repository and workspace.read_text_file(workspace.get_common_git_dir(repository[1]) + "/config")) or ""
    urls: dict[str, str] = {}
    for section, key, value in iter_config_entries(config):
        kind, _, name = section.partition(' "')
        if kind.lower() == "remote" and (key == "pushurl" or (key == "url" and name[:-1] not in urls)):
            urls[name[:-1]] = value
    return urls


def strip_userinfo(url: str) -> str:
    scheme, separator, remainder = url.partition("://")
    authority, slash, path = remainder.partition("/")
    return scheme + separator + authority.rpartition("@")[2] + slash + path
