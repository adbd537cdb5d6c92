"""Formatters, fixers and converters: the files that they rewrite, so that Edit rules apply."""

from sayso.effects.analyzers.common import split_glob
from sayso.model import EffectKind, EffectOrigin, Tree
from sayso.patterns import is_glob
from sayso.shell.values import is_known
lazy from sayso.effects.builder import InvocationBuilder

_JS_EXTENSIONS = "js jsx mjs cjs ts tsx mts cts vue svelte astro"
_EXTENSIONS = {
    "black isort ruff yapf autopep8 autoflake uv hatch": "py pyi ipynb",
    "prettier oxfmt dprint deno": f"{_JS_EXTENSIONS} json jsonc json5 css scss less html md mdx yaml yml graphql",
    "biome": f"{_JS_EXTENSIONS} json jsonc css graphql",
    "eslint oxlint xo standard": _JS_EXTENSIONS,
    "stylelint": "css scss sass less",
    "markdownlint markdownlint-cli2": "md markdown",
    "go gofmt gofumpt goimports golangci-lint": "go",
    "cargo cross rustfmt": "rs",
    "rubocop standardrb": "rb rake gemspec",
    "php-cs-fixer pint phpcbf": "php",
    "clang-format clang-tidy": "c h cc cpp cxx hpp m mm proto",
    "swift swiftformat swiftlint": "swift",
    "terraform tofu terragrunt tflint": "tf tfvars hcl",
    "dart flutter": "dart",
    "dotnet": "cs vb",
    "ktlint": "kt kts",
    "mix": "ex exs heex",
    "shfmt": "sh bash",
    "stylua": "lua",
    "taplo": "toml",
    "zig": "zig zon",
}
# Without operands these filter standard input or do nothing. The others default to the working directory.
_STDIN_FILTERS = (
    "black isort yapf autopep8 autoflake prettier gofmt gofumpt goimports rustfmt clang-format shfmt mogrify"
)
_EXCLUDED_DIRECTORIES = (".git/", "node_modules/", ".venv/")
_CHECK_OPTIONS = ("--check", "--check-formatted", "--verify-no-changes", "--dry-run")


def analyze_formatter(builder: InvocationBuilder) -> None:
    """Add an edit of each operand. For a directory it is a guess: the tool's settings may exclude files."""
    if builder.has_option(*_CHECK_OPTIONS) or "--check" in builder.operands:
        return
    program = builder.program_name
    suffixes = next((suffixes for names, suffixes in _EXTENSIONS.items() if program in names.split()), "")
    tree = Tree(include=[f"*.{suffix}" for suffix in suffixes.split()], exclude=_EXCLUDED_DIRECTORIES, ignored=False)
    has_path_operand = False
    for word in builder.operands:
        path = builder.resolve_path(word.removesuffix("/...") if is_known(word) else word)
        if path and builder.workspace.is_dir(path):
            builder.add_path_effect(EffectKind.WRITE, path, "edit", tree, EffectOrigin.GUESS)
        elif path and is_glob(word) and not builder.workspace.path_exists(path):
            directory, matched_tree = split_glob(word, _EXCLUDED_DIRECTORIES)
            builder.add_path_effect(EffectKind.WRITE, directory, "edit", matched_tree, EffectOrigin.GUESS)
        elif "." in word or "/" in word or not is_known(word):
            builder.add_path_effect(EffectKind.WRITE, word, "edit", origin=EffectOrigin.INFERRED)
        else:
            continue  # a subcommand, as in `dprint fmt`
        has_path_operand = True
    if not has_path_operand and program not in _STDIN_FILTERS.split():
        builder.add_path_effect(EffectKind.WRITE, ".", "edit", tree, EffectOrigin.GUESS)


def analyze_converter(builder: InvocationBuilder) -> None:
    """Add a write of the last operand, which is the output file of ffmpeg and ImageMagick."""
    words = builder.operands
    if len(words) > 1 and "." in words[-1] and words[0] != "identify":
        builder.add_path_effect(EffectKind.WRITE, words[-1], origin=EffectOrigin.INFERRED)
