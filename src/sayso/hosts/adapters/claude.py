"""Claude Code. Its calls need no translation, but other hosts also load its hook configuration."""

import os
lazy from collections.abc import Mapping

from sayso import hosts
from sayso.display import format_excerpt
from sayso.effects.tools import KNOWN_TOOLS, TOOL_ALIASES
from sayso.hosts.protocol import (
    CLAUDE_EVENTS,
    HOST_TIMEOUT_SECONDS,
    Host,
    PayloadError,
    get_string,
    parse_mode,
    parse_session,
)
from sayso.model import EffectKind, FindingCode, Mode, ToolCall
from sayso.settings.layers import MANAGED_LAYERS
from sayso.workspace import Workspace
lazy from sayso.hosts.protocol import EventKind, HookCommand, HookEvent, Json, Payload
lazy from sayso.hosts.results import parse_claude_status
lazy from sayso.model import Decision, Verdict
lazy from sayso.policy.protected import find_protected_name
lazy from sayso.settings.layers import Settings

_IGNORED_EVENTS: dict[str, EventKind] = dict.fromkeys(
    "PermissionRequest PermissionDenied SessionEnd Notification Stop SubagentStart SubagentStop "  # noqa: SIM905
    "PostCompact".split(),
    "other",
)
# Tools that affect only the conversation or its display.
_HOST_MANAGED_TOOLS = (
    "StructuredOutput RefreshMcpTools ReadMcpResourceDirTool ReadNotifications ProposeSkills ProposeGoal "  # noqa: SIM905
    "ShowOnboardingRolePicker OfferChromeSetup TeamCreate TeamDelete SendUserMessage Sleep".split()
)


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    events = CLAUDE_EVENTS | _IGNORED_EVENTS
    config_directory = ("CLAUDE_CONFIG_DIR", ".claude")
    user_file = "settings.json"
    project_file = ".claude/settings.json"
    local_file = ".claude/settings.local.json"
    managed_paths = (
        "/Library/Managed Preferences/com.anthropic.claudecode.plist",
        f"/Library/Managed Preferences/{os.environ.get('USER')}/com.anthropic.claudecode.plist",
    )
    shell_variable = "CLAUDECODE"
    reports_project = True
    filters_searches = True
    deduplicates_hooks = True
    checks_unknown_tools = True
    optional_events = ("SessionStart", "PreCompact")
    context_events = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure")
    host_managed_tools = _HOST_MANAGED_TOOLS

    def detect_sender(self, payload: Payload) -> Host:
        if "cursor_version" in payload:
            return hosts.load_host("cursor")
        if payload.get("hook_event_name") in ("BeforeTool", "AfterTool", "BeforeAgent"):
            return hosts.load_host("gemini")
        if "transcript_path" not in payload and ("sessionId" in payload or "timestamp" in payload):
            return hosts.load_host("copilot")
        return self

    def parse_event(self, payload: Payload, event: HookEvent) -> None:
        parse_session(payload, event, "CLAUDE_PROJECT_DIR")
        parse_mode(payload, event)
        event.is_subagent = "agent_id" in payload
        if event.kind in ("start", "compaction"):
            return
        if event.kind == "prompt":
            event.add_prompt(get_string(payload, "prompt"), is_from_agent=event.is_subagent)
            return
        tool, fields = get_string(payload, "tool_name"), payload.get("tool_input")
        if not isinstance(fields, dict):
            raise PayloadError("`tool_input` is missing, or is not an object")
        event.calls = [ToolCall(tool, fields, event.cwd)]
        event.call_id = get_string(payload, "tool_use_id", "")
        event.output = payload.get("tool_response", payload.get("error", ""))
        if event.kind == "result":
            event.succeeded = event.name == "PostToolUse" and parse_claude_status(event.output)
        if not (tool in KNOWN_TOOLS or tool in TOOL_ALIASES or tool.startswith("mcp__") or tool in _HOST_MANAGED_TOOLS):
            event.unrecognized = f"the tool {format_excerpt(tool, 60)}"
        if tool == "AskUserQuestion" and isinstance(event.output, dict):
            event.prompts = _extract_answers(event.output)

    def can_ask(self, event: HookEvent, decision: Decision | None) -> bool:
        """In bypass mode, Claude Code runs a write to a protected path even if a hook returns "ask"."""
        if event.mode is not Mode.BYPASS:
            return event.mode is not None or decision is not None
        if decision is None:
            return False
        codes = (FindingCode.PROTECTED_PATH, FindingCode.SELF_PROTECTION)
        protected_effects = [finding.effect for finding in decision.findings if finding.ground in codes]
        effects = (*invocation.effects for invocation in decision.parts)
        changes = (effect for effect in effects if effect.kind in (EffectKind.WRITE, EffectKind.DELETE))
        return not any(effect in protected_effects or find_protected_name(effect.target) for effect in changes)

    def can_skip_prompt(self, event: HookEvent) -> bool:
        return event.mode is not Mode.PLAN

    def format_reply(self, event: HookEvent, verdict: Verdict | None, reason: str) -> Json:
        if verdict is None:
            return {"systemMessage": reason} if reason else {}
        output = {"hookEventName": "PreToolUse", "permissionDecision": str(verdict), "permissionDecisionReason": reason}
        return {"hookSpecificOutput": output}

    def build_hook_entries(self, command: HookCommand) -> Mapping[str, Json]:
        handler: Json = {"type": "command", "command": command.argv[0], "args": command.argv[1:]}
        if command.url:
            handler = {"type": "http", "url": command.url, **command.credentials}
        elif command.scope != "user":
            handler["bash"] = command.shell_command  # Copilot loads project hooks, but ignores `args`
        handler["timeout"] = HOST_TIMEOUT_SECONDS
        # SessionStart, which also follows compaction, takes no HTTP handler.
        unused_event = "SessionStart" if command.url else "PreCompact"
        return {
            name: {"hooks": [handler | {"onFailure": "block"} if kind == "call" else handler]}
            for name, kind in CLAUDE_EVENTS.items()
            if name != unused_event
        }

    def build_sample_payload(self, command: str, directory: str) -> Json:
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return {"hook_event_name": "PreToolUse", "cwd": directory, "permission_mode": "default", **call}

    def has_unreadable_policy(self, settings: Settings) -> bool:
        workspace = Workspace(settings.project, settings.locations.home)
        remote_settings = workspace.read_text_file(settings.locations.claude + "/remote-settings.json", 1 << 24)
        if remote_settings is not None and remote_settings.strip("{} \r\n\t"):
            return True
        keys = ("policyHelper", "forceRemoteSettingsRefresh", "wslInheritsWindowsSettings")
        has_policy_key = any(settings.get_value(key, layers=MANAGED_LAYERS) for key in keys)
        return has_policy_key or super().has_unreadable_policy(settings)


def _extract_answers(response: Payload) -> list[tuple[str, str]]:
    """Return each question with source "agent", and its answer and selected descriptions with source "user"."""
    prompts, answers = [], response.get("answers") or {}
    for question in response.get("questions") or ():
        if isinstance(answer := answers.get(question["question"]), str) and answer:
            labels, options = (answer, *answer.split(", ")), question.get("options", ())
            descriptions = (option.get("description", "") for option in options if option["label"] in labels)
            prompts += [(question["question"], "agent"), ("\n".join([answer, *descriptions]).strip(), "user")]
    return prompts


HOST = Claude()
