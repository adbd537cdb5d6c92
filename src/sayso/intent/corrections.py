"""Applies a correction, such as "sorry, demo-2, not demo-1", to the request that precedes it."""

from itertools import pairwise
lazy from collections.abc import Sequence

from sayso.intent.tokenizer import has_any_tag, tokenize_sentence
lazy from sayso.intent.model import Authorization

MAX_CORRECTION_LENGTH = 200

_CORRECTION_TAGS = ("correction", "replacement", "lead", "separator", "identifier", "'not", "'no", "'make", "'that")


def correct_request(sentence: str, requests: Sequence[Authorization]) -> list[Authorization]:
    """Return the only one of `requests` with its only identifier replaced, if `sentence` is just such a correction."""
    if len(requests) != 1 or len(requests[0].identifiers) != 1 or len(sentence) > MAX_CORRECTION_LENGTH:
        return []
    tokens, _ = tokenize_sentence(sentence)
    if "?" in sentence or not all(token.has_tag(*_CORRECTION_TAGS) for token in tokens):
        return []
    request = requests[0]
    old_name = request.identifiers[0]
    negated = {token.name for before, token in pairwise(tokens) if before.has_tag("'not", "'instead of")}
    new_names = {token.name for token in tokens if token.has_tag("identifier")} - negated
    is_explicit = negated == {old_name} or (not negated and has_any_tag(tokens, "'i meant", "'make"))
    if len(new_names) != 1 or not is_explicit:
        return []
    new_name = new_names.pop()

    def replace_name(names: Sequence[str]) -> list[str]:
        return [new_name if name == old_name else name for name in names]

    return [
        request.copy_with(
            names=replace_name(request.names), identifiers=[new_name], objects=replace_name(request.objects), text=""
        )
    ]
