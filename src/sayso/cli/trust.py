"""`sayso trust`: let a project's own settings grant permissions."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.cli import options
from sayso.cli.output import exit_on_error, print_escaped
from sayso.display import escape_control_characters
from sayso.settings.trust import find_checkout_root, list_granted_permissions, set_trusted
from sayso.workspace import Workspace


def trust_project(
    project: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A project directory.")] = Path(),
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting it, whatever Claude Code recorded.")] = False,
    is_confirmed: options.Yes = False,
) -> None:
    """Let this project's own allow rules, directories and hooks take effect. Its deny and ask rules always do."""
    gate = options.open_gate(project, trusted=False)
    workspace = Workspace(gate.project, gate.locations.home)
    if not revoke:
        for file in gate.settings.untrusted_files:
            if permissions := list_granted_permissions(file):
                typer.echo("\n  ".join(map(escape_control_characters, [f"{file.source.name} grants:", *permissions])))
        if not is_confirmed:
            typer.confirm(escape_control_characters(f"Trust {find_checkout_root(workspace)}?"), abort=True)
    with exit_on_error(OSError, status=1, prefix="Could not save the trust setting: "):
        root = set_trusted(workspace, gate.locations, not revoke)
    print_escaped(f"{root} is {'no longer ' if revoke else ''}trusted.")
