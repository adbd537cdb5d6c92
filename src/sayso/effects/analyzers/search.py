"""Search tools: which operand is the pattern, and which files a recursive search opens."""

lazy from collections.abc import Sequence

from sayso.effects.analyzers import common
from sayso.model import WHOLE_TREE, EffectKind, Tree
from sayso.shell.values import Opaque, is_known
lazy from sayso.effects.analyzers.literals import add_required_literals
lazy from sayso.effects.builder import InvocationBuilder

_LINE_FILTER_OPTIONS = frozenset(("-v", "-i", "-E", "-F", "-P", "-G", "-e", "-w", "-x", "-m", "-s", "-S", "-a"))
_GLOBS_BY_FILE_TYPE = {
    "py python": "*.py *.pyi",
    "js": "*.js *.jsx *.cjs *.mjs *.vue",
    "ts typescript": "*.ts *.tsx *.cts *.mts",
    "go": "*.go",
    "rust": "*.rs",
    "java": "*.java *.jsp *.jspx *.properties",
    "kotlin": "*.kt *.kts",
    "swift": "*.swift",
    "c": "*.[chH] *.[chH].in *.cats",
    "cpp": "*.[ChH] *.cc *.[ch]pp *.[ch]xx *.hh *.inl *.in",
    "cs csharp": "*.cs",
    "css": "*.css *.scss",
    "html": "*.htm *.html *.ejs",
    "json": "*.json *.sarif composer.lock",
    "yaml": "*.yaml *.yml",
    "toml": "*.toml Cargo.lock",
    "md markdown": "*.md *.markdown *.mdown *.mdwn *.mdx *.mkd *.mkdn",
    "php": "*.php *.php[3-8] *.pht *.phtml",
    "sql": "*.sql *.psql",
}


def _extract_file_operands(builder: InvocationBuilder, has_no_pattern_operand: bool = False) -> list[str]:
    """Return the file operands, and mark the pattern operand as text."""
    words = builder.operands
    if has_no_pattern_operand or not words:
        return words
    builder.apply_role("text", words[0])
    if type(words[0]) is Opaque and words[0].splits and words[0].shape != "number":
        return words  # after word splitting, the pattern's other words are files
    return words[1:]


def _set_output(builder: InvocationBuilder, files: Sequence[str], tree: Tree) -> None:
    if builder.has_option("--files-with-matches", "--files-without-match", "--files"):
        if files and not builder.has_option("--count", "--json", "--stats"):
            # Search tools skip symlinks by default, but `ag -g` and `ack -f` list them.
            is_regular = not builder.has_option("-g", "-f") or builder.invocation.command not in ("ag", "ack")
            builder.output = common.create_path_set(builder, files, tree, is_regular=is_regular, is_bare=files == ["."])
            add_required_literals(builder)
    elif not files and builder.arguments.options.keys() <= _LINE_FILTER_OPTIONS:
        common.output_input_lines(builder)
    elif _is_single_count_output(builder, files):
        builder.output = Opaque.from_text("", shape="number")


def _is_single_count_output(builder: InvocationBuilder, files: Sequence[str]) -> bool:
    """Return whether the output is one count. With several files, `-r` or `-H`, grep prefixes file names."""
    if not builder.has_option("--count") or builder.has_option("--with-filename"):
        return False
    if len(files) != 1 or builder.invocation.command != "grep" or builder.arguments.unknown_operations:
        return not files
    return all(type(word) is str for word in builder.invocation.argv) and not builder.has_option("-r", "-R", "-d")


def analyze_grep(builder: InvocationBuilder) -> None:
    files = _extract_file_operands(builder, builder.has_option("-e", "-f"))
    is_recursive = builder.has_option("-r", "-R") or builder.invocation.command == "rgrep"
    if not is_recursive and all(action in ("read", "skip") for action in builder.get_option_values("-d")):
        for file in files:
            builder.apply_role("read", file)
        input_tree = files[0].tree if len(files) == 1 and type(files[0]) is Opaque else None
        _set_output(builder, files, input_tree or WHOLE_TREE)
        return
    files = files or ["."]
    tree = _build_grep_tree(builder)
    for file in files:
        if file != "-":
            builder.add_path_effect(EffectKind.READ, file, tree=common.get_tree_unless_file(builder, file, tree))
    _set_output(builder, files, tree)


def _build_grep_tree(builder: InvocationBuilder) -> Tree:
    include, exclude = builder.get_option_values("--include"), builder.get_option_values("--exclude")
    # With both options the last match applies, and a file that matches neither is searched if --exclude is first.
    filter_options = [name for name in builder.arguments.options if name in ("--include", "--exclude")]
    if filter_options[:1] == ["--exclude"] or not all(is_known(glob) and "/" not in glob for glob in include):
        include = []
    file_globs = [] if builder.has_option("--include") else common.filter_name_globs(exclude)
    directory_globs = [glob.rstrip("/") for glob in builder.get_option_values("--exclude-dir") if is_known(glob)]
    pruned_globs = [f"{glob}/" for glob in directory_globs if glob and "/" not in glob]
    follows_symlinks = builder.has_option("-R", "-S")
    return Tree(include=include, exclude=pruned_globs, exclude_files=file_globs, follows_symlinks=follows_symlinks)


def _count_unrestricted_flags(builder: InvocationBuilder) -> int:
    if not builder.has_option("-u"):
        return 0
    options = [word for word in builder.invocation.argv if word.startswith("-")]
    return sum(word == "--unrestricted" if word.startswith("--") else word.count("u") for word in options)


def analyze_rg(builder: InvocationBuilder) -> None:
    if builder.has_option("--type-list", "--version", "--help", "--pcre2-version"):
        return
    is_listing = builder.has_option("--files")
    files = _extract_file_operands(builder, is_listing or builder.has_option("-e", "-f"))
    if not files and (is_listing or "-" in builder.get_option_values("-f") or not common.has_stdin(builder)):
        files = ["."]
    tree = _build_rg_tree(builder, is_anchored=files == ["."]) if files else WHOLE_TREE
    for file in files:
        if is_listing:
            builder.add_path_effect(EffectKind.LIST, file)
        elif file != "-":
            builder.add_path_effect(EffectKind.READ, file, tree=common.get_tree_unless_file(builder, file, tree))
    _set_output(builder, files, tree)


def _build_rg_tree(builder: InvocationBuilder, is_anchored: bool) -> Tree:
    unrestricted_level = _count_unrestricted_flags(builder)
    has_hidden = unrestricted_level > 1 or builder.has_option("--hidden", "--ignore-file")
    has_ignore_option = any(name.startswith(("--no-ignore", "--ignore-file")) for name in builder.arguments.options)
    has_ignored = unrestricted_level > 0 or has_ignore_option
    include: list[str] = []
    exclude: list[str] = []
    follows_symlinks = builder.has_option("-L")
    rules = [(glob, builder.has_option("--glob-case-insensitive")) for glob in builder.get_option_values("-g")]
    for glob, ignores_case in rules + [(glob, True) for glob in builder.get_option_values("--iglob")]:
        if is_known(glob) and glob.startswith("!"):
            # rg anchors a glob with a slash at the working directory, but `Tree` anchors it at the search root.
            exclude += [variant for variant in common.expand_braces(glob[1:]) if is_anchored or _is_unanchored(variant)]
            continue
        exclude.clear()  # a later glob takes precedence
        for variant in common.expand_braces(glob) or ["*"]:
            base_name = variant.rpartition("/")[2].replace("**", "*") or "*"
            name = variant if is_anchored or _is_unanchored(variant) else base_name
            include.append(common.make_case_insensitive(name) if ignores_case else name)
    for file_type in builder.get_option_values("-t"):
        globs = next((globs for names, globs in _GLOBS_BY_FILE_TYPE.items() if file_type in names.split()), "")
        if not globs or builder.has_option("--type-add"):
            return Tree(exclude=exclude, ignored=has_ignored or bool(include), follows_symlinks=follows_symlinks)
        include += globs.split()
    return Tree(
        include=include, exclude=exclude, hidden=has_hidden, ignored=has_ignored, follows_symlinks=follows_symlinks
    )


def _is_unanchored(glob: str) -> bool:
    return glob.startswith("**/") or "/" not in glob.rstrip("/")


def analyze_ag(builder: InvocationBuilder) -> None:
    """Analyze ag or ack. Their filters only narrow the search, and ack opens hidden and ignored files."""
    files = _extract_file_operands(builder, builder.has_option("-g", "-f", "--match"))
    files = files or ([] if common.has_stdin(builder) else ["."])
    is_unrestricted = builder.invocation.command == "ack" or builder.has_option("-u")
    includes_hidden = is_unrestricted or builder.has_option("--hidden")
    includes_ignored = is_unrestricted or builder.has_option("-U", "-a", "-t")
    tree = Tree(hidden=includes_hidden, ignored=includes_ignored, follows_symlinks=builder.has_option("--follow"))
    for file in files:
        builder.add_path_effect(EffectKind.READ, file, tree=common.get_tree_unless_file(builder, file, tree))
    _set_output(builder, files, tree)


def analyze_fd(builder: InvocationBuilder) -> None:
    # The options end at -x or -X, whose value is the program; the operands from there on are its arguments.
    words, argv = builder.operands, builder.invocation.argv
    program = builder.get_option_values("-x", "-X")
    program_index = next((index for index, word in enumerate(argv) if program and word is program[0]), len(argv))
    operand_count = len(words) - len(argv[program_index + 1 :])
    command, builder.operands = [*program, *words[operand_count:]], words[:operand_count]
    roots = [*_extract_file_operands(builder), *builder.get_option_values("--search-path")] or ["."]
    for root in roots:
        builder.add_path_effect(EffectKind.LIST, root)
    extensions = builder.get_option_values("-e")
    globs = [common.make_case_insensitive("*." + name.lstrip(".")) for name in extensions]
    tree = Tree(
        include=globs if all(map(is_known, extensions)) else (),
        hidden=builder.has_option("-u", "-H"),
        ignored=builder.has_option("-u", "-I", "--no-ignore-vcs", "--no-ignore-parent"),
        follows_symlinks=builder.has_option("-L"),
    )
    is_regular = bool(builder.get_option_values("-t")) and set(builder.get_option_values("-t")) <= {"f", "file"}
    is_bare = not program or builder.has_option("--strip-cwd-prefix")
    paths = common.create_path_set(builder, roots, tree, "{}", is_regular, is_bare and roots == ["."])
    if not program:
        builder.output = None if builder.has_option("-l", "--format") else paths
        return
    if program_index == len(argv) or ";" in command:
        # The program is attached to its option, or more of fd's options follow the `;`.
        builder.add_operation("unreadable.command", command[0])
    child_argv = [common.replace_placeholder(word, "{}", paths) for word in command]
    for placeholder in ("{/}", "{//}", "{.}", "{/.}"):
        child_argv = [common.replace_placeholder(word, placeholder, Opaque(placeholder)) for word in child_argv]
    has_placeholder = any("{" in word for word in command)
    builder.run_command(child_argv if has_placeholder else [*command, paths], stdin=False)
    builder.output = None
