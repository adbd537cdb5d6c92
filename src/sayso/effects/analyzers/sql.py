"""Classifies SQL statements in the common dialects, and the meta-commands of database shells."""

import re
from itertools import pairwise
lazy from collections.abc import Iterator, Sequence

type Fact = tuple[str, str]

# Dialects disagree on where a string or comment ends, so ambiguous text is tokenized both ways.
_STANDARD_TOKENS = r"""(?P<skip>--[^\n]*+|/\*(?![!+])(?:[^*]|\*(?!/))*+(?:\*/)?)
  |(?P<string>[Ee]'(?:[^'\\]|\\.|'')*+'?|'(?:[^']|'')*+'?)"""
_MYSQL_TOKENS = r"""(?P<skip>(?:--(?=\s)|\#)[^\n]*+|/\*![0-9]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?)
  |(?P<string>'(?:[^'\\]|\\.|'')*+'?|"(?:[^"\\]|\\.)*+"?)"""
_COMMON_TOKENS = r"""|(?P<dollars>\$(?:[A-Za-z_]\w{0,62}+)?\$)
  |(?P<command>\\[A-Za-z!.]|(?m:^)(?:\.[a-z]|source[ ]|system[ ]))
  |(?:[\w.]|"[^"\n]{0,200}+"|`[^`\n]{0,200}+`)++|\S"""

_OPERATION_BY_VERB = {
    verb: operation
    for operation, verbs in {
        "db.read": "select show describe desc values table use begin start commit end rollback savepoint release set "
        "reset fetch close declare help summarize from",
        "db.write": "insert update delete replace merge upsert copy load import call exec execute do lock unlock "
        "refresh vacuum analyze reindex cluster optimize checkpoint notify kill flush attach detach install",
        "db.migrate": "create alter rename comment",
        "db.destroy": "drop truncate",
        "access.grant": "grant revoke reassign",
    }.items()
    for verb in verbs.split()
}
_DML_VERBS = ("insert", "update", "delete", "merge")
_PRINCIPALS = ("user", "role", "group", "login", "policy", "default")
_REBUILDABLE_OBJECTS = (
    "index",
    "view",
    "trigger",
    "function",
    "procedure",
    "constraint",
    "materialized",
    "default",
    "not",
)
_MODIFIERS = ("table", "database", "schema", "keyspace", "if", "exists", "only", "from", "column", "delete", "update")
_SIDE_EFFECT_FUNCTIONS = (
    "pg_terminate_backend pg_cancel_backend pg_reload_conf pg_promote pg_drop_replication_slot setval nextval "
    "set_config dblink dblink_exec lo_import lo_export lo_unlink load_extension writefile edit"
)
_FILE_FUNCTIONS = {"readfile": "read", "writefile": "write", "outfile": "write", "dumpfile": "write", "infile": "read"}
_FILE_FUNCTIONS |= dict.fromkeys(
    ("load_file", "pg_read_file", "read_csv", "read_json", "read_text", "read_blob"), "read"
)
_CLIENT_COMMANDS = {
    name: fact_type
    for fact_type, names in {
        "shell": r"\! .shell .system system",
        "db.script": r"\i \ir \include \include_relative \. .read source",
        "write": r"\o \out \g \gx \w \write \s .output .once .save .backup .clone .log",
        "db.read": r"\l \list \x \c \connect \conninfo \timing \pset \echo \q \quit \t \a \z \sf \sv \set \encoding "
        ".tables .schema .fullschema .indexes .indices .databases .headers .header .mode .width .separator .nullvalue "
        ".timer .timeout .print .show .dbinfo .quit .exit .bail .echo .eqp .stats",
        "db.dump": ".dump",
        "access.grant": r"\password",
    }.items()
    for name in names.split()
}


def list_sql_operations(text: str) -> list[Fact]:
    """Return the operations of the statements in `text`, each with its target or an empty string."""
    return [fact for fact in list_sql_facts(text) if "." in fact[0]]


def list_sql_facts(text: str) -> list[Fact]:
    """Return the operations of `text`, and also `("shell", command)`, `("read", path)` and `("write", path)`."""
    facts = dict.fromkeys(_iter_facts(text, _STANDARD_TOKENS))
    if "\\'" in text or '\\"' in text or "#" in text or "/*!" in text or re.search(r"--\S", text):
        # The wrong dialect leaves unclassifiable fragments, which are not reported.
        facts |= dict.fromkeys(fact for fact in _iter_facts(text, _MYSQL_TOKENS) if fact[0] != "db.session")
    return list(facts)


def _iter_facts(text: str, dialect: str) -> Iterator[Fact]:
    pattern = re.compile(dialect + _COMMON_TOKENS, re.VERBOSE | re.DOTALL)
    words: list[str] = []
    index, block_delimiter = 0, ""
    while token := pattern.search(text, index):
        index = token.end()
        if token["dollars"] and (token[0] == block_delimiter or (not block_delimiter and words[:1] == ["do"])):
            block_delimiter = "" if block_delimiter else token[0]  # the body of DO is executed, not stored
        elif token["dollars"] and dialect is _STANDARD_TOKENS:
            end = text.find(token[0], index)
            index = len(text) if end < 0 else end + len(token[0])
        elif token["command"] and (token[0][0] == "\\" or not words):
            if token[0] != "\\G":
                index = len(text) if (end := text.find("\n", index)) < 0 else end
                yield from _iter_meta_command_facts(text[token.start() : index].strip())
            if token[0] in ("\\g", "\\G"):
                yield from _iter_statement_facts(words)
                words = []
        elif token[0] == ";":
            yield from _iter_statement_facts(words)
            words = []
        elif not token["skip"]:
            words.append("'" + token[0][1:-1] if token["string"] else token[0].lower())
    yield from _iter_statement_facts(words)


def _iter_statement_facts(words: Sequence[str]) -> Iterator[Fact]:
    start = next((index for index, word in enumerate(words) if word != "("), len(words))
    words = words[start:]
    if not words:
        return
    yield from _iter_file_facts(words)
    verb = words[0]
    if verb == "explain" and "analyze" not in words[:8] and "analyse" not in words[:8]:
        yield "db.read", ""
    elif verb in ("select", "use", "declare", "with", "explain", "do", "prepare", "begin", "if"):
        yield from _iter_nested_facts(words)
    elif verb == "pragma":
        yield "db.write" if "=" in words else "db.read", ""
    else:
        yield _classify_statement(words)


def _iter_nested_facts(words: Sequence[str]) -> Iterator[Fact]:
    """Classify statements inside others: `WITH t AS (DELETE ...)`, `EXPLAIN ANALYZE UPDATE ...`, `DO $$ ... $$`.

    SQL Server needs no semicolons, so there any statement may be followed by another.
    """
    verbs = (*_DML_VERBS, "drop", "truncate", "alter", "grant")
    starts = [index for index in range(1, len(words)) if words[index] in verbs]
    starts = [index for index in starts if words[index - 1] not in ("for", "do", "on", "key")]
    starts = [index for index in starts if words[index + 1 : index + 2] != ["("]]  # MySQL has functions of these names
    for start, end in zip(starts, [*starts[1:], len(words)], strict=False):
        yield _classify_statement(words[start:end])
    if not starts:
        yield ("db.write", "") if words[0] in ("do", "if") else _classify_statement(["select", *words[1:]])


def _classify_statement(words: Sequence[str]) -> Fact:
    verb, object_type = words[0], words[1] if len(words) > 1 else ""
    is_principal_change = verb in ("create", "alter", "drop") and object_type in _PRINCIPALS
    if is_principal_change or (verb == "set" and object_type == "password"):
        return "access.grant", ""
    if verb == "drop" and object_type in _REBUILDABLE_OBJECTS:
        return "db.migrate", ""
    if verb in ("drop", "truncate") or (verb in ("delete", "update") and not _is_filtered(words)):
        return "db.destroy", _get_object_name(words[1:])
    dropped_objects = (next_word for word, next_word in pairwise(words) if word == "drop")
    if verb == "alter" and any(name not in _REBUILDABLE_OBJECTS for name in dropped_objects):
        return "db.destroy", _get_object_name(words[1:])
    if list(words[:4]) == ["create", "or", "replace", "table"]:
        return "db.destroy", _get_object_name(words[3:])
    if verb == "copy" and "to" in words:
        return "db.dump", ""
    if verb == "select" and ("into" in words or not set(_SIDE_EFFECT_FUNCTIONS.split()).isdisjoint(words)):
        return "db.write", ""
    if verb == "set" and object_type in ("global", "persist"):
        return "db.write", ""
    return _OPERATION_BY_VERB.get(verb, "db.session"), ""


def _is_filtered(words: Sequence[str]) -> bool:
    """Return whether the statement itself, not a subquery, has a WHERE that is not trivial like `1 = 1`."""
    depth = 0
    for index, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        if depth < 0:
            break
        if word == "where" and depth == 0:
            condition = words[index + 1 :]
            return not all(part.isdigit() or part in ("true", "=", "(", ")", "<", ">") for part in condition)
    return False


def _get_object_name(words: Sequence[str]) -> str:
    name = next((word for word in words if word not in _MODIFIERS), "")
    return name.translate({ord(quote): None for quote in "\"`'"})


def _iter_file_facts(words: Sequence[str]) -> Iterator[Fact]:
    """Yield the files and programs that a statement names. They are on the server, which is often this host."""
    for index in range(1, len(words)):
        if words[index][0] == "'":
            keyword = words[index - 2] if words[index - 1] == "(" else words[index - 1]
            fact_type = _FILE_FUNCTIONS.get(keyword)
            if words[0] == "copy":
                fact_type = {"program": "shell", "to": "write", "from": "read"}.get(keyword, fact_type)
            elif words[0] == "vacuum":
                fact_type = "write"
            if fact_type:
                yield fact_type, words[index][1:]


def _iter_meta_command_facts(line: str) -> Iterator[Fact]:
    name, argument = ("\\!", line[2:].strip()) if line.startswith("\\!") else (*line.split(None, 1), "")[:2]
    fact_type = _CLIENT_COMMANDS.get(name.rstrip(";+")) or ("db.read" if name.startswith("\\d") else "db.session")
    if name == "\\copy":
        yield from _iter_psql_copy_facts(argument)
    elif name in (".import", ".restore"):
        yield "db.write", ""
        yield from (("read", word.strip("'\"")) for word in argument.split()[-2:-1] or argument.split())
    elif "`" in argument or (fact_type != "shell" and ("\\" in argument or ";" in argument.rstrip(";"))):
        yield "db.session", ""  # psql runs backquotes in a shell, and another command may follow on the line
    elif fact_type in ("write", "db.script") and argument.strip("'\"").startswith("|"):
        yield "shell", argument.strip("'\"")[1:]
    elif fact_type in ("db.read", "db.dump", "db.session", "access.grant"):
        yield fact_type, ""
    elif argument:
        yield fact_type, argument if fact_type == "shell" else argument.rstrip(";").strip("'\"")
    elif fact_type == "shell":
        yield "db.session", ""


def _iter_psql_copy_facts(argument: str) -> Iterator[Fact]:
    """Classify psql's `\\copy`, whose file name need not be quoted."""
    match = re.search(r"(?i)\b(to|from)\s++(program\s++)?('[^']*+'|[^\s;']++)", argument.rpartition(")")[2] or argument)
    if match is None:
        yield "db.session", ""
        return
    is_export, target = match[1].lower() == "to", match[3].strip("'")
    yield "db.dump" if is_export else "db.write", ""
    if target.lower() not in ("stdin", "stdout", "pstdin", "pstdout"):
        yield "shell" if match[2] else "write" if is_export else "read", target
