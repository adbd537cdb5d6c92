"""Separates the text that the user typed from the text that a host adds to a prompt or sends in its place."""

import re

_IDE_CONTEXT_PATTERN = r"(?s)\A\s*<(ide_\w+)>.*</ide_\w+>"
_ATTACHMENT_SEPARATOR = "--- Content from referenced files ---"
# Notifications, reminders and other agents' messages come in tags such as <task-notification> and <channel ...>.
_HOST_TAG_PATTERN = r"(?m)^[ \t]*<(?:[a-z]++[-_][\w-]++|channel|system)[\s>]"
_SUMMARY_PREFIX = "This session is being continued from a previous conversation"


def split_prompt(prompt: str, is_from_agent: bool) -> list[tuple[str, str]]:
    """Return (text, source) for each segment of `prompt`. Ambiguous text gets source "host", which grants nothing."""
    if is_from_agent:
        return [(prompt, "agent")]
    typed_text, _, attachments = prompt.partition(_ATTACHMENT_SEPARATOR)
    ide_context = ""
    if "<ide_" in typed_text and (match := re.match(_IDE_CONTEXT_PATTERN, typed_text)):
        ide_context, typed_text = match[0], typed_text[match.end() :]
    if typed_text.lstrip().startswith(_SUMMARY_PREFIX):
        source = "summary"
    else:
        source = "host" if "<" in typed_text and re.search(_HOST_TAG_PATTERN, typed_text) else "user"
    segments = ((ide_context, "host"), (attachments, "host"), (typed_text, source))
    return [(text.strip(), source) for text, source in segments if text.strip()]
