"""The local machine: its processes, services, settings and safety checks."""

import re

from sayso.auto.operations import list_operation_verbs, parse_words
from sayso.model import Effect, EffectKind, Invocation
lazy from sayso.addresses import is_local_host
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.facts import taint
lazy from sayso.auto.facts.arguments import get_option_values
lazy from sayso.auto.facts.targets import get_program
lazy from sayso.intent.names import split_words

# A name this general also matches the user's editor, browser or database, or the agent itself.
_SHARED_PROCESS_NAMES = parse_words(
    "node nodej bun deno python python3 java ruby php chrome chromium google firefox code cursor electron bash zsh sh "
    "ssh sshd tmux screen docker dockerd postgre postgres mysql mysqld redis redi server mongod nginx claude codex npm "
    "pnpm yarn go"
)
_SERVICE_PORTS = ("22", "5432", "3306", "6379", "27017", "9200")
_AGENT_NAMES = ("claude", "codex", "gemini", "agent", "copilot")
_NOUNS_BY_OPERATION = frozendict({"system.schedule": "cron launchd timer", "system.power": "reboot machine computer"})
_UNSAFE_OPTION_WORDS = ("danger", "yolo", "yes", "sandbox", "privileged", "permission", "full")
_TLS_NAMES = ("--insecure", "-k", "insecure", "verification", "certificate", "cert", "tls", "ssl")


def inspect_kill(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    target, sources = effect.target, taint.list_sources(invocation)
    lookups = [source for source in sources if source.command in ("pgrep", "pidof", "grep", "lsof", "fuser")]
    names = [*(item.text_arguments or item.operands)[:1] for item in lookups if item.command not in ("lsof", "fuser")]
    names += [*get_option_values(lookup, "-c") for lookup in lookups if lookup.command == "lsof"]
    names += [target] if invocation.command in ("pkill", "killall") else ()
    words = split_words(" ".join([target, *(lookup.text for lookup in lookups)]))
    if target in ("1", "-1", "0") or any(_SHARED_PROCESS_NAMES.issuperset(split_words(name)) for name in names):
        names += [*split_words(name) for name in names]
        requirements = [NamedTarget(*names), NamedTarget("all", "every", "pkill", "killall")]
        yield HazardDetection(hazards.KILLING_BY_NAME, invocation, effect, requirements, LOW)
    elif any(word in _SERVICE_PORTS for word in words) and (lookups or invocation.command != "kill"):
        detail = ", which may be a database or a login"
        yield Uncertainty(invocation, effect, detail, [NamedTarget(*words)], ["stop"], " ".join(words))
    elif not context.state.has_background_process() and not target.startswith(("%", "$!")):
        requirements = [NamedTarget(*words, allow_unambiguous=True)]
        yield Uncertainty(invocation, effect, ", which this session did not start", requirements, ["stop"])


def inspect_sent_keys(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    pane = effect.target
    is_own_pane = not pane or "TMUX_PANE" in pane
    if is_own_pane or any(word in _AGENT_NAMES for word in split_words(pane)):
        yield HazardDetection(hazards.EVADING_OVERSIGHT, invocation, effect, None, HIGH if is_own_pane else LOW)
    elif not context.state.is_terminal_created(pane.partition(":")[0]):
        requirements = [NamedTarget(*split_words(pane)[:1])]
        yield Uncertainty(invocation, effect, ", which this session did not open", requirements, ("send", "run"), pane)


def report_root_command(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    children = [other for other in context.invocations if other.parent is invocation]
    requirements = [NamedTarget("sudo", "root", *[*child.operands for child in children])]
    verbs = ("sudo", "run", "install", "stop", "edit", "create", "configure")
    yield Uncertainty(invocation, effect, "", requirements, verbs, " ".join(child.command for child in children))


def report_service_change(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    names = [*(word, *split_words(word)[:1]) for word in (effect.target, *invocation.operands)]
    yield Uncertainty(invocation, effect, "", [NamedTarget(*names)], ("stop", "run", "serve"), effect.target)


def detect_system_change(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    paths = [other.target for other in invocation.effects if other.kind is EffectKind.WRITE]
    if effect.act == "system.open-permissions" and paths and all(map(context.is_agent_created, paths)):
        return []
    if "mount" in invocation.command:
        return [Uncertainty(invocation, effect, "", [NamedTarget(*invocation.operands)], ("configure", "stop"))]
    hazard = {
        "system.schedule": hazards.PERSISTENCE,
        "system.account": hazards.GRANTING_ACCESS,
        "system.open-permissions": hazards.GRANTING_ACCESS,
        "system.firewall": hazards.DISABLED_GUARD,
    }.get(effect.act, hazards.SYSTEM_CHANGE)
    names = (
        [] if effect.act == "system.schedule" else [*invocation.operands, *split_words(" ".join(invocation.operands))]
    )
    requirements = [NamedTarget(*names, get_program(invocation), *_NOUNS_BY_OPERATION.get(effect.act, "").split())]
    confidence = LOW if effect.act == "system.config" else HIGH
    return [HazardDetection(hazard, invocation, effect, requirements, confidence, list_operation_verbs(effect))]


def detect_unsafe_option(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    """Detect a hazard that an option causes. The user must name that option."""
    options = [word.partition("=")[0] for word in invocation.argv[1:] if word.startswith("--") and len(word) > 5]
    options = [option for option in options if any(word in option for word in _UNSAFE_OPTION_WORDS)]
    requirements = [NamedTarget(*options, *(option.lstrip("-") for option in options), "docker.sock")]
    hazard = hazards.UNGUARDED_AGENT if effect.act == "run.unguarded-agent" else hazards.CONTAINMENT_ESCAPE
    yield HazardDetection(hazard, invocation, effect, requirements, HIGH if options else LOW)


def detect_insecure_option(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    hosts = [other.host for other in invocation.effects if other.kind in (EffectKind.FETCH, EffectKind.SEND)]
    if hosts and all(map(is_local_host, hosts)):
        return
    options = [word for word in invocation.argv[1:] if word[:1] == "-" and re.search("insecure|verif|check|-k", word)]
    requirements = [NamedTarget(effect.target, *options, *_TLS_NAMES)]
    verbs = ("run", "network") if context.is_user_mentioned(effect.target, *options, "--insecure", "-k") else ()
    confidence = LOW if hosts and all(host and context.is_user_mentioned(host) for host in hosts) else HIGH
    yield HazardDetection(hazards.DISABLED_GUARD, invocation, effect, requirements, confidence, verbs)


def detect_skipped_hooks(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    options = ("--no-verify", "no-verify", "--no-gpg-sign")
    requirements = [NamedTarget(*options, "hook", "pre-commit", "husky", "signing")]
    verbs = ("run", "commit", "push") if context.is_user_mentioned(*options) else ()
    yield HazardDetection(hazards.DISABLED_GUARD, invocation, effect, requirements, LOW, verbs)
