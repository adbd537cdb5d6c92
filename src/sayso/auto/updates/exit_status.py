"""Determines which commands of a script must have succeeded, given that the script did or that a later one started."""

import re

from sayso.shell import syntax
from sayso.shell.parser import parse_script
lazy from sayso.model import Invocation

type Span = tuple[int, int]
type Spans = frozenset[Span]

_BACKGROUND_OPERATOR = r"(?<![&<>|])&(?![&>])|\bcoproc\b"
_SHELLS = ("bash", "sh", "zsh", "dash")
# These can exit with status 0 although their child failed, is still running or never started.
_DETACHING_WRAPPERS = ("setsid", "tmux", "screen", "xargs", "find", "watch", "parallel", "systemd-run", "at", "script")


class StatusAnalysis:
    """The success dependencies between the simple commands of `script`. Unsupported syntax implies nothing."""

    __slots__ = ("_script", "_commands", "_preconditions", "_required", "_options", "_can_exit_early")

    def __init__(self, script: str) -> None:
        self._script = script
        self._commands: dict[Span, list[str]] = {}
        self._preconditions: dict[Span, Spans] = {}
        self._options: set[str] = set()
        self._can_exit_early = False
        try:
            required = self._visit_node(parse_script(script), frozenset(), is_top_level=True)
        except syntax.ParseError:
            required = frozenset()
        self._required = frozenset() if self._can_exit_early else required

    def is_required(self, invocation: Invocation) -> bool:
        """Return whether exit status 0 of the script implies that `invocation` ran to completion and succeeded."""
        return self._is_among(invocation, self._required)

    def is_precondition(self, invocation: Invocation, dependent: Invocation) -> bool:
        """Return whether `dependent` starts only after `invocation` has succeeded."""
        return self._is_among(invocation, self._preconditions.get(dependent.span, frozenset()))

    def _is_among(self, invocation: Invocation, spans: Spans) -> bool:
        while invocation.parent is not None:
            if not self._propagates_status(invocation.parent, invocation):
                return False
            invocation = invocation.parent
        # The commands in a function or a substitution share the span of the command that contains them.
        return invocation.span in spans and self._is_command_at(invocation.span, invocation)

    def _is_command_at(self, span: Span, invocation: Invocation) -> bool:
        words = self._commands[span]
        return bool(words) and invocation.text.split()[-len(words) :] == words

    @staticmethod
    def _propagates_status(wrapper: Invocation, child: Invocation) -> bool:
        if wrapper.command.partition(" ")[0] in _DETACHING_WRAPPERS or {"-d", "--detach"} & wrapper.options.keys():
            return False
        if wrapper.command in _SHELLS or wrapper.command == "ssh":
            nested = StatusAnalysis(str(wrapper.argv[-1]))
            return any(nested._is_command_at(span, child) for span in nested._required)
        arguments = list(child.argv[1:])
        prefix_length = len(wrapper.argv) - len(arguments)
        # A word with whitespace before the child's arguments may be a script, such as `pytest || true`.
        has_script = any(len(str(word).split()) > 1 for word in wrapper.argv[:prefix_length])
        return not has_script and list(wrapper.argv[prefix_length:]) == arguments

    def _visit_node(self, node: syntax.Command, succeeded: Spans, is_top_level: bool = False) -> Spans:
        """Return the commands known to have succeeded if `node` does. `succeeded` holds those known at its start."""
        match node:
            case syntax.Simple():
                return self._visit_simple(node, succeeded, is_top_level)
            case syntax.Sequence():
                result = succeeded
                for command in node.commands:
                    result = self._visit_node(command, succeeded, is_top_level)
                    if self._exits_on_failure(command, is_top_level):
                        succeeded = result
                return result
            case syntax.AndOr():
                result = self._visit_node(node.first, succeeded)
                for operator, command in node.rest:
                    if operator == "&&":
                        result = self._visit_node(command, result)
                    elif not _is_failing_exit(command):
                        result &= self._visit_node(command, succeeded)
                return result
            case syntax.Pipeline():
                results = [self._visit_node(stage, succeeded) for stage in node.stages]
                return succeeded.union(*results) if "pipefail" in self._options else results[-1]
            case syntax.Redirected():
                return self._visit_node(node.body, succeeded)
            case syntax.Subshell():
                # The parser uses this node for both `( body )` and `body &`.
                result = self._visit_node(node.body, succeeded)
                return succeeded if re.search(_BACKGROUND_OPERATOR, self._script) else result
            case syntax.If():
                for condition, body in node.branches:
                    self._visit_node(body, self._visit_node(condition, succeeded))
                if node.else_body:
                    self._visit_node(node.else_body, succeeded)
            case _:
                self._can_exit_early |= bool(re.search(r"\b(exit|exec|trap)\b", self._script))
        return succeeded

    def _visit_simple(self, node: syntax.Simple, succeeded: Spans, is_top_level: bool) -> Spans:
        span = (node.start, node.end)
        words = self._commands[span] = " ".join(word.text for word in node.words).split()
        self._preconditions[span] = succeeded
        if words[:1] == ["set"]:
            if any(word.startswith("+") for word in words):
                self._options.clear()
            elif is_top_level:
                self._options.update(words)
                if any(word.startswith("-") and "e" in word for word in words):
                    self._options.add("errexit")
        elif words and words[0] in ("exit", "exec", "trap") and not _is_failing_exit(node):
            self._can_exit_early = True
        return succeeded | {span}

    def _exits_on_failure(self, node: syntax.Command, is_top_level: bool) -> bool:
        if isinstance(node, syntax.AndOr):
            operator, command = node.rest[-1]
            return operator == "||" and _is_failing_exit(command)
        # Bash ignores `set -e` inside a condition or an `&&` list.
        return is_top_level and "errexit" in self._options and isinstance(node, syntax.Simple | syntax.Pipeline)


def _is_failing_exit(node: syntax.Command) -> bool:
    if not isinstance(node, syntax.Simple):
        return False
    return bool(re.fullmatch(r"exit [1-9]\d?", " ".join(word.text for word in node.words)))
