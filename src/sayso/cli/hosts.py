"""`sayso install`, `uninstall`, `hook` and `approve`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from sayso.cli import options
from sayso.cli.output import exit_on_error, exit_with_error, print_escaped, print_warning
from sayso.display import escape_control_characters
from sayso.gate import Gate
from sayso.hosts import HOST_NAMES, hook, load_host, server_access
from sayso.hosts.approval_store import ID_LENGTH, LIFETIME_SECONDS, ApprovalStore
from sayso.hosts.installation import config_files, diagnosis
from sayso.hosts.projects import find_project
from sayso.hosts.protocol import Host
from sayso.locations import Locations
from sayso.model import Verdict
from sayso.settings.saving import SaveError

HostName = Annotated[
    str, typer.Argument(metavar="HOST", help=", ".join(HOST_NAMES) + ".", autocompletion=lambda: HOST_NAMES)
]
ProjectFlag = Annotated[bool, typer.Option("--project", help="In this project's settings, not in your own.")]
LocalFlag = Annotated[bool, typer.Option("--local", help="In this project's settings.local.json (Claude Code).")]


def install_hook(
    host_name: HostName,
    is_project: ProjectFlag = False,
    is_local: LocalFlag = False,
    mode: options.ModeName = None,
    is_http: Annotated[bool, typer.Option("--server", help="Post each call to `sayso serve` (Claude Code).")] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The server's port.")] = server_access.DEFAULT_PORT,
) -> None:
    """Install sayso as an agent's hook. With --mode, sayso decides every call in that mode."""
    host, scope, path, gate = _resolve_target(host_name, is_project, is_local)
    pinned_mode = options.parse_mode(mode)
    if is_http and host.name != "claude":
        exit_with_error(f"{host.title} has no HTTP hooks. Install without --server.")
    if pinned_mode and gate.settings.get_permitted_mode(pinned_mode) is not pinned_mode:
        exit_with_error(f"The settings disable {pinned_mode} mode.", 1)
    with exit_on_error(SaveError, OSError, status=1):
        handlers = config_files.read_installed_handlers(path).values()
        previous_mode = min(filter(None, map(config_files.get_pinned_mode, handlers)), default=None)
        if is_http:
            command = config_files.build_server_command(scope, pinned_mode, port, gate.locations)
        else:
            command = config_files.build_hook_command(host, scope, pinned_mode)
        is_changed = config_files.install_hook(host, path, command)
    suffix = f", in {mode} mode" if pinned_mode else ""
    print_escaped(f"sayso is {'now' if is_changed else 'already'} {host.title}'s hook{suffix}: {path}")
    if previous_mode and not pinned_mode:
        print_warning(
            f"{previous_mode} mode is no longer pinned. To keep it, install again with --mode {previous_mode}."
        )
    if is_http:
        port_flag = "" if port == server_access.DEFAULT_PORT else f" --port {port}"
        typer.echo(f"Every call is blocked unless `sayso serve{port_flag}` is running.")
        if not command.contains_token:
            token_path = server_access.get_token_path(gate.locations)
            print_escaped(f"Start Claude Code with {server_access.TOKEN_VARIABLE} set to the token in {token_path}.")
        return
    if scope == "project":
        typer.echo("The entry names this machine's Python. Where that is missing, calls are blocked: do not commit it.")
    # The trial run also compiles the hook's modules to bytecode.
    installation = diagnosis.diagnose_installation(host, scope, path, gate)
    for message in (*installation.problems, *installation.notes) if installation else ():
        print_warning(message)


def uninstall_hook(host_name: HostName, is_project: ProjectFlag = False, is_local: LocalFlag = False) -> None:
    """Remove sayso's hook from an agent. Its other settings do not change."""
    host, scope, path, gate = _resolve_target(host_name, is_project, is_local)
    with exit_on_error(SaveError, status=1):
        is_changed = config_files.uninstall_hook(path)
    print_escaped(f"sayso is {'no longer' if is_changed else 'not'} in {path}")
    for other_scope, other_path in host.get_config_files(gate.locations, gate.project).items():
        try:
            if other_scope != scope and config_files.read_installed_handlers(other_path):
                scope_flag = "" if other_scope == "user" else f" --{other_scope}"
                print_escaped(f"It is still in {other_path}: `sayso uninstall {host_name}{scope_flag}` removes it.")
        except SaveError as error:
            print_warning(str(error))


def run_hook(host_name: HostName, mode: options.ModeName = None) -> None:
    """Read one hook payload on standard input, and print the reply. `sayso install` sets this up."""
    raise typer.Exit(hook.main([host_name, "--mode", mode] if mode else [host_name]))


def approve_call(
    call_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Without it, list the pending calls.")] = None,
    is_confirmed: options.Yes = False,
) -> None:
    """Approve one call that sayso blocked because the agent cannot ask. It may then run once."""
    store = ApprovalStore(Locations())
    pending_records = store.list_pending()
    if call_id is None:
        for key, record in pending_records.items():
            typer.echo(f"{key[:ID_LENGTH]}  {_format_record(record)}")
        if not pending_records:
            typer.echo("No call waits for approval.")
        return
    keys = [key for key in pending_records if key[:ID_LENGTH] == call_id.strip().lower()]
    if len(keys) != 1:
        exit_with_error(f"No call waits under {call_id}. It may have expired: have the agent repeat the call.", 1)
    record = pending_records[keys[0]]
    for host in map(load_host, [record["host"]] if record["host"] in HOST_NAMES else HOST_NAMES):
        if os.environ.get(host.shell_variable):
            exit_with_error(f"This shell belongs to {host.title}. Approve the call in a terminal of your own.", 1)
    typer.echo(_format_record(record))
    if not is_confirmed and sys.stdin.isatty():  # the agent relayed the id, so the user should review its call
        typer.confirm("Approve it?", abort=True)
    with exit_on_error(OSError, status=1, prefix="Could not save the approval: "):
        store.approve_pending(keys[0])
    typer.echo(
        f"Approved. It may run once, within {LIFETIME_SECONDS['approved'] // 60} minutes: tell the agent to repeat it."
    )


def _format_record(record: dict[str, Any]) -> str:
    calls, host_name = record["calls"], record["host"]
    lines = [f"{load_host(host_name).title if host_name in HOST_NAMES else host_name}, in {calls[0]['cwd']}:"]
    for call in calls:
        subject = " ".join(value for value in call["input"].values() if isinstance(value, str))
        lines.append(f"  {call['tool']} {subject}{' (not all of it is shown)' if call['partial'] else ''}")
        if call["verdict"] != Verdict.ALLOW:
            lines.append(f"    {call['reason']}")
    if record["count"] > len(calls):
        lines.append(f"  and {record['count'] - len(calls)} more")
    return "\n".join(map(escape_control_characters, lines))


def open_project_gate(directory: Path) -> Gate:
    """Return a gate for the project that contains `directory`."""
    gate = options.open_gate(directory)
    return options.open_gate(Path(find_project(gate.project, gate.locations.home)))


def _resolve_target(host_name: str, is_project: bool, is_local: bool) -> tuple[Host, str, str, Gate]:
    """Return the host, the scope, the scope's config file, and a gate for the project of the working directory."""
    if host_name not in HOST_NAMES:
        exit_with_error(f"There is no host {host_name!r}. Choose from {', '.join(HOST_NAMES)}.")
    host, gate = load_host(host_name), open_project_gate(Path())
    scope = "local" if is_local else "project" if is_project else "user"
    paths_by_scope = host.get_config_files(gate.locations, gate.project)
    if scope not in paths_by_scope:
        exit_with_error(f"{host.title} has no local settings. Use --project, or neither.")
    return host, scope, paths_by_scope[scope], gate
