"""kubectl and helm: the resources that a command affects, and the operations that their kinds imply."""

import re
lazy from collections.abc import Iterable

from sayso.effects.analyzers.common import concat_words, get_substring_value
from sayso.effects.analyzers.equivalents import format_options
from sayso.shell.values import is_known, slice_value
lazy from sayso.effects.builder import InvocationBuilder

_OPERATION_BY_KIND = {
    kind: operation
    for operation, kinds in {
        "cluster.intercept": "daemonset ds mutatingwebhookconfiguration validatingwebhookconfiguration apiservice",
        "access.grant": "role rolebinding clusterrole clusterrolebinding",
        "secret.write": "secret sealedsecret externalsecret",
        "dns.change": "certificate clusterissuer issuer dnsendpoint",
        "cluster.node": "node no",
    }.items()
    for kind in kinds.split()
}
_CASCADING_KINDS = ("namespace", "ns", "crd", "customresourcedefinition", "all")
_KIND_ALIASES = """namespace:ns pod:po service:svc deployment:deploy replicaset:rs statefulset:sts daemonset:ds node:no
cronjob:cj configmap:cm persistentvolume:pv persistentvolumeclaim:pvc serviceaccount:sa ingress:ing storageclass:sc
customresourcedefinition:crd horizontalpodautoscaler:hpa poddisruptionbudget:pdb networkpolicy:netpol event:ev"""
_MAX_KIND_COUNT = 10
_SHELLS = ("sh", "bash", "zsh", "ash", "dash")


def _list_manifest_operations(text: str) -> list[str]:
    """Return the operations, besides `cluster.change`, of applying the YAML or JSON manifest `text`."""
    return _list_kind_operations(re.findall(r"""(?m)(?:^[ -]{0,4}kind|"kind"):[ \t]*+["']?(\w++)""", text))


def analyze_get(builder: InvocationBuilder) -> None:
    _add_input_reads(builder)
    kinds, names = _parse_resources(builder)
    _add_equivalent_forms(builder, kinds, names)
    formats = set(builder.get_option_values("--output"))
    shows_values = not formats <= {"name", "wide"} or builder.has_option("--template")
    requests_secrets = any("/secrets" in path for path in builder.get_option_values("--raw"))
    if requests_secrets or (shows_values and "secret.write" in _list_kind_operations(kinds)):
        builder.add_operation("secret.print")


def analyze_change(builder: InvocationBuilder) -> None:
    _add_input_reads(builder)
    kinds, names = _parse_resources(builder)
    _add_equivalent_forms(builder, kinds, names)
    if _is_dry_run(builder):
        builder.add_operation("cluster.read")
        return
    verb = builder.invocation.command.split()[1]
    if verb == "create" and kinds == ["token"]:
        builder.add_operation("secret.print")
    elif verb == "create" and kinds[:1] in (["secret"], ["service"]):
        names = names[1:]  # the first operand is the subtype
    for name in names or [""]:
        builder.add_operation("cluster.delete" if verb == "delete" else "cluster.change", name)
    operations, stdin = _list_kind_operations(kinds), builder.invocation.stdin
    if stdin and "-" in builder.get_option_values("--filename"):
        operations += _list_manifest_operations(stdin.value)
    has_selector = builder.has_option("--all", "--all-namespaces", "--selector", "--field-selector", "--prune")
    is_cascading = verb == "delete" and any(_singularize_kind(kind) in _CASCADING_KINDS for kind in kinds)
    if has_selector or is_cascading or (verb == "rollout" and kinds and not names):
        operations.append("cluster.wide")
    for operation in operations:
        builder.add_operation(operation)


def analyze_release(builder: InvocationBuilder) -> None:
    if _is_dry_run(builder):
        builder.add_operation("cluster.read")
    elif builder.invocation.command.endswith("uninstall"):
        for name in builder.operands or [""]:
            builder.add_operation("cluster.delete", name)
    else:
        builder.add_operation("cluster.change", builder.first_operand)


def analyze_exec(builder: InvocationBuilder) -> None:
    pod, *command = builder.operands or [""]
    if builder.invocation.command.endswith((" run", " debug")):
        builder.add_operation("cluster.change", pod)
        if pod.startswith(("node/", "nodes/")):
            builder.add_operation("cluster.node", pod)
        if not command and not builder.has_option("--stdin"):
            return
    if not builder.invocation.stdin and (not command or (len(command) == 1 and command[0].endswith(_SHELLS))):
        builder.add_operation("remote.shell", pod)
        return
    builder.add_operation("remote.run", pod)
    builder.remote = pod or "pod"
    builder.run_command(command)


def analyze_copy(builder: InvocationBuilder) -> None:
    for position, word in enumerate(builder.operands, 1):
        is_destination = position == len(builder.operands)
        if ":" in word and not word.startswith(("/", ".")):
            builder.add_operation("remote.upload" if is_destination else "remote.download", word)
        else:
            builder.apply_role("write-tree" if is_destination else "read-tree", word)


def _add_input_reads(builder: InvocationBuilder) -> None:
    for word in builder.code:
        if word.startswith(("http://", "https://")):
            builder.add_network_operation("http.get", word)
        else:
            path = slice_value(word, word.find("=") + 1) if word in builder.get_option_values("--from-file") else word
            builder.apply_role("read", path)


def _parse_resources(builder: InvocationBuilder) -> tuple[list[str], list[str]]:
    """Return the kinds and names in `KIND,KIND NAME...` or `KIND/NAME...`. A word with `=` is a label or setting."""
    kinds: list[str] = []
    names: list[str] = []
    for word in builder.operands:
        kind, slash, name = word.partition("/")
        if "=" in word:
            continue
        if slash or not kinds:
            kinds += kind.split(",")
            names += [get_substring_value(word, name)] if slash else []
            if not is_known(get_substring_value(word, kind)):
                builder.add_operation("unknown.value", word)
        else:
            names.append(word)
    return kinds, names


def _add_equivalent_forms(builder: InvocationBuilder, kinds: list[str], names: list[str]) -> None:
    """Record the equivalent forms of each resource: `namespace a`, `ns a`, `namespaces a` and `namespace/a`."""
    command = builder.invocation.command.split()
    options = format_options(builder)
    for kind in list(dict.fromkeys(map(_singularize_kind, kinds)))[:_MAX_KIND_COUNT]:
        pairs = (pair.split(":") for pair in _KIND_ALIASES.split())
        full_name, short_name = next((pair for pair in pairs if kind in pair), (kind, kind))
        stem = full_name + "e" if full_name.endswith("s") else re.sub("cy$", "cie", full_name)
        for alias in dict.fromkeys((full_name, stem + "s", short_name)):
            builder.add_equivalent_argv([*command, alias, *names, *options])
            if names:
                builder.add_equivalent_argv([*command, *(concat_words(alias, "/", name) for name in names), *options])


def _list_kind_operations(kinds: Iterable[str]) -> list[str]:
    operations = (_OPERATION_BY_KIND.get(_singularize_kind(kind)) for kind in kinds)
    return list(dict.fromkeys(operation for operation in operations if operation))


def _singularize_kind(kind: str) -> str:
    kind = kind.lower().partition(".")[0]
    if len(kind) == 2 or kind == "sts" or kind.endswith("ss"):
        return kind
    return kind[:-3] + "y" if kind.endswith("cies") else kind[:-2] if kind.endswith("sses") else kind.removesuffix("s")


def _is_dry_run(builder: InvocationBuilder) -> bool:
    strategies = set(builder.get_option_values("--dry-run"))
    return builder.has_option("--dry-run") and strategies <= {"client", "server", "true"}
