"""The agent loop. `_execute_call` shows how to embed sayso: resolve the call, run it, and report the result."""

import asyncio
import itertools
from dataclasses import dataclass, field

from pydantic import ValidationError
from pydantic_ai.messages import ModelRequest, ModelResponse, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.tools import ToolDefinition

from sayso.agent.files import Edit, Read, Write
from sayso.agent.models import ModelClient
from sayso.agent.search import Glob, Grep
from sayso.agent.session import ConversationListener, Session, TurnError
from sayso.agent.shell import Bash, HostApprovalBridge
from sayso.agent.tools import Agent, ExitPlanMode, Tool, ToolContext, ToolError
from sayso.agent.web import WebFetch
from sayso.integrations import restriction_tool
from sayso.interaction import Outcome
from sayso.interaction.descriptions import format_call_summary
from sayso.interaction.finding_codes import is_auto_mode_denial
from sayso.limits import LimitError
from sayso.model import Mode, Verdict
from sayso.sandbox import Sandbox
from sayso.session.store import SessionError

TOOLS: tuple[type[Tool], ...] = (Read, Write, Edit, Glob, Grep, Bash, WebFetch, Agent, ExitPlanMode)

_MAX_RESULT_LENGTH = 50_000
_MAX_SUBAGENT_TURN_COUNT = 50
_SYSTEM_PROMPT = """You are a coding agent, working in {project}. Be brief.
Each tool call passes a permission check. If one is refused, read the reason and try a narrower or safer way to do \
what the user asked. Never work around a refusal; if there is no proper way, say so and stop."""
_PLAN_PROMPT = "You are in plan mode: explore, change nothing, and when you have a plan present it with ExitPlanMode."
_SUBAGENT_PROMPT = "You are a subagent. Do the task and end with a report."


@dataclass
class AgentThread:
    """The message history of the main agent, or of the subagent `agent_name`."""

    agent_name: str = ""
    history: list[ModelRequest | ModelResponse] = field(default_factory=list)
    pending_parts: list[UserPromptPart | ToolReturnPart] = field(default_factory=list)  # retained if a request fails
    denial_count: int = 0
    is_stopped: bool = False  # by a refusal without a comment, or by a hook


class Conversation:
    """Create it inside the event loop, and call `close_sandbox` when the session ends."""

    def __init__(self, session: Session, listener: ConversationListener) -> None:
        self.session = session
        self.listener = listener
        self.model_client = ModelClient(session.options)
        self.main_thread = AgentThread()
        self._host_approver = HostApprovalBridge(session.flow, listener)
        self._sandbox = Sandbox(session.gate, ask=self._host_approver)
        self._start_source = "startup"  # the `source` for the SessionStart hooks, or "" once they have run

    def close_sandbox(self) -> None:
        self._sandbox.close()

    def clear_history(self) -> None:
        """Discard the messages. The gate's session state, including the user's restrictions, is retained."""
        self.main_thread, self._start_source = AgentThread(), "clear"

    async def send_message(self, text: str) -> str:
        """Run the agent until it finishes, and return its final text. Raises TurnError.

        If `text` is empty, only the session's pending notes are sent.
        """
        session = self.session
        if self._start_source:
            session.pending_notes += await self._fire_hook("SessionStart", source=self._start_source)
            self._start_source = ""
        if text:
            session.pending_notes += await self._fire_hook("UserPromptSubmit", prompt=text)
            try:
                await asyncio.to_thread(session.gate.note_prompt, text)
            except SessionError as error:
                raise TurnError(str(error)) from None
        self.main_thread.pending_parts += map(UserPromptPart, filter(None, [*session.pending_notes, text]))
        session.pending_notes.clear()
        self.main_thread.is_stopped = False
        return await self._run_agent_loop(self.main_thread, session.max_turns)

    async def _fire_hook(self, event: str, **fields: str) -> list[str]:
        """Run the hooks of an `event` that has no tool call, and return the context that they add."""
        result = await self.session.hooks.afire(event, **fields)
        for notice in result.notices:
            self.listener.show_notice(notice)
        is_denied = result.verdict is Verdict.DENY
        if result.stop or (is_denied and event == "UserPromptSubmit"):
            raise TurnError(f"A hook kept the message from being sent. {result.reason}".strip())
        if is_denied:
            self.listener.show_notice(result.reason)
        return result.context

    async def _run_agent_loop(self, thread: AgentThread, max_turns: int | None) -> str:
        for _ in range(max_turns) if max_turns else itertools.count():
            name = self.session.model_name
            if not name:
                raise TurnError(self.session.missing_model_message)
            request = ModelRequest(list(thread.pending_parts), instructions=self._build_instructions(thread))
            on_text = (lambda _: None) if thread.agent_name else self.listener.show_text
            tools = self._build_tool_definitions(thread)
            response = await self.model_client.request_response(name, [*thread.history, request], tools, on_text)
            thread.history += (request, response)
            # Every call needs a result in the history, so each starts with the result for an interrupted turn.
            calls, stop_message = response.tool_calls, "The turn was stopped before this call finished."
            thread.pending_parts = [_build_tool_return(call, stop_message, is_error=True) for call in calls]
            if not calls:
                return response.text or ""
            for index, call in enumerate(calls):
                outcome, text, is_error = await self._execute_call(call, thread)
                thread.pending_parts[index] = _build_tool_return(call, text, is_error)
                self.listener.show_result(outcome, text, is_error, thread.agent_name)
                if outcome is None:
                    continue
                for notice in outcome.notices:
                    self.listener.show_notice(notice)
                thread.denial_count += is_auto_mode_denial(outcome.decision)
                thread.is_stopped |= outcome.stop
                if thread.is_stopped:
                    return ""
                if outcome.clear_context:
                    thread.history, thread.pending_parts = [], [UserPromptPart(text)]
                    break
        raise TurnError(f"Stopped at the limit of {max_turns} turns.")

    async def _execute_call(self, call: ToolCallPart, thread: AgentThread) -> tuple[Outcome | None, str, bool]:
        """Return the outcome (None if the gate was not consulted), the result text, and whether it is an error."""
        flow, arguments = self.session.flow, call.args_as_dict()
        summary = format_call_summary(call.tool_name, arguments, self.session.workspace)
        self.listener.show_call(summary, thread.agent_name)
        if call.tool_name == restriction_tool.TOOL_NAME and not flow.gate.hides(call.tool_name):
            text, is_registered = await asyncio.to_thread(restriction_tool.run_restriction_tool, flow.gate, arguments)
            return None, text, not is_registered
        tool = next((tool for tool in self._list_tools(thread) if tool.__name__ == call.tool_name), None)
        if tool is None:
            return None, f"There is no tool {call.tool_name} here.", True
        try:
            # The gate must see the same normalized input as the tool.
            input = tool.model_validate(arguments).model_dump(exclude_unset=True)
        except ValidationError as error:
            return None, _describe_error(error), True
        outcome = await flow.aresolve(call.tool_name, input, call_id=call.tool_call_id, agent=thread.agent_name)
        if not outcome:
            return outcome, outcome.message, True
        try:
            context = ToolContext(self.session, outcome.decision, self._sandbox, self._run_subagent)
            output, is_error = await tool.model_validate(outcome.input).execute_call(context), False
        except (ToolError, OSError, ValueError, LimitError) as error:
            output, is_error = _describe_error(error), True
        finally:
            self._host_approver.cancel_pending()
        return outcome, await flow.afinish(outcome, _truncate_middle(output), succeeded=not is_error), is_error

    async def _run_subagent(self, name: str, task: str) -> str:
        thread = AgentThread(name, pending_parts=[UserPromptPart(task)])
        try:
            report = await self._run_agent_loop(thread, _MAX_SUBAGENT_TURN_COUNT)
        except TurnError as error:
            raise ToolError(f"The subagent failed. {error}") from None
        if thread.is_stopped:  # stop the whole turn, or the main agent could make the refused call itself
            self.main_thread.is_stopped = True
            raise ToolError("The subagent was stopped before it finished. Wait for the user's next message.")
        warning = f"Warning: auto mode blocked {thread.denial_count} of its calls, so check its report.\n\n"
        return (warning if thread.denial_count else "") + report

    def _list_tools(self, thread: AgentThread) -> list[type[Tool]]:
        is_planning = self.session.gate.mode is Mode.PLAN
        excluded_tools = (Agent, ExitPlanMode) if thread.agent_name else () if is_planning else (ExitPlanMode,)
        return [tool for tool in TOOLS if tool not in excluded_tools]

    def _build_tool_definitions(self, thread: AgentThread) -> list[ToolDefinition]:
        is_sandboxed, schema = self._sandbox.is_enabled, restriction_tool.build_parameter_schema()
        specs = [(tool.__name__, tool.__doc__, tool.build_schema(is_sandboxed)) for tool in self._list_tools(thread)]
        specs.append((restriction_tool.TOOL_NAME, restriction_tool.TOOL_DESCRIPTION, schema))
        return [
            ToolDefinition(name=name, description=description, parameters_json_schema=schema)
            for name, description, schema in specs
            if not self.session.gate.hides(name)
        ]

    def _build_instructions(self, thread: AgentThread) -> str:
        gate = self.session.gate
        sections = [_SYSTEM_PROMPT.format(project=gate.project)]
        if thread.agent_name or gate.mode is Mode.PLAN:
            sections.append(_SUBAGENT_PROMPT if thread.agent_name else _PLAN_PROMPT)
        for name in ("AGENTS.md", "CLAUDE.md"):
            text = self.session.workspace.read_text_file(f"{gate.project}/{name}")
            if text and gate.preview("Read", {"file_path": name}, mode=Mode.MANUAL):
                sections.append(f"The project's {name} says:\n{_truncate_middle(text)}")
        return "\n\n".join(sections)


def _build_tool_return(call: ToolCallPart, text: str, is_error: bool) -> ToolReturnPart:
    text = text.encode(errors="backslashreplace").decode()  # a file name need not be valid Unicode
    return ToolReturnPart(call.tool_name, text, call.tool_call_id, outcome="failed" if is_error else "success")


def _describe_error(error: Exception) -> str:
    if isinstance(error, ValidationError):
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        return f"The input does not match the tool's schema ({'; '.join(problems)})."
    if isinstance(error, UnicodeError):
        return "That is not UTF-8 text."
    return f"{error.strerror}." if isinstance(error, OSError) and error.strerror else str(error)


def _truncate_middle(text: str) -> str:
    half_length, omitted_count = _MAX_RESULT_LENGTH // 2, len(text) - _MAX_RESULT_LENGTH
    if omitted_count <= 0:
        return text
    return f"{text[:half_length]}\n({omitted_count:,} characters left out)\n{text[-half_length:]}"
