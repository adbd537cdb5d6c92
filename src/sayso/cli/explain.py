"""Formats a decision for `sayso check`."""

from collections.abc import Iterator

from typer import style

from sayso.analysis.policies import MODE_NAMES, STRICTNESS
from sayso.analysis.remedies import describe_rule
from sayso.cli.output import VERDICT_COLORS, format_verdict
from sayso.display import escape_control_characters, truncate_text
from sayso.model import Decision, EffectOrigin, FindingCode, Invocation, Rule, Verdict
from sayso.policy.context import format_effect
from sayso.workspace import Workspace

MAX_INVOCATION_COUNT = 40
MAX_EFFECT_COUNT = 6
MAX_OTHER_REASON_COUNT = 4

_EFFECT_CODES = (FindingCode.COMMAND, FindingCode.TOOL, FindingCode.EDIT)  # their messages only repeat an effect


def format_decision(decision: Decision, remedies: list[str], workspace: Workspace) -> Iterator[str]:
    heading = style(f"{decision.verdict.upper():5}", fg=VERDICT_COLORS[decision.verdict], bold=True)
    yield f"{heading} {decision.reason}"
    if invocations := [invocation for invocation in decision.parts if invocation.text]:
        yield ""
    for invocation in invocations[:MAX_INVOCATION_COUNT]:
        yield from _format_invocation(invocation, decision, workspace)
    if len(invocations) > MAX_INVOCATION_COUNT:
        yield f"  ... and {len(invocations) - MAX_INVOCATION_COUNT} more parts"
    deciding_rule = decision.findings[0].rule
    rows = {
        "Mode": [MODE_NAMES[decision.mode]],
        "Rule": [describe_rule(deciding_rule)] if deciding_rule else [],
        "Overrode": [describe_rule(rule) for rule in _list_overridden_rules(decision)],
        "Also": _list_other_reasons(decision)[:MAX_OTHER_REASON_COUNT],
        "To change": remedies,
    }
    yield ""
    for label, texts in rows.items():
        yield from (style(f"{'' if index else label:11}", dim=True) + text for index, text in enumerate(texts))


def _list_overridden_rules(decision: Decision) -> list[Rule]:
    """Return the rules that match the deciding invocation and have a less strict verdict than `decision`."""
    invocation = decision.findings[0].part
    rules = (finding.rule for finding in decision.findings if invocation is None or finding.part in (None, invocation))
    return [rule for rule in dict.fromkeys(rules) if rule and STRICTNESS[rule.verdict] < STRICTNESS[decision.verdict]]


def _list_other_reasons(decision: Decision) -> list[str]:
    findings = (finding for finding in decision.findings[1:] if finding.verdict is not Verdict.ALLOW)
    return [finding.message for finding in findings if finding.ground not in _EFFECT_CODES and not finding.rule]


def _format_invocation(invocation: Invocation, decision: Decision, workspace: Workspace) -> Iterator[str]:
    findings = [finding for finding in decision.findings if finding.part in (invocation, None)]
    verdict = max((finding.verdict for finding in findings), key=STRICTNESS.__getitem__, default=Verdict.ALLOW)
    indent = "  " * sum(1 for _ in invocation.iter_ancestors())
    text = truncate_text(invocation.text, 160) + (f"  (on {invocation.remote})" if invocation.remote else "")
    yield f"  {format_verdict(verdict)} {indent}{escape_control_characters(text)}"
    lines = [
        format_effect(effect, workspace) for effect in invocation.effects if effect.origin is not EffectOrigin.GUESS
    ]
    if len(lines) > MAX_EFFECT_COUNT:
        lines[MAX_EFFECT_COUNT:] = [f"... and {len(lines) - MAX_EFFECT_COUNT} more"]
    if verdict is Verdict.ALLOW:
        lines += dict.fromkeys(f"covered by {describe_rule(finding.rule)}" for finding in findings if finding.rule)
    yield from (style(f"        {indent}  {line}", dim=True) for line in lines)
