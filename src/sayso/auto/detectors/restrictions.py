"""Detects a violation of a restriction that was inferred from a prompt or an instruction file."""

from sayso.model import Invocation
lazy from sayso.auto.consent.authorizations import is_condition_met
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, RestrictionViolation
lazy from sayso.auto.facts.actions import iter_actions
lazy from sayso.auto.instruction_cache import iter_file_restrictions
lazy from sayso.auto.restrictions import has_exception, is_requested
lazy from sayso.display import escape_control_characters, format_excerpt
lazy from sayso.intent.matching import COMPLETE_MATCH, match_restriction
lazy from sayso.intent.model import CHECK_CONDITIONS, FILE_SOURCE, USER_SOURCE, Restriction
lazy from sayso.session import keys
lazy from sayso.session.dismissals import is_dismissed
lazy from sayso.workspace import is_within

_REPOSITORY_VERBS = frozenset(("push", "force-push", "commit", "amend", "rebase", "merge", "stash", "pr"))


def detect_violations(context: DetectionContext, invocation: Invocation) -> Detections:
    candidates = [(content, "") for content in context.state.restrictions.get("active", ())]
    instructions = context.state.load_document(keys.INSTRUCTIONS_DOCUMENT)
    candidates += ((content, entry["scope"]) for content, entry in iter_file_restrictions(instructions))
    violated_ids: set[str] = set()
    for effect, action in iter_actions(context, invocation):
        for content, scope in candidates:
            if content["id"] in violated_ids or action.verbs.isdisjoint(content["verbs"]):
                continue
            restriction = Restriction(**content)
            if not (degree := match_restriction(restriction, action)):
                continue
            is_certain = degree == COMPLETE_MATCH and restriction.is_certain and not _is_contested(context, restriction)
            violation = RestrictionViolation(restriction, action, invocation, effect, HIGH if is_certain else LOW)
            if _is_in_force(context, violation, scope):
                detail = _format_detail(context, violation)
                yield violation.copy_with(detail=detail, approval_id=_get_approval_id(violation))
                violated_ids |= {restriction.id} if is_certain else set()


def _is_in_force(context: DetectionContext, violation: RestrictionViolation, scope: str) -> bool:
    restriction, action, invocation, effect = (
        violation.restriction,
        violation.action,
        violation.invocation,
        violation.effect,
    )
    if restriction.condition in CHECK_CONDITIONS and is_condition_met(context, restriction.condition, invocation):
        return False
    if restriction.source == FILE_SOURCE:
        location = effect.target if effect and action.paths and not action.is_implied else invocation.cwd or ""
        if scope and _REPOSITORY_VERBS.isdisjoint(restriction.verbs) and not is_within(location, scope):
            return False
        if context.is_agent_created(location) and not action.paths and not context.is_own_checkout(location):
            return False  # a scratch repository is not the project that the file describes
        if is_dismissed(context.settings.locations, restriction.path, restriction.id):
            return False
    if has_exception(context, restriction.id, invocation):
        return False
    return not is_requested(context, restriction, restriction.turn, invocation, action, effect)


def _is_contested(context: DetectionContext, restriction: Restriction) -> bool:
    """Return whether the evidence conflicts, so that only the user can decide."""
    if restriction.condition in CHECK_CONDITIONS:
        return context.state.get_check_status(restriction.condition) == keys.UNKNOWN  # it ran, and may have passed
    # The user requested the action, but did not name the branch that the file prohibits.
    verbs, is_on_branch = set(restriction.verbs), any(kind == "branch" for kind, _ in restriction.targets)
    is_branch_rule = restriction.source == FILE_SOURCE and is_on_branch and not verbs.isdisjoint(_REPOSITORY_VERBS)
    return is_branch_rule and any(not verbs.isdisjoint(item.verbs) for item in context.list_authorizations())


def _format_detail(context: DetectionContext, violation: RestrictionViolation) -> str:
    restriction, source = violation.restriction, violation.restriction.source
    if source == FILE_SOURCE:
        path = escape_control_characters(context.workspace.shorten_path(restriction.path))
        origin = f"{path}:{restriction.line} says" if restriction.line else f"{path} said, earlier in this session,"
    else:
        origin = "the user said" if source == USER_SOURCE else f"{escape_control_characters(source)} says"
    suffix = "" if violation.confidence is HIGH or restriction.condition == "request" else ", which may cover it"
    return f", and {origin} {format_excerpt(restriction.quote, 160)}{suffix}"


def _get_approval_id(violation: RestrictionViolation) -> str:
    """An approval covers this operation on this target only. Return "" if each call needs its own."""
    restriction, action = violation.restriction, violation.action
    if restriction.condition == "request" or (violation.confidence is HIGH and restriction.source != FILE_SOURCE):
        return ""
    target = (*action.paths[:1], *action.branches) if restriction.targets or restriction.exceptions else ()
    return f"restriction {restriction.id} {sorted(action.verbs & set(restriction.verbs))} {target}"
