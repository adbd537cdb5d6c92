"""Matches the parsed arguments of an invocation against those of a rule."""

import os
import sys
lazy from collections.abc import Sequence

from sayso.effects.argv import ParsedArguments
from sayso.model import EffectKind, EffectOrigin
from sayso.patterns import match_wildcard
from sayso.shell.values import GlobMatch, Opaque
lazy from sayso.model import Effect, Invocation


def normalize_argument(word: str) -> str:
    return os.path.normpath(word) if "/" in word and "*" not in word and "://" not in word else word


def list_argument_forms(word: str, home: str) -> list[str]:
    """Return the forms in which a rule might write the argument `word`."""
    forms = [word, normalize_argument(word)]
    if type(word) is GlobMatch:
        forms.append(word.glob_text)
    elif type(word) is Opaque:
        forms += word.candidate_values
    return forms + ["~" + form[len(home) :] for form in forms if home and (form + "/").startswith(home + "/")]


class ArgumentMatcher:
    __slots__ = ("arguments", "has_unknowns", "_invocation", "_home")

    def __init__(self, argv: Sequence[str], invocation: Invocation, home: str) -> None:
        self.arguments = ParsedArguments(argv)
        unknown_operands = filter(_is_unknown_text, self.arguments.operands)
        self.has_unknowns = any(word not in invocation.text_arguments for word in unknown_operands)
        self._invocation = invocation
        self._home = home

    def is_match(self, pattern: ParsedArguments) -> bool:
        return self._has_options(pattern) and self._has_operands(pattern, assume_unknowns=False)

    def is_possible_match(self, pattern: ParsedArguments) -> bool:
        """Return whether some run-time values of the unknown arguments would match `pattern`."""
        if not self.has_unknowns:
            return False
        words = self.arguments.operands
        may_be_any_option = any(
            type(word) is Opaque and word.splits and word.may_be_option() and word.pattern == "*" for word in words
        )
        return (may_be_any_option or self._has_options(pattern)) and self._has_operands(pattern, assume_unknowns=True)

    def _has_options(self, pattern: ParsedArguments) -> bool:
        # `git checkout -- *` matches restoring files, not switching branches.
        is_separator_missing = pattern.separator_index >= 0 and self.arguments.separator_index < 0
        if is_separator_missing and not any(map(_is_known_file_change, self._invocation.effects)):
            return False
        return all(self._has_option(name, values) for name, values in pattern.options.items())

    def _has_option(self, name: str, value_patterns: list[str]) -> bool:
        arguments = self.arguments
        if "*" in name:
            return any(match_wildcard(name, spelling) for spelling in list_option_spellings(arguments))
        # In `git * --force`, the canonical name of the option depends on the call's subcommand.
        option = arguments.program.options.get(name)
        values = arguments.options.get(option[0] if option else name)
        return values is not None and all(
            pattern == "*" or any(match_wildcard(pattern.lower(), value.lower()) for value in values)
            for pattern in value_patterns
        )

    def _has_operands(self, pattern: ParsedArguments, assume_unknowns: bool) -> bool:
        arguments, program = self.arguments, self.arguments.program
        subcommands = program.name.split()[len(pattern.program.name.split()) :]
        roles = program.entry.get("operands", ()) if arguments.is_known_program and not subcommands else ()
        variadic_indexes = (index for index, role in enumerate(roles) if role.endswith("..."))
        variadic_index = next((index for index in variadic_indexes if index != program.rest_index), sys.maxsize)
        skippable_indexes = {index + len(subcommands) for index in arguments.ambiguous_indexes}
        remaining_operands, follows_star = enumerate([*subcommands, *arguments.operands]), False
        for pattern_index, expected in enumerate(pattern.operands):
            if expected != "*":
                can_skip = follows_star or pattern_index >= variadic_index or expected.startswith("-")
                for index, operand in remaining_operands:
                    can_assume = assume_unknowns and (pattern_index > 0 or index == 0 or follows_star)
                    if self._matches_operand(normalize_argument(expected), operand, can_skip, can_assume):
                        break
                    if not can_skip and index not in skippable_indexes:
                        return False
                else:
                    return False
            follows_star = expected == "*"
        return True

    def _matches_operand(self, expected: str, word: str, can_skip: bool, assume_unknowns: bool) -> bool:
        invocation = self._invocation
        if word in invocation.text_arguments and (can_skip or assume_unknowns or expected.startswith("*")):
            return False
        if assume_unknowns and _is_unknown_text(word) and match_wildcard(getattr(word, "pattern", "*"), expected):
            return True
        # `~/*` matches a path written relative to home, not every path of a project that is below home.
        can_use_tilde = "~" in invocation.text or "HOME" in invocation.text or not word.startswith(f"{invocation.cwd}/")
        forms = list_argument_forms(word, self._home if can_use_tilde else "")
        return any(match_wildcard(expected, form) for form in forms)


def list_option_spellings(arguments: ParsedArguments) -> list[str]:
    """Return the canonical name and the aliases of each option in `arguments`."""
    aliases = (alias for alias, option in arguments.program.options.items() if option[0] in arguments.options)
    return [*arguments.options, *aliases]


def _is_known_file_change(effect: Effect) -> bool:
    is_change = effect.kind in (EffectKind.WRITE, EffectKind.DELETE)
    return is_change and effect.known and effect.origin is not EffectOrigin.REDIRECT


def _is_unknown_text(word: str) -> bool:
    return type(word) is Opaque and word.shape == "text"
