"""Parses the replies of hooks, and merges them into one result."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sayso.display import escape_control_characters
from sayso.interaction.handlers import Handler
from sayso.interaction.transports import HookError, HookReply
from sayso.model import Verdict

_STRICTNESS_ORDER = (None, Verdict.ALLOW, Verdict.ASK, Verdict.DENY)
_LEGACY_DECISIONS = {"approve": "allow", "block": "deny"}
_PLAIN_TEXT_EVENTS = ("UserPromptSubmit", "SessionStart")
_EXIT_STATUS_IGNORING_EVENTS = ("PermissionRequest", "PermissionDenied")
MAX_TEXT_LENGTH = 10_000


@dataclass
class HookResult:
    """The merged result of all hooks for one event. The strictest verdict wins, and "block" counts as deny."""

    verdict: Verdict | None = None
    reason: str = ""
    source: str = ""  # the settings file of the hook that gave the verdict
    updated_input: Mapping[str, Any] | None = None
    updated_output: object = None
    updates: list[object] = field(default_factory=list)  # `updatedPermissions`
    context: list[str] = field(default_factory=list)  # for the agent
    notices: list[str] = field(default_factory=list)  # for the user
    stop: bool = False
    retry: bool = False

    def merge_verdict(self, verdict: Verdict, reason: object, handler: Handler) -> None:
        if verdict is Verdict.ALLOW and handler.is_uncertain_match:
            return
        if _STRICTNESS_ORDER.index(verdict) > _STRICTNESS_ORDER.index(self.verdict):
            self.verdict, self.reason, self.source = verdict, str(reason or "")[:MAX_TEXT_LENGTH], handler.source

    def add_notices(self, *notices: str) -> None:
        self.notices += (escape_control_characters(notice[:MAX_TEXT_LENGTH], allowed="\n") for notice in notices)

    def merge_reply(self, handler: Handler, event: str, reply: HookReply | HookError) -> None:
        try:
            if isinstance(reply, HookError):
                raise reply
            _parse_reply(reply, handler, event, self)
        except HookError as error:
            if handler.blocks_on_failure:
                self.merge_verdict(Verdict.DENY, f"It {error}, and its `onFailure` is to block.", handler)
            self.add_notices(f"A {event} hook in {handler.source} {error}.")


def _parse_reply(reply: HookReply, handler: Handler, event: str, result: HookResult) -> None:
    try:
        output = json.loads(reply.stdout) if reply.stdout.startswith("{") else None
    except ValueError, RecursionError:
        output = None
    if reply.exit_status == 2:
        if event not in _EXIT_STATUS_IGNORING_EVENTS:
            json_result = HookResult()
            if output is not None:
                with contextlib.suppress(HookError):
                    _parse_output(output, handler, event, json_result)
            result.stop |= json_result.stop
            reason = json_result.reason if json_result.verdict is Verdict.DENY else ""
            result.merge_verdict(Verdict.DENY, reason or reply.stderr, handler)
    elif output is not None:
        _parse_output(output, handler, event, result)
    elif reply.exit_status != 0:
        detail = f" ({reply.stderr[:300]})" if reply.stderr else ""
        raise HookError(f"exited with status {reply.exit_status}{detail}")
    elif reply.stdout and event in _PLAIN_TEXT_EVENTS:
        result.context.append(reply.stdout[:MAX_TEXT_LENGTH])
    elif reply.stdout.startswith("{"):
        raise HookError("printed JSON that does not parse")


def _parse_output(output: dict[str, Any], handler: Handler, event: str, result: HookResult) -> None:
    specific = output.get("hookSpecificOutput", {"hookEventName": event})
    if not isinstance(specific, dict):
        raise HookError("printed a `hookSpecificOutput` that is not an object")
    verdict, reason, details = _extract_decision(output, specific, event)
    if verdict == "deny":  # a denial applies even if the rest of the output is malformed
        result.merge_verdict(Verdict.DENY, reason, handler)
    if output.get("continue") is False or (verdict == "deny" and details.get("interrupt") is True):
        result.stop = True
    result.add_notices(*(str(output[key]) for key in ("systemMessage", "stopReason") if output.get(key)))
    new_input, updates = details.get("updatedInput"), details.get("updatedPermissions") or []
    if specific.get("hookEventName") != event:
        raise HookError(f"left out `hookEventName`, which must be {event}")
    has_valid_types = isinstance(new_input, dict | None) and isinstance(updates, list)
    if verdict not in (None, "defer", *Verdict) or not has_valid_types:
        raise HookError("printed a malformed decision")
    if verdict is not None:
        # A call cannot be deferred to a later run, so the user must decide it now.
        result.merge_verdict(Verdict.ASK if verdict == "defer" else Verdict(verdict), reason, handler)
    if new_input is not None:
        result.updated_input = new_input
    if specific.get("additionalContext"):
        result.context.append(str(specific["additionalContext"])[:MAX_TEXT_LENGTH])
    result.updates += updates
    result.updated_output = specific.get("updatedToolOutput", result.updated_output)
    result.retry |= specific.get("retry") is True


def _extract_decision(
    output: dict[str, Any], specific: dict[str, Any], event: str
) -> tuple[Any, object, dict[str, Any]]:
    """Return the raw verdict, its reason, and the object that contains its other fields."""
    if event == "PermissionRequest":
        decision = specific.get("decision")
        decision = decision if isinstance(decision, dict) else {"behavior": decision and "malformed"}
        return decision.get("behavior"), decision.get("message"), decision
    if event == "PreToolUse" and "permissionDecision" in specific:
        return specific["permissionDecision"], specific.get("permissionDecisionReason"), specific
    return _LEGACY_DECISIONS.get(str(output.get("decision"))), output.get("reason"), specific
