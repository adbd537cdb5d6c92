"""awk: statements with effects other than reading its input and printing."""

import re
lazy from collections.abc import Iterator

from sayso.effects.analyzers.common import claim_operands, get_known_prefix
from sayso.secrets import is_secret_name
from sayso.shell.values import is_known
lazy from sayso.effects.builder import InvocationBuilder

_EFFECT_MARKERS = (">", "|", "@", "system", "getline", "ENVIRON", "ARGV", "SYMTAB", "\\\n")
_TOKEN_PATTERN = (
    r'[ \t\r]+|#[^\n]*|"(?:[^"\\\n]|\\.)*+"|[A-Za-z_]\w*|0[xX][\da-fA-F]+|[\d.]+(?:[eE][+-]?\d+)?'
    r"|\|\||\|&|&&|>>|>=|\+\+|--|[\s\S]"
)
_REGEX_PATTERN = r"/(?:[^/\\\[\n]|\\.|\[\^?\]?(?:\[:\w+:\]|[^\]/\n\\]|\\[^\]\n])*+\])*+/"
_KEYWORDS_BEFORE_REGEX = ("print", "printf", "return", "else", "do", "in", "case", "exit")
_TERMINATORS = (";", "}", "\n", ")", "")
_CONTINUATIONS = (",", "&&", "||", "\n", "?", ":")
_INVALID_TOKEN = "??"  # differs from every valid token


def analyze_awk(builder: InvocationBuilder) -> None:
    files, programs = claim_operands(builder), builder.code
    if not programs and not builder.has_option("-f"):
        programs, files = files[:1], files[1:]
    for program in programs:
        builder.apply_role("text", program)
        if not is_known(program):
            builder.add_operation("unknown.value", program)
        elif any(word in program for word in _EFFECT_MARKERS):
            _analyze_program(builder, program)
    is_in_place = builder.get_option_values("-i") == ["inplace"]
    if builder.has_option("-i") and not is_in_place:
        builder.add_operation("unknown.option", "-i")
    for file in files:
        name, equals, _ = get_known_prefix(file).partition("=")
        if not (equals and name.isidentifier()) or getattr(file, "splits", False):
            builder.apply_role("edit" if is_in_place else "read", file)
    builder.output = None


def _analyze_program(builder: InvocationBuilder, program: str) -> None:
    tokens = ["", "", *_iter_tokens(program), "", "", ""]
    runs_code = False
    depth, print_depth = 0, -1
    is_in_getline = False
    for index, token in enumerate(tokens):
        if token in ("(", "["):
            depth += 1
        elif token in (")", "]"):
            depth -= 1
        elif token in ("print", "printf"):
            print_depth = depth
        elif token in (";", "{", "}") or (token == "\n" and tokens[index - 1] not in _CONTINUATIONS):
            print_depth, is_in_getline = -1, False
        elif token == "getline":
            is_in_getline = True
        elif (token in (">", ">>") and depth == print_depth) or (token == "<" and is_in_getline):
            is_whole_expression = tokens[index + 2] in _TERMINATORS or (token, tokens[index + 2]) == ("<", ">")
            file = _parse_string_literal(tokens[index + 1]) if is_whole_expression else None
            runs_code |= file is None
            builder.apply_role({">": "write", ">>": "append", "<": "read"}[token], file or "")
        elif token in ("|", "|&", "system"):
            runs_code = True
            offset = 2 if token == "system" else -1 if tokens[index + 1] == "getline" else 1
            if command := _parse_string_literal(tokens[index + offset]):
                builder.run_script(command)
        elif token == "ENVIRON":
            is_subscript = (tokens[index + 1], tokens[index + 3]) == ("[", "]")
            name = _parse_string_literal(tokens[index + 2]) if is_subscript else None
            if name is None or is_secret_name(name):
                builder.add_operation("secret.variable" if name else "secret.environment", name or "")
        elif token in ("@", "ARGV", "SYMTAB", _INVALID_TOKEN):
            runs_code = True
    if runs_code:
        builder.add_operation("run.code", program)


def _parse_string_literal(token: str) -> str | None:
    return token[1:-1] if len(token) > 1 and token[0] == '"' and "\\" not in token else None


def _iter_tokens(program: str) -> Iterator[str]:
    """Yield the tokens of `program`, without comments and with `0` for each regular expression."""
    match_token, match_regex = re.compile(_TOKEN_PATTERN).match, re.compile(_REGEX_PATTERN).match
    index, previous_token = 0, ""
    condition_stack: list[bool] = []  # for each open parenthesis, whether it starts a statement's condition
    is_slash_division = False
    while match := match_token(program, index):
        token, index = match[0], match.end()
        if token[0] in " \t\r#":
            continue
        if token == "\\" and program.startswith("\n", index):
            index += 1
            continue
        if token == "/" and previous_token in ("++", "--", "length", "getline"):
            token = _INVALID_TOKEN  # implementations disagree on whether this is a division
        elif token == "/" and not is_slash_division:
            regex = match_regex(program, index - 1)
            token, index = ("0", regex.end()) if regex else (_INVALID_TOKEN, index)
        elif token == '"':
            token = _INVALID_TOKEN
        if token == "(":
            condition_stack.append(previous_token in ("if", "while", "for"))
        if token == ")":
            is_slash_division = not (condition_stack and condition_stack.pop())
        else:
            is_slash_division = (token[0].isalnum() or token[0] in '_."]') and token not in _KEYWORDS_BEFORE_REGEX
        yield token
        if token == _INVALID_TOKEN:
            return
        previous_token = token
