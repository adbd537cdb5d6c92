import json

import pytest
from typer.testing import CliRunner

from sayso.cli.app import COMMANDS, app


@pytest.fixture
def run_cli(fixture, monkeypatch):
    monkeypatch.chdir(fixture.project)
    fixture.write_settings(allow=["Bash(git *)"], deny=["Bash(git push *)"])
    return lambda *args, **options: CliRunner().invoke(app, args, **options)


@pytest.mark.parametrize(
    ("args", "expected_status"),
    [
        (["ls"], 0),
        (["make"], 3),
        (["git push"], 4),
        (["make", "--allowedTools", "Read,Bash(make *)"], 0),
        (["ls", "--disallowedTools", "Bash(ls *)"], 4),
        (["touch a", "--permission-mode", "acceptEdits"], 0),
        (["ls ../outside", "--add-dir", "../outside"], 0),
        (["ls", "--settings", '{"permissions": {"ask": ["Bash"]}}'], 3),
        (["--tool", "Read", "--input", '{"file_path": "a"}'], 0),
        ([], 2),
        (["ls", "--mode", "sometimes"], 2),
        (["--input", "[1"], 2),
    ],
)
def test_check_arguments_give_expected_exit_status(args, expected_status, run_cli):
    assert run_cli("check", *args).exit_code == expected_status


def test_check_denied_call_shows_effects_rules_and_remedy(run_cli):
    run_cli("trust", "--yes")
    output = run_cli("check", "cat a && git push").output
    for line in (
        "reads a",
        "Rule       deny Bash(git push *) (.claude/settings.json:7)",
        "Overrode   allow Bash(git *)",
    ):
        assert line in output
    assert "To change  remove or narrow" in output


def test_check_json_output_has_verdict_rule_and_effects(run_cli):
    decision = json.loads(run_cli("check", "--json", "git push").output)
    assert (decision["verdict"], decision["findings"][0]["rule"]["line"]) == ("deny", 7)
    assert decision["parts"][0]["effects"][0]["act"] == "git.push"


def test_check_escape_sequences_are_escaped(run_cli):
    assert "\x1b[2J" not in run_cli("check", "foo '\x1b[2J' > '\x1b[2J'", color=True).output


def test_trust_lists_permissions_and_requires_confirmation(run_cli):
    assert "sayso trust" in run_cli("check", "git commit").output
    assert "allow  Bash(git *)" in run_cli("trust", input="n\n").output
    assert run_cli("check", "git commit").exit_code == 3
    run_cli("trust", input="y\n")
    assert run_cli("check", "git commit").exit_code == 0
    run_cli("trust", "--revoke")
    assert run_cli("check", "git commit").exit_code == 3


@pytest.mark.parametrize("command", COMMANDS)
def test_help_option_for_each_command_prints_usage(command, run_cli):
    result = run_cli(command, "--help")
    assert (result.exit_code, result.output[:6]) == (0, "Usage:")
