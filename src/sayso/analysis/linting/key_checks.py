"""Checks the keys and values of a settings file: misspelt, misplaced, of the wrong type, or ignored in its layer."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from sayso import jsontext
from sayso.analysis.key_layers import LAYERS_BY_KEY
from sayso.analysis.linting.diagnostics import Diagnostic, LintKind, find_similar_name
from sayso.model import Mode
from sayso.secrets import mask_secrets
from sayso.settings.files import SettingsFile
from sayso.settings.layers import MANAGED_LAYERS, TRUSTED_LAYERS

FILE_SKIPPED_MESSAGE = "Claude Code skips this whole file with its deny rules"

# The type, or the only valid value, of each key of `permissions`.
_PERMISSION_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("allow", "ask", "deny", "defaultMode"), object),
    "additionalDirectories": list,
    **dict.fromkeys(("disableBypassPermissionsMode", "disableAutoMode"), "disable"),
    **dict.fromkeys(("blockReadsOutsideWorkingDirectories", "blockWritesOutsideWorkingDirectories"), bool),
    "denyInsteadOfPrompting": bool,
}
_TOP_LEVEL_KEYS = (
    *("permissions", "hooks", "sandbox", "disableAllHooks", "disableAutoMode", "plansDirectory"),
    *(key for key in LAYERS_BY_KEY if "." not in key),
)
_KEY_CORRECTIONS = frozendict(allowedTools="allow", disallowedTools="deny", ignorePatterns="deny")
_MODE_VALUES = ("manual", *Mode)


def check_keys(file: SettingsFile) -> Iterator[Diagnostic]:
    yield from _check_syntax(file)
    for key in (key for key in file.data if key not in _TOP_LEVEL_KEYS):
        if (permission_key := _KEY_CORRECTIONS.get(key, key)) in _PERMISSION_SCHEMA:
            fix = f"Move it to `permissions.{permission_key}`"
            yield _diagnose_key(file, LintKind.MISSPELT, [key], f"`{key}` does nothing here", fix)
        elif correction := find_similar_name(key, _TOP_LEVEL_KEYS, 0.88):
            yield _diagnose_key(file, LintKind.MISSPELT, [key], f"`{key}` is not a setting", f"Write `{correction}`")
    permissions = file.get_value("permissions")
    for key, value in permissions.items() if isinstance(permissions, dict) else ():
        keys = ("permissions", key)
        if key in _PERMISSION_SCHEMA:
            yield from _check_value(file, keys, value)
        elif not key.startswith(("$", "_", "//", "#", "comment")):
            yield _diagnose_key(file, LintKind.MISSPELT, keys, f"`permissions.{key}` is not a setting", _get_fix(key))
    yield from _check_value(file, ["disableAutoMode"], file.data.get("disableAutoMode"))
    yield from _check_default_mode(file)
    # A file of the flag layer could be intended for any layer.
    for key, layers in LAYERS_BY_KEY.items() if file.source.layer != "flag" else ():
        if file.source.layer not in layers and file.get_value(*key.split(".")) is not None:
            fix = f"Move it to {'managed' if layers is MANAGED_LAYERS else 'user or managed'} settings"
            message = f"`{key}` is ignored in {file.source.layer} settings"
            yield _diagnose_key(file, LintKind.IGNORED, key.split("."), message, fix)


def _get_fix(permission_key: str) -> str:
    if permission_key in _MODE_VALUES:
        return f"Remove it; {permission_key} is a value of `defaultMode`"
    if permission_key in _TOP_LEVEL_KEYS:
        return "Move it to the top level"
    correction = _KEY_CORRECTIONS.get(permission_key) or find_similar_name(permission_key, _PERMISSION_SCHEMA, 0.7)
    return f"Write `{correction}`" if correction else "Remove it"


def _check_syntax(file: SettingsFile) -> Iterator[Diagnostic]:
    text = file.source.text
    try:
        json.loads(text if text.strip() else "{}")
    except json.JSONDecodeError as error:
        message = "Claude Code reads only strict JSON, and skips this whole file with its deny rules"
        yield Diagnostic(LintKind.SAYSO_ONLY, file.source, error.lineno, message, "Remove comments and trailing commas")
    counts = Counter(keys for keys, _, _ in jsontext.iter_value_spans(text))
    for keys, count in counts.items():
        if count > 1 and keys[:1] == ("permissions",) and counts[keys[:-1]] == 1:
            message = f"`{keys[-1]}` is given {count} times, and Claude Code reads only the last"
            yield _diagnose_key(file, LintKind.SAYSO_ONLY, keys, message, "Merge them")


def _check_value(file: SettingsFile, keys: Sequence[str], value: object) -> Iterator[Diagnostic]:
    expected = _PERMISSION_SCHEMA[keys[-1]]
    if value is not None and not (value == expected if isinstance(expected, str) else isinstance(value, expected)):
        valid_form = {list: "a list of directories", bool: "true or false, without quotes"}.get(expected, '"disable"')
        message = f"`{keys[-1]}` does nothing with the value {mask_secrets(json.dumps(value), 60)}"
        yield _diagnose_key(file, LintKind.MALFORMED, keys, message, f"Write {valid_form}")


def _check_default_mode(file: SettingsFile) -> Iterator[Diagnostic]:
    keys = ("permissions", "defaultMode")
    value = file.get_value(*keys)
    if value is not None and value not in _MODE_VALUES:
        correction = find_similar_name(str(value), _MODE_VALUES, 0.5) or f"one of {', '.join(_MODE_VALUES)}"
        message = f"{mask_secrets(json.dumps(value), 60)} is not a mode, so {FILE_SKIPPED_MESSAGE}"
        yield _diagnose_key(file, LintKind.MISSPELT, keys, message, f"Write {correction}")
    elif value in (Mode.AUTO, Mode.BYPASS) and file.source.layer not in TRUSTED_LAYERS:
        message = f"`defaultMode` cannot choose {value} in {file.source.layer} settings"
        yield _diagnose_key(file, LintKind.IGNORED, keys, message, "Remove it, or set it in user settings")


def _diagnose_key(file: SettingsFile, kind: LintKind, keys: Sequence[str | int], message: str, fix: str) -> Diagnostic:
    return Diagnostic(kind, file.source, file.source.find_line(*keys), message, fix)
