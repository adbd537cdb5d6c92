"""Streams Claude Code's transcripts, in chunks that separate processes can read."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from sayso.analysis.call_syntax import ShortCall
from sayso.locations import Locations

MAX_CHUNK_BYTES = 8 * 1024 * 1024
MAX_LINE_BYTES = 16 * 1024 * 1024
MAX_HEADER_BYTES = 1024 * 1024

_GENERATED_MESSAGE_FLAGS = ("isSidechain", "isMeta", "isCompactSummary")


class Chunk(NamedTuple):
    """The lines of a file that begin in a byte range."""

    path: str
    start: int
    size: int


class Prompt(NamedTuple):
    text: str
    source: str


class ToolUse(NamedTuple):
    call: ShortCall
    cwd: str
    day: str


def find_transcript_directory(project: str, locations: Locations) -> Path:
    """Return the directory in which Claude Code stores the transcripts of sessions that started in `project`."""
    paths = [Path(locations.claude, "projects", re.sub(pattern, "-", project)) for pattern in ("[^A-Za-z0-9]", "/")]
    return next(filter(Path.is_dir, paths), paths[0])


def split_chunks(path: Path) -> list[Chunk]:
    """Return the chunks of a file or directory, largest first, so that the worker processes finish together."""
    chunks: list[Chunk] = []
    for file in [path] if path.is_file() else filter(Path.is_file, sorted(path.rglob("*.jsonl"))):
        size = file.stat().st_size
        offsets = range(0, size, MAX_CHUNK_BYTES)
        chunks += (Chunk(str(file), offset, min(MAX_CHUNK_BYTES, size - offset)) for offset in offsets)
    return sorted(chunks, key=lambda chunk: -chunk.size)


def read_start_directory(path: str) -> str:
    """Return the initial working directory of a transcript's session, or "" if its first lines have none."""
    with open(path, "rb") as file:
        for record in filter(None, map(_parse_record, _iter_lines(file, MAX_HEADER_BYTES))):
            if isinstance(cwd := record.get("cwd"), str) and cwd.startswith("/") and cwd.isprintable():
                return cwd
    return ""


def iter_events(chunk: Chunk) -> Iterator[Prompt | ToolUse | None]:
    """Yield the events of `chunk`, and None for each truncated or invalid line."""
    with open(chunk.path, "rb") as file:
        if chunk.start:
            file.seek(chunk.start - 1)
            next(_iter_lines(file, chunk.start))  # this line belongs to the previous chunk
        for line in _iter_lines(file, chunk.start + chunk.size):
            if record := _parse_record(line):
                yield from _iter_record_events(record) if record["type"] in ("user", "assistant") else ()
            elif line is None or line.strip():
                yield None


def _iter_lines(file: BinaryIO, end_offset: int) -> Iterator[bytes | None]:
    """Yield None in place of a line that exceeds `MAX_LINE_BYTES`."""
    while file.tell() < end_offset and (line := file.readline(MAX_LINE_BYTES)):
        is_complete = len(line) < MAX_LINE_BYTES or line.endswith(b"\n")
        while not is_complete and line and not line.endswith(b"\n"):
            line = file.readline(MAX_LINE_BYTES)
        yield line if is_complete else None


def _parse_record(line: bytes | None) -> dict[str, Any] | None:
    try:
        record = json.loads((line or b"").removeprefix(codecs.BOM_UTF8))
    except ValueError, RecursionError:
        return None
    return record if isinstance(record, dict) and isinstance(record.get("type"), str) else None


def _iter_record_events(record: dict[str, Any]) -> Iterator[Prompt | ToolUse | None]:
    message = record.get("message")
    content = message.get("content") if isinstance(message, dict) else None
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if not isinstance(blocks, list):
        yield None
        return
    for block in blocks:
        match record["type"], block:
            case "assistant", {"type": "tool_use", "name": str(tool), "input": dict(tool_input)} if tool:
                cwd, day = record.get("cwd"), re.match(r"\d{4}-\d\d-\d\d", str(record.get("timestamp")))
                yield ToolUse(ShortCall(tool, tool_input), cwd if isinstance(cwd, str) else "", day[0] if day else "")
            case "assistant", {"type": "tool_use"}:
                yield None
            case "user", {"type": "text", "text": str(text)}:
                # A subagent's prompt, a summary and tagged output have the user role, but the user did not write them.
                is_generated = any(map(record.get, _GENERATED_MESSAGE_FLAGS)) or text.lstrip().startswith("<")
                yield Prompt(text, "agent" if is_generated else "user")
