"""The entries of `permission_suggestions` and `updatedPermissions`, as hooks read and write them."""

from collections.abc import Callable, Sequence
from typing import Any

from sayso.gate import Gate
from sayso.interaction.updates import Scope, UpdateError, change_directories, delete_rules, save_rules
from sayso.model import Verdict

_SCOPES = {
    "session": Scope.SESSION,
    "localSettings": Scope.LOCAL,
    "projectSettings": Scope.PROJECT,
    "userSettings": Scope.USER,
}


def build_suggestions(rules: Sequence[str]) -> list[dict[str, Any]]:
    """Return the `permission_suggestions` that a hook can echo to choose "don't ask again"."""
    split_rules = [rule.removesuffix(")").partition("(") for rule in rules]
    entries = [{"toolName": tool} | ({"ruleContent": content} if content else {}) for tool, _, content in split_rules]
    update = {"type": "addRules", "rules": entries, "behavior": "allow", "destination": "localSettings"}
    return [update] if rules else []


def apply_update(gate: Gate, entry: Any, switch_mode: Callable[[str], None]) -> None:
    """Raises ValueError if `entry` is malformed or cannot be applied. A mode change lasts only for the session."""
    try:
        kind, scope = entry["type"], _SCOPES[entry.get("destination", "session")]
        if kind == "setMode":
            switch_mode(entry["mode"])
        elif kind in ("addDirectories", "removeDirectories") and isinstance(entry["directories"], list):
            change_directories(gate, list(map(str, entry["directories"])), scope, add=kind == "addDirectories")
        elif kind in ("addRules", "removeRules", "replaceRules"):
            _change_rules(gate, kind, Verdict(entry["behavior"]), list(map(_format_rule, entry["rules"])), scope)
        else:
            raise KeyError(kind)
    except (KeyError, TypeError, AttributeError) as error:
        raise UpdateError(f"An entry of `updatedPermissions` is malformed ({error}).") from None


def _format_rule(rule: dict[str, str]) -> str:
    return rule["toolName"] + (f"({rule['ruleContent']})" if rule.get("ruleContent") else "")


def _change_rules(gate: Gate, kind: str, verdict: Verdict, rules: list[str], scope: Scope) -> None:
    path = "" if scope is Scope.SESSION else gate.store.get_layer_path(scope)
    if kind == "removeRules":
        delete_rules(gate, verdict, rules, path)
        return
    if rules:
        save_rules(gate, verdict, rules, scope)
    if kind == "replaceRules":
        files = (file for file in gate.settings.files if file.source.layer == scope and file.source.path == path)
        current_rules = [rule.text for file in files for rule in file.rules if rule.verdict is verdict]
        delete_rules(gate, verdict, [text for text in current_rules if text not in rules], path)
