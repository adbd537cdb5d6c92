"""The read-only input of every policy stage."""

lazy from collections.abc import Callable, Sequence
lazy from typing import Final

from sayso.display import escape_control_characters, format_excerpt, truncate_text
from sayso.effects.catalog import OPERATIONS
from sayso.model import PATH_KINDS, EffectKind, EffectOrigin
lazy from sayso.model import Effect, Invocation, Mode, ToolCall
lazy from sayso.settings.layers import Settings
lazy from sayso.workspace import Workspace

_VERBS_BY_KIND = frozendict(read="reads", list="looks at", write="writes", delete="deletes")
_VERBS_BY_OPERATION = frozendict(move="moves", create="creates", mode="changes the permissions of", edit="edits")


class EvaluationContext:
    """One call with its invocations. `is_agent_created` tests whether the agent created a path in this session."""

    __slots__ = ("call", "invocations", "mode", "settings", "workspace", "is_agent_created")

    def __init__(
        self,
        call: ToolCall,
        invocations: Sequence[Invocation],
        mode: Mode,
        settings: Settings,
        workspace: Workspace,
        is_agent_created: Callable[[str], bool],
    ) -> None:
        self.call: Final = call
        self.invocations: Final = invocations
        self.mode: Final = mode
        self.settings: Final = settings
        self.workspace: Final = workspace
        self.is_agent_created: Final = is_agent_created

    def with_invocations(self, invocations: Sequence[Invocation]) -> EvaluationContext:
        """Return the context of a script that the call runs."""
        return EvaluationContext(
            self.call, invocations, self.mode, self.settings, self.workspace, self.is_agent_created
        )

    def list_effect_paths(self, effect: Effect) -> tuple[str, ...]:
        """Return the target of a file effect, followed by its resolved path if that differs."""
        path = effect.target
        if effect.kind is EffectKind.DELETE:  # deleting a symlink leaves its target
            directory, _, name = path.rpartition("/")
            real_path = f"{self.workspace.resolve_symlinks(directory).rstrip('/')}/{name}"
        else:
            real_path = self.workspace.resolve_symlinks(path)
        return (path,) if real_path == path else (path, real_path)

    def is_in_workspace(self, effect: Effect) -> bool:
        """Return whether a file effect stays in the workspace, both as named and as resolved."""
        if not effect.known:
            return False
        prefixes = self.settings.root_prefixes
        for path in self.list_effect_paths(effect):  # noqa: SIM110 (this runs for every path of every call)
            if not (path + "/").startswith(prefixes):
                return False
        return True

    def describe_effect(self, invocation: Invocation, effect: Effect, path: str = "") -> str:
        """Return a clause such as "`rm a` deletes a". `path` replaces the effect's target with a file below it."""
        text, command, target = invocation.text, invocation.command, effect.target
        subject = f"This {escape_control_characters(command)} call" if invocation.is_tool else format_excerpt(text)
        if effect.kind not in PATH_KINDS:
            is_informative = target and target not in (text, command) and effect.act != "run.code"
            suffix = f" ({format_excerpt(self.workspace.shorten_path(target), 60)})" if is_informative else ""
            return f"{subject} {OPERATIONS[effect.act][1]}{suffix}"
        verb = _VERBS_BY_OPERATION.get(effect.act) or _VERBS_BY_KIND[effect.kind]
        if effect.origin is EffectOrigin.GUESS:
            verb = "may touch"
        if not effect.known:
            return f"{subject} {verb} {format_excerpt(target, 60)}, a path that is only known when it runs"
        return f"{subject} {verb} {format_excerpt(self.workspace.shorten_path(path or target))}"


class ResolvedScript:
    """The `invocations` of a script. `launchers` has the invocations that lead to it, outermost first."""

    __slots__ = ("invocations", "launchers", "is_authored")

    def __init__(self, invocations: Sequence[Invocation], launchers: Sequence[Invocation], is_authored: bool) -> None:
        self.invocations: Final = invocations
        self.launchers: Final = launchers
        self.is_authored: Final = is_authored


def format_effect(effect: Effect, workspace: Workspace) -> str:
    """Format one item of a list of effects, such as "reads src (recursively)"."""
    target = escape_control_characters(truncate_text(workspace.shorten_path(effect.target), 160))
    if effect.kind in PATH_KINDS:
        return f"{effect.kind}s {target}" + (" (recursively)" if effect.tree else "")
    return OPERATIONS[effect.act][1] + (f": {target}" if target else "")
