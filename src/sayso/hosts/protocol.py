"""The adapter interface: a host's payload becomes a `HookEvent`, and a verdict becomes the host's reply."""

import os
lazy import shlex
lazy from collections.abc import Mapping, Sequence
lazy from typing import Any, Literal

from sayso.display import format_excerpt
from sayso.model import Mode
lazy from sayso.hosts.prompts import split_prompt
lazy from sayso.locations import Locations
lazy from sayso.model import Decision, ToolCall, Verdict
lazy from sayso.settings.layers import Settings

type Json = dict[str, Any]
type Payload = Mapping[str, Any]
# "call": a tool is about to run. "request": the host is about to prompt for a call that sayso has already decided.
# It is not an enum, because building one would slow down every start of the hook.
type EventKind = Literal["call", "request", "result", "prompt", "start", "compaction", "other"]

LAUNCHER_PATH = "sayso/hosts/launch.py"
PROJECT_FLAG = "--project"  # only distinguishes a project's hook entry from the user's
DECISION_TIMEOUT_SECONDS = 20.0
HOST_TIMEOUT_SECONDS = 30  # the timeout in each host's hook configuration
SELF_APPROVAL_REASON = "`sayso approve` is for the user to run, in a terminal of their own."

# Copilot and Cursor also send these, to the hooks that they load from Claude Code's settings.
CLAUDE_EVENTS: frozendict[str, EventKind] = frozendict(
    PreToolUse="call",
    PostToolUse="result",
    PostToolUseFailure="result",
    UserPromptSubmit="prompt",
    SessionStart="start",
    PreCompact="compaction",
)


class PayloadError(ValueError):
    """A payload matches no format that its host is known to send."""


class HookCommand:
    """How a host invokes sayso: it starts `argv`, or posts to `url` with `credentials`."""

    def __init__(self, argv: list[str], scope: str, url: str = "", credentials: Payload = frozendict()) -> None:
        self.argv = argv
        self.scope = scope
        self.url = url
        self.credentials = credentials

    @property
    def contains_token(self) -> bool:
        return bool(self.url) and "allowedEnvVars" not in self.credentials

    @property
    def shell_command(self) -> str:
        return shlex.join(self.argv)


class HookEvent:
    """The host-independent form of one payload."""

    def __init__(self, name: str, kind: EventKind) -> None:
        self.name = name  # the host's name for the event
        self.kind = kind
        self.session_id = ""
        self.directories: Sequence[str] = ()  # the session's start directory, then its other workspace directories
        self.cwd = ""
        self.mode: Mode | None = None  # the host's mode, if it reports one
        self.calls: Sequence[ToolCall] = ()  # one for each file or URL that the host's call accesses
        self.call_id = ""
        self.output: object = ""
        self.succeeded: bool | None = None  # the status of a finished call, if the host reports one
        self.may_be_rejection = False  # the host also sends this result for a call that the user rejected
        self.is_subagent = False
        self.prompts: list[tuple[str, str]] = []  # (text, source)
        self.unrecognized = ""  # a description of the tool, server or mode that the adapter did not recognize

    def add_prompt(self, prompt: str, is_from_agent: bool = False) -> None:
        self.prompts += split_prompt(prompt, is_from_agent)


class Host:
    """The base class of the adapters."""

    name: str
    title: str
    events: Mapping[str, EventKind]  # the first must be of kind "call"
    config_directory: tuple[str, str]  # the environment variable that overrides it, and its default under home
    user_file: str  # the hook configuration, relative to `config_directory`
    project_file: str
    local_file = ""
    claude_hook_scope = "user"  # the widest scope of Claude Code's hooks that the host also loads, if it loads any
    managed_paths: Sequence[str] = ()  # an organization's policy, which sayso cannot read
    shell_variable = ""  # set in the environment of the agent's commands
    reports_project = False  # `directories[0]` is the project root, not just a directory inside the project
    filters_searches = False
    deduplicates_hooks = False  # it runs a command once, even if several configuration files list it
    checks_unknown_tools = False  # its own permission flow is safe for a tool that sayso does not know
    optional_events: Sequence[str] = ()  # an installation without them still checks every call
    context_events: Sequence[str] = ()  # the events whose reply can add text to the agent's context
    host_managed_tools: Sequence[str] = ()  # the host decides these even if a mode is pinned

    def detect_sender(self, payload: Payload) -> Host:
        """Return the host that sent `payload`, which may be another one that loads this host's hooks."""
        return self

    def get_event_name(self, payload: Payload) -> str:
        return get_string(payload, "hook_event_name")

    def parse_event(self, payload: Payload, event: HookEvent) -> None:
        """Populate `event` from `payload`. Raises PayloadError."""
        raise NotImplementedError

    def can_ask(self, event: HookEvent, decision: Decision | None) -> bool:
        """Return whether "ask" blocks the call until the user approves it. `decision` is None if the check failed."""
        return False

    def can_skip_prompt(self, event: HookEvent) -> bool:
        """Return whether "allow" keeps the host from prompting for this call."""
        return True

    def format_reply(self, event: HookEvent, verdict: Verdict | None, reason: str) -> Json:
        """Return the reply. If `verdict` is None, the host decides, and `reason` is a warning for the user."""
        raise NotImplementedError

    def format_context(self, event: HookEvent, context: str) -> Json:
        """Return the reply to one of `context_events` that adds `context` for the agent."""
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}

    def build_hook_entries(self, command: HookCommand) -> Mapping[str, Json]:
        """Return the entry to add to the configuration's `hooks`, by event name."""
        raise NotImplementedError

    def build_sample_payload(self, command: str, directory: str) -> Json:
        """Return the payload for a shell command, with which `sayso doctor` tests the hook."""
        raise NotImplementedError

    def get_config_files(self, locations: Locations, project: str) -> dict[str, str]:
        """Return the paths of the hook configuration files, by scope."""
        user_path = f"{locations.resolve_directory(*self.config_directory)}/{self.user_file}"
        paths = {"user": user_path, "project": f"{project}/{self.project_file}"}
        return paths | ({"local": f"{project}/{self.local_file}"} if self.local_file else {})

    def has_unreadable_policy(self, settings: Settings) -> bool:
        """Return whether the host has restrictions that sayso cannot read, and that an allow might override."""
        return any(map(os.path.lexists, self.managed_paths))


def get_string(fields: Payload, key: str, default: str | None = None) -> str:
    """Return the string `fields[key]`, which is required unless there is a `default`."""
    value = fields.get(key)
    if value is None and default is not None:
        return default
    if not isinstance(value, str):
        raise PayloadError(f"`{key}` is missing, or is not a string")
    return value


def parse_mode(payload: Payload, event: HookEvent) -> None:
    name = get_string(payload, "permission_mode", "default")
    try:
        event.mode = Mode(name)
    except ValueError:
        event.unrecognized = f"the permission mode {format_excerpt(name, 40)}"


def parse_session(payload: Payload, event: HookEvent, variable: str = "", session_key: str = "session_id") -> None:
    """Set the session id, the working directory and, from the environment `variable`, the start directory."""
    event.session_id = get_string(payload, session_key, "")
    start_directory = os.environ.get(variable, "")
    event.directories = (start_directory,) if os.path.isabs(start_directory) else ()
    event.cwd = os.path.abspath(get_string(payload, "cwd", "") or start_directory)
