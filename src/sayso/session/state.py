"""The state of one agent session: the project at its start, and the files that the agent has created since."""

import time
lazy from collections.abc import Callable, Iterable

from sayso.model import EffectKind, EffectOrigin
lazy from sayso.model import Invocation
lazy from sayso.policy.context import EvaluationContext
lazy from sayso.secrets import mask_secrets
lazy from sayso.session import keys
lazy from sayso.session.denials import DenialHistory
lazy from sayso.session.keys import ABSENT, CREATED, OLD, PATH_STATUS, MarkKind, MarkUpdate, StateUpdate
lazy from sayso.session.store import Document, Store
lazy from sayso.workspace import Workspace
lazy from sayso.workspace.metadata import get_modification_time_ns, has_branch, read_push_urls, strip_userinfo

MAX_INTERVAL_COUNT = 10  # per minute
_SCHEDULING_TOOLS = ("CronCreate", "ScheduleWakeup", "RemoteTrigger")


class SessionState:
    """Reads and writes the store directly. Auto mode evaluates a call against a `StateView` of it."""

    def __init__(self, store: Store, session_id: str | None = None) -> None:
        self.store = store
        self.session_id = session_id
        self._start: Document = {}

    @property
    def denials(self) -> DenialHistory:
        return DenialHistory(self.store)

    def get_mark(self, kind: MarkKind, subject: str = "") -> str:
        return self.store.get_record(kind.get_key(subject))

    def set_mark(self, kind: MarkKind, subject: str = "", value: str | None = None) -> None:
        self.store.put_record(kind.get_key(subject), kind.default_value if value is None else value)

    def apply_updates(self, updates: Iterable[StateUpdate]) -> None:
        for update in updates:
            if not isinstance(update, MarkUpdate):
                self.store.update_document(update.name, update.transform)
            elif self.store.get_record(update.key) != update.value:
                self.store.put_record(update.key, update.value)

    def load_start(self, workspace: Workspace, should_store: bool = True) -> Document:
        """Return the `time` at which the session began, and the project's `remotes` at that time."""
        self._start = start = self._start or self.store.load_document(keys.START_DOCUMENT)
        if not start:
            remotes = {name: strip_userinfo(url) for name, url in read_push_urls(workspace, workspace.project).items()}
            start = {"id": self.session_id, "project": workspace.project, "time": time.time(), "remotes": remotes}
            if should_store:
                self._start = start = self.store.update_document(keys.START_DOCUMENT, lambda stored: stored or start)
        return start

    def is_agent_created(self, path: str) -> bool:
        """Return whether the agent created `path` or a directory above it, and moved no older file there."""
        while path:
            status = self.get_mark(PATH_STATUS, path)
            if status == CREATED or status.startswith(OLD):
                return status == CREATED
            path = path.rpartition("/")[0]
        return False

    def was_program_running(self, timestamp: float) -> bool:
        intervals = (text.split("-") for text in self.get_mark(keys.RUN_INTERVALS, f"{timestamp // 60:.0f}").split())
        return any(float(start) <= timestamp <= float(end) for start, end in intervals)

    def get_original_mtime_ns(self, path: str) -> int:
        """Return the modification time of `path` before the agent first wrote to it, or 0 if it has not."""
        return int(self.get_mark(PATH_STATUS, path).partition(" ")[2] or 0)

    def was_absent(self, path: str) -> bool:
        """Return whether `path` did not exist when the latest call that writes it was checked."""
        return self.get_mark(PATH_STATUS, path) == ABSENT

    def record_call(self, context: EvaluationContext) -> None:
        """Record which of the files and branches that a call would create do not exist yet."""
        workspace = context.workspace
        self.load_start(workspace)
        if context.call.tool in _SCHEDULING_TOOLS and isinstance(prompt := context.call.input.get("prompt"), str):
            self._record_scheduled_prompt(prompt)
        if _has_program_run(context):
            self.set_mark(keys.RUN_START_TIME, value=repr(time.time()))
        for invocation in context.invocations:
            for name in _list_new_branches(invocation):
                is_present = has_branch(workspace, invocation.cwd or "/", name)
                self.set_mark(keys.BRANCH_STATUS, name, OLD if is_present else ABSENT)
            for path in _list_possible_outputs(workspace, invocation):
                if not workspace.path_exists(path):
                    self.set_mark(PATH_STATUS, path, ABSENT)
            for path in _list_written_paths(invocation):
                if workspace.path_exists(path):
                    if self.get_mark(PATH_STATUS, path) in ("", ABSENT) and not self.is_agent_created(path):
                        self.set_mark(PATH_STATUS, path, f"{OLD} {get_modification_time_ns(path)}")
                    continue
                while path and not workspace.path_exists(path):
                    self.set_mark(PATH_STATUS, path, ABSENT)
                    path = path.rpartition("/")[0]

    def record_created_files(self, context: EvaluationContext, has_failed: Callable[[Invocation], bool]) -> None:
        """Record the files that a finished call created, and the interval in which its programs ran."""
        if _has_program_run(context) and (start_time := self.get_mark(keys.RUN_START_TIME)):
            now = time.time()
            for minute in range(int(max(float(start_time), now - 3600) // 60), int(now // 60) + 1):
                intervals = self.get_mark(keys.RUN_INTERVALS, str(minute)).split()[-MAX_INTERVAL_COUNT:]
                self.set_mark(keys.RUN_INTERVALS, str(minute), " ".join([*intervals, f"{start_time}-{now!r}"]))
        for invocation in context.invocations:
            for path in _list_possible_outputs(context.workspace, invocation):
                if self.was_absent(path) and context.workspace.path_exists(path):
                    self.set_mark(PATH_STATUS, path, CREATED)
            moves = (e for e in invocation.effects if e.kind is EffectKind.DELETE and e.act == "move")
            has_old_source = not all(move.known and self.is_agent_created(move.target) for move in moves)
            for path in _list_written_paths(invocation):
                if has_old_source:
                    self.set_mark(PATH_STATUS, path, OLD)
                    while (path := path.rpartition("/")[0]) and self.is_agent_created(path):
                        self.set_mark(PATH_STATUS, path, OLD)
                    continue
                while self.was_absent(path):
                    if context.workspace.path_exists(path) or not has_failed(invocation):
                        self.set_mark(PATH_STATUS, path, CREATED)
                    path = path.rpartition("/")[0]

    def _record_scheduled_prompt(self, prompt: str) -> None:
        """Record `prompt`, which the host will submit later as if the user had typed it."""
        text = " ".join(mask_secrets(prompt).split())[:500]
        self.store.update_document(
            keys.SCHEDULED_PROMPTS_DOCUMENT, lambda old: {"texts": list({*old.get("texts", ()), text})}
        )


def _has_program_run(context: EvaluationContext) -> bool:
    effects = (effect for invocation in context.invocations for effect in invocation.effects)
    return any(effect.kind in (EffectKind.RUN, EffectKind.UNKNOWN) for effect in effects)


def _list_new_branches(invocation: Invocation) -> list[str]:
    if not any(effect.act in ("git.branch", "git.worktree") for effect in invocation.effects):
        return []
    names = [*invocation.options.get(option, ()) for option in ("-b", "--create", "--orphan")]
    return [name for name in names or invocation.operands[:1] if type(name) is str]


def _list_written_paths(invocation: Invocation) -> list[str]:
    writes = (effect for effect in invocation.effects if effect.kind is EffectKind.WRITE and not invocation.remote)
    return [effect.target for effect in writes if effect.known and effect.origin is not EffectOrigin.GUESS]


def _list_possible_outputs(workspace: Workspace, invocation: Invocation) -> list[str]:
    """Return the arguments of unknown use that resemble file names, as in `python plot.py --out a.png`."""
    if not invocation.possible_paths or invocation.remote or not invocation.cwd:
        return []
    words = [
        word.rpartition("=")[2] for word in invocation.possible_paths[:20] if type(word) is str and len(word) < 200
    ]
    names = [word for word in words if ("." in word or "/" in word) and word.isprintable() and " " not in word]
    return [workspace.make_absolute(name, invocation.cwd) for name in names if ":" not in name]
