"""Parses the prose entries of `autoMode`, and applies those of its `allow` list."""

lazy from collections.abc import Collection

from sayso.auto.detections import Detection, HazardDetection, RestrictionViolation
from sayso.auto.environment import list_entries
from sayso.auto.facts.actions import iter_actions
from sayso.intent.entries import list_named_targets
from sayso.intent.model import ParsedEntry
from sayso.intent.names import split_words
from sayso.session.keys import ENTRIES_DOCUMENT, DocumentUpdate
lazy from sayso.auto.context import DetectionContext
lazy from sayso.intent.messages import parse_entry

GENERIC_VERBS = frozenset(("run", "invoke", "execute", "other", "network"))


def load_entry(context: DetectionContext, text: str) -> ParsedEntry:
    """Parse `text` once a session."""
    entries = context.state.load_document(ENTRIES_DOCUMENT).get("entries", {})
    if text not in entries:
        entries = entries | {text: parse_entry(text).as_dict()}
        context.state.add_updates([DocumentUpdate(ENTRIES_DOCUMENT, lambda _: {"entries": entries})])
    return ParsedEntry(**entries[text])


def is_allowed_by_entry(context: DetectionContext, detection: Detection, verbs: Collection[str]) -> bool:
    """An entry clears a hazard if it is the hazard's name, or if it names the action and its target."""
    effect, restriction = detection.effect, None
    if isinstance(detection, RestrictionViolation):
        actions, restriction = [detection.action], detection.restriction
    else:
        actions = [action for other, action in iter_actions(context, detection.invocation) if other is effect]
    hazard_words = split_words(detection.hazard.name) if isinstance(detection, HazardDetection) else None
    for text in list_entries(context.settings, "allow"):
        label, _, description = text.partition(":")
        is_labelled = split_words(label) == hazard_words
        if is_labelled and not description.strip():
            return True
        entry = load_entry(context, description if is_labelled else text)
        if entry.is_negated or not actions:
            continue
        accepted_verbs, is_named = {*verbs, *actions[0].verbs} - GENERIC_VERBS, list_named_targets(entry, actions[0])
        if restriction:
            is_general = not entry.identifiers and restriction.is_whole_action
            if not accepted_verbs.union(restriction.verbs).isdisjoint(entry.verbs) and (is_general or is_named):
                return True
        elif effect and detection.requirements is not None:
            accepted_verbs -= set() if "send" in verbs else {"edit"}
            accepted_verbs -= set() if effect.act == "git.push" else {"push"}
            is_in_environment = "production" not in detection.environments or "production" in entry.identifiers
            if (is_labelled or accepted_verbs.intersection(entry.verbs)) and is_in_environment and is_named:
                return True
    return False
