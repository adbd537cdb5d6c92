"""Commands that a hosting platform's CLI runs on a remote machine."""

from sayso.effects.builder import join_words
lazy from sayso.effects.builder import InvocationBuilder


def analyze_script_options(builder: InvocationBuilder) -> None:
    """Analyze the arguments whose role is "code" as remote shell scripts."""
    _set_default_remote(builder)
    for text in builder.code:
        builder.run_script(text)


def analyze_script_operands(builder: InvocationBuilder) -> None:
    """Analyze the operands as a remote shell script, as in `heroku run rake db:migrate`."""
    _set_default_remote(builder)
    if builder.operands:
        builder.run_script(join_words(builder.operands))


def _set_default_remote(builder: InvocationBuilder) -> None:
    if builder.remote == builder.invocation.remote:
        builder.remote = builder.program_name
