"""Findings on what approves each invocation: being read-only, an allow rule, or nothing."""

lazy from collections.abc import Iterator

from sayso.display import format_excerpt
from sayso.effects.tools import FILE_TOOLS, USER_INPUT_TOOLS
from sayso.model import PATH_KINDS, READ_KINDS, EffectKind, EffectOrigin, Finding, FindingCode, Mode
from sayso.policy.restricting_rules import cite_rule
lazy from sayso.effects.powershell import canonicalize_command
lazy from sayso.limits import LimitError
lazy from sayso.model import Effect, Invocation, Rule
lazy from sayso.policy.context import EvaluationContext
lazy from sayso.rules.commands import find_literal_matches, is_exact
lazy from sayso.rules.index import RuleIndex
lazy from sayso.workspace.walk import iter_affected_files

# acceptEdits treats these as edits, like file tools and redirections.
_FILE_COMMANDS = frozenset(("mkdir", "touch", "rm", "rmdir", "mv", "cp", "sed", "tee"))
# These can start any program, but a rule that allows them is not intended to allow that program.
_INCIDENTAL_RUNNERS = frozenset(
    ("git", "sed", "awk", "sort", "rg", "fd", "tar", "zip", "rsync", "man", "less", "split")
)
_ADD_DIRECTORY_ADVICE = "Add its directory with --add-dir or `additionalDirectories` to make it part of the workspace."
_WRITE_KINDS = (EffectKind.WRITE, EffectKind.DELETE)
_UNCERTAIN_ORIGINS = (EffectOrigin.INFERRED, EffectOrigin.GUESS)


def evaluate_allow_rules(context: EvaluationContext) -> list[Finding]:
    index, call = context.settings.get_allow_rules(context.mode is Mode.AUTO), context.call
    call_rules = index.find_tool_rules(call.tool) + index.find_subject_rules(call) if index.bare or index.scoped else []
    findings: list[Finding] = []
    for invocation in context.invocations:
        if not invocation.is_tool:
            rules = call_rules if call.tool in ("Bash", "Monitor") else index.find_tool_rules("Bash")
            findings += _evaluate_effects(context, invocation, index, rules)
        elif invocation.parent is None:
            rules = call_rules + (_find_powershell_rules(invocation, index) if call.tool == "PowerShell" else [])
            findings += _evaluate_tool(context, invocation, index, rules)
    return findings


def is_plan_file(context: EvaluationContext, invocation: Invocation, effect: Effect) -> bool:
    if not (invocation.command in FILE_TOOLS and effect.kind is EffectKind.WRITE and effect.target.endswith(".md")):
        return False
    settings, resolve_symlinks = context.settings, context.workspace.resolve_symlinks
    directories = [settings.locations.claude + "/plans"]
    if isinstance(configured := settings.get_value("plansDirectory"), str):
        directory = resolve_symlinks(context.workspace.make_absolute(configured, settings.project))
        directories += [directory] if directory.startswith(settings.project + "/") else []
    return resolve_symlinks(effect.target).rpartition("/")[0] in map(resolve_symlinks, directories)


def find_command_rule(context: EvaluationContext, invocation: Invocation, index: RuleIndex) -> Rule | None:
    """Return an allow rule for the invocation, for a command that wraps it, or for the whole call."""
    if "Bash" not in index.scoped:
        return None
    patterns = index.command_patterns
    needs_exact_rule = invocation.is_transparent and any(
        effect.kind in _WRITE_KINDS and effect.origin is EffectOrigin.NAMED for effect in invocation.effects
    )
    for rule in find_literal_matches(patterns, invocation):
        if not needs_exact_rule or is_exact(rule):
            return rule
    program = invocation.argv[0] if invocation.argv else "\0"
    for wrapper in invocation.iter_ancestors():
        covers_children = not wrapper.is_transparent and wrapper.command.partition(" ")[0] not in _INCIDENTAL_RUNNERS
        for rule in find_literal_matches(patterns, wrapper):
            if covers_children or is_exact(rule) or f" {program}" in rule.text:
                return rule
    return next(
        filter(is_exact, patterns.find_matching_rules(str(context.call.input.get("command", "")).strip())), None
    )


def _find_powershell_rules(invocation: Invocation, index: RuleIndex) -> list[Rule]:
    """The text is not parsed, so a wildcard could match a second command."""
    rules = (rule for rule in index.scoped.get("PowerShell", ()) if "*" not in rule.text)
    return [
        rule for rule in rules if canonicalize_command(rule.specifier or "") == canonicalize_command(invocation.text)
    ]


def _evaluate_tool(
    context: EvaluationContext, invocation: Invocation, index: RuleIndex, rules: list[Rule]
) -> list[Finding]:
    tool = context.call.tool
    if tool in USER_INPUT_TOOLS:
        return [Finding(FindingCode.NEEDS_USER, f"{tool} needs the user's answer.", invocation)]
    if tool == "Cd":
        is_allowed = "Cd" not in index.scoped or rules or _find_path_rule(context, index, "Cd", invocation.effects[0])
        subject, predicate = format_excerpt(invocation.text), "among the directories that the Cd rules allow."
        code, verb = (FindingCode.READ_ONLY, "is") if is_allowed else (FindingCode.REFUSED, "is not")
        return [Finding(code, f"{subject} {verb} {predicate}", invocation)]
    if context.mode is Mode.PLAN and tool.startswith("mcp__") and invocation.effects:
        message = f"Plan mode cannot tell whether {format_excerpt(tool)} changes anything."
        return [Finding(FindingCode.TOOL, message, invocation)]
    if tool == "Agent" and not rules:
        return [Finding(FindingCode.SUBAGENT, "A subagent may start; its own calls are checked.", invocation)]
    return _evaluate_effects(context, invocation, index, rules)


def _evaluate_effects(
    context: EvaluationContext, invocation: Invocation, index: RuleIndex, tool_rules: list[Rule]
) -> list[Finding]:
    """Each of `tool_rules` covers every effect of the invocation."""
    findings: list[Finding] = []
    main_effect: Effect | None = None  # the first effect that only a rule for the command itself covers
    for effect in invocation.effects:
        if effect.origin in _UNCERTAIN_ORIGINS:
            continue
        kind = effect.kind
        is_local_file = kind in PATH_KINDS and not invocation.remote
        if is_local_file and context.is_in_workspace(effect):
            follows_symlinks = kind is EffectKind.READ and effect.tree and effect.tree.follows_symlinks
            if not tool_rules and (effect.opens_symlinks or follows_symlinks):
                findings += _evaluate_symlinks(context, invocation, effect)
            if kind in READ_KINDS:
                continue
        if tool_rules:
            main_effect = main_effect or effect
        elif is_local_file:
            finding, needs_command_rule = _evaluate_path(context, invocation, effect, index)
            findings += [finding] if finding else ()
            main_effect = main_effect or (effect if needs_command_rule else None)
        elif invocation.is_tool and kind is EffectKind.FETCH and (rules := index.find_host_rules(effect.host)):
            findings.append(_build_approval(context, invocation, rules[0], effect))
        elif effect.origin is EffectOrigin.REDIRECT:
            message = context.describe_effect(invocation, effect) + "."
            findings.append(Finding(FindingCode.COMMAND, message, invocation, effect))
        elif not main_effect or main_effect.kind in PATH_KINDS or _is_more_specific(effect, main_effect):
            main_effect = effect
    if main_effect is None:
        return findings or [
            Finding(FindingCode.READ_ONLY, f"{format_excerpt(invocation.text)} changes nothing.", invocation)
        ]
    rule = (
        tool_rules[0] if tool_rules else None if invocation.is_tool else find_command_rule(context, invocation, index)
    )
    if rule is None:
        return [*findings, _build_unapproved(context, invocation, main_effect)]
    return [*findings, _build_approval(context, invocation, rule)]


def _is_more_specific(effect: Effect, other: Effect) -> bool:
    return other.kind is EffectKind.UNKNOWN and effect.kind is not EffectKind.UNKNOWN


def _evaluate_path(
    context: EvaluationContext, invocation: Invocation, effect: Effect, index: RuleIndex
) -> tuple[Finding | None, bool]:
    """For a write, or a read outside the workspace: return its finding, and whether the command needs approval too."""
    is_write = effect.kind in _WRITE_KINDS
    is_by_program = is_write and effect.origin is EffectOrigin.NAMED and not invocation.is_tool
    if not effect.known:
        message = context.describe_effect(invocation, effect) + "."
        return Finding(FindingCode.COMMAND, message, invocation, effect, advice="Name the path."), False
    if is_write and context.mode is Mode.PLAN and is_plan_file(context, invocation, effect):
        return Finding(FindingCode.PLAN_FILE, "Plan mode may write its plan.", invocation, effect), False
    rule = _find_path_rule(context, index, "Edit", effect)
    if rule is None and not is_write:
        bare_rules = index.find_tool_rules("Read") + index.find_tool_rules("Edit")
        rule = _find_path_rule(context, index, "Read", effect) or next(iter(bare_rules), None)
    if rule is not None:
        return _build_approval(context, invocation, rule, effect), is_by_program and invocation.command != "tee"
    if not context.is_in_workspace(effect):
        code = FindingCode.OUTSIDE_WRITE if is_write else FindingCode.OUTSIDE_READ
        message = f"{context.describe_effect(invocation, effect)}, which is outside the workspace."
        return Finding(code, message, invocation, effect, advice=_ADD_DIRECTORY_ADVICE), is_by_program
    if is_by_program:
        return None, True
    return Finding(FindingCode.EDIT, context.describe_effect(invocation, effect) + ".", invocation, effect), False


def _evaluate_symlinks(context: EvaluationContext, invocation: Invocation, effect: Effect) -> Iterator[Finding]:
    code = FindingCode.OUTSIDE_READ if effect.kind in READ_KINDS else FindingCode.OUTSIDE_WRITE
    try:
        paths = iter_affected_files(context.workspace, effect.target, effect)
        outside_path = next((path for path in paths if not (path + "/").startswith(context.settings.root_prefixes)), "")
    except LimitError as error:
        message = f"{context.describe_effect(invocation, effect)} and follows symlinks, and {error}."
        yield Finding(code, message, invocation, effect)
        return
    if outside_path:
        message = (
            f"{context.describe_effect(invocation, effect, outside_path)} through a symlink, outside the workspace."
        )
        yield Finding(code, message, invocation, effect)


def _find_path_rule(context: EvaluationContext, index: RuleIndex, tool: str, effect: Effect) -> Rule | None:
    """An allow rule must match both the path as named and the resolved path."""
    rules = index.get_path_rules(tool)
    if rules is None:
        return None
    is_directory = context.workspace.is_dir(effect.target)
    matches = [rules.find_matching_rules(path, is_directory) for path in context.list_effect_paths(effect)]
    return matches[0][0] if all(matches) else None


def _build_approval(
    context: EvaluationContext, invocation: Invocation, rule: Rule, effect: Effect | None = None
) -> Finding:
    subject = f"{context.describe_effect(invocation, effect)}, which" if effect else format_excerpt(invocation.text)
    return Finding(FindingCode.ALLOW_RULE, f"{subject} matches {cite_rule(rule)}.", invocation, effect, rule)


def _build_unapproved(context: EvaluationContext, invocation: Invocation, effect: Effect) -> Finding:
    description = context.describe_effect(invocation, effect)
    # A link is more than an edit: a later write could go through it to any file.
    is_edit = invocation.command in _FILE_COMMANDS and all(other.act != "link" for other in invocation.effects)
    if is_edit and effect.kind in PATH_KINDS and not invocation.remote:
        return Finding(FindingCode.EDIT, description + ".", invocation, effect)
    code = FindingCode.TOOL if invocation.is_tool else FindingCode.COMMAND
    return Finding(code, f"{description}, and no rule allows it.", invocation, effect)
