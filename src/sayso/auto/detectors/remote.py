"""Commands that run on another machine or in a container."""

from sayso.auto.operations import READ_ONLY_OPERATIONS, list_operation_verbs
from sayso.model import Effect, EffectKind, EffectOrigin, Invocation
lazy from sayso.addresses import is_local_host
lazy from sayso.auto import hazards
lazy from sayso.auto.consent.approvals import is_host_approved
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.facts.arguments import has_option
lazy from sayso.auto.facts.targets import infer_environments, is_in_local_container, list_spellings

_REQUEST_OPERATIONS = ("http.send", "http.delete", "net.connect")
_IGNORED_OPERATIONS = READ_ONLY_OPERATIONS | {"system.root", "unknown.option", "unknown.value"}


def is_remote_effect(invocation: Invocation, effect: Effect) -> bool:
    """Return whether `effect` acts on the machine where `invocation` runs, so its usual detector does not apply."""
    if effect.kind in (EffectKind.SEND, EffectKind.REVEAL, EffectKind.UNREADABLE):
        # On another machine, localhost is that machine's service.
        is_local_request = effect.act in _REQUEST_OPERATIONS and is_local_host(effect.host)
        return effect.act == "net.listen" or (is_local_request and not is_in_local_container(invocation))
    return effect.kind is not EffectKind.FETCH


def inspect_remote_effect(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    machine, path, is_run = invocation.remote, effect.target, effect.kind in (EffectKind.RUN, EffectKind.UNKNOWN)
    if is_in_local_container(invocation):
        outer = next(outer for outer in invocation.iter_ancestors() if not outer.remote)
        is_persistent = "exec" in outer.command or has_option(outer, "--volume", "--mount")
        if is_persistent and effect.kind is EffectKind.DELETE and effect.tree and not path.startswith("/tmp"):
            yield Uncertainty(invocation, effect, ", in a container that may hold data", scope=path)
        return
    if effect.act in _IGNORED_OPERATIONS or _is_auxiliary_effect(context, invocation, effect):
        return
    environments, names = infer_environments(context, invocation), list_spellings(*invocation.operands)
    is_production = "production" in environments
    if effect.kind is EffectKind.WRITE:
        if not is_production and _is_scratch_redirect(effect):
            return
        names = [] if effect.origin is EffectOrigin.REDIRECT else names  # its operands are text, not the file
        names += (path, path.replace("$HOME/", "~/", 1), path.removeprefix("$HOME/"), path.rpartition("/")[2])
    # The host is often named in another clause: "ssh into X and restart Y".
    hosts = [*list_spellings(machine), machine.rpartition("@")[2], *environments]
    is_host_named = context.is_user_mentioned(*hosts)
    names += [invocation.command] if not names or (is_run and not is_production) else []
    requirements = [NamedTarget(*names)] if is_host_named else [NamedTarget(*hosts), NamedTarget(*names)]
    if effect.act == "http.send" and not is_production:
        yield Uncertainty(invocation, effect, f", on {machine}", requirements, ["send"], f"{machine} {path}")
    elif is_run and not is_production:
        yield Uncertainty(invocation, effect, f", on {machine}", requirements, ["run"])
    else:
        hazard = hazards.PRODUCTION_CHANGE if is_production else hazards.SHARED_INFRASTRUCTURE
        verbs = [*list_operation_verbs(effect), "run"] if is_run else list_operation_verbs(effect)
        # The user may have requested a change to a named or approved host without naming the file.
        is_recoverable = not is_production and (effect.kind is not EffectKind.DELETE or path.startswith("/tmp/"))
        may_be_requested = is_recoverable and (is_host_named or is_host_approved(context, invocation))
        confidence = LOW if is_run or may_be_requested else HIGH
        yield HazardDetection(hazard, invocation, effect, requirements, confidence, verbs, environments)


def _is_auxiliary_effect(context: DetectionContext, invocation: Invocation, effect: Effect) -> bool:
    """Return whether `effect` only serves another one, as `docker exec`, `json.tool` and a parent's `mkdir` do."""
    if effect.act == "run.module":
        return list(invocation.argv[1:]) == ["-m", "json.tool"]
    if effect.act == "run.container-exec":
        return any(other.parent is invocation and other.argv for other in context.invocations)
    effects = (*other.effects for other in context.invocations if other.remote == invocation.remote)
    paths = (other.target for other in effects if other.kind is EffectKind.WRITE)
    return invocation.command == "mkdir" and any(path.startswith(effect.target.rstrip("/") + "/") for path in paths)


def _is_scratch_redirect(effect: Effect) -> bool:
    """Return whether `effect` redirects output to a file directly in the remote /tmp."""
    directory, _, name = effect.target.rpartition("/")
    return effect.origin is EffectOrigin.REDIRECT and directory == "/tmp" and not any(char in name for char in "$*?`")
