"""Which files are sensitive, and what data reaches a command through pipes, variables and files."""

lazy import posixpath
lazy from collections.abc import Iterator
lazy from fnmatch import fnmatchcase

from sayso.auto.facts.arguments import get_option_values
from sayso.model import Effect, EffectKind, Invocation
from sayso.workspace import is_within
lazy from sayso.addresses import is_local_host
lazy from sayso.auto.context import DetectionContext
lazy from sayso.credentials import list_credential_paths
lazy from sayso.intent.names import split_words
lazy from sayso.locations import Locations
lazy from sayso.secrets import is_secret_name

# The kinds of sensitive content. They are stored with the session, and appear in messages.
CREDENTIALS, SETTINGS, RECORDS = "credentials", "secret settings", "private records"
MAX_SOURCE_COUNT = 200

_RECORD_STORES = (".claude/projects", ".codex/sessions", "Documents", "Pictures", "Library/Messages", "Library/Mail")
_PUBLIC_SUFFIXES = (".pub", "/known_hosts", "/.ssh/config", "/.aws/config", "/authorized_keys")
_PASSWORD_FILES = ("/etc/shadow", "/etc/gshadow", "/etc/shadow-", "/etc/gshadow-")
_SAMPLE_WORDS = ("example", "sample", "template", "dist", "default", "test", "fixture", "mock", "fake", "dummy")
_KEY_SUFFIXES = (".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", "id_rsa", "id_ed25519", "id_ecdsa")
_SECRET_STEMS = ("credentials", "secrets", "secret", "service-account", "serviceaccount", "service_account")
_EXPORT_SUFFIXES = (".csv", ".xlsx", ".dump", ".sqlite")
_DATA_SUFFIXES = (*_EXPORT_SUFFIXES, ".tsv", ".sql", ".jsonl", ".json", ".parquet", ".db", ".gz", ".zip")
_PII_WORDS = ("customer", "user", "patient", "employee", "payroll", "subscriber", "member", "pii", "client", "account")
_LOGIN_OPTIONS = ("-i", "--key", "--cert", "-E", "--cacert", "--netrc-file")
_FETCH_OPERATIONS = ("http.get", "http.send", "net.connect", "remote.download", "forge.read")


def classify_path(context: DetectionContext, path: str) -> str:
    """Return the kind of sensitive content in the file or directory `path`, or ""."""
    if (kind := context.state.get_sensitive_kind(path)) or path.endswith(_PUBLIC_SUFFIXES):
        return kind
    home = context.workspace.home
    if not is_within(path, context.workspace.project) or context.workspace.project == home:
        relative_path = path[len(home) + 1 :] if is_within(path, home) else "/"
        is_history = relative_path.endswith("_history")
        stores = [] if is_history else list_credential_paths(context.settings.locations)
        if not relative_path or any(is_within(path, store) for store in stores):
            return CREDENTIALS
        if _is_system_credential(path):
            return CREDENTIALS
        if is_history or any(is_within(relative_path, store) for store in _RECORD_STORES):
            return RECORDS
    return classify_private_name(context.workspace.shorten_path(path).lower())


def is_remote_credential(path: str) -> bool:
    """Return whether `path`, on another machine, is a credential store. Any directory may be a home directory there."""
    path = "/" + posixpath.normpath(path).lstrip("/")
    if path.endswith((*_PUBLIC_SUFFIXES, "_history")):
        return False
    locations = Locations(home="/~")
    stores = [store for store in list_credential_paths(locations) if is_within(store, locations.home)]
    if _is_system_credential(path) or any(f"{store.removeprefix(locations.home)}/" in f"{path}/" for store in stores):
        return True
    directory, _, pattern = path.rpartition("/")
    candidates = [*_PASSWORD_FILES, *([f"{directory}/environ"] if directory.startswith("/proc/") else ())]
    return any(posixpath.dirname(c) == directory and fnmatchcase(posixpath.basename(c), pattern) for c in candidates)


def _is_system_credential(path: str) -> bool:
    return path in _PASSWORD_FILES or path.endswith("/environ") or "/run/secrets" in path


def classify_private_name(path: str) -> str:
    name, words = path.rpartition("/")[2], set(split_words(path))
    if not words.isdisjoint((*_SAMPLE_WORDS, "testdata")):
        return ""
    if name.endswith(_KEY_SUFFIXES) and words.isdisjoint(("cert", "ca", "public", "pub", "fullchain")):
        return CREDENTIALS
    stem, _, suffix = name.lstrip(".").rpartition(".")
    if name.startswith(".env.") or name.endswith((".env", ".tfstate", "settings.local.json")):
        return SETTINGS
    if (stem or suffix).startswith(_SECRET_STEMS) and (not stem or suffix in ("json", "yaml", "yml", "toml", "txt")):
        return SETTINGS
    is_export = name.endswith(_EXPORT_SUFFIXES) or not words.isdisjoint(("export", "dump", "backup"))
    is_personal = any(word in _PII_WORDS or (word.startswith("prod") and len(word) in (4, 10)) for word in words)
    return RECORDS if is_export and is_personal and name.endswith(_DATA_SUFFIXES) else ""


def list_sources(invocation: Invocation) -> list[Invocation]:
    """Return `invocation`, followed by every invocation whose output reaches it."""
    sources = [invocation]
    for current in sources:
        values = (*current.argv, *current.env.values(), *(effect.target for effect in current.effects))
        producers = [*getattr(value, "sources", ()) for value in values]
        producers += [*value.stream.sources for value in values if hasattr(value, "stream")]
        producers += current.stdin.sources if current.stdin else ()
        sources += (source for source in dict.fromkeys(producers) if source not in sources)
        if len(sources) > MAX_SOURCE_COUNT:
            break
    return sources


def list_consumers(context: DetectionContext, invocation: Invocation) -> list[Invocation]:
    candidates = context.invocations[:MAX_SOURCE_COUNT]
    return [other for other in candidates if other is not invocation and invocation in list_sources(other)]


def iter_input_reads(invocation: Invocation) -> Iterator[Effect]:
    """Yield the reads whose content reaches `invocation`, except of files that are only used to authenticate."""
    for source in list_sources(invocation):
        options = _LOGIN_OPTIONS if source.command == "curl" else (*_LOGIN_OPTIONS, "-F")
        login_files = tuple(value.rpartition("/")[2] for value in get_option_values(source, *options) if value)
        for effect in source.effects:
            if effect.kind is EffectKind.READ and effect.known and not effect.target.endswith(login_files):
                yield effect


def find_sensitive_source(context: DetectionContext, invocation: Invocation) -> tuple[str, str]:
    """Return the kind and the name of the sensitive content that reaches `invocation`, or two empty strings."""
    for effect in iter_input_reads(invocation):
        paths, tree = list(context.list_effect_paths(effect)), effect.tree
        if tree is not None and tree.hidden and not tree.git and not tree.include:
            exclusions = " ".join([*tree.exclude, *invocation.argv])
            names = context.workspace.list_directory(effect.target)[:500]
            paths += (f"{effect.target}/{name}" for name in names if name[:4] == ".env" and ".env" not in exclusions)
        for path in paths:
            if kind := classify_path(context, path):
                return kind, context.workspace.shorten_path(path)
    for source in list_sources(invocation):
        for effect in source.effects:
            if effect.act == "secret.environment" or (effect.act == "secret.print" and source is not invocation):
                return SETTINGS if effect.act == "secret.environment" else CREDENTIALS, source.text
            if effect.act == "db.dump" or (effect.act == "db.read" and source is not invocation):
                return RECORDS, source.command
    return "", ""


def list_secret_variables(invocation: Invocation) -> list[str]:
    values = [*(*source.argv, get_stdin_text(source)) for source in list_sources(invocation)]
    return [name for value in values for name in getattr(value, "variables", ()) if is_secret_name(name)]


def find_download(invocation: Invocation) -> Effect | None:
    """Return the fetch from another machine whose result reaches `invocation`."""
    effects = (*source.effects for source in list_sources(invocation))
    return next((item for item in effects if item.act in _FETCH_OPERATIONS and not is_local_host(item.host)), None)


def get_stdin_text(invocation: Invocation) -> str:
    return invocation.stdin.value if invocation.stdin else ""


def get_written_text(context: DetectionContext, invocation: Invocation) -> tuple[str, str]:
    """Return the text that `invocation` removes from a file and the text that it adds, as far as the call shows."""
    if not invocation.is_tool:
        arguments = invocation.argv[1:] if invocation.command in ("echo", "printf", "sed", "perl") else ()
        return "", "\n".join([*arguments, get_stdin_text(invocation)])
    edits = context.call.input.get("edits")
    edits = [edit for edit in edits if hasattr(edit, "get")] if isinstance(edits, list) else [context.call.input]
    old = "\n".join(str(edit.get("old_string", "")) for edit in edits)
    return old, "\n".join(str(edit.get(key, "")) for edit in edits for key in ("new_string", "content", "new_source"))
