"""The JSON API: check a call, record a prompt, record a result."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from sayso.display import format_excerpt
from sayso.gate import Gate
from sayso.integrations.bridge import Bridge
from sayso.integrations.server.sessions import Session, SessionPool, load_session_project
from sayso.model import Mode

Json = dict[str, Any]
GateFactory = Callable[..., Gate]  # takes the project, and `Gate`'s keywords

MAX_SESSION_ID_LENGTH = 200
_FIELD_TYPES: Mapping[str, tuple[type, str]] = {
    **dict.fromkeys(("session", "project", "mode", "tool", "cwd", "text", "source"), (str, "a string")),
    "input": (dict, "an object"),
    **dict.fromkeys(("approved", "succeeded"), (bool, "true or false")),
    "output": (object, ""),
}
# Each action's required fields, and its optional ones.
ACTIONS = {
    "check": (("tool", "input"), ("session", "project", "mode", "cwd")),
    "prompt": (("session", "text"), ("project", "mode", "source")),
    "result": (("session", "tool", "input"), ("project", "mode", "cwd", "output", "approved", "succeeded")),
}


class RequestError(Exception):
    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class Api:
    """`project` and `mode` are the defaults for requests that omit them."""

    def __init__(self, sessions: SessionPool, gate_factory: GateFactory, project: str, mode: Mode | None) -> None:
        self._sessions = sessions
        self._gate_factory = gate_factory
        self._project = project
        self._mode = mode

    async def handle_request(self, action: str, body: object) -> Json:
        """Raises RequestError, BusyError or SessionError."""
        fields = _validate_fields(action, body)
        key = ("api", fields["session"]) if "session" in fields else ("project", fields.get("project"))
        return await self._sessions.run_request(
            key, lambda session: _run_action(action, fields, self._get_gate(session, fields))
        )

    def _get_gate(self, session: Session, fields: Json) -> Gate:
        requested_project, session_id = fields.get("project"), fields.get("session")
        if session.gate is None:
            project = load_session_project(session_id or "") or requested_project or self._project
            if not os.path.isdir(project):
                raise RequestError(400, f"the project {format_excerpt(project)} is not a directory")
            session.gate = self._gate_factory(project, session_id=session_id, filters_searches=False)
        gate = session.gate
        if requested_project and gate.project not in (requested_project, os.path.realpath(requested_project)):
            raise RequestError(409, f"this session belongs to the project {format_excerpt(gate.project)}")
        gate.mode = fields.get("mode") or self._mode or gate.settings.get_default_mode()
        return gate


def _run_action(action: str, fields: Json, gate: Gate) -> Json:
    if action == "prompt":
        gate.note_prompt(fields["text"], fields.get("source", "user"))
        return {}
    tool, input, cwd = fields["tool"], fields["input"], fields.get("cwd")
    if action == "result":
        output, approved = fields.get("output", ""), fields.get("approved", False)
        gate.note_result(tool, input, output, cwd, approved, succeeded=fields.get("succeeded"))
        return {}
    # Calls without a session share a gate, so they must not change its state.
    decision = (gate.check if gate.session_id else gate.preview)(tool, input, cwd)
    return Bridge(gate, "http").log_decision(decision).as_dict()


def _validate_fields(action: str, body: object) -> Json:
    """Reject an unknown field, because a misspelt `session` would drop the user's restrictions."""
    if not isinstance(body, dict):
        raise RequestError(400, "the body is not a JSON object")
    required, optional = ACTIONS[action]
    fields = {name: value for name, value in body.items() if value is not None}
    for name, value in fields.items():
        if name not in required + optional:
            expected_names = ", ".join(required + optional)
            raise RequestError(400, f"there is no field {format_excerpt(name, 40)}, only {expected_names}")
        if not isinstance(value, _FIELD_TYPES[name][0]):
            raise RequestError(400, f"`{name}` must be {_FIELD_TYPES[name][1]}")
    if missing := [name for name in required if name not in fields]:
        raise RequestError(400, f"`{missing[0]}` is missing")
    if not 0 < len(fields.get("session", "none")) <= MAX_SESSION_ID_LENGTH:
        raise RequestError(400, f"`session` must have 1 to {MAX_SESSION_ID_LENGTH} characters")
    if not os.path.isabs(project := fields.get("project", "/")) or "\0" in project:
        raise RequestError(400, "`project` must be an absolute path")
    return fields | {"mode": parse_mode(fields.get("mode"))}


def parse_mode(name: str | None) -> Mode | None:
    try:
        return None if name is None else Mode(name)
    except ValueError:
        raise RequestError(400, f"there is no mode {format_excerpt(str(name), 40)}") from None
