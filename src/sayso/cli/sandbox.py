"""`sayso sandbox`."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.cli import options
from sayso.cli.confine import SANDBOX_FAILURE_STATUS, run_confined
from sayso.cli.output import exit_on_error, exit_with_error, print_json
from sayso.sandbox import Sandbox, SandboxError, diagnose
from sayso.sandbox.explain import describe_plan, format_plan
from sayso.workspace import Workspace

app = options.create_app()

_EXPLAIN_HELP = "Print what would be readable, writable and reachable, and run nothing."


@app.command("sandbox", context_settings={"allow_interspersed_args": False})
def run_sandbox(
    command: Annotated[list[str] | None, typer.Argument(metavar="-- COMMAND...", show_default=False)] = None,
    explain: Annotated[bool, typer.Option("--explain", help=_EXPLAIN_HELP)] = False,
    keep_env: Annotated[
        list[str] | None,
        typer.Option("--keep-env", metavar="NAME", help="Keep a variable that looks like a credential."),
    ] = None,
    project: options.Project = Path(),
    mode: options.ModeName = None,
    allow_rules: options.AllowRules = None,
    deny_rules: options.DenyRules = None,
    add_dirs: options.AddDirs = None,
    settings: options.FlagSettings = None,
    as_json: options.Json = False,
) -> None:
    """Run a command confined by the operating system, to the files and hosts that the settings allow.

    The exit status is the command's, or 125 if it could not be confined and so was not run.
    """
    if not explain and (as_json or not command):
        exit_with_error("--json needs --explain." if command else "Give a command, as in: sayso sandbox -- make test")
    gate = options.open_gate(project, mode, allow_rules, deny_rules, add_dirs, settings)
    if command and not explain:
        raise typer.Exit(run_confined(command, gate, keep_env or ()))
    with exit_on_error(SandboxError, status=SANDBOX_FAILURE_STATUS):
        description = describe_plan(Sandbox(gate, keep_env=keep_env or ()).build_plan(), gate.mode)
    if diagnosis := diagnose(gate.settings):
        description["notes"].append(diagnosis)
    if as_json:
        print_json(description)
    else:
        typer.echo(format_plan(description, Workspace(gate.project, gate.locations.home)))
