"""The status that each host's result payload gives the gate. Except for Cursor's, the shapes are the real clients'."""

import pytest

from sayso import Gate
from tests.support.hooks import build_shell_payload, send_payload


def build_gemini_fields(content):
    return {"tool_response": {"llmContent": f"<untrusted_context>\n{content}\n</untrusted_context>"}}


def build_copilot_fields(content):
    return {"toolResult": {"resultType": "success", "textResultForLlm": content}}


@pytest.fixture
def recorded_results(monkeypatch):
    results = []
    monkeypatch.setattr(Gate, "note_result", lambda *arguments, succeeded: results.append((arguments[-1], succeeded)))
    return results


@pytest.mark.parametrize(
    ("host", "fields", "expected"),
    [
        ("claude", {"tool_response": {"stdout": "", "interrupted": False}}, True),
        ("claude", {"tool_response": {"stdout": "", "interrupted": True}}, False),
        ("claude", {"tool_response": {"backgroundTaskId": "b1", "timedOutAfterMs": 1000}}, False),
        ("claude", {"tool_response": {"backgroundTaskId": "b1"}}, None),
        ("claude", {"tool_response": {"returnCodeInterpretation": "No matches found"}}, None),
        ("claude", {"hook_event_name": "PostToolUseFailure", "error": "Exit code 3"}, False),
        ("codex", {"tool_response": "text\n"}, None),
        ("gemini", build_gemini_fields("Output: text\nProcess Group PGID: 44"), True),
        ("gemini", build_gemini_fields("Output: text\nExit Code: 3\nProcess Group PGID: 44"), False),
        ("gemini", build_gemini_fields("Command moved to background (PID: 84)."), None),
        ("gemini", {"tool_response": {"error": {"message": "Not found"}}}, False),
        ("copilot", build_copilot_fields("text\n<shellId: 0 completed with exit code 0>"), True),
        ("copilot", build_copilot_fields("text\n<shellId: 0 completed with exit code 3>"), False),
        ("copilot", build_copilot_fields("<shellId: 0 completed with exit code 0>\nmore text"), None),
        ("cursor", {"tool_output": '{"exitCode": 0, "stdout": ""}'}, True),
        ("cursor", {"tool_output": '{"exitCode": 1, "stdout": ""}'}, False),
        ("cursor", {"tool_output": "text"}, None),
        ("opencode", {"exit": 0}, True),
        ("opencode", {"exit": 3}, False),
        ("opencode", {"exit": None}, False),
        ("opencode", {}, None),
    ],
)
def test_result_payload_gives_status(policy, recorded_results, host, fields, expected):
    send_payload(policy, host, build_shell_payload(host, policy.project, "pytest", result="") | fields)
    assert recorded_results == [(False, expected)]


@pytest.mark.parametrize(
    ("host", "fields"),
    [("copilot", {"error": "Rejected"}), ("cursor", {"hook_event_name": "postToolUseFailure"})],
)
def test_failure_event_after_an_ask_is_not_an_approval(policy, recorded_results, host, fields):
    assert send_payload(policy, host, build_shell_payload(host, policy.project, "touch asked"))[0] == "ask"
    send_payload(policy, host, build_shell_payload(host, policy.project, "touch asked", result="") | fields)
    assert recorded_results == [(False, False)]
