"""Parses bash words: quotes, parameters, substitutions and arithmetic."""

import re
lazy from bisect import bisect_right
lazy from collections.abc import Callable
lazy from typing import Self

from sayso import limits
from sayso.shell.syntax import Arithmetic, Literal, Parameter, ParseError, ProcessSubstitution, Substitution, Word
lazy from sayso.shell.syntax import Command, Part

type Matcher = Callable[[str, int], re.Match[str]]  # for a pattern that matches at every position

END = "\0"  # terminates the text, so that lookahead needs no bounds check
METACHARACTERS = " \t\n;&|()<>\0"
NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")

match_unquoted: Matcher = re.compile("[^ \t\n;&|()<>\0'\"\\\\$`]*").match  # type: ignore[assignment]
_match_double_quoted: Matcher = re.compile('(?:[^"$`\\\\\0]+|\\\\[^\0])*+').match  # type: ignore[assignment]
_HEREDOC_LITERAL = r"(?:[^$`\\\0]+|\\[^\0]?|\$(?=[\s\"'/)]))*+"
_ENCLOSED_LITERAL = r"[^][(){};<>'\"\\$`\0]*"
_PARAMETER_OPERATOR = r":[-=?+]?|[-=?+@]|##?|%%?|/[/#%]?|\^\^?|,,?|~~?|\*(?=\})"
_ESCAPE = rb"(?s)\\(?:([0-7]{1,3})|x(\{H*\}?|H{1,2})|(uH{1,4}|UH{1,8})|c(\\\\?|.)|(.))".replace(b"H", b"[0-9a-fA-F]")
_ESCAPED_BYTES = frozendict(zip(b"abeEfnrtv\\'\"?", b"\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_CHARACTERS_PER_WORD = 1024  # this much text costs one word of the budget
_SPECIAL_PARAMETERS = "@*#?-$!0123456789"
_OPENERS = frozendict({")": "(", ";": "(", "]": "["})


class WordParser:
    """Parses the word at `position`. A subclass parses the commands inside words.

    `text` is `source` without its line continuations, so no grammar rule has to handle one. The contexts in which
    bash preserves them (single quotes, comments, quoted heredocs) read `source`.
    """

    __slots__ = ("source", "text", "position", "continuations", "base_offset", "word_budget", "depth", "stray_count")

    def __init__(
        self, source: str, base_offset: int = 0, word_budget: int = limits.MAX_COMMAND_WORD_COUNT, depth: int = 0
    ) -> None:
        self.source = source
        self.continuations: list[int] = []  # the position in `text` of each removed line continuation
        if "\\\n" in source:
            *lines, last_line = source.replace("\\\\", "\0\0").split("\\\n")
            position = 0
            self.continuations = [position := position + len(line) for line in lines]
            source = ("".join(lines) + last_line).replace("\0", "\\")
        self.text, self.position = source + END, 0
        self.base_offset = base_offset  # the offset of `source` in the outermost text
        self.word_budget, self.depth = word_budget, depth
        self.stray_count = 0  # the number of unmatched brackets inside a `${...}` or an index

    def parse_source(self) -> Command:
        """Parse the entire text."""
        raise NotImplementedError

    def parse_substitution(self, position: int) -> Command:
        """Parse from `position` through the closing parenthesis."""
        raise NotImplementedError

    def to_source_offset(self, position: int) -> int:
        return position + 2 * bisect_right(self.continuations, position) if self.continuations else position

    def build_error(self, message: str) -> ParseError:
        return ParseError(message, self.base_offset + self.to_source_offset(min(self.position, len(self.text) - 1)))

    def consume_budget(self, word_count: int) -> None:
        """Subtract `word_count` from `word_budget`. Fast paths subtract inline, and later pass 0 for the check."""
        self.word_budget -= word_count
        if self.word_budget < 0:
            raise limits.LimitError(f"the command has more than {limits.MAX_COMMAND_WORD_COUNT:,} words")

    def enter_nesting(self) -> None:
        self.depth += 1
        if self.depth > limits.MAX_NESTING_DEPTH:
            raise limits.LimitError(f"the command is nested more than {limits.MAX_NESTING_DEPTH} deep")

    def exit_nesting(self, start: int) -> None:
        """Close the construct that began at `start`. Each enclosing word copies its text, so that consumes budget."""
        self.depth -= 1
        self.consume_budget((self.position - start) // _CHARACTERS_PER_WORD)

    def backtrack_to(self, position: int) -> None:
        """Move back to `position`. This consumes budget, because nested backtracking takes exponential time."""
        self.consume_budget(1 + 4 * (self.position - position) // _CHARACTERS_PER_WORD)
        self.position = position

    def _create_subparser(self, source: str, position: int) -> Self:
        """Return a parser for `source`, extracted from `position`. The caller must copy its `word_budget` back."""
        self.consume_budget(len(source) // _CHARACTERS_PER_WORD)
        subparser = type(self)(source, self.base_offset + self.to_source_offset(position), self.word_budget, self.depth)
        subparser.enter_nesting()
        return subparser

    def find_name_end(self, position: int) -> int:
        text = self.text
        while text[position] in NAME_CHARACTERS:
            position += 1
        return position

    def parse_word(self, is_assignment_value: bool = False) -> Word:
        """Parse one word. At an operator, the word is empty."""
        text, start = self.text, self.position
        if text[start] == '"':
            end = _match_double_quoted(text, start + 1).end()
            if text[end] == '"' and text[end + 1] in " \n;&|)\0":
                self.position = end + 1
                self.word_budget -= 1
                value = text[start + 1 : end]
                return Word(text[start : end + 1], _remove_escapes(value, '"') if "\\" in value else value)
        parts: list[Part] = []
        self.parse_parts(parts)
        return build_word(text[start : self.position], parts, is_assignment_value)

    def parse_parts(self, parts: list[Part]) -> None:
        """Append to `parts` until an unquoted blank or operator."""
        text = self.text
        while True:
            position = self.position
            char = text[position]
            if char in METACHARACTERS:
                if char not in "<>" or text[position + 1] != "(":
                    return
                parts.append(ProcessSubstitution(self.parse_substitution(position + 2), char))
            elif char in "'\"\\$`":
                self._parse_special(parts, char, False)
            else:
                self.position = end = match_unquoted(text, position).end()
                parts.append(Literal(text[position:end], False))
            self.consume_budget(1)

    def _parse_special(self, parts: list[Part], char: str, is_quoted: bool) -> None:
        """Append a quoted string, escape or expansion. `is_quoted` is true in arithmetic and in a quoted `${...}`."""
        text, position = self.text, self.position
        if char == '"' or (char == "$" and text[position + 1] == '"'):
            self._parse_double_quoted(parts, text.index('"', position), is_quoted)
        elif char == "'":
            end = text.find("'", position + 1)
            if end < 0:
                raise self.build_error("a single quote is not closed")
            if is_quoted:  # the quotes protect a closing bracket, but their contents are still expanded
                parts += self.parse_expandable_text(text[position : end + 1], position)
            else:
                parts.append(Literal(self._get_source_between(position, end), True))
            self.position = end + 1
        elif char == "\\":
            escaped = text[position + 1].strip(END)
            is_literal_backslash = not escaped or (is_quoted and escaped not in '$`"\\}')
            parts.append(Literal("\\" + escaped if is_literal_backslash else escaped, True))
            self.position = position + 1 + len(escaped)
        elif char == "`":
            parts.append(self._parse_backticks(is_quoted, "", is_quoted))
        elif text[position + 1] == "'":
            parts.append(self._parse_ansi_c_quoted(is_enclosed=False))
        else:
            parts.append(self._parse_dollar(is_quoted))

    def _get_source_between(self, opening: int, closing: int) -> str:
        if self.continuations:
            opening, closing = self.to_source_offset(opening), self.to_source_offset(closing)
        return self.source[opening + 1 : closing]

    def _parse_double_quoted(self, parts: list[Part], opening: int, is_nested: bool) -> None:
        initial_count = len(parts)
        self.position = opening + 1
        self._parse_quoted_parts(parts, _match_double_quoted, '"', is_nested)
        if self.text[self.position] != '"':
            raise self.build_error("a double quote is not closed")
        if is_nested and any(type(part) is Literal and "\\" in part.text for part in parts[initial_count:]):
            raise self.build_error("a backslash in nested double quotes is ambiguous")
        self.position += 1
        if len(parts) == initial_count:
            parts.append(Literal("", True))

    def _parse_quoted_parts(self, parts: list[Part], match_literal: Matcher, quote: str, is_nested: bool) -> None:
        text = self.text
        while True:
            if value := match_literal(text, self.position)[0]:
                self.position += len(value)
                parts.append(Literal(_remove_escapes(value, quote) if "\\" in value else value, True))
            char = text[self.position]
            if char == "$":
                parts.append(self._parse_dollar(True))
            elif char == "`":
                parts.append(self._parse_backticks(True, quote, is_nested))
            else:
                return
            self.consume_budget(2 if value else 1)

    def parse_expandable_text(self, body: str, position: int) -> list[Part]:
        """Parse `body` as in a heredoc, where only `$`, backticks and backslashes are special."""
        if "$" not in body and "`" not in body and "\\" not in body:
            return [Literal(body, True)]
        parts: list[Part] = []
        subparser = self._create_subparser(body, position)
        subparser._parse_quoted_parts(parts, re.compile(_HEREDOC_LITERAL).match, "", False)  # type: ignore[arg-type]
        self.word_budget = subparser.word_budget
        return parts

    def _find_unescaped_quote(self, position: int, quote: str) -> int:
        if match := re.compile(rf"(?s)(?:[^{quote}\\]+|\\.)*+{quote}").match(self.text, position):
            return match.end() - 1
        raise self.build_error(f"a {quote} is not closed")

    def _parse_ansi_c_quoted(self, is_enclosed: bool) -> Literal:
        end = self._find_unescaped_quote(self.position + 2, "'")
        value = raw_text = self._get_source_between(self.position + 1, end)
        if "\\" in raw_text:
            self.consume_budget(raw_text.count("\\") // 16)
            decoded = re.sub(_ESCAPE, _decode_escape, raw_text.encode(errors="surrogatepass"))
            value = decoded.partition(b"\0")[0].decode(errors="surrogateescape")
        if is_enclosed and ("\\" in value or any(char in value or char in raw_text for char in "$`'\"}")):
            raise self.build_error("bash may expand this $'...' a second time")
        self.position = end + 1
        return Literal(value, True)

    def _parse_backticks(self, is_quoted: bool, quote: str, is_nested: bool) -> Substitution:
        start = self.position + 1
        end = self._find_unescaped_quote(start, "`")
        if is_nested and '\\"' in self.text[start:end]:
            raise self.build_error("the quoting in these backticks is ambiguous")
        subparser = self._create_subparser(_remove_escapes(self.text[start:end], quote), start)
        body = subparser.parse_source()
        self.word_budget, self.position = subparser.word_budget, end + 1
        return Substitution(body, is_quoted)

    def _parse_dollar(self, is_quoted: bool) -> Part:
        text, start = self.text, self.position + 1
        char = text[start]
        if char == "(":
            if text[start + 1] == "(":
                return self._parse_arithmetic_or_substitution(is_quoted)
            return Substitution(self.parse_substitution(start + 1), is_quoted)
        if char == "{":
            return self._parse_braced_parameter(is_quoted)
        if char == "[":
            return Arithmetic(self.parse_enclosed_word(start + 1, "]"))
        self.position = end = start + 1 if char in _SPECIAL_PARAMETERS else self.find_name_end(start)
        return Parameter(text[start:end], is_quoted) if end > start else Literal("$", is_quoted)

    def _parse_arithmetic_or_substitution(self, is_quoted: bool) -> Part:
        start = self.position + 2
        expression = self.parse_enclosed_word(start + 1, ")")
        if any(blank + "#" in expression.text for blank in " \t\n"):
            raise self.build_error("a comment in $((...)) is ambiguous")
        if self.text[self.position] == ")":
            self.position += 1
            return Arithmetic(expression)
        # Bash finds the end of `$((a) | b)` by counting parentheses before it parses the commands.
        self.parse_enclosed_word(self.position, ")", is_quoted=False)
        end = self.position
        self.backtrack_to(start)
        body = self.parse_substitution(start)
        if self.position != end:
            raise self.build_error("the end of this $(( is ambiguous")
        return Substitution(body, is_quoted)

    def _parse_braced_parameter(self, is_quoted: bool) -> Parameter:
        text, start = self.text, self.position + 2
        prefix = text[start]
        if prefix in "#!" and (
            text[start + 1] in NAME_CHARACTERS
            or (text[start + 1] in _SPECIAL_PARAMETERS and text[start + 2] == "}")
            or text.startswith(("!#", "!@", "!*"), start)
        ):
            start += 1
        else:
            prefix = ""
        end = self.find_name_end(start)
        if end == start and text[start] in _SPECIAL_PARAMETERS:
            end += 1
        if end == start or text.startswith(("$(", "${", "$[", "$'", '$"'), start):
            raise self.build_error("${ is not followed by a name")
        node = Parameter(text[start:end], is_quoted, prefix)
        if text[end] == "[":
            node.index = self.parse_enclosed_word(end + 1, "]")
            end = self.position
        if text[end] == "}":
            self.position = end + 1
            return node
        if not (match := re.compile(_PARAMETER_OPERATOR).match(text, end)):
            raise self.build_error("a ${...} has an unknown operator or is not closed")
        node.operator = operator = match[0]
        is_quoted = operator == ":" or (is_quoted and operator[-1] in "-=?+")  # a pattern is parsed as unquoted
        node.operand = self.parse_enclosed_word(match.end(), "}", is_quoted)
        # Bash removes the inner quotes of "${a:-"..."}" before expansion, which can concatenate text into new syntax.
        if is_quoted and any(token in node.operand.text for token in ('$"', "$\\", "<(", ">(")):
            raise self.build_error("the quoting in this ${...} is ambiguous")
        return node

    def parse_enclosed_word(self, start: int, closer: str, is_quoted: bool = True) -> Word:
        """Parse from `start` through `closer` as one word, including blanks and operators."""
        parts: list[Part] = []
        self.parse_enclosed_parts(parts, start, closer, is_quoted)
        return build_word(self.text[start : self.position - 1], parts)

    def parse_enclosed_parts(self, parts: list[Part], start: int, closer: str, is_quoted: bool) -> None:
        self.enter_nesting()
        text, opener, bracket_depth = self.text, _OPENERS.get(closer), 0
        match_literal: Matcher = re.compile(_ENCLOSED_LITERAL).match  # type: ignore[assignment]
        self.position = start
        while bracket_depth or text[self.position] != closer:
            position = self.position
            char = text[position]
            self.consume_budget(1)
            if text.startswith("$'", position):
                parts.append(self._parse_ansi_c_quoted(is_enclosed=True))
            elif char in "'\"\\$`":
                stray_count = self.stray_count
                self._parse_special(parts, char, is_quoted)
                # While bash searches for `closer`, it also counts the brackets inside a `${...}`.
                if opener and self.stray_count != stray_count and text.startswith("${", position):
                    raise self.build_error("a bracket in this ${...} is ambiguous")
            elif char in "<>" and text[position + 1] == "(" and not is_quoted:
                parts.append(ProcessSubstitution(self.parse_substitution(position + 2), char))
            elif char == END or (char == "}" and opener == "["):
                raise self.build_error(f"a closing {closer} is missing")
            else:
                if char == opener:
                    bracket_depth += 1
                elif char in ")]" and _OPENERS[char] == opener:
                    bracket_depth -= 1
                elif char in "()[]":
                    self.stray_count += 1
                self.position = match_literal(text, position + 1).end()
                parts.append(Literal(text[position : self.position], is_quoted))
        self.position += 1
        self.exit_nesting(start)


def build_word(text: str, parts: list[Part], is_assignment_value: bool = False) -> Word:
    """Return the word that consists of `parts`. It is plain if no expansion applies to it."""
    value = unquoted = ""
    if len(parts) == 1:
        first = parts[0]
        if type(first) is not Literal:
            return Word(text, None, parts)
        if first.is_quoted:
            return Word(text, first.text)
        value = unquoted = first.text
    elif parts:
        literals = [part for part in parts if type(part) is Literal]
        if len(literals) < len(parts):
            return Word(text, None, _merge_literals(parts) if len(literals) > 1 else parts)
        value = "".join([part.text for part in literals])
        unquoted = "".join(["'" if part.is_quoted else part.text for part in literals])
    return Word(text, None, _merge_literals(parts)) if _can_expand(unquoted, is_assignment_value) else Word(text, value)


def _can_expand(unquoted: str, is_assignment_value: bool) -> bool:
    if "*" in unquoted or "?" in unquoted or ("[" in unquoted and "]" in unquoted.partition("[")[2]):
        return True
    if "{" in unquoted:
        brace_contents = unquoted.partition("{")[2].rpartition("}")[0]
        if "," in brace_contents or ".." in brace_contents:
            return True
    if "~" not in unquoted:
        return False
    if unquoted[0] == "~" or (is_assignment_value and ":~" in unquoted):
        return True
    name, _, value = unquoted.partition("=")
    return is_name(name.removesuffix("+")) and (value.startswith("~") or ":~" in value)


def is_name(text: str) -> bool:
    return text.isidentifier() and text.isascii()


def _merge_literals(parts: list[Part]) -> list[Part]:
    """Concatenate adjacent literals that have the same quoting."""
    merged_parts: list[Part] = []
    texts_by_literal: dict[Literal, list[str]] = {}
    previous: Part | None = None
    for part in parts:
        if type(part) is Literal and type(previous) is Literal and previous.is_quoted == part.is_quoted:
            texts_by_literal.setdefault(previous, [previous.text]).append(part.text)
        else:
            merged_parts.append(previous := part)
    for literal, texts in texts_by_literal.items():
        literal.text = "".join(texts)
    return merged_parts


def _remove_escapes(text: str, quote: str) -> str:
    """Remove the backslash that precedes a backslash, `$`, a backtick or `quote`."""
    text = text.replace("\\\\", "\0").replace("\\$", "$").replace("\\`", "`")
    return (text.replace("\\" + quote, quote) if quote else text).replace("\0", "\\")


def _decode_escape(match: re.Match[bytes]) -> bytes:
    octal, hexadecimal, code_point, control, letter = match.groups()
    if code_point:
        return chr(min(int(code_point[1:], 16), 0x10FFFF)).encode(errors="surrogatepass")
    if letter:
        return bytes([_ESCAPED_BYTES[letter[0]]]) if letter[0] in _ESCAPED_BYTES else match[0]
    if control:
        return b"\x7f" if control == b"?" else bytes([control[0] & 0x1F])
    return bytes([(int(octal, 8) if octal else int(hexadecimal.strip(b"{}") or b"0", 16)) & 0xFF])
