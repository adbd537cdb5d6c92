"""`sayso test`: run a file of expectations against the policy."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sayso.analysis.expectations import ExpectationResult, FormatError, Section, parse_sections, run_sections
from sayso.analysis.policies import create_trusted_gate
from sayso.cli import options
from sayso.cli.output import exit_with_error, format_count, format_verdict, print_json, sanitize_text
from sayso.display import escape_control_characters
from sayso.gate import Gate
from sayso.limits import MAX_SETTINGS_BYTES, LimitError
from sayso.model import Mode
from sayso.secrets import mask_quotations, mask_secrets
from sayso.settings.store import FILE_LAYERS
from sayso.workspace import read_text

DEFAULT_FILE = ".claude/policy.test"


def run_expectations(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help=f"Expectations. By default, {DEFAULT_FILE}.")
    ] = None,
    mode: options.ModeName = None,
    settings: options.FlagSettings = None,
    is_shared: Annotated[bool, typer.Option("--shared", help="Omit your user and local settings.")] = False,
    is_verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List what passed too.")] = False,
    project: options.Project = Path(),
    as_json: options.Json = False,
) -> None:
    """Check lines such as `allow npm test` and `deny Read(.env)` against the policy. Exits with 1 if any fails."""
    default_mode, layers = options.parse_mode(mode), ("project",) if is_shared else FILE_LAYERS

    def open_gate(section_mode: Mode | None) -> Gate:
        return create_trusted_gate(project, section_mode or default_mode, settings=settings, setting_sources=layers)

    sections = {path: _read_sections(path) for path in files or [str(project / DEFAULT_FILE)]}
    options.require_readable(open_gate(None).settings)
    cases = [_serialize_result(path, result) for path in sections for result in run_sections(sections[path], open_gate)]
    passed_count = sum(case["passed"] for case in cases)
    failed_count = len(cases) - passed_count
    if as_json:
        print_json({"passed": passed_count, "failed": failed_count, "cases": cases})
    else:
        for case in cases:
            if not case["passed"]:
                _print_failure(case)
            elif is_verbose:
                typer.echo(f"ok    {format_verdict(case['verdict'])} {escape_control_characters(case['call'])}")
        summary = f"{failed_count:,} failed, {passed_count:,} passed." if failed_count else ""
        typer.secho(summary or f"{format_count(len(cases), 'expectation')} passed.", fg="red" if summary else "green")
    raise typer.Exit(1 if failed_count else 0)


def _read_sections(path: str) -> list[Section]:
    try:
        sections = parse_sections(read_text(path, MAX_SETTINGS_BYTES))
    except OSError as error:
        exit_with_error(f"{path} cannot be opened: {error.strerror}.")
    except UnicodeError:
        exit_with_error(f"{path} is not UTF-8 text.")
    except LimitError as error:
        exit_with_error(f"{path}: {error}.")
    except FormatError as error:
        exit_with_error(f"{path}:{error.line}: {error}")
    if all(isinstance(step, str) for section in sections for step in section.steps):
        exit_with_error(f"{path} has no expectations. Write lines such as `deny git push --force`.")
    return sections


def _serialize_result(path: str, result: ExpectationResult) -> dict[str, Any]:
    expectation, decision = result
    return {
        "file": path,
        "line": expectation.line,
        "call": mask_secrets(str(expectation.call)),
        "mode": decision.mode,
        "expected": expectation.verdicts,
        "verdict": decision.verdict,
        "passed": result.has_passed,
        "reason": mask_quotations(decision.reason, expectation.call.subject),
    }


def _print_failure(case: dict[str, Any]) -> None:
    location = escape_control_characters(f"{case['file']}:{case['line']}")
    suffix = "" if case["mode"] is Mode.MANUAL else f" in {case['mode']} mode"
    typer.echo(f"{typer.style('FAIL', fg='red', bold=True)}  {location}: {sanitize_text(case['call'])}")
    typer.echo(f"      expected {' or '.join(case['expected'])}, got {case['verdict']}{suffix}")
    typer.secho(f"      {escape_control_characters(case['reason'])}\n", dim=True)
