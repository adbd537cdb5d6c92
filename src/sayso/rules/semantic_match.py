"""Semantic matching of deny and ask patterns: the same argv parser parses both the rule and the command.

For example, `rm -rf *` matches rm with its recursive and force options in any spelling and order.
"""

lazy from collections.abc import Iterable, Iterator, Sequence

from sayso.effects import catalog
from sayso.effects.argv import ParsedArguments
from sayso.model import READ_KINDS, EffectOrigin
from sayso.rules.commands import normalize_command_pattern, split_pattern_words
lazy from sayso.model import Invocation, Rule
lazy from sayso.rules.argument_match import ArgumentMatcher, list_argument_forms, normalize_argument

type ParsedRule = tuple[Rule, str, ParsedArguments]  # the rule, its required wrapper, and its command
type ProgramIndex = dict[str, dict[str, list[ParsedRule]]]  # keyed by command, then by a required word

MAX_CACHE_ENTRY_COUNT = 2000
# A rule for `sudo rm` requires sudo, whereas one for `npx prisma` matches prisma with any launcher or none.
_WRAPPERS = ("sudo ", "doas ", "xargs ", "env ", "nohup ")
_RUNNERS = (
    *("npx ", "bunx ", "uvx ", "pnpm exec ", "pnpm dlx ", "yarn dlx ", "uv run ", "poetry run ", "bundle exec "),
    *("python -m ", "python3 -m "),
)
_INTERPRETERS = ("python ", "python3 ", "node ", "bash ", "sh ", "php ")
_LAUNCHERS = _WRAPPERS + _RUNNERS + _INTERPRETERS


class SemanticMatcher:
    """The rules for a program are parsed when a call first invokes it."""

    __slots__ = ("_rules_by_program", "_index_cache", "_home")

    def __init__(self, rules: Iterable[Rule], home: str) -> None:
        self._home = home
        self._rules_by_program: dict[str, list[tuple[Rule, str, str]]] = {}
        self._index_cache: dict[str, ProgramIndex] = {}
        for rule in rules:
            for wrapper, text in _iter_rule_commands(rule.specifier or ""):
                name = text.partition(" ")[0].removesuffix(":*").rpartition("/")[2].lower()
                self._rules_by_program.setdefault(name, []).append((rule, wrapper, text))

    def has_rules(self, name: str, command: str) -> bool:
        return not self._get_program_index(name).keys().isdisjoint(_list_command_prefixes(command))

    def find_matches(self, argv: Sequence[str], invocation: Invocation) -> list[tuple[Rule, bool]]:
        """Return each rule that matches `argv`, a form of `invocation`, and whether the match is certain."""
        name = argv[0].rpartition("/")[2]
        program_index = self._get_program_index(name)
        # Parse `argv` again only if there is a rule for this command or a prefix of it.
        if not program_index or (argv is invocation.argv and not self.has_rules(name, invocation.command)):
            return []
        matcher = ArgumentMatcher(argv, invocation, self._home)
        arguments = matcher.arguments
        words = {"", *arguments.options, *arguments.program.name.split()}
        words.update(form for operand in arguments.operands for form in list_argument_forms(operand, self._home))
        matches = []
        commands = _list_command_prefixes(arguments.program.name)
        is_other_program = commands[-1] != invocation.command.lower().partition(" ")[0]
        if len(commands) > 1 and is_other_program and catalog.find_program(invocation.command):
            commands.pop()  # `npx` is `npm exec`, but `Bash(npm *)` does not match it
        for command in commands:
            rules_by_word = program_index.get(command, {})
            for word in rules_by_word if matcher.has_unknowns else words:
                for rule, wrapper, pattern in rules_by_word.get(word, ()):
                    if wrapper and not any(ancestor.command == wrapper for ancestor in invocation.iter_ancestors()):
                        continue
                    is_certain = matcher.is_match(pattern)
                    is_match = is_certain or matcher.is_possible_match(pattern)
                    if is_match and not _is_query_variant(rule, pattern, arguments, invocation):
                        matches.append((rule, is_certain))
        return sorted(matches, key=lambda pair: pair[0].index)

    def _get_program_index(self, name: str) -> ProgramIndex:
        program_index = self._index_cache.get(name)
        if program_index is None:
            program_index = {}
            program = catalog.find_program(name)
            for spelling in {name.lower(), *(catalog.list_program_aliases(program.name) if program else ())}:
                for rule, wrapper, text in self._rules_by_program.get(spelling, ()):
                    pattern = _parse_pattern(text)
                    rules_by_word = program_index.setdefault(pattern.program.name.lower(), {})
                    rules_by_word.setdefault(_get_index_key(pattern), []).append((rule, wrapper, pattern))
            if len(self._index_cache) < MAX_CACHE_ENTRY_COUNT:
                self._index_cache[name] = program_index
        return program_index


def _iter_rule_commands(specifier: str) -> Iterator[tuple[str, str]]:
    text = specifier.lstrip("* ") if specifier.startswith("*") and " " in specifier.lstrip("* ") else specifier
    yield "", text
    if text.startswith(_LAUNCHERS):
        launcher = next(prefix for prefix in _LAUNCHERS if text.startswith(prefix))
        inner_command = text[len(launcher) :]
        is_script = "." in inner_command.partition(" ")[0] or "/" in inner_command.partition(" ")[0]
        if is_script if launcher in _INTERPRETERS else inner_command[:1].isalpha():
            yield launcher.strip() if launcher in _WRAPPERS else "", inner_command


def _list_command_prefixes(command: str) -> list[str]:
    """Return `gh pr merge`, `gh pr` and `gh` for `gh pr merge`."""
    commands = [command.lower()]
    while " " in commands[-1]:
        commands.append(commands[-1].rpartition(" ")[0])
    return commands


def _parse_pattern(text: str) -> ParsedArguments:
    words = split_pattern_words(normalize_command_pattern(text).replace("${HOME}", "~").replace("$HOME", "~")) or [""]
    if len(words) > 1 and words[-1] == "*":
        words.pop()
    for index, word in enumerate(words):
        stripped_word = word.strip("*")
        if index and stripped_word.startswith("-") and stripped_word != word:
            # `*-rf*` matches those options among others, and `--force*` any option with that prefix.
            words[index] = stripped_word if stripped_word[1:].isalpha() else word.lstrip("*")
    return ParsedArguments(words)


def _get_index_key(pattern: ParsedArguments) -> str:
    literals = (normalize_argument(word) for word in reversed(pattern.operands) if "*" not in word and word[:1] != "~")
    return next(literals, "") or next((name for name in pattern.options if "*" not in name), "")


def _is_query_variant(rule: Rule, pattern: ParsedArguments, arguments: ParsedArguments, invocation: Invocation) -> bool:
    """A rule without arguments is a prefix, as in `git push`, but `git stash` does not match `git stash list`."""
    if "*" in (rule.specifier or "") or pattern.options or pattern.operands:
        return False
    is_subcommand = arguments.program.name.lower() != pattern.program.name.lower()
    return bool(arguments.options or arguments.operands or is_subcommand) and all(
        effect.kind in READ_KINDS or effect.origin is EffectOrigin.REDIRECT for effect in invocation.effects
    )
