"""Runs the unmodified examples, with standard input that approves the first prompt and rejects the second."""

import os
import subprocess
import sys

import pytest

from tests.support.clients import ROOT, TIMEOUT, find_client, run_confined
from tests.support.mock_model import Call, MockModel

FILE_NAMES = ("allowed", "denied", "agreed", "declined")


def run_example(name, tool, *args, **options):
    with MockModel([Call(tool, {"command": f"touch {file}"}) for file in FILE_NAMES], agent=True) as model:
        env = {name: os.environ[name] for name in ("HOME", "PATH", "SHELL") if name in os.environ} | {
            **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), "made-up"),
            **dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "OPENAI_AGENTS_DISABLE_TRACING"), "1"),
            "ANTHROPIC_BASE_URL": model.url,
            "OPENAI_BASE_URL": model.url + "/v1",
        }
        argv = [sys.executable, ROOT / f"examples/frameworks/with_{name}.py", *args]
        return subprocess.run(argv, input="y\nn\n", env=env, capture_output=True, text=True, timeout=TIMEOUT, **options)


def assert_example_result(fixture, process, expected_suffix="Done.\n"):
    assert process.returncode == 0, process.stderr
    assert process.stdout.endswith(expected_suffix) and process.stdout.lower().count("allow? ") == 2
    assert [name for name in FILE_NAMES if (fixture.project / name).exists()] == ["allowed", "agreed"]


@pytest.fixture(autouse=True)
def policy(fixture):
    fixture.write_settings("user", allow=["Bash(touch allowed)"], deny=["Edit(denied)"])


@pytest.mark.parametrize(
    ("name", "model"), [("pydantic_ai", "openai-chat:mock"), ("openai_agents", "mock"), ("langchain", "openai:mock")]
)
def test_framework_example_enforces_policy(fixture, name, model):
    assert_example_result(fixture, run_example(name, "shell", model, "Go.", cwd=fixture.project))


def test_claude_agent_sdk_example_enforces_policy(fixture):
    assert_example_result(
        fixture,
        run_confined(fixture, run_example, "claude_agent_sdk", "Bash", "Go.", find_client("claude")),
        "Stopped.\n",
    )
