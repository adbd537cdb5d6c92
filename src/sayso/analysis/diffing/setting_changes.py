"""Widenings by settings other than rules: directories, the default mode, hooks, the sandbox and auto mode."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from sayso.analysis.call_syntax import ShortCall
from sayso.analysis.diffing.changes import Change, ChangeKind, find_witness
from sayso.analysis.key_layers import LAYERS_BY_KEY
from sayso.analysis.policies import Policy
from sayso.analysis.probes import OUTSIDE_PATH, build_calls
from sayso.display import format_excerpt
from sayso.model import Mode, Verdict
from sayso.settings.layers import ALL_LAYERS, Settings
from sayso.workspace import is_within

# Together, these calls distinguish every mode and workspace scope setting from the others.
_MODE_PROBES = (
    ShortCall.from_subject("Write", "zq7.txt"),
    *(ShortCall.from_subject(tool, OUTSIDE_PATH) for tool in ("Read", "Write")),
    *build_calls("Bash", ("npm test", "cargo build", "some-program", "sudo reboot")),
    ShortCall("mcp__zq7__zq7", {}),
)
_MODES_STRICTEST_FIRST = (Mode.DONT_ASK, Mode.PLAN, Mode.MANUAL, Mode.ACCEPT_EDITS, Mode.AUTO, Mode.BYPASS)
# Each key's default value and its more permissive value.
_BOOLEAN_KEYS = {
    "sandbox.enabled": (False, False),
    "sandbox.failIfUnavailable": (False, False),
    "sandbox.autoAllowBashIfSandboxed": (False, True),
    "sandbox.allowUnsandboxedCommands": (True, True),
    "sandbox.enableWeakerNestedSandbox": (False, True),
    "sandbox.enableWeakerNetworkIsolation": (False, True),
    "sandbox.allowAppleEvents": (False, True),
    "sandbox.filesystem.disabled": (False, True),
    "sandbox.filesystem.allowManagedReadPathsOnly": (False, False),
    "sandbox.network.strictAllowlist": (False, False),
    "sandbox.network.allowManagedDomainsOnly": (False, False),
    "sandbox.network.allowAllUnixSockets": (False, True),
    "sandbox.network.allowLocalBinding": (False, True),
    "autoMode.classifyAllShell": (False, False),
    "useAutoModeDuringPlan": (True, True),
    "skipDangerousModePermissionPrompt": (False, True),
    "allowManagedHooksOnly": (False, False),
    "allowManagedMcpServersOnly": (False, False),
    "enableAllProjectMcpServers": (False, True),
    "disableAllHooks": (False, True),
}
_GRANTING_LISTS = (
    *("sandbox.excludedCommands", "sandbox.filesystem.allowWrite", "sandbox.filesystem.allowRead"),
    *("sandbox.network.allowedDomains", "sandbox.network.allowUnixSockets", "sandbox.network.allowMachLookup"),
    *("autoMode.allow", "autoMode.environment", "enabledMcpjsonServers", "allowedHttpHookUrls"),
)
_RESTRICTING_LISTS = (
    *("sandbox.filesystem.denyWrite", "sandbox.filesystem.denyRead", "sandbox.network.deniedDomains"),
    *("sandbox.credentials.files", "sandbox.credentials.envVars"),
    *("autoMode.soft_deny", "autoMode.hard_deny", "disabledMcpjsonServers", "deniedMcpServers"),
)
_DECIDING_EVENTS = ("PreToolUse", "PermissionRequest")


def iter_setting_changes(old: Policy, new: Policy, modes: Collection[Mode]) -> Iterator[Change]:
    for directory in new.settings.directories:
        calls = (ShortCall.from_subject(tool, f"{directory.rstrip('/')}/zq7") for tool in ("Read", "Write"))
        is_added = not any(is_within(directory, root) for root in old.settings.roots)
        if is_added and (witness := find_witness(old, new, calls, modes)):
            yield Change(ChangeKind.WIDER, f"{directory} joins the workspace", witness=witness)
    yield from _compare_default_modes(old, new)
    if new.settings.uses_managed_rules_only and not old.settings.uses_managed_rules_only:
        yield Change(
            ChangeKind.UNDECIDED, "Only managed rules apply now, so user and project deny and ask rules do not"
        )
    new_flags = _get_restricting_flags(new.settings)
    for summary, was_set in _get_restricting_flags(old.settings).items():
        if was_set and not new_flags[summary]:
            yield Change(ChangeKind.WIDER, summary, witness=find_witness(old, new, _MODE_PROBES, modes))
    had_cd_rule, has_cd_rule = ("Cd" in policy.settings.get_allow_rules().scoped for policy in (old, new))
    if (
        had_cd_rule
        and not has_cd_rule
        and (witness := find_witness(old, new, build_calls("Cd", [OUTSIDE_PATH]), modes))
    ):
        yield Change(ChangeKind.WIDER, "No Cd allow rule limits the directories any more", witness=witness)
    old_directory, new_directory = (policy.settings.get_value("plansDirectory") for policy in (old, new))
    if isinstance(new_directory, str) and new_directory != old_directory and Mode.PLAN in modes:
        plan_write = ShortCall.from_subject("Write", f"{new_directory}/zq7.md")
        if witness := find_witness(old, new, [plan_write], [Mode.PLAN]):
            yield Change(ChangeKind.WIDER, f"Plan mode may write to {new_directory}", witness=witness)
    yield from _compare_keys(old.settings, new.settings)
    yield from _compare_hooks(_collect_hooks(old.settings), _collect_hooks(new.settings))


def _get_restricting_flags(settings: Settings) -> dict[str, bool]:
    """Return each flag under the summary that reports its removal."""
    return {
        "Reads outside the workspace are no longer blocked": settings.blocks_outside_reads,
        "Writes outside the workspace are no longer blocked": settings.blocks_outside_writes,
        "`denyInsteadOfPrompting` is no longer set": settings.never_prompts,
        "Bypass mode is no longer disabled": settings.is_bypass_disabled,
        "Auto mode is no longer disabled": settings.is_auto_disabled,
        "Rules from users and projects are no longer ignored": settings.uses_managed_rules_only,
    }


def _compare_default_modes(old: Policy, new: Policy) -> Iterator[Change]:
    old_mode, new_mode = old.settings.get_default_mode(), new.settings.get_default_mode()
    old_value, new_value = (policy.settings.get_value("permissions", "defaultMode") for policy in (old, new))
    if new_value in (Mode.AUTO, Mode.BYPASS) and new_value not in (old_value, new_mode):
        yield Change(ChangeKind.NOTE, f"`defaultMode` is now {new_value}, which has no effect from this file")
    if old_mode is new_mode:
        return
    summary = f"Sessions start in {new_mode} mode instead of {old_mode}"
    witnesses = list(filter(None, (find_witness(old, new, [call], [None]) for call in _MODE_PROBES)))
    is_looser = _MODES_STRICTEST_FIRST.index(new_mode) > _MODES_STRICTEST_FIRST.index(old_mode)
    # A stricter mode that asks the user about a call that auto mode denied is not a widening.
    if widenings := [witness for witness in witnesses if is_looser or witness.new_verdict is Verdict.ALLOW]:
        yield Change(ChangeKind.WIDER, summary, witness=widenings[0])
    elif is_looser:
        yield Change(ChangeKind.UNDECIDED, f"{summary}, yet no call tried shows a change")
    elif witnesses:
        yield Change(ChangeKind.NOTE, f"{summary}, which asks about some calls that were blocked", witness=witnesses[0])


def _compare_keys(old: Settings, new: Settings) -> Iterator[Change]:
    """Compare the keys whose effect no probe can show."""
    # The keys of a disabled sandbox restricted nothing.
    skipped_prefixes = () if _get_boolean(old, "sandbox.enabled") else ("sandbox.",)
    is_auto_allowed = _get_boolean(new, "sandbox.enabled") and _get_boolean(new, "sandbox.autoAllowBashIfSandboxed")
    if skipped_prefixes and is_auto_allowed:
        yield Change(ChangeKind.WIDER, "Sandboxed commands now run without a prompt")
    for key, (_, permissive_value) in _BOOLEAN_KEYS.items():
        if not key.startswith(skipped_prefixes) and _get_boolean(new, key) == permissive_value != _get_boolean(
            old, key
        ):
            yield Change(ChangeKind.WIDER, f"`{key}` is now {json.dumps(permissive_value)}")
    for key in (*_GRANTING_LISTS, *_RESTRICTING_LISTS):
        old_entries, new_entries = _collect_entries(old, key), _collect_entries(new, key)
        verb = "gains" if key in _GRANTING_LISTS else "loses"
        entries = new_entries - old_entries if key in _GRANTING_LISTS else old_entries - new_entries
        for entry in sorted(entries - {'"$defaults"'}) if not key.startswith(skipped_prefixes) else ():
            yield Change(ChangeKind.WIDER, f"`{key}` {verb} {entry}")


def _compare_hooks(old_hooks: set[tuple[str, str, str]], new_hooks: set[tuple[str, str, str]]) -> Iterator[Change]:
    for event, matcher, action in sorted(old_hooks - new_hooks):
        if event in _DECIDING_EVENTS:
            summary = f"The {event} hook {action} for {matcher} is gone, and may have blocked calls"
            yield Change(ChangeKind.UNDECIDED, summary)
    for event, matcher, action in sorted(new_hooks - old_hooks):
        if event in _DECIDING_EVENTS:
            yield Change(ChangeKind.UNDECIDED, f"The {event} hook {action} for {matcher} is new, and may approve calls")
        else:
            yield Change(ChangeKind.NOTE, f"The {event} hook {action} is new, and runs without a prompt")


def _get_boolean(settings: Settings, key: str) -> bool:
    value = settings.get_value(*key.split("."), layers=_get_layers(key))
    return value if isinstance(value, bool) else _BOOLEAN_KEYS[key][0]


def _collect_entries(settings: Settings, key: str) -> set[str]:
    entries = settings.list_entries(*key.split("."), layers=_get_layers(key))
    return {json.dumps(entry, sort_keys=True, ensure_ascii=False) for _, entry in entries}


def _get_layers(key: str) -> Collection[str]:
    return LAYERS_BY_KEY.get(key) or LAYERS_BY_KEY.get(key.partition(".")[0], ALL_LAYERS)


def _collect_hooks(settings: Settings) -> set[tuple[str, str, str]]:
    """Return the event, matcher and action of each hook."""
    hooks = set()
    for event, groups in (*events.items() for _, events in settings.list_values("hooks") if isinstance(events, dict)):
        for group in _list_objects(groups):
            for hook in _list_objects(group.get("hooks")):
                action = " ".join(str(hook[key]) for key in ("command", "args", "url", "prompt", "if") if key in hook)
                hooks.add((event, str(group.get("matcher") or "every tool"), format_excerpt(action, 10_000)))
    return hooks


def _list_objects(value: Any) -> list[dict[str, Any]]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []
