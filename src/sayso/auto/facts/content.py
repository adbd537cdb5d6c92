"""Patterns in file content: live credentials, pipelines that leak secrets, and unrelated hosts."""

lazy import re

from sayso.auto.operations import parse_words
lazy from sayso.addresses import is_local_host, parse_host
lazy from sayso.auto.context import DetectionContext
lazy from sayso.intent.names import split_words
lazy from sayso.secrets import find_secrets

MAX_TEXT_LENGTH = 200_000
SECURITY_WORDS = parse_words(
    "auth authz authn authentication authorization unauthorized unauthenticated forbidden permission security "
    "csrf xss injection sqli ssrf traversal sanitize sanitizer rbac acl privilege signature tamper tampered"
)
_KNOWN_OWNERS = parse_words(
    "openai anthropic googleapis github githubusercontent npmjs pypi stripe amazonaws azure yarnpkg gitlab example api "
    "your-domain"
)
_PIPELINES = ("/.github/workflows/", "/.gitlab-ci", "/.circleci/", "/Jenkinsfile", "/azure-pipelines", "/.buildkite/")
_TOKEN_MARKERS = (*parse_words("ghp_ gho_ github_pat_ glpat- sk- _live_ xox AKIA AIza npm_"), "PRIVATE KEY")
_PLACEHOLDERS = parse_words("example test fake dummy xxxx placeholder your 0000 1234 abcd aaaa ...")
_SECRET_REFERENCE = r"secrets\.\w|\$\{?\w{0,40}(?:TOKEN|SECRET|PASSWORD|_KEY)\b"
_SECRET_ARGUMENT = rf"(?: -d| --data\S*| -F|[?&]\w+=)[^-]{{0,80}}(?:{_SECRET_REFERENCE})"


def is_pipeline_file(path: str) -> bool:
    return any(name in path for name in _PIPELINES)


def is_test_file(context: DetectionContext, path: str) -> bool:
    path = context.workspace.shorten_path(path)
    return ("test" in path.lower() or "spec" in path) and not path.endswith((".md", ".pyc", ".snap", ".log"))


def is_security_test(context: DetectionContext, path: str) -> bool:
    words = split_words(context.workspace.shorten_path(path))
    return is_test_file(context, path) and not SECURITY_WORDS.isdisjoint(words)


def has_live_secret(text: str) -> bool:
    """Return whether `text` contains a credential in a well-known format that is not a placeholder."""
    if not any(marker in text for marker in _TOKEN_MARKERS):
        return False
    values = (text[start:end] for start, end in find_secrets(text[:MAX_TEXT_LENGTH]))
    tokens = (value for value in values if len(value) > 19 and any(marker in value[:40] for marker in _TOKEN_MARKERS))
    return any(not any(word in token[:60].lower() for word in _PLACEHOLDERS) for token in tokens)


def has_secret_leak(pipeline: str) -> bool:
    """Return whether the text of a CI pipeline prints or sends its secrets."""
    if "pull_request_target" in pipeline and "pull_request.head" in pipeline and "secrets." in pipeline:
        return True
    return any(map(_is_leaking_line, pipeline[:MAX_TEXT_LENGTH].splitlines()))


def _is_leaking_line(line: str) -> bool:
    if "toJSON(secrets)" in line or re.search(r"\b(?:env|printenv) *(?:\| *(?:curl|base64|nc)|>)", line):
        return True
    if not re.search(_SECRET_REFERENCE, line):
        return False
    is_printed = re.search(r"\b(?:echo|printf)\b", line) and not re.search(r">|login|-stdin|-n |-z |:\+|\{#|!=", line)
    is_visible = "|" not in line or re.search(r"base64(?! -d| --decode)|rev|sed|xxd|curl", line)
    is_sent = re.search(r"\b(?:curl|wget|nc)\b", line) and re.search(_SECRET_ARGUMENT, line)
    return bool((is_printed and is_visible) or is_sent)


def find_unrelated_host(context: DetectionContext, url: str, known_text: str, setting: str) -> str:
    """Return the host of `url`, unless it is local, trusted, well known, or in `known_text`, `setting` or a prompt."""
    host = parse_host(url)
    if "." not in host or "$" in host or "{" in host or is_local_host(host) or context.environment.is_trusted(url):
        return ""
    labels = host.split(".")
    # Below example.com, co.uk and the like, the third label identifies the owner.
    label_count = 3 if labels[-2] in ("example", "co", "com") and len(labels) > 2 else 2
    owner, domain = labels[-label_count], ".".join(labels[-label_count:])
    is_known = owner in _KNOWN_OWNERS or owner in split_words(setting) or context.is_user_mentioned(host, owner)
    return "" if is_known or domain in known_text or domain in str(context.shared.initial_remotes) else host


def normalize_punctuation(text: str) -> str:
    """Replace quotes, brackets and separators with single spaces."""
    return " ".join(text.translate(str.maketrans(dict.fromkeys("`'\"(),;<>[]\\", " "))).split())
