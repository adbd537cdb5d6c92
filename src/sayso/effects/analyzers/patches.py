"""The files that a patch changes."""

lazy from collections.abc import Sequence

from sayso.effects.analyzers.common import get_stream_content
from sayso.model import EffectKind, EffectOrigin
from sayso.shell.values import is_known
lazy from sayso.effects.builder import InvocationBuilder

_HEADERS = ("+++ ", "--- ", "rename to ", "rename from ", "copy to ")
_APPLY_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def analyze_patch(builder: InvocationBuilder) -> None:
    if not builder.has_option("--dry-run") and not builder.operands:
        add_patch_writes(builder, builder.get_option_values("-i"), builder.get_option_values("-p") or ["0"])


def add_patch_writes(builder: InvocationBuilder, files: Sequence[str], strip_values: Sequence[str]) -> None:
    """Add a write for each file in the headers of the patches in `files`, or on standard input."""
    strip_count = int(strip_values[-1]) if strip_values[-1].isdecimal() and len(strip_values[-1]) < 9 else 1
    names: dict[str, None] = {}
    for file in files or ["-"]:
        for line in _read_patch_text(builder, file).splitlines():
            if line.startswith(_HEADERS[:2]) and line[4:].partition("\t")[0] != "/dev/null":
                names[line[4:].partition("\t")[0].strip('" ').split("/", strip_count)[-1]] = None
            elif line.startswith(_HEADERS[2:]):
                names[line.split(" ", 2)[2]] = None
    for name in names:
        builder.add_path_effect(EffectKind.WRITE, name, "edit", origin=EffectOrigin.INFERRED)


def analyze_apply_patch(builder: InvocationBuilder) -> None:
    """Analyze `apply_patch`, which takes its patch from an operand or standard input."""
    text = builder.operands[0] if builder.operands else _read_patch_text(builder, "-")
    if not text or not is_known(text):
        builder.add_operation("project.edit")
    for line in map(str.strip, text.splitlines()):
        if line.startswith(_APPLY_PATCH_HEADERS):
            role = {"A": "write", "U": "edit", "D": "delete", "M": "write"}[line[4]]
            builder.apply_role(role, line.partition(": ")[2])


def _read_patch_text(builder: InvocationBuilder, file: str) -> str:
    stdin = builder.invocation.stdin
    if file == "-" and stdin and stdin.file:
        file = stdin.file
    text = get_stream_content(builder, file)
    if text is None:
        path = builder.resolve_path(file)
        return (path and builder.workspace.read_text_file(path)) or ""
    return text
