"""Edits a JSON text to match new data, preserving the formatting and comments of unchanged values."""

import json
import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from sayso import jsontext

_TRIVIA = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_OPEN_COMMENT = re.compile(r"(?:\s|//[^\n]*+\n|/\*.*?\*/)*+//", re.DOTALL)
_TRAILING_TRIVIA = re.compile(r"(?:[ \t]|/\*[^\n]*?\*/)*+(?://[^\r\n]*)?(?=\r?\n)")


@dataclass(eq=False)
class _Node:
    """A value in the original text, with its pending edits."""

    key: str | int
    start: int
    end: int
    children: list[_Node]
    is_removed: bool = False
    replacement: list[Any] = field(default_factory=list)  # empty, or the one new value
    insertions: dict[int, list[tuple[str | None, Any]]] = field(
        default_factory=dict
    )  # keyed by the index of the next child
    is_changed: bool = False


@dataclass
class _Member:
    """One entry of an array or object, with the whitespace and comments around it."""

    leading: str
    body: str
    trailing: str = ""
    has_comma: bool = False


def rewrite_json(text: str, data: Any) -> str:
    """Return `text` with the minimal edits that make it parse as `data`. Raise JSONError if it is invalid."""
    if not text.strip():
        return _Writer("").format_value(data, "") + "\n"
    old_value = jsontext.parse_json(text)
    if "//" in text and (carriage_return := re.search(r"\r(?!\n)", text)):
        # Parsers disagree on whether a lone CR ends a comment.
        line = text.count("\n", 0, carriage_return.start()) + 1
        raise jsontext.JSONError("a line ends in a lone carriage return", line)
    stack: list[_Node] = []
    for keys, start, end in jsontext.iter_value_spans(text):
        child_index = len(stack)
        while child_index and stack[child_index - 1].start > start:
            child_index -= 1
        stack[child_index:] = [_Node(keys[-1] if keys else "", start, end, stack[child_index:])]
    root = stack[0]
    _mark_changes(text, [root], old_value, data)
    return text[: root.start] + _Writer(text, root).render_node(root) + text[root.end :]


def _mark_changes(text: str, nodes: list[_Node], old_value: Any, new_value: Any) -> None:
    """`nodes` are the occurrences of one key. Additions go to the last, which no parser discards."""
    if json.dumps(old_value) == json.dumps(new_value):
        return
    for node in nodes:
        node.is_changed = True
    last_node = nodes[-1]
    children: list[_Node] = []
    for node in nodes:  # an occurrence of another type discards the earlier ones
        children = children + node.children if text[node.start] == text[last_node.start] else []
    if isinstance(old_value, dict) and isinstance(new_value, dict):
        for key, value in old_value.items():
            matching_nodes = [child for child in children if child.key == key]
            if key in new_value:
                _mark_changes(text, matching_nodes, value, new_value[key])
            else:
                _mark_removed(matching_nodes)
        last_node.insertions[len(last_node.children)] = [item for item in new_value.items() if item[0] not in old_value]
    elif isinstance(old_value, list) and isinstance(new_value, list):
        matcher = SequenceMatcher(None, [*map(json.dumps, old_value)], [*map(json.dumps, new_value)], autojunk=False)
        for tag, start, end, new_start, new_end in matcher.get_opcodes():
            if tag == "replace" and end - start == new_end - new_start:
                for index in range(start, end):
                    _mark_changes(text, [children[index]], old_value[index], new_value[index - start + new_start])
            elif tag != "equal":
                _mark_removed(children[start:end])
                insertions = last_node.insertions.setdefault(max(0, end - len(children) + len(last_node.children)), [])
                insertions.extend((None, value) for value in new_value[new_start:new_end])
    else:
        last_node.replacement.append(new_value)


def _mark_removed(nodes: list[_Node]) -> None:
    for node in nodes:
        node.is_removed = True


class _Writer:
    def __init__(self, text: str, root: _Node | None = None) -> None:
        self._text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._indent_unit = (self._get_indent(root.children[0].start) if root and root.children else "") or "  "

    def format_value(self, value: Any, indent: str | None) -> str:
        """Format `value` with continuation lines at `indent`, or on one line if `indent` is None."""
        should_escape = not json.dumps(value, ensure_ascii=False).isprintable()
        text = json.dumps(value, indent=None if indent is None else self._indent_unit, ensure_ascii=should_escape)
        return text.replace("\n", self._newline + (indent or ""))

    def render_node(self, node: _Node) -> str:
        text = self._text
        if node.replacement:
            return self.format_value(node.replacement[0], self._get_indent(node.start))
        if not node.is_changed or text[node.start] not in "[{":
            return text[node.start : node.end]
        members, tail = self._split_members(node)
        outer_indent = self._get_indent(node.start)
        leading = members[-1].leading if members else self._newline + outer_indent + self._indent_unit
        indent = re.split(r"\S", leading.rpartition("\n")[2])[0] if "\n" in leading else None
        has_trailing_comma = bool(members) and members[-1].has_comma
        if not members and "\n" not in tail:
            tail += self._newline + outer_indent
        members, comments = self._apply_edits(node, members, indent)
        output, trailing = text[node.start], ""
        for member in members:
            comma = "," if has_trailing_comma or member is not members[-1] else ""
            output += self._join_trivia(trailing, member.leading + member.body) + comma
            trailing = member.trailing
        tail = self._join_trivia(comments, tail or (" " if comments else ""))
        return output + self._join_trivia(trailing, (tail if members or tail.strip() else "") + text[node.end - 1])

    def _apply_edits(self, node: _Node, members: list[_Member], indent: str | None) -> tuple[list[_Member], str]:
        """Return the edited members and the comments after them. The comments of a removed member are preserved."""
        result: list[_Member] = []
        comments = ""
        for index, member in enumerate([*members, None]):
            for key, value in node.insertions.get(index, ()):
                body = ("" if key is None else self.format_value(key, None) + ": ") + self.format_value(value, indent)
                spacing = (" " if result else "") if indent is None and not comments else self._newline + (indent or "")
                result.append(_Member(comments + spacing, body))
                comments = ""
            if member and node.children[index].is_removed:
                comments = self._join_trivia(comments, (member.leading + member.trailing.lstrip()).rstrip())
            elif member:
                if indent is None and not member.leading.strip():
                    first_leading = "" if comments else members[0].leading
                    member.leading = (member.leading or ("" if index else " ")) if result else first_leading
                member.leading, comments = self._join_trivia(comments, member.leading or (" " if comments else "")), ""
                result.append(member)
        return result, comments

    def _join_trivia(self, comments: str, text: str) -> str:
        """Insert a newline if `text` would otherwise become part of a `//` comment."""
        is_open = _OPEN_COMMENT.match(comments) and text and not text.lstrip(" \t").startswith(("\r", "\n"))
        return comments + (self._newline if is_open else "") + text

    def _split_members(self, node: _Node) -> tuple[list[_Member], str]:
        text, offset = self._text, node.start + 1
        members = []
        for child in node.children:
            start = self._skip_trivia(offset)
            member = _Member(text[offset:start], text[start : child.start] + self.render_node(child))
            offset, next_offset = child.end, self._skip_trivia(child.end)
            if text[next_offset] == ",":
                member.has_comma = True
                member.trailing = text[offset:next_offset] if text[offset:next_offset].strip() else ""
                offset = next_offset + 1
            if trivia := _TRAILING_TRIVIA.match(text, offset):
                member.trailing += trivia[0]
                offset = trivia.end()
            members.append(member)
        return members, text[offset : node.end - 1]

    def _skip_trivia(self, offset: int) -> int:
        trivia = _TRIVIA.match(self._text, offset)
        return trivia.end() if trivia else offset

    def _get_indent(self, offset: int) -> str:
        line = self._text[self._text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]
