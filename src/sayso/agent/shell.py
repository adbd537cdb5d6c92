"""The Bash tool, which runs in the sandbox if the settings enable it."""

import asyncio
import concurrent.futures
import os
import threading
from collections.abc import Iterable
from typing import Any

from pydantic import Field

from sayso.agent.processes import run_process
from sayso.agent.session import ConversationListener
from sayso.agent.tools import Tool, ToolContext, ToolError
from sayso.credentials import is_credential_variable
from sayso.interaction import ApprovalFlow
from sayso.model import Decision, FindingCode
from sayso.sandbox import SandboxError


class Bash(Tool):
    """Runs a bash command. Each call starts a new shell in the project directory, with no input."""

    command: str
    description: str = Field("", description="What it does, in a few words.")
    timeout: int = Field(120_000, ge=1, le=600_000, description="In milliseconds.")
    dangerouslyDisableSandbox: bool = Field(False, description="Ask to run outside the sandbox, after it blocked this.")

    @classmethod
    def build_schema(cls, is_sandboxed: bool) -> dict[str, Any]:
        schema = super().build_schema(is_sandboxed)
        if not is_sandboxed:
            del schema["properties"]["dangerouslyDisableSandbox"]
        return schema

    async def execute_call(self, context: ToolContext) -> str:
        timeout_seconds, decision = self.timeout / 1000, context.decision
        # A call that was allowed because it is sandboxed stays sandboxed, even if the settings have changed since.
        requires_sandbox = any(finding.ground is FindingCode.SANDBOXED for finding in decision.findings)
        if context.sandbox.covers(decision) or requires_sandbox:
            status, output = await self._run_sandboxed(context, timeout_seconds)
        else:
            argv = self._build_argv(context.session.key_variables)
            status, output = await run_process(argv, decision.call.cwd, timeout_seconds)
        if status == 0:
            return output.rstrip() or "(no output)"
        status_message = f"It was stopped after {timeout_seconds:g} s." if status is None else f"Exit status {status}."
        raise ToolError(f"{output.rstrip()}\n{status_message}".lstrip())

    def _build_argv(self, withheld_variables: Iterable[str]) -> list[str]:
        return ["env", *[*("-u", name) for name in withheld_variables], "bash", "-c", self.command]

    async def _run_sandboxed(self, context: ToolContext, timeout_seconds: float) -> tuple[int | None, str]:
        # The sandbox withholds credential variables itself, and explains that to the agent.
        names = context.session.key_variables
        argv = self._build_argv(name for name in names if not is_credential_variable(name, os.environ[name]))
        cancel = threading.Event()
        try:
            result = await asyncio.to_thread(context.sandbox.run, argv, timeout=timeout_seconds, cancel=cancel)
        except SandboxError as error:
            raise ToolError(f"The command did not run, because the sandbox could not start. {error}") from None
        finally:
            cancel.set()
        return None if result.timed_out else result.status, f"{result.output.rstrip()}\n{result.explanation}"


class HostApprovalBridge:
    """Forwards the sandbox's approval requests for unlisted hosts from the proxy thread to the approval flow."""

    def __init__(self, flow: ApprovalFlow, listener: ConversationListener) -> None:
        self._flow = flow
        self._listener = listener
        self._loop = asyncio.get_running_loop()
        self._pending_futures: set[concurrent.futures.Future[bool]] = set()

    def __call__(self, decision: Decision, host: str) -> bool:
        future = asyncio.run_coroutine_threadsafe(self._request_approval(decision), self._loop)
        self._pending_futures.add(future)
        try:
            return future.result()
        except concurrent.futures.CancelledError:
            return False
        finally:
            self._pending_futures.discard(future)

    def cancel_pending(self) -> None:
        """Cancel the open prompts of a command that has exited."""
        for future in list(self._pending_futures):
            future.cancel()

    async def _request_approval(self, decision: Decision) -> bool:
        outcome = await self._flow.asettle(decision)
        for notice in outcome.notices:
            self._listener.show_notice(notice)
        return outcome.allowed
