"""`sayso check`: decide one call and explain the decision."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from sayso import jsontext
from sayso.analysis.remedies import list_remedies
from sayso.cli import options
from sayso.cli.explain import format_decision
from sayso.cli.output import exit_on_error, exit_with_error, print_json, print_warning
from sayso.model import Verdict
from sayso.workspace import Workspace

EXIT_CODES = frozendict({Verdict.ALLOW: 0, Verdict.ASK: 3, Verdict.DENY: 4})
MAX_WARNING_COUNT = 5


def check_call(
    command: Annotated[str | None, typer.Argument(help="A shell command, or - to read it from standard input.")] = None,
    tool: Annotated[str, typer.Option(help="The tool that is called.")] = "Bash",
    input_json: Annotated[str | None, typer.Option("--input", metavar="JSON", help="The tool's input.")] = None,
    mode: options.ModeName = None,
    prompt: Annotated[list[str] | None, typer.Option(help="A user prompt before the call, for auto mode.")] = None,
    project: options.Project = Path(),
    allow_rules: options.AllowRules = None,
    deny_rules: options.DenyRules = None,
    add_dirs: options.AddDirs = None,
    settings: options.FlagSettings = None,
    as_json: options.Json = False,
) -> None:
    """Decide a tool call and explain why. Nothing is run.

    Exits with 0 for allow, 3 for ask, 4 for deny and 2 for a usage error.
    """
    tool_input = _parse_input(command, input_json)
    gate = options.open_gate(project, mode, allow_rules, deny_rules, add_dirs, settings)
    for text in prompt or ():
        gate.note_prompt(text)
    decision = gate.preview(tool, tool_input)
    remedies = list_remedies(gate, decision)
    problems = [str(problem) for problem in gate.settings.problems if not problem.is_fatal]
    if as_json:
        print_json(decision.as_dict() | {"ways_forward": remedies, "problems": problems})
    else:
        typer.echo("\n".join(format_decision(decision, remedies, Workspace(gate.project, gate.locations.home))))
        for problem in problems[:MAX_WARNING_COUNT]:
            print_warning(f"warning: {problem}")
        if len(problems) > MAX_WARNING_COUNT:
            print_warning(f"warning: {len(problems) - MAX_WARNING_COUNT} more; `sayso lint` lists them all")
    raise typer.Exit(EXIT_CODES[decision.verdict])


def _parse_input(command: str | None, input_json: str | None) -> dict[str, Any]:
    if input_json is None:
        if command is None:
            exit_with_error("Give a command in quotes, or --tool with --input.")
        return {"command": sys.stdin.buffer.read().decode(errors="surrogateescape") if command == "-" else command}
    if command is not None:
        exit_with_error("Give either a command or --input, not both.")
    with exit_on_error(jsontext.JSONError, prefix="--input is not valid JSON: "):
        tool_input = jsontext.parse_json(input_json)
    if not isinstance(tool_input, dict):
        exit_with_error("--input must be a JSON object.")
    return tool_input
