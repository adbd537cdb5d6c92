"""Matches a clause against the declarative patterns in `patterns/`. docs/restrictions.md gives their syntax."""

import os
import tomllib
from enum import StrEnum
from functools import cache, lru_cache
lazy from collections.abc import Sequence
lazy from typing import Any

lazy from sayso.intent.model import Condition
lazy from sayso.intent.tokenizer import Token

PATTERN_DIRECTORY = os.path.join(os.path.dirname(__file__), "patterns")
MAX_CACHED_CLAUSE_COUNT = 1_024


class Modality(StrEnum):
    STATEMENT = "statement"  # it directs nothing
    CONDITION = "condition"  # it qualifies a neighbouring clause
    PROHIBIT = "prohibit"
    OBJECT = "object"  # it objects to something, in words that no other pattern covers
    CONFINE = "confine"  # it prohibits the verb on all but the target
    REQUEST = "request"
    PERMIT = "permit"
    ACKNOWLEDGE = "acknowledge"  # "ok"
    CONFIRM = "confirm"  # "yes"
    PROCEED = "proceed"  # "go ahead"
    RETRACT = "retract"  # it withdraws earlier requests
    REVOKE = "revoke"  # it withdraws earlier restrictions
    SELECT = "select"  # it requests items of a numbered list
    DEFER = "defer"  # it prohibits items of a numbered list


class Element:
    """One position of a pattern: `[capture:][!]tag|tag[?|*|*?]`, where `.` stands for any token."""

    __slots__ = ("capture", "tags", "is_negated", "is_optional", "is_repeated", "is_lazy")

    def __init__(self, text: str) -> None:
        self.capture, _, text = text.rpartition(":")
        self.is_lazy = text.endswith("*?")
        self.is_repeated = self.is_lazy or text.endswith("*")
        self.is_optional = text.endswith(("*", "?"))
        text = text.rstrip("*?")
        self.is_negated = text[0] == "!" or text == "."
        self.tags = frozenset(() if text == "." else text.lstrip("!").replace("_", " ").split("|"))


class Pattern:
    """`verbs` applies if no verb is captured. A pattern that `is_partial` never denies, and one that `requires_target`
    yields nothing unless its target resolves. Only one that `is_imperative` applies to instruction files and pasted
    text, and only one that `is_interrogative` to a question. In any order, a clause must have one tag from each set
    of `required_tags`, and none of `excluded_tags`."""

    def __init__(self, table: dict[str, Any], macros: dict[str, str]) -> None:
        self.name: str = table["name"]
        self.modality = Modality(table["modality"])
        self.verbs: list[str] = table.get("verbs", "").split()
        self.condition: Condition = table.get("condition", "")
        self.languages: list[str] = table.get("languages", "").split()
        self.is_partial: bool = table.get("partial", False)
        self.requires_target: bool = table.get("requires_target", False)
        self.is_imperative: bool = table.get("imperative", False)
        self.is_interrogative: bool = table.get("interrogative", False)
        self.required_tags = [Element(text).tags for text in table.get("contains", "").format_map(macros).split()]
        self.excluded_tags = frozenset(table.get("excludes", "").format_map(macros).replace("_", " ").split("|"))
        self.forms = [[Element(text) for text in form.format_map(macros).split()] for form in table["forms"]]
        self.mandatory_tags = [
            [item.tags for item in form if not (item.is_optional or item.is_negated)] for form in self.forms
        ]


type Captures = dict[str, list[Token]]
type TagSets = tuple[frozenset[str], ...]  # one for each token


@cache
def load_patterns(grammar: str) -> list[Pattern]:
    with open(f"{PATTERN_DIRECTORY}/{grammar}.toml", "rb") as file:
        document = tomllib.load(file)
    return [Pattern(table, document["macros"]) for table in document["pattern"]]


@cache
def _collect_tags(grammar: str) -> frozenset[str]:
    """Return every tag that a pattern of `grammar` refers to."""
    patterns = load_patterns(grammar)
    element_tags = (element.tags for pattern in patterns for form in pattern.forms for element in form)
    filter_tags = (tags for pattern in patterns for tags in (pattern.excluded_tags, *pattern.required_tags))
    return frozenset().union(*element_tags, *filter_tags)


def match_clause(tokens: Sequence[Token], grammar: str, language: str) -> tuple[Pattern, Captures] | None:
    """Return the first pattern that matches all of `tokens`."""
    grammar_tags = _collect_tags(grammar)
    match = _match_tag_sets(tuple(token.tags & grammar_tags for token in tokens), grammar, language)
    if match is None:
        return None
    captures: Captures = {}
    for element, token in zip(reversed(match[1]), tokens, strict=True):
        captures.setdefault(element.capture, []).append(token)
    return match[0], captures


@lru_cache(maxsize=MAX_CACHED_CLAUSE_COUNT)
def _match_tag_sets(tag_sets: TagSets, grammar: str, language: str) -> tuple[Pattern, list[Element]] | None:
    """Clauses that differ only in words that no pattern names share one cache entry."""
    tags = frozenset().union(*tag_sets)
    for pattern in load_patterns(grammar):
        if pattern.languages and language not in pattern.languages:
            continue
        if not tags.isdisjoint(pattern.excluded_tags) or any(map(tags.isdisjoint, pattern.required_tags)):
            continue
        for form, mandatory_tags in zip(pattern.forms, pattern.mandatory_tags, strict=True):
            if any(map(tags.isdisjoint, mandatory_tags)):
                continue
            if (elements := _match_form(form, tag_sets, 0, 0, set())) is not None:
                return pattern, elements
    return None


def _match_form(
    form: list[Element], tag_sets: TagSets, form_index: int, token_index: int, failures: set[tuple[int, int]]
) -> list[Element] | None:
    """Return the element that matches each remaining token, last first. `failures` keeps the search linear."""
    if form_index == len(form):
        return [] if token_index == len(tag_sets) else None
    if (form_index, token_index) in failures:
        return None
    element = form[form_index]
    steps = []
    if token_index < len(tag_sets) and element.tags.isdisjoint(tag_sets[token_index]) == element.is_negated:
        steps.append((form_index + (not element.is_repeated), token_index + 1))
    if element.is_optional:
        steps.insert(0 if element.is_lazy else 1, (form_index + 1, token_index))
    for next_form_index, next_token_index in steps:
        if (elements := _match_form(form, tag_sets, next_form_index, next_token_index, failures)) is not None:
            if next_token_index > token_index:
                elements.append(element)
            return elements
    failures.add((form_index, token_index))
    return None
