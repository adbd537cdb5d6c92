"""Matches exceptions against one invocation or one effect, as narrowly as allow rules."""

from sayso.model import PATH_KINDS, READ_KINDS, EffectKind, EffectOrigin
from sayso.policy.file_accesses import get_file_operation
from sayso.rules.commands import find_literal_matches, is_exact
from sayso.rules.operations import matches_operation_name, matches_operation_target
from sayso.shell.values import is_known
lazy from sayso.effects.powershell import canonicalize_command
lazy from sayso.model import Effect, Invocation, Rule
lazy from sayso.policy.context import EvaluationContext
lazy from sayso.policy.worktrees import find_project_path
lazy from sayso.rules.rule_set import RuleGroup


def is_invocation_excepted(context: EvaluationContext, exceptions: RuleGroup, invocation: Invocation) -> bool:
    """Return whether an exception matches the invocation, or exceptions cover all of its effects."""
    if _matches_invocation(context, exceptions, invocation):
        return True
    effects = [effect for effect in invocation.effects if effect.origin is not EffectOrigin.REDIRECT]
    effects = [effect for effect in effects if effect.kind not in READ_KINDS] or effects
    return bool(effects) and all(_matches_effect(context, exceptions, invocation, effect) for effect in effects)


def is_effect_excepted(
    context: EvaluationContext, exceptions: RuleGroup, invocation: Invocation, effect: Effect
) -> bool:
    """An exception for a command covers the program's own effects, but not the shell's redirections."""
    if effect.origin is not EffectOrigin.REDIRECT and _matches_invocation(context, exceptions, invocation):
        return True
    return _matches_effect(context, exceptions, invocation, effect)


def _matches_effect(context: EvaluationContext, exceptions: RuleGroup, invocation: Invocation, effect: Effect) -> bool:
    if effect.kind in PATH_KINDS:
        # The files that a recursive effect reaches through symlinks can be outside the excepted directory.
        follows_symlinks = effect.opens_symlinks or (effect.tree and effect.tree.follows_symlinks)
        if follows_symlinks or not effect.known or invocation.remote:
            return False
        rules = exceptions.get_path_rules(get_file_operation(context, effect, effect.target))
        is_directory = context.workspace.is_dir(effect.target) or invocation.command == "mkdir"
        return all(
            rules.find_matching_rules(path, is_directory)
            or rules.find_matching_rules(find_project_path(context, path) or path, is_directory)
            for path in context.list_effect_paths(effect)
        )
    if effect.kind is EffectKind.FETCH and effect.host and exceptions.index.find_host_rules(effect.host):
        return True
    return any(
        matches_operation_name(rule, effect.act) and matches_operation_target(rule, effect)
        for rule in exceptions.operation_rules
    )


def _matches_invocation(context: EvaluationContext, exceptions: RuleGroup, invocation: Invocation) -> bool:
    index, call = exceptions.index, context.call
    if call.tool == "PowerShell":
        # PowerShell text is not parsed, so a wildcard could hide a second command.
        command = canonicalize_command(str(call.input.get("command", "")))
        rules = index.scoped.get("PowerShell", ())
        return any(is_exact(rule) and canonicalize_command(rule.specifier or "") == command for rule in rules)
    if invocation.is_tool:
        return bool(index.find_tool_rules(call.tool) or index.find_subject_rules(call))
    if index.find_tool_rules("Bash") or _match_command(exceptions, invocation):
        return True
    # `Bash(npx vitest run *)` also covers the `vitest run` that npx starts, because it names that program.
    argv = list(invocation.argv)
    return bool(argv) and any(
        argv[0] in (rule.specifier or "").split()[1:]
        for wrapper in invocation.iter_ancestors()
        if list(wrapper.argv[-len(argv) :]) == argv
        for rule in _match_command(exceptions, wrapper)
    )


def _match_command(exceptions: RuleGroup, invocation: Invocation) -> list[Rule]:
    rules = find_literal_matches(exceptions.index.command_patterns, invocation)
    if all(map(is_known, invocation.argv)):
        return rules
    # xargs appends arguments that are not in the invocation's text.
    return [rule for rule in rules if not is_exact(rule)]
