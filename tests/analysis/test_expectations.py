import json
import re
from pathlib import Path

import pytest

from sayso.analysis.call_syntax import ShortCall

EXPECTATIONS_TEXT = """\
# What we rely on
allow npm test -- -u
deny  git -C . push
DENY: Read(.env)
ask|deny WebFetch(https://example.com/)
ask   mcp__github__create_issue {"title": "x"}
ask   Bash {"command": "ls\\nmake"}
allow cat {project}/README.md

[acceptEdits]
cwd: src
allow Edit(app.py)
ask   Edit(../../outside/a)
"""


@pytest.fixture(autouse=True)
def project_rules(fixture):
    fixture.write_settings(allow=["Bash(npm test *)"], deny=["Bash(git push *)", "Read(.env)"])


@pytest.mark.parametrize(
    "data",
    [
        EXPECTATIONS_TEXT.encode(),
        EXPECTATIONS_TEXT.replace("\n", " \r\n").encode("utf-8-sig"),
        EXPECTATIONS_TEXT.replace("\n", "\r").encode("utf-16"),
    ],
)
def test_policy_test_any_encoding_and_line_ending_passes(fixture, run_cli, data):
    (fixture.project / ".claude/policy.test").write_bytes(data)
    result = run_cli("test")
    assert (result.exit_code, result.output) == (0, "9 expectations passed.\n")


def test_policy_test_failed_expectation_is_explained(fixture, run_cli):
    fixture.write({"t": "allow ls\nallow git push\nask Read"})
    result = run_cli("test", "t")
    assert result.exit_code == 1
    assert "t:2: git push\n      expected allow, got deny" in result.output
    assert "Bash(git push *)" in result.output
    assert [case["passed"] for case in json.loads(run_cli("test", "t", "--json").output)["cases"]] == [
        True,
        False,
        False,
    ]


def test_policy_test_user_prompt_applies_until_next_section(fixture, run_cli):
    fixture.write_settings(allow=["Bash(git commit *)"])
    fixture.write({"t": "[auto]\nuser: Fix it, but don't commit\ndeny git commit -m x\n[auto]\nallow git commit -m x"})
    assert run_cli("test", "t").exit_code == 0


def test_policy_test_shared_flag_omits_user_settings(fixture, run_cli):
    fixture.write_settings("user", allow=["Bash(make *)"])
    fixture.write({"t": "ask make"})
    assert [run_cli("test", "t", *flags).exit_code for flags in ([], ["--shared"])] == [1, 0]


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("alow ls", "t:2: expected allow"),
        ("[sometimes]", "t:2: there is no mode"),
        ('deny Read {"file_path": }', "t:2: the input of Read"),
        ("deny Raed(.env)", "t:2: Raed has no main field"),
        ("deny Read(.env) # why", "t:2: write this call as Read(...)"),
        ("deny git push \u2014force", "t:2: the typographic U+2014"),
        ("", "no expectations"),
    ],
)
def test_policy_test_invalid_line_is_usage_error(fixture, run_cli, line, expected_message):
    fixture.write({"t": f"# first\n{line}"})
    result = run_cli("test", "t")
    assert result.exit_code == 2
    assert expected_message in result.output


@pytest.mark.parametrize(
    "command", ["ls", "Read(a)", "WebSearch", " ls", "a\nb", "f() { ls; }", 'echo {"a": 1}', "\ud800"]
)
def test_short_call_text_round_trips(command):
    call = ShortCall.from_subject("Bash", command)
    assert ShortCall.from_text(str(call)) == call


def test_documented_example_with_starter_policy_passes(fixture, run_cli):
    documentation = (Path(__file__).parents[2] / "docs/policy-tools.md").read_text()
    fixture.write(
        {"package.json": "{}", "t": re.search(r"```text\n(# \.claude/policy\.test.*?)```", documentation, re.DOTALL)[1]}
    )
    fixture.write_settings()
    run_cli("init", "--yes")
    result = run_cli("test", "t")
    assert result.exit_code == 0, result.output
