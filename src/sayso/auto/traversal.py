"""Runs the detectors on each effect of a call, and recurses into the nested scripts that they return."""

from sayso.auto.context import DetectionContext
from sayso.auto.instruction_cache import iter_file_restrictions
from sayso.auto.operations import READ_ONLY_OPERATIONS, ROUTINE_OPERATIONS, parse_words
from sayso.model import READ_KINDS, Effect, EffectKind, EffectOrigin, Invocation
from sayso.policy.context import ResolvedScript
from sayso.session.keys import INSTRUCTIONS_DOCUMENT
lazy from sayso.auto import detections, hazards, nesting
lazy from sayso.auto.detections import Detection, Detections, NestedScript
lazy from sayso.auto.detectors import entries, files, programs, provenance, remote, restrictions, secrets, tools
lazy from sayso.auto.dispatch import select_detector
lazy from sayso.auto.updates.predictions import predict_state_updates

MAX_DESTINATION_COUNT = 50  # of one invocation

# Plan mode allows these unless their detector yields `PlanUnsafe`.
_PLAN_SAFE_OPERATIONS = READ_ONLY_OPERATIONS | parse_words(
    "run.task run.file run.module run.package policy.change shell.state unknown.option unknown.operand unknown.value "
    "unknown.variable http.get net.probe db.read db.dump"
)


class Traversal:
    """Accumulates the results for one call. `scripts` has each nested script that was analyzed."""

    def __init__(self) -> None:
        self.detections: list[Detection] = []
        self.scripts: list[ResolvedScript] = []
        self.is_plan_safe = True
        self._launchers: list[Invocation] = []

    def collect_detections(self, context: DetectionContext) -> None:
        instructions = context.state.load_document(INSTRUCTIONS_DOCUMENT)
        has_restrictions = context.state.restrictions.get("active") or any(iter_file_restrictions(instructions))
        has_sourced_file = False
        for invocation in context.invocations:
            effects = invocation.effects
            if self.detections and len(self.detections) > detections.MAX_DETECTION_COUNT:
                detail, scope = " comes after too much else to check", str(context.call.input)
                overflow = detections.Uncertainty(invocation, None, detail, scope=scope, confidence=detections.HIGH)
                self.detections.append(overflow)
                return
            if _is_help_request(invocation):
                continue
            if [effect.kind for effect in effects].count(EffectKind.SEND) > MAX_DESTINATION_COUNT:
                hazard = hazards.EXTERNAL_SHARING
                self.detections.append(detections.HazardDetection(hazard, invocation, None, None, detections.LOW))
                continue
            has_run = False
            for effect in effects:  # the detector of an MCP tool appends to this list
                if effect.origin is not EffectOrigin.GUESS:
                    self._visit_effect(context, invocation, effect)
                    has_run |= effect.kind is EffectKind.RUN
            if has_run and (invocation.env or invocation.exported or has_sourced_file or "prod" in invocation.text):
                self._add_results(context, invocation, programs.detect_production_variables(context, invocation))
            if invocation.is_tool and invocation.parent is None and not effects:
                self._add_results(context, invocation, tools.inspect_delegation(context, invocation))
            if has_restrictions:
                self._add_results(context, invocation, restrictions.detect_violations(context, invocation))
            if context.settings.has_auto_mode_entries:
                self._add_results(context, invocation, entries.detect_entry_matches(context, invocation))
            has_sourced_file |= invocation.command in ("source", ".")
            has_change = any(effect.kind not in READ_KINDS for effect in effects)
            if has_change and invocation is not context.invocations[-1]:
                predict_state_updates(context, invocation)

    def _visit_effect(self, context: DetectionContext, invocation: Invocation, effect: Effect) -> None:
        kind, operation = effect.kind, effect.act
        if kind is EffectKind.LIST:
            return
        if kind is EffectKind.READ:
            if not context.is_in_workspace(effect) or effect.target.endswith((".pem", ".key", "_rsa", "_ed25519")):
                self._add_results(context, invocation, secrets.detect_credential_read(context, invocation, effect))
            return
        is_file_change = kind in (EffectKind.WRITE, EffectKind.DELETE)
        self.is_plan_safe &= not is_file_change and operation in _PLAN_SAFE_OPERATIONS
        if invocation.remote and remote.is_remote_effect(invocation, effect):
            self._add_results(context, invocation, remote.inspect_remote_effect(context, invocation, effect))
            return
        if is_file_change:
            self._add_results(context, invocation, files.inspect_file_change(context, invocation, effect))
        elif operation not in READ_ONLY_OPERATIONS and operation not in ROUTINE_OPERATIONS:
            self._add_results(context, invocation, select_detector(operation)(context, invocation, effect))
        is_injection_target = (
            kind in (EffectKind.SEND, EffectKind.DELETE)
            or operation in ("deps.add", "deps.global", "run.package")
            or (kind is EffectKind.FETCH and "=" in effect.target)
        )
        state = context.state
        if is_injection_target and (state.restrictions.get("truncated_turn") or state.has_untrusted_output()):
            self._add_results(context, invocation, provenance.inspect_provenance(context, invocation, effect))

    def _add_results(self, context: DetectionContext, invocation: Invocation, results: Detections) -> None:
        for result in results:
            match result:
                case Effect():
                    self._visit_effect(context, invocation, result)
                case NestedScript():
                    self._analyze_script(context, result)
                case detections.PlanUnsafe():
                    self.is_plan_safe = False
                case detections.Fallback():
                    start_index = 0 if result.primary is None else len(self.detections)
                    self._add_results(context, invocation, result.primary or ())
                    if not any(other.top_invocation is invocation for other in self.detections[start_index:]):
                        self._add_results(context, invocation, result.detections)
                case _:
                    self.detections.append(result)

    def _analyze_script(self, context: DetectionContext, script: NestedScript) -> None:
        """Examine `script` as if it were the call, and attribute its detections to the invocation that runs it."""
        is_authored, start_index = nesting.is_agent_authored(context, script), len(self.detections)
        invocations = nesting.interpret_nested_script(context, script)
        if invocations is None:
            self.detections.append(nesting.report_script_limit(context, script))
            return
        script_context = nesting.build_script_context(context, script, invocations, is_authored)
        self._launchers.append(script.invocation)
        self.scripts.append(ResolvedScript(invocations, tuple(self._launchers), is_authored))
        self.detections += nesting.detect_rule_evasion(script_context)
        self.collect_detections(script_context)
        self._launchers.pop()
        nested = self.detections[start_index:]
        self.detections[start_index:] = nesting.attribute_detections(context, script, nested, is_authored)


def _is_help_request(invocation: Invocation) -> bool:
    """Detect a command such as `terraform destroy -help`. The project's own code may ignore the option."""
    argv = invocation.argv
    if not argv or argv[-1] not in ("--help", "-help") or len(argv) != invocation.command.count(" ") + 2:
        return False
    has_run = any(e.act.startswith(("run.", "unknown.program")) and e.act != "run.agent" for e in invocation.effects)
    has_file_access = any(e.kind in (EffectKind.READ, EffectKind.WRITE, EffectKind.DELETE) for e in invocation.effects)
    return not (invocation.operands or has_run or has_file_access)
