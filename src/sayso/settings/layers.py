"""The merged settings layers: an immutable snapshot of the policy."""

import os
lazy from collections.abc import Collection, Sequence
lazy from typing import Any

from sayso.model import Mode
from sayso.rules.grammar import Anchors
from sayso.rules.index import RuleIndex
lazy from sayso.locations import Locations
lazy from sayso.model import Rule
lazy from sayso.rules.broad_rules import is_broad
lazy from sayso.settings.files import SettingsFile

MANAGED_LAYERS = ("managed",)
TRUSTED_LAYERS = ("managed", "flag", "session", "user")  # the layers that a repository cannot write
ALL_LAYERS = (*TRUSTED_LAYERS, "local", "project")


class Settings:
    """`files` are ordered by descending precedence. The `untrusted` ones can restrict but not grant.

    They are those of an untrusted project, and that of the repository root if the session starts in a subdirectory.
    """

    def __init__(
        self, project: str, locations: Locations, files: Sequence[SettingsFile], untrusted: Sequence[SettingsFile] = ()
    ) -> None:
        self.project = project
        self.locations = locations
        self.files = files
        self.untrusted_files = untrusted
        self.problems = [problem for file in files for problem in file.problems]
        self.fatal_problems = [problem for problem in self.problems if problem.is_fatal]
        self.uses_managed_rules_only = bool(self.get_value("allowManagedPermissionRulesOnly", layers=MANAGED_LAYERS))
        self.rules: list[Rule] = []
        for file in files:
            rules = file.rules
            if self.uses_managed_rules_only and file.source.layer != "managed":
                rules = [rule for rule in rules if not rule.is_allow and not file.source.path]
            self.rules += [rule for rule in rules if not rule.is_allow] if file in untrusted else rules
        self.directories = self._resolve_directories()
        self.roots = (project, *self.directories)
        self.root_prefixes = tuple(root.rstrip("/") + "/" for root in self.roots)
        self._anchors = Anchors(project, locations.home, self.roots)
        self.restricting_rules = RuleIndex([rule for rule in self.rules if not rule.is_allow], self._anchors)
        self._allow_indexes: dict[bool, RuleIndex] = {}
        self.blocks_outside_reads = self._has_value(True, "permissions", "blockReadsOutsideWorkingDirectories")
        self.blocks_outside_writes = self._has_value(True, "permissions", "blockWritesOutsideWorkingDirectories")
        self.never_prompts = self.get_value("permissions", "denyInsteadOfPrompting") is True
        self.is_bypass_disabled = self._has_value("disable", "permissions", "disableBypassPermissionsMode")
        self.is_auto_disabled = any(
            self._has_value("disable", *keys, "disableAutoMode") for keys in ((), ["permissions"])
        )
        plan_values = self.list_values("useAutoModeDuringPlan", layers=(*TRUSTED_LAYERS, "local"))
        self.has_auto_mode_entries = bool(self.get_value("autoMode"))
        self.uses_auto_mode_in_plan = not self.is_auto_disabled and all(value is not False for _, value in plan_values)

    def list_values(self, *keys: str, layers: Collection[str] = ALL_LAYERS) -> list[tuple[SettingsFile, Any]]:
        """Return each file that sets `keys`, with its value, in descending precedence."""
        values = ((file, file.get_value(*keys)) for file in self.files if file.source.layer in layers)
        return [(file, value) for file, value in values if value is not None]

    def get_value(self, *keys: str, layers: Collection[str] = ALL_LAYERS) -> Any:
        """Return the value with the highest precedence, or None."""
        return next((value for _, value in self.list_values(*keys, layers=layers)), None)

    def list_entries(self, *keys: str, layers: Collection[str] = ALL_LAYERS) -> list[tuple[SettingsFile, Any]]:
        """Return the entries of the array at `keys` in every layer, each with its file."""
        lists = self.list_values(*keys, layers=layers)
        return [(file, entry) for file, value in lists if isinstance(value, (list, tuple)) for entry in value]

    def get_allow_rules(self, is_auto_mode: bool = False) -> RuleIndex:
        """Return the allow rules, without those that auto mode suspends if `is_auto_mode`."""
        if is_auto_mode not in self._allow_indexes:
            rules = [rule for rule in self.rules if rule.is_allow]
            if is_auto_mode and rules:
                reviews_all_commands = self.get_value("autoMode", "classifyAllShell", layers=TRUSTED_LAYERS) is True
                suspended_tools = ("Agent", "Monitor", *(("Bash", "PowerShell") if reviews_all_commands else ()))
                rules = [rule for rule in rules if rule.tool not in suspended_tools and not is_broad(rule)]
            self._allow_indexes[is_auto_mode] = RuleIndex(rules, self._anchors)
        return self._allow_indexes[is_auto_mode]

    def get_permitted_mode(self, mode: Mode) -> Mode:
        """Return `mode`, or Manual if the settings disable it."""
        if (self.is_bypass_disabled and mode is Mode.BYPASS) or (self.is_auto_disabled and mode is Mode.AUTO):
            return Mode.MANUAL
        return mode

    def get_default_mode(self, fallback: Mode = Mode.MANUAL) -> Mode:
        """Return the initial mode of a session. A repository's files cannot select auto or bypass."""
        for file, name in self.list_values("permissions", "defaultMode"):
            try:
                mode = Mode(name)
            except ValueError:
                return Mode.MANUAL
            if file.source.layer not in TRUSTED_LAYERS and mode in (Mode.AUTO, Mode.BYPASS):
                mode = fallback if mode is Mode.AUTO else Mode.MANUAL
            is_untrusted_grant = file in self.untrusted_files and mode is Mode.ACCEPT_EDITS
            return self.get_permitted_mode(Mode.MANUAL if is_untrusted_grant else mode)
        return self.get_permitted_mode(fallback)

    def _has_value(self, expected: object, *keys: str) -> bool:
        return any(value == expected for _, value in self.list_values(*keys))

    def _resolve_directories(self) -> list[str]:
        directories: list[str] = []
        for file, entry in self.list_entries("permissions", "additionalDirectories"):
            if isinstance(entry, str) and entry.strip() and "\0" not in entry and file not in self.untrusted_files:
                path = self.locations.home + entry[1:] if (entry + "/").startswith("~/") else entry
                directory = "/" + os.path.normpath(os.path.join(self.project, path)).lstrip("/")
                directories += (directory, os.path.realpath(directory))
        return list(dict.fromkeys(directories))
