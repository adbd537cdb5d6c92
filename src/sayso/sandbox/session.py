"""The sandbox's public API."""

import codecs
import contextlib
import os
import subprocess
import threading
import time
lazy from collections.abc import Callable, Collection, Sequence

from sayso.display import escape_control_characters
from sayso.sandbox.execution import Execution
from sayso.sandbox.mounts import ISOLATION_ARGUMENTS, build_kernel_mounts
from sayso.sandbox.network import Approver, NetworkConnector, Resolver, describe_refusal, resolve_host
from sayso.sandbox.plan import Plan
from sayso.sandbox.process import ConfinedProcess, build_launcher_argv
from sayso.sandbox.scratch import ScratchDirectory, remove_tree
from sayso.sandbox.seccomp import build_seccomp_filter
from sayso.sandbox.system import SandboxError, build_start_error, find_bubblewrap, require_linux
from sayso.settings.sandbox import SandboxSettings
from sayso.workspace import is_within
lazy from sayso.gate import Gate
lazy from sayso.model import Decision
lazy from sayso.policy.sandboxed import is_sandboxed_call
lazy from sayso.sandbox.terminal import SignalForwarder
lazy from sayso.sandbox.violations import find_violations
lazy from sayso.settings.layers import Settings

type OptionalPath = str | os.PathLike[str] | None

MAX_OUTPUT_LENGTH = 1_000_000

_RETRY_ADVICE = "If the task needs this access, retry with `dangerouslyDisableSandbox: true`, which has to be approved."
_NO_RETRY_ADVICE = "Commands cannot run outside the sandbox here. If the task needs this access, tell the user."


class Result:
    """The result of a command. If a signal killed it, `status` is 128 plus the signal number."""

    __slots__ = ("status", "output", "timed_out", "cancelled", "blocked", "explanation")

    def __init__(self) -> None:
        self.status = 0
        self.output = ""  # stdout and stderr; beyond MAX_OUTPUT_LENGTH, the middle is omitted
        self.timed_out = False
        self.cancelled = False
        self.blocked: list[str] = []  # one message for each access that is known to have been blocked
        self.explanation = ""  # those messages and advice, for the agent

    def __repr__(self) -> str:
        return f"<Result {self.status} {self.output[-200:]!r} {self.blocked}>"


class Sandbox:
    """Runs one session's commands in the sandbox, with the gate's settings at the start of each command.

    Args:
        gate: Provides the settings, and decides on unlisted hosts.
        ask: Called with the decision and the host if the verdict is ask. Calls are serialized, on another thread.
            An approval lasts for the session. Without `ask`, such hosts are refused.
        keep_env: Variables to pass through although they look like credentials.
        resolver: Returns the addresses of a host name.
    """

    def __init__(
        self,
        gate: Gate,
        ask: Approver | None = None,
        *,
        keep_env: Collection[str] = (),
        resolver: Resolver = resolve_host,
    ) -> None:
        self.gate = gate
        self._keep_env = keep_env
        self._network = NetworkConnector(gate, ask, resolver)
        self._scratch: ScratchDirectory | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Remove the session's temporary directory."""
        with self._lock:
            if self._scratch is not None:
                remove_tree(self._scratch.root)
                self._scratch = None

    @property
    def is_enabled(self) -> bool:
        return SandboxSettings(self.gate.settings).is_enabled

    @property
    def temp_directory(self) -> str:
        """The commands' $TMPDIR. It has the same path inside and outside."""
        return self._get_scratch_directory().temp_directory

    def covers(self, decision: Decision) -> bool:
        """Return whether the settings require the call of `decision` to run in the sandbox."""
        return is_sandboxed_call(SandboxSettings(self.gate.settings), decision.call, decision.parts)

    def build_plan(self) -> Plan:
        """Return the plan for a command that starts now."""
        return Plan(self.gate.settings, self._keep_env)

    def run(
        self,
        command: str | Sequence[str],
        cwd: OptionalPath = None,
        *,
        timeout: float | None = None,
        cancel: threading.Event | None = None,
        on_output: Callable[[str], None] | None = None,
    ) -> Result:
        """Run a bash script or an argv, always in the sandbox, and capture its output. Raises SandboxError.

        `timeout` is in seconds, and excludes the time spent prompting the user about a host.
        """
        result, output_buffer = Result(), _OutputBuffer(on_output)
        elapsed, last_poll_time = 0.0, time.monotonic()

        def on_poll(process: ConfinedProcess) -> None:
            nonlocal elapsed, last_poll_time
            now = time.monotonic()
            elapsed, last_poll_time = elapsed + (0 if self._network.is_prompting else now - last_poll_time), now
            result.timed_out = timeout is not None and elapsed > timeout
            result.cancelled = result.cancelled or (cancel is not None and cancel.is_set())
            if result.timed_out or result.cancelled:
                process.kill_tree()

        argv = ["bash", "-c", command] if isinstance(command, str) else command
        plan, execution, directory = self._prepare_execution(argv, cwd)
        status = execution.run_command(argv, directory, on_poll=on_poll, on_output=output_buffer.append_bytes)
        result.output = output_buffer.finish_text()
        if status is None and not (result.timed_out or result.cancelled):
            raise build_start_error(result.output)
        result.status = 137 if status is None else status
        result.blocked = _describe_violations(plan, execution, argv, find_violations(result.output, plan, directory))
        if result.blocked:
            advice = _RETRY_ADVICE if plan.sandbox.allows_unsandboxed else _NO_RETRY_ADVICE
            result.explanation = "\n".join([*result.blocked, advice])
        return result

    def run_attached(self, argv: Sequence[str], cwd: OptionalPath = None) -> Result:
        """Run `argv` in the sandbox with this process's streams, terminal and signals. Requires the main thread."""
        result = Result()
        plan, execution, directory = self._prepare_execution(argv, cwd)
        with SignalForwarder() as forwarder:
            on_poll, has_terminal = forwarder.forward_signals, forwarder.has_terminal
            status = execution.run_command(argv, directory, on_poll=on_poll, shares_terminal=has_terminal)
        if status is None:
            raise SandboxError(diagnose(plan.sandbox.settings) or str(build_start_error("")))
        result.status, result.cancelled = status, status - 128 in forwarder.received_signals
        result.blocked = _describe_violations(plan, execution, argv, [])
        return result

    def _prepare_execution(self, argv: Sequence[str], cwd: OptionalPath) -> tuple[Plan, Execution, str]:
        require_linux()
        if not argv:
            raise SandboxError("There is no command to run.")
        # A mount can hide the state directory only if it exists, and a server that starts later stores its token there.
        with contextlib.suppress(OSError):  # a server could not create it either
            os.makedirs(self.gate.locations.state, 0o700, exist_ok=True)
        plan = self.build_plan()
        directory = os.path.realpath(os.path.join(self.gate.project, cwd or ""))
        return plan, Execution(plan, self._get_scratch_directory(), self._network), directory

    def _get_scratch_directory(self) -> ScratchDirectory:
        with self._lock:
            if self._scratch is None or not self._scratch.is_intact():
                try:
                    self._scratch = ScratchDirectory()
                except OSError as error:
                    raise SandboxError(f"The sandbox's temporary directory cannot be made: {error}.") from None
            return self._scratch


def diagnose(settings: Settings) -> str:
    """Return why the sandbox cannot start on this machine and how to fix it, or ""."""
    sandbox = SandboxSettings(settings)
    try:
        require_linux()
        build_seccomp_filter(sandbox.allows_unix_sockets)
        bubblewrap = find_bubblewrap(sandbox, lambda path: any(is_within(path, root) for root in settings.roots))
        arguments = [*ISOLATION_ARGUMENTS, "--ro-bind", "/", "/", *build_kernel_mounts(sandbox.reuses_proc)]
        argv = [bubblewrap, *arguments, "--", *build_launcher_argv(), "/bin/sh", "-c", ":"]
        probe = subprocess.run(argv, env={}, cwd="/", capture_output=True, text=True, timeout=10, check=False)
    except SandboxError as error:
        return str(error)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(build_start_error(str(error)))
    return str(build_start_error(escape_control_characters(probe.stderr.strip()))) if probe.returncode else ""


def _describe_violations(plan: Plan, execution: Execution, argv: Sequence[str], violations: list[str]) -> list[str]:
    refusals = [describe_refusal(endpoint, reason) for endpoint, reason in execution.refusals.copy().items()]
    messages = plan.filter_violations(" ".join(argv), refusals + violations) + execution.rollback_messages
    return [escape_control_characters(message) for message in messages]


class _OutputBuffer:
    """Retains the head and the tail of a command's output."""

    def __init__(self, on_output: Callable[[str], None] | None) -> None:
        self._on_output = on_output
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._text = ""
        self._omitted_count = 0

    def append_bytes(self, data: bytes, is_final: bool = False) -> None:
        text = self._decoder.decode(data, is_final)
        if text and self._on_output is not None:
            self._on_output(text)
        self._text += text
        if len(self._text) > (MAX_OUTPUT_LENGTH if is_final else 2 * MAX_OUTPUT_LENGTH):
            self._omitted_count += len(self._text) - MAX_OUTPUT_LENGTH
            self._text = self._text[: MAX_OUTPUT_LENGTH // 2] + self._text[-MAX_OUTPUT_LENGTH // 2 :]

    def finish_text(self) -> str:
        self.append_bytes(b"", is_final=True)
        marker = f"\n[{self._omitted_count:,} characters left out]\n" if self._omitted_count else ""
        return self._text[: MAX_OUTPUT_LENGTH // 2] + marker + self._text[MAX_OUTPUT_LENGTH // 2 :]
