"""Converts any tool call to invocations with effects, so that one policy applies to shells and file tools."""

import os
lazy from collections.abc import Callable, Iterable, Mapping
lazy from typing import Any

from sayso.limits import MAX_PATH_LENGTH
from sayso.model import WHOLE_TREE, Effect, EffectKind, EffectOrigin, Invocation, Tree
from sayso.patterns import is_glob
lazy from sayso.addresses import parse_host
lazy from sayso.effects.interpreter.evaluation import interpret_script
lazy from sayso.effects.powershell import extract_powershell_invocations
lazy from sayso.model import ToolCall
lazy from sayso.workspace import Workspace

type TargetSelector = str | Callable[[Mapping[str, Any]], str | Iterable[str]]
type ToolDeclaration = Mapping[str, TargetSelector]  # maps "read", "write", "delete", "fetch" or "shell" to its targets

TOOL_ALIASES = {"Task": "Agent", "KillShell": "TaskStop", "KillBash": "TaskStop", "BashOutput": "TaskOutput"}
FILE_TOOLS: dict[str, tuple[EffectKind, str, str]] = {  # (kind, operation, path field)
    "Read": (EffectKind.READ, "", "file_path"),
    "NotebookRead": (EffectKind.READ, "", "notebook_path"),
    "LSP": (EffectKind.READ, "", "filePath"),
    "LS": (EffectKind.LIST, "", "path"),
    "Cd": (EffectKind.LIST, "", "path"),
    "Write": (EffectKind.WRITE, "", "file_path"),
    "Edit": (EffectKind.WRITE, "edit", "file_path"),
    "MultiEdit": (EffectKind.WRITE, "edit", "file_path"),
    "NotebookEdit": (EffectKind.WRITE, "edit", "notebook_path"),
    "Delete": (EffectKind.DELETE, "", "file_path"),
}
_EFFECT_FREE_TOOLS = frozenset(
    "CronCreate CronDelete CronList EnterPlanMode ExitWorktree ListAgents ListMcpResourcesTool ReadMcpResourceTool "  # noqa: SIM905
    "PushNotification RemoteTrigger ReportFindings ScheduleWakeup SendMessage SendUserFile TaskCreate TaskGet TaskList "
    "TaskOutput TaskStop TaskUpdate TodoWrite TodoRead ToolSearch WaitForMcpServers EndConversation Agent".split()
)
USER_INPUT_TOOLS = frozenset(("AskUserQuestion", "ExitPlanMode"))
KNOWN_TOOLS = _EFFECT_FREE_TOOLS.union(
    FILE_TOOLS,
    USER_INPUT_TOOLS,
    ("Bash", "PowerShell", "Monitor", "Glob", "Grep", "WebFetch", "WebSearch", "Skill", "EnterWorktree"),
    ("Artifact", "Workflow", "ShareOnboardingGuide"),
)
_PATH_FIELDS = "file_path filePath path paths file files filename source destination directory".split()  # noqa: SIM905


class InputError(ValueError):
    """The input of a tool call does not match the schema of the tool."""


def extract_invocations(
    call: ToolCall, workspace: Workspace, declaration: ToolDeclaration | None = None, filters_searches: bool = True
) -> list[Invocation]:
    """Return the invocations of `call`, or raise InputError or LimitError.

    `filters_searches` is true if the host omits denied files from the results of Grep.
    """
    tool, fields = call.tool, call.input
    if declaration is not None:
        return _extract_declared_invocations(call, workspace, declaration)
    if tool == "Bash" or (tool == "Monitor" and "ws" not in fields):
        return interpret_script(_get_string_field(call, "command"), call.cwd, workspace)
    if tool == "PowerShell":
        return extract_powershell_invocations(_get_string_field(call, "command"), call.cwd, workspace)
    invocation = _create_tool_invocation(call)
    if tool in FILE_TOOLS:
        kind, operation, primary_field = FILE_TOOLS[tool]
        field = next((name for name in (primary_field, *_PATH_FIELDS) if name in fields), None)
        path = "." if not field and tool in ("LS", "LSP") else _get_string_field(call, field or primary_field)
        _add_file_effects(invocation, workspace, kind, path, operation)
    elif tool == "Grep":
        tree = None if filters_searches else _build_grep_tree(fields)
        _add_file_effects(invocation, workspace, EffectKind.READ, _get_search_directory(call), tree=tree)
    elif tool == "Glob":
        _add_file_effects(invocation, workspace, EffectKind.LIST, _get_glob_root(call))
    elif tool == "WebFetch":
        _add_fetch_effect(invocation, _get_string_field(call, "url"))
    elif tool == "Monitor":
        url = str(fields["ws"].get("url", "")) if isinstance(fields["ws"], dict) else ""
        invocation.effects.append(Effect(EffectKind.SEND, url, "net.connect", host=parse_host(url)))
        if "command" in fields:
            return [invocation, *interpret_script(_get_string_field(call, "command"), call.cwd, workspace)]
    elif tool == "EnterWorktree":
        path = workspace.make_absolute(_get_string_field(call, "path"), call.cwd) if fields.get("path") else ""
        if path and not workspace.resolve_symlinks(path).startswith(workspace.project + "/.claude/worktrees/"):
            invocation.effects.append(Effect(EffectKind.CHANGE, path, "git.worktree"))
    elif tool == "SendUserFile":
        invocation.possible_paths = _list_path_values(fields)
    elif tool not in _EFFECT_FREE_TOOLS and tool not in USER_INPUT_TOOLS:
        invocation.effects.append(Effect(EffectKind.UNKNOWN, tool, "unknown.tool"))
        invocation.possible_paths = _list_path_values(fields)
        if isinstance(url := fields.get("url", ""), str) and url:
            effect = Effect(EffectKind.FETCH, url, "http.get", EffectOrigin.INFERRED, host=parse_host(url))
            invocation.effects.append(effect)
    return [invocation]


def _create_tool_invocation(call: ToolCall) -> Invocation:
    invocation = Invocation(call.tool, (), call.cwd)
    invocation.command = call.tool
    return invocation


def _list_path_values(fields: Mapping[str, Any]) -> list[str]:
    values = map(fields.get, _PATH_FIELDS)
    return [path for value in values for path in (value if type(value) is list else [value]) if type(path) is str]


def _get_string_field(call: ToolCall, field: str) -> str:
    if not isinstance(value := call.input.get(field), str):
        raise InputError(f"{call.tool} needs `{field}` as a string")
    return value


def _add_file_effects(
    invocation: Invocation,
    workspace: Workspace,
    kind: EffectKind,
    path: str,
    operation: str = "",
    tree: Tree | None = None,
) -> None:
    if not path.strip() or "\0" in path or len(path) > MAX_PATH_LENGTH:
        raise InputError(f"{invocation.text} needs a non-empty path without NUL, at most {MAX_PATH_LENGTH} characters")
    # Hosts differ on spaces around a path, on `~` and on `..` after a symlink, so every interpretation is added.
    cwd = invocation.cwd or "/"
    variants = [workspace.home + path[1:]] if path == "~" or path.startswith("~/") else [path, path.strip()]
    if ".." in path:
        variants.append(os.path.normpath(os.path.join(cwd, variants[0])))
    targets = [workspace.make_absolute(variant, cwd) for variant in dict.fromkeys(variants)]
    tree = tree or (WHOLE_TREE if kind is EffectKind.DELETE else None)
    invocation.effects += [Effect(kind, target, operation, tree=tree) for target in dict.fromkeys(targets)]
    invocation.text += " " + workspace.shorten_path(targets[0])


def _get_search_directory(call: ToolCall) -> str:
    return _get_string_field(call, "path") if call.input.get("path") else "."


def _build_grep_tree(fields: Mapping[str, Any]) -> Tree:
    glob = fields.get("glob")
    include = [glob] if isinstance(glob, str) and glob and not any(char in glob for char in "{,! ") else []
    # A glob with unsupported syntax may select ignored files.
    return Tree(include=include, ignored=bool(fields.get("no_ignore") or (glob and not include)))


def _get_glob_root(call: ToolCall) -> str:
    """Return a directory that contains every match of a Glob call."""
    directory, pattern = _get_search_directory(call), _get_string_field(call, "pattern")
    if pattern.startswith("{") and any(token in pattern for token in ("{/", ",/", "{~", ",~")):
        pattern = "/*"  # an alternative is an absolute path
    segments = pattern.split("/")
    end = next((index for index, segment in enumerate(segments) if is_glob(segment) or "{" in segment), len(segments))
    root = "/".join(segments[:end] + [".." for segment in segments[end:] if ".." in segment])
    root = root or ("/" if end and len(segments) > 1 else ".")
    return root if root.startswith("~") else os.path.join(directory, root)


def _add_fetch_effect(invocation: Invocation, url: str) -> None:
    if not (host := parse_host(url)):
        raise InputError("the host of the URL is missing or ambiguous")
    invocation.effects.append(Effect(EffectKind.FETCH, url, "http.get", host=host))
    invocation.text += " " + url


def _extract_declared_invocations(
    call: ToolCall, workspace: Workspace, declaration: ToolDeclaration
) -> list[Invocation]:
    invocations = [_create_tool_invocation(call)]
    for kind, field in declaration.items():
        targets = call.input.get(field) if isinstance(field, str) else field(call.input)
        if targets is None:
            raise InputError(f"{call.tool} needs `{field}`")
        for target in [targets] if isinstance(targets, str) else targets:
            if not isinstance(target, str):
                raise InputError(f"{call.tool} needs its {kind} targets as strings")
            if kind == "shell":
                invocations += interpret_script(target, call.cwd, workspace)
            elif kind == EffectKind.FETCH:
                _add_fetch_effect(invocations[0], target)
            else:
                _add_file_effects(invocations[0], workspace, EffectKind(kind), target, tree=WHOLE_TREE)
    return invocations
