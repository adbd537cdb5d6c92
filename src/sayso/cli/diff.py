"""`sayso diff`: show what a new policy permits that the old did not."""

import os
from pathlib import Path
from typing import Annotated

import typer

from sayso.analysis.call_syntax import ShortCall
from sayso.analysis.diffing.changes import Change, ChangeKind, PolicyDiff
from sayso.analysis.diffing.comparison import compare_policies
from sayso.analysis.diffing.operands import load_policy_pair
from sayso.analysis.policies import PolicyError
from sayso.cli import options
from sayso.cli.output import exit_on_error, format_count, format_verdict, print_json, sanitize_text
from sayso.model import Mode

_CHANGE_COLORS = frozendict({ChangeKind.WIDER: "red", ChangeKind.UNDECIDED: "yellow", ChangeKind.NOTE: "cyan"})


def diff_policies(
    old: Annotated[str, typer.Argument(help="A settings file, a git revision, or REVISION:PATH.")] = "HEAD",
    new: Annotated[str | None, typer.Argument(help="The same. By default, the project's working tree.")] = None,
    mode: options.ModeName = None,
    layer: options.FileLayer = None,
    project: options.Project = Path(),
    as_json: options.Json = False,
) -> None:
    """Show what NEW permits that OLD did not, in any mode unless one is named.

    Exits with 0 if NEW permits no more, 1 if it does or that is undecided, and 2 if a policy cannot be read.
    """
    selected_mode = options.parse_mode(mode)
    with exit_on_error(PolicyError):
        old_policy, new_policy = load_policy_pair(old, new, os.path.realpath(project), layer)
    options.require_readable(old_policy.settings)
    options.require_readable(new_policy.settings)
    diff = compare_policies(old_policy, new_policy, [selected_mode] if selected_mode else list(Mode))
    if as_json:
        print_json(diff.as_dict())
    else:
        for change in diff.changes:
            _print_change(change, new_policy.gate.project)
        typer.secho(_format_summary(diff), bold=True)
    raise typer.Exit(1 if diff.widenings or diff.undecided else 0)


def _print_change(change: Change, project: str) -> None:
    summary = f"{change.summary} ({change.rule.location})" if change.rule else change.summary
    typer.echo(f"{typer.style(change.kind, fg=_CHANGE_COLORS[change.kind], bold=True)}: {sanitize_text(summary)}.")
    if change.witness:
        call, mode, *verdicts = change.witness
        if call.tool != "Bash" and call.subject.startswith(project + "/"):
            call = ShortCall.from_subject(call.tool, call.subject.removeprefix(project + "/"))
        suffix = "" if mode in (None, Mode.MANUAL) else f"  (in {mode} mode)"
        typer.echo(f"    {' -> '.join(map(format_verdict, verdicts))}  {sanitize_text(str(call))}{suffix}")
    typer.echo()


def _format_summary(diff: PolicyDiff) -> str:
    if diff.widenings:
        suffix = f", and {len(diff.undecided)} undecided" if diff.undecided else ""
        return f"The new policy permits more: {format_count(len(diff.widenings), 'widening')}{suffix}."
    if diff.undecided:
        return f"The comparison is undecided: {format_count(len(diff.undecided), 'change')} may permit more."
    return "The new policy permits nothing that the old did not."
