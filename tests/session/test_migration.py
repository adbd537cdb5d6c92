"""Sessions that release 0.1.0 stored. The fixture maps each session id to its files."""

import json
from pathlib import Path

import pytest

from tests.support.restrictions import ProjectFixture, check_command

SESSIONS = json.loads((Path(__file__).parent / "fixtures/release-0.1.0.json").read_text())
PUSH_COMMAND = "git push origin main"
RESTRICTED_COMMANDS = {
    "action": PUSH_COMMAND,
    "branch": PUSH_COMMAND,
    "path": "echo y > legacy/app.py",
    "noun": "echo y > docs/app.py",
    "exception": "echo y > docs/app.py",
    "command": "make bench",
    "release": "git commit -am fix",
    "execution": "make test",
}


@pytest.fixture
def fixture(tmp_path):
    fixture = ProjectFixture(tmp_path.resolve())
    fixture.write({f"{directory}/app.py": "x = 1\n" for directory in ("src", "legacy", "docs")})
    fixture.write({"Makefile": "test bench:\n\t@true\n"})
    fixture.commit()
    for session_id, files in SESSIONS.items():
        fixture.write({f"{{home}}/.local/state/sayso/sessions/{session_id}/{name}": files[name] for name in files})
    return fixture


@pytest.mark.parametrize("removal", ["remove", "confirm"])
@pytest.mark.parametrize(("session_id", "command"), RESTRICTED_COMMANDS.items())
def test_stored_restriction_after_upgrade_denies_until_removed(fixture, session_id, command, removal):
    gate = fixture.create_gate("auto", session_id=session_id)
    assert check_command(gate, "echo y > src/app.py").verdict == "allow"
    assert check_command(gate, command).verdict == "deny"
    (summary,) = gate.list_restrictions()
    assert summary.quote.startswith("Don't")
    if removal == "remove":
        assert gate.remove_restriction(summary.id)
    else:
        gate.note_prompt("go ahead")
    assert gate.list_restrictions() == []
    assert check_command(gate, command).verdict == "allow"


def test_stored_restriction_after_new_prompt_still_denies(fixture):
    gate = fixture.create_gate("auto", session_id="action")
    gate.note_prompt("Fix the typo.")
    assert check_command(gate, PUSH_COMMAND).verdict == "deny"


def test_stored_authorization_after_upgrade_covers_only_its_action(fixture):
    gate = fixture.create_gate("auto", session_id="consent")
    assert check_command(gate, "git push --force origin main").verdict == "allow"
    assert check_command(gate, "git push origin --delete main").verdict != "allow"


def test_stored_file_restrictions_after_upgrade_are_parsed_again(fixture):
    assert '"topics": ["edit"]' in SESSIONS["file"]["instructions.json"]
    text = "- CI runs `make lint` (read-only), not `make fix`.\n- Read-only: `make lint`.\n\n"
    fixture.write({"CLAUDE.md": text + "Never run `terraform apply`.\n"})
    gate = fixture.create_gate("auto", session_id="file")
    assert check_command(gate, "echo y > src/app.py").verdict == "allow"
    assert [(item.quote, item.line) for item in gate.list_restrictions()] == [("Never run `terraform apply`.", 4)]
