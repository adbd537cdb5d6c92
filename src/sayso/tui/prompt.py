"""The approval prompt for a tool call: its effects, the reason for asking, and the possible answers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Input, Static, TextArea

from sayso.interaction import Answer, Request, Scope
from sayso.interaction.edits import EDIT_TOOLS
from sayso.interaction.updates import UpdateError, validate_rule
from sayso.model import FindingCode, Mode
from sayso.rules.grammar import split_rules
from sayso.sandbox.network import TOOL_NAME as NETWORK_TOOL
from sayso.tui import theme
from sayso.tui.question import Question

_MAX_SUBJECT_LINE_COUNT = 2_000
_MAX_SUBJECT_LENGTH = 100_000
_MAX_EFFECTS_LENGTH = 130
_MAX_REASONS_LENGTH = 260
_MAX_RULES_LENGTH = 160


class Prompt(Question):
    """`e` edits the proposed rules, `s` changes their scope, and Tab adds a comment."""

    DEFAULT_CSS = """
    Prompt > #details { margin-top: 1; }
    Prompt > Input, Prompt > TextArea { display: none; }
    Prompt > TextArea, Prompt > TextArea:focus { height: 12; border: round $primary; }
    """
    BINDINGS: ClassVar[list[BindingType]] = theme.create_priority_bindings(
        ("tab", "comment"), ("e", "edit_rules"), ("s", "next_scope"), ("ctrl+g", "edit_plan")
    )

    def __init__(self, request: Request) -> None:
        self.request = request
        self._is_plan = request.tool == "ExitPlanMode"
        subject = "\n".join(request.subject[:_MAX_SUBJECT_LENGTH].split("\n")[:_MAX_SUBJECT_LINE_COUNT])
        self._omitted_count = len(request.subject) - len(subject)
        # Offer no persistent rule unless the call and the rules can be shown in full.
        can_show = not self._omitted_count and len("".join(request.rules)) <= _MAX_RULES_LENGTH
        options = [option for option in request.options if can_show or not option.answer.rules]
        style = "" if self._is_plan else "bold"
        body = theme.render_diff(subject) if request.tool in EDIT_TOOLS else theme.render_plain(subject, style)
        super().__init__(_build_title(request), body, options)
        self._rule_option_index = next((index for index, option in enumerate(options) if option.answer.rules), None)
        self._field = Input(select_on_focus=False)
        self._editor = TextArea(subject) if self._is_plan and not self._omitted_count else None
        self._is_editing_rules = False
        self._edited_plan: str | None = None
        self.styles.border = ("round", theme.TEAL if self._is_plan else theme.RISK_COLORS[request.risk])
        self.styles.border_title_color = self.styles.border_top[1]
        self._update_key_hints()

    def compose(self) -> ComposeResult:
        yield from (self._body, self._scroll_hint)
        if self._editor:
            yield self._editor
        else:
            self._details.update(_render_details(self.request, self._omitted_count))
            yield self._details
        yield from (self._option_list, self._field, self._hint)

    def submit_answer(self, answer: Answer) -> None:
        if answer.allow and self._edited_plan is not None:
            answer = replace(answer, input={**self.request.input, "plan": self._edited_plan})
        super().submit_answer(answer)

    def action_back(self) -> None:
        if self._editor and self._editor.display:
            self.action_edit_plan()
        elif self._field.display:
            self._close_field()
        else:
            self.submit_refusal()

    def action_comment(self) -> None:
        if not self._option_list.disabled:
            is_allow = self.options[self._option_list.highlighted or 0].answer.allow
            self._open_field("Yes, and tell the agent" if is_allow else "No, and tell the agent what to do instead", "")

    def action_edit_rules(self) -> None:
        if self._rule_option_index is not None:
            self._is_editing_rules = True
            self._option_list.highlighted = self._rule_option_index
            self._open_field("Don't ask again for", ", ".join(self.options[self._rule_option_index].answer.rules))

    def action_next_scope(self) -> None:
        if self._rule_option_index is not None:
            option, scopes = self.options[self._rule_option_index], list(Scope)
            scope = scopes[(scopes.index(Scope(option.answer.scope)) + 1) % len(scopes)]
            self.options[self._rule_option_index] = replace(option, answer=replace(option.answer, scope=scope))
            self._option_list.highlighted = self._rule_option_index
            self._update_labels()
            self._update_key_hints()

    def action_edit_plan(self) -> None:
        if self._editor is None or self._field.display:
            return
        is_editing = not self._editor.display
        self._editor.display = self._option_list.disabled = is_editing
        self._body.display = not is_editing
        if is_editing:
            self.screen.set_focus(self._editor)
            self._hint.update(theme.render_key_hints(("ctrl+g", "done editing")))
            return
        self._edited_plan = self._editor.text
        self._body.query_one(Static).update(theme.render_plain(self._edited_plan))
        self.screen.set_focus(self._option_list)
        self._update_key_hints()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if not self._field.display:
            return
        answer = self.options[self._option_list.highlighted or 0].answer
        if not self._is_editing_rules:
            self.submit_answer(replace(answer, comment=event.value))
            return
        try:
            rules = [validate_rule(text, narrow=True).text for text in split_rules(event.value)]
        except UpdateError as error:
            self._hint.update(theme.render_plain(str(error), theme.RED))
        else:
            self.submit_answer(replace(answer, rules=rules))

    def _open_field(self, title: str, value: str) -> None:
        field = self._field
        field.border_title, field.value, field.cursor_position, field.display = title, value, len(value), True
        self._option_list.disabled = True
        self.screen.set_focus(field)
        self._hint.update(theme.render_key_hints(("enter", "confirm"), ("esc", "back")))

    def _close_field(self) -> None:
        self._field.display = self._is_editing_rules = self._option_list.disabled = False
        self.screen.set_focus(self._option_list)
        self._update_key_hints()

    def _update_key_hints(self) -> None:
        pairs = [("esc", "no"), ("tab", "comment")]
        if self._rule_option_index is not None:
            scope = Scope(self.options[self._rule_option_index].answer.scope)
            pairs += [("e", "edit rule"), ("s", f"scope: {scope.description}")]
        self._hint.update(theme.render_key_hints(*pairs, *([("ctrl+g", "edit the plan")] if self._editor else [])))


def _build_title(request: Request) -> str:
    titles = {
        "Bash": "Run this command?",
        "Read": "Read this file?",
        "Edit": "Make this edit?",
        "Write": "Write this file?",
        "WebFetch": "Fetch this page?",
        "ExitPlanMode": "Approve this plan?",
        NETWORK_TOOL: "Let the sandboxed command reach this host?",
    }
    title = titles.get(request.tool, f"Allow this {request.tool} call?")
    if request.input.get("dangerouslyDisableSandbox"):
        title = "Run this command outside the sandbox?"
    is_paused = any(finding.ground is FindingCode.PAUSED for finding in request.decision.findings)
    if request.decision.mode is Mode.AUTO and is_paused:
        title = f"Auto mode is paused. {title}"
    return f"{title} (subagent: {request.agent[:30]})" if request.agent else title


def _render_details(request: Request, omitted_count: int) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(style=theme.GREY, width=7)
    table.add_column(overflow="fold")
    if omitted_count:
        table.add_row("Cut", Text(f"{omitted_count:,} more characters are too many to show.", theme.RED))
    if request.effects:
        table.add_row("Effects", _render_summary(request.effects, _MAX_EFFECTS_LENGTH, "; "))
    risk = request.risk
    table.add_row("Risk", Text.assemble((risk, f"bold {theme.RISK_COLORS[risk]}"), f": {risk.description}"))
    table.add_row("Why", _render_summary(request.reasons, _MAX_REASONS_LENGTH, "\n"))
    return table


def _render_summary(lines: Sequence[str], max_length: int, separator: str) -> Text:
    """Render the first of `lines`, and up to two more if they fit in `max_length`."""
    line_count = max(1, sum(total <= max_length for total in accumulate(map(len, lines[:3]))))
    text, remaining_count = Text(separator.join(lines[:line_count])), len(lines) - line_count
    text.truncate(2 * max_length, overflow="ellipsis")
    return text.append(f" (and {remaining_count} more)" if remaining_count > 0 else "", theme.GREY)
