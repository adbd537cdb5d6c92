"""`sayso mcp` and `sayso mcp proxy`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from sayso.cli import options
from sayso.cli.output import exit_on_error, exit_with_error
from sayso.gate import Gate
from sayso.session.store import SessionError
lazy from sayso.integrations.mcp.prompt_tool import serve_prompt_tool
lazy from sayso.integrations.mcp.proxy import serve_proxy

app = options.create_app(name="mcp")

SessionId = Annotated[str | None, typer.Option(metavar="ID", help="Share the state of this agent session.")]
Prompt = Annotated[str, typer.Option(metavar="TEXT", show_default=False, help="The user's task, for auto mode.")]


@app.callback(invoke_without_command=True)
def run_prompt_tool(
    context: typer.Context,
    project: options.Project = Path(),
    mode: options.ModeName = None,
    allow_rules: options.AllowRules = None,
    deny_rules: options.DenyRules = None,
    add_dirs: options.AddDirs = None,
    settings: options.FlagSettings = None,
    session_id: SessionId = None,
    prompt: Prompt = "",
) -> None:
    """Serve `permission_prompt` on standard input and output, for `claude -p --permission-prompt-tool`."""
    if context.invoked_subcommand:
        if project != Path() or any((mode, allow_rules, deny_rules, add_dirs, settings, session_id, prompt)):
            exit_with_error("The proxy's options go after `proxy`.")
        return
    gate = options.open_gate(project, mode, allow_rules, deny_rules, add_dirs, settings, session_id=session_id)
    _record_prompt(gate, prompt)
    asyncio.run(serve_prompt_tool(gate))


@app.command("proxy", context_settings={"allow_interspersed_args": False})
def run_proxy(
    server: Annotated[list[str], typer.Argument(metavar="-- SERVER...", help="The command that starts the server.")],
    name: Annotated[
        str, typer.Option(show_default=False, help="NAME in the rules' mcp__NAME__tool. By default the server's own.")
    ] = "",
    project: options.Project = Path(),
    mode: options.ModeName = None,
    allow_rules: options.AllowRules = None,
    deny_rules: options.DenyRules = None,
    add_dirs: options.AddDirs = None,
    settings: options.FlagSettings = None,
    session_id: SessionId = None,
    prompt: Prompt = "",
) -> None:
    """Put a stdio MCP server behind the policy, and hide its denied tools."""
    gate = options.open_gate(project, mode, allow_rules, deny_rules, add_dirs, settings, session_id=session_id)
    _record_prompt(gate, prompt)
    try:
        is_closed_by_client = asyncio.run(serve_proxy(gate, server, name))
    except OSError as error:
        exit_with_error(f"The server {server[0]} cannot be started: {error.strerror}.", 1)
    if not is_closed_by_client:
        exit_with_error(f"The server {server[0]} has ended.", 1)


def _record_prompt(gate: Gate, prompt: str) -> None:
    if prompt:
        with exit_on_error(SessionError, status=1):
            gate.note_prompt(prompt)
