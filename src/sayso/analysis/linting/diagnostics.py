"""The diagnostics that lint reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from typing import Any, Self

from sayso.display import escape_control_characters
from sayso.model import Rule, Source, Verdict
from sayso.secrets import mask_secrets


class LintKind(StrEnum):
    """The values are public: they appear in `--ignore`, JSON and SARIF."""

    severity: str
    description: str

    UNREADABLE = "unreadable", "error", "The file cannot be read, so every call asks."
    SECRET = "secret", "error", "A rule contains a secret."
    MALFORMED = "malformed", "error", "A rule or value has an invalid form."
    MISSPELT = "misspelt", "error", "The name of a key, tool or mode is unknown."
    SAYSO_ONLY = "sayso-only", "warning", "sayso honours it, but Claude Code alone does not."
    BROAD = "broad", "warning", "An allow rule permits far more than it seems to."
    DEAD = "dead", "warning", "A rule can never match what it was written for."
    EXACT = "exact", "warning", "An exact rule was probably intended as a prefix."
    IGNORED = "ignored", "warning", "A key or rule has no effect in this layer."
    SHADOWED = "shadowed", "warning", "A stricter rule overrides all that a rule matches."
    FRAGMENT = "fragment", "note", "A rule is a fragment of shell syntax, not a command."
    DUPLICATE = "duplicate", "note", "The same rule is given again."
    SUBSUMED = "subsumed", "note", "A wider rule does all that a rule does."

    def __new__(cls, value: str, severity: str, description: str) -> Self:
        member = str.__new__(cls, value)
        member._value_, member.severity, member.description = value, severity, description
        return member


@dataclass(frozen=True)
class Diagnostic:
    """`droppable_entry` is the list and index of a rule whose removal loosens no verdict."""

    kind: LintKind
    source: Source
    line: int
    message: str
    fix: str
    rule: Rule | None = None
    droppable_entry: tuple[Verdict, int] | None = None

    @property
    def location(self) -> str:
        return f"{self.source.name}:{self.line}" if self.line else self.source.name

    def __str__(self) -> str:
        return escape_control_characters(f"{self.location}: {self.kind}: {self.message}. {self.fix}.")

    def as_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "severity": self.kind.severity,
            "file": self.source.path or self.source.name,
            "line": self.line,
            "rule": self.rule and mask_secrets(self.rule.text),
            "message": self.message,
            "fix": self.fix,
        }


def diagnose_rule(rule: Rule, kind: LintKind, predicate: str, fix: str, can_drop: bool = False) -> Diagnostic:
    """Return a diagnostic whose message has `rule` as its subject, followed by `predicate`."""
    message = f"The {rule.verdict} rule {abbreviate_rule(rule.text)} {predicate}"
    entry = (rule.verdict, rule.index) if can_drop else None
    return Diagnostic(kind, rule.source, rule.line, message, mask_secrets(fix), rule, entry)


def abbreviate_rule(text: str) -> str:
    """Return `text` with secrets masked, truncated for a message."""
    return mask_secrets(text) if len(text) <= 120 else mask_secrets(text, 110) + "...)"


def find_similar_name(name: str, known_names: Iterable[str], cutoff: float) -> str | None:
    names_by_lowercase = {known_name.lower(): known_name for known_name in known_names}
    matches = get_close_matches(name[:100].lower(), names_by_lowercase, 1, cutoff)
    return names_by_lowercase[matches[0]] if matches else None
