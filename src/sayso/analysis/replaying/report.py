"""Builds the replay report that the terminal, JSON and HTML outputs share."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import asdict
from typing import Any

from sayso.analysis.policies import STRICTNESS
from sayso.analysis.replaying.runner import Replayer
from sayso.analysis.replaying.statistics import ReplayStatistics, SuggestionCandidate, get_rule_key
from sayso.model import Mode, Verdict
from sayso.rules.compare import is_exception
from sayso.secrets import mask_secrets

FORMAT_VERSION = 1
MAX_SUGGESTED_RULE_COUNT = 10
MIN_SAVED_PROMPT_COUNT = 2


def build_report(replayer: Replayer, statistics: ReplayStatistics, transcript_count: int) -> dict[str, Any]:
    settings = replayer.create_gate().settings
    modes, tools = _pivot_by_verdict(statistics.by_mode), _pivot_by_verdict(statistics.by_tool)
    usages = []
    for rule in (rule for rule in settings.rules if not is_exception(rule)):
        usage = rule.as_dict() | {"rule": mask_secrets(rule.text), "location": rule.location}
        usages.append(usage | {"calls": statistics.by_rule[get_rule_key(rule)]})
    rows = [asdict(row) | {"verdict": verdict} for verdict in Verdict for row in statistics.rows[verdict].values()]
    return {
        "format": FORMAT_VERSION,
        "project": settings.project,
        "mode": replayer.mode,
        "transcripts": transcript_count,
        "calls": sum(modes.get(Mode.MANUAL, {}).values()),
        "skipped_lines": statistics.skipped_line_count,
        "unreadable": statistics.read_errors,
        "modes": {mode: modes.get(mode, dict.fromkeys(Verdict, 0)) for mode in Mode},
        "disabled_modes": [mode for mode in Mode if settings.get_permitted_mode(mode) is not mode],
        "tools": dict(sorted(tools.items(), key=lambda item: (-sum(item[1].values()), item[0]))),
        "days": {day: counts for day, counts in sorted(_pivot_by_verdict(statistics.by_day).items()) if day},
        "suggestions": _select_suggestions(replayer, statistics.candidates),
        "used_rules": sorted((usage for usage in usages if usage["calls"]), key=lambda usage: -usage["calls"]),
        "unused_rules": [usage for usage in usages if not usage["calls"]],
        "rows": sorted(rows, key=lambda row: (-STRICTNESS[row["verdict"]], -row["count"], row["subject"])),
    }


def _pivot_by_verdict(counts: Mapping[Any, int]) -> dict[Hashable, dict[Verdict, int]]:
    table: dict[Hashable, dict[Verdict, int]] = {}
    for (key, verdict), count in counts.items():
        table.setdefault(key, dict.fromkeys(Verdict, 0))[verdict] = count
    return table


def _select_suggestions(replayer: Replayer, candidates: Mapping[frozenset[str], SuggestionCandidate]) -> list[object]:
    """Greedily select the rules that save the most prompts, among those verified to allow their example call."""
    prompt_counts = {
        rules: candidate.count
        for rules, candidate in candidates.items()
        if replayer.create_gate(allowed_tools=rules).preview(*candidate.example, candidate.cwd, replayer.mode)
    }
    selected_rules: set[str] = set()
    suggestions: list[object] = []
    while prompt_counts and len(selected_rules) < MAX_SUGGESTED_RULE_COUNT:
        # A compound command needs several rules, which are selected together.
        savings: Counter[frozenset[str]] = Counter()
        for rules, prompt_count in prompt_counts.items():
            savings[rules - selected_rules] += prompt_count
        best_rules = max(savings, key=lambda rules: (savings[rules] / len(rules), sorted(rules)))
        if savings[best_rules] < MIN_SAVED_PROMPT_COUNT:
            break
        selected_rules |= best_rules
        saved_count = sum(prompt_counts.pop(rules) for rules in list(prompt_counts) if rules <= selected_rules)
        suggestions.append({"rules": sorted(best_rules), "saves": saved_count})
    return suggestions
