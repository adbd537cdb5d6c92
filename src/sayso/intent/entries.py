"""Compares an `autoMode` entry with an action of a call."""

from sayso.intent.matching import COMPLETE_MATCH, FILE_CHANGE_VERBS, GENERIC_VERBS, NO_MATCH, match_target
from sayso.intent.names import ENVIRONMENTS, split_words
lazy from sayso.intent.matching import Action
lazy from sayso.intent.model import ParsedEntry

_GENERIC_NOUNS = frozenset(
    ("data", "dataset", "table", "bucket", "record", "hold", "contain", "audience", "team", "sensitive", "store")
) | {"share", "shared"}


def match_entry(entry: ParsedEntry, action: Action) -> int:
    """An entry matches completely if it names the verb and the target, and partially if it shares other words."""
    shared = action.verbs.intersection(entry.verbs)
    if "read" in action.verbs and action.paths and "read" not in shared:
        return NO_MATCH
    has_verb = bool(shared - GENERIC_VERBS)
    is_named = bool(list_named_targets(entry, action))
    noun_count = len(list_shared_nouns(entry, action))
    if is_named and has_verb:
        return COMPLETE_MATCH
    if action.is_on_files:
        return int(is_named or noun_count > (not has_verb))
    is_sent = "send" in action.verbs or "edit" in action.verbs
    if is_named:
        return int(is_sent or bool(shared - {"network"}))
    is_general = not entry.identifiers and (
        not entry.nouns or bool(shared - GENERIC_VERBS - FILE_CHANGE_VERBS - {"configure"})
    )
    return int((has_verb and is_general) or noun_count > (not shared and not is_sent))


def list_named_targets(entry: ParsedEntry, action: Action) -> list[str]:
    names = (name for name in entry.identifiers if not (action.paths and name in ENVIRONMENTS))
    return [name for name in names if match_target("name", name, action) == COMPLETE_MATCH]


def list_shared_nouns(entry: ParsedEntry, action: Action) -> list[str]:
    words = {*action.words, *split_words(" ".join(action.paths) if action.paths else action.content)}
    return sorted(words.intersection(entry.nouns) - _GENERIC_NOUNS)
