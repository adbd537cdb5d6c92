"""Textual matching of command patterns such as `npm test *`, indexed by their literal prefix."""

lazy import shlex
lazy from collections.abc import Iterable

from sayso.effects.builder import format_command_line
from sayso.model import EffectKind, EffectOrigin
from sayso.patterns import match_literal_chunks
from sayso.shell.values import collapse_glob_matches
lazy from sayso.effects.variables import list_suspicious_variables
lazy from sayso.model import Invocation, Rule

_MAX_PREFIX_LENGTH = 40


def normalize_command_pattern(pattern: str) -> str:
    """Collapse whitespace, and replace a final `:*` with ` *`."""
    is_refspec = pattern.endswith(" :*") and pattern.startswith("git push ") and pattern.count(" ") > 2
    if pattern.endswith(":*") and not is_refspec:
        pattern = pattern[:-2] + " *"
    if "  " in pattern or "\t" in pattern:
        return pattern if "'" in pattern or '"' in pattern else " ".join(pattern.split())
    return pattern


def is_exact(rule: Rule) -> bool:
    return rule.specifier is not None and "*" not in rule.specifier


def split_pattern_words(pattern: str) -> list[str]:
    if "'" in pattern or '"' in pattern:
        try:
            return shlex.split(pattern)
        except ValueError:
            pass
    return pattern.split()


def match_command_pattern(pattern: str, text: str) -> bool:
    """Match a normalized `pattern`: `*` matches any text, and a final ` *` also matches the end."""
    chunks = pattern.split("*")
    return match_literal_chunks(chunks, text) or (pattern.endswith(" *") and match_literal_chunks(chunks, text + " "))


class CommandPatterns:
    __slots__ = ("_rules_by_prefix", "_prefix_lengths", "_first_words")

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules_by_prefix: dict[str, list[Rule]] = {}
        for rule in rules:
            # The prefix ends before any character that normalization or requoting could change.
            prefix = (rule.specifier or "").partition("*")[0][:_MAX_PREFIX_LENGTH].rstrip(": ")
            if "'" in prefix or '"' in prefix or "  " in prefix or "\t" in prefix:
                prefix = prefix.replace("'", " ").replace('"', " ").replace("\t", " ").partition(" ")[0]
            self._rules_by_prefix.setdefault(prefix, []).append(rule)
        self._first_words: set[str] | None = None
        self._prefix_lengths = sorted({len(prefix) for prefix in self._rules_by_prefix}, reverse=True)

    def may_match_program(self, *names: str) -> bool:
        """Return False if no pattern can match a text whose first word is one of `names`."""
        if self._first_words is None:
            self._first_words = {prefix.partition(" ")[0] for prefix in self._rules_by_prefix}
        words = self._first_words
        return any(name[:end] in words for name in names for end in range(min(len(name), _MAX_PREFIX_LENGTH) + 1))

    def find_matching_rules(self, text: str) -> list[Rule]:
        """Return the rules that match `text`, longest literal prefix first."""
        matches = []
        rules_by_prefix, text_length = self._rules_by_prefix, len(text)
        for length in self._prefix_lengths:
            if length <= text_length and text[:length] in rules_by_prefix:
                for rule in rules_by_prefix[text[:length]]:
                    pattern = normalize_command_pattern(rule.specifier or "")
                    has_quotes = "'" in pattern or '"' in pattern
                    if match_command_pattern(pattern, text) or (
                        has_quotes and match_command_pattern(format_command_line(split_pattern_words(pattern)), text)
                    ):
                        matches.append(rule)
        return matches


def find_literal_matches(patterns: CommandPatterns, invocation: Invocation) -> list[Rule]:
    """Return the allow rules that match `invocation` as written, or without safe variables and quoting."""
    effects, source_text = invocation.effects, invocation.text
    if not invocation.argv:
        is_assignment = all(effect.act == "shell.state" or effect.origin is EffectOrigin.REDIRECT for effect in effects)
        rules = patterns.find_matching_rules(source_text) if is_assignment else []
        return [rule for rule in rules if _has_same_assignment(rule, source_text)]
    words = collapse_glob_matches(invocation.argv)
    texts = [format_command_line(words)]
    if invocation.command.startswith("git ") and not any(effect.kind is EffectKind.UNKNOWN for effect in effects):
        while words[1] in ("-C", "--no-pager", "-P"):
            del words[1 : 3 if words[1] == "-C" else 2]
            texts[1:] = [format_command_line(words)]
    if not invocation.env:
        return [rule for text in dict.fromkeys((source_text, *texts)) for rule in patterns.find_matching_rules(text)]
    names = list_suspicious_variables(invocation.env)
    assignments = "".join(f"{name}={invocation.env[name]} " for name in names)
    matches = [rule for text in texts for rule in patterns.find_matching_rules(assignments + text)]
    matches += patterns.find_matching_rules(source_text) if source_text.partition("=")[0] in invocation.env else ()
    return [rule for rule in matches if all(f"{name}=" in rule.text for name in names)]


def _has_same_assignment(rule: Rule, text: str) -> bool:
    return "=" in text and (rule.specifier or "").startswith(text.partition("=")[0] + "=")
