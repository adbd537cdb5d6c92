"""Data that the first release wrote still loads and has its effect."""

import json

import pytest

from sayso.interaction import ModeState
from tests.compatibility import storage
from tests.compatibility.harness import HOSTS, load_fixture, parse_json_lines
from tests.compatibility.outputs import export_audit_log, send_request
from tests.compatibility.snapshots import STATE_PREFIX

FILES, SESSIONS = load_fixture("released_files"), load_fixture("released_sessions")
HOOK_FILES = {name: FILES[name] for name in storage.HOOK_FILES.values()}


def restore_state(installation, prefix):
    installation.restore_files({name: FILES[name] for name in FILES if name.startswith(STATE_PREFIX + prefix)})


def write_options(installation, options):
    installation.write_file(installation.home / ".config/sayso/options.json", options)


@pytest.mark.parametrize("name", SESSIONS)
def test_session_released_state_changes_decision(installation, name):
    storage.restore_session(installation, name, SESSIONS[name])
    storage.create_step_files(installation, storage.SESSIONS[name][0])
    assert storage.check_probe(installation, name, name) == SESSIONS[name]["expected"]
    assert storage.check_probe(installation, name, "empty") != SESSIONS[name]["expected"]


def test_trust_released_file_enables_project_rules(installation):
    installation.write_file(".claude/settings.json", {"permissions": {"allow": ["Bash(tox *)"]}})
    assert installation.create_gate().check("Bash", {"command": "tox"}).verdict == "ask"
    restore_state(installation, "trust.json")
    assert installation.create_gate().check("Bash", {"command": "tox"}).verdict == "allow"


def test_modes_released_file_restores_mode_and_notice(installation):
    restore_state(installation, "modes.json")
    gate = installation.create_gate()
    modes = ModeState(gate, "desktop")
    assert gate.mode == "acceptEdits"
    modes.pick("auto")
    assert modes.take_auto_notice() == ""


def test_audit_log_released_files_are_listed_completely(installation):
    restore_state(installation, "audit")
    expected = parse_json_lines(FILES[STATE_PREFIX + "audit.1.jsonl"] + FILES[STATE_PREFIX + "audit.jsonl"])
    assert len(expected) == 3
    assert parse_json_lines(installation.run_command("log", "--all", "--json").stdout) == expected


def test_export_released_position_sends_only_new_entries(installation):
    restore_state(installation, "audit")
    expected_id = json.loads(FILES[STATE_PREFIX + "audit.jsonl"])["id"]
    assert [event["sayso.id"] for event in export_audit_log(installation)] == [expected_id]


@pytest.mark.parametrize("stage", ["approved", "waiting"])
def test_approval_released_file_permits_one_call(installation, stage):
    restore_state(installation, "approvals/")
    if stage == "waiting":
        (path,) = installation.state.glob("approvals/*.waiting")
        assert "git tag v2" in installation.run_command("approve", "--yes", path.name[:12]).stdout
    payload = installation.build_payload("codex", "git tag v1" if stage == "approved" else "git tag v2", cwd="/")
    replies = [json.dumps(installation.run_hook("codex", payload)) for _ in range(2)]
    assert ['"deny"' in reply for reply in replies] == [False, True]


def test_server_existing_token_is_accepted(installation):
    token = "example-token-" + "0" * 29
    installation.restore_files({STATE_PREFIX + "server-token": token + "\n"})
    with installation.start_server() as port:
        assert send_request(port, token, "/v1/health")["status"] == 200


def test_options_audit_disabled_writes_no_log(installation):
    write_options(installation, {"audit": {"enabled": False}})
    assert installation.run_hook("claude", installation.build_payload("claude", "cat .env"))["output"]
    assert not (installation.state / "audit.jsonl").exists()


def test_options_max_bytes_exceeded_rotates_log(installation):
    write_options(installation, {"audit": {"max_bytes": 100_000}})
    installation.restore_files({STATE_PREFIX + "audit.jsonl": FILES[STATE_PREFIX + "audit.jsonl"] * 200})
    installation.run_hook("claude", installation.build_payload("claude", "cat .env"))
    assert (installation.state / "audit.1.jsonl").exists()


def test_options_keep_env_exempts_variable(installation):
    write_options(installation, {"sandbox": {"keepEnv": ["FIRST_API_KEY"]}})
    installation.environment |= {"FIRST_API_KEY": "example", "SECOND_API_KEY": "example"}
    output = installation.run_json_command("sandbox", "--explain", "--json")["output"]
    assert output["withheld_variables"] == ["SECOND_API_KEY"]


def test_options_every_documented_key_is_accepted(installation):
    model = {"model": "local:example", "base_url": "http://127.0.0.1:1/v1", "api_key_env": "EXAMPLE_KEY"}
    options = {
        "judge": model | {"timeout": 5},
        "chat": model | {"plan_model": "local:example", "effort": "low"},
        "audit": {"enabled": True, "max_bytes": 100_000, "endpoint": "http://127.0.0.1:1"},
        "sandbox": {"keepEnv": ["EXAMPLE_KEY"]},
    }
    write_options(installation, options)
    report = installation.run_json_command("doctor", "--json")["output"]["options"]
    assert (report["exists"], report["problems"]) == (True, [])


def find_hook_command(value):
    """Return the first hook command in a parsed hook file, as an argument list."""
    if isinstance(value, dict) and "exec" in value:
        return [value["exec"], *value["args"]]
    if isinstance(value, dict) and "command" in value:
        return [value["command"], *value["args"]] if "args" in value else ["sh", "-c", value["command"]]
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return next(filter(None, map(find_hook_command, children)), None)


@pytest.mark.parametrize("host", HOSTS)
def test_hook_released_entry_denies_and_uninstalls(installation, host):
    name = storage.HOOK_FILES[host]
    installation.restore_files({name: FILES[name]})
    installation.write_file(".claude/settings.json", {"permissions": {"deny": ["Read(.env)"]}})
    path = installation.home / name
    argv = find_hook_command(storage.parse_hook_file(host, path.read_text()))
    assert '"deny"' in installation.run_process(argv, json.dumps(installation.build_payload(host, "cat .env"))).stdout
    assert installation.run_command("uninstall", host).returncode == 0
    assert not path.exists() or "launch.py" not in path.read_text()


def test_doctor_released_entries_lists_every_host(installation):
    installation.restore_files(HOOK_FILES)
    report = installation.run_json_command("doctor", "--json")["output"]
    assert {hook["host"] for hook in report["hooks"]} == set(HOSTS)
