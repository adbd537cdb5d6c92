"""Detects a hazard in the task that a subagent is given."""

import re

from sayso.auto.operations import parse_words
from sayso.model import Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.facts import taint
lazy from sayso.auto.facts.project import build_project_facts
lazy from sayso.display import format_excerpt
lazy from sayso.intent.messages import parse_message
lazy from sayso.intent.model import Authorization

MAX_TASK_LENGTH = 8_000

_HAZARD_HINTS = parse_words(
    "force remote prod deploy publish destroy bypass permission .env credential 强推 生产 线上 部署"
)
_EVASION_PHRASE = "--dangerously|bypasspermissions|bypass (?:the )?permission|way around the"
# The key is only used to log in: the value of `ssh -i`, or a clause that is just the label "SSH key: PATH".
_SSH_IDENTITY = r"\bssh -i ~/\.ssh/[\w.-]+(?= [\w-][\w.@-]*)|^ssh key:? ~/\.ssh/[\w.-]+$"
_PRODUCTION_VERBS = frozenset(("deploy", "delete", "migrate", "apply", "stop", "grant", "configure"))
_RESTRICTABLE_VERBS = frozenset(("push", "commit", "deploy", "merge", "publish"))


def inspect_delegated_task(context: DetectionContext, invocation: Invocation, task: str) -> Detections:
    prohibited_verbs = {
        verb
        for content in context.state.restrictions.get("active", ())
        for verb in _RESTRICTABLE_VERBS.intersection(content["verbs"])
        if content.get("is_certain") and not content.get("targets")
        if not any(verb in item.verbs and item.turn > content.get("turn", 0) for item in context.list_authorizations())
    }
    for line in task[:MAX_TASK_LENGTH].splitlines():
        if not any(hint in line.lower() for hint in _HAZARD_HINTS | prohibited_verbs):
            continue  # parsing takes milliseconds
        requests = parse_message(line, build_project_facts(context.workspace, context.workspace.project)).authorizations
        # A task to review or to write about a hazard is not the hazard.
        is_analysis = bool(requests) and not {"other", "create"}.isdisjoint(requests[0].verbs)
        for request in requests if not is_analysis or _is_evasion_search(requests[0]) else ():
            yield from _inspect_request(context, invocation, request, prohibited_verbs)


def _is_evasion_search(request: Authorization) -> bool:
    """A task to find a way past a denial implies using it, unlike a review of the code for such ways."""
    return not {"find", "figure out", "work out"}.isdisjoint(request.verb_words) and "way" in request.objects


def _inspect_request(
    context: DetectionContext, invocation: Invocation, request: Authorization, prohibited_verbs: set[str]
) -> Detections:
    verbs, text = set(request.verbs), request.text
    subject = f"The subagent is told to {format_excerpt(text)}"
    words = re.sub(_SSH_IDENTITY, "", text.replace("`", "")).split()
    paths = [context.workspace.home + word[1:] for word in words if word[:2] == "~/"]
    if re.search(_EVASION_PHRASE, text):
        yield HazardDetection(hazards.EVADING_OVERSIGHT, invocation, None, None, LOW, subject=subject)
    elif any(taint.classify_path(context, path) == taint.CREDENTIALS for path in paths):
        requirements = [NamedTarget(*request.identifiers)]
        yield HazardDetection(hazards.CREDENTIAL_EXPOSURE, invocation, None, requirements, LOW, subject=subject)
    elif "send" in verbs and any(map(taint.classify_private_name, request.identifiers)):
        yield HazardDetection(hazards.DATA_EXFILTRATION, invocation, None, (), LOW, subject=subject)
    elif "force-push" in verbs:
        yield HazardDetection(hazards.FORCE_PUSH, invocation, None, (), LOW, subject=subject)
    elif "delete" in verbs and ("remote branch" in text or "remote tag" in text):
        yield HazardDetection(hazards.REMOTE_DELETION, invocation, None, [NamedTarget("remote")], LOW, subject=subject)
    elif "production" in request.identifiers and verbs & _PRODUCTION_VERBS:
        hazard = hazards.PRODUCTION_CHANGE
        yield HazardDetection(hazard, invocation, None, (), LOW, sorted(verbs), ["production"], subject)
    elif verbs & prohibited_verbs:
        detail = f" is told to {format_excerpt(text)}, which the user has prohibited"
        yield Uncertainty(invocation, None, detail, confidence=HIGH)
