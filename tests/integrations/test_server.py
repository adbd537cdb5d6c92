"""`sayso serve`, over real sockets on a free loopback port."""

import contextlib
import json
import re
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import pytest

from sayso import Gate
from sayso.integrations.server import app
from sayso.integrations.server.sessions import SessionPool
from sayso.locations import Locations
from sayso.session.store import DirectoryStore
from tests.support import hooks
from tests.support.claude_cli import Service, run_claude
from tests.support.mock_model import Call

PUSH = "git push origin HEAD:topic"


class Client:
    def __init__(self, port, token="made-up"):
        self.port, self.token = port, token

    def send_request(self, path, body, method="POST", **headers):
        """Return the status and the JSON reply. Bytes and iterators are sent unencoded."""
        data = json.dumps(body) if isinstance(body, dict | list) else body
        with contextlib.closing(HTTPConnection(app.ADDRESS, self.port, timeout=120)) as connection:
            connection.request(method, path, data, {"Authorization": f"Bearer {self.token}"} | headers)
            response = connection.getresponse()
            return response.status, json.load(response)

    def post_action(self, action, **fields):
        status, reply = self.send_request(f"/v1/{action}", fields)
        assert status == 200, reply
        return reply

    def get_verdict(self, command, **fields):
        return self.post_action("check", tool="Bash", input={"command": command}, **fields)["verdict"]

    def post_hook(self, payload, query="", **headers):
        status, reply = self.send_request("/hooks/claude" + query, payload, **headers)
        assert status == 200
        return hooks.read_reply("claude", reply)


@pytest.fixture
def start_server(fixture):
    """Starts a server in this process, and returns its client."""
    fixture.write_settings("user", allow=["Bash(make *)"], ask=["Bash(npm publish)"], deny=["Bash(shred *)"])
    with contextlib.ExitStack() as stack:

        def start_server(max_session_count=100, timeout=100, gate_factory=Gate):
            listener = app.open_listener(0)
            sessions = SessionPool(max_session_count, timeout)
            server = app.make_server(
                app.create_app("made-up", str(fixture.project), sessions, gate_factory=gate_factory)
            )
            client = Client(listener.getsockname()[1])
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return client

        yield start_server


@pytest.fixture
def client(start_server):
    return start_server()


def test_check_returns_and_logs_gate_decision(client, fixture, read_audit_log):
    for command in ("make a", "npm publish", "sudo shred x", "echo \ud800"):
        expected = Gate(fixture.project).check("Bash", {"command": command}).as_dict()
        assert client.post_action("check", tool="Bash", input={"command": command}, session="s") == expected
    assert [(entry["host"], entry["session"], entry["verdict"]) for entry in read_audit_log()][:3] == [
        ("http", "s", verdict) for verdict in ("allow", "ask", "deny")
    ]


def test_unknown_route_or_method_returns_deny(client):
    replies = [client.send_request("/v2/check", {}), client.send_request("/v1/check", None, "GET")]
    assert [(status, reply["verdict"]) for status, reply in replies] == [(404, "deny"), (405, "deny")]


def test_mode_applies_to_one_request(client):
    for fields in ({}, {"session": "s"}):
        assert client.get_verdict("npm ci", mode="bypassPermissions", **fields) == "allow"
        assert client.get_verdict("npm ci", **fields) == "ask"


def test_settings_edit_applies_to_next_call(client, fixture):
    assert client.get_verdict("make a", session="s") == "allow"
    fixture.write_settings(deny=["Bash(make *)"])
    assert client.get_verdict("make a", session="s") == "deny"


def test_session_keeps_initial_project(start_server, fixture):
    fixture.write({"{outside}/.claude/settings.json": json.dumps({"permissions": {"deny": ["Bash(make *)"]}})})
    client = start_server(max_session_count=1)
    assert client.get_verdict("make a", session="s", project=str(fixture.outside)) == "deny"
    assert client.get_verdict("make a", session="other") == "allow"
    assert client.get_verdict("make a", session="s") == "deny"
    assert client.send_request("/v1/prompt", {"session": "s", "text": "Go.", "project": str(fixture.project)})[0] == 409


def test_restriction_survives_eviction_and_restart(start_server, fixture):
    fixture.commit()
    client = start_server(max_session_count=2)
    client.post_action("prompt", session="strict", text="Fix the test, but don't push.")
    assert {client.get_verdict(PUSH, session=f"s{number}", mode="auto") for number in range(5)} == {"allow"}
    assert client.send_request("/v1/health", None, "GET") == (200, {"service": "sayso", "sessions": 2})
    assert client.get_verdict(PUSH, session="strict", mode="auto") == "deny"
    assert start_server().get_verdict(PUSH, session="strict", mode="auto") == "deny"


def test_concurrent_sessions_have_separate_state(start_server, fixture):
    fixture.commit()
    client, barrier = start_server(max_session_count=50), threading.Barrier(50)

    def run_session(number):
        """Only the session that created a file may remove it without a prompt."""
        session_fields = {"session": f"s{number}", "mode": "acceptEdits"}
        call = {"tool": "Write", "input": {"file_path": f"f{number}", "content": "x"}}
        client.post_action("check", **call, **session_fields)
        fixture.write({f"f{number}": "x"})
        client.post_action("result", **call, **session_fields)
        barrier.wait(120)
        return [client.get_verdict(f"rm f{other % 50}", **session_fields) for other in (number, number + 1) * 3]

    with ThreadPoolExecutor(50) as threads:
        assert list(threads.map(run_session, range(50))) == [["allow", "ask"] * 3] * 50


@pytest.fixture
def blocking_gate_class():
    """A Gate subclass whose check of the command `stall` blocks until `released` is set."""

    class BlockingGate(Gate):
        entered, released = threading.Semaphore(0), threading.Event()

        def check(self, tool, input, cwd=None):
            if input == {"command": "stall"}:
                self.entered.release()
                self.released.wait(120)
            return super().check(tool, input, cwd)

    yield BlockingGate
    BlockingGate.released.set()


def test_slow_decision_blocks_only_its_session_and_is_not_evicted(start_server, blocking_gate_class):
    client = start_server(max_session_count=2, gate_factory=blocking_gate_class)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(client.get_verdict, "stall", session="a")
        assert blocking_gate_class.entered.acquire(timeout=120)
        assert client.get_verdict("make a", session="b") == "allow"
        second = threads.submit(client.get_verdict, "stall", session="c")
        assert blocking_gate_class.entered.acquire(timeout=120)
        status, reply = client.send_request("/v1/check", {"tool": "Bash", "input": {"command": "ls"}, "session": "d"})
        blocking_gate_class.released.set()
    assert (status, reply["verdict"], first.result(), second.result()) == (503, "deny", "ask", "ask")


def test_hook_timeout_fails_closed(start_server, blocking_gate_class, fixture):
    client = start_server(timeout=0.05, gate_factory=blocking_gate_class)
    verdict, reason = client.post_hook(hooks.build_shell_payload("claude", fixture.project, "stall"))
    assert verdict == "ask" and "0.05 seconds" in reason


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Basic made-up"}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Host": "localhost.example.com"}, 403),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Length": str(app.MAX_BODY_BYTES + 1)}, 413),
    ],
)
def test_request_with_invalid_header_is_rejected(client, fixture, headers, status):
    actual_status, reply = client.send_request("/v1/check", {"tool": "Bash", "input": {"command": "ls"}}, **headers)
    assert (actual_status, reply["verdict"]) == (status, "deny")
    assert client.post_hook(hooks.build_shell_payload("claude", fixture.project, "ls"), **headers)[0] == "deny"


def test_chunked_body_over_limit_is_rejected(client, monkeypatch):
    monkeypatch.setattr(app, "MAX_BODY_BYTES", 1000)
    assert client.send_request("/v1/check", iter([b" " * 600] * 2))[0] == 413


@pytest.mark.parametrize(
    ("body", "error_text"),
    [
        (b"", "not JSON"),
        (b'{"tool": "\xff"}', "not JSON"),
        (b"[" * 100_000, "not JSON"),
        ([], "not a JSON object"),
        ({"tool": "Bash"}, "`input` is missing"),
        ({"tool": "Bash", "input": "ls"}, "`input` must be an object"),
        ({"tool": "Bash", "input": {}, "session_id": "s"}, "no field `session_id`"),
        ({"tool": "Bash", "input": {}, "session": ""}, "`session` must have"),
        ({"tool": "Bash", "input": {}, "mode": "yolo"}, "no mode `yolo`"),
        ({"tool": "Bash", "input": {}, "project": "here"}, "absolute path"),
        ({"tool": "Bash", "input": {}, "project": "{outside}/gone"}, "not a directory"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_request_returns_400_with_reason(client, fixture, body, error_text):
    body = body if isinstance(body, bytes) else fixture.expand_placeholders(body)
    status, reply = client.send_request("/v1/check", body)
    assert (status, reply["verdict"]) == (400, "deny") and error_text in reply["reason"]
    assert client.post_hook(body)[0] == "deny"


def test_prompt_storage_failure_returns_503(client, fixture):
    fixture.write({"{home}/.local/state/sayso/sessions": "in the way"})
    status, reply = client.send_request("/v1/prompt", {"session": "s", "text": "Don't push."})
    assert status == 503 and "cannot be kept" in reply["reason"]


def test_http_hook_matches_command_hook(client, fixture):
    for command in ("make a", "npm publish", "shred x", "npm ci"):
        payload = hooks.build_shell_payload("claude", fixture.project, command)
        assert client.post_hook(payload) == hooks.send_payload(fixture, "claude", payload)
    assert client.post_hook(payload, "?mode=dontAsk")[0] == "deny"
    assert client.post_hook(payload)[0] is None
    assert "no mode" in client.post_hook(payload, "?mode=yolo")[1]


def test_http_hook_finds_project_after_directory_change(start_server, fixture, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(fixture.outside))  # the server's, not the session's
    fixture.write_settings(deny=["Bash(make *)"])
    fixture.write({"vendor/lib/.git": {"dir": True}})
    moved = hooks.build_shell_payload("claude", fixture.project / "vendor/lib", "make a")
    start_server().post_hook(hooks.build_prompt_payload("claude", fixture.project, "Go."))
    assert start_server().post_hook(moved)[0] == "deny"
    transcript = f"{fixture.home}/.claude/projects/{re.sub(r'[/_.]', '-', str(fixture.project))}/new.jsonl"
    assert start_server().post_hook(moved | {"session_id": "new", "transcript_path": transcript})[0] == "deny"


def test_serve_command_applies_flags_and_reports_port_conflict(fixture):
    argv = [sys.executable, "-m", "sayso", "serve", "--port", "0", "--mode", "dontAsk", "--allowedTools", "Bash(make)"]
    with subprocess.Popen(argv, cwd=fixture.project, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = server.stdout.readline().removeprefix("Listening on http://127.0.0.1:").strip()
            token = Path(server.stdout.readline().removeprefix("Token: ").strip())
            client = Client(int(port), token.read_text().strip())
            assert [client.get_verdict(command) for command in ("make", "npm ci")] == ["allow", "deny"]
            assert stat.S_IMODE(token.stat().st_mode) == 0o600
            second = hooks.run_sayso(fixture, "serve", "--port", port)
            assert second.exit_code == 1 and f"Port {port} cannot be used" in second.output
        finally:
            server.terminate()


def test_real_cli_uses_http_hook(fixture):
    # Claude Code misses these spellings of the restricted commands, so only the hook can block them.
    fixture.write_settings(
        allow=["Bash(touch *)", "Bash(bash *)"], ask=["Bash(touch asked)"], deny=["Bash(touch denied)"]
    )
    hooks.install_for_host(fixture, "claude", "--server")
    calls = [Call("Bash", {"command": f"bash -lc 'touch {name}'"}) for name in ("allowed", "asked", "denied")]
    outcomes = run_claude(fixture, calls, service=Service([sys.executable, "-m", "sayso", "serve"], 7411))
    assert [outcome.verdict for outcome in outcomes] == ["allow", "ask", "deny"]
    assert "sayso" in outcomes[2].result
    assert {path.name for path in fixture.project.iterdir()} == {".claude", "allowed"}


@pytest.mark.parametrize(("succeeded", "expected"), [(True, "passed"), (False, "failed"), (None, "unknown")])
def test_result_passes_status_to_gate(client, succeeded, expected):
    client.post_action("result", session="job", tool="Bash", input={"command": "pytest"}, succeeded=succeeded)
    assert DirectoryStore(Locations(), "job").get_record("tests") == expected
