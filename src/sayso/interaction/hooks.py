"""Runs the user's hooks, which are configured in Claude Code's settings format."""

import asyncio
import json
import queue
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from sayso.display import format_excerpt
from sayso.gate import Gate
from sayso.interaction import transports
from sayso.interaction.handlers import Handler, select_handlers
from sayso.interaction.hook_results import HookResult
from sayso.interaction.transports import HookError, HookReply

MAX_TIMEOUT_SECONDS = 86_400
_GRACE_SECONDS = 2


class Hooks:
    """One session's hooks. They are read from the gate's settings at each event."""

    def __init__(self, gate: Gate, transcript_path: str = "") -> None:
        self.gate = gate
        self._session_fields = {"session_id": gate.session_id or str(uuid.uuid4()), "transcript_path": transcript_path}
        self._running_pids: set[int] = set()

    def fire(self, event: str, **fields: Any) -> HookResult:
        """Run the matching hooks concurrently, and return their merged result. `fields` are added to the payload."""
        if event == "UserPromptSubmit":
            self._session_fields["prompt_id"] = str(uuid.uuid4())
        event_fields = {"cwd": self.gate.project, "permission_mode": self.gate.mode, "hook_event_name": event}
        payload = self._session_fields | event_fields | fields
        handlers, problems = select_handlers(self.gate, event, payload)
        result = HookResult()
        result.add_notices(*problems)
        for handler, reply in self._iter_replies(handlers, payload):
            result.merge_reply(handler, event, reply)
        return result

    async def afire(self, event: str, **fields: Any) -> HookResult:
        return await self.run_in_thread(lambda: self.fire(event, **fields))

    async def run_in_thread[Result](self, function: Callable[[], Result]) -> Result:
        """Run `function` off the event loop. On cancellation, kill the hooks that it has started."""
        try:
            return await asyncio.to_thread(function)
        except asyncio.CancelledError:
            self.kill_processes()
            raise

    def kill_processes(self) -> None:
        """Kill the running command hooks, except those in the background."""
        for pid in list(self._running_pids):
            transports.kill_process_group(pid)

    def _iter_replies(
        self, handlers: list[Handler], payload: Mapping[str, Any]
    ) -> Iterator[tuple[Handler, HookReply | HookError]]:
        """Yield the replies in order of completion."""
        replies: queue.SimpleQueue[tuple[Handler, HookReply | HookError]] = queue.SimpleQueue()

        def enqueue_reply(handler: Handler) -> None:
            try:
                replies.put((handler, self._run_handler(handler, payload)))
            except Exception as error:
                replies.put((handler, error if isinstance(error, HookError) else HookError(f"failed ({error})")))

        for handler in handlers:
            threading.Thread(target=enqueue_reply, args=(handler,), daemon=True).start()
        pending = [handler for handler in handlers if not handler.is_background]
        # A server that sends one byte at a time never triggers the socket's timeout.
        timeout = max((_get_timeout(handler, payload) for handler in pending), default=0)
        deadline = time.monotonic() + _GRACE_SECONDS + timeout
        while pending:
            try:
                handler, reply = replies.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                handler, reply = pending[0], HookError("timed out")
            except KeyboardInterrupt:
                self.kill_processes()
                raise
            if handler in pending:
                pending.remove(handler)
                yield handler, reply

    def _run_handler(self, handler: Handler, payload: Mapping[str, Any]) -> HookReply:
        kind, timeout = handler.fields.get("type"), _get_timeout(handler, payload)
        body = json.dumps(payload, default=repr).encode()
        if kind == "command":
            pids = set() if handler.is_background else self._running_pids
            return transports.run_command(handler.fields, body, timeout, payload["cwd"], self.gate.project, pids)
        if kind == "http" and payload["hook_event_name"] != "SessionStart":
            return transports.post_event(handler.fields, body, timeout, self.gate.settings)
        raise HookError(f"is of type {format_excerpt(str(kind))}, which sayso does not run for this event")


def _get_timeout(handler: Handler, payload: Mapping[str, Any]) -> float:
    seconds = handler.fields.get("timeout")
    if isinstance(seconds, int | float) and seconds > 0:
        return min(seconds, MAX_TIMEOUT_SECONDS)
    return 30 if payload["hook_event_name"] == "UserPromptSubmit" else 600
