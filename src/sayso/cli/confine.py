"""Runs the command of `sayso sandbox`. It does not import Typer, so the form without options starts quickly."""

import os
import signal
import sys
lazy from collections.abc import Collection, Sequence

from sayso.display import escape_control_characters
from sayso.gate import Gate
from sayso.sandbox import Sandbox, SandboxError
from sayso.sandbox.terminal import TerminalApprover
from sayso.workspace import is_within

SANDBOX_FAILURE_STATUS = 125  # as in `env` and `timeout`: the wrapper failed, not the command


def run_confined(argv: Sequence[str], gate: Gate | None = None, keep_env: Collection[str] = ()) -> int:
    """Run `argv` in the sandbox, and return the exit status."""
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        return _report_failure("The working directory no longer exists.")
    gate = gate or Gate(cwd)
    try:
        with Sandbox(gate, TerminalApprover(gate) if os.isatty(2) else None, keep_env=keep_env) as sandbox:
            result = sandbox.run_attached(argv, cwd if is_within(cwd, gate.project) else gate.project)
    except SandboxError as error:
        return _report_failure(str(error))
    for message in result.blocked:
        print(f"sayso: {message}", file=sys.stderr, flush=True)
    if result.cancelled:
        # A shell aborts a loop only if the signal terminated its child process.
        signal.signal(result.status - 128, signal.SIG_DFL)
        signal.raise_signal(result.status - 128)
    return result.status


def _report_failure(message: str) -> int:
    print(f"sayso: {escape_control_characters(message)} The command was not run.", file=sys.stderr)
    return SANDBOX_FAILURE_STATUS
