"""The options that several commands share, and their conversion to gates and settings."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from sayso.analysis.policies import MODE_NAMES, PolicyError, load_file_settings
from sayso.cli.output import exit_on_error, exit_with_error
from sayso.gate import Gate
from sayso.model import Mode
from sayso.rules.grammar import split_rules
from sayso.settings.layers import Settings


class Scope(StrEnum):
    LOCAL = "local"
    PROJECT = "project"
    USER = "user"


class Layer(StrEnum):
    LOCAL = "local"
    PROJECT = "project"
    USER = "user"
    MANAGED = "managed"


_MODE_HELP = "manual, acceptEdits, plan, auto, dontAsk or bypassPermissions."
_FILES_HELP = "Settings files, each loaded separately. By default, this project's policy."

Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
Project = Annotated[Path, Option("--project", "-C", exists=True, file_okay=False, help="The agent's start directory.")]
ModeName = Annotated[
    str | None,
    Option(
        "--mode", "--permission-mode", metavar="MODE", help=_MODE_HELP, autocompletion=lambda: [*MODE_NAMES.values()]
    ),
]
AllowRules = Annotated[
    list[str] | None, Option("--allowedTools", "--allowed-tools", metavar="RULES", help="Allow rules for this run.")
]
DenyRules = Annotated[
    list[str] | None,
    Option("--disallowedTools", "--disallowed-tools", metavar="RULES", help="Deny rules for this run."),
]
AddDirs = Annotated[
    list[Path] | None,
    Option("--add-dir", exists=True, file_okay=False, resolve_path=True, help="Add a directory to the workspace."),
]
FlagSettings = Annotated[
    str | None, Option("--settings", metavar="FILE|JSON", help="Settings that override all but the managed ones.")
]
SettingsFiles = Annotated[list[str] | None, typer.Argument(metavar="[FILE]...", help=_FILES_HELP)]
FileLayer = Annotated[Layer | None, Option(help="The layer of the files, if their paths do not imply it.")]


def create_app(**typer_options: Any) -> typer.Typer:
    """Return a Typer app with plain help and error output, which avoids the import time of Rich."""
    return typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, **typer_options)


def parse_mode(name: str | None) -> Mode | None:
    try:
        return None if name is None else Mode(name)
    except ValueError:
        exit_with_error(f"There is no mode {name!r}. Choose from {', '.join(MODE_NAMES.values())}.")


def open_gate(
    project: Path,
    mode: str | None = None,
    allow_rules: list[str] | None = None,
    deny_rules: list[str] | None = None,
    add_dirs: list[Path] | None = None,
    settings: str | None = None,
    **gate_options: Any,
) -> Gate:
    """Return the gate that the policy flags describe."""
    gate_options["allowed_tools"] = [*split_rules(text) for text in allow_rules or ()]
    gate_options["disallowed_tools"] = [*split_rules(text) for text in deny_rules or ()]
    try:
        return Gate(project, parse_mode(mode), settings=settings, add_dirs=add_dirs or (), **gate_options)
    except FileNotFoundError:
        exit_with_error("The working directory no longer exists.")


def load_settings(files: list[str] | None, project: Path, layer: Layer | None) -> list[Settings]:
    """Return the settings of each of `files` separately, or without files the project's effective settings."""
    if not files:
        return [open_gate(project).settings]
    with exit_on_error(PolicyError):
        return [load_file_settings(file, project, layer) for file in dict.fromkeys(files)]


def require_readable(settings: Settings) -> None:
    if settings.fatal_problems:
        exit_with_error("\n".join(map(str, settings.fatal_problems)))
