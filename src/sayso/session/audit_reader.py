"""Reads the audit log from a saved position, across rotations and truncated lines."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from sayso.locations import Locations
from sayso.model import Mode, Verdict
from sayso.session.audit import FORMAT_VERSION, get_log_paths

type Entry = dict[str, Any]

_RECORD_PREFIX = b'{"format":'
_HEAD_BYTES = 64
_MAX_LINE_BYTES = 1024 * 1024
_FIELD_TYPES: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(("id", "host", "session", "project", "cwd", "tool", "mode", "verdict", "basis", "reason"), str),
    "answer": str,
    "time": (int, float),
    "input": dict,
    "findings": list,
}


class Position(NamedTuple):
    """`head` is the hex of the file's first bytes, which are unique and do not change on rotation."""

    head: str = ""
    offset: int = 0


class LogReader:
    """`skipped` counts the lines that are truncated, are not records, or have an unknown format version."""

    def __init__(self, locations: Locations, position: Position | None = None) -> None:
        self._paths = get_log_paths(locations)
        self.position = position or Position()
        self.skipped_line_count = 0

    def iter_entries(self, wait_for_tail: bool = False) -> Iterator[Entry]:
        """Yield the unread entries, oldest first. If `wait_for_tail`, leave an unterminated last line unread."""
        with ExitStack() as stack:
            files = {}
            # Open the newest first, so that a concurrent rotation opens one file twice and skips none.
            for path in reversed(self._paths):
                with suppress(FileNotFoundError):
                    file = stack.enter_context(open(path, "rb"))
                    files[file.read(_HEAD_BYTES).hex()] = file
            heads = [head for head in reversed(files) if head]
            start_index = heads.index(self.position.head) if self.position.head in heads else 0
            for head in heads[start_index:]:
                file = files[head]
                file.seek(self.position.offset if head == self.position.head else 0)
                while line := file.readline(_MAX_LINE_BYTES):
                    if wait_for_tail and head == heads[-1] and len(line) < _MAX_LINE_BYTES and line[-1:] != b"\n":
                        return
                    self.position = Position(head, file.tell())
                    if entry := self._parse_line(line):
                        yield entry

    def _parse_line(self, line: bytes) -> Entry | None:
        if entry := _parse_entry(line):
            return entry
        self.skipped_line_count += bool(line.strip())
        # A truncated record has no newline, so the next record follows it on the same line.
        start = line.rfind(_RECORD_PREFIX)
        return _parse_entry(line[start:]) if start > 0 else None


def _parse_entry(line: bytes) -> Entry | None:
    try:
        entry = json.loads(line)
        is_valid = (
            entry["format"] == FORMAT_VERSION
            and all(isinstance(entry[name], expected_type) for name, expected_type in _FIELD_TYPES.items())
            and all(isinstance(finding, dict) for finding in entry["findings"])
            and 0 <= entry["time"] < 2**33
            and Verdict(entry["verdict"])
            and Mode(entry["mode"])
        )
    except ValueError, TypeError, KeyError, RecursionError:
        return None
    return entry if is_valid else None
