"""`sayso init`: propose a starter policy, and write it after confirmation."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.analysis.starter import propose_policy
from sayso.cli import options
from sayso.cli.output import exit_on_error, format_verdict, print_json, sanitize_text
from sayso.cli.rules import warn_if_inactive
from sayso.model import Verdict
from sayso.settings.saving import SaveError, edit_json


def init_policy(
    is_confirmed: Annotated[bool, typer.Option("--yes", "-y", help="Write without asking.")] = False,
    scope: Annotated[options.Scope, typer.Option(help="Where to save the rules.")] = options.Scope.PROJECT,
    project: options.Project = Path(),
    as_json: options.Json = False,
) -> None:
    """Propose a starter policy for this project's stack: allow tests and builds, ask before pushes, deny secrets.

    Rules that the file already has are kept. With --json, nothing is written unless --yes is given.
    """
    gate = options.open_gate(project)
    options.require_readable(gate.settings)
    path, policy = gate.store.get_layer_path(scope), propose_policy(Path(gate.project))
    policy.omit_existing_rules(gate.settings, path)
    has_new_rules, file_name = any(policy.rules.values()), sanitize_text(path)
    if not as_json:
        typer.echo(f"Found {', '.join(policy.stacks) or 'no stack that sayso knows'}.")
        typer.echo(f"Proposed for {file_name}:\n" if has_new_rules else f"{file_name} has the starter rules already.")
        for verdict, rules in policy.rules.items():
            typer.echo(
                "".join(f"  {format_verdict(verdict)} {sanitize_text(rule)}\n" for rule in rules), nl=bool(rules)
            )
    should_write = has_new_rules and (is_confirmed or (not as_json and _confirm_write()))
    if should_write:
        with exit_on_error(SaveError):
            edit_json(path, policy.add_to_settings)
    if as_json:
        print_json({"file": path, "stacks": policy.stacks, "permissions": policy.rules, "written": should_write})
    elif has_new_rules:
        typer.echo(f"Wrote {file_name}." if should_write else "Nothing was written.")
    if should_write and policy.rules[Verdict.ALLOW]:
        warn_if_inactive(gate.settings, path)


def _confirm_write() -> bool:
    try:
        return typer.confirm("Write these rules?")
    except typer.Abort:
        typer.echo("\nThere was no answer. Pass --yes to write without asking.")
        return False
