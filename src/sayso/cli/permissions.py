"""`sayso permissions`: browse and edit the policy on screen."""

import sys
from pathlib import Path

from sayso.cli import options
from sayso.cli.output import exit_with_error
from sayso.cli.restrictions import MAX_SESSION_COUNT
from sayso.gate import Gate
from sayso.session.store import list_recent_sessions
lazy from sayso.tui.permissions import PermissionsApp


def open_screen(project: options.Project = Path(), settings: options.FlagSettings = None) -> None:
    """Show every rule with its source, add and remove rules, retry what auto mode blocked, and try commands."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        exit_with_error("This screen needs a terminal. In a script, use `sayso rules` and `sayso check`.")
    gate = options.open_gate(project, settings=settings)
    app = PermissionsApp(gate, lambda: open_recent_gates(gate))
    app.run()
    sys.exit(app.return_code)


def open_recent_gates(gate: Gate) -> list[Gate]:
    """Return a gate for each of the project's most recent sessions, of any agent."""
    session_ids = list_recent_sessions(gate.project, gate.locations)[:MAX_SESSION_COUNT]
    return [Gate(gate.project, session_id=session_id) for session_id in session_ids]
