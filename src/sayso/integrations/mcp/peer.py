"""One JSON-RPC connection of the proxy, to the client or the server, which also carries the proxy's own requests."""

import uuid
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import anyio
import mcp_types as types
from mcp.shared.message import SessionMessage

Json = dict[str, Any]
Reply = types.JSONRPCResponse | types.JSONRPCError


class Peer:
    def __init__(self, reader: Any, writer: Any) -> None:
        self._reader = reader
        self._writer = writer
        self._id_prefix = f"sayso-{uuid.uuid4().hex}-"  # cannot collide with the client's or the server's ids
        self._request_count = 0
        self._reply_events: dict[str, anyio.Event] = {}
        self._replies: dict[str, Reply] = {}

    async def iter_messages(self) -> AsyncIterator[types.JSONRPCMessage]:
        """Yield the incoming messages, except replies to `send_request` and lines that do not parse."""
        async for item in self._reader:
            if isinstance(item, Exception):
                continue
            message = item.message
            if not (isinstance(message, Reply) and str(message.id).startswith(self._id_prefix)):
                yield message
            elif reply_event := self._reply_events.get(str(message.id)):
                self._replies[str(message.id)] = message
                reply_event.set()

    async def send_message(self, message: types.JSONRPCMessage) -> None:
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):  # `iter_messages` then ends the proxy
            await self._writer.send(SessionMessage(message))

    async def send_reply(self, request: types.JSONRPCRequest, result: Json) -> None:
        await self.send_message(types.JSONRPCResponse(jsonrpc="2.0", id=request.id, result=result))

    async def send_request(self, method: str, params: Json) -> Json | None:
        """Return the result, or None for an error reply."""
        self._request_count += 1
        request_id = f"{self._id_prefix}{self._request_count}"
        self._reply_events[request_id] = anyio.Event()
        try:
            await self.send_message(types.JSONRPCRequest(jsonrpc="2.0", id=request_id, method=method, params=params))
            await self._reply_events[request_id].wait()
        except anyio.get_cancelled_exc_class():
            with anyio.move_on_after(1, shield=True):
                notification = {"method": "notifications/cancelled", "params": {"requestId": request_id}}
                await self.send_message(types.JSONRPCNotification.model_validate({"jsonrpc": "2.0", **notification}))
            raise
        finally:
            del self._reply_events[request_id]
            reply = self._replies.pop(request_id, None)
        return reply.result if isinstance(reply, types.JSONRPCResponse) else None


def get_nested(value: Any, *keys: str) -> Any:
    """Return the value at the path `keys` in arbitrary JSON, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def is_stateless(params: Json) -> bool:
    """Return whether a request uses protocol 2026-07-28 or later, in which it declares the client's capabilities."""
    return get_nested(params, "_meta", types.PROTOCOL_VERSION_META_KEY) is not None
