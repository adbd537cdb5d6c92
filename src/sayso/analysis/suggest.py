"""Suggests allow rules for a call that needs approval: the narrowest useful ones, and never an unsafe one."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sayso.analysis import command_prefixes
from sayso.analysis.command_prefixes import RISKY_WORD_PATTERN, ROUTINE_OPERATIONS, is_broad_prefix
from sayso.auto.facts.taint import classify_private_name
from sayso.effects.builder import format_command_line
from sayso.effects.variables import list_suspicious_variables
from sayso.gate import Gate
from sayso.model import PATH_KINDS, READ_KINDS, Decision, EffectKind, EffectOrigin, FindingCode, Mode, Verdict
from sayso.patterns import escape_glob
from sayso.secrets import find_secrets
from sayso.shell.values import Opaque
from sayso.workspace import is_within
lazy from sayso.model import Effect, Finding, Invocation

MAX_RULE_COUNT = 5
MAX_RULE_LENGTH = 200

_UNAPPROVED_CODES = (FindingCode.COMMAND, FindingCode.TOOL, FindingCode.EDIT)
_HAZARD_CODES = (FindingCode.HAZARD, FindingCode.POSSIBLE_HAZARD)
_OUTSIDE_CODES = (FindingCode.OUTSIDE_READ, FindingCode.OUTSIDE_WRITE)
_APPROVABLE_CODES = frozenset((*_UNAPPROVED_CODES, *_OUTSIDE_CODES, *_HAZARD_CODES, FindingCode.UNCERTAIN))
_INTERACTIVE_OPERATIONS = ("run.interactive", "db.session", "remote.shell")
_PRIVATE_DIRECTORIES = ("//etc", "//proc", "//root", "//run", "~/Library")
_READ_VERB_PATTERN = re.compile(r"(?i)(?<![a-z])(get|list|read|search|find|resolve|view)")


class Suggestion(NamedTuple):
    """A rule that is not routine only repeats one operation that the user has reviewed."""

    rule: str
    is_routine: bool


def suggest_rules(decision: Decision, gate: Gate | None = None) -> list[str]:
    """Return at most `MAX_RULE_COUNT` rules, each verified by a gate to approve an invocation that needs approval.

    With the `gate` that made `decision`, paths in its project are relative, as project and local settings need them.
    """
    home = gate.locations.home if gate else os.path.realpath(os.path.expanduser("~"))
    candidates = iter_candidates(decision, gate.project if gate else "", home)
    rules = list(dict.fromkeys(candidate.rule for candidate in candidates if candidate))[:MAX_RULE_COUNT]
    if not rules:
        return []
    call, settings = decision.call, {"permissions": {"allow": rules}}
    project, managed_dir = (gate.project, gate.locations.managed) if gate else (call.cwd, None)
    trial_gate = Gate(project, Mode.MANUAL, home=home, managed_dir=managed_dir, settings=settings, setting_sources=())
    findings = trial_gate.preview(call.tool, call.input, call.cwd).findings
    matches = {finding.rule.text for finding in findings if finding.rule and finding.ground is FindingCode.ALLOW_RULE}
    return [rule for rule in rules if rule in matches]


def iter_candidates(decision: Decision, project: str, home: str) -> Iterator[Suggestion | None]:
    """Yield an unverified suggestion for each finding that does not allow, or None if no rule should be offered."""
    findings = [finding for finding in decision.findings if finding.verdict is not Verdict.ALLOW]
    restricted = {finding.part for finding in findings if finding.ground not in _APPROVABLE_CODES}
    restricted.update([*invocation.iter_ancestors() for invocation in restricted if invocation])
    unapproved = {finding.part for finding in findings if not _is_path_finding(finding)}
    hazardous = {finding.part for finding in findings if finding.ground in _HAZARD_CODES}
    indexes = {invocation: index for index, invocation in enumerate(decision.parts)}
    for finding in sorted(findings, key=lambda finding: indexes.get(finding.part, 0) if finding.part else 0):
        invocation, effect = finding.part, finding.effect
        if invocation is None or None in restricted or invocation in restricted:
            suggestion = None
        elif effect and _is_path_finding(finding):
            suggestion = _suggest_path_rule(effect, project, home)
        elif invocation.is_tool:
            suggestion = _suggest_tool_rule(decision, invocation)
        elif effect and (effect.origin is EffectOrigin.REDIRECT or not effect.known):
            suggestion = None
        else:
            root = [invocation, *(ancestor for ancestor in invocation.iter_ancestors() if ancestor in unapproved)][-1]
            subtree = [other for other in decision.parts if other is root or root in other.iter_ancestors()]
            suggestion = _suggest_command_rule(root, subtree, project, hazardous.isdisjoint(subtree))
        yield suggestion if suggestion and _can_save_rule(suggestion.rule) else None


def _can_save_rule(rule: str) -> bool:
    return len(rule) <= MAX_RULE_LENGTH and rule.isprintable() and not find_secrets(rule)


def _is_path_finding(finding: Finding) -> bool:
    """Return whether `finding` needs a Read or Edit rule instead of a rule for the program."""
    invocation, effect = finding.part, finding.effect
    if invocation is None or effect is None or effect.kind not in PATH_KINDS or not effect.known:
        return False
    return finding.ground in _OUTSIDE_CODES or invocation.is_tool or effect.origin is EffectOrigin.REDIRECT


def _suggest_path_rule(effect: Effect, project: str, home: str) -> Suggestion | None:
    """Return a rule for the directory if that is neither private nor too broad, and otherwise for the file."""
    path, tool = effect.target, "Read" if effect.kind in READ_KINDS else "Edit"
    is_in_project = bool(project) and is_within(path, project)
    base, anchor = (project, "/") if is_in_project else (home, "~/") if is_within(path, home) else ("/", "//")
    segments = path[len(base) :].strip("/").split("/")
    if classify_private_name("/".join(segments).lower()):
        return None
    is_directory = os.path.isdir(path) or (effect.tree is not None and not os.path.exists(path))
    directory = segments if is_directory else segments[:-1]
    is_private = any(segment.startswith(".") for segment in segments) or anchor + segments[0] in _PRIVATE_DIRECTORIES
    is_narrow = len(directory) >= 1 if is_in_project else tool == "Read" and len(directory) >= 2
    if is_narrow and not is_private and all(directory) and not is_within(home, os.path.join(base, *directory)):
        return Suggestion(f"{tool}({anchor}{escape_glob('/'.join(directory))}/**)", True)
    if is_directory or effect.kind is EffectKind.DELETE or "XXXXXX" in path:  # a template for mktemp
        return None
    return Suggestion(f"{tool}({anchor}{escape_glob('/'.join(segments))})", False)


def _suggest_tool_rule(decision: Decision, invocation: Invocation) -> Suggestion | None:
    tool = decision.call.tool
    if tool == "WebFetch":
        host = invocation.effects[0].host
        return Suggestion(f"WebFetch(domain:{host})", True) if "*" not in host else None
    if tool == "Skill":
        name = str(decision.call.input.get("skill", "")).strip().removeprefix("/")
        is_routine = not RISKY_WORD_PATTERN.search(name)
        return Suggestion(f"Skill({name} *)", is_routine) if name and "*" not in name else None
    if tool == "PowerShell":
        return Suggestion(f"PowerShell({invocation.text})", False) if "*" not in invocation.text else None
    if tool in ("Agent", "Monitor") or "*" in tool or (tool.startswith("mcp__") and tool.count("__") < 2):
        return None
    is_read_only = bool(_READ_VERB_PATTERN.search(tool.rpartition("__")[2])) and not RISKY_WORD_PATTERN.search(tool)
    return Suggestion(tool, tool == "WebSearch" or is_read_only)


def _suggest_command_rule(
    root: Invocation, subtree: Sequence[Invocation], project: str, is_hazard_free: bool
) -> Suggestion | None:
    """`subtree` is `root` and its descendants."""
    effects = (*invocation.effects for invocation in subtree)
    is_opaque = any(effect.kind is EffectKind.UNREADABLE or effect.act in _INTERACTIVE_OPERATIONS for effect in effects)
    if not root.argv or is_opaque:
        return None
    own_effects = [*command_prefixes.list_own_effects(invocation) for invocation in subtree]
    is_routine = is_hazard_free and all(_is_routine_effect(effect, project) for effect in own_effects)
    assignments = "".join(f"{name}={root.env[name]} " for name in list_suspicious_variables(root.env))
    prefix = command_prefixes.find_prefix(root, subtree) if is_hazard_free else None
    if prefix and not re.search(r"[*$`]", assignments + "".join(prefix)) and not is_broad_prefix(prefix):
        return Suggestion(f"Bash({assignments}{format_command_line(prefix)} *)", is_routine)
    # An exact rule does not constrain standard input or variables, and a `*` in it would be a wildcard.
    has_unknown_input = any(other.stdin or any(isinstance(word, Opaque) for word in other.argv) for other in subtree)
    if has_unknown_input or re.search(r"[*$`]", root.text) or is_broad_prefix(root.argv):
        return None
    has_write = any(effect.kind is EffectKind.WRITE for effect in own_effects)
    return Suggestion(f"Bash({root.text})", is_routine and not has_write and not RISKY_WORD_PATTERN.search(root.text))


def _is_routine_effect(effect: Effect, project: str) -> bool:
    """Return whether `effect` sends no data, and runs or writes only files in `project`."""
    if effect.kind is EffectKind.WRITE or effect.act == "run.file":
        return is_within(effect.target, project or "/")
    return effect.act in ROUTINE_OPERATIONS and effect.kind is not EffectKind.SEND
