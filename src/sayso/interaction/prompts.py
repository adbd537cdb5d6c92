"""The request that an approver shows, and the answer that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sayso.analysis.suggest import suggest_rules
from sayso.display import escape_control_characters
from sayso.gate import Gate
from sayso.interaction.descriptions import format_subject, list_effect_descriptions
from sayso.interaction.edits import EDIT_TOOLS
from sayso.interaction.finding_codes import get_blocking_codes, get_underlying_codes
from sayso.interaction.modes import ModeState
from sayso.interaction.risk import Risk, assess_risk
from sayso.interaction.updates import Scope
from sayso.model import Decision, FindingCode, Mode, Verdict
from sayso.sandbox.network import TOOL_NAME as NETWORK_TOOL
from sayso.workspace import Workspace

# The findings that an allow rule resolves.
_RULE_RESOLVABLE_CODES = frozenset(
    (FindingCode.COMMAND, FindingCode.TOOL, FindingCode.EDIT, FindingCode.OUTSIDE_READ, FindingCode.OUTSIDE_WRITE)
) | {FindingCode.UNCERTAIN, FindingCode.UNRECOVERABLE}


@dataclass(frozen=True)
class Answer:
    """The user's answer. `rules` makes it "don't ask again", and `mode` also switches the mode."""

    allow: bool
    comment: str = ""  # for the agent
    rules: Sequence[str] = ()
    scope: Scope | str = Scope.LOCAL
    mode: Mode | None = None
    input: Mapping[str, Any] | None = None  # to run instead, such as an edited plan
    clear_context: bool = False  # the agent should start a new conversation from the approved plan


@dataclass(frozen=True)
class Option:
    label: str
    answer: Answer


@dataclass(frozen=True)
class Request:
    """One prompt. `subject`, `effects`, `reasons` and the labels have their control characters escaped."""

    decision: Decision
    subject: str  # the command, diff, URL or plan
    effects: Sequence[str]
    risk: Risk
    reasons: Sequence[str]  # why approval is needed
    rules: Sequence[str]  # proposed for "don't ask again"; empty if no rule would prevent the prompt
    options: Sequence[Option]  # the first allows, the last denies
    agent: str = ""  # the subagent that makes the call

    @property
    def tool(self) -> str:
        return self.decision.call.tool

    @property
    def input(self) -> Mapping[str, Any]:
        return self.decision.call.input


def propose_rules(gate: Gate, decision: Decision) -> list[str]:
    if gate.settings.uses_managed_rules_only or not get_underlying_codes(gate, decision).issubset(
        _RULE_RESOLVABLE_CODES
    ):
        return []
    if decision.call.tool == NETWORK_TOOL:
        host = str(decision.call.input.get("host"))
        return [] if "*" in host else [f"WebFetch(domain:{host})"]
    return suggest_rules(decision, gate)


def build_request(gate: Gate, modes: ModeState | None, decision: Decision, agent: str = "") -> Request:
    workspace = Workspace(gate.project, gate.locations.home)
    rules = propose_rules(gate, decision)
    available = modes.available if modes else [mode for mode in Mode if mode is not Mode.BYPASS]
    available = [mode for mode in available if gate.settings.get_permitted_mode(mode) is mode]
    is_plan = decision.call.tool == "ExitPlanMode"
    reasons = (finding.message for finding in decision.findings if finding.verdict is not Verdict.ALLOW)
    return Request(
        decision,
        format_subject(decision.call, workspace),
        list_effect_descriptions(decision, workspace),
        assess_risk(gate, decision),
        [escape_control_characters(reason) for reason in dict.fromkeys(reasons)],
        rules,
        _build_plan_options(gate, available) if is_plan else _build_call_options(decision, rules, available),
        escape_control_characters(agent),
    )


def _build_call_options(decision: Decision, rules: list[str], available: list[Mode]) -> list[Option]:
    options = [Option("Yes", Answer(True))]
    is_file_edit = decision.call.tool in EDIT_TOOLS
    if rules:
        answer = Answer(True, rules=rules, scope=Scope.SESSION if is_file_edit else Scope.LOCAL)
        options.append(Option(f"Yes, and don't ask again for: {escape_control_characters(', '.join(rules))}", answer))
    is_only_edit = get_blocking_codes(decision) == {FindingCode.EDIT}
    if decision.mode is Mode.MANUAL and is_only_edit and Mode.ACCEPT_EDITS in available:
        options.append(Option("Yes, and accept edits for this session", Answer(True, mode=Mode.ACCEPT_EDITS)))
    if decision.mode in (Mode.MANUAL, Mode.ACCEPT_EDITS) and Mode.AUTO in available:
        options.append(Option("Yes, and switch to auto mode", Answer(True, mode=Mode.AUTO)))
    return [*options, Option("No", Answer(False))]


def _build_plan_options(gate: Gate, available: list[Mode]) -> list[Option]:
    labels = {
        Mode.BYPASS: "and switch to BYPASS PERMISSIONS (no further prompts) for this session",
        Mode.AUTO: "and use auto mode",
        Mode.ACCEPT_EDITS: "auto-accept edits",
    }
    options = []
    if mode := next((mode for mode in labels if mode in available), None):
        if gate.settings.get_value("showClearContextOnPlanAccept") is True:
            label = f"Yes, clear context and {labels[mode].removeprefix('and ')}"
            options.append(Option(label, Answer(True, mode=mode, clear_context=True)))
        options.append(Option(f"Yes, {labels[mode]}", Answer(True, mode=mode)))
    manual_option = Option("Yes, manually approve edits", Answer(True, mode=Mode.MANUAL))
    return [*options, manual_option, Option("No, keep planning", Answer(False))]
