"""Auto mode's entry points: evaluates a call, and counts the denials."""

lazy from collections.abc import Iterator, Sequence
lazy from functools import partial

from sayso.auto.context import DetectionContext, create_context
from sayso.auto.instruction_cache import list_accessed_paths, merge_instructions, refresh_instructions
from sayso.auto.traversal import Traversal
from sayso.display import escape_control_characters, format_excerpt
from sayso.model import Finding, FindingCode, Mode, Verdict
from sayso.policy.modes import get_mode_column
from sayso.session.keys import INSTRUCTIONS_DOCUMENT, DocumentUpdate, StateUpdate
lazy from sayso.auto.detections import HIGH, Uncertainty
lazy from sayso.auto.resolution import derive_approvals, resolve_detections
lazy from sayso.policy.context import EvaluationContext, ResolvedScript
lazy from sayso.session.denials import DenialHistory
lazy from sayso.session.state import SessionState


def has_changes(findings: Sequence[Finding]) -> bool:
    return any(finding.ground is not FindingCode.READ_ONLY for finding in findings)


def list_pending_findings(mode: Mode, findings: Sequence[Finding]) -> list[Finding]:
    """Return the findings that `mode` leaves to auto mode."""
    column = get_mode_column(mode)
    return [finding for finding in findings if column[finding.ground].needs_review]


def evaluate_call(
    evaluation: EvaluationContext, findings: list[Finding], state: SessionState
) -> tuple[list[Finding], Sequence[ResolvedScript], Sequence[StateUpdate]]:
    """Replace the pending findings, and add hazards and violations. Raises SessionError.

    Also return the scripts that the call runs, and the updates for the gate to apply.
    """
    context = create_context(evaluation, state, findings)
    traversal = _traverse_call(context)
    pending, is_paused = list_pending_findings(context.mode, findings), state.denials.is_paused()
    resolved = resolve_detections(context, traversal.detections, pending) if traversal.detections else []
    updates = context.state.document_updates  # the pending marks are only predictions
    if context.mode is Mode.PLAN and (resolved or not traversal.is_plan_safe):
        return findings, traversal.scripts, updates
    # Nothing clears the removal of a critical path: if it is not denied, it still asks.
    replaced = {finding for finding in pending if finding.ground is not FindingCode.CRITICAL_PATH}
    results = [*(finding for finding in findings if finding not in replaced), *resolved]
    stopped_invocations = {finding.part for finding in resolved}
    detected_invocations = {detection.top_invocation for detection in traversal.detections}
    for invocation in dict.fromkeys(finding.part for finding in pending):
        if is_paused and context.mode is Mode.AUTO:
            message = "Auto mode is paused after repeated blocks, so this call needs approval."
            results.append(Finding(FindingCode.PAUSED, message, invocation, advice="Approving it resumes auto mode."))
        elif invocation is not None and invocation not in stopped_invocations:
            is_cleared = invocation in detected_invocations
            predicate = "is covered by what the user said or approved" if is_cleared else "is routine work"
            finding = Finding(FindingCode.ROUTINE, f"{format_excerpt(invocation.text)} {predicate}.", invocation)
            results.insert(0 if is_cleared else len(results), finding)
    return results, traversal.scripts, updates


def derive_approval_updates(
    evaluation: EvaluationContext, findings: list[Finding], state: SessionState
) -> list[StateUpdate]:
    """Return the updates that record the user's approval of a call."""
    context = create_context(evaluation, state, findings)
    approvals = derive_approvals(context, _traverse_call(context).detections)
    return [*context.state.document_updates, *approvals]


def update_denial_counters(
    context: EvaluationContext, findings: list[Finding], history: DenialHistory, can_prompt: bool, final_ids: list[str]
) -> list[Finding]:
    """Count a denial or reset the consecutive count, and return the findings. The denial that reaches a limit asks."""
    column = get_mode_column(context.mode)
    denials = [finding for finding in findings if column[finding.ground].is_counted]
    if not denials:
        if all(column[finding.ground].verdict is Verdict.ALLOW for finding in findings):
            history.reset_consecutive_count()
            if history.can_retry(context.call):
                history.consume_retry(context.call)
        return findings
    reason = min(denials, key=lambda finding: column[finding.ground].rank).message
    retryable = [f for f in denials if f.ground is not FindingCode.HARD_HAZARD and f.restriction_id not in final_ids]
    if not history.add_denial(context.call, reason, len(retryable) < len(denials), can_prompt):
        return findings
    advice = "Auto mode has blocked too much and is paused; approving a call resumes it."
    return [item.with_advice(FindingCode.PAUSED, advice) if item in retryable else item for item in findings]


def _traverse_call(context: DetectionContext) -> Traversal:
    stored, should_check = context.state.load_document(INSTRUCTIONS_DOCUMENT), has_changes(context.findings)
    accessed_paths = list_accessed_paths(context.invocations)
    current = refresh_instructions(stored, context.workspace, context.settings, accessed_paths, should_check)
    if current is not stored:
        merge = partial(merge_instructions, stored, current)
        context.state.add_updates([DocumentUpdate(INSTRUCTIONS_DOCUMENT, merge)])
    traversal = Traversal()
    if should_check and context.invocations:
        traversal.detections += _detect_unreadable_instructions(context)
    traversal.collect_detections(context)
    return traversal


def _detect_unreadable_instructions(context: DetectionContext) -> Iterator[Uncertainty]:
    for path, entry in context.state.load_document(INSTRUCTIONS_DOCUMENT)["files"].items():
        if "error" in entry:
            name = escape_control_characters(context.workspace.shorten_path(path))
            detail = f" may be prohibited by {name}, which {entry['error']}"
            uncertainty = Uncertainty(context.invocations[0], None, detail, confidence=HIGH)
            yield uncertainty.copy_with(approval_id=f"{path} {entry['signature']}")
