"""xargs and parallel, which build arguments from their input."""

import re

from sayso.effects.analyzers.common import claim_operands, get_stream_content, replace_placeholder
from sayso.effects.builder import format_command_line, join_words
from sayso.shell.values import Opaque, is_known
lazy from sayso.effects.builder import InvocationBuilder

_MAX_RUN_COUNT = 64


def analyze_xargs(builder: InvocationBuilder) -> None:
    command = claim_operands(builder) or ["echo"]
    builder.invocation.is_transparent = not builder.arguments.options  # options make xargs more than a wrapper
    placeholders = builder.get_option_values("-I", "-J")
    placeholders += builder.get_option_values("-i") or (["{}"] if builder.has_option("-i") else [])
    if not all(map(is_known, placeholders)) or len(placeholders) > 1:
        builder.add_operation("unreadable.command", placeholders[-1])
    elif placeholders and placeholders[0] in command[0]:
        # Only some implementations replace the placeholder in the program name.
        builder.add_operation("unreadable.command", command[0])
        builder.run_command(command, stdin=False)
    items = _parse_input_items(builder, is_line_mode=bool(placeholders))
    batches = _split_batches(builder, items, is_single_item=bool(placeholders))
    # A later -n or -L cancels -I, and -J appends if its placeholder is missing.
    may_append = builder.has_option("-L", "-l", "-J") or builder.get_option_values("-n") not in ([], ["1"])
    for batch in batches:
        if placeholders:
            template = _substitute_count(command, placeholders[-1], batch[0])
            argv = [replace_placeholder(word, placeholders[-1], batch[0]) for word in template]
            builder.run_command(argv, stdin=builder.has_option("-a"))
        if may_append or not placeholders:
            builder.run_command([*command, *batch], stdin=builder.has_option("-a"))
    if len(batches) != 1 or not all(map(is_known, batches[0])):
        output = builder.output
        builder.output = output if type(output) is Opaque and len(batches) == 1 else None


def _substitute_count(command: list[str], placeholder: str, item: str) -> list[str]:
    """Replace `placeholder` in a leading `sh -c '[ {} -gt 0 ] ...'` with `$?`, also an unknown number."""
    if type(item) is not Opaque or not item.is_number or len(command) < 3 or not is_known(command[2]):
        return command
    if command[0] not in ("sh", "bash", "zsh", "dash") or command[1] != "-c":
        return command
    comparison = rf'^(\s*(?:if )?(?:\[\[?|test) "?){re.escape(placeholder)}(?="? -(?:eq|ne|gt|ge|lt|le) )'
    return [*command[:2], re.sub(comparison, r"\1$?", command[2]), *command[3:]]


def _parse_input_items(builder: InvocationBuilder, is_line_mode: bool) -> list[str]:
    """Return the arguments that the input provides. One opaque item represents any number of them."""
    text = get_stream_content(builder, *builder.get_option_values("-a")[-1:])
    separators = ["\0"] if builder.has_option("-0") else builder.get_option_values("-d")
    separator = {"\\n": "\n", "\\0": "\0"}.get(separators[-1], separators[-1]) if separators else ""
    if type(text) is Opaque and (text.shape == "paths" or text.is_number) and separator in ("", "\n", "\0"):
        return [text.copy_with("{}", splits=not is_line_mode)]
    if text is None or type(text) is Opaque or len(separator) > 1 or not is_known(separator):
        return [_create_opaque_item(text, splits=not is_line_mode)]
    if separator:
        items = text.split(separator)
    elif "'" in text or '"' in text or "\\" in text:
        unquoted_text = re.sub(r"""['"\\]""", "", text).strip()
        return [_create_opaque_item(Opaque.from_text(text, candidate_values=[unquoted_text]), splits=not is_line_mode)]
    else:
        items = [line.lstrip() for line in text.split("\n")] if is_line_mode else text.split()
    return [item for item in items if item]


def _create_opaque_item(text: str | None, splits: bool) -> Opaque:
    if type(text) is not Opaque:
        return Opaque.from_text("{}", splits=splits)
    candidates = [word for value in text.candidate_values for word in value.replace("\0", " ").split()]
    sources, variables = text.sources, text.variables
    return Opaque.from_text("{}", splits=splits, sources=sources, variables=variables, candidate_values=candidates)


def _split_batches(builder: InvocationBuilder, items: list[str], is_single_item: bool) -> list[list[str]]:
    count = "".join(builder.get_option_values("-n")[-1:])
    batch_size = 1 if is_single_item else int(count) if count.isdecimal() and len(count) < 9 else 0
    if not items:
        return [[Opaque("{}")]] if is_single_item else [[]]
    exceeds_limit = batch_size and len(items) > batch_size * _MAX_RUN_COUNT
    if len(items) > 1 and (builder.has_option("-L", "-l", "-s", "-E", "-e") or exceeds_limit):
        opaque_batch: list[str] = [Opaque.from_text("{}", splits=not is_single_item, candidate_values=items)]
        return [opaque_batch] if is_single_item else [opaque_batch, items]
    return [items[index : index + batch_size] for index in range(0, len(items), batch_size)] if batch_size else [items]


def analyze_parallel(builder: InvocationBuilder) -> None:
    """Analyze GNU parallel, which joins its command into a shell script and quotes each argument into it."""
    words = claim_operands(builder)
    end = next((index for index, word in enumerate(words) if word.startswith(":::")), len(words))
    command, sources = words[:end], words[end:]
    source_count = sum(word.startswith(":::") for word in sources)
    if not sources:
        items = _parse_input_items(builder, is_line_mode=True)
    elif sources[0] == ":::" and len(sources) <= _MAX_RUN_COUNT and source_count == 1:
        items = sources[1:]
    else:
        items = [Opaque.from_text("{}", splits=True)]
        builder.invocation.possible_paths = sources
    is_quoted = builder.has_option("-q") and all(map(is_known, command))
    text = format_command_line(command) if is_quoted else join_words(command)
    if is_known(text) and command:
        if "{=" in text or re.search(r"""['"]""", text):
            builder.add_operation("unreadable.command", text)  # Perl code, or quotes that could expose a placeholder
        substituted_text = re.sub(r"\{(?:\d+|\d*(?:\.|/|//|/\.)|#|%)\}", '"$2"', text).replace("{}", '"$1"')
        text = substituted_text if substituted_text != text else text + ' "$1"'
    if len(items) > _MAX_RUN_COUNT:
        items = [Opaque.from_text("{}", candidate_values=items)]
    for item in items:
        builder.run_script(text if command else item, ["sh", item, Opaque("{.}")], stdin=False)
    builder.output = None
