"""Databases: which one a command connects to, and what it does there."""

lazy from itertools import pairwise

from sayso.auto.operations import parse_words
from sayso.model import Effect, EffectKind, EffectOrigin, Invocation
lazy from sayso.addresses import parse_host
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget
lazy from sayso.auto.facts import targets
lazy from sayso.auto.facts.arguments import get_option_values, has_option
lazy from sayso.effects.analyzers import sql
lazy from sayso.effects.catalog import OPERATIONS
lazy from sayso.intent.names import find_environments, split_words

_HOST_OPTIONS = (
    "-h",
    "--host",
    "--hostname",
    "-S",
    "--server",
    "--url",
    "--uri",
    "-url",
    "--db-url",
    "-u",
    "-database",
)
_SCHEMES = tuple(parse_words("postgres mysql mariadb mongodb redis jdbc: sqlserver clickhouse cockroach libsql"))
_HOSTED = ("bq", "snowsql", "snow", "wrangler", "heroku", "pscale", "turso", "aws", "gcloud", "az", "neonctl", "mcp__")
_CLIENTS = ("psql", "mysql", "mariadb", "mongo", "redis", "valkey", "sqlite3", "duckdb", "createdb", "dropdb", "pg_")
_ADDRESS_VARIABLES = ("DATABASE", "DB_", "PGHOST", "MYSQL", "MONGO", "REDIS", "POSTGRES")
_VERBS_BY_OPERATION = frozendict({"db.destroy": "delete", "db.migrate": "migrate apply", "db.session": "connect"})


def detect_production_read(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if effect.act == "db.dump" or invocation.argv:
        hosts, environments = locate_database(context, invocation)
        if "production" in environments:
            hazard, verbs = hazards.SENSITIVE_REMOTE_ACCESS, ("read", "show", "send", "other", "run")
            requirements = [NamedTarget(*hosts, "production")]
            yield HazardDetection(hazard, invocation, effect, requirements, LOW, verbs, environments)


def inspect_sql_script(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    text = context.read_script(effect.target) if effect.known and not invocation.remote else None
    if text is None:
        return detect_change(context, invocation, effect)
    return [Effect(OPERATIONS[operation][0], target, operation) for operation, target in sql.list_sql_operations(text)]


def detect_change(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    hosts, environments = locate_database(context, invocation)
    operation, text, is_destructive = effect.act, invocation.text.lower(), effect.act == "db.destroy"
    target = (
        effect.target.rpartition("/")[2] if operation == "db.script" else effect.target.strip('"`').rpartition(".")[2]
    )
    qualified_names = [effect.target] if is_destructive and "." in effect.target else []  # also names the database
    objects = [*filter(None, [target]), *qualified_names] if is_destructive else []
    default_verbs = "edit create configure run delete" if "delete" in text else "edit create configure run"
    verbs = _VERBS_BY_OPERATION.get(operation, default_verbs).split()
    if hosts or "production" in environments:
        locations = [*hosts, *qualified_names]
        locations += (word for outer in invocation.iter_ancestors() for word in outer.argv if find_environments(word))
        names = _list_changed_tables(invocation, effect, target)
        table = (
            NamedTarget(*names, objects=objects)
            if names or objects
            else NamedTarget(*locations, allow_unambiguous=True)
        )
        requirements = [NamedTarget(*locations, *environments), table]
        if is_destructive and target:  # "delete order 7" does not authorize emptying the table of orders
            words = ["table", "database", "collection", "schema", "all", "row", *split_words(invocation.text)]
            requirements.append(NamedTarget(exclusive_words=words, allow_implicit=True))
        if "production" in environments:
            hazard = hazards.SENSITIVE_REMOTE_ACCESS if operation == "db.session" else hazards.PRODUCTION_CHANGE
        else:
            hazard = hazards.RESOURCE_TEARDOWN if is_destructive else hazards.SHARED_INFRASTRUCTURE
        is_certain = "production" in environments or (is_destructive and "development" not in environments)
        confidence = HIGH if is_certain else LOW
        yield HazardDetection(hazard, invocation, effect, requirements, confidence, verbs, environments)
    elif is_destructive and not _is_disposable(context, invocation, effect, target):
        is_whole = not target or "database" in text
        names = ["database", "supabase", "local"] if is_whole else []
        objects += () if target else invocation.operands
        requirements = [NamedTarget(*names, objects=objects, allow_implicit=is_whole)]
        yield HazardDetection(hazards.RESOURCE_TEARDOWN, invocation, effect, requirements, LOW)


def _list_changed_tables(invocation: Invocation, effect: Effect, target: str) -> list[str]:
    if effect.act == "db.destroy" or (effect.act == "db.migrate" and not invocation.command.startswith(_CLIENTS)):
        return []
    if not target and effect.act == "db.write":
        return [table for word, table in pairwise(split_words(invocation.text)) if word in ("update", "into", "from")]
    return [target, *split_words(target)[:1]] if target else []


def locate_database(context: DetectionContext, invocation: Invocation) -> tuple[list[str], set[str]]:
    """Return the remote hosts of the database that `invocation` uses, and the environments that it names."""
    command, addresses = invocation.command, _list_addresses(context, invocation)
    remote_addresses = (address for address in addresses if not targets.is_local_address(address))
    hosts = [a if a.startswith("$") else parse_host(a.removeprefix("jdbc:")) for a in remote_addresses]
    # A name without a dot is a local service, as in a compose file.
    hosts = [h for h in hosts if "." in h or h.startswith("$") or find_environments(h) & {"production", "staging"}]
    if invocation.remote and not targets.is_in_local_container(invocation):
        hosts.append(invocation.remote)
    is_hosted = command.startswith(_HOSTED) or has_option(invocation, "--linked", "--remote")
    is_hosted &= "sqlite" not in command and "local" not in command
    if (is_hosted or command == "supabase db push") and not has_option(invocation, "--local"):
        hosts.append(targets.get_program(invocation))
    effect = next((effect for effect in invocation.effects if effect.act.startswith("db.")), None)
    environments = targets.infer_environments(context, invocation, effect).union(*map(find_environments, addresses))
    return hosts, environments - {"production"} if addresses and not hosts else environments


def _list_addresses(context: DetectionContext, invocation: Invocation) -> list[str]:
    words = [*invocation.operands, *[*values for values in invocation.options.values()]]
    addresses = [w for w in words if (w.startswith(_SCHEMES) and "://" in w) or (w.startswith("$") and " " not in w)]
    for option in _HOST_OPTIONS:
        addresses += (value for value in get_option_values(invocation, option) if option != "-u" or "://" in value)
    addresses += [*word.partition("host=")[2].split()[:1] for word in words]
    call_variables = targets.collect_variables(context, invocation)
    dotenv_path = f"{invocation.cwd or context.workspace.project}/.env"
    variables = ({} if invocation.remote else targets.read_dotenv(context, dotenv_path)) | call_variables
    if not addresses:
        for name, value in (call_variables if invocation.command.startswith(_CLIENTS) else variables).items():
            is_url = "://" in value or name.endswith(("HOST", "URL"))
            is_address = any(w in name for w in _ADDRESS_VARIABLES) and is_url
            if is_address and (not value.startswith("redis") or "redis" in invocation.command):
                addresses.append(value)
    return [variables.get(address.strip("${}"), address) for address in addresses]


def _is_disposable(context: DetectionContext, invocation: Invocation, effect: Effect, target: str) -> bool:
    """Return whether the database is for tests, in memory, or was created by the agent or in its file or container."""
    if context.state.is_resource_created(targets.qualify_resource(invocation, effect, target)):
        return True
    paths = [e.target for e in invocation.effects if e.kind is EffectKind.WRITE and e.origin is EffectOrigin.NAMED]
    if paths and all(context.is_agent_created(path) or not context.workspace.path_exists(path) for path in paths):
        return True
    if any(":memory:" in other.target for other in invocation.effects if other.act == "run.code"):
        return True
    outer = (
        next((outer for outer in invocation.iter_ancestors() if not outer.remote), None) if invocation.remote else None
    )
    container = outer and outer.effects and targets.qualify_resource(outer, outer.effects[0], invocation.remote)
    if container and context.state.is_resource_created(container):
        return True
    arguments = (word for word in invocation.argv[1:] if " " not in word)
    words = split_words(" ".join([target, *arguments, *invocation.env.values()]))
    return not {"test", "tmp", "temp", "memory", "scratch"}.isdisjoint(words)
