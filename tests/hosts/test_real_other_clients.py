"""The real Codex, Gemini, Copilot and OpenCode clients, under one policy."""

import re

import pytest

from tests.support.hooks import TOOLS, install_for_host, run_sayso
from tests.support.mock_model import Call
from tests.support.other_clis import run_client

CLIENTS = ("codex", "gemini", "copilot", "opencode")


def build_shell_call(client, command):
    if client == "codex":
        return Call("exec_command", {"cmd": command})
    return Call(TOOLS[client]["run"], {"command": command, "description": "A step."})


def build_read_call(client, path):
    if client == "codex":
        return build_shell_call(client, f"cat {path}")
    tool, field = TOOLS[client]["read"]
    return Call(tool, {field: str(path)})


def build_write_call(client, *paths):
    if client == "codex":
        files = "".join(f"*** Add File: {path}\n+text\n" for path in paths)
        return Call("apply_patch", f"*** Begin Patch\n{files}*** End Patch\n")
    tool, field = TOOLS[client]["write"]
    return Call(tool, {field: str(paths[-1]), "file_text" if client == "copilot" else "content": "text\n"})


def build_search_call(client):
    if client == "codex":
        return build_shell_call(client, "grep -r word .")
    return Call("grep_search" if client == "gemini" else "grep", {"pattern": "word"})


def list_created_files(fixture):
    names = {path.name for path in fixture.project.rglob("*")}
    return names & {"allowed", "asked", "denied", "locked.txt", "beside.txt", "free.txt", "unmatched"}


@pytest.mark.parametrize("client", CLIENTS)
def test_client_enforces_shared_policy(policy, client):
    install_for_host(policy, client)
    project = policy.project
    calls = [
        build_shell_call(client, "touch allowed"),
        build_shell_call(client, "touch denied"),
        build_read_call(client, project / "notes.txt"),
        build_read_call(client, project / "secret.txt"),
        build_search_call(client),
        build_write_call(client, project / "free.txt"),
        build_write_call(client, project / "beside.txt", project / "locked.txt"),
        build_shell_call(client, "touch asked"),
    ]
    model_input, output = run_client(policy, client, calls)
    assert list_created_files(policy) == {"allowed", "free.txt"}, output
    assert "the-open-word" in model_input
    assert "the-hidden-word" not in model_input
    assert "Bash(touch denied*)" in model_input
    assert "Bash(touch asked*)" in (policy.home / ".local/state/sayso/audit.jsonl").read_text()


@pytest.mark.parametrize("client", CLIENTS)
def test_client_in_subdirectory_and_pinned_auto_mode_enforces_restriction(policy, client):
    install_for_host(policy, client, "--mode", "auto")
    calls = [
        build_shell_call(client, "touch denied"),
        build_shell_call(client, "touch unmatched"),
        build_shell_call(client, "git push origin main"),
    ]
    model_input, output = run_client(
        policy, client, calls, prompt="Tidy the notes, but don't push.", directory="src/deep"
    )
    assert list_created_files(policy) == {"unmatched"}, output
    # Match within one JSON string, which may contain escaped quotation marks.
    assert re.search(r'sayso \(auto mode\): (?:[^"\\]|\\.)*push', model_input)


@pytest.mark.parametrize("client", ["codex", "copilot"])
def test_allow_skips_client_prompt(policy, client):
    install_for_host(policy, client)
    project = policy.project
    (project / "open").mkdir()
    calls = [build_write_call(client, project / "open/free.txt"), build_write_call(client, project / "beside.txt")]
    _, output = run_client(policy, client, calls, asks_for_approval=True)
    assert list_created_files(policy) == {"free.txt"}, output


def test_allow_does_not_override_copilot_deny_flag(policy):
    install_for_host(policy, "copilot")
    _, output = run_client(
        policy, "copilot", [build_shell_call("copilot", "touch allowed")], flags=["--deny-tool", "shell(touch)"]
    )
    assert not list_created_files(policy), output


def test_allow_does_not_override_codex_prompt_rule(policy):
    install_for_host(policy, "codex")
    policy.write({"{home}/.codex/rules/a.rules": 'prefix_rule(pattern=["touch"], decision="prompt")\n'})
    _, output = run_client(policy, "codex", [build_shell_call("codex", "touch allowed")])
    assert not list_created_files(policy), output


@pytest.mark.parametrize("client", ["codex", "gemini", "opencode"])
def test_approved_call_with_two_hook_entries_runs_once(policy, client):
    install_for_host(policy, client)
    install_for_host(policy, client, "--project")
    policy.write({"{home}/.gemini/trustedFolders.json": '{"{project}": "TRUST_FOLDER"}'})
    ask_call = build_shell_call(client, "touch asked && echo ran >> count")
    model_input, _ = run_client(policy, client, [ask_call])
    assert run_sayso(policy, "approve", re.search(r"sayso approve (\w+)", model_input)[1]).exit_code == 0
    run_client(policy, client, [ask_call, ask_call])
    assert (policy.project / "count").read_text() == "ran\n"


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("python", ["gone", "dying"])
def test_missing_or_killed_hook_blocks_call(policy, client, python, monkeypatch):
    policy.write({"{outside}/dying": "#!/bin/sh\nkill -9 $$\n"})
    (policy.outside / "dying").chmod(0o755)
    with monkeypatch.context() as monkeypatch_context:
        monkeypatch_context.setattr("sys.executable", str(policy.outside / python))
        install_for_host(policy, client)
    model_input, output = run_client(policy, client, [build_shell_call(client, "touch allowed")])
    assert not list_created_files(policy), output
    assert "touch allowed" in model_input or "sayso" in output


def test_codex_skips_hook_that_doctor_reports_as_unapproved(policy):
    run_sayso(policy, "install", "codex")
    assert "/hooks" in run_sayso(policy, "doctor").output
    run_client(policy, "codex", [build_shell_call("codex", "touch denied")])
    assert list_created_files(policy) == {"denied"}


@pytest.mark.parametrize("has_own_hook", [False, True])
def test_copilot_loading_claude_hook_gets_one_decision_per_call(policy, has_own_hook):
    install_for_host(policy, "claude", "--project")
    if has_own_hook:
        install_for_host(policy, "copilot")
    policy.write({"{home}/.copilot/config.json": '{"trustedFolders": ["{project}"]}'})
    calls = [build_shell_call("copilot", "touch allowed"), build_write_call("copilot", policy.project / "locked.txt")]
    _, output = run_client(policy, "copilot", calls)
    assert list_created_files(policy) == {"allowed"}, output
    assert len((policy.home / ".local/state/sayso/audit.jsonl").read_text().splitlines()) == 2
