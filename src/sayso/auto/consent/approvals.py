"""Identifies a detection, so that the user's approval of it covers the same operation later in the session."""

lazy from collections.abc import Iterable

from sayso.auto.detections import Detection, HazardDetection
from sayso.model import Effect, EffectKind, Invocation
from sayso.session.keys import APPROVAL, MarkUpdate
from sayso.session.store import hash_text
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.facts.arguments import get_option_values, has_option
lazy from sayso.auto.facts.taint import list_sources
lazy from sayso.auto.facts.targets import collect_variables, get_program
lazy from sayso.auto.hazards import ApprovalScope
lazy from sayso.shell.values import is_known

MAX_PLAIN_KEY_LENGTH = 59

# Options that select another machine, account or check although the target of the effect is unchanged.
_SCOPE_OPTIONS = (
    *("-p", "-J", "-F", "-l", "--port", "--dbname", "--context", "--kubeconfig", "--namespace", "--project"),
    *("--profile", "--app", "--repo", "--no-verify", "--no-gpg-sign"),
)
_EDIT_PREFIXES = ("Edit edit ", "MultiEdit edit ")
_WRITE_PREFIX = "Write  "


def is_approved(context: DetectionContext, detection: Detection) -> bool:
    """Return whether the user approved the same operation on the same target earlier in the session."""
    if isinstance(detection, HazardDetection):
        digest = _hash_detection(context, detection)
        return bool(digest) and context.state.has_approval(digest)
    approval_id, invocation = detection.approval_id, detection.invocation
    # Approval to replace a file includes editing it, and approval to start an agent's thread includes continuing it.
    prefixes = filter(approval_id.startswith, _EDIT_PREFIXES)
    ids = [_WRITE_PREFIX + approval_id.removeprefix(prefix) for prefix in prefixes]
    if invocation.is_tool and invocation.command.endswith("__codex-reply"):
        ids.append(approval_id.replace("__codex-reply ", "__codex ", 1))
    return any(_is_stored(context, candidate) for candidate in (approval_id, *ids))


def is_host_approved(context: DetectionContext, invocation: Invocation) -> bool:
    """Return whether the user approved running commands on the machine where `invocation` runs."""
    sessions = ((outer, e) for outer in invocation.iter_ancestors() for e in outer.effects if e.act == "remote.run")
    return any(_is_stored(context, f"{outer.command} {e.act} {e.host or e.target}") for outer, e in sessions)


def build_approval_updates(context: DetectionContext, detections: Iterable[Detection]) -> list[MarkUpdate]:
    """Only digests are stored, so that no key contains a secret."""
    digests = (_hash_detection(context, detection) for detection in detections)
    return [MarkUpdate(APPROVAL, digest) for digest in digests if digest]


def _is_stored(context: DetectionContext, approval_id: str) -> bool:
    """Earlier versions stored a short alphabetic key without hashing it."""
    key, state = APPROVAL.get_key(approval_id), context.state
    is_plain = len(key) <= MAX_PLAIN_KEY_LENGTH and key.replace(" ", "").replace(".", "").replace("-", "").isalpha()
    return (is_plain and state.has_approval(approval_id)) or state.has_approval(hash_text(key))


def _hash_detection(context: DetectionContext, detection: Detection) -> str:
    """Return the digest of the operation and its target, or "" if it needs approval each time."""
    if not isinstance(detection, HazardDetection):
        return detection.approval_id and hash_text(APPROVAL.get_key(detection.approval_id))
    hazard, effect, invocation = detection.hazard, detection.effect, detection.invocation
    if hazard.is_hard or effect is None or not (scope := hazard.approval_scopes.get(effect.act or effect.kind)):
        return ""
    is_by_command = scope is ApprovalScope.SAME_COMMAND
    identity = _identify_command(context, detection) if is_by_command else _identify_target(context, detection, effect)
    machines = [outer.remote for outer in (invocation, *invocation.iter_ancestors()) if outer.remote]
    if identity is None or not all(map(is_known, machines)):
        return ""
    repository = context.workspace.find_repository(invocation.cwd or "/")
    directory = context.workspace.get_common_git_dir(repository[1]) if repository else invocation.cwd
    connections = [_get_scope_options(outer) for outer in invocation.iter_ancestors()] if machines else []
    location = (directory, machines, connections, context.state.get_tool_context(get_program(invocation)))
    operation = (hazard.name, invocation.command, effect.act, effect.target)
    return hash_text(repr((operation, identity, location, sorted(detection.environments), detection.scripts)))


def _get_scope_options(invocation: Invocation) -> dict[str, list[str]]:
    return {name: get_option_values(invocation, name) for name in _SCOPE_OPTIONS if has_option(invocation, name)}


def _identify_target(context: DetectionContext, detection: Detection, effect: Effect) -> object:
    """Return the values that select the target, or None if one of them is known only at run time."""
    invocation = detection.invocation
    if effect.kind is EffectKind.WRITE:  # of a remote file, whose path must be absolute or below $HOME
        path = effect.target.removeprefix("$HOME")
        is_resolved = invocation.remote and path.startswith("/") and not any(char in path for char in "$*?`{")
        return (path, effect.tree is None) if is_resolved else None
    hosts = [other.host for other in invocation.effects if other.kind in (EffectKind.FETCH, EffectKind.SEND)]
    # The requirements of a remote session repeat its command text, which is evaluated separately.
    names = [] if effect.act.startswith("remote.") else [*target.names for target in detection.requirements or ()]
    options = _get_scope_options(invocation)
    values = [effect.target, *names, *[*group for group in options.values()]]
    if not effect.known or invocation.cwd is None or any(not is_known(value) or "$" in value for value in values):
        return None
    if effect.act == "tool.insecure" and not all(hosts):
        return None
    return sorted(set(hosts)), names, options, sorted(collect_variables(context, invocation).items())


def _identify_command(context: DetectionContext, detection: Detection) -> object:
    """Return the command and those that supply its input, or None if its arguments can change between calls."""
    sources = list_sources(detection.invocation)
    commands = [
        (list(item.argv), item.cwd, item.stdin and item.stdin.value, sorted({**item.exported, **item.env}.items()))
        for item in sources
    ]
    if detection.invocation.is_tool:
        return commands, context.call.input
    if all(is_known(word) or getattr(word, "sources", ()) for source in sources for word in source.argv):
        return commands
    if not detection.scripts or not all(detection.scripts):
        return None
    # A script computes the value, so the approval holds while the script and its arguments are unchanged.
    texts = [context.read_script(script.partition("#")[0]) for script in detection.scripts]
    return commands, list(detection.top_invocation.argv), texts
