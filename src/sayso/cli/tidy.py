"""`sayso tidy`: drop redundant and unusable rules."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.analysis.policies import PolicyError
from sayso.analysis.tidy import TidyResult, tidy_settings
from sayso.cli import options
from sayso.cli.output import exit_on_error, format_count, print_escaped, print_json
from sayso.settings.saving import SaveError, edit_text


def tidy_policy(
    files: options.SettingsFiles = None,
    should_write: Annotated[bool, typer.Option("--write", help="Save the result.")] = False,
    layer: options.FileLayer = None,
    project: options.Project = Path(),
    as_json: options.Json = False,
) -> None:
    """Drop rules that are redundant or unusable. The result never permits more, or restricts less."""
    results = []
    with exit_on_error(PolicyError, SaveError):
        for settings in options.load_settings(files, project, layer):
            options.require_readable(settings)
            results += tidy_settings(settings, None if files else tuple(options.Scope))
        for result in results if should_write else ():
            edit_text(result.source.path, result.replace_text)
    if as_json:
        print_json({"written": should_write and bool(results), "files": list(map(_serialize_result, results))})
        return
    for result in results:
        _print_result(result)
    rules = format_count(sum(len({item.droppable_entry for item in result.dropped}) for result in results), "rule")
    summary = f"Dropped {rules}." if should_write else f"{rules} can be dropped. Run again with --write to save."
    typer.echo(summary if results else "Nothing to drop.")


def _serialize_result(result: TidyResult) -> dict[str, object]:
    diagnostics = [diagnostic.as_dict() for diagnostic in result.dropped]
    return {"file": result.source.path, "dropped": diagnostics, "diff": "\n".join(result.format_diff())}


def _print_result(result: TidyResult) -> None:
    for line in result.format_diff():
        typer.secho(line, fg={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))
    typer.echo()
    for diagnostic in result.dropped:
        suffix = f" To make it work: {diagnostic.fix}." if diagnostic.fix.startswith("Write") else ""
        print_escaped(f"line {diagnostic.line}: {diagnostic.message}.{suffix}")
    typer.echo()
