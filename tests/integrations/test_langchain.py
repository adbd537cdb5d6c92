"""Behavior specific to LangChain and LangGraph."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from sayso.integrations.langchain import Guard
from tests.support.frameworks import LangChain
from tests.support.mock_model import Call, MockModel


@pytest.mark.parametrize(("edited", "expected_commands"), [("make b", ["make b"]), ("rm x", [])])
def test_edited_call_is_checked_against_deny_rules(fixture, edited, expected_commands):
    edit = {"type": "edit", "edited_action": {"name": "shell", "args": {"command": edited}}}
    with MockModel([Call("shell", {"command": "make a"})]) as model:
        agent = LangChain(fixture.create_gate(disallowed_tools=["Bash(rm *)"]), model)
        agent.send_prompt("Go.", lambda tool: edit)
    assert agent.ran == expected_commands


def test_guard_in_custom_graph_enforces_verdicts(fixture):
    def Bash(command: str) -> str:
        """Runs a command."""
        return f"ran {command}"

    guard = Guard(fixture.create_gate(disallowed_tools=["Bash(rm *)"]))
    builder = StateGraph(MessagesState).add_node("tools", ToolNode([Bash], wrap_tool_call=guard.wrap_tool_call))
    graph, thread = builder.add_edge(START, "tools").compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    calls = [{"name": "Bash", "args": {"command": text}, "id": text} for text in ("ls", "make", "rm x")]
    (ask,) = graph.invoke({"messages": [AIMessage("", tool_calls=calls)]}, thread)["__interrupt__"]
    assert ask.value["args"] == {"command": "make"}
    _, ls_result, make_result, rm_result = graph.invoke(Command(resume={"type": "approve"}), thread)["messages"]
    assert (ls_result.text, make_result.text, rm_result.status) == ("ran ls", "ran make", "error")


def test_inserted_messages_have_host_source(fixture, recorded_events):
    summary = HumanMessage("Summary.", additional_kwargs={"lc_source": "summarization"})
    attached = [AIMessage(""), ToolMessage("", tool_call_id="1"), HumanMessage("Page."), AIMessage("")]
    Guard(fixture.create_gate()).hear([summary, *attached, HumanMessage([{"type": "text", "text": "Mine."}])])
    assert recorded_events == [("Summary.", "host"), ("Page.", "host"), ("Mine.", "user")]
