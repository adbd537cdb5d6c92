"""The sandbox configuration for one command, computed from the settings before any process starts."""

import os
lazy from collections.abc import Collection

from sayso.display import escape_control_characters
from sayso.patterns import match_wildcard
from sayso.sandbox.environment import list_withheld_variables
from sayso.sandbox.hosts import HostPolicy
from sayso.sandbox.layout_builder import LayoutBuilder
from sayso.sandbox.system import SandboxError
from sayso.settings.sandbox import SandboxSettings
lazy from sayso.settings.layers import Settings

_UNSUPPORTED_NETWORK_KEYS = ("httpProxyPort", "socksProxyPort", "tlsTerminate", "allowUnixSockets")


class Plan:
    """Raises SandboxError if any restriction cannot be read."""

    def __init__(self, settings: Settings, keep_env: Collection[str] = ()) -> None:
        self.sandbox = sandbox = SandboxSettings(settings)
        _reject_invalid_settings([str(problem) for problem in settings.fatal_problems])
        try:
            self.layout = LayoutBuilder(sandbox).build_layout()
        except OSError as error:
            cause = escape_control_characters(str(error))
            raise SandboxError(f"The paths to protect cannot be determined: {cause}.") from None
        self.hosts = HostPolicy(sandbox)
        self.withheld_variables = list_withheld_variables(sandbox, os.environ, keep_env)
        _reject_invalid_settings(sandbox.errors)

    def list_notes(self) -> list[str]:
        """Return a note for each setting that is not applied."""
        sandbox, keys = self.sandbox, (f"network.{name}" for name in _UNSUPPORTED_NETWORK_KEYS)
        notes = [f"`sandbox.{key}` has no effect in sayso." for key in keys if sandbox.list_values(key)]
        for name in dict.fromkeys(file.source.name for file in sandbox.settings.untrusted_files):
            notes.append(f"{name} can only tighten the sandbox: it is untrusted, or is above the project.")
        return self.layout.notes + notes

    def filter_violations(self, command: str, messages: list[str]) -> list[str]:
        """Return the `messages` that `ignoreViolations` does not suppress for `command`."""
        ignored_texts = [
            text
            for file, table in self.sandbox.list_values("ignoreViolations")
            if isinstance(table, dict) and file not in self.sandbox.settings.untrusted_files
            for pattern, texts in table.items()
            if isinstance(texts, list) and match_wildcard(f"*{pattern}*", command)
            for text in texts
            if isinstance(text, str) and text
        ]
        return [message for message in messages if not any(text in message for text in ignored_texts)]


def _reject_invalid_settings(errors: list[str]) -> None:
    if errors:
        cause = escape_control_characters(errors[0])
        raise SandboxError(f"Settings cannot be read, so what they deny is unknown: {cause}.")
