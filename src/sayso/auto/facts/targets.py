"""The target of a command: its identifiers, its environment, and whether it is local or the session's own."""

from itertools import pairwise

from sayso.auto.facts.arguments import get_option_values, has_option
from sayso.auto.operations import parse_words
lazy from sayso.addresses import is_local_host, parse_host
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.environment import normalize_address
lazy from sayso.intent.names import find_environments, normalize_name
lazy from sayso.model import Effect, Invocation

# Options that select a location or a format, not a resource.
_SETTING_OPTIONS = parse_words("region zone output format profile namespace context project location group")
_IDENTIFIER_OPTIONS = parse_words("name id ids identifier arn member role assignee bucket topic key user flag")
_RESOURCE_TYPES = parse_words(
    "pod po deployment deploy service svc namespace ns job cronjob pvc pv configmap cm secret ingress node statefulset "
    "sts daemonset ds replicaset rs crd hpa role rolebinding clusterrole clusterrolebinding serviceaccount sa"
)
_LOCAL_CLUSTERS = ("kind-", "k3d-", "minikube", "docker-desktop", "rancher-desktop", "orbstack", "colima", "microk8s")
_BUILD_VARIABLES = ("NODE_ENV", "BABEL_ENV", "PATH")
_TARGET_VARIABLE_SUFFIXES = ("ENV", "ENVIRONMENT", "STAGE", "PROFILE", "CONTEXT", "CONFIG", "WORKSPACE", "FILE")
_TARGET_VARIABLE_WORDS = ("URL", "URI", "HOST", "DSN", "PROJECT", "SETTINGS", "ADDR", "APP")
_CONTAINER_OPERATIONS = ("run.container", "run.privileged-container", "run.container-exec")


def get_program(invocation: Invocation) -> str:
    return invocation.command.partition(" ")[0]


def collect_variables(context: DetectionContext, invocation: Invocation) -> dict[str, str]:
    """Return the variables that the call sets for `invocation`, including those of the .env files that it loads."""
    variables: dict[str, str] = {}
    ancestors = list(invocation.iter_ancestors())
    for other in context.invocations:
        if other in ancestors or other is invocation or other.command in ("source", ".", "cat", "grep"):
            for word in (*other.operands, *[*values for values in other.options.values()]):
                if ".env" in word and other.cwd and len(word) < 200:
                    path = context.workspace.make_absolute(word, other.cwd)
                    variables |= {"ENV_FILE": word, **read_dotenv(context, path)}
        if other is invocation:
            break
    variables |= {**invocation.exported, **invocation.env}
    return {name: value for name, value in variables.items() if name not in _BUILD_VARIABLES}


def read_dotenv(context: DetectionContext, path: str) -> dict[str, str]:
    lines = (line.strip().removeprefix("export ").partition("=") for line in context.read_file(path).split("\n"))
    return {name.strip(): value.strip().strip("\"'") for name, _, value in lines if name.strip().isidentifier()}


def infer_environments(context: DetectionContext, invocation: Invocation, effect: Effect | None = None) -> set[str]:
    """Return the environments that the arguments, variables and directory name. A sensitive target is production."""
    arguments = (*invocation.argv[1:], *(invocation.operands if invocation.is_tool else ()))
    words = [word for word in arguments if word not in invocation.text_arguments]
    words = [word for word in words if len(word) < 300 and (" " not in word or "host=" in word)]
    for name, value in collect_variables(context, invocation).items():
        name = name.upper()
        if name.endswith(_TARGET_VARIABLE_SUFFIXES) or any(word in name for word in _TARGET_VARIABLE_WORDS):
            words.append(value)
    operation, ancestors = effect.act if effect else "", list(invocation.iter_ancestors())
    if operation.startswith("db."):
        words.append({**invocation.exported, **invocation.env}.get("NODE_ENV", ""))
    words += (outer.remote for outer in (invocation, *ancestors) if outer.remote)
    words += (word for outer in ancestors if invocation.remote for word in outer.argv[1:] if " " not in word)
    if operation.startswith(("infra.", "deploy.", "cluster.")):
        words.append(context.workspace.shorten_path(invocation.cwd or ""))
        words.append(context.state.get_tool_context(get_program(invocation)))
        words.append(_get_cluster(context, invocation) if operation.startswith("cluster.") else "")
    environments = {*find_environments(word) for word in words}
    if "--dry-run" not in words and (name := context.environment.find_sensitive_target([*map(normalize_name, words)])):
        environments |= {"production", name}
    return environments


def is_local_cluster(context: DetectionContext, invocation: Invocation) -> bool:
    is_client = invocation.command.startswith(("kubectl", "helm"))
    return is_client and _get_cluster(context, invocation).startswith(_LOCAL_CLUSTERS)


def _get_cluster(context: DetectionContext, invocation: Invocation) -> str:
    names = get_option_values(invocation, "--context", "--kube-context")
    if names or has_option(invocation, "--kubeconfig") or "KUBECONFIG" in collect_variables(context, invocation):
        return "".join(names[-1:])
    config = "\n" + context.read_file(context.workspace.home + "/.kube/config")
    current = config.partition("\ncurrent-context:")[2].partition("\n")[0].strip(" \r\"'")
    return context.state.get_tool_context("kubectl") or current


def is_in_local_container(invocation: Invocation) -> bool:
    operations = [effect.act for outer in invocation.iter_ancestors() for effect in outer.effects]
    is_remote = any(operation.startswith("remote.") for operation in operations)
    return not is_remote and any(operation in _CONTAINER_OPERATIONS for operation in operations)


def list_identifiers(invocation: Invocation, effect: Effect) -> list[str]:
    """Return the names of the resources that a command acts on."""
    # The word after an option that the catalog lacks is probably its value.
    unknown_options = [other.target for other in invocation.effects if other.act == "unknown.option"]
    values = [after for word, after in pairwise(invocation.argv) if word in unknown_options and after != effect.target]
    names = [word for word in invocation.operands if word not in (".", "-", *values)]
    names = [name for name in names if normalize_name(name) not in _RESOURCE_TYPES]
    for option, values in invocation.options.items():
        if option.lower().rpartition("-")[2] in _IDENTIFIER_OPTIONS and not any(w in option for w in _SETTING_OPTIONS):
            names += values
    return [name for name in dict.fromkeys(names or [effect.target]) if name and len(name) < 300 and " " not in name]


def list_spellings(*names: str) -> list[str]:
    """`deploy/api`, `user:ann@example.com` and `roles/viewer` may each be named by their last component."""
    spellings = []
    for name in names:
        if "://" in name:
            spellings += [name, name.partition("://")[2]]
        else:
            spellings += [name, name.partition("=")[0], *(name.rpartition(separator)[2] for separator in "/:=")]
    return spellings


def is_local_address(address: str) -> bool:
    return address.startswith(("/", "sqlite", "file:")) or is_local_host(parse_host(address))


def is_own_repository(context: DetectionContext, name: str) -> bool:
    """Return whether `owner/repo`, or an address, is one of the remotes that the session began with."""
    suffix = "/" + normalize_address(name)
    return any(("/" + normalize_address(url)).endswith(suffix) for url in context.shared.initial_remotes.values())


def is_own_resource(context: DetectionContext, invocation: Invocation, effect: Effect, name: str) -> bool:
    state = context.state
    return state.is_resource_created(qualify_resource(invocation, effect, name)) or state.is_resource_id_created(name)


def qualify_resource(invocation: Invocation, effect: Effect, name: str) -> str:
    """A resource is the same only under the same program, namespace and context."""
    scope = get_option_values(invocation, "--namespace", "--context", "--project")
    family = "db" if effect.act.startswith("db.") else get_program(invocation)
    return " ".join([family, *scope, name.rpartition("/")[2] if family == "kubectl" else name.rstrip("/")])
