"""Selects the user's hook handlers that apply to an event."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sayso.gate import Gate
from sayso.model import FindingCode, Mode
from sayso.settings.files import SettingsFile
from sayso.settings.layers import MANAGED_LAYERS, TRUSTED_LAYERS
from sayso.settings.own_hook import is_own_hook

_NAME_LIST_PATTERN = re.compile(r"[\w\-, |]*", re.ASCII)
_UNCERTAIN_MATCH_CODES = frozenset(
    (FindingCode.MAY_BE_RESTRICTED, FindingCode.UNREADABLE_COMMAND, FindingCode.FAILURE, FindingCode.OVER_LIMIT)
)


@dataclass(frozen=True)
class Handler:
    fields: Mapping[str, Any]  # as written in the settings
    source: str  # the file's name, for messages
    is_uncertain_match: bool = False  # its `if` rule may not match, so it can restrict but not allow the call

    @property
    def blocks_on_failure(self) -> bool:
        return self.fields.get("onFailure") == "block"

    @property
    def is_background(self) -> bool:
        is_async = True in (self.fields.get("async"), self.fields.get("asyncRewake"))
        return is_async and self.fields.get("type") == "command"


def _list_hook_files(gate: Gate) -> list[SettingsFile]:
    """Return the files whose hooks may run. An untrusted project can neither add nor disable a hook."""
    settings = gate.settings
    files = [file for file in settings.files if file not in settings.untrusted_files]
    if any(file.source.layer not in TRUSTED_LAYERS for file in files) and not gate.store.is_trusted():
        files = [file for file in files if file.source.layer in TRUSTED_LAYERS]
    toggle_file = next((file for file in files if file.get_value("disableAllHooks") is not None), None)
    is_disabled = toggle_file is not None and toggle_file.get_value("disableAllHooks") is True
    if is_disabled and toggle_file is not None and toggle_file.source.layer == "managed":
        return []
    if is_disabled or settings.get_value("allowManagedHooksOnly", layers=MANAGED_LAYERS) is True:
        return [file for file in files if file.source.layer == "managed"]
    return files


def select_handlers(gate: Gate, event: str, payload: Mapping[str, Any]) -> tuple[list[Handler], list[str]]:
    """Return the distinct handlers to run, and a message for each invalid one."""
    handlers: list[Handler] = []
    problems: list[str] = []
    name = payload.get("tool_name", payload.get("source"))
    for file in _list_hook_files(gate):
        for entry in _iter_entries(file.get_value("hooks", event), name):
            if isinstance(entry, str):
                problems.append(f"A {event} hook in {file.source.name} is skipped: {entry}.")
            elif is_own_hook(entry):
                if re.search(r"[;&|\n]", str(entry.get("command"))):
                    problems.append(f"A {event} hook in {file.source.name} is skipped whole: part of it runs sayso.")
            elif all(entry != other.fields for other in handlers):
                is_match = _evaluate_condition(gate, entry, payload)
                if is_match is not False:
                    handlers.append(Handler(entry, file.source.name, is_uncertain_match=is_match is None))
    return handlers, problems


def is_matcher_match(matcher: str, name: str) -> bool:
    """Raises re.error if the matcher is neither a list of names nor a regular expression."""
    if matcher.strip() in ("", "*"):
        return True
    if _NAME_LIST_PATTERN.fullmatch(matcher):
        return name in (item.strip() for item in re.split("[|,]", matcher))
    return re.search(matcher, name) is not None


def _iter_entries(groups: object, name: str | None) -> Iterator[Mapping[str, Any] | str]:
    """Yield each matching handler, or an error clause for an invalid entry."""
    for group in groups if isinstance(groups, list) else [] if groups is None else [groups]:
        if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
            yield "it is not an object with a `hooks` list"
            continue
        try:
            if name is None or is_matcher_match(str(group.get("matcher") or ""), name):
                yield from (entry if isinstance(entry, dict) else "it is not an object" for entry in group["hooks"])
        except re.error as error:
            yield f"its matcher is not a regular expression ({error})"


def _evaluate_condition(gate: Gate, fields: Mapping[str, Any], payload: Mapping[str, Any]) -> bool | None:
    """Return whether the call matches the handler's `if` rule, evaluated as a deny rule, or None if unknown."""
    if "if" not in fields:
        return True
    if "tool_name" not in payload:
        return False
    rule = {"permissions": {"deny": [fields["if"]]}}
    probe = Gate(gate.project, home=gate.locations.home, managed_dir="/dev/null", settings=rule, setting_sources=())
    decision = probe.preview(payload["tool_name"], payload["tool_input"], payload["cwd"], Mode.MANUAL)
    codes = {finding.ground for finding in decision.findings}
    if not probe.settings.rules or codes & _UNCERTAIN_MATCH_CODES:
        return None
    return FindingCode.DENY_RULE in codes
