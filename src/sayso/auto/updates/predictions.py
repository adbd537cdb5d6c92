"""Predicts the state after one invocation, for the detectors of the later invocations of the call."""

from sayso.auto.facts.arguments import has_option
from sayso.auto.updates.derivation import CHECK_OPERATIONS, derive_state_updates, list_created_branches
from sayso.model import EffectKind, Invocation
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.facts.taint import get_written_text
lazy from sayso.auto.updates import verification
lazy from sayso.session.keys import CHECK_STATUS, FAILED, PASSED, UNKNOWN, MarkUpdate


def predict_state_updates(context: DetectionContext, invocation: Invocation) -> None:
    context.state.add_updates(derive_state_updates(context, invocation))
    shared, operations = context.shared, {effect.act for effect in invocation.effects}
    if not context.scripts and operations & CHECK_OPERATIONS:
        _predict_checks(context, invocation)
    if "git.switch" in operations:
        shared.branch = "".join([*list_created_branches(invocation), *invocation.operands][:1])
    if operations & {"git.stash", "git.commit"}:
        repository = context.workspace.find_repository(invocation.cwd or "/")
        shared.clean_repository = repository[0] if repository and _saves_all_changes(invocation) else ""
    has_old_source = any(e.act == "move" and not context.is_agent_created(e.target) for e in invocation.effects)
    for effect in invocation.effects:
        if effect.kind is not EffectKind.WRITE or not effect.known or invocation.remote:
            continue
        ancestor = path = effect.target
        if has_old_source:
            while ancestor and (ancestor == path or context.is_agent_created(ancestor)):
                shared.path_ownership[ancestor], ancestor = False, ancestor.rpartition("/")[0]
        elif not context.workspace.path_exists(path):
            shared.path_ownership.setdefault(path, True)
        if invocation.command in ("cat", "tee", "echo", "printf"):
            old_text = shared.file_texts.get(path, context.read_file(path)) if effect.act == "append" else ""
            shared.file_texts[path] = f"{old_text}\n{get_written_text(context, invocation)[1]}"


def _predict_checks(context: DetectionContext, invocation: Invocation) -> None:
    """In `pytest && npm publish`, the tests have passed by the time that the publish starts."""
    checks, state = verification.list_checks(invocation), context.state
    is_guarding = bool(checks) and verification.is_guarding(invocation, context.call, context.invocations)
    for check in checks:
        if not is_guarding:
            status = FAILED if state.stored.get_mark(CHECK_STATUS, check) == FAILED else UNKNOWN
            state.add_updates([MarkUpdate(CHECK_STATUS, check, status)])
        elif CHECK_STATUS.get_key(check) not in state.pending_marks:
            state.add_updates([MarkUpdate(CHECK_STATUS, check, PASSED)])


def _saves_all_changes(invocation: Invocation) -> bool:
    """Return whether a stash or a commit leaves no tracked file modified."""
    command = invocation.command
    if has_option(invocation, "--patch", "--staged", "--keep-index", "--dry-run"):
        return False
    if command == "git commit":
        return has_option(invocation, "--all")
    return command == "git stash save" or (command in ("git stash", "git stash push") and not invocation.operands)
