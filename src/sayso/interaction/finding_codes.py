"""Queries on the codes of the findings that block a call."""

from sayso.gate import Gate
from sayso.model import Basis, Decision, FindingCode, Mode, Verdict
from sayso.policy.modes import get_mode_column


def is_auto_mode_denial(decision: Decision) -> bool:
    return get_mode_column(decision.mode)[decision.findings[0].ground].is_counted


def get_blocking_codes(decision: Decision) -> set[FindingCode]:
    """Return the codes of the findings whose verdict is not allow."""
    return {finding.ground for finding in decision.findings if finding.verdict is not Verdict.ALLOW}


def get_underlying_codes(gate: Gate, decision: Decision) -> set[FindingCode]:
    """Return the blocking codes, and those that auto mode replaced with UNCERTAIN, such as PROTECTED_PATH."""
    codes, call = get_blocking_codes(decision), decision.call
    if FindingCode.UNCERTAIN in codes:
        codes |= get_blocking_codes(gate.preview(call.tool, call.input, call.cwd, Mode.MANUAL))
    return codes


def needs_only_approval(gate: Gate, decision: Decision) -> bool:
    """Return whether no rule, guard, hazard or failure blocks the call."""
    column = get_mode_column(Mode.MANUAL)
    return all(column[code].basis is Basis.UNAPPROVED for code in get_underlying_codes(gate, decision))
