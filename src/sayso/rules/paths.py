"""Path patterns: a base directory, and below it case-insensitive gitignore semantics."""

import os
lazy from collections.abc import Iterable, Sequence

from sayso.patterns import PathGlob, is_glob
from sayso.workspace import is_within
lazy from sayso.model import Rule
lazy from sayso.rules.grammar import Anchors


def list_anchored_patterns(rule: Rule, anchors: Anchors) -> list[tuple[str, str]]:
    """Return each base directory of `rule` with the gitignore pattern that applies below it."""
    is_restriction = not rule.is_allow
    if rule.specifier is None:
        return [("/", "**")]
    pattern = rule.specifier.removeprefix("!") if is_restriction else rule.specifier
    if is_restriction:
        pattern = normalize_pattern(pattern)
    if pattern.startswith("//"):
        anchored_patterns = [("/", pattern[1:])]
    elif pattern == "~" or pattern.startswith("~/"):
        anchored_patterns = [(anchors.home, pattern[1:])]
    elif pattern.startswith("/"):
        anchored_patterns = [(rule.source.anchor, pattern)]
        if is_restriction and _may_be_absolute(pattern, rule, anchors):
            anchored_patterns.append(("/", pattern))
    elif pattern.startswith("../"):
        parent_count = len(pattern.split("../")) - 1
        base = os.path.normpath(anchors.project + "/.." * parent_count)
        anchored_patterns = [(base, "/" + pattern.rpartition("../")[2])] if is_restriction else []
    else:
        pattern = "**" if pattern in (".", "./") else pattern.removeprefix("./")
        directory, _, rest = pattern.partition("/")
        if is_restriction and rest == "**" and directory != "**":
            pattern = "**/" + pattern
        source_roots = [rule.source.anchor] if rule.source.layer in ("project", "local") else []
        directories = [*anchors.directories, *source_roots] if is_restriction else [anchors.project]
        anchored_patterns = [(directory, pattern) for directory in dict.fromkeys(directories)]
    if is_restriction:
        return [(base, choice) for base, pattern in anchored_patterns for choice in expand_braces(pattern)]
    return anchored_patterns


def normalize_pattern(pattern: str) -> str:
    """Translate shell quoting, `$HOME`, Windows separators and a Bash-style `:*` in a deny or ask pattern."""
    if pattern[:1] in ("'", '"') and pattern.endswith(pattern[0]):
        pattern = pattern[1:-1]
    pattern = pattern.replace("${HOME}", "~").replace("$HOME", "~").replace(" /", "/").replace("/ ", "/")
    if pattern.endswith(":*"):
        pattern = pattern[:-2] + "*"
    if "\\" in pattern and "/" not in pattern and not any("\\" + char in pattern for char in "?[]! #"):
        pattern = pattern.replace("\\", "/")
    return pattern


def _may_be_absolute(pattern: str, rule: Rule, anchors: Anchors) -> bool:
    """`/etc/**` may be absolute. `/app/**` is not, in a project below /app that has an `app` directory."""
    top_directory = "/" + pattern.split("/")[1]
    is_ambiguous = is_within(anchors.project, top_directory) and os.path.lexists(rule.source.anchor + top_directory)
    return top_directory != "/" and not is_glob(top_directory) and not is_ambiguous


def expand_braces(pattern: str) -> list[str]:
    patterns = [pattern]
    for text in patterns:
        prefix, _, rest = text.partition("{")
        alternatives, closing, suffix = rest.partition("}")
        if closing and "," in alternatives and len(patterns) < 100:
            patterns += (prefix + choice + suffix for choice in alternatives.split(","))
    return patterns


def _get_index_key(specifier: str) -> str:
    """Return a segment or `*.extension` that every matching path contains, or "" if there is none."""
    for segment in reversed(specifier.lower().split("/")):
        if segment.strip(".~") and not is_glob(segment) and not any(char in segment for char in "{}$!"):
            return segment
        extension = segment.rpartition(".")[2]
        if "." in segment and extension.isalnum() and "[" not in segment and "{" not in segment:
            return "*." + extension
    return ""


class PathRules:
    """The path rules of one tool: either its allow rules, or its deny and ask rules."""

    __slots__ = ("_rules", "_anchors", "_rules_by_key", "_exceptions", "_globs_by_rule", "_prefix_sets", "_fragments")

    def __init__(self, rules: Iterable[Rule], anchors: Anchors) -> None:
        self._rules: list[Rule] = []
        self._anchors = anchors
        self._rules_by_key: dict[str, list[Rule]] = {}
        self._exceptions: list[Rule] = []
        self._globs_by_rule: dict[Rule, list[tuple[str, PathGlob]]] = {}
        self._prefix_sets: tuple[set[str], set[str]] | None = None
        self._fragments: set[bytes] | None = None
        for rule in rules:
            specifier = rule.specifier or ""
            if specifier.startswith("!") and not rule.is_allow:
                self._exceptions.append(rule)
            else:
                self._rules.append(rule)
                key = _get_index_key(specifier if rule.is_allow else normalize_pattern(specifier))
                self._rules_by_key.setdefault(key, []).append(rule)

    def __bool__(self) -> bool:
        return bool(self._rules)

    def find_candidate_rules(self, path: str) -> list[Rule]:
        """Return the rules whose index key occurs in `path`."""
        rules_by_key = self._rules_by_key
        candidates = list(rules_by_key.get("", ()))
        for segment in path.lower().split("/"):
            if segment and segment in rules_by_key:
                candidates += rules_by_key[segment]
            if "." in segment:
                candidates += rules_by_key.get("*." + segment.rpartition(".")[2], ())
        return candidates

    def find_matching_rules(self, path: str, is_directory: bool = False) -> list[Rule]:
        return [
            rule
            for rule in dict.fromkeys(self.find_candidate_rules(path))
            if self._covers_path(rule, path, is_directory) and not self._is_excepted(rule, path, is_directory)
        ]

    def may_match_below(self, directory: str) -> bool:
        if self._prefix_sets is None:
            patterns = [*list_anchored_patterns(rule, self._anchors) for rule in self._rules]
            prefixes = {_get_literal_prefix(base, pattern).lower() for base, pattern in patterns}
            self._prefix_sets = prefixes, {*_list_path_prefixes(prefix) for prefix in prefixes}
        prefixes, ancestors = self._prefix_sets
        directory = directory.lower().rstrip("/")
        return directory in ancestors or not prefixes.isdisjoint(_list_path_prefixes(directory))

    def may_match_names(self, globs: Sequence[str]) -> bool:
        """Return False if `globs` select only extensions, and every rule in the workspace is for another one."""
        extensions = tuple(glob[1:].lower() for glob in globs)
        if not all(glob.startswith("*.") and glob[2:].isalnum() for glob in globs):
            return True
        for rule in self._rules:
            for base, pattern in list_anchored_patterns(rule, self._anchors):
                prefix, name = _get_literal_prefix(base, pattern) or "/", pattern.lower().rpartition("/")[2]
                is_in_workspace = any(
                    is_within(prefix, root) or is_within(root, prefix) for root in self._anchors.directories
                )
                stem, _, extension = name.rpartition(".")
                is_file = name.startswith(".env") or (stem and extension.isalnum())
                if is_in_workspace and (not is_file or name.endswith(extensions)):
                    return True
        return False

    def list_required_fragments(self) -> set[bytes]:
        """Return byte strings of which a matching path, NUL-terminated and ASCII-lowercased, contains one."""
        if self._fragments is None:
            names = {key.lstrip("*") for key in self._rules_by_key if key}
            fragments = {name + end if name.isascii() else "" for name in names for end in "/\0"}
            for rule in self._rules_by_key.get("", ()):
                name = (rule.specifier or "").lower().rstrip("/*").rpartition("/")[2].strip("*")
                fragments.add(name if name.isascii() and name.replace(".", "").replace("_", "").isalnum() else "")
            self._fragments = {fragment.encode() for fragment in fragments}
        return self._fragments

    def _is_excepted(self, rule: Rule, path: str, is_directory: bool) -> bool:
        return any(
            (exception.source, exception.verdict) == (rule.source, rule.verdict)
            and exception.index > rule.index
            and not (rule.specifier or "/").startswith(("/", "~"))
            and self._covers_path(exception, path, is_directory)
            for exception in self._exceptions
        )

    def _covers_path(self, rule: Rule, path: str, is_directory: bool) -> bool:
        globs = self._globs_by_rule.get(rule)
        if globs is None:
            patterns = list_anchored_patterns(rule, self._anchors)
            globs = self._globs_by_rule[rule] = [(base, _compile_path_glob(pattern)) for base, pattern in patterns]
        lower_path = path.lower()
        for base, glob in globs:
            if is_within(path, base) if rule.is_allow else is_within(lower_path, base.lower()):
                relative_path = lower_path[len(base.lower()) :].strip("/")
                segments = relative_path.split("/") if relative_path else []
                is_exact_path = rule.tool == "Cd" and not (rule.specifier or "/**").endswith("/**")
                if glob.matches_path(segments, True) if is_exact_path else glob.covers_path(segments, is_directory):
                    return True
        return False


def _compile_path_glob(pattern: str) -> PathGlob:
    # `secrets/**` also matches listing or removing the directory itself.
    return PathGlob(f"/{pattern[:-2]}".lower() if pattern.endswith("/**") else pattern.lower() or "/")


def _get_literal_prefix(base: str, pattern: str) -> str:
    prefix = base.rstrip("/")
    if "/" in pattern.rstrip("/"):
        for segment in filter(None, pattern.split("/")):
            if is_glob(segment):
                break
            prefix += "/" + segment
    return prefix


def _list_path_prefixes(path: str) -> list[str]:
    """Return `path` and its ancestors. The root is the empty string."""
    return [path[:index] for index, char in enumerate(path + "/") if char == "/"]
