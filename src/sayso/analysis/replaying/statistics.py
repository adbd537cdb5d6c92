"""The counts of a replay. They can be merged, and their size is bounded for any number of calls."""

import heapq
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from sayso.analysis.call_syntax import ShortCall
from sayso.model import Mode, Rule, Verdict

MAX_ROW_COUNTS = frozendict({Verdict.DENY: 600, Verdict.ASK: 1000, Verdict.ALLOW: 400})
MAX_CANDIDATE_COUNT = 3000
MAX_TOOL_COUNT = 200


@dataclass(slots=True)
class Row:
    """Calls with the same tool, subject and verdicts, with secrets masked. The field names are JSON keys."""

    tool: str
    subject: str
    reason: str
    verdicts: dict[Mode, Verdict]
    count: int = 0


@dataclass(slots=True)
class SuggestionCandidate:
    """The number of prompts that one set of routine rules would avoid, with a call to verify the rules on."""

    example: ShortCall
    cwd: str
    count: int = 0


@dataclass
class ReplayStatistics:
    skipped_line_count: int = 0
    read_errors: list[str] = field(default_factory=list)
    by_mode: Counter[tuple[Mode, Verdict]] = field(default_factory=Counter)
    by_tool: Counter[tuple[str, Verdict]] = field(default_factory=Counter)
    by_day: Counter[tuple[str, Verdict]] = field(default_factory=Counter)
    by_rule: Counter[Hashable] = field(default_factory=Counter)
    rows: dict[Verdict, dict[Hashable, Row]] = field(default_factory=lambda: {verdict: {} for verdict in Verdict})
    candidates: dict[frozenset[str], SuggestionCandidate] = field(default_factory=dict)

    def merge_counts(self, other: ReplayStatistics) -> None:
        self.skipped_line_count += other.skipped_line_count
        self.read_errors += other.read_errors
        self.by_mode += other.by_mode
        self.by_tool += other.by_tool
        self.by_day += other.by_day
        self.by_rule += other.by_rule
        for verdict, rows in other.rows.items():
            _merge_items(self.rows[verdict], rows)
        _merge_items(self.candidates, other.candidates)
        self.prune_tables(slack=2)

    def prune_tables(self, slack: int = 1) -> None:
        """Drop the rarest entries of each table that exceeds `slack` times its limit. The totals stay exact."""
        self.rows = {verdict: _prune_items(rows, MAX_ROW_COUNTS[verdict], slack) for verdict, rows in self.rows.items()}
        self.candidates = _prune_items(self.candidates, MAX_CANDIDATE_COUNT, slack)
        if len(self.by_tool) > MAX_TOOL_COUNT * slack:
            self.by_tool = Counter(dict(self.by_tool.most_common(MAX_TOOL_COUNT)))


def get_rule_key(rule: Rule) -> Hashable:
    """Return the key of `rule` in `by_rule`, which is equal in every process."""
    return rule.source.name, rule.verdict, rule.text


def _merge_items[K, V: (Row, SuggestionCandidate)](target: dict[K, V], source: dict[K, V]) -> None:
    for key, item in source.items():
        if key in target:
            target[key].count += item.count
        else:
            target[key] = item


def _prune_items[K, V: (Row, SuggestionCandidate)](items: dict[K, V], max_count: int, slack: int) -> dict[K, V]:
    if len(items) <= max_count * slack:
        return items
    return dict(heapq.nlargest(max_count, items.items(), key=lambda item: item[1].count))
