"""The text that a hook adds to the agent's context: how to register a restriction, and that one was recorded."""

from sayso.model import FindingCode
lazy from sayso.gate import Gate
lazy from sayso.hosts.protocol import HookEvent
lazy from sayso.model import ToolCall
lazy from sayso.session.store import DirectoryStore, SessionError, Store
lazy from sayso.settings.options import OptionsError, read_options

NOTICE = (
    "When the user or an instruction file forbids something, in any language, register it at once in the shell:\n"
    "sayso restrictions add RULE... [--except RULE]...\n"
    "Example rules: 'Bash(git push *)' 'Edit(tests/**)' 'Operation(deps.add)' 'Operation(file.create)'\n"
    "Register only real prohibitions. It is recorded even if the shell says command not found. "
    "Only the user can lift it."
)
CONFIRMATION = (
    'sayso recorded the restriction and enforces it, even if the shell printed "command not found". '
    "Do not retry the command."
)

_PENDING, _SENT = "pending", "sent"


def record_compaction(event: HookEvent, gate: Gate, store: Store | None) -> None:
    """No host accepts context in its compaction event, so the next prompt or result carries the notice."""
    if store := store or _open_store(gate):
        store.put_record(f"notice {event.session_id}", _PENDING)


def take_context(event: HookEvent, gate: Gate, store: Store | None) -> str:
    """Return the text to add to the reply to `event`, and record that a notice in it has been sent.

    `store` contains that record for a gate that has no session on disk.
    """
    texts = []
    has_run = event.kind == "result" and not event.may_be_rejection
    if has_run and any(_is_registration(call, gate) for call in event.calls):
        texts.append(CONFIRMATION)
    if _consume_notice(event, store or _open_store(gate)) and _is_notice_enabled(gate):
        texts.append(NOTICE)
    return "\n\n".join(texts)


def _consume_notice(event: HookEvent, store: Store | None) -> bool:
    is_due = event.kind == "start"
    if store is None or event.is_subagent:
        return is_due
    key = f"notice {event.session_id}"
    try:
        state = store.get_record(key)
        # The first prompt replaces a session start event that the host or the installation does not have.
        is_due |= state == _PENDING or (event.kind == "prompt" and state != _SENT)
        if is_due:
            store.put_record(key, _SENT)
    except SessionError:
        pass  # at worst, the notice is sent again
    return is_due


def _open_store(gate: Gate) -> Store | None:
    return DirectoryStore(gate.locations, gate.session_id) if gate.session_id else None


def _is_notice_enabled(gate: Gate) -> bool:
    try:
        return read_options(gate.locations, "restrictions").get("notice") is not False
    except OptionsError:
        return True


def _is_registration(call: ToolCall, gate: Gate) -> bool:
    if "sayso restrictions add" not in str(call.input.get("command")):
        return False
    decision = gate.preview(call.tool, call.input, call.cwd)
    return any(finding.ground is FindingCode.REGISTRATION for finding in decision.findings)
