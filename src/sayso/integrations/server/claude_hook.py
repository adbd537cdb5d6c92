"""Claude Code's HTTP hook: the command hook's replies, from a long-lived gate."""

import re
from pathlib import PurePath

from sayso.gate import Gate
from sayso.hosts.adapters.claude import HOST
from sayso.hosts.projects import find_project
from sayso.hosts.protocol import HookEvent, Host
from sayso.hosts.responses import handle_payload
from sayso.integrations.server.api import MAX_SESSION_ID_LENGTH, GateFactory, Json
from sayso.integrations.server.sessions import Session, SessionPool, load_session_project
from sayso.locations import Locations
from sayso.model import Mode


async def handle_hook_request(
    pool: SessionPool, factory: GateFactory, payload: object, pinned_mode: Mode | None
) -> Json:
    """Raises BusyError."""
    fields = payload if isinstance(payload, dict) else {}

    def handle_in_session(session: Session) -> Json:
        def get_gate(host: Host, event: HookEvent) -> Gate:
            if session.gate and session.gate.session_id == event.session_id:
                return session.gate
            project = _infer_project(event, str(fields.get("transcript_path")))
            session_id = event.session_id or None
            session.gate = factory(project, session_id=session_id, filters_searches=host.filters_searches)
            return session.gate

        return handle_payload(HOST, payload, pinned_mode, get_gate)

    key = ("hook", str(fields.get("session_id") or fields.get("sessionId"))[:MAX_SESSION_ID_LENGTH])
    return await pool.run_request(key, handle_in_session)


def _infer_project(event: HookEvent, transcript_path: str) -> str:
    """A payload has only the working directory, which changes. The transcript's directory encodes the project path."""
    encoded_project, cwd = PurePath(transcript_path).parent.name, PurePath(event.cwd)
    for directory in map(str, (cwd, *cwd.parents)):
        if re.sub("[^A-Za-z0-9]", "-", directory) == encoded_project:
            return directory
    return load_session_project(event.session_id) or find_project(event.cwd, Locations().home)
