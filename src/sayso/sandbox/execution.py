"""Executes a plan: creates the placeholders, runs the command, serves its proxy and reverts protected changes."""

import contextlib
import os
import select
from functools import partial
lazy from collections.abc import Callable, Sequence

from sayso.sandbox.cleanup import CleanupProcess
from sayso.sandbox.environment import build_sandbox_variables
from sayso.sandbox.layout import Access
from sayso.sandbox.mounts import ISOLATION_ARGUMENTS, build_mounts
from sayso.sandbox.placeholders import PlaceholderSet, list_placeholder_paths
from sayso.sandbox.process import ConfinedProcess
from sayso.sandbox.rollback import list_watches, revert_protected_changes
from sayso.sandbox.seccomp import build_seccomp_filter
from sayso.sandbox.system import SandboxError, find_bubblewrap
lazy from sayso.sandbox.network import NetworkConnector
lazy from sayso.sandbox.plan import Plan
lazy from sayso.sandbox.proxy import Proxy
lazy from sayso.sandbox.scratch import ScratchDirectory

type PollCallback = Callable[[ConfinedProcess], None]
type OutputCallback = Callable[[bytes], None]

_POLL_INTERVAL_MS = 50


class Execution:
    """One run of a command. `refusals` maps each refused endpoint to the reason."""

    def __init__(self, plan: Plan, scratch: ScratchDirectory, network: NetworkConnector) -> None:
        self.refusals: dict[str, str] = {}
        self.rollback_messages: list[str] = []
        self._plan = plan
        self._scratch = scratch
        self._network = network
        self._proxy: Proxy | None = None

    def run_command(
        self,
        argv: Sequence[str],
        cwd: str,
        *,
        on_poll: PollCallback,
        on_output: OutputCallback | None = None,
        shares_terminal: bool = False,
    ) -> int | None:
        """Return the exit status, or None if bubblewrap never started the command.

        `on_poll` is called after each poll. Without `on_output`, the command inherits sayso's streams.
        """
        plan, scratch = self._plan, self._scratch
        layout, sandbox = plan.layout, plan.sandbox
        bubblewrap = find_bubblewrap(sandbox, lambda path: sandbox.confines_files and layout.is_writable(path))
        seccomp_filter = build_seccomp_filter(sandbox.allows_unix_sockets)
        self._prepare_directories(cwd)
        env = {name: value for name, value in os.environ.items() if name not in plan.withheld_variables}
        env |= build_sandbox_variables(plan.hosts, scratch.temp_directory)
        with contextlib.ExitStack() as exit_stack:
            placeholder_paths, placeholders = list_placeholder_paths(layout), PlaceholderSet()
            cleanup_process = CleanupProcess(scratch.root, placeholder_paths)
            exit_stack.callback(cleanup_process.cancel_cleanup)
            exit_stack.callback(placeholders.release_all)
            placeholders.acquire_paths(placeholder_paths)
            watches = list_watches(layout)
            cleanup_process.set_watches(watches)
            exit_stack.callback(lambda: self.rollback_messages.extend(revert_protected_changes(watches)))
            mounts = build_mounts(layout, sandbox.reuses_proc, placeholders.empty_paths, scratch.stub_directory)
            process = ConfinedProcess(
                bubblewrap,
                [*ISOLATION_ARGUMENTS, *mounts, "--chdir", cwd],
                seccomp_filter,
                argv,
                env,
                cleanup_descriptor=cleanup_process.pipe,
                should_capture=on_output is not None,
                shares_terminal=shares_terminal,
            )
            try:
                self._run_poll_loop(process, on_poll, on_output)
            finally:
                status = process.terminate_and_wait()
                if self._proxy is not None:
                    self._proxy.close_connections()
                if process.output is not None and on_output is not None:
                    with process.output:
                        on_output(process.output.read())
        return status

    def _prepare_directories(self, cwd: str) -> None:
        layout, temp_directory = self._plan.layout, self._scratch.temp_directory
        layout.writable[temp_directory] = layout.reopened[temp_directory] = "it is the private temporary directory"
        layout.protect_path(self._scratch.root, "it is sayso's own", exempt_name=os.path.basename(temp_directory))
        if not os.path.isdir(cwd):
            raise SandboxError(f"There is no directory {cwd} to run in.")
        access, reason = layout.get_access(cwd)
        if access is Access.HIDDEN:
            raise SandboxError(f"The directory {cwd} is hidden: {reason}. Add it to `sandbox.filesystem.allowRead`.")

    def _run_poll_loop(self, process: ConfinedProcess, on_poll: PollCallback, on_output: OutputCallback | None) -> None:
        exit_descriptor = process.start_command()
        poller = select.poll()
        for source in (exit_descriptor, process.listener, process.output):
            if source is not None:
                poller.register(source, select.POLLIN)
        while True:
            for descriptor, _ in poller.poll(_POLL_INTERVAL_MS):
                if descriptor == exit_descriptor:
                    return
                if process.listener is not None and descriptor == process.listener.fileno():
                    with contextlib.suppress(OSError):
                        self._get_proxy().serve_client(process.listener.accept()[0])
                elif on_output is not None and (data := os.read(descriptor, 65536)):
                    on_output(data)
                else:
                    poller.unregister(descriptor)
            on_poll(process)

    def _get_proxy(self) -> Proxy:
        """Create the proxy on first use. Most commands never connect, and so avoid its import."""
        if self._proxy is None:
            self._proxy = Proxy(partial(self._network.open_connection, self._plan.hosts, self.refusals))
        return self._proxy
