"""`sayso log`: list the audit log, explain an entry, convert one to a test, or export the log."""

import json
import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from sayso.analysis.audit_cases import extract_call, format_case
from sayso.cli import options
from sayso.cli.output import exit_on_error, exit_with_error, format_count, format_verdict, print_json, print_warning
from sayso.display import escape_control_characters, format_excerpt
from sayso.locations import Locations
from sayso.model import Mode, Verdict
from sayso.session.audit import ERROR_ANSWER
from sayso.session.audit_reader import Entry, LogReader
from sayso.settings.options import OptionsError, read_options
from sayso.workspace import is_within
lazy from sayso.analysis.telemetry import Exporter, ExportError

app = options.create_app()

EntryId = Annotated[str, typer.Argument(metavar="ID", help="An entry's id or a prefix of it, or `last`.")]

_POLL_INTERVAL_SECONDS = 0.3
_EXPORT_INTERVAL_SECONDS = 10
_SECONDS_PER_UNIT = frozendict(s=1, m=60, h=3600, d=86_400, w=604_800)


@app.callback(invoke_without_command=True)
def list_entries(
    context: typer.Context,
    verdict: Annotated[list[Verdict] | None, typer.Option(case_sensitive=False, help="Only this verdict.")] = None,
    tool: Annotated[str | None, typer.Option(help="Only this tool.")] = None,
    host: Annotated[str | None, typer.Option(help="Only this agent.")] = None,
    session: Annotated[str | None, typer.Option(help="Only the session whose id has this prefix.")] = None,
    since: Annotated[str | None, typer.Option(help="An age such as 30m, 2h or 7d, or a date and time.")] = None,
    grep: Annotated[str | None, typer.Option(metavar="TEXT", help="Only calls or reasons with this text.")] = None,
    all_projects: Annotated[bool, typer.Option("--all", help="Every project, not only this one.")] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="How many of the latest; 0 for all.")] = 40,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new entries.")] = False,
    project: options.Project = Path(),
    as_json: Annotated[bool, typer.Option("--json", help="Print the records, one per line.")] = False,
) -> None:
    """List the decisions that the hooks made in this project, oldest first."""
    if context.invoked_subcommand is not None:
        context.default_map = {context.invoked_subcommand: {"as_json": as_json}}
        return
    directory, start_time = os.path.realpath(project), _parse_start_time(since)

    def is_selected(entry: Entry) -> bool:
        return (
            (all_projects or is_within(directory, entry["project"]) or is_within(entry["project"], directory))
            and (not verdict or _get_outcome(entry) in verdict)
            and (not tool or entry["tool"].lower() == tool.lower())
            and host in (None, entry["host"])
            and entry["session"].startswith(session or "")
            and entry["time"] >= start_time
            and (not grep or grep.lower() in f"{extract_call(entry).subject}\n{entry['reason']}".lower())
        )

    reader = LogReader(Locations())
    format_entry: Callable[[Entry], str] = json.dumps if as_json else _format_line
    lines = deque(map(format_entry, filter(is_selected, _read_entries(reader, follow))), limit or None)
    for line in lines:
        typer.echo(line)
    if reader.skipped_line_count:
        print_warning(f"warning: skipped {format_count(reader.skipped_line_count, 'unreadable line')}")
    if not lines and not follow and not as_json:
        hint = "" if all_projects else " `sayso log --all` covers every project."
        typer.echo(f"No entries match.{hint}" if reader.position.head else "The log is empty. Hooks write to it.")
    while follow:
        time.sleep(_POLL_INTERVAL_SECONDS)
        for entry in filter(is_selected, _read_entries(reader, follow)):
            typer.echo(format_entry(entry))


@app.command("show")
def show_entry(entry_id: EntryId = "last", as_json: options.Json = False) -> None:
    """Explain one entry."""
    entry = _find_entry(entry_id)
    if as_json:
        print_json(entry)
        return
    typer.echo(f"{_format_outcome(entry)} {escape_control_characters(entry['reason'])}\n")
    rows = [("Call", str(extract_call(entry))), ("Time", _format_time(entry, "%Y-%m-%d %H:%M:%S"))]
    rows += [("Directory", entry["cwd"]), ("Agent", f"{entry['host']}, session {entry['session'] or 'unknown'}")]
    rows += [("Mode", "manual" if entry["mode"] == Mode.MANUAL else entry["mode"]), ("Basis", entry["basis"])]
    rows += [("Answered", entry["answer"])] if entry["answer"] != entry["verdict"] else []
    for finding in entry["findings"]:
        suffix = f": {finding['part']}" if "part" in finding else ""
        rows.append(("Finding", f"{finding.get('verdict')} ({finding.get('ground')}){suffix}"))
        rows += [("Rule", f"{finding['rule']} ({finding.get('source')})")] if "rule" in finding else []
    for label, text in rows:
        typer.echo(typer.style(f"{label:10}", dim=True) + escape_control_characters(text))
    if _get_outcome(entry) != ERROR_ANSWER:
        typer.echo(f"\nIf this was wrong: sayso log case {escape_control_characters(entry['id'])} --expect VERDICT")


@app.command("case")
def print_case(
    entry_id: EntryId = "last",
    expect: Annotated[
        Verdict | None, typer.Option(case_sensitive=False, help="The expected verdict. By default, the logged one.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Print an entry as lines for `sayso test`, with secrets masked and your directory names replaced."""
    entry = _find_entry(entry_id)
    if _get_outcome(entry) == ERROR_ANSWER:
        exit_with_error("That entry records an error, not a decision.", 1)
    text = "\n".join(format_case(entry, expect or Verdict(entry["verdict"]), Locations().home))
    if as_json:
        print_json({"case": text})
    else:
        typer.echo(text)


@app.command("export")
def export_entries(
    endpoint: Annotated[str | None, typer.Option(metavar="URL", help="The collector's OTLP/HTTP address.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep sending new entries.")] = False,
    as_json: options.Json = False,
) -> None:
    """Send the entries not yet sent to an OpenTelemetry collector."""
    locations = Locations()
    with exit_on_error(OptionsError):
        endpoint = endpoint or str(read_options(locations, "audit").get("endpoint") or "") or None
    if not (endpoint or any(os.environ.get(f"OTEL_EXPORTER_OTLP_{infix}ENDPOINT") for infix in ("", "LOGS_"))):
        exit_with_error("Name a collector with --endpoint, the option audit.endpoint, or OTEL_EXPORTER_OTLP_ENDPOINT.")
    exporter = Exporter(locations, endpoint)
    while True:
        try:
            if (sent_count := exporter.export_entries()) or not follow:
                message = f"Sent {format_count(sent_count, 'entry', 'entries')}."
                typer.echo(json.dumps({"sent": sent_count}) if as_json else message)
        except (ExportError, OSError) as error:
            if not follow:
                exit_with_error(f"{error} Nothing is lost: the next export resumes there.", 1)
            print_warning(str(error))
        if not follow:
            return
        time.sleep(_EXPORT_INTERVAL_SECONDS)


def _read_entries(reader: LogReader, follow: bool = False) -> Iterator[Entry]:
    try:
        yield from reader.iter_entries(wait_for_tail=follow)
    except OSError as error:
        exit_with_error(f"{error.filename} cannot be read: {error.strerror}.")


def _find_entry(entry_id: str) -> Entry:
    entries = _read_entries(LogReader(Locations()))
    matches = deque((entry for entry in entries if entry_id == "last" or entry["id"].startswith(entry_id)), 2)
    if not matches:
        exit_with_error("The log is empty." if entry_id == "last" else f"The log has no entry {entry_id}.", 1)
    if entry_id != "last" and matches[0]["id"] != matches[-1]["id"]:
        exit_with_error(f"Several entries start with {entry_id}. Give more of the id.")
    return matches[-1]


def _parse_start_time(since: str | None) -> float:
    if since is None:
        return 0
    if age := re.fullmatch(r"(\d{1,9})\s*([smhdw])", since):
        return time.time() - int(age[1]) * _SECONDS_PER_UNIT[age[2]]
    try:
        return datetime.fromisoformat(since).timestamp()
    except ValueError:
        exit_with_error(f"--since takes an age such as 2h, or a date such as 2027-01-31, not {since!r}.")


def _get_outcome(entry: Entry) -> str:
    return ERROR_ANSWER if entry["answer"] == ERROR_ANSWER else str(entry["verdict"])


def _format_outcome(entry: Entry) -> str:
    return ERROR_ANSWER if entry["answer"] == ERROR_ANSWER else format_verdict(entry["verdict"])


def _format_time(entry: Entry, time_format: str) -> str:
    return time.strftime(time_format, time.localtime(entry["time"]))


def _format_line(entry: Entry) -> str:
    subject = format_excerpt(extract_call(entry).subject.removeprefix(entry["project"] + "/"))[1:-1]
    prefix = typer.style(f"{escape_control_characters(entry['id'])}  {_format_time(entry, '%m-%d %H:%M:%S')}", dim=True)
    tool = escape_control_characters(entry["tool"])
    return f"{prefix}  {_format_outcome(entry)}  {tool:8} {subject}".rstrip()
