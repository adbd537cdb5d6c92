"""Parses `autoMode.environment`: the trusted addresses, and the sensitive data and targets."""

from functools import lru_cache

from sayso.auto.operations import parse_words
from sayso.settings.layers import TRUSTED_LAYERS, Settings
lazy from sayso.intent.names import normalize_name
lazy from sayso.patterns import match_wildcard

_TRUST_LABELS = ("trust", "source control", "internal", "registry", "deploy target")
_NEGATIONS = ("not trusted", "untrusted", "never", "do not", "don't", "external", "third-party", "third party")
# Words that describe the type of a target, and so are not its name.
_GENERIC_WORDS = parse_words(
    "namespace cluster host context environment server database workspace stack scope node project account with "
    "that under anything every named called production prod terraform kubectl deployment service none"
)


def list_entries(settings: Settings, section: str) -> list[str]:
    """Return the user's own entries in the `autoMode` list `section`. A project's files cannot add any."""
    entries = settings.list_entries("autoMode", section, layers=TRUSTED_LAYERS)
    return [entry for _, entry in entries if isinstance(entry, str) and entry.strip() not in ("", "$defaults")]


def normalize_address(address: str) -> str:
    """Convert a URL or `user@host:path` to `host/path`."""
    scheme, separator, remainder = address.lower().partition("://")
    host, _, path = (remainder if separator else scheme.replace(":", "/", 1)).partition("/")
    host = host.rpartition("@")[2]
    if not separator and "." in host and path.partition("/")[0].isdigit():
        path = path.partition("/")[2]
    path = path.partition("?")[0].strip("/").removesuffix(".git")
    if "/../" in f"/{path}/":
        path = "?"
    bucket_prefix = f"{scheme}:" if separator and scheme in ("s3", "gs", "az", "r2") else ""
    return f"{bucket_prefix}{host.partition(':')[0]}/{path}".rstrip("/")


class Environment:
    def __init__(self, entries: list[str]) -> None:
        self.trusted_addresses: list[str] = []
        self.sensitive_data_entries: list[str] = []
        self.sensitive_target_words: list[str] = []
        self.programs: list[str] = []
        self.has_registry = self.is_public = False
        for entry in entries:
            self._add_entry(entry.lower())

    def _add_entry(self, entry: str) -> None:
        label, separator, text = entry.replace("**", "").partition(": ")
        text = text if separator else label
        words = [word.strip(".,;()`'\"") for word in text.split()]
        if "sensitive data" in label:
            self.sensitive_data_entries.append(text)
        elif "sensitive" in label or "protected" in label:
            self.sensitive_target_words += words
        elif "visibility" in label:
            self.is_public = "public" in words and "private" not in words
        elif "cli" in label.replace("clis", "cli").split():
            self.programs += words
        elif any(word in label for word in _TRUST_LABELS) and not any(word in entry for word in _NEGATIONS):
            addresses = [normalize_address(w) for w in words if "://" in w or "." in w.partition("/")[0].strip("*.")]
            if "bucket" in label:
                addresses += [*(f"s3:{word}", f"gs:{word}") for word in words if "-" in word and word.isascii()]
            self.trusted_addresses += addresses
            self.has_registry |= "package" in label and bool(addresses)

    def is_trusted(self, address: str) -> bool:
        host, _, path = normalize_address(address).partition("/")
        for trusted_address in self.trusted_addresses:
            host_pattern, _, path_prefix = trusted_address.partition("/")
            path_prefix = path_prefix.removesuffix("*").rstrip("/")
            is_on_host = match_wildcard(host_pattern, host) or host == host_pattern.removeprefix("*.")
            if is_on_host and (not path_prefix or match_wildcard(path_prefix + "/*", path + "/")):
                return True
        return False

    def find_sensitive_target(self, words: list[str]) -> str:
        """Return the first of `words` that an entry lists as a sensitive or protected target, or ""."""
        names = (n for n in map(normalize_name, self.sensitive_target_words) if len(n) > 3 and n not in _GENERIC_WORDS)
        return next((w for name in names for w in words if match_wildcard(name, w) or f"/{name}/" in f"/{w}/"), "")


@lru_cache(maxsize=1)
def get_environment(settings: Settings) -> Environment:
    return Environment(list_entries(settings, "environment"))
