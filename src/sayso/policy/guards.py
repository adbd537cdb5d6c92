"""Findings that come from no rule: self-protection, protected and critical paths, scope, plan mode and data loss."""

lazy from collections.abc import Iterator, Sequence
lazy from itertools import chain

from sayso.display import escape_control_characters, format_excerpt
from sayso.limits import LimitError
from sayso.model import PATH_KINDS, READ_KINDS, EffectKind, EffectOrigin, Finding, FindingCode, Mode
from sayso.policy.allow_rules import is_plan_file
from sayso.workspace import is_within
lazy from sayso.addresses import is_private_host
lazy from sayso.model import Effect, Invocation
lazy from sayso.patterns import PathGlob
lazy from sayso.policy.content_filter import is_excluded_by_content
lazy from sayso.policy.context import EvaluationContext
lazy from sayso.policy.critical import describe_critical_target, describe_system_directory
lazy from sayso.policy.possible_paths import iter_possible_reads, may_write_possible_paths
lazy from sayso.policy.protected import find_protected_name, is_agent_directory, is_policy_path, list_policy_paths
lazy from sayso.workspace.loss import list_unrecoverable_files
lazy from sayso.workspace.walk import iter_affected_files

_CHANGE_KINDS = (EffectKind.WRITE, EffectKind.DELETE, EffectKind.CHANGE, EffectKind.SEND)
_WRITING_OPERATIONS = ("run.format", "run.generate", "deps.add", "deps.global", "deps.remove")
_USER_ONLY_ADVICE = "Only the user can approve that, in any mode."


def evaluate_guards(context: EvaluationContext, approvals: Sequence[Finding] = ()) -> Iterator[Finding]:
    """`approvals` are the findings of the allow rules, which show whether only the mode approves a deletion."""
    for problem in context.settings.fatal_problems:
        message = (
            f"Settings cannot be read, so their deny rules are unknown: {escape_control_characters(str(problem))}."
        )
        yield Finding(FindingCode.UNREADABLE_SETTINGS, message, advice="Fix that file.")
    for invocation in context.invocations:
        for effect in invocation.effects:
            if effect.kind not in READ_KINDS:
                yield from _evaluate_change(context, invocation, effect)
            elif context.settings.blocks_outside_reads:
                yield from _check_workspace_scope(context, invocation, effect, "blockReadsOutsideWorkingDirectories")
        if invocation.possible_paths and not invocation.remote and _may_write_settings(invocation):
            for effect in iter_possible_reads(context, invocation, include_missing=True):
                yield from _check_self_protection(context, invocation, effect, effect.target)
    if context.mode is Mode.ACCEPT_EDITS:
        yield from evaluate_data_loss(context, approvals)


def evaluate_data_loss(context: EvaluationContext, approvals: Sequence[Finding]) -> Iterator[Finding]:
    """Yield a finding for each edit among `approvals` that deletes a file which git cannot restore."""
    edits = (finding.part for finding in approvals if finding.ground is FindingCode.EDIT and finding.part)
    for invocation in dict.fromkeys(edits):
        deletions = [
            effect for effect in invocation.effects if effect.known and _is_deletion(context, invocation, effect)
        ]
        if not deletions:
            continue
        targets = [effect.target for effect in deletions if not context.is_agent_created(effect.target)]
        unrecoverable_paths = list_unrecoverable_files(context.workspace, targets, deletions[0].tree)
        if paths := [path for path in unrecoverable_paths if not context.is_agent_created(path)]:
            suffix = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
            message = (
                f"{context.describe_effect(invocation, deletions[0], paths[0])}{suffix}, which git cannot restore."
            )
            advice = "Commit or stash the work first, or remove less."
            yield Finding(FindingCode.UNRECOVERABLE, message, invocation, deletions[0], advice=advice)


def _evaluate_change(context: EvaluationContext, invocation: Invocation, effect: Effect) -> Iterator[Finding]:
    if context.mode is Mode.PLAN:
        if is_plan_file(context, invocation, effect):
            return
        is_change = effect.kind in _CHANGE_KINDS or effect.act in _WRITING_OPERATIONS
        if is_change and effect.origin is not EffectOrigin.GUESS and effect.act != "shell.state":
            message = f"{context.describe_effect(invocation, effect)}, and plan mode changes nothing."
            yield Finding(FindingCode.PLAN_WRITE, message, invocation, effect, advice="Have the plan approved first.")
    if invocation.remote:
        return
    if effect.kind in PATH_KINDS:
        if invocation.is_tool and effect.origin is EffectOrigin.NAMED and context.settings.blocks_outside_writes:
            yield from _check_workspace_scope(context, invocation, effect, "blockWritesOutsideWorkingDirectories")
        yield from _check_critical_path(context, invocation, effect)
        if effect.known:
            yield from _check_protected_paths(context, invocation, effect)
    elif invocation.command == "Monitor" and is_private_host(effect.host):
        message = f"{context.describe_effect(invocation, effect)}, to a private address."
        yield Finding(FindingCode.REFUSED, message, invocation, effect)
    elif effect.act == "policy.change" or (effect.act.startswith("deps.") and _has_sayso_operand(invocation)):
        message = f"{format_excerpt(invocation.text)} changes the permission policy, or what enforces it."
        yield Finding(FindingCode.SELF_PROTECTION, message, invocation, effect, advice=_USER_ONLY_ADVICE)


def _has_sayso_operand(invocation: Invocation) -> bool:
    return any(word.lower().startswith("sayso") and not word[5:6].isalnum() for word in invocation.operands)


def _may_write_settings(invocation: Invocation) -> bool:
    has_settings_name = any(".json" in word or ".toml" in word for word in invocation.possible_paths)
    return has_settings_name and may_write_possible_paths(invocation)


def _check_workspace_scope(
    context: EvaluationContext, invocation: Invocation, effect: Effect, setting_name: str
) -> Iterator[Finding]:
    if effect.origin is not EffectOrigin.GUESS and not invocation.remote and not context.is_in_workspace(effect):
        message = f"{context.describe_effect(invocation, effect)}, outside the workspace, and `{setting_name}` is set."
        code = FindingCode.REFUSED if invocation.is_tool else FindingCode.WORKSPACE_SCOPE
        yield Finding(code, message, invocation, effect, advice="The user can add the directory with /add-dir.")


def _check_critical_path(context: EvaluationContext, invocation: Invocation, effect: Effect) -> Iterator[Finding]:
    is_powershell = invocation.command == "remove-item"
    if effect.kind is EffectKind.DELETE and (description := describe_critical_target(context, effect)):
        # PowerShell's own guard refuses a system directory or a bare wildcard outright.
        is_refused = is_powershell and (effect.pattern or describe_system_directory(context, effect.target))
        code = FindingCode.REFUSED if is_refused else FindingCode.CRITICAL_PATH
        message = f"{format_excerpt(invocation.text)} would remove {description}."
        yield Finding(code, message, invocation, effect, advice="Name the files or directories to remove.")
    elif is_powershell and effect.pattern:
        message = f"{format_excerpt(invocation.text)} removes by a bare wildcard."
        yield Finding(FindingCode.REFUSED, message, invocation, effect)


def _check_protected_paths(context: EvaluationContext, invocation: Invocation, effect: Effect) -> list[Finding]:
    paths, walk_error = list(context.list_effect_paths(effect)), ""
    if effect.tree is not None or effect.kind is EffectKind.DELETE:
        try:
            paths += _find_protected_descendants(context, effect, paths[-1])
        except LimitError as error:
            paths += _list_policy_descendants(context, effect, paths[-1])
            walk_error = "" if effect.tree and effect.tree.include else str(error)
    for path in paths:
        if findings := _check_self_protection(context, invocation, effect, path):
            return findings
    path = next(filter(find_protected_name, paths), "")
    if effect.origin is EffectOrigin.GUESS or not (path or walk_error):
        return []
    cause = f"{walk_error}, so a protected file cannot be ruled out"
    if path:
        cause = f"{find_protected_name(path)} is protected: it can make tools run code"
    message = f"{context.describe_effect(invocation, effect, path)}, and {cause}."
    return [Finding(FindingCode.PROTECTED_PATH, message, invocation, effect)]


def _find_protected_descendants(context: EvaluationContext, effect: Effect, directory: str) -> list[str]:
    tree, workspace = effect.tree, context.workspace
    is_backup = tree is not None and tree.mirror and not context.is_in_workspace(effect)
    if is_backup and not workspace.path_exists(directory) and not is_within(directory, workspace.home):
        return []  # no session loads settings from a new directory outside home
    if tree is None or not (tree.mirror or effect.is_selection or tree.include) or effect.origin is EffectOrigin.GUESS:
        return _list_policy_descendants(context, effect, directory) if effect.kind is EffectKind.DELETE else []
    paths = list(iter_affected_files(workspace, directory, effect))
    policy_paths = (path for path in paths if is_policy_path(path, context.settings))
    for path in chain(policy_paths, filter(find_protected_name, paths)):
        if not tree.literals or not is_excluded_by_content(context, effect, path):
            return [path]
    return []


def _list_policy_descendants(context: EvaluationContext, effect: Effect, directory: str) -> list[str]:
    if not context.workspace.is_dir(directory):
        return []
    globs = [PathGlob(pattern) for pattern in effect.tree.include] if effect.tree else []
    return [
        path
        for path in list_policy_paths(context.settings)
        if is_within(path, directory) and context.workspace.path_exists(path)
        if not globs or any(glob.covers_path(path[len(directory) :].strip("/").split("/")) for glob in globs)
    ]


def _check_self_protection(
    context: EvaluationContext, invocation: Invocation, effect: Effect, path: str
) -> list[Finding]:
    replaces_settings = effect.kind is not EffectKind.READ and effect.act != "create" and is_agent_directory(path)
    if not replaces_settings and not is_policy_path(path, context.settings):
        return []
    message = f"{context.describe_effect(invocation, effect, path)}, which the permission policy depends on."
    return [Finding(FindingCode.SELF_PROTECTION, message, invocation, effect, advice=_USER_ONLY_ADVICE)]


def _is_deletion(context: EvaluationContext, invocation: Invocation, effect: Effect) -> bool:
    if effect.origin is EffectOrigin.GUESS:
        return False
    if invocation.command != "mv":
        return effect.kind is EffectKind.DELETE
    # A move loses the file that it replaces, and its source too if it has no destination, as with /dev/null.
    if effect.kind is EffectKind.WRITE:
        # Many edits end by moving a new file over the original.
        sources = (other.target for other in invocation.effects if other.act == "move")
        is_edit = not any(
            context.workspace.path_exists(path) and not context.is_agent_created(path) for path in sources
        )
        is_replacing = effect.origin is EffectOrigin.NAMED and effect.tree is None and "-n" not in invocation.options
        return is_replacing and not is_edit
    return effect.kind is EffectKind.DELETE and all(other.kind is not EffectKind.WRITE for other in invocation.effects)
