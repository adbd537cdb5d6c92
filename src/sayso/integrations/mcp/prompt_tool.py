"""The tool that `claude -p --permission-prompt-tool` calls in place of prompting the user."""

import asyncio
import json
from typing import Any

import mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from sayso.display import format_excerpt
from sayso.gate import Gate
from sayso.integrations.bridge import Bridge, format_denial
from sayso.integrations.unattended import request_deferred_approval
from sayso.model import Verdict

TOOL = types.Tool(
    name="permission_prompt",
    description="Answers Claude Code's permission prompts from sayso's policy. It runs nothing.",
    input_schema={
        "type": "object",
        "properties": {"tool_name": {"type": "string"}, "input": {"type": "object"}, "tool_use_id": {"type": "string"}},
        "required": ["tool_name", "input"],
    },
)


def make_server(gate: Gate) -> Server[Any]:
    bridge = Bridge(gate, "prompt-tool")

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[TOOL])

    async def call_tool(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            reply = await asyncio.to_thread(_handle_call, bridge, params.name, params.arguments or {})
        except Exception as error:
            reply = _build_denial(f"sayso could not check this call: it failed with {error!r}.")
        return types.CallToolResult(content=[types.TextContent(text=json.dumps(reply))])

    return Server("sayso", on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_prompt_tool(gate: Gate) -> None:
    server = make_server(gate)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _handle_call(bridge: Bridge, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if name != TOOL.name:
        return _build_denial(f"sayso has no tool {format_excerpt(name)}.")
    tool, input = arguments.get("tool_name"), arguments.get("input")
    if not isinstance(tool, str) or not isinstance(input, dict):
        return _build_denial("sayso could not check this call: it needs `tool_name` (string) and `input` (object).")
    decision = bridge.decide_call(bridge.build_call(tool, input))
    if decision.verdict is Verdict.DENY:
        return _build_denial(format_denial(decision))
    if decision.verdict is Verdict.ASK:
        if advice := request_deferred_approval(bridge, decision):
            return _build_denial(advice)
        # This tool never receives the result, and recording the approval ends auto mode's pause.
        bridge.record_result(decision.call, "", approved=True)
    return {"behavior": "allow", "updatedInput": input}


def _build_denial(message: str) -> dict[str, Any]:
    return {"behavior": "deny", "message": message}
