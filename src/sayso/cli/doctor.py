"""`sayso doctor`: report the installed hooks, loaded settings and problems."""

import os
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import typer

from sayso.cli import options
from sayso.cli.hosts import open_project_gate
from sayso.cli.output import format_count, print_escaped, print_json
from sayso.cli.restrictions import collect_restrictions, format_restriction, open_session_gates
from sayso.display import escape_control_characters
from sayso.gate import Gate
from sayso.hosts import HOST_NAMES, load_host
from sayso.hosts.installation.diagnosis import find_installations
from sayso.locations import Locations
from sayso.model import Verdict
from sayso.sandbox import diagnose
from sayso.settings.options import OptionsError, read_options
from sayso.settings.sandbox import SandboxSettings
from sayso.workspace import Workspace

type Section = dict[str, Any]

_NO_HOOK_MESSAGE = (
    f"sayso is not installed in any agent. Run `sayso install HOST`, with one of: {', '.join(HOST_NAMES)}."
)


def report_status(project: options.Project = Path(), as_json: options.Json = False) -> None:
    """Run each installed hook, and report the hooks, loaded settings and problems. Exits with 1 on a problem."""
    gate = open_project_gate(project)
    restrictions, session_errors = collect_restrictions(open_session_gates(gate))
    hooks = [asdict(installation) for installation in find_installations(gate)]
    sections: dict[str, Section] = {
        "settings": _check_settings(gate),
        "restrictions": {"entries": restrictions, "problems": session_errors},
        "options": _check_options(gate.locations),
        "state": _check_state_directory(gate.locations),
        "sandbox": _check_sandbox(gate),
    }
    problems = [] if hooks else [_NO_HOOK_MESSAGE]
    problems += (*section["problems"] for section in (*hooks, *sections.values()))
    report = {"project": gate.project, "hooks": hooks, **sections, "problems": problems, "ok": not problems}
    if as_json:
        print_json(report)
    else:
        _print_report(report, Workspace(gate.project, gate.locations.home))
    raise typer.Exit(1 if problems else 0)


def _check_settings(gate: Gate) -> Section:
    settings, files = gate.settings, []
    for file in settings.files:
        counts = Counter(rule.verdict for rule in file.rules)
        untrusted_count = counts[Verdict.ALLOW] if file in settings.untrusted_files else 0
        rules = {verdict: counts[verdict] for verdict in Verdict}
        files.append({"layer": file.source.layer, "file": file.source.path, "rules": rules, "held": untrusted_count})
    is_trusted, notes = gate.store.is_trusted(), []
    if any(file["held"] for file in files) and not is_trusted:
        notes.append("Untrusted allow rules grant nothing until you run `sayso trust`.")
    if settings.uses_managed_rules_only:
        notes.append("`allowManagedPermissionRulesOnly` is set, so only the managed rules apply.")
    problems = [str(problem) for problem in settings.problems]
    return {"files": files, "trusted": is_trusted, "default_mode": gate.mode, "problems": problems, "notes": notes}


def _check_options(locations: Locations) -> Section:
    problems = []
    try:
        read_options(locations, "audit")
    except OptionsError as error:
        problems.append(str(error))
    return {"file": locations.options_file, "exists": os.path.exists(locations.options_file), "problems": problems}


def _check_state_directory(locations: Locations) -> Section:
    directory, problems = Path(locations.state), []
    existing_path = next(path for path in (directory, *directory.parents) if os.path.lexists(path))
    try:
        with tempfile.TemporaryFile(buffering=0, dir=existing_path) as probe_file:
            probe_file.write(b".")
    except OSError as error:
        consequence = "so it stores no sessions, approvals or audit log"
        problems.append(f"sayso cannot write in {existing_path} ({error.strerror}), {consequence}.")
    return {"folder": locations.state, "problems": problems}


def _check_sandbox(gate: Gate) -> Section:
    is_enabled, error = SandboxSettings(gate.settings).is_enabled, diagnose(gate.settings)
    section: Section = {"enabled": is_enabled, "works": not error, "problems": [], "notes": []}
    if error:
        section["problems" if is_enabled else "notes"].append(error)
    return section


def _print_section(section: Section, *lines: str) -> None:
    for line in lines:
        print_escaped(line)
    for key, label, color in (("problems", "problem", "red"), ("notes", "note", "yellow")):
        for message in section.get(key, ()):
            typer.secho(f"    {label}: {escape_control_characters(message)}", fg=color)


def _print_report(report: Section, workspace: Workspace) -> None:
    _print_section({"problems": [] if report["hooks"] else [_NO_HOOK_MESSAGE]}, "Hooks")
    for hook in report["hooks"]:
        details = [workspace.shorten_path(hook["file"])]
        details += [f"{hook['mode']} mode pinned"] if hook["mode"] else []
        details += [f"through {hook['server']}"] if hook["server"] else []
        details += [] if hook["milliseconds"] is None else [f"answered in {hook['milliseconds']} ms"]
        _print_section(hook, f"  {load_host(hook['host']).title}: {', '.join(details)}")
    settings, file_lines = report["settings"], []
    print_escaped(f"Settings for {report['project']} ({'trusted' if settings['trusted'] else 'not trusted'})")
    for file in settings["files"]:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in file["rules"].items())
        suffix = f" ({file['held']} allow untrusted)" if file["held"] else ""
        file_lines.append(f"  {file['layer']}: {workspace.shorten_path(file['file'])}, {counts}{suffix}")
    _print_section(settings, *file_lines or ["  No settings files. `sayso init` proposes a policy."])
    restrictions = report["restrictions"]
    _print_section(restrictions, f"Restrictions: {len(restrictions['entries']) or 'none'} in force")
    for line in (*format_restriction(entry) for entry in restrictions["entries"]):
        print_escaped(f"  {line}")
    suffix = "" if report["options"]["exists"] else " (absent)"
    _print_section(report["options"], f"Options: {workspace.shorten_path(report['options']['file'])}{suffix}")
    _print_section(report["state"], f"State: {workspace.shorten_path(report['state']['folder'])}")
    sandbox = report["sandbox"]
    status = "bubblewrap works" if sandbox["works"] else "bubblewrap is not usable"
    _print_section(sandbox, f"Sandbox: {'on' if sandbox['enabled'] else 'off'} in the settings, {status}")
    typer.echo("\nNo problems." if report["ok"] else f"\n{format_count(len(report['problems']), 'problem')}.")
