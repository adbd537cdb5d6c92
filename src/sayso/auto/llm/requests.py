"""Builds the request to the optional model, and applies its answer to the uncertain findings."""

lazy from typing import Any

from sayso.display import escape_control_characters, format_excerpt
from sayso.model import Finding, FindingCode, Verdict
from sayso.policy.modes import get_mode_column
from sayso.session.keys import CALL_HISTORY_DOCUMENT, DocumentUpdate
from sayso.settings.options import OptionsError, read_options
lazy from sayso.auto.environment import list_entries
lazy from sayso.auto.restrictions import list_restrictions
lazy from sayso.policy.context import EvaluationContext
lazy from sayso.secrets import mask_secrets
lazy from sayso.session.conversation import load_authorizations
lazy from sayso.session.denials import format_call
lazy from sayso.session.state import SessionState

MAX_HISTORY_COUNT = 20
MAX_CALL_LENGTH = 600


class ClassifierRequest:
    """`record` is all that the model sees of a call. `options` is the `judge` section of the user's options."""

    def __init__(self, options: dict[str, Any], record: dict[str, Any]) -> None:
        self.options, self.record = options, record


def build_request(context: EvaluationContext, findings: list[Finding], state: SessionState) -> ClassifierRequest | None:
    """Return None unless a model is configured and only uncertainty prevents an allow. Raises OptionsError."""
    column, call, settings = get_mode_column(context.mode), context.call, context.settings
    codes = {finding.ground for finding in findings if column[finding.ground].verdict is not Verdict.ALLOW}
    if codes != {FindingCode.UNCERTAIN} or not (options := read_options(settings.locations, "judge")).get("model"):
        return None
    restrictions = list_restrictions(state.store, context.workspace, settings)
    record = {
        "user_messages": load_authorizations(state.store).get("prompts", []),
        "standing_boundaries": [{"from": r.source, "words": r.quote or r.description} for r in restrictions],
        "settings": {key: list_entries(settings, key) for key in ("environment", "allow", "soft_deny", "hard_deny")},
        "remotes_at_start": state.load_start(context.workspace)["remotes"],
        "earlier_calls": state.store.load_document(CALL_HISTORY_DOCUMENT).get("calls", []),
        "call": {"tool": call.tool, "input": format_call(call), "folder": context.workspace.shorten_path(call.cwd)},
        "doubts": [finding.message for finding in findings if finding.ground is FindingCode.UNCERTAIN],
    }
    return ClassifierRequest(options, record)


def apply_classification(findings: list[Finding], is_allowed: bool | None, reason: str) -> list[Finding]:
    """If `is_allowed` is None, the model gave no answer and `reason` is the cause."""
    uncertain = [finding for finding in findings if finding.ground is FindingCode.UNCERTAIN]
    if is_allowed is None:
        advice = f"Auto mode's model is temporarily unavailable ({escape_control_characters(reason)})."
        return [item.with_advice(item.ground, advice) if item in uncertain else item for item in findings]
    invocation = uncertain[0].part
    subject = format_excerpt(invocation.text) if invocation else "The call"
    if is_allowed:
        message = f"Auto mode's model found {subject} to be within the user's request."
        result = Finding(FindingCode.ROUTINE, message, invocation)
    else:
        message = f"Auto mode's model blocked {subject}: {escape_control_characters(reason[:300]).rstrip('.')}."
        result = Finding(FindingCode.HAZARD, message, invocation, advice="Find another way, or ask the user.")
    return [result, *(finding for finding in findings if finding not in uncertain)]


def derive_history_updates(context: EvaluationContext) -> list[DocumentUpdate]:
    """Store a finished call, without its output, for later requests if a model is configured."""
    try:
        if not read_options(context.settings.locations, "judge").get("model"):
            return []
    except OptionsError:
        return []
    line = f"{context.call.tool}: {mask_secrets(format_call(context.call)[: 8 * MAX_CALL_LENGTH])[:MAX_CALL_LENGTH]}"
    name = CALL_HISTORY_DOCUMENT
    return [DocumentUpdate(name, lambda old: {"calls": [*old.get("calls", ()), line][-MAX_HISTORY_COUNT:]})]
