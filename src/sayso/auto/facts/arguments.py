"""Looks up the options of an invocation by any of their spellings."""

from functools import lru_cache

from sayso.effects import catalog
lazy from sayso.model import Invocation


def has_option(invocation: Invocation, *options: str) -> bool:
    present = invocation.options
    return bool(present) and not present.keys().isdisjoint(_normalize_options(invocation.command, options))


def get_option_values(invocation: Invocation, *options: str) -> list[str]:
    present = invocation.options
    return [*present.get(name, ()) for name in _normalize_options(invocation.command, options)] if present else []


@lru_cache(maxsize=2000)
def _normalize_options(command: str, options: tuple[str, ...]) -> tuple[str, ...]:
    name, *subcommands = command.split() or [""]
    program = catalog.find_program(name)
    for word in subcommands:
        program = program and (program.find_subcommand(word) or program)  # an analyzer may have added the subcommand
    declared = program.options if program else {}
    return tuple(dict.fromkeys(declared[option][0] if option in declared else option for option in options))
