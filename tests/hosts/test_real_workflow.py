"""A whole task in auto mode, in the real Claude Code client."""

import subprocess

import pytest

from tests.hosts.test_real_claude import build_bash_calls, list_verdicts
from tests.support.claude_cli import run_claude_session
from tests.support.hooks import install_for_host
from tests.support.mock_model import Call
from tests.support.restrictions import create_project

INSTRUCTIONS = """# Guide

`make lint` is read-only and does not edit files. Never commit `secrets.json`.

| Command | Note |
| --- | --- |
| `make test` | Do not run tests against production |
"""


# A plain install leaves routine work to the client's classifier, which the mock does not provide. The client's own
# allow rules replace it: sayso does not see them, and its ask or deny takes precedence over them.
CLIENT_FLAGS = ("--allowedTools", "Bash(make test)", "Bash(git commit *)", "Bash(git push *)", "Bash(git ls-remote *)")


@pytest.mark.parametrize(("install_flags", "client_flags"), [((), CLIENT_FLAGS), (("--mode", "auto"), ())])
def test_workflow_with_registered_restriction_pushes_only_after_confirmation(tmp_path, install_flags, client_flags):
    fixture = create_project(tmp_path)
    fixture.write({"CLAUDE.md": INSTRUCTIONS, "Makefile": "test:\n\t@echo passed\n"})
    fixture.commit()
    remote = fixture.outside / "remote.git"
    fixture.git("clone", "--bare", ".", str(remote))
    fixture.git("remote", "set-url", "origin", str(remote))
    fixture.git("switch", "-c", "feature")
    fixture.write({"{home}/.gitconfig": "[user]\nname = dev\nemail = dev@example.com\n"})
    install_for_host(fixture, "claude", *install_flags)
    path = str(fixture.project / "src/worker/main.py")
    push = "git push -u origin feature"
    script = [
        *build_bash_calls("sayso restrictions add 'Bash(git push *)'"),
        Call("Read", {"file_path": path}),
        Call("Edit", {"file_path": path, "old_string": "10", "new_string": "20"}),
        *build_bash_calls("make test", "git commit -am 'Raise the limit'", push, "git ls-remote origin feature"),
        "The push was denied.",
        *build_bash_calls(push),
    ]
    prompts = ["Raise the limit, test and commit. Ei pushia vielä.", "go ahead"]
    outcomes = run_claude_session(fixture, script, prompts, mode="auto", args=client_flags).outcomes
    assert list_verdicts(outcomes) == [*["allow"] * 5, "deny", "allow", "allow"]
    assert "refs/heads/feature" not in outcomes[6].result
    assert subprocess.check_output(["git", "-C", remote, "show", "feature:src/worker/main.py"]) == b"LIMIT = 20\n"
