"""`sayso restrictions`: list, add and remove the restrictions of agent sessions."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sayso.cli import options
from sayso.cli.output import exit_with_error, print_escaped, print_json, print_warning
from sayso.display import escape_control_characters
from sayso.gate import Gate
from sayso.session.commands import USAGE
from sayso.session.store import SessionError, list_recent_sessions
from sayso.session.summaries import RestrictionSummary

MAX_SESSION_COUNT = 10

app = options.create_app()

SessionOption = Annotated[
    str | None, typer.Option("--session", metavar="ID", help="One session, instead of the project's most recent ones.")
]


@app.callback(invoke_without_command=True)
def dispatch_command(context: typer.Context, project: options.Project = Path(), as_json: options.Json = False) -> None:
    """List, add and remove the restrictions of agent sessions."""
    if context.invoked_subcommand is None:
        list_restrictions(project, as_json)
    else:
        context.default_map = {context.invoked_subcommand: {"project": project, "as_json": as_json}}


@app.command("list")
def list_restrictions(
    project: options.Project = Path(), as_json: options.Json = False, session_id: SessionOption = None
) -> None:
    """List the restrictions in force, most recent session first."""
    entries, errors = collect_restrictions(open_session_gates(options.open_gate(project), session_id))
    if as_json:
        print_json({"restrictions": entries, "problems": errors})
    else:
        for entry in entries:
            typer.echo("\n".join(format_restriction(entry)))
        if entries:
            typer.echo("\nRemove one with `sayso restrictions remove ID`.")
        elif not errors:
            typer.echo("No restrictions are in force.")
        for error in errors:
            print_warning(error)
    raise typer.Exit(1 if errors else 0)


@app.command("add")
def add_restriction(
    rules: Annotated[list[str], typer.Argument(metavar="RULE...", help="Such as 'Bash(git push *)'.")],
    exceptions: Annotated[
        list[str] | None, typer.Option("--except", metavar="RULE", help="Exempt what matches RULE. Repeatable.")
    ] = None,
) -> None:
    """For an agent to run: deny what matches the rules for the rest of its session.

    sayso's hook registers the restriction when it sees the call. This command only validates the rules.
    """
    gate = options.open_gate(Path())  # it has no session id, so it writes nothing
    try:
        restriction_id = gate.add_restriction(rules, exceptions or ())
    except ValueError as error:
        exit_with_error(f"{error} {USAGE}")
    description = next(entry.description for entry in gate.list_restrictions() if entry.id == restriction_id)
    print_escaped(f"Valid restriction: {description}")
    typer.echo(
        "When an agent that sayso guards runs this command, the restriction is in force for the rest of its session. "
        "Typed in a terminal, the command stores nothing: use `sayso rules add deny RULE`."
    )


@app.command("remove")
def remove_restriction(
    restriction_id: Annotated[str, typer.Argument(metavar="ID", help="As shown by `sayso restrictions list`.")],
    project: options.Project = Path(),
    session_id: SessionOption = None,
) -> None:
    """Remove a restriction. One from an instruction file is dismissed permanently."""
    errors, is_removed = [], False
    # A denial can come from any stored session, not only from those that `list` shows by default.
    for gate in open_session_gates(options.open_gate(project), session_id, max_count=None):
        try:
            if is_removed := gate.remove_restriction(restriction_id):
                break
        except SessionError as error:
            errors.append(str(error))
    if is_removed:
        print_escaped(f"Removed restriction {restriction_id}.")
    elif errors:
        hint = "If the user approved this call in an agent, sayso's hook removes the restriction."
        exit_with_error(f"{errors[0]} {hint}", 1)
    else:
        hint = "See `sayso restrictions list`."
        exit_with_error(f"There is no restriction {restriction_id!r} in this project. {hint}", 1)


def open_session_gates(
    gate: Gate, session_id: str | None = None, max_count: int | None = MAX_SESSION_COUNT
) -> list[Gate]:
    """Return a gate for `session_id`, or for each recent session of the project. With no session, return `gate`."""
    session_ids = list_recent_sessions(gate.project, gate.locations)
    if session_id is not None and session_id not in session_ids:
        exit_with_error(f"There is no session {session_id!r} for {gate.project}.")
    selected_ids = session_ids[:max_count] if session_id is None else [session_id]
    return [Gate(gate.project, session_id=selected_id) for selected_id in selected_ids] or [gate]


def collect_restrictions(gates: list[Gate]) -> tuple[list[dict[str, Any]], list[str]]:
    """Return each distinct restriction with the ids of its `sessions`, and an error for each unreadable session."""
    session_ids: dict[RestrictionSummary, list[str]] = {}
    errors = []
    for gate in gates:
        try:
            for summary in gate.list_restrictions():
                session_ids.setdefault(summary, []).extend([gate.session_id] if gate.session_id else [])
        except SessionError as error:
            errors.append(str(error))
    return [{**summary.as_dict(), "sessions": ids} for summary, ids in session_ids.items()], errors


def format_restriction(entry: dict[str, Any]) -> list[str]:
    """Return the lines for one entry of `collect_restrictions`, with control characters escaped."""
    lines = [f"{entry['id']}  {entry['verdict']:4}  {entry['source']:5}  {entry['description']}"]
    if entry["quote"]:
        lines.append(f'    "{entry["quote"]}"')
    if entry["path"]:
        lines.append(f"    {entry['path']}:{entry['line']}" if entry["line"] else f"    {entry['path']}")
    elif entry["sessions"]:
        lines.append(f"    session {', '.join(entry['sessions'])}")
    return [escape_control_characters(line) for line in lines]
