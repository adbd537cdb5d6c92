import json

import pytest

from sayso.analysis.linting.linter import lint_settings


def list_rules(run_cli):
    return [
        (entry["list"], entry["rule"], entry["layer"], entry["in_force"])
        for entry in json.loads(run_cli("rules", "--json").output)["rules"]
    ]


def test_rules_add_list_and_remove_update_each_scope(fixture, run_cli):
    fixture.commit()
    assert run_cli("rules", "add", "allow", "Bash(make *)").exit_code == 0
    assert run_cli("rules", "add", "deny", "Read(.env)", "--scope", "user").exit_code == 0
    assert "sayso trust" in run_cli("rules", "add", "allow", "Bash(tox)", "--scope", "project").output
    assert list_rules(run_cli) == [
        ("deny", "Read(.env)", "user", True),
        ("allow", "Bash(make *)", "local", True),
        ("allow", "Bash(tox)", "project", False),
    ]
    assert "~/.claude/settings.json:4" in run_cli("rules").output
    assert run_cli("rules", "remove", "deny", "Read(.env)").exit_code == 0
    assert run_cli("rules", "remove", "deny", "Read(.env)").exit_code == 1
    assert len(list_rules(run_cli)) == 2


def test_rules_project_option_before_subcommand_selects_project(fixture, run_cli):
    run_cli("rules", "-C", fixture.outside, "add", "deny", "WebFetch")
    assert (fixture.outside / ".claude/settings.local.json").exists()
    assert not (fixture.project / ".claude").exists()


def test_rules_add_broad_rule_warns_and_dead_rule_fails(run_cli):
    assert "arbitrary code" in run_cli("rules", "add", "allow", "Bash(python *)").output
    result = run_cli("rules", "add", "allow", "Write(src/**)")
    assert result.exit_code == 2
    assert "Edit(src/**)" in result.output


def test_rules_remove_rule_in_two_files_requires_scope(fixture, run_cli):
    for layer in ("user", "project"):
        fixture.write_settings(layer, deny=["WebFetch"])
    assert "--scope" in run_cli("rules", "remove", "deny", "WebFetch").output
    run_cli("rules", "remove", "deny", "WebFetch", "--scope", "project")
    assert list_rules(run_cli) == [("deny", "WebFetch", "user", True)]


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_init_without_confirmation_writes_nothing(fixture, run_cli, answer):
    assert "Bash(git push *)" in run_cli("init", input=answer).output
    assert not json.loads(run_cli("init", "--json").output)["written"]
    assert not (fixture.project / ".claude").exists()


@pytest.mark.parametrize(
    ("files", "allow_commands", "ask_commands"),
    [
        (
            {"package.json": '{"scripts": {"test:unit": "a", "build": "b", "build:prod": "c"}}', "pnpm-lock.yaml": ""},
            ["pnpm test:unit -u", "pnpm run build"],
            ["pnpm build:prod", "pnpm publish"],
        ),
        (
            {"pyproject.toml": "[tool.ruff]", "uv.lock": ""},
            ["uv run pytest -q", "uv run ruff check ."],
            ["uv run python a"],
        ),
        ({"Cargo.toml": "", "go.mod": ""}, ["cargo test", "go build ./..."], ["cargo publish"]),
        ({"Makefile": "test: a\n\tx\ndeploy:\n\ty\nlint := 1\n"}, ["make test"], ["make deploy", "make lint"]),
    ],
)
def test_init_detected_stack_allows_only_routine_commands(fixture, run_cli, files, allow_commands, ask_commands):
    fixture.write(files)
    run_cli("init", input="y\n")
    gate = fixture.create_gate()
    expected = dict.fromkeys([*allow_commands, "cat .env.example"], "allow") | dict.fromkeys(
        [*ask_commands, "git push"], "ask"
    )
    expected |= dict.fromkeys(["cat .env.local", "cat ~/.ssh/id_rsa"], "deny")
    assert {command: gate.check("Bash", {"command": command}).verdict for command in expected} == expected
    assert lint_settings(gate.settings) == []
    assert "already" in run_cli("init").output


def test_init_existing_deny_rule_is_not_loosened(fixture, run_cli):
    fixture.write_settings(content={"model": "opus", "permissions": {"deny": ["Read(.env*)"]}})
    run_cli("init", "--yes")
    assert fixture.create_gate().check("Read", {"file_path": ".env.example"}).verdict == "deny"
    assert fixture.create_gate().settings.get_value("model") == "opus"
