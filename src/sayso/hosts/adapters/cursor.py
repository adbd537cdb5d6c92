"""Cursor. Shell commands, MCP calls and reads have dedicated events, and only the first two support "ask"."""

import os
lazy from collections.abc import Mapping

from sayso import jsontext
from sayso.display import format_excerpt
from sayso.hosts import translation
from sayso.hosts.protocol import CLAUDE_EVENTS, HOST_TIMEOUT_SECONDS, Host, get_string, parse_session
from sayso.model import ToolCall
from sayso.workspace import Workspace, is_within
lazy from sayso.hosts.protocol import EventKind, HookCommand, HookEvent, Json, Payload
lazy from sayso.hosts.results import parse_cursor_output
lazy from sayso.model import Decision, Verdict

_TOOLS = {
    "Shell": translation.map_shell("working_directory"),
    "Grep": translation.map_search("Grep", "file_path"),
    "Task": translation.map_tool("Agent"),
    **{name: translation.map_tool(name) for name in ("Read", "Write", "Edit", "Delete", "WebFetch", "WebSearch")},
}
_NATIVE_EVENTS: dict[str, EventKind] = {
    "preToolUse": "call",
    "beforeShellExecution": "call",
    "beforeMCPExecution": "call",
    "beforeReadFile": "call",
    "postToolUse": "result",
    "postToolUseFailure": "result",
    "beforeSubmitPrompt": "prompt",
    "sessionStart": "start",
    "preCompact": "compaction",
}


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    events = frozendict(_NATIVE_EVENTS) | CLAUDE_EVENTS
    config_directory = ("", ".cursor")
    user_file = "hooks.json"
    project_file = ".cursor/hooks.json"
    managed_paths = ("/etc/cursor", "/Library/Application Support/Cursor/hooks.json")
    shell_variable = "CURSOR_AGENT"
    optional_events = ("postToolUseFailure", "sessionStart", "preCompact")
    context_events = ("sessionStart", "postToolUse", "SessionStart", "PostToolUse")

    def parse_event(self, payload: Payload, event: HookEvent) -> None:
        # User-level hooks start in Cursor's configuration directory, so only the payload identifies the workspace.
        roots = translation.get_strings(payload, "workspace_roots")
        parse_session(payload, event, session_key="conversation_id")
        event.cwd = os.path.abspath(os.path.join(roots[0], get_string(payload, "cwd", ""))) if roots else event.cwd
        if event.kind == "prompt":
            event.add_prompt(get_string(payload, "prompt"))
        elif event.kind in ("call", "result"):
            if event.name.endswith("Failure"):
                event.output, event.succeeded, event.may_be_rejection = payload.get("error_message", ""), False, True
            elif event.kind == "result":
                event.output, event.succeeded = parse_cursor_output(payload.get("tool_output", ""))
            self._parse_call(payload, event, roots)
        # With several roots, the one that contains the call's target comes first.
        target_path = event.cwd
        for call in event.calls[:1]:
            target_path = os.path.normpath(os.path.join(call.cwd, str(call.input.get("file_path", ""))))
        event.directories = sorted(roots, key=lambda root: not is_within(target_path, root))

    def _parse_call(self, payload: Payload, event: HookEvent, roots: list[str]) -> None:
        if event.name == "beforeShellExecution":
            event.calls = translation.map_shell()(payload, event.cwd)
        elif event.name == "beforeReadFile":
            event.calls = [ToolCall("Read", {"file_path": get_string(payload, "file_path")}, event.cwd)]
        else:
            tool, arguments = get_string(payload, "tool_name"), payload.get("tool_input")
            if event.name == "beforeMCPExecution" or tool.startswith("MCP:"):
                server = _find_mcp_server(payload, roots)
                event.unrecognized = "" if server else f"which MCP server offers {format_excerpt(tool, 60)}"
                tool = translation.format_mcp_name(server or "unknown", tool.removeprefix("MCP:"))
            translation.translate_call(event, _TOOLS, tool, arguments)

    def can_ask(self, event: HookEvent, decision: Decision | None) -> bool:
        return decision is not None and event.name in ("beforeShellExecution", "beforeMCPExecution")

    def format_reply(self, event: HookEvent, verdict: Verdict | None, reason: str) -> Json:
        if event.kind == "prompt":
            return {"continue": True} | ({"user_message": reason} if reason else {})
        if verdict is None:
            return {}
        messages = {} if verdict is Verdict.ALLOW else {"user_message": reason, "agent_message": reason}
        return {"permission": str(verdict), **messages}

    def format_context(self, event: HookEvent, context: str) -> Json:
        return {"additional_context": context}

    def build_hook_entries(self, command: HookCommand) -> Mapping[str, Json]:
        handler: Json = {"command": command.shell_command, "timeout": HOST_TIMEOUT_SECONDS}
        entries = {
            name: handler | {"failClosed": True} if kind == "call" else handler for name, kind in _NATIVE_EVENTS.items()
        }
        entries["preToolUse"]["matcher"] = "^(?!Shell$|Read$|MCP:)"  # these tools have dedicated events
        return entries

    def build_sample_payload(self, command: str, directory: str) -> Json:
        return {"hook_event_name": "beforeShellExecution", "workspace_roots": [directory], "command": command}


def _find_mcp_server(payload: Payload, roots: list[str]) -> str:
    """Return the server's name. If the payload has only its URL or command, look it up in `.cursor/mcp.json`."""
    if name := get_string(payload, "mcp_server_name", ""):
        return name
    endpoint = get_string(payload, "url", "") or get_string(payload, "command", "")
    home = os.path.expanduser("~")
    for directory in (*roots, home):
        text = Workspace(directory, home).read_text_file(directory + "/.cursor/mcp.json")
        for name, server in jsontext.parse_json(text or "{}").get("mcpServers", {}).items():
            command_line = " ".join([server.get("command", ""), *server.get("args", ())])
            if endpoint and endpoint in (name, server.get("url"), command_line):
                return str(name)
    return ""


HOST = Cursor()
