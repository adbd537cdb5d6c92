"""`sayso mcp proxy`, as a process between the official client and a real server, and at the message level."""

import asyncio
import json
import re
import subprocess
import sys

import anyio
import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters

from sayso.integrations.mcp.catalog import Catalog
from sayso.integrations.mcp.peer import Peer
from sayso.integrations.mcp.proxy import Proxy
from tests.support import hooks
from tests.support.claude_cli import run_claude
from tests.support.clients import ROOT
from tests.support.mock_model import Call

PROXY = [sys.executable, "-m", "sayso", "mcp", "proxy"]
SERVER = [sys.executable, str(ROOT / "tests/support/notes_server.py")]
APPROVAL = {"action": "accept", "content": {"allow": True}}


@pytest.fixture(autouse=True)
def policy(fixture):
    fixture.write_settings(
        "user", allow=["mcp__notes__read", "mcp__notes__pay"], deny=["mcp__notes__wipe", "Read(.env)"]
    )


def connect_client(fixture, **options):
    env = {"HOME": str(fixture.home), "NOTES_COLOUR": "green"}
    program = StdioServerParameters(command=PROXY[0], args=[*PROXY[1:], "--", *SERVER], env=env, cwd=fixture.project)
    return Client(program, **options)


def list_executed_tools(fixture):
    return (fixture.project / "ran").read_text().splitlines()


@pytest.mark.parametrize("protocol", ["legacy", "2026-07-28"])
def test_proxy_with_eliciting_client_enforces_verdicts(fixture, protocol, read_audit_log):
    fixture.write({".env": "KEY=1"})
    questions, progress = [], []

    async def answer_elicitation(context, params):
        questions.append(params.message)
        return types.ElicitResult(
            **({"action": "decline"} if re.search(r"nonsense|\.env", params.message) else APPROVAL)
        )

    async def record_progress(completed, total, message):
        progress.append(completed)

    async def run_client():
        async with connect_client(fixture, mode=protocol, elicitation_callback=answer_elicitation) as client:
            await client.call_tool("pay")  # before any listing
            assert "mcp__notes__wipe" in (await client.call_tool("wipe")).content[0].text
            assert {tool.name for tool in (await client.list_tools()).tools} == {"read", "write", "pay", "rename"}
            assert (await client.call_tool("read", {"path": "a"}, progress_callback=record_progress)).content[
                0
            ].text == "read ran"
            assert (await client.call_tool("read", {"path": ".env"})).is_error
            assert not (await client.call_tool("write", {"text": "sense"})).is_error
            assert (await client.call_tool("write", {"text": "nonsense"})).is_error
            assert (await client.read_resource("notes://colour")).contents[0].text == "green"

    asyncio.run(run_client())
    assert (list_executed_tools(fixture), progress, len(questions)) == (["pay", "read", "write"], [1], 4)
    assert "needs the user" in questions[0] and '"text": "sense"' in questions[2]
    assert [entry["verdict"] for entry in read_audit_log()] == ["ask", "deny", "allow", "ask", "ask", "ask"]


def test_server_elicitation_needs_no_second_approval(fixture):
    questions = []

    async def answer_elicitation(context, params):
        questions.append(params.message.partition("\n")[0])
        return types.ElicitResult(**APPROVAL)

    async def run_client():
        async with connect_client(fixture, elicitation_callback=answer_elicitation) as client:
            await client.call_tool("rename")

    asyncio.run(run_client())
    assert (questions, list_executed_tools(fixture)) == (["Allow mcp__notes__rename?", "Really?"], ["rename second"])


def test_client_without_elicitation_gets_approval_instructions(fixture):
    async def run_client():
        async with connect_client(fixture) as client:
            advice = (await client.call_tool("write")).content[0].text
            assert "sayso rules add allow mcp__notes__write" in advice
            assert hooks.run_sayso(fixture, "approve", re.search(r"sayso approve (\w+)", advice)[1]).exit_code == 0
            assert [(await client.call_tool("write")).is_error for _ in range(2)] == [False, True]
            fixture.write_settings("user", allow=["mcp__notes"])
            assert [(await client.call_tool(tool)).is_error for tool in ("wipe", "pay")] == [False, True]

    asyncio.run(run_client())
    assert list_executed_tools(fixture) == ["write", "wipe"]


def test_real_cli_works_through_proxy(fixture):
    fixture.write_settings("user", allow=["mcp__notes"])
    args = [*PROXY[1:], "--disallowedTools", "mcp__notes__wipe", "--", *SERVER]
    config = json.dumps({"mcpServers": {"notes": {"command": PROXY[0], "args": args}}})
    calls = [Call("mcp__notes__read", {"path": "a"}), Call("mcp__notes__wipe", {})]
    read, wipe = run_claude(fixture, calls, args=["--mcp-config", config])
    assert "read ran" in read.result and "No such tool" in wipe.result
    assert list_executed_tools(fixture) == ["read"]


def build_call(request_id, name, **params):
    return {"jsonrpc": "2.0", "id": request_id, "method": "tools/call", "params": {"name": name, **params}}


def test_proxy_drops_invalid_lines_and_drains_replies_after_eof(fixture):
    initialize_params = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    messages = [
        {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": initialize_params},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        [build_call(2, "wipe")],
        {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "wipe"}},
        build_call(3, ["wipe"]),
        build_call(4, "read", arguments="x"),
        build_call(5, "write", arguments={"text": "x" * 2_000_000}),
    ]
    lines = b"\xff not json\n" + "".join(json.dumps(message) + "\n" for message in messages).encode()
    argv = [*PROXY, "--name", "my.notes", "--allowedTools", "mcp__my_notes__write", "--", *SERVER]
    process = subprocess.run(argv, input=lines, cwd=fixture.project, capture_output=True, timeout=120)
    replies = {reply["id"]: reply for reply in map(json.loads, process.stdout.splitlines())}
    assert [replies[request_id]["result"]["isError"] for request_id in (3, 4, 5)] == [True, True, False]
    assert (process.returncode, list_executed_tools(fixture)) == (0, ["write"])


@pytest.mark.parametrize(("server", "error_text"), [("true", "has ended"), ("./missing", "cannot be started")])
def test_proxy_exits_with_server(fixture, server, error_text):
    with subprocess.Popen(
        [*PROXY, server], stdin=subprocess.PIPE, stderr=subprocess.PIPE, cwd=fixture.project
    ) as proxy:
        assert proxy.wait(120) == 1
        assert error_text in proxy.stderr.read().decode()


class Endpoint:
    """The test's end of one of the proxy's connections."""

    def __init__(self):
        (to_proxy, from_test), (to_test, from_proxy) = (anyio.create_memory_object_stream(20) for _ in range(2))
        self.peer, self._test_peer = Peer(from_test, to_test), Peer(from_proxy, to_proxy)

    async def send_message(self, message):
        await self._test_peer.send_message(types.jsonrpc_message_adapter.validate_python({"jsonrpc": "2.0", **message}))

    async def receive_message(self):
        return (await anext(self._test_peer.iter_messages())).model_dump(exclude_unset=True)

    async def answer_request(self, method, **reply):
        request = await self.receive_message()
        assert request["method"] == method
        await self.send_message({"id": request["id"], **reply})
        return request


def run_exchange(fixture, run_script):
    """Run `run_script(client, server)` after a handshake in which the client declares elicitation support."""

    async def run_proxy():
        client, server = Endpoint(), Endpoint()
        proxy = Proxy(fixture.create_gate(), client.peer, server.peer, Catalog(server.peer, "notes", ""))
        async with asyncio.timeout(120), anyio.create_task_group() as tasks:
            tasks.start_soon(proxy.relay_messages)
            await client.send_message(
                {"id": 0, "method": "initialize", "params": {"capabilities": {"elicitation": {}}}}
            )
            await server.answer_request("initialize", result={})
            await client.receive_message()
            await run_script(client, server)
            await client.send_message({"id": "last", "method": "x/unknown", "params": {"a": None}})
            assert await server.receive_message() == {
                "jsonrpc": "2.0",
                "id": "last",
                "method": "x/unknown",
                "params": {"a": None},
            }
            tasks.cancel_scope.cancel()

    asyncio.run(run_proxy())


def build_tool_list(name, needs_user=None):
    return {"tools": [{"name": name, "_meta": {"anthropic/requiresUserInteraction": needs_user}}]}


@pytest.mark.parametrize(
    "reply",
    [
        {"result": {"action": "accept"}},
        {"result": {"action": "accept", "content": {"allow": "no"}}},
        {"result": {"action": "cancel", "content": {"allow": True}}},
        {"error": {"code": -32601, "message": "Unknown."}},
    ],
)
def test_elicitation_without_explicit_approval_denies(fixture, reply):
    async def run_script(client, server):
        await client.send_message(build_call(1, "write"))
        await server.answer_request("tools/list", result=build_tool_list("write"))
        await client.answer_request("elicitation/create", **reply)
        assert (await client.receive_message())["result"]["isError"]

    run_exchange(fixture, run_script)


def test_call_cancelled_during_elicitation_is_not_forwarded(fixture):
    async def run_script(client, server):
        await client.send_message(build_call(1, "write"))
        await server.answer_request("tools/list", result=build_tool_list("write"))
        question = await client.receive_message()
        await client.send_message({"method": "notifications/cancelled", "params": {"requestId": 1}})
        assert (await client.receive_message())["params"] == {"requestId": question["id"]}
        await client.send_message({"id": question["id"], "result": APPROVAL})
        assert (await server.receive_message())["method"] == "notifications/cancelled"

    run_exchange(fixture, run_script)


def test_user_interaction_flag_is_read_from_all_pages_and_after_list_change(fixture):
    async def run_script(client, server):
        await client.send_message(build_call(1, "pay"))
        await server.answer_request("tools/list", result=build_tool_list("other") | {"nextCursor": "2"})
        assert (await server.answer_request("tools/list", result=build_tool_list("pay", "true")))["params"] == {
            "cursor": "2"
        }
        await server.answer_request("tools/call", result={"content": []})
        assert (await client.receive_message())["id"] == 1
        for reply in ({"result": build_tool_list("pay", True)}, {"error": {"code": -32603, "message": "Broken."}}):
            await server.send_message({"method": "notifications/tools/list_changed"})
            await client.receive_message()
            await client.send_message(build_call(2, "pay"))
            await server.answer_request("tools/list", **reply)
            await client.answer_request("elicitation/create", result={"action": "decline"})
            assert (await client.receive_message())["result"]["isError"]

    run_exchange(fixture, run_script)


def test_approval_is_valid_for_one_identical_retry(fixture):
    meta = {types.PROTOCOL_VERSION_META_KEY: "2026-07-28", types.CLIENT_CAPABILITIES_META_KEY: {"elicitation": {}}}

    async def run_script(client, server):
        await client.send_message(build_call(1, "write", _meta=meta))
        await server.answer_request("tools/list", result=build_tool_list("write"))
        input_request = (await client.receive_message())["result"]
        retry = {
            "requestState": input_request["requestState"],
            "inputResponses": dict.fromkeys(input_request["inputRequests"], APPROVAL),
        }
        await client.send_message(build_call(2, "write", _meta=meta, arguments={"text": "other"}, **retry))
        assert (await client.receive_message())["result"]["resultType"] == "input_required"
        await client.send_message(build_call(3, "write", _meta=meta, **retry))
        assert (await server.answer_request("tools/call", result={}))["params"] == {"name": "write", "_meta": meta}
        await client.receive_message()
        await client.send_message(build_call(4, "write", _meta=meta, **retry))
        assert (await client.receive_message())["result"]["resultType"] == "input_required"

    run_exchange(fixture, run_script)
