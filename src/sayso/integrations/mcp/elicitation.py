"""Prompts the user of an MCP client by elicitation, in the handshake protocols and in the stateless one."""

import uuid
from typing import Any

import mcp_types as types

from sayso.display import escape_control_characters
from sayso.hosts.approval_store import compute_fingerprint
from sayso.integrations.mcp.peer import Json, get_nested, is_stateless
from sayso.interaction.descriptions import format_subject
from sayso.model import Decision, ToolCall
from sayso.workspace import Workspace

METHOD = "elicitation/create"
_INPUT_KEY = "sayso-approval"
_ROUND_FIELDS = ("requestState", "inputResponses")
MAX_PENDING_ROUND_COUNT = 1000


def can_elicit(params: Json, capabilities: Any) -> bool:
    """`capabilities` come from the client's `initialize`. An empty `elicitation` means form support."""
    if is_stateless(params):
        capabilities = get_nested(params, "_meta", types.CLIENT_CAPABILITIES_META_KEY)
    elicitation = get_nested(capabilities, "elicitation")
    return isinstance(elicitation, dict) and ("form" in elicitation or "url" not in elicitation)


def build_elicitation(decision: Decision, workspace: Workspace) -> Json:
    # The form has a field, because some clients accept an empty form without showing it.
    field = {"type": "boolean", "title": "Allow this call"}
    tool, subject = escape_control_characters(decision.call.tool), format_subject(decision.call, workspace)
    schema = {"type": "object", "properties": {"allow": field}, "required": ["allow"]}
    return {"message": f"Allow {tool}?\n{subject}\n{decision.reason}", "requestedSchema": schema}


def is_approval(response: Any) -> bool:
    return get_nested(response, "action") == "accept" and get_nested(response, "content", "allow") is True


class InputRounds:
    """Since protocol 2026-07-28, an elicitation is a result, and its response arrives in a retry of the call.

    Each pending round is valid for one retry of the identical call.
    """

    def __init__(self) -> None:
        # The call's `_ROUND_FIELDS` for the server, or None if the call is approved and the server is prompting.
        self._pending: dict[str, Json | None] = {}

    def start_round(self, call: ToolCall, params: Json, elicitation: Json) -> Json:
        state = uuid.uuid4().hex
        self._add_pending(state, call, {field: params[field] for field in _ROUND_FIELDS if field in params})
        request = {"method": METHOD, "params": elicitation}
        return {"resultType": "input_required", "inputRequests": {_INPUT_KEY: request}, "requestState": state}

    def carry_approval(self, call: ToolCall, result: Json) -> None:
        """Keep the approval for the retry of a call for which the server requests input of its own."""
        self._add_pending(result.get("requestState"), call, None)

    def finish_round(self, call: ToolCall, params: Json) -> tuple[bool, Json] | None:
        """For a retry, return whether the user approved, and the parameters for the server. Otherwise return None."""
        key = compute_fingerprint(str(params.get("requestState")), [call])
        if key not in self._pending:
            return None
        server_fields = self._pending.pop(key)
        if server_fields is None:
            return True, params
        other_params = {field: value for field, value in params.items() if field not in _ROUND_FIELDS}
        return is_approval(get_nested(params, "inputResponses", _INPUT_KEY)), other_params | server_fields

    def _add_pending(self, state: object, call: ToolCall, server_fields: Json | None) -> None:
        self._pending[compute_fingerprint(str(state), [call])] = server_fields
        if len(self._pending) > MAX_PENDING_ROUND_COUNT:
            del self._pending[next(iter(self._pending))]
