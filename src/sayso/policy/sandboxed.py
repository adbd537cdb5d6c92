"""Determines which calls run in the sandbox, and which findings the sandbox makes unnecessary."""

lazy from collections.abc import Sequence

from sayso.model import EffectKind, Finding, FindingCode, Mode, Rule, Verdict
from sayso.policy.guards import evaluate_data_loss
from sayso.settings.sandbox import SandboxSettings
lazy from sayso.model import Invocation, ToolCall
lazy from sayso.policy.context import EvaluationContext
lazy from sayso.rules.commands import CommandPatterns, find_literal_matches

# These only lack approval. The findings of rules and guards concern what the sandbox does not confine.
_CONFINED_CODES = (FindingCode.COMMAND, FindingCode.EDIT, FindingCode.OUTSIDE_READ, FindingCode.OUTSIDE_WRITE)


def is_sandboxed_call(sandbox: SandboxSettings, call: ToolCall, invocations: Sequence[Invocation]) -> bool:
    if call.tool != "Bash" or not sandbox.is_enabled:
        return False
    if call.input.get("dangerouslyDisableSandbox") is True and sandbox.allows_unsandboxed:
        return False
    return not _is_excluded(sandbox, invocations)


def apply_sandbox_approval(context: EvaluationContext, findings: list[Finding]) -> list[Finding]:
    """Return `findings` under `autoAllowBashIfSandboxed`, which plan mode and auto mode ignore."""
    if context.call.tool != "Bash" or context.mode in (Mode.PLAN, Mode.AUTO):
        return findings
    sandbox = SandboxSettings(context.settings)
    if not sandbox.auto_allows or not is_sandboxed_call(sandbox, context.call, context.invocations):
        return findings
    if context.mode in (Mode.MANUAL, Mode.DONT_ASK):  # these ask about every deletion, so the guards skipped this check
        findings = [*findings, *evaluate_data_loss(context, findings)]
    remaining = [finding for finding in findings if not _is_confined(finding)]
    approval = Finding(FindingCode.SANDBOXED, "It runs in the sandbox, and `autoAllowBashIfSandboxed` is set.")
    return [*remaining, approval] if len(remaining) < len(findings) else findings


def _is_confined(finding: Finding) -> bool:
    rule = finding.rule
    if finding.ground is FindingCode.ASK_RULE and rule is not None:
        return rule.tool == "Bash" and rule.specifier is None
    return finding.ground in _CONFINED_CODES


def _is_excluded(sandbox: SandboxSettings, invocations: Sequence[Invocation]) -> bool:
    """Every invocation must match, or `docker ps; CMD` would take CMD out of the sandbox."""
    entries = sandbox.list_grants("excludedCommands")
    if not entries or not invocations:
        return False
    patterns = CommandPatterns(
        Rule(text, Verdict.ALLOW, "Bash", text.strip(), file.source, 0) for file, text in entries
    )

    def matches_patterns(invocation: Invocation) -> bool:
        if any(effect.kind is EffectKind.UNREADABLE for effect in invocation.effects):
            return False
        wrappers = (wrapper for wrapper in invocation.iter_ancestors() if not wrapper.is_transparent)
        return any(find_literal_matches(patterns, candidate) for candidate in (invocation, *wrappers))

    return all(map(matches_patterns, invocations))
