"""Recognises sayso's own entry among the hooks in an agent's settings."""

import re

_COMMAND_PATTERN = r"""(^|[\s/'"])sayso(['"]?\s+hook\b|/hosts/launch\.py)"""
_URL_PATTERN = r"http://(127\.0\.0\.1|localhost):\d+/hooks/claude(\?.*)?"


def is_own_hook(handler: object) -> bool:
    if not isinstance(handler, dict) or not isinstance(arguments := handler.get("args", []), list):
        return False
    program = handler.get("exec") or handler.get("command") or handler.get("bash")
    # Another server can have the same route, but `sayso serve` always requires a bearer token.
    is_own_server = re.fullmatch(_URL_PATTERN, str(handler.get("url"))) and "Bearer " in str(handler.get("headers"))
    return bool(is_own_server or re.search(_COMMAND_PATTERN, " ".join(map(str, [program, *arguments]))))
