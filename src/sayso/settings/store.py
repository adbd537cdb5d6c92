"""Finds a project's settings files, and reloads the merged settings when one changes."""

import os
import time
lazy from collections.abc import Collection, Mapping
lazy from typing import Any

from sayso.model import Source
from sayso.settings import trust
from sayso.settings.files import SettingsFile, build_unreadable_file, read_settings_file
from sayso.settings.layers import Settings
from sayso.workspace import Workspace
lazy from sayso.locations import Locations
lazy from sayso.model import Layer

type FlagSettings = Mapping[str, Any] | str | os.PathLike[str]
type FileStamp = tuple[int, int, int] | None

FILE_LAYERS = ("local", "project", "user")
_CLOCK_TICK_NS = 20_000_000


def _get_file_stamp(path: str) -> FileStamp:
    try:
        status = os.stat(path) if os.access(path, os.F_OK) else None
    except OSError:
        return None
    return status and (status.st_ctime_ns, status.st_size, status.st_ino)


class SettingsStore:
    """`flag_settings` is the `--settings` layer. `overlay` maps paths to texts that replace those files."""

    def __init__(
        self,
        project: str,
        locations: Locations,
        flag_settings: FlagSettings | None = None,
        layers: Collection[str] = FILE_LAYERS,
        trusted: bool | None = None,
        overlay: Mapping[str, str] | None = None,
    ) -> None:
        self.project = project
        self.locations = locations
        self._flag_settings = flag_settings
        if isinstance(flag_settings, str | os.PathLike) and _is_path(flag_settings):
            self._flag_settings = os.path.abspath(flag_settings)
        self._layers = layers
        self._trust_override = trusted
        self._overlay = overlay or {}
        self._session_permissions: dict[str, list[str]] = {}
        self._cache: tuple[Settings, list[tuple[str, FileStamp]]] | None = None

    def add_entry(self, key: str, entry: str) -> None:
        """Append `entry` to the list `permissions.<key>` of the session layer."""
        self._session_permissions.setdefault(key, []).append(entry)
        self._cache = None

    def remove_entry(self, key: str, entry: str) -> None:
        self._session_permissions[key] = [other for other in self._session_permissions.get(key, ()) if other != entry]
        self._cache = None

    def get_layer_path(self, layer: str) -> str:
        """Return the file in which the "user", "project" or "local" layer is saved."""
        if layer == "user":
            return self.locations.claude + "/settings.json"
        if layer == "project":
            return self.project + "/.claude/settings.json"
        root = trust.find_checkout_root(Workspace(self.project, self.locations.home))
        return root + "/.claude/settings.local.json"

    def is_trusted(self) -> bool:
        if self._trust_override is not None:
            return self._trust_override
        return trust.is_trusted(Workspace(self.project, self.locations.home), self.locations)

    def load_settings(self) -> Settings:
        cache = self._cache
        if cache is not None and all(_get_file_stamp(path) == stamp for path, stamp in cache[1]):
            return cache[0]
        start_time = time.time_ns()
        stamps: list[tuple[str, FileStamp]] = []
        settings = self._read_layers(stamps)
        # A file modified within the last clock tick could be modified again without a change to its stamp.
        is_cacheable = not any(stamp and abs(start_time - stamp[0]) < _CLOCK_TICK_NS for _, stamp in stamps)
        self._cache = (settings, stamps) if is_cacheable else None
        return settings

    def _read_layers(self, stamps: list[tuple[str, FileStamp]]) -> Settings:
        project, locations = self.project, self.locations
        workspace = Workspace(project, locations.home)
        files: list[SettingsFile] = []
        untrusted_files: list[SettingsFile] = []
        visited_paths = {self.get_layer_path("user")}

        def load_file(path: str, layer: Layer, anchor: str) -> SettingsFile | None:
            stamps.append((path, _get_file_stamp(path)))
            name = workspace.shorten_path(path)
            if path in self._overlay:
                file: SettingsFile | None = SettingsFile(Source(layer, name, anchor, path, self._overlay[path]))
            else:
                file = read_settings_file(path, layer, name, anchor)
            files.extend([file] if file else [])
            return file

        stamps.append((locations.managed, _get_file_stamp(locations.managed)))
        if os.path.lexists(locations.managed) or self._overlay:
            drop_in_directory = locations.managed + "/managed-settings.d"
            stamps.append((drop_in_directory, _get_file_stamp(drop_in_directory)))
            if os.path.isdir(drop_in_directory) and not os.access(drop_in_directory, os.R_OK):
                source = Source("managed", drop_in_directory, project)
                files.append(build_unreadable_file(source, "it cannot be opened"))
            for name in sorted(workspace.list_directory(drop_in_directory), reverse=True):
                if name.endswith(".json") and not name.startswith("."):
                    load_file(f"{drop_in_directory}/{name}", "managed", project)
            load_file(locations.managed + "/managed-settings.json", "managed", project)
        if self._session_permissions:
            source = Source("session", "this session", project)
            files.append(SettingsFile(source, {"permissions": self._session_permissions}))
        flag_settings = self._flag_settings
        if isinstance(flag_settings, str) and _is_path(flag_settings):
            if load_file(flag_settings, "flag", os.path.dirname(flag_settings)) is None:
                source = Source("flag", flag_settings, project, flag_settings)
                files.append(build_unreadable_file(source, "there is no such file"))
        elif isinstance(flag_settings, str):
            files.append(SettingsFile(Source("flag", "--settings", project, text=flag_settings)))
        elif flag_settings is not None:
            files.append(SettingsFile(Source("flag", "--settings", project), dict(flag_settings)))  # type: ignore[arg-type]

        root = trust.find_checkout_root(workspace)
        work_tree = (workspace.find_repository(project) or (project,))[0]
        repository_files: list[tuple[str, Layer, str]]
        repository_files = [(root, "local", project), (project, "local", project), (project, "project", project)]
        if work_tree != locations.home:
            repository_files.append((work_tree, "project", work_tree))
        is_trusted = None
        for directory, layer, anchor in repository_files:
            path = f"{directory}/.claude/settings{'.local' if layer == 'local' else ''}.json"
            file = load_file(path, layer, anchor) if layer in self._layers and path not in visited_paths else None
            visited_paths.add(path)
            if file is None:
                continue
            if is_trusted is None:
                stamps += ((name, _get_file_stamp(name)) for name in (locations.claude_state, locations.trust_file))
                is_trusted = self.is_trusted()
            can_grant = is_trusted or (layer == "local" and directory == locations.home)
            can_grant = can_grant or (layer == "local" and trust.is_untracked_local_file(workspace, path))
            if not can_grant or anchor != project:
                untrusted_files.append(file)
        if "user" in self._layers:
            load_file(self.get_layer_path("user"), "user", locations.claude)
        return Settings(project, locations, files, untrusted_files)


def _is_path(value: object) -> bool:
    return isinstance(value, os.PathLike) or (isinstance(value, str) and not value.lstrip().startswith("{"))
