"""Deny or ask rules together with the exceptions that narrow them."""

lazy from collections.abc import Sequence

from sayso.display import escape_control_characters, format_excerpt
from sayso.effects import catalog
from sayso.effects.tools import KNOWN_TOOLS
from sayso.model import Rule, Verdict
from sayso.rules.grammar import RuleError, parse_rule
from sayso.rules.index import RuleIndex
from sayso.rules.operations import (
    FILE_OPERATIONS,
    OPERATION_TOOL,
    matches_operation_name,
    parse_operation_rule,
    split_operation_rule,
)
from sayso.rules.paths import PathRules
lazy from sayso.model import Source
lazy from sayso.rules.grammar import Anchors

_FILE_OPERATION_TOOLS = frozendict(dict.fromkeys(FILE_OPERATIONS, "Edit") | {"file.read": "Read"})


class RuleGroup:
    """One side of a rule set: its rules, or its exceptions."""

    __slots__ = ("index", "operation_rules", "_rules", "_anchors", "_path_rules")

    def __init__(self, rules: Sequence[Rule], anchors: Anchors) -> None:
        self.index = RuleIndex([rule for rule in rules if rule.tool != OPERATION_TOOL], anchors)
        self.operation_rules = [rule for rule in rules if rule.tool == OPERATION_TOOL]
        self._rules = rules
        self._anchors = anchors
        self._path_rules: dict[str, PathRules] = {}

    def list_path_rules(self, operation: str) -> list[Rule]:
        """Return the rules for one of `FILE_OPERATIONS` as path rules, each with its original text."""
        tool = _FILE_OPERATION_TOOLS[operation]
        path_rules = []
        for rule in self._rules:
            if rule.tool == tool:
                pattern = rule.specifier
            elif rule.tool == OPERATION_TOOL and matches_operation_name(rule, operation):
                pattern = split_operation_rule(rule)[1] or None
            else:
                continue
            specifier = _anchor_pattern(pattern, rule)
            path_rules.append(Rule(rule.text, rule.verdict, tool, specifier, rule.source, rule.index))
        return path_rules

    def get_path_rules(self, operation: str) -> PathRules:
        if operation not in self._path_rules:
            self._path_rules[operation] = PathRules(self.list_path_rules(operation), self._anchors)
        return self._path_rules[operation]


class RuleSet:
    """`rules` match as deny rules do and `exceptions` as allow rules do. An exception grants nothing.

    Raises RuleError, with a message that quotes the entry, if an entry is invalid.
    """

    __slots__ = ("rules", "exceptions")

    def __init__(
        self, rules: Sequence[str], exceptions: Sequence[str], verdict: Verdict, source: Source, anchors: Anchors
    ) -> None:
        self.rules = RuleGroup(_parse_entries(rules, verdict, source), anchors)
        self.exceptions = RuleGroup(_parse_entries(exceptions, Verdict.ALLOW, source), anchors)


def _anchor_pattern(pattern: str | None, rule: Rule) -> str | None:
    """Read a pattern that starts with the anchor directory's own path as absolute."""
    return "/" + pattern if pattern and pattern.startswith(rule.source.anchor + "/") else pattern


def _parse_entries(texts: Sequence[str], verdict: Verdict, source: Source) -> list[Rule]:
    rules = []
    for index, text in enumerate(texts):
        try:
            rules.append(_parse_entry(text.strip(), verdict, source, index))
        except RuleError as error:
            kind = "exception" if verdict is Verdict.ALLOW else "rule"
            suggestion = f" Did you mean {format_excerpt(error.fix)}?" if error.fix else ""
            cause = escape_control_characters(str(error))
            raise RuleError(f"The {kind} {format_excerpt(text)} is invalid: {cause}.{suggestion}", error.fix) from None
    return rules


def _parse_entry(text: str, verdict: Verdict, source: Source, index: int) -> Rule:
    if text.partition("(")[0].strip().lower() == OPERATION_TOOL.lower():
        return parse_operation_rule(text, verdict, source, index)
    rule = parse_rule(text, verdict, source, index)[0]
    if (rule.specifier or "").startswith("!"):
        raise RuleError("a pattern cannot be negated with `!`; write it as an exception")
    # Any other bare name can be a tool of the host application.
    if rule.tool not in KNOWN_TOOLS:
        if catalog.find_program(rule.tool):
            raise RuleError("it names a program, not a tool", f"Bash({rule.tool} *)")
        if rule.tool in FILE_OPERATIONS or rule.tool in catalog.OPERATIONS:
            raise RuleError("it names an operation, not a tool", f"Operation({rule.tool})")
        if rule.tool.startswith(("-", ".")) or not all(char.isalnum() or char in "_-.*:" for char in rule.tool):
            raise RuleError("it is not of the form Tool or Tool(specifier)")
    return rule
