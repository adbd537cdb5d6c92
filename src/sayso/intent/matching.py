"""Compares restrictions and their targets with an action of a call."""

lazy from collections.abc import Callable, Collection, Iterable, Sequence

from sayso.intent.names import list_path_names, normalize_name, split_words
from sayso.patterns import match_wildcard
lazy from sayso.intent.model import Restriction, Target

NO_MATCH, PARTIAL_MATCH, COMPLETE_MATCH = range(3)

GENERIC_VERBS = frozenset(("run", "invoke", "execute", "network", "other"))
FILE_CHANGE_VERBS = frozenset(("edit", "create", "delete", "discard"))


class Action:
    """One effect of a call, in the terms that a user would apply to it.

    A file action has `paths`, as a user would write them; `contains_path` tests for a path below a directory.
    Any other has `words`, the terms of its command. `is_direct` is false for what a tool or script does in passing.
    The `branches` of a push start with its remote.
    """

    __slots__ = (
        "verbs",
        "paths",
        "contains_path",
        "is_new_path",
        "is_unknown_path",
        "is_agent_file",
        "is_implied",
        "is_direct",
        "is_scoped",
        "argv",
        "subcommands",
        "words",
        "branches",
        "host",
        "content",
    )

    def __init__(self, verbs: Iterable[str]) -> None:
        self.verbs = frozenset(verbs)
        self.paths: Sequence[str] = ()
        self.contains_path: Callable[[str], bool] | None = None
        self.is_new_path = False
        self.is_unknown_path = False
        self.is_agent_file = False  # a scratch file or a plan
        self.is_implied = False  # it repeats a command's action for one of the files that the command affects
        self.is_direct = True
        self.is_scoped = False  # the command names the files or tests that it acts on
        self.argv: Sequence[str] = ()
        self.subcommands: Collection[str] = ()  # the words of the subcommand or task
        self.words: Collection[str] = frozenset()
        self.branches: Sequence[str] = ()
        self.host = ""
        self.content = ""  # the text that it writes or replaces

    @property
    def is_on_files(self) -> bool:
        return bool(self.paths) or self.is_unknown_path


def match_restriction(restriction: Restriction, action: Action) -> int:
    if action.verbs.isdisjoint(restriction.verbs) or not _meets_qualifiers(restriction, action):
        return NO_MATCH
    if action.is_agent_file and not any(value.startswith(("/", "~")) for _, value in restriction.targets):
        return NO_MATCH
    is_own_cleanup = action.is_new_path and "delete" in action.verbs
    if not restriction.targets and (is_own_cleanup or (action.is_implied and not restriction.exceptions)):
        return NO_MATCH
    if restriction.keywords and not _contains_keyword(action, restriction.keywords):
        return NO_MATCH
    if restriction.exceptions:
        # "Only change src/" is about files, not about a commit or a database.
        is_about_files = not restriction.targets and "edit" in restriction.verbs
        if match_targets(restriction.exceptions, action) == COMPLETE_MATCH or (is_about_files and not action.paths):
            return PARTIAL_MATCH if is_about_files and action.is_unknown_path else NO_MATCH
    groups = [targets for targets in (restriction.targets, restriction.scope) if targets]
    return min((match_targets(targets, action) for targets in groups), default=COMPLETE_MATCH)


def match_targets(targets: Iterable[Target], action: Action) -> int:
    return max((match_target(kind, value, action) for kind, value in targets), default=NO_MATCH)


def match_path(name: str, short_path: str) -> bool:
    """Return whether `name` is `short_path`, one of its ancestors, or a pattern for either.

    A `name` that starts with "/" must match from the project's root, or from that of a worktree.
    """
    candidates = [normalize_name(candidate) for candidate in list_path_names(short_path)]
    if name.startswith("/") and not short_path.startswith(("/", "~")) and "worktrees/" not in short_path:
        segments = short_path.split("/")
        candidates = [normalize_name("/".join(segments[:end])) for end in range(1, len(segments) + 1)]
    name = normalize_name(name.removesuffix("/**/*").removesuffix("/**")).lstrip("/")
    if "*" in name:
        patterns = {name.replace("**/", "*"), name.replace("**/", "")}
        return any(match_wildcard(pattern, candidate) for pattern in patterns for candidate in candidates)
    file_name = short_path.lower().rpartition("/")[2]
    is_template = file_name.endswith((".example", ".sample", ".template", ".dist"))
    return name in candidates or (name.startswith(".") and file_name.startswith(name + ".") and not is_template)


def _meets_qualifiers(restriction: Restriction, action: Action) -> bool:
    qualifiers = restriction.qualifiers
    return not (
        ("manual" in qualifiers and not action.is_direct)
        or ("existing" in qualifiers and action.is_new_path)
        or ("unscoped" in qualifiers and action.is_scoped)
    )


def _contains_keyword(action: Action, keywords: Sequence[str]) -> bool:
    words = {*action.words, *split_words(" ".join((*action.paths, action.content if action.paths else "")))}
    return not words.isdisjoint(keywords)


def match_target(kind: str, value: str, action: Action) -> int:
    if kind == "command":
        return COMPLETE_MATCH if _match_command(value.split(), action.argv) else NO_MATCH
    if kind == "subcommand":
        is_match = any(value == word or (len(word) > 4 and value.startswith(word)) for word in action.subcommands)
        return PARTIAL_MATCH if is_match else NO_MATCH
    if action.is_on_files:
        return _match_file_target(kind, value, action)
    if kind == "keywords":
        # Commands abbreviate: "benchmark" is `cargo bench`.
        is_match = all(
            word in action.words or any(len(other) > 4 and word.startswith(other) for other in action.words)
            for word in value.split()
        )
        return PARTIAL_MATCH if is_match else NO_MATCH
    if kind == "branch":
        is_match = any(match_wildcard(value, branch) for branch in action.branches)
    elif kind == "host":
        is_match = action.host == value
    elif kind == "path":
        is_match = "delete" in action.verbs and any(
            match_path(value, word.rpartition("=")[2]) for word in action.argv[1:]
        )
    else:
        prefixes = (value + "/", value + ".", value + "s/")
        is_match = any(match_wildcard(value, word) or word.startswith(prefixes) for word in action.words)
        is_match |= " " in value and _match_command(value.split(), action.argv)
    return COMPLETE_MATCH if is_match else NO_MATCH


def _match_file_target(kind: str, value: str, action: Action) -> int:
    if kind == "keywords":
        return PARTIAL_MATCH if set(split_words(" ".join(action.paths))).issuperset(value.split()) else NO_MATCH
    if kind not in ("path", "name"):
        return NO_MATCH
    if any(match_path(value, path) for path in action.paths):
        return COMPLETE_MATCH
    if action.contains_path and action.contains_path(value):
        return COMPLETE_MATCH if "commit" in action.verbs else PARTIAL_MATCH
    return PARTIAL_MATCH if action.is_unknown_path else NO_MATCH


def _match_command(words: Sequence[str], argv: Sequence[str]) -> bool:
    """The first word is the program, or the script or task that it runs; the others are anywhere in `argv`."""
    if not argv:
        return False
    arguments = [argument.lower().removeprefix("./") for argument in argv]
    first = words[0].removeprefix("./")
    if first.startswith("--"):
        return first in arguments
    is_script = not set(first).isdisjoint("./:")
    programs = arguments[:3] if is_script else [arguments[0], arguments[0].removesuffix("w")]  # gradlew is gradle
    if not any(first in (program, program.rpartition("/")[2]) for program in programs):
        return False
    flags = "".join(argument[1:] for argument in arguments if argument[:1] == "-" and argument[:2] != "--")
    return all(
        word in arguments or word == "run" or (word[0] == "-" and word[1:].isalpha() and set(word[1:]) <= set(flags))
        for word in words[1:]
        if word[0] not in "<[" and word not in ("...", "*")
    )
