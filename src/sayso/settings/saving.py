"""Saves changes to a JSON file atomically and under a lock, preserving the unchanged text."""

import codecs
import json
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sayso import jsontext, limits
from sayso.model import Source, Verdict
from sayso.rules.grammar import RuleError, parse_rule
from sayso.secrets import find_secrets, mask_secrets
from sayso.settings.jsonedit import rewrite_json
from sayso.storage import FileLock, lock_file, write_atomically
from sayso.workspace import Workspace, read_text

type Path = str | os.PathLike[str]
type Change = Callable[[dict[str, Any]], None]

_LOCAL_FILE = "/.claude/settings.local.json"


class SaveError(Exception):
    """The file is unchanged. The message gives its path and the cause."""


def edit_json(path: Path, change: Change) -> bool:
    """Call `change` to mutate the file's data, and save the result. Return whether the data changed."""
    return edit_text(path, lambda text: apply_json_change(text, change))


def edit_text(path: Path, edit: Callable[[str], str]) -> bool:
    """Replace the file's text, which is empty if it is missing, with `edit(text)`. Return whether it changed."""
    path = os.path.abspath(path)
    directory = os.path.dirname(os.path.realpath(path))
    try:
        if not os.path.isdir(directory) and not edit(""):
            return False
        with _lock_directory(directory):
            bom, old_text = _read_with_bom(path)
            new_text = edit(old_text)
            if new_text == old_text:
                return False
            if os.path.exists(path) and not os.access(path, os.W_OK):
                raise SaveError(f"{path} is read-only.")
            if path.endswith(_LOCAL_FILE):
                _add_git_exclude(path)
            write_atomically(path, bom + new_text)
    except jsontext.JSONError as error:
        raise SaveError(f"{path}:{error.line}: it is not valid JSON ({error}), so it was left as it is.") from None
    except OSError as error:
        raise SaveError(f"{path} cannot be saved: {error.strerror}.") from None
    except (UnicodeError, limits.LimitError) as error:
        reason = "it is not UTF-8 text" if isinstance(error, UnicodeError) else error
        raise SaveError(f"{path} was left as it is: {reason}.") from None
    return True


def apply_json_change(text: str, change: Change) -> str:
    """Return the text that `edit_json` would save. Raise JSONError if `text` is invalid."""
    data = jsontext.parse_json(text) if text.strip() else {}
    if not isinstance(data, dict):
        raise jsontext.JSONError("it is not an object", 1)
    old_json = json.dumps(data)
    change(data)
    new_json = json.dumps(data)
    if new_json == old_json:
        return text
    new_text = rewrite_json(text, json.loads(new_json))
    if jsontext.parse_json(new_text) != json.loads(new_json):
        raise jsontext.JSONError("its layout cannot be edited safely", 1)
    return new_text


def add_rules(path: Path, verdict: Verdict | str, rules: Iterable[str]) -> bool:
    """Append the `rules` that are not in the list. Raise SaveError if one is invalid or contains a secret."""
    return edit_json(path, build_rule_addition(verdict, rules))


def build_rule_addition(verdict: Verdict | str, rules: Iterable[str]) -> Change:
    """Return the change that `add_rules` applies."""
    verdict, new_rules = Verdict(verdict), list(dict.fromkeys(rules))
    for rule in new_rules:
        if find_secrets(rule):
            raise SaveError(f"The rule {mask_secrets(rule)} contains a secret, which is never saved.")
        try:
            parse_rule(rule, verdict, Source("session", "", "/"))
        except RuleError as error:
            suggestion = f" Try {error.fix}." if error.fix else ""
            raise SaveError(f"The rule {rule} cannot be used: {error}.{suggestion}") from None

    def add_entries(data: dict[str, Any]) -> None:
        if not new_rules:
            return
        permissions = data["permissions"] = data.get("permissions") or {}
        entries = (permissions.get(verdict) or []) if isinstance(permissions, dict) else None
        if not isinstance(entries, list):
            raise SaveError(f"`permissions.{verdict}` is not a list, so the file was left as it is.")
        permissions[str(verdict)] = entries + [rule for rule in new_rules if rule not in entries]

    return add_entries


def remove_rules(path: Path, verdict: Verdict | str, rules: Iterable[str]) -> bool:
    """Remove every occurrence of `rules` from the list."""
    removed_rules = list(rules)

    def remove_entries(data: dict[str, Any]) -> None:
        for permissions, key in iter_rule_lists(data, Verdict(verdict)):
            entries = permissions[key]
            if isinstance(entries, list):
                permissions[key] = [entry for entry in entries if entry not in removed_rules]
            elif entries in removed_rules:
                permissions[key] = []

    return edit_json(path, remove_entries)


def iter_rule_lists(data: dict[str, Any], verdict: Verdict) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield each object and key that is loaded as the list for `verdict`, in any letter case, in file order."""
    for name, permissions in data.items():
        if name.strip().lower() == "permissions" and isinstance(permissions, dict):
            yield from ((permissions, key) for key in permissions if key.strip().lower() == verdict)


def _lock_directory(directory: str) -> FileLock:
    """Lock the directory: saving replaces the file, and a lock file would remain in the project."""
    os.makedirs(directory, exist_ok=True)
    return lock_file(directory)


def _read_with_bom(path: str) -> tuple[str, str]:
    """Return the byte-order mark, if any, and the text."""
    try:
        text = read_text(path, limits.MAX_SETTINGS_BYTES)
    except FileNotFoundError:
        return "", ""
    with open(path, "rb") as file:
        return "\ufeff" if file.read(3) == codecs.BOM_UTF8 else "", text


def _add_git_exclude(path: str) -> None:
    directory = path.removesuffix(_LOCAL_FILE) or "/"
    workspace = Workspace(directory, directory)
    repository = workspace.find_repository(directory)
    if repository is None:
        return
    exclude_path, pattern = workspace.get_common_git_dir(repository[1]) + "/info/exclude", "**" + _LOCAL_FILE
    exclude_text = workspace.read_text_file(exclude_path) or "\n"
    if pattern not in exclude_text.splitlines() and os.access(repository[1], os.W_OK):
        os.makedirs(os.path.dirname(exclude_path), exist_ok=True)
        with open(exclude_path, "a", encoding="utf-8") as file:
            file.write(("" if exclude_text.endswith("\n") else "\n") + pattern + "\n")
