"""Records a message: its restrictions until the user ends them, and its authorizations while they are recent."""

import json
lazy from collections.abc import Sequence

from sayso.auto.facts.project import build_project_facts
from sayso.intent.corrections import correct_request
from sayso.intent.grammar import Modality
from sayso.intent.messages import parse_message, parse_proposal
from sayso.intent.model import USER_SOURCE, Authorization, Restriction
from sayso.intent.options import parse_options
from sayso.intent.prohibitions import MAX_QUOTE_LENGTH
from sayso.intent.revocation import (
    is_in_question,
    is_request_to_proceed,
    is_revoked,
    list_answer_targets,
    overrules_denial,
)
from sayso.intent.targets import EXTERNAL_VERBS
from sayso.secrets import mask_secrets
from sayso.session import keys
from sayso.session.conversation import load_authorizations, load_restrictions, load_stops
lazy from sayso.auto.instruction_files import ID_LENGTH
lazy from sayso.auto.restrictions import revoke_restriction
lazy from sayso.intent.messages import ParsedMessage
lazy from sayso.session.registered import remove_rule
lazy from sayso.session.state import SessionState
lazy from sayso.session.store import Document, hash_text
lazy from sayso.workspace import Workspace

MAX_MESSAGE_LENGTH = 1_000_000
MAX_RESTRICTION_COUNT = 1_000
MAX_REVOKED_COUNT = 50
MAX_AUTHORIZATION_AGE = 6  # in messages
MAX_AUTHORIZATION_COUNT = 60
MAX_NAME_COUNT = 1_500
MAX_NAME_LENGTH = 200
MAX_PROMPT_COUNT = 12
MAX_PROMPT_LENGTH = 4_000


def record_prompt(state: SessionState, workspace: Workspace, text: str, source: str) -> None:
    """Raises SessionError if the message cannot be stored, and then marks the session as incomplete."""
    try:
        _record_message(state, workspace, text, source)
    except BaseException:
        state.store.record_lost_message()
        raise


def _record_message(state: SessionState, workspace: Workspace, text: str, source: str) -> None:
    store = state.store
    is_truncated = len(text) > MAX_MESSAGE_LENGTH
    if is_truncated:
        text = f"{text[: MAX_MESSAGE_LENGTH // 2]}\n{text[-MAX_MESSAGE_LENGTH // 2 :]}"
    text = mask_secrets(text)
    if scheduled := store.load_document(keys.SCHEDULED_PROMPTS_DOCUMENT).get("texts"):
        normalized_text = " ".join(text.split())
        source = "agent" if any(prompt and prompt in normalized_text for prompt in scheduled) else source
    is_from_user = source == USER_SOURCE
    options, list_items = state.get_mark(keys.OFFERED_OPTIONS), None
    if is_from_user:
        list_items = json.loads(options) if options else load_authorizations(store).get("list_items")
    message = parse_message(text, build_project_facts(workspace, workspace.project), source, list_items)
    proposal = state.get_mark(keys.PROPOSAL)
    exceptions: list[Document] = []
    if is_from_user:
        state.denials.expire_retries()
        if proposal and message.is_acknowledgement and message.is_without_request:
            message.authorizations += [Authorization(**content) for content in json.loads(proposal)]
            message.modalities -= {Modality.CONFIRM, Modality.PROCEED}  # it answers the question, and nothing else
        elif proposal and message.is_refusal:
            verbs = sorted({*content["verbs"] for content in json.loads(proposal)} & EXTERNAL_VERBS)
            message.restrictions += [Restriction(verbs, quote=text[:MAX_QUOTE_LENGTH])] if verbs else []
        exceptions = _overrule_denials(state, message)
    is_question = source == "agent" and len(text) < MAX_PROMPT_LENGTH and text.rstrip().endswith(("?", "？"))
    new_options = parse_options(text) if source == "agent" and len(text) < MAX_PROMPT_LENGTH else {}
    if new_options or options:
        state.set_mark(keys.OFFERED_OPTIONS, value=json.dumps(new_options) if new_options else "")
    if is_question or proposal:
        state.set_mark(keys.PROPOSAL, value=_encode_proposal(text) if is_question else "")

    def update_restrictions(document: Document) -> Document:
        document = document or load_restrictions(store)
        turn = document.get("turn", 0) + is_from_user
        document = _end_restrictions(document, message, turn, exceptions) if is_from_user else document
        document = _add_restrictions(document, message.restrictions, turn, state.session_id or "")
        return document | {"turn": turn} | ({"truncated_turn": turn} if is_truncated else {})

    def update_authorizations(document: Document) -> Document:
        return _add_authorizations(document or load_authorizations(store), message, turn, text)

    turn: int = store.update_document(keys.RESTRICTIONS_DOCUMENT, update_restrictions)["turn"]
    if is_from_user:
        store.update_document(keys.AUTHORIZATIONS_DOCUMENT, update_authorizations)


def _encode_proposal(question: str) -> str:
    """Return "" if `question` only asks whether to proceed, so that a "yes" refers to the stopped call."""
    authorizations = parse_proposal(question)
    if not authorizations and is_request_to_proceed(question):
        return ""
    return json.dumps([authorization.as_dict() for authorization in authorizations])


def _overrule_denials(state: SessionState, message: ParsedMessage) -> list[Document]:
    """A "go ahead" ends the rules that stopped a call since the user's last message, or permits one retry.

    An answer that names a target ends no rule. Return the violations for which it is an exception.
    """
    stops, exceptions = load_stops(state.store), []
    for stop in stops:
        is_latest = stop is stops[-1]
        if not overrules_denial(message, stop["verbs"], stop["names"], is_latest):
            continue
        if is_latest and stop["call"] and message.is_confirmation and not stop["restriction_ids"]:
            state.denials.allow_retry(stop["call"], should_expire=True)
        # A stop that an earlier release stored has no `violations`.
        default_violations = [stop | {"restriction_id": item} for item in stop["restriction_ids"]]
        for violation in stop.get("violations", default_violations):
            verbs, names = violation["verbs"], violation["names"]
            if not overrules_denial(message, verbs, names, is_latest):
                continue
            if targets := list_answer_targets(message, verbs, names):
                is_permitted = _covers_invocation(message, targets, violation)
                exceptions.append(violation if is_permitted else violation | {"exception_id": ""})
            elif rule := violation.get("rule"):
                remove_rule(state.store, violation["restriction_id"], rule)
            else:
                revoke_restriction(state.store, violation["restriction_id"])
    return exceptions


def _covers_invocation(message: ParsedMessage, targets: set[str], violation: Document) -> bool:
    """Return False if `targets` omits one of several: "push feat/x" does not cover `git push origin feat/x main`."""
    if "only" in message.mentioned_names and targets.isdisjoint(violation["names"]):
        return False
    return all(len({targets.isdisjoint(names) for names in group}) == 1 for group in violation.get("target_groups", ()))


def _end_restrictions(document: Document, message: ParsedMessage, turn: int, exceptions: list[Document]) -> Document:
    excepted_ids = set() if Modality.REVOKE in message.modalities else {item["restriction_id"] for item in exceptions}
    restrictions = [Restriction(**content) for content in document.get("active", ())]
    latest_turn = max((restriction.turn for restriction in restrictions), default=0)
    active, revoked = [], list(document.get("revoked", ()))
    for restriction in restrictions:
        if restriction.id in excepted_ids:
            active.append(restriction.as_dict())
        elif is_revoked(restriction, message, latest_turn):
            revoked.append(restriction.copy_with(turn=turn).as_dict())
        else:
            is_certain = restriction.is_certain and not is_in_question(restriction, message, turn)
            active.append(restriction.copy_with(is_certain=is_certain).as_dict())
    exception_ids = [item["exception_id"] for item in exceptions if item.get("exception_id")]
    return document | {"active": active, "revoked": revoked[-MAX_REVOKED_COUNT:], "exception_ids": exception_ids}


def _add_restrictions(document: Document, restrictions: Sequence[Restriction], turn: int, session_id: str) -> Document:
    active = {content["id"]: content for content in document.get("active", ())}
    for restriction in restrictions:
        details = (restriction.qualifiers, restriction.is_certain, restriction.condition)
        identity = (session_id, restriction.format_summary(), *details)
        restriction_id = hash_text(repr(identity))[:ID_LENGTH]
        if len(active) >= MAX_RESTRICTION_COUNT and restriction_id not in active:
            document = document | {"truncated_turn": turn}
            break
        active[restriction_id] = restriction.copy_with(id=restriction_id, turn=turn).as_dict()
    return document | {"active": list(active.values())}


def _add_authorizations(document: Document, message: ParsedMessage, turn: int, text: str) -> Document:
    oldest_turn = turn - MAX_AUTHORIZATION_AGE + 1
    is_superseded = message.has_correction or not message.modalities.isdisjoint((Modality.RETRACT, Modality.SELECT))
    prohibited_verbs = {*restriction.verbs for restriction in message.restrictions if restriction.is_whole_action}
    # A later remark on the target may be an objection to the request.
    described_names = set() if message.has_agreement else message.described_names
    retained = [
        content
        for content in document.get("authorizations", ())
        if content["turn"] >= oldest_turn
        and not is_superseded
        and prohibited_verbs.isdisjoint(content["verbs"])
        and ("delete" not in content["verbs"] or described_names.isdisjoint(content.get("objects", ())))
    ]
    previous = [Authorization(**item) for item in document.get("authorizations", ()) if item["turn"] == turn - 1]
    corrected = correct_request(text, previous)
    retained = [content for content in retained if not corrected or content["turn"] != turn - 1]
    authorizations = corrected or message.authorizations
    current = [authorization.copy_with(turn=turn).as_dict() for authorization in authorizations]
    verbs = document.get("verbs", {}) | dict.fromkeys(message.mentioned_verbs, turn)
    names = [name for name in document.get("names", ()) if name not in message.mentioned_names]
    names += sorted(name for name in message.mentioned_names if len(name) < MAX_NAME_LENGTH)
    return {
        "authorizations": [*retained, *current][-MAX_AUTHORIZATION_COUNT:],
        "verbs": {verb: last_turn for verb, last_turn in verbs.items() if last_turn >= oldest_turn},
        "names": names[-MAX_NAME_COUNT:],
        # The user may have agreed to a question that sayso did not see or cannot read.
        "is_open": message.has_agreement or message.has_unsupported_language or Modality.SELECT in message.modalities,
        "prompts": [*document.get("prompts", ()), text[:MAX_PROMPT_LENGTH]][-MAX_PROMPT_COUNT:],
        "list_items": message.list_items,
    }
