"""The short text form of a tool call: `npm test`, `Read(.env)` or `Tool {"field": "value"}`."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from sayso import jsontext
from sayso.effects.tools import FILE_TOOLS, KNOWN_TOOLS, TOOL_ALIASES

_SUBJECT_FIELDS = frozendict(
    {tool: field for tool, (_, _, field) in FILE_TOOLS.items()}
    | dict.fromkeys(("Bash", "PowerShell", "Monitor"), "command")
    | {"WebFetch": "url", "WebSearch": "query", "Agent": "subagent_type", "Skill": "skill"}
    | {"Grep": "path", "Glob": "pattern"}
)
_TOOLS_BY_LOWERCASE_NAME = frozendict({name.lower(): name for name in (*KNOWN_TOOLS, *TOOL_ALIASES)})
_CALL_PATTERN = re.compile(r"(?P<tool>[A-Za-z][\w.-]*)(?:\((?P<subject>.+)\)| +(?P<input>\{\s*(?:\"|\}).*))?")


def find_typographic_character(text: str) -> str:
    """Return the code point of a typographic space, quote or dash where the shell needs the ASCII one, or ""."""
    match = re.search(r"[\u00a0\u200b\u202f]|(?<= )(?:[\u2018\u201c]|[\u2013\u2014](?=[a-zA-Z]))", text)
    return f"U+{ord(match[0]):04X}" if match else ""


def replace_directories(value: Any, replacements: Mapping[str, str]) -> Any:
    """Apply `replacements` to a string or a call's input. A key does not match as the prefix of a longer name."""
    if isinstance(value, dict):
        return {name: replace_directories(field, replacements) for name, field in value.items()}
    for old, new in replacements.items() if isinstance(value, str) else ():
        if old in value and old != "/":
            value = re.sub(rf"(?<![\w$]){re.escape(old)}(?![\w.-])", new.replace("\\", "\\\\"), value)
    return value


class ShortCall(NamedTuple):
    tool: str
    input: Mapping[str, Any]

    @classmethod
    def from_subject(cls, tool: str, subject: str) -> ShortCall:
        """Return the call whose main input field is `subject`."""
        return cls(tool, {_SUBJECT_FIELDS[tool]: subject})

    @classmethod
    def from_text(cls, text: str) -> ShortCall:
        """Parse `text`. Raises ValueError if it starts like a tool call and is malformed."""
        match = _CALL_PATTERN.fullmatch(text)
        tool = _TOOLS_BY_LOWERCASE_NAME.get(match["tool"].lower(), match["tool"]) if match else ""
        tool = TOOL_ALIASES.get(tool, tool)
        if match and match["subject"] and not re.match(r"\s*\)", match["subject"]):
            if tool not in _SUBJECT_FIELDS:
                raise ValueError(f'{tool} has no main field that sayso knows. Write: {tool} {{"field": "value"}}')
            return cls.from_subject(tool, match["subject"])
        is_tool = match and (match["tool"][0].isupper() or match["tool"].startswith("mcp__"))
        if match and match["input"] and (is_tool or "_" in tool):
            try:
                return cls(tool, jsontext.parse_json(match["input"]))
            except jsontext.JSONError as error:
                raise ValueError(f"the input of {tool} is not valid JSON ({error})") from None
        if is_tool and (tool in KNOWN_TOOLS or tool.startswith("mcp__")):
            return cls(tool, {})
        if (first_word := re.split(r"[ (]", text)[0]) in _SUBJECT_FIELDS:
            raise ValueError(f"write this call as {first_word}(...), with nothing after the closing parenthesis")
        return cls.from_subject("Bash", text)

    @property
    def subject(self) -> str:
        """The value of the main input field: a command, path, URL, query or name."""
        return str(self.input.get(_SUBJECT_FIELDS.get(self.tool, "")) or "")

    def __str__(self) -> str:
        """Return the shortest text that `from_text` parses to this call."""
        for text in (self.subject, self.tool, f"{self.tool}({self.subject})"):
            with suppress(ValueError):
                if text and text.isprintable() and text == text.strip() and ShortCall.from_text(text) == self:
                    return text
        return self.format_json(ensure_ascii=not self.format_json().isprintable())

    def format_json(self, ensure_ascii: bool = False) -> str:
        return f"{self.tool} {json.dumps(self.input, ensure_ascii=ensure_ascii)}"
