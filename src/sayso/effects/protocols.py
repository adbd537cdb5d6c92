"""Protocols for annotations only. Import this module lazily: `typing` is too slow for the hook."""

from typing import Protocol
lazy from collections.abc import Sequence

from sayso.shell.protocols import ExpansionContext
lazy from sayso.model import Invocation, Stream
lazy from sayso.shell.state import ShellState, WorkingDirectories
lazy from sayso.shell.syntax import Assignment, Command, Function, Word
lazy from sayso.workspace import Workspace


class CommandRunner(Protocol):
    """Analyzes the commands that a program starts."""

    workspace: Workspace
    invocations: list[Invocation]

    def run_program(self, invocation: Invocation, cwds: WorkingDirectories) -> str | None: ...
    def run_child_shell(
        self, text: str, arguments: Sequence[str], child: Invocation, cwds: WorkingDirectories
    ) -> str | None: ...


class ExecutionContext(ExpansionContext, CommandRunner, Protocol):
    """The members of `AbstractInterpreter` that builtins, assignments, redirections and compound commands use."""

    failure_state: ShellState
    jump_states: list[ShellState]
    parent: Invocation | None
    stdin: Stream | None
    deferred: list[tuple[Function | str, ShellState, Invocation | None]]
    call_frames: list[dict[str, object]]
    readonly_names: set[str]
    initial_cwd: str
    is_dotglob_enabled: bool
    step_count: int

    def consume_budget(self, character_count: int) -> None: ...
    def expand_words(self, words: Sequence[Word]) -> list[str]: ...
    def run_text(self, text: str) -> str | None: ...
    def run_node(self, node: Command) -> str | None: ...
    def run_subshell(self, node: Command) -> Stream: ...
    def run_overlay_script(self, invocation: Invocation, cwds: WorkingDirectories) -> None: ...
    def dispatch_command(self, invocation: Invocation, declared: Sequence[Assignment]) -> str | None: ...
    def merge_jump_states(self, start: int) -> None: ...
    def check_wrapper_depth(self, invocation: Invocation) -> None: ...
    def create_invocation(
        self, text: str, argv: Sequence[str] = (), parent: Invocation | None = None
    ) -> Invocation: ...
