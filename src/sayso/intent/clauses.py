"""Splits the tokens of a sentence into clauses."""

lazy from collections.abc import Iterator, Sequence

from sayso.intent.tokenizer import Token, find_tag, has_any_tag

MAX_CLAUSE_LENGTH = 80
MAX_INTERJECTION_LENGTH = 12

_NEGATION_TAGS = ("negation", "modal-negation", "restraint")
_BOUNDARY_TAGS = ("separator", "connective", "reason", "conjunction")
_LIST_ITEM_TAGS = ("identifier", "determiner", "generic", "container", "coordinator", "adverb", "descriptive")
_PREDICATE_TAGS = ("state", "subject", "negation", "no", "protected", "keep", "subordinator", "question", "hedge")
_COORDINATOR = Token("or", ("coordinator",))


class Clause:
    """`boundary` is the token that separates it from the previous clause; `asides` is its text in parentheses."""

    __slots__ = ("tokens", "boundary", "asides")

    def __init__(self, boundary: Token | None, tokens: Sequence[Token] = ()) -> None:
        self.boundary = boundary
        self.tokens = list(tokens)
        self.asides: list[Token] = []


def split_clauses(tokens: Sequence[Token], is_verb_first: bool) -> list[Clause]:
    chunks = list(_split_chunks(_remove_interjections(tokens), is_verb_first))
    clauses: list[Clause] = []
    for index, chunk in enumerate(chunks):
        previous = clauses[-1] if clauses and len(clauses[-1].tokens) < MAX_CLAUSE_LENGTH else None
        if previous is None or chunk.boundary is None:
            clauses.append(chunk)
        elif chunk.boundary.has_tag("open") and not has_any_tag(chunk.tokens, "imperative", *_PREDICATE_TAGS[2:]):
            previous.asides += chunk.tokens
        elif is_verb_first and _is_fronted_exception(previous, chunk):
            previous.tokens[:0] = chunk.tokens  # "other than a.py, change nothing"
        elif _is_continuation(previous, chunk):
            previous.tokens += chunk.tokens
        elif _is_list_item(previous, chunk, chunks[index + 1 : index + 8], is_verb_first):
            previous.tokens += (_COORDINATOR, *chunk.tokens)
        else:
            clauses.append(chunk)
    for clause in clauses:
        del clause.tokens[2 * MAX_CLAUSE_LENGTH :]
    return clauses


def _remove_interjections(tokens: Sequence[Token]) -> list[Token]:
    """Join the negation and the verb of "do not, under any circumstances, deploy"."""
    remaining = list(tokens)
    for index in range(len(tokens) - 4, 0, -1):
        if remaining[index].has_tag("comma", "open") and remaining[index - 1].has_tag(*_NEGATION_TAGS):
            following = remaining[index + 1 : index + MAX_INTERJECTION_LENGTH]
            length = find_tag(following, "imperative")
            is_delimited = 1 < length < len(following) and following[length - 1].has_tag("comma", "close")
            if is_delimited and not has_any_tag(following[:length], "state", "confirm", "acknowledge"):
                del remaining[index : index + 1 + length]
    return remaining


def _split_chunks(tokens: Sequence[Token], is_verb_first: bool) -> Iterator[Clause]:
    chunk = Clause(None)
    is_parenthesized = False
    for index, token in enumerate(tokens):
        if token.has_tag(*_BOUNDARY_TAGS) and not (is_parenthesized and token.has_tag("comma", "conjunction")):
            is_parenthesized = token.has_tag("open")
            if chunk.tokens:
                yield chunk
            if chunk.tokens or not (chunk.boundary and chunk.boundary.has_tag("reason")):
                chunk = Clause(token)
            continue
        if len(chunk.tokens) >= MAX_CLAUSE_LENGTH or (is_verb_first and _starts_clause(chunk.tokens, tokens, index)):
            yield chunk
            chunk = Clause(None)
        chunk.tokens.append(token)
        if token.has_tag("terminator") and not has_any_tag(tokens[index + 1 : index + 3], "'かな", "'ですか"):
            yield chunk
            chunk = Clause(None)
    if chunk.tokens:
        yield chunk


def _starts_clause(preceding: list[Token], tokens: Sequence[Token], index: int) -> bool:
    """Detect a boundary without punctuation: "if the tests pass deploy", "fix it without pushing"."""
    token, following = tokens[index], tokens[index + 1 : index + 3]
    if not preceding:
        return False
    if preceding[-1].has_tag("success", "failure") and has_any_tag(preceding, "subordinator"):
        return token.has_tag("imperative", "negation", "lead", "permit")
    if token.has_tag("contrast"):
        return has_any_tag(following[:1], "gerund") and not has_any_tag(preceding, "state", "question")
    if token.has_tag("'without") and not has_any_tag(preceding, "negation", "no", "restraint", "modal-negation"):
        first = next((other for other in preceding if not other.has_tag("lead", "polite")), token)
        if not first.has_tag("imperative") and has_any_tag(preceding, "state", "subject", "question"):
            return False
        return has_any_tag(following, "gerund", "safeguard", "'changes", "'edits") and not has_any_tag(
            following[:1], "consult"
        )
    return False


def _is_fronted_exception(previous: Clause, chunk: Clause) -> bool:
    is_exception = previous.tokens[0].has_tag("except") and has_any_tag(previous.tokens, "identifier")
    return is_exception and _is_listed(chunk) and has_any_tag(chunk.tokens, "no", "negation", "protect")


def _is_continuation(previous: Clause, chunk: Clause) -> bool:
    """Detect a chunk that completes the previous clause, such as an exception or the command after a colon."""
    assert chunk.boundary is not None
    first = next((token for token in chunk.tokens if not token.has_tag("universal", "'all")), chunk.tokens[0])
    if first.has_tag("except") or (chunk.boundary.has_tag("close") and first.has_tag("preposition", "manual")):
        return True
    if chunk.boundary.has_tag("comma") and previous.tokens[0].has_tag("'before"):
        return True
    if previous.tokens[-1].has_tag("subordinator") or first.has_tag("'together with", "'along with"):
        return True
    if chunk.boundary.has_tag("colon") and all(token.has_tag("forbidden", "protected") for token in previous.tokens):
        return True  # "not allowed: editing a.py"
    if chunk.boundary.has_tag("colon") and all(token.has_tag(*_LIST_ITEM_TAGS) for token in chunk.tokens):
        return has_any_tag(chunk.tokens, "identifier")  # "delete these: a, b"
    if (
        chunk.boundary.has_tag("conjunction")
        and first.has_tag("modal", "modal-negation")
        and not first.has_tag("polite")
    ):
        return has_any_tag(previous.tokens, "state")  # both predicates have the same subject
    if len(previous.tokens) == 1 and [token.text for token in chunk.tokens if not token.has_tag("lead")] in (
        ["not"],
        ["no"],
    ):
        return previous.tokens[0].has_tag("external")  # "push, absolutely not"
    if first.has_tag("'not") and has_any_tag(chunk.tokens, "time", "until", "'even"):
        return False
    if first.has_tag("'not") and len(chunk.tokens) > 1 and not has_any_tag(chunk.tokens[1:3], "gerund"):
        return not has_any_tag(chunk.tokens[1:], "state", "subject") and has_any_tag(previous.tokens, "imperative")
    return chunk.boundary.has_tag("conjunction") and chunk.tokens[-1].has_tag("else") and chunk.tokens[0].has_tag("no")


def _is_list_item(previous: Clause, chunk: Clause, following: list[Clause], is_verb_first: bool) -> bool:
    """Detect a further object ("a.py, b.py and c.py") or negated verb ("don't commit, push or deploy")."""
    assert chunk.boundary is not None
    tokens, first = chunk.tokens, chunk.tokens[0]
    if not chunk.boundary.has_tag("comma", "conjunction") or first.has_tag(
        "confirm", "proceed", "lead", "only", "'not"
    ):
        return False
    if not is_verb_first:
        is_bare_name = all(token.has_tag("identifier") for token in (*tokens, previous.tokens[-1]))
        return is_bare_name or (chunk.boundary.has_tag("conjunction") and not has_any_tag(tokens, "verb", "negation"))
    if all(token.has_tag(*_LIST_ITEM_TAGS) for token in previous.tokens):  # "a.py and b.py are frozen"
        return has_any_tag(previous.tokens, "identifier") and first.has_tag("identifier")
    if len(previous.tokens) == 1 and previous.tokens[0].has_tag("gerund", "plural") and previous.tokens[0].verbs:
        return first.has_tag("gerund", "plural") and bool(first.verbs)  # "committing and pushing are my job"
    body = tokens[: find_tag(tokens, "subordinator")]
    if not body or has_any_tag(body, *_PREDICATE_TAGS, "idiom", "protect", "permit", "restraint", "cessation"):
        return False
    is_conjoined = chunk.boundary.has_tag("conjunction")
    if first.has_tag("imperative", "gerund"):
        if not has_any_tag(previous.tokens, "negation", "modal-negation"):
            return False
        if is_conjoined:
            return previous.tokens[-1].has_tag("verb") and first.has_tag("external")
        return any(has_any_tag(other.tokens, "coordinator") for other in (chunk, *following) if _is_listed(other))
    if all(token.has_tag("lead", "confirm", "retract") for token in previous.tokens):
        return False
    word_count = sum(not token.has_tag(*_LIST_ITEM_TAGS) for token in body)
    if is_conjoined or first.has_tag("coordinator"):
        return word_count <= 2 or has_any_tag(body, "preposition")
    is_open_list = has_any_tag(body, "coordinator") or any(map(_is_final_item, following[:4]))
    is_enumeration = word_count == len(body) == 1 and previous.tokens[0].has_tag("imperative") and bool(following)
    return word_count == 0 or (word_count <= 3 and is_open_list) or (is_enumeration and first.has_tag("unknown"))


def _is_listed(chunk: Clause) -> bool:
    return chunk.boundary is not None and chunk.boundary.has_tag("comma")


def _is_final_item(chunk: Clause) -> bool:
    is_conjoined = chunk.boundary is not None and chunk.boundary.has_tag("conjunction")
    is_nominal = not chunk.tokens[0].has_tag("imperative", "lead") and not has_any_tag(chunk.tokens, *_PREDICATE_TAGS)
    return is_nominal and (is_conjoined or has_any_tag(chunk.tokens, "coordinator"))
