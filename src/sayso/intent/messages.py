"""Parses a message of a conversation."""

from functools import cache
lazy from collections.abc import Callable, Iterator, Mapping, Sequence

from sayso.intent.authorizations import build_authorization, is_identifier, is_noun, list_names
from sayso.intent.directives import AGREEMENTS, Directive, parse_sentence
from sayso.intent.documents import extract_restrictions, iter_sentences
from sayso.intent.grammar import Modality
from sayso.intent.model import PASTED_SOURCE, USER_SOURCE, Authorization, ParsedEntry, Restriction
from sayso.intent.prohibitions import build_restrictions
from sayso.intent.segmentation import Block, SegmentKind, segment_prompt
from sayso.intent.targets import EXTERNAL_VERBS, ProjectFacts, resolve_objects
from sayso.intent.tokenizer import has_any_tag, tokenize_sentence
lazy from sayso.intent.model import Target

MAX_CONTEXT_LENGTH = 4
MAX_LIST_ITEM_COUNT = 30
MAX_LIST_ITEM_LENGTH = 300

_AFFIRMATIVE = (Modality.REQUEST, Modality.PERMIT, Modality.CONFINE)


class ParsedMessage:
    """What one message directs, and what it merely mentions."""

    def __init__(self) -> None:
        self.restrictions: list[Restriction] = []
        self.authorizations: list[Authorization] = []
        self.mentioned_verbs: set[str] = set()
        self.mentioned_names: set[str] = set()
        self.list_items: dict[str, str] = {}  # by number, for a later "do 1 and 3"
        self.modalities: set[Modality] = set()
        self.revoked_targets: list[Target] = []
        self.has_unsupported_language = False
        self.described_names: set[str] = set()  # the identifiers of clauses that request nothing
        self.has_question = False
        self.opens_with_confirmation = False  # "yeah they're useless", which is too loose to authorize
        self.has_correction = False  # it opens with "sorry", "wait" or the like

    @property
    def is_confirmation(self) -> bool:
        """Whether it says "go ahead", or no more than "yes", with no reservation."""
        is_plain_yes = Modality.CONFIRM in self.modalities and Modality.STATEMENT not in self.modalities
        return self.is_acknowledgement and (is_plain_yes or Modality.PROCEED in self.modalities)

    @property
    def is_acknowledgement(self) -> bool:
        """Whether it agrees with no reservation, if only by "ok"."""
        return not self.modalities.isdisjoint(AGREEMENTS) and not (
            self.restrictions or self.has_question or Modality.RETRACT in self.modalities
        )

    @property
    def is_refusal(self) -> bool:
        has_request = any(not EXTERNAL_VERBS.isdisjoint(item.verbs) for item in self.authorizations)
        return (self.has_correction or Modality.RETRACT in self.modalities) and not has_request

    @property
    def is_without_request(self) -> bool:
        return self.modalities.isdisjoint(_AFFIRMATIVE)

    @property
    def has_agreement(self) -> bool:
        return not self.modalities.isdisjoint(AGREEMENTS) or (self.opens_with_confirmation and self.is_without_request)


def parse_message(
    text: str, facts: ProjectFacts, source: str = USER_SOURCE, list_items: Mapping[str, str] | None = None
) -> ParsedMessage:
    """`list_items` is the previous numbered list. The restrictions of any `source` but the user are uncertain."""
    message = ParsedMessage()
    context: list[Directive] = []
    blocks = segment_prompt(text)
    has_hesitation = False
    parse_cached = cache(parse_sentence)  # short lines repeat
    for block in blocks:
        if block.number and len(message.list_items) < MAX_LIST_ITEM_COUNT:
            message.list_items[block.number] = block.text[:MAX_LIST_ITEM_LENGTH]
        if block.kind is not SegmentKind.TYPED and block.line:
            _record_mentions(message, block)
        for directive in _iter_typed_directives(block, parse_cached):
            if directive.modality in (Modality.SELECT, Modality.DEFER):
                _select_list_items(message, directive, message.list_items or list_items or {}, facts)
            _apply_directive(message, directive, context, facts)
            if not context:
                has_hesitation = has_any_tag(directive.tokens[:3], "hesitation", "'no")
                message.opens_with_confirmation = has_any_tag(directive.tokens[:1], "confirm")
            context = [directive, *context[: MAX_CONTEXT_LENGTH - 1]]
    # "Hmm, accounting might need those" objects to the previous request, whatever its wording.
    message.has_correction |= has_hesitation and message.modalities <= {Modality.STATEMENT, Modality.OBJECT}
    if source != USER_SOURCE:
        certain = (restriction for restriction in message.restrictions if restriction.is_certain)
        message.restrictions = [restriction.copy_with(is_certain=False, source=source) for restriction in certain]
    message.restrictions = [_reconcile_restriction(item, message) for item in message.restrictions]
    pasted = extract_restrictions([block for block in blocks if block.kind is SegmentKind.PASTED], facts)
    pasted_source = PASTED_SOURCE if source == USER_SOURCE else source
    message.restrictions += (item.copy_with(is_certain=False, source=pasted_source, line=0) for item in pasted)
    return message


def parse_proposal(question: str) -> list[Authorization]:
    """Return what the agent's `question` would authorize if the user had said it: "Commit these files now?"."""
    sentences = [sentence for block in segment_prompt(question) for _, sentence in iter_sentences(block)]
    directives = [*parse_sentence(sentence.rstrip("?？"), is_proposal=True) for sentence in sentences[-2:]]
    # In "I can run X. OK?" the proposal is the sentence before the question.
    questions = (item.sentence for item in reversed(directives) if item.modality not in AGREEMENTS)
    proposal = next(questions, "")
    authorizations = (
        build_authorization(directive, directives[:index][::-1])
        for index, directive in enumerate(directives)
        if directive.modality in _AFFIRMATIVE and directive.sentence == proposal
    )
    return [authorization for authorization in authorizations if authorization]


def parse_entry(text: str) -> ParsedEntry:
    tokens, _ = tokenize_sentence(text)
    return ParsedEntry(
        verbs=sorted({*token.verbs for token in tokens}),
        identifiers=[token.name for token in tokens if is_identifier(token) or token.has_tag("name.preview")],
        nouns=[
            token.name
            for token in tokens
            if is_noun(token)
            and not token.has_tag("conjunction", "permitted")
            and (token.get_values("name") or not token.verbs)
        ],
        is_negated=has_any_tag(tokens, "negation", "modal-negation", "restraint", "no", "except", "'not"),
    )


def _reconcile_restriction(restriction: Restriction, message: ParsedMessage) -> Restriction:
    """In "fix the typos in a.py, no code changes" the prohibition cannot mean the requested edit."""
    # "The top-level README.md is final; docs/README.md has typos" distinguishes two files of one name.
    suffixes = tuple("/" + value for kind, value in restriction.targets if kind == "path" and "/" not in value)
    if any(name.endswith(suffixes) for name in message.mentioned_names):
        return restriction.copy_with(is_certain=False)
    if restriction.verbs != ["edit"] or not restriction.is_whole_action or restriction.condition:
        return restriction
    requests = [item for item in message.authorizations if "edit" in item.verbs and item.identifiers]
    if not requests:
        return restriction
    is_about_code = "code change" in restriction.quote.lower()
    paths = [("path", name) for item in requests for name in item.identifiers if is_about_code]
    return restriction.copy_with(is_certain=False, exceptions=paths)


def _iter_typed_directives(block: Block, parse: Callable[[str], list[Directive]]) -> Iterator[Directive]:
    # A code block is verbatim, unless the user's "run this:" introduces it.
    is_introduced = bool(block.labels) and block.kind is SegmentKind.VERBATIM
    if block.kind is SegmentKind.TYPED or is_introduced:
        for _, sentence in iter_sentences(block):
            yield from parse(sentence)


def _record_mentions(message: ParsedMessage, block: Block) -> None:
    tokens, _ = tokenize_sentence(block.text)
    if not has_any_tag(tokens, "negation", "modal-negation"):
        message.mentioned_names.update(list_names(tokens))
        message.mentioned_verbs.update(*(token.verbs for token in tokens))


def _apply_directive(
    message: ParsedMessage, directive: Directive, context: Sequence[Directive], facts: ProjectFacts
) -> None:
    modality = directive.modality
    message.has_unsupported_language |= not directive.lexicon.can_authorize
    message.has_question |= directive.is_question
    if not directive.condition or modality not in AGREEMENTS:
        message.modalities.add(modality)
    if modality not in (Modality.PROHIBIT, Modality.OBJECT):
        tokens = [*directive.tokens, *directive.clause.asides]
        message.mentioned_names.update(list_names(tokens))
        message.mentioned_verbs.update(*(token.verbs for token in tokens))
    if modality not in _AFFIRMATIVE and not directive.is_question:
        message.described_names.update(token.name for token in directive.tokens if token.has_tag("identifier"))
    is_correction = has_any_tag(directive.tokens, "correction", "retract")
    # "They are still using it" puts every pending request in question, whatever its wording.
    has_reservation = has_any_tag(directive.tokens, "reservation") and (
        modality not in _AFFIRMATIVE or has_any_tag(directive.tokens, "replacement")
    )
    is_negated = has_any_tag(directive.tokens, "no", "negation", "'not")
    message.has_correction |= (is_correction and len(context) < 2) or (has_reservation and not is_negated)
    if (
        modality is Modality.RETRACT
        or (is_correction and modality is Modality.STATEMENT)
        or has_any_tag(directive.tokens, "'or better")
    ):
        message.authorizations.clear()
    elif has_any_tag(directive.tokens, "'still need") and not has_any_tag(directive.target, "identifier"):
        message.authorizations = [item for item in message.authorizations if "delete" not in item.verbs]
    opening = [token for token in directive.tokens if not token.has_tag("lead")][:1]
    if modality is Modality.STATEMENT and has_any_tag(opening, "except"):  # "No new files. Well, except for the test."
        message.restrictions[-1:] = [item.copy_with(is_certain=False) for item in message.restrictions[-1:]]
    if modality is Modality.REVOKE:
        named = [token for token in directive.target if not token.has_tag("number")]
        message.revoked_targets += resolve_objects(["edit"], named, facts)
    if modality in (Modality.PROHIBIT, Modality.OBJECT, *_AFFIRMATIVE):
        message.restrictions += build_restrictions(directive, context, facts)
    is_pronominal = modality is Modality.PROCEED and bool(directive.verb_tokens)  # "ship it"
    if (modality in _AFFIRMATIVE or is_pronominal) and (authorization := build_authorization(directive, context)):
        # A clear request outweighs an earlier clause that was retracted, or only resembled a prohibition.
        is_retracted = Modality.RETRACT in message.modalities
        message.restrictions = [
            restriction
            for restriction in message.restrictions
            if (restriction.is_certain and not is_retracted)
            or restriction.targets
            or restriction.condition
            or set(restriction.verbs).isdisjoint(set(authorization.verbs) - {"run"})
        ]
        message.authorizations.append(authorization)


def _select_list_items(
    message: ParsedMessage, directive: Directive, list_items: Mapping[str, str], facts: ProjectFacts
) -> None:
    target = directive.target
    if len(target) > 1 and target[-1].text == "one" and target[-2].has_tag("ordinal"):  # "the second one"
        target = target[:-1]
    numbers = {next(iter(token.get_values("item")), token.text.lstrip("#")) for token in target}
    if has_any_tag(directive.target, "'first"):  # "the first two"
        numbers |= {
            str(number) for number in range(1, max((int(text) for text in numbers if text.isdigit()), default=1) + 1)
        }
    numbers |= {max(list_items, key=int, default="")} if has_any_tag(directive.target, "'last") else set()
    if directive.modality is Modality.SELECT and list_items is message.list_items and numbers & set(list_items):
        message.authorizations.clear()  # the message's own list: only the selected items remain
    for number, text in list_items.items():
        authorizations = parse_message(text, facts).authorizations
        if directive.modality is Modality.SELECT and number in numbers:
            message.authorizations += authorizations
        elif number in numbers or has_any_tag(directive.tokens, "only", "'just"):
            verbs = sorted({*authorization.verbs for authorization in authorizations} & EXTERNAL_VERBS)
            quote = f"{directive.sentence} ({text})"
            message.restrictions += [Restriction(verbs, quote=quote)] if verbs else []
            names = [token for token in tokenize_sentence(text)[0] if token.has_tag("identifier")]
            targets = [*resolve_objects(["edit"], [name], facts) for name in names if not name.has_tag("number")]
            if targets and number in numbers:
                message.restrictions.append(Restriction(["edit", "delete"], targets, quote=quote))
