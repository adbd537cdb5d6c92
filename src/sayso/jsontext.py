"""Parses JSON with comments and trailing commas, and locates each value in the text."""

import json
import re
lazy from collections.abc import Iterator
lazy from typing import Any

lazy import json5

type Keys = tuple[str | int, ...]

_STRING = r'"(?:[^"\\\n]++|\\.)*+"|\'(?:[^\'\\\n]++|\\.)*+\''
_COMMENT = r"//[^\r\n]*+|/\*.*?\*/"
_TOKEN = rf"(?s){_STRING}|{_COMMENT}|[][{{}}:,]|[^][{{}}:,\s/\"']++"


class JSONError(ValueError):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


def parse_json(text: str) -> Any:
    """Parse strict JSON, or else JSON5. The lists or objects of a duplicate key are merged. Raises JSONError."""
    try:
        return json.loads(text, object_pairs_hook=merge_pairs)
    except json.JSONDecodeError as error:
        strict_error = error
    except RecursionError:
        raise JSONError("it is nested too deeply", 1) from None
    try:
        return json5.loads(text, object_pairs_hook=merge_pairs)
    except (ValueError, RecursionError) as error:
        # The strict parser stops at the first comment, so JSON5 reports the more accurate line.
        match = re.match(r"<string>:(\d+) (.*)", str(error))
        raise JSONError(*((match[2], int(match[1])) if match else (strict_error.msg, strict_error.lineno))) from None


def merge_pairs(pairs: Any) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in pairs:
        previous_value = merged.get(key)
        if isinstance(previous_value, list) and isinstance(value, list):
            value = previous_value + value
        elif isinstance(previous_value, dict) and isinstance(value, dict):
            value = merge_pairs([*previous_value.items(), *value.items()])
        merged[key] = value
    return merged


def iter_value_spans(text: str) -> Iterator[tuple[Keys, int, int]]:
    """Yield the key path, start offset and end offset of each value of a valid document, in post-order."""
    keys: list[str | int] = []
    open_offsets: list[int] = []
    expects_key = False
    for match in re.finditer(_TOKEN, text):
        token = match[0]
        if token in ("{", "["):
            open_offsets.append(match.start())
            keys.append("" if token == "{" else 0)
            expects_key = token == "{"
        elif token in ("}", "]"):
            keys.pop()
            expects_key = False
            yield tuple(keys), open_offsets.pop(), match.end()
        elif token == ",":
            if isinstance(keys[-1], int):
                keys[-1] += 1
            else:
                expects_key = True
        elif token == ":" or token[0] == "/":
            continue
        elif expects_key:
            keys[-1] = parse_json(token) if token[0] in "\"'" else token
            expects_key = False
        else:
            yield tuple(keys), match.start(), match.end()


class LineLocator:
    """Finds the line numbers of values in one document, which it indexes on demand."""

    __slots__ = ("_text", "_lines", "_is_fully_indexed")

    def __init__(self, text: str) -> None:
        self._text = text
        self._lines: dict[Keys, int] = {}
        self._is_fully_indexed = False

    def find_line(self, keys: Keys, string: str = "") -> int:
        text, lines = self._text, self._lines
        if keys in lines or self._is_fully_indexed:
            return lines.get(keys, 0)
        if string and len(lines) < 16:  # for a few lookups, a substring search is faster than indexing
            literal = json.dumps(string, ensure_ascii=False)
            offset = text.find(literal)
            if offset >= 0 and text.find(literal, offset + 1) < 0:
                return lines.setdefault(keys, text.count("\n", 0, offset) + 1)
        line, previous_start = 1, 0
        for value_keys, start, _ in sorted(iter_value_spans(text), key=lambda span: span[1]):
            line += text.count("\n", previous_start, start)
            previous_start = start
            lines[value_keys] = line
        self._is_fully_indexed = True
        return lines.get(keys, 0)
