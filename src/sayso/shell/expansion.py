"""Word expansion, in bash's order: braces, tildes, parameters and substitutions, field splitting, globs."""

lazy from collections.abc import Sequence

from sayso import limits
from sayso.model import Tree
from sayso.patterns import escape_glob, is_glob
from sayso.shell import parameters
from sayso.shell.syntax import Arithmetic, Literal, Parameter, ProcessSubstitution, Substitution
from sayso.shell.values import GlobMatch, Opaque
lazy from sayso.shell.braces import expand_braces
lazy from sayso.shell.state import ShellState
lazy from sayso.shell.syntax import Command, Part, Word
lazy from sayso.workspace import Workspace

type Chunk = tuple[str, bool]  # (text, is_quoted): a substring of a field

_FIELD_COST = 200  # in characters: evaluating a field takes far longer than expanding a character


class Expander:
    """Expands words. A subclass implements substitutions, assignments and the recording of effects."""

    def __init__(self, workspace: Workspace, state: ShellState) -> None:
        self.workspace, self.state, self.remote = workspace, state, ""
        self.is_dotglob_enabled = False
        self.is_tracing = False  # `set -x`, which prints every expanded value
        self.referenced_variables: dict[str, None] = {}
        self._character_budget = 2 * limits.MAX_COMMAND_LENGTH

    def run_command_substitution(self, body: Command) -> str:
        raise NotImplementedError

    def run_process_substitution(self, body: Command, direction: str) -> str:
        raise NotImplementedError

    def assign_variable(self, name: str, value: str | list[str]) -> None:
        raise NotImplementedError

    def add_unknown_effect(self, operation: str, target: str) -> None:
        raise NotImplementedError

    def has_created_option_like_file(self) -> bool:
        """Return whether the script has created a file whose name starts with a dash. It is not on disk yet."""
        raise NotImplementedError

    def consume_budget(self, character_count: int) -> None:
        self._character_budget -= character_count + _FIELD_COST
        if self._character_budget < 0:
            raise limits.LimitError("it expands to more text than the limit")

    def expand_words(self, words: Sequence[Word]) -> list[str]:
        fields: list[str] = []
        for word in words:
            if word.plain is not None:
                fields.append(word.plain)
                continue
            has_braces = "{" in word.text and any(map(_has_unquoted_brace, word.parts))
            for parts in expand_braces(word) if has_braces else (word.parts,):
                for chunks in self._split_fields(parts):
                    for field in self._expand_pathnames(chunks):
                        self.consume_budget(len(field))
                        fields.append(field)
        return fields

    def expand_text(self, word: Word, is_arithmetic: bool = False) -> str:
        """Expand `word` to one value, without field splitting or globs, as in an assignment."""
        if word.plain is not None:
            return word.plain
        chunks: list[Chunk] = []
        for part in _expand_tilde(word.parts, is_assignment_value=True):
            value = part.text if type(part) is Literal else self._expand_part(part)
            for index, element in enumerate(value if isinstance(value, list) else (value,)):
                if is_arithmetic:
                    parameters.check_arithmetic_operand(self, element)
                chunks += ((" ", True), (element, True)) if index else ((element, True),)
        self.consume_budget(sum(len(text) for text, _ in chunks))
        if ":~" in word.text and not _is_quoted(word.parts[0]):  # bash also expands a tilde after a colon
            chunks.append((Opaque("~"), True))
        return _join_chunks(chunks)

    def _expand_part(self, part: Part) -> str | list[str]:
        if type(part) is Parameter:
            return parameters.expand_parameter(self, part)
        if type(part) is Substitution:
            return self.run_command_substitution(part.body)
        if type(part) is Arithmetic:
            return parameters.expand_arithmetic(self, part.expression)
        assert type(part) is ProcessSubstitution
        return self.run_process_substitution(part.body, part.direction)

    def _split_fields(self, parts: Sequence[Part]) -> list[list[Chunk]]:
        fields: list[list[Chunk]] = [[]]
        for part in _expand_tilde(parts, is_assignment_value=False):
            if type(part) is Literal:
                if part.text or part.is_quoted:
                    fields[-1].append((part.text, part.is_quoted))
                continue
            value, is_quoted = self._expand_part(part), _is_quoted(part)
            for index, element in enumerate(value if isinstance(value, list) else (value,)):
                self.consume_budget(len(element))
                if index:
                    fields.append([])
                if is_quoted:
                    fields[-1].append((element, True))
                elif type(element) is Opaque:
                    fields[-1].append((_split_opaque(element), True))
                elif "IFS" in self.state.variables:
                    fields[-1].append((Opaque.from_text(element, splits=True, candidate_values=[element]), True))
                else:
                    for field_index, text in enumerate(element.replace("\n", " ").replace("\t", " ").split(" ")):
                        if field_index and fields[-1]:
                            self.consume_budget(0)
                            fields.append([])
                        if text:
                            fields[-1].append((element if text == element else text, False))
        return [chunks for chunks in fields if chunks]

    def _expand_pathnames(self, chunks: list[Chunk]) -> Sequence[str]:
        text = _join_chunks(chunks)
        if type(text) is Opaque or not _has_unquoted_glob(chunks):
            return (text,)
        if len(text) > limits.MAX_PATH_LENGTH or (text[0] in "*?[" and self.has_created_option_like_file()):
            return (Opaque.from_text(text, splits=True),)
        pattern, glob_text = _build_glob(chunks), "".join(text)
        paths: dict[str, None] = {}
        for cwd in () if self.remote else ("/",) if text.startswith("/") else self.state.cwds:
            # Hosts also use zsh, where `**/` matches at any depth.
            matches = None
            if cwd and "**/" not in pattern:
                matches = self.workspace.expand_glob(pattern, cwd, self.is_dotglob_enabled)
            if matches is None:
                return (self._approximate_glob(glob_text, pattern),)
            paths.update(dict.fromkeys(matches))
        return [GlobMatch.from_pattern(path, glob_text) for path in paths or (glob_text,)]

    def _approximate_glob(self, text: str, pattern: str) -> Opaque:
        """Represent a glob whose matches cannot be listed by the matching files below its literal prefix."""
        segments = pattern.split("/")
        literal_count = next((index for index, segment in enumerate(segments) if is_glob(segment)), 0)
        prefix = "".join(segment + "/" for segment in segments[:literal_count])
        cwds = ("/",) if prefix.startswith("/") else self.state.cwds
        if None in cwds or ".." in segments[literal_count:]:
            return Opaque.from_text(text, prefix=prefix, pattern=pattern, splits=True)
        roots = [self.workspace.make_absolute(prefix, cwd or "/") for cwd in cwds]
        suffix = "/" + "/".join(segments[literal_count:])
        tree = Tree(include=[suffix], hidden=self.is_dotglob_enabled or "/." in suffix, follows_symlinks=True)
        return Opaque.from_text(text, shape="paths", roots=roots, tree=tree, pattern=roots[0] + suffix, splits=True)


def _is_quoted(part: Part) -> bool:
    return isinstance(part, (Arithmetic, ProcessSubstitution)) or part.is_quoted


def _has_unquoted_brace(part: Part) -> bool:
    return type(part) is Literal and not part.is_quoted and "{" in part.text


def _has_unquoted_glob(chunks: Sequence[Chunk]) -> bool:
    return any(not is_quoted and is_glob(text) for text, is_quoted in chunks)


def _expand_tilde(parts: Sequence[Part], is_assignment_value: bool) -> Sequence[Part]:
    first = parts[0] if parts else None
    if type(first) is not Literal or first.is_quoted or "~" not in first.text:
        return parts
    prefix, _, suffix = first.text.partition("~")
    if prefix and not (prefix.endswith("=") and prefix[:-1].isidentifier() and not is_assignment_value):
        return parts
    user, slash, path = suffix.partition("/")
    if not slash and len(parts) > 1 and ":" not in user:
        return parts
    name = {"": "HOME", "+": "PWD"}.get(user, f"~{user}")
    return [Literal(prefix, False), Parameter(name, True), Literal(slash + path, False), *parts[1:]]


def _split_opaque(value: Opaque) -> Opaque:
    """Approximate field splitting and globbing of an unquoted `value`, including its known text."""
    if value.shape == "choice":
        is_atomic = all(" " not in text and text.isprintable() and not is_glob(text) for text in value.candidate_values)
        return value if is_atomic else value.copy_with(shape="text", splits=True)
    if any(char in value.pattern for char in " \t\n\\"):
        return value.copy_with(shape="text", splits=True)
    return value if value.shape == "number" else value.copy_with(splits=True)


def _build_glob(chunks: Sequence[Chunk]) -> str:
    return "".join(
        text.pattern if type(text) is Opaque else escape_glob(text) if is_quoted else text for text, is_quoted in chunks
    )


def _join_chunks(chunks: Sequence[Chunk]) -> str:
    texts = [text for text, _ in chunks if text]
    if len(texts) == 1:
        return texts[0]
    opaques = [text for text in texts if type(text) is Opaque]
    if not opaques:
        return "".join(texts)
    first, index = opaques[0], [*map(type, texts)].index(Opaque)
    prefix, suffix = "".join(texts[:index]), "".join(texts[index + 1 :])
    shapes = {value.shape for value in opaques}
    has_glob = _has_unquoted_glob(chunks)
    is_exact = len(opaques) == 1 and not has_glob
    # If an opaque chunk is empty, the next chunk starts the word. Several numbers can split the text around them.
    has_dash = any(text.startswith("-") for text in texts[index + 1 : index + len(opaques) + 1])
    has_number_list = any(value.splits and value.shape == "number" for value in opaques)
    shape = "token"
    if "text" in shapes or (not prefix and (has_glob or has_dash)) or has_number_list:
        shape = "text"
    elif not has_glob and (shapes == {"number"} or (shapes == {"choice"} and is_exact)):
        shape = first.shape
    return Opaque.from_text(
        "".join(texts),
        shape=shape,
        prefix=prefix + first.prefix,
        pattern=_build_glob([chunk for chunk in chunks if chunk[0]]),
        splits=has_glob or any(value.splits for value in opaques),
        candidate_values=[prefix + candidate + suffix for candidate in first.candidate_values] if is_exact else (),
        sources=[*value.sources for value in opaques],
        variables=list(dict.fromkeys([*value.variables for value in opaques])),
    )
