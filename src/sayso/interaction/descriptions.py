"""Describes a call's subject and effects, with control characters escaped."""

import json
from collections.abc import Mapping
from typing import Any

from sayso.display import escape_control_characters, truncate_text
from sayso.interaction.edits import EDIT_TOOLS, format_diff, format_file_name, resolve_input_path
from sayso.model import READ_KINDS, Decision, EffectOrigin, ToolCall
from sayso.policy.context import format_effect
from sayso.workspace import Workspace

_SUBJECT_FIELDS = {
    "Bash": "command",
    "PowerShell": "command",
    "Read": "file_path",
    "WebFetch": "url",
    "ExitPlanMode": "plan",
    "SandboxNetworkAccess": "url",
}


def format_subject(call: ToolCall, workspace: Workspace) -> str:
    """Return all that an approval would cover. Control characters other than newline and tab are escaped."""
    is_edit = call.tool in EDIT_TOOLS
    subject = format_diff(call, workspace) if is_edit else call.input.get(_SUBJECT_FIELDS.get(call.tool, ""))
    if not subject or not isinstance(subject, str):
        subject = json.dumps(dict(call.input), indent=2, ensure_ascii=False, default=repr)
    elif call.tool == "Read" and "\0" not in subject:
        subject = format_file_name(workspace, resolve_input_path(workspace, subject, call.cwd))
    return escape_control_characters(subject, allowed="\n\t")


def format_call_summary(tool: str, input: Mapping[str, Any], workspace: Workspace) -> str:
    """Return a one-line summary, such as `Edit(src/app.py)`."""
    fields = ("command", "file_path", "url", "pattern", "description")
    text = next((str(input[field]) for field in fields if field in input), "")
    text = workspace.shorten_path(text) if "file_path" in input else text
    return escape_control_characters(f"{tool}({truncate_text(text, 200)})" if text else tool)


def list_effect_descriptions(decision: Decision, workspace: Workspace) -> list[str]:
    """Return one line for each distinct effect, with changes before reads."""
    effects = [*invocation.effects for invocation in decision.parts]
    effects.sort(key=lambda effect: effect.kind in READ_KINDS)
    lines = (format_effect(effect, workspace) for effect in effects if effect.origin is not EffectOrigin.GUESS)
    return list(dict.fromkeys(lines))
