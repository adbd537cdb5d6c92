"""When the hook returns a verdict, and when it defers to the host."""

import json

import pytest

from sayso import Basis, Decision, Gate, Mode, Verdict, hosts
from sayso.hosts.installation.config_files import build_hook_command
from sayso.hosts.responses import handle_claude_payload, handle_payload, select_hook_verdict
from tests.support.hooks import (
    TOOLS,
    build_call_payload,
    build_shell_payload,
    install_for_host,
    read_reply,
    run_hook,
    send_payload,
)

# The verdict in each host's reply when sayso's verdict is ask or allow.
ASK_REPLIES = {"claude": "ask", "gemini": "ask", "copilot": "ask", "cursor": "ask", "codex": "deny", "opencode": "deny"}
ALLOW_REPLIES = dict.fromkeys(hosts.HOST_NAMES, "allow") | {"codex": None, "gemini": None}


def read_audit_log(fixture):
    return [json.loads(line) for line in (fixture.home / ".local/state/sayso/audit.jsonl").read_text().splitlines()]


def get_claude_verdict(fixture, command, mode="default", pinned_mode=None):
    return send_payload(
        fixture,
        "claude",
        build_shell_payload("claude", fixture.project, command) | {"permission_mode": mode},
        pinned_mode,
    )[0]


def test_hook_each_verdict_is_translated_and_logged(policy, host):
    commands = ("touch denied", "touch asked", "touch allowed", "ls", "npm install")
    replies = [send_payload(policy, host, build_shell_payload(host, policy.project, command)) for command in commands]
    assert [verdict for verdict, _ in replies] == [
        "deny",
        ASK_REPLIES[host],
        ALLOW_REPLIES[host],
        ALLOW_REPLIES[host],
        None,
    ]
    assert "Bash(touch denied*)" in replies[0][1]
    assert [(entry["host"], entry["verdict"]) for entry in read_audit_log(policy)] == [
        (host, verdict) for verdict in ("deny", "ask", "allow", "allow", "ask")
    ]
    assert read_audit_log(policy)[-1]["answer"] == "none"


def test_hook_in_subdirectory_finds_project_policy(policy, host):
    tool, field = TOOLS[host]["read"]
    payload = build_call_payload(host, policy.project / "src/deep", tool, {field: "../../secret.txt"})
    assert send_payload(policy, host, payload, directory="src/deep")[0] == "deny"


def test_project_variable_overrides_outside_cwd(policy, monkeypatch):
    for host, variable in (("claude", "CLAUDE"), ("gemini", "GEMINI"), ("copilot", "COPILOT")):
        monkeypatch.setenv(f"{variable}_PROJECT_DIR", str(policy.project))
        assert send_payload(policy, host, build_shell_payload(host, policy.outside, "touch denied"))[0] == "deny"


def test_codex_call_in_other_project_matches_rules_of_both(policy):
    policy.write({"{outside}/.claude/settings.json": '{"permissions": {"deny": ["Bash(make *)"]}}'})
    for command in ("touch denied", "make all"):
        assert send_payload(policy, "codex", build_shell_payload("codex", policy.outside, command))[0] == "deny"


def test_hook_in_submodule_uses_superproject_policy(policy):
    policy.write({"lib/.git": "gitdir: ../.git/modules/lib\n"})
    assert (
        send_payload(policy, "gemini", build_shell_payload("gemini", policy.project / "lib", "touch denied"))[0]
        == "deny"
    )


def test_codex_permission_request_allows_only_allowed_calls(policy):
    def send_permission_request(command):
        payload = build_shell_payload("codex", policy.project, command) | {"hook_event_name": "PermissionRequest"}
        return handle_payload(hosts.load_host("codex"), payload)

    allow = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(policy.project)
        assert [send_permission_request(command) for command in ("touch allowed", "touch asked", "npm install")] == [
            allow,
            {},
            {},
        ]
        policy.write({"{home}/.codex/rules/a.rules": 'prefix_rule(pattern=["touch"], decision="prompt")'})
        assert send_permission_request("touch allowed") == {}


@pytest.mark.parametrize(
    ("command", "mode", "pinned_mode", "expected"),
    [
        ("touch other", "acceptEdits", None, None),
        ("npm install", "bypassPermissions", None, None),
        ("npm install", "dontAsk", None, None),
        ("touch asked", "dontAsk", None, "deny"),
        ("touch asked", "bypassPermissions", None, "ask"),
        ("touch allowed", "plan", None, "ask"),
        ("echo x > .bashrc", "acceptEdits", None, "ask"),
        ("echo x > .claude/settings.json", "default", None, "ask"),
        ("echo x > .claude/settings.json", "bypassPermissions", None, "deny"),
        ("touch asked .bashrc", "bypassPermissions", None, "deny"),
        ("touch other", "default", Mode.ACCEPT_EDITS, "allow"),
        ("npm install", "bypassPermissions", Mode.MANUAL, "ask"),
        ("npm install", "default", Mode.DONT_ASK, "deny"),
        ("npm install", "dontAsk", Mode.MANUAL, "deny"),
        ("touch other", "plan", Mode.ACCEPT_EDITS, "ask"),
        ("touch other", "plan", Mode.BYPASS, "ask"),
        ("ls", "unknownMode", None, "ask"),
        ("touch allowed", "unknownMode", None, "ask"),
        ("touch denied", "unknownMode", None, "deny"),
    ],
)
def test_claude_verdict_depends_on_reported_and_pinned_mode(policy, command, mode, pinned_mode, expected):
    assert get_claude_verdict(policy, command, mode, pinned_mode) == expected


def test_reason_with_pinned_mode_names_mode(policy):
    _, reason = send_payload(
        policy, "claude", build_shell_payload("claude", policy.project, "npm install"), Mode.MANUAL
    )
    assert reason.startswith("sayso (manual mode): ")


def test_hook_verdict_for_hazard_in_host_auto_mode_is_ask():
    hazard = Decision(Verdict.DENY, "", Basis.HAZARD, (), (), Mode.AUTO, None)
    assert select_hook_verdict(hazard, is_pinned=False, host_mode=Mode.AUTO) == "ask"
    assert select_hook_verdict(hazard, is_pinned=True, host_mode=Mode.MANUAL) == "deny"


def test_question_tool_with_pinned_mode_defers_to_host(policy):
    payload = build_call_payload("claude", policy.project, "AskUserQuestion", {"questions": []})
    assert send_payload(policy, "claude", payload, Mode.AUTO)[0] is None


@pytest.mark.parametrize(("cached", "expected"), [("{}", "allow"), ('{"permissions": {"deny": ["Bash"]}}', None)])
def test_claude_with_remote_policy_gets_no_allow(policy, cached, expected):
    policy.write({"{home}/.claude/remote-settings.json": cached})
    assert (
        get_claude_verdict(policy, "touch allowed")
        == get_claude_verdict(policy, "ls", pinned_mode=Mode.MANUAL)
        == expected
    )
    assert get_claude_verdict(policy, "touch denied") == "deny"


def test_copilot_with_managed_policy_gets_no_allow(policy, monkeypatch):
    monkeypatch.setattr(hosts.load_host("copilot"), "managed_paths", [str(policy.managed)])
    assert send_payload(policy, "copilot", build_shell_payload("copilot", policy.project, "ls"))[0] is None


def test_unknown_tool_without_allow_rule_fails_closed(policy, host):
    payload = build_call_payload(host, policy.project, "teleport", {"to": "mars"})
    for pinned_mode in (Mode.BYPASS, Mode.AUTO) if host == "claude" else (None, Mode.BYPASS):
        verdict, reason = send_payload(policy, host, payload, pinned_mode)
        assert verdict == ("deny" if host == "cursor" else ASK_REPLIES[host])
        assert "teleport" in reason
    policy.write_settings("user", allow=["teleport"])
    assert send_payload(policy, host, payload)[0] == ALLOW_REPLIES[host]


@pytest.mark.parametrize("mode", Mode)
def test_unknown_claude_tool_without_rule_defers_to_host(policy, mode):
    payload = build_call_payload("claude", policy.project, "Teleport", {"to": "mars"}) | {"permission_mode": mode}
    assert send_payload(policy, "claude", payload)[0] is None
    assert send_payload(policy, "claude", payload | {"permission_mode": "unknownMode"})[0] == "ask"
    policy.write_settings("user", deny=["Teleport"])
    assert send_payload(policy, "claude", payload)[0] == "deny"


def test_host_managed_tool_with_pinned_mode_defers_to_host(policy):
    assert (
        send_payload(
            policy, "claude", build_call_payload("claude", policy.project, "StructuredOutput", {}), Mode.DONT_ASK
        )[0]
        is None
    )


def test_command_with_sandbox_disabled_gets_no_allow(policy):
    for command, expected in (("cat notes.txt", None), ("touch allowed", None), ("touch denied", "deny")):
        payload = build_call_payload(
            "claude", policy.project, "Bash", {"command": command, "dangerouslyDisableSandbox": True}
        )
        assert send_payload(policy, "claude", payload)[0] == expected


def test_copilot_with_own_deny_rules_gets_no_allow(policy):
    payload = build_shell_payload("copilot", policy.project, "ls")
    argv = ["sh", "-c", f"{build_hook_command(hosts.load_host('copilot')).shell_command}; true", "copilot"]
    assert b'"allow"' in run_hook(policy, "copilot", payload, argv).stdout
    assert run_hook(policy, "copilot", payload, [*argv, "--deny-tool=shell(ls)"]).stdout == b"{}\n"
    policy.write({"{home}/.copilot/settings.json": '{"deniedUrls": ["example.com"]}'})
    assert send_payload(policy, "copilot", payload)[0] is None


def test_hook_in_deleted_cwd_denies_with_cause(policy, monkeypatch):
    (deleted_directory := policy.project / "gone").mkdir()
    monkeypatch.chdir(deleted_directory)
    deleted_directory.rmdir()
    verdict, reason = read_reply(
        "codex", handle_payload(hosts.load_host("codex"), build_shell_payload("codex", deleted_directory, "ls"))
    )
    assert verdict == "deny"
    assert "the working directory no longer exists" in reason


def test_hook_with_unreadable_settings_blocks_call(policy, host):
    policy.write({".claude/settings.json": '{"permissions": \n{"deny": [oops'})
    verdict, reason = send_payload(policy, host, build_shell_payload(host, policy.project, "ls"))
    assert verdict == ASK_REPLIES[host]
    assert "settings.json:2" in reason


def test_reason_for_hostile_command_is_printable_and_truncated(policy):
    _, reason = send_payload(
        policy, "codex", build_shell_payload("codex", policy.project, "touch denied\x1b[2J\ud800" + "x" * 50_000)
    )
    assert reason.isprintable()
    assert len(reason) < 2200


def test_claude_payload_with_caller_gate_uses_that_gate(policy):
    gate = Gate(policy.project, disallowed_tools=["Bash(ls *)"])
    reply = handle_claude_payload(
        build_shell_payload("claude", policy.project, "ls") | {"permission_mode": "plan"}, gate
    )
    assert read_reply("claude", reply)[0] == "deny"
    assert gate.mode == "plan"
    assert handle_claude_payload({"hook_event_name": "SessionEnd"}, gate) == {}


def test_cursor_payload_to_claude_hook_gets_one_native_reply(policy):
    payload = build_call_payload("cursor", policy.project, "Shell", {"command": "touch denied"})
    assert handle_claude_payload(payload)["permission"] == "deny"
    install_for_host(policy, "cursor", "--project")
    assert handle_claude_payload(payload)["permission"] == "deny"
    install_for_host(policy, "cursor")
    assert handle_claude_payload(payload) == {}


@pytest.mark.parametrize("prefix", ["\ufeff", "// mine\n"])
def test_claude_hook_with_invalid_copilot_config_still_decides(policy, prefix):
    install_for_host(policy, "copilot")
    file = policy.home / ".copilot/hooks/sayso.json"
    file.write_text(prefix + file.read_text())
    assert (
        handle_claude_payload(build_shell_payload("copilot", policy.project, "touch denied"))["permissionDecision"]
        == "deny"
    )


def test_claude_payload_with_copilot_fields_is_detected_as_claude(policy):
    install_for_host(policy, "copilot")
    payload = build_shell_payload("claude", policy.project, "touch denied") | {"sessionId": "s", "timestamp": 1}
    assert read_reply("claude", handle_claude_payload(payload))[0] == "deny"


def test_copilot_claude_format_uses_native_input_fields(policy):
    payload = {"hook_event_name": "PreToolUse", "session_id": "s", "timestamp": "2027-01-01T00:00:00Z"}
    payload |= {
        "cwd": str(policy.project),
        "tool_name": "Grep",
        "tool_input": {"pattern": "x", "paths": ["secret.txt"]},
    }
    assert handle_claude_payload(payload)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert (
        handle_claude_payload(build_shell_payload("copilot", policy.project, "touch denied"))["permissionDecision"]
        == "deny"
    )
