import json
import multiprocessing
import os
import subprocess
import sys

import pytest

from sayso.session import audit
from sayso.session.audit_reader import LogReader
from sayso.session.store import SessionError


@pytest.fixture
def gate(fixture):
    fixture.write_settings(deny=["Bash(git push *)"])
    return fixture.create_gate()


def log_call(gate, tool="Bash", **tool_input):
    audit.record_decision(
        gate.check(tool, tool_input), host="claude", session_id="s1", project=gate.project, locations=gate.locations
    )


def read_entries(gate):
    return list(LogReader(gate.locations).iter_entries())


def write_audit_options(fixture, **values):
    fixture.write({"{home}/.config/sayso/options.json": json.dumps({"audit": values})})


def test_record_decision_denied_call_logs_verdict_and_rule(gate):
    log_call(gate, command="ls && git push", description="private words", timeout=5)
    [entry] = read_entries(gate)
    assert (entry["format"], entry["verdict"], entry["basis"], entry["session"]) == (1, "deny", "rule", "s1")
    assert entry["input"] == {"command": "ls && git push", "timeout": 5}
    rule = {"rule": "Bash(git push *)", "source": ".claude/settings.json:4"}
    assert entry["findings"][0] == {"ground": "deny-rule", "verdict": "deny", "part": "git push", **rule}
    assert os.stat(audit.get_log_paths(gate.locations)[1]).st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("tool", "tool_input"),
    [
        ("Write", {"file_path": "a", "content": "Hunter2"}),
        ("Bash", {"command": r'bash -c "curl -u \"bob:Hunter2\" x"'}),
        ("Edit", {"file_path": "a", "old_string": "Hunter2", "new_string": "Hunter2"}),
        ("mcp__s__put", {"body": "Hunter2", "nested": {"a": "Hunter2"}}),
        ("Bash", {"command": "cat > a <<'EOF' && ls\nHunter2\nEOF\nls"}),
        ("Bash", {"command": "tee a <<-END\n\tHunter2 $X\n\tEND"}),
        ("Bash", {"command": "curl https://me:Hunter2@example.com/"}),
        ("Bash", {"command": f"deploy {'a' * 70} https://me:Hunter2Hunter2Hunter2@example.com/"}),
        ("WebFetch", {"url": "https://example.com/?api_key=Hunter2"}),
    ],
)
def test_record_decision_secret_or_file_content_is_omitted(gate, tool, tool_input):
    log_call(gate, tool, **tool_input)
    [entry] = read_entries(gate)
    assert "Hunt" not in json.dumps(entry)


@pytest.fixture
def failing_gate(fixture, monkeypatch):
    """A gate with a stored session, in which recording a result raises an error."""

    def raise_error(*_):
        raise SessionError("No space left on device")

    monkeypatch.setattr("sayso.gate.derive_result_updates", raise_error)
    return fixture.create_gate(session_id="s1")


def test_note_result_on_error_logs_failure_without_answer(failing_gate):
    failing_gate.note_result("Bash", {"command": "API_TOKEN=Hunter2 make"}, "private output")
    [entry] = read_entries(failing_gate)
    assert (entry["host"], entry["session"], entry["answer"], entry["basis"]) == ("gate", "s1", "error", "failure")
    assert entry["input"] == {"command": "API_TOKEN=[secret] make"}
    assert entry["reason"] == "The result of the call was not recorded (SessionError('No space left on device'))."
    assert "private output" not in json.dumps(entry)


def test_note_result_successful_or_with_invalid_input_logs_nothing(fixture):
    gate = fixture.create_gate(session_id="s1")
    gate.note_result("Bash", {"command": "ls"})
    gate.note_result("Bash", None)
    assert not read_entries(gate)


def test_log_show_result_error_prints_cause(failing_gate):
    failing_gate.note_result("Bash", {"command": "make"})
    output = subprocess.check_output([sys.executable, "-m", "sayso", "log", "show"], text=True)
    assert output.startswith("error The result of the call was not recorded (SessionError('No space left on device')).")
    assert subprocess.run([sys.executable, "-m", "sayso", "log", "case"], capture_output=True).returncode == 1


def test_record_decision_large_call_is_truncated(gate):
    log_call(gate, command="make " + "é" * 500_000)
    [entry] = read_entries(gate)
    assert entry["partial"]
    assert len(json.dumps(entry)) < 40_000


def test_record_decision_audit_disabled_writes_nothing(fixture, gate):
    write_audit_options(fixture, enabled=False)
    log_call(gate, command="ls")
    assert not read_entries(gate)


def test_record_decision_unwritable_state_directory_does_not_raise(fixture, gate):
    fixture.write({"{home}/.local": "a file"})
    log_call(gate, command="ls")
    assert (fixture.home / ".local").read_text() == "a file"


def test_log_reader_across_rotations_reads_every_entry_of_bounded_log(fixture, gate):
    write_audit_options(fixture, max_bytes=8000)
    reader, commands = LogReader(gate.locations), []
    for index in range(100):
        log_call(gate, command=f"ls {index}")
        if index % 5 == 4:
            commands += (entry["input"]["command"] for entry in reader.iter_entries())
    assert commands == [f"ls {index}" for index in range(100)]
    assert sum(os.path.getsize(path) for path in audit.get_log_paths(gate.locations) if os.path.exists(path)) < 9000


def test_log_reader_truncated_or_invalid_lines_are_counted_and_skipped(gate):
    log_call(gate, command="ls 1")
    with open(audit.get_log_paths(gate.locations)[1], "ab") as file:
        file.write(b'[1]\n\xff\n{"format":2}\n{"format":1,"id":"to')
    log_call(gate, command="ls 2")
    reader = LogReader(gate.locations)
    assert [entry["input"]["command"] for entry in reader.iter_entries()] == ["ls 1", "ls 2"]
    assert reader.skipped_line_count == 4


def _log_large_calls(gate, writer_index):
    for index in range(25):
        log_call(gate, command=f"ls {writer_index}-{index} {'a' * 3000}")


def test_record_decision_concurrent_writers_lose_no_entry_on_rotation(fixture, gate):
    write_audit_options(fixture, max_bytes=2_400_000)
    writers = [
        multiprocessing.get_context("fork").Process(target=_log_large_calls, args=(gate, writer_index))
        for writer_index in range(20)
    ]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    reader = LogReader(gate.locations)
    assert len({entry["input"]["command"] for entry in reader.iter_entries()}) == 500
    assert os.path.exists(audit.get_log_paths(gate.locations)[0])
    assert reader.skipped_line_count == 0
