"""`sayso restrictions`, and the restrictions in `sayso doctor`."""

import json

import pytest
from typer.testing import CliRunner

from sayso import Gate
from sayso.cli.app import app
from sayso.session.summaries import RestrictionSummary
from tests.support.restrictions import check_command, create_project


@pytest.fixture
def fixture(tmp_path, monkeypatch):
    project_fixture = create_project(tmp_path)
    monkeypatch.chdir(project_fixture.project)
    return project_fixture


def run_cli(*arguments):
    return CliRunner().invoke(app, arguments)


def test_list_shows_recent_sessions_or_selected_session(fixture):
    first_id = fixture.create_gate(session_id="first").add_restriction("Bash(git tag *)", "Bash(git tag)")
    second_id = fixture.create_gate(session_id="second").add_restriction("WebFetch")
    output = run_cli("restrictions", "list").output
    assert f"{first_id}  deny  agent  Bash(git tag *) except Bash(git tag)\n    session first" in output
    assert second_id in output
    assert run_cli("restrictions").output == output
    report = json.loads(run_cli("restrictions", "list", "--json", "--session", "second").output)
    assert [(entry["id"], entry["sessions"]) for entry in report["restrictions"]] == [(second_id, ["second"])]
    assert run_cli("restrictions", "list", "--session", "missing").exit_code == 2
    assert "No restrictions" in run_cli("restrictions", "list", "-C", str(fixture.outside)).output


def test_list_without_session_shows_every_field_escaped(fixture, monkeypatch):
    summary = RestrictionSummary("f00d12", "file", "no push", "[b]Never\x1b[2J\npush", "CLAUDE.md", 7, "ask")
    monkeypatch.setattr(Gate, "list_restrictions", lambda self: [summary])
    assert run_cli("restrictions", "list").output.splitlines()[:3] == [
        "f00d12  ask   file   no push",
        r'    "[b]Never\x1b[2J\npush"',
        "    CLAUDE.md:7",
    ]


def test_list_reports_damaged_session(fixture):
    fixture.create_gate(session_id="s").add_restriction("WebFetch")
    next(fixture.home.rglob("registered.json")).write_text("{")
    result = run_cli("restrictions", "list")
    assert (result.exit_code, "damaged" in result.output) == (1, True)


def test_remove_affects_only_the_session_with_that_id(fixture):
    gates = [fixture.create_gate("bypassPermissions", session_id=name) for name in ("first", "second")]
    restriction_ids = [gate.add_restriction("Bash(git push *)") for gate in gates]
    assert run_cli("restrictions", "remove", restriction_ids[0]).exit_code == 0
    assert [check_command(gate, "git push").verdict for gate in gates] == ["allow", "deny"]
    assert run_cli("restrictions", "remove", restriction_ids[0]).exit_code == 1


def test_add_validates_without_session_or_write_access(fixture):
    fixture.write({"{home}/.local/state": "a file"})
    result = run_cli("restrictions", "add", "Edit(**)", "--except", "Edit(docs/**)")
    assert (result.exit_code, "Edit(**) except Edit(docs/**)" in result.output) == (0, True)
    result = run_cli("restrictions", "add", "Operation(git.psuh)")
    assert (result.exit_code, "similar names are git.push" in result.output) == (2, True)


def test_doctor_shows_restrictions(fixture):
    restriction_id = fixture.create_gate(session_id="s").add_restriction("WebFetch")
    assert f"Restrictions: 1 in force\n  {restriction_id}  deny  agent  WebFetch" in run_cli("doctor").output
    assert json.loads(run_cli("doctor", "--json").output)["restrictions"]["entries"][0]["id"] == restriction_id
