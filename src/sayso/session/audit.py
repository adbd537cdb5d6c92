"""Appends one record per decision to the audit log. Every hook imports this, so reading is in `audit_reader`."""

import json
import os
import time
lazy from typing import Any

from sayso.model import EffectKind, Verdict
from sayso.secrets import MASK, is_secret_name, mask_quotations, mask_secrets
from sayso.settings.options import OptionsError, read_options
lazy from sayso.locations import Locations
lazy from sayso.model import Decision, Finding
lazy from sayso.storage import lock_file

FORMAT_VERSION = 1
ERROR_ANSWER = "error"  # marks an entry that records an error after a call, not a decision
DEFAULT_MAX_BYTES = 20 * 1024 * 1024

_MAX_TEXT_LENGTH = 4000
_MAX_FINDING_COUNT = 5
_DELIMITER_TRANSLATION = str.maketrans(";|&<>)", "      ", "'\"\\")  # operators end a heredoc delimiter
# The fields that identify a call's subject. Any other string could be file contents, and is omitted.
_LOGGED_FIELDS = frozenset(
    "command file_path filePath notebook_path path pattern glob url query skill subagent_type model isolation".split()  # noqa: SIM905
)


def get_log_paths(locations: Locations) -> tuple[str, str]:
    """Return the paths of the rotated log file and the current one."""
    return locations.state + "/audit.1.jsonl", locations.state + "/audit.jsonl"


def record_decision(
    decision: Decision, *, host: str, session_id: str | None, project: str, locations: Locations, answer: str = ""
) -> None:
    """Log `decision` without ever raising. `answer` is the reply to the host, if it differs from the verdict."""
    try:
        try:
            options = read_options(locations, "audit")
        except OptionsError:
            options = {}
        if options.get("enabled") is not False:
            entry = {
                "format": FORMAT_VERSION,
                "id": os.urandom(4).hex(),
                "time": round(time.time(), 3),
                "host": host,
                "session": (session_id or "")[:200],
                "project": project,
                "answer": answer or decision.verdict,
                **serialize_decision(decision),
            }
            max_bytes = options["max_bytes"] if type(options.get("max_bytes")) is int else None
            _append_record(json.dumps(entry, separators=(",", ":")), locations, max_bytes)
    except Exception:
        return  # a full disk must not change a decision


def serialize_decision(decision: Decision) -> dict[str, Any]:
    """Return a record of bounded size for storage or display, with secrets masked and no file contents."""
    call = decision.call
    fields: dict[str, Any] = {}
    texts = []
    is_partial = False
    for name, value in list(call.input.items())[:40]:
        if isinstance(value, str) and name in _LOGGED_FIELDS:
            text = _strip_heredoc_bodies(value) if name == "command" and _may_write_heredoc(decision) else value
            texts.append(value[: 2 * _MAX_TEXT_LENGTH])
            fields[name] = mask_secrets(text, _MAX_TEXT_LENGTH)
            is_partial = is_partial or text != value or len(text) > _MAX_TEXT_LENGTH
        elif isinstance(value, (bool, int)):
            fields[str(name)[:80]] = MASK if is_secret_name(str(name)) else value
    source = "\n".join(texts)
    relevant_findings = [finding for finding in decision.findings if finding.verdict != Verdict.ALLOW or finding.rule]
    return {
        "cwd": call.cwd[:_MAX_TEXT_LENGTH],
        "tool": call.tool[:200],
        "input": fields,
        "partial": is_partial,
        "mode": decision.mode,
        "verdict": decision.verdict,
        "basis": decision.basis,
        "reason": mask_quotations(decision.reason[:_MAX_TEXT_LENGTH], source),
        "findings": list(map(_serialize_finding, relevant_findings[:_MAX_FINDING_COUNT] or decision.findings[:1])),
    }


def _serialize_finding(finding: Finding) -> dict[str, Any]:
    fields: dict[str, Any] = {"ground": finding.ground, "verdict": finding.verdict}
    if finding.part is not None:
        fields["part"] = mask_secrets(finding.part.text.partition("\n")[0], 200)
    if finding.rule is not None:
        fields |= {"rule": mask_secrets(finding.rule.text, 200), "source": finding.rule.location}
    return fields


def _may_write_heredoc(decision: Decision) -> bool:
    """Return whether a heredoc in the command could be the contents of a file."""
    invocations = decision.parts
    has_write = any(effect.kind is EffectKind.WRITE for invocation in invocations for effect in invocation.effects)
    return not invocations or (has_write and any(invocation.stdin for invocation in invocations))


def _strip_heredoc_bodies(command: str) -> str:
    if "<<" not in command:
        return command
    lines: list[str] = []
    delimiters: list[str] = []
    for line in command.split("\n"):
        if not delimiters:
            lines.append(line)
            for remainder in line.replace("<<<", "").split("<<")[1:]:
                delimiters += remainder.removeprefix("-").translate(_DELIMITER_TRANSLATION).split()[:1]
        elif line.strip() == delimiters[0]:
            lines.append(line)
            del delimiters[0]
    return "\n".join(lines)


def _append_record(line: str, locations: Locations, max_bytes: int | None) -> None:
    """Use a single write in append mode, which the kernel does not interleave with other writers."""
    rotated_path, path = get_log_paths(locations)
    if not os.access(locations.state, os.F_OK):
        os.makedirs(locations.state, 0o700, exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK | os.O_NOFOLLOW, 0o600)
    try:
        os.write(descriptor, (line + "\n").encode())
        status = os.fstat(descriptor)
        if status.st_size > (max_bytes or DEFAULT_MAX_BYTES) // 2:
            # Several writers can find the file full, but only the first may rotate it.
            with lock_file(descriptor, timeout=0):
                if os.stat(path).st_ino == status.st_ino:
                    os.replace(path, rotated_path)
    finally:
        os.close(descriptor)
