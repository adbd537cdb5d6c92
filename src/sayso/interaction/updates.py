"""Policy changes that the user or a hook makes during a session."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Any

from sayso.display import format_excerpt
from sayso.gate import Gate
from sayso.model import Rule, Source, Verdict
from sayso.patterns import escape_glob
from sayso.rules.broad_rules import is_broad
from sayso.rules.grammar import RuleError, parse_rule
from sayso.secrets import find_secrets
from sayso.settings.saving import SaveError, add_rules, edit_json, remove_rules


class Scope(StrEnum):
    SESSION = "session"
    LOCAL = "local"
    PROJECT = "project"
    USER = "user"

    @property
    def description(self) -> str:
        return {
            "session": "until this session ends",
            "local": "this project, for you alone",
            "project": "this project, shared through git",
            "user": "all your projects",
        }[self]


class UpdateError(ValueError):
    """The change was not made. The message says why."""


def validate_rule(text: str, verdict: Verdict = Verdict.ALLOW, *, narrow: bool = False) -> Rule:
    """Parse a rule that is safe to save, or raise UpdateError. With `narrow`, reject one that allows arbitrary code."""
    if find_secrets(text):
        raise UpdateError("The rule contains what looks like a secret. Put * in its place.")
    if not text.isprintable():
        raise UpdateError("A rule cannot contain control characters.")
    try:
        rule, syntax_error = parse_rule(text, verdict, Source("session", "", "/"))
        if syntax_error:
            raise syntax_error
    except RuleError as error:
        fix = f" Did you mean {format_excerpt(error.fix)}?" if error.fix else ""
        raise UpdateError(f"{format_excerpt(text)} is not a rule: {error}.{fix}") from None
    if narrow and is_broad(rule):
        raise UpdateError(f"{format_excerpt(text)} would let any code run. Name the script or subcommand.")
    return rule


def anchor_rule(gate: Gate, rule: str, scope: Scope) -> str:
    """Return `rule` as it must be written in `scope`: in user settings, a leading "/" is not the project root."""
    tool, _, path = rule.partition("(")
    if scope is Scope.USER and tool in ("Read", "Edit") and path.startswith("/") and not path.startswith("//"):
        return f"{tool}(/{escape_glob(gate.project)}{path}"
    return rule


def save_rules(gate: Gate, verdict: Verdict, rules: Sequence[str], scope: Scope, *, narrow: bool = False) -> str:
    """Apply `rules` from the next call on, and return a message that says where they were saved."""
    if gate.settings.uses_managed_rules_only:
        raise UpdateError("Managed settings allow only their own rules (`allowManagedPermissionRulesOnly`).")
    for rule in rules:
        validate_rule(rule, verdict, narrow=narrow)
    summary = f"{verdict} {', '.join(rules)}"
    if scope is not Scope.SESSION:
        path = gate.store.get_layer_path(scope)
        with _convert_save_errors():
            add_rules(path, verdict, rules)
        settings = gate.settings
        file = next((file for file in settings.files if file.source.path == path), None)
        if file and not (verdict is Verdict.ALLOW and file in settings.untrusted_files):
            return f"Saved {summary} in {file.source.name}."
    for rule in rules:
        gate.add_rule(verdict, rule)
    if scope is Scope.SESSION:
        return f"Added {summary} for this session."
    return f"Saved {summary}. Later sessions will use it only if they trust the project (`sayso trust`)."


def delete_rules(gate: Gate, verdict: Verdict, rules: Sequence[str], path: str) -> None:
    """Remove `rules` from the settings file at `path`, or from the session if `path` is ""."""
    if not path:
        for rule in rules:
            gate.store.remove_entry(verdict, rule)
        return
    with _convert_save_errors():
        remove_rules(path, verdict, rules)


def change_directories(gate: Gate, directories: Sequence[str], scope: Scope, *, add: bool) -> None:
    def update_permissions(data: dict[str, Any]) -> None:
        permissions = data.setdefault("permissions", {})
        other_directories = [path for path in permissions.get("additionalDirectories", ()) if path not in directories]
        permissions["additionalDirectories"] = [*other_directories, *directories] if add else other_directories

    if scope is Scope.SESSION:
        for directory in directories:
            (gate.store.add_entry if add else gate.store.remove_entry)("additionalDirectories", directory)
        return
    with _convert_save_errors():
        edit_json(gate.store.get_layer_path(scope), update_permissions)


@contextmanager
def _convert_save_errors() -> Iterator[None]:
    try:
        yield
    except (SaveError, OSError) as error:
        raise UpdateError(f"Could not save: {error}") from None
