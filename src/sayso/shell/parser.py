"""The bash parser: lists, pipelines, simple commands, redirections and heredocs.

It rejects text that bash versions parse differently, or that one version parses in two ways.
"""

import re
lazy from bisect import bisect_left

from sayso import limits
from sayso.shell import syntax
from sayso.shell.syntax import Assignment, Literal, ParseError, Redirect, Sequence, Simple, Word
from sayso.shell.words import END, METACHARACTERS, WordParser, build_word, is_name, match_unquoted
lazy from sayso.shell.constructs import parse_construct, parse_function_definition
lazy from sayso.shell.syntax import Command, Part
lazy from sayso.shell.words import Matcher

MAX_DESCRIPTOR = 2**31 - 1
MAX_PENDING_HEREDOC_COUNT = 16  # the same limit as in bash

_OPENING_KEYWORDS = frozenset(("if", "while", "until", "for", "select", "case", "{", "[[", "("))
_CLOSING_KEYWORDS = frozenset(("then", "elif", "else", "fi", "do", "done", "esac", "in", "}", "]]"))
_KEYWORDS = _OPENING_KEYWORDS | _CLOSING_KEYWORDS | {"function", "coproc", "time", "!"}
_DECLARATION_BUILTINS = frozenset(("export", "declare", "typeset", "local", "readonly"))
_SPECIAL_COMMAND_NAMES = _KEYWORDS | _DECLARATION_BUILTINS
_REDIRECT_OPERATORS = frozenset(("<", ">", "<<", ">>", "<>", "<&", ">&", ">|", "&>", "<<<", "<<-", "&>>"))

# The fast path: complete words without special characters, then blanks. Most words match.
_PLAIN_WORDS = r"((?: *+[!%+-:=@-Z^_a-z]++(?![^ \n;&|)\0])){0,64}+)[ \t]*"
_match_plain_words: Matcher = re.compile(_PLAIN_WORDS).match  # type: ignore[assignment]


def parse_script(text: str) -> Command:
    """Return the syntax tree of `text`, or raise `ParseError` or `LimitError`. No input is skipped."""
    if len(text) > limits.MAX_COMMAND_LENGTH:
        raise limits.LimitError(f"the command is longer than {limits.MAX_COMMAND_LENGTH:,} characters")
    if END in text:
        prefix = text.partition(END)[0]
        try:
            parsed_prefix: Command | None = parse_script(prefix)
        except ParseError as error:
            parsed_prefix = error.parsed_prefix
        raise ParseError("the command contains a NUL character", len(prefix), parsed_prefix)
    try:
        return Parser(text).parse_source()
    except RecursionError:  # the caller had already used most of the stack
        raise limits.LimitError("the command is nested too deeply") from None


class Parser(WordParser):
    """A recursive descent parser. A method that parses a command also consumes the blanks after it."""

    pending_heredocs: tuple[tuple[Redirect, str, bool], ...] = ()  # (redirect, delimiter, is_quoted) on this line
    is_in_substitution = False

    def parse_source(self) -> Command:
        commands: list[Command] = []
        try:
            body = self.parse_list(commands)
            if self.text[self.position] != END:
                raise self.build_token_error()
        except ParseError as error:
            error.parsed_prefix = (commands[0] if len(commands) == 1 else Sequence(commands)) if commands else None
            raise
        self.consume_budget(0)
        return body

    def parse_substitution(self, position: int) -> Command:
        self.enter_nesting()
        saved_state = self.pending_heredocs, self.is_in_substitution
        self.position, self.pending_heredocs, self.is_in_substitution = position, (), True
        body = self.parse_list([])
        if self.text[self.position] != ")":
            raise self.build_token_error()
        if self.pending_heredocs and self.text.find("\n", self.position) >= 0:
            raise self.build_error("a heredoc starts inside a substitution and ends outside it")
        self.position += 1
        self.pending_heredocs, self.is_in_substitution = saved_state
        self.exit_nesting(position)
        return body

    def build_token_error(self) -> ParseError:
        token = match_unquoted(self.text, self.position)[0] or self.text[self.position]
        return self.build_error("unexpected end of the command" if token == END else f"unexpected {token[:40]!r}")

    def skip_blanks(self) -> str:
        """Skip spaces and tabs, and return the next character."""
        text, position = self.text, self.position
        while (char := text[position]) in " \t":
            position += 1
        self.position = position
        return char

    def skip_linebreaks(self) -> str:
        """Skip blanks, comments, newlines and the heredoc bodies after them, and return the next character."""
        text, position = self.text, self.position
        while (char := text[position]) in " \t\n#":
            if char == "#" or (char == "\n" and self.pending_heredocs):
                position = self._finish_line(position)
            else:
                position += 1
        self.position = position
        return char

    def _finish_line(self, position: int) -> int:
        """Parse the pending heredocs after the line at `position`, and return the position that follows them."""
        self.consume_budget(1)
        offset = _find_line_end(self.source, self.to_source_offset(position)) + 1
        for redirect, delimiter, is_quoted in self.pending_heredocs:
            offset = self._parse_heredoc_body(redirect, delimiter, is_quoted, offset)
        self.pending_heredocs = ()
        return self._to_text_position(offset)

    def _to_text_position(self, offset: int) -> int:
        """Convert an offset in `source` to a position in `text`."""
        if positions := self.continuations:
            offset -= 2 * bisect_left(range(len(positions)), offset, key=lambda index: positions[index] + 2 * index)
        return min(offset, len(self.text) - 1)

    def _parse_heredoc_body(self, redirect: Redirect, delimiter: str, is_quoted: bool, offset: int) -> int:
        """Set `redirect.target` to the body at `offset` in `source`, and return the offset that follows it."""
        position = self._to_text_position(offset)
        text, start = (self.source, offset) if is_quoted else (self.text, position)
        indent = "\t" if redirect.operator == "<<-" else ""
        end, resume_index = _find_heredoc_end(text, start, delimiter, indent, self.is_in_substitution)
        if text[resume_index - 1 : resume_index] not in ("\n", "", END) and len(self.pending_heredocs) > 1:
            raise self.build_error("other text follows a heredoc delimiter on its line")
        body = raw_body = text[start:end].removesuffix(END)
        if indent:
            body = "\n".join([line.lstrip(indent) for line in body.split("\n")])
        if body and body[-1] != "\n":
            body += "\n"
        if is_quoted:
            redirect.target = Word(raw_body, body)
            return resume_index
        redirect.target = build_word(raw_body, self.parse_expandable_text(body, position))
        return self.to_source_offset(resume_index - 1) + 1

    def peek_keyword(self) -> str:
        """Return the reserved word or opening parenthesis at `position`, or an empty string."""
        text, position = self.text, self.position
        word = match_unquoted(text, position)[0]
        if word not in _KEYWORDS:
            return "(" if text[position] == "(" else ""
        end = position + len(word)
        return word if text[end] in METACHARACTERS and not text.startswith(("<(", ">("), end) else ""

    def parse_list(self, commands: list[Command]) -> Command:
        """Append to `commands` until a token that cannot start a command, and return them as one node."""
        text = self.text
        while True:
            if text[self.position] in " \t\n#":
                self.skip_linebreaks()
            if text[self.position] == END or (node := self._parse_command()) is None:
                break
            char = text[self.position]
            if char in "|&":
                node = self._parse_and_or(node)
                char = text[self.position]
            commands.append(syntax.Subshell(node) if char == "&" else node)
            if char == "&" or (char == ";" and text[self.position + 1] not in ";&"):
                self.position += 1
            elif char not in "\n#":
                break
        return commands[0] if len(commands) == 1 else Sequence(commands)

    def _parse_and_or(self, first: Command) -> Command:
        text = self.text
        if text[self.position] == "|":
            first = self.parse_pipeline(first)
        rest: list[tuple[str, Command]] = []
        while (operator := text[self.position : self.position + 2]) in ("&&", "||"):
            self.position += 2
            self.skip_linebreaks()
            node = self.expect_command()
            rest.append((operator, self.parse_pipeline(node) if text[self.position] == "|" else node))
        return syntax.AndOr(first, rest) if rest else first

    def parse_pipeline(self, first: Command) -> Command:
        text, stages = self.text, [first]
        while text[self.position] == "|" and (char := text[self.position + 1]) != "|":
            self.position += 2 if char == "&" else 1
            self.skip_linebreaks()
            stages.append(self.expect_command(True))
        return syntax.Pipeline(stages) if len(stages) > 1 else first

    def expect_command(self, is_piped: bool = False) -> Command:
        if (node := self._parse_command(is_piped)) is None:
            raise self.build_token_error()
        return node

    def _parse_command(self, is_piped: bool = False) -> Command | None:
        """Parse one command. Return None if no command starts at `position`."""
        text, start = self.text, self.position
        match = _match_plain_words(text, start)
        tokens = match[1].split()
        if tokens and tokens[0] not in _SPECIAL_COMMAND_NAMES and "=" not in tokens[0]:
            self.position = match.end()
            self.word_budget -= len(tokens)
            return self._parse_simple_command(start, match.end(1), [*map(Word, tokens, tokens, strict=True)])
        keyword = self.peek_keyword()
        if keyword in _CLOSING_KEYWORDS:
            return None
        if keyword and not (is_piped and keyword == "time"):
            return parse_construct(self, keyword, is_piped)
        if text[start] in "\n#;&|)\0" and not text.startswith("&>", start):
            return None
        return self._parse_simple_command(start, start, [])

    def _parse_simple_command(self, start: int, end: int, words: list[Word]) -> Command:
        """Parse the remainder of a simple command. The `words` that are already parsed extend from `start` to `end`."""
        text = self.text
        assignments: list[Assignment] = []
        redirects: list[Redirect] = []
        declared: list[Assignment] = []
        can_assign = not words
        while True:
            if self.word_budget < 0:
                self.consume_budget(0)
            char = text[self.position]
            if char in "\n;|)\0#" or (char == "&" and text[self.position + 1] != ">"):
                break
            if char == "(":
                if len(words) != 1 or assignments or redirects or declared:
                    raise self.build_token_error()
                return parse_function_definition(self, words[0])
            if char in "<>&{0123456789" and (redirect := self.parse_redirect()):
                redirects.append(redirect)
            elif not can_assign:
                words.append(self.parse_word())
            elif assignment := self._parse_assignment(not words and not (assignments and redirects), bool(words)):
                (declared if words else assignments).append(assignment)
            else:
                words.append(self.parse_word())
                can_assign = words[0].text in _DECLARATION_BUILTINS
            end = self.position
            if text[end] not in " \t":
                continue
            if can_assign:
                self.skip_blanks()
                continue
            match = _match_plain_words(text, end)
            self.position = match.end()
            if tokens := match[1].split():
                words += map(Word, tokens, tokens, strict=True)
                self.word_budget -= len(tokens)
                end = match.end(1)
        if self.continuations:
            start, end = self.to_source_offset(start), self.to_source_offset(end - 1) + 1
        return Simple(assignments, words, redirects, declared, self.base_offset + start, self.base_offset + end)

    def expect_word(self) -> Word:
        if self.skip_blanks() == "#" or not (word := self.parse_word()).text:
            raise self.build_token_error()
        self.consume_budget(0)
        return word

    def _parse_assignment(self, is_command_position: bool, is_declaration: bool) -> Assignment | None:
        """Parse an assignment, if there is one. In command position, its index may contain blanks and operators."""
        text, start = self.text, self.position
        self.position = end = self.find_name_end(start)
        name = text[start:end]
        index = self._parse_index(is_command_position, is_declaration) if is_name(name) and text[end] == "[" else None
        if not is_name(name) or not text.startswith(("=", "+="), self.position):
            self.position = start
            return None
        is_append = text[self.position] == "+"
        self.position += 2 if is_append else 1
        self.consume_budget(1)
        if text[self.position] != "(":
            return Assignment(name, [self.parse_word(is_assignment_value=True)], is_append, False, index)
        if self.pending_heredocs:
            raise self.build_error("an array between a heredoc operator and its body is not supported")
        self.position += 1
        values = []
        while self.skip_linebreaks() != ")":
            values.append(self._parse_array_element())
        self.position += 1
        if text[self.position] not in METACHARACTERS or text.startswith(("<(", ">("), self.position):
            raise self.build_token_error()
        return Assignment(name, values, is_append, True, index)

    def _parse_index(self, can_contain_blanks: bool, is_expanded_twice: bool) -> Word | None:
        """Parse `[index]` if `=` or `+=` follows it. Otherwise return None and leave `position` unchanged."""
        start = self.position
        index = self.parse_enclosed_word(start + 1, "]")
        end = self.position
        is_assignment = self.text.startswith(("=", "+="), end)
        if is_assignment and is_expanded_twice and _can_produce_substitution(index):
            raise self.build_error("bash would expand this index a second time")
        if is_assignment and can_contain_blanks:
            return index
        self.backtrack_to(start)
        self.parse_word()
        is_single_word = self.position >= end
        if can_contain_blanks and not is_single_word:
            raise self.build_error("a word has blanks or operators between square brackets")
        self.backtrack_to(end if is_assignment and is_single_word else start)
        return index if is_assignment and is_single_word else None

    def _parse_array_element(self) -> Word:
        start = self.position
        if self.text[start] != "[" or not (index := self._parse_index(can_contain_blanks=True, is_expanded_twice=True)):
            return self.expect_word()
        index_parts = index.parts or [Literal(index.plain or "", True)]
        parts: list[Part] = [Literal("[", True), *index_parts, Literal("]", True)]
        self.parse_parts(parts)
        return build_word(self.text[start : self.position], parts, is_assignment_value=True)

    def parse_redirect(self) -> Redirect | None:
        """Parse one redirection. Return None if no redirection starts at `position`."""
        text, position = self.text, self.position
        descriptor = ""
        if text[position] not in "<>&":
            descriptor = match_unquoted(text, position)[0]
            position += len(descriptor)
            if text[position] not in "<>" or not self._is_descriptor(descriptor):
                return None
        operator = text[position : position + 3]
        while operator not in _REDIRECT_OPERATORS:
            if not operator:
                return None
            operator = operator[:-1]
        position += len(operator)
        if text[position] == "(" and len(operator) == 1:
            return None
        self.position = position
        if operator[-1] == "&" and self.skip_blanks() == "-":  # `-` is a separate token: `>&-ls` runs ls
            self.position += 1
            self.consume_budget(1)
            return Redirect(descriptor, operator, Word("-", "-"))
        target = self.expect_word()
        if text[self.position] in "<>" and operator[-1] != "&" and self._is_descriptor(target.text):
            raise self.build_token_error()
        if operator not in ("<<", "<<-"):
            return Redirect(descriptor, operator, target)
        if len(self.pending_heredocs) == MAX_PENDING_HEREDOC_COUNT:
            raise self.build_error(f"one line has more than {MAX_PENDING_HEREDOC_COUNT} heredocs")
        redirect = Redirect(descriptor, operator, Word("", ""))
        is_quoted = "'" in target.text or '"' in target.text or "\\" in target.text
        self.pending_heredocs += ((redirect, self._get_heredoc_delimiter(target), is_quoted),)
        return redirect

    def _is_descriptor(self, word: str) -> bool:
        if word.isdigit():
            digits = word.lstrip("0")
            return word.isascii() and len(digits) < 11 and int(digits or 0) <= MAX_DESCRIPTOR
        if word[:1] == "{" and word[-2:] == "]}":
            raise self.build_error("an array element as a file descriptor is not supported")
        return word[:1] == "{" and word[-1] == "}" and is_name(word[1:-1])

    def _get_heredoc_delimiter(self, word: Word) -> str:
        """Return `word` after quote removal, without any expansion."""
        delimiter = word.plain
        if delimiter is None:
            texts = [part.text for part in word.parts if type(part) is Literal]
            if len(texts) == len(word.parts):
                delimiter = "".join(texts)
            elif not any(char in word.text for char in "'\\`({[") and '$"' not in word.text:
                delimiter = word.text.replace('"', "")
        # Bash uses the characters 1 and 127 as internal quote markers, and matches them unreliably.
        if delimiter is None or "\n" in delimiter or "\x01" in delimiter or "\x7f" in delimiter:
            raise self.build_error("this heredoc delimiter is not supported")
        return delimiter


def _can_produce_substitution(index: Word) -> bool:
    """Return whether the first expansion of `index` can produce a substitution for the second to run."""
    texts = [index.plain or "", *(part.text for part in index.parts if type(part) is Literal)]
    return any("$" in text for text in texts) or any(token in index.text for token in ("\\", "<(", ">("))


def _find_line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _find_heredoc_end(text: str, start: int, delimiter: str, indent: str, is_in_substitution: bool) -> tuple[int, int]:
    """Return the indexes where the body ends and parsing resumes. An unterminated body extends to the end of `text`."""
    while start < len(text) and (index := text.find(delimiter, start)) >= 0:
        start, end = max(text.rfind("\n", start, index) + 1, start), _find_line_end(text, index)
        line = text[start:end].removesuffix(END)
        stripped_line = line.lstrip(indent)
        if delimiter in (line, stripped_line):
            return start, end + 1
        if is_in_substitution and stripped_line.startswith(delimiter) and ")" in stripped_line[len(delimiter) :]:
            return start, start + len(line) - len(stripped_line) + len(delimiter)
        start = end + 1
    return len(text), len(text) + 1
