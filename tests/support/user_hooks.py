"""Hooks as a user would write them in settings."""

import json
import shlex


def build_command_hook(text, **fields):
    return {"type": "command", "command": text, **fields}


def build_printing_hook(output, **fields):
    return build_command_hook(f"printf %s {shlex.quote(json.dumps(output))}", **fields)


def build_answering_hook(event="PreToolUse", **specific):
    return build_printing_hook({"hookSpecificOutput": {"hookEventName": event, **specific}})


def build_hook_settings(*handlers, event="PreToolUse", matcher=""):
    return {"hooks": {event: [{"matcher": matcher, "hooks": list(handlers)}]}}
