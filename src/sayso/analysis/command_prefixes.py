"""Finds the prefix of a command that an allow rule can safely follow with a wildcard."""

import os
import re
from collections.abc import Sequence

from sayso.effects.builder import format_command_line
from sayso.model import READ_KINDS, Effect, EffectKind, EffectOrigin, Invocation, Rule, Source, Verdict
from sayso.rules.broad_rules import is_broad
from sayso.shell.values import Opaque, collapse_glob_matches

# Operations that stay routine with any further arguments.
ROUTINE_OPERATIONS = frozenset(
    "run.build run.test run.check run.format run.generate run.serve run.task run.file run.module run.package "  # noqa: SIM905
    "run.environment deps.install git.stage git.commit git.branch git.switch git.merge git.fetch forge.read "
    "forge.write registry.read cluster.read container.build project.clean project.edit unknown.option unknown.operand "
    "unknown.value unknown.variable".split()
)
RISKY_WORD_PATTERN = re.compile(
    r"(?i)(?<![a-z])(deploy|publish|release|push|delete|destroy|drop|remove|rm|purge|prune|reset|wipe|nuke|kill|"
    r"migrate|prod|production|exec|eval|shell|send|upload|write|merge)(?![a-z])"
)

_UNKNOWN_OPERATIONS = ("unknown.program", "unknown.subcommand")
_TARGET_RUNNING_OPERATIONS = ("run.task", "run.file", "run.module", "run.package")
# One more argument can make these commands destructive, so a prefix must end with one of the listed options.
_REQUIRED_OPTIONS = {
    **dict.fromkeys(("git branch", "git tag", "git reset", "git restore", "git rm", "gh api", "glab api"), ()),
    **dict.fromkeys(("npm install", "pnpm install", "bun install", "pip install", "uv pip install"), ()),
    **dict.fromkeys(("git clone", "gh auth status", "gh pr review", "npm version", "pnpm version"), ()),
    "git checkout": ("-b",),
    "git switch": ("-c",),
}


def list_own_effects(invocation: Invocation) -> list[Effect]:
    """Return the effects of the program itself, other than reads."""
    named_effects = (effect for effect in invocation.effects if effect.origin is EffectOrigin.NAMED)
    return [effect for effect in named_effects if effect.kind not in READ_KINDS]


def is_broad_prefix(words: Sequence[str]) -> bool:
    """Return whether a wildcard after `words` would permit arbitrary code."""
    return is_broad(Rule("", Verdict.ALLOW, "Bash", format_command_line(words) + " *", Source("session", "", "/"), 0))


def find_prefix(root: Invocation, subtree: Sequence[Invocation]) -> list[str] | None:
    """Return the words of `root` up to the subcommand, task or script that it finally runs, if that is routine."""
    leaf, *other_leaves = (node for node in subtree if not any(other.parent is node for other in subtree))
    if other_leaves or not leaf.argv or leaf.remote:
        return None
    wrapper_effects = (*list_own_effects(invocation) for invocation in subtree if invocation is not leaf)
    if any(effect.act not in ROUTINE_OPERATIONS for effect in wrapper_effects):
        return None
    prefix = _find_leaf_prefix(leaf)
    if prefix is None or leaf is root:
        return prefix
    words = collapse_glob_matches(root.argv)
    start = next((index for index in range(1, len(words)) if words[index : index + len(prefix)] == prefix), None)
    return None if start is None or is_broad_prefix(prefix) else words[:start] + prefix


def _find_leaf_prefix(invocation: Invocation) -> list[str] | None:
    command, words, effects = invocation.command, collapse_glob_matches(invocation.argv), list_own_effects(invocation)
    if command in ("mkdir", "touch"):
        return words[:1]
    length = max(1, len(command.split()))
    if command.startswith("git ") and words[1:2] == ["-C"]:
        del words[1:3]
    if any(effect.act in _UNKNOWN_OPERATIONS for effect in effects):
        length += 1
        if len(words) < length or not re.fullmatch(r"[a-z][a-z-]+", words[length - 1]):
            return None
    elif not any(effect.act in ROUTINE_OPERATIONS and effect.kind is not EffectKind.UNKNOWN for effect in effects):
        return None
    if any(word.startswith("-") for word in words[1:length]):
        return None
    for effect in effects:
        if effect.act in _TARGET_RUNNING_OPERATIONS:
            if (target_index := _find_target_index(words, effect.target, invocation.cwd or "/")) is None:
                return None
            length = max(length, target_index + 1)
        elif effect.act not in (*ROUTINE_OPERATIONS, *_UNKNOWN_OPERATIONS) and effect.kind is not EffectKind.WRITE:
            return None
    if command in _REQUIRED_OPTIONS:
        length += 1
        if len(words) < length or words[length - 1] not in _REQUIRED_OPTIONS[command]:
            return None
    is_risky = not command.startswith("git ") and RISKY_WORD_PATTERN.search(" ".join(words[:length]))
    return None if is_risky or any(isinstance(word, Opaque) for word in invocation.argv[:length]) else words[:length]


def _find_target_index(words: Sequence[str], target: str, cwd: str) -> int | None:
    spellings = ((word, os.path.normpath(os.path.join(cwd, word))) for word in words)
    return next((index for index, spelling in enumerate(spellings) if target in spelling), None)
