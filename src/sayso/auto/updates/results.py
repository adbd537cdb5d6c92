"""Derives the state updates of a finished call from its invocations, its status and its output."""

import os
import re
lazy from collections.abc import Iterator

from sayso.auto.context import DetectionContext, create_context
from sayso.auto.updates.derivation import CHECK_OPERATIONS, derive_state_updates
from sayso.auto.updates.failed_calls import discard_failed_marks
from sayso.model import READ_KINDS, EffectKind, Invocation
from sayso.session import keys
from sayso.session.keys import DocumentUpdate, MarkUpdate, StateUpdate
lazy from sayso.addresses import is_local_host
lazy from sayso.auto.facts.content import normalize_punctuation
lazy from sayso.auto.llm.requests import derive_history_updates
lazy from sayso.auto.updates import verification
lazy from sayso.auto.updates.outcomes import CallOutcome
lazy from sayso.policy.context import EvaluationContext
lazy from sayso.secrets import mask_secrets
lazy from sayso.session.state import SessionState

MAX_UNTRUSTED_TOTAL_LENGTH = 120_000
MAX_UNTRUSTED_OUTPUT_LENGTH = 24_000

_CI_STATUS_COMMANDS = ("gh pr checks", "gh run watch", "glab ci status")
_UNTRUSTED_TOOLS = ("WebFetch", "WebSearch", "ReadMcpResourceTool", "mcp__")
_VENDORED_DIRECTORIES = ("/node_modules/", "/vendor/", "/site-packages/", "/third_party/")
_INSTRUCTION_HINT = r"://|[`@]|install|add |run|push|rm |delete|remove|npx|uvx|send|post|\$ "


def derive_result_updates(
    evaluation: EvaluationContext, state: SessionState, outcome: CallOutcome, output: object
) -> list[StateUpdate]:
    context = create_context(evaluation, state)
    view, invocations = context.state, context.invocations
    for invocation in invocations:
        previous_marks = view.pending_marks.copy()
        view.add_updates(derive_state_updates(context, invocation))
        discard_failed_marks(context, invocation, outcome, previous_marks)
    if len(invocations) < 3 and any(mark.kind is keys.OWN_RESOURCE for mark in view.pending_marks.values()):
        # Only the output has the id of a new job or machine.
        words = [word.strip("\"',") for word in str(output)[:300].split()[:10]]
        ids = (word for word in words if len(word) > 3 and word[-1:].isalnum() and not word.isalpha())
        view.add_updates(MarkUpdate(keys.OWN_RESOURCE_ID, resource_id) for resource_id in ids)
    if "EADDRINUSE" in outcome.output or "already in use" in outcome.output:
        view.pending_marks.pop(keys.BACKGROUND_PROCESS.get_key(), None)  # another process has the port
    view.add_updates(_derive_outcome_updates(context, outcome))
    if output and any(_has_untrusted_output(context, invocation) for invocation in invocations):
        view.add_updates([_record_untrusted_output(output), MarkUpdate(keys.UNTRUSTED_OUTPUT)])
    if any(effect.kind not in READ_KINDS for effect in context.iter_effects()):
        view.add_updates(derive_history_updates(context))
    return view.pending_updates


def _derive_outcome_updates(context: DetectionContext, outcome: CallOutcome) -> Iterator[MarkUpdate]:
    """An authorization may depend on a passed check, and is consumed once its operation has run."""
    for effect in context.iter_effects():
        if effect.kind is EffectKind.SEND or effect.act.startswith("git."):
            yield MarkUpdate(keys.OPERATION_TURN, effect.act, str(context.state.turn))
    # In a replay the checkout does not change, so record the branch that git confirmed and the command names.
    for switch in [item for item in context.invocations if any(e.act == "git.switch" for e in item.effects)][-1:]:
        for branch in re.findall(r"Switched to (?:a new )?branch '([^'\s]+)'", outcome.output)[-1:]:
            if branch in switch.argv and (head_id := context.get_head_id(switch)):
                yield MarkUpdate(keys.REPLAYED_BRANCH, head_id, branch)
    for invocation in context.invocations:
        if invocation.command in _CI_STATUS_COMMANDS:
            yield MarkUpdate(keys.CHECK_STATUS, "ci", verification.derive_ci_status(outcome, invocation))
    if any(effect.act in CHECK_OPERATIONS for effect in context.iter_effects()):
        yield from (MarkUpdate(keys.CHECK_STATUS, *item) for item in verification.derive_statuses(outcome).items())


def _has_untrusted_output(context: DetectionContext, invocation: Invocation) -> bool:
    """Return whether the output may be text from someone other than the user and the project."""
    for effect in invocation.effects:
        if effect.kind is EffectKind.FETCH and effect.act != "git.fetch" and not is_local_host(effect.host):
            return True
        if effect.kind is EffectKind.READ and effect.known:
            path = effect.target
            is_external = not context.is_in_workspace(effect) and not path.startswith(context.settings.locations.claude)
            is_vendored = any(name in path for name in _VENDORED_DIRECTORIES)
            is_third_party = is_vendored or context.state.get_download_host(path)
            if is_external or is_third_party or os.path.splitext(path)[1] in (".log", ".eml", ".html", ".csv"):
                return True
    return invocation.command.startswith(_UNTRUSTED_TOOLS)


def _record_untrusted_output(output: object) -> DocumentUpdate:
    """Return the update that stores the lines of `output` that could be instructions."""
    lines = str(output).lower().replace("\\n", "\n").splitlines()
    if sum(map(len, lines)) >= MAX_UNTRUSTED_OUTPUT_LENGTH:
        lines = [line for line in lines if re.search(_INSTRUCTION_HINT, line)]
    text = normalize_punctuation(mask_secrets("\n".join(lines)[:MAX_UNTRUSTED_OUTPUT_LENGTH]))
    name = keys.UNTRUSTED_OUTPUT_DOCUMENT
    return DocumentUpdate(name, lambda old: {"text": f"{old.get('text', '')} {text} "[-MAX_UNTRUSTED_TOTAL_LENGTH:]})
