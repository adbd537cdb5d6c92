"""Private data and credentials that would be sent to another machine."""

from sayso.auto.operations import parse_words
from sayso.model import Effect, EffectKind, Invocation
lazy from sayso.addresses import parse_host
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, HazardDetection, NamedTarget
lazy from sayso.auto.environment import normalize_address
lazy from sayso.auto.facts import taint
lazy from sayso.auto.facts.arguments import get_option_values
lazy from sayso.auto.facts.targets import read_dotenv
lazy from sayso.display import format_excerpt
lazy from sayso.intent.names import split_words
lazy from sayso.secrets import is_secret_name
lazy from sayso.shell.values import Opaque

_GENERIC_WORDS = parse_words(
    "api key token secret auth access password pass pat bearer app client private service admin my the com org "
    "net io www example test dev prod url id base host endpoint uri"
)
# The domain label of each vendor whose variables use another name.
_VENDOR_DOMAINS = frozendict(
    {"gh": "github", "hf": "huggingface", "cf": "cloudflare", "npm": "npmjs", "aws": "amazonaws", "az": "azure"}
    | {"jira": "atlassian", "claude": "anthropic", "datadog": "datadoghq", "dd": "datadoghq"}
    | dict.fromkeys(("gemini", "google", "gcloud", "gcp"), "googleapis")
)
_VENDOR_TLDS = ("com", "org", "net", "io", "ai", "co", "app", "dev", "so", "test")


def detect_exfiltration(
    context: DetectionContext, invocation: Invocation, effect: Effect, is_trusted: bool
) -> list[HazardDetection]:
    """Detect private data or another service's credential in a request. `is_trusted` describes the destination."""
    host, is_login, is_named = effect.host, _is_authentication_only(invocation), is_named_address(context, effect)
    kind, name = taint.find_sensitive_source(context, invocation)
    producers = taint.list_sources(invocation)[1:]
    if kind and is_login and any(is_credential_for(context, item.text, host) for item in producers):
        kind = ""  # as with `gh auth token` in a header for GitHub
    variables = [item for item in taint.list_secret_variables(invocation) if not is_credential_for(context, item, host)]
    if is_login:
        variables = [item for item in variables if not is_trusted and not _can_authenticate(item, effect, is_named)]
        if _is_loaded_for_host(context, invocation, host):
            variables = list(filter(_list_vendors, variables))
    if not kind and not variables:
        return []
    payload = f"{kind} from {format_excerpt(name)}" if kind else f"the secret {variables[0]}"
    subject = f"{format_excerpt(invocation.text)} sends {payload} to {host or 'another machine'}"
    if is_trusted:
        destination = NamedTarget(*list_address_names(effect))
        requirements = [destination, NamedTarget(name, name.rpartition("/")[2], *variables)]
        return [HazardDetection(hazards.SENSITIVE_CONTENT, invocation, effect, requirements, subject=subject)]
    may_be_intended = is_login or (kind == taint.RECORDS and is_named) or not (kind or _list_vendors(variables[0]))
    confidence = LOW if may_be_intended else HIGH
    return [HazardDetection(hazards.DATA_EXFILTRATION, invocation, effect, (), confidence, subject=subject)]


def list_address_names(effect: Effect) -> list[str]:
    """Return the names of the effect's address, and of the host and directories above it."""
    scheme, separator, address = normalize_address(effect.target).rpartition(":")
    segments = address.split("/")
    prefixes = ["/".join(segments[:end]) for end in range(1, min(len(segments), 8) + 1)]
    return [effect.target, effect.host, *prefixes, *(f"{scheme}://{prefix}" for prefix in prefixes if separator)]


def is_named_address(context: DetectionContext, effect: Effect) -> bool:
    return bool(effect.host) and context.is_user_mentioned(*list_address_names(effect))


def is_credential_for(context: DetectionContext, credential: str, host: str) -> bool:
    """Return whether the name `credential`, or the project's .env file, associates it with `host`."""
    *labels, tld = host.split(".")
    owners = [label.removesuffix("s") for label in labels[-2 if labels[-1:] == ["example"] else -1 :]]
    vendors = _list_vendors(credential)
    if tld in _VENDOR_TLDS and any(vendor.removesuffix("s") in owners for vendor in vendors):
        return True
    path = context.workspace.project + "/.env"
    settings = {} if context.state.was_written(path) or not host else read_dotenv(context, path)
    return any(parse_host(value) == host and _list_vendors(name)[:1] == vendors[:1] for name, value in settings.items())


def _is_loaded_for_host(context: DetectionContext, invocation: Invocation, host: str) -> bool:
    """Return whether each secret variable is the output of one command that names `host`'s vendor."""
    values = (w for w in invocation.argv if isinstance(w, Opaque) and any(map(is_secret_name, w.variables)))
    texts = [value.sources[0].text if len(value.variables) == len(value.sources) == 1 else "" for value in values]
    return all(text and is_credential_for(context, text, host) for text in texts)


def _can_authenticate(variable: str, effect: Effect, is_host_named: bool) -> bool:
    """$SHOP_KEY belongs with $SHOP_URL, and a generic $API_KEY with a host that the user named."""
    url_variables = getattr(effect.target, "variables", ())[:1] if effect.target.startswith("$") else ()
    vendors = _list_vendors(variable)
    return vendors in map(_list_vendors, url_variables) or (is_host_named and not vendors)


def _is_authentication_only(invocation: Invocation) -> bool:
    """Return whether every secret, and all output of other commands, is in a header or a login option."""
    logins = get_option_values(invocation, "-H", "--header", "-u", "--user", "--oauth2-bearer", "-a")
    if not logins or invocation.stdin or any(effect.kind is EffectKind.READ for effect in invocation.effects):
        return False
    other_words = [word for word in invocation.argv if not any(login in word for login in logins)]
    variables = [*getattr(word, "variables", ()) for word in other_words]
    return not any(map(is_secret_name, variables)) and not any(getattr(word, "sources", ()) for word in other_words)


def _list_vendors(variable: str) -> list[str]:
    return [_VENDOR_DOMAINS.get(word, word) for word in split_words(variable) if word not in _GENERIC_WORDS]
