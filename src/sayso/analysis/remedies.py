"""Finds the changes to the policy or mode that would let a call run."""

from sayso.display import escape_control_characters
from sayso.gate import Gate
from sayso.model import Basis, Decision, Mode, Rule, Verdict
lazy from sayso.analysis.suggest import suggest_rules

MAX_REMEDY_COUNT = 6


def list_remedies(gate: Gate, decision: Decision) -> list[str]:
    if decision.verdict is Verdict.ALLOW:
        return []
    findings = [finding for finding in decision.findings if finding.verdict is not Verdict.ALLOW]
    remedies = [f"remove or narrow {describe_rule(finding.rule)}" for finding in findings if finding.rule]
    if rules := suggest_rules(decision, gate):
        remedies.append("allow " + escape_control_characters(", ".join(rules)))
    untrusted_rules = (*file.rules for file in gate.settings.untrusted_files)
    untrusted_rule = next((rule for rule in untrusted_rules if rule.verdict is Verdict.ALLOW), None)
    if (rules or not remedies) and untrusted_rule and not gate.store.is_trusted():
        file_name = escape_control_characters(untrusted_rule.source.name)
        remedies.append(f"run `sayso trust`: the allow rules in {file_name} have no effect until then")
    call = decision.call
    is_only_unapproved = decision.basis is Basis.UNAPPROVED and decision.mode is not Mode.AUTO
    for mode in (Mode.ACCEPT_EDITS, Mode.AUTO) if is_only_unapproved else ():
        if mode is not decision.mode and gate.preview(call.tool, call.input, call.cwd, mode).verdict is Verdict.ALLOW:
            remedies.append(f"use {mode} mode")
            break
    if not remedies and findings and findings[0].advice not in decision.reason:
        return [findings[0].advice]
    if not remedies and decision.verdict is Verdict.ASK:
        return ["the user's approval; no rule approves this"]
    return list(dict.fromkeys(remedies))[:MAX_REMEDY_COUNT]


def describe_rule(rule: Rule) -> str:
    return escape_control_characters(f"{rule.verdict} {rule.text} ({rule.location})")
