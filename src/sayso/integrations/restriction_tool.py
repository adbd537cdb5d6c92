"""The `add_restriction` tool, as `sayso chat` and every framework adapter offer it.

It can only restrict what the agent may do, so its calls are not checked and never prompt.
"""

lazy from collections.abc import Mapping
lazy from typing import Any

from sayso.session.store import SessionError
lazy from sayso.gate import Gate

TOOL_NAME = "add_restriction"
TOOL_DESCRIPTION = (
    "Registers a prohibition, so that matching tool calls are denied for the rest of the session. Call it at once when "
    "the user or an instruction file forbids something, in any language. Register only real prohibitions. "
    "Only the user can lift one."
)
_PARAMETER_DESCRIPTIONS = frozendict(
    rules=(
        "What is forbidden, as permission rules: a tool's name, or for example Bash(git push *), Edit(tests/**), "
        "Operation(deps.add), Operation(file.create)."
    ),
    exceptions="Rules for what stays permitted, such as Edit(src/api/**) with the rule Edit(**). Usually empty.",
)


def build_parameter_schema() -> dict[str, Any]:
    """Return a new JSON schema on each call, because frameworks modify the one that they are given."""
    properties = {
        name: {"type": "array", "items": {"type": "string"}, "description": description}
        for name, description in _PARAMETER_DESCRIPTIONS.items()
    }
    return {"type": "object", "properties": properties, "required": ["rules"], "additionalProperties": False}


def run_restriction_tool(gate: Gate, arguments: object) -> tuple[str, bool]:
    """Return the result for the model, and whether the restriction was registered."""
    try:
        restriction_id = gate.add_restriction(*_parse_arguments(arguments))
    except (ValueError, SessionError) as error:
        return f"The restriction was not registered. {error}", False
    return f"Restriction {restriction_id} is registered for this session.", True


def _parse_arguments(arguments: object) -> tuple[list[str], list[str]]:
    # An ignored, misspelt `exceptions` would deny more than the user asked for.
    if not isinstance(arguments, Mapping) or not arguments.keys() <= _PARAMETER_DESCRIPTIONS.keys():
        raise ValueError("The arguments must be an object with `rules` and, optionally, `exceptions`.")
    return _parse_rules(arguments, "rules"), _parse_rules(arguments, "exceptions")


def _parse_rules(arguments: Mapping[str, object], name: str) -> list[str]:
    rules = arguments.get(name) or []
    if not isinstance(rules, list) or not all(isinstance(rule, str) for rule in rules):
        raise ValueError(f"`{name}` must be an array of strings.")
    return rules
