"""The screens' shared theme. Untrusted text is always wrapped in `Text`, so that it is never parsed as markup."""

import asyncio
import signal

from rich.text import Text
from textual.app import App
from textual.binding import Binding, BindingType
from textual.theme import Theme

from sayso.display import escape_control_characters
from sayso.model import Mode

GREEN, YELLOW, RED, BLUE = "#8fcf7a", "#e8c16b", "#f07f85", "#7fb2f0"
PURPLE, TEAL, GREY = "#c4a0f0", "#6cc7bd", "#939aa8"

VERDICT_COLORS = {"allow": GREEN, "ask": YELLOW, "deny": RED}
RISK_COLORS = {"low": GREEN, "medium": YELLOW, "high": RED}
MODE_COLORS = {
    Mode.MANUAL: GREY,
    Mode.ACCEPT_EDITS: PURPLE,
    Mode.PLAN: TEAL,
    Mode.AUTO: YELLOW,
    Mode.DONT_ASK: BLUE,
    Mode.BYPASS: RED,
}

_THEME = Theme(
    name="sayso",
    primary=BLUE,
    accent=PURPLE,
    success=GREEN,
    warning=YELLOW,
    error=RED,
    foreground="#dde1e8",
    background="#16181d",
    surface="#16181d",
    panel="#2b303b",
    variables={"block-cursor-background": "#2f3b52", "block-cursor-foreground": "#ffffff"},
)


class BaseApp(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Screen { overflow-y: hidden; }
    * { scrollbar-size-vertical: 1; }
    Input, Input:focus { border: round $panel; background: $background; background-tint: transparent; padding: 0 1; }
    Input:focus { border: round $primary; }
    .hint { color: $text-muted; height: auto; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.register_theme(_THEME)
        self.theme = _THEME.name
        self.animation_level = "none"

    def on_ready(self) -> None:
        """Exit on SIGHUP and SIGTERM as on /exit, so that no command keeps running."""
        for signal_number in () if self.is_headless else (signal.SIGHUP, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(signal_number, self.exit, None, 128 + signal_number)


def create_priority_bindings(*pairs: tuple[str, str]) -> list[BindingType]:
    """Bind each (key, action) pair with priority, so that actions run in typing order.

    An ordinary binding runs after its key bubbles up, by which time later keys have reached the focused widget.
    """
    return [Binding(key, action, priority=True) for key, action in pairs]


def render_plain(text: str, style: str = "") -> Text:
    return Text(escape_control_characters(text, allowed="\n\t").expandtabs(4), style)


def render_key_hints(*pairs: tuple[str, str]) -> Text:
    """Render (key, description) pairs on one line."""
    return Text("  ").join(Text.assemble((key, "bold"), " ", (description, GREY)) for key, description in pairs)


def render_tab_hints(*pairs: tuple[str, str], note: str = "") -> Text:
    """Render `pairs`, the keys that every tab has, and `note`."""
    return render_key_hints(*pairs, ("tab", "next tab"), ("esc", "close"), ("", note))


def render_diff(text: str) -> Text:
    """Render a file name followed by its diff lines."""
    name, *lines = text.split("\n")
    colors = {"+": GREEN, "-": RED, "@": GREY}
    rendered_lines = (render_plain(line, colors.get(line[:1], "")) for line in lines)
    return Text("\n").join([render_plain(name, "bold"), *rendered_lines])
