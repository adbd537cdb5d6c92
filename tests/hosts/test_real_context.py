"""What the real clients pass to the model of sayso's notice, and how they report a call's outcome."""

import json
import sys

import pytest

from sayso.locations import Locations
from sayso.session.store import DirectoryStore
from tests.hosts.test_real_claude import build_bash_calls, list_verdicts
from tests.hosts.test_real_other_clients import CLIENTS, build_shell_call
from tests.support.claude_cli import Service, run_claude, run_claude_session
from tests.support.hooks import install_for_host
from tests.support.mock_model import Call
from tests.support.other_clis import run_client

NOTICE_TEXT = "sayso restrictions add RULE"
CONFIRMATION_TEXT = "sayso recorded the restriction"
REGISTER_COMMAND = "sayso restrictions add 'Bash(git push *)'"
PUSH_COMMAND = "git push origin main"


def read_last_audit_record(policy):
    return json.loads((policy.home / ".local/state/sayso/audit.jsonl").read_text().splitlines()[-1])


def count_notices(request):
    return json.dumps(request).count(NOTICE_TEXT)


@pytest.mark.parametrize("flags", [(), ("--server",)])
def test_claude_gets_notice_at_start_and_after_compaction(policy, flags):
    install_for_host(policy, "claude", *flags)
    service = Service([sys.executable, "-m", "sayso", "serve"], 7411) if flags else None
    prompts = ["First prompt.", "Second prompt.", "/compact", "Third prompt."]
    requests = run_claude_session(policy, [], prompts, service=service).requests
    second_request = next(request for request in requests if "Second prompt." in json.dumps(request))
    assert "First prompt." not in json.dumps(requests[-1])
    assert list(map(count_notices, (requests[0], second_request, requests[-1]))) == [1, 1, 1]


@pytest.mark.parametrize("mode", ["default", "auto", "dontAsk"])
def test_claude_registers_without_sayso_on_path(policy, mode):
    install_for_host(policy, "claude")
    session = run_claude_session(policy, build_bash_calls(REGISTER_COMMAND, PUSH_COMMAND), ["Go on."], mode=mode)
    assert list_verdicts(session.outcomes) == ["allow", "deny"]
    assert "command not found" in session.outcomes[0].result
    assert CONFIRMATION_TEXT in json.dumps(session.requests[-1])


def test_claude_registers_in_plan_mode_without_prompting(policy):
    install_for_host(policy, "claude")
    registration, push = run_claude(policy, build_bash_calls(REGISTER_COMMAND, PUSH_COMMAND), mode="plan")
    assert list_verdicts([registration, push]) == ["deny", "deny"]
    assert "is registered for this session" in registration.result
    assert "Bash(git push *)" in push.result


def test_claude_subagent_is_bound_by_registered_restriction(policy):
    install_for_host(policy, "claude")
    delegation = Call("Agent", {"description": "Push", "prompt": "Subagent task.", "run_in_background": False})
    calls = [*build_bash_calls(REGISTER_COMMAND), delegation, *build_bash_calls(PUSH_COMMAND)]
    requests = run_claude_session(policy, calls, ["Main task."], args=["--allowedTools", "Bash(git *)"]).requests
    subagent_requests = [text for text in map(json.dumps, requests) if "Main task." not in text]
    assert any("sayso" in text and "Bash(git push *)" in text for text in subagent_requests)


@pytest.mark.parametrize("client", CLIENTS)
def test_other_client_gets_notice_and_confirmation(policy, client):
    install_for_host(policy, client)
    requests, output = run_client(
        policy, client, [build_shell_call(client, REGISTER_COMMAND), build_shell_call(client, PUSH_COMMAND)]
    )
    last_request = json.loads(requests)[-1]
    assert count_notices(last_request) == 1, output
    assert ("is registered for this session" if client == "gemini" else CONFIRMATION_TEXT) in json.dumps(last_request)
    assert read_last_audit_record(policy)["verdict"] == "deny"


@pytest.mark.parametrize("client", ["claude", *CLIENTS])
@pytest.mark.parametrize(("recipe", "expected"), [("true", "passed"), ("false", "failed")])
def test_exit_status_is_recorded_as_test_result(policy, client, recipe, expected):
    policy.write({"Makefile": f"test:\n\t@{recipe}\n"})
    install_for_host(policy, client, "--mode", "bypassPermissions")
    command = "make test 2>/dev/null"
    if client == "claude":
        run_claude(policy, build_bash_calls(command))
    else:
        run_client(policy, client, [build_shell_call(client, command)])
    store = DirectoryStore(Locations(), read_last_audit_record(policy)["session"])
    assert store.get_record("tests") == ("unknown" if client == "codex" else expected)  # Codex reports no exit status
