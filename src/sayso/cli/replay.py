"""`sayso replay`: run past transcripts through the policy."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
lazy from rich.console import Console
lazy from rich.progress import Progress

from sayso.analysis.policies import MODE_NAMES, create_trusted_gate
from sayso.analysis.replaying.report import build_report
from sayso.analysis.replaying.runner import Replayer
from sayso.analysis.replaying.statistics import ReplayStatistics
from sayso.analysis.replaying.transcripts import Chunk, find_transcript_directory, split_chunks
from sayso.cli import options
from sayso.cli.output import exit_with_error, format_count, format_verdict, print_json, print_warning
from sayso.display import escape_control_characters, format_excerpt
from sayso.model import Verdict
from sayso.storage import write_atomically
lazy from sayso.analysis.replaying.html_report import render_html

MAX_SECTION_LINE_COUNT = 10

_PATH_HELP = "A Claude Code transcript, or a directory of them. By default, this project's."


def replay_transcripts(
    path: Annotated[Path | None, typer.Argument(exists=True, help=_PATH_HELP)] = None,
    mode: options.ModeName = None,
    settings: options.FlagSettings = None,
    html: Annotated[Path | None, typer.Option(dir_okay=False, help="Also write the report as one page.")] = None,
    jobs: Annotated[int, typer.Option("--jobs", "-j", min=0, help="Processes to use. By default, one per core.")] = 0,
    project: options.Project = Path(),
    as_json: options.Json = False,
) -> None:
    """Run past sessions through the policy: the prompts of each mode, what is blocked, and which rules would help.

    Nothing in the transcripts is run.
    """
    gate = create_trusted_gate(project, options.parse_mode(mode), settings=settings)
    options.require_readable(gate.settings)
    path = path or find_transcript_directory(gate.project, gate.locations)
    if not (chunks := split_chunks(path)):
        exit_with_error(f"There are no transcripts in {path}. Name a transcript or a directory of them.")
    replayer = Replayer(gate.project, gate.mode, settings)
    statistics = _replay_with_progress(replayer, chunks, jobs or os.cpu_count() or 1)
    report = build_report(replayer, statistics, len({chunk.path for chunk in chunks}))
    for read_error in statistics.read_errors:
        print_warning(f"warning: skipped {read_error}")
    if as_json:
        print_json(report)
    else:
        typer.echo("\n".join(_format_report(report)))
    if html:
        try:
            write_atomically(html, render_html(report))
        except OSError as error:
            exit_with_error(f"{html} cannot be written: {error.strerror}.")
        typer.echo(f"\nWrote {html}", err=as_json)


def _replay_with_progress(replayer: Replayer, chunks: Sequence[Chunk], job_count: int) -> ReplayStatistics:
    if not sys.stderr.isatty():
        return replayer.replay_chunks(chunks, job_count, lambda size: None)
    # `auto_refresh` would start a thread, and the workers are forked while the progress bar is active.
    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as progress:
        task = progress.add_task("Replaying", total=sum(chunk.size for chunk in chunks))
        return replayer.replay_chunks(chunks, job_count, lambda size: progress.update(task, advance=size, refresh=True))


def _format_report(report: dict[str, Any]) -> Iterator[str]:
    totals = f"{format_count(report['calls'], 'call')} from {format_count(report['transcripts'], 'transcript')}"
    suffix = f" Skipped {format_count(report['skipped_lines'], 'unreadable line')}." if report["skipped_lines"] else ""
    yield f"Replayed {totals}.{suffix}\n"
    yield typer.style(f"  {'mode':18}{'allowed':>10}{'prompts':>10}{'blocked':>10}", dim=True)
    for mode, counts in report["modes"].items():
        is_selected = mode is report["mode"]
        cells = "  disabled" if mode in report["disabled_modes"] else "".join(map("{:10,}".format, counts.values()))
        yield typer.style(f"{'>' if is_selected else ' '} {MODE_NAMES[mode]:18}{cells}", bold=is_selected)
    for verdict, title in ((Verdict.DENY, "Would have been blocked"), (Verdict.ASK, "Most frequent prompts")):
        yield from _format_section(title, [_format_row(row) for row in report["rows"] if row["verdict"] is verdict])
    yield from _format_section("Rules never used", [_format_rule(usage) for usage in report["unused_rules"]])
    if suggestions := report["suggestions"]:
        saved_count = sum(suggestion["saves"] for suggestion in suggestions)
        lines = [f"{suggestion['saves']:7,}  {' with '.join(suggestion['rules'])}" for suggestion in suggestions]
        lines = list(map(escape_control_characters, lines))
        yield from _format_section(f"Narrow rules that would save {format_count(saved_count, 'prompt')}", lines)
        arguments = shlex.join([*suggestion["rules"] for suggestion in suggestions])
        yield f"\nTo add them: sayso rules add allow {escape_control_characters(arguments)}"


def _format_section(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield "\n" + typer.style(title, bold=True)
        yield from lines[:MAX_SECTION_LINE_COUNT]
    if len(lines) > MAX_SECTION_LINE_COUNT:
        yield typer.style("  ... --html and --json list more", dim=True)


def _format_row(row: dict[str, Any]) -> str:
    call = row["subject"] if row["tool"] == "Bash" else f"{row['tool']} {row['subject']}".rstrip()
    reason = typer.style(f"\n{'':9}{_shorten_text(row['reason'], 200)}", dim=True)
    return f"{row['count']:7,}  {_shorten_text(call)}{reason if row['verdict'] is Verdict.DENY else ''}"


def _format_rule(usage: dict[str, Any]) -> str:
    location = escape_control_characters(usage["location"])
    return f"  {format_verdict(usage['list'])} {_shorten_text(usage['rule'])}  ({location})"


def _shorten_text(text: str, max_length: int = 100) -> str:
    return format_excerpt(text, max_length)[1:-1]
