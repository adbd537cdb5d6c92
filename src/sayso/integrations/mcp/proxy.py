"""A proxy between an MCP client and a stdio server. It checks tool calls, hides denied tools, and relays the rest."""

import logging
import os
from collections.abc import Sequence
from typing import Any

import anyio
import mcp_types as types
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.server.stdio import stdio_server

from sayso.gate import Gate
from sayso.integrations.bridge import Bridge, format_denial
from sayso.integrations.mcp import elicitation
from sayso.integrations.mcp.catalog import Catalog
from sayso.integrations.mcp.peer import Json, Peer, Reply, get_nested, is_stateless
from sayso.integrations.unattended import request_deferred_approval
from sayso.model import Decision, ToolCall, Verdict
from sayso.workspace import Workspace

_CALL_METHOD = "tools/call"
DRAIN_TIMEOUT_SECONDS = 10  # after the client has closed its end
_DECLINED_MESSAGE = "The user did not allow this call."


async def serve_proxy(gate: Gate, command: Sequence[str], name: str) -> bool:
    """Relay until one side closes, and return whether it was the client. Raises OSError if the server cannot start."""
    logging.getLogger("mcp.client.stdio").addFilter(_strip_traceback)
    parameters = StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(os.environ))
    stdin = _CancellableFile(open(0, encoding="utf-8", errors="replace", closefd=False))  # noqa: SIM115
    async with stdio_client(parameters) as server_streams:
        server = Peer(*server_streams)
        with anyio.CancelScope() as read_scope:
            async with stdio_server(stdin) as (reader, writer):
                catalog = Catalog(server, name, os.path.basename(command[0]))
                is_client_closed = await Proxy(gate, Peer(reader, writer), server, catalog).relay_messages()
                await writer.aclose()
                if not is_client_closed:
                    read_scope.deadline = anyio.current_time() + 1  # for the last messages to be written
    return is_client_closed


def _strip_traceback(record: logging.LogRecord) -> bool:
    """Many servers print a banner among their messages, which should not look like a crash of the proxy."""
    record.exc_info = None
    return True


class _CancellableFile(anyio.AsyncFile[str]):
    """A file whose pending read does not keep the proxy alive after the server exits."""

    async def readline(self, size: int = -1) -> str:
        return await run_sync(self.wrapped.readline, size, abandon_on_cancel=True)


class Proxy:
    def __init__(self, gate: Gate, client: Peer, server: Peer, catalog: Catalog) -> None:
        self._bridge = Bridge(gate, "mcp-proxy")
        self._client = client
        self._server = server
        self._catalog = catalog
        self._capabilities: Any = None
        self._rounds = elicitation.InputRounds()
        self._order_lock = anyio.Lock()
        self._pending_checks: dict[Any, anyio.CancelScope] = {}  # by request id: calls not yet forwarded
        self._running_calls: dict[Any, tuple[ToolCall, bool]] = {}  # forwarded calls, and whether the user approved
        self._pending_methods: dict[Any, str] = {}  # the method of each forwarded request without a reply

    async def relay_messages(self) -> bool:
        """Relay until one side closes, and return whether it was the client."""
        is_client_closed = False

        async def relay_server() -> None:
            async for message in self._server.iter_messages():
                with anyio.CancelScope(shield=True):  # deliver a reply that has already arrived
                    await self._handle_server_message(message)
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(relay_server)
            async for message in self._client.iter_messages():
                await self._handle_client_message(message, tasks)
            is_client_closed = True
            with anyio.move_on_after(DRAIN_TIMEOUT_SECONDS):
                while self._pending_checks or self._pending_methods:
                    await anyio.sleep(0.02)
            tasks.cancel_scope.cancel()
        return is_client_closed

    async def _handle_client_message(self, message: types.JSONRPCMessage, tasks: TaskGroup) -> None:
        if isinstance(message, types.JSONRPCRequest):
            if message.method == _CALL_METHOD:
                self._pending_checks[message.id] = scope = anyio.CancelScope()
                tasks.start_soon(self._run_check, message, scope)
                return
            if message.method == "initialize":
                self._capabilities = get_nested(message.params, "capabilities")
            self._pending_methods[message.id] = message.method
        elif isinstance(message, types.JSONRPCNotification):
            if message.method == _CALL_METHOD:
                return  # a notification cannot be denied, and a lenient server would run it
            request_id = get_nested(message.params, "requestId")
            if message.method == "notifications/cancelled" and isinstance(request_id, str | int):
                self._running_calls.pop(request_id, None)
                self._pending_methods.pop(request_id, None)
                if request_id in self._pending_checks:
                    self._pending_checks[request_id].cancel()
        await self._server.send_message(message)

    async def _handle_server_message(self, message: types.JSONRPCMessage) -> None:
        if isinstance(message, types.JSONRPCNotification) and message.method == "notifications/tools/list_changed":
            self._catalog.clear_tools()
        elif isinstance(message, Reply):
            method = self._pending_methods.pop(message.id, None)
            running_call = self._running_calls.pop(message.id, None)
            if isinstance(message, types.JSONRPCResponse):
                self._catalog.record_server(message.result)
                if method == "tools/list":
                    tools = self._catalog.record_tools(message.result)
                    message.result["tools"] = [tool for tool in tools if not self._is_hidden(tool["name"])]
                elif running_call:
                    await self._record_result(*running_call, message.result)
        await self._client.send_message(message)

    def _is_hidden(self, tool: str) -> bool:
        return self._bridge.gate.hides(self._catalog.get_rule_name(tool))

    async def _record_result(self, call: ToolCall, approved: bool, result: Json) -> None:
        if result.get("resultType") != "input_required":
            await run_sync(self._bridge.record_result, call, result, approved)
        elif approved:
            self._rounds.carry_approval(call, result)

    async def _run_check(self, request: types.JSONRPCRequest, scope: anyio.CancelScope) -> None:
        with scope:
            try:
                await self._check_call(request, request.params or {})
            except Exception as error:
                await self._deny_call(request, f"sayso could not check this call: it failed with {error!r}.")
        self._pending_checks.pop(request.id, None)

    async def _check_call(self, request: types.JSONRPCRequest, params: Json) -> None:
        tool, arguments = params.get("name"), params.get("arguments")
        if not isinstance(tool, str) or not isinstance(arguments, dict | None):
            cause = "sayso could not check this call: it needs `name` (string) and `arguments` (object)."
            return await self._deny_call(request, cause)
        # Calls reach the server in arrival order, except those that wait for the user.
        async with self._order_lock:
            ask_reason = await self._catalog.get_ask_reason(tool, params)
            call = self._bridge.build_call(self._catalog.get_rule_name(tool), arguments or {})
            if round_result := self._rounds.finish_round(call, params):
                return await self._apply_answer(request, call, *round_result)
            decision = await run_sync(self._bridge.decide_call, call, ask_reason)
            if decision:
                return await self._forward_call(request, call, params, approved=False)
        if decision.verdict is Verdict.DENY:
            return await self._deny_call(request, format_denial(decision))
        return await self._request_approval(request, decision, params)

    async def _request_approval(self, request: types.JSONRPCRequest, decision: Decision, params: Json) -> None:
        call, gate = decision.call, self._bridge.gate
        if elicitation.can_elicit(params, self._capabilities):
            form = elicitation.build_elicitation(decision, Workspace(gate.project, gate.locations.home))
            if is_stateless(params):
                return await self._client.send_reply(request, self._rounds.start_round(call, params, form))
            if (answer := await self._client.send_request(elicitation.METHOD, form)) is not None:
                return await self._apply_answer(request, call, elicitation.is_approval(answer), params)
        if advice := await run_sync(request_deferred_approval, self._bridge, decision):
            return await self._deny_call(request, advice)
        return await self._forward_call(request, call, params, approved=True)

    async def _apply_answer(
        self, request: types.JSONRPCRequest, call: ToolCall, is_approved: bool, params: Json
    ) -> None:
        if reason := await run_sync(self._bridge.recheck_approved_call, call) if is_approved else _DECLINED_MESSAGE:
            return await self._deny_call(request, reason)
        return await self._forward_call(request, call, params, approved=True)

    async def _forward_call(self, request: types.JSONRPCRequest, call: ToolCall, params: Json, approved: bool) -> None:
        self._running_calls[request.id] = (call, approved)
        self._pending_methods[request.id] = _CALL_METHOD
        await self._server.send_message(request.model_copy(update={"params": params}))

    async def _deny_call(self, request: types.JSONRPCRequest, reason: str) -> None:
        kind = {"resultType": "complete"} if is_stateless(request.params or {}) else {}
        await self._client.send_reply(request, {"content": [{"type": "text", "text": reason}], "isError": True} | kind)
