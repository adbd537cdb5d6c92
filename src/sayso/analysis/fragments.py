"""Bash rules that do not match one command, such as those that "don't ask again" saves from loops and pipelines."""

import re

from sayso.gate import Gate
from sayso.model import Mode, Rule, Verdict
from sayso.rules.commands import normalize_command_pattern

_CONTINUATION_PATTERN = re.compile(r"(?:do|done|then|else|elif|fi|esac|EOF|[}#])(?: |$)|__NEW_LINE_")
_COMPOUND_START_PATTERN = re.compile(r"(?:for|while|until|if|case|select|\{)(?: |$)")


def is_fragment(rule: Rule, gate: Gate) -> bool:
    if rule.tool != "Bash":
        return False
    pattern = normalize_command_pattern(rule.specifier or "")
    if not _COMPOUND_START_PATTERN.match(pattern):
        return bool(_CONTINUATION_PATTERN.match(pattern))
    invocations = gate.preview("Bash", {"command": pattern}, mode=Mode.MANUAL).parts
    operations = (effect.act for invocation in invocations for effect in invocation.effects)
    return "*" in pattern or "unreadable.syntax" in operations


def has_multiple_commands(rule: Rule, gate: Gate) -> bool:
    """Return whether a wildcard allow rule joins commands, like `cd app && npm *`. Commands are matched separately."""
    prefix, wildcard, _ = normalize_command_pattern(rule.specifier or "").partition("*")
    if rule.tool != "Bash" or rule.verdict is not Verdict.ALLOW or not wildcard or not re.search(r"[|;]|&&", prefix):
        return False
    invocations = gate.preview("Bash", {"command": prefix + "x"}, mode=Mode.MANUAL).parts
    return len(invocations) > 1 and all(
        invocation.argv and not invocation.text.startswith(prefix.rstrip()) for invocation in invocations
    )
