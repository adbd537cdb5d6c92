"""Interprets a script abstractly, and lists every command that it could start. Nothing is executed."""

import re
lazy import collections.abc as abc

from sayso import limits
from sayso.effects.builder import InvocationBuilder, format_command_line, join_words
from sayso.effects.catalog import OPERATIONS
from sayso.effects.interpreter.file_overlay import ALIASING_COMMANDS, FileOverlay
from sayso.model import Effect, EffectKind, Invocation, Stream
from sayso.shell.expansion import Expander
from sayso.shell.parser import parse_script
from sayso.shell.state import ARGUMENTS_KEY, ShellState, join_values
from sayso.shell.syntax import AndOr, ParseError, Pipeline, Sequence, Simple, Substitution
from sayso.shell.values import Opaque, PipePath
lazy from sayso.effects import context
lazy from sayso.effects.interpreter.assignments import apply_assignment, format_assignment, set_variable
lazy from sayso.effects.interpreter.builtins import BUILTINS
lazy from sayso.effects.interpreter.compounds import run_compound
lazy from sayso.effects.interpreter.directory_stack import record_created_directories
lazy from sayso.effects.interpreter.redirects import apply_redirects, share_stream
lazy from sayso.shell.state import WorkingDirectories
lazy from sayso.shell.syntax import Assignment, Command, Function
lazy from sayso.workspace import Workspace

MAX_CANDIDATE_COUNT = 16  # candidate values of an opaque command that are analyzed
# The keys of `BUILTINS`, so that a script without a builtin does not import that module.
BUILTIN_NAMES = frozenset(
    "cd pushd popd dirs export declare typeset local readonly unset read mapfile readarray printf getopts let set "  # noqa: SIM905
    "shift shopt alias hash enable trap eval source . command builtin exec exit return break continue wait disown "
    "unalias times".split()
)

_FUNCTION_KEY = "()"  # maps to the called function in a call frame
_NUMERIC_TESTS = frozenset(("-eq", "-ne", "-lt", "-le", "-gt", "-ge"))
_BASH_COMPATIBLE_SHELLS = ("bash", "zsh", "ksh")
# Dash parses each of these constructs differently, in a way that can run a command or write a file.
_BASHISM = r"\[\[\s|(?<!\$)\(\(|\$'[^']*\\'|&>>?[ \t]*+[^\s;&|)]++[ \t]++[^\s;&|)<>#\d]"


def interpret_script(text: str, cwd: str, workspace: Workspace) -> list[Invocation]:
    """Return the invocations of a bash script, with their effects. Raise LimitError if it exceeds a limit."""
    shell = AbstractInterpreter(workspace, ShellState({}, (cwd,)))
    shell.run_text(text)
    if shell.deferred:
        shell.run_deferred()
    return shell.invocations


class AbstractInterpreter(Expander):
    """After each command, `state` is the state on success and `failure_state` is the state on failure.

    A `run_` method returns the standard output of the command if its value or shape is known, and otherwise None.
    """

    def __init__(self, workspace: Workspace, state: ShellState) -> None:
        super().__init__(workspace, state)
        self.failure_state = state
        self.invocations: list[Invocation] = []
        self.parent: Invocation | None = None
        self.stdin: Stream | None = None
        self.span = (0, 0)
        self.jump_states: list[ShellState] = []  # the state at each `break`, `continue` and `return`
        self.deferred: list[tuple[Function | str, ShellState, Invocation | None]] = []  # functions, traps and aliases
        self.call_frames: list[dict[str, object]] = []  # the values that each active function call shadows
        self.readonly_names: set[str] = set()
        self.initial_cwd = state.cwds[0] or workspace.project
        self.step_count = self._depth = 0
        self._called_functions: list[Function] = []
        self._overlay = FileOverlay(workspace)

    def run_text(self, text: str) -> str | None:
        if type(text) is Opaque:
            self.add_unknown_effect("unreadable.command", text)
            # The known text can still match a deny rule.
            for candidate in text.candidate_values[:MAX_CANDIDATE_COUNT] or (["".join(text)] if text.prefix else ()):
                self.run_text(candidate)
            return None
        self.consume_budget(len(text) if self.parent else 0)
        try:
            node = parse_script(text)
        except ParseError as error:
            if error.parsed_prefix is not None:
                self.run_node(error.parsed_prefix)
            self.add_unknown_effect("unreadable.syntax", str(error), text)
            return None
        if self.stdin and type(node) is not Simple:
            self.stdin = share_stream(self.stdin)
        return self.run_node(node)

    def run_node(self, node: Command) -> str | None:
        self.step_count += 1
        self._depth += 1
        if self.step_count > limits.MAX_STEP_COUNT:
            raise limits.LimitError(f"it contains more than {limits.MAX_STEP_COUNT:,} commands")
        if self._depth > 2 * limits.MAX_NESTING_DEPTH:
            raise limits.LimitError(f"its commands are nested more than {limits.MAX_NESTING_DEPTH} deep")
        if type(node) is Simple:
            output = self._run_simple_command(node)
        elif type(node) is AndOr:
            output = self._run_and_or(node)
        elif type(node) is Pipeline:
            output = self._run_pipeline(node)
        elif type(node) is Sequence:
            output, self.failure_state = None, self.state
            for command in node.commands:
                self.state = self.state.merge_with(self.failure_state)
                self.run_node(command)
        else:
            output = run_compound(self, node)
        self._depth -= 1
        return output

    def run_subshell(self, node: Command) -> Stream:
        """Interpret `node`, discard its state changes, and return its standard output."""
        state, stdin, start = self.state, self.stdin, len(self.invocations)
        if stdin and type(node) is not Simple:
            self.stdin = share_stream(stdin)
        output = self.run_node(node)
        self.state, self.failure_state, self.stdin = state, state, stdin
        sources = self.invocations[start:]
        if output is not None and type(output) is not Opaque:
            return Stream(output, sources)
        output = Opaque("") if output is None else output.copy_with()
        output.sources = sources
        return Stream(output, sources)

    def run_deferred(self, start: int = 0) -> None:
        """Interpret the traps, aliases and uncalled functions in `deferred[start:]`."""
        exit_state, parent = self.state.merge_with(self.failure_state), self.parent
        while len(self.deferred) > start:
            code, state, self.parent = self.deferred.pop(start)
            self.state = state.merge_with(ShellState(exit_state.variables, exit_state.cwds, exit_state.exported))
            if isinstance(code, str):
                self.run_text(code)
            elif code not in self._called_functions:
                self._call_function(code, Opaque.from_text("$@", splits=True))
        self.parent = parent

    def _run_and_or(self, node: AndOr) -> str | None:
        output = self.run_node(node.first)
        for operator, command in node.rest:
            success_state, failure_state = self.state, self.failure_state
            if operator == "&&":
                # `cd x && pwd` prints only the output of its last command.
                is_left_silent = type(output) is str and not output
                right_output = self.run_node(command)
                output = right_output if is_left_silent else None
                if type(output) is str and output and not failure_state.is_unreachable:
                    output = join_values("", [output.rstrip("\n"), ""])  # empty if the left command fails
                self.failure_state = failure_state.merge_with(self.failure_state)
            else:
                self.state = failure_state
                output = _join_outputs(output, self.run_node(command))
                self.state = success_state.merge_with(self.state)
        return output

    def _run_pipeline(self, node: Pipeline) -> str:
        stdin = self.stdin
        for stage in node.stages:
            self.stdin = stream = self.run_subshell(stage)
        self.stdin = stdin
        return stream.value

    def _run_simple_command(self, node: Simple) -> str | None:
        if self.parent is None:
            self.span = (node.start, node.end)
        span, stdin, start, words = self.span, self.stdin, len(self.invocations), node.words
        argv = self.expand_words(words)
        if len(self.invocations) > start:
            self.span, stdin = span, share_stream(stdin)
        text = " ".join([word.text for word in words])
        if node.assignments or node.declared:
            texts = [*map(format_assignment, node.assignments), text, *map(format_assignment, node.declared)]
            text = " ".join(filter(None, texts))
        invocation = self.create_invocation(text, argv)
        invocation.stdin = stdin
        is_stdout_inherited = apply_redirects(self, node.redirects, invocation) if node.redirects else True
        if not argv:
            self.invocations.append(invocation)
            self._overlay.update_aliases(invocation)
            for assignment in node.assignments:
                apply_assignment(self, assignment, invocation)
            can_fail = len(self.invocations) != start + 1 or bool(node.redirects)
            self.failure_state = self.state if can_fail else self.state.as_unreachable()
            return ""
        if node.assignments:
            invocation.env = {item.name: join_words([*map(self.expand_text, item.values)]) for item in node.assignments}
        if words[0].plain is None and type(argv[0]) is not Opaque and [*map(type, words[0].parts)] == [Substitution]:
            self.add_unknown_effect("unknown.value", words[0].text)
        output = self.dispatch_command(invocation, node.declared, can_call_function=True)
        if not is_stdout_inherited or invocation.command == "tee":
            self._overlay.record_writes(invocation, output)
        if type(output) is str and node.redirects and invocation.stdin and invocation.stdin.file:
            return None  # the command does not run if the file cannot be opened
        return output if is_stdout_inherited else None

    def dispatch_command(
        self, invocation: Invocation, declared: abc.Sequence[Assignment], can_call_function: bool = False
    ) -> str | None:
        """Interpret `invocation` in the lookup order of the shell: function, builtin, program."""
        name = invocation.argv[0]
        function = self.state.variables.get(name + "()") if can_call_function else None
        if invocation.env and (function is not None or name in ("eval", "source", ".")):
            for variable, value in invocation.env.items():  # visible to nested commands, but not to later ones
                joined_value = join_values(f"${variable}", [self.state.variables.get(variable), value])
                self.state = self.state.with_variable(variable, joined_value)
        if type(function) is Opaque:  # the function is defined on only some control-flow paths
            self.add_unknown_effect("unknown.value", name)
        elif function is not None:
            self.invocations.append(invocation)
            context.add_variable_effects(invocation)
            stdin, self.stdin = self.stdin, share_stream(invocation.stdin)
            self._call_function(function, list(invocation.argv[1:]))
            self.stdin = stdin
            return None
        run_builtin = BUILTINS[name] if name in BUILTIN_NAMES and type(name) is not Opaque else None
        if run_builtin is None or (name == "printf" and not "".join(invocation.argv[1:2]).startswith("-v")):
            self.failure_state = self.state
            output = self.run_program(invocation, self.state.cwds)
            if invocation.command == "mkdir":
                record_created_directories(self, invocation)
            return output
        self.invocations.append(invocation)
        invocation.command, invocation.operands = name, invocation.argv[1:]
        self.failure_state = entry_state = self.state
        output = run_builtin(self, invocation, declared)
        if self.failure_state is entry_state:
            self.failure_state = self.state
        if invocation.env and name not in ("command", "builtin", "exec", "read", "mapfile", "readarray"):
            context.add_variable_effects(invocation)
        return output

    def _call_function(self, function: Function, arguments: list[str] | Opaque) -> None:
        if any(frame.get(_FUNCTION_KEY) is function for frame in self.call_frames):
            self.add_unknown_effect("unreadable.command", f"{function.name}, which calls itself")
            return
        self._called_functions.append(function)
        self.call_frames.append({_FUNCTION_KEY: function, ARGUMENTS_KEY: self.state.variables.get(ARGUMENTS_KEY)})
        self.state = self.state.with_variable(ARGUMENTS_KEY, arguments)
        jump_count = len(self.jump_states)
        self.run_node(function.body)
        self.merge_jump_states(jump_count)
        for name, value in self.call_frames.pop().items():
            self.state = self.state if name == _FUNCTION_KEY else self.state.with_variable(name, value)
        self.failure_state = self.state

    def merge_jump_states(self, start: int) -> None:
        """Join the success and failure states of the last command with `jump_states[start:]`."""
        for state in (self.failure_state, *self.jump_states[start:]):
            self.state = self.state.merge_with(state)
        self.failure_state = self.state

    def run_program(self, invocation: Invocation, cwds: WorkingDirectories) -> str | None:
        """Add the effects of an external program to `invocation`."""
        self.invocations.append(invocation)
        child_index = len(self.invocations)
        if invocation.parent is not self.parent:
            self.check_wrapper_depth(invocation)
        if invocation.remote != self.remote:
            cwds, invocation.cwd = (None,), None
        name = invocation.argv[0]
        if type(name) is Opaque and ("/" not in name.pattern or "*" in name.pattern.rpartition("/")[2]):
            invocation.effects.append(Effect(EffectKind.UNREADABLE, name, "unreadable.command", known=False))
            invocation.possible_paths = invocation.argv[1:]
            for candidate in filter(str.strip, name.candidate_values[:MAX_CANDIDATE_COUNT]):
                argv = [*candidate.split(), *invocation.argv[1:]]
                self.run_program(self.create_invocation(format_command_line(argv), argv, invocation), cwds)
            return None
        builder = InvocationBuilder(invocation, cwds, self)
        builder.build_effects()
        children = self.invocations[child_index : child_index + 1] if invocation.env else ()
        if invocation.env and not any(child.env and child.parent is invocation for child in children):
            context.add_variable_effects(invocation)
        if invocation.command.startswith("git ") and not invocation.remote:
            context.add_repository_effects(self, invocation, builder.cwds)
        if Opaque in map(type, invocation.argv) or invocation.stdin:
            context.add_option_injection_effects(invocation, self.workspace)
            # A numeric test prints a non-numeric operand in its error message.
            if not builder.arguments.program.entry.get("silent") or not _NUMERIC_TESTS.isdisjoint(invocation.argv):
                context.add_secret_disclosure_effects(invocation)
        if self._overlay.has_changes or invocation.command in ALIASING_COMMANDS:
            self._overlay.update_aliases(invocation)
            self.run_overlay_script(invocation, cwds)
        return builder.output

    def run_child_shell(
        self, text: str, arguments: abc.Sequence[str], child: Invocation, cwds: WorkingDirectories
    ) -> str | None:
        """Interpret `text` in a new shell. `child` has its environment and input, and `child.parent` starts it."""
        saved_state = self.state, self.failure_state, self.parent, self.stdin, self.remote, self.call_frames
        parent, is_same_host = child.parent, child.remote == self.remote
        environment = {**child.exported, **child.env} if is_same_host else {}
        variables: dict[str, object] = {**environment, ARGUMENTS_KEY: list(arguments[1:])}
        if parent and parent.parent is not self.parent:  # a wrapper such as `env -i` may have unset exported variables
            variables |= {name: join_values(f"${name}", [value, None]) for name, value in child.exported.items()}
        if arguments:
            variables["0"] = arguments[0]
        self.state = ShellState(variables, cwds if is_same_host else (None,), frozenset(environment))
        self.parent, self.stdin, self.remote, self.call_frames = parent, child.stdin, child.remote, []
        deferred_count = len(self.deferred)
        self.check_wrapper_depth(child)
        self.is_tracing |= bool(parent and "-x" in parent.options)
        if parent and parent.argv[0].rpartition("/")[2] not in _BASH_COMPATIBLE_SHELLS and re.search(_BASHISM, text):
            self.add_unknown_effect("unreadable.syntax", "this shell may parse its bash syntax differently", text)
        output = self.run_text(text)
        self.run_deferred(deferred_count)
        self.state, self.failure_state, self.parent, self.stdin, self.remote, self.call_frames = saved_state
        return output

    def run_overlay_script(self, invocation: Invocation, cwds: WorkingDirectories) -> None:
        """Interpret the shell script that `invocation` runs, if an earlier invocation of the call wrote it."""
        if (text := self._overlay.pop_script(invocation)) is not None:
            self.run_child_shell(text, invocation.operands, self.create_invocation("", (), invocation), cwds)

    def check_wrapper_depth(self, invocation: Invocation) -> None:
        self.consume_budget(len(invocation.text) + 20 * len(invocation.argv))
        if sum(1 for _ in invocation.iter_ancestors()) > limits.MAX_NESTING_DEPTH // 2:
            raise limits.LimitError(f"it wraps one command in more than {limits.MAX_NESTING_DEPTH // 2} others")

    def create_invocation(
        self, text: str, argv: abc.Sequence[str] = (), parent: Invocation | None = None
    ) -> Invocation:
        state = self.state
        invocation = Invocation(text, argv, state.cwds[0], parent or self.parent)
        invocation.span, invocation.remote = self.span, self.remote
        if parent:
            invocation.env, invocation.stdin, invocation.remote = parent.env, parent.stdin, parent.remote
        if names := state.exported:
            invocation.exported = {name: value for name in names if isinstance(value := state.variables.get(name), str)}
        return invocation

    def add_unknown_effect(self, operation: str, target: str, text: str = "") -> None:
        """Append an invocation whose only effect is `operation` on a `target` that cannot be resolved."""
        effect = Effect(OPERATIONS[operation][0], target, operation, known=False)
        if not (text or target) and self.parent:  # for example, the input of a shell has no source text
            self.parent.effects.append(effect)
            return
        invocation = self.create_invocation(text or target)
        invocation.effects.append(effect)
        invocation.stdin, self.failure_state = self.stdin, self.state
        self.invocations.append(invocation)

    def has_created_option_like_file(self) -> bool:
        effects = (*invocation.effects[:50] for invocation in self.invocations[-50:])
        return any(
            effect.kind is EffectKind.WRITE and effect.target.rpartition("/")[2][:1] == "-" for effect in effects
        )

    def run_command_substitution(self, body: Command) -> str:
        stdin, self.stdin = self.stdin, share_stream(self.stdin)
        stream = self.run_subshell(body)
        self.stdin = stdin
        if type(stream.value) is not Opaque:
            return stream.value.rstrip("\n")
        is_short = len(stream.sources) == 1 and len(stream.sources[0].text) < 80
        return stream.value.copy_with(f"$({stream.sources[0].text if is_short else '...'})")

    def run_process_substitution(self, body: Command, direction: str) -> str:
        stdin, self.stdin = self.stdin, share_stream(self.stdin) if direction == "<" else Stream(Opaque("<input>"))
        path = PipePath("/dev/fd/63")
        path.stream = self.run_subshell(body)
        self.stdin = stdin
        return path

    def assign_variable(self, name: str, value: str | list[str]) -> None:
        set_variable(self, name, value)


def _join_outputs(left: str | None, right: str | None) -> str | None:
    """Return the output of `left || right` if both have the shape of `left`."""
    if type(left) is not Opaque or right is None or left.shape not in ("number", "token"):
        return None
    if type(right) is Opaque:
        return left if right.shape == left.shape else None
    text = right.strip()
    return left if (text.isdigit() or not text or (left.shape == "token" and text.isalnum())) else None
