"""Adapters for agent frameworks, HTTP and MCP. Each only translates, and needs the extra of the same name."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Wrap a framework's imports, so that an import error names the extra: module and package names may differ."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"{error}. This needs sayso's `{extra}` extra. In a clone of sayso, run: pip install '.[{extra}]'"
        raise ModuleNotFoundError(advice, name=error.name) from None
