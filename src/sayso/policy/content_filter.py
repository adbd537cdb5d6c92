"""Excludes a file from a change such as `grep -rl TEXT | xargs sed -i` if the search cannot list it."""

import re

from sayso.model import READ_KINDS, EffectKind
lazy from sayso.model import Effect
lazy from sayso.policy.context import EvaluationContext
lazy from sayso.workspace import is_within
lazy from sayso.workspace.content import may_contain

# After a loop, a function, a trap or a background job, the order of the text is not the order of execution.
_REORDERING_SYNTAX = r"\b(?:do|function|trap|coproc)\b|\(\s*\)|(?<![&>])&(?![&>])|[<>]\("


def is_excluded_by_content(context: EvaluationContext, effect: Effect, path: str) -> bool:
    """Return whether `path` contains none of the literals of `effect`, and cannot change before the search runs."""
    if not _has_no_literal(context, effect, path):
        return False
    is_sequential = not re.search(_REORDERING_SYNTAX, str(context.call.input.get("command", "")))
    span = next((invocation.span for invocation in context.invocations if effect in invocation.effects), None)
    return span is not None and not any(
        _may_modify(context, other, path)
        for invocation in context.invocations
        if not is_sequential or invocation.span[0] <= span[1]
        for other in invocation.effects
        if other is not effect
    )


def _has_no_literal(context: EvaluationContext, effect: Effect, path: str) -> bool:
    literals = effect.tree.literals if effect.tree and effect.is_selection else ()
    return bool(literals) and not may_contain(context.workspace, path, literals)


def _may_modify(context: EvaluationContext, effect: Effect, path: str) -> bool:
    if effect.kind in READ_KINDS:
        return False
    if effect.kind not in (EffectKind.WRITE, EffectKind.DELETE) or not effect.known or effect.act == "link":
        return True
    paths = (path, context.workspace.resolve_symlinks(path))
    is_covered = any(is_within(name, target) for name in paths for target in context.list_effect_paths(effect))
    return (is_covered or effect.opens_symlinks) and not _has_no_literal(context, effect, path)
