"""sed: the files that it edits, and the commands in its script that read, write or execute."""

import re
lazy from collections.abc import Iterator

from sayso.effects.analyzers.common import concat_words, output_input_lines, replace_placeholder
from sayso.model import EffectKind
from sayso.shell.values import Opaque, is_known
lazy from sayso.effects.builder import InvocationBuilder

_ADDRESS_CHARACTERS = " \t\n\r;0123456789,$!~+{}IM"
_PURE_COMMANDS = "=dDgGhHlnNpPqQxzF"


def analyze_sed(builder: InvocationBuilder) -> None:
    files, scripts, suffixes = builder.operands, builder.code, builder.get_option_values("-i")
    if builder.has_option("-i") and not suffixes and len(files) > 1 and _is_suffix(files[0], bool(scripts)):
        suffixes, files = files[:1], files[1:]  # macOS takes the suffix as a separate word
    if not scripts and not builder.has_option("-f"):
        scripts, files = files[:1], files[1:]
    for script in scripts:
        builder.apply_role("text", script)
    _analyze_script(builder, concat_words(*[fragment for script in scripts for fragment in ("\n", script)][1:]))
    for file in files:
        builder.apply_role("edit" if builder.has_option("-i") else "read", file)
        for suffix in filter(None, suffixes):
            backup_path = replace_placeholder(suffix, "*", file) if "*" in suffix else concat_words(file, suffix)
            builder.add_path_effect(EffectKind.WRITE, backup_path)
    if not files and len(scripts) == 1 and is_known(scripts[0]) and not scripts[0].strip("0123456789,$pdq;"):
        output_input_lines(builder)


def _is_suffix(word: str, has_script: bool) -> bool:
    return is_known(word) and (not word or (not has_script and word[0] == "." and word[1:].isalnum()))


def _analyze_script(builder: InvocationBuilder, script: str) -> None:
    if type(script) is Opaque:
        if script.shape == "choice":
            for candidate in script.candidate_values:
                _analyze_script(builder, candidate)
        elif script.shape == "number":
            # The pattern has `*` for each number, and a backslash before each escaped literal.
            _analyze_script(builder, re.sub(r"\\(.)|\*", lambda match: match[1] or "1", script.pattern))
        else:
            builder.add_operation("unknown.value", script)
        return
    for letter, argument in iter_sed_commands(script):
        if letter in "rR":
            builder.add_path_effect(EffectKind.READ, argument)
        elif letter in "wW":
            builder.add_path_effect(EffectKind.WRITE, argument)
        elif letter == "e":
            builder.add_operation("run.code", script)
            builder.run_script(argument or Opaque("the text that sed is editing"), stdin=False)
            builder.output = None
        else:
            builder.add_operation("unknown.operand", script)


def iter_sed_commands(script: str) -> Iterator[tuple[str, str]]:
    """Yield each r, R, w, W and e command with its argument, then `?` if the rest cannot be parsed."""
    index, end = 0, len(script)
    while index < end:
        letter = script[index]
        index += 1
        if letter in _ADDRESS_CHARACTERS or letter in _PURE_COMMANDS:
            continue
        if letter == "/":
            index = _skip_delimited(script, index, "/", is_regex=True)
        elif letter == "\\":
            index = _skip_delimited(script, index + 1, script[index : index + 1], is_regex=True)
        elif letter in "sy":
            delimiter = script[index : index + 1]
            index = _skip_delimited(script, index + 1, delimiter, is_regex=letter == "s")
            index = _skip_delimited(script, index, delimiter)
            while index < end and script[index] in "gpiImMe0123456789":
                if script[index] == "e":
                    yield "e", ""
                index += 1
        elif letter in ":btTv":
            while index < end and script[index] in " \t":
                index += 1
            while index < end and script[index] not in "; \t\n":
                index += 1
        elif letter in "aic#rRwWe":
            start, index = index, _find_line_end(script, index, allows_continuation=letter in "aice")
            if letter in "rRwWe":
                yield letter, script[start:index].lstrip()
        else:
            index = end + 1
    if index > end:
        yield "?", ""


def _find_line_end(script: str, index: int, allows_continuation: bool) -> int:
    while index < len(script) and script[index] != "\n":
        index += 2 if allows_continuation and script[index] == "\\" else 1
    return min(index, len(script))


def _skip_delimited(script: str, index: int, delimiter: str, is_regex: bool = False) -> int:
    """Return the index after the closing `delimiter`, or `len(script) + 1` if there is none."""
    while index < len(script) and delimiter not in "\\\n[]":
        char = script[index]
        if char == delimiter:
            return index + 1
        is_bracket = is_regex and char == "["
        index = _skip_bracket_expression(script, index + 1) if is_bracket else index + (2 if char == "\\" else 1)
    return len(script) + 1


def _skip_bracket_expression(script: str, index: int) -> int:
    index += script.startswith("^", index)
    index += script.startswith("]", index)
    while index < len(script) and script[index] != "]":
        if script.startswith(("[:", "[.", "[="), index):
            index = script.find(script[index + 1] + "]", index + 2) + 1 or len(script)
        index += 1
    return index + 1
