"""`sayso install`, `uninstall` and `doctor`."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sayso import Gate, hosts
from sayso.hosts.installation.config_files import read_installed_handlers
from sayso.hosts.server_access import load_server_token
from sayso.locations import Locations
from tests.support.hooks import install_for_host, run_sayso

OTHER_HANDLER = {"type": "command", "command": "their-guard"}


def get_config_path(fixture, host, scope="user"):
    return Path(hosts.load_host(host).get_config_files(Locations(), str(fixture.project))[scope])


def run_doctor(fixture):
    result = run_sayso(fixture, "doctor", "--json")
    report = json.loads(result.output)
    assert result.exit_code == (0 if report["ok"] else 1)
    return report


def edit_handler(fixture, scope="user", **fields):
    file = get_config_path(fixture, "claude", scope)
    config = json.loads(file.read_text())
    config["hooks"]["PreToolUse"][0]["hooks"][0].update(fields)
    file.write_text(json.dumps(config))


@pytest.mark.parametrize("scope", ["user", "project"])
def test_install_is_idempotent_protected_and_reversible(policy, host, scope):
    flags = ["--project"] if scope == "project" else []
    file = get_config_path(policy, host, scope)
    assert "now" in run_sayso(policy, "install", host, *flags, directory="src/deep").output
    installed_bytes = file.read_bytes()
    assert "already" in run_sayso(policy, "install", host, *flags).output
    assert file.read_bytes() == installed_bytes
    (installation,) = run_doctor(policy)["hooks"]
    assert (installation["host"], installation["scope"]) == (host, scope)
    assert installation["milliseconds"] is not None
    decision = Gate(policy.project, "bypassPermissions").check("Write", {"file_path": str(file), "content": ""})
    assert decision.findings[0].ground == "self-protection"
    assert "no longer" in run_sayso(policy, "uninstall", host, *flags).output
    assert not file.exists() or "sayso" not in file.read_text()
    assert "is not in" in run_sayso(policy, "uninstall", host, *flags).output


def test_install_claude_writes_expected_handlers(fixture):
    install_for_host(fixture, "claude", "--mode", "auto")
    handlers = read_installed_handlers(str(get_config_path(fixture, "claude")))
    assert handlers.keys() == {"PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "SessionStart"}
    handler = handlers["PreToolUse"]
    assert (handler["command"], handler["args"][0], handler["onFailure"]) == (sys.executable, "-I", "block")
    assert handler["args"][-2:] == ["--mode", "auto"]
    assert run_doctor(fixture)["hooks"][0]["mode"] == "auto"


@pytest.mark.parametrize("transform", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), "// mine\n{}".format])
def test_install_and_uninstall_preserve_other_content(fixture, transform):
    config = {
        "model": "ünï",
        "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [OTHER_HANDLER]}], "Stop": []},
        "z": 1,
    }
    before = transform(json.dumps(config, indent=4, ensure_ascii=False) + "\n")
    fixture.write({"{home}/.claude/settings.json": before})
    install_for_host(fixture, "claude")
    install_for_host(fixture, "claude", "--mode", "auto")
    file = get_config_path(fixture, "claude")
    assert file.read_text().count("launch.py") == 5
    run_sayso(fixture, "uninstall", "claude")
    assert file.read_bytes().decode() == before


def test_install_replaces_manual_entry_and_keeps_other_handlers(fixture):
    group = {"matcher": "Bash", "hooks": [{"type": "command", "command": "sayso hook claude"}, OTHER_HANDLER]}
    fixture.write_settings("user", {"hooks": {"PreToolUse": [group]}})
    install_for_host(fixture, "claude")
    other_group, own_group = json.loads(get_config_path(fixture, "claude").read_text())["hooks"]["PreToolUse"]
    assert other_group == {"matcher": "Bash", "hooks": [OTHER_HANDLER]}
    assert "matcher" not in own_group


@pytest.mark.parametrize("text", ['{"hooks": oops', "[]", '{"hooks": [1]}'])
def test_install_with_invalid_config_leaves_file_unchanged(fixture, host, text):
    file = get_config_path(fixture, host)
    fixture.write({str(file): text})
    result = run_sayso(fixture, "install", host)
    assert result.exit_code == 1
    assert file.name in result.output
    run_sayso(fixture, "uninstall", host)
    assert file.read_text() == text


def test_install_with_shell_characters_in_python_path_works(fixture, host, monkeypatch):
    python = fixture.outside / 'it\'s "my" $(python)'
    python.symlink_to(sys.executable)
    monkeypatch.setattr("sys.executable", str(python))
    install_for_host(fixture, host)
    assert run_doctor(fixture)["problems"] == []


@pytest.mark.parametrize("args", [["vim"], ["codex", "--server"], ["codex", "--local"], ["claude", "--mode", "fast"]])
def test_install_with_invalid_arguments_writes_nothing(fixture, args):
    assert run_sayso(fixture, "install", *args).exit_code == 2
    assert not list(fixture.home.iterdir())


def test_server_install_in_project_omits_token(fixture):
    install_for_host(fixture, "claude", "--server", "--mode", "auto")
    install_for_host(fixture, "claude", "--server", "--project", "--port", "7500")
    token = load_server_token(Locations())
    user, project = (get_config_path(fixture, "claude", scope) for scope in ("user", "project"))
    handler = read_installed_handlers(str(user))["PreToolUse"]
    assert (handler["url"], handler["onFailure"]) == ("http://127.0.0.1:7411/hooks/claude?mode=auto", "block")
    assert handler["headers"] == {"Authorization": f"Bearer {token}"}
    assert token not in project.read_text()
    for file in (user, fixture.home / ".local/state/sayso/server-token"):
        assert file.stat().st_mode & 0o777 == 0o600
    install_for_host(fixture, "claude")
    assert token not in user.read_text()


def test_server_install_in_dotfiles_repository_omits_token(fixture):
    fixture.write({"dotfiles/settings.json": "{}"})
    fixture.commit()
    (fixture.home / ".claude").mkdir(exist_ok=True)
    get_config_path(fixture, "claude").symlink_to(fixture.project / "dotfiles/settings.json")
    assert "SAYSO_SERVER_TOKEN" in run_sayso(fixture, "install", "claude", "--server").output
    assert get_config_path(fixture, "claude").is_symlink()
    assert load_server_token(Locations()) not in get_config_path(fixture, "claude").read_text()


def test_server_install_restricts_file_mode_before_writing_token(fixture, monkeypatch):
    fixture.write_settings("user", {"model": "mine"})
    modes = []
    monkeypatch.setattr(
        "sayso.hosts.installation.config_files.edit_json", lambda path, _: modes.append(Path(path).stat().st_mode)
    )
    install_for_host(fixture, "claude", "--server")
    assert [mode & 0o777 for mode in modes] == [0o600]


def test_doctor_with_missing_python_advises_reinstall_with_pinned_mode(fixture, host, monkeypatch):
    with monkeypatch.context() as monkeypatch_context:
        monkeypatch_context.setattr("sys.executable", "/gone/my python")
        run_sayso(fixture, "install", host, "--project", "--mode", "auto")
    advice = f"/gone/my python is gone, so every call is blocked. Run `sayso install {host} --project --mode auto`"
    assert advice in run_doctor(fixture)["problems"][-1]
    assert "auto mode is no longer pinned" in run_sayso(fixture, "install", host, "--project").output


@pytest.mark.parametrize("host", ["codex", "copilot", "cursor"])
@pytest.mark.parametrize(("prefix", "problem"), [("\ufeff", "byte-order mark"), ("// mine\n", "comments")])
def test_config_that_host_skips_is_reported(fixture, host, prefix, problem):
    fixture.write({str(get_config_path(fixture, host)): prefix + "{}"})
    assert problem in run_sayso(fixture, "install", host).output
    assert problem in run_doctor(fixture)["problems"][0]


def test_doctor_reports_full_disk(fixture, monkeypatch):
    install_for_host(fixture, "claude")
    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: open("/dev/full", "wb", buffering=0))  # noqa: SIM115
    (actual_problem,) = run_doctor(fixture)["problems"]
    assert "No space left" in actual_problem


def test_doctor_without_hook_advises_install(fixture):
    assert "sayso install" in run_doctor(fixture)["problems"][0]
    assert "sayso install" in run_sayso(fixture, "doctor").output


def test_doctor_reports_loaded_settings(fixture):
    install_for_host(fixture, "claude")
    fixture.write_settings(allow=["Bash(ls)", "Bash(pwd)"], deny=["Bash(rm *)", "Bash(oops"])
    fixture.write({"{home}/.config/sayso/options.json": "{oops"})
    report = run_doctor(fixture)
    project = next(file for file in report["settings"]["files"] if file["layer"] == "project")
    assert (project["rules"]["allow"], project["held"], report["settings"]["trusted"]) == (2, 2, False)
    assert [problem.split(":")[0].rpartition("/")[2] for problem in report["problems"]] == [
        "settings.json",
        "options.json",
    ]
    output = run_sayso(fixture, "doctor").output
    assert "2 allow untrusted" in output
    assert "sayso trust" in output
    assert not (fixture.home / ".local/state/sayso/audit.jsonl").exists()


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"command": "/gone/python"}, "/gone/python is gone"),
        ({"command": "false"}, "does not answer"),
        ({"command": "true"}, "did not deny"),
        ({"onFailure": None}, "`onFailure` is not set"),
    ],
)
def test_doctor_reports_broken_hook(fixture, fields, problem):
    install_for_host(fixture, "claude")
    edit_handler(fixture, **fields)
    (actual_problem,) = run_doctor(fixture)["problems"]
    assert problem in actual_problem


@pytest.mark.parametrize(
    ("host", "file", "text", "problem"),
    [
        ("claude", ".claude/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"disabled": ["sayso"]}}', "hooksConfig"),
        ("copilot", "{home}/.copilot/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("codex", "{home}/.codex/config.toml", "", "/hooks"),
        ("codex", "{home}/.codex/config.toml", "[oops", "config.toml cannot be read"),
    ],
)
def test_doctor_reports_setting_that_disables_hook(fixture, host, file, text, problem):
    install_for_host(fixture, host)
    assert run_doctor(fixture)["ok"]
    fixture.write({file: text})
    (actual_problem,) = run_doctor(fixture)["problems"]
    assert problem in actual_problem


def test_second_install_warns_unless_host_deduplicates(fixture, host):
    install_for_host(fixture, host)
    assert ("decided twice" in run_sayso(fixture, "install", host, "--project").output) == (
        host not in ("claude", "gemini")
    )


def test_install_reports_stale_codex_approval(fixture):
    install_for_host(fixture, "codex")
    assert "/hooks" in run_sayso(fixture, "install", "codex", "--mode", "auto").output


def test_doctor_does_not_run_untrusted_project_handler(fixture):
    install_for_host(fixture, "claude", "--project")
    edit_handler(fixture, "project", command="touch", args=["ran", "sayso/hosts/launch.py"])
    assert "not run" in run_doctor(fixture)["hooks"][0]["notes"][0]
    assert not (fixture.project / "ran").exists()


def test_doctor_probes_server(fixture):
    pytest.importorskip("uvicorn")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    install_for_host(fixture, "claude", "--server", "--port", port)
    assert "sayso serve" in run_doctor(fixture)["problems"][0]
    argv = [sys.executable, "-m", "sayso", "serve", "--port", port]
    with subprocess.Popen(argv, cwd=fixture.project, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(300):
                if (report := run_doctor(fixture))["ok"] or server.poll() is not None:
                    break
                time.sleep(0.2)
        finally:
            server.kill()
    assert report["problems"] == []
