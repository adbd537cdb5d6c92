"""Converts an audit log entry to a section of a policy test file."""

import json
from collections.abc import Iterator

from sayso.analysis.call_syntax import ShortCall, replace_directories
from sayso.analysis.expectations import parse_call
from sayso.analysis.policies import MODE_NAMES
from sayso.display import escape_control_characters
from sayso.model import Mode, Verdict
from sayso.secrets import MASK
from sayso.session.audit_reader import Entry


def extract_call(entry: Entry) -> ShortCall:
    """Return the logged call without numeric fields such as a timeout, which rules seldom match."""
    tool_input = {name: value for name, value in entry["input"].items() if isinstance(value, str) or value is True}
    return ShortCall(entry["tool"], tool_input)


def format_case(entry: Entry, expected_verdict: Verdict, home: str) -> Iterator[str]:
    """Yield the lines of the section, with placeholders for the project directory and `home`."""
    placeholders = {entry["project"]: "{project}", home: "{home}"}
    reason, cwd = (replace_directories(entry[name], placeholders) for name in ("reason", "cwd"))
    yield escape_control_characters(f"# sayso answered {entry['verdict']}: {reason}")
    if entry.get("partial") or MASK in json.dumps(entry["input"]):
        yield "# The log omits a secret, a file's contents or the end of this call."
    if entry["mode"] == Mode.AUTO:
        yield "# The log does not store the user's prompts. If they matter, add a line `user: ...`."
    call = ShortCall(entry["tool"], replace_directories(extract_call(entry).input, placeholders))
    call_text = str(call)
    try:
        parse_call(call_text)
    except ValueError:
        call_text = call.format_json(ensure_ascii=True)
    yield f"[{MODE_NAMES[Mode(entry['mode'])]}]"
    if cwd != "{project}" and cwd.isprintable():
        yield f"cwd: {cwd.removeprefix('{project}/')}".replace(MASK, "REDACTED")
    yield f"{expected_verdict} {call_text}".replace(MASK, "REDACTED")  # the shell would expand the mask as a glob
