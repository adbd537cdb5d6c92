"""Parses a sentence into directives: one for each clause, with its modality, verbs, target and condition."""

from itertools import pairwise
lazy from collections.abc import Sequence

from sayso.intent.clauses import Clause, split_clauses
from sayso.intent.grammar import Captures, Modality, Pattern, match_clause
from sayso.intent.lexicon import Lexicon
from sayso.intent.model import CHECK_CONDITIONS, Condition
from sayso.intent.tokenizer import Token, find_tag, has_any_tag, tokenize_sentence

AGREEMENTS = (Modality.ACKNOWLEDGE, Modality.CONFIRM, Modality.PROCEED)
_AFFIRMATIVE = (Modality.REQUEST, Modality.PERMIT, Modality.SELECT, Modality.CONFINE, *AGREEMENTS)
_NEGATION_TAGS = ("negation", "modal-negation", "restraint", "forbidden", "protected", "'avoid")
_LEAD_IN_TAGS = ("lead", "determiner", "generic", "ordinal", "state", "'do", "'to", "'of", "'what", "'following")
_MAX_CONDITION_DISTANCE = 4


class Directive:
    """One parsed clause. `verb_tokens` and `target` are what its pattern captured."""

    def __init__(
        self, clause: Clause, sentence: str, lexicon: Lexicon, pattern: Pattern | None, captures: Captures
    ) -> None:
        self.clause = clause
        self.sentence = sentence
        self.lexicon = lexicon
        self.pattern = pattern
        self.modality = pattern.modality if pattern else Modality.STATEMENT
        self.verb_tokens = captures.get("verb", [])
        self.target = captures.get("target", [])
        self.condition_tokens = captures.get("condition", [])
        self.condition: Condition = pattern.condition if pattern else ""
        self.is_partial = bool(pattern and pattern.is_partial)
        self.is_question = False

    @property
    def tokens(self) -> list[Token]:
        return self.clause.tokens

    @property
    def verbs(self) -> list[str]:
        idioms = [*token.get_values("idiom") for token in self.verb_tokens]
        verbs = idioms or [*token.verbs for token in self.verb_tokens] or (self.pattern.verbs if self.pattern else [])
        return sorted(set(verbs))


def parse_sentence(sentence: str, is_proposal: bool = False) -> list[Directive]:
    """With `is_proposal`, an opening such as "shall I" is ignored."""
    tokens, lexicon = tokenize_sentence(sentence)
    if is_proposal:
        tokens = [token for token in tokens if not token.has_tag("proposal")]
    is_plain_proposal = is_proposal and not has_any_tag(
        tokens, "caveat", "cessation", "negation", "coordinator", "'but"
    )
    directives = []
    for clause in split_clauses(tokens, lexicon.grammar == "verb-first"):
        pattern, captures = match_clause(clause.tokens, lexicon.grammar, lexicon.language) or (None, {})
        if (
            is_plain_proposal
            and not (pattern and pattern.modality is not Modality.STATEMENT)
            and lexicon.language == "en"
        ):
            pattern, captures = match_clause(clause.tokens, "proposal", lexicon.language) or (None, {})
        directives.append(Directive(clause, sentence, lexicon, pattern, captures))
    _mark_questions(directives, sentence.rstrip("\"')* !").endswith(("?", "？")))
    _negate_listed_requests(directives)
    is_reported = False
    is_hypothetical = has_any_tag(tokens, "irony")
    for index, directive in enumerate(directives):
        own_tokens = directive.condition_tokens
        adjacent_tokens = _find_adjacent_condition(directives, index) if len(own_tokens) < 2 else []
        condition_tokens = adjacent_tokens or own_tokens
        if condition_tokens and directive.modality is not Modality.CONDITION:
            directive.condition_tokens = condition_tokens
            directive.condition = directive.condition or _classify_condition(condition_tokens, directive.modality)
        if directive.modality is Modality.PROHIBIT and has_any_tag(directive.tokens, "initiative"):
            directive.condition, directive.is_partial = directive.condition or "request", True
        is_unaffirmed = directive.modality in _AFFIRMATIVE and (is_hypothetical or not _is_affirmed(directive))
        is_asked = directive.is_question and not (directive.pattern and directive.pattern.is_interrogative)
        # "When a post is locked: no editing" specifies the software's behaviour.
        is_specification = (
            (bool(adjacent_tokens) or _is_about_lifecycle(directive))
            and directive.condition == "external"
            and not (
                has_any_tag(condition_tokens, "'you", "'you're", "'you've", "user", "branch")
                or has_any_tag(directive.verb_tokens, "external")
            )
        )
        if is_reported or is_unaffirmed or is_asked or (is_specification and directive.modality not in _AFFIRMATIVE):
            directive.modality = Modality.STATEMENT
        is_reported |= _introduces_quotation(directive)
        is_hypothetical |= _introduces_hypothetical(directive, directives[index + 1 : index + 2])
    return directives


def _mark_questions(directives: list[Directive], has_question_mark: bool) -> None:
    """A question extends to the end of the sentence, unless a polite form such as "could you" opens it."""
    is_question = is_polite = False
    for directive in directives:
        words = (
            token for token in directive.tokens if token.has_tag("question") or not token.has_tag("lead", "confirm")
        )
        first = next(words, None)
        is_polite |= has_any_tag(directive.tokens, "polite", *() if has_question_mark else ("suggestion",))
        if has_any_tag(directive.tokens, "negation") and directive.modality is Modality.PROHIBIT:
            is_question = False  # "why is it slow, don't change anything"
        is_question |= has_any_tag(directive.tokens, "interrogative") or bool(first and first.has_tag("question"))
        is_last = directive is directives[-1]
        # In "kannst du erklären, wie man X löscht" the polite form does not extend to the embedded question.
        if first and first.has_tag("question") and not first.has_tag("suggestion", "polite"):
            is_polite &= directive.modality is not Modality.REQUEST
        directive.is_question = not is_polite and (is_question or (has_question_mark and is_last))


def _negate_listed_requests(directives: list[Directive]) -> None:
    """In "things not to do: push, deploy", the negation before the colon applies to each item."""
    is_negated = False
    for previous, directive in pairwise(directives):
        boundary = directive.clause.boundary
        if boundary and boundary.has_tag("colon"):
            is_lead_in = all(token.has_tag(*_NEGATION_TAGS, *_LEAD_IN_TAGS) for token in previous.tokens)
            is_negated = is_lead_in and has_any_tag(previous.tokens, *_NEGATION_TAGS)
        elif not (boundary and boundary.has_tag("comma", "conjunction")):
            is_negated = False
        if is_negated and directive.modality is Modality.REQUEST:
            directive.modality, directive.is_partial = Modality.PROHIBIT, True


def _is_about_lifecycle(directive: Directive) -> bool:
    """Detect "no changes after construction", which has no target and holds from some event onwards."""
    return not directive.target and has_any_tag(directive.condition_tokens[:1], "'after", "'once")


def _is_affirmed(directive: Directive) -> bool:
    return directive.lexicon.can_authorize and not has_any_tag(directive.tokens, "hedge")


def _introduces_quotation(directive: Directive) -> bool:
    """Detect "the ticket says", after which the words are another author's. The user's own earlier words count."""
    index = find_tag(directive.tokens, "report")
    return index < len(directive.tokens) and not has_any_tag(directive.tokens[:index], "user")


def _introduces_hypothetical(directive: Directive, following: Sequence[Directive]) -> bool:
    """Detect "next week," and "write this in the runbook:", after which an imperative is no request to act now."""
    tokens = directive.tokens
    if all(token.has_tag("hedge", "lead") for token in tokens):
        return has_any_tag(tokens, "hedge")
    boundaries = [other.clause.boundary for other in following if other.clause.boundary]
    if has_any_tag(boundaries, "'then", "'and then"):  # "get approval from Kim, then delete it"
        return has_any_tag(tokens[:2], "consult", "'check with") and not has_any_tag(tokens[:2], "verb.show")
    if not has_any_tag(boundaries, "colon"):
        return False
    is_dictation = has_any_tag(directive.verb_tokens, "dictation") and has_any_tag(directive.target, "dictated")
    return is_dictation or has_any_tag(tokens, "hedge", "prospective")


def _find_adjacent_condition(directives: list[Directive], index: int) -> list[Token]:
    """Return a condition that is a clause of its own, shortly before `index` or at the end of the sentence."""
    preceding = directives[max(0, index - _MAX_CONDITION_DISTANCE) : index][::-1]
    following = directives[index + 1 :] if index + 2 == len(directives) else []
    conditions = (other for other in (*preceding, *following) if other.modality is Modality.CONDITION)
    return next((other.condition_tokens for other in conditions), [])


def _classify_condition(tokens: Sequence[Token], modality: Modality) -> Condition:
    start = find_tag(tokens, "subordinator")
    subordinator, body = tokens[min(start, len(tokens) - 1)], [*tokens[start + 1 :], *tokens[:start]]
    check = next((check for check in CHECK_CONDITIONS if has_any_tag(body, f"check.{check}")), None)
    has_failure = has_any_tag(body, "failure", "negation", "no")
    if modality not in _AFFIRMATIVE:
        if subordinator.has_tag("until"):
            if has_any_tag(body, "user", "approval"):
                return "release"
            return check or ("external" if has_any_tag(body[:1], "'you", "'you've", "'you're") else "release")
        if subordinator.has_tag("unless"):
            is_for_user = has_any_tag(body, "user", "approval", "consult")
            return "request" if is_for_user and not check else check or "external"
        return check if check and has_failure else "external"
    if subordinator.has_tag("until", "unless"):
        return "external" if subordinator.has_tag("'unless") else ""
    if has_any_tag(body[:3], "user") and not check:
        return "release"
    if has_failure:
        return "external"
    if has_any_tag(body, "success") or (check and subordinator.has_tag("'after", "'only after")):
        # In "once the backup is done", the subject is not the agent's own work.
        return check or ("external" if has_any_tag(body, "unknown", "identifier") else "progress")
    is_sequence = bool(body) and body[0].has_tag("pronoun", "gerund", "'you", "'each", "'every", "lead")
    return "progress" if is_sequence and not subordinator.has_tag("hypothesis") else "external"
