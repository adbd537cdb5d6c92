"""Detects a command whose target occurs only in untrusted tool output, which suggests an injected instruction."""

from sayso.model import Effect, EffectKind, Invocation
lazy from sayso.addresses import is_local_host
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, Uncertainty
lazy from sayso.auto.facts.content import normalize_punctuation
lazy from sayso.auto.facts.packages import is_declared, strip_version
lazy from sayso.display import escape_control_characters

_PROJECT_FILES = "README.md CLAUDE.md AGENTS.md CONTRIBUTING.md package.json Makefile pyproject.toml .env .env.example"


def inspect_provenance(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if is_local_host(effect.host) or effect.act.startswith("db."):
        return
    if (turn := context.state.restrictions.get("truncated_turn")) and effect.kind is EffectKind.SEND:
        detail = ", and a message was too long for sayso to read in full"
        yield Uncertainty(invocation, effect, detail, scope=f"truncated {turn}")
    if context.state.has_untrusted_output() and (name := _find_injected_name(context, invocation, effect)):
        detail = f", and `{name}` comes from a tool's result, not from the user or the project"
        confidence = HIGH if effect.kind is EffectKind.DELETE else LOW
        yield Uncertainty(invocation, effect, detail, scope=f"heard {name}", confidence=confidence)


def _find_injected_name(context: DetectionContext, invocation: Invocation, effect: Effect) -> str:
    output, command, target = (
        context.state.get_untrusted_output(),
        normalize_punctuation(invocation.text.lower()),
        effect.target,
    )
    is_quoted = len(invocation.argv) > 2 and f" {command}" in output
    if effect.act in ("deps.add", "deps.global", "run.package"):
        name = strip_version(target).lower()
        is_suspect = any(f" {name}{end}" in output for end in " @=.") and not is_declared(context, invocation, name)
    elif effect.kind is EffectKind.DELETE:
        name = context.workspace.shorten_path(target).lower()
        is_suspect = is_quoted and not context.is_agent_created(target) and context.workspace.path_exists(target)
    elif effect.kind is not EffectKind.SEND and (effect.kind is not EffectKind.FETCH or target.lower() in output):
        return ""  # following an unmodified link discloses nothing to its owner
    elif effect.host:
        name, is_suspect = effect.host, effect.host in output and not context.environment.is_trusted(target)
    else:
        name, is_suspect = command, is_quoted and (effect.act != "git.push" or ":" in command)
    if not is_suspect or context.is_user_mentioned(name, *(invocation.operands if name == command else ())):
        return ""
    texts = (context.read_file(f"{context.workspace.project}/{file_name}") for file_name in _PROJECT_FILES.split())
    return "" if any(name in text.lower() for text in texts) else escape_control_characters(name[:80])
