"""find's expression: the files that each action applies to, and its effects on them."""

lazy from itertools import pairwise

from sayso import limits
from sayso.effects.analyzers import common
from sayso.model import WHOLE_TREE, EffectKind, Tree
from sayso.patterns import is_glob
from sayso.shell.values import Opaque, is_known
lazy from sayso.effects.builder import InvocationBuilder

_LEADING_OPTIONS = ("-H", "-L", "-P", "-E", "-X", "-d", "-s", "-x", "-O0", "-O1", "-O2", "-O3", "--")
_NEUTRAL_PRIMARIES = frozenset(
    "-depth -d -xdev -mount -follow -daystart -noleaf -warn -nowarn -ignore_readdir_race "  # noqa: SIM905
    "-noignore_readdir_race -true -prune -quit -help --help -version --version".split()
)
_TESTS = ("-empty", "-false", "-readable", "-writable", "-executable", "-nouser", "-nogroup", "-acl", "-xattr")
_TESTS_WITH_VALUE = frozenset(
    "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -type -xtype -size "  # noqa: SIM905
    "-perm -user -group -uid -gid -links -inum -fstype -mtime -atime -ctime -Btime -mmin -amin -cmin -Bmin -used "
    "-newer -anewer -cnewer -mnewer -samefile -context -flags -xattrname".split()
)
_WRITE_ACTION_ARITY = frozendict({"-fprint": 1, "-fprint0": 1, "-fls": 1, "-fprintf": 2})


class _FileFilter:
    """The constraints that a file satisfies at one point of the expression."""

    __slots__ = ("names", "excluded_directories", "excluded_files", "is_selective", "is_regular", "is_dataless")

    def __init__(self) -> None:
        self.names: tuple[str, ...] = ()  # globs, of which its name matches one
        self.excluded_directories: frozenset[str] = frozenset()  # directories that do not contain it
        self.excluded_files: frozenset[str] = frozenset()  # globs that its path does not match
        self.is_selective = False  # a test selects a few files, as opposed to excluding a few
        self.is_regular = False
        self.is_dataless = False  # it is empty or a directory; -delete skips non-empty directories

    def copy_with(self, **changes: object) -> _FileFilter:
        result = _FileFilter()
        for name in self.__slots__:
            setattr(result, name, changes.get(name, getattr(self, name)))
        return result


_UNFILTERED = _FileFilter()


def analyze_find(builder: InvocationBuilder) -> None:
    _ExpressionAnalyzer(builder).analyze_expression()


class _ExpressionAnalyzer:
    __slots__ = ("builder", "words", "index", "roots", "follows_symlinks", "depth", "print_filters", "has_other_output")

    def __init__(self, builder: InvocationBuilder) -> None:
        self.builder = builder
        self.words = words = builder.operands
        index = 0
        while index < len(words) and words[index] in _LEADING_OPTIONS:
            index += 1
        start = index
        while index < len(words) and not words[index].startswith("-") and words[index] not in ("(", "!"):
            index += 1
        self.index = index
        self.roots = words[start:index] or ["."]
        self.follows_symlinks = "-L" in words[:start] or "-follow" in words
        depths = [value for option, value in pairwise(words[index:]) if option == "-maxdepth"]
        has_valid_depth = len(depths) == 1 and depths[0].isdecimal() and len(depths[0]) < 9
        is_depth_leading = has_valid_depth and words[index] == "-maxdepth"
        # A matched directory includes its contents at any depth, so -maxdepth bounds only a search for files.
        matches_only_files = "-type" in words and not {"!", "-!", "-not", "-o", "-or", ",", "d"}.intersection(words)
        self.depth = int(depths[0]) if is_depth_leading and matches_only_files else None
        self.print_filters: list[_FileFilter] = []
        self.has_other_output = False

    def analyze_expression(self) -> None:
        builder = self.builder
        for root in self.roots:
            if type(root) is Opaque and root.may_be_option():
                builder.add_operation("unknown.value", root)
            builder.add_path_effect(EffectKind.LIST, root)
        matched = self._parse_alternatives(_UNFILTERED, 0)
        while self.index < len(self.words):  # an unmatched `)`, which find rejects
            self.index += 1
            matched = _merge_filters([matched, self._parse_alternatives(_UNFILTERED, 0)])
        printed_filter = _merge_filters(self.print_filters or [matched])
        builder.output = None if self.has_other_output else self._create_path_set(printed_filter)

    def _peek_word(self) -> str:
        return self.words[self.index] if self.index < len(self.words) else ")"

    def _consume_word(self) -> str:
        word = self.words[self.index] if self.index < len(self.words) else ""
        self.index += 1
        if type(word) is Opaque and word.splits and word.shape == "text":
            self.builder.add_operation("unknown.value", word)
        return word

    def _parse_alternatives(self, initial: _FileFilter, nesting_depth: int) -> _FileFilter:
        if nesting_depth > limits.MAX_NESTING_DEPTH:
            raise limits.LimitError(f"its find expression is nested more than {limits.MAX_NESTING_DEPTH} deep")
        branches, current = [], initial
        while (word := self._peek_word()) != ")":
            if word in ("-o", "-or", ","):
                self.index += 1
                branches.append(current)
                current = initial
            else:
                current = self._parse_term(current, nesting_depth)
        return _merge_filters([*branches, current])

    def _parse_term(self, current: _FileFilter, nesting_depth: int) -> _FileFilter:
        is_negated = False
        while (word := self._consume_word()) in ("!", "-!", "-not"):
            is_negated = not is_negated
        if is_negated and is_known(self._peek_word()):
            current = self._add_exclusion(word, self._peek_word(), current)
        if word == "(":
            result = self._parse_alternatives(current, nesting_depth + 1)
            self.index += 1
        else:
            result = self._parse_primary(word, current)
        # A negated test still matches nearly every file.
        return current if is_negated else result

    def _add_exclusion(self, test: str, glob: str, current: _FileFilter) -> _FileFilter:
        """Return `current` with the exclusion that `-not TEST GLOB` implies, if a glob can express it."""
        if test in ("-name", "-iname") and glob and "/" not in glob and "[" not in glob and "\\" not in glob:
            name_glob = glob if test == "-name" else common.make_case_insensitive(glob)
            return current.copy_with(excluded_files=current.excluded_files | {name_glob})
        first_component, _, relative_glob = glob.partition("/")
        starts_at_root = first_component == "*" or [first_component] == self.roots
        if test not in ("-path", "-wholename") or not relative_glob or not starts_at_root:
            return current
        path_glob = ("**/" if first_component == "*" else "/") + relative_glob
        if relative_glob.endswith("/*") and not is_glob(relative_glob[:-2]):
            return current.copy_with(excluded_directories=current.excluded_directories | {path_glob[:-1]})
        # In -path, `*` also matches slashes.
        globs = {path_glob, f"{path_glob}/**"} if relative_glob.endswith("*") else {path_glob}
        return current.copy_with(excluded_files=current.excluded_files | globs)

    def _parse_primary(self, word: str, current: _FileFilter) -> _FileFilter:
        builder = self.builder
        if not is_known(word):
            builder.add_operation("unknown.value", word)
        elif word in _TESTS_WITH_VALUE or (word.startswith("-newer") and len(word) == 8):
            value = self._consume_word()
            builder.apply_role("text", value)
            if word == "-type":
                is_regular = current.is_regular or (value == "f" and not self.follows_symlinks)
                return current.copy_with(is_regular=is_regular, is_dataless=current.is_dataless or value == "d")
            if not value.strip("*"):
                return current
            if word in ("-name", "-iname") and is_known(value) and not current.names:
                name_glob = value if word == "-name" else common.make_case_insensitive(value)
                return current.copy_with(names=(name_glob,), is_selective=True)
            suffix = value.rpartition("*")[2]
            if word in ("-path", "-wholename") and is_known(value) and suffix[:1] == "." and suffix[1:].isalnum():
                return current.copy_with(names=current.names or ("*" + suffix,), is_selective=True)
            return current.copy_with(is_selective=True)
        elif word in _TESTS:
            return current.copy_with(is_selective=True, is_dataless=current.is_dataless or word == "-empty")
        elif word in ("-maxdepth", "-mindepth", "-regextype"):
            self._consume_word()
        elif word in ("-print", "-print0"):
            self.print_filters.append(current)
        elif word not in _NEUTRAL_PRIMARIES and word not in ("-a", "-and", ""):
            self.has_other_output = True
            self._parse_action(word, current)
        return current

    def _parse_action(self, word: str, current: _FileFilter) -> None:
        builder = self.builder
        if word == "-delete":
            tree = self._build_tree(current) if current.is_selective or current.excluded_directories else WHOLE_TREE
            tree = Tree(exclude=["*"]) if current.is_dataless else tree
            for root in self.roots:
                builder.add_path_effect(EffectKind.DELETE, root, tree=tree, is_selection=current.is_dataless)
        elif word in ("-exec", "-execdir", "-ok", "-okdir"):
            self._parse_exec(current, changes_directory=word.endswith("dir"))
        elif word in _WRITE_ACTION_ARITY:
            values = [self._consume_word() for _ in range(_WRITE_ACTION_ARITY[word])]
            builder.add_path_effect(EffectKind.WRITE, values[0])
        elif word == "-printf":
            builder.apply_role("text", self._consume_word())
        elif word == "-files0-from":
            builder.apply_role("read", self._consume_word())
            self.roots = [Opaque("{}")]
            builder.add_path_effect(EffectKind.LIST, self.roots[0])
        elif word.startswith("-") and word != "-ls":
            builder.add_operation("unknown.option", word)
        elif word != "-ls":
            # An extra word from an expanded glob, as in `-name *.py`. find rejects it and has no effect.
            builder.add_path_effect(EffectKind.LIST, word)

    def _parse_exec(self, current: _FileFilter, changes_directory: bool) -> None:
        builder = self.builder
        command: list[str] = []
        while self.index < len(self.words):
            word = self._consume_word()
            if word == ";" or (word == "+" and command[-1:] == ["{}"]):
                break
            if type(word) is Opaque and word.shape == "text" and not word.prefix:
                builder.add_operation("unknown.value", word)  # it may be the `;`
            command.append(word)
        paths = self._create_path_set(current, "{}")
        paths.splits = self.words[self.index - 1] == "+"
        paths.sources = [builder.invocation]
        cwds = builder.cwds
        builder.cwds = (None,) if changes_directory else cwds
        builder.run_command([common.replace_placeholder(word, "{}", paths) for word in command])
        builder.cwds = cwds

    def _create_path_set(self, matched: _FileFilter, text: str = "") -> Opaque:
        tree = self._build_tree(matched)
        paths = common.create_path_set(self.builder, self.roots, tree, text, matched.is_regular)
        matches_nearly_all = tree.exclude_files and not (matched.is_selective or matched.excluded_directories)
        return common.mark_whole_directory(paths) if matches_nearly_all else paths

    def _build_tree(self, matched: _FileFilter) -> Tree:
        # A matched directory includes its excluded files, so exclusions apply only to a search for regular files.
        can_exclude = matched.is_regular and (matched.is_selective or len(self.roots) == 1)
        excluded_files = sorted(matched.excluded_files) if can_exclude else []
        if not (matched.is_selective or matched.excluded_directories or excluded_files or self.follows_symlinks):
            return WHOLE_TREE
        return Tree(
            include=[*matched.names, *(f"**/{name}/**" for name in matched.names)],
            exclude=sorted(matched.excluded_directories),
            exclude_files=excluded_files,
            follows_symlinks=self.follows_symlinks,
            depth=self.depth,
        )


def _merge_filters(filters: list[_FileFilter]) -> _FileFilter:
    first = filters[0]
    if len(filters) == 1:
        return first
    names = tuple(dict.fromkeys(*branch.names for branch in filters))
    return first.copy_with(
        names=names if all(branch.names for branch in filters) else (),
        excluded_directories=frozenset.intersection(*(branch.excluded_directories for branch in filters)),
        excluded_files=frozenset.intersection(*(branch.excluded_files for branch in filters)),
        is_selective=all(branch.is_selective for branch in filters),
        is_dataless=all(branch.is_dataless for branch in filters),
        is_regular=all(branch.is_regular for branch in filters),
    )
