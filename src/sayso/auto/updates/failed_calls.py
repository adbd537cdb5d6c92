"""Discards the marks that a failed invocation would have established, if they could lead to an allow."""

lazy from collections.abc import Mapping

from sayso.session import keys
from sayso.session.keys import MarkUpdate
lazy from sayso.addresses import is_local_host
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.updates.outcomes import CallOutcome
lazy from sayso.model import Invocation
lazy from sayso.workspace.metadata import get_modification_time_ns, has_branch, read_push_urls, strip_userinfo

# All other marks only restrict, and are recorded regardless of the outcome.
_VERIFIED_KINDS = (
    *(keys.FILE_READ, keys.FILE_WRITTEN, keys.DOWNLOAD_HOST, keys.BACKGROUND_PROCESS, keys.OWN_TERMINAL),
    *(keys.OWN_HEAD_DIRECTORY, keys.STASH_STATUS, keys.OWN_BRANCH, keys.OWN_WORKTREE, keys.OWN_RESOURCE),
    *(keys.REMOTE_URL, keys.TOOL_CONTEXT, keys.PAGE_HOST, keys.OWN_TEAM),
)


def discard_failed_marks(
    context: DetectionContext, invocation: Invocation, outcome: CallOutcome, previous: Mapping[str, MarkUpdate]
) -> None:
    """Correct the pending marks if `invocation` failed. `previous` has the marks before those of `invocation`."""
    pending = context.state.pending_marks
    changed = [mark for key, mark in pending.items() if key not in previous or previous[key].value != mark.value]
    marks = [mark for mark in changed if mark.kind in _VERIFIED_KINDS]
    has_failed = bool(marks) and outcome.has_failed(invocation)
    for mark in marks:
        # `git checkout -b NAME 2>/dev/null || git checkout NAME` hides the failure on an existing branch.
        is_conflict = mark.kind is keys.OWN_BRANCH and _get_branch_status(context, mark.subject) == keys.OLD
        if not has_failed and (not is_conflict or outcome.has_own_status(invocation)):
            continue
        value = _get_value_after_failure(context, invocation, outcome, mark) if has_failed else None
        if value is not None:
            pending[mark.key] = MarkUpdate(mark.kind, mark.subject, value)
        elif mark.key in previous:
            pending[mark.key] = previous[mark.key]
        else:
            del pending[mark.key]


def _get_branch_status(context: DetectionContext, name: str) -> str:
    return context.state.stored.get_mark(keys.BRANCH_STATUS, name)


def _get_value_after_failure(
    context: DetectionContext, invocation: Invocation, outcome: CallOutcome, mark: MarkUpdate
) -> str | None:
    """Return the value to record for `mark`, or None to leave the previous one."""
    name, value, workspace, stored = mark.subject, mark.value, context.workspace, context.state.stored
    directory = invocation.cwd or workspace.project
    match mark.kind:
        case keys.FILE_WRITTEN:
            original_mtime_ns = stored.get_original_mtime_ns(name)
            is_valid = workspace.path_exists(name) and get_modification_time_ns(name) != original_mtime_ns
        case keys.OWN_WORKTREE:
            is_valid = stored.was_absent(name) and workspace.path_exists(name + "/.git")
        case keys.OWN_BRANCH:
            is_valid = _get_branch_status(context, name) == keys.ABSENT and has_branch(workspace, directory, name)
        case keys.OWN_RESOURCE:
            is_valid = f"/{name.rpartition(' ')[2]} created" in outcome.output
        case keys.DOWNLOAD_HOST:
            is_valid = bool(value)  # an empty value would clear the provenance
        case keys.OWN_HEAD_DIRECTORY:
            is_valid = not value and not outcome.is_rejected_push(invocation)
        case keys.PAGE_HOST:
            is_valid = not is_local_host(value)
        case keys.REMOTE_URL:
            return strip_userinfo(read_push_urls(workspace, directory).get(name, "")) or value
        case keys.TOOL_CONTEXT:
            # Either context may be active. An empty value makes the detector read the kubeconfig.
            return "" if name == "kubectl" else f"{stored.get_mark(mark.kind, name)} {value}".strip()
        case _:
            is_valid = False
    return value if is_valid else None
