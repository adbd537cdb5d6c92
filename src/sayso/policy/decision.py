"""Reduces the findings on a call to its decision."""

lazy from collections.abc import Sequence

from sayso.model import Basis, Decision, Finding, FindingCode, Mode, Verdict
from sayso.policy.modes import get_mode_column
lazy from sayso.model import Invocation, ToolCall

_MODE_LABELS = frozendict({Mode.ACCEPT_EDITS: "acceptEdits", Mode.AUTO: "Auto", Mode.BYPASS: "Bypass"})
_SELF_EXPLAINING_CODES = (FindingCode.ROUTINE, FindingCode.SANDBOXED, FindingCode.SUBAGENT, FindingCode.PLAN_FILE)


def make_decision(
    call: ToolCall, invocations: Sequence[Invocation], findings: Sequence[Finding], mode: Mode, can_prompt: bool = True
) -> Decision:
    """The decision has copies of `findings` that carry their verdicts, the deciding one first."""
    column = get_mode_column(mode)
    findings = findings or [Finding(FindingCode.READ_ONLY, "The call does nothing.")]
    ranked = [finding.with_verdict(column[finding.ground].verdict) for finding in findings]
    if len(ranked) > 1:
        ranked.sort(key=lambda finding: column[finding.ground].rank)
    deciding = ranked[0]
    cell = column[deciding.ground]
    verdict, reason = cell.verdict, deciding.message
    if verdict is Verdict.ALLOW:
        if deciding.ground is FindingCode.READ_ONLY and len(ranked) > 1:
            reason = "Every part is read-only and stays in the workspace."
        elif cell.basis is Basis.MODE and deciding.ground not in _SELF_EXPLAINING_CODES:
            reason = f"{reason.replace(', and no rule allows it', '')} {_MODE_LABELS[mode]} mode allows that."
    elif not cell.is_always_denied and (verdict is Verdict.DENY or not can_prompt):
        verdict, reason = Verdict.DENY, f"{reason} That needs approval, and this session never prompts."
    elif deciding.advice:
        reason = f"{reason} {deciding.advice}"
    # A restriction is registered whatever the verdict on the rest of the call, so the agent must always be told.
    for finding in ranked[1:]:
        if finding.ground is FindingCode.REGISTRATION:
            reason = f"{reason} {finding.message}"
    return Decision(verdict, reason, cell.basis, ranked, invocations, mode, call)
