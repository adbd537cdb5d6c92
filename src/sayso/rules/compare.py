"""Decides whether some rules match every call that another rule matches. The check is sound but not complete."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from sayso.effects.analyzers.runners import RUNNER_ALIASES
from sayso.effects.argv import ParsedArguments
from sayso.model import Invocation, Rule, ToolCall, Verdict
from sayso.rules.commands import match_command_pattern, normalize_command_pattern, split_pattern_words
from sayso.rules.grammar import Anchors
from sayso.rules.index import RuleIndex
from sayso.rules.instances import ANY_TEXT, MAX_INSTANCE_COUNT, PathPattern, list_text_instances
from sayso.rules.paths import list_anchored_patterns
from sayso.rules.semantic_match import SemanticMatcher

PATH_TOOLS = ("Read", "Edit", "Cd")

# `Bash(rm:*)` has the form of a parameter rule too, but no call has such a field.
_SHELL_FIELDS = ("timeout", "run_in_background", "dangerouslyDisableSandbox", "description")
_FILE_FIELDS = ("offset", "limit", "pages", "replace_all")


def is_exception(rule: Rule) -> bool:
    return rule.tool in PATH_TOOLS and not rule.is_allow and (rule.specifier or "").startswith("!")


def is_narrowed_by(rule: Rule, exception: Rule) -> bool:
    """Return whether `exception` applies to `rule`."""
    is_same_list = (exception.source, exception.verdict, exception.tool) == (rule.source, rule.verdict, rule.tool)
    return is_same_list and exception.index > rule.index and not (rule.specifier or "/").startswith(("/", "~", "!"))


def parse_parameter_rule(rule: Rule) -> tuple[str, str] | None:
    """Return the field name and the value pattern of a `Tool(name:value)` rule, or None for any other rule."""
    name, colon, value = map(str.strip, (rule.specifier or "").partition(":"))
    if not colon or rule.is_allow or not name.isidentifier() or rule.tool in ("WebFetch", "Skill"):
        return None
    if rule.tool in ("Bash", "PowerShell") and name not in _SHELL_FIELDS:
        return None
    return None if rule.tool in PATH_TOOLS and name not in _FILE_FIELDS else (name, value)


def build_tool_instance(name: str, filler: str = ANY_TEXT) -> str:
    """Return a tool name that the bare rule `name` covers. An MCP server's name covers each of its tools."""
    is_server = name.startswith("mcp__") and name.count("__") == 1 and "*" not in name
    return (f"{name}__*" if is_server else name).replace("*", filler)


def build_subject_input(tool: str, text: str) -> dict[str, str]:
    """Return the tool input that starts the subagent `text`, or the skill `text` with its arguments."""
    name, _, arguments = text.removeprefix("/").partition(" ")
    return {"skill": name, "args": arguments} if tool == "Skill" else {"subagent_type": text}


def list_inner_commands(text: str) -> list[tuple[str, ...]]:
    """Return the argv of `text` and of what it may start: a deny rule for `npx prisma` also matches `prisma`."""
    words = tuple(split_pattern_words(text))
    return [words[index:] for index in range(min(3, len(words)))]


def iter_runner_variants(pattern: str, filler: str = ANY_TEXT) -> Iterator[tuple[str, str]]:
    """Yield instances such as `npm exec x` with their short form `npx x`, which `Bash(npm *)` does not match."""
    for long_form, short_form in RUNNER_ALIASES.items():
        texts = [text for text in list_text_instances(pattern, filler) if f"{text} ".startswith(f"{long_form} ")]
        if match_command_pattern(pattern, generic_text := f"{long_form} {filler}"):
            texts.append(generic_text)
        yield from ((text, short_form + text.removeprefix(long_form)) for text in dict.fromkeys(texts))


def _find_certain_matches(matcher: SemanticMatcher, argvs: Sequence[tuple[str, ...]]) -> list[Rule]:
    """`argvs` are equivalent forms of one command."""
    invocation = Invocation(" ".join(argvs[0]), argvs[0], None)
    invocation.command = ParsedArguments(argvs[0]).program.name
    return [rule for argv in argvs for rule, is_certain in matcher.find_matches(argv, invocation) if is_certain]


def _covers_instance(patterns: Iterable[PathPattern], segments: Sequence[str], is_directory: bool) -> bool:
    return any(pattern.covers_instance(segments, is_directory) for pattern in patterns)


def _is_root_only_rule(rule: Rule) -> bool:
    """`rm -rf /*` does not match `~/x` or `$DIR`, unlike a deny or ask rule for a path below the root."""
    return rule.tool == "Bash" and not rule.is_allow and (rule.specifier or "").endswith(" /*")


class Coverage:
    """An index of rules from any lists, which finds those that cover another rule."""

    def __init__(self, rules: Iterable[Rule], anchors: Anchors) -> None:
        self.anchors = anchors
        rules = list(rules)
        self._index = RuleIndex(rules, anchors)
        self._exceptions = [rule for rule in rules if is_exception(rule)]
        self._matcher = SemanticMatcher(self._index.scoped.get("Bash", ()), anchors.home)
        self._patterns: dict[Rule, list[PathPattern]] = {}
        self._rules_by_pattern: dict[tuple[str, str], list[Rule]] = {}
        for rule in rules:
            key = (rule.tool, normalize_command_pattern(rule.specifier or ""))
            self._rules_by_pattern.setdefault(key, []).append(rule)
        # A path with more directories than any pattern has `*` segments can only be matched by `**`.
        specifiers = (rule.specifier or "" for rule in rules if rule.tool in PATH_TOOLS)
        star_counts = (sum(name.strip("*") == "" and "*" in name for name in text.split("/")) for text in specifiers)
        self._max_depth = 1 + max(star_counts, default=0)

    def list_path_patterns(self, rule: Rule) -> list[PathPattern]:
        if rule not in self._patterns:
            anchored_patterns = list_anchored_patterns(rule, self.anchors)
            self._patterns[rule] = [PathPattern(base, pattern) for base, pattern in anchored_patterns]
        return self._patterns[rule]

    def list_exception_patterns(self, rule: Rule) -> list[PathPattern]:
        """Return the patterns that later `!` rules exclude from `rule`."""
        return [*self.list_path_patterns(other) for other in self._exceptions if is_narrowed_by(rule, other)]

    def find_covering_rules(
        self, rule: Rule, is_accepted: Callable[[Rule], bool], owner: Coverage | None = None, directories: bool = True
    ) -> list[Rule] | None:
        """Return accepted rules that together cover `rule`, or None. The list is empty if `rule` matches nothing.

        `owner` is the index that contains `rule`, if not this one. Unless `directories`, `src/*` covers `src/**`.
        """
        if tool_rules := list(filter(is_accepted, self._find_tool_wide_rules(rule))):
            return tool_rules[:1]
        covering_rules: list[Rule] = []
        for candidates in self._iter_candidates(rule, owner or self, directories):
            if not any(other in candidates for other in covering_rules):
                if (candidate := next(filter(is_accepted, candidates), None)) is None:
                    return None
                covering_rules.append(candidate)
        return covering_rules

    def _find_tool_wide_rules(self, rule: Rule) -> list[Rule]:
        rules = self._index.find_tool_rules(build_tool_instance(rule.tool))
        # Path and domain rules also match other tools' calls, unlike a rule for one tool.
        if rule.tool in ("Read", "Edit") and not rule.is_allow:
            return [other for other in rules if other.tool == "*" or (other.tool == rule.tool and not rule.specifier)]
        if rule.specifier and rule.tool == "WebFetch" and not rule.is_allow:
            return [other for other in rules if other.tool == "*"]
        if rule.specifier and rule.tool == "Edit":
            return [other for other in rules if not other.is_allow]
        return rules

    def _iter_candidates(self, rule: Rule, owner: Coverage, directories: bool) -> Iterator[list[Rule]]:
        """Yield, for each instance of `rule`, the rules that match it."""
        index, tool, specifier = self._index, rule.tool, rule.specifier
        if field := parse_parameter_rule(rule):
            yield index.find_parameter_rules(ToolCall(tool, {field[0]: field[1].replace("*", ANY_TEXT)}, ""))
            if field != ("timeout", "*"):  # `timeout` is also a program
                return
        if specifier is None:
            yield []
        elif tool == "Bash":
            accepts_root_rules = rule.is_allow or _is_root_only_rule(rule)
            for candidates in self._iter_command_candidates(rule, normalize_command_pattern(specifier)):
                yield [other for other in candidates if accepts_root_rules or not _is_root_only_rule(other)]
        elif tool in ("Read", "Edit"):
            yield from self._iter_path_candidates(rule, owner, directories)
        elif tool == "WebFetch":
            host = specifier.removeprefix("domain:").lower().rstrip(".").replace("*", ANY_TEXT)
            extra_label_count = 8 if host.split(".")[0] == ANY_TEXT else 0
            subdomain_rules = index.find_host_rules(f"{ANY_TEXT}." * extra_label_count + host)
            yield [other for other in index.find_host_rules(host) if other in subdomain_rules]
        elif tool in ("Agent", "Skill"):
            for text in list_text_instances(normalize_command_pattern(specifier)):
                yield index.find_subject_rules(ToolCall(tool, build_subject_input(tool, text), ""))
        else:
            yield self._rules_by_pattern.get((tool, normalize_command_pattern(specifier)), [])

    def _iter_command_candidates(self, rule: Rule, pattern: str) -> Iterator[list[Rule]]:
        yield from map(self._index.command_patterns.find_matching_rules, list_text_instances(pattern))
        if rule.is_allow or any(char in pattern for char in "|>;&"):
            return
        # To cover a deny or ask rule, include its semantic matches: `rm *` matches `rimraf`, but `rm*` does not.
        own_matcher = SemanticMatcher([rule], self.anchors.home)
        identical_rules = self._rules_by_pattern.get(("Bash", pattern), [])
        pattern = pattern.replace("${HOME}", "~").replace("$HOME", "~")
        texts = list_text_instances(pattern) + list_text_instances(pattern, "")
        commands = [[argv] for argv in dict.fromkeys([*list_inner_commands(text) for text in texts])]
        for long_form, short_form in iter_runner_variants(pattern):
            commands.append([tuple(split_pattern_words(short_form)), tuple(split_pattern_words(long_form))])
        for argvs in commands:
            if _find_certain_matches(own_matcher, argvs):
                yield _find_certain_matches(self._matcher, argvs) + identical_rules

    def _iter_path_candidates(self, rule: Rule, owner: Coverage, directories: bool) -> Iterator[list[Rule]]:
        excluded_patterns = owner.list_exception_patterns(rule)
        for pattern in owner.list_path_patterns(rule):
            instances = list(islice(pattern.iter_instances(self._max_depth), MAX_INSTANCE_COUNT + 1))
            if len(instances) > MAX_INSTANCE_COUNT:
                yield []
            is_directory = pattern.is_directory_only and directories and not rule.is_allow
            for segments in instances:
                segments += (ANY_TEXT,) if pattern.is_directory_only and not is_directory else ()
                if not _covers_instance(excluded_patterns, segments, is_directory):
                    yield [
                        other
                        for other in self._iter_path_matches(rule, "/" + "/".join(segments), is_directory)
                        if _covers_instance(self.list_path_patterns(other), segments, is_directory)
                        and not self._has_uncovered_exception(other, pattern, excluded_patterns)
                    ]

    def _iter_path_matches(self, rule: Rule, path: str, is_directory: bool) -> Iterator[Rule]:
        """An Edit allow rule also grants reading, and a Read deny rule also stops an edit that is allowed."""
        for tool in ("Read", "Edit") if rule.is_allow else (rule.tool,):
            path_rules = self._index.get_path_rules(tool)
            for other in path_rules.find_matching_rules(path, is_directory) if path_rules else ():
                if tool == rule.tool or other.verdict is (Verdict.ALLOW if tool == "Edit" else Verdict.DENY):
                    yield other

    def _has_uncovered_exception(self, rule: Rule, pattern: PathPattern, excluded_patterns: list[PathPattern]) -> bool:
        """Return whether an exception to `rule` excludes a path of `pattern` outside `excluded_patterns`."""
        return any(
            exception.find_shared_path(pattern) is not None and not self._is_covered(exception, excluded_patterns)
            for exception in self.list_exception_patterns(rule)
        )

    def _is_covered(self, pattern: PathPattern, others: list[PathPattern]) -> bool:
        is_directory = pattern.is_directory_only
        if any((other.names, other.is_directory_only) == (pattern.names, is_directory) for other in others):
            return True
        instances = list(islice(pattern.iter_instances(self._max_depth), MAX_INSTANCE_COUNT + 1))
        is_complete = len(instances) <= MAX_INSTANCE_COUNT
        return is_complete and all(_covers_instance(others, segments, is_directory) for segments in instances)
