"""Parses commands that start with a reserved word or a parenthesis. Most scripts have none, so this loads lazily."""

lazy from collections.abc import Callable

from sayso.shell import syntax
from sayso.shell.syntax import ArithmeticCommand, Literal, Not, Sequence, Subshell, While, Word
from sayso.shell.words import build_word
lazy from sayso.shell.protocols import CommandParser
lazy from sayso.shell.syntax import Command, Part

_UNARY_TESTS = frozenset(f"-{letter}" for letter in "abcdefghknoprstuvwxzGLNORS")
_BINARY_TESTS = frozenset(("=", "==", "!=", "=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"))


def parse_construct(parser: CommandParser, keyword: str, is_piped: bool = False) -> Command:
    """Parse the construct that starts with `keyword`, and its redirections."""
    if is_piped and keyword == "!":
        raise parser.build_token_error()
    parser.enter_nesting()
    parser.consume_budget(1)
    parser.position += len(keyword)
    parse_compound = _COMPOUND_PARSERS.get(keyword)
    node = _parse_redirects(parser, parse_compound(parser)) if parse_compound else _PREFIX_PARSERS[keyword](parser)
    parser.depth -= 1
    return node


def parse_function_definition(parser: CommandParser, name: Word) -> Command:
    """Parse the `()` after `name`, and the function body."""
    if not _accept_parentheses(parser):
        raise parser.build_token_error()
    return _parse_function_body(parser, name)


def _parse_redirects(parser: CommandParser, body: Command) -> Command:
    redirects = []
    while parser.skip_blanks() in "<>&{0123456789" and (redirect := parser.parse_redirect()):
        redirects.append(redirect)
        parser.consume_budget(1)
    if redirects and parser.peek_keyword():
        raise parser.build_token_error()
    return syntax.Redirected(body, redirects) if redirects else body


def _accept_keyword(parser: CommandParser, keyword: str) -> bool:
    if parser.peek_keyword() != keyword:
        return False
    parser.position += len(keyword)
    return True


def _accept_operator(parser: CommandParser, *operators: str) -> str:
    parser.skip_blanks()
    for operator in operators:
        if parser.text.startswith(operator, parser.position):
            parser.position += len(operator)
            return operator
    return ""


def _expect_token(parser: CommandParser, token: str) -> None:
    if not (_accept_operator(parser, ")") if token == ")" else _accept_keyword(parser, token)):
        raise parser.build_token_error()


def _parse_body(parser: CommandParser, closer: str = "") -> Command:
    """Parse one or more commands, then `closer`."""
    commands: list[Command] = []
    body = parser.parse_list(commands)
    if not commands:
        raise parser.build_token_error()
    if closer:
        _expect_token(parser, closer)
    return body


def _parse_arithmetic_or_subshell(parser: CommandParser) -> Command:
    start = parser.position
    if parser.text[start] == "(":
        expression = parser.parse_enclosed_word(start + 1, ")")
        end = parser.position
        if parser.text[end] == ")":
            parser.position += 1
            return ArithmeticCommand(expression)
        # Bash reparses the text as nested subshells, but reads heredoc bodies from the text that follows it.
        if "\n" in expression.text and (parser.pending_heredocs or "<<" in expression.text):
            raise parser.build_error("a heredoc in (( is ambiguous")
        if parser.to_source_offset(end) - parser.to_source_offset(start) != end - start and "#" in expression.text:
            raise parser.build_error("a comment in (( is ambiguous")
        parser.backtrack_to(start)
    return Subshell(_parse_body(parser, ")"))


def _parse_if(parser: CommandParser) -> Command:
    branches = [(_parse_body(parser, "then"), _parse_body(parser))]
    while _accept_keyword(parser, "elif"):
        branches.append((_parse_body(parser, "then"), _parse_body(parser)))
    else_body = _parse_body(parser) if _accept_keyword(parser, "else") else None
    _expect_token(parser, "fi")
    return syntax.If(branches, else_body)


def _parse_loop_body(parser: CommandParser) -> Command:
    parser.skip_linebreaks()
    if _accept_keyword(parser, "{"):
        return _parse_body(parser, "}")
    _expect_token(parser, "do")
    return _parse_body(parser, "done")


def _parse_for(parser: CommandParser) -> Command:
    if not _accept_operator(parser, "(("):
        return _parse_for_in(parser)
    expressions = [parser.parse_enclosed_word(parser.position, closer) for closer in ";;)"]
    initializer, condition, step = map(ArithmeticCommand, expressions)
    if parser.text[parser.position] != ")":
        raise parser.build_token_error()
    parser.position += 1
    _accept_operator(parser, ";")
    return Sequence([initializer, While(condition, Sequence([_parse_loop_body(parser), step]))])


def _parse_for_in(parser: CommandParser) -> Command:
    name = parser.expect_word().text
    words = [Word('"$@"', None, [syntax.Parameter("@", True)])]
    if not _accept_operator(parser, ";"):
        parser.skip_linebreaks()
        if _accept_keyword(parser, "in"):
            words = []
            while not _accept_operator(parser, ";") and parser.text[parser.position] not in "\n#":
                words.append(parser.expect_word())
    return syntax.For(name, words, _parse_loop_body(parser))


def _parse_case(parser: CommandParser) -> Command:
    subject = parser.expect_word()
    parser.skip_linebreaks()
    _expect_token(parser, "in")
    arms = []
    while True:
        parser.skip_linebreaks()
        if parser.peek_keyword() == "esac":
            break
        _accept_operator(parser, "(")
        patterns = [parser.expect_word()]
        while _accept_operator(parser, "|"):
            patterns.append(parser.expect_word())
        _expect_token(parser, ")")
        arms.append((patterns, parser.parse_list([])))
        if not _accept_operator(parser, ";;&", ";;", ";&"):
            break
    _expect_token(parser, "esac")
    return syntax.Case(subject, arms)


def _parse_test_list(parser: CommandParser, closer: str) -> list[Word]:
    """Parse tests joined by `&&` and `||`, then `closer`."""
    words: list[Word] = []
    while True:
        parser.skip_linebreaks()
        parser.consume_budget(1)
        if _accept_keyword(parser, "!"):
            words.append(Word("!", "!"))
            continue
        if _accept_keyword(parser, "("):
            parser.enter_nesting()
            words += (Word("(", "("), *_parse_test_list(parser, ")"), Word(")", ")"))
            parser.depth -= 1
        else:
            words += _parse_test(parser)
        parser.skip_linebreaks()
        if not (operator := _accept_operator(parser, "&&", "||")):
            _expect_token(parser, closer)
            return words
        words.append(Word(operator, operator))


def _parse_test(parser: CommandParser) -> list[Word]:
    first = _parse_test_operand(parser)
    if first.text in _UNARY_TESTS:
        return [first, _parse_test_operand(parser)]
    if parser.skip_blanks() in "&|)" or parser.peek_keyword() == "]]":
        return [first]
    operator = _accept_operator(parser, "<", ">")
    if not operator and (operator := parser.expect_word().text) not in _BINARY_TESTS:
        raise parser.build_error("[[ has an unknown operator")
    return [first, Word(operator, operator), _parse_test_operand(parser, operator)]


def _parse_test_operand(parser: CommandParser, operator: str = "") -> Word:
    """Parse a word in `[[ ]]`. A regular expression may contain groups and `|`, and a pattern may contain `@(a|b)`."""
    if parser.skip_blanks() == "#" or parser.peek_keyword() == "]]":
        raise parser.build_token_error()
    text, start = parser.text, parser.position
    parts: list[Part] = []
    while True:
        parser.parse_parts(parts)
        char = text[parser.position]
        is_extglob = operator in ("=", "==", "!=") and char == "(" and text[parser.position - 1] in "?*+@!"
        if not (is_extglob or (operator == "=~" and char in "(|")):
            break
        parser.consume_budget(1)
        parts.append(Literal(char, False))
        parser.position += 1
        if char == "(":
            parser.parse_enclosed_parts(parts, parser.position, ")", False)
            parts.append(Literal(")", False))
    if not parts:
        raise parser.build_token_error()
    return build_word(text[start : parser.position], parts)


def _accept_parentheses(parser: CommandParser) -> bool:
    start = parser.position
    if _accept_operator(parser, "(") and _accept_operator(parser, ")"):
        return True
    parser.position = start
    return False


def _parse_function(parser: CommandParser) -> Command:
    name = parser.expect_word()
    _accept_parentheses(parser)
    return _parse_function_body(parser, name)


def _parse_function_body(parser: CommandParser, name: Word) -> Command:
    parser.skip_linebreaks()
    if (keyword := parser.peek_keyword()) not in _COMPOUND_PARSERS:
        raise parser.build_token_error()
    return syntax.Function(name.text, parse_construct(parser, keyword))


def _parse_coproc(parser: CommandParser) -> Command:
    parser.skip_blanks()
    start = parser.position
    if not parser.peek_keyword():  # a word is the coprocess name only if a compound command follows it
        parser.position = parser.find_name_end(start)
        is_delimited = parser.skip_blanks() == "(" or parser.text[parser.position - 1] in " \t"
        if not is_delimited or parser.peek_keyword() not in _COMPOUND_PARSERS:
            parser.position = start
    if parser.peek_keyword() in ("function", "coproc"):
        raise parser.build_token_error()
    return Subshell(parser.expect_command(is_piped=True))


def _parse_time(parser: CommandParser) -> Command:
    for option in ("-p", "--"):
        start = parser.position
        if not _accept_operator(parser, option) or parser.parse_word().text:
            parser.backtrack_to(start)
    return _parse_optional_pipeline(parser)


def _parse_optional_pipeline(parser: CommandParser) -> Command:
    """Parse the pipeline after `!` or `time`, which may be empty."""
    return Sequence([]) if parser.skip_blanks() in "\n#;\0" else parser.parse_pipeline(parser.expect_command())


_COMPOUND_PARSERS: dict[str, Callable[[CommandParser], Command]] = {
    "(": _parse_arithmetic_or_subshell,
    "{": lambda parser: _parse_body(parser, "}"),
    "[[": lambda parser: syntax.Conditional(_parse_test_list(parser, "]]")),
    "if": _parse_if,
    "while": lambda parser: While(_parse_body(parser, "do"), _parse_body(parser, "done")),
    "until": lambda parser: While(Not(_parse_body(parser, "do")), _parse_body(parser, "done")),
    "for": _parse_for,
    "select": _parse_for_in,
    "case": _parse_case,
}
_PREFIX_PARSERS: dict[str, Callable[[CommandParser], Command]] = {
    "!": lambda parser: Not(_parse_optional_pipeline(parser)),
    "time": _parse_time,
    "function": _parse_function,
    "coproc": _parse_coproc,
}
