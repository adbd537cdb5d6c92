"""Records why a call was stopped, so that the user's next message can overrule it."""

lazy from collections.abc import Iterator, Sequence
lazy from functools import partial

from sayso.model import EffectKind
lazy from sayso.auto.facts.actions import list_verbs
lazy from sayso.auto.restrictions import hash_violation, is_overridden
lazy from sayso.intent.names import list_path_names, normalize_name, split_words
lazy from sayso.model import PATH_KINDS, Decision, Finding, FindingCode, Invocation
lazy from sayso.policy.context import EvaluationContext, ResolvedScript
lazy from sayso.secrets import mask_secrets
lazy from sayso.session.conversation import add_stop
lazy from sayso.session.denials import hash_call
lazy from sayso.session.enforcement import evaluate_restrictions, evaluate_scripts
lazy from sayso.session.registered import RegisteredRestriction, list_registered
lazy from sayso.session.state import SessionState
lazy from sayso.session.store import Document
lazy from sayso.workspace import Workspace

MAX_STOP_NAME_COUNT = 60
MAX_STOP_VIOLATION_COUNT = 100


def record_stop(
    state: SessionState, context: EvaluationContext, decision: Decision, scripts: Sequence[ResolvedScript]
) -> None:
    """Store the restrictions, rules, verbs and names that describe `decision`."""
    findings = [finding for finding in decision.findings if finding.verdict != "allow"]
    matches = list(_iter_violated_rules(state, context, findings, scripts))[:MAX_STOP_VIOLATION_COUNT]
    violations = [
        _describe_findings(context.workspace, [finding])
        | {"restriction_id": finding.restriction_id, "rule": rule}
        | _describe_exception(context.workspace, rule or finding.restriction_id, finding.part)
        for rule, finding in matches
    ]
    restriction_ids = sorted({finding.restriction_id for finding in findings if finding.restriction_id})
    stop: Document = {"call": hash_call(decision.call), "restriction_ids": restriction_ids}
    stop |= {"violations": violations} if restriction_ids else {}
    findings += (finding for _, finding in matches)
    add_stop(state.store, stop | _describe_findings(context.workspace, findings))


def _iter_violated_rules(
    state: SessionState, context: EvaluationContext, findings: list[Finding], scripts: Sequence[ResolvedScript]
) -> Iterator[tuple[str, Finding]]:
    """Yield each registered rule that stopped the call with its finding. An inferred restriction has the rule ""."""
    restriction_ids = {finding.restriction_id for finding in findings if finding.restriction_id}
    registered = [item for item in list_registered(state.store) if item.id in restriction_ids]
    inferred_ids = restriction_ids - {item.id for item in registered}
    yield from (("", finding) for finding in findings if finding.restriction_id in inferred_ids)
    for restriction in registered:
        matches: list[tuple[str, Finding]] = []
        for rule in restriction.rules:
            subset = [RegisteredRestriction(restriction.id, [rule], restriction.exceptions, restriction.turn)]
            results = evaluate_restrictions(context, subset, partial(is_overridden, context, state))
            results += (  # the user refers to a script by the invocation that runs it
                Finding(finding.ground, finding.message, script.launchers[0], restriction_id=restriction.id)
                for script in scripts
                for finding in evaluate_scripts(context, [script], subset)
            )
            matches += ((rule, finding) for finding in results)
        yield from [match for match in matches if match[1].ground is FindingCode.RESTRICTION] or matches


def _describe_findings(workspace: Workspace, findings: list[Finding]) -> Document:
    """Return the `verbs` and `names` by which the user may refer to `findings`."""
    verbs: set[str] = set()
    names: list[str] = []
    for finding in findings:
        if invocation := finding.part:
            effects = [finding.effect] if finding.effect else invocation.effects
            verbs.update(*(list_verbs(invocation, effect) for effect in effects))
            paths = (mask_secrets(workspace.shorten_path(e.target)) for e in effects if e.kind in PATH_KINDS)
            names += [*list_path_names(path) for path in paths]
            words = (word for word in invocation.argv[:20] if word not in invocation.text_arguments)
            arguments = mask_secrets(" ".join(words)).split()
            targets = [*mask_secrets(effect.target).split() for effect in effects if effect.act.startswith("git.")]
            names += (*split_words(invocation.command), *arguments, *targets)
    return {"verbs": sorted(verbs), "names": _normalize_names(names)}


def _describe_exception(workspace: Workspace, rule: str, invocation: Invocation | None) -> Document:
    """`target_groups` has, for each operation that `invocation` applies to several targets, the names of each."""
    if invocation is None:
        return {}
    groups: dict[tuple[EffectKind, str], list[list[str]]] = {}
    for effect in invocation.effects:
        if effect.kind in PATH_KINDS:
            names = list_path_names(mask_secrets(workspace.shorten_path(effect.target)))
        else:
            names = mask_secrets(effect.target).split()[-1:]
        groups.setdefault((effect.kind, effect.act), []).append(_normalize_names(names))
    target_groups = [group for group in groups.values() if len(group) > 1]
    if sum(map(len, target_groups)) > MAX_STOP_NAME_COUNT:
        return {}
    return {"exception_id": hash_violation(rule, invocation), "target_groups": target_groups}


def _normalize_names(names: list[str]) -> list[str]:
    return [normalize_name(name) for name in dict.fromkeys(names) if len(name) < 200][:MAX_STOP_NAME_COUNT]
