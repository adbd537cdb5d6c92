"""Drops the rules that lint reports as redundant or unusable, and verifies with `diff` that no verdict is loosened."""

import difflib
import json
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sayso.analysis.diffing.comparison import compare_policies
from sayso.analysis.linting.diagnostics import Diagnostic
from sayso.analysis.linting.linter import lint_settings
from sayso.analysis.policies import PolicyError, load_single_file
from sayso.display import escape_control_characters
from sayso.jsontext import JSONError
from sayso.model import Source, Verdict
from sayso.secrets import find_secrets, mask_secrets
from sayso.settings.layers import Settings
from sayso.settings.saving import SaveError, apply_json_change, iter_rule_lists

_JSON_STRING_PATTERN = re.compile(r'"(?:[^"\\]|\\.)*+"?')


class TidyResult(NamedTuple):
    source: Source
    text: str
    dropped: Sequence[Diagnostic]

    def replace_text(self, current_text: str) -> str:
        """Return the new text of the file. Raises SaveError if `current_text` is not the text that was analyzed."""
        if current_text != self.source.text:
            raise SaveError(f"{self.source.name} changed during the analysis, and was not written. Run tidy again.")
        return self.text

    def format_diff(self) -> list[str]:
        """Return the lines of a unified diff, with secrets masked."""
        name, old_lines = self.source.name, self.source.text.splitlines()
        lines = difflib.unified_diff(old_lines, self.text.splitlines(), name, name, n=2, lineterm="")
        masked_lines = (mask_secrets(_JSON_STRING_PATTERN.sub(_mask_json_string, line)) for line in lines)
        return [escape_control_characters(line, allowed="\t") for line in masked_lines]


def tidy_settings(settings: Settings, layers: Collection[str] | None = None) -> list[TidyResult]:
    """Return the new text of each file of `layers` that has rules to drop. No file is written."""
    diagnostics = [diagnostic for diagnostic in lint_settings(settings) if diagnostic.droppable_entry]
    results = []
    for file in settings.files:
        source = file.source
        candidates = [diagnostic for diagnostic in diagnostics if diagnostic.source is source]
        is_readable = source.text and not any(problem.is_fatal for problem in file.problems)
        if candidates and is_readable and (layers is None or source.layer in layers):
            results.append(_tidy_file(source, candidates, settings.project))
    return [result for result in results if result.dropped]


def _tidy_file(source: Source, candidates: list[Diagnostic], project: str) -> TidyResult:
    """Drop the rules of `candidates`, except those whose removal `diff` reports as a change."""
    old_policy = load_single_file(source.text, source.name, project, source.layer)
    while True:
        try:
            text = _remove_entries(source.text, {candidate.droppable_entry for candidate in candidates})
        except JSONError as error:
            raise PolicyError(f"{source.name}:{error.line}: {error}, so the file was not changed.") from None
        changes = compare_policies(old_policy, load_single_file(text, source.name, project, source.layer)).changes
        if not changes:
            return TidyResult(source, text, candidates)
        required_texts = {change.rule.text for change in changes if change.rule}
        remaining = [other for other in candidates if not (other.rule and other.rule.text in required_texts)]
        candidates = remaining if len(remaining) < len(candidates) else []


def _remove_entries(text: str, entries: Collection[tuple[Verdict, int] | None]) -> str:
    def filter_lists(data: dict[str, Any]) -> None:
        for verdict in Verdict:
            offset = 0
            for parent, key in iter_rule_lists(data, verdict):
                if isinstance(rules := parent[key], list):
                    parent[key] = [rule for index, rule in enumerate(rules, offset) if (verdict, index) not in entries]
                    offset += len(rules)

    return apply_json_change(text, filter_lists)


def _mask_json_string(literal: re.Match[str]) -> str:
    """Decode before masking, because escapes can hide a secret's context, as in `-u \\"name:password\\"`."""
    try:
        text = json.loads(literal[0])
    except ValueError:
        return literal[0]
    return json.dumps(mask_secrets(text), ensure_ascii=False) if find_secrets(text) else literal[0]
