"""The output of `sayso sandbox --explain`, as JSON data and as text."""

import os
from typing import Any

from sayso.display import escape_control_characters
from sayso.model import Mode
from sayso.sandbox.layout import Access
from sayso.sandbox.placeholders import list_placeholder_paths
from sayso.sandbox.plan import Plan
from sayso.sandbox.rollback import list_watches
from sayso.workspace import Workspace

_UNLISTED_HOST_RESULTS = {
    Mode.AUTO: "left to auto mode, which may ask",
    Mode.DONT_ASK: "refused",
    Mode.BYPASS: "allowed",
}
_ACCESS_TITLES = {
    Access.WRITABLE: "Writable",
    Access.READ_ONLY: "Read-only (as is everything that is not listed)",
    Access.HIDDEN: "Hidden",
}


def describe_plan(plan: Plan, mode: Mode) -> dict[str, Any]:
    layout, hosts = plan.layout, plan.hosts
    paths: dict[str, list[dict[str, str]]] = {access.value: [] for access in Access}
    placeholder_paths = list_placeholder_paths(layout)
    for path, access in layout.list_boundaries():
        if os.path.exists(path) or path in placeholder_paths:
            paths[access].append({"path": path, "reason": layout.get_access(path)[1]})
    watched_paths = [os.path.join(directory, name) for directory, name, _ in list_watches(layout)]
    paths[Access.WRITABLE].append({"path": "$TMPDIR", "reason": "it is a private temporary directory"})
    unlisted_result = _UNLISTED_HOST_RESULTS.get(mode, "asked about, or refused if there is no user to ask")
    if hosts.strict_setting:
        unlisted_result = f"refused, because `sandbox.network.{hosts.strict_setting}` is set"
    return {
        "paths": paths,
        "undone_if_changed": [path for path in watched_paths if path not in placeholder_paths],
        "allowed_hosts": [{"host": entry.text, "from": entry.origin} for entry in hosts.allowed if entry.host],
        "denied_hosts": [{"host": entry.text, "from": entry.origin} for entry in hosts.denied],
        "unlisted_hosts": unlisted_result,
        "unix_sockets": plan.sandbox.allows_unix_sockets,
        "withheld_variables": plan.withheld_variables,
        "notes": plan.list_notes(),
    }


def _format_section(title: str, rows: list[tuple[str, str]]) -> list[str]:
    width = min(40, max((len(name) for name, _ in rows), default=0))
    return [f"{title}:", *(f"  {name:<{width}}  {detail}".rstrip() for name, detail in rows), ""] if rows else []


def format_plan(description: dict[str, Any], workspace: Workspace) -> str:
    lines: list[str] = []
    for access, title in _ACCESS_TITLES.items():
        rows = [(workspace.shorten_path(row["path"]), row["reason"]) for row in description["paths"][access]]
        lines += _format_section(title, rows)
    if watched_paths := description["undone_if_changed"]:
        lines += (f"{len(watched_paths)} more protected paths are restored afterwards (see --json).", "")
    allowed_rows = [(row["host"], row["from"]) for row in description["allowed_hosts"]]
    lines += _format_section("Reachable", allowed_rows or [("no host is listed", "")])
    lines += _format_section("Not reachable", [(row["host"], row["from"]) for row in description["denied_hosts"]])
    lines.append(f"Other hosts are {description['unlisted_hosts']}. A private or local address must itself be listed.")
    lines.append(f"Unix sockets are {'open' if description['unix_sockets'] else 'blocked'}.")
    lines.append(f"Variables left out: {', '.join(description['withheld_variables']) or 'none'}.")
    lines += (f"Note: {note}" for note in description["notes"])
    return "\n".join(map(escape_control_characters, lines))
