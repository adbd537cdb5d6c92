"""Delivers one event to one hook, as a command or over HTTP."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any
lazy import http.client
lazy from urllib.parse import urlsplit

from sayso.patterns import match_wildcard
from sayso.settings.layers import Settings

MAX_OUTPUT_BYTES = 8 * 1024 * 1024


class HookError(Exception):
    """The hook returned no usable reply. The message completes the sentence "The hook ..."."""


@dataclass(frozen=True)
class HookReply:
    exit_status: int
    stdout: str
    stderr: str = ""


def kill_process_group(leader_pid: int) -> None:
    """Kill a process that was started with `start_new_session`, and the rest of its process group."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader_pid, signal.SIGKILL)


def run_command(
    fields: Mapping[str, Any], body: bytes, timeout: float, cwd: str, project: str, running_pids: set[int]
) -> HookReply:
    """`running_pids` contains the process id while the hook runs, so that another thread can kill it."""
    command, arguments = fields.get("command"), fields.get("args")
    if not isinstance(command, str) or not isinstance(arguments, list | None):
        raise HookError("needs `command` as a string, and `args` as a list")
    if arguments is None:
        argv = ["sh", "-c", command]
    else:
        argv = [str(argument).replace("${CLAUDE_PROJECT_DIR}", project) for argument in (command, *arguments)]
    environment = os.environ | {"CLAUDE_PROJECT_DIR": project}
    # Use files, because a child process that outlives the hook would keep a pipe open.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            process = subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                cwd=cwd,
                env=environment,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise HookError(f"could not start ({error})") from None
        running_pids.add(process.pid)
        with process:
            try:
                process.communicate(body, timeout)
            except subprocess.TimeoutExpired:
                kill_process_group(process.pid)
                raise HookError(f"timed out after {timeout:g} s") from None
            finally:
                running_pids.discard(process.pid)
        return HookReply(process.returncode, _read_output(stdout), _read_output(stderr))


def _read_output(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MAX_OUTPUT_BYTES).decode("utf-8-sig", "replace").strip()


def post_event(fields: Mapping[str, Any], body: bytes, timeout: float, settings: Settings) -> HookReply:
    url = str(fields.get("url", ""))
    patterns = _get_allowlist(settings, "allowedHttpHookUrls")
    if patterns is not None and not any(match_wildcard(pattern, url) for pattern in patterns):
        raise HookError("has a URL that `allowedHttpHookUrls` does not allow")
    # http.client follows no redirect, so the headers reach only the configured URL.
    connection_types = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}
    try:
        url_parts = urlsplit(url)
        if url_parts.scheme not in connection_types or not url_parts.hostname:
            raise HookError("needs an http or https `url`")
        with contextlib.closing(connection_types[url_parts.scheme](url_parts.netloc, timeout=timeout)) as connection:
            target = (url_parts.path or "/") + (f"?{url_parts.query}" if url_parts.query else "")
            connection.request("POST", target, body, _build_headers(fields, settings))
            response = connection.getresponse()
            text = response.read(MAX_OUTPUT_BYTES).decode("utf-8-sig", "replace").strip()
    except TimeoutError:
        raise HookError(f"timed out after {timeout:g} s") from None
    except (OSError, http.client.HTTPException) as error:
        raise HookError(f"could not be reached ({error})") from None
    except ValueError:  # its message would quote the header, which may contain a secret
        raise HookError("has a URL or a header that HTTP does not allow") from None
    if not 200 <= response.status < 300:
        raise HookError(f"responded with HTTP status {response.status}")
    if text and not text.startswith("{"):
        raise HookError("responded with something that is not JSON")
    return HookReply(0, text)


def _get_allowlist(settings: Settings, key: str) -> list[str] | None:
    """Return the merged list under `key`, or None if there is no restriction. Untrusted files are ignored."""
    values = (value for file, value in settings.list_values(key) if file not in settings.untrusted_files)
    lists = [value for value in values if isinstance(value, list)]
    return [str(entry) for value in lists for entry in value] if lists else None


def _build_headers(fields: Mapping[str, Any], settings: Settings) -> dict[str, str]:
    names, templates = fields.get("allowedEnvVars"), fields.get("headers")
    allowlist = _get_allowlist(settings, "httpHookAllowedEnvVars")

    def expand_variable(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        is_allowed = isinstance(names, list) and name in names and (allowlist is None or name in allowlist)
        return os.environ.get(name, "") if is_allowed else ""

    pairs = templates.items() if isinstance(templates, dict) else ()
    headers = {name: re.sub(r"\$(?:\{(\w+)\}|([A-Za-z_]\w*))", expand_variable, str(value)) for name, value in pairs}
    return headers | {"Content-Type": "application/json"}
