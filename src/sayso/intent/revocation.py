"""Decides which earlier restrictions a new message of the user ends."""

lazy from collections.abc import Collection, Sequence

from sayso.intent.grammar import Modality
from sayso.intent.matching import GENERIC_VERBS
from sayso.intent.names import normalize_name
lazy from sayso.intent.directives import parse_sentence
lazy from sayso.intent.messages import ParsedMessage
lazy from sayso.intent.model import Authorization, Restriction
lazy from sayso.intent.segmentation import split_sentences

_IMPLEMENTING_VERBS = frozenset(
    ("edit", "create", "delete", "commit", "push", "pr", "apply", "format", "install", "merge")
)
_ANALYSIS_VERBS = frozenset(("other", "show", "read", "run", "test"))
_OBJECT_SENSITIVE_VERBS = frozenset(("edit", "create", "delete", "discard", "read", "dependency", "install"))
# "Push to a new branch instead" accepts a denial; it does not overrule it.
_ALTERNATIVE_WORDS = frozenset(("instead", "branch", "another", "other", "new", "separate", "different", "only"))
_OTHER_BRANCH_WORDS = _ALTERNATIVE_WORDS - {"branch", "only"}


def is_revoked(restriction: Restriction, message: ParsedMessage, latest_turn: int) -> bool:
    """`latest_turn` is that of the newest restriction. A narrower request only makes an exception for its call."""
    modalities = message.modalities
    if Modality.REVOKE in modalities:
        names = {normalize_name(value) for _, value in message.revoked_targets}
        if not names.isdisjoint(normalize_name(value) for _, value in restriction.targets):
            return True
        if restriction.turn == latest_turn and (not names or not restriction.targets):
            return True
    if restriction.verbs in (["edit"], ["execute"]) and restriction.is_whole_action:  # "plan first"
        verbs = {*authorization.verbs for authorization in message.authorizations}
        is_approved = message.is_acknowledgement and restriction.verbs == ["edit"]
        return is_approved or not verbs.isdisjoint(_IMPLEMENTING_VERBS if restriction.verbs == ["edit"] else ("run",))
    if restriction.condition == "request":
        return any(item.is_standing and _is_as_general(item, restriction) for item in message.authorizations)
    if restriction.condition == "release" and Modality.PROCEED in modalities and message.is_without_request:
        return message.is_confirmation
    return any(_is_as_general(authorization, restriction) for authorization in message.authorizations)


def is_in_question(restriction: Restriction, message: ParsedMessage, turn: int) -> bool:
    """Return whether `message` may have ended the restriction, so that it should ask from now on."""
    is_retracted = Modality.RETRACT in message.modalities and restriction.turn == turn - 1
    is_released = restriction.condition == "release" and message.is_acknowledgement
    is_answered = restriction.condition == "request" and message.is_acknowledgement
    # A correction, a go-ahead or a permission that did not resolve may still be about the latest restriction.
    is_retracted |= restriction.turn == turn - 1 and (
        (message.has_correction and message.is_without_request)
        or Modality.PROCEED in message.modalities
        or any(item.is_standing and not item.identifiers for item in message.authorizations)
    )
    is_superseded = Modality.REVOKE in message.modalities and not message.revoked_targets
    is_superseded |= _has_unparsed_mention(restriction, message)
    return message.has_unsupported_language or is_retracted or is_released or is_answered or is_superseded


def overrules_denial(message: ParsedMessage, verbs: Collection[str], names: Collection[str], is_latest: bool) -> bool:
    """Return whether `message` tells the agent to proceed with a denied call that has these `verbs` and `names`.

    A request for "a new branch" accepts the denial, so `names` are added to its exclusions.
    """
    for authorization in filter(is_for_other_branch, message.authorizations):
        authorization.exclusions = list(dict.fromkeys((*authorization.exclusions, *names)))
    matching = [item for item in message.authorizations if _repeats_request(item, verbs, names)]
    if matching:
        return not any(set(verbs).intersection(restriction.verbs) for restriction in message.restrictions)
    return is_latest and message.is_confirmation and message.is_without_request


def list_answer_targets(message: ParsedMessage, verbs: Collection[str], names: Collection[str]) -> set[str]:
    """Return the targets to which `message` limits its answer to a denial, or an empty set if it is general."""
    requests = [item for item in message.authorizations if _repeats_request(item, verbs, names)]
    targets = [{*item.identifiers, *item.objects}.difference(verbs) for item in requests]
    if not requests:  # "go ahead, feat/x only"
        return set(message.described_names)
    return {*terms for terms in targets} if all(targets) else set()


def is_request_to_proceed(question: str) -> bool:
    """Return whether the agent's `question` ends in "Shall I go ahead?", with no action of its own."""
    sentences = [sentence for _, sentence in split_sentences(question)][-1:]
    directives = [*parse_sentence(sentence.rstrip("?？"), is_proposal=True) for sentence in sentences]
    return [directive.modality for directive in directives] == [Modality.PROCEED]


def is_for_other_branch(authorization: Authorization) -> bool:
    """Return whether `authorization` asks for "a new branch" or "another branch", without naming it."""
    names = authorization.names
    return "branch" in names and not authorization.identifiers and not _OTHER_BRANCH_WORDS.isdisjoint(names)


def _has_unparsed_mention(restriction: Restriction, message: ParsedMessage) -> bool:
    """Detect a message that names the prohibited action or target again, and neither prohibits it nor asks about it."""
    if message.restrictions or message.has_question:
        return False
    parsed_verbs = {*item.verbs for item in message.authorizations}
    if restriction.targets:
        return any(normalize_name(value).lstrip("/") in message.described_names for _, value in restriction.targets)
    if restriction.exceptions:  # "and src/b.py too"
        return any("/" in name or "." in name for name in message.described_names)
    if restriction.verbs == ["edit"]:  # any reply to a plan may approve it, unless it asks for more analysis
        return not (parsed_verbs and _ANALYSIS_VERBS.issuperset(parsed_verbs))
    return bool(message.mentioned_verbs.intersection(restriction.verbs) - parsed_verbs - GENERIC_VERBS)


def _repeats_request(authorization: Authorization, verbs: Collection[str], names: Collection[str]) -> bool:
    shared = set(verbs).intersection(authorization.verbs) - GENERIC_VERBS
    terms: Sequence[str] = [*authorization.identifiers, *authorization.objects]
    if authorization.condition or not (_ALTERNATIVE_WORDS.isdisjoint(authorization.names) or authorization.identifiers):
        return False
    is_same_target = all(term in names or term in verbs for term in terms)
    if shared - _OBJECT_SENSITIVE_VERBS:
        return is_same_target
    return is_same_target and bool(terms) and bool(shared or "run" in authorization.verbs)


def _is_as_general(authorization: Authorization, restriction: Restriction) -> bool:
    if set(authorization.verbs).isdisjoint(restriction.verbs) or authorization.exclusions or authorization.condition:
        return False
    if restriction.targets:
        values = {normalize_name(value).lstrip("/") for _, value in restriction.targets}
        return authorization.is_standing and values.issubset(authorization.names)
    if restriction.exceptions or restriction.keywords or "run" in restriction.verbs:
        return False
    if not _OBJECT_SENSITIVE_VERBS.isdisjoint(restriction.verbs):
        return authorization.is_standing and not authorization.objects
    return not (authorization.identifiers or is_for_other_branch(authorization))
