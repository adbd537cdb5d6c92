"""Drives a Textual screen with key events, and waits for the expected text."""

import asyncio
import contextlib
import functools
import time
import uuid

from textual import events

from sayso.agent.options import ModelOptions
from sayso.agent.screen import ChatApp
from sayso.agent.session import Session
from sayso.interaction import ModeState
from tests.support.mock_model import MockModel

TIMEOUT_SECONDS = 90  # only a failing test waits that long
_KEY_NAMES = {" ": "space", "/": "slash"}


def async_scenario(test):
    """Run an async test."""

    @functools.wraps(test)
    def run_test(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run_test


class TerminalDriver:
    def __init__(self, app, model=None):
        self.app = app
        self.model = model

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def view(self):
        """The text on screen, without borders and line breaks."""
        return " ".join(" ".join(self.lines).replace("│", " ").split())

    def press_keys(self, *keys):
        """Post all keys at once, as a slow connection delivers them."""
        for key in keys:
            self.app.post_message(events.Key(_KEY_NAMES.get(key, key), key if len(key) == 1 else None))

    def submit_text(self, text):
        self.press_keys(*text, "enter")

    async def wait_until(self, condition, description=""):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline, "\n".join([f"Timed out waiting for: {description}", *self.lines])
            await asyncio.sleep(0.02)

    async def wait_for_text(self, *texts):
        await self.wait_until(lambda: all(text in self.view for text in texts), texts)

    async def replace_text(self, text):
        self.press_keys("ctrl+u")
        await self.wait_until(lambda: not self.app.focused.value, "an empty field")
        self.press_keys(*text)

    async def wait_for_question(self, *texts):
        def is_open():
            question = self.app.question
            return question and question.is_accepting_input and not question.answer.done()

        await self.wait_until(lambda: is_open() and all(text in self.view for text in texts), ("a question", *texts))

    async def choose_option(self, label):
        await self.wait_for_question(label)
        question = self.app.question
        self.press_keys(
            str(next(index for index, option in enumerate(question.options, 1) if option.label.startswith(label)))
        )
        await self.wait_until(lambda: self.app.question is not question, "the question's end")

    async def send_message(self, text):
        await self.wait_until_idle()
        self.submit_text(text)
        await self.wait_until(lambda: self.app.is_busy or f"> {text}" in self.view, "the message")

    async def wait_until_idle(self):
        await self.wait_until(
            lambda: self.app.is_ready and not self.app.is_busy and not self.app.question, "the end of the turn"
        )


def create_session(fixture, mock, mode="default", **options):
    gate = fixture.create_gate(trusted=None, session_id=str(uuid.uuid4()), sandboxed=True)
    options = ModelOptions(**{"model": "local:mock", "base_url": f"{mock.url}/v1"} | options)
    return Session(gate, ModeState(gate, requested=mode), options)


@contextlib.asynccontextmanager
async def open_chat(fixture, script=(), mode="default", size=(100, 50), trusted=True, **options):
    if trusted:
        fixture.set_trusted()
    with MockModel(script) as model:
        app = ChatApp(create_session(fixture, model, mode, **options))
        async with app.run_test(size=size):
            yield TerminalDriver(app, model)


def list_tool_results(model):
    """Return the tool results that the model received, in order."""
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
