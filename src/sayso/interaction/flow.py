"""Resolves a tool call to a final outcome: the user's hooks, the gate, and then the approver if needed."""

import asyncio
import contextlib
import inspect
import os
import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sayso.display import escape_control_characters
from sayso.effects.tools import FILE_TOOLS, USER_INPUT_TOOLS
from sayso.gate import Gate
from sayso.interaction.edits import resolve_input_path
from sayso.interaction.finding_codes import get_blocking_codes, is_auto_mode_denial, needs_only_approval
from sayso.interaction.hook_results import HookResult
from sayso.interaction.hook_updates import apply_update, build_suggestions
from sayso.interaction.hooks import Hooks
from sayso.interaction.modes import BYPASS_NOT_ENABLED, ModeError, ModeState
from sayso.interaction.prompts import Answer, Request, build_request, propose_rules
from sayso.interaction.updates import Scope, anchor_rule, save_rules
from sayso.model import Decision, Finding, FindingCode, Mode, ToolCall, Verdict
from sayso.policy.decision import make_decision
from sayso.session import audit
from sayso.session.store import SessionError
from sayso.workspace import Workspace

Approver = Callable[[Request], Answer | bool | Awaitable[Answer | bool]]

# A hook cannot approve these on the user's behalf.
_USER_ONLY_CODES = frozenset(
    (FindingCode.SELF_PROTECTION, FindingCode.FAILURE, FindingCode.UNREADABLE_SETTINGS, FindingCode.PAUSED)
)


@dataclass
class Outcome:
    """The final result for one call. It is true only if the call may run, with `input` as its input."""

    decision: Decision
    allowed: bool = False
    by: str = "gate"  # or "hook" or "person"
    message: str = ""  # for the agent: the reason for a denial, or text to append to the result
    stop: bool = False  # the agent's turn should end
    clear_context: bool = False
    notices: list[str] = field(default_factory=list)  # for the user
    ids: dict[str, str] = field(default_factory=dict)  # `tool_use_id` and `agent_id` for hook payloads

    def __bool__(self) -> bool:
        return self.allowed

    @property
    def input(self) -> Mapping[str, Any]:
        """The input to run, which a hook or the user may have changed."""
        return self.decision.call.input

    def append_message(self, *texts: str) -> None:
        self.message = "\n".join(filter(None, (self.message, *texts)))

    def deny_call(self, by: str, message: str, stop: bool = False) -> None:
        self.allowed, self.by, self.stop = False, by, self.stop or stop
        self.message = "\n".join(filter(None, (message, self.message)))


class ApprovalFlow:
    """Resolves calls for one gate. Without an `approver`, a call that needs approval is denied.

    Args:
        approver: Shows a `Request` and returns an `Answer` or a bool. An async one needs the async methods.
        modes: Restricts the modes that an answer may switch to, and supplies the surface's policy.
        hooks: The user's hooks; none run without it.
        host: The agent's name in the audit log. Nothing is logged without it.
    """

    def __init__(
        self,
        gate: Gate,
        approver: Approver | None = None,
        *,
        modes: ModeState | None = None,
        hooks: Hooks | None = None,
        host: str = "",
    ) -> None:
        self.gate = gate
        self.approver = approver
        self.modes = modes
        self.hooks = hooks
        self.host = host

    def resolve(
        self, tool: str, input: Mapping[str, Any], cwd: str | None = None, *, call_id: str = "", agent: str = ""
    ) -> Outcome:
        """Return the outcome of a call that is about to run. `agent` names the subagent that makes it."""
        return self._run_approver(*self._check_call(tool, input, cwd, call_id, agent))

    async def aresolve(
        self, tool: str, input: Mapping[str, Any], cwd: str | None = None, *, call_id: str = "", agent: str = ""
    ) -> Outcome:
        return await self._arun_approver(*await self._run_in_thread(self._check_call, tool, input, cwd, call_id, agent))

    def settle(self, decision: Decision) -> Outcome:
        """Like `resolve`, for a decision that the gate has already made."""
        return self._run_approver(*self._resolve_without_approver(Outcome(decision)))

    async def asettle(self, decision: Decision) -> Outcome:
        return await self._arun_approver(*await self._run_in_thread(self._resolve_without_approver, Outcome(decision)))

    def finish(self, outcome: Outcome, output: str = "", *, failed: bool = False, succeeded: bool | None = None) -> str:
        """Notify the gate and the hooks that an allowed call ran. Return the output for the agent.

        `succeeded` is as for `Gate.note_result`, and `failed=True` means `succeeded=False`.
        """
        call = outcome.decision.call
        succeeded = False if failed else succeeded
        is_approved = outcome.by == "person"
        self.gate.note_result(call.tool, call.input, output, call.cwd, approved=is_approved, succeeded=succeeded)
        if succeeded is False:
            result = self._fire_hooks("PostToolUseFailure", outcome, error=output)
        else:
            streams = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
            result = self._fire_hooks("PostToolUse", outcome, tool_response=streams if call.tool == "Bash" else output)
        new_output = result.updated_output
        if isinstance(new_output, dict) and "stdout" in new_output:
            new_output = f"{new_output['stdout']}{new_output.get('stderr', '')}"
        feedback = f"A hook objects: {result.reason}" if result.verdict is Verdict.DENY else ""
        output = new_output if isinstance(new_output, str) else output
        return "\n\n".join(filter(None, (output, outcome.message, feedback)))

    async def afinish(
        self, outcome: Outcome, output: str = "", *, failed: bool = False, succeeded: bool | None = None
    ) -> str:
        return await self._run_in_thread(lambda: self.finish(outcome, output, failed=failed, succeeded=succeeded))

    async def _run_in_thread[Result](self, function: Callable[..., Result], *arguments: object) -> Result:
        function = partial(function, *arguments)
        return await (self.hooks.run_in_thread(function) if self.hooks else asyncio.to_thread(function))

    def _run_approver(self, outcome: Outcome, request: Request | None) -> Outcome:
        with self._log_on_exit(outcome):
            if request is None or self.approver is None:
                return outcome
            try:
                answer: object = self.approver(request)
            except (Exception, KeyboardInterrupt) as error:
                answer = error
            if inspect.iscoroutine(answer):
                answer.close()
                answer = TypeError("an async approver needs `aresolve`")
            return self._apply_answer(outcome, answer)

    async def _arun_approver(self, outcome: Outcome, request: Request | None) -> Outcome:
        with self._log_on_exit(outcome):
            approver = self.approver
            if request is None or approver is None:
                return outcome
            try:
                # A synchronous approver may block in `input()`, so it must not run on the event loop.
                is_async = inspect.iscoroutinefunction(approver)
                answer: object = approver(request) if is_async else await asyncio.to_thread(approver, request)
                answer = await answer if inspect.isawaitable(answer) else answer
            except (Exception, KeyboardInterrupt) as error:
                answer = error
            return await asyncio.to_thread(self._apply_answer, outcome, answer)

    @contextlib.contextmanager
    def _log_on_exit(self, outcome: Outcome) -> Iterator[None]:
        """Log the decision with its final answer, even if the prompt is cancelled."""
        try:
            yield
        finally:
            if self.host:
                gate, answer = self.gate, "allow" if outcome else "deny"
                audit.record_decision(
                    outcome.decision,
                    host=self.host,
                    session_id=gate.session_id,
                    project=gate.project,
                    locations=gate.locations,
                    answer=answer,
                )

    def _check_call(
        self, tool: str, input: Mapping[str, Any], cwd: str | None, call_id: str, agent: str
    ) -> tuple[Outcome, Request | None]:
        ids = {"tool_use_id": call_id or f"call_{uuid.uuid4().hex}"} | ({"agent_id": agent} if agent else {})
        if self.hooks is None or not isinstance(tool, str) or not isinstance(input, Mapping):
            return self._resolve_without_approver(Outcome(self.gate.check(tool, input, cwd), ids=ids))
        call = ToolCall(tool, input, os.path.join(self.gate.project, cwd) if cwd else self.gate.project)
        result = self.hooks.fire("PreToolUse", **self._build_call_fields(call), **ids)
        gate_decision = None
        if result.verdict is Verdict.DENY or result.stop:
            reason = _format_hook_reason(result, "refused this call") if result.verdict else "A hook stopped the agent."
            decision = make_decision(call, (), [Finding(FindingCode.REFUSED, reason)], self.gate.mode)
        else:
            gate_decision = self.gate.check(tool, input if result.updated_input is None else result.updated_input, cwd)
            decision = self._apply_hook_verdict(gate_decision, result)
        by, message = "gate" if decision is gate_decision else "hook", "\n".join(result.context)
        outcome = Outcome(decision, by=by, message=message, stop=result.stop, notices=result.notices, ids=ids)
        return self._resolve_without_approver(outcome)

    def _apply_hook_verdict(self, decision: Decision, result: HookResult) -> Decision:
        """A hook's ask forces a prompt. Its allow supplies a missing approval, but overrides no rule or guard."""
        call, codes = decision.call, get_blocking_codes(decision)
        if result.verdict is Verdict.ASK:
            finding = Finding(FindingCode.NEEDS_USER, _format_hook_reason(result, "asks for approval"))
            can_prompt = self.gate.can_prompt and not self.gate.settings.never_prompts
            return make_decision(call, decision.parts, [finding, *decision.findings], decision.mode, can_prompt)
        if result.verdict is not Verdict.ALLOW or decision or not needs_only_approval(self.gate, decision):
            return decision
        if FindingCode.NEEDS_USER in codes:
            can_allow = call.tool in USER_INPUT_TOOLS and result.updated_input is not None
        else:
            can_allow = decision.mode is not Mode.PLAN or codes == {FindingCode.OUTSIDE_READ}
        reason = _format_hook_reason(result, "allowed this call")
        return _override_decision(decision, FindingCode.ROUTINE, reason) if can_allow else decision

    def _apply_surface_policy(self, decision: Decision) -> Decision:
        if self.modes is None or decision.verdict is not Verdict.ASK:
            return decision
        surface, codes = self.modes.surface, get_blocking_codes(decision)
        if surface.denies_critical and decision.mode is Mode.BYPASS and FindingCode.CRITICAL_PATH in codes:
            return _override_decision(decision, FindingCode.REFUSED, decision.reason)
        is_edit = decision.call.tool in FILE_TOOLS and codes == {FindingCode.EDIT}
        if surface.preapproves_edits and decision.mode is Mode.MANUAL and is_edit:
            return _override_decision(decision, FindingCode.ROUTINE, "Edits in the workspace are approved beforehand.")
        return decision

    def _resolve_without_approver(self, outcome: Outcome) -> tuple[Outcome, Request | None]:
        """Return the outcome, with a request for the approver if it is not final."""
        decision = outcome.decision = self._apply_surface_policy(outcome.decision)
        if decision:
            self._allow_call(outcome, outcome.by)
            return outcome, None
        if decision.findings[0].verdict is Verdict.DENY:
            outcome.deny_call(outcome.by, decision.reason)
            is_auto_denial = is_auto_mode_denial(decision)
            if is_auto_denial and self._fire_hooks("PermissionDenied", outcome, reason=decision.reason).retry:
                outcome.append_message("A hook says that you may try this call again.")
        elif self.hooks and self._resolve_with_request_hooks(outcome):
            pass
        elif outcome.decision.verdict is Verdict.DENY:
            outcome.deny_call("gate", outcome.decision.reason)
        elif self.approver is None:
            outcome.deny_call("gate", f"{outcome.decision.reason} That needs approval, and there is nobody to ask.")
        else:
            return outcome, build_request(self.gate, self.modes, outcome.decision, outcome.ids.get("agent_id", ""))
        return outcome, None

    def _resolve_with_request_hooks(self, outcome: Outcome) -> bool:
        """Run the PermissionRequest hooks. Return whether they made `outcome` final."""
        suggestions = build_suggestions(propose_rules(self.gate, outcome.decision))
        result = self._fire_hooks("PermissionRequest", outcome, permission_suggestions=suggestions)
        if result.verdict is Verdict.DENY or result.stop:
            outcome.deny_call("hook", _format_hook_reason(result, "refused this call"))
            return True
        if result.verdict is not Verdict.ALLOW or get_blocking_codes(outcome.decision) & _USER_ONLY_CODES:
            return False
        if self._replace_input(outcome, result.updated_input) and not needs_only_approval(self.gate, outcome.decision):
            return False
        self._allow_call(outcome, "hook")
        for entry in result.updates:
            try:
                apply_update(self.gate, entry, self._switch_mode)
            except ValueError as error:
                outcome.notices.append(escape_control_characters(f"A hook's change was not made. {error}"))
        return True

    def _apply_answer(self, outcome: Outcome, answer: object) -> Outcome:
        if isinstance(answer, bool | KeyboardInterrupt | EOFError):
            answer = Answer(answer is True)
        if not isinstance(answer, Answer):
            cause = repr(answer) if isinstance(answer, Exception) else f"it returned {type(answer).__name__}"
            cause = escape_control_characters(cause[:300])
            outcome.deny_call("gate", f"The call was not approved, because the approver failed: {cause}.")
            return outcome
        comment = answer.comment.strip()
        if comment:
            try:
                self.gate.note_prompt(comment)
            except SessionError as error:
                outcome.notices.append(escape_control_characters(str(error)))
        if answer.allow is not True:
            message = f"The user said no: {comment}" if comment else "The user said no. Wait for their next message."
            outcome.deny_call("person", message, stop=not comment)
            return outcome
        if self._replace_input(outcome, answer.input) and outcome.decision.verdict is Verdict.DENY:
            outcome.deny_call("gate", outcome.decision.reason)
            return outcome
        self._allow_call(outcome, "person")
        outcome.clear_context = answer.clear_context
        outcome.append_message(comment and f"The user said yes, and added: {comment}")
        try:
            if answer.mode is not None:
                self._switch_mode(answer.mode)
            if answer.rules:
                scope, rules = Scope(answer.scope), [answer.rules] if isinstance(answer.rules, str) else answer.rules
                rules = [anchor_rule(self.gate, rule, scope) for rule in rules]
                outcome.notices.append(save_rules(self.gate, Verdict.ALLOW, rules, scope, narrow=True))
        except ValueError as error:
            outcome.notices.append(escape_control_characters(f"Approved this once only. {error}"))
        return outcome

    def _allow_call(self, outcome: Outcome, by: str) -> None:
        outcome.allowed, outcome.by = True, by
        if outcome.decision.call.tool == "ExitPlanMode" and self.gate.mode is Mode.PLAN:
            self.gate.mode = Mode.MANUAL

    def _replace_input(self, outcome: Outcome, input: Mapping[str, Any] | None) -> bool:
        """Check the call again with `input`, if that differs from the current input. Return whether it differs."""
        call = outcome.decision.call
        if input is None or input == call.input:
            return False
        outcome.decision = self._apply_surface_policy(self.gate.check(call.tool, input, call.cwd))
        return True

    def _switch_mode(self, mode: Mode | str) -> None:
        if self.modes:
            self.modes.pick(mode)
        elif Mode(mode) is Mode.BYPASS:
            raise ModeError(BYPASS_NOT_ENABLED)
        else:
            self.gate.mode = Mode(mode)

    def _fire_hooks(self, event: str, outcome: Outcome, **fields: Any) -> HookResult:
        if self.hooks is None:
            return HookResult()
        ids = {key: value for key, value in outcome.ids.items() if (event, key) != ("PermissionRequest", "tool_use_id")}
        result = self.hooks.fire(event, **self._build_call_fields(outcome.decision.call), **ids, **fields)
        outcome.notices += result.notices
        outcome.stop |= result.stop
        outcome.append_message(*result.context)
        return result

    def _build_call_fields(self, call: ToolCall) -> dict[str, Any]:
        input = dict(call.input)
        if call.tool in FILE_TOOLS and isinstance(path := input.get("file_path"), str) and "\0" not in path:
            workspace = Workspace(self.gate.project, self.gate.locations.home)
            input["file_path"] = resolve_input_path(workspace, path, call.cwd)
        return {"tool_name": call.tool, "tool_input": input, "cwd": call.cwd}


def _format_hook_reason(result: HookResult, action: str) -> str:
    subject = f"A hook in {result.source}" if result.source else "A hook"
    suffix = f": {result.reason}" if result.reason else "."
    return escape_control_characters(f"{subject} {action}{suffix}", allowed="\n")


def _override_decision(decision: Decision, code: FindingCode, message: str) -> Decision:
    return make_decision(decision.call, decision.parts, [Finding(code, message)], decision.mode)
