"""Programs that start another command, which roles alone cannot identify."""

from sayso.effects.analyzers.common import claim_operands, get_known_prefix
from sayso.effects.analyzers.shells import analyze_default_shell, analyze_stdin_script
from sayso.effects.builder import join_words
from sayso.model import EffectKind
from sayso.secrets import is_secret_name
from sayso.shell.values import is_known, slice_value
lazy from sayso.effects.builder import InvocationBuilder


def _consume_assignments(builder: InvocationBuilder, words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        if "=" not in get_known_prefix(word):
            return words[index:]
        builder.apply_role("assign", word)
    return []


def analyze_env(builder: InvocationBuilder) -> None:
    words = claim_operands(builder)
    if builder.code:
        # -S splits its value like a shell, and the resulting words may be further options.
        if words or "\\" in builder.code[0] or len(builder.code) > 1:
            builder.add_operation("unreadable.command", builder.code[0])
        builder.run_script(join_words(["env", *builder.code, *words]))
        return
    command = _consume_assignments(builder, words[words[:1] == ["-"] :])
    if command:
        builder.run_command(command)
    elif not builder.has_option("-i"):
        builder.add_operation("secret.environment")


def analyze_printenv(builder: InvocationBuilder) -> None:
    if not builder.operands:
        builder.add_operation("secret.environment")
    for name in builder.operands:
        for candidate in getattr(name, "candidate_values", ()) if getattr(name, "shape", "") == "choice" else [name]:
            if not is_known(candidate) or is_secret_name(candidate):
                builder.add_operation("secret.variable", candidate)


def analyze_sudo(builder: InvocationBuilder) -> None:
    command = _consume_assignments(builder, claim_operands(builder))
    if builder.has_option("-e"):
        for file in command:
            builder.apply_role("edit", file)
    elif builder.has_option("-l"):
        return
    elif command:
        if builder.has_option("-i"):
            builder.cwds = (None,)
        builder.run_command(command)
    elif builder.has_option("-s", "-i"):
        analyze_stdin_script(builder)


def analyze_su(builder: InvocationBuilder) -> None:
    if builder.has_option("-u"):
        builder.run_command(builder.operands)
    elif not builder.has_option("-c"):
        arguments = [word for word in builder.operands if word != "-"][1:]
        builder.run_command(["sh", *arguments])


def analyze_script(builder: InvocationBuilder) -> None:
    if not builder.operands:
        builder.add_path_effect(EffectKind.WRITE, "typescript")
    analyze_default_shell(builder)


def analyze_tracer(builder: InvocationBuilder) -> None:
    for output in builder.code:
        if output.startswith(("|", "!")):
            builder.run_script(slice_value(output, 1), stdin=False)
        else:
            builder.add_path_effect(EffectKind.WRITE, output)


def analyze_proxy(builder: InvocationBuilder) -> None:
    """Analyze a proxy whose subcommand is the program to run, and which rewrites that program's output."""
    builder.run_command([builder.invocation.command.rpartition(" ")[2], *builder.operands])
    builder.output = None
