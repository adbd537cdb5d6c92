"""Gate operations shared by the integrations: decide and log a call, recheck it, and record prompts and results."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sayso.gate import Gate
from sayso.model import Basis, Decision, Finding, FindingCode, ToolCall, Verdict
from sayso.policy.decision import make_decision
from sayso.session import audit

type ExceptionTypes = tuple[type[Exception], ...]


class Message(NamedTuple):
    """`role` is "user", "agent", "tool", or "host" for text that a program inserted as a user message."""

    role: str
    text: str = ""


class Bridge:
    """Wraps a gate. `host` is the name in the audit log, and `source` is the author of that host's prompts."""

    def __init__(self, gate: Gate, host: str, source: str = "user") -> None:
        self.gate = gate
        self.host = host
        self._source = source
        self._has_history = gate.session_id is not None

    def build_call(self, tool: str, input: Mapping[str, Any]) -> ToolCall:
        return ToolCall(tool, input, self.gate.project)

    def decide_call(self, call: ToolCall, ask_reason: str = "") -> Decision:
        """Check and log a new call. `ask_reason` is the host's own reason to prompt, if it has one."""
        decision = self.gate.check(call.tool, call.input, call.cwd)
        if decision and ask_reason:
            decision = self.require_user_approval(decision, ask_reason)
        return self.log_decision(decision)

    def require_user_approval(self, decision: Decision, reason: str) -> Decision:
        can_prompt = self.gate.can_prompt and not self.gate.settings.never_prompts
        findings = [Finding(FindingCode.NEEDS_USER, reason)]
        return make_decision(decision.call, decision.parts, findings, decision.mode, can_prompt)

    def recheck_approved_call(self, call: ToolCall) -> str:
        """Return a denial message, or "". The call or the policy may have changed while the user was prompted."""
        decision = self.gate.preview(call.tool, call.input, call.cwd)
        is_denied = decision.verdict is Verdict.DENY and decision.basis is not Basis.HAZARD
        return format_denial(self.log_decision(decision)) if is_denied else ""

    def log_decision(self, decision: Decision) -> Decision:
        gate = self.gate
        audit.record_decision(
            decision, host=self.host, session_id=gate.session_id, project=gate.project, locations=gate.locations
        )
        return decision

    def record_result(self, call: ToolCall, output: object, approved: bool, succeeded: bool | None = None) -> None:
        self.gate.note_result(call.tool, call.input, output, call.cwd, approved, succeeded=succeeded)

    @contextmanager
    def record_failures(self, call: ToolCall, approved: bool, interrupt_types: ExceptionTypes) -> Iterator[None]:
        """Record an exception as a failed result, since the model may see it. `interrupt_types` only suspend a call."""
        try:
            yield
        except interrupt_types:
            raise
        except Exception as error:
            self.record_result(call, str(error), approved, succeeded=False)
            raise

    def record_prompts(self, conversation: Sequence[Message]) -> None:
        """Record the prompts that start a run, and the earlier ones if the gate does not have them.

        Raises SessionError, so that a run does not start without its restrictions.
        """
        reply_indexes = (index for index, (role, _) in enumerate(conversation) if role in ("agent", "tool"))
        run_start = max(reply_indexes, default=-1) + 1
        previous_role = ""
        for index, (role, text) in enumerate(conversation):
            if text and role in ("user", "host") and (index >= run_start or not self._has_history):
                # Frameworks pass the attachments of a tool result as a user message.
                is_attachment = previous_role == "tool" and index < run_start
                self.gate.note_prompt(text, self._source if role == "user" and not is_attachment else "host")
            previous_role = previous_role if role in ("user", "host") else role
        self._has_history = True


def format_denial(decision: Decision) -> str:
    """Return the message that the model receives in place of a result."""
    return f"sayso denied this call. {decision.reason}"
