"""A call's risk level: low changes nothing, medium makes reversible changes, and high is all other calls."""

import re
from enum import StrEnum

from sayso.gate import Gate
from sayso.interaction.finding_codes import get_underlying_codes
from sayso.model import Basis, Decision, Effect, EffectKind, EffectOrigin, FindingCode, Invocation
from sayso.policy.modes import get_mode_column
from sayso.workspace import Workspace, is_within
from sayso.workspace.loss import list_unrecoverable_files


class Risk(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def description(self) -> str:
        return {"low": "changes nothing", "medium": "changes what can be restored", "high": "may not be undone"}[self]


_HARMLESS_OPERATIONS = ("run.inspect", "shell.state")
_REVERSIBLE_OPERATIONS = (
    *("run.build", "run.test", "run.check", "run.format", "run.generate", "run.serve", "run.environment"),
    *("deps.install", "deps.add", "deps.remove", "project.clean", "project.edit", "container.build"),
    *("git.stage", "git.commit", "git.amend", "git.branch", "git.branch-delete", "git.switch", "git.merge"),
    *("git.rebase", "git.stash", "git.worktree", "container.manage"),
)
_LAUNCHER_OPERATIONS = ("run.module", "run.task")  # as risky as the child invocation, if that is known
_ROUTINE_TASK_PATTERN = re.compile(r"(tests?|build|lint|check|typecheck|format|fmt)([:_-](unit|all|fix|check|types))?")
_HIGH_RISK_CODES = (FindingCode.SELF_PROTECTION, FindingCode.PROTECTED_PATH, FindingCode.CRITICAL_PATH)
_READ_KINDS = (EffectKind.READ, EffectKind.LIST, EffectKind.FETCH)


def assess_risk(gate: Gate, decision: Decision) -> Risk:
    column, codes = get_mode_column(decision.mode), get_underlying_codes(gate, decision)
    is_unsafe = any(column[code].basis in (Basis.HAZARD, Basis.FAILURE) for code in codes)
    if is_unsafe or not codes.union(finding.ground for finding in decision.findings).isdisjoint(_HIGH_RISK_CODES):
        return Risk.HIGH
    workspace, roots = Workspace(gate.project, gate.locations.home), gate.settings.roots
    parents = {invocation.parent for invocation in decision.parts}
    risk, replaced_paths = Risk.LOW, []
    for invocation in decision.parts:
        for effect in invocation.effects:
            if effect.origin is EffectOrigin.GUESS or effect.kind in _READ_KINDS or effect.act in _HARMLESS_OPERATIONS:
                continue
            risk = Risk.MEDIUM
            if effect.kind not in (EffectKind.WRITE, EffectKind.DELETE):
                if not _is_reversible(effect, invocation in parents):
                    return Risk.HIGH
            elif not _is_in_workspace(workspace, roots, invocation, effect):
                return Risk.HIGH
            elif not effect.act or (effect.kind is EffectKind.DELETE and effect.act != "move"):
                replaced_paths.append(effect.target)
    return Risk.HIGH if list_unrecoverable_files(workspace, replaced_paths) else risk


def _is_reversible(effect: Effect, has_child: bool) -> bool:
    if effect.act == "run.task" and _ROUTINE_TASK_PATTERN.fullmatch(effect.target):
        return True
    return effect.act in _REVERSIBLE_OPERATIONS or (effect.act in _LAUNCHER_OPERATIONS and has_child)


def _is_in_workspace(workspace: Workspace, roots: tuple[str, ...], invocation: Invocation, effect: Effect) -> bool:
    is_local_path = effect.known and not invocation.remote
    return is_local_path and any(is_within(workspace.resolve_symlinks(effect.target), root) for root in roots)
