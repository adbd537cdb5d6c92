"""Installs sayso's hook in a temporary home, and sends it payloads in each host's format."""

import contextlib
import json
import subprocess

from typer.testing import CliRunner

from sayso import hosts
from sayso.cli.app import app
from sayso.hosts.installation import config_conflicts, config_files
from sayso.hosts.responses import handle_payload

# The same actions as each host names them.
TOOLS = {
    "claude": {"run": "Bash", "read": ("Read", "file_path"), "write": ("Write", "file_path")},
    "codex": {"run": "Bash", "read": ("view_image", "path")},
    "gemini": {"run": "run_shell_command", "read": ("read_file", "file_path"), "write": ("write_file", "file_path")},
    "copilot": {"run": "bash", "read": ("view", "path"), "write": ("create", "path")},
    "cursor": {"run": "Shell", "read": ("Read", "file_path"), "write": ("Write", "file_path")},
    "opencode": {"run": "bash", "read": ("read", "filePath"), "write": ("write", "filePath")},
}
_EVENTS = {
    "claude": ("PreToolUse", "PostToolUse", "UserPromptSubmit"),
    "codex": ("PreToolUse", "PostToolUse", "UserPromptSubmit"),
    "gemini": ("BeforeTool", "AfterTool", "BeforeAgent"),
    "cursor": ("preToolUse", "postToolUse", "beforeSubmitPrompt"),
    "opencode": ("tool.execute.before", "tool.execute.after", "chat.message"),
}


def run_sayso(fixture, *args, directory="."):
    """Run the `sayso` command in a directory of the project."""
    with contextlib.chdir(fixture.project / directory):
        return CliRunner().invoke(app, args)


def install_for_host(fixture, host, *flags):
    """Install the hook, and for Codex record the approval that the user gives in /hooks."""
    result = run_sayso(fixture, "install", host, *flags)
    assert result.exit_code == 0, result.output
    if host == "codex":
        approvals = config_conflicts.list_codex_approvals(str(fixture.home / ".codex/hooks.json"))
        states = (f'[hooks.state."{key}"]\ntrusted_hash = "{digest}"\n' for key, digest in approvals.items())
        fixture.write({"{home}/.codex/config.toml": "".join(states)})


def build_call_payload(host, cwd, tool, input, result=None, call_id="c1"):
    """Return the payload before a call, or with a `result` after it."""
    cwd, has_result = str(cwd), result is not None
    if host == "copilot":
        payload = {"sessionId": "s", "timestamp": 1, "cwd": cwd, "toolName": tool, "toolArgs": input}
        return payload | ({"toolResult": {"textResultForLlm": result}} if has_result else {})
    event = _EVENTS[host][has_result]
    if host == "opencode":
        fields = {"format": 1, "event": event, "sessionID": "s", "callID": call_id, "cwd": cwd}
        return fields | {"tool": tool, "args": input, "output": result}
    payload = _build_base_payload(host, cwd, event) | {"tool_name": tool, "tool_input": input}
    payload |= {} if host == "gemini" else {"tool_use_id": call_id}
    return payload | ({"tool_output" if host == "cursor" else "tool_response": result} if has_result else {})


def build_shell_payload(host, cwd, command, **options):
    if host == "cursor" and "result" not in options:
        return _build_base_payload(host, str(cwd), "beforeShellExecution") | {"command": command}
    return build_call_payload(host, cwd, TOOLS[host]["run"], {"command": command}, **options)


def build_prompt_payload(host, cwd, text):
    if host == "copilot":
        return {"sessionId": "s", "timestamp": 1, "cwd": str(cwd), "prompt": text}
    if host == "opencode":
        return {"event": "chat.message", "sessionID": "s", "cwd": str(cwd), "parts": [{"type": "text", "text": text}]}
    return _build_base_payload(host, str(cwd), _EVENTS[host][2]) | {"prompt": text}


def _build_base_payload(host, cwd, event):
    payload = {"hook_event_name": event, "cwd": cwd, "transcript_path": None}
    if host == "cursor":
        return payload | {"conversation_id": "s", "cursor_version": "2.4.0", "workspace_roots": [cwd]}
    return payload | {"session_id": "s"} | ({} if host == "gemini" else {"permission_mode": "default"})


def read_reply(host, reply):
    """Return the verdict, or None, and the reason, from only the fields that `host` reads."""
    verdict, reason = {
        "gemini": ("decision", "reason"),
        "cursor": ("permission", "agent_message"),
        "opencode": ("verdict", "reason"),
    }.get(host, ("permissionDecision", "permissionDecisionReason"))
    fields = reply.get("hookSpecificOutput", {}) if host in ("claude", "codex") else reply
    return None if fields.get(verdict) == "none" else fields.get(verdict), fields.get(reason, "")


def send_payload(fixture, host, payload, pinned=None, directory="."):
    """Return the verdict and reason for a payload, decided in this process."""
    with contextlib.chdir(fixture.project / directory):
        return read_reply(host, handle_payload(hosts.load_host(host), payload, pinned))


def run_hook(fixture, host, stdin, argv=None):
    """Run the installed hook as a process. `stdin` is encoded as JSON unless it is bytes."""
    data = stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode()
    argv = argv or config_files.build_hook_command(hosts.load_host(host)).argv
    return subprocess.run(argv, input=data, capture_output=True, cwd=fixture.project, timeout=60)
