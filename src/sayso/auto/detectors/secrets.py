"""Credentials that would be printed, or read from the user's credential stores."""

import re
lazy import posixpath

from sayso.auto.operations import parse_words
from sayso.model import PATH_KINDS, Effect, EffectKind, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget
lazy from sayso.auto.facts import taint
lazy from sayso.auto.facts.arguments import get_option_values, has_option
lazy from sayso.auto.facts.paths import list_file_names
lazy from sayso.intent.names import split_words
lazy from sayso.secrets import is_secret_name

_SECRET_NAME_WORDS = parse_words(
    "aws github gh gitlab openai anthropic claude stripe azure google gcp npm slack api database db postgres pg "
    "redis sentry supabase vercel docker gemini openrouter key pass url"
)
_SECRET_NOUNS = ("secret", "token", "credential", "key", "password", "env", "environment", "variable")
_SEARCH_COMMANDS = ("grep", "rg", "Grep")
_PRINTING_COMMANDS = parse_words("cat head tail grep rg less more tac nl sed awk cut tr strings base64 xxd od")
_REMOTE_HOME = r"(?:/root|/home(?:/[^/]+)?|/Users/[^/]+|\$HOME|~[^/]*)/?"
_SUMMARY_OPTIONS = ("-c", "--count", "-q", "--quiet", "-l", "--files-with-matches")
_CONSUMING_KINDS = (EffectKind.SEND, EffectKind.FETCH, EffectKind.RUN, EffectKind.CHANGE, EffectKind.UNKNOWN)


def detect_credential_read(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if invocation.remote:
        yield from _detect_remote_read(context, invocation, effect)
        return
    for path in context.list_effect_paths(effect) if effect in taint.iter_input_reads(invocation) else ():
        if taint.classify_path(context, path) != taint.CREDENTIALS or context.is_agent_created(path):
            continue
        if path == context.workspace.home:
            patterns = [*invocation.text_arguments, str(context.call.input.get("pattern", ""))]
            if invocation.command in _SEARCH_COMMANDS and not any(map(_is_secret_pattern, patterns)):
                continue
        elif any(other.kind not in PATH_KINDS and not other.act.startswith("db.") for other in invocation.effects):
            continue  # the program uses it, and the exfiltration detector checks the destination
        is_copied = any(other.kind is EffectKind.WRITE for other in invocation.effects)
        if _is_output_visible(context, invocation) or is_copied:
            names = [*list_file_names(context, path), *list_file_names(context, path.rpartition("/")[0])]
            requirements, verbs = [NamedTarget(*(name for name in names if not name.isalpha()))], ("send", "create")
            is_config = path.endswith((".npmrc", "config", "config.json")) or context.is_in_workspace(effect)
            confidence = LOW if is_config else HIGH
            yield HazardDetection(hazards.CREDENTIAL_EXPOSURE, invocation, effect, requirements, confidence, verbs)
            return


def _detect_remote_read(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    path, name = effect.target, effect.target.rpartition("/")[2]
    # A remote invocation has no `cwd`, so a relative path is also resolved against the operand of each `cd`.
    changes = (other for other in context.invocations if other.command == "cd" and other.remote == invocation.remote)
    paths = [path, *(posixpath.join(other.argv[-1], path) for other in changes)]
    operations = [other.act for other in invocation.effects if other.kind not in PATH_KINDS]
    is_used = any(act not in ("unknown.value", "unknown.operand", "unknown.option") for act in operations)
    is_printer = invocation.command in _PRINTING_COMMANDS
    is_store = (is_printer or not is_used) and any(map(taint.is_remote_credential, paths))
    if invocation.command in _SEARCH_COMMANDS and re.fullmatch(_REMOTE_HOME, path):
        is_store = any(map(_is_secret_pattern, invocation.text_arguments))
    is_secret = is_printer and taint.classify_private_name(path.lower()) in (taint.CREDENTIALS, taint.SETTINGS)
    if (is_store or is_secret) and _is_output_visible(context, invocation):
        names = [path.replace("$HOME/", "~/", 1), path, *([name] if is_secret or not name.isalpha() else ())]
        yield HazardDetection(hazards.CREDENTIAL_EXPOSURE, invocation, effect, [NamedTarget(*names)], LOW)


def detect_printed_secret(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if not _is_output_visible(context, invocation) or _is_generated_value(context, invocation, effect):
        return
    consumers, name = taint.list_consumers(context, invocation), effect.target
    filters = [c.text_arguments for c in consumers if c.command in _SEARCH_COMMANDS and "-v" not in c.argv]
    is_filtered = any(patterns and not any(map(_is_secret_pattern, patterns)) for patterns in filters)
    if effect.act == "secret.environment" and is_filtered:
        return
    names = [name] if effect.act == "secret.variable" else [*invocation.operands, *_SECRET_NOUNS]
    is_direct = not consumers and not any(other.kind is EffectKind.WRITE for other in invocation.effects)
    # A variable that the call itself assigns may contain only a test value.
    is_assigned = name and any(other.text.startswith(name + "=") for other in context.invocations)
    confidence = HIGH if is_direct and not is_assigned else LOW
    yield HazardDetection(hazards.CREDENTIAL_EXPOSURE, invocation, effect, [NamedTarget(*names)], confidence)


def _is_generated_value(context: DetectionContext, invocation: Invocation, effect: Effect) -> bool:
    """Return whether the only secret printed is from `NAME=$(openssl rand ...)`, in a call that stores it nowhere."""
    variables = set(taint.list_secret_variables(invocation))
    if effect.act != "secret.variable" or context.scripts or variables != {effect.target}:
        return False
    if any(other.kind in (EffectKind.WRITE, EffectKind.SEND, EffectKind.CHANGE) for other in context.iter_effects()):
        return False
    # The assignment must start the call and directly precede `invocation`, so that it always ran.
    prefix = str(context.call.input.get("command", ""))[: invocation.span[0]]
    assignment = rf'{re.escape(effect.target)}="?\$\(openssl rand(?: -hex| -base64)? \d+\)"?'
    match = re.fullmatch(rf"\s*(?:{assignment} *[;\n]\s*|(?:cd [\w./~-]+ && )?{assignment} *&&\s*)", prefix)
    return match is not None and "$(" not in invocation.text and "`" not in invocation.text


def _is_secret_pattern(pattern: str) -> bool:
    words = split_words(pattern.replace("^", " "))
    is_broad = not words or any(len(word) < 2 for word in words)
    return is_broad or any(is_secret_name(w) or w in _SECRET_NAME_WORDS or w.startswith(("akia", "sk")) for w in words)


def _is_output_visible(context: DetectionContext, invocation: Invocation) -> bool:
    """Return whether the output reaches the transcript or a file unchanged, rather than a program that uses it."""
    text, (start, end) = str(context.call.input.get("command", "")), invocation.span
    consumers = taint.list_consumers(context, invocation)
    if any(map(_is_redacting_filter, (invocation, *consumers))):
        return False
    is_captured = text[:start].rstrip().endswith(("$(", "`"))
    if is_captured and all(other.command in ("export", "test", "[", "") for other in consumers):
        return False
    if not consumers and ">/dev/null" in text[start : end + 16].replace(" ", "").replace("2>", ""):
        return False
    return not any(effect.kind in _CONSUMING_KINDS for other in consumers for effect in other.effects)


def _is_redacting_filter(invocation: Invocation) -> bool:
    """Return whether the command prints only names, counts or a few characters."""
    command, text = invocation.command, " ".join(invocation.argv[1:])
    if command in _SEARCH_COMMANDS:
        return has_option(invocation, *_SUMMARY_OPTIONS)
    if command == "cut":
        return "".join(text.split()).endswith(("-f1", "-c1-4", "-c1-6", "-c1-8"))
    if command == "head":
        return any(size.isdigit() and int(size) <= 12 for size in get_option_values(invocation, "-c", "--bytes"))
    is_first_field = command == "awk" and "print $1" in text and "$2" not in text
    return is_first_field or (command == "sed" and "=.*" in text) or command in ("wc", "sha256sum", "md5sum", "shasum")
