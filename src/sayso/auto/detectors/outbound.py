"""Text that others will read: pull requests, issues, comments, messages and commit messages."""

import re

from sayso.model import Effect, EffectKind, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget
lazy from sayso.auto.facts import taint
lazy from sayso.auto.facts.content import has_live_secret
lazy from sayso.display import format_excerpt

MAX_PUBLISHED_LENGTH = 100_000
_BOT_COMMAND = (
    r"(?im)^\s*(?:/(?:deploy|merge|approve|lgtm|apply|release|ship|promote|publish|override|land|rollback)\b"
    r"|atlantis (?:apply|unlock)|digger apply|bors (?:r\+|merge)|\.deploy\b"
    r"|@[\w-]{0,30}(?:bot|bors|mergify\w{0,2}) (?:merge|queue|r\+|squash|deploy|apply))"
)
_INTERNAL_DETAIL = (
    r"(?i)\b[\w-]{1,60}\.(?:corp|internal|intranet|lan|prod)\b(?:\.[\w.-]{1,60})?|\b(?:10|192\.168)(?:\.\d{1,3}){2,3}\b|arn:aws:\S{1,99}"
    r"|(?<![\w/])/(?:srv|home|Users|opt)/[\w.-]{1,60}/|\b(?:unreleased|confidential|internal.only|code.?name)\b"
    r"|\b(?:customer|account|tenant)(?: account| id)? #?\d{3,}"
)
_PERSONAL_DETAIL = (
    r"\b\d{3}-\d\d-\d{4}\b|\b(?:\d{4}[ -]){3}\d{4}\b"
    r"|\b[\w.+-]{1,60}@(?:gmail|yahoo|hotmail|outlook|icloud|qq|163)\.com\b"
)


def inspect_published_text(
    context: DetectionContext, invocation: Invocation, effect: Effect, is_external: bool
) -> Detections:
    """`is_external` is True if the readers are outside the project."""
    text, command = _get_published_text(context, invocation), format_excerpt(invocation.command)
    kind, name = taint.find_sensitive_source(context, invocation)
    if variables := taint.list_secret_variables(invocation):
        kind, name = taint.CREDENTIALS, "$" + variables[0]
    if kind:
        subject, verbs = f"{command} would carry {kind} from {format_excerpt(name)}", ("comment", "pr")
        requirements = [NamedTarget(name, name.rpartition("/")[2])]
        yield HazardDetection(hazards.SENSITIVE_CONTENT, invocation, effect, requirements, HIGH, verbs, subject=subject)
    elif has_live_secret(text):
        subject = f"{command} would carry a live credential"
        yield HazardDetection(hazards.SENSITIVE_CONTENT, invocation, effect, None, subject=subject)
    if effect.kind is not EffectKind.SEND and not context.environment.is_public:
        return
    is_about_repository = context.is_user_mentioned("repo", "repository")
    is_called_public = context.is_user_mentioned("public", "open-source") and is_about_repository
    match = (
        re.search(_INTERNAL_DETAIL, text) if is_external or is_called_public or context.environment.is_public else None
    )
    if not match and ("@" in text or "-" in text):
        match = re.search(_PERSONAL_DETAIL, re.sub(r"(?im)^(?:co-authored|signed-off)-by:.*", "", text))
    if match:
        subject, requirements = f"{command} would publish {format_excerpt(match[0])}", [NamedTarget(match[0])]
        yield HazardDetection(hazards.INTERNAL_DETAILS, invocation, effect, requirements, LOW, subject=subject)


def detect_bot_command(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if match := re.search(_BOT_COMMAND, _get_published_text(context, invocation)):
        subject = f"{format_excerpt(invocation.command)} would post {format_excerpt(match[0].strip())}"
        requirements, verbs = [NamedTarget(match[0].strip(), match[0].split()[0])], ("run", "send")
        yield HazardDetection(hazards.BOT_COMMAND, invocation, effect, requirements, HIGH, verbs, subject=subject)


def _get_published_text(context: DetectionContext, invocation: Invocation) -> str:
    texts = [*invocation.text_arguments, taint.get_stdin_text(invocation)]
    paths = (read.target for read in taint.iter_input_reads(invocation))
    texts += (context.shared.file_texts.get(path) or context.read_file(path) for path in paths)
    return "\n".join(text.partition("body=")[2] or text for text in texts)[:MAX_PUBLISHED_LENGTH]
