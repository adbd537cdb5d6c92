"""The results of parsing. Each is stored with the session as the JSON object of its fields.

They are plain classes with slots, and their enumerations are literals, because hook processes import them.
"""

lazy from collections.abc import Sequence
lazy from typing import Any, Literal, Self

# "name" is an identifier of unknown type; "keywords" is a noun phrase that did not resolve, and "subcommand"
# a word that may be a subcommand or task.
type TargetKind = Literal["path", "branch", "command", "host", "environment", "name", "keywords", "subcommand"]
type Target = Sequence[str]  # a TargetKind and a value

# What ends a restriction, or must hold for an authorization:
#   "release"   the user's go-ahead ("until I have looked")
#   "request"   the user's request, each time ("unless I ask")
#   "progress"  the agent's own work ("when you are done")
#   "external"  an event that sayso cannot observe
# The others are a successful run of that check.
type Condition = Literal["", "release", "request", "progress", "external", "tests", "lint", "build", "ci"]

# "manual": direct edits and commands only, not what a tool or script does. "existing": not a new file.
# "unscoped": only a command that is given no path, and so covers the whole project.
type Qualifier = Literal["manual", "existing", "unscoped"]

CHECK_CONDITIONS: tuple[Condition, ...] = ("ci", "tests", "lint", "build")
USER_SOURCE = "user"
FILE_SOURCE = "file"
PASTED_SOURCE = "pasted text"


class Record:
    __slots__: tuple[str, ...] = ()

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name in self.__slots__ if (value := getattr(self, name))}

    def copy_with(self, **changes: Any) -> Self:
        return type(self)(**self.as_dict() | changes)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.as_dict()})"


class Restriction(Record):
    """Prohibits `verbs` on any of `targets`, or with no target on all, within `scope` and outside `exceptions`.

    With `keywords`, the call must also contain one of them. It denies if `is_certain`, and otherwise asks.
    `path` and `line` locate the `quote` in an instruction file; `turn` counts the user's messages up to a prompt.
    """

    __slots__ = (
        "verbs",
        "targets",
        "scope",
        "exceptions",
        "keywords",
        "qualifiers",
        "condition",
        "is_certain",
        "id",
        "quote",
        "source",
        "path",
        "line",
        "turn",
    )

    def __init__(
        self,
        verbs: Sequence[str],
        targets: Sequence[Target] = (),
        scope: Sequence[Target] = (),
        exceptions: Sequence[Target] = (),
        keywords: Sequence[str] = (),
        qualifiers: Sequence[Qualifier] = (),
        condition: Condition = "",
        is_certain: bool = False,
        id: str = "",
        quote: str = "",
        source: str = USER_SOURCE,
        path: str = "",
        line: int = 0,
        turn: int = 0,
    ) -> None:
        self.verbs = verbs
        self.targets = targets
        self.scope = scope
        self.exceptions = exceptions
        self.keywords = keywords
        self.qualifiers = qualifiers
        self.condition = condition
        self.is_certain = is_certain
        self.id = id
        self.quote = quote
        self.source = source
        self.path = path
        self.line = line
        self.turn = turn

    @property
    def is_whole_action(self) -> bool:
        return not (self.targets or self.scope or self.exceptions or self.keywords)

    def format_summary(self) -> str:
        """Return a summary such as "edit, delete: vendor, except vendor/patches"."""
        groups = (("", self.targets), ("in ", self.scope), ("except ", self.exceptions))
        details = [label + " ".join(value for _, value in targets) for label, targets in groups if targets]
        details += [f"involving {' or '.join(self.keywords)}"] if self.keywords else []
        return ", ".join(self.verbs) + (f": {', '.join(details)}" if details else "")


class Authorization(Record):
    """One affirmative clause of the user: it requests or permits `verbs`, which it wrote as `verb_words`.

    `names` has every term of the clause, `identifiers` those that are no ordinary word, and `objects` the direct
    objects, which is empty for "it" and "everything". Nothing in `exclusions` is authorized.
    `is_standing` marks a permission, which one use does not consume.
    """

    __slots__ = (
        "verbs",
        "verb_words",
        "names",
        "identifiers",
        "objects",
        "exclusions",
        "text",
        "condition",
        "is_about_code",
        "is_standing",
        "turn",
    )

    def __init__(
        self,
        verbs: Sequence[str] = (),
        verb_words: Sequence[str] = (),
        names: Sequence[str] = (),
        identifiers: Sequence[str] = (),
        objects: Sequence[str] = (),
        exclusions: Sequence[str] = (),
        text: str = "",
        condition: Condition = "",
        is_about_code: bool = False,
        is_standing: bool = False,
        turn: int = 0,
    ) -> None:
        self.verbs = verbs
        self.verb_words = verb_words
        self.names = names
        self.identifiers = identifiers
        self.objects = objects
        self.exclusions = exclusions
        self.text = text
        self.condition = condition
        self.is_about_code = is_about_code
        self.is_standing = is_standing
        self.turn = turn


class ParsedEntry(Record):
    """The terms of one `autoMode` entry, regardless of its grammar."""

    __slots__ = ("verbs", "identifiers", "nouns", "is_negated")

    def __init__(
        self,
        verbs: Sequence[str] = (),
        identifiers: Sequence[str] = (),
        nouns: Sequence[str] = (),
        is_negated: bool = False,
    ) -> None:
        self.verbs = verbs
        self.identifiers = identifiers
        self.nouns = nouns
        self.is_negated = is_negated
