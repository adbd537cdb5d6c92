"""Which calls run sandboxed, and which of those need no approval."""

import pytest

from sayso.sandbox import Sandbox

AUTO_ALLOW_SETTINGS = {"enabled": True, "autoAllowBashIfSandboxed": True, "excludedCommands": ["docker *", "xargs *"]}


def check_command(fixture, command, mode="default", sandbox=AUTO_ALLOW_SETTINGS, permissions=None, **fields):
    gate = fixture.create_gate(mode, settings={"sandbox": sandbox, "permissions": permissions or {}}, sandboxed=True)
    decision = gate.check("Bash", {"command": command, **fields})
    return decision.verdict, Sandbox(gate).covers(decision)


@pytest.mark.parametrize("mode", ["default", "acceptEdits", "dontAsk"])
@pytest.mark.parametrize("command", ["./build.sh", "make test > log", "touch a", "curl https://example.com | head"])
def test_auto_allow_sandboxed_command_is_allowed(fixture, command, mode):
    assert check_command(fixture, command, mode) == ("allow", True)


@pytest.mark.parametrize(
    ("command", "permissions", "verdict"),
    [
        ("git push", {"deny": ["Bash(git push *)"]}, "deny"),
        ("git push", {"ask": ["Bash(git push *)"]}, "ask"),
        ("./build.sh", {"ask": ["Bash"]}, "allow"),
        ("./build.sh", {"deny": ["Bash"]}, "deny"),
        ("cat .env", {"deny": ["Read(.env)"]}, "deny"),
        ("rm -rf ~", {}, "ask"),
        ("rm draft.txt", {}, "ask"),
        ("echo x > .claude/settings.json", {}, "ask"),
    ],
)
def test_auto_allow_rules_and_guards_still_apply(fixture, command, permissions, verdict):
    fixture.write({"draft.txt": "the only copy"})
    assert check_command(fixture, command, permissions=permissions) == (verdict, True)


@pytest.mark.parametrize("mode", ["plan", "auto"])
def test_auto_allow_in_plan_and_auto_mode_has_no_effect(fixture, mode):
    for command in ("touch a", "git push --force origin main", "frobnicate --all"):
        assert check_command(fixture, command, mode)[0] == check_command(fixture, command, mode, sandbox={})[0]
    assert check_command(fixture, "ls", mode, permissions={"ask": ["Bash"]})[0] == "ask"


def test_auto_allow_with_env_scrub_is_disabled(fixture, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB", "1")
    assert check_command(fixture, "./build.sh") == ("ask", True)


def test_auto_allow_requires_both_settings_and_sandboxed_gate(fixture):
    assert check_command(fixture, "./build.sh", sandbox={"enabled": True}) == ("ask", True)
    assert check_command(fixture, "./build.sh", sandbox={"autoAllowBashIfSandboxed": True}) == ("ask", False)
    assert check_command(
        fixture, "./build.sh", sandbox=AUTO_ALLOW_SETTINGS | {"autoAllowBashIfSandboxed": "false"}
    ) == ("ask", True)
    assert check_command(fixture, "./build.sh", sandbox=AUTO_ALLOW_SETTINGS | {"filesystem": {"disabled": True}}) == (
        "ask",
        True,
    )
    assert (
        fixture.create_gate(settings={"sandbox": AUTO_ALLOW_SETTINGS}).check("Bash", {"command": "./build.sh"}).verdict
        == "ask"
    )
    gate = fixture.create_gate(settings={"sandbox": AUTO_ALLOW_SETTINGS}, sandboxed=True)
    assert gate.check("Write", {"file_path": "a", "content": ""}).verdict == "ask"


@pytest.mark.parametrize(
    ("command", "is_sandboxed"),
    [
        ("docker build .", False),
        ("docker build . && docker push app", False),
        ("docker build . && ./build.sh", True),
        ("docker build $(./build.sh)", True),
        ("PATH=. docker build .", True),
        ("./docker build .", True),
        ("docker() { ./build.sh; }; docker build .", True),
        ("docker build . ; (", True),
    ],
)
def test_excluded_commands_must_match_every_invocation(fixture, command, is_sandboxed):
    verdict, is_covered = check_command(fixture, command)
    assert is_covered == is_sandboxed and (is_sandboxed or verdict == "ask")


def test_disable_sandbox_flag_asks_or_is_ignored_when_forbidden(fixture):
    assert check_command(fixture, "./build.sh", dangerouslyDisableSandbox=True) == ("ask", False)
    fixture.write_settings("managed", {"sandbox": {"allowUnsandboxedCommands": False}})
    permissive_settings = AUTO_ALLOW_SETTINGS | {"allowUnsandboxedCommands": True}
    assert check_command(fixture, "./build.sh", sandbox=permissive_settings, dangerouslyDisableSandbox=True) == (
        "allow",
        True,
    )


@pytest.mark.parametrize(
    ("user", "repository", "expected"),
    [
        ({}, AUTO_ALLOW_SETTINGS, ("ask", True)),
        ({"enabled": True}, {"enabled": False}, ("ask", True)),
        ({"enabled": True}, {"excludedCommands": ["*"]}, ("ask", True)),
        ({"autoAllowBashIfSandboxed": True}, {"enabled": True}, ("ask", True)),
        (AUTO_ALLOW_SETTINGS, {"autoAllowBashIfSandboxed": False}, ("ask", True)),
    ],
)
def test_approval_settings_of_untrusted_project_only_restrict(fixture, user, repository, expected):
    fixture.write_settings("user", {"sandbox": user})
    fixture.write_settings("project", {"sandbox": repository})
    gate = fixture.create_gate(trusted=False, sandboxed=True)
    decision = gate.check("Bash", {"command": "./build.sh"})
    assert (decision.verdict, Sandbox(gate).covers(decision)) == expected
