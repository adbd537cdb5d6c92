"""`sayso lint`: find rules that are broken, dead or too broad."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from sayso.analysis.linting.diagnostics import Diagnostic, LintKind
from sayso.analysis.linting.linter import lint_settings
from sayso.cli import options
from sayso.cli.output import exit_with_error, format_count, print_json
from sayso.display import escape_control_characters
lazy from sayso.analysis.linting.sarif import build_sarif_log

_SEVERITY_COLORS = frozendict(error="red", warning="yellow", note="cyan")
_KIND_NAMES = ", ".join(LintKind)


def lint_policy(
    files: options.SettingsFiles = None,
    layer: options.FileLayer = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="KIND", help=f"Omit a kind: {_KIND_NAMES}.")] = None,
    as_sarif: Annotated[bool, typer.Option("--sarif", help="Print SARIF 2.1.0, for code scanning.")] = False,
    project: options.Project = Path(),
    as_json: options.Json = False,
) -> None:
    """Find rules and keys that are broken, dead, redundant or too broad. Exits with 1 if there are any."""
    ignored_kinds = {kind.strip() for kinds in ignore or () for kind in kinds.split(",")}
    if unknown_kinds := ignored_kinds.difference(LintKind):
        exit_with_error(f"There is no kind {min(unknown_kinds)!r}. Choose from {_KIND_NAMES}.")
    policies = options.load_settings(files, project, layer)
    all_diagnostics = (*lint_settings(settings) for settings in policies)
    diagnostics = [diagnostic for diagnostic in all_diagnostics if diagnostic.kind not in ignored_kinds]
    if as_sarif:
        print_json(build_sarif_log(diagnostics, os.path.realpath(project)))
    elif as_json:
        print_json({"findings": [diagnostic.as_dict() for diagnostic in diagnostics]})
    else:
        _print_diagnostics(diagnostics, sum(len(file.rules) for settings in policies for file in settings.files))
    raise typer.Exit(1 if diagnostics else 0)


def _print_diagnostics(diagnostics: list[Diagnostic], rule_count: int) -> None:
    if not diagnostics:
        typer.echo(f"No findings in {format_count(rule_count, 'rule')}.")
        return
    for diagnostic in diagnostics:
        label = typer.style(diagnostic.kind, fg=_SEVERITY_COLORS[diagnostic.kind.severity], bold=True)
        location, message, fix = map(
            escape_control_characters, (diagnostic.location, diagnostic.message, diagnostic.fix)
        )
        typer.echo(f"{location}: {label}: {message}.")
        typer.secho(f"    fix: {fix}", dim=True)
    kind_counts = Counter(diagnostic.kind for diagnostic in diagnostics).most_common()
    summary = ", ".join(f"{count} {kind}" for kind, count in kind_counts)
    typer.echo(f"\n{format_count(len(diagnostics), 'finding')} in {format_count(rule_count, 'rule')}: {summary}.")
    if entries := {(item.source, item.droppable_entry) for item in diagnostics if item.droppable_entry}:
        typer.echo(f"`sayso tidy` can drop {format_count(len(entries), 'rule')}.")
