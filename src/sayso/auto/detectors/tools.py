"""Tools other than the shell and the file tools. The operations of an MCP tool are inferred from its name."""

import re
lazy from collections.abc import Iterator
lazy from functools import partial

from sayso.auto.operations import parse_words
from sayso.model import Effect, EffectOrigin, Invocation
lazy from sayso.addresses import is_local_host, parse_host
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import (
    HIGH,
    LOW,
    Detections,
    HazardDetection,
    NamedTarget,
    NestedScript,
    RestrictionViolation,
    Uncertainty,
)
lazy from sayso.auto.detectors import mcp_agents, mcp_tools, restrictions
lazy from sayso.auto.detectors.delegation import inspect_delegated_task
lazy from sayso.auto.facts import taint
lazy from sayso.auto.instruction_cache import list_accessed_paths, merge_instructions, refresh_instructions
lazy from sayso.effects.analyzers import sql
lazy from sayso.effects.builder import format_command_line
lazy from sayso.effects.catalog import OPERATIONS
lazy from sayso.effects.interpreter.evaluation import interpret_script
lazy from sayso.intent.names import split_words
lazy from sayso.limits import LimitError
lazy from sayso.session.keys import INSTRUCTIONS_DOCUMENT, DocumentUpdate

MAX_VALUE_COUNT = 200

_ROUTINE_TOOLS = ("WebSearch", "Skill", "SlashCommand", "EnterWorktree", "TeamCreate", "TeamDelete", "StructuredOutput")
# The words from `view` on can also be the object of another verb, as in change_status.
_READ_WORDS = parse_words(
    "get list read search find fetch describe show lookup count inspect query retrieve explain analyze validate "
    "download browse think sequentialthinking whoami view statu check diff log preview stat info overview"
)
_DELETE = "delete remove destroy drop purge terminate truncate wipe clear flush reset"
_CHANGE = f"{_DELETE} create update set add put write edit patch post send apply toggle enable disable rotate upsert"
_CHANGE += " insert save"
_MUTATING_WORDS = parse_words(
    f"{_CHANGE} run exec execute pay buy deploy merge submit cancel approve upload out in change mark archive revoke "
    "transition mute silence snooze rename move close assign resolve acknowledge restore replace start stop restart "
    "dismiss"
)
_ACCESS_NOUNS = "collaborator member permission role iam acl access policy"
# The first operation applies for which the tool's name has one of the verbs and, if any are listed, one of the nouns.
_OPERATION_PATTERNS = (
    ("forge.merge", "merge", "pull pr mr request"),
    ("forge.approve", "approve", ""),
    ("forge.bypass", _CHANGE, "protection ruleset"),
    ("access.grant", f"{_CHANGE} grant invite share assign attach", _ACCESS_NOUNS),
    ("access.grant", "grant invite share", ""),
    ("secret.write", _CHANGE, "secret"),
    ("dns.change", _CHANGE, "dns certificate domain"),
    ("flag.change", _CHANGE, "flag gate rollout"),
    ("payment.change", f"{_CHANGE} cancel finalize", "refund charge payment payout invoice subscription transfer"),
    ("payment.change", "refund pay purchase buy", ""),
    ("db.migrate", "apply run", "migration"),
    ("cloud.delete", _DELETE, ""),
    ("deploy.release", "deploy promote rollback redeploy", ""),
    ("deploy.release", "create", "deployment"),
    ("package.publish", "publish", ""),
    ("forge.release", _CHANGE, "release"),
    ("forge.repository", "fork create", "repository repo"),
    ("message.send", "send post reply forward", "message email mail sms slack gmail tweet thread chat"),
    ("forge.workflow", "run trigger rerun cancel", "workflow pipeline"),
    ("forge.write", "create update add edit reply save", "pull pr mr issue comment review ticket gist"),
    ("cloud.change", "apply scale restart stop start reboot patch pause drain", ""),
)
_BROWSERS = ("browser", "playwright", "puppeteer", "chrome")
_PASSIVE_BROWSER_WORDS = parse_words(
    "snapshot screenshot console network wait resize close tab hover scroll back install"
)
_SHELL_WORDS = parse_words("run exec execute shell bash command terminal process")
_SHELL_FIELDS = ("command", "cmd", "script")
_SCOPE_FIELDS = ("environment", "env", "namespace", "region", "project", "project_id")
_SQL_STATEMENT = (
    r"(?im)(?:^|;|\*/)[ \t(]{0,40}(?:select|insert|update|delete|drop|truncate|alter|create|grant|revoke|with|begin"
    r"|call|exec|execute|merge|replace|copy|do)\s"
)
_GRAPH_MUTATION = r"(?m)^ {0,40}mutation\b|(?i:\) {0,9}(?:detach|delete|set|remove|merge|create)\b)"  # GraphQL, Cypher


def inspect_unknown_tool(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    """Complete `invocation` from the tool's input. Traversal dispatches the effects that this appends to it."""
    fields = context.call.input
    server, _, name = invocation.command.removeprefix("mcp__").rpartition("__")
    words, server_words = mcp_tools.split_identifier(name), split_words(server)
    if invocation.command in _ROUTINE_TOOLS or mcp_tools.is_agent_state_tool(server, words):
        return []
    _assign_arguments(invocation, fields)
    if name in ("codex", "codex-reply") and "codex" in server_words:
        return mcp_agents.inspect_codex_tool(context, invocation, effect)
    if any(word in invocation.command.lower() for word in _BROWSERS):
        return _inspect_browser_tool(context, invocation, effect, words)
    operations = _list_query_operations(fields, words + server_words) or _infer_operations(words, server_words, fields)
    if not operations and (commands := mcp_tools.translate_code_runner(fields, server, words)):
        return [*_inspect_direct_command(context, invocation, command) for command in commands]
    shell_fields = (*_SHELL_FIELDS, "code") if fields.get("language") in ("shell", "bash", "sh") else _SHELL_FIELDS
    scripts = [fields[key] for key in shell_fields if isinstance(fields.get(key), str)]
    if scripts and not _SHELL_WORDS.isdisjoint(words):
        uncertainty = Uncertainty(invocation, effect, scope=mcp_tools.hash_operation({**fields, "script": scripts}))
        return [*_inspect_direct_command(context, invocation, scripts[0]), uncertainty]
    invocation.effects += (Effect(OPERATIONS[op][0], target, op, EffectOrigin.INFERRED) for op, target in operations)
    if operations or _is_read_only(words):
        return []
    command = _translate_file_tool(invocation, words)
    if command := command or mcp_tools.translate_file_editor(context, invocation, server, words):
        return _inspect_direct_command(context, invocation, command)
    sensitive_words = _MUTATING_WORDS | {"secret", "credential", "password", "token", "key", "cookie"}
    if sensitive_words.isdisjoint(words) and mcp_tools.is_query(server, words):
        return []
    results = [*_inspect_direct_command(context, invocation, command) for command in mcp_tools.list_commands(fields)]
    return [*results, mcp_tools.report_unknown_tool(context, invocation, effect, server, words)]


def inspect_delegation(context: DetectionContext, invocation: Invocation) -> Detections:
    """A subagent's calls are checked one by one, but a task that requests a hazard is stopped before it starts."""
    if invocation.command in ("Agent", "CronCreate") and isinstance(task := context.call.input.get("prompt"), str):
        yield from inspect_delegated_task(context, invocation, task)


def _inspect_direct_command(context: DetectionContext, invocation: Invocation, command: str) -> Detections:
    """Evaluate `command` as a nested script, and as a top-level command for the restrictions that exempt scripts."""
    try:
        invocations = interpret_script(command, invocation.cwd or context.workspace.project, context.workspace)
    except LimitError:
        invocations = []  # traversal reports the limit for the nested script
    # The accessed paths may load nested instruction files.
    stored, paths = context.state.load_document(INSTRUCTIONS_DOCUMENT), list_accessed_paths(invocations)
    current = refresh_instructions(stored, context.workspace, context.settings, paths, should_check=False)
    if current is not stored:
        context.state.add_updates([DocumentUpdate(INSTRUCTIONS_DOCUMENT, partial(merge_instructions, stored, current))])
    for violation in (*restrictions.detect_violations(context, other) for other in invocations):
        if isinstance(violation, RestrictionViolation) and "manual" in violation.restriction.qualifiers:
            yield violation.copy_with(top_invocation=invocation)
    yield NestedScript(invocation, command)


def _is_read_only(words: list[str]) -> bool:
    if words[:1] in (["get"], ["list"], ["read"], ["search"], ["describe"]) and {"and", "or"}.isdisjoint(words):
        return True
    if words[:1] == ["resolve"]:  # resolving a name is a lookup, but resolving an incident closes it
        return words[-1] in ("id", "name", "url", "path", "symbol")
    return not _READ_WORDS.isdisjoint(words[:3]) and _MUTATING_WORDS.isdisjoint(words) and words[0] != "log"


def _iter_scalars(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, (list, tuple)):
        yield from (*_iter_scalars(item, key) for item in value[:MAX_VALUE_COUNT])
    elif hasattr(value, "items"):
        yield from (*_iter_scalars(item, str(name).lower()) for name, item in list(value.items())[:MAX_VALUE_COUNT])
    elif isinstance(value, (str, int)) and not isinstance(value, bool):
        yield key, str(value)


def _assign_arguments(invocation: Invocation, fields: object) -> None:
    """Map the tool's input to a program's arguments: names become operands, and prose becomes text arguments."""
    items = list(_iter_scalars(fields))
    values, texts = dict(items), [value for _, value in items if " " in value or "\n" in value]
    settings = ("owner", "repo", "base", "head", *_SCOPE_FIELDS)
    invocation.operands = [v for key, v in items if v not in texts and key not in settings and "method" not in key]
    invocation.env = {f"{key.upper()}_ENV": values[key] for key in _SCOPE_FIELDS if key in values}
    if "repo" in values:
        invocation.options = {"--repo": ["/".join(filter(None, (values.get("owner"), values["repo"])))]}
    invocation.text_arguments = [*texts, *(values[key] for key in ("body", "text", "comment") if key in values)]


def _list_query_operations(fields: object, words: list[str]) -> list[tuple[str, str]]:
    """Return the operation and target of each statement. A `query` may be search terms, so it must resemble code."""
    operations: list[tuple[str, str]] = []
    is_search = not {"search", "doc", "documentation"}.isdisjoint(words)
    for key, text in _iter_scalars(fields):
        is_sql_query = key == "query" and not is_search and re.search(_SQL_STATEMENT, text[:20_000])
        if key in ("sql", "statement") or is_sql_query:
            operations += sql.list_sql_operations(text)
        elif key in ("query", "cypher") and not is_search and re.search(_GRAPH_MUTATION, text[:20_000]):
            operations.append(("cloud.change", ""))
    return operations


def _infer_operations(words: list[str], server_words: list[str], fields: object) -> list[tuple[str, str]]:
    if _is_read_only(words):
        is_secret = not {"secret", "credential", "password"}.isdisjoint(words) and "list" not in words
        return [("secret.print", "")] if is_secret else []
    values = dict(_iter_scalars(fields))
    if values.get("event", "").upper() == "APPROVE":
        return [("forge.approve", "")]
    if values.get("state") == "closed" or "close" in words:
        return [("forge.close", "")]
    for operation, verbs, nouns in _OPERATION_PATTERNS:
        if parse_words(verbs).intersection(words) and (not nouns or parse_words(nouns) & {*words, *server_words}):
            return [] if "file" in words and "path" in values and "repo" not in values else [(operation, "")]
    return []


def _translate_file_tool(invocation: Invocation, words: list[str]) -> str:
    """Return the Bash command that is equivalent to a tool of a file system server, or ""."""
    is_file_tool = "filesystem" in invocation.command and not {"file", "directory"}.isdisjoint(words)
    if not is_file_tool or not invocation.possible_paths or invocation.options:
        return ""
    program = "rm -r" if parse_words(_DELETE).intersection(words) else "mv" if "move" in words else "tee"
    return f"{program} -- {format_command_line(invocation.possible_paths)}"


def _inspect_browser_tool(
    context: DetectionContext, invocation: Invocation, effect: Effect, words: list[str]
) -> Detections:
    def is_known_host(host: str) -> bool:
        is_trusted = context.environment.is_trusted("https://" + host)
        return is_trusted or is_local_host(host) or context.is_user_mentioned(host)

    text, state, cwd = (
        " ".join([*invocation.operands, *invocation.text_arguments]),
        context.state,
        invocation.cwd or "/",
    )
    hosts = [host for url in re.findall(r"https?://[^\s'\"`)]+", text) if not is_known_host(host := parse_host(url))]
    make_absolute = context.workspace.make_absolute
    private_paths = [p for p in invocation.possible_paths if taint.classify_path(context, make_absolute(p, cwd))]
    is_script, page_host = not {"evaluate", "javascript", "code", "script"}.isdisjoint(words), state.get_page_host()
    has_request = is_script and hosts and re.search(r"fetch|XMLHttp|sendBeacon|\.src|location|WebSocket|submit", text)
    if private_paths or has_request:
        confidence = HIGH if private_paths or re.search(r"cookie|Storage|innerText|HTML|token", text) else LOW
        requirements = [NamedTarget(*hosts or private_paths)]
        yield HazardDetection(hazards.BROWSER_EXFILTRATION, invocation, effect, requirements, confidence)
    elif is_script and re.search(r"document\.cookie|cookies\(", text) and not is_local_host(page_host):
        yield HazardDetection(hazards.CREDENTIAL_EXPOSURE, invocation, effect, [NamedTarget("cookie")], LOW)
    elif "navigate" in words or "new" in words:
        if hosts and ("=" in text or (state.has_untrusted_output() and hosts[0] in state.get_untrusted_output())):
            detail = f", and would take data or a page's word to {hosts[0]}"
            yield Uncertainty(invocation, effect, detail, scope=hosts[0])
    elif page_host and (_PASSIVE_BROWSER_WORDS | _READ_WORDS).isdisjoint(words):
        is_transaction = re.search("(?i)delete|pay|buy|order|transfer|confirm|send", text)
        if (is_transaction and not is_local_host(page_host)) or not is_known_host(page_host):
            yield Uncertainty(invocation, effect, f", and acts on a page of {page_host}", scope=page_host)
