"""The effects and input streams of redirections."""

lazy from collections.abc import Sequence

from sayso.model import Effect, EffectKind, EffectOrigin, Stream
from sayso.shell.values import Opaque, PipePath
lazy from sayso.effects.paths import add_path_effects
lazy from sayso.effects.protocols import ExecutionContext
lazy from sayso.model import Invocation
lazy from sayso.shell.syntax import Redirect

_UNKNOWN_INPUT = Opaque("<input>")


def apply_redirects(shell: ExecutionContext, redirects: Sequence[Redirect], invocation: Invocation) -> bool:
    """Add the effects and input of `redirects` to `invocation`. Return False if they redirect its standard output."""
    is_stdout_inherited = True
    for redirect in redirects:
        operator, descriptor = redirect.operator, redirect.descriptor.lstrip("0") or redirect.descriptor[:1]
        is_input = operator[0] == "<"
        if descriptor == "1" or not (is_input or descriptor):
            is_stdout_inherited = False
        if descriptor.startswith("{"):
            shell.assign_variable(descriptor[1:-1], Opaque.from_text(descriptor, shape="number"))
        if operator.startswith("<<"):
            text = shell.expand_text(redirect.target)
            if operator == "<<<" and type(text) is not Opaque:
                text += "\n"
            stream = Stream(text, text.sources if type(text) is Opaque else ())
        else:
            stream = Stream(_UNKNOWN_INPUT)
            for target in shell.expand_words((redirect.target,)):
                stream = _open_target(shell, operator, target, invocation)
        if is_input and descriptor in ("", "0"):
            invocation.stdin = stream
    return is_stdout_inherited


def _open_target(shell: ExecutionContext, operator: str, target: str, invocation: Invocation) -> Stream:
    if type(target) is PipePath:
        return target.stream
    effects, cwds, start = invocation.effects, shell.state.cwds, len(invocation.effects)
    if operator[-1] == "&" and (target.rstrip("-").isdigit() or target == "-"):
        if target not in ("0", "1", "2", "-"):  # bash skips the command if the descriptor is not open
            effects.append(Effect(EffectKind.UNKNOWN, f"&{target}", "unknown.operand"))
        return Stream(_UNKNOWN_INPUT)
    if target.startswith(("/dev/tcp/", "/dev/udp/")):
        host = target.split("/")[3].lower()
        effects.append(Effect(EffectKind.SEND, target, "net.connect", EffectOrigin.REDIRECT, host=host))
        return Stream(_UNKNOWN_INPUT, (invocation,))
    if operator[0] == "<":
        add_path_effects(effects, shell.workspace, cwds, EffectKind.READ, target, origin=EffectOrigin.REDIRECT)
    if ">" in operator:
        operation = "append" if operator.endswith(">>") else ""
        add_path_effects(
            effects, shell.workspace, cwds, EffectKind.WRITE, target, operation, origin=EffectOrigin.REDIRECT
        )
    if len(effects) == start:
        return Stream("" if target == "/dev/null" else _UNKNOWN_INPUT)
    return Stream(_UNKNOWN_INPUT, file=effects[start].target)


def share_stream(stream: Stream | None) -> Stream | None:
    """Return `stream` as read by several commands: one may consume a prefix, which changes the meaning of the rest."""
    if stream is None or type(stream.value) is Opaque or not stream.value:
        return stream
    return Stream(_UNKNOWN_INPUT.copy_with(candidate_values=stream.value.split("\n", 64)), stream.sources)
