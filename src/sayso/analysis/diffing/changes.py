"""The result of comparing two policies."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import Any, NamedTuple

from sayso.analysis.call_syntax import ShortCall
from sayso.analysis.policies import STRICTNESS, Policy
from sayso.model import Mode, Rule, Verdict
from sayso.secrets import mask_secrets


class ChangeKind(StrEnum):
    WIDER = "wider"
    UNDECIDED = "undecided"
    NOTE = "note"


class Witness(NamedTuple):
    """A call that gets a looser verdict from the new policy. `mode` is None for each policy's default mode."""

    call: ShortCall
    mode: Mode | None
    old_verdict: Verdict
    new_verdict: Verdict


class Change(NamedTuple):
    """A widening has a witness, unless the gate does not enforce the setting, as with hooks and the sandbox."""

    kind: ChangeKind
    summary: str
    rule: Rule | None = None
    witness: Witness | None = None

    def as_dict(self) -> dict[str, Any]:
        rule = self.rule and self.rule.as_dict() | {"rule": mask_secrets(self.rule.text)}
        fields: dict[str, Any] = {"summary": mask_secrets(self.summary), "rule": rule, "call": None}
        if self.witness is None:
            return fields
        (tool, tool_input), mode, old_verdict, new_verdict = self.witness
        masked = {name: mask_secrets(value) if isinstance(value, str) else value for name, value in tool_input.items()}
        return fields | {"call": {"tool": tool, "input": masked}, "mode": mode, "old": old_verdict, "new": new_verdict}


class PolicyDiff:
    def __init__(self, changes: Collection[Change]) -> None:
        groups = [[change for change in changes if change.kind is kind] for kind in ChangeKind]
        self.widenings, self.undecided, self.notes = groups
        self.changes = [*group for group in groups]
        self.outcome = "wider" if self.widenings else "undecided" if self.undecided else "not-wider"

    def as_dict(self) -> dict[str, Any]:
        groups = {"widenings": self.widenings, "undecided": self.undecided, "notes": self.notes}
        return {"outcome": self.outcome} | {key: list(map(Change.as_dict, changes)) for key, changes in groups.items()}


def find_witness(
    old: Policy, new: Policy, calls: Iterable[ShortCall], modes: Collection[Mode | None]
) -> Witness | None:
    """Return the first of `calls`, with the first of `modes`, for which `new` has a looser verdict than `old`."""
    for call, mode in ((call, mode) for call in calls for mode in modes):
        old_verdict = old.gate.preview(*call, mode=mode).verdict
        if old_verdict is not Verdict.ALLOW:
            new_verdict = new.gate.preview(*call, mode=mode).verdict
            if STRICTNESS[new_verdict] < STRICTNESS[old_verdict]:
                return Witness(call, mode, old_verdict, new_verdict)
    return None
