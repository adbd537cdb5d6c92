"""GitHub Copilot CLI. It has two payload formats: a native one, and Claude Code's with native tool input fields."""

import os
lazy from collections.abc import Mapping

from sayso.hosts import translation
from sayso.hosts.protocol import CLAUDE_EVENTS, HOST_TIMEOUT_SECONDS, Host, PayloadError, get_string, parse_session
from sayso.workspace import Workspace
lazy from sayso.hosts.protocol import EventKind, HookCommand, HookEvent, Json, Payload
lazy from sayso.hosts.results import parse_copilot_status
lazy from sayso.model import Decision, ToolCall, Verdict
lazy from sayso.settings.layers import Settings

_translate_view = translation.map_tool("Read", file_path="path")
_translate_create = translation.map_tool("Write", file_path="path", content="file_text")
_translate_replace = translation.map_tool("Edit", file_path="path", old_string="old_str", new_string="new_str")


def _translate_edit(fields: Payload, cwd: str) -> list[ToolCall]:
    """Three tools map to Edit: a string replacement, a patch, and an editor with subcommands."""
    if "path" not in fields:
        return translation.translate_patch(fields, cwd)
    subcommands = {"view": _translate_view, "create": _translate_create}
    return subcommands.get(get_string(fields, "command", ""), _translate_replace)(fields, cwd)


_TRANSLATORS_BY_NAMES = {
    "bash Bash": translation.map_shell(),
    "powershell": translation.map_shell(tool="PowerShell"),
    "view Read": _translate_view,
    "create Write": _translate_create,
    "edit str_replace_editor apply_patch Edit": _translate_edit,
    "grep rg Grep": translation.map_search("Grep", "paths"),
    "glob Glob": translation.map_search("Glob", "paths"),
    "task Agent Task": translation.map_tool("Agent", subagent_type="agent_type"),
    "web_fetch WebFetch": translation.map_tool("WebFetch"),
    "web_search WebSearch": translation.map_tool("WebSearch"),
    "skill Skill": translation.map_tool("Skill"),
    "read_bash stop_bash list_bash read_agent list_agents write_agent sql session_store_sql report_intent ask_user "
    "update_todo task_complete exit_plan_mode fetch_copilot_cli_documentation "
    "AskUserQuestion TodoWrite": translation.ignore_call,
}
_TOOLS = {name: translator for names, translator in _TRANSLATORS_BY_NAMES.items() for name in names.split()}
_NATIVE_EVENTS: dict[str, EventKind] = {
    "preToolUse": "call",
    "postToolUse": "result",
    "postToolUseFailure": "result",
    "userPromptSubmitted": "prompt",
    "sessionStart": "start",
    "preCompact": "compaction",
}


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    events = frozendict(_NATIVE_EVENTS) | CLAUDE_EVENTS
    config_directory = ("COPILOT_HOME", ".copilot")
    user_file = "hooks/sayso.json"
    project_file = ".github/hooks/sayso.json"
    claude_hook_scope = "project"
    managed_paths = ("/etc/github-copilot",)
    shell_variable = "COPILOT_CLI"
    optional_events = ("postToolUseFailure", "sessionStart", "preCompact")
    context_events = ("sessionStart", "postToolUse", "SessionStart", "PostToolUse")

    def get_event_name(self, payload: Payload) -> str:
        if "hook_event_name" in payload:
            return get_string(payload, "hook_event_name")
        # The native format has no event name.
        if "toolName" in payload and "error" in payload:
            return "postToolUseFailure"
        for key, name in (
            ("toolResult", "postToolUse"),
            ("toolName", "preToolUse"),
            ("prompt", "userPromptSubmitted"),
            ("source", "sessionStart"),
            ("trigger", "preCompact"),
        ):
            if key in payload:
                return name
        raise PayloadError("it contains no tool call, result or prompt")

    def parse_event(self, payload: Payload, event: HookEvent) -> None:
        is_native = event.name in _NATIVE_EVENTS
        parse_session(payload, event, "COPILOT_PROJECT_DIR", "sessionId" if is_native else "session_id")
        # A subagent has its own session id, but the parent session's restrictions apply to it.
        parent_id = get_string(payload, "parentAgentId" if is_native else "parent_agent_id", "")
        event.session_id = parent_id or event.session_id
        event.is_subagent = bool(parent_id)
        if event.kind in ("start", "compaction"):
            return
        if event.kind == "prompt":
            event.add_prompt(get_string(payload, "prompt"), is_from_agent=bool(parent_id))
            return
        tool = get_string(payload, "toolName" if is_native else "tool_name")
        arguments = payload.get("toolArgs" if is_native else "tool_input")
        event.output = payload.get("toolResult" if is_native else "tool_result", "")
        if event.name.endswith("Failure"):
            event.output, event.succeeded, event.may_be_rejection = payload.get("error", ""), False, True
        elif event.kind == "result":
            event.succeeded = parse_copilot_status(event.output, is_shell=tool in ("bash", "Bash", "powershell"))
        if "-" in tool and not tool.startswith("mcp__"):
            event.calls = translation.list_mcp_candidates(tool, "-", arguments, event.cwd)
        else:
            translation.translate_call(event, _TOOLS, tool, arguments)

    def can_ask(self, event: HookEvent, decision: Decision | None) -> bool:
        return True

    def format_reply(self, event: HookEvent, verdict: Verdict | None, reason: str) -> Json:
        if verdict is None:
            return {}
        output = {"permissionDecision": str(verdict), "permissionDecisionReason": reason}
        is_native = event.name in _NATIVE_EVENTS
        return output if is_native else {"hookSpecificOutput": {"hookEventName": event.name, **output}}

    def format_context(self, event: HookEvent, context: str) -> Json:
        return {"additionalContext": context}

    def build_hook_entries(self, command: HookCommand) -> Mapping[str, Json]:
        program, *arguments = command.argv
        handler = {"type": "command", "exec": program, "args": arguments, "timeoutSec": HOST_TIMEOUT_SECONDS}
        return dict.fromkeys(_NATIVE_EVENTS, handler)

    def build_sample_payload(self, command: str, directory: str) -> Json:
        return {"cwd": directory, "toolName": "bash", "toolArgs": {"command": command}}

    def has_unreadable_policy(self, settings: Settings) -> bool:
        """A hook's allow overrides even Copilot's own deny rules."""
        workspace = Workspace(settings.project, settings.locations.home)
        texts = (workspace.read_text_file(path) or "" for path in list_settings_files(settings))
        has_denied_urls = any('"deniedUrls"' in text for text in texts)
        return has_denied_urls or _may_have_deny_flags() or super().has_unreadable_policy(settings)


def list_settings_files(settings: Settings) -> list[str]:
    directory = settings.locations.resolve_directory(*Copilot.config_directory)
    project_paths = (f"{settings.project}/.github/copilot/{name}" for name in ("settings.json", "settings.local.json"))
    return [f"{directory}/config.json", f"{directory}/settings.json", *project_paths]


def _may_have_deny_flags() -> bool:
    """No payload reports `--deny-tool` or `--deny-url`, so search the command lines of the ancestor processes."""
    pid = os.getppid()
    try:
        while pid:
            with open(f"/proc/{pid}/cmdline", "rb") as cmdline_file, open(f"/proc/{pid}/stat", "rb") as stat_file:
                if b"\0--deny-" in cmdline_file.read():
                    return True
                pid = int(stat_file.read().rpartition(b")")[2].split()[1])
    except OSError:
        return pid == os.getppid()  # True if /proc does not show even the parent
    return False


HOST = Copilot()
