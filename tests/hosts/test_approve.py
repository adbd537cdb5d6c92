"""`sayso approve`: a one-time approval of one call, which expires."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso import Mode, hosts
from sayso.hosts.installation.config_files import build_hook_command
from tests.support.hooks import build_call_payload, build_shell_payload, run_hook, run_sayso, send_payload


def send_command(fixture, command="touch asked", directory="."):
    return send_payload(fixture, "opencode", build_shell_payload("opencode", fixture.project / directory, command))


def create_pending_approval(fixture, command="touch asked"):
    verdict, reason = send_command(fixture, command)
    assert verdict == "deny"
    return re.search(r"`sayso approve (\w+)`", reason)[1]


def backdate_approvals(fixture, seconds):
    for file in (fixture.home / ".local/state/sayso/approvals").iterdir():
        os.utime(file, (time.time() - seconds,) * 2)


def test_approval_allows_only_identical_call_once(policy):
    approval_id = create_pending_approval(policy)
    assert approval_id in run_sayso(policy, "approve").output
    assert "touch asked" in run_sayso(policy, "approve", approval_id).output
    assert send_command(policy, "touch asked2")[0] == send_command(policy, directory="src")[0] == "deny"
    assert [send_command(policy)[0] for _ in range(2)] == ["allow", "deny"]


def test_approval_with_concurrent_calls_allows_one(policy):
    run_sayso(policy, "approve", create_pending_approval(policy))
    payloads = [
        build_shell_payload("opencode", policy.project, "touch asked", call_id=str(index)) for index in range(6)
    ]
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda payload: run_hook(policy, "opencode", payload).stdout, payloads))
    assert sum(b'"allow"' in reply for reply in replies) == 1


def test_approval_with_two_hook_entries_is_consumed_once_by_each(policy):
    payload = build_shell_payload("opencode", policy.project, "touch asked")
    entries = [build_hook_command(hosts.load_host("opencode"), scope).argv for scope in ("user", "project")]
    approval_id = create_pending_approval(policy)
    for _ in range(2):
        assert run_sayso(policy, "approve", approval_id).exit_code == 0
        allowed = [b'"allow"' in run_hook(policy, "opencode", payload, argv).stdout for argv in entries * 2]
        assert allowed == [True, True, False, False]


def test_pending_call_and_approval_expire(policy):
    approval_id = create_pending_approval(policy)
    backdate_approvals(policy, 3700)
    assert run_sayso(policy, "approve", approval_id).exit_code == 1
    run_sayso(policy, "approve", create_pending_approval(policy))
    backdate_approvals(policy, 700)
    assert send_command(policy)[0] == "deny"


def test_approval_does_not_override_deny_rule(policy):
    run_sayso(policy, "approve", create_pending_approval(policy))
    policy.write_settings("user", deny=["Bash(touch *)"])
    verdict, reason = send_command(policy)
    assert verdict == "deny"
    assert "approve" not in reason


def test_patch_approval_covers_exact_contents(policy):
    def send_patch(line):
        text = f"*** Begin Patch\n*** Add File: a\n+a\n*** Add File: asked.txt\n+{line}\n*** End Patch"
        return send_payload(
            policy, "codex", build_call_payload("codex", policy.project, "apply_patch", {"command": text})
        )

    output = run_sayso(policy, "approve", re.search(r"approve (\w+)`", send_patch("one")[1])[1]).output
    assert "Write a (not all of it is shown)\n" in output
    assert [send_patch(line)[0] for line in ("two", "one")] == ["deny", None]


@pytest.mark.parametrize(
    "command", ["sayso approve 1a", "bash -c 'python -m sayso approve 1a'", "ls; /x/sayso approve"]
)
def test_approve_command_from_agent_is_denied(policy, host, command):
    policy.write_settings("user", allow=["Bash"])
    verdict, reason = send_payload(policy, host, build_shell_payload(host, policy.project, command), Mode.BYPASS)
    assert verdict == "deny"
    assert "for the user" in reason


def test_approve_in_agent_shell_fails(policy, monkeypatch):
    approval_id = create_pending_approval(policy)
    monkeypatch.setenv("OPENCODE", "1")
    assert run_sayso(policy, "approve", approval_id).exit_code == 1
    assert send_command(policy)[0] == "deny"


@pytest.mark.parametrize("approval_id", ["", "0" * 12, "../trust.json"])
def test_approve_with_unknown_id_fails(policy, approval_id):
    create_pending_approval(policy)
    assert run_sayso(policy, "approve", approval_id).exit_code == 1


def test_pending_call_masks_secrets_and_escapes_control_characters(policy):
    token = "ghp_" + "a1" * 18
    create_pending_approval(policy, f"touch asked {token} '\x1b[2J'")
    (file,) = (policy.home / ".local/state/sayso/approvals").iterdir()
    assert token not in file.read_text()
    assert file.stat().st_mode & 0o777 == 0o600
    assert "\\x1b" in run_sayso(policy, "approve").output


def test_pending_mcp_call_shows_masked_arguments(policy):
    policy.write_settings("user", ask=["mcp__db"])
    send_payload(
        policy,
        "codex",
        build_call_payload("codex", policy.project, "mcp__db__run", {"sql": "DROP TABLE a", "password": "hunter22"}),
    )
    output = run_sayso(policy, "approve").output
    assert "DROP TABLE a" in output
    assert "hunter22" not in output


def test_ask_without_state_directory_still_blocks_call(policy):
    policy.write({"{home}/.local/state": "a file in the way"})
    assert send_command(policy)[0] == "deny"
    assert send_payload(policy, "claude", build_shell_payload("claude", policy.project, "touch asked"))[0] == "ask"
