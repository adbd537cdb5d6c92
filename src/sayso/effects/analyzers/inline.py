"""The effects of inline code: the literal paths, URLs, commands and SQL that it passes to well-known functions.

These effects are only ever added to `run.code`. Obfuscated code is not detected.
"""

lazy from collections.abc import Iterator

from sayso.effects.analyzers.call_parser import ENVIRONMENT, UNKNOWN, Call, parse_calls
from sayso.model import WHOLE_TREE, EffectKind, EffectOrigin
from sayso.secrets import is_secret_name
from sayso.shell.values import Opaque, is_known
lazy from sayso.effects.analyzers import sql
lazy from sayso.effects.builder import InvocationBuilder

type Fact = tuple[str, str | list[str]]

_SUFFIXES_BY_LANGUAGE = {
    "python": "py pyw",
    "javascript": "js mjs cjs jsx ts mts cts tsx",
    "ruby": "rb rake",
    "perl": "pl pm",
    "php": "php",
}
# The roles of each function's leading arguments. The receiver of `Path("a").unlink()` counts as the first.
_PATH_CALLS = {
    name: roles.split()
    for roles, names in {
        "read": "read_text read_bytes readFile readFileSync createReadStream readTextFile readTextFileSync Bun.file "
        "File.read File.readlines IO.read file_get_contents load_dotenv dotenv_values read_csv read_json",
        "write": "write_text write_bytes writeFile writeFileSync createWriteStream writeTextFile writeTextFileSync "
        "Bun.write File.write IO.write file_put_contents truncate truncateSync to_csv",
        "append": "appendFile appendFileSync",
        "delete": "unlink unlinkSync os.remove rmdir rmdirSync rm rmSync Deno.remove removeSync File.delete rm_f",
        "delete-tree": "rmtree rm_rf rm_r remove_tree rimraf rimrafSync",
        "read write": "shutil.copy copy2 copyfile copytree copyFile copyFileSync cp cpSync",
        "delete write": "rename renameSync os.replace shutil.move mv",
    }.items()
    for name in names.split()
}
_PATH_FACTS: dict[str, tuple[EffectKind, str]] = {
    "read": (EffectKind.READ, ""),
    "guess": (EffectKind.READ, ""),
    "write": (EffectKind.WRITE, ""),
    "append": (EffectKind.WRITE, "append"),
    "delete": (EffectKind.DELETE, ""),
    "delete-tree": (EffectKind.DELETE, ""),
}
_SHELL_CALLS = ("system", "popen", "getoutput", "getstatusoutput", "execSync", "shell_exec", "passthru", "os.execute")
_ARGV_CALLS = ("spawn", "spawnSync", "execFile", "execFileSync", "execa", "execaSync")
_SUBPROCESS_CALLS = ("run", "call", "check_call", "check_output", "Popen")
_SQL_CALLS = ("execute", "executemany", "executescript", "exec", "query", "prepare", "run")
_SQL_VERBS = ("select ", "insert ", "update ", "delete ", "drop ", "truncate ", "alter ", "create ", "grant ")
_PRINT_CALLS = ("print", "pprint", "console.log", "console.error", "puts")
_NON_OPENING_CALLS = ("exists", "existsSync", "isfile", "is_file")
_STRING_TEST_CALLS = ("startswith", "endswith", "startsWith", "endsWith", "includes")
_SEND_METHODS = ("post", "put", "patch", "post_form")
_FETCH_CALLS = ("get", "head", "fetch", "urlopen", "urlretrieve", "request", "open", "file_get_contents", "read_csv")


def detect_script_language(path: str) -> str | None:
    """Return the language of the script `path`, by its suffix."""
    suffix = path.rpartition(".")[2].lower()
    return next((language for language, suffixes in _SUFFIXES_BY_LANGUAGE.items() if suffix in suffixes.split()), None)


def scan_code(code: str, language: str) -> list[Fact]:
    """Return the distinct facts that are visible in `code`.

    A fact is `("shell", text)`, `("run", argv)`, an operation with its target, or a path with one of "read", "write",
    "append", "delete", "delete-tree" and "guess", which marks any other literal that looks like a path.
    """
    calls, literals = parse_calls(code, language, has_shell_expansions=not is_known(code))
    facts = [fact for call in calls for fact in _iter_call_facts(call, language)]
    classified_literals = {value for _, value in facts if isinstance(value, str)}
    classified_literals |= _find_unopened_literals(calls, literals)
    facts += [("guess", text) for text in literals if text not in classified_literals and _is_path_like(text)]
    return list({repr(fact): fact for fact in facts}.values())


def _find_unopened_literals(calls: list[Call], literals: list[str]) -> set[str]:
    """Return the literals that are only printed, searched for in text, or tested for existence."""
    use_counts: dict[str, int] = {}
    other_uses: set[str] = set()
    for call in calls:
        words = [*call.list_paths(), *call.keywords.values()]
        words += (word for argument in call.arguments if isinstance(argument, list) for word in argument)
        is_non_opening = call.has_name(*_PRINT_CALLS, *_NON_OPENING_CALLS, *_STRING_TEST_CALLS)
        unopened_count = len(words) if is_non_opening else 1 if call.name == "replace" else 0
        for word in words[:unopened_count]:
            use_counts[word] = use_counts.get(word, 0) + 1
        other_uses.update(() if call.has_name("Path") else words[unopened_count:])
    for literal in literals:
        use_counts[literal] = use_counts.get(literal, 0) - 1
    return {word for word, surplus in use_counts.items() if surplus >= 0} - other_uses


def add_code_effects(builder: InvocationBuilder, code: str, language: str) -> None:
    """Add an effect for each fact of `code`."""
    for fact_type, value in scan_code(code, language):
        if isinstance(value, list):
            builder.run_command(value, stdin=False)
        elif fact_type == "shell":
            builder.run_script(value, stdin=False)
        elif fact_type in _PATH_FACTS:
            kind, operation = _PATH_FACTS[fact_type]
            if is_known(value) and (value == "~" or value.startswith("~/")):
                value = builder.workspace.home + value[1:]
            tree = WHOLE_TREE if fact_type == "delete-tree" else None
            origin = EffectOrigin.GUESS if fact_type == "guess" else EffectOrigin.INFERRED
            builder.add_path_effect(kind, value, operation, tree, origin)
        elif fact_type.startswith("http."):
            builder.add_network_operation(fact_type, value, EffectOrigin.INFERRED)
        else:
            builder.add_operation(fact_type, value, EffectOrigin.INFERRED)
    builder.output = None  # the output of its child commands is not its own output


def _iter_call_facts(call: Call, language: str) -> Iterator[Fact]:
    first_argument = call.get_argument(0)
    if isinstance(first_argument, list):
        if call.has_name(*_SUBPROCESS_CALLS, *_ARGV_CALLS):
            yield from _iter_argv_facts(first_argument)
    elif url := next((text for text in call.list_strings()[:2] if text.startswith(("http://", "https://"))), None):
        yield from _iter_request_facts(call, url)
    elif call.has_name(*_PRINT_CALLS):
        yield from _iter_print_facts(call)
    elif call.has_name("open", "openSync", "fopen"):
        yield from _iter_open_facts(call, language)
    elif call.has_name(*_SQL_CALLS) and first_argument.lstrip().lower().startswith(_SQL_VERBS):
        yield from sql.list_sql_operations(first_argument.replace(UNKNOWN, "unknown").replace(ENVIRONMENT, ""))
    elif call.has_name(*_ARGV_CALLS) and isinstance(arguments := call.get_argument(1), list):
        yield from _iter_argv_facts([first_argument, *arguments])
    elif call.has_name("system", "exec") and language in ("perl", "ruby") and len(call.list_strings()) > 1:
        yield from _iter_argv_facts(call.list_strings())
    elif _is_shell_call(call, language):
        if first_argument[:1] not in ("", UNKNOWN, ENVIRONMENT):
            yield "shell", first_argument.replace(UNKNOWN, "${VALUE}").replace(ENVIRONMENT, "$")
    else:
        roles = _PATH_CALLS.get(call.qualified_name) or _PATH_CALLS.get(call.name) or []
        for role, path in zip(roles, call.list_paths(), strict=False):
            is_recursive = role == "delete" and "recursive" in call.keywords
            yield from _iter_path_facts("delete-tree" if is_recursive else role, path)


def _is_shell_call(call: Call, language: str) -> bool:
    if call.name == "exec":
        # In JavaScript `exec` is also a method of regular expressions and databases; in Python it runs Python.
        owner = call.qualified_name.rpartition(".")[0]
        return language != "python" and (owner in ("", "cp", "shell", "shelljs") or "child" in owner)
    if call.has_name(*_SUBPROCESS_CALLS):
        return call.qualified_name.startswith("subprocess.") or "shell" in call.keywords
    return call.has_name("`", *_SHELL_CALLS, *_ARGV_CALLS)


def _iter_argv_facts(words: list[str]) -> Iterator[Fact]:
    if words and words[0] and is_known(_to_shell_value(words[0])):
        yield "run", [_to_shell_value(word) for word in words]


def _iter_request_facts(call: Call, url: str) -> Iterator[Fact]:
    verbs = {call.name.lower(), *(text.lower() for text in (*call.list_strings(), call.keywords.get("method", "")))}
    if "delete" in verbs:
        yield "http.delete", _to_shell_value(url)
    elif (
        not verbs.isdisjoint(_SEND_METHODS)
        or (call.has_name("Request", *_FETCH_CALLS) and call.keywords.keys() & {"data", "body"})
        or (call.has_name("urlopen", "Request") and len(call.list_strings()) > 1)
    ):
        yield "http.send", _to_shell_value(url)
    elif call.has_name("Request", "axios", "got", *_FETCH_CALLS):
        yield "http.get", _to_shell_value(url)


def _iter_open_facts(call: Call, language: str) -> Iterator[Fact]:
    path, mode, *_ = *call.list_paths(), "", ""
    if language == "perl":
        # `open F, ">", "a"` and `open F, ">a"`
        spec = "".join(call.list_strings()[1:3])
        path, mode = spec.lstrip("<>+ "), "a" if spec.startswith(">>") else "w" if spec.startswith((">", "+")) else "r"
    mode = call.keywords.get("mode", mode)
    yield from _iter_path_facts("append" if "a" in mode else "write" if set(mode) & set("wx+") else "read", path)


def _iter_print_facts(call: Call) -> Iterator[Fact]:
    for text in call.list_strings():
        if text == ENVIRONMENT:
            yield "secret.environment", ""
        for part in text.split(ENVIRONMENT)[1:]:
            if is_secret_name(name := part[1:].partition("}")[0]):
                yield "secret.variable", name


def _iter_path_facts(role: str, text: str) -> Iterator[Fact]:
    has_literal_part = text.strip(UNKNOWN + "/") or (text == "/" and role.startswith("delete"))
    if has_literal_part and "\n" not in text and len(text) < 4096:
        yield role, _to_shell_value(text)


def _to_shell_value(text: str) -> str:
    """Return `text` as a shell value, which is opaque if part of it is known only at run time."""
    if ENVIRONMENT in text:
        prefix, *references = text.split(ENVIRONMENT)
        text = UNKNOWN.join([prefix, *(reference.partition("}")[2] for reference in references)])
    if UNKNOWN not in text:
        return text
    prefix, pattern = text.partition(UNKNOWN)[0], text.replace(UNKNOWN, "*")
    return Opaque.from_text(text.replace(UNKNOWN, "${VALUE}"), prefix=prefix, pattern=pattern)


def _is_path_like(text: str) -> bool:
    letters = text.replace("/", "").replace(".", "")
    return len(letters) < len(text) < 256 and letters.lstrip("~").replace("-", "").replace("_", "").isalnum()
