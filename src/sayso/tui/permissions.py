"""The permissions screen: `sayso permissions`, and `/permissions` in a chat."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Tab, Tabs

from sayso.gate import Gate
from sayso.session.denials import DeniedCall
from sayso.tui import theme
from sayso.tui.blocked_tab import BlockedTab
from sayso.tui.restrictions_tab import RestrictionsTab
from sayso.tui.rules_tab import RulesTab
from sayso.tui.try_tab import TryTab

type GateProvider = Callable[[], Sequence[Gate]]

_TAB_TITLES = {"rules": "Rules", "blocked": "Recently blocked", "restrictions": "Restrictions", "try": "Try"}


class PermissionsScreen(Screen[list[DeniedCall]]):
    """Its result is the denied calls that the user allowed to be retried.

    Without `get_gates`, `gate` belongs to a running session, and its own denied calls are listed.
    """

    AUTO_FOCUS = "RulesTab RowList"
    DEFAULT_CSS = """
    PermissionsScreen { padding: 0 1; }
    PermissionsScreen > ContentSwitcher { height: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = theme.create_priority_bindings(
        ("tab", "switch_tab(1)"), ("shift+tab", "switch_tab(-1)"), ("escape", "back"), ("q,ctrl+c", "close")
    )

    def __init__(self, gate: Gate, get_gates: GateProvider | None = None) -> None:
        super().__init__()
        self.rules_tab = RulesTab(gate, has_live_session=get_gates is None)
        self.blocked_tab = BlockedTab(get_gates or (lambda: [gate]))
        self.try_tab = TryTab(gate)
        self.rules_tab.id, self.blocked_tab.id, self.try_tab.id = "rules", "blocked", "try"
        # With no stored session, the gate still lists the restrictions of instruction files.
        self.restrictions_tab = RestrictionsTab(lambda: (get_gates and get_gates()) or [gate])
        self.restrictions_tab.id = "restrictions"
        self._tabs = Tabs(*(Tab(title, id=name) for name, title in _TAB_TITLES.items()))
        self._tabs.can_focus = False

    def compose(self) -> ComposeResult:
        yield self._tabs
        yield ContentSwitcher(self.rules_tab, self.blocked_tab, self.try_tab, self.restrictions_tab, initial="rules")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave Tab and Escape to the Rules tab while it has an open input or confirmation."""
        if not self.rules_tab.display or action == "close":
            return True
        return not (self.rules_tab.has_open_dialog if action == "back" else self.rules_tab.is_adding)

    def action_switch_tab(self, step: int) -> None:
        names = list(_TAB_TITLES)
        index = names.index(self.query_one(ContentSwitcher).current or "rules")
        self._activate_tab(names[(index + step) % len(names)])

    def on_tabs_tab_activated(self) -> None:
        if self._tabs.active != self.query_one(ContentSwitcher).current:
            self._activate_tab(self._tabs.active)

    def _activate_tab(self, name: str) -> None:
        self.query_one(ContentSwitcher).current = self._tabs.active = name
        if name == "blocked":
            self.blocked_tab.reload_rows()
        elif name == "restrictions":
            self.restrictions_tab.reload_rows()
        self.set_focus(self.query_one(f"ContentSwitcher > #{name}").query_one("Input" if name == "try" else "RowList"))

    def action_back(self) -> None:
        self.action_close()

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss(self.blocked_tab.retried_calls)


class PermissionsApp(theme.BaseApp):
    TITLE = "sayso permissions"

    def __init__(self, gate: Gate, get_gates: GateProvider) -> None:
        super().__init__()
        self.permissions_screen = PermissionsScreen(gate, get_gates)

    def on_mount(self) -> None:
        self.push_screen(self.permissions_screen, lambda _: self.exit())
