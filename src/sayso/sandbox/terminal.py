"""Connects a sandboxed command to the terminal and the caller's signals, as if it were run directly."""

import contextlib
import os
import signal
lazy import termios

from sayso.display import escape_control_characters
from sayso.sandbox.process import FORWARDED_SIGNALS, ConfinedProcess
lazy from sayso.gate import Gate
lazy from sayso.model import Decision, Verdict
lazy from sayso.settings.saving import SaveError, add_rules

_TERMINAL_PATH = "/dev/tty"
_SI_KERNEL = 0x80


def _open_terminal() -> int | None:
    try:
        return os.open(_TERMINAL_PATH, os.O_RDWR)
    except OSError:
        return None


def _is_foreground(terminal: int) -> bool:
    try:
        return os.tcgetpgrp(terminal) == os.getpgrp()
    except OSError:
        return False


class SignalForwarder:
    """A context manager that blocks the signals which would terminate sayso, and forwards them to the command."""

    def __enter__(self) -> SignalForwarder:
        self.received_signals: set[int] = set()
        self._terminal = _open_terminal()
        self.has_terminal = self._terminal is not None
        self._was_foreground = self._terminal is not None and _is_foreground(self._terminal)
        self._signal_mask = signal.pthread_sigmask(signal.SIG_BLOCK, FORWARDED_SIGNALS)
        return self

    def forward_signals(self, process: ConfinedProcess) -> None:
        while info := signal.sigtimedwait(FORWARDED_SIGNALS, 0):
            self.received_signals.add(info.si_signo)
            # The terminal has already delivered keyboard signals, such as Ctrl-C, to the command.
            if info.si_code != _SI_KERNEL or info.si_signo == signal.SIGHUP:
                process.send_signal(info.si_signo)

    def __exit__(self, *_: object) -> None:
        while info := signal.sigtimedwait(FORWARDED_SIGNALS, 0):
            self.received_signals.add(info.si_signo)
        if self._terminal is not None:
            with contextlib.suppress(OSError):
                self._restore_foreground(self._terminal)
            os.close(self._terminal)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._signal_mask)

    def _restore_foreground(self, terminal: int) -> None:
        """Reclaim the terminal from an interactive shell, which cannot address sayso's process group to return it."""
        if self._was_foreground and not _is_foreground(terminal):
            try:
                os.killpg(os.tcgetpgrp(terminal), 0)
            except ProcessLookupError:
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
                os.tcsetpgrp(terminal, os.getpgrp())


class TerminalApprover:
    """Prompts the user on the terminal to approve a host."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    def __call__(self, decision: Decision, host: str) -> bool:
        terminal = _open_terminal()
        if terminal is None:
            return False
        try:
            if not _is_foreground(terminal):
                return False
            termios.tcflush(terminal, termios.TCIFLUSH)  # discard earlier input, so that it cannot answer the prompt
            prompt = f"sayso: let the command connect to {host}, port {decision.call.input['port']}?"
            os.write(terminal, f"\r\n{prompt} [y]es, [a]lways, [N]o: ".encode())
            answer = os.read(terminal, 100).strip().lower()
            if answer in (b"a", b"always") and (error := self._save_allow_rule(host)):
                os.write(terminal, f"sayso: the rule was not saved: {escape_control_characters(error)}\r\n".encode())
        finally:
            os.close(terminal)
        return answer in (b"y", b"yes", b"a", b"always")

    def _save_allow_rule(self, host: str) -> str:
        try:
            add_rules(self._gate.store.get_layer_path("local"), Verdict.ALLOW, [f"WebFetch(domain:{host})"])
        except (SaveError, OSError) as error:
            return str(error)
        return ""
