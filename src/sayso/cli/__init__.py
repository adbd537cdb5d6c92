"""The `sayso` command: argument parsing and output."""

import sys

lazy from sayso.cli.app import app
lazy from sayso.cli.confine import run_confined
lazy from sayso.hosts.hook import main as run_hook


def main() -> None:
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        # A hook runs before every tool call, and importing Typer would exceed its time budget.
        sys.exit(run_hook(sys.argv[2:]))
    if sys.argv[1:3] == ["sandbox", "--"] and sys.argv[3:]:
        # Importing Typer would double the startup time of a confined command.
        sys.exit(run_confined(sys.argv[3:]))
    app(prog_name="sayso")
