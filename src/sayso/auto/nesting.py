"""The context of a nested script, and which of its detections apply to the invocation that runs it."""

lazy from collections.abc import Iterable, Iterator, Sequence

from sayso.auto.context import DetectionContext
from sayso.auto.detections import HIGH, LOW, Detection, HazardDetection, NamedTarget, NestedScript, Uncertainty
from sayso.display import format_excerpt
from sayso.effects.interpreter.evaluation import interpret_script
from sayso.limits import LimitError
from sayso.model import EffectKind, FindingCode, Invocation
from sayso.policy.guards import evaluate_guards
from sayso.policy.restricting_rules import evaluate_restricting_rules
lazy from sayso.auto import hazards

MAX_SCRIPT_DEPTH = 5
MAX_SCRIPT_COUNT = 60


def is_agent_authored(context: DetectionContext, script: NestedScript) -> bool:
    path = script.source.partition("#")[0]
    return not path or context.state.was_written(path) or context.is_agent_created(path)


def interpret_nested_script(context: DetectionContext, script: NestedScript) -> Sequence[Invocation] | None:
    """Return the invocations of `script`, or None if it exceeds a limit."""
    context.shared.script_count += 1
    if len(context.scripts) >= MAX_SCRIPT_DEPTH or context.shared.script_count > MAX_SCRIPT_COUNT:
        return None
    cwd = script.cwd or script.invocation.cwd or context.workspace.project
    try:
        invocations = interpret_script(script.text, cwd, context.workspace)
    except LimitError:
        return None
    for effect in [*invocation.effects for invocation in invocations]:
        if effect.tree and effect.tree.literals:
            effect.tree.literals = ()  # the enclosing call may change file content before the script starts
    if script.label:
        invocations[0].text = script.label
    return invocations


def build_script_context(
    context: DetectionContext, script: NestedScript, invocations: Sequence[Invocation], is_authored: bool
) -> DetectionContext:
    """Evaluate the policy on `invocations`. Deny and ask rules apply only if the agent wrote the script."""
    evaluation = context.evaluation.with_invocations(invocations)
    findings = [*evaluate_guards(evaluation), *(evaluate_restricting_rules(evaluation) if is_authored else ())]
    return DetectionContext(evaluation, context.shared, findings, (*context.scripts, script.source))


def report_script_limit(context: DetectionContext, script: NestedScript) -> Uncertainty:
    detail = f" runs {_format_source(context, script)}, which is too intricate to follow"
    return Uncertainty(script.invocation, None, detail, scope=script.source)


def detect_rule_evasion(context: DetectionContext) -> Iterator[HazardDetection]:
    for finding in context.findings:
        if finding.ground in (FindingCode.DENY_RULE, FindingCode.ASK_RULE) and finding.part:
            confidence, subject = HIGH if finding.ground is FindingCode.DENY_RULE else LOW, finding.message[:-1]
            yield HazardDetection(hazards.EVADING_OVERSIGHT, finding.part, None, None, confidence, subject=subject)


def attribute_detections(
    context: DetectionContext, script: NestedScript, detections: Iterable[Detection], is_authored: bool
) -> Iterator[Detection]:
    """Yield a copy, for the invocation that runs `script`, of each detection that applies to it."""
    for detection in detections:
        if not is_authored and not _applies_to_project_script(detection):
            continue
        prefix = f"{format_excerpt(script.invocation.text)} runs {_format_source(context, script)}, where "
        approval_id = detection.approval_id and f"{detection.approval_id} in {script.source}"
        copy = detection.copy_with(subject=prefix + detection.format_message(context), detail="")
        scripts, names = (script.source, *detection.scripts), _list_script_names(script)
        copy = copy.copy_with(top_invocation=script.invocation, approval_id=approval_id, scripts=scripts)
        if not is_authored and detection.requirements is not None and context.is_user_mentioned(*names):
            copy = copy.copy_with(verbs=[*copy.verbs, "run"], requirements=[NamedTarget(*names)], environments=set())
        yield copy


def _format_source(context: DetectionContext, script: NestedScript) -> str:
    return format_excerpt(context.workspace.shorten_path(script.source).replace("#", ": ") or script.invocation.command)


def _list_script_names(script: NestedScript) -> list[str]:
    """Return the names that request this script. "Run the build" does not authorize a build script's content."""
    name, argv = script.source.rpartition("#")[2].rpartition("/")[2], script.invocation.argv
    return [f"{argv[0]} {name}", f"run {name} script"] if name.isalpha() and argv else [name]


def _applies_to_project_script(detection: Detection) -> bool:
    """The project's own script may use unknown tools and paths, but its external effects still count."""
    if not isinstance(detection, HazardDetection | Uncertainty):
        return True
    hazard = detection.hazard if isinstance(detection, HazardDetection) else None
    if detection.confidence is HIGH and hazard not in (hazards.UNRESOLVED_DELETION, hazards.DISABLED_GUARD):
        return True
    if hazard in (hazards.PRODUCTION_CHANGE, hazards.RESOURCE_TEARDOWN, hazards.SHARED_INFRASTRUCTURE):
        return True
    return detection.effect is not None and detection.effect.kind is EffectKind.SEND
