"""The session documents that hold what the user has prohibited and requested, with their migration."""

import json

from sayso.session import keys
lazy from sayso.session.store import Document, Store

MAX_STOP_COUNT = 10

_PROPOSAL_KEY, _STOPS_KEY = keys.PROPOSAL.get_key(), keys.STOPPED_CALLS.get_key()


def load_restrictions(store: Store) -> Document:
    """Return `turn`, the count of the user's messages, and the `active` and `revoked` restrictions.

    `exception_ids`, if present, identifies the stopped invocations that the user's last message permitted.
    """
    return store.load_document(keys.RESTRICTIONS_DOCUMENT) or _migrate_restrictions(store)


def load_authorizations(store: Store) -> Document:
    return store.load_document(keys.AUTHORIZATIONS_DOCUMENT) or _migrate_authorizations(store)


def get_turn(store: Store) -> int:
    return int(load_restrictions(store).get("turn", 0))


def load_stops(store: Store) -> list[Document]:
    """Return the calls that were stopped since the user's last message, oldest first."""
    turn, stops = json.loads(store.get_record(_STOPS_KEY) or "[0, []]")
    return stops if stops and turn == get_turn(store) else []


def add_stop(store: Store, stop: Document) -> None:
    stops = [other for other in load_stops(store) if other["restriction_ids"] and other != stop]
    store.put_record(_STOPS_KEY, json.dumps([get_turn(store), [*stops, stop][-MAX_STOP_COUNT:]]))


def remove_stop(store: Store, call_id: str) -> None:
    stops = load_stops(store)
    if any(stop["call"] == call_id for stop in stops):
        store.put_record(_STOPS_KEY, json.dumps([get_turn(store), [stop for stop in stops if stop["call"] != call_id]]))


def expire_pending_answers(store: Store) -> None:
    """After another call has run, a "yes" no longer refers to the agent's question or to a stopped hazard."""
    if store.get_record(_PROPOSAL_KEY):
        store.put_record(_PROPOSAL_KEY, "")
    stops = load_stops(store)
    if stops and not stops[-1]["restriction_ids"]:
        store.put_record(_STOPS_KEY, json.dumps([get_turn(store), stops[:-1]]))


def _migrate_restrictions(store: Store) -> Document:
    """Convert the `limits` document of the first release. Its `instructions` are not converted, but parsed again."""
    document = store.load_document(keys.LEGACY_RESTRICTIONS_DOCUMENT)
    turn = store.load_document(keys.LEGACY_AUTHORIZATIONS_DOCUMENT).get("turn", 0)
    active = [
        {
            "id": f"m{index}",
            "verbs": ["execute"]
            if entry["topics"] == ["run"] and not (entry["specific"] or entry["nouns"])
            else entry["topics"],
            "targets": [["command" if " " in name else "name", name] for name in entry["specific"]]
            or [["name" if len(words) == 1 else "keywords", " ".join(words)] for words in entry["nouns"]],
            "exceptions": [["name", name] for name in entry["spared"]],
            "condition": "release" if entry["waits"] else "",
            "is_certain": entry["firm"],
            "quote": entry["quote"],
            "source": entry["source"],
            "turn": entry["turn"],
        }
        for index, entry in enumerate(document.get("boundaries", ()), 1)
    ]
    return {"turn": turn, "active": active} if turn or active else {}


def _migrate_authorizations(store: Store) -> Document:
    if not (document := store.load_document(keys.LEGACY_AUTHORIZATIONS_DOCUMENT)):
        return {}
    authorizations = [
        {
            "verbs": entry["topics"],
            "verb_words": entry["verbs"],
            "names": entry["names"],
            "identifiers": entry["specific"],
            "objects": entry["objects"],
            "text": entry["text"],
            "condition": ("tests" if "test" in entry["names"] else "progress") if entry["conditional"] else "",
            "is_about_code": entry["on_code"],
            "is_standing": entry["permits"],
            "turn": entry["turn"],
        }
        for entry in document["wishes"]
    ]
    return {
        "authorizations": authorizations,
        "verbs": document["spoken"],
        "names": document["names"],
        "is_open": document["open"],
        "prompts": document["texts"],
    }
