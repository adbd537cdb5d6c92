"""A list widget that renders only the visible rows, so that its cost is independent of the item count."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from sayso.tui import theme


class RowList[Item](ScrollView, can_focus=True):
    """`render_row` takes an item and the available width, and returns its line."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"rows--cursor"}
    DEFAULT_CSS = """
    RowList { height: 1fr; overflow-x: hidden; }
    RowList > .rows--cursor { background: $panel 50%; }
    RowList:focus > .rows--cursor { background: $block-cursor-background; }
    """
    BINDINGS: ClassVar[list[BindingType]] = theme.create_priority_bindings(
        ("up,k", "move(-1)"),
        ("down,j", "move(1)"),
        ("pageup", "page(-1)"),
        ("pagedown", "page(1)"),
        ("home", "page(-1000000)"),
        ("end", "page(1000000)"),
    )

    class Moved(Message):
        """The cursor moved, or the items changed."""

    def __init__(self, render_row: Callable[[Item, int], Text]) -> None:
        super().__init__()
        self._row_renderer = render_row
        self.items: Sequence[Item] = ()
        self.cursor = 0

    @property
    def current_item(self) -> Item | None:
        return self.items[self.cursor] if self.items else None

    def set_items(self, items: Sequence[Item], cursor: int | None = None) -> None:
        self.items = items
        self.virtual_size = Size(0, len(items))
        self.action_move(0 if cursor is None else cursor - self.cursor)

    def action_move(self, step: int) -> None:
        self.cursor = max(0, min(self.cursor + step, len(self.items) - 1))
        if self.size.height:
            self.scroll_to_region(Region(0, self.cursor, 1, 1), animate=False, force=True)
        self.refresh()
        self.post_message(self.Moved())

    def action_page(self, page_count: int) -> None:
        self.action_move(page_count * self.size.height)

    def on_click(self, event: events.Click) -> None:
        self.action_move(self.scroll_offset.y + event.y - self.cursor)

    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        if index >= len(self.items):
            return Strip.blank(width, self.rich_style)
        style = self.get_component_rich_style("rows--cursor") if index == self.cursor else self.rich_style
        line = Text.assemble("❯ " if index == self.cursor else "  ", self._row_renderer(self.items[index], width - 2))
        line.truncate(width, overflow="ellipsis", pad=True)
        return Strip(line.render(self.app.console)).apply_style(style)


def pad_cell(text: Text, width: int) -> Text:
    """Truncate or pad `text` to `width`, including a trailing space."""
    text.truncate(max(width - 1, 1), overflow="ellipsis", pad=True)
    return text + " "
