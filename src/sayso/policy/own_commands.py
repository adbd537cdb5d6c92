"""Distinguishes sayso's own `restrictions` command from another program with the same name."""

import os
import sys

from sayso.workspace import is_within
lazy from sayso.model import Invocation
lazy from sayso.policy.context import EvaluationContext


def is_restrictions_command(context: EvaluationContext, invocation: Invocation) -> bool:
    """A file in the workspace that is named `sayso` is not sayso, unless it belongs to this installation."""
    if not invocation.command.startswith("sayso restrictions") or invocation.remote:
        return False
    return all(
        _is_own_executable(context, effect.target) or not _is_in_workspace(context, effect.target)
        for effect in invocation.effects
        if effect.act == "run.file"
    )


def is_exempt_from_approval(context: EvaluationContext, invocation: Invocation) -> bool:
    """A redirection, a variable such as PATH, or an executable that the agent can overwrite is evaluated as usual."""
    return all(
        effect.act == "run.file"
        and _is_own_executable(context, effect.target)
        and not _is_in_workspace(context, effect.target)
        for effect in invocation.effects
    )


def _is_own_executable(context: EvaluationContext, path: str) -> bool:
    own_path = os.path.join(os.path.dirname(sys.executable), "sayso")
    resolve_symlinks = context.workspace.resolve_symlinks
    return path.startswith("/") and resolve_symlinks(path) == resolve_symlinks(own_path)


def _is_in_workspace(context: EvaluationContext, path: str) -> bool:
    """A relative `path` means that the working directory is unknown."""
    if not path.startswith("/"):
        return True
    paths = (path, context.workspace.resolve_symlinks(path))
    return any(is_within(candidate, root) for candidate in paths for root in context.settings.roots)
