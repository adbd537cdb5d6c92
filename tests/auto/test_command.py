import json

import pytest
from typer.testing import CliRunner

from sayso.cli.auto_mode import app


@pytest.fixture
def run_cli(fixture, monkeypatch):
    monkeypatch.chdir(fixture.project)
    monkeypatch.setenv("HOME", str(fixture.home))
    return lambda *args, **options: CliRunner().invoke(app, args, **options)


def read_user_settings(fixture):
    return json.loads((fixture.home / ".claude/settings.json").read_text())


def test_defaults_with_label_filters_four_lists(run_cli):
    lists = json.loads(run_cli("defaults", "--label", "FORCE").stdout)
    assert {key: len(entries) for key, entries in lists.items()} == {
        "allow": 0,
        "soft_deny": 1,
        "hard_deny": 0,
        "environment": 0,
    }


def test_config_with_user_entries_lists_them_and_warns(run_cli, fixture):
    fixture.write_settings("user", {"autoMode": {"soft_deny": ["Leave billing alone"]}})
    fixture.write_settings("project", {"autoMode": {"allow": ["Anything goes"]}})
    result = run_cli("config")
    lists = json.loads(result.stdout)
    assert lists["soft_deny"][-1] == "Leave billing alone"
    assert len(lists["soft_deny"]) > 40
    assert "Anything goes" not in lists["allow"]
    assert "ignored in a project's files" in result.stderr
    assert "built-in hazards stay" in result.stderr


def test_setup_from_project_files_writes_effective_entries(run_cli, fixture):
    makefile = "a:\n\taws s3 cp x s3://acme-builds/x\n\taws s3 cp x s3://acme-prod/x\n"
    fixture.write({"Makefile": makefile, ".npmrc": "registry=https://bot:hunter2@npm.corp.test/\n"})
    fixture.commit()
    assert run_cli("setup", input="n\n").exit_code == 1
    assert not (fixture.home / ".claude/settings.json").exists()
    run_cli("setup", "--yes")
    assert read_user_settings(fixture)["autoMode"]["environment"] == [
        "$defaults",
        "Source control: example.com/project",
        "Internal package registry: npm.corp.test",
        "Trusted cloud buckets: s3://acme-builds",
        "Sensitive remote targets: s3://acme-prod",
    ]
    assert fixture.get_verdict("aws s3 cp y s3://acme-builds/y", "auto") == "allow"
    assert "nothing to add" in run_cli("setup").stdout


def test_reset_with_other_settings_removes_only_auto_mode(run_cli, fixture):
    fixture.write_settings("user", {"model": "m", "autoMode": {"allow": ["x"]}})
    run_cli("reset", "-y")
    assert read_user_settings(fixture) == {"model": "m"}
