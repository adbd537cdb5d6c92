"""Findings from the restrictions that the agent has registered."""

lazy from collections.abc import Callable, Iterable, Iterator, Sequence

from sayso.display import escape_control_characters, truncate_text
from sayso.effects.tools import FILE_TOOLS
from sayso.locations import list_temporary_directories
from sayso.model import READ_KINDS, EffectKind, EffectOrigin, Finding, FindingCode, Source, Verdict
from sayso.policy.allow_rules import is_plan_file
from sayso.policy.context import EvaluationContext, ResolvedScript
from sayso.policy.exceptions import is_invocation_excepted
from sayso.policy.own_commands import is_restrictions_command
from sayso.policy.violations import iter_violations
from sayso.rules.commands import is_exact
from sayso.rules.grammar import Anchors
from sayso.rules.rule_set import RuleSet
from sayso.session.registered import build_restriction
from sayso.shell.values import is_known
from sayso.workspace import is_within
lazy from sayso.model import Effect, Invocation
lazy from sayso.policy.violations import Violation
lazy from sayso.policy.worktrees import find_project_path
lazy from sayso.session.registered import RegisteredRestriction
lazy from sayso.session.store import Store
lazy from sayso.settings.layers import Settings

_LOCAL_RUN_OPERATIONS = ("run.test", "run.check", "run.build")
_LOCAL_TASK_NAMES = ("test", "check", "lint", "build")


def parse_restriction(
    store: Store, session_id: str, settings: Settings, rules: str | Iterable[str], exceptions: str | Iterable[str]
) -> RegisteredRestriction:
    """Validate a restriction without storing it. Raises ValueError."""
    restriction = build_restriction(store, session_id, _normalize_texts(rules), _normalize_texts(exceptions))
    _compile_restriction(restriction, settings)
    return restriction


def evaluate_restrictions(
    context: EvaluationContext,
    restrictions: Sequence[RegisteredRestriction],
    is_overridden: Callable[[Violation, int], bool] | None = None,
) -> list[Finding]:
    """Return at most one finding for each restriction: a denial, or an ask if the match is uncertain.

    `is_overridden` tells whether the user has asked for a violation after the given turn.
    """
    findings = []
    for restriction in restrictions:
        violations = (
            violation
            for violation in _iter_enforced_violations(context, _compile_restriction(restriction, context.settings))
            if not (is_overridden and is_overridden(violation, restriction.turn))
        )
        if selected_violation := _select_violation(violations):
            findings.append(_build_finding(restriction.id, selected_violation))
    return findings


def evaluate_scripts(
    context: EvaluationContext, scripts: Sequence[ResolvedScript], restrictions: Sequence[RegisteredRestriction]
) -> list[Finding]:
    """Return the findings for the scripts that auto mode has resolved.

    They have no invocation, because its span would refer to the script and not to the call.
    """
    findings = []
    for restriction in restrictions if scripts else ():
        rule_set = _compile_restriction(restriction, context.settings)
        for script in scripts:
            if violation := _select_violation(_iter_script_violations(context, rule_set, script)):
                finding = _build_finding(restriction.id, violation)
                message = f"{finding.message} It is part of a script that this call runs."
                findings.append(Finding(finding.ground, message, effect=finding.effect, restriction_id=restriction.id))
    return findings


def format_remedy(restriction_id: str) -> str:
    """Return the sentence that starts a denial, since hosts truncate the end of a reason."""
    return f'To continue, ask the user to say "go ahead" or to run `sayso restrictions remove {restriction_id}`.'


def _normalize_texts(texts: str | Iterable[str]) -> list[str]:
    entries = [texts] if isinstance(texts, str) else list(texts)
    if not all(isinstance(entry, str) for entry in entries):
        raise ValueError("Each rule and exception must be a string.")
    return list(dict.fromkeys(entry.strip() for entry in entries))


def _compile_restriction(restriction: RegisteredRestriction, settings: Settings) -> RuleSet:
    source = Source("session", f"restriction {restriction.id}", settings.project)
    anchors = Anchors(settings.project, settings.locations.home, settings.roots)
    return RuleSet(restriction.rules, restriction.exceptions, Verdict.DENY, source, anchors)


def _iter_enforced_violations(context: EvaluationContext, rule_set: RuleSet) -> Iterator[Violation]:
    return (violation for violation in iter_violations(context, rule_set) if not _is_exempt(context, violation))


def _select_violation(violations: Iterable[Violation]) -> Violation | None:
    """Return the first certain violation, or else the first uncertain one."""
    uncertain_violation = None
    for violation in violations:
        if violation.is_certain:
            return violation
        uncertain_violation = uncertain_violation or violation
    return uncertain_violation


def _iter_script_violations(
    context: EvaluationContext, rule_set: RuleSet, script: ResolvedScript
) -> Iterator[Violation]:
    violations = _iter_enforced_violations(context.with_invocations(script.invocations), rule_set)
    if script.is_authored:
        return violations
    if any(is_invocation_excepted(context, rule_set.exceptions, launcher) for launcher in script.launchers):
        return iter(())
    # A rule that matches the call's own invocation has been decided there, including any override by the user.
    launcher_violations = _iter_enforced_violations(context.with_invocations(script.launchers[:1]), rule_set)
    decided_rules = {violation.rule for violation in launcher_violations if violation.is_certain}
    return (entry for entry in violations if entry.rule not in decided_rules and _applies_to_project_script(entry))


def _applies_to_project_script(violation: Violation) -> bool:
    """The project's own script may access any file, and may run programs that are only known at run time."""
    if violation.rule.tool in ("Edit", "Read"):
        return False
    invocation = violation.invocation
    is_unreadable = any(effect.kind is EffectKind.UNREADABLE for effect in invocation.effects)
    return violation.is_certain or (not is_unreadable and all(map(is_known, invocation.argv[:1])))


def _build_finding(restriction_id: str, violation: Violation) -> Finding:
    rule_text = escape_control_characters(truncate_text(violation.rule.text, 200))
    rule = f"{rule_text}, which the agent registered for this session"
    if violation.is_certain:
        code = FindingCode.RESTRICTION
        message = f"{format_remedy(restriction_id)} {violation.subject} matches {rule}."
    else:
        code = FindingCode.MAY_BE_RESTRICTED
        message = f"{violation.subject} may match {rule} (restriction {restriction_id})."
    return Finding(code, message, violation.invocation, violation.effect, restriction_id=restriction_id)


def _is_exempt(context: EvaluationContext, violation: Violation) -> bool:
    """Return whether the rule matches more than the agent that registered it intends."""
    invocation, effect, rule = violation.invocation, violation.effect, violation.rule
    if is_restrictions_command(context, invocation) and (effect is None or effect.act == "policy.change"):
        return True  # otherwise a rule for all of Bash could be neither listed nor removed
    if effect is None and rule.tool == "Bash":
        return _is_narrower_run(violation)
    if (rule.specifier or "").startswith(("/", "~")) and rule.specifier not in ("/**", "//**"):
        return False  # the rule names the directory explicitly
    effects = [effect] if effect else invocation.effects if invocation.command in FILE_TOOLS else []
    return bool(effects) and all(_is_agent_file(context, invocation, entry) for entry in effects)


def _is_narrower_run(violation: Violation) -> bool:
    """`Bash(vitest)` does not cover `vitest run`, but `Bash(git push)` covers `git push origin main`.

    A rule that is only a command name stops applying when a test, check or build is given more operands.
    """
    invocation = violation.invocation
    words = (violation.rule.specifier or "").split()
    if not is_exact(violation.rule) or any(word.startswith("-") and word != "-m" for word in words):
        return False
    command_words = invocation.command.split()
    if words[-1] not in command_words or not (invocation.operands or words[-1] != command_words[-1]):
        return False
    own_effects = (effect for effect in invocation.effects if effect.origin is EffectOrigin.NAMED)
    effects = [effect for effect in own_effects if effect.kind not in READ_KINDS]
    return bool(effects) and all(
        effect.act in _LOCAL_RUN_OPERATIONS or (effect.act == "run.task" and effect.target in _LOCAL_TASK_NAMES)
        for effect in effects
    )


def _is_agent_file(context: EvaluationContext, invocation: Invocation, effect: Effect) -> bool:
    """Return whether `effect` changes only a plan file or a temporary file."""
    if effect.kind not in (EffectKind.WRITE, EffectKind.DELETE):
        return False
    if not effect.known:
        return _is_below_tmpdir(effect.target)
    if effect.origin is EffectOrigin.GUESS and effect.tree is None and "/*/" in effect.target:
        # The guess stands for a path that is only known at run time.
        unknown_targets = [entry.target for entry in invocation.effects if not entry.known]
        if unknown_targets and all(map(_is_below_tmpdir, unknown_targets)):
            return True
    return is_plan_file(context, invocation, effect) or all(
        _is_temporary(context, path) for path in context.list_effect_paths(effect)
    )


def _is_below_tmpdir(unexpanded_path: str) -> bool:
    directory, _, name = unexpanded_path.partition("/")
    return directory in ("$TMPDIR", "${TMPDIR}") and ".." not in name and "$" not in name


def _is_temporary(context: EvaluationContext, path: str) -> bool:
    """A workspace, worktree or home directory that is located in a temporary directory is not temporary."""
    workspace = context.workspace
    directories = list_temporary_directories()
    added_roots = [root for root in context.settings.directories if root not in directories]
    roots = (workspace.project, workspace.home, *added_roots)
    if any(is_within(path, root) or is_within(root, path) for root in roots):
        return False
    return any(is_within(path, directory) for directory in directories) and find_project_path(context, path) is None
