"""Gemini CLI. It supports "ask", but a hook's "allow" does not skip its own prompt."""

import os
import re
lazy import termios
lazy from collections.abc import Mapping

from sayso.hosts import translation
from sayso.hosts.protocol import HOST_TIMEOUT_SECONDS, Host, PayloadError, get_string, parse_session
from sayso.model import ToolCall
lazy from sayso.hosts.protocol import EventKind, HookCommand, HookEvent, Json, Payload
lazy from sayso.hosts.results import parse_gemini_status
lazy from sayso.model import Decision, Verdict


def _translate_web_fetch(fields: Payload, cwd: str) -> list[ToolCall]:
    """The URLs are embedded in a prompt for a model."""
    prompt = get_string(fields, "prompt", "")
    matches = re.findall(r"(?i)(?=(https?://\S{1,2000}))", prompt)
    urls = [*translation.get_strings(fields, "url"), *(url.rstrip(".,;:!?)]>\"'`") for url in matches)]
    if not urls:
        raise PayloadError("web_fetch names no URL")
    return [ToolCall("WebFetch", {"url": url, "prompt": prompt}, cwd) for url in dict.fromkeys(urls)]


def _translate_read_many(fields: Payload, cwd: str) -> list[ToolCall]:
    patterns = translation.get_strings(fields, "include") + translation.get_strings(fields, "paths")
    return translation.translate_read_patterns(patterns or ["."], cwd)


_translate_grep = translation.map_search("Grep", "dir_path", "include_pattern")
_TOOLS = {
    "run_shell_command": translation.map_shell("dir_path"),
    "read_file": translation.map_tool("Read"),
    "read_many_files": _translate_read_many,
    "write_file": translation.map_tool("Write"),
    "replace": translation.map_tool("Edit"),
    "list_directory": translation.map_tool("LS", path="dir_path"),
    "glob": translation.map_search("Glob", "dir_path"),
    "grep_search": _translate_grep,
    "search_file_content": _translate_grep,
    "web_fetch": _translate_web_fetch,
    "google_web_search": translation.map_tool("WebSearch"),
    "invoke_agent": translation.map_tool("Agent", subagent_type="agent_name"),
    "activate_skill": translation.map_tool("Skill", skill="name"),
    "read_mcp_resource": translation.map_tool("ReadMcpResourceTool"),
    **dict.fromkeys(
        "update_topic write_todos ask_user enter_plan_mode exit_plan_mode complete_task get_internal_docs "  # noqa: SIM905
        "list_background_processes read_background_output list_mcp_resources".split(),
        translation.ignore_call,
    ),
}
_EVENTS: dict[str, EventKind] = {
    "BeforeTool": "call",
    "AfterTool": "result",
    "BeforeAgent": "prompt",
    "PreCompress": "compaction",
}


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    events = _EVENTS
    config_directory = ("", ".gemini")
    user_file = "settings.json"
    project_file = ".gemini/settings.json"
    shell_variable = "GEMINI_CLI"
    deduplicates_hooks = True
    optional_events = ("PreCompress",)
    # Context from SessionStart would be prepended to the user's prompt, so the first BeforeAgent carries the notice.
    context_events = ("BeforeAgent", "AfterTool")

    def parse_event(self, payload: Payload, event: HookEvent) -> None:
        parse_session(payload, event, "GEMINI_PROJECT_DIR")
        if event.kind == "compaction":
            # The trigger "auto" precedes every model request, whether or not the history is then compressed.
            event.kind = "compaction" if payload.get("trigger") == "manual" else "other"
            return
        if event.kind == "prompt":
            event.add_prompt(get_string(payload, "prompt"))
            return
        tool = get_string(payload, "tool_name")
        arguments, server = payload.get("tool_input"), payload.get("mcp_context")
        event.output = payload.get("tool_response", "")
        if event.kind == "result":
            event.succeeded = parse_gemini_status(event.output, is_shell=tool == "run_shell_command")
        if isinstance(server, dict) and "server_name" in server and "tool_name" in server:
            tool = translation.format_mcp_name(get_string(server, "server_name"), get_string(server, "tool_name"))
        elif tool.startswith("mcp_"):
            event.calls = translation.list_mcp_candidates(tool[4:], "_", arguments, event.cwd)
            return
        translation.translate_call(event, _TOOLS, tool, arguments)

    def can_ask(self, event: HookEvent, decision: Decision | None) -> bool:
        # Gemini's documentation does not list "ask", so a failed check does not rely on it.
        return decision is not None and not _is_headless()

    def can_skip_prompt(self, event: HookEvent) -> bool:
        return False

    def format_reply(self, event: HookEvent, verdict: Verdict | None, reason: str) -> Json:
        if verdict is None:
            return {"systemMessage": reason} if reason else {}
        if verdict is Verdict.ALLOW:
            return {}
        reply = {"decision": str(verdict), "reason": reason}
        return reply | {"systemMessage": reason} if verdict is Verdict.ASK else reply

    def build_hook_entries(self, command: HookCommand) -> Mapping[str, Json]:
        # Gemini runs the call if a hook is killed without output, or exits with status 1.
        line = f"{command.shell_command} || {{ echo 'sayso failed. Run sayso doctor.' >&2; exit 2; }}"
        handler = {"type": "command", "name": "sayso", "command": line, "timeout": HOST_TIMEOUT_SECONDS * 1000}
        entries: dict[str, Json] = {name: {"hooks": [handler]} for name in self.events}
        entries["PreCompress"]["matcher"] = "manual"
        return entries

    def build_sample_payload(self, command: str, directory: str) -> Json:
        call = {"tool_name": "run_shell_command", "tool_input": {"command": command}}
        return {"hook_event_name": "BeforeTool", "cwd": directory, **call}


def _is_headless() -> bool:
    """Gemini's UI puts the terminal in raw mode. Without the UI, "ask" makes Gemini wait indefinitely."""
    if "GEMINI_SESSION_ID" not in os.environ:
        return False  # the terminal is not Gemini's
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return bool(termios.tcgetattr(terminal)[3] & termios.ICANON)
    except OSError, termios.error:
        return True


HOST = Gemini()
