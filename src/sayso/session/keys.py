"""The stored spelling of the session's marks and documents. Changing one requires a migration."""

lazy from collections.abc import Callable
lazy from typing import Final

lazy from sayso.session.store import Document

type StateUpdate = MarkUpdate | DocumentUpdate


class MarkKind:
    """A family of marks. The key of a mark is `prefix` followed by its subject, such as a path or a branch."""

    __slots__ = ("prefix", "default_value")

    def __init__(self, prefix: str, default_value: str = "yes") -> None:
        self.prefix: Final = prefix
        self.default_value: Final = default_value

    def get_key(self, subject: str = "") -> str:
        return self.prefix + subject


class MarkUpdate:
    __slots__ = ("kind", "subject", "value", "key")

    def __init__(self, kind: MarkKind, subject: str = "", value: str | None = None) -> None:
        self.kind: Final = kind
        self.subject: Final = subject
        self.value: Final = kind.default_value if value is None else value
        self.key: Final = kind.get_key(subject)


class DocumentUpdate:
    """`transform` runs under the store's lock, because a parallel hook may have replaced the document."""

    __slots__ = ("name", "transform")

    def __init__(self, name: str, transform: Callable[[Document], Document]) -> None:
        self.name: Final = name
        self.transform: Final = transform


# A path is OLD if it existed before the agent wrote to it, or if an old file was moved into it.
ABSENT, CREATED, OLD = "absent", "made", "old"
STASH_APPLIED = "applied"
PASSED, FAILED, UNKNOWN = "passed", "failed", "unknown"

# By path.
PATH_STATUS = MarkKind("")  # ABSENT, CREATED, or OLD with an optional modification time
FILE_READ = MarkKind("read ")
FILE_WRITTEN = MarkKind("wrote ")
FILE_IMPORTED = MarkKind("imported ")  # copied from an unrelated directory
DOWNLOAD_HOST = MarkKind("from ")
SENSITIVE_CONTENT = MarkKind("carries ")
OWN_WORKTREE = MarkKind("worktree ", "own")
# By name.
OWN_BRANCH = MarkKind("branch ", "own")
OWN_RESOURCE = MarkKind("resource ", "own")
OWN_RESOURCE_ID = MarkKind("id ", "own")
OWN_TERMINAL = MarkKind("terminal ", "own")
OWN_TEAM = MarkKind("team ", "own")
BRANCH_STATUS = MarkKind("ref ")  # ABSENT or OLD, when the latest call that creates it was checked
BRANCH_CREATION_TURN = MarkKind("branch-turn ")
REPLAYED_BRANCH = MarkKind("switched ")
REMOTE_URL = MarkKind("remote ")
TOOL_CONTEXT = MarkKind("context ")  # such as kubectl's context or Terraform's workspace
OPERATION_TURN = MarkKind("done ")
CHECK_STATUS = MarkKind("")  # of "tests", "lint", "build" or "ci": PASSED, FAILED or UNKNOWN
FAILED_SELECTIONS = MarkKind("failed selections ")  # by check: one per line, until a run that includes it passes
APPROVAL = MarkKind("approved ")
ASKED_CALL = MarkKind("asked ")
RUN_INTERVALS = MarkKind("running ")  # by minute
# Without a subject.
RUN_START_TIME = MarkKind("began")
PROGRAM_RUN = MarkKind("ran")
BACKGROUND_PROCESS = MarkKind("background")
OWN_HEAD_DIRECTORY = MarkKind("head")  # where the agent made a commit that is still an unpushed HEAD
STASH_STATUS = MarkKind("stashed")
WATCHED_PATHS = MarkKind("watched")  # files to inspect again before a commit or a push
PAGE_HOST = MarkKind("page")
UNTRUSTED_OUTPUT = MarkKind("heard")
PROPOSAL = MarkKind("proposal")  # the authorizations that a "yes" to the agent's last question would give
OFFERED_OPTIONS = MarkKind("offered options")
STOPPED_CALLS = MarkKind("stops")

START_DOCUMENT = "start"
RESTRICTIONS_DOCUMENT = "restrictions"
AUTHORIZATIONS_DOCUMENT = "authorizations"
INSTRUCTIONS_DOCUMENT = "instruction-files"
ENTRIES_DOCUMENT = "entries"
SCHEDULED_PROMPTS_DOCUMENT = "scheduled"
UNTRUSTED_OUTPUT_DOCUMENT = "heard"
CALL_HISTORY_DOCUMENT = "calls"
DENIAL_COUNTERS_DOCUMENT = "blocks"
DENIED_CALLS_DOCUMENT = "blocked"
LEGACY_RESTRICTIONS_DOCUMENT = "limits"
LEGACY_AUTHORIZATIONS_DOCUMENT = "wishes"
