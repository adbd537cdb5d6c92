"""The chat screen."""

import asyncio
import importlib
import time
from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static
from textual.worker import Worker

from sayso.agent import startup
from sayso.agent.commands import run_slash_command
from sayso.agent.session import Session, TurnError
from sayso.agent.widgets import Composer, Transcript, render_status_bar
from sayso.display import format_excerpt
from sayso.interaction import Answer, ModeError, Request
from sayso.settings.saving import SaveError
from sayso.settings.trust import set_trusted
from sayso.tui import theme
from sayso.tui.prompt import Prompt
from sayso.tui.question import Question
lazy from sayso.agent.conversation import Conversation
lazy from sayso.session.denials import DeniedCall
lazy from sayso.tui.permissions import PermissionsScreen

_TYPING_PAUSE_SECONDS = 1.0  # a prompt waits this long after a key, so that typed text cannot answer it


class ChatApp(theme.BaseApp):
    TITLE = "sayso chat"
    DEFAULT_CSS = "#status { height: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("shift+tab", "cycle", priority=True),
        Binding("ctrl+c", "cancel", priority=True),
        Binding("ctrl+d", "end_input", priority=True),
        Binding("escape", "interrupt"),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
    ]

    def __init__(self, session: Session, first_message: str = "") -> None:
        super().__init__()
        self.session = session
        self.transcript, self.composer = Transcript(), Composer(self._submit_input)
        self._status_bar = Static(id="status")
        self.question: Question | None = None
        self._is_prompt_deferred = False  # a prompt is waiting for the user to pause
        self.is_ready = False  # the start-up questions are answered
        self._first_message = first_message
        self._conversation: Conversation | None = None
        self._turn_worker: Worker[None] | None = None
        self._queued_messages: list[str] = []
        self._load_lock = asyncio.Lock()
        self._question_lock = asyncio.Lock()
        self._exit_deadline = 0.0
        session.flow.approver = self._request_approval

    @property
    def is_busy(self) -> bool:
        return self._turn_worker is not None and not self._turn_worker.is_finished

    def compose(self) -> ComposeResult:
        yield from (self.transcript, self.composer, self._status_bar)

    def on_mount(self) -> None:
        directory = self.session.workspace.project.replace(self.session.gate.locations.home + "/", "~/", 1)
        title = Text.assemble(("sayso chat  ", "bold"), theme.render_plain(directory, theme.GREY))
        self.transcript.add_entry("◆", title, "")
        self.transcript.anchor()
        self._update_status_bar()
        self.set_interval(0.5, self._update_status_bar)
        self._run_startup()

    def on_unmount(self) -> None:
        if self._conversation:
            self._conversation.close_sandbox()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("cycle", "cancel", "end_input", "page") and len(self.screen_stack) > 1:
            return False
        if action == "end_input":
            return self.question is not None or not self.composer.text
        return not (self.question and action in ("cycle", "page"))

    @work
    async def _run_startup(self) -> None:
        session = self.session
        try:
            if session.modes.needs_bypass_warning:
                if not (await self._ask_question(startup.build_bypass_question())).allow:
                    self.exit(return_code=1)
                    return
                session.modes.accept_bypass_warning()
        except SaveError as error:
            self.transcript.show_error(f"The warning will come again. {error}")
        try:
            if (question := startup.build_trust_question(session)) and (await self._ask_question(question)).allow:
                set_trusted(session.workspace, session.gate.locations, True)
                session.modes.enter_initial_mode()
        except (OSError, ModeError) as error:
            self.transcript.show_error(f"Could not trust the project: {error}")
        for problem in session.gate.settings.problems[:3]:
            self.transcript.show_notice(str(problem))
        if not session.options.model:
            self.transcript.show_notice(session.missing_model_message)
        self._refresh_mode()
        self.is_ready = True
        self.composer.focus()
        if self._first_message:
            self.send_message(self._first_message)
        elif session.options.model:
            self.call_after_refresh(self.preload_model)

    @work
    async def preload_model(self) -> None:
        try:
            await (await self._load_conversation()).model_client.load_model(self.session.model_name or "")
        except TurnError as error:
            if not self.is_busy:
                self.transcript.show_error(str(error))

    async def _load_conversation(self) -> Conversation:
        """Import pydantic-ai, which takes seconds, in a worker thread so that the screen stays responsive."""
        async with self._load_lock:
            if self._conversation is None:
                module = await asyncio.to_thread(importlib.import_module, "sayso.agent.conversation")
                self._conversation = module.Conversation(self.session, self.transcript)
            return self._conversation

    def _submit_input(self) -> None:
        text = self.composer.text.strip()
        if not text or not self.is_ready:
            return
        self.composer.clear()
        if run_slash_command(self, text):
            self._refresh_mode()
        else:
            self.send_message(text)

    def send_message(self, text: str) -> None:
        """Start a turn, or queue `text` during one. If `text` is empty, only the pending notes are sent."""
        if self.is_busy:
            self._queued_messages.append(text)
            if text:
                notice = f"To send when this turn ends (esc ends it now): {format_excerpt(text, 40)}"
                self.transcript.show_notice(notice)
            return
        if text:
            self.transcript.show_user_message(text)
        self._turn_worker, self._is_prompt_deferred = self._run_turn(text), False
        self._update_status_bar()

    def on_worker_state_changed(self, event: Worker.StateChanged) -> None:
        if event.worker is self._turn_worker and not self.is_busy and self.is_running:
            self.transcript.finish_streaming()
            self._refresh_mode()
            messages, self._queued_messages = self._queued_messages, []
            if messages:
                self.send_message("\n".join(filter(None, messages)))

    @work
    async def _run_turn(self, text: str) -> None:
        try:
            if not self.session.model_name:
                self.transcript.show_notice(self.session.missing_model_message)
                return
            await (await self._load_conversation()).send_message(text)
        except TurnError as error:
            self.transcript.show_error(f"{error}\nThe conversation is kept: send a message to go on.")
        except Exception as error:  # an internal error must not discard the conversation either
            self.transcript.show_error(f"The turn failed ({error!r}). The conversation is kept.")

    async def _request_approval(self, request: Request) -> Answer:
        while self._is_user_busy():
            self._is_prompt_deferred = True
            await asyncio.sleep(0.1)
        self._is_prompt_deferred = False
        return await self._ask_question(Prompt(request))

    def _is_user_busy(self) -> bool:
        is_typing = self.composer.text and time.monotonic() < self.composer.last_key_time + _TYPING_PAUSE_SECONDS
        return len(self.screen_stack) > 1 or bool(is_typing)

    async def _ask_question(self, question: Question) -> Answer:
        async with self._question_lock:
            self.composer.display = False
            try:
                await self.screen_stack[0].mount(question, before=self._status_bar)
                self.question = question
                self._update_status_bar()
                return await question.answer
            finally:
                self.question = None
                if self.is_running:
                    # Rendering a removed TextArea fails, so hide the question before removing it.
                    question.display = False
                    self.call_after_refresh(question.remove)
                    self.composer.display = True
                    self.composer.screen.set_focus(self.composer)

    def _update_status_bar(self) -> None:
        activity = "working… (esc to interrupt)" if self.is_busy else ""
        if self.question:
            activity = "waiting for your answer"
        elif self._is_prompt_deferred and self.is_busy:
            activity = "a prompt comes when you pause"
        elif time.monotonic() < self._exit_deadline:
            activity = "press ctrl+c again to leave"
        self._status_bar.update(render_status_bar(self.session, activity), layout=False)

    def _refresh_mode(self) -> None:
        if notice := self.session.modes.take_auto_notice():
            self.transcript.show_notice(notice)
        self.call_later(self._update_status_bar)

    def action_cycle(self) -> None:
        self.session.modes.cycle()
        self._refresh_mode()

    def action_page(self, page_count: int) -> None:
        (self.transcript.scroll_page_down if page_count > 0 else self.transcript.scroll_page_up)(animate=False)

    def action_interrupt(self) -> None:
        if self._turn_worker and self.is_busy:
            self._turn_worker.cancel()
            self.transcript.show_notice("Interrupted.")

    def action_cancel(self) -> None:
        if self.question:
            self.question.submit_refusal()
        elif self.is_busy:
            self.action_interrupt()
        elif self.composer.text:
            self.composer.clear()
        elif time.monotonic() < self._exit_deadline:
            self.exit()
        else:
            self._exit_deadline = time.monotonic() + 2
            self._update_status_bar()

    def action_end_input(self) -> None:
        if self.question:
            self.question.submit_refusal()
        else:
            self.exit()

    def open_permissions(self, on_close: Callable[[list[DeniedCall] | None], None]) -> None:
        self.push_screen(PermissionsScreen(self.session.gate), on_close)

    def clear_conversation(self) -> None:
        self._queued_messages.clear()
        self.action_interrupt()
        if self._conversation:
            self._conversation.clear_history()
        self.transcript.finish_streaming()
        self.transcript.remove_children()
