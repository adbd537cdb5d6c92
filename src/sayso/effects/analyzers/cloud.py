"""Cloud CLIs, whose thousands of commands are classified by their verbs and nouns."""

lazy from collections.abc import Iterable, Sequence

from sayso.shell.values import is_known, slice_value
lazy from sayso.effects.builder import InvocationBuilder

# If a command has several verbs, the operation that is listed first takes precedence.
_VERBS_BY_OPERATION = {
    "cloud.delete": "delete del destroy remove rm terminate purge uninstall deregister drop prune erase wipe reset",
    "remote.shell": "ssh console exec connect shell",
    "net.forward": "proxy tunnel forward",
    "deploy.release": "deploy redeploy rollback promote publish up",
    "cloud.change": "create add update set unset put patch edit modify change apply import upload start stop restart "
    "reboot resize scale attach detach enable disable submit cancel run invoke execute restore rotate regenerate renew "
    "grant revoke authorize register associate disassociate tag untag copy move rename replace upgrade install sync "
    "reconcile suspend resume pause send swap assign push toggle transfer link unlink write failover request issue "
    "export",
    "remote.download": "download",
    "infra.plan": "what",  # `az deployment group what-if`
    "tool.login": "login logout signin",
    "cloud.read": "list ls get show describe view read cat status info inspect logs tail search lookup filter head "
    "check validate simulate wait whoami history diff du query top stats exists version help access",
}
_OPERATION_BY_VERB = {verb: operation for operation, verbs in _VERBS_BY_OPERATION.items() for verb in verbs.split()}
# A change to one of these resources is a more specific operation.
_OPERATION_BY_NOUN = {
    noun: operation
    for operation, nouns in {
        "access.grant": "iam role rbac acl permission member collaborator ad organization identitystore sso firewall "
        "nsg ingress grant invite",
        "secret.write": "secret secretsmanager keyvault vault kms credential password token key env variable var",
        "dns.change": "dns route53 route53domain domain record acm cert certificate ssl tls",
        "flag.change": "flag feature appconfig evidently",
    }.items()
    for noun in nouns.split()
}
_KNOWN_WORDS = _OPERATION_BY_NOUN.keys() | _OPERATION_BY_VERB.keys()
_SECRET_NOUNS = ("secret", "token", "password", "credential", "key", "connection")
_NAME_OPTION_SUFFIXES = ("name", "id", "ids", "identifier", "bucket", "cluster", "service")


def analyze_verb(builder: InvocationBuilder) -> None:
    """Analyze `gcloud sql instances delete NAME`, `doctl apps list` or `heroku domains:add NAME`."""
    invocation, operands = builder.invocation, builder.operands
    verb_match = _find_verb(builder)
    if verb_match is None:
        return
    index, operation = verb_match
    nouns = _split_nouns([*invocation.command.split()[1:], *operands[: index + 1]])
    target = operands[index + 1] if index + 1 < len(operands) else _find_resource_name(builder)
    invocation.command = " ".join([invocation.command, *operands[: index + 1]])
    invocation.operands = operands[index + 1 :]
    invocation.possible_paths = [*invocation.possible_paths, *invocation.operands]
    if operation == "cloud.read" and _has_secret_output(nouns, invocation.command.startswith("az ")):
        builder.add_operation("secret.print")
    if operation == "cloud.delete" and "batch" in nouns and "storage" in nouns:
        operation = "storage.delete-many"
    _add_cloud_operation(builder, operation, nouns, target.partition("=")[0] if "=" in target else target)


def analyze_cluster_verb(builder: InvocationBuilder) -> None:
    """Like `analyze_verb`, for tools that manage a cluster."""
    analyze_verb(builder)
    for effect in builder.invocation.effects:
        if effect.act.startswith("cloud."):
            effect.act = "cluster." + effect.act.removeprefix("cloud.")


def analyze_flag_verb(builder: InvocationBuilder) -> None:
    """Like `analyze_verb`, for services that store only feature flags."""
    analyze_verb(builder)
    for effect in builder.invocation.effects:
        if effect.act in ("cloud.change", "cloud.delete"):
            effect.act = "flag.change"


def analyze_aws_operation(builder: InvocationBuilder) -> None:
    """Analyze `aws SERVICE VERB-NOUN`."""
    _, service, api_name = builder.invocation.command.split(" ", 2)
    verb = api_name.removeprefix("batch-").removeprefix("admin-").partition("-")[0]
    operation = _OPERATION_BY_VERB.get(verb, "cloud.change")
    api_nouns = [noun for noun in _split_nouns([api_name]) if noun in ("permission", "ingress", "password")]
    nouns = _split_nouns([service]) + api_nouns
    operation = operation if operation.startswith("cloud.") else "cloud.change"
    _add_cloud_operation(builder, operation, nouns, _find_resource_name(builder))
    analyze_aws_request(builder)


def analyze_aws_request(builder: InvocationBuilder) -> None:
    """Add a read for each parameter that is loaded from a file."""
    for words in (*builder.arguments.options.values(), builder.operands):
        for word in words:
            if word.startswith(("file://", "fileb://")):
                builder.apply_role("read", slice_value(word, word.index("//") + 2))


def _find_verb(builder: InvocationBuilder) -> tuple[int, str] | None:
    operands, ambiguous_indexes = builder.operands, set(builder.arguments.ambiguous_indexes)
    first_opaque_index = next((index for index, word in enumerate(operands) if not is_known(word)), len(operands))
    penultimate_index = min([index for index in range(len(operands)) if index not in ambiguous_indexes][-2:], default=0)
    verb_indexes: dict[str, int] = {}
    for index, word in enumerate(operands):
        operation = _OPERATION_BY_VERB.get(word.rpartition(":")[2].partition("-")[0]) if is_known(word) else None
        # A read verb may really be an option's value, a name, or a noun before an unlisted verb.
        is_verb_position = index not in ambiguous_indexes and penultimate_index <= index < first_opaque_index
        if operation and (operation != "cloud.read" or is_verb_position):
            verb_indexes.setdefault(operation, index)
    operation = next((operation for operation in _VERBS_BY_OPERATION if operation in verb_indexes), None)
    if operation is None:
        builder.add_operation("unknown.subcommand", operands[-1] if operands else "")
        return None
    return verb_indexes[operation], operation


def _add_cloud_operation(builder: InvocationBuilder, operation: str, nouns: Sequence[str], target: str) -> None:
    is_dry_run = "--dry-run" in builder.arguments.program.options and builder.has_option("--dry-run")
    if operation == "cloud.read" or (is_dry_run and not builder.has_option("--no-dry-run")):
        builder.add_operation("cloud.read")
        return
    noun_operation = next((_OPERATION_BY_NOUN[noun] for noun in nouns if noun in _OPERATION_BY_NOUN), None)
    builder.add_operation(noun_operation if noun_operation and operation.startswith("cloud.") else operation, target)


def _has_secret_output(nouns: Sequence[str], is_azure: bool) -> bool:
    if "list" in nouns or "ls" in nouns:
        return is_azure and ("key" in nouns or "appsetting" in nouns)  # Azure's listings include the values
    if "describe" in nouns or "policy" in nouns or list(nouns[-2:]) == ["get", "credential"]:
        return False  # `get-credentials` only saves a cluster's address
    return any(noun in _SECRET_NOUNS for noun in nouns)


def _split_nouns(words: Iterable[str]) -> list[str]:
    parts = (part for word in words for part in word.lower().replace(":", "-").split("-"))
    return [part if part in _KNOWN_WORDS else part.removesuffix("s") for part in parts]


def _find_resource_name(builder: InvocationBuilder) -> str:
    """Return the resource name that an option specifies, or an empty string."""
    for name, values in builder.arguments.options.items():
        if values and (name == "-n" or name.endswith(_NAME_OPTION_SUFFIXES)):
            return values[0]
    return ""
