"""The Recently blocked tab: the calls that auto mode denied, and `r` to allow one retry."""

import time
from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widgets import Static

from sayso.display import escape_control_characters
from sayso.gate import Gate
from sayso.session.denials import DeniedCall
from sayso.session.store import SessionError
from sayso.tui import theme
from sayso.tui.rows import RowList, pad_cell


class BlockedTab(Vertical):
    """`get_gates` returns a gate for each session whose denied calls are listed."""

    DEFAULT_CSS = "BlockedTab > #detail { height: auto; min-height: 4; max-height: 12; border-top: solid $panel; }"
    BINDINGS: ClassVar[list[BindingType]] = theme.create_priority_bindings(("r", "retry"))

    def __init__(self, get_gates: Callable[[], Sequence[Gate]]) -> None:
        super().__init__()
        self.rows: RowList[tuple[Gate, DeniedCall]] = RowList(_render_row)
        self.retried_calls: list[DeniedCall] = []
        self._get_gates = get_gates
        self._detail = Static(id="detail")
        self._error_message = ""

    def compose(self) -> ComposeResult:
        yield from (self.rows, self._detail)
        yield Static(theme.render_tab_hints(("r", "allow a retry")), classes="hint")

    def reload_rows(self) -> None:
        rows: list[tuple[Gate, DeniedCall]] = []
        for gate in self._get_gates():
            try:
                rows += ((gate, call) for call in gate.blocked)
            except SessionError as error:
                self._error_message = str(error)
        self.rows.set_items(sorted(rows, key=lambda row: -row[1].time))

    def action_retry(self) -> None:
        if self.rows.current_item is None:
            return
        gate, call = self.rows.current_item
        if not call.final and not call.retry:
            try:
                gate.allow_retry(call)
                self.retried_calls.append(call)
            except SessionError as error:
                self._error_message = str(error)
            self.reload_rows()

    def on_row_list_moved(self) -> None:
        lines = [theme.render_plain(self._error_message, theme.RED)] if self._error_message else []
        if self.rows.current_item is None:
            lines.append(Text("Auto mode has blocked nothing lately.", theme.GREY))
        else:
            call = self.rows.current_item[1]
            if call.final:
                lines.append(Text("This call cannot be retried.", theme.RED))
            elif call.retry:
                lines.append(Text("The agent may make this exact call once. No rule was added.", theme.GREEN))
            lines += (Text(escape_control_characters(call.summary), "bold"), theme.render_plain(call.reason))
        self._detail.update(Text("\n").join(lines))


def _render_row(row: tuple[Gate, DeniedCall], width: int) -> Text:
    call = row[1]
    return Text.assemble(
        pad_cell(Text("retry", theme.GREEN) if call.retry else Text("blocked", theme.RED), 8),
        (time.strftime("%b %d %H:%M ", time.localtime(call.time)), theme.GREY),
        (escape_control_characters(call.tool) + " ", theme.BLUE),
        escape_control_characters(call.summary),
    )
