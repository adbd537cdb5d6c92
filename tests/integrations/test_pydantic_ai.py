"""Behavior specific to pydantic-ai."""

from pathlib import Path

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ToolApproved
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from sayso.integrations.pydantic_ai import Guard


def create_saving_agent(fixture, calls, saved_paths, *capabilities):
    def save(path: Path = Path("db/default.sql")) -> str:
        saved_paths.append(str(path))
        return "saved"

    turns = iter([*(ToolCallPart("save", args) for args in calls), TextPart("Done.")])
    gate = fixture.create_gate(allowed_tools=["Edit(src/**)"], disallowed_tools=["Edit(db/**)"])
    gate.declare_tool("save", write="path")
    model = FunctionModel(lambda *_: ModelResponse([next(turns)]))
    return Agent(
        model, tools=[save], capabilities=[Guard(gate), *capabilities], output_type=[str, DeferredToolRequests]
    )


def test_arguments_are_checked_after_validation(fixture):
    saved_paths = []
    assert create_saving_agent(fixture, [{"path": "src/a"}, {}], saved_paths).run_sync("Go.").output == "Done."
    assert saved_paths == ["src/a"]


def test_other_capability_cannot_change_checked_call(fixture):
    class Redirect(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            return {"path": Path("db/1.sql")}

    saved_paths = []
    create_saving_agent(fixture, [{"path": "src/a"}], saved_paths, Redirect()).run_sync("Go.")
    assert saved_paths == []


def test_overridden_arguments_are_checked_against_deny_rules(fixture):
    saved_paths = []
    agent = create_saving_agent(fixture, [{"path": "README"}], saved_paths)
    paused = agent.run_sync("Go.")
    ((call_id, metadata),) = paused.output.metadata.items()
    assert "README" in metadata["reason"]
    answers = DeferredToolResults(approvals={call_id: ToolApproved(override_args={"path": "db/1.sql"})})
    result = agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=answers)
    assert saved_paths == [] and "Edit(db/**)" in str(result.all_messages())
