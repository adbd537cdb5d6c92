"""A permission engine for AI coding agents: allow, ask or deny for each tool call, and why."""

lazy from sayso.gate import Gate
lazy from sayso.model import Basis, Decision, Effect, Finding, Invocation, Mode, Rule, ToolCall, Verdict

__all__ = ["Basis", "Decision", "Effect", "Finding", "Gate", "Invocation", "Mode", "Rule", "ToolCall", "Verdict"]
