"""Finds each installed hook, runs it, and reports what prevents it from working."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from string import Template
lazy from urllib import request

from sayso import hosts
from sayso.gate import Gate
from sayso.hosts.installation import config_conflicts
from sayso.hosts.installation.config_files import (
    build_hook_command,
    get_handler_argv,
    get_pinned_mode,
    read_installed_handlers,
)
from sayso.hosts.protocol import HOST_TIMEOUT_SECONDS, SELF_APPROVAL_REASON, HookCommand, Host, Json
from sayso.hosts.server_access import DEFAULT_PORT
from sayso.model import Mode
from sayso.settings.saving import SaveError

# Denied under every policy, but only after parsing and analysis. It is never run.
_PROBE_COMMAND = "sayso approve trial"


@dataclass
class HookInstallation:
    """A configuration file that contains sayso's hook, or is unreadable. The fields are keys of `doctor --json`."""

    host: str
    scope: str
    file: str
    mode: str | None = None  # if pinned
    server: str | None = None
    milliseconds: int | None = None  # the probe's duration, if the reply was correct
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_installations(gate: Gate) -> list[HookInstallation]:
    installations: dict[str, HookInstallation] = {}
    for host in map(hosts.load_host, hosts.HOST_NAMES):
        for scope, path in host.get_config_files(gate.locations, gate.project).items():
            if path not in installations and (installation := diagnose_installation(host, scope, path, gate)):
                installations[path] = installation
    return list(installations.values())


def diagnose_installation(host: Host, scope: str, path: str, gate: Gate) -> HookInstallation | None:
    """Return None if `path` does not contain sayso's hook."""
    installation = HookInstallation(host.name, scope, path)
    try:
        handlers = read_installed_handlers(path)
    except SaveError as error:
        installation.problems.append(str(error))
        return installation
    if not handlers:
        return None
    url = next(iter(handlers.values())).get("url") or ""
    expected_entries = host.build_hook_entries(HookCommand(build_hook_command(host, scope).argv, scope, url))
    name = next((name for name in expected_entries if name in handlers), next(iter(handlers)))
    handler, expected = handlers[name], expected_entries.get(name, {})
    installation.server, installation.mode = handler.get("url"), get_pinned_mode(handler)
    advice = f"Run `{_format_install_command(installation)}` again."
    if missing_events := [name for name in expected_entries if name not in handlers]:
        event_names = ", ".join(missing_events)
        if set(missing_events).issubset(host.optional_events):
            installation.notes.append(f"It checks every call, but predates the use of {event_names}. {advice}")
        else:
            installation.problems.append(f"It is not registered for {event_names}. {advice}")
    if handler.get("revision") != expected.get("revision"):
        installation.notes.append(f"It checks every call, but the plugin is from an older version. {advice}")
    for key in ("onFailure", "failClosed"):
        if (value := expected.get("hooks", [expected])[0].get(key)) and handler.get(key) != value:
            installation.problems.append(f"`{key}` is not set, so a call runs if the hook fails. {advice}")
    installation.problems += config_conflicts.find_conflicts(host, path, gate)
    if scope != "user" and _is_duplicate(host, path, name, handler, gate):
        installation.notes.append("It is also installed for you, so each call is decided twice. The stricter wins.")
    if host.has_unreadable_policy(gate.settings):
        installation.notes.append("It may have restrictions that sayso cannot read, so sayso never answers allow.")
    if missing_path := next((file for file in _list_required_files(handler) if not os.path.exists(file)), ""):
        installation.problems.append(f"{missing_path} is gone, so every call is blocked. {advice}")
    elif scope == "user" or _is_generated_handler(host, scope, name, handler) or gate.store.is_trusted():
        _probe_hook(host, handler, gate.project, installation, advice)
    else:
        installation.notes.append("It was not run: this sayso did not write it, and the project is not trusted.")
    return installation


def _format_install_command(installation: HookInstallation) -> str:
    """Include the entry's flags, since installing without them would drop the pinned mode."""
    words = ["sayso install", installation.host]
    words += [] if installation.scope == "user" else [f"--{installation.scope}"]
    words += ["--mode", installation.mode] if installation.mode else []
    if port := re.search(r":(\d+)/", installation.server or ""):
        words += ["--server"] if int(port[1]) == DEFAULT_PORT else ["--server", "--port", port[1]]
    return " ".join(words)


def _list_required_files(handler: Json) -> list[str]:
    """Return the interpreter and the launcher of an entry that `sayso install` wrote."""
    argv = get_handler_argv(handler)
    try:
        words = argv if "args" in handler else shlex.split(argv[-1])
    except ValueError:
        return []
    is_installed = words[1:3] == ["-I", "-S"] and os.path.isabs(words[0])
    return [words[0], *words[3:4]] if is_installed else []


def _is_duplicate(host: Host, path: str, event: str, handler: Json, gate: Gate) -> bool:
    user_path = host.get_config_files(gate.locations, gate.project)["user"]
    try:
        user_handler = read_installed_handlers(user_path).get(event) if user_path != path else None
    except SaveError:
        return False
    if user_handler is None:
        return False
    return not (host.deduplicates_hooks and get_handler_argv(user_handler) == get_handler_argv(handler))


def _is_generated_handler(host: Host, scope: str, event: str, handler: Json) -> bool:
    entries = (host.build_hook_entries(build_hook_command(host, scope, mode)).get(event, {}) for mode in (None, *Mode))
    return any(handler in entry.get("hooks", [entry]) for entry in entries)


def _probe_hook(host: Host, handler: Json, project: str, installation: HookInstallation, advice: str) -> None:
    payload = json.dumps(host.build_sample_payload(_PROBE_COMMAND, project)).encode()
    start_time = time.perf_counter()
    try:
        reply = _post_to_handler(handler, payload) if installation.server else _run_handler(handler, payload, project)
    except (OSError, subprocess.SubprocessError) as error:
        advice = "Start `sayso serve`, and check its token." if installation.server else advice
        installation.problems.append(f"The hook does not answer: {str(error).rstrip('.')}. {advice}")
        return
    if SELF_APPROVAL_REASON in reply and '"deny"' in reply:
        installation.milliseconds = round((time.perf_counter() - start_time) * 1000)
    else:
        installation.problems.append(f"The hook did not deny the test call. It replied: {reply.strip()[:300]}")


def _run_handler(handler: Json, payload: bytes, project: str) -> str:
    with tempfile.TemporaryDirectory() as state:  # keeps the probe out of the audit log
        process = subprocess.run(
            get_handler_argv(handler),
            input=payload,
            capture_output=True,
            cwd=project,
            env=os.environ | {"XDG_STATE_HOME": state, "CLAUDE_PROJECT_DIR": project},
            timeout=HOST_TIMEOUT_SECONDS,
        )
    if process.returncode:
        stderr = process.stderr.decode(errors="replace").strip()
        raise OSError(f"it exited with status {process.returncode}: {stderr[-300:]}")
    return process.stdout.decode(errors="replace")


def _post_to_handler(handler: Json, payload: bytes) -> str:
    variables = {name: os.environ.get(name, "") for name in handler.get("allowedEnvVars", ())}
    headers = {name: Template(value).safe_substitute(variables) for name, value in handler.get("headers", {}).items()}
    message = request.Request(handler["url"], payload, headers | {"Content-Type": "application/json"})
    with request.build_opener(request.ProxyHandler({})).open(message, timeout=HOST_TIMEOUT_SECONDS) as response:
        return str(response.read().decode(errors="replace"))
