"""`Sandbox.run`, as an agent's host calls it."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso.sandbox import Sandbox, SandboxError, diagnose, mounts
from sayso.sandbox.session import MAX_OUTPUT_LENGTH


@pytest.fixture
def sandbox(bubblewrap, fixture):
    with Sandbox(fixture.create_gate()) as instance:
        yield instance


def test_run_captures_both_streams_and_retains_tmpdir(sandbox, fixture):
    fixture.write({"sub": {"dir": True}})
    chunks = []
    result = sandbox.run("pwd; echo é >&2; echo kept > $TMPDIR/a; exit 3", "sub", on_output=chunks.append)
    assert (result.status, result.output, result.explanation) == (3, f"{fixture.project}/sub\né\n", "")
    assert "".join(chunks) == result.output
    assert sandbox.run(["cat", sandbox.temp_directory + "/a"]).output == "kept\n"
    temp_directory = sandbox.temp_directory
    sandbox.close()
    assert not os.path.exists(temp_directory)


def test_run_timeout_or_cancellation_kills_command(sandbox, fixture):
    result = sandbox.run("trap '' TERM; sleep 60", timeout=0.1)
    assert (result.timed_out, result.cancelled, result.status) == (True, False, 137)
    cancel = threading.Event()
    result = sandbox.run("echo started; sleep 60", cancel=cancel, on_output=lambda _: cancel.set())
    assert (result.timed_out, result.cancelled, result.output) == (False, True, "started\n")
    assert os.listdir(fixture.project) == []


def test_run_long_output_retains_head_and_tail(sandbox):
    output = sandbox.run("echo first; head -c 9000000 /dev/zero | tr '\\0' x; echo last").output
    assert output.startswith("first") and output.endswith("last\n") and "characters left out" in output
    assert len(output) < MAX_OUTPUT_LENGTH + 100


def test_run_concurrent_commands_leak_no_resources(sandbox, fixture):
    sandbox.run("true")
    descriptor_count = len(os.listdir("/proc/self/fd"))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(sandbox.run, ["mkdir -p .claude; touch .claude/a"] * 16))
    assert {(result.status, "Read-only" in result.output) for result in results} == {(1, True)}
    assert (os.listdir(fixture.project), len(os.listdir("/proc/self/fd"))) == ([], descriptor_count)
    assert sandbox.run("ls /proc/self/fd").output.split() == ["0", "1", "2", "3"]


def test_run_sysctls_are_read_only_for_root(sandbox):
    assert sandbox.run("test -w /proc/sys/kernel/core_pattern || test -w /proc/sysrq-trigger").status == 1


def test_run_modified_settings_apply_to_next_command(sandbox, fixture):
    fixture.write({"key": "text"})
    assert sandbox.run("cat key").output == "text"
    fixture.write_settings(deny=["Read(key)"])
    assert sandbox.run("cat key").status == 1


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo x > {outside}/a", "blocked a write to {outside}/a: it is outside the workspace"),
        ("touch '{outside}/a b'", "blocked a write to {outside}/a b"),
        ("git config a.b c", "/.git/config: it is protected"),
        ("cat .env", "hides {project}/.env: it matches the deny rule Read(.env) (.claude/settings.json:4)"),
        ("python3 -c 'open(\".env\")'", "hides {project}/.env"),
        ("cat ~/.ssh/id", "hides {home}/.ssh/id: it holds credentials"),
        ("python3 -c 'import socket; socket.socket(socket.AF_UNIX)'", "Unix sockets"),
    ],
)
def test_run_blocked_access_is_explained(sandbox, fixture, command, expected):
    fixture.write_settings(deny=["Read(.env)"])
    fixture.write({".env": "", "{home}/.ssh/id": ""})
    fixture.commit()
    explanation = sandbox.run(fixture.expand_placeholders(command)).explanation
    assert fixture.expand_placeholders(expected) in explanation and "dangerouslyDisableSandbox" in explanation


def test_run_unrelated_errors_and_ignored_violations_are_not_reported(sandbox, fixture):
    assert sandbox.run("cat missing /no/such/file").blocked == []
    fixture.write_settings(
        "user", {"sandbox": {"allowUnsandboxedCommands": False, "ignoreViolations": {"touch": ["/cache"]}}}
    )
    assert sandbox.run(f"touch {fixture.outside}/cache").blocked == []
    assert "cannot run outside" in sandbox.run(f"touch {fixture.outside}/other").explanation


def test_layout_managed_lock_ignores_user_read_grants(fixture):
    fixture.write({"{home}/.aws/credentials": ""})
    fixture.write_settings("user", {"sandbox": {"filesystem": {"allowRead": ["~/.aws"], "disabled": True}}})
    fixture.write_settings("managed", {"sandbox": {"filesystem": {"allowManagedReadPathsOnly": True}}})
    layout = Sandbox(fixture.create_gate()).build_plan().layout
    assert layout.get_access(f"{fixture.home}/.aws/credentials")[0] == "hidden"
    assert not layout.is_writable(str(fixture.outside))


@pytest.mark.parametrize("entry", ["secrets", "./secrets/", "secrets/**", "*/key", "./s*", "**/key", "**"])
def test_layout_relative_entry_resolves_in_project_with_glob_characters(fixture, entry):
    fixture.project /= "app [old]"
    fixture.write({"secrets/key": ""})
    fixture.write_settings("project", {"sandbox": {"filesystem": {"denyRead": [entry]}}})
    layout = Sandbox(fixture.create_gate()).build_plan().layout
    assert layout.get_access(f"{fixture.project}/secrets/key")[0] == "hidden"
    assert layout.get_access(str(fixture.outside))[0] == "read-only"


def test_run_over_mount_limit_raises(sandbox, fixture):
    fixture.write_settings(deny=["Read(*.key)"])
    for number in range(mounts.MAX_MOUNT_COUNT):
        (fixture.project / f"{number}.key").touch()
    with pytest.raises(SandboxError, match="Deny whole directories"):
        sandbox.run("true")


def test_run_on_unsupported_platform_raises(fixture, monkeypatch):
    gate = fixture.create_gate()
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "needs Linux" in diagnose(gate.settings)
    with pytest.raises(SandboxError, match="needs Linux"):
        Sandbox(gate).run("touch ran")
    assert os.listdir(fixture.project) == []
