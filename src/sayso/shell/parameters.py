"""Parameter and arithmetic expansion: `$name`, `${name...}` and `$((...))`."""

import re

from sayso.patterns import compile_name_glob
from sayso.shell.state import ARGUMENTS_KEY, join_values
from sayso.shell.values import Opaque
lazy from sayso.secrets import is_secret_name
lazy from sayso.shell.protocols import ExpansionContext
lazy from sayso.shell.syntax import Parameter, Word

_NUMERIC_PARAMETERS = frozenset(
    (*"?$!#", "RANDOM", "SECONDS", "LINENO", "PPID", "UID", "EUID", "BASHPID", "PIPESTATUS")
)
# Bash sets these to text that comes from the script itself.
_REFLECTIVE_PARAMETERS = ("_", "BASH_REMATCH", "BASH_COMMAND", "BASH_EXECUTION_STRING", "FUNCNAME")
_NAME = r"(?<![\w#])[A-Za-z_]\w*+"
_ASSIGNMENT = rf"({_NAME})\s*+(?:\[[^][]*+\]\s*+)?(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))|(?:\+\+|--)\s*+({_NAME})"


def get_variable_value(shell: ExpansionContext, name: str) -> str | list[str]:
    variables = shell.state.variables
    value: str | list[str] | None = variables.get(ARGUMENTS_KEY if name == "*" else name)
    if value is not None:
        return value
    if name.isdigit() and name != "0" and type(arguments := variables.get(ARGUMENTS_KEY)) is list and len(name) < 9:
        if not any(type(argument) is Opaque and argument.splits for argument in arguments):
            return arguments[int(name) - 1] if 0 < int(name) <= len(arguments) else ""
        return join_values(f"${name}", [*arguments, None])
    if name == "HOME" and not shell.remote:
        return shell.workspace.home
    if name == "PWD" and len(shell.state.cwds) == 1 and (cwd := shell.state.cwds[0]):
        return cwd
    if name in _NUMERIC_PARAMETERS:
        return Opaque.from_text(f"${name}", shape="number")
    if name in _REFLECTIVE_PARAMETERS:
        return Opaque.from_text(f"${name}", variables=list(shell.referenced_variables))
    shell.referenced_variables[name] = None
    if shell.is_tracing and is_secret_name(name):
        shell.add_unknown_effect("secret.variable", name)
    return Opaque(name) if name.startswith("~") else Opaque.from_text(f"${name}", variables=(name,), is_inherited=True)


def expand_parameter(shell: ExpansionContext, node: Parameter) -> str | list[str]:
    """Return the value of `node`. A list contains one field for each element, as for `"$@"`."""
    value = get_variable_value(shell, node.name)
    array_selector = node.name if node.name in "@*" else ""
    if node.index is not None:
        if node.index.text in ("@", "*"):
            array_selector = node.index.text
        else:
            expand_arithmetic(shell, node.index)
            if node.index.text != "0" and node.name not in _NUMERIC_PARAMETERS:
                value = _derive_opaque(node, value)
    if type(value) is list:
        if not array_selector:
            value = value[0] if value else ""
        elif node.operator or node.prefix or array_selector == "*":
            value = _derive_opaque(node, value)
    if type(value) is Opaque and array_selector:
        value = value.copy_with(splits=True)
    if not (node.operator or node.prefix):
        return value
    assert isinstance(value, str)
    value = _apply_operator(shell, node, value)
    if node.prefix == "#":
        return Opaque.from_text(f"${{#{node.name}}}", shape="number")
    if node.prefix == "!" and not array_selector:
        # `value` is the name of another variable, and bash evaluates an index in that name.
        shell.add_unknown_effect("unknown.value", f"${{!{node.name}}}")
        _check_evaluated_value(shell, value)
    return _derive_opaque(node, value) if node.prefix else value


def _apply_operator(shell: ExpansionContext, node: Parameter, value: str) -> str:
    operator, word = node.operator, node.operand
    if operator == ":" and word is not None:
        expand_arithmetic(shell, word)
        return _derive_opaque(node, value)
    entry_state = shell.state
    operand = "" if word is None else shell.expand_text(word)
    shell.state = entry_state.merge_with(shell.state)  # bash does not expand an unused operand
    if word is not None and type(operand) is not Opaque and _has_significant_quoting(node, word, operand):
        operand = Opaque.from_text(operand, candidate_values=[operand], splits=True)
    is_known = type(value) is not Opaque
    if (operator + operand).startswith("@P"):
        shell.add_unknown_effect("unreadable.command", f"${{{node.name}@P}}")
    match operator.removeprefix(":"):
        case "?":
            return value.copy_with(f"${{{node.name}:?}}") if type(value) is Opaque else value
        case "-" | "=":
            if not is_known or (not value and operator[0] != ":"):
                value = join_values(f"${{{node.name}{operator}{operand}}}", [value, operand])
            else:
                value = value or operand
            if operator[-1] == "=":
                shell.assign_variable(node.name, value)
            return value
        case "+":
            return operand if is_known and value else join_values(f"${{{node.name}{operator}{operand}}}", [operand, ""])
    is_literal = word is not None and not any(char in word.text for char in "\"'\\$`") and len(word.text) < 64
    if is_known and is_literal and operator in ("#", "##", "%", "%%") and len(value) < 512:
        return _remove_affix(value, operator, operand)
    return _derive_opaque(node, [value, operand] if type(operand) is Opaque else value)


def _has_significant_quoting(node: Parameter, word: Word, operand: str) -> bool:
    """In `${x:-'a b'}` the quotes affect field splitting, which the string `operand` cannot represent."""
    if "@" in word.text and "$" in word.text:
        return True
    has_quotes = any(char in word.text for char in "\"'\\")
    return not node.is_quoted and has_quotes and any(char in operand for char in " \t\n*?[")


def _remove_affix(value: str, operator: str, glob: str) -> str:
    is_match = compile_name_glob(glob)
    indexes = range(len(value) + 1)
    for index in indexes if operator in ("#", "%%") else reversed(indexes):
        if is_match(value[:index] if operator[0] == "#" else value[index:]):
            return value[index:] if operator[0] == "#" else value[:index]
    return value


def _derive_opaque(node: Parameter, value: str | list[str]) -> Opaque:
    """Return the result of a transformation of `value` that is not modeled."""
    elements = value if type(value) is list else [value]
    return join_values(f"${{{node.prefix}{node.name}{node.operator}}}", [*elements, None])


def expand_arithmetic(shell: ExpansionContext, expression: Word) -> Opaque:
    evaluate_arithmetic(shell, shell.expand_text(expression, is_arithmetic=True))
    return Opaque.from_text(f"$(({expression.text}))", shape="number")


def evaluate_arithmetic(shell: ExpansionContext, text: str) -> None:
    if type(text) is not Opaque and text.isdigit():
        return
    if type(text) is not Opaque and ("$(" in text or "`" in text):
        shell.add_unknown_effect("unreadable.command", text)
    for name in set(re.findall(_NAME, text)):
        value = get_variable_value(shell, name) if name in _REFLECTIVE_PARAMETERS else shell.state.variables.get(name)
        for element in value if type(value) is list else [value]:
            if isinstance(element, str):
                _check_evaluated_value(shell, element)
    for name in map("".join, re.findall(_ASSIGNMENT, text)):  # exactly one of the two groups matches
        shell.assign_variable(name, Opaque.from_text(f"${name}", shape="number"))


def check_arithmetic_operand(shell: ExpansionContext, value: str) -> None:
    """Check a `value` that is interpolated into an arithmetic expression."""
    if type(value) is Opaque:
        _check_evaluated_value(shell, value)


def _check_evaluated_value(shell: ExpansionContext, value: str) -> None:
    # Bash evaluates the value of a variable recursively as arithmetic, where `a[$(command)]` runs the command.
    if type(value) is Opaque:
        for candidate in value.candidate_values:
            _check_evaluated_value(shell, candidate)
        if not (value.is_number or value.is_inherited or value.shape == "choice"):
            can_run_command = "$" in value.pattern or "`" in value.pattern
            shell.add_unknown_effect("unreadable.command" if can_run_command else "unknown.value", value)
    elif "$" in value or "`" in value:
        shell.add_unknown_effect("unreadable.command", value)
    elif value and not value.lstrip("-").isdigit():
        shell.add_unknown_effect("unknown.value", value)
