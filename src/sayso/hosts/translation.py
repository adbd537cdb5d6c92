"""Translates other hosts' tool calls to Claude Code's tool names and input fields."""

import json
import os
lazy from collections.abc import Callable, Mapping
lazy from typing import Any

from sayso.display import format_excerpt
from sayso.hosts.protocol import PayloadError, get_string
from sayso.model import ToolCall
from sayso.patterns import is_glob
lazy from sayso.hosts.protocol import HookEvent, Payload

type Translator = Callable[[Payload, str], list[ToolCall]]  # takes a tool's arguments and the working directory

MAX_MCP_SEGMENT_COUNT = 16


def translate_call(event: HookEvent, tools: Mapping[str, Translator], name: str, arguments: object) -> None:
    """Set `event.calls`. A tool that is not in `tools` keeps its name, and is marked as unrecognized."""
    fields = parse_arguments(arguments)
    if name in tools:
        event.calls = tools[name](fields, event.cwd)
        return
    event.calls = [ToolCall(name, fields, event.cwd)]
    if not name.startswith("mcp__"):
        event.unrecognized = f"the tool {format_excerpt(name, 60)}"


def parse_arguments(arguments: object) -> Payload:
    """Return a tool's arguments, which some hosts send as JSON text. Other text becomes the argument `input`."""
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except ValueError:
            return {"input": arguments}
    if not isinstance(arguments, dict):
        raise PayloadError("the tool's input is missing, or is not an object")
    return arguments


def map_tool(tool: str, **field_names: str) -> Translator:
    """Return a translator that only renames. `field_names` maps each of `tool`'s fields to the host's name for it."""

    def translate_fields(fields: Payload, cwd: str) -> list[ToolCall]:
        # An extra field with Claude Code's name must not override the one that the host uses.
        other_fields = {key: value for key, value in fields.items() if key not in (*field_names, *field_names.values())}
        renamed_fields = {key: fields[host_key] for key, host_key in field_names.items() if host_key in fields}
        return [ToolCall(tool, other_fields | renamed_fields, cwd)]

    return translate_fields


def map_shell(directory_field: str = "", tool: str = "Bash") -> Translator:
    def translate_fields(fields: Payload, cwd: str) -> list[ToolCall]:
        directory = get_string(fields, directory_field, "") if directory_field else ""
        return [ToolCall(tool, {"command": fields.get("command")}, os.path.join(cwd, directory) if directory else cwd)]

    return translate_fields


def map_search(tool: str, directories_field: str, glob_field: str = "glob") -> Translator:
    """Return a translator to one Grep or Glob call for each directory."""

    def translate_fields(fields: Payload, cwd: str) -> list[ToolCall]:
        common_fields = {"pattern": fields.get("pattern", "")}
        if fields.get(glob_field):
            common_fields["glob"] = fields[glob_field]
        if fields.get("no_ignore"):
            common_fields["no_ignore"] = True
        directories = get_strings(fields, directories_field) or get_strings(fields, "path") or ["."]
        return [ToolCall(tool, common_fields | {"path": directory}, cwd) for directory in directories]

    return translate_fields


def ignore_call(fields: Payload, cwd: str) -> list[ToolCall]:
    """Translate a tool that changes only the agent's own state, which the host decides."""
    return []


def translate_read_patterns(patterns: list[str], cwd: str) -> list[ToolCall]:
    """Return calls that read every file selected by `patterns`, each a file, a directory or a glob."""
    calls = []
    for pattern in patterns:
        segments = pattern.split("/")
        glob_indexes = (index for index, segment in enumerate(segments) if is_glob(segment) or "{" in segment)
        literal_count = next(glob_indexes, len(segments))
        parent_segments = [".."] * sum(".." in segment for segment in segments[literal_count:])
        directory = "/".join(segments[:literal_count] + parent_segments) or ("/" if pattern.startswith("/") else ".")
        glob = {"glob": segments[-1]} if literal_count < len(segments) else {}
        calls.append(ToolCall("Grep", {"pattern": "", "path": directory, "no_ignore": True, **glob}, cwd))
    return calls


def get_strings(fields: Payload, key: str) -> list[str]:
    """Return `fields[key]`, a string or a list of strings, as a list."""
    value = fields.get(key) or []
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in values):
        raise PayloadError(f"`{key}` is not a string or a list of strings")
    return values


def translate_patch(fields: Payload, cwd: str) -> list[ToolCall]:
    """Return one call for each file in a `*** Begin Patch` envelope."""
    sections: list[tuple[str, str, list[str]]] = []
    for key in ("command", "patchText", "patch", "input"):
        for line in get_string(fields, key, "").split("\n"):
            header, _, path = line.strip().partition(":")
            if header in ("*** Add File", "*** Update File", "*** Delete File", "*** Move to"):
                sections.append((header.split()[1], path.strip(), []))
            elif sections:
                sections[-1][2].append(line)
    if not sections:
        raise PayloadError("the patch names no file")
    return [_build_file_call(action, path, lines, cwd) for action, path, lines in sections]


def _build_file_call(action: str, path: str, lines: list[str], cwd: str) -> ToolCall:
    old_text, new_text = ("\n".join(line[1:] for line in lines if line[:1] in (sign, " ")) for sign in "-+")
    fields: dict[str, Any] = {"file_path": path}
    if action == "Delete":
        return ToolCall("Delete", fields, cwd)
    if action == "Update":
        return ToolCall("Edit", fields | {"old_string": old_text, "new_string": new_text}, cwd)
    return ToolCall("Write", fields | {"content": new_text}, cwd)


def list_mcp_candidates(qualified_name: str, separator: str, arguments: object, cwd: str) -> list[ToolCall]:
    """Return a call for each split into SERVER and TOOL, since either may contain `separator`. The strictest wins."""
    segments = qualified_name.split(separator)
    if not 1 < len(segments) <= MAX_MCP_SEGMENT_COUNT:
        raise PayloadError(f"{format_excerpt(qualified_name, 60)} does not name an MCP server and its tool")
    fields = parse_arguments(arguments)
    return [
        ToolCall(format_mcp_name(separator.join(segments[:index]), separator.join(segments[index:])), fields, cwd)
        for index in range(1, len(segments))
    ]


def format_mcp_name(server: str, tool: str) -> str:
    return "".join(
        char if char.isascii() and (char.isalnum() or char == "-") else "_" for char in f"mcp__{server}__{tool}"
    )
