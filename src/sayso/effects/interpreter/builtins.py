"""The builtins that change the shell state or run commands. The program data describes the others."""

lazy from collections.abc import Callable, Sequence

from sayso.effects.builder import InvocationBuilder, format_command_line, join_words
from sayso.effects.catalog import OPERATIONS
from sayso.model import Effect
from sayso.shell.state import ARGUMENTS_KEY, join_values
from sayso.shell.values import Opaque, PipePath, is_known, slice_value
lazy from sayso.effects.interpreter.assignments import apply_assignment, set_variable
lazy from sayso.effects.interpreter.directory_stack import run_cd, run_dirs, run_popd, run_pushd
lazy from sayso.effects.interpreter.redirects import share_stream
lazy from sayso.effects.protocols import ExecutionContext
lazy from sayso.effects.variables import HARMLESS_SHELL_OPTIONS, is_harmless_variable
lazy from sayso.model import Invocation
lazy from sayso.shell.parameters import check_arithmetic_operand, evaluate_arithmetic
lazy from sayso.shell.syntax import Assignment

type Declarations = Sequence[Assignment]

MAX_DECLARED_NAME_COUNT = 50


def _add_operation(invocation: Invocation, operation: str, target: str = "") -> None:
    invocation.effects.append(Effect(OPERATIONS[operation][0], target, operation))


def _parse_options(invocation: Invocation, value_options: str = "") -> tuple[dict[str, str], Sequence[str]]:
    """Return the values by option letter, and the operands. The letters in `value_options` take a value."""
    argv, index = invocation.argv, 1
    options: dict[str, str] = {}
    while index < len(argv) and argv[index][:1] in ("-", "+") and len(argv[index]) > 1:
        word = argv[index]
        index += 1
        if word == "--":
            break
        for value_start, letter in enumerate(word[1:], 2):
            options[letter] = ""
            if letter in value_options:
                options[letter] = slice_value(word, value_start) or (argv[index] if index < len(argv) else "")
                index += value_start == len(word)
                break
    return options, argv[index:]


def _assign_to_operand(shell: ExecutionContext, invocation: Invocation, name: str, value: str | list[str]) -> None:
    if is_known(name) and name.isidentifier():
        set_variable(shell, name, value, invocation)
    else:
        _add_operation(invocation, "unreadable.command", name)  # it may be any variable, and bash evaluates its index


def _run_declare(shell: ExecutionContext, invocation: Invocation, declared: Declarations) -> str | None:
    command, (options, operands) = invocation.command, _parse_options(invocation)
    if not declared and (not operands or "p" in options) and not options.keys() & "fF" and command != "local":
        _add_operation(invocation, "secret.environment")
        return None
    if "n" in options and command != "export":
        _add_operation(invocation, "unreadable.command", "a name reference")
    elif options.keys() - set("aArxgpn") or ("f" in options and command == "export"):
        _add_operation(invocation, "shell.state", format_command_line(invocation.argv))
    names = [assignment.name for assignment in declared] + [word.partition("=")[0] for word in operands]
    is_local = bool(shell.call_frames) and command not in ("export", "readonly") and "g" not in options
    for name in names:
        if is_local:
            shell.call_frames[-1].setdefault(name, shell.state.variables.get(name))
        if command == "export" or "x" in options:
            shell.state = shell.state.with_export(name)
    for word in operands:
        _declare_operand(shell, invocation, word, is_local)
    old_variables = shell.state.variables
    array_names = {name for name in names if options.keys() & "aA" or type(old_variables.get(name)) is list}
    for assignment in declared:
        apply_assignment(shell, assignment, invocation)
    # Bash expands every word before it assigns any, and some forms assign nothing.
    references = (*(f"${{{name}", f"${name}") for name in names[:-1][:MAX_DECLARED_NAME_COUNT])
    has_self_reference = any(reference in invocation.text for reference in references)
    if has_self_reference or options.keys() & "pn" or (command == "local" and not is_local):
        for name in names[:MAX_DECLARED_NAME_COUNT]:
            values = [old_variables.get(name), shell.state.variables.get(name), None]
            shell.state = shell.state.with_variable(name, join_values(f"${name}", values))
    for name in array_names if declared or any("=" in word for word in operands) else ():
        value = shell.state.variables.get(name)
        if isinstance(value, str) and (value.startswith("(") or not is_known(value)):
            _add_operation(invocation, "unreadable.command", value)  # bash reparses it as `(words)` and expands them
    if command == "readonly" or options.keys() & "rilu":
        shell.readonly_names.update(names)  # later assignments fail or convert their value
    return ""


def _declare_operand(shell: ExecutionContext, invocation: Invocation, word: str, is_local: bool) -> None:
    name, separator, _ = word.partition("=")
    if separator and (type(word) is not Opaque or "=" in word.prefix):
        _assign_to_operand(shell, invocation, name, slice_value(word, len(name) + 1))
    elif is_local or not (is_known(word) and word.isidentifier()):
        _assign_to_operand(shell, invocation, word, join_values(f"${word}", [shell.state.variables.get(word), ""]))
    elif name in shell.state.exported and not is_harmless_variable(name, Opaque(name)):
        _add_operation(invocation, "shell.state", name)


def _run_unset(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> str:
    options, names = _parse_options(invocation)
    for name in names:
        if "f" in options or (name + "()" in shell.state.variables and name not in shell.state.variables):
            shell.state = shell.state.with_variable(name + "()", None)
        else:
            _assign_to_operand(shell, invocation, name, "")
    return ""


def _run_read(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> str:
    is_mapfile = invocation.command != "read"
    options, names = _parse_options(invocation, "dnOsuCc" if is_mapfile else "adinNptu")
    if "C" in options:
        _add_operation(invocation, "unreadable.command", options["C"])
    names = [options["a"]] if "a" in options else names or ["MAPFILE" if is_mapfile else "REPLY"]
    stdin = share_stream(invocation.stdin)
    line = stdin.value if stdin and type(stdin.value) is Opaque else Opaque("")
    is_partial_line = len(names) != 1 or bool(options.keys() & "nNut" or invocation.env.get("IFS") or options.get("d"))
    for name in names:
        value = line.copy_with(f"${name}", sources=stdin.sources if stdin else (), splits=False)
        _assign_to_operand(shell, invocation, name, join_values(value, [value, None]) if is_partial_line else value)
    return ""


def _run_printf_assignment(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> str:
    options, operands = _parse_options(invocation, "v")
    _assign_to_operand(shell, invocation, options["v"], join_values(f"${options['v']}", [join_words(operands), None]))
    return ""


def _run_getopts(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> str:
    for name in (*invocation.argv[2:3], "OPTARG"):
        _assign_to_operand(shell, invocation, name, Opaque(f"${name}"))
    return ""


def _run_let(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> str:
    for word in invocation.argv[1:]:
        check_arithmetic_operand(shell, word)
        evaluate_arithmetic(shell, word)
    return ""


def _run_set(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> None:
    if not (words := list(invocation.argv[1:])):
        _add_operation(invocation, "secret.environment")
    while words and words[0][:1] in ("-", "+") and words[0] != "--":
        option = words.pop(0)
        long_name = words.pop(0) if option.endswith("o") and words else "errexit"
        shell.is_tracing |= option[0] == "-" and ("x" in option or long_name == "xtrace")
        if option[1:].strip("euxvoECm") or long_name not in HARMLESS_SHELL_OPTIONS:
            _add_operation(invocation, "shell.state", option)
    if words:
        shell.state = shell.state.with_variable(ARGUMENTS_KEY, words[1:] if words[0] == "--" else words)


def _run_shift(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> str:
    if type(arguments := shell.state.variables.get(ARGUMENTS_KEY)) is list:
        is_exact = len(invocation.argv) == 1 and all(map(is_known, arguments[:1]))
        remaining_arguments = arguments[1:] if is_exact else join_values("$@", [*arguments, None])
        shell.state = shell.state.with_variable(ARGUMENTS_KEY, remaining_arguments)
    return ""


def _run_shopt(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> None:
    options, names = _parse_options(invocation)
    if options.keys() & "su" and not set(names) <= {"globstar", "failglob", "nullglob"}:
        shell.is_dotglob_enabled = True
        _add_operation(invocation, "shell.state", format_command_line(names))


def _rebind_command_name(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> None:
    """Interpret `alias`, `hash -p` or `enable`, which bind a command name to different code."""
    options, operands = _parse_options(invocation, "pf")
    if invocation.command == "alias":
        for word in operands:
            if "=" in word or not is_known(word):
                _add_operation(invocation, "unreadable.command", word)
                shell.deferred.append((slice_value(word, word.find("=") + 1), shell.state, invocation))
    elif options.keys() & "pfn":
        _add_operation(invocation, "unreadable.command", format_command_line(invocation.argv))


def _run_trap(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> None:
    operands = _parse_options(invocation)[1]
    if operands and operands[0] != "-" and (len(operands) > 1 or not is_known(operands[0])):
        shell.deferred.append((operands[0], shell.state, invocation))
        if any(signal.upper() not in ("EXIT", "0") for signal in operands[1:]):  # the handler can run at any point
            _add_operation(invocation, "shell.state", "trap")


def _run_eval(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> str | None:
    words = invocation.argv[1:]
    return _run_in_current_shell(shell, invocation, join_words(words[1:] if words and words[0] == "--" else words))


def _run_in_current_shell(shell: ExecutionContext, invocation: Invocation, text: str) -> str | None:
    saved_state = shell.parent, shell.stdin
    shell.parent, shell.stdin = invocation, invocation.stdin
    output = shell.run_text(text)
    shell.parent, shell.stdin = saved_state
    return output


def _run_source(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> None:
    invocation.equivalent_argvs = [["." if invocation.command == "source" else "source", *invocation.argv[1:]]]
    for path in _parse_options(invocation)[1][:1]:
        if type(path) is PipePath:
            _run_in_current_shell(shell, invocation, path.stream.value)
        elif path in ("/dev/stdin", "/dev/fd/0"):
            _run_in_current_shell(shell, invocation, invocation.stdin.value if invocation.stdin else "")
        else:
            InvocationBuilder(invocation, shell.state.cwds, shell).apply_role("run", path)
            shell.run_overlay_script(invocation, shell.state.cwds)


def _run_wrapper(shell: ExecutionContext, invocation: Invocation, declared: Declarations) -> str | None:
    """Interpret `command`, `builtin` or `exec`, which bypass function lookup."""
    options, argv = _parse_options(invocation, "a")
    invocation.is_transparent = True
    if invocation.command == "command" and options.keys() & "vV":
        return Opaque.from_text("", shape="token")
    if not argv:
        if invocation.command == "exec":
            shell.stdin = share_stream(invocation.stdin)
        return ""
    child = shell.create_invocation(format_command_line(argv), argv, invocation)
    shell.check_wrapper_depth(child)
    return shell.dispatch_command(child, declared)


def _run_jump(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> str:
    if invocation.command != "exit":
        shell.jump_states.append(shell.state)
    elif not invocation.effects:  # a failed redirection would skip the `exit`
        shell.state = shell.state.as_unreachable()
    return ""


def _run_no_op(shell: ExecutionContext, invocation: Invocation, _: Declarations) -> None:
    if invocation.command == "wait" and "p" in _parse_options(invocation)[0]:
        _add_operation(invocation, "unknown.option", "-p")


BUILTINS: dict[str, Callable[[ExecutionContext, Invocation, Declarations], str | None]] = {
    "cd": run_cd,
    "pushd": run_pushd,
    "popd": run_popd,
    "dirs": run_dirs,
    **dict.fromkeys(("export", "declare", "typeset", "local", "readonly"), _run_declare),
    "unset": _run_unset,
    **dict.fromkeys(("read", "mapfile", "readarray"), _run_read),
    "printf": _run_printf_assignment,
    "getopts": _run_getopts,
    "let": _run_let,
    "set": _run_set,
    "shift": _run_shift,
    "shopt": _run_shopt,
    **dict.fromkeys(("alias", "hash", "enable"), _rebind_command_name),
    "trap": _run_trap,
    "eval": _run_eval,
    **dict.fromkeys(("source", "."), _run_source),
    **dict.fromkeys(("command", "builtin", "exec"), _run_wrapper),
    **dict.fromkeys(("exit", "return", "break", "continue"), _run_jump),
    **dict.fromkeys(("wait", "disown", "unalias", "times"), _run_no_op),
}
