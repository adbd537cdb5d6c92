"""The Try tab: a call's verdict in all six modes, as it is typed. Nothing is run."""

import asyncio
import re

from rich.table import Table
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Input, Static

from sayso.gate import Gate
from sayso.interaction.surfaces import LABELS
from sayso.model import Decision, Mode
from sayso.tui import theme

_SUBJECT_FIELDS = {"Read": "file_path", "Edit": "file_path", "Write": "file_path", "WebFetch": "url", "Bash": "command"}
_DEBOUNCE_SECONDS = 0.05


class TryTab(Vertical):
    def __init__(self, gate: Gate) -> None:
        super().__init__()
        self.gate = gate
        self.field = Input(placeholder="A command, or Read(path), Edit(path), WebFetch(url)", select_on_focus=False)
        self._verdicts = Static()

    def compose(self) -> ComposeResult:
        yield self.field
        yield VerticalScroll(self._verdicts, can_focus=False)
        yield Static(theme.render_tab_hints(note="Nothing is run."), classes="hint")

    def on_show(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        self._update_verdicts()

    @work(exclusive=True)
    async def _update_verdicts(self) -> None:
        await asyncio.sleep(_DEBOUNCE_SECONDS)
        text = self.field.value.strip()
        self._verdicts.update(_render_decisions(await asyncio.to_thread(self._preview_all_modes, text)) if text else "")

    def _preview_all_modes(self, text: str) -> dict[Mode, Decision]:
        match = re.fullmatch(rf"({'|'.join(_SUBJECT_FIELDS)})\((.*)\)", text)
        tool, subject = match.groups() if match else ("Bash", text)
        return {mode: self.gate.preview(tool, {_SUBJECT_FIELDS[tool]: subject}, mode=mode) for mode in Mode}


def _render_decisions(decisions: dict[Mode, Decision]) -> Table:
    table = Table.grid(padding=(0, 1), pad_edge=True)
    table.add_column(no_wrap=True)
    table.add_column(width=5)
    table.add_column(overflow="fold")
    previous_reason = ""
    for mode, decision in decisions.items():
        reason = decision.reason if decision.mode is mode else "This mode is disabled, so Manual applies."
        verdict = Text(decision.verdict, f"bold {theme.VERDICT_COLORS[decision.verdict]}")
        detail = Text("The same.", theme.GREY) if reason == previous_reason else theme.render_plain(reason)
        table.add_row(LABELS[mode].name, verdict, detail)
        previous_reason = reason
    return table
