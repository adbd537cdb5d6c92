"""Builds the layout from the workspace, the `sandbox.filesystem` lists, path rules and credential paths."""

import os
from functools import partial
lazy from collections.abc import Callable, Iterator

from sayso.credentials import list_credential_paths
from sayso.display import escape_control_characters
from sayso.model import Rule, Verdict
from sayso.patterns import is_glob
from sayso.policy.restricting_rules import cite_rule
from sayso.rules.grammar import Anchors
from sayso.rules.paths import list_anchored_patterns
from sayso.sandbox import protection
from sayso.sandbox.layout import Layout, find_nearest_ancestor, resolve_symlinks
from sayso.sandbox.search import PathCallback, PathSearch
from sayso.sandbox.system import cite_setting
from sayso.settings.layers import ALL_LAYERS, MANAGED_LAYERS
from sayso.workspace import Workspace
lazy from sayso.settings.files import SettingsFile
lazy from sayso.settings.sandbox import SandboxSettings

type RestrictPath = Callable[[str, str], None]  # takes a path and the reason


def _strip_recursive_suffix(path: str) -> str:
    return path.removesuffix("/**").rstrip("/") or "/"


class LayoutBuilder:
    def __init__(self, sandbox: SandboxSettings) -> None:
        self.sandbox = sandbox
        self.settings = settings = sandbox.settings
        self.workspace = Workspace(settings.project, settings.locations.home)
        self.anchors = Anchors(settings.project, settings.locations.home, settings.roots)
        self.layout = Layout()
        self.search = PathSearch(self.workspace, settings.locations.state + "/sandbox")

    def build_layout(self) -> Layout:
        layout, settings = self.layout, self.settings
        layout.writable[settings.project] = "it is the workspace"
        added_directories = [
            (self._make_absolute(entry, settings.project), "it is an added directory")
            for file, entry in settings.list_entries("permissions", "additionalDirectories")
            if isinstance(entry, str) and entry.strip() and "\0" not in entry and file not in settings.untrusted_files
        ]
        if git_dir := protection.find_own_git_dir(self.workspace):
            layout.writable.setdefault(git_dir, "it is the repository's git directory")
        self._apply_grants(layout.writable, [*added_directories, *self._iter_write_grants()])
        if self.sandbox.confines_files:
            self._apply_denials()
        else:
            layout.writable["/"] = "`sandbox.filesystem.disabled` is set"
        added_roots = (resolve_symlinks(path)[0] for path, _ in added_directories)
        roots = [settings.project, *(root for root in added_roots if root in layout.writable)]
        protection.protect_paths(layout, settings, self.workspace, self.search, roots)
        self.search.run_searches()
        return layout

    def _apply_denials(self) -> None:
        layout, sandbox = self.layout, self.sandbox
        for path in list_credential_paths(self.settings.locations, include_sockets=not sandbox.allows_unix_sockets):
            if os.path.lexists(path):
                layout.hide_path(path, "it holds credentials")
        self._apply_read_grants()
        for file, entry in sandbox.list_denials("filesystem.denyRead"):
            self._deny_entry(file, "filesystem.denyRead", entry, layout.hide_path)
        for file, entry in sandbox.list_denials("credentials.files", "path"):
            self._deny_entry(file, "credentials.files", entry, partial(layout.hide_path, should_seal=True))
        for file, entry in sandbox.list_denials("filesystem.denyWrite"):
            self._deny_entry(file, "filesystem.denyWrite", entry, partial(layout.protect_path, should_reserve=True))
        for rule in self.settings.rules:
            is_exception = (rule.specifier or "").startswith("!")
            if rule.verdict == Verdict.DENY and rule.tool in ("Read", "Edit") and not is_exception:
                self._deny_rule(rule, layout.hide_path if rule.tool == "Read" else layout.protect_path)

    def _apply_read_grants(self) -> None:
        """Apply `allowRead`. Call it while only the default credential paths are hidden, which a grant may unhide."""
        layout = self.layout
        layers = MANAGED_LAYERS if self.sandbox.is_locked("filesystem.allowManagedReadPathsOnly") else ALL_LAYERS
        grants: list[tuple[str, str]] = []
        for file, entry in self.sandbox.list_grants("filesystem.allowRead", layers):
            path = self._resolve_entry(file, entry)
            paths = (
                [path] if os.path.lexists(path) else self.workspace.expand_glob(path, "/", include_dotfiles=True) or ()
            )
            grants += ((match, _cite_entry(file, "filesystem.allowRead", entry)) for match in paths)
        self._apply_grants(layout.reopened, grants)
        for path in layout.reopened:
            layout.hidden.pop(path, None)

    def _iter_write_grants(self) -> Iterator[tuple[str, str]]:
        for file, entry in self.sandbox.list_grants("filesystem.allowWrite"):
            yield self._resolve_entry(file, entry), _cite_entry(file, "filesystem.allowWrite", entry)
        for rule in self.settings.rules:
            if rule.verdict == Verdict.ALLOW and rule.tool == "Edit" and rule.specifier is not None:
                for base, pattern in list_anchored_patterns(rule, self.anchors):
                    if base != self.settings.project:
                        path = _strip_recursive_suffix(os.path.join(base, pattern.lstrip("/")))
                        yield path, f"it matches {cite_rule(rule)}"

    def _apply_grants(self, granted_paths: dict[str, str], grants: list[tuple[str, str]]) -> None:
        """Add `grants` to `granted_paths`, except those through a symlink that an earlier command could change."""
        resolved_grants = [(path, reason, *resolve_symlinks(path)) for path, reason in grants]
        writable_paths = set(self.layout.writable)
        if granted_paths is self.layout.writable:
            writable_paths.update(real_path for _, _, real_path, _ in resolved_grants)
        for path, reason, real_path, links in resolved_grants:
            if not os.path.exists(real_path):
                cause = "a wildcard cannot be granted" if is_glob(path) else "it does not exist"
            elif any(find_nearest_ancestor(link, writable_paths) for link in links):
                cause = f"it goes through a symlink that commands can change. Name {real_path} instead"
            else:
                granted_paths.setdefault(real_path, reason)
                continue
            self.layout.notes.append(f"{path} is not opened: {cause}.")

    def _deny_entry(self, file: SettingsFile, key: str, entry: str, restrict: RestrictPath) -> None:
        path, reason = self._resolve_entry(file, entry), _cite_entry(file, key, entry)
        names = _strip_recursive_suffix(entry).split("/")
        glob_index = next((index for index, name in enumerate(names) if is_glob(name)), None)
        if glob_index is None or os.path.lexists(path):
            restrict(path, reason)
        if glob_index is not None:
            # Only `entry` is a pattern: the name of its base directory may contain a bracket.
            base = self._resolve_entry(file, "/".join([*names[:glob_index], "."]))
            pattern = "/" + "/".join(names[glob_index:])
            self._add_search(base, pattern, lambda match: restrict(match, reason), restrict, reason)

    def _deny_rule(self, rule: Rule, restrict: RestrictPath) -> None:
        rules, reason = self.settings.restricting_rules.get_path_rules(rule.tool), f"it matches {cite_rule(rule)}"
        assert rules is not None

        def restrict_match(path: str) -> None:
            if rule in rules.find_matching_rules(path, os.path.isdir(path)):
                restrict(path, reason)

        for base, pattern in list_anchored_patterns(rule, self.anchors):
            if rule.specifier is None:  # a bare rule covers the project, not the programs that commands need
                base = self.settings.project
            self._add_search(base, pattern, restrict_match, restrict, reason)
            name = _strip_recursive_suffix(pattern).removeprefix("**/").lstrip("/")
            path = os.path.join(base, name)
            if rule.tool == "Edit" and not is_glob(name) and rule in rules.find_matching_rules(path, True):
                restrict(path, reason)  # even if it does not exist yet

    def _add_search(self, base: str, pattern: str, on_match: PathCallback, restrict: RestrictPath, reason: str) -> None:
        unreadable_reason = f"it cannot be listed, so it may hold a file that is denied ({reason})"
        self.search.add_pattern(base, pattern, on_match, lambda directory: restrict(directory, unreadable_reason))

    def _resolve_entry(self, file: SettingsFile, entry: str) -> str:
        return self._make_absolute(_strip_recursive_suffix(entry.strip()), file.source.anchor)

    def _make_absolute(self, path: str, directory: str) -> str:
        for prefix in ("~", "$HOME", "${HOME}"):
            if (path + "/").startswith(prefix + "/"):
                path = self.workspace.home + path[len(prefix) :]
        return "/" + os.path.normpath(os.path.join(directory, path)).lstrip("/")


def _cite_entry(file: SettingsFile, key: str, entry: str) -> str:
    return f"it matches {escape_control_characters(entry)} in {cite_setting(file, key)}"
