"""Adds, finds and removes sayso's hook entries in a host's configuration file."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sayso import jsontext, limits
from sayso.hosts.protocol import PROJECT_FLAG, HookCommand, Host, Json
from sayso.hosts.server_access import HOOK_ROUTE, TOKEN_VARIABLE, load_server_token
from sayso.locations import Locations
from sayso.model import Mode
from sayso.settings.own_hook import is_own_hook
from sayso.settings.saving import SaveError, edit_json, edit_text
from sayso.storage import write_atomically
from sayso.workspace import Workspace, read_text

_PACKAGE_DIRECTORY = Path(__file__).absolute().parent.parent
_PLUGIN_HOOK_PATTERN = re.compile(r"^const HOOK = (.*);\r?$", re.MULTILINE)
_VERSIONED_HOSTS = ("copilot", "cursor")


def build_hook_command(host: Host, scope: str = "user", mode: Mode | None = None) -> HookCommand:
    """`-I` keeps the project's modules off `sys.path`, and `-S` cuts Python's startup time by a quarter."""
    argv = [sys.executable, "-I", "-S", str(_PACKAGE_DIRECTORY / "launch.py"), host.name]
    argv += [] if scope == "user" or host.deduplicates_hooks else [PROJECT_FLAG]
    return HookCommand([*argv, "--mode", str(mode)] if mode else argv, scope)


def build_server_command(scope: str, mode: Mode | None, port: int, locations: Locations) -> HookCommand:
    """A file in a project or a repository gets the token's variable name, never the token. Raises OSError."""
    directory = os.path.dirname(os.path.realpath(locations.claude + "/settings.json"))
    token = load_server_token(locations)
    credentials: Json = {"headers": {"Authorization": f"Bearer {token}"}}
    if scope != "user" or Workspace(directory, locations.home).find_repository(directory):
        credentials = {"headers": {"Authorization": f"Bearer ${TOKEN_VARIABLE}"}, "allowedEnvVars": [TOKEN_VARIABLE]}
    url = f"http://127.0.0.1:{port}{HOOK_ROUTE}" + (f"?mode={mode}" if mode else "")
    return HookCommand(["sayso", "serve"], scope, url, credentials)


def install_hook(host: Host, path: str, command: HookCommand) -> bool:
    """Return whether the file changed. Raises SaveError or OSError, in which case it is unchanged."""
    if path.endswith(".js"):
        return edit_text(path, lambda text: _render_plugin(path, text, host.build_hook_entries(command)["plugin"]))

    def add_entries(config: Json) -> None:
        if host.name in _VERSIONED_HOSTS and config.setdefault("version", 1) != 1:
            raise SaveError(f"{path} has a version that sayso does not know, so it is unchanged.")
        hooks = config["hooks"] = config.get("hooks") or {}
        entries = host.build_hook_entries(command)
        if not isinstance(hooks, dict) or not all(isinstance(hooks.get(name) or [], list) for name in entries):
            raise SaveError(f"`hooks` in {path} is not in {host.title}'s format, so the file is unchanged.")
        for name in dict.fromkeys([*hooks, *entries]):
            _replace_entry(hooks, name, entries.get(name))

    if command.contains_token:
        _make_private(path)
    return edit_json(path, add_entries)


def uninstall_hook(path: str) -> bool:
    """Return whether the file contained sayso's hook. Raises SaveError."""

    def remove_entries(config: Json) -> None:
        hooks = config.get("hooks")
        if isinstance(hooks, dict) and hooks:
            for name in list(hooks):
                _replace_entry(hooks, name, None)
            if not hooks:
                del config["hooks"]

    if path.endswith(".js"):
        is_changed = is_unused = bool(read_installed_handlers(path))
    else:
        is_changed = edit_json(path, remove_entries)
        is_unused = is_changed and Path(path).name == "sayso.json" and read_config(path).keys() <= {"version"}
    try:
        if is_unused:
            os.unlink(path)
    except OSError as error:
        raise SaveError(f"{path} cannot be removed: {error.strerror}.") from None
    return is_changed


def read_installed_handlers(path: str) -> dict[str, Json]:
    """Return sayso's handlers in `path` by event name, or a plugin's under "plugin". Raises SaveError."""
    config = read_config(path)
    hooks = config.get("hooks")
    events = hooks.items() if isinstance(hooks, dict) else ()
    return {name: handler for name, entries in events for handler in filter(is_own_hook, _iter_handlers(entries))}


def get_handler_argv(handler: Json) -> list[str]:
    """Return the command line that a host runs for a command handler."""
    program = handler.get("exec") or handler.get("command") or handler.get("bash")
    return [str(program), *map(str, handler["args"])] if "args" in handler else ["/bin/sh", "-c", str(program)]


def get_pinned_mode(handler: Json) -> str | None:
    match = re.search(r"(?:--|\?)mode[ =](\w+)", str(handler.get("url") or " ".join(get_handler_argv(handler))))
    return match[1] if match else None


def read_config(path: str) -> Json:
    try:
        text = read_text(path, limits.MAX_SETTINGS_BYTES)
        if path.endswith(".js"):
            match = _PLUGIN_HOOK_PATTERN.search(text)
            return {"hooks": {"plugin": [json.loads(match[1])]}} if match else {}
        config = jsontext.parse_json(text.strip() or "{}")
    except FileNotFoundError, NotADirectoryError:
        return {}
    except (OSError, ValueError, limits.LimitError) as error:
        raise SaveError(f"{path}:{getattr(error, 'line', 1)}: it cannot be read ({error}).") from None
    return config if isinstance(config, dict) else {}


def _make_private(path: str) -> None:
    """Call this before writing the token, so that other users can never read it, even after a crash."""
    if os.path.exists(path):
        os.chmod(path, os.stat(path).st_mode & 0o600)
    else:
        write_atomically(path, "{}\n", private=True)


def _render_plugin(path: str, old_text: str, hook: Json) -> str:
    if old_text.strip() and not _PLUGIN_HOOK_PATTERN.search(old_text):
        raise SaveError(f"{path} is not sayso's plugin, so it is unchanged.")
    template = (_PACKAGE_DIRECTORY / "opencode.js").read_text()
    return _PLUGIN_HOOK_PATTERN.sub(lambda _: f"const HOOK = {json.dumps(hook)};", template)


def _replace_entry(hooks: Json, event_name: str, new_entry: Json | None) -> None:
    """Make `new_entry` sayso's only entry for the event, and keep all other handlers."""
    entries = hooks.get(event_name) or []
    own_handlers = [handler for handler in _iter_handlers(entries) if is_own_hook(handler)]
    if (not own_handlers and new_entry is None) or (len(own_handlers) == 1 and new_entry in entries):
        return
    remaining_entries = []
    for entry in entries:
        other_handlers = [handler for handler in _iter_handlers([entry]) if handler not in own_handlers]
        if other_handlers == list(_iter_handlers([entry])):
            remaining_entries.append(entry)
        elif other_handlers:
            remaining_entries.append(entry | {"hooks": other_handlers})
    hooks[event_name] = remaining_entries + ([new_entry] if new_entry else [])
    if not hooks[event_name]:
        del hooks[event_name]


def _iter_handlers(entries: object) -> Iterator[Any]:
    """Yield the handlers of one event, whether or not they are nested in groups."""
    for entry in entries if isinstance(entries, list) else ():
        group = entry.get("hooks") if isinstance(entry, dict) else None
        yield from group if isinstance(group, list) else [entry]
