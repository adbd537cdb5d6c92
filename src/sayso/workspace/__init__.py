"""Read-only access to files, symlinks and git, for everything that a decision reads."""

import json
import os
import stat
lazy from collections.abc import Sequence

from sayso import limits, patterns


def is_within(path: str, directory: str) -> bool:
    """Return whether `path` is `directory` or a descendant of it. Both must be absolute and normalized."""
    return path.startswith(directory) and (path == directory or path[len(directory)] == "/" or directory == "/")


def read_text(path: str, max_bytes: int) -> str:
    """Return the text of a regular file. Raise OSError, UnicodeError, or LimitError if it exceeds `max_bytes`."""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "Not a regular file")
        if status.st_size > max_bytes:
            raise limits.LimitError(f"it is larger than the limit of {max_bytes:,} bytes")
        data = file.read()
    return data.decode(json.detect_encoding(data))


class Workspace:
    """A view of the file system for one call. It caches lookups, so create a new instance for each call.

    `project` and `home` are real paths. `aliases` contains a (symlinked path, real path) pair for each alias of them.
    """

    __slots__ = ("project", "home", "aliases", "_real_paths", "_listings", "_repositories", "_entry_count")

    def __init__(self, project: str, home: str, aliases: Sequence[tuple[str, str]] = ()) -> None:
        self.project, self.home, self.aliases = project, home, aliases
        self._real_paths = {"": "", project: project, home: home}
        self._listings: dict[str, list[str]] = {}
        self._repositories: dict[str, tuple[str, str] | None] = {}
        self._entry_count = 0

    def consume_walk_budget(self, entry_count: int) -> bool:
        """Subtract `entry_count` from the budget that all walks of a call share. Return False if it is exhausted."""
        self._entry_count += entry_count
        return self._entry_count <= limits.MAX_CALL_ENTRY_COUNT

    def make_absolute(self, path: str, cwd: str) -> str:
        """Return `path` absolute and normalized. As in the kernel, `..` applies to the target of a symlink."""
        if not path.startswith("/"):
            path = f"{cwd}/{path}"
        if "/." in path or "//" in path or path.endswith("/"):
            prefix, separator, suffix = (path + "/").rpartition("/../")
            if separator and len(prefix) < 2 * limits.MAX_PATH_LENGTH:
                path = f"{os.path.realpath(prefix + separator)}/{suffix}"
            path = "/" + os.path.normpath(path).lstrip("/")
        for alias, real_path in self.aliases:
            if is_within(path, alias):
                return real_path + path[len(alias) :]
        return path

    def resolve_symlinks(self, path: str) -> str:
        """Return the real path of an absolute, normalized `path`, which need not exist."""
        if path in self._real_paths:
            return self._real_paths[path]
        if path.count("/") > 200:
            return os.path.realpath(path[: limits.MAX_PATH_LENGTH])
        directory, _, name = path.rpartition("/")
        real_path = f"{self.resolve_symlinks(directory).rstrip('/')}/{name}"
        try:
            if os.access(real_path, os.F_OK, follow_symlinks=False) and stat.S_ISLNK(os.lstat(real_path).st_mode):
                real_path = os.path.realpath(real_path)
        except OSError, ValueError:
            pass  # the call cannot follow an inaccessible symlink either
        self._real_paths[path] = real_path
        return real_path

    def shorten_path(self, path: str) -> str:
        """Return `path` for display: relative to the project, or with `~` for the home directory."""
        if is_within(path, self.project):
            return path[len(self.project) :].lstrip("/") or "."
        return "~" + path[len(self.home) :] if is_within(path, self.home) and self.home != "/" else path

    is_dir = staticmethod(os.path.isdir)
    path_exists = staticmethod(os.path.lexists)

    def can_enter(self, directory: str, must_write: bool = False) -> bool:
        return os.path.isdir(directory) and os.access(directory, os.X_OK | (os.W_OK if must_write else 0))

    def read_text_file(self, path: str, max_bytes: int = 1024 * 1024) -> str | None:
        """Return the text of a file, or None if it is unreadable, undecodable or larger than `max_bytes`."""
        try:
            return read_text(path, max_bytes)
        except OSError, ValueError, limits.LimitError:
            return None

    def list_directory(self, directory: str) -> list[str]:
        if directory not in self._listings:
            try:
                self._listings[directory] = os.listdir(directory)
            except OSError, ValueError:
                self._listings[directory] = []
        return self._listings[directory]

    def expand_glob(self, pattern: str, cwd: str, include_dotfiles: bool = False) -> list[str] | None:
        """Return the paths to which the shell expands `pattern`, or None if the expansion exceeds a limit."""
        if len(pattern) > 2 * limits.MAX_PATH_LENGTH:
            return []
        base = "" if pattern.startswith("/") else cwd + "/"
        paths, entry_count, segments = [""], 0, pattern.split("/")
        for position, segment in enumerate(segments, 1):
            slash = "/" if position < len(segments) else ""
            if not patterns.is_glob(segment):
                paths = [path + segment + slash for path in paths]
                continue
            is_match = patterns.compile_name_glob(segment)
            has_dotglob = include_dotfiles or segment.startswith((".", "\\."))
            parents, paths = paths, []
            for parent in parents:
                names = self.list_directory(base + parent)
                if segment.startswith(".") and slash:
                    names = [*names, ".."]  # as in dash, and in bash before 5.2
                entry_count += len(names) + 1
                paths += (parent + name + slash for name in filter(is_match, names) if has_dotglob or name[0] != ".")
                if entry_count > limits.MAX_WALK_ENTRY_COUNT or not self.consume_walk_budget(len(names) + 1):
                    return None
        paths = [path for path in paths if os.path.lexists(base + path)]
        return sorted(paths) if len(paths) <= limits.MAX_EXPANDED_WORD_COUNT else None

    def find_repository(self, directory: str) -> tuple[str, str] | None:
        """Return the work tree and git directory that git uses in `directory`. They are equal for a bare repository."""
        if directory not in self._repositories:
            self._repositories[directory] = self._discover_repository(self.resolve_symlinks(directory))
        return self._repositories[directory]

    def _discover_repository(self, directory: str) -> tuple[str, str] | None:
        while directory:
            git_path = directory + "/.git"
            if os.path.isdir(git_path):
                return directory, self.resolve_symlinks(git_path)
            if os.path.exists(git_path):
                git_dir = (self.read_text_file(git_path) or "").removeprefix("gitdir:").strip()
                return directory, self.resolve_symlinks(self.make_absolute(git_dir or ".git", directory))
            has_head = os.path.exists(directory + "/HEAD")
            if has_head and (os.path.exists(directory + "/refs") or os.path.exists(directory + "/commondir")):
                return directory, directory
            directory = directory.rpartition("/")[0]
        return None

    def get_common_git_dir(self, git_dir: str) -> str:
        """Return the git directory that a linked worktree shares with its main checkout."""
        text = self.read_text_file(git_dir + "/commondir")
        return self.resolve_symlinks(self.make_absolute(text.strip(), git_dir)) if text else git_dir

    def get_branch(self, directory: str) -> str | None:
        """Return the branch that is checked out in `directory`."""
        repository = self.find_repository(directory)
        head = (repository and self.read_text_file(repository[1] + "/HEAD")) or ""
        return head.strip().partition("ref: refs/heads/")[2] or None
