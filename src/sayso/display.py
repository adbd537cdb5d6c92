"""Escapes and truncates untrusted text for display."""


def escape_control_characters(text: str, allowed: str = "") -> str:
    """Escape the control and invisible characters that are not in `allowed`, so that `text` cannot hide output."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in allowed else ascii(char)[1:-1] for char in text)


def truncate_text(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def format_excerpt(text: str, width: int = 100) -> str:
    """Return `text` on one line between backticks, truncated to `width` characters before escaping."""
    return f"`{escape_control_characters(truncate_text(text, width))}`"
