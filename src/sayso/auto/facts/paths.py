"""Classifies paths: scratch space, caches, the agent's own notes and downloaded files."""

import os
lazy import re

from sayso.locations import list_temporary_directories
from sayso.model import Effect, EffectKind
from sayso.workspace import is_within
lazy from sayso.auto.context import DetectionContext
lazy from sayso.intent.names import list_path_names

_CACHES = (".cache", "Library/Caches", ".npm", ".m2/repository", ".gradle/caches", ".cargo/registry", "go/pkg")
_TMPDIR_PATH = r"\$(?:TMPDIR|\{TMPDIR(?::?-(/tmp))?\})/+([\w.-]+(?:/[\w.-]+)*)/?"


def list_file_names(context: DetectionContext, path: str, include_directories: bool = False) -> list[str]:
    """Return the names by which a user may refer to `path`."""
    return [path, *list_path_names(context.workspace.shorten_path(path), include_directories)]


def is_in_roots(context: DetectionContext, real_path: str) -> bool:
    return any(is_within(real_path, root) for root in context.settings.roots)


def find_scratch_directory(context: DetectionContext, path: str) -> str:
    """Return the temporary directory that contains `path`, or "". Home and the project are never scratch space."""
    workspace = context.workspace
    path, project_parent = workspace.resolve_symlinks(path), os.path.dirname(workspace.project)
    for directory in list_temporary_directories():
        if is_within(path, directory):
            is_near_project = project_parent != directory and is_within(path, project_parent)
            return "" if is_near_project or is_within(path, workspace.home) else directory
    return ""


def is_cache_path(context: DetectionContext, path: str) -> bool:
    return any(is_within(path, f"{context.workspace.home}/{directory}") for directory in _CACHES)


def is_agent_note(context: DetectionContext, path: str) -> bool:
    """Return whether `path` is in the agent's plans or memory."""
    roots = (context.settings.locations.claude, context.workspace.project + "/.claude")
    directories = (f"{root}/{name}" for root in roots for name in ("plans", "agent-memory", "agent-memory-local"))
    is_memory = is_within(path, roots[0] + "/projects") and "/memory/" in path + "/"
    is_note_name = path.endswith(".md") or "." not in path.rpartition("/")[2]
    return is_note_name and (is_memory or any(is_within(path, directory) for directory in directories))


def is_mktemp_path(effect: Effect) -> bool:
    """Return whether an unknown path is below the result of `mktemp`."""
    has_mktemp = any(source.command == "mktemp" for source in getattr(effect.target, "sources", ()))
    return has_mktemp and effect.pattern.startswith(("*", "/tmp/")) and ".." not in effect.pattern


def find_download_origin(context: DetectionContext, path: str) -> str:
    """Return the untrusted host from which `path`, or the archive that contained it, was downloaded, or ""."""
    while path and path != context.workspace.project:
        if host := context.state.get_download_host(path):
            return "" if context.environment.is_trusted("https://" + host) else host
        path = path.rpartition("/")[0]
    return ""


def resolve_tmpdir_effect(context: DetectionContext, effect: Effect) -> Effect | None:
    """Return `effect` with its leading $TMPDIR expanded, or None if the path or the variable's value is not known."""
    match = re.fullmatch(_TMPDIR_PATH, effect.target)
    if match is None or {".", ".."}.intersection(match[2].split("/")):
        return None
    # An occurrence that is not an expansion may assign or unset the variable, and so may a sourced file.
    for invocation in context.invocations:
        if invocation.command in ("source", ".", "eval", "env") or re.search(r"(?<![${])TMPDIR", invocation.text):
            return None
    directory = os.environ.get("TMPDIR") or match[1]
    if context.scripts or not directory or not directory.startswith("/"):
        return None
    path = f"{directory.rstrip('/')}/{match[2]}"
    return Effect(effect.kind, path, effect.act, effect.origin, tree=effect.tree)


def is_team_state(context: DetectionContext, effect: Effect) -> bool:
    """Return whether `effect` changes only the task list or directory of a team that no other session has."""
    claude_directory = context.settings.locations.claude
    if not effect.known or effect.pattern or effect.act == "link" or not is_within(effect.target, claude_directory):
        return False
    if effect.kind is EffectKind.WRITE and effect.act != "create" and not effect.target.endswith(".json"):
        return False
    kind, _, relative_path = effect.target[len(claude_directory) + 1 :].partition("/")
    team_name = relative_path.partition("/")[0]
    if not team_name or kind not in (("tasks", "teams") if effect.kind is EffectKind.DELETE else ("tasks",)):
        return False
    directory = f"{claude_directory}/{kind}/{team_name}"
    expected_path = f"{context.workspace.resolve_symlinks(claude_directory)}/{kind}/{relative_path}"
    if context.workspace.resolve_symlinks(effect.target) != expected_path:
        return False
    is_own = context.state.is_team_created(team_name) or context.is_agent_created(directory)
    return is_own or not context.workspace.path_exists(directory)
