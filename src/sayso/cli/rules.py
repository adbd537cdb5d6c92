"""`sayso rules`: list, add and remove rules."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.analysis.policies import MODE_NAMES, STRICTNESS
from sayso.cli import options, output
from sayso.cli.options import Scope
from sayso.cli.output import exit_on_error, exit_with_error, format_count, print_json, print_warning, sanitize_text
from sayso.model import Rule, Verdict
from sayso.rules.broad_rules import is_broad
from sayso.secrets import mask_secrets
from sayso.settings.layers import Settings
lazy from sayso.analysis.linting.linter import lint_settings
lazy from sayso.settings import saving

app = options.create_app()

RuleList = Annotated[Verdict, typer.Argument(metavar="allow|ask|deny", case_sensitive=False)]
RuleTexts = Annotated[list[str], typer.Argument(metavar="RULE...", help="Such as 'Bash(npm test *)'.")]


@app.callback(invoke_without_command=True)
def dispatch_command(context: typer.Context, project: options.Project = Path(), as_json: options.Json = False) -> None:
    """List the rules in force with their sources, or add or remove some."""
    if context.invoked_subcommand is None:
        list_rules(project, as_json)
    else:
        context.default_map = {context.invoked_subcommand: {"project": project, "as_json": as_json}}


@app.command("list")
def list_rules(project: options.Project = Path(), as_json: options.Json = False) -> None:
    """List the rules in evaluation order: deny, ask, allow."""
    gate = options.open_gate(project)
    settings = gate.settings
    active_rules = set(settings.rules)
    rules = sorted([*file.rules for file in settings.files], key=lambda rule: -STRICTNESS[rule.verdict])
    notes = {rule: _describe_status(settings, rule, rule in active_rules) for rule in rules}
    if as_json:
        entries = [
            rule.as_dict() | {"rule": mask_secrets(rule.text), "in_force": rule in active_rules, "note": notes[rule]}
            for rule in rules
        ]
        problems = [mask_secrets(str(problem)) for problem in settings.problems]
        print_json({"mode": gate.mode, "rules": entries, "directories": settings.directories, "problems": problems})
        return
    width = min(56, max((len(rule.text) for rule in rules), default=0))
    for rule, note in notes.items():
        source = typer.style(f"{rule.source.layer:8} {sanitize_text(rule.location)}{note and '  ' + note}", dim=True)
        typer.echo(f"{output.format_verdict(rule.verdict)}  {sanitize_text(rule.text):{width}}  {source}")
    if not rules:
        typer.echo("There are no rules. `sayso init` proposes some.")
    typer.echo(f"\nSessions start in {MODE_NAMES[gate.mode]} mode.")
    for directory in settings.directories:
        typer.echo(f"The workspace also includes {sanitize_text(directory)}.")
    for problem in settings.fatal_problems:
        print_warning(f"warning: every call asks until this is fixed: {problem}")
    if problem_count := len(settings.problems) - len(settings.fatal_problems):
        subject = format_count(problem_count, "entry", "entries")
        print_warning(f"warning: {subject} skipped or corrected; `sayso lint` has the details")


def _describe_status(settings: Settings, rule: Rule, is_active: bool) -> str:
    if is_active:
        return "suspended in auto mode" if rule.verdict is Verdict.ALLOW and is_broad(rule) else ""
    if settings.uses_managed_rules_only:
        return "ignored: only managed rules apply"
    is_in_project = rule.source.anchor == settings.project
    return "inactive until `sayso trust`" if is_in_project else "applies only at the repository's root"


@app.command("add")
def add_rules(
    verdict: RuleList,
    rules: RuleTexts,
    scope: Annotated[Scope, typer.Option(help="local is yours in this project; project is shared.")] = Scope.LOCAL,
    project: options.Project = Path(),
    as_json: options.Json = False,
) -> None:
    """Add rules to a list."""
    gate = options.open_gate(project)
    path = gate.store.get_layer_path(scope)
    with exit_on_error(saving.SaveError):
        is_changed = saving.add_rules(path, verdict, rules)
    if as_json:
        print_json({"file": path, "list": verdict, "rules": rules, "changed": is_changed})
    else:
        typer.echo(f"{'Added to' if is_changed else 'Already in'} the {verdict} list of {sanitize_text(path)}.")
    for diagnostic in lint_settings(gate.settings, lambda rule: rule.text in rules and rule.source.path == path):
        print_warning(f"warning: {diagnostic.message}. {diagnostic.fix}.")
    if verdict is Verdict.ALLOW:
        warn_if_inactive(gate.settings, path)


def warn_if_inactive(settings: Settings, path: str) -> None:
    """Print a warning if the allow rules of the settings file at `path` have no effect."""
    if settings.uses_managed_rules_only:
        print_warning("Managed settings permit only managed rules, so these have no effect.")
    elif any(file.source.path == path for file in settings.untrusted_files):
        print_warning("The allow rules in this file have no effect until you run `sayso trust`.")


@app.command("remove")
def remove_rules(
    verdict: RuleList,
    rules: RuleTexts,
    scope: Annotated[Scope | None, typer.Option(help="By default, the one file that has the rule.")] = None,
    project: options.Project = Path(),
    as_json: options.Json = False,
) -> None:
    """Remove rules from a list. Exits with 1, changing nothing, if one of them is not there."""
    gate = options.open_gate(project)
    rules_by_path: dict[str, list[str]] = {}
    for rule in rules:
        rules_by_path.setdefault(_find_rule_file(gate.settings, verdict, rule, scope), []).append(rule)
    with exit_on_error(saving.SaveError):
        for path, texts in rules_by_path.items():
            saving.remove_rules(path, verdict, texts)
    if as_json:
        masked_rules = {path: list(map(mask_secrets, texts)) for path, texts in rules_by_path.items()}
        print_json({"list": verdict, "removed": masked_rules})
        return
    for path, texts in rules_by_path.items():
        typer.echo(f"Removed {format_count(len(texts), 'rule')} from the {verdict} list of {sanitize_text(path)}.")


def _find_rule_file(settings: Settings, verdict: Verdict, rule: str, scope: Scope | None) -> str:
    sources, masked_rule = [], mask_secrets(rule)
    for file in settings.files:
        entries = file.get_value("permissions", verdict)
        if scope in (None, file.source.layer) and rule in (entries if isinstance(entries, list) else [entries]):
            sources.append(file.source)
    if not sources and settings.fatal_problems:
        exit_with_error(str(settings.fatal_problems[0]))
    if not sources:
        exit_with_error(f"There is no {verdict} rule {masked_rule}{f' in {scope} settings' if scope else ''}.", 1)
    editable_sources = [source for source in sources if source.layer != "managed"]
    if not editable_sources:
        exit_with_error(f"{masked_rule} is a managed rule, which only an administrator can remove.", 1)
    if len(set(layers := [source.layer for source in editable_sources])) > 1:
        exit_with_error(f"{masked_rule} is in {' and '.join(layers)} settings. Choose with --scope.")
    return editable_sources[0].path
