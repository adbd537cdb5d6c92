"""The server's open sessions. Their state is on disk, so an evicted session is restored by its next request."""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from sayso.gate import Gate
from sayso.hosts.protocol import DECISION_TIMEOUT_SECONDS
from sayso.locations import Locations
from sayso.session.store import DirectoryStore


class BusyError(Exception):
    """The pool is full, or a request timed out."""


@dataclass
class Session:
    gate: Gate | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    request_count: int = 0


class SessionPool:
    """Runs each session's requests in order on a worker thread, so that a slow one blocks no other session."""

    def __init__(self, max_session_count: int, timeout: float = DECISION_TIMEOUT_SECONDS) -> None:
        self._max_session_count = max_session_count
        self._timeout = timeout
        self._sessions: dict[Hashable, Session] = {}  # least recently used first
        self._executor = ThreadPoolExecutor(max_session_count)
        self._tasks: set[asyncio.Task[object]] = set()

    def __len__(self) -> int:
        return len(self._sessions)

    async def run_request[Result](self, key: Hashable, handler: Callable[[Session], Result]) -> Result:
        """Raises BusyError. A handler that times out still finishes, so that a restriction is not lost."""
        session = self._acquire_session(key)
        task = asyncio.create_task(self._run_locked(session, handler))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        await asyncio.wait([task], timeout=self._timeout)
        if not task.done():
            raise BusyError(f"no answer was reached within {self._timeout:g} seconds")
        return task.result()

    def _acquire_session(self, key: Hashable) -> Session:
        if key not in self._sessions and len(self._sessions) >= self._max_session_count:
            idle_key = next((key for key, session in self._sessions.items() if not session.request_count), None)
            if idle_key is None:
                raise BusyError(f"all {self._max_session_count} sessions are busy")
            del self._sessions[idle_key]
        self._sessions[key] = session = self._sessions.pop(key, None) or Session()
        session.request_count += 1
        return session

    async def _run_locked[Result](self, session: Session, handler: Callable[[Session], Result]) -> Result:
        try:
            async with session.lock:
                return await asyncio.get_running_loop().run_in_executor(self._executor, handler, session)
        finally:
            session.request_count -= 1


def load_session_project(session_id: str) -> str:
    """Return the project in which the session started, or "" for a new session. Raises SessionError."""
    return str(DirectoryStore(Locations(), session_id).load_document("start").get("project", "")) if session_id else ""
