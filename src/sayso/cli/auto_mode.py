"""`sayso auto-mode`: print auto mode's entries, and draft or remove the user's `autoMode` settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from sayso.cli import options
from sayso.cli.output import exit_with_error, print_escaped, print_json, print_warning
from sayso.gate import Gate
lazy from sayso.auto.configuration import get_default_entries, get_effective_entries, list_warnings
lazy from sayso.auto.drafting import draft_environment_entries
lazy from sayso.auto.environment import list_entries
lazy from sayso.settings.saving import SaveError, edit_json
lazy from sayso.workspace import Workspace

app = options.create_app()

Label = Annotated[str, typer.Option("--label", help="Only the entries whose label starts with this.")]


@app.command("defaults")
def print_defaults(label: Label = "") -> None:
    """Print the built-in entries as JSON."""
    _print_entries(get_default_entries(), label)


@app.command("config")
def print_config(project: options.Project = Path(), settings: options.FlagSettings = None, label: Label = "") -> None:
    """Print the entries in force: the built-in ones, with those from your settings."""
    gate = options.open_gate(project, settings=settings)
    _print_entries(get_effective_entries(gate.settings), label)
    for warning in list_warnings(gate.settings):
        print_warning(warning)


@app.command("setup")
def draft_environment(project: options.Project = Path(), is_confirmed: options.Yes = False) -> None:
    """Draft `autoMode.environment` from this project, and add it to your user settings."""
    gate = options.open_gate(project)
    existing_entries = list_entries(gate.settings, "environment")
    drafted_entries = draft_environment_entries(Workspace(gate.project, gate.locations.home))
    new_entries = [entry for entry in drafted_entries if entry not in existing_entries]
    if not new_entries:
        typer.echo("The project shows nothing to add.")
        return
    print_escaped("\n".join(new_entries), allowed="\n")
    if not is_confirmed:
        typer.confirm("Add these to your user settings? They will apply in every project.", abort=True)

    def add_entries(data: dict[str, Any]) -> None:
        data.setdefault("autoMode", {}).setdefault("environment", ["$defaults"]).extend(new_entries)

    _edit_user_settings(gate, add_entries)


@app.command("reset")
def reset_settings(is_confirmed: options.Yes = False) -> None:
    """Remove `autoMode` from your user settings."""
    gate = options.open_gate(Path())
    if not gate.settings.list_values("autoMode", layers=("user",)):
        typer.echo("Your user settings have no autoMode.")
        return
    if not is_confirmed:
        typer.confirm("Remove autoMode from your user settings?", abort=True)
    _edit_user_settings(gate, lambda data: data.pop("autoMode", None))


def _print_entries(sections: dict[str, list[str]], label: str) -> None:
    prefix = label.lower()
    print_json({key: [text for text in texts if text.lower().startswith(prefix)] for key, texts in sections.items()})


def _edit_user_settings(gate: Gate, change: Callable[[dict[str, Any]], Any]) -> None:
    path = gate.locations.claude + "/settings.json"
    try:
        edit_json(path, change)
    except (SaveError, OSError) as error:
        exit_with_error(f"Could not save the settings: {error}", 1)
    except AttributeError:
        exit_with_error(f"{path}: `autoMode` must be an object, and its `environment` a list.", 1)
    print_escaped(f"Saved {path}.")
