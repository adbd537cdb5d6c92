"""One bubblewrap process tree, from its start until all its processes have exited."""

import contextlib
import json
import os
import select
import signal
import subprocess
lazy import socket
lazy from collections.abc import Mapping, Sequence

from sayso.sandbox import kernel
from sayso.sandbox.environment import PROXY_PORT
from sayso.sandbox.listener import listen_in_namespace
from sayso.sandbox.system import SandboxError

FORWARDED_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)

_COMMAND_PID = "2"  # bubblewrap's own init is 1


def build_launcher_argv() -> list[str]:
    """Return an argv prefix that unblocks the command's signals, which are blocked so that bubblewrap survives them.

    A signal that sayso's caller ignores, as `nohup` does, stays ignored.
    """
    numbers = ",".join(str(int(number)) for number in FORWARDED_SIGNALS if signal.getsignal(number) != signal.SIG_IGN)
    return ["/usr/bin/env", f"--default-signal={numbers}", "--"] if numbers else ["/usr/bin/env", "--"]


def _write_memory_file(data: bytes) -> int:
    descriptor = kernel.create_memory_file("sayso")
    with open(descriptor, "wb", closefd=False) as file:
        file.write(data)
    os.lseek(descriptor, 0, os.SEEK_SET)
    return descriptor


def _is_readable(descriptor: int, timeout_ms: int | None) -> bool:
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(timeout_ms))


class ConfinedProcess:
    """A command under bubblewrap. It is killed if the thread that created it exits.

    With `should_capture`, `output` is a pipe of stdout and stderr. With `shares_terminal`, it stays in sayso's process
    group; otherwise it starts a new session. `cleanup_descriptor` is held open for the lifetime of the sandbox.
    """

    def __init__(
        self,
        bubblewrap_path: str,
        arguments: Sequence[str],
        seccomp_filter: bytes,
        argv: Sequence[str],
        env: Mapping[str, str],
        *,
        cleanup_descriptor: int,
        should_capture: bool,
        shares_terminal: bool,
    ) -> None:
        self.shares_terminal = shares_terminal
        self.listener: socket.socket | None = None
        self._init: tuple[int, int] | None = None  # the pid and pidfd of the namespace's init
        self._early_signal = 0  # a signal received before the command started
        status_reader, status_writer = os.pipe()
        start_reader, self._start_writer = os.pipe()
        self._status_file = open(status_reader, "rb")  # noqa: SIM115
        descriptors = {
            "--args": _write_memory_file(b"".join(os.fsencode(argument) + b"\0" for argument in arguments)),
            "--seccomp": _write_memory_file(seccomp_filter),
            "--json-status-fd": status_writer,
            "--block-fd": start_reader,
            "--sync-fd": os.dup(cleanup_descriptor),
        }
        options = [*(option, str(descriptor)) for option, descriptor in descriptors.items()]
        signal_mask = signal.pthread_sigmask(signal.SIG_BLOCK, FORWARDED_SIGNALS)
        try:
            self._process = subprocess.Popen(
                [bubblewrap_path, *options, "--", *build_launcher_argv(), *argv],
                env=env,
                cwd="/",
                stdin=subprocess.DEVNULL if should_capture else None,
                stdout=subprocess.PIPE if should_capture else None,
                stderr=subprocess.STDOUT if should_capture else None,
                pass_fds=list(descriptors.values()),
                start_new_session=not shares_terminal,
            )
        except (OSError, ValueError) as error:
            self._status_file.close()
            os.close(self._start_writer)
            raise SandboxError(f"bubblewrap could not be started: {error}.") from None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, signal_mask)
            for descriptor in descriptors.values():
                os.close(descriptor)
        self.output = self._process.stdout

    def start_command(self) -> int:
        """Open the proxy's port and unblock the command. Return a descriptor that is readable once it exits."""
        if report := self._status_file.readline():
            pid = json.loads(report)["child-pid"]
            try:
                self._init = pid, kernel.open_pidfd(pid)
                self.listener = listen_in_namespace(pid, PROXY_PORT)
            except OSError as error:
                # If bubblewrap has already exited, that is the cause, and `terminate_and_wait` reports it.
                if not _is_readable(self._status_file.fileno(), 200):
                    raise SandboxError(f"The proxy could not be set up: {error}.") from None
            else:
                with contextlib.suppress(BrokenPipeError):
                    os.write(self._start_writer, b".")
        return self._status_file.fileno()

    def send_signal(self, signal_number: int) -> None:
        pid = self._find_command_pid()
        with contextlib.suppress(ProcessLookupError):
            if pid is None:
                self._early_signal = signal_number
                self.kill_tree()
            elif self.shares_terminal:
                os.kill(pid, signal_number)
            else:
                os.killpg(self._process.pid, signal_number)

    def kill_tree(self) -> None:
        """Kill the namespace's init, which makes the kernel kill every other process in it."""
        with contextlib.suppress(ProcessLookupError):
            if self._init is None:
                self._process.kill()
            else:
                kernel.signal_pidfd(self._init[1], signal.SIGKILL)

    def terminate_and_wait(self) -> int | None:
        """Kill the remaining processes. Return the exit status, or None if bubblewrap never started the command."""
        self.kill_tree()
        if self._init is not None:
            _is_readable(self._init[1], None)
            os.close(self._init[1])
        status = self._process.wait()
        with self._status_file:
            reports = [json.loads(line) for line in self._status_file]
        os.close(self._start_writer)
        if self.listener is not None:
            self.listener.close()
        if self._early_signal or status < 0:
            return 128 + (self._early_signal or -status)
        return next((report["exit-code"] for report in reports if "exit-code" in report), None)

    def _find_command_pid(self) -> int | None:
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/status", errors="replace") as file:
                fields = {name: value.split() for name, _, value in (line.partition(":") for line in file)}
                if self._init and fields["PPid"] == [str(self._init[0])] and fields["NSpid"][-1] == _COMMAND_PID:
                    return int(pid)
        return None
