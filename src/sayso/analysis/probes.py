"""Generates probes: concrete calls that a rule matches, simplest first.

Wildcards are filled with "x" for readability, and with "zq7", which no policy is likely to contain.
"""

import shlex
from collections.abc import Iterable, Iterator
from itertools import islice

from sayso.analysis.call_syntax import ShortCall
from sayso.effects.argv import ParsedArguments
from sayso.effects.tools import FILE_TOOLS, KNOWN_TOOLS
from sayso.model import Rule, Verdict
from sayso.patterns import match_wildcard
from sayso.rules import compare
from sayso.rules.commands import normalize_command_pattern, split_pattern_words
from sayso.rules.compare import PATH_TOOLS, Coverage
from sayso.rules.instances import PathPattern, list_text_instances

OUTSIDE_PATH = "/elsewhere/zq7"
MAX_PATH_COUNT = 40


def iter_basic_probes(rule: Rule, coverage: Coverage) -> Iterator[ShortCall]:
    """Yield a few calls for each kind of access that `rule` governs. `coverage` is the rule set that contains it."""
    specifier, tool = rule.specifier, rule.tool
    if parameter := compare.parse_parameter_rule(rule):
        text = parameter[1].replace("*", "zq7")
        value = {"true": True, "false": False}.get(text, int(text) if text.isdecimal() else text)
        yield from (ShortCall(tool, {**call.input, parameter[0]: value}) for call in _iter_tool_probes(tool, coverage))
    if specifier is None:
        matching_tools = [name for name in sorted(KNOWN_TOOLS) if "*" in tool and match_wildcard(tool, name)]
        matching_tools.sort(key=lambda name: name != "Bash")
        for name in (*matching_tools, compare.build_tool_instance(tool, "zq7")):
            yield from _iter_tool_probes(name, coverage)
    elif tool in ("Bash", "PowerShell"):
        yield from build_calls(tool, reversed(list_text_instances(normalize_command_pattern(specifier), "x")))
    elif tool in PATH_TOOLS:
        for pattern in coverage.list_path_patterns(rule):
            yield from iter_path_probes(rule, islice(_iter_paths(pattern, "x"), 1))
    elif tool == "WebFetch":
        yield from _iter_fetch_probes(rule, "example")
    elif tool in ("Agent", "Skill"):
        for text in list_text_instances(normalize_command_pattern(specifier), "zq7"):
            yield ShortCall(tool, compare.build_subject_input(tool, text))


def iter_extended_probes(rule: Rule, coverage: Coverage) -> Iterator[ShortCall]:
    """Yield more calls, for a rule that other rules are not proven to cover."""
    specifier, tool = rule.specifier, rule.tool
    if specifier is None:
        return
    if tool in ("Bash", "PowerShell"):
        pattern = normalize_command_pattern(specifier)
        fillers = ("zq7", "", " zq7 ", "--zq7", "$API_TOKEN", "--help")
        texts = list(dict.fromkeys(text.strip() for filler in fillers for text in list_text_instances(pattern, filler)))
        if rule.verdict is not Verdict.ALLOW:
            texts += [*_iter_command_variants(text) for text in texts[:3]]
            texts += (short_form for _, short_form in compare.iter_runner_variants(pattern, "zq7"))
        yield from build_calls(tool, filter(None, texts))
    elif tool in PATH_TOOLS:
        for path_pattern in coverage.list_path_patterns(rule):
            for filler in ("x", "zq7", "", "zq"):
                yield from iter_path_probes(rule, islice(_iter_paths(path_pattern, filler), MAX_PATH_COUNT))
    elif tool == "WebFetch":
        yield from (*_iter_fetch_probes(rule, filler) for filler in ("zq7", "a.zq7"))


def build_calls(tool: str, subjects: Iterable[str]) -> list[ShortCall]:
    return [ShortCall.from_subject(tool, subject) for subject in subjects]


def iter_path_probes(rule: Rule, paths: Iterable[str]) -> Iterator[ShortCall]:
    for path in paths:
        if rule.tool == "Edit":
            yield ShortCall.from_subject("Write", path)
        if rule.tool != "Edit" or rule.verdict is Verdict.ALLOW:
            yield ShortCall.from_subject("Cd" if rule.tool == "Cd" else "Read", path)
        if rule.verdict is not Verdict.ALLOW and rule.tool != "Cd":
            yield ShortCall.from_subject("Bash", f"{'rm' if rule.tool == 'Edit' else 'ls'} {shlex.quote(path)}")


def iter_shared_paths(first: PathPattern, second: PathPattern) -> Iterator[str]:
    """Yield the shortest path that both patterns match, then some that a third rule is less likely to match."""
    if (shortest_path := first.find_shared_path(second)) is not None:
        yield shortest_path
        for pattern, other in ((first, second), (second, first)):
            literal_patterns = (PathPattern(path, "") for path in islice(_iter_paths(pattern, "zq7"), 4))
            yield from filter(None, (literal.find_shared_path(other) for literal in literal_patterns))


def _iter_paths(pattern: PathPattern, filler: str) -> Iterator[str]:
    for segments in pattern.iter_instances(3, filler, filler[:1] or "x"):
        path = "/" + "/".join(segments)
        if not pattern.is_directory_only:
            yield path
        yield f"{path.rstrip('/')}/{filler or 'x'}"


def _iter_fetch_probes(rule: Rule, filler: str) -> Iterator[ShortCall]:
    host = (rule.specifier or "").removeprefix("domain:").replace("*", filler)
    url = f"https://{host}.com/" if host == filler else f"https://{host}/"
    yield ShortCall.from_subject("WebFetch", url)
    if rule.verdict is not Verdict.ALLOW:
        yield ShortCall.from_subject("Bash", f"curl {shlex.quote(url)}")


def _iter_tool_probes(tool: str, coverage: Coverage) -> Iterator[ShortCall]:
    paths = (coverage.anchors.project + "/zq7", OUTSIDE_PATH)
    if tool in ("Bash", "PowerShell", "Monitor"):
        yield from build_calls(tool, ("some-program", "zq7 zq7", "pwd", f"pwd > {OUTSIDE_PATH}"))
    elif tool in FILE_TOOLS or tool in ("Grep", "Glob"):
        yield from build_calls(tool, paths)
        if program := {"Read": "cat", "Edit": "rm"}.get(tool):
            yield from build_calls("Bash", (shlex.join((program, path)) for path in paths))
    elif tool == "WebFetch":
        yield from build_calls(tool, ("https://example.com/", "https://zq7.zq7/"))
    elif tool in ("WebSearch", "Agent", "Skill"):
        yield ShortCall.from_subject(tool, "zq7")
    else:
        yield ShortCall(tool, {"path": OUTSIDE_PATH} if tool == "EnterWorktree" else {})


def _iter_command_variants(command: str) -> Iterator[str]:
    """Yield variants that a deny or ask rule matches semantically and a text pattern may miss."""
    words = split_pattern_words(command)
    if not words:
        return
    name_length = len(ParsedArguments(words).program.name.split())
    name_words, arguments = words[:name_length], words[name_length:]
    yield from map(shlex.join, compare.list_inner_commands(command)[1:])
    yield from (command + " zq7", command + " --zq7")
    if arguments:
        yield shlex.join(words[:-1]) + " $ZQ7"
    for variant in (["-v", *arguments], ["zq7", *arguments], arguments[::-1]):
        yield shlex.join([*name_words, *variant])
    yield shlex.join(word[0] + word[:0:-1] if word[:1] == "-" and word[1:].isalpha() else word for word in words)
