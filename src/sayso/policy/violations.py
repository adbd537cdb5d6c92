"""Finds where a call matches the rules of a `RuleSet` and none of its exceptions."""

lazy from collections.abc import Iterator
lazy from itertools import chain

from sayso.display import escape_control_characters, format_excerpt
from sayso.limits import LimitError
from sayso.model import PATH_KINDS, Effect, EffectKind, EffectOrigin
from sayso.policy.exceptions import is_effect_excepted, is_invocation_excepted
from sayso.policy.file_accesses import get_file_operation, iter_dependency_writes
from sayso.policy.possible_paths import iter_possible_reads, may_write_possible_paths
from sayso.policy.restricting_rules import match_powershell_rules
from sayso.rules.operations import (
    matches_operation_name,
    matches_operation_target,
    matches_task_name,
    split_operation_rule,
)
lazy from sayso.model import Invocation, Rule
lazy from sayso.policy.content_filter import is_excluded_by_content
lazy from sayso.policy.context import EvaluationContext
lazy from sayso.policy.worktrees import build_directory_filter, list_rule_paths
lazy from sayso.rules.rule_set import RuleSet
lazy from sayso.workspace.walk import iter_affected_files

_LAUNCHER_OPERATIONS = ("run.package", "run.module", "run.environment")
_EDIT_OPERATIONS = ("project.edit", "run.format", "run.generate")
_OPERATIONS_BY_KIND = {EffectKind.WRITE: ("file.modify", "file.create"), EffectKind.DELETE: ("file.delete",)}
_CATCH_ALL_PATTERNS = (None, "**", "**/*", "./**", "/**", "//**", ".", "./")


class Violation:
    """`subject` describes what matched and is followed by "matches RULE" in a message.

    `effect` is None if `rule` matched the invocation as a whole. `is_certain` is False if the match depends on a
    value that is only known at run time.
    """

    __slots__ = ("rule", "subject", "invocation", "effect", "is_certain")

    def __init__(
        self, rule: Rule, subject: str, invocation: Invocation, effect: Effect | None = None, is_certain: bool = True
    ) -> None:
        self.rule = rule
        self.subject = subject
        self.invocation = invocation
        self.effect = effect
        self.is_certain = is_certain


def iter_violations(context: EvaluationContext, rule_set: RuleSet) -> Iterator[Violation]:
    """Each invocation, effect and file is matched separately, so an exception for one never covers another."""
    for violation in (*_match_tool_rules(context, rule_set), *_match_command_rules(context, rule_set)):
        if not is_invocation_excepted(context, rule_set.exceptions, violation.invocation):
            yield violation
    for invocation in context.invocations:
        for violation in _match_effect_rules(context, rule_set, invocation):
            assert violation.effect is not None
            if not is_effect_excepted(context, rule_set.exceptions, invocation, violation.effect):
                yield violation


def is_catch_all(rule: Rule) -> bool:
    """Return whether a path rule covers every file of the project."""
    return rule.specifier in _CATCH_ALL_PATTERNS


def _match_tool_rules(context: EvaluationContext, rule_set: RuleSet) -> Iterator[Violation]:
    index, call = rule_set.rules.index, context.call
    tool_rules = index.find_tool_rules(call.tool) + index.find_subject_rules(call) + index.find_parameter_rules(call)
    wrappers = {invocation.parent for invocation in context.invocations}
    for invocation in context.invocations:
        if invocation.is_tool:
            subject, rules = f"This {escape_control_characters(call.tool)} call", tool_rules
        elif invocation.effects or invocation not in wrappers:
            subject, rules = format_excerpt(invocation.text), tool_rules + index.find_tool_rules("Bash")
        else:
            continue
        yield from (Violation(rule, subject, invocation) for rule in rules[:1])


def _match_command_rules(context: EvaluationContext, rule_set: RuleSet) -> Iterator[Violation]:
    index = rule_set.rules.index
    if context.call.tool == "PowerShell":
        for invocation, rule in match_powershell_rules(index, context.invocations):
            yield Violation(rule, format_excerpt(invocation.text), invocation)
    elif "Bash" in index.scoped and context.invocations and not context.invocations[-1].is_tool:
        script = str(context.call.input.get("command", ""))
        matches = list(index.command_restrictions.iter_matches(context.invocations, script))
        inner_matches = {(invocation.parent, rule) for invocation, rule, is_certain in matches if is_certain}
        for invocation, rule, is_certain in matches:
            # Where a rule matches both `npx vitest` and the `vitest` that it starts, the inner invocation decides.
            is_launcher = all(effect.act in _LAUNCHER_OPERATIONS for effect in invocation.effects)
            if not (is_launcher and (invocation, rule) in inner_matches):
                yield Violation(rule, format_excerpt(invocation.text), invocation, is_certain=is_certain)


def _match_effect_rules(context: EvaluationContext, rule_set: RuleSet, invocation: Invocation) -> Iterator[Violation]:
    for effect in invocation.effects:
        if effect.kind not in PATH_KINDS:
            for rule, is_certain in _match_operation(rule_set, invocation, effect):
                yield _build_violation(context, rule, invocation, effect, is_certain)
        elif not invocation.remote:
            yield from _match_file_access(context, rule_set, invocation, effect)
    if invocation.remote:
        return
    for effect in chain(iter_dependency_writes(context, invocation), iter_possible_reads(context, invocation)):
        yield from _match_file_access(context, rule_set, invocation, effect)
    if may_write_possible_paths(invocation):
        for effect in iter_possible_reads(context, invocation, include_missing=invocation.is_tool):
            if not context.workspace.is_dir(effect.target):
                write = Effect(EffectKind.WRITE, effect.target, origin=EffectOrigin.GUESS)
                violations = _match_file_access(context, rule_set, invocation, write)
                # Otherwise a rule for all files would stop every script that is given an input file.
                yield from (entry for entry in violations if invocation.is_tool or not is_catch_all(entry.rule))


def _match_operation(rule_set: RuleSet, invocation: Invocation, effect: Effect) -> Iterator[tuple[Rule, bool]]:
    """Yield each rule that matches an effect other than a file access, and whether the match is certain."""
    group = rule_set.rules
    for rule in group.operation_rules:
        if matches_operation_name(rule, effect.act):
            if (result := matches_operation_target(rule, effect)) is not False:
                yield rule, bool(result)
        elif matches_task_name(rule, effect):
            yield rule, not split_operation_rule(rule)[1]  # a task's name does not identify the operation's target
    if effect.host:
        yield from ((rule, True) for rule in group.index.find_host_rules(effect.host))
    elif effect.act.startswith("http.") and not effect.known:
        yield from ((rule, False) for rule in group.index.scoped.get("WebFetch", ()))
    elif effect.kind is EffectKind.UNREADABLE:
        rules = [*group.index.scoped.get("Bash", ()), *group.operation_rules]
        rules += filter(is_catch_all, group.list_path_rules("file.modify"))
        yield from ((rule, False) for rule in rules[:1])
    elif effect.act in _EDIT_OPERATIONS and all(other.kind is not EffectKind.WRITE for other in invocation.effects):
        yield from ((rule, False) for rule in filter(is_catch_all, group.list_path_rules("file.modify")))


def _match_file_access(
    context: EvaluationContext, rule_set: RuleSet, invocation: Invocation, effect: Effect
) -> Iterator[Violation]:
    group, workspace = rule_set.rules, context.workspace
    if effect.kind is EffectKind.LIST and effect.pattern:
        return
    if not effect.known:
        for operation in _OPERATIONS_BY_KIND.get(effect.kind, ()):
            for rule in filter(is_catch_all, group.list_path_rules(operation)):
                yield _build_violation(context, rule, invocation, effect, is_certain=False)
        return
    if invocation.command == "mkdir" and workspace.is_dir(effect.target):
        return
    is_directory = workspace.is_dir(effect.target) or invocation.command == "mkdir"
    tree = effect.tree if effect.kind is not EffectKind.LIST else None
    is_recursive = tree is not None and bool(is_directory or tree.mirror)
    # An effect that selects files below a directory does not change the directory itself.
    if not (is_recursive and tree and (tree.include or tree.git or effect.is_selection)):
        for rule in _match_path(context, rule_set, effect, is_directory):
            if rule.specifier is not None or effect.kind is not EffectKind.LIST or invocation.is_tool:
                yield _build_violation(context, rule, invocation, effect)
    if is_recursive:
        yield from _match_tree(context, rule_set, invocation, effect)


def _match_path(context: EvaluationContext, rule_set: RuleSet, effect: Effect, is_directory: bool) -> list[Rule]:
    rules = rule_set.rules.get_path_rules(get_file_operation(context, effect, effect.target))
    paths = list_rule_paths(context, effect)
    matches = [*rules.find_matching_rules(path, is_directory) for path in paths]
    if effect.kind is EffectKind.WRITE and effect.act in ("", "edit", "append"):
        # As in settings files, a Read rule also protects a file from being overwritten.
        read_rules = rule_set.rules.get_path_rules("file.read")
        matches += [*read_rules.find_matching_rules(path, is_directory) for path in paths]
    return list(dict.fromkeys(matches))


def _match_tree(
    context: EvaluationContext, rule_set: RuleSet, invocation: Invocation, effect: Effect
) -> Iterator[Violation]:
    assert effect.tree is not None
    operations = _OPERATIONS_BY_KIND.get(effect.kind, ("file.read",))
    rules = [*rule_set.rules.list_path_rules(operation) for operation in operations]
    if not rules or is_effect_excepted(context, rule_set.exceptions, invocation, effect):
        return

    def may_match_below(directory: str) -> bool:
        return any(rule_set.rules.get_path_rules(operation).may_match_below(directory) for operation in operations)

    try:
        for root in context.list_effect_paths(effect):
            directory_filter = build_directory_filter(context, root, may_match_below)
            if not (effect.tree.follows_symlinks or effect.opens_symlinks or directory_filter(root)):
                continue
            for path in iter_affected_files(context.workspace, root, effect, directory_filter):
                file_effect = Effect(effect.kind, path, effect.act, effect.origin)
                for rule in _match_path(context, rule_set, file_effect, is_directory=False):
                    if effect.tree.literals and is_excluded_by_content(context, effect, path):
                        break
                    yield _build_violation(context, rule, invocation, file_effect)
    except LimitError:
        yield _build_violation(context, rules[0], invocation, effect, is_certain=False)


def _build_violation(
    context: EvaluationContext, rule: Rule, invocation: Invocation, effect: Effect, is_certain: bool = True
) -> Violation:
    subject = f"{context.describe_effect(invocation, effect)}, which"
    return Violation(rule, subject, invocation, effect, is_certain and effect.origin is not EffectOrigin.GUESS)
