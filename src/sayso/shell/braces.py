"""Brace expansion: `a{b,c}` and `{1..3}`."""

import re
from itertools import pairwise

from sayso.limits import MAX_COMMAND_WORD_COUNT, MAX_EXPANDED_WORD_COUNT, MAX_NESTING_DEPTH, LimitError
from sayso.shell.syntax import Arithmetic, Literal, Parameter, Word
lazy from sayso.shell.syntax import Part

type Token = str | Part  # a brace, a comma, other unquoted text, or any other part

_UNKNOWN_PART = Parameter("...", False)  # no script can assign this name, so its value is opaque
_RANGE = r"(?:(-?\d{1,18})\.\.(-?\d{1,18})|([A-Za-z])\.\.([A-Za-z]))(?:\.\.-?(\d{1,18}))?"


def expand_braces(word: Word) -> list[list[Part]]:
    tokens: list[Token] = []
    for part in word.parts:
        if type(part) is Literal and not part.is_quoted:
            tokens += filter(None, re.split(r"([{,}])", part.text))
        else:
            tokens.append(part)
    if len(tokens) > MAX_EXPANDED_WORD_COUNT:
        raise LimitError(f"a brace expansion has more than {MAX_EXPANDED_WORD_COUNT:,} parts")
    words = _expand_tokens(tokens, 0)
    # Bash expands braces textually, so `$a{b,c}` is `$ab $ac`, and `{$,}HOME` produces a variable reference.
    if re.search(r"\$\w*[,}]|\$\w+\{", word.text):
        words = [[*tokens, _UNKNOWN_PART] if _has_concatenated_name(tokens) else tokens for tokens in words]
    return [_join_tokens(tokens) for tokens in words]


def _has_concatenated_name(tokens: list[Token]) -> bool:
    return any(
        (isinstance(token, str) and token.endswith("$"))
        or (type(token) is Parameter and isinstance(successor, str) and (successor[0].isalnum() or successor[0] == "_"))
        for token, successor in pairwise(tokens)
    )


def _join_tokens(tokens: list[Token]) -> list[Part]:
    parts: list[Part] = []
    for token in tokens:
        if not isinstance(token, str):
            parts.append(token)
        elif parts and type(previous := parts[-1]) is Literal and not previous.is_quoted:
            parts[-1] = Literal(previous.text + token, False)
        else:
            parts.append(Literal(token, False))
    return parts


def _expand_tokens(tokens: list[Token], depth: int) -> list[list[Token]]:
    if depth > MAX_NESTING_DEPTH:
        raise LimitError(f"braces are nested more than {MAX_NESTING_DEPTH} deep")
    groups = _find_groups(tokens)
    words: list[list[Token]] = [[]]
    index = 0
    while index < len(tokens):
        if index in groups and (alternatives := _expand_group(tokens, groups[index], depth)):
            index = groups[index][-1]
        else:
            alternatives = [[tokens[index]]]
        word_count, token_count = len(words) * len(alternatives), len(words) * len(words[0])
        if word_count > MAX_EXPANDED_WORD_COUNT or token_count > 10 * MAX_COMMAND_WORD_COUNT:
            raise LimitError(f"a brace expansion produces more than {MAX_EXPANDED_WORD_COUNT:,} words")
        words = [word + alternative for word in words for alternative in alternatives]
        index += 1
    return words


def _find_groups(tokens: list[Token]) -> dict[int, list[int]]:
    """Map the index of each matched opening brace to the indexes of its delimiters: `{`, each `,` and `}`."""
    groups: dict[int, list[int]] = {}
    open_groups: list[list[int]] = []
    for index, token in enumerate(tokens):
        if token == "{":
            open_groups.append([index])
        elif open_groups and token in (",", "}"):
            open_groups[-1].append(index)
            if token == "}":
                delimiters = open_groups.pop()
                groups[delimiters[0]] = delimiters
    return groups


def _expand_group(tokens: list[Token], delimiters: list[int], depth: int) -> list[list[Token]]:
    """Return the alternatives of a comma list or a range, or an empty list if the braces are literal."""
    if len(delimiters) > 2:
        return [*_expand_tokens(tokens[start + 1 : end], depth + 1) for start, end in pairwise(delimiters)]
    text = tokens[delimiters[0] + 1]
    if delimiters[1] != delimiters[0] + 2 or not isinstance(text, str) or not (match := re.fullmatch(_RANGE, text)):
        return []
    first, last = (int(match[1]), int(match[2])) if match[1] else (ord(match[3]), ord(match[4]))
    step = (int(match[5] or 1) or 1) * (1 if first <= last else -1)
    values = range(first, last + (1 if step > 0 else -1), step)
    if len(values) > MAX_EXPANDED_WORD_COUNT:
        return [[Arithmetic(Word("0", "0"))]]  # expands to an opaque number
    if not match[1]:
        return [[chr(value) if chr(value).isalpha() else _UNKNOWN_PART] for value in values]
    is_padded = any(bound.lstrip("-").startswith("0") and len(bound) > 1 for bound in match.group(1, 2))
    width = max(map(len, match.group(1, 2))) if is_padded else 0
    return [[str(value).zfill(width)] for value in values]
