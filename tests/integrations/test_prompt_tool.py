"""`sayso mcp`, for headless Claude Code."""

import asyncio
import json
import re
import sys

import pytest
from mcp import Client

from sayso.integrations.mcp.prompt_tool import make_server
from tests.support import hooks
from tests.support.claude_cli import run_claude
from tests.support.mock_model import Call


def call_prompt_tool(gate, **arguments):
    async def send_request():
        async with Client(make_server(gate)) as client:
            return await client.call_tool("permission_prompt", arguments)

    (block,) = asyncio.run(send_request()).content
    return json.loads(block.text)


def test_prompt_tool_returns_and_logs_verdicts(fixture, read_audit_log):
    gate = fixture.create_gate(allowed_tools=["Bash(make *)"], disallowed_tools=["Bash(rm *)"])
    call = {"command": "make a", "timeout": 5}
    assert call_prompt_tool(gate, tool_name="Bash", input=call) == {"behavior": "allow", "updatedInput": call}
    denied = call_prompt_tool(gate, tool_name="Bash", input={"command": "rm x"}, tool_use_id="t1")
    assert denied["behavior"] == "deny" and "Bash(rm *)" in denied["message"]
    assert [entry["verdict"] for entry in read_audit_log()] == ["allow", "deny"]


def test_ask_is_denied_with_approval_instructions(fixture):
    gate, call = fixture.create_gate(), {"tool_name": "Bash", "input": {"command": "npm test"}}
    message = call_prompt_tool(gate, **call)["message"]
    assert "sayso rules add allow 'Bash(npm test" in message
    assert hooks.run_sayso(fixture, "approve", re.search(r"sayso approve (\w+)", message)[1]).exit_code == 0
    assert [call_prompt_tool(gate, **call)["behavior"] for _ in range(2)] == ["allow", "deny"]


@pytest.mark.parametrize("arguments", [{}, {"tool_name": "Bash", "tool_input": {}}, {"tool_name": "Bash", "input": {}}])
def test_invalid_arguments_are_denied_with_reason(fixture, arguments):
    reply = call_prompt_tool(fixture.create_gate("bypassPermissions"), **arguments)
    assert reply["behavior"] == "deny" and "needs `" in reply["message"]


def test_real_cli_uses_prompt_tool(fixture):
    rules = ["--allowedTools", "Bash(touch allowed)", "--disallowedTools", "Edit(denied)"]
    servers = {"mcpServers": {"sayso": {"command": sys.executable, "args": ["-m", "sayso", "mcp", *rules]}}}
    args = ["--mcp-config", json.dumps(servers), "--permission-prompt-tool", "mcp__sayso__permission_prompt"]
    calls = [Call("Bash", {"command": f"touch {name}"}) for name in ("allowed", "asked", "denied")]
    allowed, asked, denied = run_claude(fixture, calls, args=args)
    assert (allowed.verdict, asked.verdict, denied.verdict) == ("allow", "deny", "deny")
    assert "sayso approve" in asked.result and "Edit(denied)" in denied.result
    assert [path.name for path in fixture.project.iterdir()] == ["allowed"]
