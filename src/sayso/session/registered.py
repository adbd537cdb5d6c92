"""The restrictions that the agent has registered, in the session store's `registered` document."""

lazy from collections.abc import Sequence

from sayso.session.conversation import get_turn
from sayso.session.store import hash_text
lazy from sayso.secrets import find_secrets
lazy from sayso.session.store import Document, Store

DOCUMENT_NAME = "registered"
MAX_RESTRICTION_COUNT = 100
MAX_RULE_COUNT = 100  # rules plus exceptions, per restriction
MAX_RULE_LENGTH = 500
_ID_LENGTH = 6


class RegisteredRestriction:
    """`turn` is the number of the prompt turn in which it was last registered."""

    __slots__ = ("id", "rules", "exceptions", "turn")

    def __init__(self, id: str, rules: Sequence[str], exceptions: Sequence[str], turn: int) -> None:
        self.id = id
        self.rules = tuple(rules)
        self.exceptions = tuple(exceptions)
        self.turn = turn

    def __repr__(self) -> str:
        return f"<RegisteredRestriction {self.id} {self.description}>"

    @property
    def description(self) -> str:
        return ", ".join(self.rules) + (f" except {', '.join(self.exceptions)}" if self.exceptions else "")


def list_registered(store: Store) -> list[RegisteredRestriction]:
    """Return the session's registered restrictions, oldest first. Raises SessionError."""
    return [RegisteredRestriction(**entry) for entry in store.load_document(DOCUMENT_NAME).get("entries", ())]


def build_restriction(
    store: Store, session_id: str, rules: Sequence[str], exceptions: Sequence[str]
) -> RegisteredRestriction:
    """Return the entry for `add_registered`. Raise ValueError if it exceeds a limit or contains a secret."""
    texts = [*rules, *exceptions]
    if not rules:
        raise ValueError("A restriction needs at least one rule.")
    if len(texts) > MAX_RULE_COUNT:
        raise ValueError(f"A restriction can have at most {MAX_RULE_COUNT} rules and exceptions, not {len(texts)}.")
    if any(len(text) > MAX_RULE_LENGTH for text in texts):
        raise ValueError(f"A rule can have at most {MAX_RULE_LENGTH} characters.")
    if any(text[start:end].strip("*)") for text in texts for start, end in find_secrets(text)):
        raise ValueError("A rule contains a secret, and secrets are never stored. Replace the secret with `*`.")
    # The session id is hashed too, so that an id identifies one restriction among all of a project's sessions.
    restriction_id = hash_text(repr((session_id, sorted(rules), sorted(exceptions))))[:_ID_LENGTH]
    return RegisteredRestriction(restriction_id, rules, exceptions, get_turn(store))


def add_registered(store: Store, restriction: RegisteredRestriction) -> str:
    """Store `restriction` and return its id. Registering it again only updates its `turn`.

    Raises ValueError if the session has `MAX_RESTRICTION_COUNT` other restrictions, or SessionError.
    """
    content = {"rules": list(restriction.rules), "exceptions": list(restriction.exceptions)}

    def add_entry(document: Document) -> Document:
        entries, restriction_id = [], restriction.id
        for entry in document.get("entries", ()):
            if all(set(entry[key]) == set(texts) for key, texts in content.items()):
                restriction_id = entry["id"]
            else:
                entries.append(entry)
        if len(entries) >= MAX_RESTRICTION_COUNT:
            raise ValueError(
                f"The session already has {MAX_RESTRICTION_COUNT} registered restrictions, which is the limit."
            )
        while any(entry["id"] == restriction_id for entry in entries):  # a hash collision
            restriction_id = hash_text(restriction_id)[:_ID_LENGTH]
        return {"entries": [*entries, {"id": restriction_id, **content, "turn": restriction.turn}]}

    return str(store.update_document(DOCUMENT_NAME, add_entry)["entries"][-1]["id"])


def remove_rule(store: Store, restriction_id: str, rule: str) -> None:
    """Remove `rule` from a restriction, and the restriction with its last rule. Raises SessionError."""

    def update_entries(document: Document) -> Document:
        entries = (
            entry | {"rules": [text for text in entry["rules"] if text != rule or entry["id"] != restriction_id]}
            for entry in document.get("entries", ())
        )
        return {"entries": [entry for entry in entries if entry["rules"]]}

    store.update_document(DOCUMENT_NAME, update_entries)


def remove_registered(store: Store, restriction_id: str) -> bool:
    """Return False if the session has no registered restriction with `restriction_id`. Raises SessionError."""
    if all(restriction.id != restriction_id for restriction in list_registered(store)):
        return False
    store.update_document(
        DOCUMENT_NAME,
        lambda document: {"entries": [entry for entry in document["entries"] if entry["id"] != restriction_id]},
    )
    return True
