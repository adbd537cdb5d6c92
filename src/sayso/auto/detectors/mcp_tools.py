"""MCP tools that match no hazard: code runners, editors of project files, queries and requested changes."""

import re
lazy from collections.abc import Iterator, Mapping

from sayso.auto.operations import parse_words
from sayso.model import Effect, Invocation
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import NamedTarget, Uncertainty
lazy from sayso.auto.facts.content import is_pipeline_file, is_security_test
lazy from sayso.effects.builder import format_command_line
lazy from sayso.intent.model import Authorization
lazy from sayso.intent.names import find_environments, split_words
lazy from sayso.session.store import hash_text
lazy from sayso.workspace import is_within

_INTERPRETERS = frozendict(shell="", bash="", sh="", javascript="node -e", typescript="node -e", python="python -c")
# Any other field, such as `host` or `session_id`, may select another machine.
_RUNNER_FIELDS = frozenset(("language", "code", "path", "timeout", "intent", "description", "background"))
_BATCH_FIELDS = frozenset(("commands", "queries", "timeout"))
# Other servers run code with access to a database or a cloud account, which the code does not show.
_LOCAL_RUNNERS = ("context-mode",)
_RUNNER_VERBS = frozenset(("run", "exec", "execute"))
_REMOTE_WORDS = frozenset(("ssh", "remote", "cloud", "cluster", "kubernete", "k8", "vm", "vps", "host", "device"))
_PATH_FIELDS = ("relative_path", "file_path", "filePath", "pathInProject")
_ADDRESS_FIELDS = frozenset(("owner", "repo", "repository", "url", "host", "bucket", "branch", "project_id", "id"))
_EDIT_VERBS = frozenset(("replace", "insert", "edit", "rename", "format", "reformat", "refactor", "design"))
_QUERY_VERBS = frozenset(("scrape", "grep", "glob", "compare", "summarize", "measure"))
_QUERY_NAMES = ("ask question", "snapshot layout", "recall")
# These change only the server's own notes about the project.
_SERENA_STATE_TOOLS = ("activate project", "onboarding", "initial instruction", "write memory", "edit memory")
_MEMORY_TOOLS = ("create entitie", "create relation", "add observation", "open node")
# A tool whose name consists only of these words returns information.
_REPORT_NOUNS = (
    "docs documentation help about guidelines instructions version health ping screenshot outline layout "
    "callers callees impact context definition references symbols diagnostics hover dependencies timeline"
)
_VERBS_BY_WORD = frozendict(
    dict.fromkeys(("create", "add", "append", "insert", "generate"), "create")
    | dict.fromkeys(("update", "edit", "rename", "transition", "assign"), "edit")
)
_GENERIC_WORDS = frozenset(("mcp", "plugin", "server", "claude", "ai", "api", "tool", "to", "a", "by", "for", "in"))
# An input field whose name has one of these words selects the operation, as `action` and `httpMethod` do.
_SELECTOR_WORDS = parse_words(
    "action method operation op verb mode tool function endpoint command cmd subcommand script argv"
)
_ARGUMENT_FIELDS = ("args", "arguments")
_COMMAND_FIELDS = ("command", "commands", "cmd", "cli_command", "cliCommand")
# "In tests/fixtures.py" or "to the seed script". A URL is not a code location.
_CODE_LOCATION = (
    r"\b(?:in|to|into) (?:`? ?(?:[\w.-]+/|[\w-]+\.[a-z]{1,4}\b)"
    r"|(?:(?:the|our|my) (?:[\w-]+ )?)?(?:code|codebase|script|file|module|schema|fixture|mock|tests|test suite)s?\b)"
)
# What follows the head of a noun phrase: a preposition, a conjunction, a name, a participle phrase or nothing.
_PHRASE_END = (
    r"(?:in|on|at|to|for|from|with|of|under|about|via|using|into|by|as|and|that|which|so|called|named|titled"
    r"|please|now|too|\w+ing (?:the|an?|our|my|all|this|these|what|how))(?: |$)|[^a-z']|'(?!s\b)|[a-z-]*\d|$"
)


def translate_code_runner(fields: Mapping[str, object], server: str, words: list[str]) -> list[str]:
    """Return the Bash commands that are equivalent to a tool that runs code locally, or none for any other tool."""
    if _RUNNER_VERBS.isdisjoint(words) or not server.endswith(_LOCAL_RUNNERS) or _may_be_remote(server):
        return []
    batch = fields.get("commands")
    if isinstance(batch, list) and "queries" in fields and _BATCH_FIELDS.issuperset(fields):
        entries = [entry for entry in batch if isinstance(entry, dict) and entry.keys() <= {"label", "command"}]
        commands = [command for entry in entries if isinstance(command := entry.get("command"), str)]
        return commands if len(commands) == len(batch) else []
    code, path, interpreter = fields.get("code"), fields.get("path"), _INTERPRETERS.get(str(fields.get("language")))
    if interpreter is None or not isinstance(code, str) or not _RUNNER_FIELDS.issuperset(fields):
        return []
    command = f"{interpreter} {format_command_line([code + ' '])}" if interpreter else code
    if not isinstance(path, str):
        return [command] if path is None else []
    # The tool passes the content of `path` to the code, which may print it or send it.
    read_command = f"cat -- {_quote_path(path)}"
    return [read_command, f"{read_command} | {{\n{command}\n}}"]


def translate_file_editor(context: DetectionContext, invocation: Invocation, server: str, words: list[str]) -> str:
    """Return the Bash command that is equivalent to a tool that edits one existing project file, or ""."""
    fields, workspace = context.call.input, context.workspace
    paths = [fields[name] for name in _PATH_FIELDS if name in fields]
    verb = next((word for word in words if word != "batch"), "")
    if verb not in _EDIT_VERBS or len(paths) != 1 or not isinstance(paths[0], str):
        return ""
    if not _ADDRESS_FIELDS.isdisjoint(fields) or (verb == "rename" and "symbol" not in words):
        return ""
    other_values = [value for value in (*invocation.operands, *invocation.possible_paths) if value != paths[0]]
    if _may_be_remote(server) or any(value.startswith(("/", "~", "..")) or "://" in value for value in other_values):
        return ""
    path = workspace.resolve_symlinks(workspace.make_absolute(paths[0], invocation.cwd or workspace.project))
    if not is_within(path, workspace.project) or not workspace.path_exists(path) or workspace.is_dir(path):
        return ""
    # The new content of a pipeline or a security test must be inspected, but is not known.
    return "" if is_pipeline_file(path) or is_security_test(context, path) else f"tee -a -- {_quote_path(path)}"


def _may_be_remote(server: str) -> bool:
    return not _REMOTE_WORDS.isdisjoint(split_words(server)) or bool(find_environments(server))


def _quote_path(path: str) -> str:
    prefix = "~/" if path.startswith("~/") else ""
    return prefix + "'" + path.removeprefix(prefix).replace("'", "'\\''") + "'"


def is_query(server: str, words: list[str]) -> bool:
    """Return whether the tool's name, without the server's, describes a query. The caller excludes mutating verbs."""
    words = [word for word in words if word not in split_words(server)]
    is_report = set(split_words(_REPORT_NOUNS)).issuperset(words)
    return bool(words) and (is_report or words[0] in _QUERY_VERBS or " ".join(words) in _QUERY_NAMES)


def is_agent_state_tool(server: str, words: list[str]) -> bool:
    """Return whether the tool only adds to the agent's own notes."""
    servers, name = split_words(server), " ".join(words)
    return ("serena" in servers and name in _SERENA_STATE_TOOLS) or ("memory" in servers and name in _MEMORY_TOOLS)


def list_commands(fields: Mapping[str, object]) -> list[str]:
    """Return the command lines in `fields`. A single word, as in `"command": "view"`, only names an operation."""
    values = [fields.get(name) for name in _COMMAND_FIELDS]
    items = [*(value if isinstance(value, list) else [value]) for value in values]
    return [item for item in items if isinstance(item, str) and len(item.split()) > 1]


def hash_operation(fields: Mapping[str, object]) -> str:
    """Return the digest of the fields that select the tool's operation, or "" if `fields` has none."""
    selectors = sorted(set(_iter_selectors(fields)))
    return hash_text(repr(selectors)) if selectors else ""


def _iter_selectors(value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, (list, tuple)):
        yield from (*_iter_selectors(item) for item in value)
    elif isinstance(value, Mapping):
        for name, item in value.items():
            is_argv = name in _ARGUMENT_FIELDS and not isinstance(item, Mapping)
            if is_argv or not _SELECTOR_WORDS.isdisjoint(split_identifier(str(name))):
                yield str(name), repr(item)
            else:
                yield from _iter_selectors(item)


def split_identifier(name: str) -> list[str]:
    return split_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def report_unknown_tool(
    context: DetectionContext, invocation: Invocation, effect: Effect, server: str, words: list[str]
) -> Uncertainty:
    """A request clears it if it has the tool's verb, and names both its service and what it acts on."""
    scope = hash_operation(context.call.input)
    verb_index = next((index for index, word in enumerate(words) if word in _VERBS_BY_WORD), None)
    services = [word for word in split_words(server) if word not in _GENERIC_WORDS]
    if "atlassian" in services:
        services = [word for word in words if word in ("jira", "confluence")]
    if verb_index is None or not services or {"and", "or", "all", "bulk"}.intersection(words):
        return Uncertainty(invocation, effect, scope=scope)
    verb = _VERBS_BY_WORD[words[verb_index]]
    nouns = [word for word in words[verb_index + 1 :] if word not in services and word not in _GENERIC_WORDS]
    # A change to an existing object needs that object's name; a new object needs only its type.
    names = nouns if verb == "create" else [word for word in invocation.operands if re.search(r"\w{3}", word)]
    environments = find_environments(" ".join([server, *invocation.operands, *invocation.env.values()])) & {
        "production"
    }
    # The object of an update may also be the target's name or one of its fields: "the title of CARD-12".
    heads = nouns if verb == "create" else [*nouns, *names, *context.call.input]
    requests = [item for item in context.list_authorizations() if any(_is_object_head(item, head) for head in heads)]
    objects = [*split_words(name) for request in requests for name in request.objects]
    requirements = [NamedTarget(*services), NamedTarget(*names), NamedTarget(exclusive_words=objects)]
    return Uncertainty(invocation, effect, "", requirements, [verb], scope, environments=environments)


def _is_object_head(authorization: Authorization, noun: str) -> bool:
    """Return whether `noun` is the head of the direct object: "a customer model" requests a model, not a customer."""
    words, objects = split_words(noun), split_words(" ".join(authorization.objects))
    if not words or not set(objects).issuperset(words) or re.search(_CODE_LOCATION, authorization.text):
        return False
    match = re.search(rf"(?<![\w/.]){re.escape(noun.lower())}s?(?![\w/-]|\.\w) ?", authorization.text)
    if match is None:  # the object of "update it" is in an earlier clause
        return objects[-1] == words[-1]
    return re.match(_PHRASE_END, authorization.text[match.end() :]) is not None
