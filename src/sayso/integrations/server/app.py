"""The routes, their authentication, and the listening socket."""

import hmac
import json
import socket
import sys
from collections.abc import Awaitable, Callable
from functools import partial

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from sayso.gate import Gate
from sayso.hosts.adapters.claude import HOST
from sayso.hosts.responses import fail_closed
from sayso.hosts.server_access import HOOK_ROUTE
from sayso.integrations.server import claude_hook
from sayso.integrations.server.api import ACTIONS, Api, GateFactory, Json, RequestError, parse_mode
from sayso.integrations.server.sessions import BusyError, SessionPool
from sayso.model import Mode
from sayso.session.store import SessionError

ADDRESS = "127.0.0.1"
MAX_BODY_BYTES = 16 * 1024 * 1024


def create_app(
    token: str, project: str, sessions: SessionPool, mode: Mode | None = None, gate_factory: GateFactory = Gate
) -> Starlette:
    api = Api(sessions, gate_factory, project, mode)

    async def handle_action(action: str, request: Request) -> Json:
        return await api.handle_request(action, await _read_json(request))

    async def get_health(request: Request) -> Json:
        return {"service": "sayso", "sessions": len(sessions)}

    async def handle_api_route(handler: Callable[[Request], Awaitable[Json]], request: Request) -> Response:
        try:
            _authenticate_request(request, token)
            return _build_response(await handler(request))
        except Exception as error:
            return await _handle_error(request, error)

    async def handle_hook_route(request: Request) -> Response:
        payload = None
        try:
            _authenticate_request(request, token)
            payload = await _read_json(request)
            pinned_mode = parse_mode(request.query_params.get("mode"))
            return _build_response(await claude_hook.handle_hook_request(sessions, gate_factory, payload, pinned_mode))
        except Exception as error:
            # Claude Code does not treat an HTTP error status as a denial.
            return _build_response(fail_closed(HOST, payload, _describe_error(error)[1]))

    endpoints = {f"/v1/{name}": partial(handle_api_route, partial(handle_action, name)) for name in ACTIONS}
    routes = [Route(path, endpoint, methods=["POST"]) for path, endpoint in endpoints.items()]
    routes.append(Route(HOOK_ROUTE, handle_hook_route, methods=["POST"]))
    routes.append(Route("/v1/health", partial(handle_api_route, get_health)))
    return Starlette(routes=routes, exception_handlers={HTTPException: _handle_error})


def open_listener(port: int) -> socket.socket:
    """Raises OSError."""
    listener = socket.create_server((ADDRESS, port), backlog=1024)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # avoids a 40 ms delayed-ACK wait per response
    return listener


def make_server(app: Starlette) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        proxy_headers=False,
        timeout_keep_alive=600,
        timeout_graceful_shutdown=5,
        log_level="warning",
        access_log=False,
        server_header=False,
        date_header=False,
    )
    return uvicorn.Server(config)


def serve_app(app: Starlette, listener: socket.socket) -> None:
    # A fast decision releases the GIL at each file access, and must soon reacquire it from a slow one.
    sys.setswitchinterval(0.0005)
    make_server(app).run([listener])


def _authenticate_request(request: Request, token: str) -> None:
    headers = request.headers
    if headers.get("host", "").lower().partition(":")[0] not in (ADDRESS, "localhost"):
        raise RequestError(403, f"the Host header must be {ADDRESS} or localhost")
    if "origin" in headers:
        raise RequestError(403, "requests from web pages are refused")
    scheme, _, request_token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(request_token.strip().encode(), token.encode()):
        raise RequestError(401, "the request lacks the server's token")


async def _read_json(request: Request) -> object:
    size_error = RequestError(413, f"the body is larger than the limit of {MAX_BODY_BYTES:,} bytes")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise size_error
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise size_error
        return json.loads(body)
    except (ValueError, RecursionError, ClientDisconnect) as error:
        raise RequestError(400, f"the body is not JSON ({error})") from None


async def _handle_error(request: Request, error: Exception) -> Response:
    """The body has a deny verdict, so that a client that ignores the status also fails closed."""
    status, cause = _describe_error(error)
    return _build_response({"verdict": "deny", "reason": f"sayso could not answer: {cause}.", "error": True}, status)


def _describe_error(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, "there is no route for that method and path"
    if isinstance(error, RequestError):
        return error.status, str(error)
    if isinstance(error, BusyError | SessionError):
        return 503, str(error).removesuffix(".")
    return 500, f"it failed with {error!r}"


def _build_response(value: Json, status: int = 200) -> Response:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    # Escape to ASCII, because a quoted command can contain a lone surrogate.
    return Response(json.dumps(value, separators=(",", ":")), status, challenge, "application/json")
