"""OpenCode. It has no command hooks, so the plugin `opencode.js` sends these payloads. It does not support "ask"."""

lazy from collections.abc import Mapping

from sayso.hosts import translation
from sayso.hosts.protocol import HOST_TIMEOUT_SECONDS, Host, PayloadError, get_string, parse_session
from sayso.model import Mode
lazy from sayso.hosts.protocol import EventKind, HookCommand, HookEvent, Json, Payload
lazy from sayso.hosts.results import parse_exit_status
lazy from sayso.model import Verdict

FORMAT = 1
PLUGIN_REVISION = 2  # incremented when the behavior of `opencode.js` changes, so that `doctor` reports older copies

_TOOLS = {
    "bash": translation.map_shell("workdir"),
    "read": translation.map_tool("Read", file_path="filePath"),
    "write": translation.map_tool("Write", file_path="filePath"),
    "edit": translation.map_tool("Edit", file_path="filePath", old_string="oldString", new_string="newString"),
    "apply_patch": translation.translate_patch,
    "patch": translation.translate_patch,
    "glob": translation.map_search("Glob", "path"),
    "grep": translation.map_search("Grep", "path", "include"),
    "lsp": translation.map_tool("LSP"),
    "webfetch": translation.map_tool("WebFetch"),
    "websearch": translation.map_tool("WebSearch"),
    "task": translation.map_tool("Agent"),
    "skill": translation.map_tool("Skill", skill="name"),
    **dict.fromkeys(
        ("todowrite", "todoread", "question", "plan_enter", "plan_exit", "invalid"), translation.ignore_call
    ),
}
_EVENTS: dict[str, EventKind] = {
    "tool.execute.before": "call",
    "tool.execute.after": "result",
    "chat.message": "prompt",
    "session.start": "start",
}


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    events = _EVENTS
    config_directory = ("XDG_CONFIG_HOME", ".config")
    user_file = "opencode/plugins/sayso.js"
    project_file = ".opencode/plugins/sayso.js"
    managed_paths = ("/etc/opencode", "/Library/Application Support/opencode")
    shell_variable = "OPENCODE"
    context_events = ("session.start", "tool.execute.after")

    def get_event_name(self, payload: Payload) -> str:
        if payload.get("format", FORMAT) != FORMAT:
            raise PayloadError(f"the plugin's `format` is not {FORMAT}, so install it again")
        return get_string(payload, "event")

    def parse_event(self, payload: Payload, event: HookEvent) -> None:
        parse_session(payload, event, session_key="sessionID")
        event.mode = Mode.PLAN if payload.get("agent") == "plan" else None
        if event.kind == "start":
            return
        if event.kind == "prompt":
            for part in payload["parts"]:
                is_from_agent = bool(payload.get("subagent") or part.get("synthetic"))
                event.add_prompt(_unquote_prompt(get_string(part, "text")), is_from_agent)
            return
        tool = get_string(payload, "tool")
        # An MCP tool is named SERVER_TOOL.
        server_names = translation.get_strings(payload, "servers")
        servers = [name for name in server_names if tool.startswith(translation.format_mcp_name(name, "")[5:-1])]
        if servers and tool not in _TOOLS:
            server = max(servers, key=len)
            tool = translation.format_mcp_name(server, tool[len(server) + 1 :])
        translation.translate_call(event, _TOOLS, tool, payload.get("args"))
        event.call_id = get_string(payload, "callID", "")
        event.output = payload.get("output", "")
        if tool == "bash" and "exit" in payload:  # an older plugin does not send it
            event.succeeded = parse_exit_status(payload["exit"])

    def format_reply(self, event: HookEvent, verdict: Verdict | None, reason: str) -> Json:
        return {"verdict": str(verdict or "none"), "reason": reason}

    def format_context(self, event: HookEvent, context: str) -> Json:
        return self.format_reply(event, None, "") | {"context": context}

    def build_hook_entries(self, command: HookCommand) -> Mapping[str, Json]:
        handler = {"exec": command.argv[0], "args": command.argv[1:], "timeout": HOST_TIMEOUT_SECONDS}
        return {"plugin": handler | {"revision": PLUGIN_REVISION}}

    def build_sample_payload(self, command: str, directory: str) -> Json:
        return {"event": "tool.execute.before", "cwd": directory, "tool": "bash", "args": {"command": command}}


def _unquote_prompt(prompt: str) -> str:
    """`opencode run` wraps its prompt in quotation marks, so it would be parsed as a quotation."""
    content = prompt[1:-1]
    is_quoted = prompt[:1] == prompt[-1:] == '"' and '"' not in content.replace('\\"', "")
    return content.replace('\\"', '"') if is_quoted else prompt


HOST = OpenCode()
