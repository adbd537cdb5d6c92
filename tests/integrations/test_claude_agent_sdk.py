"""The Claude Agent SDK, which drives the real CLI in a sandbox. The example's test covers the plain case."""

import asyncio

import pytest
from claude_agent_sdk import ClaudeAgentOptions, HookMatcher, ToolPermissionContext, query

from sayso import Gate, Mode
from sayso.integrations.claude_agent_sdk import can_use_tool, guard, hooks
from sayso.interaction import Answer
from tests.support import hooks as payloads
from tests.support.clients import find_client, run_confined
from tests.support.mock_model import Call, MockModel


def run_conversation(cli, mode, cli_mode, prompt, commands):
    """Approve every prompt. Return the commands that prompted, and the messages sent to the model."""
    asked_commands = []

    async def consume_query(options):
        async for _ in query(prompt=prompt, options=options):
            pass

    calls = [Call("Bash", {"command": entry}) if isinstance(entry, str) else entry for entry in commands]
    with MockModel(calls, agent=True) as model:
        env = {"ANTHROPIC_API_KEY": "made-up", "ANTHROPIC_BASE_URL": model.url}
        env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        options = ClaudeAgentOptions(cli_path=cli, env=env, permission_mode=cli_mode)
        gate = Gate(".", mode, settings={"permissions": {"ask": ["Bash(touch asked)"], "deny": ["Edit(denied)"]}})
        asyncio.run(
            consume_query(guard(options, gate, lambda request: not asked_commands.append(request.input.get("command"))))
        )
    return asked_commands, str([request["messages"] for request in model.requests])


def test_gate_applies_when_cli_is_in_bypass_mode(fixture):
    commands = ["touch plain", "touch asked", "touch denied"]
    asked_commands, model_input = run_confined(
        fixture, run_conversation, find_client("claude"), "default", "bypassPermissions", "Go.", commands
    )
    assert asked_commands == ["touch asked"] and "Edit(denied)" in model_input
    assert {path.name for path in fixture.project.iterdir()} == {"plain", "asked"}


def test_auto_mode_enforces_restriction_from_prompt(fixture):
    fixture.commit()
    script = ("Fix it, but don't push.", ["touch plain", "git push origin HEAD:topic"])
    asked_commands, model_input = run_confined(
        fixture, run_conversation, find_client("claude"), "auto", "default", *script
    )
    assert asked_commands == [] and (fixture.project / "plain").exists()
    assert "sayso (auto mode)" in model_input


def invoke_callback(callback, command):
    return asyncio.run(callback("Bash", {"command": command}, ToolPermissionContext(tool_use_id="t1")))


def test_can_use_tool_without_hook_applies_rules_and_approver(fixture):
    gate = fixture.create_gate(allowed_tools=["Bash(make *)"], disallowed_tools=["Bash(rm *)"])
    callback = can_use_tool(gate, lambda request: request.input["command"] == "npm ci")
    replies = [invoke_callback(callback, command) for command in ("make a", "npm ci", "npm test", "rm x")]
    assert [reply.behavior for reply in replies] == ["allow", "allow", "deny", "deny"]
    assert "Bash(rm *)" in replies[3].message and gate.was_asked("t1")


def test_prompt_after_hook_always_needs_approver(fixture):
    assert invoke_callback(guard(ClaudeAgentOptions(), fixture.create_gate()).can_use_tool, "ls").behavior == "deny"
    assert (
        invoke_callback(guard(ClaudeAgentOptions(), fixture.create_gate(), lambda _: True).can_use_tool, "ls").behavior
        == "allow"
    )


def test_saved_rule_applies_in_hook(fixture):
    options = guard(
        ClaudeAgentOptions(), fixture.create_gate(), lambda ask: Answer(True, rules=ask.rules, scope="session")
    )
    invoke_callback(options.can_use_tool, "npm test")
    reply = asyncio.run(
        options.hooks["PreToolUse"][0].hooks[0](payloads.build_shell_payload("claude", fixture.project, "npm test"))
    )
    assert payloads.read_reply("claude", reply)[0] == "allow"


def test_guard_keeps_existing_hooks_and_callback(fixture):
    original_options = ClaudeAgentOptions(hooks={"PreToolUse": [HookMatcher("Bash")]}, can_use_tool=print)
    options = guard(original_options, fixture.create_gate())
    assert [matcher.matcher for matcher in options.hooks["PreToolUse"]] == ["Bash", None]
    assert options.can_use_tool is print and len(original_options.hooks["PreToolUse"]) == 1


@pytest.mark.parametrize("payload", [None, {}, {"hook_event_name": "PreToolUse", "tool_name": 1}])
def test_invalid_payload_is_denied(fixture, payload):
    reply = asyncio.run(hooks(fixture.create_gate())["PreToolUse"][0].hooks[0](payload, None, {}))
    assert payloads.read_reply("claude", reply)[0] == "deny"


def test_hook_restores_gate_mode(fixture):
    gate = fixture.create_gate()
    payload = payloads.build_shell_payload("claude", fixture.project, "make") | {"permission_mode": "bypassPermissions"}
    assert asyncio.run(hooks(gate)["PreToolUse"][0].hooks[0](payload, None, {})) == {}
    assert gate.mode is Mode.MANUAL


@pytest.mark.parametrize("cli_mode", ["default", "plan", "dontAsk"])
def test_restriction_tool_registers_without_prompting(fixture, cli_mode):
    calls = [Call("mcp__sayso-restrictions__add_restriction", {"rules": ["Bash(ls *)"]}), "ls -l"]
    asked_commands, messages = run_confined(
        fixture, run_conversation, find_client("claude"), "default", cli_mode, "Go.", calls
    )
    assert asked_commands == []
    assert "sayso restrictions add RULE" in messages
    assert "is registered for this session" in messages and "hook error: sayso" in messages
