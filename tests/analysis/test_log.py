import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sayso.session import audit


@pytest.fixture
def log_command(fixture):
    fixture.write_settings(deny=["Bash(git push *)"])
    gate = fixture.create_gate()

    def record_command(command, project=gate.project, cwd=None):
        decision = gate.check("Bash", {"command": command}, cwd)
        audit.record_decision(decision, host="claude", session_id="s1", project=project, locations=gate.locations)

    record_command("ls")
    record_command("git push")
    record_command("make", project=str(fixture.outside))
    return record_command


@pytest.mark.parametrize(
    ("flags", "expected_commands"),
    [
        ([], ["ls", "git push"]),
        (["--all"], ["ls", "git push", "make"]),
        (["--verdict", "deny"], ["git push"]),
        (["--grep", "PUSH", "--since", "1h", "--tool", "bash", "--host", "claude", "--session", "s"], ["git push"]),
        (["--since", "2200-01-01"], []),
        (["--all", "-n", "1"], ["make"]),
    ],
)
def test_log_filters_select_entries(log_command, run_cli, flags, expected_commands):
    lines = run_cli("log", "--json", *flags).output.splitlines()
    assert [json.loads(line)["input"]["command"] for line in lines] == expected_commands


def test_log_show_entry_includes_rule(log_command, run_cli):
    entry_id = run_cli("log").output.splitlines()[1].split()[0]
    assert "Rule      Bash(git push *) (.claude/settings.json:4)" in run_cli("log", "show", entry_id).output
    assert run_cli("log", "show", "nothing").exit_code == 1


def test_log_escape_sequences_are_escaped(log_command, run_cli):
    log_command("echo \x1b]0;title\x07 \u202e")
    for args in ([], ["show"], ["case"]):
        assert run_cli("log", *args, color=True).output.isascii()
        assert "\x1b]" not in run_cli("log", *args, color=True).output


def test_log_case_fails_until_policy_is_fixed(fixture, log_command, run_cli):
    log_command(f"make test \\\n  API_TOKEN=hunter2 -f {fixture.project}/Makefile", cwd="src")
    case = run_cli("log", "case", "--expect", "allow").output
    assert "hunter2" not in case
    assert str(fixture.project) not in case
    assert "[manual]\ncwd: src\nallow Bash {" in case
    fixture.write({"t": case})
    assert run_cli("test", "t").exit_code == 1
    fixture.write_settings(allow=["Bash(make test *)"])
    assert run_cli("test", "t").exit_code == 0


def test_log_follow_prints_new_entries(fixture, log_command):
    command = [sys.executable, "-m", "sayso", "log", "--follow", "-n", "1"]
    with subprocess.Popen(command, cwd=fixture.project, stdout=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        first_line = process.stdout.readline()
        log_command("pwd")
        second_line = process.stdout.readline()
        watchdog.cancel()
        process.kill()
    assert first_line.endswith("git push\n")
    assert second_line.endswith("pwd\n")


@pytest.fixture
def collector(monkeypatch):
    """Yield a loopback collector that replies with its `status`, and appends accepted records to its `records`."""
    service = pytest.importorskip("opentelemetry.proto.collector.logs.v1.logs_service_pb2")
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = service.ExportLogsServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200 and self.path == "/v1/logs":
                for record in request.resource_logs[0].scope_logs[0].log_records:
                    server.records.append({pair.key: pair.value.string_value for pair in record.attributes})
            self.send_response(server.status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.records = 200, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_log_export_after_rejection_sends_each_entry_once(log_command, run_cli, collector):
    export_arguments = ("log", "export", "--endpoint", f"http://127.0.0.1:{collector.server_port}")
    assert run_cli(*export_arguments).output == "Sent 3 entries.\n"
    assert collector.records[1]["sayso.rule"] == "Bash(git push *)"
    log_command("echo \ud800")
    collector.status = 400
    assert run_cli(*export_arguments).exit_code == 1
    collector.status = 200
    assert [run_cli(*export_arguments).output for _ in range(2)] == ["Sent 1 entry.\n", "Sent 0 entries.\n"]
    assert [record["sayso.call"] for record in collector.records] == ["ls", "git push", "make", "echo \\ud800"]
