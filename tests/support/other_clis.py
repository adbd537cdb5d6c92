"""Drives the real Codex, Gemini, Copilot and OpenCode clients, headless. The calls really run, in the sandbox."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support.clients import TIMEOUT, find_client, run_confined
from tests.support.mock_model import MockModel


class Run(NamedTuple):
    model_input: str  # everything that the client sent to the model
    output: str


def run_client(fixture, name, calls, prompt="Go on.", asks_for_approval=False, directory=".", flags=()):
    """Run the client in `directory` of the project. It approves every call unless `asks_for_approval` is set."""
    return run_confined(
        fixture, _run_process, name, find_client(name), calls, prompt, asks_for_approval, directory, flags
    )


def _run_process(name, program, calls, prompt, asks_for_approval, directory, flags):
    with MockModel(calls, agent=True) as model:
        args, env = _SETUPS[name](model.url, prompt, asks_for_approval)
        os.chdir(directory)
        result = subprocess.run(
            [program, *args, *flags],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PWD": os.getcwd()} | env,
            text=True,
            timeout=TIMEOUT,
        )
    return Run(json.dumps(model.requests), result.stdout)


def _configure_codex(url, prompt, asks_for_approval):
    options = {
        "model": "gpt-5.5",
        "model_provider": "m",
        "model_providers.m.name": "m",
        "model_providers.m.base_url": url + "/v1",
        "model_providers.m.wire_api": "responses",
        "check_for_update_on_startup": False,
        "analytics.enabled": False,
        **{f"features.{feature}": False for feature in ("plugins", "apps", "remote_plugin")},
    }
    args = ["exec", "--skip-git-repo-check"]
    args += ("-s", "read-only" if asks_for_approval else "danger-full-access")
    return [*args, *(f"--config={key}={json.dumps(value)}" for key, value in options.items()), prompt], {}


def _configure_gemini(url, prompt, asks_for_approval):
    _update_json_file(
        ".gemini/settings.json",
        security={"auth": {"selectedType": "gemini-api-key"}},
        privacy={"usageStatisticsEnabled": False},
        general={"enableAutoUpdate": False},
    )
    args = [
        "--skip-trust",
        "-m",
        "gemini-2.5-flash",
        "--approval-mode",
        "default" if asks_for_approval else "yolo",
        "-p",
        prompt,
    ]
    return args, {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "made-up"}


def _configure_copilot(url, prompt, asks_for_approval):
    env = {"COPILOT_PROVIDER_BASE_URL": url + "/v1", "COPILOT_MODEL": "m", "COPILOT_OFFLINE": "true"}
    return ["-p", prompt, *([] if asks_for_approval else ["--allow-all-tools"])], env


def _configure_opencode(url, prompt, asks_for_approval):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url + "/v1"}, "models": {"m": {}}}
    permission = {"*": "ask" if asks_for_approval else "allow"}
    _update_json_file(".config/opencode/opencode.json", model="m/m", provider={"m": provider}, permission=permission)
    disabled_features = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in disabled_features} | {"npm_config_offline": "true"}
    return ["run", "--title", "t", prompt], env


def _update_json_file(name, **keys):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | keys))


_SETUPS = {
    "codex": _configure_codex,
    "gemini": _configure_gemini,
    "copilot": _configure_copilot,
    "opencode": _configure_opencode,
}
