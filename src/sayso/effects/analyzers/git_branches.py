"""Predicts the branch that is checked out when a command runs, and lists the local branches."""

from sayso.shell.values import Opaque, is_known
from sayso.workspace import is_within
lazy from sayso.effects.builder import InvocationBuilder
lazy from sayso.model import Invocation

_MAX_BRANCH_COUNT = 200
_MAX_INVOCATION_COUNT = 500
_NON_SWITCHING_COMMANDS = ("git submodule", "git sparse-checkout")  # these do not change this repository's branch


def predict_current_branch(builder: InvocationBuilder) -> str:
    """Return the current branch: opaque after a switch to an unknown branch, and empty if there is none."""
    directory, workspace = builder.resolve_path("."), builder.workspace
    if directory is None:
        return ""
    branch = workspace.get_branch(directory) or ""
    unknown_branch = Opaque("$BRANCH")
    if len(builder.previous_invocations) > _MAX_INVOCATION_COUNT:
        return unknown_branch
    history = [unknown_branch, branch]
    for invocation in builder.previous_invocations:
        if invocation.remote or invocation is builder.invocation:
            continue
        if invocation.command in ("git worktree add", "git clone") and _creates_directory(invocation, directory):
            history.append([unknown_branch, *invocation.options.get("-b", ()), *invocation.options.get("-B", ())][-1])
        target = _get_switch_target(invocation, history[-1])
        if target is None:
            continue
        if invocation.cwd and workspace.find_repository(invocation.cwd) != workspace.find_repository(directory):
            continue
        if target == "-":
            target = history[-2]
        elif not invocation.options.keys().isdisjoint(("-b", "--create")):
            target = history[-1] if target in _read_branches(builder) else target  # git refuses to recreate it
        elif len(history) > 2 and not invocation.options and target not in (*history, *_read_branches(builder)):
            target = unknown_branch  # possibly a fallback, as in `git checkout main || git checkout master`
        history.append(target if invocation.cwd and target else unknown_branch)
    return history[-1]


def _creates_directory(invocation: Invocation, directory: str) -> bool:
    return any(effect.act == "create" and is_within(directory, effect.target) for effect in invocation.effects)


def _get_switch_target(invocation: Invocation, branch: str) -> str | None:
    """Return the branch that `invocation` checks out: empty if it is unknown, and None if it stays on `branch`."""
    names = invocation.operands
    if invocation.command == "git branch" and ("--move" in invocation.options or "-M" in invocation.options):
        return names[-1] if len(names) == 1 or (names and names[0] == branch) else None
    if invocation.command == "git rebase" and len(names) == 2:
        return names[1]
    if invocation.command == "git stash branch" and names:
        return names[0]
    targets = [effect.target for effect in invocation.effects if effect.act == "git.switch"]
    return targets[-1] if targets and not invocation.command.startswith(_NON_SWITCHING_COMMANDS) else None


def output_current_branch(builder: InvocationBuilder) -> None:
    branch = predict_current_branch(builder)
    builder.output = branch + "\n" if branch and is_known(branch) else Opaque.from_text("", shape="token")


def list_local_branches(builder: InvocationBuilder) -> list[str]:
    """Return the local branches. One opaque name represents those beyond `_MAX_BRANCH_COUNT`."""
    return list(dict.fromkeys(filter(None, (predict_current_branch(builder), *_read_branches(builder)))))


def _read_branches(builder: InvocationBuilder) -> list[str]:
    directory, workspace = builder.resolve_path("."), builder.workspace
    repository = directory and workspace.find_repository(directory)
    if not repository:
        return []
    git_directory = workspace.get_common_git_dir(repository[1])
    packed_refs = (workspace.read_text_file(git_directory + "/packed-refs") or "").splitlines()
    names = [line.partition(" refs/heads/")[2] for line in packed_refs]
    prefixes = [""]
    for prefix in prefixes:
        refs_directory = f"{git_directory}/refs/heads/{prefix}"
        for name in workspace.list_directory(refs_directory) if len(prefixes) < _MAX_BRANCH_COUNT else ():
            if workspace.is_dir(refs_directory + name):
                prefixes.append(f"{prefix}{name}/")
            else:
                names.append(prefix + name)
    names = list(dict.fromkeys(filter(None, names)))
    is_truncated = max(len(names), len(prefixes)) >= _MAX_BRANCH_COUNT
    return [*names[:_MAX_BRANCH_COUNT], Opaque("$BRANCH")] if is_truncated else names
