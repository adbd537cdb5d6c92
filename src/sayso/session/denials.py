"""The calls that auto mode denied: the recent list, retries, and the pause at a denial limit."""

import json
import time
lazy from typing import Any

from sayso.session.keys import DENIAL_COUNTERS_DOCUMENT, DENIED_CALLS_DOCUMENT
from sayso.session.store import Document, Store, hash_text
lazy from sayso.model import ToolCall
lazy from sayso.secrets import mask_secrets

MAX_CONSECUTIVE_COUNT = 3
MAX_TOTAL_COUNT = 20
MAX_LISTED_COUNT = 20
MAX_SUMMARY_LENGTH = 500

_RETRY_KEYS = ("retries", "expiring_retries")


class DeniedCall:
    """One recent denial. `summary` is the truncated command or input, with secrets masked.

    `retry` is True if the user has permitted a retry, and `final` if a retry cannot override the denial.
    """

    __slots__ = ("id", "time", "tool", "summary", "reason", "final", "retry")

    def __init__(self, id: str, time: float, tool: str, summary: str, reason: str, final: bool, retry: bool) -> None:
        self.id = id
        self.time = time
        self.tool = tool
        self.summary = summary
        self.reason = reason
        self.final = final
        self.retry = retry

    def __repr__(self) -> str:
        return f"<DeniedCall {self.tool} {self.summary}>"


class DenialHistory:
    """The counters document has `streak` (the consecutive count), `total`, `paused` and `retries`, all optional.

    Its `expiring_retries` are those that a message granted, which last until the user's next message.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def is_paused(self) -> bool:
        return bool(self._load_counters().get("paused"))

    def list_recent(self) -> list[DeniedCall]:
        retries = self._list_retries()
        entries = self._store.load_document(DENIED_CALLS_DOCUMENT).get("entries", ())
        return [DeniedCall(**entry, retry=entry["id"] in retries) for entry in entries]

    def add_denial(self, call: ToolCall, reason: str, is_final: bool, can_pause: bool) -> bool:
        """Count and list a denial. Return whether auto mode is now paused."""
        summary = mask_secrets(format_call(call)[: 8 * MAX_SUMMARY_LENGTH])[:MAX_SUMMARY_LENGTH]
        entry = {"id": hash_call(call), "time": time.time(), "tool": call.tool, "summary": summary}
        entry |= {"reason": mask_secrets(reason), "final": is_final}

        def prepend_entry(document: Document) -> Document:
            others = [other for other in document.get("entries", ()) if other["id"] != entry["id"]]
            return {"entries": [entry, *others][:MAX_LISTED_COUNT]}

        def increment_counters(counters: Document) -> Document:
            consecutive_count, total_count = counters.get("streak", 0) + 1, counters.get("total", 0) + 1
            is_at_limit = consecutive_count >= MAX_CONSECUTIVE_COUNT or total_count >= MAX_TOTAL_COUNT
            is_paused = can_pause and (counters.get("paused", False) or is_at_limit)
            return counters | {"streak": consecutive_count, "total": total_count % MAX_TOTAL_COUNT, "paused": is_paused}

        self._store.update_document(DENIED_CALLS_DOCUMENT, prepend_entry)
        return bool(self._store.update_document(DENIAL_COUNTERS_DOCUMENT, increment_counters)["paused"])

    def reset_consecutive_count(self) -> None:
        if self._load_counters().get("streak"):
            self._set_counters(streak=0)

    def clear_pause(self) -> None:
        if self.is_paused():
            self._set_counters(streak=0, paused=False)

    def allow_retry(self, call_id: str, should_expire: bool = False) -> None:
        key = "expiring_retries" if should_expire else "retries"
        self._store.update_document(DENIAL_COUNTERS_DOCUMENT, lambda old: old | {key: [*old.get(key, ()), call_id]})
        self.clear_pause()

    def expire_retries(self) -> None:
        if self._load_counters().get("expiring_retries"):
            self._set_counters(expiring_retries=[])

    def can_retry(self, call: ToolCall) -> bool:
        retries = self._list_retries()
        return bool(retries and hash_call(call) in retries)

    def consume_retry(self, call: ToolCall) -> None:
        def remove_call(counters: Document) -> Document:
            call_id = hash_call(call)
            return counters | {key: [item for item in counters.get(key, ()) if item != call_id] for key in _RETRY_KEYS}

        self._store.update_document(DENIAL_COUNTERS_DOCUMENT, remove_call)

    def _list_retries(self) -> list[str]:
        counters = self._load_counters()
        return [*counters.get(key, ()) for key in _RETRY_KEYS]

    def _load_counters(self) -> Document:
        return self._store.load_document(DENIAL_COUNTERS_DOCUMENT)

    def _set_counters(self, **values: Any) -> None:
        self._store.update_document(DENIAL_COUNTERS_DOCUMENT, lambda counters: counters | values)


def format_call(call: ToolCall) -> str:
    """Return the command, or else the whole input as JSON."""
    command = call.input.get("command")
    if isinstance(command, str) and not call.tool.startswith("mcp__"):
        return command
    return json.dumps(dict(call.input), ensure_ascii=False, default=str)


def hash_call(call: ToolCall) -> str:
    return hash_text(f"{call.tool}\0{call.cwd}\0{format_call(call)}")
