"""A framed question with numbered options."""

import asyncio
import time
from collections.abc import Sequence
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical, VerticalScroll
from textual.widgets import OptionList, Static

from sayso.interaction import Answer, Option, Scope
from sayso.tui import theme

_INPUT_DELAY_SECONDS = 0.4  # keys are ignored until none has been pressed for this long
_MIN_BODY_HEIGHT = 4
_RESERVED_HEIGHT = 4  # the status bar, one transcript line, the margin and the scroll hint


class Question(Vertical):
    """Mount it and await `answer`. The last option must be the refusal, which Escape selects."""

    DEFAULT_CSS = """
    Question { height: auto; margin-top: 1; border: round $warning; border-title-style: bold; padding: 0 1; }
    Question > #body { height: auto; }
    Question > OptionList, Question > OptionList:focus {
        height: auto; max-height: 12; border: none; padding: 0; margin-top: 1;
        background: $background; background-tint: transparent;
    }
    Question > #scroll-hint { height: 1; color: $warning; display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = theme.create_priority_bindings(
        ("escape", "back"),
        ("pageup", "page(-1)"),
        ("pagedown", "page(1)"),
        ("up", "step(-1)"),
        ("down", "step(1)"),
        ("enter", "choose"),
        *((str(index + 1), f"choose({index})") for index in range(9)),
    )

    def __init__(self, title: str, body: RenderableType, options: Sequence[Option], defaults_to_no: bool = False):
        super().__init__()
        self.border_title = theme.render_plain(title)
        self.options = list(options)
        self.answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._body = VerticalScroll(Static(body), id="body", can_focus=False)
        self._scroll_hint = Static(id="scroll-hint")
        self._details = Static(id="details")
        self._option_list = OptionList(*map(self._render_option, range(len(options))))
        self._option_list.highlighted = len(options) - 1 if defaults_to_no else 0
        self._hint = Static(theme.render_key_hints(("enter", "choose"), ("esc", "no")), classes="hint")
        self._input_ready_time = float("inf")

    @property
    def is_accepting_input(self) -> bool:
        """False until typing pauses, because earlier keys were intended for a message or the previous question."""
        return time.monotonic() >= self._input_ready_time

    def compose(self) -> ComposeResult:
        yield from (self._body, self._scroll_hint, self._option_list, self._hint)

    def on_mount(self) -> None:
        self.screen.set_focus(self._option_list)
        self.call_after_refresh(self._restart_input_delay)
        self.watch(self._body, "scroll_y", self.fit_to_screen)
        self.screen.screen_layout_refresh_signal.subscribe(self, lambda _: self.fit_to_screen())

    def on_key(self, event: events.Key) -> None:
        if not self.is_accepting_input:
            event.stop()
            self._restart_input_delay()

    def _restart_input_delay(self) -> None:
        self._input_ready_time = time.monotonic() + _INPUT_DELAY_SECONDS

    def fit_to_screen(self) -> None:
        """Keep the options visible. The body gets the remaining height, and a hint counts its hidden lines."""
        if not self.is_attached:
            return
        body, details = self._body, self._details
        flexible_height = body.outer_size.height + details.outer_size.height + self._scroll_hint.display
        available_height = self.screen.size.height - self.outer_size.height + flexible_height - _RESERVED_HEIGHT
        details.styles.max_height = max(3, available_height - _MIN_BODY_HEIGHT)
        body.styles.max_height = max(1, available_height - details.outer_size.height)
        lines_above, lines_below = int(body.scroll_y), int(body.max_scroll_y - body.scroll_y)
        self._scroll_hint.display = body.max_scroll_y > 0
        hint = f"↓ {lines_below:,} more lines: PgDn" if lines_below else f"↑ {lines_above:,} lines above: PgUp"
        self._scroll_hint.update(hint, layout=False)

    def submit_answer(self, answer: Answer) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)

    def submit_refusal(self) -> None:
        self.submit_answer(self.options[-1].answer)

    def action_back(self) -> None:
        self.submit_refusal()

    def action_page(self, page_count: int) -> None:
        self._body.scroll_relative(y=page_count * max(1, self._body.size.height - 1), animate=False, immediate=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Disable the option keys during the input delay, and while a text field is open."""
        if not self.is_accepting_input:
            return action in ("back", "page")
        return not self._option_list.disabled or action in ("back", "edit_plan", "comment")

    def action_step(self, step: int) -> None:
        self._option_list.highlighted = ((self._option_list.highlighted or 0) + step) % len(self.options)

    def action_choose(self, index: int | None = None) -> None:
        index = (self._option_list.highlighted or 0) if index is None else index
        if index < len(self.options):
            self.submit_answer(self.options[index].answer)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        if self.is_accepting_input:  # a double click must not answer two questions
            self.action_choose(event.option_index)

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        event.stop()
        self._update_labels()

    def _update_labels(self) -> None:
        highlighted = self._option_list.highlighted
        for index in range(len(self.options)):
            self._option_list.replace_option_prompt_at_index(index, self._render_option(index, index == highlighted))

    def _render_option(self, index: int, is_highlighted: bool = False) -> Text:
        option, cursor = self.options[index], "❯ " if is_highlighted else "  "
        scope_label = f"  ({Scope(option.answer.scope)})" if option.answer.rules else ""
        return Text.assemble(cursor, (f"{index + 1}. ", theme.GREY), option.label, (scope_label, theme.GREY))
