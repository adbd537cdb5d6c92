"""`sayso serve`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sayso.cli import options
from sayso.cli.output import exit_with_error
from sayso.hosts.server_access import DEFAULT_PORT, get_token_path, load_server_token
from sayso.locations import Locations
lazy from sayso.integrations.server import app
lazy from sayso.integrations.server.sessions import SessionPool


def serve_http(
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0 selects a free port.")] = DEFAULT_PORT,
    max_sessions: Annotated[int, typer.Option(min=1, help="Sessions in memory. The rest stay on disk.")] = 256,
    project: options.Project = Path(),
    mode: options.ModeName = None,
    allow_rules: options.AllowRules = None,
    deny_rules: options.DenyRules = None,
    add_dirs: options.AddDirs = None,
    settings: options.FlagSettings = None,
) -> None:
    """Answer decisions over HTTP, to programs on this machine that have the token.

    --project and --mode are for requests to the JSON API that name none.
    """
    default_mode, locations = options.parse_mode(mode), Locations()
    open_gate = partial(
        options.open_gate, allow_rules=allow_rules, deny_rules=deny_rules, add_dirs=add_dirs, settings=settings
    )
    default_project = open_gate(project).project
    try:
        token = load_server_token(locations)
    except OSError as error:
        exit_with_error(f"The token cannot be stored in {get_token_path(locations)}: {error.strerror}.", 1)
    try:
        listener = app.open_listener(port)
    except OSError as error:
        exit_with_error(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.", 1)
    typer.echo(f"Listening on http://{app.ADDRESS}:{listener.getsockname()[1]}\nToken: {get_token_path(locations)}")
    app.serve_app(app.create_app(token, default_project, SessionPool(max_sessions), default_mode, open_gate), listener)
