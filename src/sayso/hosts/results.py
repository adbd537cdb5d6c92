"""Parses each host's report of a finished call: True for success, False for failure, None if it does not report one."""

import json
import re

MAX_TRAILER_LENGTH = 2000


def parse_claude_status(response: object) -> bool | None:
    """Parse the `tool_response` of PostToolUse. That event also follows a timeout that moved the command to a task."""
    if not isinstance(response, dict):
        return None
    if response.get("interrupted") or response.get("timedOutAfterMs"):
        return False
    # `returnCodeInterpretation` marks a non-zero status that Claude Code accepts, such as 1 from grep.
    return None if response.get("backgroundTaskId") or response.get("returnCodeInterpretation") else True


def parse_gemini_status(response: object, is_shell: bool) -> bool | None:
    """Gemini CLI appends `Exit Code` to a shell command's output only if it is not 0."""
    if not isinstance(response, dict):
        return None
    if response.get("error"):
        return False
    if not is_shell:
        return True
    content = str(response.get("llmContent"))
    trailer = content[-MAX_TRAILER_LENGTH:]
    if re.search(r"(?m)^(?:Exit Code: -?[1-9]|Signal: \w)", trailer):
        return False
    if re.match(r"(?:<\w+>\n)?Command was (?:automatically )?cancelled", content):
        return False
    return True if re.search(r"\nProcess Group PGID: \d+(?:\n</\w+>)?\s*\Z", trailer) else None


def parse_copilot_status(result: object, is_shell: bool) -> bool | None:
    """Copilot CLI reports "success" for any shell command that started, and appends the exit status to its output."""
    if not isinstance(result, dict):
        return None
    result_type = result.get("resultType", result.get("result_type"))
    if result_type not in ("success", None):
        return False
    if not is_shell:
        return True if result_type else None
    trailer = str(result.get("textResultForLlm", result.get("text_result_for_llm")))[-MAX_TRAILER_LENGTH:]
    match = re.search(r"<[^<>\n]* with exit code (-?\d+)>\s*\Z", trailer)
    return match[1] == "0" if match else None


def parse_cursor_output(output: object) -> tuple[object, bool | None]:
    """Return the output and the status. For a shell command, `tool_output` is JSON text with an `exitCode`."""
    try:
        fields = json.loads(output) if isinstance(output, str) else output
    except ValueError, RecursionError:
        return output, None
    if isinstance(fields, dict) and "exitCode" in fields:
        return fields, parse_exit_status(fields["exitCode"])
    return output, None


def parse_exit_status(exit_status: object) -> bool:
    """A null `exit_status` means that the command was killed."""
    return type(exit_status) is int and exit_status == 0
