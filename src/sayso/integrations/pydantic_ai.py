"""pydantic-ai: `Agent(model, capabilities=[Guard(gate)])`. An ask becomes a deferred tool approval."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sayso.gate import Gate
from sayso.integrations import require_extra, restriction_tool
from sayso.integrations.bridge import Bridge, Message, format_denial
from sayso.model import Verdict

with require_extra("pydantic-ai"):
    from pydantic_ai import RunContext, Tool
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, ToolFailed
    from pydantic_ai.messages import (
        ModelMessage,
        ModelResponse,
        TextContent,
        ToolReturnPart,
        UserContent,
        UserPromptPart,
    )
    from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset
    from pydantic_core import to_jsonable_python


class Guard(AbstractCapability[Any]):
    """Checks all of an agent's tool calls with a gate. Pass `source="agent"` if another agent writes its prompts."""

    def __init__(self, gate: Gate, *, source: str = "user", offer_restriction_tool: bool = True) -> None:
        self._bridge = Bridge(gate, "pydantic-ai", source)
        self._own_toolset = FunctionToolset[Any]([_create_restriction_tool(gate)] if offer_restriction_tool else [])

    @classmethod
    def get_serialization_name(cls) -> None:
        """A gate cannot be built from an agent's spec."""

    def get_ordering(self) -> CapabilityOrdering:
        # No other capability may change a call once it is checked.
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _GuardedToolset(toolset, self._bridge, self._own_toolset)

    async def before_run(self, ctx: RunContext[Any]) -> None:
        history = list(_convert_messages(ctx.messages))
        new_messages = [Message("agent"), Message("user", _extract_text(ctx.prompt))] if ctx.prompt else []
        await asyncio.to_thread(self._bridge.record_prompts, history + new_messages)


@dataclass
class _GuardedToolset(WrapperToolset[Any]):
    bridge: Bridge
    own_toolset: FunctionToolset[Any]

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        # A tool of the agent's own with the same name takes precedence, and is checked.
        tools = await self.own_toolset.get_tools(ctx) | await super().get_tools(ctx)
        return {name: tool for name, tool in tools.items() if not self.bridge.gate.hides(name)}

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if tool.toolset is self.own_toolset:
            return await self.own_toolset.call_tool(name, tool_args, ctx, tool)
        bridge = self.bridge
        call = bridge.build_call(name, _to_json(tool_args))
        if ctx.tool_call_approved:
            if reason := await asyncio.to_thread(bridge.recheck_approved_call, call):
                raise ToolFailed(reason)
        else:
            decision = await asyncio.to_thread(bridge.decide_call, call)
            if decision.verdict is Verdict.ASK:
                raise ApprovalRequired({"reason": decision.reason})
            if not decision:
                raise ToolFailed(format_denial(decision))
        with bridge.record_failures(call, ctx.tool_call_approved, (ApprovalRequired, CallDeferred)):
            result = await super().call_tool(name, tool_args, ctx, tool)
        await asyncio.to_thread(bridge.record_result, call, _to_json(result), ctx.tool_call_approved)
        return result


def _create_restriction_tool(gate: Gate) -> Tool[Any]:
    return Tool.from_schema(
        lambda **arguments: restriction_tool.run_restriction_tool(gate, arguments)[0],
        restriction_tool.TOOL_NAME,
        restriction_tool.TOOL_DESCRIPTION,
        restriction_tool.build_parameter_schema(),
        sequential=True,  # so that it binds the later calls of the same turn
    )


def _to_json(value: object) -> Any:
    """Validated arguments contain paths, URLs and models, but the gate expects JSON values."""
    return to_jsonable_python(value, bytes_mode="base64", fallback=str)


def _convert_messages(history: Sequence[ModelMessage]) -> Iterator[Message]:
    for message in history:
        if isinstance(message, ModelResponse):
            yield Message("agent")
            continue
        role = "host" if any(isinstance(part, ToolReturnPart) for part in message.parts) else "user"
        prompts = (part.content for part in message.parts if isinstance(part, UserPromptPart))
        yield from (Message(role, _extract_text(prompt)) for prompt in prompts)


def _extract_text(content: str | Sequence[UserContent]) -> str:
    items = [content] if isinstance(content, str) else content
    text_items = (item for item in items if isinstance(item, str | TextContent))
    return "\n".join(item if isinstance(item, str) else item.content for item in text_items)
