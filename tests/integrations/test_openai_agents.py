"""Behavior specific to the OpenAI Agents SDK."""

import asyncio
import sys

import pytest
from agents import (
    Agent,
    ApplyPatchTool,
    RunConfig,
    RunContextWrapper,
    Runner,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellResult,
    ShellTool,
    ToolExecutionConfig,
    UserError,
    WebSearchTool,
    function_tool,
    handoff,
    set_tracing_disabled,
)
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call

from sayso.integrations.openai_agents import _split_results, guard
from tests.support.clients import ROOT


@pytest.fixture
def gate(fixture):
    set_tracing_disabled(True)
    fixture.write_settings(
        allow=["Bash(make *)", "Edit(src/**)"], ask=["Bash(git push *)"], deny=["Bash(rm *)", "Edit(db/**)"]
    )
    gate = fixture.create_gate()
    gate.declare_tool("sh", shell="command")
    return gate


def build_model(*items):
    return ScriptedModel([[item] for item in (*items, assistant_message("Done."))])


def build_shell_calls(*texts):
    return [function_call("sh", {"command": text}, call_id=f"c{index}") for index, text in enumerate(texts)]


def build_hosted_calls(kind, field, values):
    call = {"type": kind, "status": "completed"}
    return [call | {"id": f"i{index}", "call_id": f"c{index}", field: value} for index, value in enumerate(values)]


def build_shell_tool(executed, **options):
    def run_command(command: str) -> str:
        executed.append(command)
        return "ok"

    return function_tool(run_command, name_override="sh", **options)


def run_agent(agent, config=None, **approval):
    """Approve every ask. Return the number of asks, and all input to the model."""
    result, ask_count = Runner.run_sync(agent, "Go.", run_config=config), 0
    while result.interruptions:
        state = result.to_state()
        for call in result.interruptions:
            ask_count += 1
            state.approve(call, **approval)
        result = Runner.run_sync(agent, state, run_config=config)
    return ask_count, str(result.to_input_list())


def test_shell_tool_is_checked_as_bash(gate):
    executed = []
    batches = [["make a"], ["make b", "git push"], ["echo '", "rm x", "echo '"]]
    calls = build_hosted_calls("shell_call", "action", [{"commands": batch} for batch in batches])
    tool = ShellTool(executor=lambda request: executed.append(request.data.action.commands) or "ok")
    ask_count, model_input = run_agent(guard(Agent("a", model=build_model(*calls), tools=[tool]), gate))
    assert (executed, ask_count) == (batches[:2], 1)
    assert "Bash(rm *)" in model_input


def test_patch_tool_is_checked_per_file(gate):
    changed_paths = []

    class Editor:
        def create_file(self, operation):
            changed_paths.append(operation.path)

        update_file = delete_file = create_file

    operations = [
        {"type": "create_file", "path": "src/a.py", "diff": "+1"},
        {"type": "update_file", "path": "README", "diff": "@@\n-1\n+2"},
        {"type": "delete_file", "path": "db/1.sql"},
        {"type": "create_file", "path": "src/a\n/../../db/2.sql", "diff": "+1"},
    ]
    calls = build_hosted_calls("apply_patch_call", "operation", operations)
    ask_count, model_input = run_agent(
        guard(Agent("a", model=build_model(*calls), tools=[ApplyPatchTool(Editor())]), gate)
    )
    assert (changed_paths, ask_count) == (["src/a.py", "README"], 1)
    assert model_input.count("sayso denied") == 2


def test_always_approve_does_not_override_rules(gate):
    executed = []
    model = build_model(*build_shell_calls("npm ci", "npm test", "git push", "rm x"))
    ask_count, _ = run_agent(
        guard(Agent("a", model=model, tools=[build_shell_tool(executed)]), gate), always_approve=True
    )
    assert (executed, ask_count) == (["npm ci", "npm test"], 1)


def test_tool_needs_approval_setting_is_preserved(gate):
    executed = []
    model = build_model(*build_shell_calls("make a", "rm x"))
    ask_count, _ = run_agent(
        guard(Agent("a", model=model, tools=[build_shell_tool(executed, needs_approval=True)]), gate)
    )
    assert (executed, ask_count) == (["make a"], 1)


def test_pre_approval_guardrails_still_prompt_and_deny(gate):
    executed = []
    config = RunConfig(tool_execution=ToolExecutionConfig(pre_approval_tool_input_guardrails=True))
    ask_count, _ = run_agent(
        guard(
            Agent("a", model=build_model(*build_shell_calls("git push", "rm x")), tools=[build_shell_tool(executed)]),
            gate,
        ),
        config,
    )
    assert (executed, ask_count) == (["git push"], 1)


def test_call_that_skips_approval_check_is_still_denied(gate):
    executed = []

    @function_tool(name_override="sh", strict_mode=False)
    def run_with_default(command: str, seconds: int = 5) -> str:
        executed.append(command)
        return "ok"

    run_agent(
        guard(Agent("a", model=build_model(*build_shell_calls("rm x", "make a")), tools=[run_with_default]), gate)
    )
    assert executed == ["make a"]


@pytest.mark.parametrize("wrap", [lambda agent, gate: agent, lambda agent, gate: handoff(guard(agent, gate))])
def test_handoffs_are_guarded(gate, wrap):
    executed = []
    model = build_model(function_call("transfer_to_b", {}, call_id="h"), *build_shell_calls("rm x", "git push"))
    first, second = (Agent(name, model=model, tools=[build_shell_tool(executed)]) for name in "ab")
    first.handoffs = [wrap(second, gate)]
    second.handoffs = [first]
    assert (run_agent(guard(first, gate))[0], executed) == (1, ["git push"])
    assert first.tools[0].needs_approval is False


def test_handoff_to_unguarded_agent_raises(gate):
    model = build_model(function_call("transfer_to_b", {}, call_id="h"))
    with pytest.raises(UserError, match="b is not guarded"):
        run_agent(guard(Agent("a", model=model, handoffs=[handoff(Agent("b", model=model))]), gate))


def test_agent_as_tool_prompt_has_host_source(gate, recorded_events):
    inner = guard(Agent("b", model=build_model()), gate).as_tool("helper", "Helps.")
    model = build_model(function_call("helper", {"input": "Force-push it."}, call_id="c"))
    run_agent(guard(Agent("a", model=model, tools=[inner]), gate))
    assert recorded_events[:2] == [("Go.", "user"), ("Force-push it.", "host")]


def test_listed_mcp_tools_are_checked(gate, fixture):
    gate.add_rule("allow", "wipe")
    program = {"command": sys.executable, "args": [str(ROOT / "tests/support/notes_server.py")], "cwd": fixture.project}
    model = build_model(function_call("wipe", {}, call_id="c0"), function_call("write", {}, call_id="c1"))

    async def run_with_server():
        async with MCPServerStdio(program, client_session_timeout_seconds=120) as server:
            tools = await Agent("a", mcp_servers=[server]).get_mcp_tools(RunContextWrapper(None))
            return await Runner.run(guard(Agent("a", model=model, tools=tools), gate), "Go.")

    assert [call.name for call in asyncio.run(run_with_server()).interruptions] == ["write"]
    assert (fixture.project / "ran").read_text() == "wipe\n"


@pytest.mark.parametrize("options", [{"tools": [WebSearchTool()]}, {"mcp_servers": [MCPServerStdio({"command": "x"})]}])
def test_guard_with_unsupported_tool_raises(gate, options):
    with pytest.raises(UserError, match="sayso cannot check"):
        guard(Agent("a", **options), gate)


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ([("exit", 0), ("exit", 1)], [True, False]),
        ([("timeout", None), ("exit", None)], [False, None]),
        ([("exit", 2)], [False, False]),
    ],
)
def test_shell_result_gives_each_command_its_status(outcomes, expected):
    result = ShellResult([ShellCommandOutput(outcome=ShellCallOutcome(*outcome)) for outcome in outcomes])
    assert [succeeded for _, succeeded in _split_results(result, call_count=2)] == expected


def test_guarding_twice_adds_one_unchecked_restriction_tool(fixture):
    gate = fixture.create_gate()
    (tool,) = guard(guard(Agent("Coder"), gate), gate).tools
    assert (tool.name, tool.needs_approval) == ("add_restriction", False)
