"""Drives the real Claude Code CLI through a script of tool calls. The calls really run, in the sandbox."""

import json
import os
import socket
import subprocess
import tempfile
import threading
import time
from typing import NamedTuple

from tests.support.clients import TIMEOUT, find_client, run_confined
from tests.support.mock_model import MockModel


class Outcome(NamedTuple):
    """`verdict` is "ask" if the CLI prompted, else "deny" or "allow". `result` is what the model received."""

    verdict: str
    result: str


class Service(NamedTuple):
    """A program to start alongside the CLI, which is ready once it listens on `port`."""

    argv: list
    port: int


class Session(NamedTuple):
    outcomes: list
    requests: list  # the bodies that the model received


def run_claude(fixture, calls, prompt="Go on.", **options):
    """Return the outcome of each `mock_model.Call` after one prompt."""
    return run_claude_session(fixture, calls, [prompt], **options).outcomes


def run_claude_session(fixture, calls, prompts, mode="default", args=(), reply=None, service=None):
    """Send each of `prompts` in turn, in a trusted project.

    `args` are further flags. `reply` is the user's answer to every prompt: None for no, or fields to add to the
    call's input, such as `{}`, for yes.
    """
    program = find_client("claude")
    fixture.set_trusted()
    argv = [program, "-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]
    argv += ("--permission-mode", mode, *args)
    if "--permission-prompt-tool" not in args:
        argv += ("--permission-prompt-tool", "stdio")
    return run_confined(fixture, _run_session, argv, calls, prompts, reply, service)


def _run_session(argv, calls, prompts, reply, service):
    if service:
        _start_service(service)
    with MockModel(calls, agent=True) as model, tempfile.TemporaryFile("w+") as stderr_file:
        env = os.environ | {
            "ANTHROPIC_API_KEY": "made-up",
            "ANTHROPIC_BASE_URL": model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        cli = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr_file, env=env, text=True
        )
        watchdog = threading.Timer(TIMEOUT, cli.kill)
        watchdog.start()
        try:
            turns = [_run_turn(cli, prompt, reply) for prompt in prompts]
        finally:
            watchdog.cancel()
            cli.kill()
        stderr_file.seek(0)
        assert None not in turns, f"The CLI ended without a result: {stderr_file.read()}"
        return Session([outcome for turn in turns for outcome in turn], model.requests)


def _start_service(service):
    # It ends with the sandbox.
    process = subprocess.Popen(service.argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    for _ in range(TIMEOUT * 10):
        assert process.poll() is None, "The service ended."
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", service.port)) == 0:
                return
        time.sleep(0.1)


def _run_turn(cli, prompt, reply):
    def send_message(message):
        print(json.dumps(message), file=cli.stdin, flush=True)

    send_message({"type": "user", "message": {"role": "user", "content": prompt}})
    asked_ids, results = set(), {}
    for line in cli.stdout:
        event = json.loads(line)
        if event["type"] == "control_request" and event["request"]["subtype"] == "can_use_tool":
            request = event["request"]
            asked_ids.add(request["tool_use_id"])
            answer = {"behavior": "deny", "message": "No."}
            if reply is not None:
                answer = {"behavior": "allow", "updatedInput": request["input"] | reply}
            response = {"subtype": "success", "request_id": event["request_id"], "response": answer}
            send_message({"type": "control_response", "response": response})
        elif event["type"] == "user" and isinstance(blocks := event["message"]["content"], list):
            results |= {block["tool_use_id"]: str(block["content"]) for block in blocks if "tool_use_id" in block}
        elif event["type"] == "result":
            denied_ids = {denial["tool_use_id"] for denial in event["permission_denials"]}
            return [
                Outcome("ask" if call_id in asked_ids else "deny" if call_id in denied_ids else "allow", result)
                for call_id, result in results.items()
            ]
    return None
