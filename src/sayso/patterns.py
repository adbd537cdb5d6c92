"""Wildcard and gitignore matching without exponential backtracking."""

lazy from collections.abc import Callable, Iterable, Sequence

type Predicate = Callable[[str], bool]

_POSIX_CLASSES: dict[str, Predicate] = {
    "alpha": str.isalpha,
    "digit": str.isdigit,
    "alnum": str.isalnum,
    "upper": str.isupper,
    "lower": str.islower,
    "space": str.isspace,
    "blank": " \t".__contains__,
    "xdigit": "0123456789abcdefABCDEF".__contains__,
    "punct": "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~".__contains__,
}


def match_literal_chunks(chunks: Sequence[str], text: str) -> bool:
    """Return whether `text` matches the wildcard pattern whose split at `*` is `chunks`."""
    if len(chunks) == 1:
        return text == chunks[0]
    index, end = len(chunks[0]), len(text) - len(chunks[-1])
    if index > end or not text.startswith(chunks[0]) or not text.endswith(chunks[-1]):
        return False
    for chunk in chunks[1:-1]:
        index = text.find(chunk, index, end)
        if index < 0:
            return False
        index += len(chunk)
    return True


def match_wildcard(pattern: str, text: str) -> bool:
    """Return whether `text` matches `pattern`, in which only `*` is special and matches any text."""
    return match_literal_chunks(pattern.split("*"), text)


def is_glob(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text or "\\" in text


def escape_glob(text: str) -> str:
    """Return the glob that matches only `text`."""
    return "".join("\\" + char if char in "*?[\\" else char for char in text) if is_glob(text) else text


def compile_name_glob(glob: str) -> Predicate:
    """Compile a glob for one path segment, with `*`, `?`, `[...]` and backslash escapes."""
    if not is_glob(glob):
        return glob.__eq__
    if "?" not in glob and "[" not in glob and "\\" not in glob:
        chunks = glob.split("*")
        return lambda name: match_literal_chunks(chunks, name)
    steps = _compile_steps(glob)
    return lambda name: _match_sequence(steps, name)


def _compile_steps(glob: str) -> list[Predicate | None]:
    steps: list[Predicate | None] = []
    index, last_bracket_index = 0, glob.rfind("]")
    while index < len(glob):
        char = glob[index]
        index += 1
        if char == "*":
            steps.append(None)
        elif char == "?":
            steps.append(bool)
        elif char == "[" and index < last_bracket_index and (character_class := _parse_character_class(glob, index)):
            predicate, index = character_class
            steps.append(predicate)
        else:
            if char == "\\" and index < len(glob):
                char = glob[index]
                index += 1
            steps.append(char.__eq__)
    return steps


def _parse_character_class(glob: str, index: int) -> tuple[Predicate, int] | None:
    is_negated = glob[index] in "!^"
    index = start = index + is_negated
    ranges: list[tuple[str, str]] = []
    posix_classes: list[Predicate] = []
    while index < len(glob) and (glob[index] != "]" or index == start):
        if glob.startswith("[:", index) and (end := glob.find(":]", index + 2, index + 10)) > 0:
            posix_classes.append(_POSIX_CLASSES.get(glob[index + 2 : end], bool))
            index = end + 2
            continue
        index += glob[index] == "\\"
        low = high = glob[index : index + 1]
        if glob.startswith("-", index + 1) and glob[index + 2 : index + 3] not in ("", "]"):
            index += 2 + (glob[index + 2] == "\\")
            high = max(low, glob[index : index + 1])
        ranges.append((low, high))
        index += 1
    if index >= len(glob):
        return None

    def is_member(char: str) -> bool:
        is_in_range = any(low <= char <= high for low, high in ranges)
        return is_negated != (is_in_range or any(predicate(char) for predicate in posix_classes))

    return is_member, index + 1


def _match_sequence(steps: Sequence[Predicate | None], items: Sequence[str]) -> bool:
    """Match one item per predicate and any number per None. Only the latest None needs backtracking."""
    step_index = item_index = 0
    resume_step = resume_item = -1
    step_count = len(steps)
    while item_index < len(items):
        if step_index < step_count:
            predicate = steps[step_index]
            if predicate is None:
                step_index += 1
                resume_step, resume_item = step_index, item_index
                continue
            if predicate(items[item_index]):
                step_index += 1
                item_index += 1
                continue
        if resume_step < 0:
            return False
        resume_item += 1
        step_index, item_index = resume_step, resume_item
    return all(predicate is None for predicate in steps[step_index:])


class PathGlob:
    """One gitignore pattern, without its `!`. It is matched against the segments of a path below its base."""

    __slots__ = ("is_directory_only", "_steps", "_basename_predicate")

    def __init__(self, pattern: str) -> None:
        names = [name for name in pattern.split("/") if name]
        self.is_directory_only = pattern.endswith("/") and bool(names)
        if names and "/" not in pattern.rstrip("/"):
            names.insert(0, "**")
        if names and names[-1] == "**":
            names.append("*")  # a final `**` matches the descendants, not the directory itself
        self._steps = [None if name == "**" else compile_name_glob(name) for name in names]
        self._basename_predicate = self._steps[-1] if names else None

    def matches_path(self, segments: Sequence[str], is_directory: bool = False) -> bool:
        """Return whether the pattern matches the path itself."""
        if self.is_directory_only and not is_directory:
            return False
        if self._basename_predicate and not (segments and self._basename_predicate(segments[-1])):
            return False
        return _match_sequence(self._steps, segments)

    def covers_path(self, segments: Sequence[str], is_directory: bool = False) -> bool:
        """Return whether the pattern matches the path or one of its ancestors."""
        suffix_steps: list[Predicate | None] = [bool, None] if self.is_directory_only and not is_directory else [None]
        return _match_sequence(self._steps + suffix_steps, segments)


class IgnoreList:
    """The lines of one ignore file. The last line that matches decides."""

    __slots__ = ("_patterns",)

    def __init__(self, lines: Iterable[str]) -> None:
        self._patterns: list[tuple[PathGlob, bool]] = []
        for line in lines:
            pattern = line if line.endswith("\\ ") else line.rstrip(" ")
            if pattern.strip("!/") and pattern[0] != "#":
                self._patterns.append((PathGlob(pattern.removeprefix("!")), pattern[0] != "!"))
        self._patterns.reverse()

    def is_ignored(self, segments: Sequence[str], is_directory: bool) -> bool | None:
        """Return True if the path is ignored, False if a `!` line includes it, and None if no line matches."""
        for glob, is_ignored in self._patterns:
            if glob.matches_path(segments, is_directory):
                return is_ignored
        return None
