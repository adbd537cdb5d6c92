"""Parses a rule: `Tool` or `Tool(specifier)`.

An allow rule must be well-formed. A malformed deny or ask rule is corrected and applies if it is unambiguous.
"""

lazy from collections.abc import Sequence

from sayso.effects.tools import KNOWN_TOOLS, TOOL_ALIASES
from sayso.model import Rule, Verdict
lazy from sayso.addresses import parse_host
lazy from sayso.model import Source

PATH_RULE_TOOLS = {"Write": "Edit", "MultiEdit": "Edit", "NotebookEdit": "Edit", "Glob": "Read", "Grep": "Read"}
PRIMARY_FIELDS = ("command", "file_path", "path", "notebook_path", "url")

_TOOLS_WITH_SPECIFIER = frozenset(("Bash", "PowerShell", "Read", "Edit", "WebFetch", "Agent", "Skill", "Cd"))
_TOOLS_BY_LOWER_NAME = {name.lower(): name for name in KNOWN_TOOLS}
_PRIMARY_PREFIXES = tuple(field + ":" for field in PRIMARY_FIELDS)
_UNICODE_SPACES = {0xA0: " ", 0x202F: " ", 0x3000: " ", 0x200B: "", 0xFEFF: ""}


class Anchors:
    """The base directories of path patterns. A relative deny or ask pattern applies in each of `directories`."""

    __slots__ = ("project", "home", "directories")

    def __init__(self, project: str, home: str, directories: Sequence[str] = ()) -> None:
        self.project = project
        self.home = home
        self.directories = directories or (project,)


class RuleError(ValueError):
    """The rule is malformed. `fix` is the corrected rule, if there is an unambiguous one."""

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(message)
        self.fix = fix


def parse_rule(text: str, verdict: Verdict, source: Source, index: int = 0) -> tuple[Rule, RuleError | None]:
    """Return the rule and the syntax error that was corrected, if any. Raise RuleError if it is unusable."""
    tool, opening, rest = text.strip().partition("(")
    if not text.isascii():  # pasted text can contain Unicode spaces, but so can a file name
        tool = tool.translate(_UNICODE_SPACES).strip()
        rest = rest if tool in ("Read", "Edit") else rest.translate(_UNICODE_SPACES).strip()
    if tool == "Bash" and rest[-1:] == ")" and len(rest) > 2 and rest[0].isalpha() and not rest.startswith("command:"):
        return Rule(text, verdict, tool, rest[:-1].rstrip(), source, index), None  # fast path
    syntax_errors, is_allow = [], verdict is Verdict.ALLOW
    specifier = None
    if opening:
        specifier, closing, suffix = rest.rpartition(")")
        if not closing:
            specifier = suffix
            syntax_errors.append("its bracket is not closed")
        elif suffix.strip() in ("*", ":*"):
            specifier += " *" if suffix != "*" or tool == "Bash" else "*"
            syntax_errors.append("its star is outside the bracket")
        elif suffix:
            raise RuleError("there is text after its closing bracket")
        specifier = specifier.strip()
        if not specifier:
            raise RuleError("its brackets are empty", tool)
    name = TOOL_ALIASES.get(tool, tool)
    if name not in KNOWN_TOOLS:
        # A custom tool may be named `write`, and a bare allow rule refers only to that tool.
        name = tool if is_allow and not opening else _TOOLS_BY_LOWER_NAME.get(tool.strip().lower(), tool)
        if name != tool:
            syntax_errors.append(f"the tool is spelt {name}")
        elif not name or " " in name or ")" in name or "," in name:
            raise RuleError("it is not of the form Tool or Tool(specifier)")
    if specifier is not None:
        name, specifier = _parse_specifier(name, specifier, verdict, syntax_errors)
    if is_allow and "*" in name and ("*" in "".join(name.split("__")[:2]) or not name.startswith("mcp__")):
        raise RuleError("an allow rule must name its tool, or at least its MCP server")
    fix = name if specifier is None else f"{name}({specifier})"
    syntax_error = RuleError(" and ".join(syntax_errors), fix) if syntax_errors else None
    if syntax_error and is_allow:
        raise syntax_error
    return Rule(text, verdict, name, specifier, source, index), syntax_error


def _parse_specifier(tool: str, specifier: str, verdict: Verdict, syntax_errors: list[str]) -> tuple[str, str | None]:
    if specifier.startswith(_PRIMARY_PREFIXES) and specifier != "command:*" and not tool.startswith("mcp__"):
        fix = f"{tool}({specifier.partition(':')[2].strip()})"
        raise RuleError("a tool's main field cannot be matched by name", fix)
    is_parameter = specifier.partition(":")[0].strip().isidentifier() and ":" in specifier
    if tool in PATH_RULE_TOOLS and not is_parameter and specifier != "*":
        syntax_errors.append(f"paths are governed by {PATH_RULE_TOOLS[tool]} rules, not {tool} rules")
        tool = PATH_RULE_TOOLS[tool]
    if specifier == "*" and not (verdict is Verdict.ALLOW and tool in ("Read", "Edit")):
        return tool, None
    if tool == "WebFetch":
        domain = specifier.removeprefix("domain:").strip()
        if specifier == domain or "/" in domain:
            syntax_errors.append("it needs `domain:` and a host name alone")
            domain = parse_host(domain) or domain
        return tool, "domain:" + domain
    if tool not in _TOOLS_WITH_SPECIFIER and (verdict is Verdict.ALLOW or not is_parameter):
        raise RuleError(f"{tool} takes no such specifier", tool)
    return tool, specifier


def split_rules(text: str) -> list[str]:
    """Split a flag's value into rules at the commas and spaces outside parentheses."""
    rules, depth = [""], 0
    for char in text:
        depth = max(0, depth + (char == "(") - (char == ")"))
        if depth == 0 and char in ", ":
            rules.append("")
        else:
            rules[-1] += char
    return [rule for rule in rules if rule]
