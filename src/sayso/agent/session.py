"""The state of one agent session. It imports no model library, so that the screen can open first."""

import os
from dataclasses import dataclass, field
from typing import Protocol

from sayso.agent.options import ModelOptions
from sayso.gate import Gate
from sayso.interaction import ApprovalFlow, Hooks, ModeState, Outcome
from sayso.model import Mode
from sayso.providers import get_key_variable
from sayso.settings.options import OptionsError, read_options
from sayso.workspace import Workspace


class TurnError(Exception):
    """The turn failed. The message is for the user, and the conversation is retained."""


class ConversationListener(Protocol):
    """Displays the agent's progress. `agent_name` is the subagent's name, or "" for the main agent."""

    def show_text(self, chunk: str) -> None: ...
    def show_call(self, summary: str, agent_name: str) -> None: ...
    def show_result(self, outcome: Outcome | None, text: str, is_error: bool, agent_name: str) -> None: ...
    def show_notice(self, text: str) -> None: ...


@dataclass
class Session:
    gate: Gate
    modes: ModeState
    options: ModelOptions
    max_turns: int | None = None  # model requests per message
    pending_notes: list[str] = field(default_factory=list)  # sent to the agent with the next message

    def __post_init__(self) -> None:
        self.hooks = Hooks(self.gate)
        self.flow = ApprovalFlow(self.gate, modes=self.modes, hooks=self.hooks, host="chat")

    @property
    def model_name(self) -> str | None:
        return (self.options.plan_model if self.gate.mode is Mode.PLAN else None) or self.options.model

    @property
    def key_variables(self) -> set[str]:
        """The variables with the API keys of the agent and the classifier, which are withheld from commands."""
        try:
            classifier_options = read_options(self.gate.locations, "judge")
        except OptionsError:
            classifier_options = {}  # the classifier then has no model
        model, api_key_env = str(classifier_options.get("model", "")), str(classifier_options.get("api_key_env") or "")
        classifier_variable = get_key_variable(model, api_key_env)
        return (self.options.list_key_variables() | {classifier_variable}).intersection(os.environ)

    @property
    def missing_model_message(self) -> str:
        options_path = self.workspace.shorten_path(self.gate.locations.options_file)
        return (
            "No model is set. Name one with --model, or on screen with /model:\n"
            "  anthropic:MODEL   with your key in ANTHROPIC_API_KEY\n"
            "  openai:MODEL      with your key in OPENAI_API_KEY\n"
            "  local:MODEL       Ollama, or a server like it at --base-url\n"
            f'To keep it, put {{"chat": {{"model": "..."}}}} in {options_path}'
        )

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.gate.project, self.gate.locations.home)
