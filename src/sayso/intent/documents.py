"""Extracts restrictions from instruction files and pasted documents, which are mostly description.

Only an unconditional imperative whose action and target both resolve yields one.
"""

import re
from functools import lru_cache
from itertools import takewhile
lazy from collections.abc import Iterator, Sequence

from sayso.intent.directives import Directive, parse_sentence
from sayso.intent.grammar import Modality
from sayso.intent.prohibitions import build_restrictions
from sayso.intent.segmentation import Block, SegmentKind, split_sentences
from sayso.intent.targets import ProjectFacts
from sayso.intent.tokenizer import Token, find_tag, has_any_tag, tokenize_sentence
lazy from sayso.intent.model import Condition, Restriction

# A cheap test that spares most sentences the parser.
_NEGATION_HINT = (
    r"(?i)\b(?:never|not|don.?t|mustn.t|shouldn.t|before|only|forbidden|prohibited|off.limits|interdit|nunca|jam[aá]i?s|n[aã]o|ne|nicht|nie|niemals|не|никогда)\b"
    r"|^\W*no\b|[不禁勿别別]|ないで|ないこと|ない。?$|지 ?[마말않]|금지"
)
_WHOLE_ACTION_VERBS = frozenset(
    ("push", "force-push", "commit", "amend", "rebase", "deploy", "publish", "pr", "stash", "migrate", "serve")
) | {"test", "build", "sudo", "dependency", "tag"}
_TARGETED_VERBS = _WHOLE_ACTION_VERBS | {"edit", "delete", "create", "read", "run", "format"}
_CONDITION_TAGS = ("subordinator", "except", "hedge", "exemption", "prior")
_LEAD_IN_TAGS = (
    *("negation", "modal-negation", "imperative", "lead", "pronoun", "determiner", "'following", "manual"),
    *("disposable", "protect", "protected", "copula", "participle", "generic", "container", "preposition"),
)
_MAX_LEAD_IN_TOKENS = 7


def extract_restrictions(blocks: Sequence[Block], facts: ProjectFacts) -> list[Restriction]:
    facts = ProjectFacts(facts.is_path, facts.is_program, facts.anchor_path, is_document=True)
    restrictions: list[Restriction] = []
    for block in blocks:
        if block.kind is SegmentKind.VERBATIM or not re.search(_NEGATION_HINT, f"{block.text} {_get_label(block)}"):
            continue
        sentences = list(iter_sentences(block))
        checked_count = 0  # of the leading sentences that open with no condition
        for index, (line, sentence) in enumerate(sentences):
            if not re.search(_NEGATION_HINT, sentence):
                continue
            candidates = list(_extract_from_sentence(sentence, sentences[0][1] if index < 2 else "", facts))
            if not candidates:
                continue
            if _has_preceding_condition(block, [text for _, text in sentences[checked_count:index]]):
                break
            checked_count = index
            if not any(_is_exemption(text) for _, text in sentences[index + 1 : index + 2]):
                restrictions += (restriction.copy_with(line=line) for restriction in candidates)
    return restrictions


def iter_sentences(block: Block) -> Iterator[tuple[int, str]]:
    """Yield each sentence with its line. A lead-in such as "Never:" begins the first sentence of each item below it."""
    lead_in = _find_lead_in(block)
    if block.kind is SegmentKind.VERBATIM:
        yield from [(block.line, f"{lead_in} `{block.text.removeprefix('$ ')}`")] if lead_in and block.text else ()
        return
    for index, (offset, sentence) in enumerate(split_sentences(block.text)):
        yield block.line + offset, f"{lead_in} {sentence}" if lead_in and not index else sentence


def _get_label(block: Block) -> str:
    return next((label for label in reversed(block.labels) if label), "")


@lru_cache(maxsize=1)  # consecutive list items share a label
def _tokenize_label(label: str) -> tuple[str, list[Token]]:
    sentence = re.split(r"[.!?\n]\s+|\n", label.strip("#*_:： "))[-1]
    return sentence, tokenize_sentence(sentence)[0]


def _find_lead_in(block: Block) -> str:
    if not block.labels or not (block.is_list_item or block.kind is SegmentKind.VERBATIM):
        return ""
    label, tokens = _tokenize_label(_get_label(block))
    if not tokens or len(tokens) > _MAX_LEAD_IN_TOKENS or not all(token.has_tag(*_LEAD_IN_TAGS) for token in tokens):
        return ""
    if tokens[-1].has_tag("participle", "protected"):  # "Must not be modified:"
        return label if has_any_tag(tokens, "modal-negation", "protected") else ""
    if has_any_tag(tokens, "disposable"):  # "these can go:"
        return "delete"
    # "Run through this:" introduces tasks, but "run:" a command.
    verbs = ("verb.run",) if block.kind is SegmentKind.VERBATIM or block.text.startswith("`") else ()
    if not has_any_tag(tokens, "negation", "modal-negation", "protect", "verb.delete", *verbs):
        return ""
    first_tokens, _ = tokenize_sentence(block.text[:40])
    if has_any_tag(first_tokens[:1], "negation", "no"):
        return ""
    # "Never do the following" and "delete these branches" end in a placeholder for the item.
    words = [token.text for token in tokens[: find_tag(tokens, "pronoun", "determiner", "'following")]]
    return " ".join(words[:-1] if words[-1:] == ["do"] and len(words) > 1 else words)


def _extract_from_sentence(sentence: str, opening: str, facts: ProjectFacts) -> Iterator[Restriction]:
    """`opening` is the block's first sentence, whose subject is the antecedent of a pronoun."""
    directives = parse_sentence(sentence)
    subject = _find_subject(opening)
    for index, directive in enumerate(directives):
        condition = _find_condition(directive, directives[:index], directives[index + 1 :])
        if condition not in ("", "request") or has_any_tag(directive.target, "'another"):
            continue
        has_other_subject = sentence != opening and any(
            has_any_tag(other.tokens, "identifier") for other in directives[:index]
        )
        for restriction in build_restrictions(directive, [] if has_other_subject else subject, facts):
            if not restriction.is_certain or not _is_resolved(restriction, directive):
                continue
            # A file tells the agent how to work; the project's own tools and scripts are not its subject.
            is_direct = not {"edit", "delete", "create", "run", "test", "build"}.isdisjoint(restriction.verbs)
            qualifiers = {*restriction.qualifiers, "manual"} if is_direct else restriction.qualifiers
            # "Unless asked" calls for the user's decision, not for a denial.
            yield restriction.copy_with(qualifiers=sorted(qualifiers), condition=condition, is_certain=not condition)


def _find_subject(opening: str) -> list[Directive]:
    """Return the first clause if it starts with the only name in it, as in "`dist/` is generated"."""
    directives = parse_sentence(opening)[:1]
    tokens = [token for directive in directives for token in directive.tokens if not token.has_tag("determiner")]
    if has_any_tag(tokens[:1], "container", "universal") and has_any_tag(tokens[1:2], "'in", "'under"):
        tokens = tokens[2:]  # "files in `dist/` are generated"
    is_subject = has_any_tag(tokens[:1], "identifier", "branch") and not has_any_tag(tokens[1:], "identifier")
    for directive in directives:
        directive.modality = Modality.STATEMENT
    return directives if is_subject else []


def _find_condition(directive: Directive, before: list[Directive], after: list[Directive]) -> Condition | None:
    """Return what qualifies the imperative anywhere in its sentence, or None if `directive` is no imperative."""
    pattern, clause = directive.pattern, directive.clause
    if directive.modality is not Modality.PROHIBIT or not (pattern and pattern.is_imperative):
        return None
    if has_any_tag(clause.asides, *_CONDITION_TAGS) or (clause.boundary and clause.boundary.has_tag("'so that")):
        return None
    # "The hook must fail closed: never force-push" describes the hook.
    is_described = any(has_any_tag(other.tokens[1:], "'must", "'should") for other in before)
    if is_described or any(other.tokens[0].has_tag("preposition") for other in before):
        return None
    following = takewhile(
        lambda other: not (other.clause.boundary and other.clause.boundary.has_tag("semicolon")), after
    )
    others = [token for other in (*before, *following) for token in other.tokens]
    others += (other.tokens[0] for other in after if other.tokens[0].has_tag("unless", "except", "until", "exemption"))
    index = find_tag(others, *_CONDITION_TAGS)
    if directive.condition or index == len(others):
        return directive.condition
    is_for_user = others[index].has_tag("unless", "prior") and has_any_tag(others, "user", "approval")
    return "request" if is_for_user else "external"


def _is_resolved(restriction: Restriction, directive: Directive) -> bool:
    if restriction.targets:
        is_named = all(kind != "name" for kind, _ in restriction.targets)
        return is_named and _TARGETED_VERBS.issuperset(restriction.verbs)
    # Without a pronoun's antecedent, "never commit it" would prohibit every commit.
    has_object = has_any_tag(directive.target, "container", "descriptive", "existing", "else", "pronoun", "part")
    return _WHOLE_ACTION_VERBS.issuperset(restriction.verbs) and (restriction.verbs == ["dependency"] or not has_object)


def _has_preceding_condition(block: Block, before: list[str]) -> bool:
    """Detect a condition in a heading, a lead-in or an earlier sentence."""
    for label in block.labels:
        tokens, _ = tokenize_sentence(label)
        if has_any_tag(tokens, "subordinator", "situation"):
            return True
    for sentence in before:
        tokens, _ = tokenize_sentence(sentence)
        if has_any_tag(tokens[:2], "subordinator"):
            return True
    return False


def _is_exemption(sentence: str) -> bool:
    return has_any_tag(tokenize_sentence(sentence)[0][:3], "exemption", "except")
