"""Parses one settings file rule by rule, so that a malformed rule does not discard the others."""

lazy from typing import Any

from sayso import jsontext, limits
from sayso.model import Source, Verdict
from sayso.rules.grammar import RuleError, parse_rule
from sayso.workspace import read_text
lazy from sayso.model import Layer, Rule

_PERMISSION_KEYS = {
    key.lower(): key
    for key in (
        *("allow", "ask", "deny", "additionalDirectories", "defaultMode", "denyInsteadOfPrompting"),
        *("disableBypassPermissionsMode", "disableAutoMode"),
        *("blockReadsOutsideWorkingDirectories", "blockWritesOutsideWorkingDirectories"),
    )
}


class Problem:
    """An error in a settings file. If `is_fatal`, the file's deny rules are unknown."""

    __slots__ = ("source", "message", "keys", "fix", "is_fatal", "_line")

    def __init__(
        self,
        source: Source,
        message: str,
        keys: tuple[str | int, ...] = (),
        fix: str = "",
        is_fatal: bool = False,
        line: int = 0,
    ) -> None:
        self.source = source
        self.message = message
        self.keys = keys
        self.fix = fix
        self.is_fatal = is_fatal
        self._line = line

    @property
    def line(self) -> int:
        return self._line or self.source.find_line(*self.keys)

    def __str__(self) -> str:
        return f"{self.source.name}{f':{self.line}' if self.line else ''}: {self.message}"


class SettingsFile:
    __slots__ = ("source", "data", "rules", "problems")

    def __init__(self, source: Source, data: Any = None) -> None:
        """Load `data`, or parse `source.text` if it is None."""
        self.source = source
        self.data: dict[str, Any] = {}
        self.rules: list[Rule] = []
        self.problems: list[Problem] = []
        try:
            if data is None:
                data = jsontext.parse_json(source.text) if source.text.strip() else {}
        except jsontext.JSONError as error:
            self.problems.append(Problem(source, f"it is not valid JSON ({error})", is_fatal=True, line=error.line))
            return
        if not isinstance(data, dict):
            self.problems.append(Problem(source, "it is not a JSON object", is_fatal=True))
            return
        self.data = self._normalize_keys(data, {"permissions": "permissions"})
        permissions = self.data.get("permissions")
        if isinstance(permissions, dict):
            self.data["permissions"] = permissions = self._normalize_keys(permissions, _PERMISSION_KEYS, "permissions")
            for verdict in Verdict:
                self._parse_rules(verdict, permissions.get(verdict))
        elif permissions:
            self.problems.append(Problem(source, "`permissions` is not an object", ("permissions",), is_fatal=True))

    def get_value(self, *keys: str) -> Any:
        value: Any = self.data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _normalize_keys(
        self, data: dict[str, Any], canonical_keys: dict[str, str], *parent_keys: str
    ) -> dict[str, Any]:
        pairs = []
        for key, value in data.items():
            canonical_key = canonical_keys.get(str(key).strip().lower(), key)
            if canonical_key != key:
                message = f"`{key}` is read as `{canonical_key}`, but Claude Code ignores it"
                self.problems.append(Problem(self.source, message, (*parent_keys, key), canonical_key))
            pairs.append((canonical_key, value))
        return jsontext.merge_pairs(pairs)

    def _parse_rules(self, verdict: Verdict, entries: Any) -> None:
        source, is_restriction = self.source, verdict is not Verdict.ALLOW
        if entries and not isinstance(entries, (list, tuple)):
            is_single_rule = isinstance(entries, str) and is_restriction
            keys, is_fatal = ("permissions", verdict), is_restriction and not is_single_rule
            self.problems.append(Problem(source, f"`{verdict}` is not a list", keys, is_fatal=is_fatal))
            entries = [entries] if is_single_rule else []
        for index, text in enumerate(entries or ()):
            try:
                if not isinstance(text, str):
                    raise RuleError("it is not a string")
                rule, syntax_error = parse_rule(text, verdict, source, index)
                self.rules.append(rule)
                outcome = "holds here but not in Claude Code"
            except RuleError as error:
                syntax_error, outcome = error, "is skipped"
            if syntax_error is not None:
                message = f"the {verdict} rule {str(text)[:200]!r} {outcome}: {syntax_error}"
                self.problems.append(Problem(source, message, ("permissions", verdict, index), syntax_error.fix))


def read_settings_file(path: str, layer: Layer, name: str, anchor: str) -> SettingsFile | None:
    """Return the parsed file at `path`, or None if it does not exist."""
    line = 0
    try:
        return SettingsFile(Source(layer, name, anchor, path, read_text(path, limits.MAX_SETTINGS_BYTES)))
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        reason = f"it cannot be opened ({error.strerror})"
    except UnicodeDecodeError as error:
        reason, line = "it is not UTF-8 text", error.object.count(b"\n", 0, error.start) + 1
    except limits.LimitError as error:
        reason = str(error)
    return build_unreadable_file(Source(layer, name, anchor, path), reason, line)


def build_unreadable_file(source: Source, reason: str, line: int = 0) -> SettingsFile:
    file = SettingsFile(source)
    file.problems.append(Problem(source, reason, is_fatal=True, line=line))
    return file
