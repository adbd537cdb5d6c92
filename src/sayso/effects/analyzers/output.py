"""Programs whose output can be predicted statically."""

import os
import re

from sayso.effects.analyzers import common
from sayso.model import WHOLE_TREE, EffectKind, Tree
from sayso.shell.values import Opaque, is_known
lazy from sayso.effects.builder import InvocationBuilder

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "a": "\a", "b": "\b", "e": "\x1b", "f": "\f", "v": "\v"}
_NUMERIC_DATE_FIELDS = "YymdHMSsNj"
_DATE_FIELD_PATTERN = rf"[{_NUMERIC_DATE_FIELDS}FT][\w:.-]*"
_NUMBERED_GREP_OPTIONS = frozenset(("-n", "-e", "-E", "-F", "-P", "-i", "-m", "-w", "-x"))


def analyze_echo(builder: InvocationBuilder) -> None:
    words, flags = builder.operands, ""
    while words and is_known(words[0]) and len(words[0]) > 1 and words[0][0] == "-" and not words[0][1:].strip("neE"):
        flags, words = flags + words[0], words[1:]
    text = common.concat_words(*[fragment for word in words for fragment in (" ", word)][1:])
    if type(text) is Opaque:
        builder.output = _to_output_value(text)
        return
    text += "" if "n" in flags else "\n"
    # Whether a backslash is an escape depends on the shell and its settings.
    builder.output = _create_candidates(text, _decode_escapes(text)) if "\\" in text else text


def analyze_printf(builder: InvocationBuilder) -> None:
    words = builder.operands[builder.operands[:1] == ["--"] :]
    if not words:
        return
    template, values = words[0], words[1:]
    if type(template) is Opaque:
        if template.shape == "text" and (values or template.splits):
            builder.add_operation("unknown.value", template)  # it may be -v or contain %n; both assign a variable
        return
    fragments = re.split(r"(%[-+ #0-9.*]*[^-+ #0-9.*]?)", template) if "%" in template else [template]
    fields = [field for field in fragments[1::2] if field != "%%"]
    if any(field.endswith("n") for field in fields):
        builder.add_operation("unreadable.command", template)  # %n assigns to a variable
    if any(field != "%s" for field in fields) or len(values) * len(template) > 100_000:
        return
    if template in ("%s", "%s\\n", "%s\\0") and len(values) == 1 and type(values[0]) is Opaque:
        builder.output = _to_output_value(values[0])
        return
    chunks: list[str] = []
    remaining_values = iter(values)
    for _ in range(max(1, -(-len(values) // len(fields))) if fields else 1):
        for index, fragment in enumerate(fragments):
            literal = _decode_escapes(fragment) if index % 2 == 0 else "%" if fragment == "%%" else None
            chunks.append(next(remaining_values, "") if literal is None else literal)
    text = common.concat_words(*chunks)
    has_portable_escapes = "\\" not in template or not re.search(r"\\[^ntr]", template)
    builder.output = text if has_portable_escapes or not is_known(text) else _create_candidates(text)


def _to_output_value(word: Opaque) -> Opaque:
    """Return `word` as output, where a number with literal text around it has the shape "text"."""
    return word.copy_with(shape="text") if word.shape == "number" and word.pattern != "*" else word


def _create_candidates(*texts: str) -> Opaque:
    return Opaque.from_text(texts[0], candidate_values=texts)


def _decode_escapes(text: str) -> str:
    return re.sub(r"\\(x[0-9a-fA-F]{1,2}|0?[0-7]{1,3}|.)", _decode_escape, text) if "\\" in text else text


def _decode_escape(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567":
        return chr(int(code, 8) % 256)
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, match[0])


def analyze_cat(builder: InvocationBuilder) -> None:
    if len(builder.operands) < 2 and not builder.arguments.options:
        builder.output = common.get_stream_content(builder, *builder.operands)


def analyze_tee(builder: InvocationBuilder) -> None:
    builder.output = common.get_stream_content(builder)


def analyze_pwd(builder: InvocationBuilder) -> None:
    directory = builder.resolve_path(".")
    if directory:
        directory = builder.workspace.resolve_symlinks(directory) if builder.has_option("-P") else directory
        builder.output = directory + "\n"


def analyze_basename(builder: InvocationBuilder) -> None:
    words = builder.operands
    if len(words) in (1, 2) and all(is_known(word) and not word.startswith("-") for word in words):
        name = os.path.basename(words[0].rstrip("/")) or words[0][:1]
        builder.output = (name.removesuffix("".join(words[1:])) or name) + "\n"


def analyze_dirname(builder: InvocationBuilder) -> None:
    words = builder.operands
    if len(words) == 1 and is_known(words[0]) and not words[0].startswith("-"):
        builder.output = (os.path.dirname(words[0].rstrip("/") or words[0]) or ".") + "\n"


def analyze_realpath(builder: InvocationBuilder) -> None:
    words = builder.operands
    if len(words) == 1 and builder.arguments.options.keys() <= {"-f", "-e", "-m"} and words[0]:
        path = builder.resolve_path(words[0])
        resolves_symlinks = builder.invocation.command == "realpath" or builder.arguments.options
        if path and resolves_symlinks and builder.workspace.path_exists(builder.workspace.resolve_symlinks(path)):
            builder.output = builder.workspace.resolve_symlinks(path) + "\n"


def analyze_mktemp(builder: InvocationBuilder) -> None:
    """Use the template to represent the generated name."""
    template = builder.operands[0] if builder.operands else "tmp.XXXXXXXXXX"
    if builder.has_option("-p", "-t", "--tmpdir") or not builder.operands:
        invocation = builder.invocation
        default_directory = invocation.env.get("TMPDIR") or invocation.exported.get("TMPDIR") or "/tmp"
        directory = [default_directory, *builder.get_option_values("-p", "--tmpdir")][-1]
        template = common.concat_words(directory, "/", template)
    name = common.concat_words(template, *builder.get_option_values("--suffix")[-1:])
    if not builder.has_option("-u"):
        builder.add_path_effect(EffectKind.WRITE, name, "create")
    builder.output = name + "\n" if is_known(name) else name


def analyze_date(builder: InvocationBuilder) -> None:
    formats = [word for word in builder.operands if common.get_known_prefix(word).startswith("+")]
    if not builder.has_option("-j"):
        for file in builder.get_option_values("-f"):
            builder.apply_role("read", file)
        if builder.has_option("-s") or len(formats) < len(builder.operands):
            builder.add_operation("system.config")
    if len(formats) == 1 and is_known(formats[0]):
        literal_prefix, *fields = formats[0][1:].split("%")
        if fields and not literal_prefix and all(field and field in _NUMERIC_DATE_FIELDS for field in fields):
            builder.output = Opaque.from_text("", shape="number")
        elif not literal_prefix and all(re.fullmatch(_DATE_FIELD_PATTERN, field) for field in fields):
            builder.output = Opaque.from_text("", shape="token")


def analyze_ls(builder: InvocationBuilder) -> None:
    if not builder.arguments.options.keys() <= {"-1", "-t", "-r", "-S", "-A", "-d"}:
        return
    words = builder.operands
    if not all(map(is_known, words)):
        return
    workspace, directory = builder.workspace, builder.resolve_path(words[0] if words else ".")
    directory_checks = (workspace.is_dir(builder.resolve_path(word) or "/") for word in words)
    if words and (builder.has_option("-d") or not any(directory_checks)):
        is_bare = any(word.startswith("-") for word in words)
        builder.output = common.create_path_set(builder, words, WHOLE_TREE, is_bare=is_bare)
    elif len(words) < 2 and directory and not any(name.startswith("-") for name in workspace.list_directory(directory)):
        # The output is bare names, which the consumer resolves against the working directory.
        tree = WHOLE_TREE if builder.has_option("-A") else Tree(hidden=False)
        paths = common.create_path_set(builder, ["."], tree, is_bare=True)
        builder.output = common.mark_whole_directory(paths) if directory == builder.resolve_path(".") else paths


def analyze_head(builder: InvocationBuilder) -> None:
    """Mark the output as a subset of the input lines, which no longer covers a whole directory."""
    if builder.output is not None:
        common.output_input_lines(builder)


def analyze_cut(builder: InvocationBuilder) -> None:
    """Recognize `grep -n PATTERN FILE | head -1 | cut -d: -f1`, which prints a line number."""
    if builder.operands or builder.arguments.options != {"-d": [":"], "-f": ["1"]}:
        return
    stream = builder.invocation.stdin
    for source in reversed(builder.previous_invocations[-5:-1]):
        # An intermediate command could have consumed the start of a line.
        if not stream or list(stream.sources) != [source]:
            return
        options, words = source.options.keys(), source.operands
        if source.command == "grep" and "-n" in options and options <= _NUMBERED_GREP_OPTIONS:
            has_single_file = len(words) <= 2 - ("-e" in options) and all(map(is_known, words))
            builder.output = Opaque.from_text("", shape="number") if has_single_file else None
        if source.command not in ("head", "tail") or words or not options <= {"-n", "-NUMBER"}:
            return
        stream = source.stdin


def analyze_test(builder: InvocationBuilder) -> None:
    """Detect `test -v 'a[$(command)]'`, which runs the command. An opaque word may be either argument."""
    words = builder.operands
    for word, next_word in zip(words, [*words[1:], ""], strict=False):
        may_be_option = type(word) is Opaque and word.may_be_option()
        if may_be_option and getattr(word, "splits", False):
            builder.add_operation("unknown.value", word)
        elif (may_be_option or word in ("-v", "-R")) and ("[" in next_word or not is_known(next_word)):
            builder.add_operation("unreadable.command", next_word)


def analyze_tr(builder: InvocationBuilder) -> None:
    """Preserve the shape of the input in `wc -l | tr -d ' '` and `find | tr '\\n' '\\0'`."""
    value, character_sets = common.get_stream_content(builder), builder.operands
    if type(value) is not Opaque:
        return
    replaces_separator = character_sets in (["\\n", "\\0"], ["\\n", " "]) and not builder.arguments.options
    if (value.shape == "number" and builder.has_option("-d")) or (value.shape == "paths" and replaces_separator):
        builder.output = value
