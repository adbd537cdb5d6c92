"""Read-only programs whose arguments roles alone cannot describe."""

from itertools import pairwise

from sayso.effects.analyzers.common import get_known_prefix
from sayso.model import EffectKind
from sayso.shell.values import Opaque, is_known
lazy from sayso.effects.builder import InvocationBuilder


def analyze_response_files(builder: InvocationBuilder) -> None:
    """Report each `@file` as unknown: GNU binutils read further arguments from it."""
    for word in builder.invocation.argv[1:]:
        if word.startswith("@"):
            builder.add_operation("unknown.operand", word)


def analyze_stat(builder: InvocationBuilder) -> None:
    """Separate formats from paths: -f is a flag in GNU stat, and takes a format on macOS."""
    formats = builder.get_option_values("-c", "-f")
    for word in (*formats[len(builder.get_option_values("-c")) :], *builder.operands):
        if "%" in word and builder.has_option("-f") and "/" not in word:
            formats.append(word)
        else:
            builder.add_path_effect(EffectKind.LIST, word)
    is_numeric = formats and all(text in ("%s", "%z", "%Y", "%m") for text in formats)
    if is_numeric and builder.get_option_values("-c") != ["%m"]:
        builder.output = Opaque.from_text("", shape="number")


def analyze_tree(builder: InvocationBuilder) -> None:
    """Report ambiguous clusters: tree takes values from the next word, so in `-Lo 2 out` the `o` is an option."""
    for word in builder.invocation.argv[1:]:
        is_cluster = word[:1] == "-" and word[:2] != "--" and not word[2:].isdecimal()
        if is_cluster and any(letter in word[1:-1] for letter in "LPIo"):
            builder.add_operation("unknown.option", word)


def analyze_ps(builder: InvocationBuilder) -> None:
    """Detect BSD's `e` and macOS's `-E`, which print each process's environment."""
    columns = "".join(builder.get_option_values("-o", "-O"))
    argv = builder.invocation.argv
    users = [word for option, word in pairwise(argv) if option in ("-u", "-fu")]
    bsd_options = [word for word in builder.operands if "," not in word and word not in users]
    words = [word for word in bsd_options if getattr(word, "shape", "") != "number"]
    shows_environment = any("e" in word or not is_known(word) for word in words)
    if shows_environment or builder.has_option("-E") or "env" in columns:
        builder.add_operation("secret.environment")


def analyze_man(builder: InvocationBuilder) -> None:
    for word in builder.operands:
        if "/" in word or builder.has_option("-l") or not get_known_prefix(word):
            builder.add_path_effect(EffectKind.READ, word)


def analyze_pager(builder: InvocationBuilder) -> None:
    """Analyze a pager, which runs each `+COMMAND` at start-up. That may be a shell escape."""
    for word in builder.operands:
        if not word.startswith("+"):
            builder.apply_role("read", word)
        elif not is_known(word) or not (word[1:] in ("G", "F") or word[1:].isdecimal()):
            builder.add_operation("run.code", word)


def analyze_url_arguments(builder: InvocationBuilder) -> None:
    """Add a request for each URL, for a program that accepts a URL in place of any file."""
    for word in builder.invocation.argv[1:]:
        if ":/" in word and word not in builder.invocation.text_arguments:
            builder.add_network_operation("http.get", word)


def analyze_disk_search(builder: InvocationBuilder) -> None:
    builder.add_path_effect(EffectKind.LIST, "/")


def analyze_system_logs(builder: InvocationBuilder) -> None:
    builder.add_path_effect(EffectKind.READ, "/var/log/journal")


def analyze_preferences(builder: InvocationBuilder) -> None:
    builder.add_path_effect(EffectKind.READ, builder.workspace.home + "/Library/Preferences")
