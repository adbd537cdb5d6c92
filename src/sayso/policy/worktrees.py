"""Maps a path in another worktree of the repository to the project's checkout, where rules are anchored."""

lazy from collections.abc import Callable

from sayso.model import EffectKind
from sayso.workspace import is_within
lazy from sayso.model import Effect
lazy from sayso.policy.context import EvaluationContext


def find_project_path(context: EvaluationContext, path: str) -> str | None:
    """Return the corresponding path in the project's checkout, or None if `path` is in no other worktree."""
    workspace = context.workspace
    if is_within(path, workspace.project) and "worktrees/" not in path[len(workspace.project) :]:
        return None  # avoids a repository lookup for each project file
    own = workspace.find_repository(workspace.project)
    if own is None or own[0] == workspace.home:
        return None
    if root := _find_pending_worktree(context, path):
        return own[0] + path[len(root) :]
    other = workspace.find_repository(path if workspace.is_dir(path) else path.rpartition("/")[0])
    if other is None or other[0] in (own[0], other[1]) or not is_within(path, other[0]):
        return None
    is_same_repository = workspace.get_common_git_dir(own[1]) == workspace.get_common_git_dir(other[1])
    return own[0] + path[len(other[0]) :] if is_same_repository else None


def list_rule_paths(context: EvaluationContext, effect: Effect) -> tuple[str, ...]:
    """Return the paths of a file effect, followed by their corresponding project paths."""
    paths = context.list_effect_paths(effect)
    return (*paths, *filter(None, [find_project_path(context, path) for path in paths]))


def build_directory_filter(
    context: EvaluationContext, root: str, may_match_below: Callable[[str], bool]
) -> Callable[[str], bool]:
    """Extend `may_match_below`, for a walk of `root`, to the corresponding project directories."""
    project_root = find_project_path(context, root)
    if project_root is None:
        return may_match_below
    return lambda directory: any(map(may_match_below, list_walk_paths(directory, root, project_root)))


def list_walk_paths(path: str, root: str, project_root: str | None) -> tuple[str, ...]:
    """Return `path` from a walk of `root`, followed by the same relative path below `project_root`."""
    return (path, project_root + path[len(root) :]) if project_root and is_within(path, root) else (path,)


def _find_pending_worktree(context: EvaluationContext, path: str) -> str | None:
    """Return the root of a worktree that the call itself creates above `path`."""
    for invocation in context.invocations:
        if invocation.command == "git worktree add":
            for effect in invocation.effects:
                is_new = effect.kind is EffectKind.WRITE and not context.workspace.path_exists(effect.target + "/.git")
                if is_new and effect.known and path.startswith(effect.target + "/"):
                    return effect.target
    return None
