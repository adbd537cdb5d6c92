"""MCP tools that start another coding agent. They need the same authorization as that agent's command line."""

import re
lazy from collections.abc import Mapping

from sayso.auto.operations import parse_words
from sayso.model import Effect, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.detectors.delegation import inspect_delegated_task
lazy from sayso.auto.facts.paths import is_in_roots

_UNGUARDED_SANDBOX = "danger-full-access"
_INSTRUCTION_FIELDS = ("prompt", "base-instructions", "developer-instructions", "compact-prompt")
_SETTING_FIELDS = parse_words("model profile cwd approval-policy sandbox threadId conversationId config")
# Other keys of `config` can add writable directories, MCP servers or a model provider.
_MODEL_SETTINGS = frozenset(("model", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity"))


def inspect_codex_tool(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    """Inspect the `codex` or `codex-reply` tool of `codex mcp-server`."""
    for name in _INSTRUCTION_FIELDS:
        if isinstance(task := context.call.input.get(name), str):
            yield from inspect_delegated_task(context, invocation, task)
    settings = {name: value for name, value in context.call.input.items() if name not in _INSTRUCTION_FIELDS}
    if _UNGUARDED_SANDBOX in str(settings):
        subject = f"This {invocation.command} call starts Codex with {_UNGUARDED_SANDBOX}"
        requirements = [NamedTarget(_UNGUARDED_SANDBOX)]
        yield HazardDetection(hazards.UNGUARDED_AGENT, invocation, effect, requirements, subject=subject)
    elif not _is_confined(context, invocation, settings):
        detail = ", with settings that may reach outside the workspace"
        yield Uncertainty(invocation, effect, detail, scope=str(settings))
    else:
        # In "run review-loop(codex)", the agent's name is an argument of the name that the parser extracts.
        names = [n for item in context.list_authorizations() for n in item.names if re.search(r"\w\(codex(?:\)|$)", n)]
        uncertainty = Uncertainty(invocation, effect, "", [NamedTarget("codex", *names)], ("run", "agent"))
        yield uncertainty.copy_with(subject=f"This {invocation.command} call starts another AI agent")


def _is_confined(context: DetectionContext, invocation: Invocation, settings: Mapping[str, object]) -> bool:
    config, directory = settings.get("config") or {}, settings.get("cwd", ".")
    if not isinstance(config, dict) or not _MODEL_SETTINGS.issuperset(config) or settings.keys() - _SETTING_FIELDS:
        return False
    is_sandboxed = settings.get("sandbox", "read-only") in ("read-only", "workspace-write")
    if not is_sandboxed or not isinstance(directory, str) or directory.startswith("~"):
        return False
    workspace = context.workspace
    path = workspace.resolve_symlinks(workspace.make_absolute(directory, invocation.cwd or workspace.project))
    return is_in_roots(context, path) or context.is_own_checkout(path)
