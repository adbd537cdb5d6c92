"""Effects that depend on the environment, directory or arguments of an invocation, regardless of the program."""

from sayso.model import READ_KINDS, Effect, EffectKind, EffectOrigin
from sayso.shell.values import Opaque
from sayso.workspace import is_within
lazy from sayso.effects.protocols import ExecutionContext
lazy from sayso.effects.variables import list_suspicious_variables
lazy from sayso.model import Invocation
lazy from sayso.secrets import is_secret_name
lazy from sayso.shell.state import WorkingDirectories
lazy from sayso.workspace import Workspace

MAX_SEARCHED_INVOCATION_COUNT = 200


def add_variable_effects(invocation: Invocation) -> None:
    for name in list_suspicious_variables(invocation.env):
        invocation.effects.append(Effect(EffectKind.UNKNOWN, name, "unknown.variable"))


def add_repository_effects(shell: ExecutionContext, invocation: Invocation, cwds: WorkingDirectories) -> None:
    """Git loads the configuration of the repository that it finds, and a nested or bare one can specify commands."""
    for cwd in cwds:
        repository = shell.workspace.find_repository(cwd) if cwd else ("", "")
        is_work_tree_root = repository is not None and repository[0] == cwd != repository[1]
        is_untrusted = repository is not None and not _is_project_repository(shell, repository)
        if is_untrusted or (not is_work_tree_root and _may_become_repository(shell, cwd or "")):
            invocation.effects.append(Effect(EffectKind.UNKNOWN, cwd or "", "unknown.repository"))


def _is_project_repository(shell: ExecutionContext, repository: tuple[str, str]) -> bool:
    # Unlike `.git`, a bare repository consists of unprotected files, which the agent could have written.
    for directory in (shell.initial_cwd, shell.workspace.project):
        project_repository = shell.workspace.find_repository(directory)
        if project_repository and project_repository[0] != project_repository[1]:
            if project_repository == repository:
                return True
            common_git_dir = shell.workspace.get_common_git_dir(project_repository[1])
            if repository[1] == common_git_dir or repository[1].startswith(common_git_dir + "/worktrees/"):
                return True
    return False


def _may_become_repository(shell: ExecutionContext, cwd: str) -> bool:
    """Return whether an earlier invocation of the call could have created a bare repository in `cwd`."""
    return len(shell.invocations) > MAX_SEARCHED_INVOCATION_COUNT or any(
        effect.target.endswith("/HEAD") or (effect.tree is not None and is_within(cwd, effect.target))
        for invocation in shell.invocations[:-1]
        for effect in invocation.effects
        if effect.kind is EffectKind.WRITE and effect.origin is not EffectOrigin.INFERRED
    )


def add_option_injection_effects(invocation: Invocation, workspace: Workspace) -> None:
    """In `ls | xargs sort`, a file named `-oout` is parsed as an option."""
    for word in invocation.argv:
        if word == "--":
            return
        if type(word) is Opaque and word.is_bare_name:
            for name in (*workspace.list_directory(directory) for directory in (*word.roots, invocation.cwd or "/")):
                if name.startswith("-"):
                    invocation.effects.append(Effect(EffectKind.UNKNOWN, name, "unknown.value"))


def add_secret_disclosure_effects(invocation: Invocation) -> None:
    """An otherwise read-only program can print its arguments and input, at least in an error message."""
    for word in (*invocation.argv, invocation.stdin.value) if invocation.stdin else invocation.argv:
        if type(word) is Opaque and word.variables:
            name = next(filter(is_secret_name, word.variables), None)
            kinds = (effect.kind for effect in invocation.effects if effect.origin is not EffectOrigin.REDIRECT)
            if name and all(kind in READ_KINDS for kind in kinds):
                invocation.effects.append(Effect(EffectKind.REVEAL, name, "secret.variable"))
