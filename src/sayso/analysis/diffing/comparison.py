"""Decides whether a new policy permits a call that the old one did not.

Among rules, only a new allow rule, or a deny or ask rule that is removed or has a new exception, can loosen a verdict.
Both gates decide its probes. If none is a witness, other rules must provably cover it, or the result is "undecided".
"""

from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import chain, product

from sayso.analysis.call_syntax import ShortCall
from sayso.analysis.diffing.changes import Change, ChangeKind, PolicyDiff, Witness, find_witness
from sayso.analysis.diffing.setting_changes import iter_setting_changes
from sayso.analysis.fragments import has_multiple_commands, is_fragment
from sayso.analysis.policies import STRICTNESS, Policy, get_anchors
from sayso.analysis.probes import iter_basic_probes, iter_extended_probes, iter_path_probes, iter_shared_paths
from sayso.model import Decision, EffectKind, FindingCode, Mode, Rule, Source, Verdict
from sayso.patterns import escape_glob
from sayso.rules.broad_rules import is_broad
from sayso.rules.commands import is_exact, normalize_command_pattern
from sayso.rules.compare import PATH_TOOLS, Coverage, is_exception
from sayso.rules.instances import find_shared_text

MAX_UNDECIDED_COUNT = 5  # after this many rules, an extended search for the others would not change the outcome

_GUARD_CODES = (FindingCode.PROTECTED_PATH, FindingCode.SELF_PROTECTION, FindingCode.REFUSED)


def compare_policies(old: Policy, new: Policy, modes: Collection[Mode] = tuple(Mode)) -> PolicyDiff:
    """Compare the verdicts of two policies for the same project, in each of `modes`."""
    # Every witness in dontAsk mode is also one in Manual.
    modes = [mode for mode in modes if mode is not Mode.DONT_ASK or Mode.MANUAL not in modes]
    return PolicyDiff([*_RuleComparator(old, new, modes).list_changes(), *iter_setting_changes(old, new, modes)])


class _RuleComparator:
    def __init__(self, old: Policy, new: Policy, modes: Collection[Mode]) -> None:
        self._old, self._new, self._modes = old, new, modes
        self._old_coverage = Coverage(old.settings.rules, get_anchors(old.settings))
        self._new_coverage = Coverage(new.settings.rules, get_anchors(new.settings))
        self._undecided_count = 0
        self._new_entries = {(rule.verdict, rule.text) for rule in new.settings.rules}
        self._loosening_rules_by_tool: dict[str, list[Rule]] = {}
        for rule in new.settings.rules:
            if rule.verdict is Verdict.ALLOW or is_exception(rule):
                self._loosening_rules_by_tool.setdefault(rule.tool, []).append(rule)

    def list_changes(self) -> list[Change]:
        old_rules = {_build_rule_key(rule, self._old_coverage): rule for rule in reversed(self._old.settings.rules)}
        new_rules = {_build_rule_key(rule, self._new_coverage): rule for rule in reversed(self._new.settings.rules)}
        changes = []
        for key, rule in reversed(old_rules.items()):
            if key not in new_rules and rule.verdict is not Verdict.ALLOW and not is_exception(rule):
                changes.append(self._check_removed_rule(rule))
        for key, rule in reversed(new_rules.items()):
            if key not in old_rules and rule.verdict is Verdict.ALLOW:
                changes.append(self._check_added_rule(rule))
        return list(filter(None, changes))

    @cached_property
    def _unaffected_coverage(self) -> Coverage:
        """The calls that a new allow rule cannot loosen: already allowed, now restricted, or reads in the workspace."""
        source, old_settings = Source("session", "", "/"), self._old.settings
        reads = (Rule("", Verdict.ALLOW, "Read", f"/{escape_glob(root)}/**", source, 0) for root in old_settings.roots)
        allow_rules = (rule for rule in old_settings.rules if rule.verdict is Verdict.ALLOW)
        restricting_rules = (rule for rule in self._new.settings.rules if rule.verdict is not Verdict.ALLOW)
        return Coverage([*allow_rules, *restricting_rules, *reads], self._new_coverage.anchors)

    def _check_added_rule(self, rule: Rule) -> Change | None:
        summary, coverage = f"The allow rule {rule.text} is new", self._new_coverage
        if witness := self._find_witness(rule, iter_basic_probes(rule, coverage)):
            return Change(ChangeKind.WIDER, summary, rule, witness)
        if (cover := self._unaffected_coverage.find_covering_rules(rule, lambda other: True, coverage)) is not None:
            if cover and Mode.AUTO in self._modes and (difference := self._describe_auto_difference(rule, cover[0])):
                summary += f". Unlike {cover[0].text} it {difference}; no call tried shows that"
                return Change(ChangeKind.NOTE, summary, rule)
            return None
        if self._undecided_count >= MAX_UNDECIDED_COUNT:
            return Change(ChangeKind.UNDECIDED, f"{summary}, and the search is capped", rule)
        if witness := self._find_witness(rule, iter_extended_probes(rule, coverage)):
            return Change(ChangeKind.WIDER, summary, rule, witness)
        if self._has_exhaustive_probes(rule):
            return None
        return self._record_undecided(f"{summary} and no old rule covers it", rule)

    def _record_undecided(self, summary: str, rule: Rule) -> Change:
        self._undecided_count += 1
        return Change(ChangeKind.UNDECIDED, f"{summary}, yet no call tried shows a change", rule)

    def _describe_auto_difference(self, rule: Rule, covering_rule: Rule) -> str:
        """Return what `rule` can do in auto mode that the allow rule `covering_rule` cannot, or ""."""
        if rule.tool != "Bash" or is_exact(covering_rule) or covering_rule.verdict is not Verdict.ALLOW:
            return ""
        if not is_exact(rule):
            return "is not suspended in auto mode" if _is_only_first_suspended(covering_rule, rule) else ""
        # Whether a deletion or a push is a hazard depends on the files and the branch at the time of the call.
        invocations = _preview_manual(self._new, ShortCall.from_subject("Bash", rule.specifier or "")).parts
        kinds = {effect.kind for invocation in invocations for effect in invocation.effects}
        return "can clear a soft hazard in auto mode" if kinds & {EffectKind.DELETE, EffectKind.SEND} else ""

    def _has_exhaustive_probes(self, rule: Rule) -> bool:
        """For an allow rule without a witness, return whether its probes represent every call that it matches."""
        if rule.specifier is None or rule.tool in ("Agent", "Cd") or (is_exact(rule) and rule.tool not in PATH_TOOLS):
            return True
        if (
            rule.tool == "PowerShell"
            or is_fragment(rule, self._new.gate)
            or has_multiple_commands(rule, self._new.gate)
        ):
            return True
        calls = (call for call in iter_extended_probes(rule, self._new_coverage) if call.tool != "Read")
        decisions = [_preview_manual(self._new, call) for call in calls]
        if rule.tool == "Bash":
            return all(
                any(map(_is_literal_command, _list_restricting_rules(decision, Verdict.ASK)))
                for decision in decisions
                if any(finding.ground is FindingCode.ALLOW_RULE for finding in decision.findings)
            )
        return rule.tool == "Edit" and all(decision.findings[0].ground in _GUARD_CODES for decision in decisions)

    def _check_removed_rule(self, rule: Rule) -> Change | None:
        def is_as_strict(other: Rule) -> bool:
            return STRICTNESS[other.verdict] >= STRICTNESS[rule.verdict]

        summary, coverage = f"The {rule.verdict} rule {rule.text} {self._describe_removal(rule)}", self._old_coverage
        cover = self._new_coverage.find_covering_rules(rule, is_as_strict, coverage, directories=False)
        if rule.tool in PATH_TOOLS and cover is not None and all(other.specifier for other in cover):
            return None  # unlike commands, paths match only by pattern
        witness = self._find_witness(rule, iter_basic_probes(rule, coverage))
        if not witness and cover is not None:
            return None
        if not witness and self._undecided_count >= MAX_UNDECIDED_COUNT:
            return Change(ChangeKind.UNDECIDED, f"{summary}, and the search is capped", rule)
        further_calls = chain(self._iter_overlap_probes(rule), iter_extended_probes(rule, coverage))
        if witness := witness or self._find_witness(rule, further_calls):
            return Change(ChangeKind.WIDER, summary, rule, witness)
        if rule.specifier is None and all(self._iter_replacements(rule, iter_basic_probes(rule, coverage))):
            return None
        replacements = self._iter_replacements(rule, iter_extended_probes(rule, coverage))
        if _is_literal_command(rule) and all(any(map(_is_literal_prefix, rules)) for rules in replacements):
            summary += ". In sayso another rule matches its calls semantically, but not in Claude Code alone"
            return Change(ChangeKind.NOTE, summary, rule)
        return self._record_undecided(f"{summary} and no new rule covers it", rule)

    def _describe_removal(self, rule: Rule) -> str:
        if (rule.verdict, rule.text) in self._new_entries:
            return "covers less"
        return "now only asks" if (Verdict.ASK, rule.text) in self._new_entries else "is gone"

    def _iter_replacements(self, rule: Rule, calls: Iterable[ShortCall]) -> Iterator[list[Rule]]:
        """For each call that the old policy restricted as strictly as `rule`, yield the new rules that do so."""
        for call in calls:
            if _list_restricting_rules(_preview_manual(self._old, call), rule.verdict):
                yield _list_restricting_rules(_preview_manual(self._new, call), rule.verdict)

    def _iter_overlap_probes(self, rule: Rule) -> Iterator[ShortCall]:
        """Yield calls that match both the removed `rule` and an exception or allow rule of the new policy."""
        for other in self._loosening_rules_by_tool.get(rule.tool, ()):
            if rule.tool in PATH_TOOLS:
                old_patterns = self._old_coverage.list_path_patterns(rule)
                for pattern_pair in product(old_patterns, self._new_coverage.list_path_patterns(other)):
                    yield from iter_path_probes(rule, iter_shared_paths(*pattern_pair))
            elif rule.tool == "Bash":
                old_pattern, new_pattern = (normalize_command_pattern(side.specifier or "*") for side in (rule, other))
                if command := find_shared_text(old_pattern, new_pattern):
                    yield ShortCall.from_subject("Bash", command.strip())

    def _find_witness(self, rule: Rule, calls: Iterable[ShortCall]) -> Witness | None:
        for call in calls:
            modes = self._modes
            if rule.verdict is not Verdict.ALLOW:
                if _list_restricting_rules(_preview_manual(self._new, call), rule.verdict):
                    continue
            elif (old_decision := _preview_manual(self._old, call)).verdict is Verdict.ALLOW:
                # Only auto mode can stop what Manual allows, and only an exact or unsuspended rule changes that.
                old_rules = (finding.rule for finding in old_decision.findings if finding.rule)
                can_differ = is_exact(rule) or any(_is_only_first_suspended(other, rule) for other in old_rules)
                modes = [Mode.AUTO] if Mode.AUTO in modes and can_differ and rule.tool == "Bash" else []
            if witness := find_witness(self._old, self._new, [call], modes):
                return witness
        return None


def _build_rule_key(rule: Rule, coverage: Coverage) -> Hashable:
    """Rules with equal keys match the same calls."""
    if rule.tool not in PATH_TOOLS or rule.specifier is None:
        return rule.verdict, rule.tool, normalize_command_pattern(rule.specifier or "")
    groups = (coverage.list_path_patterns(rule), coverage.list_exception_patterns(rule))
    globs = tuple(frozenset((*pattern.names, pattern.is_directory_only) for pattern in patterns) for patterns in groups)
    return rule.verdict, rule.tool, is_exception(rule), globs


def _preview_manual(policy: Policy, call: ShortCall) -> Decision:
    return policy.gate.preview(*call, mode=Mode.MANUAL)


def _list_restricting_rules(decision: Decision, min_verdict: Verdict) -> list[Rule]:
    codes = (FindingCode.DENY_RULE,) if min_verdict is Verdict.DENY else (FindingCode.DENY_RULE, FindingCode.ASK_RULE)
    return [finding.rule for finding in decision.findings if finding.rule and finding.ground in codes]


def _is_only_first_suspended(first: Rule, second: Rule) -> bool:
    return first.verdict is Verdict.ALLOW and is_broad(first) and not is_broad(second)


def _is_literal_command(rule: Rule) -> bool:
    """Return whether `rule` is a Bash rule with no wildcard other than a trailing ` *`."""
    pattern = "*" if rule.specifier is None else normalize_command_pattern(rule.specifier)
    return rule.tool == "Bash" and "*" not in pattern.removesuffix(" *")


def _is_literal_prefix(rule: Rule) -> bool:
    return _is_literal_command(rule) and not is_exact(rule)
