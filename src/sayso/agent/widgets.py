"""The chat screen's widgets: the transcript, the message input and the status bar."""

import time
from collections.abc import Callable

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text
from textual import events
from textual.containers import VerticalScroll
from textual.widgets import Static, TextArea
lazy from rich.markdown import Markdown

from sayso.agent.session import Session
from sayso.display import escape_control_characters
from sayso.interaction import Outcome
from sayso.model import Mode
from sayso.session.store import SessionError
from sayso.tui import theme

_MAX_RESULT_LINE_COUNT = 4
_MAX_ENTRY_COUNT = 400  # older entries leave the screen, but stay in the conversation


class Transcript(VerticalScroll, can_focus=False):
    """The `ConversationListener` of the chat screen."""

    DEFAULT_CSS = """
    Transcript { height: 1fr; padding: 0 1; }
    Transcript > .spaced { margin-top: 1; }
    Transcript > .user-message { background: $panel 60%; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._streaming_entry: Static | None = None
        self._streamed_text = ""

    def add_entry(self, marker: Text | str, body: RenderableType, classes: str = "spaced") -> Static:
        self.finish_streaming()
        entry = Static(_render_entry(marker, body), classes=classes)
        self.mount(entry)
        if len(self.children) > _MAX_ENTRY_COUNT:
            self.children[0].remove()
        return entry

    def finish_streaming(self) -> None:
        """Render the streamed text as Markdown, now that it is complete."""
        if self._streaming_entry is not None:
            markdown = Markdown(escape_control_characters(self._streamed_text, allowed="\n\t"), hyperlinks=False)
            self._streaming_entry.update(_render_entry("●", markdown))
        self._streaming_entry, self._streamed_text = None, ""

    def show_user_message(self, text: str) -> None:
        self.add_entry(Text(">", theme.GREY), theme.render_plain(text), "spaced user-message")
        self.anchor()

    def show_error(self, text: str) -> None:
        self.add_entry(Text("✗", theme.RED), theme.render_plain(text, theme.RED))

    def show_text(self, chunk: str) -> None:
        if self._streaming_entry is None:
            if not chunk.strip():
                return
            self._streaming_entry = self.add_entry("●", "")
        self._streamed_text += chunk
        self._streaming_entry.update(_render_entry("●", theme.render_plain(self._streamed_text)))

    def show_call(self, summary: str, agent_name: str) -> None:
        tool, bracket, arguments = summary.partition("(")
        marker = Text("  ○" if agent_name else "●", theme.BLUE)
        self.add_entry(marker, Text.assemble((tool, "bold"), bracket + arguments), "" if agent_name else "spaced")

    def show_result(self, outcome: Outcome | None, text: str, is_error: bool, agent_name: str) -> None:
        lines = text.strip("\n").splitlines()
        if outcome is not None and not outcome.allowed:
            reason = text.removeprefix("The user said no").removeprefix(". Wait for their next message")
            label, detail = ("Refused", reason) if outcome.by == "person" else ("Denied", f": {text}")
            body = Text.assemble((label, f"bold {theme.RED}"), theme.render_plain(detail))
        elif outcome is not None and outcome.decision.call.tool in ("Read", "WebFetch") and not is_error:
            body = Text(f"{len(lines):,} lines" if len(lines) != 1 else "1 line", theme.GREY)
        else:
            if (omitted_count := len(lines) - _MAX_RESULT_LINE_COUNT) > 1:
                lines[_MAX_RESULT_LINE_COUNT - 1 : -1] = [f"… {omitted_count:,} more lines"]
            body = theme.render_plain("\n".join(line[:300] for line in lines), theme.RED if is_error else theme.GREY)
        self.add_entry(Text("    └" if agent_name else "  └", theme.GREY), body, "")

    def show_notice(self, text: str) -> None:
        self.add_entry(Text("·", theme.YELLOW), theme.render_plain(text, theme.YELLOW))


def _render_entry(marker: Text | str, body: RenderableType) -> Table:
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold", ratio=1)
    table.add_row(marker, body)
    return table


class Composer(TextArea):
    """The message input. Enter submits, and Ctrl+J inserts a newline."""

    DEFAULT_CSS = """
    Composer, Composer:focus { height: auto; max-height: 8; border: round $panel; background: $background; }
    """

    def __init__(self, on_submit: Callable[[], None]) -> None:
        super().__init__(placeholder="Type a message, or /help", highlight_cursor_line=False)
        self._submit_callback = on_submit
        self.last_key_time = 0.0

    def on_key(self, event: events.Key) -> None:
        self.last_key_time = time.monotonic()
        if event.key == "enter":
            event.prevent_default()
            self._submit_callback()
        elif event.key in ("ctrl+j", "shift+enter"):
            self.insert("\n")


def render_status_bar(session: Session, activity: str) -> Table:
    gate, mode = session.gate, session.gate.mode
    mode_text = Text(session.modes.label.status, theme.MODE_COLORS[mode])
    try:
        if mode is Mode.AUTO and gate.paused:
            mode_text.append(" (paused)", f"bold {theme.RED}")
    except SessionError as error:
        activity = str(error)
    mode_text.append(f"  {escape_control_characters(activity)}" if activity else " (shift+tab to cycle)", theme.GREY)
    model = " · ".join(filter(None, (session.model_name or "no model", session.options.effort)))
    table = Table.grid(expand=True, padding=(0, 1), pad_edge=True)
    table.add_column(no_wrap=True, ratio=1)
    table.add_column(no_wrap=True, justify="right", max_width=30)
    table.add_row(mode_text, Text(escape_control_characters(model), theme.GREY))
    return table
