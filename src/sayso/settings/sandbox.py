"""The merged keys under `sandbox`. An untrusted file can only make them stricter."""

import os
lazy from collections.abc import Collection
lazy from typing import Any

from sayso.settings.layers import ALL_LAYERS, MANAGED_LAYERS, TRUSTED_LAYERS
lazy from sayso.settings.files import SettingsFile
lazy from sayso.settings.layers import Settings


def _list_field_values(container: object, name: str) -> list[Any]:
    """Return the non-null values of the key `name`, which is compared case-insensitively."""
    items = container.items() if isinstance(container, dict) else ()
    return [value for key, value in items if str(key).lower() == name.lower() and value is not None]


class SandboxSettings:
    """Keys are dotted, as in "network.deniedDomains". `errors` collects the malformed restrictions."""

    __slots__ = ("settings", "errors")

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.errors: list[str] = []

    @property
    def is_enabled(self) -> bool:
        return not self._is_relaxed("enabled", relaxed_value=False, default=True)

    @property
    def auto_allows(self) -> bool:
        """Automatic approval grants a permission, so a trusted file must enable the sandbox."""
        untrusted_files = self.settings.untrusted_files
        trusted_values = [value for file, value in self.list_values("enabled") if file not in untrusted_files]
        is_enabled = self.is_enabled and trusted_values[:1] == [True] and self._is_relaxed("autoAllowBashIfSandboxed")
        return is_enabled and self.confines_files and not _is_env_scrub_enabled()

    @property
    def allows_unsandboxed(self) -> bool:
        return self._is_relaxed("allowUnsandboxedCommands", default=True)

    @property
    def allows_unix_sockets(self) -> bool:
        return self._is_relaxed("network.allowAllUnixSockets")

    @property
    def reuses_proc(self) -> bool:
        return self._is_relaxed("enableWeakerNestedSandbox")

    @property
    def confines_files(self) -> bool:
        is_managed = any(self.list_values(key, MANAGED_LAYERS) for key in ("filesystem", "credentials.files"))
        layers = MANAGED_LAYERS if is_managed else TRUSTED_LAYERS
        return _is_env_scrub_enabled() or not self._is_relaxed("filesystem.disabled", layers=layers)

    def is_locked(self, key: str, layers: Collection[str] = MANAGED_LAYERS) -> bool:
        """Return whether any of `layers` sets the restriction `key` to a value other than false."""
        return any(value is not False for _, value in self.list_values(key, layers))

    def list_values(self, key: str, layers: Collection[str] = ALL_LAYERS) -> list[tuple[SettingsFile, Any]]:
        """Return each file that sets `key`, with its value, in descending precedence."""
        values = self.settings.list_values(layers=layers)
        parent_name = ""
        for name in ("sandbox", *key.split(".")):
            for file, value in values:
                if not isinstance(value, dict):
                    self.add_error(file, f"`{parent_name}` is not an object")
            values = [(file, child) for file, value in values for child in _list_field_values(value, name)]
            parent_name = name
        return values

    def list_grants(self, key: str, layers: Collection[str] = ALL_LAYERS) -> list[tuple[SettingsFile, str]]:
        """Return the entries of a list that grants access. Malformed entries and untrusted files are ignored."""
        lists = [(file, value) for file, value in self.list_values(key, layers) if isinstance(value, (list, tuple))]
        trusted_lists = [(file, value) for file, value in lists if file not in self.settings.untrusted_files]
        return [(file, entry) for file, value in trusted_lists for entry in value if _is_valid_string(entry)]

    def list_denials(self, key: str, name: str = "") -> list[tuple[SettingsFile, str]]:
        """Return the entries of a list that denies access. For an object entry, return its field `name`."""
        denials = []
        for file, value in self.list_values(key):
            for entry in value if isinstance(value, (list, tuple)) else [value]:
                text = next(iter(_list_field_values(entry, name)), entry)
                if _is_valid_string(text):
                    denials.append((file, text.strip()))
                else:
                    self.add_error(file, f"`sandbox.{key}` has an entry that cannot be read, {repr(entry)[:80]}")
        return denials

    def add_error(self, file: SettingsFile, message: str) -> None:
        self.errors.append(f"{file.source.name}: {message}")

    def _is_relaxed(
        self, key: str, relaxed_value: bool = True, default: bool = False, layers: Collection[str] = ALL_LAYERS
    ) -> bool:
        """Return whether the boolean `key` is `relaxed_value`. Any other value counts as the strict one."""
        for file, value in self.list_values(key, layers):
            if value is not relaxed_value or file not in self.settings.untrusted_files:
                return value is relaxed_value
        return default


def _is_env_scrub_enabled() -> bool:
    return os.environ.get("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB") == "1"


def _is_valid_string(entry: object) -> bool:
    return isinstance(entry, str) and bool(entry.strip()) and "\0" not in entry
