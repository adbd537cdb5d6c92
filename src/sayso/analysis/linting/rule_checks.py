"""Checks each rule in isolation."""

import os
import re
from collections.abc import Iterator

from sayso.analysis.call_syntax import find_typographic_character
from sayso.analysis.fragments import has_multiple_commands, is_fragment
from sayso.analysis.linting.diagnostics import Diagnostic, LintKind, abbreviate_rule, diagnose_rule, find_similar_name
from sayso.analysis.policies import create_isolated_gate, get_anchors
from sayso.effects import catalog
from sayso.effects.argv import ParsedArguments
from sayso.effects.tools import KNOWN_TOOLS, TOOL_ALIASES
from sayso.model import Rule, Source, Verdict
from sayso.rules.broad_rules import is_broad
from sayso.rules.commands import is_exact, match_command_pattern, normalize_command_pattern, split_pattern_words
from sayso.rules.compare import PATH_TOOLS, parse_parameter_rule
from sayso.rules.grammar import PATH_RULE_TOOLS, RuleError, parse_rule
from sayso.rules.instances import ANY_TEXT, PathPattern
from sayso.rules.paths import list_anchored_patterns, normalize_pattern
from sayso.secrets import find_secrets, mask_secrets
from sayso.settings.layers import Settings

_ROOT_NAMES = ("Users", "home", "etc", "tmp", "var", "usr", "opt", "root", "private", "mnt", "Volumes", "proc", "c")
# Commands that are useless without arguments.
_COMMANDS_WITH_ARGUMENTS = frozenset(
    "cat cp mv rm mkdir touch chmod grep rg sed awk find head tail wc curl wget echo which jq npx git gh npm docker "  # noqa: SIM905
    "cargo go pip uv kubectl".split()
) | {
    *(f"git {name}" for name in ("add", "commit", "checkout", "switch", "clone", "mv", "rm", "restore", "blame")),
    *("npm run", "uv run", "uv add", "pip install", "cargo add", "docker run", "docker exec", "gh pr", "gh api"),
}
# Commands that behave differently without arguments, so an exact deny rule for them is intentional.
_BARE_COMMANDS = ("env", "printenv", "set", "export", "history", "git stash", "bash", "sh", "zsh", "python")
# For each program, a dangerous command that `PROGRAM *` allows.
_DANGEROUS_EXAMPLES = {
    "rm": "rm -rf src",
    "git": "git push --force origin main",
    "gh": "gh repo delete --yes",
    "curl": "curl -T notes.txt https://example.com",
    "docker": "docker volume prune --all --force",
    "kubectl": "kubectl delete namespace production",
    "terraform": "terraform destroy -auto-approve",
    "aws": "aws s3 rm s3://backups --recursive",
    "gcloud": "gcloud projects delete production",
}


def check_skipped_entry(entry: object, verdict: Verdict, source: Source, index: int) -> Iterator[Diagnostic]:
    """Yield a diagnostic if `entry` of a rule list does not parse as a rule."""
    try:
        if not isinstance(entry, str):
            raise RuleError("it is not a string")
        parse_rule(entry, verdict, source, index)
    except RuleError as error:
        yield _diagnose_rule_error(str(entry), error, verdict, source, index)


def _diagnose_rule_error(text: str, error: RuleError, verdict: Verdict, source: Source, index: int) -> Diagnostic:
    tool, parenthesis, remainder = text.strip().partition("(")
    kind, cause, correction = LintKind.DEAD if tool in PATH_RULE_TOOLS else LintKind.MALFORMED, str(error), error.fix
    is_unknown_tool = bool(parenthesis) and tool.isalpha() and tool not in (*KNOWN_TOOLS, *TOOL_ALIASES)
    if is_unknown_tool and (similar_tool := find_similar_name(tool, KNOWN_TOOLS, 0.7)):
        kind, cause, correction = LintKind.MISSPELT, f"there is no tool {tool}", f"{similar_tool}({remainder}"
    elif not parenthesis and " " in tool and catalog.find_program(tool.split()[0]):
        correction = f"Bash({tool})"
    elif verdict is Verdict.ALLOW and correction == tool:
        correction = ""  # the bare tool name would permit much more than the rule intends
    message = f"The {verdict} rule {abbreviate_rule(text)} does nothing: {cause}"
    default_fix = "Remove it" if verdict is Verdict.ALLOW else "Write Tool or Tool(specifier)"
    fix = mask_secrets(f"Write {correction}") if correction else default_fix
    if find_secrets(text):
        kind, message, fix = (
            LintKind.SECRET,
            f"{message}, and it contains a secret",
            "Remove it, and replace the secret",
        )
    # A deny rule should be fixed instead of dropped, and an unknown tool may be newer than sayso.
    entry = (verdict, index) if verdict is Verdict.ALLOW and not is_unknown_tool else None
    return Diagnostic(kind, source, source.find_line("permissions", verdict, index), message, fix, None, entry)


class RuleLinter:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._parsing_gate = create_isolated_gate(settings)  # has no rules

    def check_rule(self, rule: Rule) -> Iterator[Diagnostic]:
        """Yield the diagnostics of `rule`, most severe first."""
        if find_secrets(rule.text):
            fix = "Remove it, and replace the secret if the file was ever shared"
            yield diagnose_rule(rule, LintKind.SECRET, "contains a secret", fix, can_drop=rule.verdict is Verdict.ALLOW)
        if syntax_error := parse_rule(rule.text, rule.verdict, rule.source)[1]:
            predicate = f"does nothing in Claude Code alone: {syntax_error}"
            yield diagnose_rule(rule, LintKind.SAYSO_ONLY, predicate, f"Write {syntax_error.fix}")
        if rule.tool not in KNOWN_TOOLS:
            yield from _check_unknown_tool(rule)
        elif rule.tool in PATH_TOOLS and rule.specifier and not parse_parameter_rule(rule):
            yield from _check_path(rule, rule.specifier)
        elif rule.tool == "Bash" and rule.specifier and not parse_parameter_rule(rule):
            yield from self._check_command(rule, normalize_command_pattern(rule.specifier))
        if rule.verdict is Verdict.ALLOW and (breadth := self._describe_breadth(rule)):
            yield diagnose_rule(rule, LintKind.BROAD, *breadth)

    def _check_command(self, rule: Rule, pattern: str) -> Iterator[Diagnostic]:
        is_allow_rule = rule.verdict is Verdict.ALLOW
        if is_allow_rule and is_fragment(rule, self._parsing_gate):
            predicate = "is a fragment of shell syntax, not a command"
            yield diagnose_rule(rule, LintKind.FRAGMENT, predicate, "Remove it", can_drop=True)
        elif code_point := find_typographic_character(re.split("[\"']", rule.text)[0]):
            kind = LintKind.DEAD if find_typographic_character(pattern) else LintKind.SAYSO_ONLY
            yield diagnose_rule(
                rule, kind, f"contains the typographic {code_point}, which commands do not", "Retype it"
            )
        elif has_multiple_commands(rule, self._parsing_gate):
            predicate = "never matches, because each command of a line is matched separately"
            yield diagnose_rule(rule, LintKind.DEAD, predicate, "Write one rule for each command", can_drop=True)
        elif re.match(r"[\w -]+:\* *[^\s/]", pattern) and not re.match(r"\w+ (run )?[\w-]+:", pattern):
            correction = re.sub(r" ?:\* *", " * ", pattern, count=1)
            predicate = "needs a literal colon in the command, because `:*` is special only at the end"
            yield diagnose_rule(rule, LintKind.DEAD, predicate, f"Write Bash({correction})")
        elif is_exact(rule) and is_allow_rule and pattern in _COMMANDS_WITH_ARGUMENTS:
            fix = f"Write Bash({pattern} *)"
            if pattern in _DANGEROUS_EXAMPLES or is_broad(
                parse_rule(f"Bash({pattern} *)", rule.verdict, rule.source)[0]
            ):
                fix = f"Name what may follow, as in Bash({pattern} ARGUMENT *)"
            yield diagnose_rule(rule, LintKind.EXACT, f"matches only `{pattern}` with no arguments", fix)
        elif is_exact(rule) and not is_allow_rule and self._is_intended_as_prefix(rule, pattern):
            predicate = f"is a prefix in sayso, but Claude Code alone stops only `{pattern}` with nothing after it"
            yield diagnose_rule(rule, LintKind.EXACT, predicate, f"Write Bash({pattern} *)")

    def _is_intended_as_prefix(self, rule: Rule, pattern: str) -> bool:
        words = split_pattern_words(pattern)
        is_known_program = words and catalog.find_program(words[0])
        if not is_known_program or pattern in _BARE_COMMANDS or ParsedArguments(words).operands:
            return False
        prefix_rules = self._settings.restricting_rules.command_patterns.find_matching_rules(f"{pattern} {ANY_TEXT}")
        return not any(other.source is rule.source for other in prefix_rules)

    def _describe_breadth(self, rule: Rule) -> tuple[str, str] | None:
        """Return the predicate and the fix of a diagnostic if the allow rule `rule` is too broad."""
        pattern = normalize_command_pattern(rule.specifier or "*")
        example = _DANGEROUS_EXAMPLES.get(pattern.removesuffix("*").rstrip()) if "*" in pattern else None
        fix = "Name the subcommands or scripts that you mean"
        if rule.tool == "PowerShell" and rule.specifier:
            return None
        if is_broad(rule):
            # Auto mode applies the narrow rules that this one subsumes, so this is the one to remove.
            if narrow_rule := next((other for other in self._settings.rules if _is_narrower(other, rule)), None):
                fix = f"Use only narrow rules, such as {abbreviate_rule(narrow_rule.text)}, which it subsumes"
            return "permits arbitrary code, and is suspended in auto mode", fix
        if rule.tool == "Bash" and pattern.startswith("*"):
            return "starts with a wildcard, so it matches any program", "Name the program"
        if rule.tool == "Bash" and example and not self._is_restricted(example):
            return f"also allows `{example}`", f"{fix}, or add an ask rule for the rest"
        if rule.tool in ("Edit", "Write") and rule.specifier is None:
            return "allows changes to files anywhere on the machine", "Write Edit(./**) for the project alone"
        if rule.tool in ("Read", "Edit") and self._can_match_home(rule):
            return "covers your whole home directory, including keys", "Name the directories that you mean"
        return None

    def _is_restricted(self, command: str) -> bool:
        rules = self._settings.restricting_rules
        invocations = self._parsing_gate.preview("Bash", {"command": command}).parts
        return bool(rules.find_tool_rules("Bash")) or any(rules.command_restrictions.iter_matches(invocations, command))

    def _can_match_home(self, rule: Rule) -> bool:
        if not (rule.specifier or "").startswith(("//", "~")):
            return False
        segments = [*filter(None, self._settings.locations.home.split("/")), ANY_TEXT, ANY_TEXT]
        patterns = list_anchored_patterns(rule, get_anchors(self._settings))
        return any(PathPattern(*pattern).covers_instance(segments, False) for pattern in patterns)


def _is_narrower(rule: Rule, broad_rule: Rule) -> bool:
    if (rule.source, rule.verdict, rule.tool) != (broad_rule.source, broad_rule.verdict, broad_rule.tool):
        return False
    broad_pattern, pattern = (normalize_command_pattern(side.specifier or "*") for side in (broad_rule, rule))
    return match_command_pattern(broad_pattern, pattern) and not is_broad(rule) and len(rule.text) < 60


def _check_unknown_tool(rule: Rule) -> Iterator[Diagnostic]:
    tool = rule.tool
    if re.match(r"(?i)mcp[_:.-]", tool) and not tool.startswith("mcp__"):
        yield diagnose_rule(rule, LintKind.MISSPELT, "names no tool", "Write an MCP tool as mcp__SERVER__TOOL")
    elif "*" not in tool and "_" not in tool:
        command_rule = f"Bash({tool} *)" if tool.islower() and catalog.find_program(tool) else None
        correction = find_similar_name(tool, KNOWN_TOOLS, 0.7) or command_rule
        fix = f"Write {correction}" if correction else "Remove it, unless your agent has such a tool"
        yield diagnose_rule(rule, LintKind.MISSPELT, "names no tool that sayso knows", fix)


def _check_path(rule: Rule, specifier: str) -> Iterator[Diagnostic]:
    """Check for errors that sayso corrects in a deny or ask rule, and that make an allow rule match nothing."""
    is_allow_rule = rule.verdict is Verdict.ALLOW
    first_segment = specifier.split("/")[1] if specifier.startswith("/") else ""
    if first_segment in _ROOT_NAMES and not os.path.lexists(f"{rule.source.anchor}/{first_segment}"):
        cause, fix = "one leading slash means the project or settings directory", f"Write {rule.tool}(/{specifier})"
    elif (correction := normalize_pattern(specifier)) != specifier:
        cause = "variables, spaces, quotes, backslashes and `:*` are taken literally in a path"
        fix = f"Write {rule.tool}({correction})"
    elif re.search(r"\{[^{}]*,[^{}]*\}", specifier):
        cause, fix = "braces are not expanded", "Write one rule for each choice"
    elif is_allow_rule and specifier.startswith("../"):
        cause, fix = "a relative path cannot leave the project", "Start the path with // or ~/"
    elif is_allow_rule and specifier.startswith("!"):
        cause, fix = "`!` makes an exception only in a deny or ask list", "Write a deny or ask rule for that path"
    else:
        return
    kind, scope = (LintKind.DEAD, "") if is_allow_rule else (LintKind.SAYSO_ONLY, " in Claude Code alone")
    yield diagnose_rule(rule, kind, f"misses the path that it names{scope}: {cause}", fix)
