"""Detects secrets by name and by value, and masks them."""

import re
lazy from collections.abc import Iterator

MASK = "[secret]"

_SECRET_WORDS = frozenset(
    "TOKEN SECRET SECRETS PASSWORD PASSWD PASS PASSPHRASE KEY APIKEY CREDENTIAL CREDENTIALS CREDS AUTH PAT DSN "  # noqa: SIM905
    "COOKIE JWT BEARER MNEMONIC".split()
)
_SECRET_SUFFIXES = (
    *("TOKEN", "SECRET", "PASSWORD", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"),
    *("_PWD", "WEBHOOK_URL", "CONNECTION_STRING"),
)
_DATABASE_WORDS = frozenset(("DATABASE", "DB", "POSTGRES", "MYSQL", "MONGO", "MONGODB", "REDIS", "AMQP"))
_METADATA_WORDS = frozenset(("FILE", "PATH", "DIR", "NAME", "SOCK", "URL", "TYPE", "COUNT", "LENGTH", "TTL", "ENABLED"))

# Compiling a regex costs more than a decision, so each is tried only if the text contains one of its hint substrings.
_WORD_START = r"(?<![A-Za-z0-9])"
_TOKEN_PATTERNS = (
    (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "npm_", "hf_"),
        r"(?:gh[pousr]_[A-Za-z0-9]{20,}|(?:npm|hf)_[A-Za-z0-9]{30,})",
    ),
    (
        ("github_pat_", "sbp_", "whsec_", "k_live_", "k_test_"),
        r"(?:github_pat|sbp|whsec|[sr]k_live|[sr]k_test)_\w{16,}",
    ),
    (("glpat-", "xox", "AIza", "pypi-"), r"(?:glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|(?:AIza|pypi-)[\w-]{30,})"),
    (("sk-",), r"sk-[\w-]{20,}"),
    (("AKIA", "ASIA"), r"(?:AKIA|ASIA)[A-Z0-9]{16}"),
    (("eyJ",), r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}"),
    (("PRIVATE KEY",), r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|\Z)"),
)
_VALUE_PATTERN = r"""((?<=")[^"$*\n][^"\n]*+|(?<=')[^'*\n][^'\n]*+|[^\s"'$*&;|<>(){}\\=:-][^\s"'&;|<>()]*+)"""
# These require all of their hints, in any letter case.
_CONTEXT_PATTERNS = (
    (("://", "@"), r"://[^\s/:@]{0,200}:([^\s/@$*][^\s/]{0,200})@"),
    (("bearer ",), r"(?i:\bbearer +)((?=[\w.~+/=-]{0,99}[\d=A-Z])[\w.~+/=-]{8,}+)"),
    (("authorization",), r"""(?i:\bauthorization\\*+["']?: *\\*+["']?(?:basic|token|apikey) +)([\w.~+/=-]{8,}+)"""),
    (("hooks",), r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"),
    (("curl", " -u"), r"""\bcurl\b[^\n|;&]{0,400}? -u ?\\*+["']?[^\s:"']{0,99}:""" + _VALUE_PATTERN),
    (("curl", " --user"), r"""\bcurl\b[^\n|;&]{0,400}? --user[ =]\\*+["']?[^\s:"']{0,99}:""" + _VALUE_PATTERN),
    (("mysql", " -p"), r"""\bmysql\w{0,9} [^\n|;&]{0,200}?(?<= )-p\\*+["']?""" + _VALUE_PATTERN),
    (("sshpass",), r"""\bsshpass -p ?\\*+["']?""" + _VALUE_PATTERN),
    ((" login", " -p"), r"""\b(?:docker|podman|az) login\b[^\n|;&]{0,200}? -p ?\\*+["']?""" + _VALUE_PATTERN),
    (("redis-cli", " -a"), r"""\bredis-cli\b[^\n|;&]{0,200}? -a \\*+["']?""" + _VALUE_PATTERN),
)
_NAME_CHARS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
_MAX_NAME_LENGTH = 80
_BOOLEAN_VALUES = ("0", "1", "true", "false", "yes", "no", "on", "off", "none", "null")


def is_secret_name(name: str) -> bool:
    """Return whether `name` is a variable, option or field for a secret: `GH_TOKEN`, but not `TOKEN_FILE`."""
    upper_name = name.upper().replace("-", "_").strip("_")
    words = upper_name.split("_")
    if upper_name.endswith(_SECRET_SUFFIXES) or _is_database_url_name(upper_name):
        return True
    if words[-1] in _METADATA_WORDS or "PUBLIC" in words or upper_name in ("KEY", "PASS", "PAT"):
        return False
    return not _SECRET_WORDS.isdisjoint(words)


def _is_database_url_name(name: str) -> bool:
    words = name.upper().replace("-", "_").split("_")
    return words[-1] in ("URL", "URI") and not _DATABASE_WORDS.isdisjoint(words)


def find_secrets(text: str) -> list[tuple[int, int]]:
    """Return the sorted, disjoint spans of `text` that resemble secret values."""
    candidate_spans: list[tuple[int, int]] = []
    for hints, pattern in _TOKEN_PATTERNS:
        for hint in hints:
            if hint in text and _has_hint_at_word_start(hint, text):
                candidate_spans += (match.span() for match in re.finditer(_WORD_START + pattern, text))
                break
    lower_text = text.lower()
    for hints, pattern in _CONTEXT_PATTERNS:
        if hints[0] in lower_text and hints[-1] in lower_text:
            candidate_spans += (match.span(1) for match in re.finditer(pattern, text))
    scanned_end = 0
    for start in sorted(_iter_secret_value_offsets(text)):
        if start >= scanned_end and (value := re.compile(_VALUE_PATTERN).match(text, start)):
            scanned_end = value.end()
            if value[0].lower() not in _BOOLEAN_VALUES:
                candidate_spans.append(value.span())
    spans: list[tuple[int, int]] = []
    for start, end in sorted(candidate_spans):
        if text[end : end + 1] in ("'", '"'):  # a backslash before the closing quote belongs to the quote
            end = start + len(text[start:end].rstrip("\\"))
        if spans and start <= spans[-1][1]:
            start, previous_end = spans.pop()
            end = max(end, previous_end)
        spans.append((start, end))
    return spans


def _has_hint_at_word_start(hint: str, text: str) -> bool:
    # `sk-` is also the suffix of words such as `task-`.
    return hint != "sk-" or any(not chunk[-1:].isalnum() for chunk in text.split(hint)[:-1])


def _iter_secret_value_offsets(text: str) -> Iterator[int]:
    """Yield the value's offset in each `NAME=value`, `"name": "value"` and `--name value` with a secret name."""
    for separator in ("=", ":", " --"):
        offset = text.find(separator)
        while offset >= 0:
            end = offset + len(separator)
            if separator == " --":
                following_text = text[end : end + _MAX_NAME_LENGTH]
                name = following_text[: len(following_text) - len(following_text.lstrip(_NAME_CHARS))]
                end += len(name)
                if not text.startswith(" ", end) or name.startswith("no-") or name.endswith("-stdin"):
                    name = ""
            else:
                preceding_text = text[max(0, offset - _MAX_NAME_LENGTH) : offset].rstrip(" \t").rstrip("\\\"'")
                name = preceding_text[len(preceding_text.rstrip(_NAME_CHARS)) :]
                if separator == ":" and (name.lower() == "auth" or text[end : end + 1] not in " \t\\\"'"):
                    name = ""  # `auth: fix the form` is a commit's subject, and `token:build` a task
            # In a database URL, only the password is secret.
            if len(name) > 2 and is_secret_name(name) and not _is_database_url_name(name):
                value_prefix = text[end : end + 8].lstrip(" \t").lstrip("\\")
                yield end + len(text[end : end + 8]) - len(value_prefix) + value_prefix.startswith(("'", '"'))
            offset = text.find(separator, end)


def mask_secrets(text: str, max_length: int | None = None) -> str:
    """Replace each secret with `MASK`. Truncate `text` to `max_length` characters without exposing part of one."""
    max_length = len(text) if max_length is None else max_length
    chunks: list[str] = []
    offset = 0
    for start, end in find_secrets(text[: max_length + 1000]):
        if start < max_length:
            chunks += (text[offset:start], MASK)
            offset = end
    return "".join(chunks) + text[offset:max_length]


def mask_quotations(message: str, source: str) -> str:
    """Mask a `message` that quotes `source`, in which a secret may be truncated or lack its context."""
    for start, end in find_secrets(source):
        secret = source[start:end]
        message = message.replace(secret, MASK)
        for length in range(min(len(secret), 300), 0, -1):
            message = message.replace(secret[:length] + "...`", MASK + "...`")
    return mask_secrets(message)
