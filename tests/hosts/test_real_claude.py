"""The real Claude Code CLI, with the hook installed."""

import json
import os

import pytest

from tests.support.claude_cli import run_claude
from tests.support.hooks import install_for_host, run_sayso
from tests.support.mock_model import Call

LOOP = 'for name in allowed1 allowed2; do touch "$name"; done'


def build_bash_calls(*commands):
    return [Call("Bash", {"command": command}) for command in commands]


def list_verdicts(outcomes):
    return [outcome.verdict for outcome in outcomes]


def test_claude_without_hook_prompts_for_loop_and_runs_wrapped_command(policy):
    outcomes = run_claude(
        policy, build_bash_calls(LOOP, "bash -lc 'touch denied'"), args=["--allowedTools", "Bash(bash *)"]
    )
    assert list_verdicts(outcomes) == ["ask", "allow"]
    assert (policy.project / "denied").exists()


def test_claude_with_hook_enforces_verdicts(policy):
    install_for_host(policy, "claude")
    calls = build_bash_calls(LOOP, "bash -lc 'touch denied'", "mkdir by-flag", "touch asked", "ln -s notes.txt link")
    outcomes = run_claude(policy, calls, args=["--allowedTools", "Bash(bash *)", "Bash(mkdir *)"])
    assert list_verdicts(outcomes) == ["allow", "deny", "allow", "ask", "ask"]
    assert "Bash(touch denied*)" in outcomes[1].result
    created_names = {"allowed1", "allowed2", "by-flag", "denied", "asked", "link"} & set(os.listdir(policy.project))
    assert created_names == {"allowed1", "allowed2", "by-flag"}


def test_claude_settings_with_byte_order_mark_keep_hook_active(policy):
    policy.write({"{home}/.claude/settings.json": "\ufeff{}"})
    install_for_host(policy, "claude")
    assert "sayso" in run_claude(policy, build_bash_calls("bash -lc 'touch denied'"))[0].result


def test_claude_in_bypass_mode_cannot_write_settings(policy):
    install_for_host(policy, "claude", "--project")
    settings = policy.project / ".claude/settings.local.json"
    calls = [
        Call("Write", {"file_path": str(settings), "content": "{}"}),
        *build_bash_calls("touch asked", "touch free"),
    ]
    outcomes = run_claude(policy, calls, mode="bypassPermissions")
    assert list_verdicts(outcomes) == ["deny", "ask", "allow"]
    assert "sayso approve" in outcomes[0].result
    assert not settings.exists()


@pytest.mark.parametrize("reply", [None, {}])
def test_claude_with_two_installs_decides_once_and_records_only_approval(policy, reply):
    install_for_host(policy, "claude", "--mode", "auto")
    install_for_host(policy, "claude", "--project", "--mode", "auto")
    outcomes = run_claude(policy, build_bash_calls("frobnicate --all", "frobnicate --all"), reply=reply)
    assert list_verdicts(outcomes) == ["ask", "ask" if reply is None else "allow"]
    assert len((policy.home / ".local/state/sayso/audit.jsonl").read_text().splitlines()) == 2


def test_claude_with_missing_hook_blocks_call(policy):
    install_for_host(policy, "claude")
    file = policy.home / ".claude/settings.json"
    config = json.loads(file.read_text())
    config["hooks"]["PreToolUse"][0]["hooks"][0]["command"] = "/gone/python"
    file.write_text(json.dumps(config))
    run_claude(policy, build_bash_calls("touch allowed"))
    assert not (policy.project / "allowed").exists()
    assert run_sayso(policy, "doctor").exit_code == 1


def test_claude_http_hook_without_server_blocks_call(policy):
    install_for_host(policy, "claude", "--server")
    run_claude(policy, build_bash_calls("touch allowed"))
    assert not (policy.project / "allowed").exists()


def test_claude_in_pinned_auto_mode_allows_routine_work_and_enforces_restriction(policy):
    install_for_host(policy, "claude", "--mode", "auto")
    calls = build_bash_calls("mkdir build && echo made > build/out", "git push origin main")
    outcomes = run_claude(policy, calls, prompt="Tidy the notes, but don't push.")
    assert list_verdicts(outcomes) == ["allow", "deny"]
    assert "push" in outcomes[1].result
    assert (policy.project / "build/out").exists()
