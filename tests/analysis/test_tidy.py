import json
import random

import pytest

from sayso.analysis import policies
from sayso.analysis.tidy import tidy_settings
from tests.support.policies import KINDS, build_policy, find_widening_by_brute_force, generate_policy

ORIGINAL_TEXT = """\
{
  "permissions": {
    "allow": [
      // building
      "Bash(make *)",
      "Bash(make test)",
      "Bash(done)",
      "Bash(API_KEY=hunter2 ./run)",
      "Write(src/**)",
      "Bash(make:*)"
    ],
    "deny": ["Bash(git push", "rm -rf /", "Read(.env)", "Read(./.env)"]
  },
  "model": "opus"
}
"""
EXPECTED_TEXT = """\
{
  "permissions": {
    "allow": [
      // building
      "Bash(make *)"
    ],
    "deny": ["Bash(git push", "rm -rf /", "Read(.env)"]
  },
  "model": "opus"
}
"""


def test_tidy_command_prints_diff_and_writes_only_with_flag(fixture, run_cli):
    fixture.write({"a.json": ORIGINAL_TEXT})
    output = run_cli("tidy", "a.json").output
    assert '-      "Bash(done)",' in output
    assert "Write Edit(src/**)" in output
    assert "hunter2" not in output
    assert (fixture.project / "a.json").read_text() == ORIGINAL_TEXT
    assert len(json.loads(run_cli("tidy", "a.json", "--write", "--json").output)["files"][0]["dropped"]) == 6
    assert (fixture.project / "a.json").read_text() == EXPECTED_TEXT
    assert run_cli("tidy", "a.json").output == "Nothing to drop.\n"


def test_tidy_command_invalid_file_is_named_and_unchanged(fixture, run_cli):
    invalid_text = ORIGINAL_TEXT.replace('test)",', 'test)"')
    fixture.write({".claude/settings.json": invalid_text})
    result = run_cli("tidy", "--write")
    assert result.exit_code == 2
    assert ".claude/settings.json:7" in result.output
    assert (fixture.project / ".claude/settings.json").read_text() == invalid_text


def test_tidy_deny_rule_covered_by_other_file_is_retained(fixture):
    for layer in ("project", "local"):
        fixture.write_settings(layer, allow=["Bash(make *)"], deny=["Read(.env)"])
    [result] = tidy_settings(fixture.create_gate().settings)
    assert (result.source.layer, json.loads(result.text)) == (
        "local",
        {"permissions": {"allow": [], "deny": ["Read(.env)"]}},
    )


def test_tidy_rule_covered_by_sayso_only_rule_is_retained(fixture):
    assert (
        tidy_settings(
            build_policy(fixture.project, deny=["Write(db/**)", "Edit(db/a)", "Bash(rm *", "Bash(rm -r *)"]).settings
        )
        == []
    )


@pytest.mark.parametrize("kind", KINDS)
def test_tidy_generated_policy_loosens_no_verdict(fixture, kind):
    dropped_count = 0
    for seed in range(12):
        old = build_policy(fixture.project, **generate_policy(random.Random(seed), kind, max_rule_count=5))
        for result in tidy_settings(old.settings):
            dropped_count += len(result.dropped)
            assert not find_widening_by_brute_force(
                old, policies.load_single_file(result.text, "new", fixture.project, "flag"), kind
            ), result.text
    assert dropped_count


def test_tidy_command_secret_between_escaped_quotes_is_masked(fixture, run_cli):
    fixture.write({"a.json": json.dumps({"permissions": {"allow": ['Bash(curl -u "bob:hunter2" x)']}}, indent=2)})
    output = run_cli("tidy", "a.json").output
    assert r'"Bash(curl -u \"bob:[secret]\" x)"' in output
    assert "hunter2" not in output


def test_tidy_command_lone_carriage_return_is_reported(fixture, run_cli):
    (fixture.project / "a.json").write_bytes(b'{"permissions": {"allow": ["Bash(done)", // why\r"Bash(make)"]}}')
    result = run_cli("tidy", "a.json", "--write")
    assert result.exit_code == 2
    assert result.output.startswith("a.json:1: a line ends in a lone carriage return")
