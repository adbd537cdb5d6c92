"""Handles an ask verdict when no prompt is possible: a denial that tells the user how to allow the call."""

import shlex

from sayso.display import escape_control_characters
from sayso.hosts.approval_store import ApprovalStore, compute_fingerprint
from sayso.integrations.bridge import Bridge
from sayso.interaction.prompts import propose_rules
from sayso.model import Decision


def request_deferred_approval(bridge: Bridge, decision: Decision) -> str:
    """Return "" if the call consumed an approval from `sayso approve`, and otherwise the denial message."""
    store, fingerprint = ApprovalStore(bridge.gate.locations), compute_fingerprint(bridge.host, [decision.call])
    try:
        approval_id = store.add_pending(fingerprint, bridge.host, [decision])
    except OSError as error:
        return f"{decision.reason} It needs approval, which cannot be recorded: {error}."
    if not approval_id:
        return ""
    advice = (
        f"{decision.reason} It needs the user's approval, and there is nobody to ask here. The user can allow "
        f"exactly this call once with `sayso approve {approval_id}`"
    )
    if rules := propose_rules(bridge.gate, decision):
        advice += f", or from now on with `sayso rules add allow {escape_control_characters(shlex.join(rules))}`"
    return advice + "."
