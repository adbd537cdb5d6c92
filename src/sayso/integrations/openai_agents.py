"""The OpenAI Agents SDK: `agent = guard(agent, gate)`. An ask becomes one of the run's interruptions."""

import asyncio
import copy
import inspect
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sayso.gate import Gate
from sayso.hosts.approval_store import compute_fingerprint
from sayso.hosts.translation import translate_patch
from sayso.integrations import require_extra, restriction_tool
from sayso.integrations.bridge import Bridge, Message, format_denial
from sayso.model import Basis, Decision, FindingCode, ToolCall, Verdict

with require_extra("openai-agents"):
    from agents import (
        Agent,
        ApplyPatchOperation,
        ApplyPatchResult,
        ApplyPatchTool,
        FunctionTool,
        GuardrailFunctionOutput,
        Handoff,
        InputGuardrail,
        RunContextWrapper,
        ShellActionRequest,
        ShellCommandRequest,
        ShellResult,
        ShellTool,
        Tool,
        ToolGuardrailFunctionOutput,
        ToolInputGuardrail,
        ToolInputGuardrailData,
        ToolOutputGuardrail,
        ToolOutputGuardrailData,
        UserError,
    )
    from agents.tool_context import ToolContext


_GUARDRAIL_NAME = "sayso"
_TOOL_ERROR_PREFIX = "An error occurred while running the tool"  # the SDK's result for a function that raises
_PATCH_HEADERS = {"create_file": "Add File", "update_file": "Update File", "delete_file": "Delete File"}


def guard[Context](
    agent: Agent[Context], gate: Gate, *, source: str = "user", offer_restriction_tool: bool = True
) -> Agent[Context]:
    """Return a copy of `agent` and its handoff targets, in which `gate` checks every tool call.

    Pass `source="agent"` if another agent writes its prompts. Raises UserError for a tool that cannot be checked.
    """
    return _Guard(Bridge(gate, "openai-agents", source), offer_restriction_tool).guard_agent(agent)


@dataclass
class _ToolUse:
    """One use of an SDK tool, and the gate calls that it translates to."""

    context: RunContextWrapper[Any]
    tool: str
    id: str
    calls: Sequence[ToolCall]

    @property
    def fingerprint(self) -> str:
        return compute_fingerprint(self.id, self.calls)

    @property
    def is_approved(self) -> bool:
        return self.context.is_tool_approved(self.tool, self.id) is True

    @property
    def is_always_approved(self) -> bool:
        return self.context.is_tool_approved(self.tool, f"any call but {self.id}") is True


class _Guard:
    """The SDK first asks whether a use needs approval, and later whether it may run. One decision serves both."""

    def __init__(self, bridge: Bridge, offer_restriction_tool: bool) -> None:
        self._bridge = bridge
        self._offer_restriction_tool = offer_restriction_tool
        self._guarded_agents: dict[int, Agent[Any]] = {}
        self._unprompted_decisions: dict[str, Decision] = {}

    def guard_agent(self, agent: Agent[Any]) -> Agent[Any]:
        if id(agent) in self._guarded_agents:
            return self._guarded_agents[id(agent)]
        if agent.mcp_servers or type(agent).get_all_tools is not Agent.get_all_tools:
            raise UserError(
                f"sayso cannot check the tools that {agent.name} finds as it runs. List them in `tools`, or add "
                "MCP servers to the guarded agent, each behind `sayso mcp proxy`."
            )
        # A handoff target may already be guarded, and its copy of the restriction tool must not be checked.
        tools = [tool for tool in agent.tools if getattr(tool, "description", "") != restriction_tool.TOOL_DESCRIPTION]
        recorder = InputGuardrail(self._record_prompts, _GUARDRAIL_NAME, run_in_parallel=False)
        self._guarded_agents[id(agent)] = guarded = agent.clone(
            tools=[self._guard_tool(tool) for tool in tools], input_guardrails=[recorder, *agent.input_guardrails]
        )
        if self._offer_restriction_tool and _accepts_restriction_tool(guarded):
            guarded.tools.append(_create_restriction_tool(self._bridge.gate))
        guarded.handoffs = [self._guard_target(target) for target in agent.handoffs]
        return guarded

    def _guard_target(self, target: Agent[Any] | Handoff[Any, Any]) -> Agent[Any] | Handoff[Any, Any]:
        return self.guard_agent(target) if isinstance(target, Agent) else _guard_handoff(target)

    async def _record_prompts(
        self, context: RunContextWrapper[Any], _: Agent[Any], input: Any
    ) -> GuardrailFunctionOutput:
        messages = [Message("user", input)] if isinstance(input, str) else list(map(_convert_message, input))
        if isinstance(context, ToolContext):  # the agent is a tool of another agent, which wrote the prompt
            messages = [Message("host" if role == "user" else role, text) for role, text in messages]
        await asyncio.to_thread(self._bridge.record_prompts, messages)
        return GuardrailFunctionOutput(None, tripwire_triggered=False)

    def _guard_tool(self, tool: Tool) -> Tool:
        if isinstance(tool, FunctionTool):
            return self._guard_function_tool(tool)
        if isinstance(tool, ShellTool) and tool.executor:
            return self._guard_shell_tool(tool, tool.executor)
        if isinstance(tool, ApplyPatchTool):
            return self._guard_patch_tool(tool)
        raise UserError(f"sayso cannot check {type(tool).__name__}. To use it unchecked, add it to the guarded agent.")

    def _guard_function_tool(self, tool: FunctionTool) -> FunctionTool:
        name = tool.qualified_name

        def build_calls(input: Any) -> list[ToolCall]:
            return [self._bridge.build_call(name, input)]

        def build_use(context: ToolContext[Any]) -> _ToolUse:
            return _ToolUse(context, name, context.tool_call_id, build_calls(_parse_arguments(context.tool_arguments)))

        async def is_enabled(context: RunContextWrapper[Any], agent: Any) -> bool:
            return not self._bridge.gate.hides(name) and bool(await _resolve_value(tool.is_enabled, context, agent))

        async def check_input(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
            config = data.context.run_config.tool_execution if data.context.run_config else None
            is_before_approval = bool(config and config.pre_approval_tool_input_guardrails)
            reason = await asyncio.to_thread(self._get_denial, build_use(data.context), is_before_approval)
            return ToolGuardrailFunctionOutput.reject_content(reason) if reason else ToolGuardrailFunctionOutput.allow()

        async def record_output(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
            await asyncio.to_thread(self._record_results, build_use(data.context), data.output)
            return ToolGuardrailFunctionOutput.allow()

        guarded = copy.copy(tool)
        guarded.is_enabled = is_enabled
        guarded.needs_approval = self._build_approval_check(name, tool.needs_approval, build_calls)
        guarded.tool_input_guardrails = [ToolInputGuardrail(check_input, _GUARDRAIL_NAME)]
        guarded.tool_input_guardrails += tool.tool_input_guardrails or ()
        guarded.tool_output_guardrails = [ToolOutputGuardrail(record_output, _GUARDRAIL_NAME)]
        guarded.tool_output_guardrails += tool.tool_output_guardrails or ()
        return guarded

    def _guard_shell_tool(self, tool: ShellTool, executor: Callable[[ShellCommandRequest], Any]) -> ShellTool:
        def build_calls(action: ShellActionRequest) -> list[ToolCall]:
            return [self._bridge.build_call("Bash", {"command": command}) for command in action.commands or [""]]

        async def execute_commands(request: ShellCommandRequest) -> Any:
            use = _ToolUse(request.ctx_wrapper, tool.name, request.data.call_id, build_calls(request.data.action))
            return await self._run_checked(use, lambda: executor(request), build_denial=str)

        needs_approval = self._build_approval_check(tool.name, tool.needs_approval, build_calls)
        return replace(tool, executor=execute_commands, needs_approval=needs_approval)

    def _guard_patch_tool(self, tool: ApplyPatchTool) -> ApplyPatchTool:
        def build_calls(operation: ApplyPatchOperation) -> list[ToolCall]:
            return _translate_operation(operation, self._bridge.gate.project)

        async def apply_operation(operation: ApplyPatchOperation) -> Any:
            context = operation.ctx_wrapper or RunContextWrapper(None)
            use = _ToolUse(context, tool.name, operation.call_id or "", build_calls(operation))
            edit = getattr(tool.editor, operation.type)
            return await self._run_checked(use, lambda: edit(operation), partial(ApplyPatchResult, "failed"))

        needs_approval = self._build_approval_check(tool.name, tool.needs_approval, build_calls)
        return replace(tool, editor=_Editor(apply_operation), needs_approval=needs_approval)

    def _build_approval_check(
        self, tool: str, tool_setting: Any, build_calls: Callable[[Any], list[ToolCall]]
    ) -> Callable[[RunContextWrapper[Any], Any, str], Awaitable[bool]]:
        async def needs_approval(context: RunContextWrapper[Any], input: Any, call_id: str) -> bool:
            use = _ToolUse(context, tool, call_id, build_calls(input))
            decision = await asyncio.to_thread(self._decide_use, use)
            has_own_prompt = bool(decision) and await _resolve_value(tool_setting, context, input, call_id)
            if decision.verdict is Verdict.ASK or has_own_prompt:
                return True
            self._unprompted_decisions[use.fingerprint] = decision
            return False

        return needs_approval

    async def _run_checked(self, use: _ToolUse, execute: Callable[[], Any], build_denial: Callable[[str], Any]) -> Any:
        if reason := await asyncio.to_thread(self._get_denial, use):
            return build_denial(reason)
        try:
            output = await _resolve_value(execute)
        except Exception as error:
            await asyncio.to_thread(self._record_results, use, error)
            raise
        await asyncio.to_thread(self._record_results, use, output)
        return output

    def _decide_use(self, use: _ToolUse) -> Decision:
        """Return the strictest of the decisions on `use.calls`."""
        decisions = [self._bridge.decide_call(call) for call in use.calls]
        return max(decisions, key=lambda entry: (list(Verdict).index(entry.verdict), list(Basis).index(entry.basis)))

    def _get_denial(self, use: _ToolUse, is_before_approval: bool = False) -> str:
        decision = self._unprompted_decisions.pop(use.fingerprint, None)
        if use.is_approved and not use.is_always_approved and (decision is None or decision):
            return next(filter(None, map(self._bridge.recheck_approved_call, use.calls)), "")
        if decision is None:
            decision = self._decide_use(use)
        if decision.verdict is not Verdict.ASK:
            return "" if decision else format_denial(decision)
        if not use.is_always_approved:
            return "" if is_before_approval else f"{format_denial(decision)} Nobody has approved it."
        # "Always approve" acts as an allow rule for the tool, so it does not override an ask rule or a guard.
        if decision.basis is Basis.UNAPPROVED and decision.findings[0].ground is not FindingCode.NEEDS_USER:
            return ""
        return f"{format_denial(decision)} Approving the tool permanently does not cover that."

    def _record_results(self, use: _ToolUse, output: object) -> None:
        for call, (text, succeeded) in zip(use.calls, _split_results(output, len(use.calls)), strict=True):
            self._bridge.record_result(call, text, use.is_approved and not use.is_always_approved, succeeded)


def _split_results(output: object, call_count: int) -> list[tuple[str, bool | None]]:
    """Return the output and the status of each call of one tool use."""
    if isinstance(output, ShellResult):
        results: list[tuple[str, bool | None]] = []
        for entry in output.output[:call_count]:
            succeeded = None if entry.exit_code is None else entry.exit_code == 0
            results.append((entry.stdout + entry.stderr, False if entry.status == "timeout" else succeeded))
        # An executor may stop at the first command that fails.
        return results + [("", False)] * (call_count - len(results))
    has_failed = isinstance(output, Exception) or (isinstance(output, ApplyPatchResult) and output.status == "failed")
    has_failed |= isinstance(output, str) and output.startswith(_TOOL_ERROR_PREFIX)
    return [(str(output), False if has_failed else None)] * call_count


def _accepts_restriction_tool(agent: Agent[Any]) -> bool:
    """The extra tool must not shadow one of the agent's own, end its run, or satisfy a required tool choice."""
    if agent.tool_use_behavior != "run_llm_again" or agent.model_settings.tool_choice not in (None, "auto"):
        return False
    return all(tool.name != restriction_tool.TOOL_NAME for tool in agent.tools)


def _create_restriction_tool(gate: Gate) -> FunctionTool:
    async def handle_call(_: ToolContext[Any], arguments: str) -> str:
        return (await asyncio.to_thread(restriction_tool.run_restriction_tool, gate, _parse_arguments(arguments)))[0]

    return FunctionTool(
        restriction_tool.TOOL_NAME,
        restriction_tool.TOOL_DESCRIPTION,
        restriction_tool.build_parameter_schema(),
        handle_call,
        is_enabled=lambda *_: not gate.hides(restriction_tool.TOOL_NAME),
    )


class _Editor:
    def __init__(self, apply_operation: Callable[[ApplyPatchOperation], Awaitable[Any]]) -> None:
        self._apply_operation = apply_operation

    def create_file(self, operation: ApplyPatchOperation) -> Awaitable[Any]:
        return self._apply_operation(operation)

    update_file = delete_file = create_file


def _guard_handoff(handoff: Handoff[Any, Any]) -> Handoff[Any, Any]:
    """A `Handoff` exposes its agent only when invoked, so verify then that the agent is guarded."""

    async def invoke_handoff(context: RunContextWrapper[Any], input: str) -> Any:
        agent = await handoff.on_invoke_handoff(context, input)
        if not any(guardrail.name == _GUARDRAIL_NAME for guardrail in agent.input_guardrails):
            raise UserError(f"{agent.name} is not guarded. Write `handoff(guard(agent, gate))`.")
        return agent

    guarded = copy.copy(handoff)
    guarded.on_invoke_handoff = invoke_handoff
    return guarded


def _translate_operation(operation: ApplyPatchOperation, cwd: str) -> list[ToolCall]:
    """Translate one patch section. Its paths stay out of the patch text, where a newline would truncate them."""
    changes = [(_PATCH_HEADERS[operation.type], operation.path)]
    changes += [("Move to", operation.move_to)] if operation.move_to else []
    diff = operation.diff or ""
    sections = ((translate_patch({"patch": f"*** {header}:\n{diff}"}, cwd)[0], path) for header, path in changes)
    return [ToolCall(call.tool, {**call.input, "file_path": path}, cwd) for call, path in sections]


def _convert_message(item: Any) -> Message:
    if item.get("role") != "user":
        is_tool_output = str(item.get("type")).endswith("_output")
        return Message("host" if item.get("role") in ("system", "developer") else "tool" if is_tool_output else "agent")
    content = item["content"]
    return Message("user", content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content))


def _parse_arguments(arguments: str) -> Any:
    try:
        return json.loads(arguments or "{}")
    except ValueError:
        return arguments  # the gate reports the input as unreadable


async def _resolve_value(setting: Any, *args: Any) -> Any:
    """The SDK's settings are values, functions or coroutine functions."""
    value = setting(*args) if callable(setting) else setting
    return await value if inspect.isawaitable(value) else value
