"""The Rules tab: lists each rule with its source and lint diagnostics, and adds and removes rules."""

import asyncio
from dataclasses import dataclass, field
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widgets import Input, Static

from sayso.analysis.linting.diagnostics import Diagnostic
from sayso.display import escape_control_characters, format_excerpt
from sayso.gate import Gate
from sayso.interaction import Scope
from sayso.interaction.updates import UpdateError, delete_rules, save_rules
from sayso.model import Rule, Verdict
from sayso.settings.layers import Settings
from sayso.tui import theme
from sayso.tui.rows import RowList, pad_cell
lazy from sayso.analysis.linting.linter import lint_settings

_STRICTEST_FIRST = (Verdict.DENY, Verdict.ASK, Verdict.ALLOW)
_RELOAD_INTERVAL_SECONDS = 1


@dataclass(eq=False)
class RuleEntry:
    """A rule, or a lint diagnostic that belongs to no rule if `rule` is None."""

    rule: Rule | None
    is_effective: bool = True
    diagnostics: list[Diagnostic] = field(default_factory=list)

    @property
    def search_text(self) -> str:
        rule = self.rule
        rule_text = f"{rule.verdict} {rule.text} {rule.source.name} {rule.source.layer}" if rule else ""
        return " ".join([rule_text, *(f"! {item.kind} {item.message}" for item in self.diagnostics)]).lower()


class RulesTab(Vertical):
    """The session scope is offered only if `has_live_session`, that is, if `gate` belongs to a running session."""

    DEFAULT_CSS = """
    RulesTab > #detail { height: 5; border-top: solid $panel; }
    RulesTab > Input { display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = theme.create_priority_bindings(
        ("a", "add"),
        ("d,delete", "remove"),
        ("y", "confirm"),
        ("slash", "filter"),
        ("enter", "end_filter"),
        ("escape", "back"),
        ("up", "cycle_verdict(-1)"),
        ("down", "cycle_verdict(1)"),
        ("tab", "next_scope"),
    )

    def __init__(self, gate: Gate, has_live_session: bool) -> None:
        super().__init__()
        self.gate = gate
        self.rows = RowList(_render_row)
        self._scopes = [scope for scope in Scope if has_live_session or scope is not Scope.SESSION]
        self._verdict, self._scope = Verdict.ALLOW, Scope.LOCAL
        self._settings: Settings | None = None
        self._entries: list[RuleEntry] = []
        self._pending_removal: Rule | None = None
        self._message: tuple[Text, object] | None = None  # a message, and the view state in which it stays visible
        self._filter_input = Input(placeholder="Filter by rule, list, file or finding", id="filter")
        self._rule_input = Input(placeholder="Bash(npm test *)   Read(.env)   WebFetch(domain:example.com)", id="new")
        self._detail = Static(id="detail")
        self._hint = Static(classes="hint")

    def compose(self) -> ComposeResult:
        yield from (self._filter_input, self.rows, self._rule_input, self._detail, self._hint)

    def on_mount(self) -> None:
        self._reload_settings()
        self.set_interval(_RELOAD_INTERVAL_SECONDS, self._reload_settings)

    @property
    def is_adding(self) -> bool:
        return self._rule_input.display

    @property
    def has_open_dialog(self) -> bool:
        return self.is_adding or self._filter_input.display or self._pending_removal is not None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("cycle_verdict", "next_scope"):
            return self.is_adding
        if action == "end_filter":
            return self.screen.focused is self._filter_input
        return self.has_open_dialog if action == "back" else self.screen.focused is self.rows

    def on_row_list_moved(self) -> None:
        if self._pending_removal is not (self.rows.current_item and self.rows.current_item.rule):
            self._pending_removal = None
        self._update_detail()

    def action_filter(self) -> None:
        self._filter_input.display = True
        self.screen.set_focus(self._filter_input)

    def action_end_filter(self) -> None:
        self.screen.set_focus(self.rows)

    def action_add(self) -> None:
        self._rule_input.display = True
        self.screen.set_focus(self._rule_input)
        self._update_detail()

    def action_cycle_verdict(self, step: int) -> None:
        verdicts = list(Verdict)
        self._verdict = verdicts[(verdicts.index(self._verdict) + step) % len(verdicts)]
        self._update_detail()

    def action_next_scope(self) -> None:
        self._scope = self._scopes[(self._scopes.index(self._scope) + 1) % len(self._scopes)]
        self._update_detail()

    def action_back(self) -> None:
        if self._pending_removal is None:
            field = self._rule_input if self._rule_input.display else self._filter_input
            field.display, field.value = False, ""
        self._pending_removal = None
        self.screen.set_focus(self.rows)
        self._update_detail()

    def action_remove(self) -> None:
        entry = self.rows.current_item
        rule = entry.rule if entry else None
        if rule and rule.source.layer in ("managed", "flag"):
            self._show_message(f"This rule comes from {rule.source.name}, which cannot be changed here.", theme.RED)
        elif entry and rule is None:
            self._show_message(f"This is not a rule. Fix it in {entry.diagnostics[0].location}.", theme.YELLOW)
        else:
            self._pending_removal = rule
            self._update_detail()

    def action_confirm(self) -> None:
        rule, self._pending_removal = self._pending_removal, None
        if rule is None:
            return
        try:
            delete_rules(self.gate, rule.verdict, [rule.text], rule.source.path)
        except UpdateError as error:
            self._show_message(str(error), theme.RED)
        else:
            self._reload_settings()
            self._show_message(f"Removed {rule.verdict} {rule.text} from {rule.source.name}.", theme.GREEN)

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self._filter_input:
            self.rows.set_items(self._filter_entries(), 0)
        self._update_detail()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        text = event.value.strip()
        if text and self.is_adding:
            try:
                message = save_rules(self.gate, self._verdict, [text], self._scope)
            except UpdateError as error:
                self._show_message(str(error), theme.RED)
                return
            self.action_back()
            self._reload_settings()
            indexes = (index for index, entry in enumerate(self.rows.items) if entry.rule and entry.rule.text == text)
            self.rows.set_items(self.rows.items, next(indexes, None))
            self._show_message(message, theme.GREEN)

    def _reload_settings(self) -> None:
        """Rebuild the rows if a settings file has changed, in this process or another."""
        settings = self.gate.settings
        if self._settings is not None and _get_fingerprint(settings) == _get_fingerprint(self._settings):
            return
        self._settings = settings
        effective_rules, rules = set(settings.rules), [*file.rules for file in settings.files]
        rules.sort(key=lambda rule: _STRICTEST_FIRST.index(rule.verdict))
        self._entries = [RuleEntry(rule, rule in effective_rules) for rule in rules]
        self.rows.set_items(self._filter_entries())
        self.call_after_refresh(self._attach_diagnostics, settings)

    @work(exclusive=True)
    async def _attach_diagnostics(self, settings: Settings) -> None:
        # The lambda defers the linter's lazy import to the worker thread.
        diagnostics = await asyncio.to_thread(lambda: lint_settings(settings))
        if settings is not self._settings:
            return
        entries_by_key = {_get_rule_key(entry.rule): entry for entry in self._entries if entry.rule}
        unattached_entries = []
        for diagnostic in diagnostics:
            if diagnostic.rule and (entry := entries_by_key.get(_get_rule_key(diagnostic.rule))):
                entry.diagnostics.append(diagnostic)
            else:
                unattached_entries.append(RuleEntry(None, diagnostics=[diagnostic]))
        selected_entry, self._entries = self.rows.current_item, unattached_entries + self._entries
        entries = self._filter_entries()
        self.rows.set_items(entries, entries.index(selected_entry) if selected_entry in entries else None)

    def _filter_entries(self) -> list[RuleEntry]:
        terms = self._filter_input.value.lower().split()
        return [entry for entry in self._entries if all(term in entry.search_text for term in terms)]

    def _show_message(self, text: str, color: str) -> None:
        self._message = (theme.render_plain(text, color), self._get_view_state())
        self._update_detail()

    def _get_view_state(self) -> object:
        return self.rows.current_item, self.is_adding, self._rule_input.value, self._pending_removal

    def _update_detail(self) -> None:
        if self._rule_input.display:
            verdict = (self._verdict, f"bold {theme.VERDICT_COLORS[self._verdict]}")
            title = Text.assemble("New ", verdict, " rule in ", (self._scope, "bold"), " settings")
            self._rule_input.border_title, detail = title, Text(f"Scope: {self._scope.description}.", theme.GREY)
            hints = theme.render_key_hints(
                ("enter", "add"), ("↑↓", "allow, ask or deny"), ("tab", "scope"), ("esc", "cancel")
            )
        elif rule := self._pending_removal:
            question = f"Remove {rule.verdict} {format_excerpt(rule.text)} from {rule.source.name}?"
            detail = theme.render_plain(question, theme.YELLOW)
            hints = theme.render_key_hints(("y", "remove"), ("esc", "keep"))
        else:
            detail = self._render_detail(self.rows.current_item)
            rule_count = sum(entry.rule is not None for entry in self._entries)
            counts = "1 rule" if rule_count == 1 else f"{rule_count:,} rules"
            if flagged_count := sum(bool(entry.diagnostics) for entry in self._entries):
                counts += f", {flagged_count:,} flagged"
            hints = theme.render_tab_hints(("a", "add"), ("d", "remove"), ("/", "filter"), note=counts)
        if self._message and self._message[1] != self._get_view_state():
            self._message = None
        self._detail.update(self._message[0] if self._message else detail)
        self._hint.update(hints)

    def _render_detail(self, entry: RuleEntry | None) -> Text:
        if entry is None:
            message = "No rule matches." if self._entries else "There are no rules yet. Press a to add one."
            return Text(message, theme.GREY)
        lines = [theme.render_plain(f"{item.message}. {item.fix}.", theme.YELLOW) for item in entry.diagnostics]
        if (rule := entry.rule) is None:
            lines.append(theme.render_plain(entry.diagnostics[0].location, theme.GREY))
        else:
            if not entry.is_effective:
                cause = "its file is not trusted here (`sayso trust`)."
                if self.gate.settings.uses_managed_rules_only:
                    cause = "only managed rules apply."
                lines.insert(0, Text(f"Not in force: {cause}", theme.YELLOW))
            source = f"  {rule.source.layer}: {escape_control_characters(rule.location)}"
            lines.append(Text.assemble(escape_control_characters(rule.text), (source, theme.GREY)))
        return Text("\n").join(lines)


def _get_rule_key(rule: Rule) -> object:
    return rule.source, rule.verdict, rule.index


def _get_fingerprint(settings: Settings) -> list[object]:
    untrusted = settings.untrusted_files
    return [(file.source.path, file.source.text, len(file.rules), file in untrusted) for file in settings.files]


def _render_row(entry: RuleEntry, width: int) -> Text:
    marker = Text("! " if entry.diagnostics else "  ", f"bold {theme.YELLOW}")
    rule = entry.rule
    if rule is None:
        return marker + Text(escape_control_characters(entry.diagnostics[0].message), theme.YELLOW)
    style = "" if entry.is_effective else f"strike {theme.GREY}"
    source_width = min(34, width * 2 // 5)
    return Text.assemble(
        marker,
        pad_cell(Text(rule.verdict, theme.VERDICT_COLORS[rule.verdict]), 6),
        pad_cell(Text.assemble((escape_control_characters(rule.text[:400]), style)), width - 8 - source_width),
        (escape_control_characters(rule.source.name), theme.GREY),
    )
