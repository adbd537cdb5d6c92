"""The tool base class, and the Agent and ExitPlanMode tools. Names and fields match Claude Code's, for the gate."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from sayso.agent.session import Session
from sayso.interaction.edits import resolve_input_path
from sayso.model import Decision
from sayso.sandbox import Sandbox


class ToolError(Exception):
    """The call ran and failed. The message is for the agent."""


@dataclass(frozen=True)
class ToolContext:
    session: Session
    decision: Decision  # the decision that allowed the call
    sandbox: Sandbox
    run_subagent: Callable[[str, str], Awaitable[str]]  # takes the subagent's name and task

    def resolve_path(self, input_path: str) -> str:
        return resolve_input_path(self.session.workspace, input_path, self.decision.call.cwd)


class Tool(BaseModel):
    """A subclass's name, docstring and fields are the tool definition that the model receives."""

    async def execute_call(self, context: ToolContext) -> str:
        raise NotImplementedError

    @classmethod
    def build_schema(cls, is_sandboxed: bool) -> dict[str, Any]:
        return {key: value for key, value in cls.model_json_schema().items() if key not in ("title", "description")}


class Agent(Tool):
    """Hands a self-contained task to a subagent that has the same tools and permissions, and returns its report."""

    description: str = Field(description="The task in three to five words.")
    prompt: str

    async def execute_call(self, context: ToolContext) -> str:
        return await context.run_subagent(self.description or "subagent", self.prompt)


class ExitPlanMode(Tool):
    """Presents your finished plan for approval. If it is approved, you may start making changes."""

    plan: str = Field(description="The plan, in Markdown.")

    async def execute_call(self, context: ToolContext) -> str:
        return f"The plan is approved. Carry it out as it stands here:\n\n{self.plan}"
