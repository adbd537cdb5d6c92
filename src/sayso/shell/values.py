"""Abstract values of expanded words. A known value is a plain `str`; these subclasses add metadata."""

lazy from collections.abc import Sequence
lazy from typing import Any, Literal

lazy from sayso.model import Invocation, Stream, Tree


class GlobMatch(str):
    """A file name that a glob expanded to, or the glob itself if no file matched."""

    glob_text: str

    @classmethod
    def from_pattern(cls, name: str, glob_text: str) -> GlobMatch:
        match = cls(name)
        match.glob_text = glob_text
        return match


class PipePath(str):
    """The `/dev/fd` path that a process substitution expands to. `stream` is its content."""

    stream: Stream


class Opaque(str):
    """A value that is unknown until the command runs. The string is its source text, such as `logs/$DAY`."""

    # `shape` describes the unknown segments, and `pattern` includes the known text around them. "text" is any string,
    # "token" cannot start with a dash, "choice" is a token among `candidate_values`, "number" is digits (possibly
    # none, if it is command output), and "paths" are the files of `tree` below `roots`.
    shape: Literal["text", "token", "choice", "number", "paths"] = "text"
    prefix = ""  # the known start of the value
    pattern = "*"  # a glob that matches the value
    splits = False  # field splitting may produce several words
    variables: Sequence[str] = ()  # the variables whose values it contains
    sources: Sequence[Invocation] = ()  # the invocations whose output it contains
    candidate_values: Sequence[str] = ()
    roots: Sequence[str] = ()
    tree: Tree | None = None
    is_inherited = False  # the value is exactly one environment variable
    is_regular_file = False  # none of the paths is a symlink
    is_bare_name = False  # the paths may have no directory component

    @classmethod
    def from_text(cls, text: str, **attributes: Any) -> Opaque:
        opaque = cls(text)
        opaque.__dict__.update(attributes)
        return opaque

    def copy_with(self, text: str | None = None, **attributes: Any) -> Opaque:
        return Opaque.from_text(self if text is None else text, **(self.__dict__ | attributes))

    @property
    def is_number(self) -> bool:
        return self.shape == "number" and not self.pattern.strip("*0123456789")

    def may_be_option(self) -> bool:
        return self.prefix.startswith("-") or (self.shape == "text" and (self.splits or not self.prefix))


def is_known(value: str) -> bool:
    return type(value) is not Opaque


def slice_value(value: str, start: int) -> str:
    """Return `value[start:]`, preserving opacity. A plain slice would turn an `Opaque` into a known `str`."""
    if type(value) is not Opaque:
        return value[start:]
    pattern = value.pattern[start:] if value.pattern.startswith(value[:start]) else "*"
    candidates = [candidate[start:] for candidate in value.candidate_values]
    return value.copy_with(value[start:], prefix=value.prefix[start:], pattern=pattern, candidate_values=candidates)


def collapse_glob_matches(words: Sequence[str]) -> list[str]:
    """Return `words` with the matches of each glob replaced by the glob."""
    collapsed_words: list[str] = []
    for word in words:
        if type(word) is not GlobMatch:
            collapsed_words.append(word)
        elif not collapsed_words or collapsed_words[-1] is not word.glob_text:
            collapsed_words.append(word.glob_text)
    return collapsed_words
