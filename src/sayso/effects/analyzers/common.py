"""Operations on words, standard input and path sets that several analyzers share."""

lazy from collections.abc import Sequence

from sayso.model import Tree
from sayso.patterns import escape_glob, is_glob
from sayso.shell.values import Opaque, PipePath, is_known
lazy from sayso.effects.builder import InvocationBuilder


def get_known_prefix(word: str) -> str:
    """Return the longest prefix of `word` that is known statically."""
    return word.prefix if type(word) is Opaque else word


def get_substring_value(word: str, substring: str) -> str:
    """Return `substring` of `word`, as an opaque value unless it is within the known prefix."""
    return Opaque.from_text(substring) if type(word) is Opaque and substring not in word.prefix else substring


def claim_operands(builder: InvocationBuilder) -> list[str]:
    """Return the operands and clear `possible_paths`, for data that uses `rest...` only to end option parsing."""
    builder.invocation.possible_paths = ()
    return builder.operands


def concat_words(*words: str) -> str:
    """Concatenate `words`. The result is opaque if any of them is."""
    words = tuple(word for word in words if word or not is_known(word))
    opaque_words = [word for word in words if type(word) is Opaque]
    if len(words) == 1 or not opaque_words:
        return words[0] if len(words) == 1 else "".join(words)
    opaque_index = next(index for index, word in enumerate(words) if type(word) is Opaque)
    return Opaque.from_text(
        "".join(words),
        prefix="".join(words[:opaque_index]) + opaque_words[0].prefix,
        pattern="".join(word.pattern if type(word) is Opaque else escape_glob(word) for word in words),
        sources=[*word.sources for word in opaque_words],
        variables=[*word.variables for word in opaque_words],
    )


def replace_placeholder(word: str, placeholder: str, value: str) -> str:
    """Return `word` with `value` in place of each `placeholder`, like `xargs -I` and `find -exec`."""
    if not placeholder or placeholder not in word:
        return word
    if type(word) is Opaque:
        return Opaque.from_text(word, prefix=word.prefix.partition(placeholder)[0], variables=word.variables)
    return concat_words(*[fragment for text in word.split(placeholder) for fragment in (value, text)][1:])


def get_stream_content(builder: InvocationBuilder, file: str = "-") -> str | None:
    """Return the content of `file` if it is standard input or a process substitution, and None for a real file."""
    if type(file) is PipePath:
        return file.stream.value
    if file not in ("-", "/dev/stdin", "/dev/fd/0"):
        return None
    stdin = builder.invocation.stdin
    return stdin.value if stdin else Opaque("<input>")


def may_have_stdin(builder: InvocationBuilder) -> bool:
    """Return whether any data may arrive on standard input."""
    stdin = builder.invocation.stdin
    return stdin is not None and (not is_known(stdin.value) or bool(stdin.value))


def has_stdin(builder: InvocationBuilder) -> bool:
    """Return whether standard input is certainly a pipe, a file or a heredoc."""
    stdin = builder.invocation.stdin
    if stdin is None:
        return False
    if stdin.file:
        path = builder.resolve_path(stdin.file) or "/"
        return not stdin.file.startswith("/dev/") and not builder.workspace.is_dir(path)
    return bool(stdin.sources or (stdin.value and is_known(stdin.value)))


def output_input_lines(builder: InvocationBuilder) -> None:
    """Set the output to a subset of the lines on standard input."""
    value = get_stream_content(builder)
    if type(value) is Opaque:
        builder.output = value.copy_with(prefix="", pattern="*") if value.prefix or value.shape == "paths" else value


def create_path_set(
    builder: InvocationBuilder,
    roots: Sequence[str],
    tree: Tree,
    text: str = "",
    is_regular: bool = False,
    is_bare: bool = False,
) -> Opaque:
    """Return a value that names files of `tree` below `roots`. `Opaque` documents the two flags."""
    directories = [*(getattr(root, "roots", ()) or [builder.resolve_path(root)]) for root in roots]
    if None in directories:
        return Opaque(text)
    opaque_roots = [root for root in roots if type(root) is Opaque]
    is_regular = is_regular and not tree.follows_symlinks and all(root.is_regular_file for root in opaque_roots)
    is_bare = is_bare or any(root.is_bare_name for root in opaque_roots)
    return Opaque.from_text(
        text, shape="paths", roots=directories, tree=tree, is_regular_file=is_regular, is_bare_name=is_bare
    )


def mark_whole_directory(paths: Opaque) -> Opaque:
    """Return `paths` marked as covering every entry of their directory, like `*`."""
    return paths.copy_with(pattern=paths.roots[0].rstrip("/") + "/*") if paths.roots else paths


def split_glob(glob: str, exclude: Sequence[str] = ()) -> tuple[str, Tree]:
    """Return the base directory of `glob` and the tree that it matches, for a program that expands globs itself."""
    components = glob.split("/")
    index = next(index for index, component in enumerate(components) if is_glob(component))
    globs = ["/" + suffix for suffix in expand_braces("/".join(components[index:])) or ["**"]]
    tree = Tree(include=[*globs, *(suffix + "/**" for suffix in globs)], exclude=exclude)
    return "".join(component + "/" for component in components[:index]) or ".", tree


def filter_name_globs(globs: Sequence[str]) -> list[str]:
    """Return the `globs` that are known and match a base name, not a path."""
    return [glob for glob in globs if is_known(glob) and "/" not in glob]


def expand_braces(glob: str) -> list[str]:
    """Expand `*.{a,b}` to two globs. Return an empty list if `glob` is opaque or has several brace groups."""
    prefix, brace, rest = glob.partition("{")
    choices, _, suffix = rest.partition("}")
    if not is_known(glob) or "{" in rest:
        return []
    return [prefix + choice + suffix for choice in choices.split(",")] if brace else [glob]


def get_tree_unless_file(builder: InvocationBuilder, word: str, tree: Tree) -> Tree | None:
    """Return `tree`, or None if `word` is known to name an existing file that is not a directory."""
    path, workspace = builder.resolve_path(word), builder.workspace
    return None if path and not workspace.is_dir(path) and workspace.path_exists(path) else tree


def make_case_insensitive(glob: str) -> str:
    """Return a glob that matches at least what `glob` matches when case is ignored."""
    if "[" in glob or "\\" in glob:
        return "*"
    return "".join(f"[{char.lower()}{char.upper()}]" if char.isalpha() else char for char in glob)
