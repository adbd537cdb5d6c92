"""Indexes allow rules, or deny and ask rules, so that a call is only tested against those that could match."""

lazy from collections.abc import Iterable

from sayso.patterns import match_wildcard
from sayso.rules.grammar import PRIMARY_FIELDS
lazy from sayso.model import Rule, ToolCall
lazy from sayso.rules.commands import CommandPatterns, match_command_pattern, normalize_command_pattern
lazy from sayso.rules.grammar import Anchors
lazy from sayso.rules.paths import PathRules
lazy from sayso.rules.spellings import CommandRestrictions


def match_domain(pattern: str, host: str) -> bool:
    """A leading `*.` matches one or more labels. Any other `*` matches within one label."""
    pattern = pattern.lower().rstrip(".")
    pattern_labels, labels = pattern.split("."), host.split(".")
    if pattern_labels[0] == "*" and len(labels) > len(pattern_labels):
        labels = labels[-len(pattern_labels) :]
    return len(pattern_labels) == len(labels) and all(map(match_wildcard, pattern_labels, labels, strict=True))


class RuleIndex:
    """Each kind of rule is indexed when a call first needs it."""

    __slots__ = ("bare", "scoped", "_tool_globs", "_anchors", "_path_rules", "_patterns", "_restrictions", "_indexes")

    def __init__(self, rules: Iterable[Rule], anchors: Anchors) -> None:
        self.bare: dict[str, list[Rule]] = {}
        self.scoped: dict[str, list[Rule]] = {}
        for rule in rules:
            (self.bare if rule.specifier is None else self.scoped).setdefault(rule.tool, []).append(rule)
            if rule.specifier is None and rule.text != rule.tool and rule.text.lower() == rule.tool.lower():
                self.bare.setdefault(rule.text, []).append(rule)  # `write` became `Write`, but may be a custom tool
        self._tool_globs = [name for name in self.bare if "*" in name]
        self._anchors = anchors
        self._path_rules: dict[str, PathRules] = {}
        self._patterns: CommandPatterns | None = None
        self._restrictions: CommandRestrictions | None = None
        self._indexes: dict[str, dict[str, list[Rule]]] = {}

    def find_tool_rules(self, tool: str) -> list[Rule]:
        """Return the rules that cover every call of `tool`."""
        rules = self.bare.get(tool, [])
        if tool.startswith("mcp__") and (end := tool.find("__", 5)) > 0:
            rules = rules + self.bare.get(tool[:end], [])
        for name in self._tool_globs:
            if match_wildcard(name, tool):
                rules = rules + self.bare[name]
        return rules

    def find_subject_rules(self, call: ToolCall) -> list[Rule]:
        """Return the rules that match the subagent or skill that `call` starts."""
        if call.tool not in ("Agent", "Skill") or call.tool not in self.scoped:
            return []
        fields = call.input
        subject = fields.get("skill", "") if call.tool == "Skill" else fields.get("subagent_type") or "general-purpose"
        name = str(subject).strip().removeprefix("/")
        command_line = f"{name} {fields.get('args') or ''}".strip()
        matches = []
        for rule in self.scoped[call.tool]:
            specifier = (rule.specifier or "").removeprefix("/")
            pattern = normalize_command_pattern(specifier)
            is_name_match = not rule.is_allow and match_command_pattern(pattern.lower(), name.lower())
            is_plugin_match = specifier.endswith(":*") and name.startswith(specifier[:-1])  # `plugin:*`
            if is_name_match or is_plugin_match or match_command_pattern(pattern, command_line):
                matches.append(rule)
        return matches

    def find_parameter_rules(self, call: ToolCall) -> list[Rule]:
        """Return the `Tool(name:value)` rules that match `call`."""
        if call.tool not in self.scoped:
            return []
        matches = []
        for name, value in call.input.items():
            if isinstance(value, (str, int, float)) and (name not in PRIMARY_FIELDS or call.tool.startswith("mcp__")):
                text = str(value).lower() if isinstance(value, bool) else str(value)
                for rule in self._get_parameter_index(call.tool).get(name, ()):
                    if match_wildcard((rule.specifier or "").partition(":")[2].strip(), text):
                        matches.append(rule)
        return matches

    def _get_parameter_index(self, tool: str) -> dict[str, list[Rule]]:
        if tool not in self._indexes:
            rules_by_field: dict[str, list[Rule]] = {}
            for rule in self.scoped[tool]:
                name, colon, _ = (rule.specifier or "").partition(":")
                if colon:
                    rules_by_field.setdefault(name.strip(), []).append(rule)
            self._indexes[tool] = rules_by_field
        return self._indexes[tool]

    def find_host_rules(self, host: str) -> list[Rule]:
        if "domains" not in self._indexes:
            rules_by_suffix: dict[str, list[Rule]] = {}
            for rule in self.scoped.get("WebFetch", ()):
                # The key is the labels after the last wildcard.
                domain = (rule.specifier or "")[7:].lower().rstrip(".")
                key = domain.rpartition("*")[2].partition(".")[2] if "*" in domain else domain
                rules_by_suffix.setdefault(key, []).append(rule)
            self._indexes["domains"] = rules_by_suffix
        suffixes = [host, *(host[index + 1 :] for index, char in enumerate(host[:300]) if char == "."), ""]
        rules = (rule for suffix in suffixes for rule in self._indexes["domains"].get(suffix, ()))
        return [rule for rule in rules if match_domain((rule.specifier or "")[7:], host)]

    def get_path_rules(self, tool: str) -> PathRules | None:
        """Return the Read, Edit or Cd rules, or None if there are none. A bare deny or ask rule matches any path."""
        if tool not in self._path_rules:
            rules = self.scoped.get(tool, []) + [rule for rule in self.bare.get(tool, ()) if not rule.is_allow]
            if not rules:
                return None
            self._path_rules[tool] = PathRules(rules, self._anchors)
        return self._path_rules[tool]

    @property
    def command_patterns(self) -> CommandPatterns:
        """The Bash rules with the literal matching of allow rules."""
        if self._patterns is None:
            self._patterns = CommandPatterns(self.scoped.get("Bash", ()))
        return self._patterns

    @property
    def command_restrictions(self) -> CommandRestrictions:
        """The Bash rules with the literal and semantic matching of deny and ask rules."""
        if self._restrictions is None:
            self._restrictions = CommandRestrictions(self.scoped.get("Bash", ()), self._anchors.home)
        return self._restrictions
