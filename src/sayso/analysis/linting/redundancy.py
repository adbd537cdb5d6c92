"""Checks rules against each other: duplicate, subsumed and shadowed rules, and exceptions without effect."""

from collections.abc import Collection, Iterator, Sequence

from sayso.analysis.linting.diagnostics import Diagnostic, LintKind, abbreviate_rule, diagnose_rule
from sayso.analysis.policies import STRICTNESS, create_isolated_gate, get_anchors
from sayso.analysis.probes import iter_basic_probes
from sayso.model import Mode, Rule, Verdict
from sayso.rules.broad_rules import is_broad
from sayso.rules.commands import is_exact, normalize_command_pattern
from sayso.rules.compare import Coverage, is_exception, is_narrowed_by
from sayso.settings.layers import Settings

# For each layer, the other layers that apply to every user and project that it applies to.
_ENCLOSING_LAYERS = frozendict(local=("project", "user", "managed"), user=("managed",))


class RedundancyLinter:
    """`unsound_rules` are defective or apply only in sayso, so they never make a different rule redundant."""

    def __init__(self, settings: Settings, rules: Sequence[Rule], unsound_rules: Collection[Rule]) -> None:
        self._settings = settings
        self._rules = rules
        self._unsound_rules = unsound_rules
        self._coverage = Coverage(rules, get_anchors(settings))
        untrusted_sources = {file.source for file in settings.untrusted_files}
        self._trusted_rules = {rule for rule in settings.rules if rule.source not in untrusted_sources}
        self._dropped_rules: set[Rule] = set()

    def check_rules(self, rules: Sequence[Rule]) -> Iterator[Diagnostic]:
        """Dropping all droppable rules together changes no verdict. The first of several duplicates stays."""
        for rule in sorted(rules, key=lambda rule: (rule.source.layer != "local", -rule.index)):
            if diagnostic := self._check_exception(rule) if is_exception(rule) else self._check_coverage(rule):
                if diagnostic.droppable_entry:
                    self._dropped_rules.add(rule)
                yield diagnostic

    def _check_coverage(self, rule: Rule) -> Diagnostic | None:
        if cover := self._find_cover(rule, is_stricter=True):
            predicate = f"never decides a call, because {_cite_rules(cover, rule)} comes first"
            fix = "Remove it, or narrow the other"
            return diagnose_rule(rule, LintKind.SHADOWED, predicate, fix, _can_drop(rule, cover))
        if cover := self._find_cover(rule, is_stricter=False):
            is_duplicate = len(cover) == 1 and _is_duplicate(cover[0], rule)
            kind, verb = (LintKind.DUPLICATE, "repeats") if is_duplicate else (LintKind.SUBSUMED, "is covered by")
            return diagnose_rule(rule, kind, f"{verb} {_cite_rules(cover, rule)}", "Remove it", _can_drop(rule, cover))
        return None

    def _find_cover(self, rule: Rule, is_stricter: bool) -> list[Rule] | None:
        """Return rules that cover `rule`, with a stricter verdict if `is_stricter` and otherwise with the same one."""

        def can_cover(other: Rule) -> bool:
            difference = STRICTNESS[other.verdict] - STRICTNESS[rule.verdict]
            if (
                other is rule
                or other in self._dropped_rules
                or not (difference > 0 if is_stricter else difference == 0)
            ):
                return False
            if other in self._unsound_rules and other.text != rule.text:
                return False
            if other.verdict is Verdict.ALLOW and is_broad(other) and not is_broad(rule):
                return False  # auto mode suspends only the broad rule
            is_enclosing = other.source.layer in _ENCLOSING_LAYERS.get(rule.source.layer, ())
            return other.source is rule.source or (is_enclosing and other in self._trusted_rules)

        def is_covering_duplicate(other: Rule) -> bool:
            return _is_duplicate(other, rule) and can_cover(other)

        if not is_stricter and (duplicates := self._coverage.find_covering_rules(rule, is_covering_duplicate)):
            return duplicates
        cover = self._coverage.find_covering_rules(rule, can_cover)
        return cover if cover and (rule.tool != "Bash" or self._has_same_verdicts(rule, cover)) else None

    def _has_same_verdicts(self, rule: Rule, cover: list[Rule]) -> bool:
        """Matching the same text is not enough: an exact rule approves `find -delete`, and clears a soft hazard."""
        reduced_gate, full_gate = (create_isolated_gate(self._settings, *rules) for rules in (cover, [*cover, rule]))
        modes = (Mode.MANUAL, Mode.AUTO if rule.verdict is Verdict.ALLOW else Mode.BYPASS)
        return all(
            reduced_gate.preview(*call, mode=mode).verdict is full_gate.preview(*call, mode=mode).verdict
            for call in iter_basic_probes(rule, self._coverage)
            for mode in (modes if is_exact(rule) or rule.verdict is Verdict.ASK else modes[:1])
        )

    def _check_exception(self, exception: Rule) -> Diagnostic | None:
        list_patterns = self._coverage.list_path_patterns
        for rule_pattern in (*list_patterns(rule) for rule in self._rules if is_narrowed_by(rule, exception)):
            if any(pattern.find_shared_path(rule_pattern) is not None for pattern in list_patterns(exception)):
                return None
        predicate = "excepts nothing: it acts only on relative patterns before it in the same list"
        return diagnose_rule(exception, LintKind.DEAD, predicate, "Move it below the rule that it is an exception to")


def _is_duplicate(first: Rule, second: Rule) -> bool:
    patterns = {normalize_command_pattern(rule.specifier or "").removeprefix("./") for rule in (first, second)}
    return first.tool == second.tool and len(patterns) == 1


def _can_drop(rule: Rule, cover: list[Rule]) -> bool:
    """A rule that restricts stays unless its own file covers it, because another file may change."""
    return (rule.verdict is Verdict.ALLOW and rule.tool != "Cd") or all(other.source is rule.source for other in cover)


def _cite_rules(cover: list[Rule], covered_rule: Rule) -> str:
    citations = []
    for rule in cover[:3]:
        location = f"line {rule.line}" if rule.source is covered_rule.source and rule.line else rule.location
        prefix = "" if rule.verdict is covered_rule.verdict else f"the {rule.verdict} rule "
        citations.append(f"{prefix}{abbreviate_rule(rule.text)} ({location})")
    return " with ".join(citations)
