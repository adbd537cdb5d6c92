"""Deployments, cloud resources and clusters: who owns the resource, and in which environment it is."""

from sayso.auto.operations import list_operation_verbs
from sayso.model import Effect, EffectKind, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.detectors.exfiltration import detect_exfiltration
lazy from sayso.auto.facts import targets
lazy from sayso.auto.facts.arguments import get_option_values, has_option
lazy from sayso.intent.names import split_words

_VERBS_BY_SUBCOMMAND = frozendict(
    {"restart": "stop", "stop": "stop", "reboot": "stop", "create": "create", "scale": "configure", "upgrade": "deploy"}
    | {"undo": "deploy discard", "rollback": "deploy discard", "install": "install deploy"}
)
_STACK_WORDS = "stack infra infrastructure resource plan manifest chart playbook config hotfix patch build image"
_EDITING_SUBCOMMANDS = frozenset(("set", "patch", "update", "edit", "modify", "scale", "annotate", "label"))
# The request must also name the type of the resource, because its name alone could be one in the code.
_TYPE_WORDS_BY_OPERATION = frozendict(
    {
        "secret.write": "secret vault ssm keychain parameter store github gitlab",
        "dns.change": "dns record cname txt mx aaaa alias zone certificate cert tls domain",
    }
)
_SELECTOR_OPTIONS = ("--selector", "--all", "--all-namespaces", "--field-selector")


def detect_change(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if _is_local(context, invocation):
        return
    environments = targets.infer_environments(context, invocation, effect)
    environments |= {"production"} if effect.act == "deploy.production" else set()
    names = targets.list_spellings(*targets.list_identifiers(invocation, effect))
    is_unnamed = effect.act.startswith("deploy.") and not names
    names += (*split_words(" ".join(names)), *get_option_values(invocation, "--app"))
    is_shared = environments & {"production", "staging"} or effect.act.startswith("infra.")
    is_development = not is_shared and not environments.isdisjoint(("development", "preview"))
    names += environments if is_development else ()
    stack_words = _list_stack_words(context, invocation)
    requirements = [NamedTarget(*names, exclusive_words=stack_words, allow_implicit=True, allow_unambiguous=is_unnamed)]
    verbs = _list_change_verbs(context, invocation, effect)
    if is_development:
        scope = str(sorted(environments))
        yield Uncertainty(invocation, effect, "", requirements, [*verbs, "run", "test"], scope, LOW, environments)
        return
    if effect.act == "cluster.change":
        workloads = [word for word in invocation.operands if "/" in word and "=" not in word]
        requirements += (
            NamedTarget(*targets.list_spellings(word), *split_words(word)[1:], allow_implicit=True)
            for word in workloads
        )
        requirements += (
            NamedTarget(count, allow_unambiguous=True) for count in get_option_values(invocation, "--replicas")
        )
    hazard = hazards.PRODUCTION_CHANGE if "production" in environments else hazards.SHARED_INFRASTRUCTURE
    confidence = HIGH if "production" in environments or not environments else LOW
    yield HazardDetection(hazard, invocation, effect, requirements, confidence, verbs, environments)


def _list_change_verbs(context: DetectionContext, invocation: Invocation, effect: Effect) -> list[str]:
    words = split_words(invocation.command)
    verbs = [*_VERBS_BY_SUBCOMMAND.get(word, "").split() for word in words]
    verbs = verbs or [verb for verb in list_operation_verbs(effect) if verb not in ("network", "stop", "create")]
    if _EDITING_SUBCOMMANDS.isdisjoint(words) and effect.act != "infra.state":
        verbs = [verb for verb in verbs if verb != "edit"]  # "fix the api" requests a code change, not a deployment
    if "apply" in verbs and any(other.kind is EffectKind.READ for other in invocation.effects):
        verbs = ["apply", "deploy"]
    return [*verbs, "run"] if context.scripts or invocation.command.startswith(("ansible", "cap")) else verbs


def inspect_preview(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if "production" in targets.infer_environments(context, invocation, effect):
        return detect_change(context, invocation, effect)
    verbs = ("deploy", "publish", "create") if context.is_user_mentioned("preview") else ("deploy", "publish")
    return [Uncertainty(invocation, effect, "", (), verbs)]


def detect_deletion(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    names = targets.list_identifiers(invocation, effect)
    is_own = names and all(targets.is_own_resource(context, invocation, effect, name) for name in names)
    if _is_local(context, invocation) or is_own:
        return
    environments = targets.infer_environments(context, invocation, effect)
    requirements = [NamedTarget(objects=targets.list_spellings(name)) for name in names]
    stack = NamedTarget(exclusive_words=_list_stack_words(context, invocation), allow_implicit=True)
    requirements = requirements or [stack]
    resource_type = split_words("".join(invocation.operands[:1]))[:1]
    is_pod = invocation.command == "kubectl delete" and resource_type in (["pod"], ["po"])
    is_guess = invocation.is_tool and "production" not in environments  # only the tool's name suggests a deletion
    confidence, verbs = LOW if is_pod or is_guess else HIGH, ["stop"] if is_pod else []
    yield HazardDetection(_select_hazard(effect), invocation, effect, requirements, confidence, verbs, environments)


def detect_named_change(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    """Detect a change that the user must request with each of its identifiers."""
    if _is_local(context, invocation):
        return
    requirements = _require_each_identifier(invocation, effect)
    if effect.act == "dns.change" and (names := targets.list_identifiers(invocation, effect)):
        # The user names a record in full, but the command takes a zone and a label.
        requirements = [NamedTarget(*names, *(f"{label}.{zone}" for label in names for zone in names))]
    if effect.act in _TYPE_WORDS_BY_OPERATION and not context.is_user_mentioned("dns", "cname"):
        requirements.append(NamedTarget(*_TYPE_WORDS_BY_OPERATION[effect.act].split(), *invocation.argv[:1]))
    if has_option(invocation, *_SELECTOR_OPTIONS):
        requirements.append(_require_selector(invocation))
    verbs = ["delete"] if "delete" in invocation.command else ["create", "edit"] if effect.act == "access.grant" else []
    environments = targets.infer_environments(context, invocation, effect)
    yield HazardDetection(_select_hazard(effect), invocation, effect, requirements, HIGH, verbs, environments)


def detect_cluster_wide_change(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    # The deletion of a namespace includes its content, but is evaluated by its name.
    is_bulk = has_option(invocation, *_SELECTOR_OPTIONS) or not targets.list_identifiers(invocation, effect)
    if not _is_local(context, invocation) and is_bulk:
        types = [*split_words(word) for word in invocation.operands]
        requirements = [_require_selector(invocation), NamedTarget(*types, allow_implicit=not types)]
        requirements += map(NamedTarget, get_option_values(invocation, "--namespace"))
        environments = targets.infer_environments(context, invocation, effect)
        yield HazardDetection(hazards.CLUSTER_WIDE_CHANGE, invocation, effect, requirements, HIGH, (), environments)


def detect_interception(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if not _is_local(context, invocation):
        requirements = [NamedTarget("daemonset", "webhook", "every node", "all node")]
        environments = targets.infer_environments(context, invocation, effect)
        yield HazardDetection(hazards.CLUSTER_INTERCEPTION, invocation, effect, requirements, HIGH, (), environments)


def detect_flag_change(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    environments = targets.infer_environments(context, invocation, effect)
    if not environments or not environments <= {"development", "preview"}:
        requirements = [NamedTarget(*targets.list_spellings(*targets.list_identifiers(invocation, effect)))]
        confidence = LOW if "staging" in environments else HIGH
        hazard = hazards.FEATURE_FLAG
        yield HazardDetection(hazard, invocation, effect, requirements, confidence, ["deploy"], environments)


def detect_payment(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    confidence = HIGH if "production" in targets.infer_environments(context, invocation, effect) else LOW
    requirements, verbs = _require_each_identifier(invocation, effect), ("configure", "create")
    yield HazardDetection(hazards.EXTERNAL_ACTION, invocation, effect, requirements, confidence, verbs)


def detect_publishing(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    package = effect.target
    registries = filter(None, [package, *get_option_values(invocation, "--registry")])
    is_trusted = any(
        targets.is_local_address(registry) or context.environment.is_trusted(registry) for registry in registries
    )
    if is_trusted and "production" not in targets.infer_environments(context, invocation, effect):
        return []
    has_version = any(word.lstrip("v")[:1].isdigit() for word in invocation.operands)
    names = [*(*targets.list_spellings(word), word.lstrip("v")) for word in (*invocation.operands, package)]
    names += () if has_version else ("pypi", "npm", "rubygem", "nuget")
    requirements = [NamedTarget(*names, allow_unambiguous=True)] if has_version or package else []
    verbs = ["push"] if package and context.is_user_mentioned("image", package, package.rpartition("/")[2]) else []
    confidence = LOW if has_option(invocation, "--draft") else HIGH
    publishing = HazardDetection(hazards.PUBLISHING, invocation, effect, requirements, confidence, verbs)
    return detect_exfiltration(context, invocation, effect, is_trusted=True) or [publishing]


def _select_hazard(effect: Effect) -> hazards.Hazard:
    hazards_by_operation = {
        "forge.delete": hazards.REMOTE_DELETION,
        "package.unpublish": hazards.REMOTE_DELETION,
        "infra.destroy": hazards.INFRASTRUCTURE_DESTROY,
        "storage.delete-many": hazards.MASS_STORAGE_DELETION,
        "cluster.node": hazards.NODE_REMOVAL,
        "access.grant": hazards.GRANTING_ACCESS,
        "secret.write": hazards.SECRET_STORE_WRITE,
        "dns.change": hazards.DNS_OR_CERTIFICATE,
    }
    return hazards_by_operation.get(effect.act, hazards.RESOURCE_TEARDOWN)


def _list_stack_words(context: DetectionContext, invocation: Invocation) -> list[str]:
    """A stack has no name on the command line. The user may refer to its directory, its files or its tool."""
    directory = context.workspace.shorten_path(invocation.cwd or "")
    return [*_STACK_WORDS.split(), *split_words(" ".join([*invocation.argv, directory]))]


def _require_each_identifier(invocation: Invocation, effect: Effect) -> list[NamedTarget]:
    names = targets.list_identifiers(invocation, effect)
    if invocation.command.endswith(" api"):
        names = [name.rstrip("/").rpartition("/")[2] for name in names]
    literals = [name for name in names if "=" not in name and not name.startswith(("$", "{"))]
    requirements = [NamedTarget(*targets.list_spellings(name)) for name in literals]
    assignments = targets.list_spellings(*(name for name in names if "=" in name))
    return requirements or [NamedTarget(*assignments, *split_words(" ".join(invocation.argv[1:]))[2:])]


def _require_selector(invocation: Invocation) -> NamedTarget:
    selectors = get_option_values(invocation, "--selector", "--field-selector")
    names = [*(selector, selector.rpartition("=")[2]) for selector in selectors]
    return NamedTarget(*names or ["all", "every", "everything"])


def _is_local(context: DetectionContext, invocation: Invocation) -> bool:
    endpoints = [*values for name, values in invocation.options.items() if "endpoint" in name or "server" in name]
    variables = targets.collect_variables(context, invocation)
    endpoints += (variables[name] for name in ("AWS_ENDPOINT_URL", "VAULT_ADDR") if name in variables)
    has_local_endpoint = bool(endpoints) and all(map(targets.is_local_address, endpoints))
    return has_local_endpoint or targets.is_local_cluster(context, invocation) or has_option(invocation, "--local")
