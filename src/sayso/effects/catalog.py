"""Looks up programs and operations in the compiled program data."""

import json
import os
lazy from collections.abc import Mapping
lazy from typing import Any

from sayso.model import EffectKind
from sayso.patterns import match_wildcard

type Option = tuple[str, int, str]  # canonical name, arity, role

FLAG, VALUE, OPTIONAL, PAIR = range(4)
_MAX_CACHED_PROGRAM_COUNT = 2000
_MAX_CACHED_SUBCOMMAND_COUNT = 500
_MAX_NAME_LENGTH = 63

with open(os.path.join(os.path.dirname(__file__), "programs.index"), "rb") as _file:
    _NAME_TABLE = _file.readline().decode()
    _BODY_OFFSET = _file.tell()
    # Kept open, so that a long-lived process keeps reading the same data after an upgrade.
    _DESCRIPTOR = os.dup(_file.fileno())


def _load_entry(offset: int) -> Any:
    size = 16_384
    while b"\n" not in (chunk := os.pread(_DESCRIPTOR, size, _BODY_OFFSET + offset)) and len(chunk) == size:
        size *= 4
    return json.loads(chunk[: chunk.index(b"\n")].decode())


_KINDS = frozendict({kind.value: kind for kind in EffectKind})
OPERATIONS: frozendict[str, tuple[EffectKind, str]] = frozendict(
    {name: (_KINDS[kind], description) for name, (kind, description) in _load_entry(0).items()}
)


class Program:
    """The data of one program or subcommand. `docs/programs.md` defines the keys of `entry`."""

    __slots__ = (
        *("name", "entry", "options", "option_style", "option_analyzers"),
        *("help_runs_code", "subcommands", "rest_index", "_subcommand_cache"),
    )

    def __init__(self, name: str, entry: Mapping[str, Any], parent: Program | None = None) -> None:
        self.name = name
        self.entry = entry
        self.options: dict[str, Option] = entry["options"]
        if parent and parent.entry.get("inherit_options", True):
            self.options = parent.options | self.options
        self.option_style: str = entry.get("option_style", parent.option_style if parent else "gnu")
        self.option_analyzers: dict[str, str] = entry.get("option_analyzers", parent.option_analyzers if parent else {})
        self.help_runs_code: bool = entry.get("help_runs_code", parent.help_runs_code if parent else False)
        self.subcommands: dict[str, tuple[str, int]] = entry["subcommands"]
        # From this operand on, words belong to another command, even if they look like options.
        roles = entry.get("operands", ())
        self.rest_index = len(roles) - 1 if roles and roles[-1] in ("command...", "shell...", "rest...") else -1
        self._subcommand_cache: dict[str, Program] = {}

    def find_subcommand(self, word: str) -> Program | None:
        subcommand = self._subcommand_cache.get(word)
        if subcommand is not None:
            return subcommand
        if word in self.subcommands and "*" not in word:
            canonical_name, offset = self.subcommands[word]
        else:
            key = next((key for key in self.subcommands if "*" in key and match_wildcard(key, word)), None)
            if key is None:
                return None
            canonical_name, offset = word, self.subcommands[key][1]
        subcommand = Program(f"{self.name} {canonical_name}", _load_entry(offset), self)
        if len(self._subcommand_cache) < _MAX_CACHED_SUBCOMMAND_COUNT:
            self._subcommand_cache[word] = subcommand
        return subcommand


_program_cache: dict[str, Program] = {}


def find_program(name: str) -> Program | None:
    """Return the program `name`, ignoring case and a version or `.exe` suffix, as in `python3.12`."""
    program = _program_cache.get(name)
    if program is None and len(name) <= _MAX_NAME_LENGTH and " " not in name:
        normalized_name = name.lower().removesuffix(".exe")
        index = _NAME_TABLE.find(f"\t{name} ")
        for candidate in (normalized_name, normalized_name.rstrip("0123456789.").removesuffix("-")):
            if index < 0 and candidate != name:
                index = _NAME_TABLE.find(f"\t{candidate} ")
        if index < 0:
            return None
        _, canonical_name, offset = _NAME_TABLE[index + 1 : _NAME_TABLE.index("\t", index + 1)].split(" ")
        program = Program(canonical_name, _load_entry(int(offset)))
        if len(_program_cache) < _MAX_CACHED_PROGRAM_COUNT:
            _program_cache[name] = program
    return program


def list_program_aliases(canonical_name: str) -> list[str]:
    """Return every name of the program `canonical_name`, including that one."""
    return [prefix.rpartition("\t")[2] for prefix in _NAME_TABLE.split(f" {canonical_name} ")[:-1]]


def list_program_names() -> list[str]:
    return [entry.partition(" ")[0] for entry in _NAME_TABLE.split("\t")[1:-1]]
