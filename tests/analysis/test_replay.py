import html
import json
import re
import shutil
import subprocess

import pytest

from sayso.analysis.call_syntax import ShortCall
from sayso.analysis.replaying import runner, statistics, transcripts
from sayso.model import Mode
from tests.support import cases

MARKUP = "frob '</code></table><script>document.title=\"taken\"</script><img src=x onerror=alert(1)>\x1b[2J'"
COMMANDS = [
    *("ls", "npm test", "git push", "touch a", MARKUP, "API_TOKEN=hunter2 frob"),
    *("go test ./a", "go test ./b", "go test ./c | tail", "rm -r build", "rm -r build"),
]


def format_record(record_type, content, cwd, **extra_fields):
    return json.dumps({"type": record_type, "cwd": str(cwd), "message": {"content": content}, **extra_fields}) + "\n"


def format_call_record(command, cwd, day=1):
    block = {"type": "tool_use", "name": "Bash", "input": {"command": command}}
    return format_record("assistant", [block], cwd, timestamp=f"2027-01-{day:02}T10:00:00Z")


@pytest.fixture
def transcript_directory(fixture):
    fixture.write_settings(allow=["Bash(npm test *)", "Bash(tox *)"], deny=["Bash(git push *)"])
    directory = fixture.home / ".claude/projects" / re.sub(r"\W|_", "-", str(fixture.project))
    directory.mkdir(parents=True)
    lines = [format_call_record(command, fixture.project, day) for day, command in enumerate(COMMANDS, 1)]
    other_lines = [
        '{"type": "attachment"}\n',
        "[1]\n",
        '{"type": "assistant", "message": 7}\n',
        "\n",
        '{"type": "assis',
    ]
    (directory / "a.jsonl").write_text("".join(lines + other_lines))
    return directory


def test_replay_json_report_has_counts_and_suggestions(transcript_directory, run_cli):
    report = json.loads(run_cli("replay", "--json").output)
    assert (report["calls"], report["skipped_lines"]) == (11, 3)
    assert report["modes"]["default"] == {"allow": 2, "ask": 8, "deny": 1}
    assert report["modes"]["dontAsk"] == {"allow": 2, "ask": 0, "deny": 9}
    assert report["modes"]["bypassPermissions"] == {"allow": 10, "ask": 0, "deny": 1}
    assert [usage["rule"] for usage in report["unused_rules"]] == ["Bash(tox *)"]
    assert report["suggestions"] == [{"rules": ["Bash(go test *)"], "saves": 3}]
    assert [row["subject"] for row in report["rows"] if row["verdict"] == "deny"] == ["git push"]


def test_replay_terminal_output_is_escaped_and_masked(transcript_directory, run_cli):
    output = run_cli("replay").output
    assert "sayso rules add allow 'Bash(go test *)'" in output
    assert "\x1b" not in output
    assert "hunter2" not in output


def test_replay_settings_flag_changes_counts(transcript_directory, run_cli):
    result = run_cli("replay", "--json", "--settings", '{"permissions": {"allow": ["Bash(go test *)"]}}')
    assert json.loads(result.output)["modes"]["default"]["ask"] == 5


def test_replay_without_transcripts_reports_error(run_cli):
    assert "no transcripts" in run_cli("replay").output


def test_replay_session_from_other_directory_is_relocated_with_prompts(fixture, run_cli):
    lines = [
        format_call_record(command, "/old/app") for command in ("cat /old/app/a", "cat /old/apple", "git commit -m x")
    ]
    fixture.write({"a.jsonl": format_record("user", "Look around, but don't commit", "/old/app") + "".join(lines)})
    modes = json.loads(run_cli("replay", "a.jsonl", "--json").output)["modes"]
    assert (modes["default"]["allow"], modes["auto"]["deny"]) == (1, 1)


def test_replay_parallel_chunks_count_each_call_once(transcript_directory, run_cli, monkeypatch):
    serial_report = json.loads(run_cli("replay", "--json").output)
    monkeypatch.setattr(transcripts, "MAX_CHUNK_BYTES", 97)
    monkeypatch.setattr(runner, "MIN_PARALLEL_BYTES", 0)
    parallel_report = json.loads(run_cli("replay", "--json", "--jobs", "2").output)
    for key in ("calls", "skipped_lines", "tools", "days", "suggestions", "unused_rules"):
        assert parallel_report[key] == serial_report[key]


def test_replay_overlong_line_is_skipped(fixture, run_cli, monkeypatch):
    monkeypatch.setattr(transcripts, "MAX_LINE_BYTES", 500)
    fixture.write(
        {"a.jsonl": "".join(format_call_record(text, fixture.project) for text in ("ls", "ls " + "a" * 2000, "pwd"))}
    )
    report = json.loads(run_cli("replay", "a.jsonl", "--json").output)
    assert (report["calls"], report["skipped_lines"]) == (2, 1)


def test_replay_over_row_limit_keeps_exact_totals(fixture, run_cli, monkeypatch):
    monkeypatch.setattr(statistics, "MAX_ROW_COUNTS", statistics.MAX_ROW_COUNTS | {"allow": 5})
    fixture.write(
        {"a.jsonl": "".join(format_call_record(f"ls {max(number, 9)}", fixture.project) for number in range(50))}
    )
    report = json.loads(run_cli("replay", "a.jsonl", "--json").output)
    assert (report["calls"], len(report["rows"]), report["rows"][0]["count"]) == (50, 5, 10)


def test_compute_mode_verdicts_matches_gate(fixture):
    fixture.write({"src/a.py": "", ".env": ""})
    fixture.write_settings(allow=["Bash(npm *)"], ask=["Bash(git push *)"], deny=["Read(.env)"])
    gate = fixture.create_gate()
    for case in cases.load_cases("conformance")[::3]:
        call = ShortCall(case["tool"], fixture.expand_placeholders(case["input"]))
        decision = gate.preview(*call)
        verdicts = runner.compute_mode_verdicts(gate, transcripts.ToolUse(call, gate.project, ""), decision, decision)
        assert verdicts == {mode: gate.preview(*call, mode=mode).verdict for mode in Mode}, call


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_replay_html_report_in_browser_filters_and_escapes(fixture, transcript_directory, run_cli):
    page = fixture.outside / "replay.html"
    run_cli("replay", "--html", page)
    assert not re.search(r"hunter2|<(link|img|iframe)|<script src|url\(", page.read_text())
    browser_command = [
        "chromium",
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        f"--user-data-dir={fixture.outside}/profile",
    ]
    offline_flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    url = f"{page.as_uri()}#verdict=ask&text=SCRIPT+frob"
    dom = subprocess.run(
        [*browser_command, *offline_flags, "--dump-dom", url], capture_output=True, text=True, timeout=120
    ).stdout
    assert "<title>sayso replay" in dom
    assert "prompted on 8 of 11 calls" in dom
    assert ">1 of 10 rows<" in dom
    [visible_call] = re.findall(r'<tr data-verdict="\w+" data-tool="\w+">.*?<code>(.*?)</code>', dom)
    assert html.unescape(visible_call) == MARKUP.replace("\x1b", "\\x1b")


@pytest.mark.parametrize("cwd", ["/a\0b", "/a\ud800"])
def test_replay_invalid_cwd_does_not_abort(transcript_directory, run_cli, fixture, cwd):
    block = {"type": "tool_use", "name": "Frob\ud800", "input": {}}
    (transcript_directory / "b.jsonl").write_text(
        format_call_record("ls", cwd) + format_record("assistant", [block], cwd)
    )
    assert "Replayed 13 calls" in run_cli("replay", "--html", "page.html").output
    assert "Frob\\ud800" in (fixture.project / "page.html").read_text()
