"""Rules apply inside project tasks, and to the other worktrees of the repository."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.restrictions import check_command, create_project

SCRIPTS = {
    "test": "vitest run > docs/report.txt",
    "build:test": "rm -rf docs/out && tsc",
    "migrate": "prisma migrate dev",
    "migrate:status": "prisma migrate status",
    "sync": "git push origin topic",
    "all": "npm run sync",
    "lint": "$LINTER src",
}


@pytest.fixture
def fixture(tmp_path):
    project = create_project(tmp_path)
    project.write({"package.json": json.dumps({"scripts": SCRIPTS}), "Makefile": "test:\n\tpytest\nci:\n\tpytest\n"})
    project.commit()
    return project


def add_worktree(gate):
    subprocess.run(["git", "worktree", "add", "-q", "../wt", "-b", "wt"], cwd=gate.project, check=True)
    return Path(gate.project).with_name("wt")


@pytest.mark.parametrize(
    ("mode", "rule", "exceptions", "command", "expected"),
    [
        ("bypassPermissions", "Operation(run.test)", [], "npm test", "deny"),
        ("bypassPermissions", "Operation(run.test)", [], "make test", "deny"),
        ("bypassPermissions", "Operation(run.test)", [], "npm run build:test", "allow"),
        ("bypassPermissions", "Operation(db.migrate)", [], "npm run migrate", "deny"),
        ("bypassPermissions", "Operation(db.migrate)", [], "npm run migrate:status", "allow"),
        ("bypassPermissions", "Operation(deploy.release)", [], "make build-and-deploy", "deny"),
        ("auto", "Operation(run.test)", [], "make ci", "deny"),
        ("auto", "Operation(run.test)", ["Bash(make ci)"], "make ci", "allow"),
        ("auto", "Bash(git push *)", [], "npm run sync", "deny"),
        ("auto", "Bash(git push *)", [], "npm run all", "deny"),
        ("auto", "Bash(git push *)", [], "npm run lint", "allow"),
        ("auto", "Edit(**)", [], "npm test", "allow"),
        ("auto", "Operation(file.delete docs/**)", [], "npm run build:test", "allow"),
    ],
)
def test_registered_rule_applies_to_task(fixture, mode, rule, exceptions, command, expected):
    gate = fixture.create_gate(mode)
    gate.add_restriction(rule, exceptions)
    assert check_command(gate, command).verdict == expected


@pytest.mark.parametrize("source", ["deny", "ask", "registered"])
def test_path_rule_applies_to_worktree(fixture, source):
    if source != "registered":
        fixture.write_settings(**{source: ["Edit(docs/**)"]})
    gate = fixture.create_gate("auto")
    if source == "registered":
        gate.add_restriction("Edit(docs/**)")
    expected = "ask" if source == "ask" else "deny"
    assert check_command(gate, "git worktree add ../wt && touch ../wt/docs/a.md").verdict == expected
    assert check_command(gate, "git worktree add ../wt").verdict == "allow"
    add_worktree(gate)
    assert check_command(gate, "touch ../wt/docs/guide.md").verdict == expected
    assert check_command(gate, "find ../wt -name '*.md' -delete").verdict == expected
    assert check_command(gate, "touch ../wt/README.md").verdict == "allow"


def test_exception_applies_to_worktree(fixture):
    gate = fixture.create_gate("auto")
    add_worktree(gate)
    gate.add_restriction("Edit(**)", "Edit(src/api/**)")
    assert check_command(gate, "touch ../wt/src/api/routes.py").verdict == "allow"
    assert check_command(gate, "touch ../wt/README.md").verdict == "deny"


def test_overwrite_of_untracked_worktree_file_asks(fixture):
    gate = fixture.create_gate("auto")
    (add_worktree(gate) / "notes.txt").write_text("draft")
    assert check_command(gate, "echo > ../wt/notes.txt").verdict == "ask"
    assert check_command(gate, "echo > ../wt/README.md").verdict == "allow"
    assert check_command(gate, "echo > ../wt/new.txt").verdict == "allow"
