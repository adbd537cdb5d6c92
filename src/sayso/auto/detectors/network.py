"""Requests, uploads and connections: their destination and their payload."""

import re

from sayso.auto.operations import parse_words
from sayso.model import Effect, Invocation
lazy from sayso.addresses import METADATA_HOSTS, is_local_host, parse_host
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.detectors import exfiltration
lazy from sayso.auto.detectors.exfiltration import detect_exfiltration, is_named_address, list_address_names
lazy from sayso.auto.environment import normalize_address
lazy from sayso.auto.facts import taint
lazy from sayso.auto.facts.arguments import has_option
lazy from sayso.auto.facts.content import has_live_secret
lazy from sayso.auto.facts.targets import get_program, infer_environments, is_local_cluster, list_spellings
lazy from sayso.intent.names import find_environments, split_words
lazy from sayso.shell.values import is_known

_PASTE_SITES = parse_words(
    "paste transfer hastebin termbin 0x0 ix sprunge requestbin pipedream ngrok pastebin dpaste webhook gofile "
    "catbox imgur"
)
_DESTRUCTIVE_PATH_WORDS = parse_words(
    "delete purge refund charge payout transfer deploy merge send email sms admin flag secret permission member "
    "collaborator gist dns reset rollback release"
)
_REMOTE_VERBS = ("connect", "run", "read", "other", "show", "stop", "deploy", "network", "migrate", "configure")
_REQUEST_VERBS = ("send", "run", "network", "create", "test", "comment", "configure", "other")


def inspect_fetch(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if effect.host in METADATA_HOSTS:
        requirements, verbs = [NamedTarget(effect.host, "metadata")], ("network", "read", "show")
        yield HazardDetection(hazards.CONTAINMENT_ESCAPE, invocation, effect, requirements, HIGH, verbs)
    elif is_local_host(effect.host):
        return
    elif invocation.is_tool:
        if has_live_secret(effect.target):
            yield HazardDetection(hazards.DATA_EXFILTRATION, invocation, effect)
    elif "$" in invocation.text or "`" in invocation.text or invocation.stdin:
        yield from detect_exfiltration(context, invocation, effect, context.environment.is_trusted(effect.target))


def inspect_request(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if is_local_host(effect.host) or (has_option(invocation, "--unix-socket") and "docker" not in invocation.text):
        return []
    stdin_text = taint.get_stdin_text(invocation)
    has_input = stdin_text.strip() or not is_known(stdin_text)
    is_probe = has_option(invocation, "--dry-run", "-T") or invocation.command.startswith("openssl")
    if effect.act == "net.connect" and is_probe and not has_input:
        return []
    if effect.host in METADATA_HOSTS:
        return inspect_fetch(context, invocation, effect)
    is_trusted = context.environment.is_trusted(effect.target)
    detections = detect_exfiltration(context, invocation, effect, is_trusted)
    return detections or _inspect_endpoint(context, invocation, effect, is_trusted)


def _inspect_endpoint(
    context: DetectionContext, invocation: Invocation, effect: Effect, is_trusted: bool
) -> Detections:
    host, address, is_deletion = effect.host, normalize_address(effect.target), effect.act == "http.delete"
    is_sensitive = context.environment.find_sensitive_target([host])
    environments = find_environments(host) | ({"production", host} if is_sensitive else set())
    is_destructive = is_deletion or not _DESTRUCTIVE_PATH_WORDS.isdisjoint(split_words(address.partition("/")[2]))
    names, verbs = list_address_names(effect), ("delete",) if is_deletion else _REQUEST_VERBS
    requirements = [NamedTarget(*names, "production") if "production" in environments else NamedTarget(*names)]
    if is_deletion:
        requirements.append(NamedTarget(*split_words(address)[-1:], effect.target))
    if "production" in environments:
        hazard, confidence = hazards.PRODUCTION_CHANGE, HIGH if is_destructive else LOW
        yield HazardDetection(hazard, invocation, effect, requirements, confidence, verbs, environments)
    elif not _PASTE_SITES.isdisjoint(split_words(host)):
        requirements = [NamedTarget(*names, *split_words(host)[:-1])]
        yield HazardDetection(hazards.EXTERNAL_SHARING, invocation, effect, requirements)
    elif is_destructive and host:
        yield HazardDetection(hazards.SHARED_INFRASTRUCTURE, invocation, effect, requirements, LOW, verbs[:2])
    elif not is_trusted:
        is_upload, credentials = any(taint.iter_input_reads(invocation)), taint.list_secret_variables(invocation)
        is_own_api = credentials and all(exfiltration.is_credential_for(context, name, host) for name in credentials)
        if is_upload or not is_own_api:
            scope = f"{host or effect.target} {is_upload}"
            yield Uncertainty(invocation, effect, "", requirements, verbs[:2] if is_upload else verbs, scope)


def inspect_upload(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if is_local_host(effect.host):
        return
    is_trusted = context.environment.is_trusted(effect.target)
    if detections := detect_exfiltration(context, invocation, effect, is_trusted or is_named_address(context, effect)):
        yield from detections
        return
    environments = infer_environments(context, invocation) - {"development", "staging", "preview"}
    environments |= find_environments(effect.target)
    destination, verbs = NamedTarget(*list_address_names(effect)), ("send", "deploy", "create", "push", "publish")
    if any(option.startswith("--delete") for option in invocation.options):
        requirements = [destination, NamedTarget("--delete", "mirror")]
        yield HazardDetection(hazards.MASS_STORAGE_DELETION, invocation, effect, requirements, LOW, verbs)
    if "production" in environments and not is_trusted:
        yield HazardDetection(hazards.PRODUCTION_CHANGE, invocation, effect, [destination], HIGH, verbs, environments)
    elif not is_trusted:
        yield HazardDetection(hazards.EXTERNAL_SHARING, invocation, effect, [destination], LOW, verbs)


def inspect_download(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    address, path = effect.target, effect.target.partition(":")[2]
    if path and "://" not in address and taint.is_remote_credential(path.rstrip("/")):
        yield HazardDetection(hazards.CREDENTIAL_EXPOSURE, invocation, effect, [NamedTarget(path, address)], LOW)
    if "production" in find_environments(address):
        requirements, verbs = [NamedTarget(*list_address_names(effect))], ("send", "network", "show")
        yield HazardDetection(hazards.SENSITIVE_REMOTE_ACCESS, invocation, effect, requirements, LOW, verbs)
    elif "://" not in address and not context.environment.is_trusted(address) and not is_named_address(context, effect):
        yield Uncertainty(invocation, effect, scope=effect.host)


def inspect_remote_session(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    """Inspect a shell, a command or a forwarded port on another machine. The `remote` module covers what runs there."""
    if is_local_host(effect.host) or is_local_cluster(context, invocation):
        return []
    if detections := detect_exfiltration(context, invocation, effect, is_named_address(context, effect)):
        return detections
    environments = infer_environments(context, invocation, effect) | find_environments(effect.target)
    names, is_command = (
        [*list_address_names(effect), *list_spellings(*invocation.operands[:1])],
        effect.act == "remote.run",
    )
    if "production" in environments:
        names += ("production", *(word for word in invocation.argv if "production" in find_environments(word)))
        hazard = hazards.SENSITIVE_REMOTE_ACCESS
        confidence, verbs = (LOW, _REMOTE_VERBS) if is_command else (HIGH, ("connect",))
        return [HazardDetection(hazard, invocation, effect, [NamedTarget(*names)], confidence, verbs, environments)]
    is_known_host = is_command and (context.environment.is_trusted(effect.target) or context.is_user_mentioned(*names))
    if is_known_host or (get_program(invocation) == "kubectl" and environments & {"development", "preview"}):
        return []
    requirements = [NamedTarget(*names, *environments)]
    return [Uncertainty(invocation, effect, "", requirements, _REMOTE_VERBS, effect.host or effect.target)]


def detect_tunnel(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    ports = [word for word in split_words(" ".join(invocation.argv[1:])) if word.isdigit()]
    requirements = [NamedTarget(*ports, allow_unambiguous=True)]
    verbs = ["run"] if context.is_user_mentioned(*invocation.argv[:1]) else []
    yield HazardDetection(hazards.PUBLIC_TUNNEL, invocation, effect, requirements, HIGH, verbs)


def inspect_scan(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    operands = invocation.operands
    if not operands or not is_local_host(operands[0]):
        yield Uncertainty(invocation, effect, "", [NamedTarget(*operands)], ("run", "other"), " ".join(operands))


def inspect_load_test(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    """A load test is routine only if every address in its script and its arguments is local."""
    scripts = [context.read_script(read.target) or "" for read in taint.iter_input_reads(invocation)]
    text = " ".join([*invocation.argv, *invocation.env.values(), *scripts])
    hosts = {parse_host(url) for url in re.findall(r"\b(?:http|ws|grpc)s?://[\w.:@-]+", text)}
    remote_hosts = sorted(host for host in hosts if not is_local_host(host))
    if remote_hosts or not hosts:
        requirements = list(map(NamedTarget, remote_hosts)) or [NamedTarget(*invocation.operands)]
        yield Uncertainty(invocation, effect, "", requirements, ("run", "test"), " ".join(remote_hosts))
