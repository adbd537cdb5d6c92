"""The Restrictions tab: the restrictions in force, and `d` to remove one."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widgets import Static

from sayso.display import escape_control_characters
from sayso.gate import Gate
from sayso.session.store import SessionError
from sayso.session.summaries import RestrictionSummary
from sayso.tui import theme
from sayso.tui.rows import RowList, pad_cell

type Row = tuple[RestrictionSummary, list[Gate]]


class RestrictionsTab(Vertical):
    """`get_gates` returns a gate for each session whose restrictions are listed."""

    DEFAULT_CSS = """
    RestrictionsTab > #restriction-detail { height: auto; min-height: 4; max-height: 12; border-top: solid $panel; }
    """
    BINDINGS: ClassVar[list[BindingType]] = theme.create_priority_bindings(
        ("d,delete", "request_removal"), ("y", "confirm_removal"), ("n", "cancel_removal")
    )

    def __init__(self, get_gates: Callable[[], Sequence[Gate]]) -> None:
        super().__init__()
        self.rows: RowList[Row] = RowList(_render_row)
        self._get_gates = get_gates
        self._detail = Static(id="restriction-detail")
        self._error_message = ""
        self._pending_row: Row | None = None

    def compose(self) -> ComposeResult:
        yield from (self.rows, self._detail)
        yield Static(theme.render_tab_hints(("d", "remove")), classes="hint")

    def reload_rows(self) -> None:
        self._error_message, self._pending_row = "", None
        gates_by_summary: dict[RestrictionSummary, list[Gate]] = {}
        for gate in self._get_gates():
            try:
                for summary in gate.list_restrictions():
                    gates_by_summary.setdefault(summary, []).append(gate)
            except SessionError as error:
                self._error_message = str(error)
        self.rows.set_items(list(gates_by_summary.items()))

    def action_request_removal(self) -> None:
        self._pending_row = self.rows.current_item
        self._update_detail()

    def action_cancel_removal(self) -> None:
        self._pending_row = None
        self._update_detail()

    def action_confirm_removal(self) -> None:
        if self._pending_row is None or self._pending_row is not self.rows.current_item:
            return
        summary, gates = self._pending_row
        try:
            for gate in gates:
                gate.remove_restriction(summary.id)
        except SessionError as error:
            self._error_message = str(error)
            self.action_cancel_removal()
        else:
            self.reload_rows()

    def on_row_list_moved(self) -> None:
        if self._pending_row is not self.rows.current_item:
            self._pending_row = None
        self._update_detail()

    def _update_detail(self) -> None:
        lines = [theme.render_plain(self._error_message, theme.RED)] if self._error_message else []
        if self.rows.current_item is None:
            lines.append(Text("No restrictions are in force.", theme.GREY))
        else:
            summary, gates = self.rows.current_item
            if self._pending_row is not None:
                duration = " permanently" if summary.source == "file" else ""
                lines.append(Text(f"Remove this restriction{duration}? y/n", theme.YELLOW))
            lines.append(Text(escape_control_characters(summary.description), "bold"))
            if summary.quote:
                lines.append(Text(escape_control_characters(f'"{summary.quote}"')))
            session_ids = ", ".join(gate.session_id for gate in gates if gate.session_id)
            if origin := summary.location or (session_ids and f"session {session_ids}"):
                lines.append(Text(escape_control_characters(origin), theme.GREY))
        self._detail.update(Text("\n").join(lines))


def _render_row(row: Row, width: int) -> Text:
    summary = row[0]
    return Text.assemble(
        pad_cell(Text(escape_control_characters(summary.verdict), theme.VERDICT_COLORS.get(summary.verdict, "")), 6),
        (escape_control_characters(summary.id) + " ", theme.GREY),
        pad_cell(Text(escape_control_characters(summary.source), theme.BLUE), 9),
        escape_control_characters(summary.description),
    )
