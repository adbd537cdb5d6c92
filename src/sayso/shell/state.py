"""The abstract state of the shell at one program point, and the join of two states after a branch."""

lazy from collections.abc import Mapping, Sequence
lazy from typing import Any

from sayso.shell.values import Opaque

type WorkingDirectories = tuple[str | None, ...]  # every possible working directory; None is an unknown one

ARGUMENTS_KEY = "@"
PREVIOUS_CWDS_KEY = "cd -"
MAX_CWD_COUNT = 4


class ShellState:
    """Immutable, so branches share a state, and an identity comparison detects that a state is unchanged.

    `variables` maps a name to a string, or to a list for an array. Keys that are not valid names store the positional
    arguments, the functions and the directory stack. Commands in an unreachable state are still analyzed.
    """

    __slots__ = ("variables", "cwds", "exported", "is_unreachable")

    def __init__(
        self,
        variables: Mapping[str, Any],
        cwds: WorkingDirectories,
        exported: frozenset[str] = frozenset(),
        is_unreachable: bool = False,
    ) -> None:
        self.variables, self.cwds = variables, cwds
        self.exported, self.is_unreachable = exported, is_unreachable

    def with_variable(self, name: str, value: Any) -> ShellState:
        return ShellState({**self.variables, name: value}, self.cwds, self.exported, self.is_unreachable)

    def with_export(self, name: str) -> ShellState:
        return ShellState(self.variables, self.cwds, self.exported | {name}, self.is_unreachable)

    def with_cwds(self, cwds: WorkingDirectories) -> ShellState:
        variables = {**self.variables, PREVIOUS_CWDS_KEY: self.cwds}
        variables.pop("PWD", None)
        return ShellState(variables, cwds, self.exported, self.is_unreachable)

    def as_unreachable(self) -> ShellState:
        return ShellState(self.variables, self.cwds, self.exported, True)

    def merge_with(self, other: ShellState, should_widen: bool = False) -> ShellState:
        """Return the join of both states. `should_widen` discards precision so that a loop reaches a fixed point."""
        if other is self or (other.is_unreachable and not self.is_unreachable):
            return self
        if self.is_unreachable and not other.is_unreachable:
            return other
        changes = {}
        if other.variables is not self.variables:
            for name in {*self.variables, *other.variables}:
                value, other_value = self.variables.get(name), other.variables.get(name)
                if not _is_subsumed_by(other_value, value):
                    changes[name] = join_values(f"${name}", [value, other_value], should_widen)
        cwds = tuple(dict.fromkeys(self.cwds + other.cwds))
        if len(cwds) > (len(self.cwds) if should_widen else MAX_CWD_COUNT):
            cwds = self.cwds if None in self.cwds else (*self.cwds, None)
        if not changes and cwds == self.cwds and other.exported <= self.exported:
            return self
        return ShellState({**self.variables, **changes}, cwds, self.exported | other.exported, self.is_unreachable)


def _is_subsumed_by(value: Any, bound: Any) -> bool:
    """Return whether the abstract value `bound` represents every string that `value` represents."""
    if bound is value or (type(bound) is type(value) is Opaque and bound == value and vars(bound) == vars(value)):
        return True
    if type(bound) is not Opaque:
        return type(bound) is type(value) and type(bound) is not list and bound == value
    if bound.shape == "text":
        return not (bound.prefix or bound.is_inherited) and set(getattr(value, "variables", ())) <= set(bound.variables)
    if type(value) is Opaque:
        attribute_names = ("shape", "pattern", "roots", "candidate_values")
        return all(getattr(bound, name) == getattr(value, name) for name in attribute_names)
    return isinstance(value, str) and (value.isdigit() if bound.shape == "number" else value in bound.candidate_values)


def join_values(text: str, values: Sequence[Any], should_widen: bool = False) -> Opaque:
    """Return an abstract value that represents all `values`. None represents a variable that the script has not set."""
    opaques = [value for value in values if type(value) is Opaque]
    known_values = [value for value in values if isinstance(value, str) and type(value) is not Opaque]
    candidates = list(dict.fromkeys(known_values + [*value.candidate_values for value in opaques]))
    shape = "text"
    if len(known_values) + len(opaques) == len(values):
        non_choices = [value for value in opaques if value.shape != "choice"]
        if not (non_choices or should_widen or any(candidate.startswith("-") for candidate in candidates)):
            shape = "choice"
        elif all(value.is_number for value in non_choices) and all(map(str.isdigit, candidates)):
            shape = "number"
    sources = list(dict.fromkeys([*value.sources for value in opaques]))
    variables = list(dict.fromkeys([*value.variables for value in opaques]))
    return Opaque.from_text(text, shape=shape, candidate_values=candidates, sources=sources, variables=variables)
