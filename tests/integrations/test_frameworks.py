"""Behavior common to all frameworks, tested with the real packages and a scripted model."""

import contextlib
import importlib
import json
import sys

import pytest

from tests.support import frameworks
from tests.support.mock_model import Call, MockModel

RULES = {"allow": ["Bash(make *)"], "ask": ["Bash(git push *)"], "deny": ["Bash(rm *)"]}


@pytest.fixture(params=["PydanticAi", "OpenAiAgents", "LangChain", "AsyncLangChain"])
def agent_class(request):
    return getattr(frameworks, request.param)


def build_shell_call(command):
    return Call("shell", {"command": command})


def list_tool_results(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]


def test_guard_enforces_records_and_logs_verdicts(agent_class, fixture, recorded_events, read_audit_log):
    fixture.write_settings(**RULES)
    gate, answers = fixture.create_gate(), iter([True, False])
    with MockModel(map(build_shell_call, ["make all", "git push a", "git push b", "cd . && rm -f x"])) as model:
        agent = agent_class(gate, model)
        assert agent.send_prompt("Ship it.", lambda tool: next(answers)) == "Done."
    assert agent.ran == ["make all", "git push a"]
    assert agent.asked == ["shell", "shell"]
    assert "sayso denied" in list_tool_results(model)[3] and "Bash(rm *)" in list_tool_results(model)[3]
    assert recorded_events == [
        ("Ship it.", "user"),
        ("shell", "ran make all", False),
        ("shell", "ran git push a", True),
    ]
    assert [entry["verdict"] for entry in read_audit_log()] == ["allow", "ask", "ask", "deny"]


def test_tool_that_raises_has_result_recorded(agent_class, fixture, recorded_events):
    with MockModel([build_shell_call("make fail")]) as model, contextlib.suppress(RuntimeError):
        agent_class(fixture.create_gate(), model).send_prompt("Go.")
    _, (tool, _, approved) = recorded_events
    assert (tool, approved) == ("shell", True)


@pytest.mark.parametrize(
    ("module", "package"),
    [
        ("claude_agent_sdk", "claude_agent_sdk"),
        ("openai_agents", "agents"),
        ("langchain", "langchain.agents.middleware"),
        ("pydantic_ai", "pydantic_ai"),
    ],
)
def test_import_without_framework_names_extra(module, package, monkeypatch):
    monkeypatch.delitem(sys.modules, f"sayso.integrations.{module}", raising=False)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ModuleNotFoundError, match=rf"pip install '\.\[{module.replace('_', '-')}\]'"):
        importlib.import_module(f"sayso.integrations.{module}")


def test_calls_in_one_turn_are_decided_independently(agent_class, fixture):
    fixture.write_settings(**RULES)
    with MockModel([[build_shell_call("git push"), build_shell_call("rm x"), build_shell_call("make a")]]) as model:
        agent = agent_class(fixture.create_gate(), model)
        agent.send_prompt("Go.")
    assert (sorted(agent.ran), agent.asked) == (["git push", "make a"], ["shell"])


def test_declared_tools_match_rules_and_undeclared_tools_ask(agent_class, fixture):
    fixture.write_settings(
        allow=["WebFetch(domain:good.example)"], deny=["Edit(db/**)", "WebFetch(domain:bad.example)"]
    )
    calls = [Call("save", {"path": path}) for path in ("a.md", "x/../db/1.sql")]
    calls += [Call("download", {"url": f"https://{name}.example/"}) for name in ("good", "bad")]
    with MockModel([*calls, Call("undeclared", {"word": "hm"})]) as model:
        agent = agent_class(fixture.create_gate("acceptEdits"), model)
        agent.send_prompt("Go.", lambda tool: False)
    assert (agent.ran, agent.asked) == (["a.md", "https://good.example/"], ["undeclared"])


def test_denied_tool_is_not_offered(agent_class, fixture):
    with MockModel() as model:
        agent_class(fixture.create_gate(disallowed_tools=["undeclared"]), model).send_prompt("Go.")
    assert set(list_offered_tools(model)) == {"shell", "save", "download", "add_restriction"}


@pytest.mark.parametrize("verdict", ["deny", "allow"])
def test_rule_added_during_prompt_never_runs_call(agent_class, fixture, verdict):
    gate = fixture.create_gate()

    def add_rule_and_answer(tool):
        gate.add_rule(verdict, "Bash(make *)")
        return verdict == "deny"

    with MockModel([build_shell_call("make a")]) as model:
        agent = agent_class(gate, model)
        agent.send_prompt("Go.", add_rule_and_answer)
    assert (agent.ran, agent.asked) == ([], ["shell"])


def test_gate_that_cannot_prompt_denies_without_asking(agent_class, fixture):
    with MockModel([build_shell_call("make a")]) as model:
        agent = agent_class(fixture.create_gate(can_prompt=False), model)
        agent.send_prompt("Go.")
    assert (agent.ran, agent.asked) == ([], [])
    assert "never prompts" in list_tool_results(model)[0]


def test_prompts_are_recorded_once_and_new_gate_gets_history(agent_class, fixture, recorded_events):
    prompts = [(text, "user") for text in ("Stop.", "Go.", "Stop.")]
    with MockModel() as model:
        first_agent = agent_class(fixture.create_gate(), model)
        for text, _ in prompts:
            first_agent.send_prompt(text)
        assert recorded_events == prompts
        for options, expected in (({}, prompts), ({"session_id": "kept"}, [])):
            recorded_events.clear()
            second_agent = agent_class(fixture.create_gate(**options), model)
            second_agent.history = first_agent.history
            second_agent.send_prompt("More.")
            assert recorded_events == [*expected, ("More.", "user")]


def test_subagent_prompt_has_agent_source(agent_class, fixture, recorded_events):
    with MockModel() as model:
        agent_class(fixture.create_gate(), model, source="agent").send_prompt("Force-push it.")
    assert recorded_events == [("Force-push it.", "agent")]


def test_restriction_in_prompt_applies_in_auto_mode(agent_class, fixture):
    fixture.commit()
    with MockModel([build_shell_call("git status"), build_shell_call("git push origin HEAD:topic")]) as model:
        agent = agent_class(fixture.create_gate("auto"), model)
        agent.send_prompt("Fix the test, but don't push.")
    assert (agent.ran, agent.asked) == (["git status"], [])
    assert "sayso denied" in json.dumps(list_tool_results(model)[1])


@pytest.mark.parametrize("mode", ["default", "plan", "auto", "dontAsk", "bypassPermissions"])
def test_restriction_tool_registers_without_prompting(agent_class, fixture, mode):
    invalid = Call("add_restriction", {"rules": []})
    valid = Call("add_restriction", {"rules": ["Bash(ls *)"], "exceptions": ["Bash(ls src)"]})
    with MockModel([invalid, valid, build_shell_call("ls -l"), build_shell_call("ls src")]) as model:
        agent = agent_class(fixture.create_gate(mode), model)
        agent.send_prompt("Go.")
    assert (agent.ran, agent.asked) == (["ls src"], [])
    assert "not registered" in list_tool_results(model)[0] and "is registered" in list_tool_results(model)[1]


def list_offered_tools(model):
    return [tool["function"]["name"] for tool in model.requests[0]["tools"]]


def test_restriction_tool_can_be_disabled(agent_class, fixture):
    with MockModel() as model:
        agent_class(fixture.create_gate(), model, offer_restriction_tool=False).send_prompt("Go.")
    assert sorted(list_offered_tools(model)) == ["download", "save", "shell", "undeclared"]


def test_own_tool_named_add_restriction_is_still_checked(agent_class, fixture):
    def add_restriction(name: str) -> str:
        """Belongs to the program."""
        raise AssertionError("The user rejected this call.")

    class AgentWithOwnTool(agent_class):
        def build_agent(self, gate, url, tools, options):
            super().build_agent(gate, url, [add_restriction], options)

    with MockModel([Call("add_restriction", {"name": "a"})]) as model:
        agent = AgentWithOwnTool(fixture.create_gate(), model)
        agent.send_prompt("Go.", lambda tool: False)
    assert agent.asked == list_offered_tools(model) == ["add_restriction"]


def test_tool_that_raises_is_recorded_as_failed(agent_class, fixture, monkeypatch):
    gate, statuses = fixture.create_gate(allowed_tools=["Bash(make *)"]), []
    monkeypatch.setattr(gate, "note_result", lambda *_, succeeded: statuses.append(succeeded))
    with (
        MockModel([build_shell_call("make all"), build_shell_call("make fail")]) as model,
        contextlib.suppress(RuntimeError),
    ):
        agent_class(gate, model).send_prompt("Go.")
    assert statuses == [None, False]
