"""The Claude Agent SDK: `options = guard(options, gate, approver)`. An ask goes to `can_use_tool`."""

import asyncio
import threading
from dataclasses import replace
from typing import Any

from sayso.display import escape_control_characters
from sayso.gate import Gate
from sayso.hosts import protocol, responses
from sayso.hosts.adapters.claude import HOST
from sayso.integrations import require_extra, restriction_tool
from sayso.integrations.bridge import Bridge
from sayso.interaction import ApprovalFlow, Approver
from sayso.model import Decision, Mode, Verdict
from sayso.session.store import Store

with require_extra("claude-agent-sdk"):
    from claude_agent_sdk import (
        CanUseTool,
        ClaudeAgentOptions,
        HookMatcher,
        McpSdkServerConfig,
        PermissionResult,
        PermissionResultAllow,
        PermissionResultDeny,
        SdkMcpTool,
        ToolAnnotations,
        ToolPermissionContext,
        create_sdk_mcp_server,
    )
    from claude_agent_sdk.types import HookEvent

_HOST_NAME = "claude-agent-sdk"
_RECORDED_EVENTS: tuple[HookEvent, ...] = ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PreCompact")
_SERVER_NAME = "sayso-restrictions"
_RESTRICTION_TOOL = f"mcp__{_SERVER_NAME}__{restriction_tool.TOOL_NAME}"


def guard(
    options: ClaudeAgentOptions, gate: Gate, approver: Approver | None = None, *, offer_restriction_tool: bool = True
) -> ClaudeAgentOptions:
    """Return a copy of `options` in which `gate` checks every call, and `approver` answers the prompts.

    Without an approver, your own `can_use_tool` or prompt tool answers. Without those, an ask is a denial.
    """
    servers, exempt_tool = options.mcp_servers, None
    # `mcp_servers` may instead be the path of a file, to which an in-process server cannot be added.
    if offer_restriction_tool and isinstance(servers, dict) and not gate.hides(_RESTRICTION_TOOL):
        servers, exempt_tool = servers | {_SERVER_NAME: _create_restriction_server(gate)}, _RESTRICTION_TOOL
    merged_hooks = dict(options.hooks or {})
    for event, matchers in _create_hooks(gate, exempt_tool).items():
        merged_hooks[event] = [*merged_hooks.get(event, ()), *matchers]
    callback = options.can_use_tool
    if approver or not (callback or options.permission_prompt_tool_name):
        callback = _PromptHandler(gate, approver, has_hook=True).handle_prompt
    cwd = options.cwd or gate.project
    return replace(options, hooks=merged_hooks, mcp_servers=servers, can_use_tool=callback, cwd=cwd)


def hooks(gate: Gate) -> dict[HookEvent, list[HookMatcher]]:
    """Return sayso's in-process hooks. A gate in Manual follows Claude Code's mode; any other mode is pinned."""
    return _create_hooks(gate, exempt_tool=None)


def _create_restriction_server(gate: Gate) -> McpSdkServerConfig:
    async def handle_call(arguments: dict[str, Any]) -> dict[str, Any]:
        text, is_registered = await asyncio.to_thread(restriction_tool.run_restriction_tool, gate, arguments)
        return {"content": [{"type": "text", "text": text}], "is_error": not is_registered}

    # Claude Code's plan mode prompts for any MCP tool that is not marked read-only.
    tool = SdkMcpTool(
        restriction_tool.TOOL_NAME,
        restriction_tool.TOOL_DESCRIPTION,
        restriction_tool.build_parameter_schema(),
        handle_call,
        ToolAnnotations(readOnlyHint=True),
    )
    return create_sdk_mcp_server(_SERVER_NAME, tools=[tool])


def _create_hooks(gate: Gate, exempt_tool: str | None) -> dict[HookEvent, list[HookMatcher]]:
    lock, notice_store = threading.Lock(), Store()

    def handle_payload(payload: object) -> Any:
        if exempt_tool and isinstance(payload, dict) and payload.get("tool_name") == exempt_tool:
            if payload.get("hook_event_name") != "PreToolUse":
                return {}
            event = protocol.HookEvent("PreToolUse", "call")
            return HOST.format_reply(event, Verdict.ALLOW, "A restriction can only narrow.")
        with lock:
            original_mode = gate.mode
            try:
                pinned_mode = None if original_mode is Mode.MANUAL else original_mode
                return responses.handle_payload(HOST, payload, pinned_mode, lambda *_: gate, notice_store=notice_store)
            finally:
                gate.mode = original_mode

    async def handle_hook(payload: object, *_: object) -> Any:
        return await asyncio.to_thread(handle_payload, payload)

    recording_hooks = {event: [HookMatcher(hooks=[handle_hook])] for event in _RECORDED_EVENTS}
    return {"PreToolUse": [HookMatcher(hooks=[handle_hook], on_failure="block")], **recording_hooks}


def can_use_tool(gate: Gate, approver: Approver | None = None) -> CanUseTool:
    """Return a callback for use without the hooks. It never sees the calls that Claude Code allows by itself."""
    return _PromptHandler(gate, approver, has_hook=False).handle_prompt


class _PromptHandler:
    def __init__(self, gate: Gate, approver: Approver | None, has_hook: bool) -> None:
        self._bridge = Bridge(gate, _HOST_NAME)
        self._flow = ApprovalFlow(gate, approver)
        self._has_hook = has_hook

    async def handle_prompt(self, tool: str, input: dict[str, Any], context: ToolPermissionContext) -> PermissionResult:
        outcome = await self._flow.asettle(await asyncio.to_thread(self._decide_call, tool, input, context))
        if not outcome:
            return PermissionResultDeny(message=outcome.message, interrupt=outcome.stop)
        if outcome.by == "person" and context.tool_use_id:
            await asyncio.to_thread(self._bridge.gate.record_asked_call, context.tool_use_id)
        return PermissionResultAllow(updated_input=dict(outcome.input))

    def _decide_call(self, tool: str, input: dict[str, Any], context: ToolPermissionContext) -> Decision:
        bridge, call = self._bridge, self._bridge.build_call(tool, input)
        if not self._has_hook:
            return bridge.decide_call(call)
        # The hook has already allowed what it could. This prompt may come from a rule that sayso cannot see.
        decision = bridge.gate.preview(tool, input)
        if decision.verdict is Verdict.ASK or (decision.verdict is Verdict.DENY and bridge.recheck_approved_call(call)):
            return decision
        reason = escape_control_characters(context.decision_reason or "Claude Code asks about this call.")
        return bridge.require_user_approval(decision, reason)
