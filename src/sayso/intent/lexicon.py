"""Loads the word lists in `languages/`, and detects the language of a sentence."""

import os
import re
import tomllib
from functools import cache, cached_property
lazy from collections.abc import Sequence

LANGUAGE_DIRECTORY = os.path.join(os.path.dirname(__file__), "languages")
UNSPACED_SCRIPTS = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # matched one character at a time
GAP = "*"

_ENGLISH = "en"
_PREFIX_MARKER = "~"
_TAG_PREFIXES = {"verbs": "verb.", "objects": "object.", "idioms": "idiom.", "names": "name.", "tags": ""}
_LATIN_LANGUAGES = ("es", "pt", "de", "fr", "other")
_LANGUAGE_BY_SCRIPT = (("\u3040-\u30ff", "ja"), ("\uac00-\ud7af", "ko"), ("\u3400-\u9fff", "zh"), ("а-яё", "ru"))

type Phrase = tuple[list[str], frozenset[str]]  # its words and its tags


class Lexicon:
    """One language file. `paths` maps a noun to the path patterns that it denotes."""

    def __init__(self, language: str) -> None:
        with open(f"{LANGUAGE_DIRECTORY}/{language}.toml", "rb") as file:
            document = tomllib.load(file)
        self.language = language
        self.grammar: str = document["grammar"]
        self.can_authorize: bool = document.get("can_authorize", True)
        self.ambiguous_verbs = frozenset(document.get("objects", ()))
        self.paths: dict[str, list[str]] = {noun: text.split() for noun, text in document.get("paths", {}).items()}
        self.corrections = {
            word[:index] + word[index + 1] + word[index] + word[index + 2 :]: word
            for word in document.get("misspelled", "").split()
            for index in range(1, len(word) - 1)
        }
        self.prefixes: list[tuple[str, frozenset[str]]] = []
        self._by_initial: dict[str, list[tuple[str, list[str]]]] = {}
        self._by_stem: dict[str, dict[str, list[Phrase]]] = {}
        for section, tag_prefix in _TAG_PREFIXES.items():
            for keys, phrases in document.get(section, {}).items():
                tags = [tag_prefix + key for key in keys.split()]
                spellings = [phrase.strip() for phrase in phrases.split(",")]
                for phrase in (*spellings, *(text.replace("n't", "nt") for text in spellings if "n't" in text)):
                    if phrase.endswith(_PREFIX_MARKER):
                        self.prefixes.append((phrase[:-1], frozenset(tags)))
                    elif phrase:
                        self._by_initial.setdefault(phrase[0], []).append((phrase, tags))

    def find_phrases(self, word: str) -> list[Phrase]:
        """Return the phrases whose first word has the stem of `word`. They are indexed on demand."""
        stem = self.get_stem(word)
        key = stem[: 1 + (len(stem) > 2)]
        if key not in self._by_stem:
            tags_by_phrase: dict[str, set[str]] = {}
            for phrase, tags in self._by_initial.get(key[:1], ()):
                if phrase.startswith(key):
                    tags_by_phrase.setdefault(phrase, set()).update(tags)
            index: dict[str, list[Phrase]] = {}
            for phrase, phrase_tags in tags_by_phrase.items():
                words = phrase.split() if phrase.isascii() else split_unspaced(phrase)
                index.setdefault(self.get_stem(words[0]), []).append((words, frozenset(phrase_tags)))
            self._by_stem[key] = index
        return self._by_stem[key].get(stem, [])

    def get_stem(self, word: str) -> str:
        if self.language != _ENGLISH or len(word) < 4 or not word.isascii():
            return word
        for ending in ("ing", "ed", "es", "s"):
            if word.endswith(ending) and len(word) - len(ending) >= 3 and not word.endswith("ss"):
                word = word[: -len(ending)]
                break
        word = word[:-1] + "i" if word[-1] == "y" else word.removesuffix("e")
        return word[:-1] if word[-1] == word[-2] and word != "add" else word

    def count_known_words(self, words: Sequence[str]) -> int:
        prefixes = tuple(prefix for prefix, _ in self.prefixes)
        return sum(word in self._first_words or word.startswith(prefixes) for word in words)

    @cached_property
    def _first_words(self) -> frozenset[str]:
        return frozenset(phrase.split()[0] for entries in self._by_initial.values() for phrase, _ in entries)


@cache
def load_lexicon(language: str = _ENGLISH) -> Lexicon:
    return Lexicon(language)


def split_unspaced(text: str) -> list[str]:
    return re.findall(f"`[^`]+`|[{UNSPACED_SCRIPTS}]|[^\\s`{UNSPACED_SCRIPTS}]+", text)


def detect_language(words: Sequence[str]) -> Lexicon:
    """Return the lexicon for a sentence. The lexicon "other" stands for every language without a file."""
    english = load_lexicon()
    words = [word for word in words if word.replace("'", "").isalpha() or (word[0] > "\u024f" and word[0].isalpha())]
    known = [word for word in words if english.find_phrases(word)]
    text = "".join(words)
    if text.isascii() and 3 * len(known) >= 2 * len(words):
        return english
    for script, language in _LANGUAGE_BY_SCRIPT:
        if re.search(f"[{script}]", text):
            return load_lexicon("other" if re.search("[іїєґ]", text) else language)
    if sum(word[0].isalpha() and word[0] > "\u024f" for word in words) > len(known):
        return load_lexicon("other")
    # Every language borrows English verbs and nouns, so only function words are evidence of English.
    function_word_count = sum(
        any(phrase == [word] and not any("." in tag for tag in tags) for phrase, tags in english.find_phrases(word))
        for word in known
    )
    best = max(map(load_lexicon, _LATIN_LANGUAGES), key=lambda lexicon: lexicon.count_known_words(words))
    if best.count_known_words(words) > function_word_count:
        return best
    is_foreign = sum(not word.isascii() for word in words) > len(known) or (len(words) > 4 and not known)
    return load_lexicon("other") if is_foreign else english
