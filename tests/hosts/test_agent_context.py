"""When a hook's reply carries the notice about restrictions."""

import json
import re

import pytest

from sayso import hosts
from sayso.hosts.agent_context import CONFIRMATION, NOTICE
from sayso.hosts.responses import handle_payload
from tests.support.hooks import build_prompt_payload, build_shell_payload, install_for_host, run_sayso

START_FIELDS = {
    "claude": {"hook_event_name": "SessionStart", "source": "startup"},
    "codex": {"hook_event_name": "SessionStart", "source": "startup"},
    "gemini": {"prompt": "Go on."},
    "copilot": {"source": "new"},
    "cursor": {"hook_event_name": "sessionStart"},
    "opencode": {"event": "session.start"},
}
COMPACTION_FIELDS = {
    "claude": {"hook_event_name": "PreCompact", "trigger": "auto"},
    "gemini": {"hook_event_name": "PreCompress", "trigger": "manual"},
    "copilot": {"trigger": "auto"},
    "cursor": {"hook_event_name": "preCompact"},
}


@pytest.fixture(autouse=True)
def project_directory(policy, monkeypatch):
    monkeypatch.chdir(policy.project)


def build_payload(policy, host, fields):
    return {
        key: value for key, value in build_prompt_payload(host, policy.project, "").items() if key != "prompt"
    } | fields


def get_context(host, payload):
    """Read the context from the field that `host` reads."""
    reply = handle_payload(hosts.load_host(host), payload)
    assert "could not" not in json.dumps(reply)
    field = {"copilot": "additionalContext", "cursor": "additional_context", "opencode": "context"}.get(host)
    return reply.get(field) if field else reply.get("hookSpecificOutput", {}).get("additionalContext")


def test_notice_is_short():
    # Each word and each run of punctuation is about one token.
    assert len(re.findall(r"\w+|[^\w\s]+|\n", NOTICE)) <= 100


def test_notice_is_sent_once_at_start(policy, host):
    assert get_context(host, build_payload(policy, host, START_FIELDS[host])) == NOTICE
    assert get_context(host, build_prompt_payload(host, policy.project, "Go on.")) is None
    assert get_context(host, build_shell_payload(host, policy.project, "ls", result="")) is None


@pytest.mark.parametrize("host", COMPACTION_FIELDS)
def test_notice_is_sent_once_after_compaction(policy, host):
    get_context(host, build_payload(policy, host, START_FIELDS[host]))
    assert get_context(host, build_payload(policy, host, COMPACTION_FIELDS[host])) is None
    result = build_shell_payload(host, policy.project, "ls", result="")
    assert [get_context(host, result), get_context(host, result)] == [NOTICE, None]


def test_subagent_does_not_consume_pending_notice(policy):
    get_context("claude", build_payload(policy, "claude", COMPACTION_FIELDS["claude"]))
    result = build_shell_payload("claude", policy.project, "ls", result="")
    assert [get_context("claude", result | {"agent_id": "a"}), get_context("claude", result)] == [None, NOTICE]


def test_gemini_automatic_compression_check_is_ignored(policy):
    get_context("gemini", build_payload(policy, "gemini", COMPACTION_FIELDS["gemini"] | {"trigger": "auto"}))
    assert get_context("gemini", build_shell_payload("gemini", policy.project, "ls", result="")) is None


def test_option_disables_notice(policy, host):
    policy.write({"{home}/.config/sayso/options.json": '{"restrictions": {"notice": false}}'})
    assert get_context(host, build_payload(policy, host, START_FIELDS[host])) is None


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sayso restrictions add 'Bash(git push *)'", CONFIRMATION),
        ("sayso restrictions add", None),
        ("echo sayso restrictions add 'Bash(git push *)'", None),
    ],
)
def test_only_a_registration_is_confirmed(policy, host, command, expected):
    handle_payload(hosts.load_host(host), build_shell_payload(host, policy.project, command))
    assert (
        get_context(host, build_shell_payload(host, policy.project, command, result="sayso: command not found"))
        == expected
    )


@pytest.mark.parametrize("host", ["claude", "gemini", "copilot", "cursor", "opencode"])
def test_doctor_accepts_older_installation_and_advises_reinstall(policy, host):
    install_for_host(policy, host)
    assert "sayso install" not in run_sayso(policy, "doctor", "--json").output
    path = next(policy.home.rglob(hosts.load_host(host).user_file))
    if host == "opencode":
        path.write_text(re.sub(r', "revision": \d+', "", path.read_text()))
    else:
        config = json.loads(path.read_text())
        for name in hosts.load_host(host).optional_events:
            config["hooks"].pop(name, None)
        path.write_text(json.dumps(config))
    result = run_sayso(policy, "doctor", "--json")
    assert result.exit_code == 0
    assert f"sayso install {host}" in json.loads(result.output)["hooks"][0]["notes"][0]
