"""Matches deny and ask rules against the equivalent forms of a command, ignoring arguments that are only data."""

import re
lazy from collections.abc import Collection, Iterator, Sequence

from sayso.effects.argv import ParsedArguments
from sayso.model import EffectKind, EffectOrigin
from sayso.rules.commands import CommandPatterns, match_command_pattern, normalize_command_pattern
from sayso.rules.semantic_match import MAX_CACHE_ENTRY_COUNT, SemanticMatcher
from sayso.shell.values import collapse_glob_matches
lazy from sayso.model import Invocation, Rule
lazy from sayso.rules.argument_match import list_argument_forms, list_option_spellings

_QUOTES = ("", '"', "'")
_DATA_MASK = "\0"
_MAX_PIPELINE_LENGTH = 8


class CommandRestrictions:
    __slots__ = ("_patterns", "_matcher", "_operator_rules", "_prefilter_cache", "_has_leading_wildcard", "_home")

    def __init__(self, rules: Sequence[Rule], home: str) -> None:
        self._patterns = CommandPatterns(rules)
        self._matcher = SemanticMatcher(rules, home)
        self._home = home
        self._has_leading_wildcard = any((rule.specifier or "").startswith("*") for rule in rules)
        self._prefilter_cache: dict[tuple[str, str, str], bool] = {}
        self._operator_rules = [
            (rule, _normalize_operators(normalize_command_pattern(text)))
            for rule in rules
            if "|" in (text := rule.specifier or "") or ">" in text or ";" in text or "&" in text
        ]

    def iter_matches(self, invocations: Sequence[Invocation], script: str) -> Iterator[tuple[Invocation, Rule, bool]]:
        """Yield each invocation of `script` with each rule that matches it, and whether the match is certain."""
        candidates = list(filter(self._may_match, invocations))
        if not candidates:
            return
        data_words = {*invocation.text_arguments for invocation in invocations}
        wrappers = {invocation.parent for invocation in invocations}
        for invocation in candidates:
            rules = self._match_literally(invocation, data_words, invocation in wrappers)
            if self._operator_rules:
                is_first = invocation is invocations[0]
                rules += self._match_operator_rules(invocation, data_words, script if is_first else "")
            certainty_by_rule = dict.fromkeys(rules, True)
            for argv in _list_argvs(invocation):
                for rule, is_certain in self._matcher.find_matches(argv, invocation):
                    certainty_by_rule[rule] = is_certain or certainty_by_rule.get(rule, False)
            for rule, is_certain in certainty_by_rule.items():
                if not _is_root_rule_mismatch(rule, invocation):
                    yield invocation, rule, is_certain

    def _may_match(self, invocation: Invocation) -> bool:
        """Return False if the program name rules out every rule, as it does for most commands."""
        argv = invocation.argv
        if not argv:
            return not invocation.is_tool
        if self._operator_rules or invocation.env or invocation.exported or invocation.equivalent_argvs:
            return True
        for effect in invocation.effects:
            if effect.act == "run.file":
                return True
        names = (argv[0], invocation.text.partition(" ")[0], invocation.command)
        may_match = self._prefilter_cache.get(names)
        if may_match is None:
            name, command = argv[0].rpartition("/")[2], invocation.command
            may_match = self._patterns.may_match_program(*names, name) or self._matcher.has_rules(name, command)
            if len(self._prefilter_cache) < MAX_CACHE_ENTRY_COUNT and len(invocation.text) < 1000:
                self._prefilter_cache[names] = may_match
        return may_match

    def _match_literally(self, invocation: Invocation, data_words: Collection[str], is_wrapper: bool) -> list[Rule]:
        find_rules, cwd = self._patterns.find_matching_rules, invocation.cwd
        if not invocation.argv:
            return find_rules(invocation.text)
        rules = self._match_command_text(invocation, data_words)
        if self._has_leading_wildcard:
            rules += self._match_fragments(invocation, data_words)
        if rules and is_wrapper and not invocation.effects:  # its children are matched separately, with data masked
            rules = [rule for rule in rules if not (rule.specifier or "").startswith("*")]
        for name, value in (*invocation.env.items(), *invocation.exported.items()):
            matches = find_rules(f"{name}={value} {invocation.command}")
            rules += [rule for rule in matches if (rule.specifier or "").startswith(name + "=")]
        for effect in invocation.effects:
            if effect.act == "run.file" and cwd and effect.target.startswith(cwd + "/"):
                script_path = effect.target[len(cwd) + 1 :]
                rules += find_rules("./" + script_path) + (find_rules(script_path) if "/" in script_path else [])
        return rules

    def _match_fragments(self, invocation: Invocation, data_words: Collection[str]) -> list[Rule]:
        """Match patterns without a program name, such as `*--no-verify*`, `* ~/.ssh/*` and `*DROP TABLE*`."""
        words = [list_argument_forms(word, self._home)[-1] for word in _mask_data(invocation.argv, data_words)]
        if invocation.options and " " in invocation.command:  # subcommands only: `*--force*` must not match `rm -f`
            words += list_option_spellings(ParsedArguments(invocation.argv))
        for effect in invocation.effects:
            if effect.origin is EffectOrigin.REDIRECT and effect.kind is EffectKind.READ:
                words.append(list_argument_forms(effect.target.removeprefix(f"{invocation.cwd}/"), self._home)[-1])
        rules = self._patterns.find_matching_rules(" ".join(words))
        if any(effect.act.startswith("db.") for effect in invocation.effects):
            statements = " ".join([*invocation.argv, invocation.stdin.value if invocation.stdin else ""])
            sql_rules = [*self._patterns.find_matching_rules(text) for text in (statements.upper(), statements.lower())]
            rules += [rule for rule in sql_rules if " " in (rule.specifier or "").strip("* ")]
        return [rule for rule in rules if (rule.specifier or "").startswith("*")]

    def _match_command_text(self, invocation: Invocation, data_words: Collection[str]) -> list[Rule]:
        words = _mask_data(collapse_glob_matches(invocation.argv), data_words)
        masked_text = " ".join(words)
        texts = [masked_text, masked_text[words[0].rfind("/") + 1 :]]
        if names := invocation.command.split():
            # The canonical command, without the options that precede the subcommand.
            index = words.index(names[-1], 1) if len(names) > 1 and names[-1] in words[1:] else len(names) - 1
            texts.append(" ".join([invocation.command, *words[index + 1 :]]))
        # An equivalent argv of another program is only matched semantically.
        texts += (" ".join(_mask_data(argv, data_words)) for argv in invocation.equivalent_argvs if argv[0] in names)
        has_data = _DATA_MASK in masked_text
        if not has_data:
            texts.append(invocation.text)
        rules = [*self._patterns.find_matching_rules(text) for text in dict.fromkeys(texts)]
        for text in (invocation.text, " ".join(invocation.argv)) if has_data else ():
            rules += [rule for rule in self._patterns.find_matching_rules(text) if _targets_data(rule, invocation)]
        return rules

    def _match_operator_rules(self, invocation: Invocation, data_words: Collection[str], script: str) -> Iterator[Rule]:
        """Match patterns that contain a shell operator, such as `curl * | sh` and `* > /dev/sda`."""
        own_line = _format_line(invocation, data_words)
        lines = [own_line[own_line.index(">") :], own_line] if ">" in own_line else []
        sources = list(invocation.stdin.sources[-_MAX_PIPELINE_LENGTH:]) if invocation.stdin else []
        for source in sources:
            lines.append(f"{_format_line(source, data_words)}|{own_line}")
            if source.stdin and len(sources) < _MAX_PIPELINE_LENGTH:
                sources += source.stdin.sources[-_MAX_PIPELINE_LENGTH:]
        for rule, pattern in self._operator_rules:
            texts = lines
            if script and pattern[0] != "*" and (";" in pattern or "&" in pattern):
                texts = [*lines, _normalize_operators(script)]
            if any(match_command_pattern(pattern + suffix, text) for text in texts for suffix in ("", " *")):
                yield rule


def _list_argvs(invocation: Invocation) -> Sequence[Sequence[str]]:
    argv = invocation.argv
    if not argv:
        return ()
    for effect in invocation.effects:
        if effect.act == "run.file" and invocation.operands and "/" not in argv[0]:
            return argv, *invocation.equivalent_argvs, invocation.operands  # `bash deploy.sh` is `./deploy.sh`
    return argv, *invocation.equivalent_argvs


def _is_root_rule_mismatch(rule: Rule, invocation: Invocation) -> bool:
    """`rm -rf /*` does not match `~/x` or `$TMP`, although they expand to absolute paths."""
    if not (rule.specifier or "").endswith(" /*") or any(f" {quote}/" in invocation.text for quote in _QUOTES):
        return False
    return all(word.count("/") > 1 for word in invocation.operands if word.startswith("/"))


def _mask_data(words: Sequence[str], data_words: Collection[str]) -> list[str]:
    masked_words = list(words)
    if data_words:
        for index, word in enumerate(words):
            if index and word in data_words:
                masked_words[index] = _DATA_MASK
            elif word.startswith("--") and word.partition("=")[2] in data_words and "=" in word:
                masked_words[index] = word.partition("=")[0] + "=" + _DATA_MASK
            elif word.startswith("-") and word[2:] in data_words and word[2:]:
                masked_words[index] = word[:2] + _DATA_MASK
    return masked_words


def _targets_data(rule: Rule, invocation: Invocation) -> bool:
    """`git commit -m *WIP*` targets the message, whereas `git * --no-verify` and `*rm -rf*` do not."""
    prefix, _, rest = normalize_command_pattern(rule.specifier or "").partition("*")
    has_option = rest.lstrip().startswith("-") or " -" in rest
    return " " in prefix and prefix.startswith(invocation.command) and not has_option


def _format_line(invocation: Invocation, data_words: Collection[str]) -> str:
    words = _mask_data(invocation.argv, data_words)
    text = " ".join([words[0].rpartition("/")[2], *words[1:]]) if words else ""
    for effect in invocation.effects:
        if effect.origin is EffectOrigin.REDIRECT and effect.kind is EffectKind.WRITE:
            text += (">>" if effect.act else ">") + effect.target.removeprefix(f"{invocation.cwd}/")
    return text


def _normalize_operators(text: str) -> str:
    return re.sub(r" ?([|>;&]) ?", r"\1", " ".join(text.split()))
