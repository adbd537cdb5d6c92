"""Lists and removes a session's restrictions, whatever their source, and tests whether the user overrode one."""

lazy from collections.abc import Collection
lazy from copy import copy

from sayso.model import EffectKind
lazy from sayso.auto.consent.authorizations import DEFAULT_BRANCHES, has_override, is_condition_met
lazy from sayso.auto.context import DetectionContext, create_context
lazy from sayso.auto.facts.actions import iter_actions
lazy from sayso.auto.instruction_cache import iter_file_restrictions, refresh_instructions
lazy from sayso.intent.coverage import overrides_restriction
lazy from sayso.intent.matching import Action, match_restriction
lazy from sayso.intent.model import Restriction
lazy from sayso.intent.names import find_environments, list_path_names, normalize_name, split_words
lazy from sayso.model import PATH_KINDS, Effect, Invocation
lazy from sayso.patterns import match_wildcard
lazy from sayso.policy.context import EvaluationContext
lazy from sayso.policy.violations import Violation
lazy from sayso.rules.operations import split_operation_rule
lazy from sayso.session.conversation import load_restrictions
lazy from sayso.session.dismissals import dismiss_restriction, is_dismissed
lazy from sayso.session.keys import INSTRUCTIONS_DOCUMENT, RESTRICTIONS_DOCUMENT
lazy from sayso.session.registered import list_registered, remove_registered
lazy from sayso.session.state import SessionState
lazy from sayso.session.store import Document, Store, hash_text
lazy from sayso.session.summaries import RestrictionSummary
lazy from sayso.settings.layers import Settings
lazy from sayso.workspace import Workspace


def list_restrictions(store: Store, workspace: Workspace, settings: Settings) -> list[RestrictionSummary]:
    summaries = [RestrictionSummary(entry.id, "agent", entry.description) for entry in list_registered(store)]
    prompted = [Restriction(**content) for content in load_restrictions(store).get("active", ())]
    for item in (*prompted, *_list_file_restrictions(store, workspace, settings)):
        verdict, origin = "deny" if item.is_certain else "ask", (item.quote, item.path, item.line)
        summaries.append(RestrictionSummary(item.id, item.source, item.format_summary(), *origin, verdict))
    return summaries


def remove_restriction(store: Store, workspace: Workspace, settings: Settings, restriction_id: str) -> bool:
    """Remove a restriction from the session, or permanently if it is from a file. Return False if the id is unknown."""
    for restriction in _list_file_restrictions(store, workspace, settings):
        if restriction.id == restriction_id:
            dismiss_restriction(settings.locations, restriction.path, restriction_id, restriction.quote)
            return True
    return revoke_restriction(store, restriction_id)


def revoke_restriction(store: Store, restriction_id: str) -> bool:
    """End a restriction for this session only. Return False if the id is unknown."""

    def remove_prompted(document: Document) -> Document:
        document = document or load_restrictions(store)
        return document | {"active": [content for content in document["active"] if content["id"] != restriction_id]}

    if any(content["id"] == restriction_id for content in load_restrictions(store).get("active", ())):
        store.update_document(RESTRICTIONS_DOCUMENT, remove_prompted)
    elif any(
        item["id"] == restriction_id for item, _ in iter_file_restrictions(store.load_document(INSTRUCTIONS_DOCUMENT))
    ):
        store.update_document(
            INSTRUCTIONS_DOCUMENT, lambda old: old | {"revoked": [*old.get("revoked", ()), restriction_id]}
        )
    else:
        return remove_registered(store, restriction_id)
    return True


def is_overridden(evaluation: EvaluationContext, state: SessionState, violation: Violation, turn: int) -> bool:
    """Return whether, since the agent registered a rule in `turn`, the user has asked for this specific action."""
    context = create_context(evaluation, state)
    if context.state.turn <= turn:
        return False
    if has_exception(context, violation.rule.text, violation.invocation):
        return True
    target_names = _list_rule_target_names(violation)
    # The turn of a revoked restriction is that of its revocation.
    revoked = [Restriction(**item) for item in context.state.restrictions.get("revoked", ()) if item["turn"] > turn]
    actions = [
        (effect, action)
        for effect, action in iter_actions(context, violation.invocation)
        if effect
        and not action.is_implied
        and effect.kind is not EffectKind.READ
        and violation.effect in (None, effect)
    ]
    return bool(actions) and all(
        is_requested(context, None, turn, violation.invocation, action, effect, target_names)
        or any(match_restriction(item, action) for item in revoked if item.targets or not target_names)
        for effect, action in actions
    )


def has_exception(context: DetectionContext, rule: str, invocation: Invocation) -> bool:
    """Return whether the user's last message permitted `invocation`. `rule` is a rule's text or a restriction's id."""
    exception_ids = context.state.restrictions.get("exception_ids")
    return bool(exception_ids and hash_violation(rule, invocation) in exception_ids)


def is_requested(
    context: DetectionContext,
    restriction: Restriction | None,
    turn: int,
    invocation: Invocation,
    action: Action,
    effect: Effect | None,
    target_names: Collection[str] = (),
) -> bool:
    """Return whether the user requested `action` after `turn`, by one of `target_names` if there are any.

    The push that a pull request implies does not cover a default branch.
    """
    if effect and effect.kind not in PATH_KINDS and (other_words := _list_sibling_words(invocation, effect)):
        action = copy(action)
        action.words = set(action.words) - other_words
    if not has_override(context, restriction, turn, action, effect):
        return False
    authorizations = [item for item in context.list_authorizations() if item.turn > turn]
    is_default_push = "push" in action.verbs and not DEFAULT_BRANCHES.isdisjoint(action.branches)
    if is_default_push and any("pr" in item.verbs for item in authorizations):
        authorizations = [item.copy_with(verbs=sorted(set(item.verbs) - {"pr"})) for item in authorizations]
    elif not target_names:
        return True
    last_turn = context.state.get_operation_turn(effect.act) if effect else -1
    return any(
        (item.is_standing or item.turn == context.state.turn or item.turn > last_turn)
        and (not target_names or any(name in target_names for name in item.names))
        and is_condition_met(context, item.condition, None)
        and overrides_restriction(item, restriction, action)
        for item in authorizations
    )


def hash_violation(rule: str, invocation: Invocation) -> str:
    effects = [(effect.kind, effect.act, str(effect.target)) for effect in invocation.effects]
    return hash_text(repr((rule, invocation.command, list(map(str, invocation.argv)), effects)))


def _list_sibling_words(invocation: Invocation, effect: Effect) -> set[str]:
    """Return the words that only name other targets of the same operation: zod, for lodash in `npm i zod lodash`."""

    def list_words(target: str) -> set[str]:
        return {*map(normalize_name, target.split()), *split_words(target)}

    siblings = (other for other in invocation.effects if other.act == effect.act and other is not effect)
    return {*list_words(other.target) for other in siblings} - list_words(effect.target)


def _list_rule_target_names(violation: Violation) -> set[str]:
    """Return the names of the branch, package or operand that the rule selects. A path always has to be named."""
    rule, effect = violation.rule, violation.effect
    if rule.tool == "Operation" and effect and effect.kind not in PATH_KINDS:
        patterns, values = (split_operation_rule(rule)[1] or "").split(), [*effect.target.split(), effect.host]
    elif rule.tool == "Bash":
        patterns, values = (rule.specifier or "").removesuffix(":*").split(), list(violation.invocation.operands)
        command_words = violation.invocation.command.split()
        patterns = [word for word in patterns[1:] if word.strip("*") not in command_words]
        patterns = [word for word in patterns if word != "*" and any(match_wildcard(word, item) for item in values)]
    else:
        return set()
    if not patterns or patterns[-1] == "*":
        return set()
    pattern = patterns[-1].lower()
    targets = [pattern.strip("*"), *(value for value in values if match_wildcard(pattern, value.lower()))]
    names = [*list_path_names(target.rpartition(":")[2], include_parents=False) for target in targets]
    return {*map(normalize_name, (*targets, *names)), *find_environments(pattern)}


def _list_file_restrictions(store: Store, workspace: Workspace, settings: Settings) -> list[Restriction]:
    document = refresh_instructions(
        store.load_document(INSTRUCTIONS_DOCUMENT), workspace, settings, (), should_check=True
    )
    restrictions = (Restriction(**content) for content, _ in iter_file_restrictions(document))
    return [item for item in restrictions if not is_dismissed(settings.locations, item.path, item.id)]
