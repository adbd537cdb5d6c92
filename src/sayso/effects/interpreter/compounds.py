"""Interprets compound commands. Every branch is taken, and each loop is iterated to a fixed point."""

lazy from collections.abc import Callable
lazy from functools import partial

from sayso import limits
from sayso.effects.interpreter.redirects import apply_redirects, share_stream
from sayso.shell import syntax
from sayso.shell.parameters import check_arithmetic_operand, evaluate_arithmetic, expand_arithmetic
from sayso.shell.state import join_values
from sayso.shell.values import Opaque
lazy from sayso.effects.protocols import ExecutionContext
lazy from sayso.model import Invocation
lazy from sayso.shell.state import ShellState

MAX_UNROLL_COUNT = 40

_ARITHMETIC_TESTS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v")


def run_compound(shell: ExecutionContext, node: syntax.Command) -> str | None:
    match node:
        case syntax.Subshell():
            return shell.run_subshell(node.body).value
        case syntax.Not():
            shell.run_node(node.body)
            shell.state, shell.failure_state = shell.failure_state, shell.state
            return None
        case syntax.Redirected():
            _run_redirected(shell, node)
            return None
        case syntax.If():
            _run_if(shell, node)
        case syntax.Case():
            _run_case(shell, node)
        case syntax.While():
            _iterate_to_fixed_point(shell, partial(_run_while_iteration, shell, node))
        case syntax.For():
            _run_for(shell, node)
        case syntax.Function():
            shell.state = shell.state.with_variable(node.name + "()", node)
            shell.deferred.append((node, shell.state, shell.parent))
        case syntax.Conditional():
            _run_conditional(shell, node)
        case syntax.ArithmeticCommand():
            expand_arithmetic(shell, node.expression)
        case _:
            raise TypeError(f"{type(node).__name__} is not a compound command")
    shell.failure_state = shell.state
    return None


def _run_redirected(shell: ExecutionContext, node: syntax.Redirected) -> None:
    texts = (f"{redirect.descriptor}{redirect.operator} {redirect.target.text[:200]}" for redirect in node.redirects)
    invocation = shell.create_invocation(" ".join(texts))
    invocation.stdin = stdin = shell.stdin
    apply_redirects(shell, node.redirects, invocation)
    shell.invocations.append(invocation)
    entry_state, shell.stdin = shell.state, share_stream(invocation.stdin)
    shell.run_node(node.body)
    shell.stdin = stdin
    if invocation.effects:  # bash skips the body if a file cannot be opened
        shell.failure_state = shell.failure_state.merge_with(entry_state)


def _run_if(shell: ExecutionContext, node: syntax.If) -> None:
    exit_states: list[ShellState] = []
    for condition, body in node.branches:
        shell.run_node(condition)
        else_state = shell.failure_state
        shell.run_node(body)
        exit_states += (shell.state, shell.failure_state)
        shell.state = shell.failure_state = else_state
    if node.else_body is not None:
        shell.run_node(node.else_body)
    for state in (shell.failure_state, *exit_states):
        shell.state = shell.state.merge_with(state)


def _run_case(shell: ExecutionContext, node: syntax.Case) -> None:
    shell.expand_text(node.subject)
    for patterns, body in node.arms:
        for pattern in patterns:
            shell.expand_text(pattern)
        entry_state = shell.state
        shell.run_node(body)
        shell.state = entry_state.merge_with(shell.state).merge_with(shell.failure_state)  # an arm may fall through


def _run_while_iteration(shell: ExecutionContext, node: syntax.While) -> None:
    shell.run_node(node.condition)
    shell.jump_states.append(shell.failure_state)
    shell.run_node(node.body)


def _run_for(shell: ExecutionContext, node: syntax.For) -> None:
    values = shell.expand_words(node.words)
    if not values or len(values) > MAX_UNROLL_COUNT or shell.step_count > limits.MAX_STEP_COUNT // 8:
        values = [join_values(f"${node.name}", values or [None])]
    entry_state, jump_count = shell.state, len(shell.jump_states)
    for index, value in enumerate(values):
        should_stop_unrolling = shell.step_count > limits.MAX_STEP_COUNT // 4 and index < len(values) - 1
        if should_stop_unrolling:
            value = join_values(f"${node.name}", values[index:])
        if type(value) is Opaque:
            _iterate_to_fixed_point(shell, partial(_run_for_iteration, shell, node, value))
        else:
            _run_for_iteration(shell, node, value)
            shell.merge_jump_states(jump_count)
        if should_stop_unrolling:
            break
    shell.state = entry_state.merge_with(shell.state)  # `select`, or a glob under nullglob, may skip the body


def _run_for_iteration(shell: ExecutionContext, node: syntax.For, value: str) -> None:
    shell.assign_variable(node.name, value.copy_with(f"${node.name}", splits=False) if type(value) is Opaque else value)
    shell.run_node(node.body)


def _iterate_to_fixed_point(shell: ExecutionContext, run_iteration: Callable[[], None]) -> None:
    signatures: set[object] = set()
    invocations, jump_count = shell.invocations, len(shell.jump_states)
    for iteration in range(limits.MAX_STEP_COUNT):
        entry_state, start = shell.state, len(invocations)
        run_iteration()
        shell.merge_jump_states(jump_count)
        # A later iteration adds only the invocations that differ from earlier ones.
        invocations[start:] = [item for item in invocations[start:] if _get_signature(item) not in signatures]
        signatures.update(map(_get_signature, invocations[start:]))
        shell.state = entry_state.merge_with(shell.state, should_widen=iteration > 0)
        if shell.state is entry_state:
            return


def _get_signature(invocation: Invocation) -> object:
    effects = tuple((effect.kind, effect.act, effect.target, effect.known) for effect in invocation.effects)
    return invocation.span, invocation.text, tuple(invocation.argv), effects


def _run_conditional(shell: ExecutionContext, node: syntax.Conditional) -> None:
    values = [shell.expand_text(word) for word in node.words]
    for index, word in enumerate(node.words):
        if word.plain in _ARITHMETIC_TESTS:
            is_unary = word.plain == "-v"
            for operand in values[index if is_unary else max(index - 1, 0) : index + 2]:
                if operand is not values[index] and not (is_unary and operand.isidentifier()):
                    check_arithmetic_operand(shell, operand)
                    evaluate_arithmetic(shell, operand)
