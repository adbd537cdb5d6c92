"""Tracks the working directory through `cd`, `pushd` and `popd`."""

import os

from sayso.limits import MAX_PATH_LENGTH
from sayso.model import Effect, EffectKind
from sayso.shell.state import PREVIOUS_CWDS_KEY
from sayso.shell.values import Opaque
lazy from sayso.effects.context import MAX_SEARCHED_INVOCATION_COUNT
lazy from sayso.effects.paths import add_path_effects
lazy from sayso.effects.protocols import ExecutionContext
lazy from sayso.model import Invocation
lazy from sayso.shell.parameters import get_variable_value
lazy from sayso.shell.state import WorkingDirectories

_UNKNOWN_CWDS: WorkingDirectories = (None,)
_STACK_KEY = "pushd stack"


def run_cd(shell: ExecutionContext, invocation: Invocation, _: object = ()) -> str | None:
    operands = [word for word in invocation.argv[1:] if word not in ("-L", "-P", "-e", "--")]
    target = operands[0] if operands else get_variable_value(shell, "HOME")
    state = shell.state
    if target == "-":
        previous_cwds = state.variables.get(PREVIOUS_CWDS_KEY)
        _change_directory(shell, invocation, previous_cwds if type(previous_cwds) is tuple else _UNKNOWN_CWDS)
        return None
    if len(operands) > 1 or not isinstance(target, str) or target.startswith(("-", "+")) or "CDPATH" in state.variables:
        _change_directory(shell, invocation, _UNKNOWN_CWDS)
    elif type(target) is Opaque:
        add_path_effects(invocation.effects, shell.workspace, state.cwds, EffectKind.LIST, target)
        shell.state, shell.failure_state = state.with_cwds(_UNKNOWN_CWDS), state.with_variable(PREVIOUS_CWDS_KEY, None)
    else:
        cwds = dict.fromkeys([_resolve_target(shell, target, cwd, "-P" in invocation.argv) for cwd in state.cwds])
        _change_directory(shell, invocation, tuple(cwds))
        if ".." in target and not all(cwd and shell.workspace.is_dir(os.path.join(cwd, target)) for cwd in state.cwds):
            shell.failure_state = state.with_variable(PREVIOUS_CWDS_KEY, None)  # an intermediate directory is missing
    return ""


def run_pushd(shell: ExecutionContext, invocation: Invocation, _: object) -> None:
    entry_state = shell.state
    if len(invocation.argv) == 2:
        run_cd(shell, invocation)
    else:
        _change_directory(shell, invocation, _UNKNOWN_CWDS)
    shell.state = shell.state.with_variable(_STACK_KEY, (entry_state.cwds, entry_state.variables.get(_STACK_KEY)))


def run_dirs(shell: ExecutionContext, invocation: Invocation, _: object) -> None:
    if "-c" in invocation.argv:
        shell.state = shell.state.with_variable(_STACK_KEY, None)


def run_popd(shell: ExecutionContext, invocation: Invocation, _: object) -> None:
    stack = shell.state.variables.get(_STACK_KEY)
    cwds, remaining_stack = stack if type(stack) is tuple and len(invocation.argv) == 1 else (_UNKNOWN_CWDS, None)
    if None in cwds:
        _change_directory(shell, invocation, cwds)
    else:
        shell.state = shell.state.with_cwds(cwds)
    shell.state = shell.state.with_variable(_STACK_KEY, remaining_stack)


def _resolve_target(shell: ExecutionContext, target: str, cwd: str | None, is_physical: bool) -> str | None:
    if shell.remote or (cwd is None and not target.startswith("/")) or len(target) + len(cwd or "") > MAX_PATH_LENGTH:
        return None
    path = shell.workspace.make_absolute(target, cwd or "/")
    if is_physical:
        return shell.workspace.resolve_symlinks(path)
    if ".." not in target:
        return path
    # Unlike the kernel, `cd` first resolves `..` lexically.
    logical_path = shell.workspace.make_absolute(os.path.normpath(os.path.join(cwd or "/", target)), "/")
    return logical_path if shell.workspace.is_dir(logical_path) else path


def _change_directory(shell: ExecutionContext, invocation: Invocation, cwds: WorkingDirectories) -> None:
    state = shell.state
    invocation.effects += [Effect(EffectKind.LIST, cwd or invocation.text, known=cwd is not None) for cwd in cwds]
    shell.state = state.with_cwds(cwds)
    # If `cd build` can fail, a following `rm -rf *` runs in the previous directory.
    can_fail = len(invocation.effects) != len(cwds) or not all(cwd and _can_enter(shell, cwd) for cwd in cwds)
    shell.failure_state = state.with_variable(PREVIOUS_CWDS_KEY, None) if can_fail else state.as_unreachable()


def record_created_directories(shell: ExecutionContext, invocation: Invocation) -> None:
    """Record each directory that a `mkdir` is certain to create, because a later `cd` into it cannot fail."""
    workspace = shell.workspace
    for effect in invocation.effects[:20] if len(shell.state.cwds) == 1 else ():
        ancestor = effect.target
        while ancestor and not workspace.path_exists(ancestor):
            ancestor = ancestor.rpartition("/")[0]
        has_parent = "-p" in invocation.options or ancestor == effect.target.rpartition("/")[0]
        if effect.act == "create" and effect.known and has_parent and workspace.can_enter(ancestor, must_write=True):
            shell.state = shell.failure_state = shell.state.with_variable("mkdir " + effect.target, True)


def _can_enter(shell: ExecutionContext, directory: str) -> bool:
    """Return whether `directory` is certain to be accessible after the earlier invocations of the call."""
    if len(shell.invocations) > MAX_SEARCHED_INVOCATION_COUNT:
        return False
    is_created = shell.state.variables.get("mkdir " + directory) is True
    for invocation in reversed(shell.invocations):
        for effect in invocation.effects:
            if effect.kind is EffectKind.DELETE and (directory + "/").startswith(effect.target + "/"):
                return False
            if is_created and effect.act == "create" and effect.target == directory:
                return True
    return shell.workspace.can_enter(directory)
