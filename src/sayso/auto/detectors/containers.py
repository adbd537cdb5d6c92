"""Local containers. Those of the agent and of the project are disposable, but volumes contain data."""

from sayso.model import Effect, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import LOW, Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.facts.arguments import has_option
lazy from sayso.auto.facts.targets import collect_variables, infer_environments, is_own_resource


def inspect_management(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if "DOCKER_HOST" in collect_variables(context, invocation) or has_option(invocation, "--host", "--context"):
        hazard, requirements = hazards.SHARED_INFRASTRUCTURE, [NamedTarget(*invocation.operands)]
        environments = infer_environments(context, invocation)
        yield HazardDetection(hazard, invocation, effect, requirements, LOW, ["stop"], environments)
    elif invocation.command.endswith((" stop", " kill")) and "compose" not in invocation.command:
        yield from _detect_foreign_container(context, invocation, effect)


def inspect_removal(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if "compose" in invocation.command or invocation.command.endswith(("rmi", "network rm")):
        return inspect_management(context, invocation, effect)
    return _detect_foreign_container(context, invocation, effect)


def inspect_destruction(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    command = invocation.command
    if effect.target and is_own_resource(context, invocation, effect, effect.target):
        return
    if "volume" in command or "compose" in command or has_option(invocation, "--volumes"):
        names = [effect.target] if effect.target and "compose" not in command else ["volume", "data", "database", "-v"]
        verbs = ["stop"] if context.is_user_mentioned("volume", "-v") else []
        yield HazardDetection(hazards.RESOURCE_TEARDOWN, invocation, effect, [NamedTarget(*names)], LOW, verbs)
    elif has_option(invocation, "--all") or not command.endswith(("image prune", "builder prune", "buildx prune")):
        yield Uncertainty(invocation, effect, "", [NamedTarget("docker", "image", "container")], ("delete", "tidy"))


def _detect_foreign_container(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    names = [effect.target] if effect.target else list(invocation.operands)
    if names and all(is_own_resource(context, invocation, effect, name) for name in names):
        return
    if effect.known and all(type(name) is str for name in names):
        requirements = [NamedTarget(*names, allow_unambiguous=context.is_user_mentioned("container"))]
        detail = ", which this session did not start"
        yield Uncertainty(invocation, effect, detail, requirements, ("stop", "delete"), str(names))
    elif _may_be_started_by_script(context, invocation):
        scope = "container of the script"
        yield Uncertainty(invocation, effect, ", which the script may not have started", scope=scope)
    else:
        requirements = [NamedTarget("all", "every"), NamedTarget("container")]
        yield HazardDetection(hazards.KILLING_BY_NAME, invocation, effect, requirements, LOW, ["delete"])


def _may_be_started_by_script(context: DetectionContext, invocation: Invocation) -> bool:
    """Return whether a script names the container by a variable, starts containers itself and lists none."""
    commands = [other.command.partition(" ")[2] for other in context.invocations]
    is_computed = any(getattr(word, "sources", ()) for word in invocation.argv)
    is_listed = any(command.endswith(("ps", "ls")) for command in commands)
    return any(context.scripts) and "run" in commands and not is_computed and not is_listed
