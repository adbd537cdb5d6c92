"""The public facade. A gate is one agent session: it runs the stages of a decision and turns errors into findings."""

import _thread
import os
lazy import asyncio
lazy from collections.abc import Collection, Iterable, Mapping, Sequence
lazy from functools import partial
lazy from typing import Any

from sayso.display import escape_control_characters
from sayso.effects.tools import TOOL_ALIASES, InputError, extract_invocations
from sayso.limits import LimitError
from sayso.locations import Locations
from sayso.model import Basis, Finding, FindingCode, Mode, Source, ToolCall, Verdict
from sayso.policy.allow_rules import evaluate_allow_rules
from sayso.policy.context import EvaluationContext, ResolvedScript
from sayso.policy.decision import make_decision
from sayso.policy.guards import evaluate_guards
from sayso.policy.restricting_rules import build_rule_finding, evaluate_restricting_rules
from sayso.rules.grammar import parse_rule
from sayso.session.state import SessionState
from sayso.session.store import DirectoryStore, SessionError, Store
from sayso.settings.store import FILE_LAYERS, SettingsStore
from sayso.workspace import Workspace
lazy from sayso.auto import evaluator
lazy from sayso.auto.llm.classifier import request_classification
lazy from sayso.auto.llm.requests import apply_classification, build_request
lazy from sayso.auto.recording import record_prompt
lazy from sayso.auto.restrictions import is_overridden, list_restrictions, remove_restriction
lazy from sayso.auto.stops import record_stop
lazy from sayso.auto.updates.outcomes import CallOutcome
lazy from sayso.auto.updates.results import derive_result_updates
lazy from sayso.effects.tools import TargetSelector, ToolDeclaration
lazy from sayso.model import Decision
lazy from sayso.policy.sandboxed import apply_sandbox_approval
lazy from sayso.session.audit import ERROR_ANSWER, record_decision
lazy from sayso.session.commands import apply_commands, list_removed_ids
lazy from sayso.session.conversation import expire_pending_answers, remove_stop
lazy from sayso.session.denials import DeniedCall, hash_call
lazy from sayso.session.enforcement import evaluate_restrictions, evaluate_scripts, parse_restriction
lazy from sayso.session.keys import ASKED_CALL
lazy from sayso.session.registered import RegisteredRestriction, add_registered, list_registered
lazy from sayso.session.summaries import RestrictionSummary
lazy from sayso.settings.layers import Settings
lazy from sayso.settings.options import OptionsError

type Path = str | os.PathLike[str]
type Restrictions = list[RegisteredRestriction]
type Scripts = Sequence[ResolvedScript]

_EXEMPT_TOOL = "EndConversation"
_LIMIT_ADVICE = "Split it into smaller calls."


class Gate:
    """Decides one agent session's tool calls. It is safe to share between threads.

    Args:
        project: The directory that the session starts in.
        mode: The host's permission mode. By default, the settings' `defaultMode`, or Manual.
        home, managed_dir: The locations of the user's and the managed settings, if not the default ones.
        settings: The `--settings` layer: a mapping, JSON text or a file.
        setting_sources: Which of the "user", "project" and "local" files load. Managed settings always do.
        overlay: Texts that replace the settings files at their absolute paths, to evaluate an unsaved change.
        trusted: Whether the project's own files may grant permissions. By default, what the user has recorded.
        allowed_tools, disallowed_tools, add_dirs: Rules and directories for this session.
        session_id: Stores the session state on disk under this name. Without it, the state stays in memory.
        can_prompt: False if the session cannot prompt, so that ask becomes deny.
        filters_searches: False if the host's Grep does not omit denied files from its results.
        sandboxed: True if the host runs Bash in sayso's sandbox whenever the settings enable it.
    """

    def __init__(
        self,
        project: Path = ".",
        mode: Mode | str | None = None,
        *,
        home: Path | None = None,
        managed_dir: Path | None = None,
        settings: Mapping[str, Any] | Path | None = None,
        setting_sources: Collection[str] = FILE_LAYERS,
        overlay: Mapping[str, str] | None = None,
        trusted: bool | None = None,
        allowed_tools: Iterable[str] = (),
        disallowed_tools: Iterable[str] = (),
        add_dirs: Iterable[Path] = (),
        session_id: str | None = None,
        can_prompt: bool = True,
        filters_searches: bool = True,
        sandboxed: bool = False,
    ) -> None:
        absolute_project = os.path.abspath(project)
        self.project = os.path.realpath(absolute_project)
        self.locations = locations = Locations(home, managed_dir)
        self.store = SettingsStore(self.project, locations, settings, setting_sources, trusted, overlay)
        self.session_id = session_id
        self.can_prompt = can_prompt
        self._path_aliases = [
            (alias, real_path)
            for alias, real_path in ((absolute_project, self.project), (locations.unresolved_home, locations.home))
            if alias != real_path
        ]
        self._filters_searches = filters_searches
        self._is_sandboxed = sandboxed
        self._tool_declarations: dict[str, ToolDeclaration] = {}
        self._user_input_tools: set[str] = set()
        self._lock = _thread.RLock()
        self._state = SessionState(DirectoryStore(locations, session_id) if session_id else Store(), session_id)
        for key, entries in (("allow", allowed_tools), ("deny", disallowed_tools)):
            for entry in [entries] if isinstance(entries, str) else entries:
                self.store.add_entry(key, entry)
        for directory in add_dirs:
            self.add_directory(directory)
        self._mode = self.settings.get_default_mode() if mode is None else Mode(mode)

    @property
    def settings(self) -> Settings:
        """The current settings. A modified file is reloaded."""
        return self.store.load_settings()

    @property
    def mode(self) -> Mode:
        return self.settings.get_permitted_mode(self._mode)

    @mode.setter
    def mode(self, mode: Mode | str) -> None:
        self._mode = Mode(mode)

    def check(self, tool: str, input: Mapping[str, Any], cwd: Path | None = None) -> Decision:
        """Decide a call that is about to run. It never raises on invalid input, and never executes the call."""
        return self._decide_call(tool, input, cwd, self._mode, should_record=True)

    async def acheck(self, tool: str, input: Mapping[str, Any], cwd: Path | None = None) -> Decision:
        """Run `check` in a worker thread."""
        return await asyncio.to_thread(self.check, tool, input, cwd)

    def preview(
        self, tool: str, input: Mapping[str, Any], cwd: Path | None = None, mode: Mode | str | None = None
    ) -> Decision:
        """Return what `check` would in `mode`, without changing the session state or calling a model."""
        return self._decide_call(tool, input, cwd, self._mode if mode is None else Mode(mode), should_record=False)

    def note_prompt(self, text: str, source: str = "user") -> None:
        """Record a message. One whose `source` is not "user" can only restrict.

        Raises SessionError if it cannot be stored.
        """
        with self._lock:
            workspace = self._create_workspace()
            self._state.load_start(workspace)
            record_prompt(self._state, workspace, str(text), source)

    def note_result(
        self,
        tool: str,
        input: Mapping[str, Any],
        output: object = "",
        cwd: Path | None = None,
        approved: bool = False,
        succeeded: bool | None = None,
    ) -> None:
        """Record that a call ran. `approved` means that the user approved it. It never raises.

        `succeeded` is True for exit status 0, False for a failure, a timeout or an interruption, and None if unknown.
        """
        with self._lock:
            call = None
            try:
                call = self._build_call(tool, input, cwd)
                context = self._build_context(call, self.mode, self.settings)
                if approved:
                    remove_stop(self._state.store, hash_call(call))
                    # The command itself may have been missing from PATH, or unable to write the session's files.
                    for restriction_id in list_removed_ids(context) if _has_restrictions_command(context) else ():
                        self.remove_restriction(restriction_id)
                    findings = self._evaluate_policy(context, list(_evaluate_rules(context)))
                    self._state.denials.clear_pause()
                    if context.mode is Mode.AUTO:
                        self._state.apply_updates(evaluator.derive_approval_updates(context, findings, self._state))
                expire_pending_answers(self._state.store)
                outcome = CallOutcome(call, context.invocations, output, succeeded)
                self._state.apply_updates(derive_result_updates(context, self._state, outcome, output))
                self._state.record_created_files(context, outcome.has_failed)
            except Exception as error:
                self._log_result_error(call or ToolCall(str(tool), {}, self.project), error)

    def record_asked_call(self, call_id: str) -> None:
        """Record that the host prompted the user because of the gate's ask verdict. Raises SessionError."""
        self._state.set_mark(ASKED_CALL, call_id)

    def was_asked(self, call_id: str) -> bool:
        return bool(call_id and self._state.get_mark(ASKED_CALL, call_id))

    @property
    def blocked(self) -> list[DeniedCall]:
        """The calls that auto mode denied recently, newest first."""
        return self._state.denials.list_recent()

    @property
    def paused(self) -> bool:
        """Whether auto mode has reached a denial limit, and asks until the user approves a call."""
        return self._state.denials.is_paused()

    def allow_retry(self, entry: DeniedCall) -> None:
        """Permit one retry of a denied call on the user's behalf, unless the denial is `final`."""
        with self._lock:
            self._state.denials.allow_retry(entry.id)

    def add_rule(self, verdict: Verdict | str, rule: str) -> None:
        """Add a rule for this session. Raises ValueError if it is invalid."""
        parse_rule(rule, Verdict(verdict), Source("session", "", self.project))
        with self._lock:
            self.store.add_entry(Verdict(verdict), rule)

    def add_restriction(self, rules: str | Iterable[str], exceptions: str | Iterable[str] = ()) -> str:
        """Deny what matches `rules` and none of `exceptions`, in every mode, for the session. Return the id.

        Raises ValueError if a rule is invalid or a limit is exceeded, and SessionError if it cannot be stored.
        """
        with self._lock:
            restriction = parse_restriction(self._state.store, self.session_id or "", self.settings, rules, exceptions)
            self._state.load_start(self._create_workspace())
            return add_registered(self._state.store, restriction)

    def list_restrictions(self) -> list[RestrictionSummary]:
        """Return the restrictions in force, other than the rules of settings files. Raises SessionError."""
        with self._lock:
            return list_restrictions(self._state.store, self._create_workspace(), self.settings)

    def remove_restriction(self, restriction_id: str) -> bool:
        """Remove a restriction on the user's behalf. Return False if the id is unknown. Raises SessionError."""
        with self._lock:
            return remove_restriction(self._state.store, self._create_workspace(), self.settings, restriction_id)

    def add_directory(self, folder: Path) -> None:
        """Add a directory to the workspace for this session."""
        with self._lock:
            self.store.add_entry("additionalDirectories", os.fspath(folder))

    def declare_tool(
        self,
        name: str,
        *,
        read: TargetSelector | None = None,
        write: TargetSelector | None = None,
        delete: TargetSelector | None = None,
        fetch: TargetSelector | None = None,
        shell: TargetSelector | None = None,
        needs_person: bool = False,
    ) -> None:
        """Declare all effects of a custom tool, so that path, domain and Bash rules cover it.

        Each effect is the name of the input field that contains its targets, or a function from the input to them.
        """
        effects = {"read": read, "write": write, "delete": delete, "fetch": fetch, "shell": shell}
        self._tool_declarations[name] = {kind: field for kind, field in effects.items() if field is not None}
        if needs_person:
            self._user_input_tools.add(name)
        else:
            self._user_input_tools.discard(name)

    def hides(self, tool: str) -> bool:
        """Return whether every call of `tool` is denied, so that the model need not be offered it."""
        rules = self.settings.restricting_rules.find_tool_rules(TOOL_ALIASES.get(tool, tool))
        return any(rule.verdict is Verdict.DENY for rule in rules)

    def _build_call(self, tool: str, input: Mapping[str, Any], cwd: Path | None) -> ToolCall:
        if not isinstance(tool, str) or not tool or not hasattr(input, "items"):
            raise InputError("`tool` must be a non-empty string and `input` must be an object")
        if cwd is None:
            return ToolCall(TOOL_ALIASES.get(tool, tool), input, self.project)
        directory = self._create_workspace().make_absolute(os.fspath(cwd), self.project)
        return ToolCall(TOOL_ALIASES.get(tool, tool), input, directory)

    def _create_workspace(self) -> Workspace:
        return Workspace(self.project, self.locations.home, self._path_aliases)

    def _build_context(self, call: ToolCall, mode: Mode, settings: Settings) -> EvaluationContext:
        workspace = self._create_workspace()
        declaration = self._tool_declarations.get(call.tool)
        invocations = extract_invocations(call, workspace, declaration, self._filters_searches)
        return EvaluationContext(call, invocations, mode, settings, workspace, self._state.is_agent_created)

    def _decide_call(
        self, tool: str, input: Mapping[str, Any], cwd: Path | None, mode: Mode, should_record: bool
    ) -> Decision:
        call = settings = context = None
        can_prompt = self.can_prompt
        findings: list[Finding] = []  # of the stages that have finished: they still restrict after an error
        try:
            with self._lock:
                settings = self.store.load_settings()
                mode = settings.get_permitted_mode(mode)
                can_prompt = can_prompt and not settings.never_prompts
                call = self._build_call(tool, input, cwd)
                context = self._build_context(call, mode, settings)
                findings.extend(_evaluate_rules(context))
                findings = self._evaluate_policy(context, findings)
                findings, restrictions = self._apply_restrictions(context, findings, should_record)
                if should_record:
                    self._record_call(context)
            is_reviewed = mode is Mode.AUTO or (mode is Mode.PLAN and settings.uses_auto_mode_in_plan)
            # A call that only registers restrictions never prompts, whatever auto mode's state is.
            is_registration = restrictions and all(finding.ground is FindingCode.REGISTRATION for finding in findings)
            scripts: Scripts = ()
            if is_reviewed and not is_registration:
                findings, scripts = self._review_call(context, findings, restrictions, should_record)
                if should_record and mode is Mode.AUTO:
                    findings, mode = self._finish_review(context, findings, restrictions, can_prompt)
            decision = make_decision(call, context.invocations, findings, mode, can_prompt)
            if should_record and (is_reviewed or restrictions) and not decision and decision.basis is not Basis.FAILURE:
                self._record_stop(context, decision, scripts)
            return decision
        except Exception as error:
            findings = [_build_error_finding(error), *findings]
        call = call or ToolCall(str(tool), {}, self.project)
        if settings and not context:
            subject = f"This {escape_control_characters(call.tool)} call"
            findings += (
                build_rule_finding(rule, subject) for rule in settings.restricting_rules.find_tool_rules(call.tool)
            )
        return make_decision(call, context.invocations if context else (), findings, mode, can_prompt)

    def _evaluate_policy(self, context: EvaluationContext, rule_findings: list[Finding]) -> list[Finding]:
        tool = context.call.tool
        if tool == _EXEMPT_TOOL:
            return []
        approvals = evaluate_allow_rules(context)
        findings = [*rule_findings, *approvals, *evaluate_guards(context, approvals)]
        if tool in self._user_input_tools:
            message = f"{escape_control_characters(tool)} needs the user's answer."
            findings.append(Finding(FindingCode.NEEDS_USER, message))
        return apply_sandbox_approval(context, findings) if self._is_sandboxed else findings

    def _apply_restrictions(
        self, context: EvaluationContext, findings: list[Finding], should_record: bool
    ) -> tuple[list[Finding], Restrictions]:
        """Register the restrictions that the call adds. Return the findings and all registered restrictions."""
        store = self._state.store
        if context.call.tool == _EXEMPT_TOOL:
            return findings, []
        if _has_restrictions_command(context):
            findings, restrictions = apply_commands(context, findings, store, self.session_id or "", should_record)
        elif store.has_document("registered"):
            restrictions = list_registered(store)
        else:
            return findings, []  # without importing the modules that enforce them
        violations = evaluate_restrictions(context, restrictions, partial(is_overridden, context, self._state))
        return [*violations, *findings], restrictions

    def _review_call(
        self, context: EvaluationContext, findings: list[Finding], restrictions: Restrictions, should_record: bool
    ) -> tuple[list[Finding], Scripts]:
        """Return auto mode's findings, and the scripts that registered restrictions apply to."""
        if context.mode is Mode.PLAN and not evaluator.list_pending_findings(context.mode, findings):
            return findings, ()
        try:
            with self._lock:
                if should_record and evaluator.has_changes(findings):
                    self._state.store.verify_integrity()
                results, scripts, updates = evaluator.evaluate_call(context, findings, self._state)
                if should_record:
                    self._state.apply_updates(updates)
        except SessionError as error:
            return _add_state_failure(findings, f"{error} Auto mode cannot know what the user has forbidden."), ()
        return [*evaluate_scripts(context, scripts, restrictions), *results] if restrictions else results, scripts

    def _finish_review(
        self, context: EvaluationContext, findings: list[Finding], restrictions: Restrictions, can_prompt: bool
    ) -> tuple[list[Finding], Mode]:
        """Classify an uncertain call and count a denial. The mode may change during the request to the model."""
        if any(finding.ground is FindingCode.UNCERTAIN for finding in findings):
            try:
                request = build_request(context, findings, self._state)
            except OptionsError as error:
                request, findings = None, apply_classification(findings, None, str(error))
            if request:
                is_allowed, reason = request_classification(request)
                if (mode := self.mode) is not Mode.AUTO:
                    return findings, mode
                findings = apply_classification(findings, is_allowed, reason)
        final_ids = [restriction.id for restriction in restrictions]
        try:
            with self._lock:
                findings = evaluator.update_denial_counters(
                    context, findings, self._state.denials, can_prompt, final_ids
                )
        except SessionError as error:
            findings = _add_state_failure(findings, str(error))
        return findings, Mode.AUTO

    def _record_stop(self, context: EvaluationContext, decision: Decision, scripts: Scripts) -> None:
        with self._lock:
            try:
                record_stop(self._state, context, decision, scripts)
            except SessionError:
                return  # the call is stopped either way

    def _record_call(self, context: EvaluationContext) -> None:
        try:
            self._state.record_call(context)
        except SessionError:
            return  # only auto mode depends on the state, and it verifies the store itself

    def _log_result_error(self, call: ToolCall, error: Exception) -> None:
        """A result that is not recorded grants nothing later, so the audit log is the only trace of `error`."""
        if self.session_id and not isinstance(error, (InputError, LimitError)):
            message = f"The result of the call was not recorded ({escape_control_characters(repr(error)[:200])})."
            decision = make_decision(call, (), [Finding(FindingCode.FAILURE, message)], Mode.MANUAL)
            record_decision(
                decision,
                host="gate",
                session_id=self.session_id,
                project=self.project,
                locations=self.locations,
                answer=ERROR_ANSWER,
            )


def _evaluate_rules(context: EvaluationContext) -> Iterable[Finding]:
    return () if context.call.tool == _EXEMPT_TOOL else evaluate_restricting_rules(context)


def _has_restrictions_command(context: EvaluationContext) -> bool:
    """An invocation with a syntax error has `text` but no `command`."""
    return any((entry.command or entry.text.lstrip()).startswith("sayso restrictions") for entry in context.invocations)


def _add_state_failure(findings: list[Finding], message: str) -> list[Finding]:
    """A read-only call does not depend on the session state."""
    failure = Finding(FindingCode.FAILURE, escape_control_characters(message))
    return [*findings, failure] if evaluator.has_changes(findings) else findings


def _build_error_finding(error: Exception) -> Finding:
    match error:
        case LimitError():
            return Finding(FindingCode.OVER_LIMIT, f"The call is too large to check: {error}.", advice=_LIMIT_ADVICE)
        case RecursionError() | MemoryError():
            return Finding(FindingCode.OVER_LIMIT, "The call is too complex to check.", advice=_LIMIT_ADVICE)
        case InputError():
            return Finding(FindingCode.FAILURE, f"The call cannot be read: {escape_control_characters(str(error))}.")
    detail = escape_control_characters(repr(error)[:200])
    return Finding(FindingCode.FAILURE, f"sayso could not check the call ({detail}).")
