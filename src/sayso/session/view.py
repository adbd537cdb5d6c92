"""Typed access to the session state for one call. It buffers updates, and never writes to the store."""

from functools import cached_property
lazy from collections.abc import Iterable

from sayso.session import keys
from sayso.session.conversation import load_authorizations, load_restrictions
from sayso.session.keys import DocumentUpdate, MarkKind, MarkUpdate, StateUpdate
lazy from sayso.session.state import SessionState
lazy from sayso.session.store import Document


class StateView:
    """Accessors return what the state will be after `pending_updates`. `stored` is the state without them."""

    def __init__(self, stored: SessionState) -> None:
        self.stored = stored
        self.pending_marks: dict[str, MarkUpdate] = {}
        self.document_updates: list[DocumentUpdate] = []
        self._documents: dict[str, Document] = {}

    @property
    def pending_updates(self) -> list[StateUpdate]:
        return [*self.document_updates, *self.pending_marks.values()]

    def add_updates(self, updates: Iterable[StateUpdate]) -> None:
        """Buffer `updates`. Each takes effect before the next is read, so a generator sees its earlier ones."""
        for update in updates:
            if isinstance(update, MarkUpdate):
                is_selection = update.kind is keys.CHECK_STATUS and " " in update.subject
                mark = self._merge_selection_status(update) if is_selection else update
                self.pending_marks[mark.key] = mark
            else:
                self._documents[update.name] = update.transform(self.load_document(update.name))
                self.document_updates.append(update)

    def load_document(self, name: str) -> Document:
        if name not in self._documents:
            self._documents[name] = self.stored.store.load_document(name)
        return self._documents[name]

    @cached_property
    def restrictions(self) -> Document:
        return load_restrictions(self.stored.store)

    @cached_property
    def authorizations(self) -> Document:
        return load_authorizations(self.stored.store)

    @property
    def turn(self) -> int:
        """The number of messages from the user so far."""
        return int(self.restrictions.get("turn", 0))

    def was_read(self, path: str) -> bool:
        return bool(self._get_mark(keys.FILE_READ, path))

    def was_written(self, path: str) -> bool:
        return bool(self._get_mark(keys.FILE_WRITTEN, path))

    def was_imported(self, path: str) -> bool:
        return bool(self._get_mark(keys.FILE_IMPORTED, path))

    def get_download_host(self, path: str) -> str:
        return self._get_mark(keys.DOWNLOAD_HOST, path)

    def get_sensitive_kind(self, path: str) -> str:
        return self._get_mark(keys.SENSITIVE_CONTENT, path)

    def list_watched_paths(self) -> list[str]:
        return [path for path in self._get_mark(keys.WATCHED_PATHS).split("\n") if path]

    def is_worktree_created(self, path: str) -> bool:
        return bool(self._get_mark(keys.OWN_WORKTREE, path))

    def is_branch_created(self, name: str) -> bool:
        return bool(self._get_mark(keys.OWN_BRANCH, name))

    def is_branch_created_this_turn(self, name: str) -> bool:
        return self._get_mark(keys.BRANCH_CREATION_TURN, name) == str(self.turn)

    def is_resource_created(self, qualified_name: str) -> bool:
        return bool(self._get_mark(keys.OWN_RESOURCE, qualified_name))

    def is_resource_id_created(self, resource_id: str) -> bool:
        return bool(self._get_mark(keys.OWN_RESOURCE_ID, resource_id))

    def is_terminal_created(self, name: str) -> bool:
        return bool(self._get_mark(keys.OWN_TERMINAL, name))

    def is_team_created(self, name: str) -> bool:
        return bool(self._get_mark(keys.OWN_TEAM, name))

    def has_approval(self, subject: str) -> bool:
        return bool(self._get_mark(keys.APPROVAL, subject))

    def has_run_program(self) -> bool:
        return bool(self._get_mark(keys.PROGRAM_RUN))

    def has_background_process(self) -> bool:
        return bool(self._get_mark(keys.BACKGROUND_PROCESS))

    def has_untrusted_output(self) -> bool:
        return bool(self._get_mark(keys.UNTRUSTED_OUTPUT))

    def get_untrusted_output(self) -> str:
        return str(self.load_document(keys.UNTRUSTED_OUTPUT_DOCUMENT).get("text", ""))

    def get_remote_url(self, name: str) -> str:
        return self._get_mark(keys.REMOTE_URL, name)

    def get_tool_context(self, program: str) -> str:
        return self._get_mark(keys.TOOL_CONTEXT, program)

    def get_operation_turn(self, operation: str) -> int:
        """Return the turn in which `operation` last ran, or -1."""
        return int(self._get_mark(keys.OPERATION_TURN, operation) or -1)

    def get_check_status(self, check: str) -> str:
        """Return the status of the latest run. A pass is UNKNOWN if it did not include every selection that failed."""
        status = self._get_mark(keys.CHECK_STATUS, check)
        return keys.UNKNOWN if status == keys.PASSED and self.has_failed_selection(check) else status

    def has_failed_selection(self, check: str) -> bool:
        return bool(self._get_mark(keys.FAILED_SELECTIONS, check))

    def get_own_head_directory(self) -> str:
        return self._get_mark(keys.OWN_HEAD_DIRECTORY)

    def get_stash_status(self) -> str:
        return self._get_mark(keys.STASH_STATUS)

    def get_page_host(self) -> str:
        return self._get_mark(keys.PAGE_HOST)

    def _merge_selection_status(self, update: MarkUpdate) -> MarkUpdate:
        """`update.subject` is a check, the hash of a selection, and the hashes of the selections that include it."""
        check, _, selection = update.subject.partition(" ")
        failed = self._get_mark(keys.FAILED_SELECTIONS, check).splitlines()
        if update.value == keys.PASSED:
            failed = [other for other in failed if selection.partition(" ")[0] not in other.split()]
        elif update.value == keys.FAILED and selection not in failed:
            failed.append(selection)
        return MarkUpdate(keys.FAILED_SELECTIONS, check, "\n".join(failed))

    def _get_mark(self, kind: MarkKind, subject: str = "") -> str:
        key = kind.get_key(subject)
        return self.pending_marks[key].value if key in self.pending_marks else self.stored.store.get_record(key)
