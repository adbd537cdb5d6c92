"""Shells, and programs that pass a script or their standard input to one."""

from sayso.effects.analyzers.common import claim_operands, get_stream_content
from sayso.effects.variables import HARMLESS_SHELL_OPTIONS
lazy from sayso.effects.builder import InvocationBuilder


def analyze_shell(builder: InvocationBuilder) -> None:
    words = claim_operands(builder)
    words = words[words[:1] == ["-"] :]
    for setting in builder.get_option_values("-o", "+o"):
        if setting not in HARMLESS_SHELL_OPTIONS:
            builder.add_operation("unreadable.command", f"-o {setting}")
    if builder.has_option("-n") and not builder.has_option("-i") and not any(word.startswith("+") for word in words):
        if words and not builder.has_option("-c"):
            builder.apply_role("read", words[0])
    elif words and words[0].startswith("+"):
        builder.add_operation("unreadable.command", words[0])
    elif builder.has_option("-c"):
        if words:
            builder.run_script(words[0], words[1:])
    elif builder.has_option("-s") or not words:
        analyze_stdin_script(builder, ["sh", *words])
    elif (text := get_stream_content(builder, words[0])) is not None:
        builder.run_script(text, words, stdin=False)
    else:
        builder.apply_role("run", words[0])
        builder.invocation.possible_paths = words[1:]


def analyze_foreign_shell(builder: InvocationBuilder) -> None:
    """Analyze a non-POSIX shell. Parsing its script as bash finds simple commands, but proves nothing."""
    if builder.has_option("-c"):
        builder.add_operation("run.code", "".join(builder.operands[:1]))
    else:
        builder.add_operation("run.module")
    analyze_shell(builder)


def analyze_stdin_script(builder: InvocationBuilder, args: list[str] | None = None) -> None:
    """Analyze a shell that has no script operand, and so runs its standard input."""
    stdin = builder.invocation.stdin
    if stdin is None:
        builder.add_operation("run.interactive")
    elif stdin.file and not stdin.file.startswith("/dev/"):
        builder.add_operation("run.file", builder.resolve_path(stdin.file) or stdin.file)
    else:
        builder.run_script(stdin.value, args or (), stdin=False)


def analyze_default_shell(builder: InvocationBuilder) -> None:
    """Analyze a program that starts a shell if it has no command."""
    if not builder.has_option("-c") and len(builder.operands) <= max(0, builder.arguments.program.rest_index):
        analyze_stdin_script(builder)


def analyze_stdin_unless_file(builder: InvocationBuilder) -> None:
    if not builder.has_option("-f"):
        analyze_stdin_script(builder)
