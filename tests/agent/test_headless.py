"""`sayso chat -p`, and the command's flags."""

import json

import pytest
from typer.testing import CliRunner

from sayso.agent.options import ModelOptions
from sayso.cli.app import app
from sayso.providers import ProviderError, create_model
from tests.support.mock_model import Call, MockModel, Raw
from tests.support.screens import list_tool_results
from tests.support.user_hooks import build_command_hook, build_hook_settings


def run_chat(fixture, *flags, script=(), model="local:mock", input=None):
    with MockModel(script) as mock:
        url = mock.url if model.startswith("anthropic") else f"{mock.url}/v1"
        model_flags = ["--model", model] if model else []
        return CliRunner().invoke(
            app, ["chat", "-C", str(fixture.project), *model_flags, "--base-url", url, *flags], input
        ), mock


def build_touch_call(name):
    return Call("Bash", {"command": f"touch {name}"})


def test_headless_dont_ask_runs_only_allowed_calls(fixture):
    flags = ("-p", "Go", "--permission-mode", "dontAsk", "--allowedTools", "Bash(touch yes)", "--json")
    result, model = run_chat(fixture, *flags, script=[build_touch_call("no"), build_touch_call("yes")])
    report = json.loads(result.stdout)
    assert result.exit_code == 0 and report["answer"] == "Done."
    assert [refusal["call"] for refusal in report["refusals"]] == ["Bash(touch no)"]
    assert "never prompts" in list_tool_results(model)[0] and "Refused Bash(touch no)" in result.stderr
    assert [path.name for path in fixture.project.iterdir()] == ["yes"]


@pytest.mark.parametrize("model", ["anthropic:claude-opus-4-6", "openai:mock", "local:mock"])
def test_headless_each_provider_starts_in_manual_and_reads_stdin(fixture, model):
    result, mock = run_chat(fixture, "-p", script=[build_touch_call("a"), "No\x1b."], model=model, input="From a pipe")
    assert (result.exit_code, result.stdout) == (0, "No\\x1b.\n") and not (fixture.project / "a").exists()
    assert "From a pipe" in json.dumps(mock.requests[0]) and "never prompts" in json.dumps(mock.requests[1])


def test_request_includes_effort_and_omits_denied_tool(fixture):
    _, model = run_chat(
        fixture, "-p", "Go", "--effort", "high", "--disallowedTools", "Bash", model="anthropic:claude-opus-4-6"
    )
    assert model.requests[0]["output_config"]["effort"] == "high"
    tool_names = [tool["name"] for tool in model.requests[0]["tools"]]
    assert tool_names == ["Read", "Write", "Edit", "Glob", "Grep", "WebFetch", "Agent", "add_restriction"]


def test_model_without_flag_comes_from_options_file(fixture):
    fixture.write({"{home}/.config/sayso/options.json": '{"chat": {"model": "local:filed"}}'})
    assert run_chat(fixture, "-p", "Go", model="")[1].requests[0]["model"] == "filed"
    assert run_chat(fixture, "-p", "Go")[1].requests[0]["model"] == "mock"
    fixture.write({"{home}/.config/sayso/options.json": '{"chat": {"modle": "x"}}'})
    assert "not 'modle'" in run_chat(fixture, "-p", "Go")[0].stderr


def test_headless_untrusted_project_hooks_and_rules_are_ignored(fixture):
    fixture.write_settings(
        "project", build_hook_settings(build_command_hook("touch ran")) | {"permissions": {"allow": ["Bash(touch *)"]}}
    )
    result, _ = run_chat(fixture, "-p", "Go", script=[build_touch_call("a")])
    assert "sayso trust" in result.stderr and [path.name for path in fixture.project.iterdir()] == [".claude"]


def test_prompt_hook_adds_context_or_blocks_message(fixture):
    fixture.write_settings(
        "user", build_hook_settings(build_command_hook("echo It is Tuesday"), event="UserPromptSubmit")
    )
    assert "It is Tuesday" in json.dumps(run_chat(fixture, "-p", "Go")[1].requests)
    fixture.write_settings(
        "user", build_hook_settings(build_command_hook("echo no secrets >&2; exit 2"), event="UserPromptSubmit")
    )
    result, model = run_chat(fixture, "-p", "Go")
    assert result.exit_code == 1 and "no secrets" in result.stderr and not model.requests


@pytest.mark.parametrize(
    ("flags", "options", "exit_code", "message"),
    [
        (["-p", "Go"], {"script": [Raw(401)]}, 1, "did not answer: The model is down (HTTP status 401)"),
        (["-p", "Go"], {"script": [Raw(200, "nonsense")]}, 1, "local:mock"),
        (["-p", "Go", "--max-turns", "1"], {"script": [build_touch_call("a")]}, 1, "limit of 1 turns"),
        (["-p", "Go", "--api-key-env", "SAYSO_TEST_NO_KEY"], {}, 1, "SAYSO_TEST_NO_KEY"),
        (["-p", "Go"], {"model": ""}, 2, "No model is set"),
        (["-p"], {}, 2, "needs a message"),
        (["Go"], {}, 2, "needs a terminal"),
        (["-p", "Go", "--mode", "yolo"], {}, 2, "no mode"),
        (["-p", "Go", "--dangerously-skip-permissions"], {}, 2, "root"),
    ],
)
def test_headless_failure_reports_exit_code_and_message(fixture, monkeypatch, flags, options, exit_code, message):
    monkeypatch.setattr("os.geteuid", lambda: 0)
    result, _ = run_chat(fixture, *flags, **options)
    assert result.exit_code == exit_code and message in result.stderr


def test_local_model_does_not_receive_openai_key(fixture, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    assert "made-up" not in str(run_chat(fixture, "-p", "Go")[1].headers)
    assert "made-up" in str(run_chat(fixture, "-p", "Go", model="openai:mock")[1].headers)


@pytest.mark.parametrize(
    ("name", "message"), [("", "Name the"), ("gpt", "Name the"), ("claude-x", "ANTHROPIC_API_KEY")]
)
def test_create_model_with_invalid_configuration_raises(name, message):
    with pytest.raises(ProviderError, match=message):
        create_model(name)


def test_create_model_uses_responses_api_only_for_openai_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    assert type(create_model("openai:x")).__name__ == "OpenAIResponsesModel"
    assert type(create_model("openai:x", "http://127.0.0.1:1")).__name__ == "OpenAIChatModel"


def test_get_endpoint_for_other_provider_is_empty(fixture):
    file_options = {"chat": {"model": "local:a", "base_url": "http://127.0.0.1:1", "api_key_env": "MINE"}}
    fixture.write({"{home}/.config/sayso/options.json": json.dumps(file_options)})
    defaults, overridden = ModelOptions(), ModelOptions("anthropic:b")
    for options in (defaults, overridden):
        options.apply_defaults(fixture.create_gate().locations)
    assert defaults.get_endpoint("local:other") == defaults.get_endpoint("bare") == ("http://127.0.0.1:1", "MINE")
    assert defaults.get_endpoint("anthropic:b") == overridden.get_endpoint("anthropic:b") == (None, None)


@pytest.mark.parametrize("mode", ["default", "plan", "dontAsk"])
def test_restriction_tool_registers_without_prompting(fixture, mode):
    script = [Call("add_restriction", {"rules": ["Bash(ls *)"]}), Call("Bash", {"command": "ls -l"})]
    result, model = run_chat(fixture, "-p", "Go", "--permission-mode", mode, "--json", script=script)
    assert "add_restriction" in json.dumps(model.requests[0]["tools"])
    assert "is registered" in list_tool_results(model)[0]
    assert [refusal["call"] for refusal in json.loads(result.stdout)["refusals"]] == ["Bash(ls -l)"]
