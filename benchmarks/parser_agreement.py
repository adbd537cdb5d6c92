"""Compares sayso's parser with `bash -n` and `shfmt --to-json`, and times it. No command is run.

    python benchmarks/parser_agreement.py [--show] FILE...

A `.jsonl` file contains tool calls (`{"tool": "Bash", "input": {"command": ...}}`); any other, one command a line.
"""

import argparse
import json
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

from sayso.limits import LimitError
from sayso.shell import syntax
from sayso.shell.parser import parse_script

SimpleCommand = tuple[str, int]  # a simple command's name, and how many words follow it


class Outcome(StrEnum):
    SAME = "valid, same simple commands as shfmt"
    UNCOMPARED = "valid and accepted, but shfmt refuses it"
    EXTRA = "valid, more simple commands than shfmt"
    LOST = "valid, lacks a simple command that shfmt finds"
    REFUSED = "valid but refused"
    INVALID = "invalid and refused"
    LENIENT = "invalid but accepted"


def is_valid_bash(command: str) -> bool:
    result = subprocess.run(["bash", "-n"], input=command.encode(errors="replace"), capture_output=True, check=False)
    # An error inside `[[ ]]` is reported, but leaves the status at zero.
    return result.returncode == 0 and b"conditional" not in result.stderr and b"syntax error" not in result.stderr


def iter_sayso_commands(node: object) -> Iterator[SimpleCommand]:
    if isinstance(node, syntax.Simple) and node.words:
        word = node.words[0]
        name = "".join(getattr(part, "text", "$") for part in word.parts) if word.plain is None else word.plain
        yield name.replace("\\", ""), len(node.words) + len(node.declared) - 1
    slots = getattr(node, "__slots__", ())
    for child in node if isinstance(node, list | tuple) else [getattr(node, slot) for slot in slots]:
        yield from iter_sayso_commands(child)


def iter_shfmt_commands(node: Any) -> Iterator[SimpleCommand]:
    if isinstance(node, dict):
        match node:
            case {"Type": "CallExpr", "Args": [first, *rest]}:
                yield _get_shfmt_text(first).replace("\\", ""), len(rest)
            case {"Type": "DeclClause"}:
                yield node["Variant"]["Value"], len(node.get("Args", ()))
            case {"Type": "LetClause"}:
                yield "let", len(node["Exprs"])
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from iter_shfmt_commands(child)


def _get_shfmt_text(node: dict[str, Any]) -> str:
    if node.get("Type") in ("Lit", "SglQuoted"):
        return str(node.get("Value", ""))
    return "".join(map(_get_shfmt_text, node.get("Parts", ()))) if node.get("Type") in (None, "DblQuoted") else "$"


def compare_parsers(command: str) -> Outcome:
    is_valid = is_valid_bash(command)
    try:
        sayso_commands = Counter(iter_sayso_commands(parse_script(command)))
    except syntax.ParseError, LimitError:
        return Outcome.REFUSED if is_valid else Outcome.INVALID
    if not is_valid:
        return Outcome.LENIENT
    arguments = ["shfmt", "-ln", "bash", "--to-json"]
    result = subprocess.run(arguments, input=command.encode(errors="replace"), capture_output=True, check=False)
    if result.returncode:
        return Outcome.UNCOMPARED
    shfmt_commands = Counter(iter_shfmt_commands(json.loads(result.stdout)))
    return (
        Outcome.LOST
        if shfmt_commands - sayso_commands
        else Outcome.EXTRA
        if sayso_commands - shfmt_commands
        else Outcome.SAME
    )


def read_commands(path: Path) -> list[str]:
    lines = [line for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]
    if path.suffix != ".jsonl":
        return lines
    calls = map(json.loads, lines)
    return [call["input"]["command"] for call in calls if call["tool"] == "Bash" and "command" in call["input"]]


def measure_mean_microseconds(commands: list[str]) -> float:
    start = time.process_time()
    for command in commands:
        with suppress(syntax.ParseError, LimitError):
            parse_script(command)
    return (time.process_time() - start) / len(commands) * 1e6


def report_agreement(path: Path, should_show: bool) -> None:
    commands = read_commands(path)
    outcomes = {command: compare_parsers(command) for command in dict.fromkeys(commands)}
    counts = Counter(outcomes.values())
    valid_count = len(outcomes) - counts[Outcome.INVALID] - counts[Outcome.LENIENT]
    print(f"{path.name}: {len(commands):,} commands, {len(outcomes):,} distinct")
    for outcome in Outcome:
        print(f"{counts[outcome]:8,}  {outcome}")
    if valid_count:
        print(f"{1 - counts[Outcome.REFUSED] / valid_count:8.2%}  of valid commands accepted")
        print(f"{min(measure_mean_microseconds(commands) for _ in range(5)):8.1f}  microseconds of CPU for each parse")
    for command, outcome in outcomes.items():
        if should_show and outcome not in (Outcome.SAME, Outcome.INVALID):
            print(outcome.name, json.dumps(command))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print each command on which the parsers differ")
    options = parser.parse_args()
    for file in options.files:
        report_agreement(file, options.show)
