"""Signals and terminal multiplexers."""

import re

from sayso.effects.analyzers import equivalents
from sayso.effects.analyzers.common import claim_operands, concat_words
from sayso.effects.builder import join_words
from sayso.secrets import is_secret_name
from sayso.shell.values import is_known
lazy from sayso.effects.builder import InvocationBuilder
lazy from sayso.shell.parser import parse_script
lazy from sayso.shell.syntax import ParseError

_TEXT_BY_KEY = frozendict({"Enter": "\n", "ENTER": "\n", "enter": "\n", "C-m": "\n", "KPEnter": "\n", "Space": " "})


def analyze_kill(builder: InvocationBuilder) -> None:
    """Parse only the first word as a signal: in `kill -9 -1`, the second means every process."""
    words, signal = builder.operands, ""
    if words and words[0] in ("-l", "-L", "--list", "--help", "--version"):
        return
    if len(words) > 1 and words[0] in ("-s", "-n", "--signal"):
        signal, words = words[1], words[2:]
    elif words and words[0].startswith("-") and words[0] != "--":
        signal, words = words[0][1:], words[1:]
    equivalents.add_signal_forms(builder, signal, words)
    # A later option could name another signal.
    if signal != "0" or any(word.startswith("-") or getattr(word, "may_be_option", bool)() for word in words):
        for word in words:
            if word != "--":
                builder.add_operation("process.kill", word)


def analyze_tmux(builder: InvocationBuilder) -> None:
    """Analyze the next tmux command after a `;`, and formats, in which `#(...)` runs a shell."""
    argv = builder.invocation.argv
    builder.invocation.possible_paths = ()
    for word in argv:
        if "#(" in word:
            builder.add_operation("unreadable.command", word)
        elif "#{" in word and any(map(is_secret_name, re.findall(r"[A-Z_]{3,}", word))):
            builder.add_operation("secret.variable", word)
        elif getattr(word, "shape", "") == "text" and not builder.invocation.effects:
            builder.add_operation("unknown.value", word)
    index = next((index for index, word in enumerate(argv) if word.endswith(";")), len(argv))
    if argv[index + 1 :]:
        builder.run_command([argv[0], *argv[index + 1 :]])


def _analyze_tmux_operands(builder: InvocationBuilder) -> list[str]:
    """Analyze the command line, and return the operands of its first tmux command."""
    analyze_tmux(builder)
    words = builder.operands
    ends = (index + (word != ";") for index, word in enumerate(words) if word.endswith(";"))
    return words[: next(ends, len(words))]


def analyze_tmux_start(builder: InvocationBuilder) -> None:
    words = _analyze_tmux_operands(builder)
    if len(words) == 1:
        builder.run_script(words[0], stdin=False)
    else:
        builder.run_command(words, stdin=False)
    builder.output = None


def analyze_tmux_keys(builder: InvocationBuilder) -> None:
    """Analyze the text that is typed before Enter as a script, so that deny rules apply to it."""
    words = _analyze_tmux_operands(builder)
    builder.add_operation("process.keys", "".join(builder.get_option_values("-t")[-1:]))
    if any(_TEXT_BY_KEY.get(word) == "\n" for word in words):
        keys = [_TEXT_BY_KEY.get(word, "" if word.startswith("C-") else word) for word in words]
        text = concat_words(*keys)
        if is_known(text) and _is_valid_script(text):
            builder.cwds = (None,)
            builder.run_script(text, stdin=False)
    builder.output = None


def _is_valid_script(text: str) -> bool:
    try:
        parse_script(text)
    except ParseError:
        return False
    return True


def analyze_screen(builder: InvocationBuilder) -> None:
    words = claim_operands(builder)
    if builder.has_option("-X"):
        operation = "process.kill" if words[:1] == ["quit"] else "process.keys"
        builder.add_operation(operation, join_words(builder.get_option_values("-S")))
    elif not builder.has_option("-ls"):
        builder.add_operation("process.session")
        if not builder.has_option("-r", "-x"):
            builder.run_command(words, stdin=False)
