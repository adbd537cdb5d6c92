"""Deletions that no rule and no mode approves."""

from sayso.model import WHOLE_TREE
from sayso.workspace import is_within
lazy from sayso.model import Effect
lazy from sayso.policy.context import EvaluationContext

_MACOS_SYSTEM_DIRECTORIES = ("/private/etc", "/private/var", "/private/tmp", "/private/home")


def describe_system_directory(context: EvaluationContext, path: str) -> str:
    """Describe `path` if it is the root, a child of the root, or home or an ancestor of it. Otherwise return ""."""
    if path.count("/") == 1 or path in _MACOS_SYSTEM_DIRECTORIES:
        return "the root directory" if path == "/" else "a top-level directory"
    return "the home directory" if is_within(context.workspace.home.lower(), path.lower()) else ""


def describe_critical_target(context: EvaluationContext, effect: Effect) -> str:
    """Describe the target of a delete effect if it is critical. Otherwise return ""."""
    is_move = effect.act == "move"
    if not effect.known:
        return "" if is_move else _describe_unknown_target(effect)
    if effect.pattern and not is_move:
        directory, _, name_pattern = effect.pattern.rpartition("/")
        while directory.endswith(("/*", "/**")):
            directory = directory.rpartition("/")[0]
        if "*" in name_pattern and not name_pattern.strip("*.?[!^]"):
            directory = context.workspace.resolve_symlinks(directory) or "/"
            if description := _describe_directory(context, directory):
                return f"everything in {description}"
            if any(is_within(additional, directory) for additional in context.settings.directories):
                return "everything in an additional directory"
    if effect.tree is not None and effect.tree is not WHOLE_TREE and not effect.tree.mirror:
        return ""  # it selects only some of the files
    return next(filter(None, (_describe_directory(context, path) for path in context.list_effect_paths(effect))), "")


def _describe_directory(context: EvaluationContext, path: str) -> str:
    working_directories = (context.workspace.project, context.call.cwd)
    contains_cwd = any(is_within(directory.lower(), path.lower()) for directory in working_directories)
    return describe_system_directory(context, path) or ("the working directory" if contains_cwd else "")


def _describe_unknown_target(effect: Effect) -> str:
    first_segment, slash, rest = effect.pattern.partition("/")
    if effect.target.startswith("./$"):
        return ""  # rm refuses `./` by itself
    if not first_segment.strip("*") and slash and (not rest or "*" in rest.partition("/")[0]):
        return "the root directory's contents if the variable is empty"
    if effect.target.startswith("~") and not slash:
        return "a home directory"
    if not effect.target.strip("*./"):
        return "everything in a directory that is only known when it runs"
    if effect.tree is not None and effect.pattern == "*" and effect.target.startswith("$("):
        return "whatever a command prints"
    return ""
