"""LangChain and LangGraph: `create_agent(model, tools, middleware=[Guard(gate)])`. An ask becomes an interrupt."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from sayso.gate import Gate
from sayso.hosts.approval_store import compute_fingerprint
from sayso.integrations import require_extra, restriction_tool
from sayso.integrations.bridge import Bridge, Message, format_denial
from sayso.model import ToolCall, Verdict

with require_extra("langchain"):
    from langchain.agents.middleware import (
        AgentMiddleware,
        AgentState,
        HumanInTheLoopMiddleware,
        InterruptOnConfig,
        ModelRequest,
        ModelResponse,
        ToolCallRequest,
    )
    from langchain_core.messages import BaseMessage, ToolMessage
    from langchain_core.tools import BaseTool, StructuredTool
    from langgraph.errors import GraphBubbleUp
    from langgraph.runtime import Runtime
    from langgraph.types import Command

Result = ToolMessage | Command[Any]

_ROLES = {"human": "user", "ai": "agent", "tool": "tool"}


class Guard(AgentMiddleware[Any, Any]):
    """Checks all of an agent's tool calls with a gate. List it last, so that it sees each call's final form.

    Pass `source="agent"` if another agent writes the prompts. In a graph of your own, pass `wrap_tool_call` and
    `awrap_tool_call` to the `ToolNode`, and call `hear` where a run starts.
    """

    def __init__(self, gate: Gate, *, source: str = "user", offer_restriction_tool: bool = True) -> None:
        super().__init__()
        self._bridge = Bridge(gate, "langchain", source)
        self.tools = [_create_restriction_tool(gate)] if offer_restriction_tool else []

    def hear(self, messages: Sequence[BaseMessage]) -> None:
        """Record the user's prompts among `messages`."""
        self._bridge.record_prompts([_convert_message(message) for message in messages if message.type in _ROLES])

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        self.hear(state["messages"])

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._remove_hidden_tools(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(self._remove_hidden_tools(request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]) -> Result:
        if self._is_restriction_call(request):
            return handler(request)
        interceptor = self._check_call(request)
        if isinstance(interceptor, ToolMessage):
            return interceptor
        was_asked = interceptor is not None

        def run_call(request: ToolCallRequest) -> Result:
            with self._record_failures(request, was_asked):
                denial = self._recheck_call(request) if was_asked else None
                return denial or self._record_result(request, handler(request), was_asked)

        return interceptor.wrap_tool_call(request, run_call) if interceptor else run_call(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        if self._is_restriction_call(request):
            return await handler(request)
        interceptor = await asyncio.to_thread(self._check_call, request)
        if isinstance(interceptor, ToolMessage):
            return interceptor
        was_asked = interceptor is not None

        async def run_call(request: ToolCallRequest) -> Result:
            denial = await asyncio.to_thread(self._recheck_call, request) if was_asked else None
            with self._record_failures(request, was_asked):
                record_result = partial(self._record_result, request, approved=was_asked)
                return denial or await asyncio.to_thread(record_result, await handler(request))

        return await (interceptor.awrap_tool_call(request, run_call) if interceptor else run_call(request))

    def _is_restriction_call(self, request: ToolCallRequest) -> bool:
        """Compare by identity, because a tool of the agent's own with the same name must still be checked."""
        return any(request.tool is tool and not self._bridge.gate.hides(tool.name) for tool in self.tools)

    def _check_call(self, request: ToolCallRequest) -> ToolMessage | HumanInTheLoopMiddleware[Any, Any, Any] | None:
        """Return a denial, the middleware that prompts the user, or None if the call may run."""
        call, gate = self._build_call(request), self._bridge.gate
        prompt_id = f"{request.tool_call['id']} {compute_fingerprint(self._bridge.host, [call])}"
        # A resumed call is checked again. A new decision could allow it, which would ignore the user's rejection.
        if gate.was_asked(prompt_id):
            decision = gate.preview(call.tool, call.input)
        else:
            decision = self._bridge.decide_call(call)
            if decision.verdict is not Verdict.ASK:
                return None if decision else _build_denial(request, format_denial(decision))
            gate.record_asked_call(prompt_id)
        config = InterruptOnConfig(allowed_decisions=["approve", "edit", "reject"], description=decision.reason)
        return HumanInTheLoopMiddleware({call.tool: config}, interrupt_mode="per_call")

    def _recheck_call(self, request: ToolCallRequest) -> ToolMessage | None:
        reason = self._bridge.recheck_approved_call(self._build_call(request))
        return _build_denial(request, reason) if reason else None

    def _record_result(self, request: ToolCallRequest, result: Result, approved: bool) -> Result:
        output = result.content if isinstance(result, ToolMessage) else str(result.update)
        # A tool that returns normally may still report a non-zero exit status in its text.
        has_failed = isinstance(result, ToolMessage) and result.status == "error"
        self._bridge.record_result(self._build_call(request), output, approved, succeeded=False if has_failed else None)
        return result

    def _record_failures(self, request: ToolCallRequest, approved: bool) -> AbstractContextManager[None]:
        return self._bridge.record_failures(self._build_call(request), approved, interrupt_types=(GraphBubbleUp,))

    def _build_call(self, request: ToolCallRequest) -> ToolCall:
        return self._bridge.build_call(request.tool_call["name"], request.tool_call["args"])

    def _remove_hidden_tools(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        gate = self._bridge.gate
        tools = [tool for tool in request.tools if not (isinstance(tool, BaseTool) and gate.hides(tool.name))]
        return request.override(tools=tools)


def _create_restriction_tool(gate: Gate) -> BaseTool:
    return StructuredTool(
        name=restriction_tool.TOOL_NAME,
        description=restriction_tool.TOOL_DESCRIPTION,
        args_schema=restriction_tool.build_parameter_schema(),
        func=lambda **arguments: restriction_tool.run_restriction_tool(gate, arguments)[0],
    )


def _convert_message(message: BaseMessage) -> Message:
    role = _ROLES[message.type]
    # LangChain marks the summaries and notifications that it inserts as user messages.
    return Message("host" if role == "user" and "lc_source" in message.additional_kwargs else role, message.text)


def _build_denial(request: ToolCallRequest, reason: str) -> ToolMessage:
    return ToolMessage(reason, name=request.tool_call["name"], tool_call_id=request.tool_call["id"], status="error")
