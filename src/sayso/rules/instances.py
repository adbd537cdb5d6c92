"""Generates the texts and paths that a pattern matches.

An instance has a private-use character, which no rule contains, in place of each wildcard. Another pattern can only
match that character with a wildcard, so if it matches the instance, it matches every text that the instance represents.
"""

import re
import string
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product

from sayso.patterns import PathGlob, compile_name_glob, escape_glob

ANY_TEXT = "\ue000"
ANY_CHARACTER = "\ue001"
MAX_INSTANCE_COUNT = 500

_GLOB_TOKEN = re.compile(r"\\.|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*+\]|.", re.DOTALL)
_SAMPLE_CHARACTERS = "x" + string.ascii_lowercase + string.digits + "_-. " + string.punctuation.replace("/", "")


def list_text_instances(pattern: str, filler: str = ANY_TEXT) -> list[str]:
    """Return the instances of a normalized command pattern, in which a final ` *` also matches the end."""
    forms = [pattern, pattern[:-2]] if pattern.endswith(" *") else [pattern]
    return [form.replace("*", filler) for form in forms]


class PathPattern:
    """One anchored pattern of a path rule, as a glob per segment from the root. It covers descendants too."""

    __slots__ = ("names", "is_directory_only", "_strict_glob")

    def __init__(self, base: str, pattern: str) -> None:
        pattern = f"/{pattern[:-2]}" if pattern.endswith("/**") else pattern
        names = [name for name in pattern.split("/") if name]
        any_depth_prefix = ["**"] if names and "/" not in pattern.rstrip("/") else []
        self.is_directory_only = pattern.endswith("/") or not names
        self.names = [*filter(None, escape_glob(base).split("/")), *any_depth_prefix, *names]
        self.names += ["*"] if self.names[-1:] == ["**"] else []
        self._strict_glob: PathGlob | None = None

    def iter_instances(
        self, max_depth: int, text: str = ANY_TEXT, character: str = ANY_CHARACTER
    ) -> Iterator[tuple[str, ...]]:
        """Yield the segments of matching paths, with up to `max_depth` directories for each `**`."""
        choices: list[Sequence[tuple[str, ...]]] = []
        for name in self.names:
            if name == "**":
                choices.append([(text or character,) * count for count in range(max_depth + 1)])
            else:
                token_values = (_list_token_values(token, text, character) for token in _GLOB_TOKEN.findall(name))
                combinations = islice(product(*token_values), MAX_INSTANCE_COUNT + 1)
                choices.append([("".join(chars) or character,) for chars in combinations])
        return (sum(choice, ()) for choice in product(*choices))

    def covers_instance(self, segments: Sequence[str], is_directory: bool) -> bool:
        """Return whether it covers every path that an instance represents. Only `*` may match `ANY_TEXT`."""
        if self._strict_glob is None:
            strict_pattern = _GLOB_TOKEN.sub(lambda token: _exclude_placeholders(token[0]), "/".join(self.names))
            self._strict_glob = PathGlob(f"/{strict_pattern}{'/' if self.is_directory_only else ''}".lower())
        return self._strict_glob.covers_path([segment.lower() for segment in segments], is_directory)

    def find_shared_path(self, other: PathPattern) -> str | None:
        """Return a path that both patterns cover, or None."""
        first, second = ([*item.names, *(("*", "**") if item.is_directory_only else ("**",))] for item in (self, other))
        segments = _unify_patterns(first, second, "**", _find_shared_name)
        return None if segments is None else "/" + "/".join(segments)


def find_shared_text(first: str, second: str) -> str | None:
    """Return a text that matches both patterns, in which only `*` is special, or None."""
    chars = _unify_patterns(first, second, "*", _unify_characters)
    return None if chars is None else "".join(chars)


def _unify_characters(left: str, right: str) -> str | None:
    return left if right in (left, "*") else right if left == "*" else None


def _is_character_class(token: str) -> bool:
    return len(token) > 1 and token[0] == "["


def _list_token_values(token: str, text: str, character: str) -> Sequence[str]:
    if token in ("*", "?"):
        return [text if token == "*" else character]
    if not _is_character_class(token):
        return [token[-1]]
    is_member = compile_name_glob(token.lower())
    if is_member(character) and character == ANY_CHARACTER:
        return [character]
    chars = [char for char in filter(is_member, dict.fromkeys(character + _SAMPLE_CHARACTERS)) if char != ANY_CHARACTER]
    # A class that may include non-ASCII characters is over-approximated as any character.
    return chars if token.isascii() and "[:" not in token and chars else [*chars, character]


def _exclude_placeholders(token: str) -> str:
    if token == "?":
        return f"[!{ANY_TEXT}]"
    if _is_character_class(token) and token[1] in "!^":
        index = 2 + (token[2] in "]-")
        return token[:index] + ANY_TEXT + ANY_CHARACTER + token[index:]
    return token


def _find_shared_name(first: str, second: str) -> str | None:
    def unify_items(left: str, right: str) -> str | None:
        literals = [token[-1] for token in (left, right) if token not in ("*", "?") and not _is_character_class(token)]
        predicates = [compile_name_glob(token.lower()) for token in (left, right)]
        candidates = literals or _SAMPLE_CHARACTERS
        return next((char for char in candidates if all(predicate(char.lower()) for predicate in predicates)), None)

    chars = _unify_patterns(_GLOB_TOKEN.findall(first), _GLOB_TOKEN.findall(second), "*", unify_items)
    return None if chars is None else "".join(chars) or "x"


def _unify_patterns(
    first: Sequence[str], second: Sequence[str], wildcard: str, unify_items: Callable[[str, str], str | None]
) -> list[str] | None:
    """Search pairs of indexes breadth-first for items that match both patterns. `wildcard` matches any sequence."""
    items_by_state: dict[tuple[int, int], list[str]] = {(0, 0): []}
    queue = [(0, 0)]
    for first_index, second_index in queue:
        left = first[first_index] if first_index < len(first) else None
        right = second[second_index] if second_index < len(second) else None
        if left is None and right is None:
            return items_by_state[first_index, second_index]
        transitions: list[tuple[tuple[int, int], list[str]]] = []
        transitions += [((first_index + 1, second_index), [])] if left == wildcard else []
        transitions += [((first_index, second_index + 1), [])] if right == wildcard else []
        if left and right and not left == right == wildcard and (item := unify_items(left, right)) is not None:
            transitions.append(((first_index + (left != wildcard), second_index + (right != wildcard)), [item]))
        for state, items in transitions:
            if state not in items_by_state:
                items_by_state[state] = items_by_state[first_index, second_index] + items
                queue.append(state)
    return None
