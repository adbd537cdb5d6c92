"""Terminal output and error exits. Text from files and agents is escaped, so it cannot control the terminal."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from sayso.display import escape_control_characters
from sayso.secrets import mask_secrets

VERDICT_COLORS = frozendict(allow="green", ask="yellow", deny="red")


def print_escaped(text: str, allowed: str = "") -> None:
    typer.echo(escape_control_characters(text, allowed=allowed))


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def print_warning(message: str) -> None:
    typer.secho(escape_control_characters(message, allowed="\n"), fg="yellow", err=True)


def exit_with_error(message: str, status: int = 2) -> NoReturn:
    typer.secho(escape_control_characters(message, allowed="\n"), fg="red", err=True)
    raise typer.Exit(status)


@contextmanager
def exit_on_error(*error_types: type[Exception], status: int = 2, prefix: str = "") -> Iterator[None]:
    """On an exception of one of `error_types`, print `prefix` and its message, and exit with `status`."""
    try:
        yield
    except error_types as error:
        exit_with_error(f"{prefix}{error}", status)


def sanitize_text(text: str) -> str:
    return escape_control_characters(mask_secrets(text))


def format_verdict(verdict: str) -> str:
    return typer.style(f"{verdict:5}", fg=VERDICT_COLORS[verdict])


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
