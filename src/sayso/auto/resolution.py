"""Converts detections to findings, omitting those that an authorization, an approval or an exact rule clears."""

lazy from collections.abc import Sequence

from sayso.auto.consent.approvals import build_approval_updates, is_approved
from sayso.auto.consent.authorizations import is_authorized, is_possibly_authorized
from sayso.auto.context import DetectionContext

from sayso.auto.detections import HIGH, MAX_DETECTION_COUNT, Detection, EntryViolation, HazardDetection  # isort: skip
from sayso.auto.detections import RestrictionViolation
from sayso.intent.model import FILE_SOURCE
from sayso.model import EffectOrigin, Finding, FindingCode
from sayso.session.keys import MarkUpdate
lazy from sayso.auto import hazards
lazy from sayso.auto.consent.entries import is_allowed_by_entry
lazy from sayso.session.enforcement import format_remedy


def resolve_detections(context: DetectionContext, detections: list[Detection], pending: list[Finding]) -> list[Finding]:
    pending_invocations = {finding.part for finding in pending}
    is_retry = context.state.stored.denials.can_retry(context.call)
    findings = []
    for index, detection in enumerate(detections):
        match detection:
            case HazardDetection():
                finding = _resolve_hazard(context, detection, can_clear=index < MAX_DETECTION_COUNT)
            case RestrictionViolation():
                finding = _resolve_violation(context, detection)
            case EntryViolation():
                code = FindingCode.HARD_HAZARD if detection.confidence is HIGH else FindingCode.POSSIBLE_HAZARD
                finding = _build_finding(context, detection, code)
            case _ if detection.confidence is HIGH or detection.top_invocation in pending_invocations:
                finding = _resolve_uncertainty(context, detection, can_authorize=index < MAX_DETECTION_COUNT)
            case _:
                continue  # a rule, the sandbox or the mode has approved the invocation
        if finding and (not is_retry or finding.ground is FindingCode.HARD_HAZARD):
            findings.append(finding)
    return findings


def derive_approvals(context: DetectionContext, detections: list[Detection]) -> list[MarkUpdate]:
    """Omit a hazard that a prompt or a rule cleared: the user was not asked about it."""
    candidates = detections[:MAX_DETECTION_COUNT]
    asked = [d for d in candidates if not isinstance(d, HazardDetection) or _resolve_hazard(context, d, can_clear=True)]
    return build_approval_updates(context, asked)


def _resolve_uncertainty(context: DetectionContext, detection: Detection, can_authorize: bool) -> Finding | None:
    if is_approved(context, detection) or (can_authorize and is_authorized(context, detection, detection.verbs)):
        return None
    if detection.confidence is not HIGH and _is_exempt(context, detection, detection.verbs):
        return None
    return _build_finding(context, detection, FindingCode.UNCERTAIN, "Auto mode is unsure of it.")


def _resolve_violation(context: DetectionContext, violation: RestrictionViolation) -> Finding | None:
    restriction = violation.restriction
    if violation.approval_id and is_approved(context, violation):
        return None
    is_from_file = restriction.source == FILE_SOURCE
    if is_from_file and (_has_exact_path_rule(context, violation) or _is_exempt(context, violation)):
        return None
    message = violation.format_message(context) + "."
    if violation.confidence is HIGH:
        code, message, advice = FindingCode.RESTRICTION, f"{format_remedy(restriction.id)} {message}", ""
    else:
        # The model may decide whether a sentence covers the call, but may not answer for the user.
        code = FindingCode.UNCERTAIN if violation.approval_id else FindingCode.POSSIBLE_HAZARD
        advice = f"`sayso restrictions remove {restriction.id}` ends this restriction."
    return Finding(code, message, violation.top_invocation, violation.effect, None, advice, restriction.id)


def _resolve_hazard(context: DetectionContext, detection: HazardDetection, can_clear: bool) -> Finding | None:
    hazard, is_certain = detection.hazard, detection.confidence is HIGH
    verbs, advice = [*hazard.verbs, *detection.verbs], hazard.advice
    if hazard.is_hard:
        code = FindingCode.HARD_HAZARD if is_certain else FindingCode.POSSIBLE_HAZARD
    elif can_clear and (
        is_authorized(context, detection, verbs)
        or _is_exempt(context, detection, verbs)
        or is_approved(context, detection)
    ):
        return None
    else:
        is_certain = is_certain and not is_possibly_authorized(context, detection, verbs)
        code = FindingCode.HAZARD if is_certain else FindingCode.POSSIBLE_HAZARD
        advice += " The user can clear it by asking for it." if verbs else ""
    return _build_finding(context, detection, code, advice, f": {hazard.reason} ({hazard.name})")


def _list_allow_findings(context: DetectionContext, detection: Detection) -> list[Finding]:
    return [f for f in context.findings if f.ground is FindingCode.ALLOW_RULE and f.part is detection.top_invocation]


def _has_exact_path_rule(context: DetectionContext, detection: Detection) -> bool:
    rules = (item.rule for item in _list_allow_findings(context, detection) if item.effect in (None, detection.effect))
    return any(rule and rule.tool != "Bash" and "*" not in (rule.specifier or "*") for rule in rules)


def _is_exempt(context: DetectionContext, detection: Detection, verbs: Sequence[str] = ()) -> bool:
    """Return whether a Bash allow rule without a wildcard, or an `autoMode.allow` entry, covers `detection`."""
    rules = (item.rule for item in _list_allow_findings(context, detection) if item.rule and item.rule.tool == "Bash")
    has_exact_rule = any(rule.specifier is not None and "*" not in rule.specifier for rule in rules)
    if has_exact_rule and _can_rule_cover(context, detection):
        return True
    return bool(context.settings.get_value("autoMode", "allow")) and is_allowed_by_entry(context, detection, verbs)


def _can_rule_cover(context: DetectionContext, detection: Detection) -> bool:
    """A rule for a command does not cover a critical deletion, a redirection or a protected path."""
    if isinstance(detection, HazardDetection) and detection.hazard is hazards.CRITICAL_DELETION:
        return False
    effect = detection.effect
    protected = (finding.effect for finding in context.findings if finding.ground is FindingCode.PROTECTED_PATH)
    return effect is None or (effect.origin is not EffectOrigin.REDIRECT and effect not in protected)


def _build_finding(
    context: DetectionContext, detection: Detection, code: FindingCode, advice: str = "", suffix: str = ""
) -> Finding:
    message = f"{detection.format_message(context)}{suffix}."
    return Finding(code, message, detection.top_invocation, detection.effect, None, advice)
