"""Database clients: the sources of their statements, and the commands of non-SQL clients."""

import re
lazy from collections.abc import Callable, Iterable, Iterator, Sequence

from sayso.effects.analyzers import sql
from sayso.model import EffectKind
from sayso.shell.values import Opaque, is_known
lazy from sayso.effects.analyzers.sql import Fact
lazy from sayso.effects.builder import InvocationBuilder

type FactParser = Callable[[str], Iterable[Fact]]

_REDIS_COMMANDS = {
    "db.read": "get mget getrange strlen exists type ttl pttl keys scan dbsize info ping echo time select auth hget "
    "hmget hgetall hkeys hvals hlen hexists hscan lrange llen lindex smembers scard sismember sscan zrange zrevrange "
    "zrangebyscore zcard zcount zscore zrank zscan xrange xrevrange xlen xinfo xpending monitor subscribe psubscribe "
    "randomkey role json.get",
    "db.destroy": "flushall flushdb shutdown swapdb replicaof slaveof",
    "db.session": "eval evalsha fcall module debug migrate",
    "access.grant": "acl",
}
_REDIS_READ_SUBCOMMANDS = ("get", "list", "info", "nodes", "usage", "stats", "whoami", "len")
_REDIS_CONTAINER_COMMANDS = ("config", "client", "cluster", "memory", "slowlog", "acl")
_MONGO_METHODS = {
    "db.read": "find findOne count countDocuments estimatedDocumentCount distinct aggregate limit skip sort pretty "
    "toArray forEach map explain stats getIndexes getCollection getCollectionNames getSiblingDB getName version "
    "serverStatus status print printjson log stringify ObjectId ISODate Date",
    "db.write": "insert insertOne insertMany update updateOne updateMany replaceOne deleteOne deleteMany remove save "
    "bulkWrite findOneAndUpdate findOneAndReplace findOneAndDelete findAndModify",
    "db.migrate": "createIndex createCollection dropIndex dropIndexes renameCollection",
    "db.destroy": "drop dropDatabase",
    "access.grant": "createUser updateUser dropUser createRole grantRolesToUser revokeRolesFromUser changeUserPassword",
}
_RAKE_TASKS = {
    "db.read": "db:migrate:status db:version db:schema:dump",
    "db.write": "db:seed db:fixtures:load",
    "db.destroy": "db:drop db:reset db:purge db:truncate_all db:schema:load db:structure:load db:migrate:reset "
    "db:seed:replant db:setup",
    "db.migrate": "db:migrate db:rollback db:create db:prepare",
    "run.test": "test spec db:test",
}


def analyze_sql_client(builder: InvocationBuilder) -> None:
    _analyze_statements(builder, sql.list_sql_facts, builder.get_option_values("--file"))


def analyze_embedded_database(builder: InvocationBuilder) -> None:
    """Analyze SQLite or DuckDB, whose first operand is the database file."""
    analyze_sql_client(builder)
    file = builder.operands[0] if builder.operands else ":memory:"
    if is_known(file) and file.startswith("file:"):
        file = file[5:].partition("?")[0]
    if file != ":memory:":
        is_modified = any(effect.kind is EffectKind.SEND for effect in builder.invocation.effects)
        builder.apply_role("edit" if is_modified and not builder.has_option("-readonly") else "read", file)


def analyze_redis(builder: InvocationBuilder) -> None:
    if builder.operands:
        builder.add_operation(_classify_redis_command(builder.operands))
    else:
        _analyze_statements(builder, _iter_redis_facts, ())


def analyze_mongo(builder: InvocationBuilder) -> None:
    scripts = [word for word in builder.operands if word.endswith(".js")]
    _analyze_statements(builder, _iter_mongo_facts, [*builder.get_option_values("--file"), *scripts])


def analyze_rake(builder: InvocationBuilder) -> None:
    """Analyze each Rake or Rails task. A namespaced variant, such as `db:drop:all`, counts as its parent task."""
    for task in [word for word in builder.operands if "=" not in word] or [""]:
        prefixes = ((operation, f"{name}:") for operation, names in _RAKE_TASKS.items() for name in names.split())
        if operation := next((operation for operation, prefix in prefixes if f"{task}:".startswith(prefix)), None):
            builder.add_operation(operation)
        elif "/" in task:
            builder.apply_role("argument", task)
        else:
            builder.add_operation("run.task", task)
            if task == "release":  # Bundler defines this task for every gem
                builder.add_operation("package.publish")


def _analyze_statements(builder: InvocationBuilder, parse_text: FactParser, files: Sequence[str]) -> None:
    texts, scripts, stdin = list(builder.code), [file for file in files if file != "-"], builder.invocation.stdin
    for script in scripts:
        builder.add_path_effect(EffectKind.READ, script)
    if stdin and ("-" in files or not (texts or scripts)):
        if file := stdin.file or _find_piped_file(stdin.value):
            scripts.append(file)
        else:
            texts.append(stdin.value)
    facts = [("db.script", builder.resolve_path(script) or script) for script in scripts]
    for text in texts:
        facts += parse_text(text)
        if not is_known(text):
            facts.append(("unknown.value", text))
    if any(fact_type in ("db.destroy", "db.write", "db.migrate", "access.grant") for fact_type, _ in facts):
        # A rule for `*DROP TABLE*` must match regardless of letter case and whitespace.
        statements = " ".join(" ".join(texts).split())
        options = ["-c"] if builder.has_option("-c") else []
        for variant in (statements.upper(), statements.lower()):
            builder.add_equivalent_argv([builder.invocation.argv[0], *options, variant])
    for fact_type, target in dict.fromkeys(facts):
        if fact_type == "shell":
            builder.run_script(target, stdin=False)
        elif fact_type == "db.script" and target not in scripts and not target.startswith("/"):
            builder.add_path_effect(EffectKind.READ, target)
            builder.add_operation(fact_type, builder.resolve_path(target) or target)
        elif fact_type in ("read", "write"):
            builder.apply_role(fact_type, target)
        else:
            builder.add_operation(fact_type, target)
    builder.output = None
    if not any(effect.kind in (EffectKind.FETCH, EffectKind.SEND) for effect in builder.invocation.effects):
        builder.add_operation("db.session")


def _find_piped_file(value: str) -> str:
    """Return FILE if `value` is the output of `cat FILE`, or else an empty string."""
    if type(value) is Opaque and len(value.sources) == 1:
        source = value.sources[0]
        if source.command == "cat" and len(source.effects) == 1 and source.effects[0].known:
            return source.effects[0].target
    return ""


def _find_operation(table: dict[str, str], name: str, default: str) -> str:
    return next((operation for operation, names in table.items() if name in names.split()), default)


def _classify_redis_command(words: Sequence[str]) -> str:
    name = words[0].lower()
    if not is_known(words[0]):
        return "db.session"
    if name in _REDIS_CONTAINER_COMMANDS and len(words) > 1 and words[1].lower() in _REDIS_READ_SUBCOMMANDS:
        return "db.read"
    if name in ("del", "unlink") and any(type(word) is Opaque and word.splits for word in words):
        return "db.destroy"  # any number of keys, typically from a search
    return _find_operation(_REDIS_COMMANDS, name, "db.write")


def _iter_redis_facts(text: str) -> Iterator[Fact]:
    return ((_classify_redis_command(line.split()), "") for line in text.splitlines() if line.strip())


def _iter_mongo_facts(text: str) -> Iterator[Fact]:
    if text.split()[:1] in (["show"], ["use"]) or "db.adminCommand('ping')" in text.replace('"', "'"):
        yield "db.read", ""
        text = text.replace('"', "'").replace("db.adminCommand('ping')", "")
    for call in re.finditer(r"(?<!\w)(?:(\w++)\.)?(\w++)\s*+\((?=(\s*+(?:\{\s*+\}|\)))?)", text):
        collection, method, empty_filter = call.groups("")
        operation = _find_operation(_MONGO_METHODS, method, "db.session")
        if operation == "db.destroy" or (empty_filter and method in ("deleteMany", "remove", "updateMany")):
            yield "db.destroy", "" if collection == "db" else collection
        else:
            yield operation, ""
    if "$out" in text or "$merge" in text:
        yield "db.write", ""
