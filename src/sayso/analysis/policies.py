"""Loads the policy to analyze: a single file, or the files of a git revision."""

import os
from typing import Any, NamedTuple

from sayso.gate import Gate, Path
from sayso.locations import Locations
from sayso.model import Mode, Rule, Verdict
from sayso.rules.grammar import Anchors
from sayso.settings.files import SettingsFile, read_settings_file
from sayso.settings.layers import Settings
from sayso.workspace import Workspace, git

STRICTNESS = frozendict({verdict: index for index, verdict in enumerate(Verdict)})
MODE_NAMES = frozendict({mode: "manual" if mode is Mode.MANUAL else mode.value for mode in Mode})

_ABSENT_DIRECTORY = "/dev/null/sayso"  # cannot exist


class PolicyError(Exception):
    """The policy cannot be loaded."""


class Policy(NamedTuple):
    """A gate, and a snapshot of its settings."""

    gate: Gate
    settings: Settings


def get_anchors(settings: Settings) -> Anchors:
    return Anchors(settings.project, settings.locations.home, settings.roots)


def create_trusted_gate(project: Path, mode: Mode | None = None, **options: Any) -> Gate:
    """Return a gate that trusts the project. That is safe because no call that it decides is executed."""
    return Gate(project, mode, trusted=True, **options)


def create_isolated_gate(settings: Settings, *rules: Rule) -> Gate:
    """Return a gate for the project of `settings` that has only `rules`."""
    permissions: dict[str, list[str]] = {}
    for rule in rules:
        permissions.setdefault(rule.verdict, []).append(rule.text)
    options: dict[str, Any] = {"home": settings.locations.home, "managed_dir": _ABSENT_DIRECTORY, "setting_sources": ()}
    return create_trusted_gate(settings.project, settings={"permissions": permissions}, **options)


def infer_layer(path: str) -> str:
    """Return the layer that `path` implies, or "flag" if it implies none."""
    directory, name = os.path.split(os.path.abspath(path))
    if name == "managed-settings.json" or directory.endswith("/managed-settings.d"):
        return "managed"
    if name == "settings.local.json":
        return "local"
    if os.path.realpath(path) == os.path.realpath(Locations().claude + "/settings.json"):
        return "user"
    return "project" if directory.endswith("/.claude") and name == "settings.json" else "flag"


def read_required_file(path: str) -> SettingsFile:
    """Read a settings file, which messages then call `path`. Raises PolicyError if it does not exist."""
    file = read_settings_file(os.path.abspath(path), "flag", path, "/")
    if file is None:
        raise PolicyError(f"There is no file {path}.")
    return file


def load_single_file(text: str, name: str, project: Path, layer: str, path: str = "") -> Policy:
    """Return the policy that has `text` as the file of `layer`, and no other file. Messages call the file `name`."""
    project = os.path.realpath(project)
    user_path = Locations().claude + "/settings.json"
    layer_path = {
        "managed": _ABSENT_DIRECTORY + "/managed-settings.json",
        "user": user_path,
        "project": project + "/.claude/settings.json",
        "local": project + "/.claude/settings.local.json",
        "flag": project + "/.sayso-policy.json",
    }[layer]
    if layer == "project" and layer_path == user_path:
        layer = "user"  # in the home directory, both layers have the same file
    options: dict[str, Any] = {"managed_dir": _ABSENT_DIRECTORY, "setting_sources": (layer,)}
    options["settings"] = layer_path if layer == "flag" else None
    # The repository root can have more files of the same layer, which the overlay replaces with empty ones.
    layer_files = create_trusted_gate(project, overlay={layer_path: ""}, **options).settings.files
    overlay = {file.source.path: "" for file in layer_files} | {layer_path: text}
    gate = create_trusted_gate(project, overlay=overlay, **options)
    settings = gate.settings
    for file in settings.files:
        if file.source.path == layer_path:
            file.source.name, file.source.path = name, path or layer_path
    return Policy(gate, settings)


def load_file_settings(path: str, project: Path, layer: str | None = None) -> Settings:
    """Return the settings of the file at `path` only. A read or syntax error is among their `problems`."""
    file = read_required_file(path)
    directory = os.path.dirname(file.source.path)
    layer = layer or infer_layer(path)
    if layer in ("project", "local") and directory.endswith("/.claude"):
        project = os.path.dirname(directory)
    gate, settings = load_single_file(file.source.text, path, project, layer, file.source.path)
    is_unreadable = any(problem.is_fatal for problem in file.problems)
    return Settings(gate.project, gate.locations, [file]) if is_unreadable else settings


def is_revision(project: str, name: str) -> bool:
    return not name.startswith("-") and git.run_git(project, "rev-parse", "--verify", name + "^{tree}") is not None


def read_revision_text(project: str, revision: str, path: str) -> str:
    """Return the text of `path`, relative to `project`, at `revision`. Return "" if it does not exist there."""
    tree_entry = git.run_git(project, "ls-tree", revision, "--", path)
    text = git.run_git(project, "cat-file", "blob", f"{revision}:./{path}") if tree_entry else ""
    if tree_entry is None or text is None:
        raise PolicyError(f"git cannot read {path} at {revision}.")
    if tree_entry.startswith("120000"):
        raise PolicyError(f"{path} is a symlink at {revision}. Name its target, as {revision}:PATH.")
    return text.removeprefix("\ufeff")


def load_revision(project: Path, revision: str | None) -> Policy:
    """Return the repository's policy at `revision`, or in the working tree, without personal and managed settings."""
    project = os.path.realpath(project)
    root = git.find_work_tree(Workspace(project, project), project) or project
    tracked_paths = git.list_tracked_files(root, root + "/.claude", project + "/.claude") or ()
    overlay = {}
    for directory in dict.fromkeys((project, root)):
        for name in ("settings.json", "settings.local.json"):
            path = f"{directory}/.claude/{name}"
            if revision is not None:
                overlay[path] = read_revision_text(project, revision, os.path.relpath(path, project))
            elif "local" in name and path not in tracked_paths:
                overlay[path] = ""
    layers = ("project", "local")
    gate = create_trusted_gate(project, overlay=overlay, setting_sources=layers, managed_dir=_ABSENT_DIRECTORY)
    settings = gate.settings
    for file in settings.files if revision else ():
        file.source.name = f"{revision}:{file.source.name}"
    return Policy(gate, settings)
