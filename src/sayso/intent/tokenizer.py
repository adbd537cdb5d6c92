"""Splits a sentence into tokens, and tags each with what the lexicon says about it."""

import re
lazy from collections.abc import Iterable, Sequence

from sayso.intent.lexicon import GAP, UNSPACED_SCRIPTS, Lexicon, detect_language, load_lexicon, split_unspaced
from sayso.intent.names import normalize_name

MAX_GAP_LENGTH = 6

_PUNCTUATION = ".,;:!?\"'()[]{}<>*"
_SEPARATOR_TAGS = {",": "comma", ";": "semicolon", ":": "colon", "(": "open", ")": "close"}
_FULL_WIDTH = str.maketrans(
    {"，": " , ", "；": " ; ", "：": " : ", "（": " ( ", "）": " ) ", "、": " , ", "—": " ; ", "–": " ; ", "→": " ; "}
    | dict.fromkeys("。！？…¿¡️", " ")
    | dict.fromkeys("“”「」『』«»„", '"')
    | dict.fromkeys("’‘", "'")
)
_CONTENT_TAG_PREFIXES = ("verb.", "name.", "object.", "check.")
# A word with no other tag than these is still an ordinary noun or name.
_AUXILIARY_TAG_PREFIXES = (
    *("object.", "check.", "name.", "item.", "alternative", "code", "abstract", "artifact", "situation", "program"),
    *("time", "necessity", "safeguard", "reservation", "letter", "filetype", "caveat", "unit", "stance"),
    *("replacement", "dictated", "prospective", "hesitation"),
)
_BORROWED_TAGS = frozenset(("container", "environment", "branch", "event", "noun", "generic", "system", "nominal"))
_NEGATION_WORDS = ("not", "don't", "dont", "nicht", "nie", "pas", "no", "não", "не")
_GAP_BARRIERS = frozenset((*_SEPARATOR_TAGS, *_NEGATION_WORDS, "and", "but", "then", "so", "without", "if"))
_INFLECTIONS = (("ing", "gerund"), ("ed", "participle"), ("s", "plural"))


class Token:
    """A word or phrase. `tags` has those of the lexicon ("verb.push", "name.production", "negation") and:

    "verb" with one of "imperative", "gerund", "participle" and "plural"; "identifier" for a path, number or literal
    in backticks or quotes ("literal" too); "unknown" for any other word that the lexicon lacks; and "'" + its text.
    """

    __slots__ = ("text", "tags")

    def __init__(self, text: str, tags: Iterable[str] = ()) -> None:
        self.text = text
        self.tags = frozenset((*tags, "'" + text))

    def __repr__(self) -> str:
        return f"<Token {' '.join(sorted(self.tags))}>"

    def has_tag(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def get_values(self, section: str) -> list[str]:
        return sorted(tag[len(section) + 1 :] for tag in self.tags if tag.startswith(section + "."))

    @property
    def verbs(self) -> list[str]:
        return self.get_values("verb") if "verb" in self.tags else []

    @property
    def name(self) -> str:
        """The English name of a noun, or else the normalized text."""
        return next(iter(self.get_values("name")), None) or normalize_name(self.text)


def has_any_tag(tokens: Iterable[Token], *tags: str) -> bool:
    return any(not token.tags.isdisjoint(tags) for token in tokens)


def find_tag(tokens: Sequence[Token], *tags: str) -> int:
    """Return the index of the first token with one of `tags`, or `len(tokens)`."""
    return next((index for index, token in enumerate(tokens) if token.has_tag(*tags)), len(tokens))


def tokenize_sentence(sentence: str) -> tuple[list[Token], Lexicon]:
    words = _split_words(sentence)
    lexicon = detect_language(words)
    english = load_lexicon()
    words = [*_split_compound(english.corrections.get(word, word), english) for word in words]
    tokens: list[Token] = []
    consumed: set[int] = set()
    for index, word in enumerate(words):
        if index in consumed:
            continue
        indexes, tags = _match_phrase(words, index, lexicon)
        if len(indexes) > 1 and _overlaps_negation(words, indexes, lexicon):
            indexes, tags = _match_phrase(words[: index + 1], index, lexicon)
        if lexicon is not english and word.isascii():
            english_indexes, english_tags = _match_phrase(words, index, english)
            if not tags or len(english_indexes) > len(indexes):
                # An inflected English word is a name here, such as the directory `notes`.
                prefixes = (
                    _CONTENT_TAG_PREFIXES
                    if english_tags.isdisjoint(("plural", "gerund"))
                    or ("event" in english_tags and "name.staging" not in english_tags)
                    else ("name.",)
                )
                borrowed = {tag for tag in english_tags if tag.startswith(prefixes)}
                if (
                    borrowed := borrowed
                    | (english_tags & _BORROWED_TAGS)
                    | ({"nominal"} if "plural" in english_tags else set())
                ):
                    indexes, tags = english_indexes, borrowed
        consumed.update(indexes)
        is_unspaced = not word.isascii() and bool(re.match(f"[{UNSPACED_SCRIPTS}]", word))
        text = ("" if is_unspaced else " ").join(words[position] for position in indexes)
        if not tags and is_unspaced and tokens and tokens[-1].has_tag("unspaced"):
            text = tokens.pop().text + text
        tokens.append(_create_token(text, tags) if tags or not is_unspaced else Token(text, ("unknown", "unspaced")))
    return [_retag_token(*pair) for pair in zip([None, *tokens], tokens, strict=False)], lexicon


def _overlaps_negation(words: list[str], indexes: list[int], lexicon: Lexicon) -> bool:
    """In "you must not", the phrase "must not" takes precedence over "you must"."""
    last_indexes, tags = _match_phrase(words, indexes[-1], lexicon)
    return len(last_indexes) > 1 and not tags.isdisjoint(("modal-negation", "negation", "restraint"))


def _retag_token(previous: Token | None, token: Token) -> Token:
    """In "anything but X" the conjunction is an exception, and in "the last 3 commits" the number is a count."""
    if token.text == "but" and previous is not None and previous.has_tag("universal", "'all"):
        return Token(token.text, ("except",))
    is_count = token.has_tag("number") and previous is not None and previous.has_tag("determiner", "'last", "'first")
    return Token(token.text, ("count", "generic")) if is_count and len(token.text) < 3 else token


def _create_token(text: str, tags: set[str]) -> Token:
    if text in _SEPARATOR_TAGS:
        return Token(text, ("separator", _SEPARATOR_TAGS[text]))
    if text[0] == "`":
        return Token(text.strip("` ") or text, ("identifier", "literal"))
    if text[0] == "$" and text[1:2].isdigit():
        return Token(text, ("generic",))
    if text.lstrip("#!").isdigit():
        return Token(text, ("identifier", "number"))
    if all(tag.startswith(_AUXILIARY_TAG_PREFIXES) for tag in tags):
        is_word = text.replace("'", "").replace(" ", "").isalpha() or not (
            text.isascii() or any(map(str.isascii, text))
        )
        return Token(text, (*tags, "unknown" if is_word else "identifier"))
    if any(tag.startswith("verb.") for tag in tags):
        is_inflected = not tags.isdisjoint(("gerund", "participle", "plural", "nominal"))
        tags |= {"verb"} if is_inflected else {"verb", "imperative"}
    return Token(text, tags | {"idiom"} if any(tag.startswith("idiom.") for tag in tags) else tags)


def _split_words(sentence: str) -> list[str]:
    """Return lower-case words and separators. A literal is one word, and keeps or gains backticks."""
    text = sentence.lower() if sentence.isascii() else sentence.lower().translate(_FULL_WIDTH)
    text = (
        text.replace("... ", " ; ")
        .replace(" -- ", " ; " if "git " not in text else " ")
        .replace(" w/o ", " without ")
        .replace(" w/ ", " with ")
    )
    text = re.sub(r"(`[^`]+`)|\"([^\"`]{1,300})\"|(?<![^\s(])'([^'`]{1,200})'(?![^\s.,;:)])", _quote_literal, text)
    if "](" in text:
        text = re.sub(r"\[([^\[\]]*)\]\([^()\s]*\)", r"\1", text)
    words: list[str] = []
    text = text if text.isascii() else re.sub("([✅❌🚫⛔⚠👍🙏🎉])", r" \1 ", text)
    for raw in re.findall(r"`[^`]+`|[^\s`]+", text) if text.isascii() else split_unspaced(text):
        if raw[0] == "`" or raw in _SEPARATOR_TAGS:
            words.append(raw)
            continue
        if raw in ("-", "->", "=>"):
            words.append(";" if raw == "-" else "becomes")
            continue
        word = raw.rstrip(_PUNCTUATION.replace("*", "") if "/" in raw and raw[0] != "*" else _PUNCTUATION).lstrip(
            "\"'([{<!"
        )
        word = word if word.startswith(("*.", "**/")) else word.lstrip("*")
        word = word[1:-1] if len(word) > 2 and word[0] == word[-1] == "_" and word[1] != "_" else word
        words += ["("] if raw[0] == "(" else []
        words += [{"&": "and", "+": "and"}.get(word, word)] if word.strip("-*_#=~|/.") else []
        words += (mark for mark in raw[len(raw.rstrip(_PUNCTUATION)) :] if mark in ",;:)")
    return [word for word in words if word]


def _quote_literal(match: re.Match[str]) -> str:
    return match[1] or f" `{match[2] or match[3]}` "


def _split_compound(word: str, english: Lexicon) -> list[str]:
    """Split "force-push", which is a phrase, and "commit/push", which is a list, but not the name "api-v2"."""
    if len(words := word.split("-")) == 2 and all(words) and len(_match_phrase(words, 0, english)[0]) == 2:
        return words
    words = word.split("/")
    if len(words) > 1 and all(name and "alternative" in _match_phrase([name], 0, english)[1] for name in words):
        return " or ".join(words).split()
    return [word]


def _match_phrase(words: list[str], start: int, lexicon: Lexicon) -> tuple[list[int], set[str]]:
    """Return the indexes and tags of the longest phrase that begins at `start`."""
    word = words[start]
    candidates = [
        *lexicon.find_phrases(word),
        *(([word], tags) for prefix, tags in lexicon.prefixes if word.startswith(prefix)),
    ]
    best_indexes = [start]
    exact_tags: set[str] = set()
    inflected_tags: set[str] = set()
    for phrase, tags in candidates:
        indexes = _align_phrase(phrase, words, start, lexicon)
        if not indexes or (len(indexes), -indexes[-1]) < (len(best_indexes), -best_indexes[-1]):
            continue
        pairs = zip((words[index] for index in indexes), (item for item in phrase if item != GAP), strict=True)
        inflected = next((actual for actual, expected in pairs if actual != expected), "")
        if inflected:
            # Function words match exactly: "notes" is not "not".
            tags = frozenset(tag for tag in tags if tag.startswith(_CONTENT_TAG_PREFIXES) or tag in _NOUN_TAGS)
            form = next((form for ending, form in _INFLECTIONS if inflected.endswith(ending)), "")
            if not tags or not form or (form == "plural" and inflected == word and GAP in phrase):
                continue
            tags |= {form} if form != "plural" or inflected == word else set()
        if indexes != best_indexes:
            best_indexes, exact_tags, inflected_tags = indexes, set(), set()
        (inflected_tags if inflected else exact_tags).update(tags)
    is_exact_verb = any(tag.startswith("verb.") for tag in exact_tags)
    return best_indexes, exact_tags if is_exact_verb else exact_tags | inflected_tags


_NOUN_TAGS = _BORROWED_TAGS | {
    "code",
    "category",
    "artifact",
    "abstract",
    "alternative",
    "solve",
    "unambiguous",
    "unit",
}


def _align_phrase(phrase: list[str], words: list[str], start: int, lexicon: Lexicon) -> list[int]:
    """Return the index in `words` of each word of `phrase`, or an empty list."""
    indexes, reach = [start], 1
    for expected in phrase[1:]:
        if expected == GAP:
            reach = MAX_GAP_LENGTH + 1
            continue
        stem = lexicon.get_stem(expected)
        for index in range(indexes[-1] + 1, min(indexes[-1] + 1 + reach, len(words))):
            if lexicon.get_stem(words[index]) == stem:
                indexes.append(index)
                break
            if words[index] in _GAP_BARRIERS:
                return []
        else:
            return []
        reach = 1
    return indexes
