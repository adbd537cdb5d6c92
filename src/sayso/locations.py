"""The paths of Claude Code's and sayso's files.

The XDG directories are computed here because importing platformdirs exceeds the hook's time budget.
"""

import os
import sys

_MANAGED_DIRECTORY = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
_TEMPORARY_DIRECTORIES = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders", "/dev/shm")


def list_temporary_directories() -> tuple[str, ...]:
    return (*_TEMPORARY_DIRECTORIES, os.environ.get("TMPDIR", "").rstrip("/") or "/tmp")


class Locations:
    """With an explicit `home`, environment variables are ignored because they refer to the real home directory."""

    __slots__ = ("home", "unresolved_home", "managed", "claude", "claude_state", "config", "state", "_uses_environment")

    def __init__(
        self, home: str | os.PathLike[str] | None = None, managed_dir: str | os.PathLike[str] | None = None
    ) -> None:
        self._uses_environment = home is None
        self.unresolved_home = os.path.abspath(os.path.expanduser("~") if home is None else home)
        self.home = os.path.realpath(self.unresolved_home)
        self.managed = os.path.abspath(_MANAGED_DIRECTORY if managed_dir is None else managed_dir)
        self.claude = self.resolve_directory("CLAUDE_CONFIG_DIR", ".claude")
        self.claude_state = self.resolve_directory("CLAUDE_CONFIG_DIR", "") + "/.claude.json"
        self.config = self.resolve_directory("XDG_CONFIG_HOME", ".config") + "/sayso"
        self.state = self.resolve_directory("XDG_STATE_HOME", ".local/state") + "/sayso"

    def resolve_directory(self, variable: str, default: str) -> str:
        """Return the absolute path in the environment variable `variable`, or else `default` under home."""
        value = os.environ.get(variable, "") if self._uses_environment else ""
        return os.path.normpath(value if os.path.isabs(value) else f"{self.home}/{default}")

    @property
    def options_file(self) -> str:
        return self.config + "/options.json"

    @property
    def trust_file(self) -> str:
        return self.state + "/trust.json"
