"""The nodes of the syntax tree. They represent the source text; expansion is a separate step."""

lazy import collections.abc as abc


class Literal:
    """Text after quote and escape removal. Unquoted text may contain `~`, braces or globs."""

    __slots__ = ("text", "is_quoted")

    def __init__(self, text: str, is_quoted: bool) -> None:
        self.text, self.is_quoted = text, is_quoted


class Parameter:
    """`$name`, or `${prefix name [index] operator operand}`. `prefix` is `#` or `!`; `operator` is the source text."""

    __slots__ = ("name", "is_quoted", "prefix", "index", "operator", "operand")

    def __init__(self, name: str, is_quoted: bool, prefix: str = "") -> None:
        self.name, self.is_quoted, self.prefix = name, is_quoted, prefix
        self.index: Word | None = None
        self.operator = ""
        self.operand: Word | None = None


class Substitution:
    """`$(body)` or backticks."""

    __slots__ = ("body", "is_quoted")

    def __init__(self, body: Command, is_quoted: bool) -> None:
        self.body, self.is_quoted = body, is_quoted


class ProcessSubstitution:
    """`<(body)` or `>(body)`. `direction` is the first character."""

    __slots__ = ("body", "direction")

    def __init__(self, body: Command, direction: str) -> None:
        self.body, self.direction = body, direction


class Arithmetic:
    """`$((expression))` or `$[expression]`."""

    __slots__ = ("expression",)

    def __init__(self, expression: Word) -> None:
        self.expression = expression


class Word:
    """A word whose source is `text`. If no expansion can change it, `plain` is its value and `parts` is empty."""

    __slots__ = ("text", "plain", "parts")

    def __init__(self, text: str, plain: str | None, parts: abc.Sequence[Part] = ()) -> None:
        self.text, self.plain, self.parts = text, plain, parts


class Assignment:
    """`name=value`, `name+=value`, `name[index]=value`, or the array form `name=(values...)`."""

    __slots__ = ("name", "values", "is_append", "is_array", "index")

    def __init__(self, name: str, values: list[Word], is_append: bool, is_array: bool, index: Word | None) -> None:
        self.name, self.values, self.index = name, values, index
        self.is_append, self.is_array = is_append, is_array


class Redirect:
    """`descriptor operator target`. For `<<` and `<<-`, `target` is the heredoc body as one quoted word."""

    __slots__ = ("descriptor", "operator", "target")

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor, self.operator, self.target = descriptor, operator, target


class Simple:
    """A simple command. The `name=value` arguments of a declaration builtin are in `declared`, not in `words`."""

    __slots__ = ("assignments", "words", "redirects", "declared", "start", "end")

    def __init__(
        self,
        assignments: abc.Sequence[Assignment],
        words: abc.Sequence[Word],
        redirects: abc.Sequence[Redirect],
        declared: abc.Sequence[Assignment],
        start: int,
        end: int,
    ) -> None:
        self.assignments, self.words, self.redirects = assignments, words, redirects
        self.declared, self.start, self.end = declared, start, end


class Sequence:
    """A script, a body or `{ ...; }`. The parser returns a single command without this node."""

    __slots__ = ("commands",)

    def __init__(self, commands: list[Command]) -> None:
        self.commands = commands


class AndOr:
    """`first && second || third`. `rest` contains (preceding operator, command) pairs."""

    __slots__ = ("first", "rest")

    def __init__(self, first: Command, rest: list[tuple[str, Command]]) -> None:
        self.first, self.rest = first, rest


class Pipeline:
    """Two or more stages joined by `|` or `|&`."""

    __slots__ = ("stages",)

    def __init__(self, stages: list[Command]) -> None:
        self.stages = stages


class Not:
    """`! body`."""

    __slots__ = ("body",)

    def __init__(self, body: Command) -> None:
        self.body = body


class Subshell:
    """`( body )`, `body &` or `coproc body`. None of them changes the state of the parent shell."""

    __slots__ = ("body",)

    def __init__(self, body: Command) -> None:
        self.body = body


class Redirected:
    """A compound command with redirections."""

    __slots__ = ("body", "redirects")

    def __init__(self, body: Command, redirects: list[Redirect]) -> None:
        self.body, self.redirects = body, redirects


class If:
    """`if` and each `elif` as (condition, body) pairs, then the `else` body."""

    __slots__ = ("branches", "else_body")

    def __init__(self, branches: list[tuple[Command, Command]], else_body: Command | None) -> None:
        self.branches, self.else_body = branches, else_body


class While:
    """`while`. `until` has a negated condition, and `for ((a; b; c))` is `a` followed by a loop on `b`."""

    __slots__ = ("condition", "body")

    def __init__(self, condition: Command, body: Command) -> None:
        self.condition, self.body = condition, body


class For:
    """`for name in words` or `select`. Without `in`, `words` is the single word `"$@"`."""

    __slots__ = ("name", "words", "body")

    def __init__(self, name: str, words: list[Word], body: Command) -> None:
        self.name, self.words, self.body = name, words, body


class Case:
    """`case subject in ...`. `arms` contains (patterns, body) pairs."""

    __slots__ = ("subject", "arms")

    def __init__(self, subject: Word, arms: list[tuple[list[Word], Command]]) -> None:
        self.subject, self.arms = subject, arms


class Function:
    """A function definition."""

    __slots__ = ("name", "body")

    def __init__(self, name: str, body: Command) -> None:
        self.name, self.body = name, body


class Conditional:
    """`[[ words ]]`. Operators are included as plain words."""

    __slots__ = ("words",)

    def __init__(self, words: list[Word]) -> None:
        self.words = words


class ArithmeticCommand:
    """`(( expression ))`."""

    __slots__ = ("expression",)

    def __init__(self, expression: Word) -> None:
        self.expression = expression


type Part = Literal | Parameter | Substitution | ProcessSubstitution | Arithmetic
type Compound = Subshell | Redirected | If | While | For | Case | Conditional | ArithmeticCommand
type Command = Simple | Sequence | AndOr | Pipeline | Not | Function | Compound


class ParseError(Exception):
    """The text is invalid or unsupported bash. `parsed_prefix` contains the complete commands before `position`."""

    def __init__(self, message: str, position: int, parsed_prefix: Command | None = None) -> None:
        super().__init__(message)
        self.position, self.parsed_prefix = position, parsed_prefix
