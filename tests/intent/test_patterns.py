"""Runs the examples of every pattern in `intent/patterns/`."""

import tomllib
from pathlib import Path

import pytest

from sayso.intent.directives import parse_sentence
from sayso.intent.grammar import PATTERN_DIRECTORY

PATTERNS = [
    (path.stem, table)
    for path in sorted(Path(PATTERN_DIRECTORY).glob("*.toml"))
    for table in tomllib.loads(path.read_text(encoding="utf-8"))["pattern"]
]


def list_examples(key):
    return [(grammar, table["name"], text) for grammar, table in PATTERNS for text in table.get(key, ())]


def parse_example(grammar, text):
    """Return each directive with its grammar. The patterns of proposal.toml apply only to the agent's question."""
    is_proposal = grammar == "proposal"
    return [(grammar if is_proposal else item.lexicon.grammar, item) for item in parse_sentence(text, is_proposal)]


def list_matched_patterns(grammar, text):
    return [(name, item.pattern.name) for name, item in parse_example(grammar, text) if item.pattern]


def list_applied_patterns(grammar, text):
    """Omit a match that the parser discards, such as one in a question."""
    matched = ((name, item) for name, item in parse_example(grammar, text) if item.pattern)
    return [(name, item.pattern.name) for name, item in matched if item.modality is item.pattern.modality]


def test_pattern_in_any_grammar_has_both_kinds_of_example():
    assert PATTERNS
    assert [table["name"] for _, table in PATTERNS if not (table.get("matches") and table.get("rejects"))] == []


@pytest.mark.parametrize(("grammar", "name", "text"), list_examples("matches"))
def test_pattern_with_positive_example_matches_a_clause(grammar, name, text):
    assert (grammar, name) in list_matched_patterns(grammar, text)


@pytest.mark.parametrize(("grammar", "name", "text"), list_examples("rejects"))
def test_pattern_with_negative_example_matches_no_clause(grammar, name, text):
    assert (grammar, name) not in list_applied_patterns(grammar, text)
