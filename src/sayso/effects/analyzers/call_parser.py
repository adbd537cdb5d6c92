"""Extracts the calls in a script, with their literal arguments.

One error-tolerant pass handles any language with quotes and brackets. It evaluates variables, `+` and path joins.
"""

import re

UNKNOWN = "\0"  # marks a fragment of a value that is known only at run time
ENVIRONMENT = "\1"  # marks the whole environment or, followed by `{NAME}`, one variable

_MAX_VALUE_LENGTH = 4096  # of a variable or concatenation, so that repeated use stays cheap
_STRING = r"""'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?"""
_LONG_STRING = r"""'{3}(?:[^'\\]|\\.|'(?!''))*+'{0,3}|"{3}(?:[^"\\]|\\.|"(?!""))*+"{0,3}"""
_BACKTICKS = r"`(?:[^`\\]|\\.)*+`?"
_SLASH_COMMENT = r"//[^\n]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?"
_HASH_COMMENT = r"(?<![^\s;])#[^\n]*+"
_DEFAULT_PATTERNS = (_HASH_COMMENT, f"{_STRING}|{_BACKTICKS}")
_LEXICAL_PATTERNS = {
    "python": (r"#[^\n]*+", rf"[rbfuRBFU]{{0,2}}(?:{_LONG_STRING}|{_STRING})"),
    "javascript": (_SLASH_COMMENT, f"{_STRING}|{_BACKTICKS}"),
    "php": (_SLASH_COMMENT, f"{_STRING}|{_BACKTICKS}"),
}
_PLACEHOLDERS = frozendict({"python": r"\{[^{}]*+\}", "javascript": r"\$\{[^{}]*+\}", "ruby": r"#\{[^{}]*+\}"})
_SHELL_PLACEHOLDER = r"\$(?:\{[^{}]*+\}|\w++|\([^()]*+\))"
_ESCAPES = frozendict({"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"', "`": "`", "\n": ""})
_ENVIRONMENT_NAMES = ("os.environ", "environ", "process.env", "Bun.env", "ENV")
_PATH_JOIN_CALLS = ("Path", "PurePath", "path.join", "path.resolve", "File.join", "joinpath")
_IDENTITY_CALLS = ("expanduser", "abspath", "realpath", "resolve", "expand_path", "str", "dict", "dumps", "stringify")
# Perl and Ruby functions that are commonly called without parentheses.
_PARENLESS_CALLS = ("system", "exec", "open", "read", "write", "puts")
_PARENLESS_DELETE_CALLS = ("unlink", "rm_rf", "rm_r", "rm", "delete", "rmtree")
_OPTION_KEYS = {"method", "body", "data", "recursive", "shell"}
_DECLARATIONS = ("const", "let", "var", "my", "await", "new")


class Call:
    """A call. During parsing, also the stack frame of any other bracket or of the script itself."""

    __slots__ = ("qualified_name", "name", "bracket", "receiver", "arguments", "keywords", "fragments", "key")

    def __init__(self, dotted_name: str, bracket: str, receiver: str | None = None) -> None:
        self.qualified_name = ".".join(dotted_name.split(".")[-2:])  # `path.join` for `os.path.join`
        self.name = dotted_name.rpartition(".")[2]
        self.bracket = bracket
        self.receiver = receiver  # the value before the dot, if it is known
        self.arguments: list[str | list[str]] = []
        self.keywords: dict[str, str] = {}  # also the entries of an object among the arguments
        self.fragments: list[str | list[str]] = []  # of the current argument
        self.key = ""

    def has_name(self, *names: str) -> bool:
        return self.name in names or self.qualified_name in names

    def get_argument(self, index: int) -> str | list[str]:
        return self.arguments[index] if index < len(self.arguments) else ""

    def list_strings(self) -> list[str]:
        return [argument for argument in self.arguments if isinstance(argument, str)]

    def list_paths(self) -> list[str]:
        return [self.receiver, *self.list_strings()] if self.receiver else self.list_strings()


def parse_calls(code: str, language: str, has_shell_expansions: bool = False) -> tuple[list[Call], list[str]]:
    """Return the calls and string literals. With `has_shell_expansions`, the shell substitutes `$NAME` first."""
    parser = _CallParser(language, has_shell_expansions)
    parser.parse_code(code.replace(UNKNOWN, " ").replace(ENVIRONMENT, " "))
    return parser.calls, parser.literals


class _CallParser:
    def __init__(self, language: str, has_shell_expansions: bool) -> None:
        self.language = language
        self.has_shell_expansions = has_shell_expansions
        self.calls: list[Call] = []
        self.literals: list[str] = []
        self.variables: dict[str, str | list[str]] = {}
        self.stack = [Call("", "")]

    def parse_code(self, code: str) -> None:
        comment_pattern, string_pattern = _LEXICAL_PATTERNS.get(self.language, _DEFAULT_PATTERNS)
        # A name includes the suffix that classifies it as a call, subscript, assignment or key.
        name_pattern = r"(?P<name>\.?[\w$]++(?:(?:\.|::)[\w$]++)*+)(?P<suffix>[ \t]*+(?:[(\[]|=(?![=>~])|:))?"
        pattern = rf"(?s){comment_pattern}|(?P<string>{string_pattern})|{name_pattern}|(?P<punctuation>\S|\n)"
        for token in re.finditer(pattern, code):
            if token["string"]:
                self._parse_string(token["string"])
            elif token["name"]:
                self._parse_name(token["name"].replace("::", "."), (token["suffix"] or "")[-1:])
            elif token["punctuation"]:
                self._parse_punctuation(token["punctuation"])
        while len(self.stack) > 1:
            self._pop_frame()

    def _parse_string(self, token: str) -> None:
        quoted = token.lstrip("rbfuRBFU")
        prefix, quote = token[: -len(quoted)].lower(), quoted[0]
        quote_length = 3 if quoted.startswith(quote * 3) else 1
        text = quoted[quote_length:].removesuffix(quote * quote_length)
        if "r" not in prefix and "\\" in text:
            text = re.sub(r"(?s)\\(.)", lambda match: _ESCAPES.get(match[1], match[0]), text)
        if {"python": "f" in prefix, "javascript": quote == "`"}.get(self.language, quote != "'"):
            text = re.sub(_PLACEHOLDERS.get(self.language, _SHELL_PLACEHOLDER), self._expand_placeholder, text)
        if self.has_shell_expansions:
            text = re.sub(_SHELL_PLACEHOLDER, UNKNOWN, text)
        self.literals.append(text)
        fragments = self.stack[-1].fragments
        if quote == "`" and (self.language != "javascript" or fragments[-1:] == ["$"]):
            self.calls.append(command := Call("`", "`"))
            command.arguments.append(text)
            text = UNKNOWN
        fragments.append(text)

    def _expand_placeholder(self, match: re.Match[str]) -> str:
        value = self._evaluate_name(match[0].strip("#${} "))
        return value if isinstance(value, str) and len(value) < 256 else UNKNOWN

    def _evaluate_name(self, name: str) -> str | list[str]:
        if name in _ENVIRONMENT_NAMES:
            return ENVIRONMENT
        owner, _, variable = name.rpartition(".")
        if owner in _ENVIRONMENT_NAMES:
            return _get_environment_value(variable)
        return self.variables.get(name.lstrip("$"), UNKNOWN)

    def _parse_name(self, name: str, suffix: str) -> None:
        frame = self.stack[-1]
        can_omit_parentheses = name.rpartition(".")[2] in (*_PARENLESS_CALLS, *_PARENLESS_DELETE_CALLS)
        is_parenless_call = can_omit_parentheses and self.language in ("perl", "ruby")
        if suffix == "(" or (is_parenless_call and not suffix):
            owner = name.rpartition(".")[0]
            receiver = frame.fragments.pop() if name[0] == "." and frame.fragments else self.variables.get(owner)
            known_receiver = receiver if isinstance(receiver, str) and receiver != UNKNOWN else None
            if known_receiver and (self.language != "python" or known_receiver in ("os", "shutil", "subprocess")):
                # Only Python has methods on paths; in other languages this is the argument of `require`.
                name = f"{known_receiver.removeprefix('node:')}.{name.rpartition('.')[2]}"
                known_receiver = None
            self.stack.append(Call("_" + name if name[0] == "." else name, suffix or " ", known_receiver))
        elif suffix == "[":
            self.stack.append(Call(name, "["))
        elif suffix == "=" or (suffix == ":" and frame.bracket == "{"):
            frame.fragments.clear()
            frame.key = name.lstrip("$")
        elif name in ("or", "if", "unless", "and") and frame.bracket == " ":
            self._pop_frame()
        elif name not in _DECLARATIONS:
            frame.fragments.append("$" if name in ("$", "Bun.$") else self._evaluate_name(name))

    def _parse_punctuation(self, char: str) -> None:
        if char in ";\n)}" and self.stack[-1].bracket == " ":
            self._pop_frame()
        frame = self.stack[-1]
        if char in "([{":
            self.stack.append(Call("", char))
        elif char in ")]}":
            if len(self.stack) > 1:
                self._pop_frame()
        elif char in ",;" or (char == "\n" and frame.bracket in ("", "{")):
            self._end_argument(frame)
        elif char == "/":
            frame.fragments.append("/")
        elif char not in "+.\n":
            frame.fragments.append(UNKNOWN)

    def _end_argument(self, frame: Call) -> None:
        fragments, key = frame.fragments, frame.key
        frame.fragments, frame.key = [], ""
        if not fragments:
            return
        value = fragments[0] if isinstance(fragments[0], list) else _join_fragments(fragments)
        if not key:
            frame.arguments.append(value)
            return
        frame.keywords[key] = value if isinstance(value, str) else UNKNOWN
        if frame.bracket in ("", "{"):
            self.variables[key] = value if sum(map(len, value[:_MAX_VALUE_LENGTH])) < _MAX_VALUE_LENGTH else UNKNOWN
        elif key in ("url", "file", "path", "args"):
            frame.arguments.insert(0 if len(frame.arguments) < 4 else len(frame.arguments), value)

    def _pop_frame(self) -> None:
        frame = self.stack.pop()
        self._end_argument(frame)
        parent_frame = self.stack[-1]
        if frame.bracket == "{":
            parent_frame.keywords |= {key: frame.keywords[key] for key in frame.keywords.keys() & _OPTION_KEYS}
        elif frame.name and frame.bracket != "[":
            self.calls.append(frame)
        parent_frame.fragments.append(_evaluate_frame(frame))


def _get_environment_value(name: str) -> str:
    return "~" if name == "HOME" else f"{ENVIRONMENT}{{{name}}}" if name.isidentifier() else UNKNOWN


def _join_fragments(fragments: list[str | list[str]], separator: str = "") -> str:
    strings = [fragment if isinstance(fragment, str) else UNKNOWN for fragment in fragments]
    return separator.join(strings) if sum(map(len, strings)) < _MAX_VALUE_LENGTH or len(strings) == 1 else UNKNOWN


def _evaluate_frame(frame: Call) -> str | list[str]:
    """Return the value of the expression that `frame` has just completed."""
    paths = frame.list_paths()
    if frame.has_name(*_ENVIRONMENT_NAMES, "getenv", "environ.get", "env.get") and paths:
        return _get_environment_value(paths[0])
    if frame.bracket == "[":
        if frame.name or len(frame.arguments) > 200:
            return UNKNOWN
        return [_join_fragments([item]) for item in frame.arguments]
    if frame.has_name("home", "homedir"):
        return "~"
    is_path_join = frame.has_name(*_PATH_JOIN_CALLS) or frame.qualified_name == "join"
    if is_path_join and paths and len(frame.list_strings()) == len(frame.arguments):
        return _join_fragments([*paths], "/")
    is_identity = frame.has_name("", "require", "__import__", "text", *_IDENTITY_CALLS)
    if is_identity and frame.bracket == "(" and len(paths) == 1:
        return paths[0]
    return UNKNOWN
