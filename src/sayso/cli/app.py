"""The command table. A command's module is imported only when the command runs."""

from collections.abc import Callable
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer
from typer.core import TyperCommand, TyperGroup

lazy from sayso.cli import (
    auto_mode,
    chat,
    check,
    diff,
    doctor,
    hosts,
    init,
    lint,
    log,
    mcp,
    options,
    permissions,
    replay,
    restrictions,
    rules,
    sandbox,
    serve,
    test,
    tidy,
    trust,
)
lazy from sayso.cli.output import exit_with_error

# Each command's function or Typer app, in a lambda that defers the import, and its help line.
COMMANDS: dict[str, tuple[Callable[[], Any], str]] = {
    "check": (lambda: check.check_call, "Decide a tool call and explain why."),
    "install": (lambda: hosts.install_hook, "Install sayso as an agent's hook."),
    "uninstall": (lambda: hosts.uninstall_hook, "Remove sayso's hook from an agent."),
    "doctor": (lambda: doctor.report_status, "Report the installed hooks, loaded settings and problems."),
    "trust": (lambda: trust.trust_project, "Let this project's own settings grant permissions."),
    "approve": (lambda: hosts.approve_call, "Approve one call for an agent that cannot ask."),
    "hook": (lambda: hosts.run_hook, "Answer one hook event from an agent."),
    "init": (lambda: init.init_policy, "Propose a starter policy for this project."),
    "rules": (lambda: rules.app, "List, add and remove rules."),
    "restrictions": (lambda: restrictions.app, "List, add and remove the restrictions of agent sessions."),
    "lint": (lambda: lint.lint_policy, "Find rules that are broken, dead or too broad."),
    "tidy": (lambda: tidy.tidy_policy, "Drop redundant and unusable rules."),
    "diff": (lambda: diff.diff_policies, "Show what a new policy permits that the old did not."),
    "test": (lambda: test.run_expectations, "Run a file of expectations against the policy."),
    "replay": (lambda: replay.replay_transcripts, "Run past transcripts through the policy."),
    "log": (lambda: log.app, "Read the audit log."),
    "auto-mode": (lambda: auto_mode.app, "Show and configure auto mode."),
    "permissions": (lambda: permissions.open_screen, "Browse and edit the policy on screen."),
    "chat": (lambda: chat.run_chat, "Run a small coding agent behind the gate."),
    "sandbox": (lambda: sandbox.app, "Run a command confined by the operating system."),
    "serve": (lambda: serve.serve_http, "Answer decisions over HTTP."),
    "mcp": (lambda: mcp.app, "Serve the prompt tool, or guard an MCP server."),
}

_EXTRAS_BY_PACKAGE = frozendict(
    {"textual": "tui", "pydantic_ai": "model", "starlette": "server", "uvicorn": "server", "opentelemetry": "otel"}
    | dict.fromkeys(("anyio", "mcp", "mcp_types"), "mcp")
)


class LazyCommandGroup(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """Return a stub with only the help line, which is all that help and completion need."""
        return TyperCommand(cmd_name, help=COMMANDS[cmd_name][1]) if cmd_name in COMMANDS else None

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, remaining_arguments = super().resolve_command(ctx, args)
        if command is not None and name is not None:
            command_app = handler = COMMANDS[name][0]()
            if not isinstance(handler, typer.Typer):
                command_app = options.create_app()
                command_app.command(name)(handler)
            command = typer.main.get_command(command_app)
        return name, command, remaining_arguments

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            extra = _EXTRAS_BY_PACKAGE.get((error.name or "").partition(".")[0])
            if extra is None:
                raise
            extra = "chat" if ctx.invoked_subcommand == "chat" else extra
            exit_with_error(f"This needs sayso's `{extra}` extra. In a clone of sayso, run: pip install '.[{extra}]'")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"sayso {version('sayso')}")
        raise typer.Exit


app = typer.Typer(cls=LazyCommandGroup, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)

VersionFlag = Annotated[
    bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
]


@app.callback()
def parse_global_options(version: VersionFlag = False) -> None:
    """Allow, ask or deny for each tool call of a coding agent, and why."""
