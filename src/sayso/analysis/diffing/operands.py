"""Resolves the two operands of `sayso diff` to policies."""

import os
from typing import NamedTuple

from sayso.analysis import policies
from sayso.analysis.policies import Policy, PolicyError


class _Operand(NamedTuple):
    """A file in the working tree or at `revision`. An empty `path` means all of the repository's settings files."""

    revision: str | None
    path: str


def load_policy_pair(old_name: str, new_name: str | None, project: str, layer: str | None) -> tuple[Policy, Policy]:
    """Each name is a file, a revision or REVISION:PATH. Without `new_name`, the new policy is the working tree's."""
    old = _parse_operand(old_name, project)
    if new_name is not None:
        new = _parse_operand(new_name, project)
    else:
        path = old.path if old.revision else project + "/.claude/settings.json"
        new = _Operand(None, path and os.path.relpath(path))
    if not old.path and not new.path:
        return policies.load_revision(project, old.revision), policies.load_revision(project, new.revision)
    old, new = old._replace(path=old.path or new.path), new._replace(path=new.path or old.path)
    # Both files load as the same layer, so that their paths and keys have the same meaning.
    inferred_layers = (policies.infer_layer(operand.path) for operand in (new, old))
    layer = layer or next((name for name in inferred_layers if name != "flag"), "flag")
    pair = _load_operand(old, project, layer), _load_operand(new, project, layer)
    # A file may be added or deleted between the two, but a mistyped path must not load as an empty policy.
    missing = [side for side, policy in zip((old, new), pair, strict=True) if side.revision and _is_empty(policy)]
    if len(missing) == 2 or (missing and os.path.realpath(old.path) != os.path.realpath(new.path)):
        raise PolicyError(f"{os.path.relpath(missing[0].path, project)} is missing or empty at {missing[0].revision}.")
    return pair


def _parse_operand(name: str, project: str) -> _Operand:
    revision, _, path = name.partition(":")
    if not os.path.isfile(name) and policies.is_revision(project, revision):
        return _Operand(revision, path and os.path.join(project, path))
    if not os.path.lexists(name):
        raise PolicyError(f"{name} is neither a file nor a git revision.")
    return _Operand(None, name)


def _load_operand(operand: _Operand, project: str, layer: str) -> Policy:
    if operand.revision is not None:
        path = os.path.relpath(operand.path, project)
        text = policies.read_revision_text(project, operand.revision, path)
        return policies.load_single_file(text, f"{operand.revision}:{path}", project, layer)
    file = policies.read_required_file(operand.path)
    if fatal_problems := [problem for problem in file.problems if problem.is_fatal]:
        raise PolicyError(str(fatal_problems[0]))
    return policies.load_single_file(file.source.text, operand.path, project, layer, file.source.path)


def _is_empty(policy: Policy) -> bool:
    return not any(file.source.text for file in policy.settings.files)
