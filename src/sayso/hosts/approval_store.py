"""One-time approvals, for hosts that cannot prompt.

Each is a file in the state directory, named FINGERPRINT.STATUS. A call consumes an approval by creating a marker file
with O_EXCL, so only one of two concurrent calls succeeds.
"""

import json
import os
import time

# hashlib would load OpenSSL.
from _blake2 import blake2b
lazy from collections.abc import Sequence
lazy from typing import Any

from sayso.effects.tools import KNOWN_TOOLS
from sayso.secrets import mask_secrets
from sayso.session.audit import serialize_decision
lazy from sayso.locations import Locations
lazy from sayso.model import Decision, ToolCall

FORMAT = 1
ID_LENGTH = 12
LIFETIME_SECONDS = frozendict(waiting=3600, approved=600)  # seconds
MAX_ARGUMENTS_LENGTH = 4000
MAX_RECORDED_CALL_COUNT = 50

_CONTENT_FIELDS = frozenset(("content", "new_string", "edits", "new_source"))  # never stored: may contain secrets


def compute_fingerprint(namespace: str, calls: Sequence[ToolCall]) -> str:
    """Return a hash that identifies exactly `calls`, ignoring the description of a Bash call."""
    identities = [
        (call.tool, call.cwd, {**call.input, "description": ""} if call.tool == "Bash" else call.input)
        for call in calls
    ]
    return blake2b(json.dumps([namespace, identities], sort_keys=True).encode(), digest_size=20).hexdigest()


class ApprovalStore:
    __slots__ = ("_directory",)

    def __init__(self, locations: Locations) -> None:
        self._directory = locations.state + "/approvals"

    def add_pending(self, fingerprint: str, host: str, decisions: Sequence[Decision], entry_id: str = "") -> str:
        """Return the id under which the call is now pending, or "" if it consumed an approval. Raises OSError.

        A host with two hook entries sends each call to both, so each `entry_id` can consume the approval once.
        """
        if self._consume_approval(fingerprint, entry_id):
            return ""
        os.makedirs(self._directory, 0o700, exist_ok=True)
        self._prune_expired()
        calls = [_serialize_pending_call(decision) for decision in decisions[:MAX_RECORDED_CALL_COUNT]]
        # The write need not be atomic: the file only describes the call, and a retry rewrites it.
        descriptor = os.open(self._get_path(fingerprint, "waiting"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with open(descriptor, "wb") as file:
            file.write(json.dumps({"format": FORMAT, "host": host, "calls": calls, "count": len(decisions)}).encode())
        return fingerprint[:ID_LENGTH]

    def list_pending(self) -> dict[str, dict[str, Any]]:
        """Return the pending calls by fingerprint, oldest first."""
        pending = []
        for name in self._prune_expired():
            fingerprint, _, status = name.partition(".")
            if status == "waiting":
                try:
                    with open(self._get_path(fingerprint, status), "rb") as file:
                        record = json.load(file)
                        if record["format"] == FORMAT:
                            pending.append((os.fstat(file.fileno()).st_mtime, fingerprint, record))
                except OSError, ValueError, KeyError, TypeError:
                    continue
        return {fingerprint: record for _, fingerprint, record in sorted(pending)}

    def approve_pending(self, fingerprint: str) -> None:
        """Raises OSError."""
        for name in sorted(self._prune_expired()):  # delete an earlier approval before its "used" markers
            if name.startswith((f"{fingerprint}.approved", f"{fingerprint}.used")):
                os.unlink(f"{self._directory}/{name}")
        os.utime(self._get_path(fingerprint, "waiting"))
        os.rename(self._get_path(fingerprint, "waiting"), self._get_path(fingerprint, "approved"))

    def _consume_approval(self, fingerprint: str, entry_id: str) -> bool:
        if not _is_unexpired(self._get_path(fingerprint, "approved"), "approved"):
            return False
        marker_path = self._get_path(fingerprint, f"used-{entry_id}")
        try:
            os.close(os.open(marker_path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            return False
        return True

    def _get_path(self, fingerprint: str, status: str) -> str:
        return f"{self._directory}/{fingerprint}.{status}"

    def _prune_expired(self) -> list[str]:
        """Delete the expired files, and return the names of the rest."""
        remaining_names = []
        for name in os.listdir(self._directory) if os.path.isdir(self._directory) else ():
            if _is_unexpired(path := f"{self._directory}/{name}", name.partition(".")[2]):
                remaining_names.append(name)
                continue
            try:
                os.unlink(path)
            except OSError:
                continue
        return remaining_names


def _serialize_pending_call(decision: Decision) -> dict[str, Any]:
    """Return the audit log's record, with all arguments of an unknown tool, which the user needs to see."""
    record = serialize_decision(decision)
    if decision.call.tool not in KNOWN_TOOLS:
        arguments = json.dumps(dict(decision.call.input), ensure_ascii=False, default=str)
        record["input"] = {"json": mask_secrets(arguments, MAX_ARGUMENTS_LENGTH)}
        record["partial"] = len(arguments) > MAX_ARGUMENTS_LENGTH
    elif not _CONTENT_FIELDS.isdisjoint(decision.call.input):
        record["partial"] = True
    return record


def _is_unexpired(path: str, status: str) -> bool:
    try:
        return -5 < time.time() - os.stat(path).st_mtime < LIFETIME_SECONDS.get(status, LIFETIME_SECONDS["approved"])
    except OSError:
        return False
