"""The input of every detector."""

lazy from collections.abc import Iterator, Sequence
lazy from typing import Final

from sayso.policy.context import EvaluationContext
from sayso.session.view import StateView
lazy from sayso.auto.environment import Environment, get_environment
lazy from sayso.intent.model import Authorization
lazy from sayso.intent.names import normalize_name
lazy from sayso.model import Effect, Finding, Invocation
lazy from sayso.session.keys import REPLAYED_BRANCH
lazy from sayso.session.state import SessionState
lazy from sayso.workspace.metadata import get_signature

MAX_GIT_QUERY_COUNT = 10
MAX_SCRIPT_BYTES = 256 * 1024


class CallState:
    """What a call shares with its nested scripts: the session state, predictions, caches and budgets."""

    def __init__(self, state: SessionState, evaluation: EvaluationContext) -> None:
        self.session = StateView(state)
        start = state.load_start(evaluation.workspace, should_store=False)
        self.start_time: float = start["time"]
        self.initial_remotes: dict[str, str] = start["remotes"]
        # Predicted from the earlier invocations of the call, and never stored.
        self.branch = ""
        self.clean_repository = ""  # whose tracked changes have all been stashed or committed
        self.file_texts: dict[str, str] = {}
        self.path_ownership: dict[str, bool] = {}  # True for a new path, False if an old file is moved there
        self.git_changes: dict[str, list[tuple[str, str]] | None] = {}
        self.sensitive_sources: dict[Invocation, tuple[str, str]] = {}
        self.loss_queries: set[tuple[object, ...]] = set()
        self.git_query_count = self.script_count = 0


class DetectionContext(EvaluationContext):
    """A call or a nested script, with the policy's `findings` for it. `scripts` lists the sources that enclose it.

    Unlike that of `evaluation`, its `is_agent_created` includes what earlier invocations of the call will create.
    """

    __slots__ = ("evaluation", "shared", "state", "findings", "scripts")

    def __init__(
        self,
        base: EvaluationContext,
        shared: CallState,
        findings: Sequence[Finding] = (),
        scripts: tuple[str, ...] = (),
    ) -> None:
        super().__init__(base.call, base.invocations, base.mode, base.settings, base.workspace, self._is_created)
        self.evaluation: Final = base
        self.shared: Final = shared
        self.state: Final = shared.session
        self.findings: Final = findings
        self.scripts: Final = scripts

    @property
    def environment(self) -> Environment:
        return get_environment(self.settings)

    def iter_effects(self) -> Iterator[Effect]:
        return (effect for invocation in self.invocations for effect in invocation.effects)

    def read_file(self, path: str) -> str:
        return self.workspace.read_text_file(path) or ""

    def read_script(self, path: str) -> str | None:
        """Return the content that `path` will have when the current invocation starts."""
        return self.shared.file_texts.get(path) or self.workspace.read_text_file(path, MAX_SCRIPT_BYTES)

    def list_authorizations(self) -> list[Authorization]:
        return [Authorization(**content) for content in self.state.authorizations.get("authorizations", ())]

    def is_user_mentioned(self, *names: str) -> bool:
        """Return whether the user has used any of `names` outside a prohibition."""
        return not {*map(normalize_name, names)}.isdisjoint(self.state.authorizations.get("names", ()))

    def consume_git_budget(self) -> bool:
        """Count one git query. Return False if the budget is exhausted, so that the caller assumes the worst."""
        self.shared.git_query_count += 1
        return self.shared.git_query_count <= MAX_GIT_QUERY_COUNT

    def get_branch(self, invocation: Invocation) -> str:
        """Return the branch that `invocation` will run on."""
        checked_out = self.workspace.get_branch(invocation.cwd or "/") or ""
        return self.shared.branch or self.get_replayed_branch(invocation) or checked_out

    def get_replayed_branch(self, invocation: Invocation) -> str:
        """Return the branch of a replayed transcript, whose `git switch` did not change the checkout."""
        head_id = self.get_head_id(invocation)
        return head_id and self.state.stored.get_mark(REPLAYED_BRANCH, head_id)

    def get_head_id(self, invocation: Invocation) -> str:
        """Return an identifier of the repository's HEAD file, which any real switch changes."""
        repository = self.workspace.find_repository(invocation.cwd or "/")
        return f"{repository[1]} {get_signature(repository[1] + '/HEAD')}" if repository else ""

    def is_own_checkout(self, path: str) -> bool:
        """Return whether `path` is in the session's repository or in a worktree of it."""
        workspace = self.workspace
        own, other = workspace.find_repository(workspace.project), workspace.find_repository(path)
        if own and other and own[0] != workspace.home:
            return workspace.get_common_git_dir(own[1]) == workspace.get_common_git_dir(other[1])
        while path and not self.state.is_worktree_created(path):
            path = path.rpartition("/")[0]
        return bool(path)

    def _is_created(self, path: str) -> bool:
        ancestor, ownership = path, self.shared.path_ownership
        while ancestor and ownership:
            if ancestor in ownership:
                return ownership[ancestor]
            ancestor = ancestor.rpartition("/")[0]
        return self.state.stored.is_agent_created(path)


def create_context(base: EvaluationContext, state: SessionState, findings: Sequence[Finding] = ()) -> DetectionContext:
    return DetectionContext(base, CallState(state, base), findings)
