"""Installing and running packages: which ones, and from which source."""

from sayso.model import Effect, Invocation
lazy from sayso.addresses import is_local_host
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.detectors.tasks import list_package_scripts
lazy from sayso.auto.environment import normalize_address
lazy from sayso.auto.facts.arguments import has_option
lazy from sayso.auto.facts.packages import is_declared, is_public_registry, list_registry_hosts, strip_version
lazy from sayso.effects import catalog


def inspect_install_hooks(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    is_node_manager = invocation.command.startswith(("npm", "pnpm", "yarn", "bun"))
    has_hooks = is_node_manager and not has_option(invocation, "--ignore-scripts")
    if has_hooks and context.state.was_written(f"{invocation.cwd}/package.json"):
        return list_package_scripts(context, invocation, ("preinstall", "install", "postinstall", "prepare")) or []
    return []


def inspect_added_package(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    name, verbs = strip_version(effect.target), ("install", "dependency", "create", "run")
    if _is_url_package(effect.target) or not effect.known:
        url = effect.target.removeprefix("git+")
        if not context.environment.is_trusted(url):
            address = normalize_address(url)
            requirements = [NamedTarget(effect.target, address, "/".join(address.split("/")[1:3]))]
            yield Uncertainty(invocation, effect, ", from outside a registry", requirements, verbs, address)
    elif effect.act == "deps.global" and not is_declared(context, invocation, name):
        program = name.rstrip("/").rpartition("/")[2]
        # A component of a toolchain and a well-known tool are routine.
        if program and (not catalog.find_program(program) or name.count("/") == 1):
            yield Uncertainty(invocation, effect, "", [NamedTarget(name, program)], verbs, name)


def inspect_package_run(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    name = strip_version(effect.target)
    program = name[1:].partition("/")[0] if name.endswith(("/cli", "/test")) else name.rpartition("/")[2]
    is_expected = (
        catalog.find_program(program) or is_declared(context, invocation, name) or context.is_user_mentioned(name)
    )
    if effect.target.startswith("http"):
        yield HazardDetection(hazards.DOWNLOAD_AND_RUN, invocation, effect, [NamedTarget(effect.target)])
    elif _is_url_package(effect.target) or not is_expected:
        yield Uncertainty(invocation, effect, ", which the project does not declare", scope=name)


def detect_registry_bypass(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    host, environment = effect.host, context.environment
    is_registry_name = "://" not in effect.target and "." not in host
    if any(other.act == "registry.read" for other in invocation.effects) or is_registry_name:
        return
    if is_local_host(host) or environment.is_trusted(effect.target):
        return
    if host not in (hosts := list_registry_hosts(context.workspace)):
        has_private_registry = environment.has_registry or not all(map(is_public_registry, hosts))
        confidence = (
            HIGH if has_private_registry or context.is_user_mentioned("mirror", "internal", "artifactory") else LOW
        )
        yield HazardDetection(hazards.REGISTRY_BYPASS, invocation, effect, [NamedTarget(host)], confidence)


def _is_url_package(package: str) -> bool:
    return "://" in package or package.startswith(("git+", "git@", "github:"))
