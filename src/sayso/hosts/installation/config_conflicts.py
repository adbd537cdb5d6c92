"""Finds host settings that prevent an installed hook from running."""

import codecs
import hashlib
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from sayso.gate import Gate
from sayso.hosts.adapters.copilot import list_settings_files
from sayso.hosts.installation.config_files import read_config
from sayso.hosts.protocol import Host
from sayso.settings.layers import MANAGED_LAYERS
from sayso.settings.own_hook import is_own_hook
from sayso.settings.saving import SaveError


def find_conflicts(host: Host, path: str, gate: Gate) -> list[str]:
    checks = {"claude": _check_claude, "codex": _check_codex, "copilot": _check_copilot, "gemini": _check_gemini}
    try:
        return [*_check_strict_json(host, path), *(checks[host.name](host, path, gate) if host.name in checks else ())]
    except SaveError as error:
        return [str(error)]


def list_codex_approvals(path: str) -> dict[str, str]:
    """Return the key and the hash under which Codex records its approval of each sayso handler in `path`."""
    approvals = {}
    for name, groups in read_config(path)["hooks"].items():
        event = re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()
        for group_index, group in enumerate(groups if isinstance(groups, list) else ()):
            for handler_index, handler in enumerate(group.get("hooks", ()) if isinstance(group, dict) else ()):
                if is_own_hook(handler):
                    identity = group | {"event_name": event, "hooks": [{"async": False, "timeout": 600} | handler]}
                    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
                    digest = hashlib.sha256(text.encode()).hexdigest()
                    approvals[f"{path}:{event}:{group_index}:{handler_index}"] = f"sha256:{digest}"
    return approvals


def _check_strict_json(host: Host, path: str) -> Iterator[str]:
    if host.name in ("gemini", "opencode"):  # Gemini refuses to start on a file that it cannot read
        return
    data = Path(path).read_bytes()
    consequence = f"so {host.title} may skip all of it, the hook included."
    if data.startswith(codecs.BOM_UTF8) and host.name != "claude":
        yield f"The file starts with a byte-order mark, {consequence} Save it as plain UTF-8."
    try:
        json.loads(data)
    except ValueError:
        yield f"The file has comments or trailing commas, {consequence}"


def _check_claude(host: Host, path: str, gate: Gate) -> Iterator[str]:
    for file, value in gate.settings.list_values("disableAllHooks")[:1]:
        if value is True:
            yield f"`disableAllHooks` in {file.source.name} disables the hook."
    if gate.settings.get_value("allowManagedHooksOnly", layers=MANAGED_LAYERS):
        yield "The managed settings set `allowManagedHooksOnly`, so the hook runs only if they contain it."


def _check_codex(host: Host, path: str, gate: Gate) -> Iterator[str]:
    file = Path(gate.locations.resolve_directory(*host.config_directory), "config.toml")
    try:
        config = tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}
        states = config.get("hooks", {}).get("state", {})
        records = [(states.get(key, {}), digest) for key, digest in list_codex_approvals(path).items()]
        if config.get("features", {}).get("hooks") is False:
            yield f"`features.hooks` in {file} disables the hook."
        if any(state.get("trusted_hash") != digest or state.get("enabled") is False for state, digest in records):
            yield "Codex skips this hook until you approve it: start Codex and run /hooks."
    except (OSError, ValueError, AttributeError) as error:
        yield f"{file} cannot be read ({error}), so it is not known whether Codex has the hook approved."


def _check_copilot(host: Host, path: str, gate: Gate) -> Iterator[str]:
    for file in (path, *list_settings_files(gate.settings)):
        if read_config(file).get("disableAllHooks") is True:
            yield f"`disableAllHooks` in {file} disables the hook."


def _check_gemini(host: Host, path: str, gate: Gate) -> Iterator[str]:
    for file in host.get_config_files(gate.locations, gate.project).values():
        config = read_config(file).get("hooksConfig")
        if isinstance(config, dict) and (config.get("enabled") is False or "sayso" in (config.get("disabled") or ())):
            yield f"`hooksConfig` in {file} disables the hook."
