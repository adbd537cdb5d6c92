"""The hook process: invalid input, internal errors, the timeout and its imports."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sayso
from sayso import Gate, Mode, hosts
from sayso.hosts.installation.config_files import build_hook_command
from sayso.hosts.responses import handle_payload
from tests.support.hooks import (
    TOOLS,
    build_call_payload,
    build_prompt_payload,
    build_shell_payload,
    read_reply,
    run_hook,
    send_payload,
)

INVALID_PAYLOADS = [
    b"",
    b"not json",
    b"\xff\xfe\xfa",
    b'{"a": "\xe9"}',
    b"[]",
    b"{}",
    b"[" * 100_000,
    b'{"hook_event_name": "X"}',
]
# Importing any of these takes longer than a decision.
SLOW_MODULES = set(
    "argparse asyncio contextlib dataclasses hashlib importlib inspect logging pathlib random runpy shlex shutil "  # noqa: SIM905
    "signal site subprocess tempfile threading typing urllib".split()
)


def read_process_reply(host, process):
    assert (process.returncode, process.stderr) == (0, b"")
    return read_reply(host, json.loads(process.stdout))


def build_argv_with_setup(host, setup):
    return [sys.executable, "-c", f"import sayso, time; from sayso.hosts import hook; {setup}; hook.main(['{host}'])"]


def test_invalid_payload_is_denied_with_reason(policy, host):
    for payload in INVALID_PAYLOADS:
        verdict, reason = read_process_reply(host, run_hook(policy, host, payload))
        assert verdict == "deny"
        assert reason.startswith("sayso could not check this call: the ")


def test_payload_with_byte_order_mark_is_parsed(policy):
    data = b"\xef\xbb\xbf" + json.dumps(build_shell_payload("claude", policy.project, "ls")).encode() + b"\r\n"
    assert read_process_reply("claude", run_hook(policy, "claude", data))[0] == "allow"


@pytest.mark.parametrize("input", [None, 7, [], {}, {"command": 7}, {"command": ["rm", "x"]}])
def test_malformed_tool_input_is_blocked(policy, host, input):
    verdict, reason = send_payload(policy, host, build_call_payload(host, policy.project, TOOLS[host]["run"], input))
    assert verdict in ("ask", "deny")
    assert reason


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(data=st.data(), value=JSON_VALUES)
def test_denied_payload_with_mutated_field_is_still_blocked(policy, host, data, value):
    policy.write_settings("user", deny=["Bash(touch denied*)"])
    payload = build_shell_payload(host, policy.project, "touch denied")
    key = data.draw(st.sampled_from(sorted(payload.keys() - {"command"})))
    assert read_reply(host, handle_payload(hosts.load_host(host), payload | {key: value}))[0] in ("ask", "deny")


@pytest.mark.parametrize(("mode", "expected"), [("default", "ask"), ("bypassPermissions", "deny"), ("dontAsk", "deny")])
def test_internal_error_asks_only_if_host_enforces_ask(policy, monkeypatch, mode, expected):
    monkeypatch.setattr(Gate, "check", lambda *_: 1 / 0)
    verdict, reason = send_payload(
        policy, "claude", build_shell_payload("claude", policy.project, "ls") | {"permission_mode": mode}
    )
    assert verdict == expected
    assert "ZeroDivisionError" in reason


def test_timeout_during_decision_fails_closed(policy, host):
    setup = "hook.DECISION_TIMEOUT_SECONDS = 0.2; sayso.Gate._build_context = lambda *_: time.sleep(50)"
    argv = build_argv_with_setup(host, setup)
    verdict, reason = read_process_reply(
        host, run_hook(policy, host, build_shell_payload(host, policy.project, "ls"), argv)
    )
    assert verdict in ("ask", "deny")
    assert "within 0.2 seconds" in reason


def test_timeout_during_input_denies():
    argv = build_argv_with_setup("codex", "hook.DECISION_TIMEOUT_SECONDS = 0.2")
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
        assert read_reply("codex", json.loads(hook.stdout.read()))[0] == "deny"


def test_payload_over_size_limit_is_denied(policy):
    argv = build_argv_with_setup("claude", "hook.MAX_PAYLOAD_BYTES = 100")
    verdict, reason = read_process_reply(
        "claude", run_hook(policy, "claude", build_shell_payload("claude", policy.project, "ls"), argv)
    )
    assert verdict == "deny"
    assert "limit" in reason


def test_launcher_with_import_error_exits_2_with_reason(policy):
    launcher = policy.outside / "sayso/hosts/launch.py"
    launcher.parent.mkdir(parents=True)
    shutil.copy(Path(sayso.__file__).parent / "hosts/launch.py", launcher)
    policy.write({"{outside}/sayso/__init__.py": "oops("})
    process = run_hook(policy, "claude", b"{}", [sys.executable, "-I", "-S", launcher, "claude"])
    assert process.returncode == 2
    assert b"SyntaxError" in process.stderr


@pytest.mark.parametrize("args", [[], ["vim"], ["claude", "--mode"], ["claude", "--mode", "fast"], ["claude", "-x"]])
def test_invalid_arguments_exit_2_with_usage(policy, args):
    process = run_hook(policy, "claude", b"{}", [*build_hook_command(hosts.load_host("claude")).argv[:-1], *args])
    assert process.returncode == 2
    assert b"Usage" in process.stderr


def test_hook_subcommand_runs_same_hook(policy):
    argv = [sys.executable, "-m", "sayso", "hook", "claude", "--mode=acceptEdits"]
    assert (
        read_process_reply(
            "claude", run_hook(policy, "claude", build_shell_payload("claude", policy.project, "touch x"), argv)
        )[0]
        == "allow"
    )


def test_hook_does_not_import_project_modules(policy, monkeypatch):
    policy.write(dict.fromkeys(("json.py", "json5.py", "sayso/__init__.py", "sitecustomize.py"), "raise SystemExit(0)"))
    policy.write({".claude/settings.json": '{"permissions": {"deny": ["Bash(ls)",]}} // needs a library'})
    monkeypatch.setenv("PYTHONPATH", str(policy.project))
    verdict, reason = read_process_reply(
        "claude", run_hook(policy, "claude", build_shell_payload("claude", policy.project, "ls"))
    )
    assert verdict == "deny"
    assert "Bash(ls)" in reason


@pytest.mark.parametrize("pinned_mode", [None, Mode.AUTO])
def test_hook_imports_no_slow_module(policy, host, pinned_mode):
    python, *arguments = build_hook_command(hosts.load_host(host), mode=pinned_mode).argv
    payloads = [
        build_prompt_payload(host, policy.project, "Fix the test, but don't push."),
        build_shell_payload(host, policy.project, "git status && cat notes.txt | grep -c word; touch asked"),
        build_shell_payload(host, policy.project, "npm test", result="ok"),
    ]
    for payload in payloads:
        trace = run_hook(policy, host, payload, [python, "-X", "importtime", *arguments]).stderr.decode()
        modules = {line.rpartition("|")[2].strip() for line in trace.splitlines()[1:]}
        packages = {module.partition(".")[0] for module in modules}
        assert packages - sys.stdlib_module_names == {"sayso"}
        assert not packages & SLOW_MODULES
        assert not modules & {
            "sayso.cli",
            "sayso.analysis",
            "sayso.hosts.installation.config_files",
            "sayso.settings.saving",
        }
