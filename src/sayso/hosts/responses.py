"""Turns a payload into a reply, for every host: when the hook returns a verdict, and when it defers to the host."""

import json
lazy from collections.abc import Callable

from sayso.display import escape_control_characters, format_excerpt
from sayso.effects.tools import KNOWN_TOOLS
from sayso.gate import Gate
from sayso.hosts import load_host
from sayso.hosts.projects import find_project, has_settings
from sayso.hosts.protocol import LAUNCHER_PATH, SELF_APPROVAL_REASON, HookEvent, PayloadError
from sayso.locations import Locations
from sayso.model import Basis, Decision, FindingCode, Mode, ToolCall, Verdict
from sayso.session.store import SessionError
from sayso.workspace import is_within
lazy from sayso.hosts.agent_context import record_compaction, take_context
lazy from sayso.hosts.approval_store import ApprovalStore, compute_fingerprint
lazy from sayso.hosts.protocol import Host, Json
lazy from sayso.session.audit import record_decision
lazy from sayso.session.store import Store

type GateFactory = Callable[[Host, HookEvent], Gate]
type HookVerdict = tuple[Verdict | None, str]  # the verdict, or None to defer to the host, and the reason

MAX_REASON_LENGTH = 2000

_ALLOW, _ASK, _DENY = Verdict.ALLOW, Verdict.ASK, Verdict.DENY
_STRICTNESS_ORDER = (_ALLOW, None, _ASK, _DENY)


def create_gate(host: Host, event: HookEvent) -> Gate:
    """Return a gate for the event's project and session, with its state on disk."""
    project, *other_directories = event.directories or (event.cwd,)
    if not (host.reports_project and event.directories):
        project = find_project(project, Locations().home)
    session_id, filters = event.session_id or None, host.filters_searches
    return Gate(project, Mode.MANUAL, session_id=session_id, add_dirs=other_directories, filters_searches=filters)


def handle_payload(
    host: Host,
    payload: object,
    pinned_mode: Mode | None = None,
    gate_factory: GateFactory = create_gate,
    entry_id: str = "",
    notice_store: Store | None = None,
) -> Json:
    """Return the reply to `payload`. It never raises. With a `pinned_mode`, sayso decides every call.

    `entry_id` distinguishes this hook entry from another that receives the same calls. `notice_store` records whether
    the agent has the notice about restrictions, in place of the session's files.
    """
    try:
        if not isinstance(payload, dict):
            raise PayloadError("it is not a JSON object")
        sender = host.detect_sender(payload)
        event = _create_event(sender, payload)
        if event.kind == "other":
            return sender.format_reply(event, None, "")
        sender.parse_event(payload, event)
        gate = gate_factory(sender, event)
        if sender is not host and _has_own_hook(sender, gate):
            return sender.format_reply(event, None, "")
        gate.mode = Mode.PLAN if event.mode is Mode.PLAN else pinned_mode or event.mode or Mode.MANUAL
        if event.kind in ("call", "request"):
            verdict, reason = _EventHandler(sender, event, gate, pinned_mode is not None, entry_id).decide_event()
            label = f"sayso ({gate.mode.replace('default', 'manual')} mode)" if pinned_mode else "sayso"
            return sender.format_reply(event, verdict, _format_reason(label, reason) if verdict else "")
        _record_event(sender, event, gate)
        if event.kind == "compaction":
            record_compaction(event, gate, notice_store)
        elif event.name in sender.context_events and (context := take_context(event, gate, notice_store)):
            return sender.format_context(event, context)
        return sender.format_reply(event, None, "")
    except PayloadError as error:
        cause = f"the payload is not one that {host.title} is known to send: {error}"
    except FileNotFoundError as error:
        cause = f"{error.filename or 'the working directory'} no longer exists"
    except SessionError as error:
        cause = str(error).removesuffix(".")
    except Exception as error:
        cause = f"it failed with {error!r}"
    decision = Decision(_DENY, cause, Basis.FAILURE, (), (), Mode.MANUAL, ToolCall("", {}, ""))
    record_decision(decision, host=host.name, session_id=None, project="", locations=Locations())
    return fail_closed(host, payload, cause)


def handle_claude_payload(payload: object, gate: Gate | None = None, pinned_mode: Mode | None = None) -> Json:
    """Handle a Claude Code payload. A long-lived caller passes the session's `gate`, whose mode is then updated."""
    return handle_payload(load_host("claude"), payload, pinned_mode, create_gate if gate is None else lambda *_: gate)


def fail_closed(host: Host, payload: object, cause: str) -> Json:
    """Return the reply for a failed check: ask if the host is certain to enforce it, and otherwise deny."""
    event, verdict = HookEvent(next(iter(host.events)), "call"), _DENY
    try:
        if isinstance(payload, dict):
            host = host.detect_sender(payload)
            event = HookEvent(next(iter(host.events)), "call")  # the fallback if the next line raises
            event = _create_event(host, payload)
            host.parse_event(payload, event)
            if event.mode is not Mode.DONT_ASK and host.can_ask(event, None):
                verdict = _ASK
    except Exception:
        verdict = _DENY
    reason = f"{cause}. Run `sayso doctor`."
    if event.kind in ("call", "request"):
        return host.format_reply(event, verdict, _format_reason("sayso could not check this call", reason))
    return host.format_reply(event, None, _format_reason("sayso could not record this event", reason))


def select_hook_verdict(decision: Decision, is_pinned: bool, host_mode: Mode | None = None) -> Verdict | None:
    """Return None to defer to the host, whose flags and recent approvals a hook cannot see."""
    if decision.basis is Basis.HAZARD and host_mode is Mode.AUTO:
        return _ASK  # the host's classifier may have found an authorization that sayso missed
    return decision.verdict if is_pinned or decision.basis not in (Basis.UNAPPROVED, Basis.MODE) else None


class _EventHandler:
    """Decides an event's calls, and combines the decisions into one verdict that the host enforces."""

    __slots__ = ("host", "event", "gate", "is_pinned", "entry_id")

    def __init__(self, host: Host, event: HookEvent, gate: Gate, is_pinned: bool, entry_id: str) -> None:
        self.host = host
        self.event = event
        self.gate = gate
        self.is_pinned = is_pinned
        self.entry_id = entry_id

    def decide_event(self) -> HookVerdict:
        host, event, gate = self.host, self.event, self.gate
        decisions, verdicts = [], []
        for call in event.calls:
            decisions.append(self._decide_call(call))
            verdicts.append(self._select_verdict(decisions[-1]))
            if verdicts[-1][0] is _DENY:
                break
        if not decisions:
            return None, ""
        verdict, reason = max(verdicts, key=lambda pair: _STRICTNESS_ORDER.index(pair[0]))
        if verdict is _ASK and event.kind == "call":
            verdict, reason = self._request_approval(decisions, reason)
        if verdict is _ALLOW and host.has_unreadable_policy(gate.settings):
            verdict = None
        may_prompt = verdict is None or (verdict is _ALLOW and not host.can_skip_prompt(event))
        if may_prompt and all(map(_is_only_registration, decisions)):
            # The restriction is already recorded, so skipping the command avoids the host's prompt and loses nothing.
            verdict, reason = _DENY, f"{reason} This is not an error: the command does not need to run."
        if event.kind == "request":  # the preceding "call" event has been decided, counted and logged
            return verdict if verdict is _ALLOW else None, reason
        for decision in decisions:
            record_decision(
                decision,
                host=host.name,
                session_id=gate.session_id,
                project=gate.project,
                locations=gate.locations,
                answer=verdict or "none",
            )
        return verdict, reason

    def _decide_call(self, call: ToolCall) -> Decision:
        host, gate = self.host, self.gate
        decision = (gate.check if self.event.kind == "call" else gate.preview)(call.tool, call.input, call.cwd)
        if host.reports_project or decision.verdict is _DENY or is_within(decision.call.cwd, gate.project):
            return decision
        # A call that runs in another project is also subject to that project's deny and ask rules.
        other_project = find_project(decision.call.cwd, gate.locations.home)
        if not has_settings(other_project):
            return decision
        other_gate = Gate(other_project, Mode.MANUAL, trusted=False, filters_searches=host.filters_searches)
        other_decision = other_gate.preview(call.tool, call.input, call.cwd)
        return other_decision if other_decision.basis is Basis.RULE else decision

    def _select_verdict(self, decision: Decision) -> HookVerdict:
        event, gate, call = self.event, self.gate, decision.call
        if any(entry.command.startswith("sayso") and "approve" in entry.argv[1:2] for entry in decision.parts):
            return _DENY, SELF_APPROVAL_REASON
        is_pinned = self.is_pinned and call.tool not in self.host.host_managed_tools
        verdict, reason = select_hook_verdict(decision, is_pinned, event.mode), decision.reason
        if verdict is _ALLOW and call.input.get("dangerouslyDisableSandbox"):
            return None, ""  # a command that is safe inside the host's sandbox may be unsafe outside it
        if verdict is _ASK and decision.findings[0].ground is FindingCode.NEEDS_USER:
            return None, ""  # the tool prompts the user itself
        if event.unrecognized and verdict in (None, _ALLOW) and not self._is_unknown_tool_covered(decision):
            verdict = _ASK
            reason = f"sayso does not know {event.unrecognized}, so it cannot tell what this call may do."
        if verdict is _ASK and (event.mode is Mode.DONT_ASK or gate.settings.never_prompts or not gate.can_prompt):
            return _DENY, f"{reason} That needs approval, and this session never prompts."
        return verdict, reason

    def _is_unknown_tool_covered(self, decision: Decision) -> bool:
        """Return whether an allow rule covers an unknown tool, or the host checks it in a known, unpinned mode."""
        if decision.call.tool in KNOWN_TOOLS:
            return False
        is_checked_by_host = self.host.checks_unknown_tools and self.event.mode is not None and not self.is_pinned
        return is_checked_by_host or decision.findings[0].ground is FindingCode.ALLOW_RULE

    def _request_approval(self, decisions: list[Decision], reason: str) -> HookVerdict:
        """Prompt through the host if it can ask, and otherwise through `sayso approve`."""
        host, event, gate = self.host, self.event, self.gate
        try:
            if all(host.can_ask(event, None if entry.basis is Basis.FAILURE else entry) for entry in decisions):
                gate.record_asked_call(_get_call_id(host, event))
                return _ASK, reason
        except OSError:
            return _ASK, reason  # an unrecorded approval grants nothing later
        fingerprint = compute_fingerprint(host.name, event.calls)
        try:
            approval_id = ApprovalStore(gate.locations).add_pending(fingerprint, host.name, decisions, self.entry_id)
            if not approval_id:
                gate.record_asked_call(event.call_id or fingerprint)
                return _ALLOW, "The user approved this call."
        except OSError as error:
            return _DENY, f"{reason} It needs approval, which cannot be recorded: {error}."
        return _DENY, (
            f"{reason[: MAX_REASON_LENGTH - 300]} It needs the user's approval, which {host.title} cannot ask for here."
            f" Ask the user to run `sayso approve {approval_id}` in another terminal, then repeat exactly this call."
        )


def _is_only_registration(decision: Decision) -> bool:
    return {finding.ground for finding in decision.findings} == {FindingCode.REGISTRATION}


def _create_event(host: Host, payload: Json) -> HookEvent:
    name = host.get_event_name(payload)
    if name not in host.events:
        raise PayloadError(f"there is no event {format_excerpt(name, 40)}")
    return HookEvent(name, host.events[name])


def _get_call_id(host: Host, event: HookEvent) -> str:
    return event.call_id or compute_fingerprint(host.name, event.calls)


def _record_event(host: Host, event: HookEvent, gate: Gate) -> None:
    for text, source in event.prompts:
        gate.note_prompt(text, source)
    is_approved = bool(event.calls) and not event.may_be_rejection and gate.was_asked(_get_call_id(host, event))
    for call in event.calls:
        gate.note_result(call.tool, call.input, event.output, call.cwd, is_approved, succeeded=event.succeeded)


def _has_own_hook(host: Host, gate: Gate) -> bool:
    """Return whether `host`, which also loads Claude Code's hooks, has sayso's hook in its own configuration."""
    paths = host.get_config_files(gate.locations, gate.project)
    # A project's file, which the host may not trust, cannot replace the user's hook.
    return any(_is_hook_active(host, paths[scope]) for scope in ("user", host.claude_hook_scope))


def _is_hook_active(host: Host, path: str) -> bool:
    """Parse `path` as strict JSON, because a host may skip all hooks in a file with any syntax error."""
    try:
        with open(path, encoding="utf-8") as file:
            config = json.load(file)
        return LAUNCHER_PATH in str(config["hooks"][next(iter(host.events))]) and not config.get("disableAllHooks")
    except OSError, ValueError, LookupError, TypeError:
        return False


def _format_reason(label: str, reason: str) -> str:
    text = escape_control_characters(reason[:MAX_REASON_LENGTH])
    return text if text.startswith(label + " ") else f"{label}: {text}"
