"""Codex CLI. It does not support "ask", and accepts "allow" only in the event that precedes its own prompt."""

import os
lazy from collections.abc import Mapping

from sayso.hosts import translation
from sayso.hosts.protocol import HOST_TIMEOUT_SECONDS, Host, get_string, parse_mode, parse_session
from sayso.workspace import Workspace
lazy from sayso.hosts.protocol import EventKind, HookCommand, HookEvent, Json, Payload
lazy from sayso.model import Verdict
lazy from sayso.settings.layers import Settings

_TOOLS = {
    "Bash": translation.map_shell(),
    "apply_patch": translation.translate_patch,
    "view_image": translation.map_tool("Read", file_path="path"),
    "spawn_agent": translation.map_tool("Agent", prompt="message", subagent_type="agent_type"),
    "read_mcp_resource": translation.map_tool("ReadMcpResourceTool"),
    **dict.fromkeys(
        "update_plan request_user_input tool_search list_agent_models list_agents send_input send_message wait "  # noqa: SIM905
        "wait_agent resume_agent close_agent list_mcp_resources list_mcp_resource_templates".split(),
        translation.ignore_call,
    ),
}
_EVENTS: dict[str, EventKind] = {
    "PreToolUse": "call",
    "PermissionRequest": "request",
    "PostToolUse": "result",
    "UserPromptSubmit": "prompt",
    "SessionStart": "start",
}


class Codex(Host):
    name = "codex"
    title = "Codex"
    events = _EVENTS
    config_directory = ("CODEX_HOME", ".codex")
    user_file = "hooks.json"
    project_file = ".codex/hooks.json"
    managed_paths = ("/etc/codex/requirements.toml", "/etc/codex/managed_config.toml")
    shell_variable = "CODEX_THREAD_ID"
    optional_events = ("SessionStart",)
    context_events = ("SessionStart", "UserPromptSubmit", "PostToolUse")

    def parse_event(self, payload: Payload, event: HookEvent) -> None:
        parse_session(payload, event)
        # The model chooses the payload's `cwd` for each call. The hook process starts in the session's directory.
        event.directories = (os.getcwd(),)
        parse_mode(payload, event)
        event.is_subagent = bool(payload.get("agent_id"))
        if event.kind == "start":
            return
        if event.kind == "prompt":
            event.add_prompt(get_string(payload, "prompt"), is_from_agent=event.is_subagent)
            return
        translation.translate_call(event, _TOOLS, get_string(payload, "tool_name"), payload.get("tool_input"))
        event.call_id = get_string(payload, "tool_use_id", "")
        event.output = payload.get("tool_response", "")

    def format_reply(self, event: HookEvent, verdict: Verdict | None, reason: str) -> Json:
        if verdict is None:
            return {"systemMessage": reason} if reason else {}
        if event.kind == "request":
            decision = {"behavior": "allow"} if verdict is Verdict.ALLOW else {"behavior": "deny", "message": reason}
            return {"hookSpecificOutput": {"hookEventName": event.name, "decision": decision}}
        if verdict is Verdict.ALLOW:
            return {}  # in PreToolUse, Codex treats "allow" as a hook failure
        output = {"hookEventName": event.name, "permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": output}

    def build_hook_entries(self, command: HookCommand) -> Mapping[str, Json]:
        handler = {"type": "command", "command": command.shell_command, "timeout": HOST_TIMEOUT_SECONDS}
        return {
            name: {"hooks": [handler | {"onFailure": "block"} if kind == "call" else handler]}
            for name, kind in self.events.items()
        }

    def build_sample_payload(self, command: str, directory: str) -> Json:
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return {"hook_event_name": "PreToolUse", "cwd": directory, **call}

    def has_unreadable_policy(self, settings: Settings) -> bool:
        """An allow would also skip a prompt that one of Codex's own rules requires."""
        workspace = Workspace(settings.project, settings.locations.home)
        for directory in (settings.locations.resolve_directory(*self.config_directory), settings.project + "/.codex"):
            for name in workspace.list_directory(f"{directory}/rules"):
                rules = workspace.read_text_file(f"{directory}/rules/{name}") or ""
                if '"prompt"' in rules or "'prompt'" in rules:
                    return True
        return super().has_unreadable_policy(settings)


HOST = Codex()
