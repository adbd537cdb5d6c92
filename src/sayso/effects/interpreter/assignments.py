"""Variable assignments, which change later expansions and can change the behavior of later commands."""

from sayso.model import Effect, EffectKind
from sayso.shell.state import join_values
from sayso.shell.values import Opaque
lazy from sayso.effects.protocols import ExecutionContext
lazy from sayso.effects.variables import is_execution_variable, is_harmless_variable
lazy from sayso.model import Invocation
lazy from sayso.secrets import is_secret_name
lazy from sayso.shell.parameters import expand_arithmetic
lazy from sayso.shell.syntax import Assignment


def set_variable(
    shell: ExecutionContext, name: str, value: str | list[str], invocation: Invocation | None = None
) -> None:
    """Set `name`. If that affects later commands, add an effect to `invocation`, or to a new one if it is None."""
    if name in shell.readonly_names:
        value = join_values(f"${name}", [shell.state.variables.get(name), value])
    elif type(value) is Opaque and is_secret_name(name):
        value = value.copy_with(variables=[*value.variables, name])
    shell.state = shell.state.with_variable(name, value)
    shell.is_dotglob_enabled |= name == "GLOBIGNORE"
    is_harmless = isinstance(value, str) and is_harmless_variable(name, value)
    if not is_harmless and (name in shell.state.exported or is_execution_variable(name)):
        if invocation is None:
            shell.add_unknown_effect("shell.state", name)
        else:
            invocation.effects.append(Effect(EffectKind.CHANGE, name, "shell.state"))


def apply_assignment(shell: ExecutionContext, node: Assignment, invocation: Invocation) -> None:
    name = node.name
    old_value = shell.state.variables.get(name)
    value: str | list[str]
    if node.is_array:
        value = shell.expand_words(node.values)
        if len(value) > 1 and any(type(element) is Opaque and element.splits for element in value):
            value = join_values(f"${name}", [*value, None])  # the index of each element is unknown
        if any(word.text.startswith("[") for word in node.values):
            shell.add_unknown_effect("unknown.value", f"{name}=([...]=...)")
            value = join_values(f"${name}", [*_list_elements(value), None])
    else:
        value = shell.expand_text(node.values[0]) if node.values else ""
    if node.index is not None:
        expand_arithmetic(shell, node.index)
    if node.is_append and type(old_value) is type(value) and type(value) in (str, list) and not node.index:
        value = old_value + value
        shell.consume_budget(len(value))
    elif node.is_append or node.index is not None or (type(old_value) is list and not node.is_array):
        value = join_values(f"${name}", [*_list_elements(old_value), *_list_elements(value), None])
    set_variable(shell, name, value, invocation)


def _list_elements(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def format_assignment(node: Assignment) -> str:
    values = " ".join([word.text for word in node.values])
    return node.name + ("+=" if node.is_append else "=") + (f"({values})" if node.is_array else values)
