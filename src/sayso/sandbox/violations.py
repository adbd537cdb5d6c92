"""Explains the errors in a command's output that the sandbox caused.

The kernel reports a blocked access only to the program, so violations are detected from its error messages.
"""

import os
import re

from sayso.sandbox.layout import Access
lazy from sayso.sandbox.plan import Plan

_MAX_LINE_COUNT = 200
_MAX_MESSAGE_COUNT = 10

_WRITE_ERRORS = r"read-only file system|device or resource busy|\bEROFS\b|\bEBUSY\b"
_READ_ERRORS = r"permission denied|no such file|\bEACCES\b|\bENOENT\b"
_NETWORK_ERRORS = (
    r"network is unreachable|failure in name resolution|could not resolve host|\bENETUNREACH\b|\bEAI_AGAIN\b"
)
_SOCKET_ERRORS = r"operation not permitted|\bEPERM\b|cannot connect to the docker daemon|authentication agent"
_SOCKET_TERMS = re.compile("sock|ssh-agent|authentication")
_ANY_ERROR = re.compile(f"{_WRITE_ERRORS}|{_READ_ERRORS}|{_NETWORK_ERRORS}|{_SOCKET_ERRORS}", re.IGNORECASE)
# Path positions in a message, most reliable first: quoted, between two colons, or a word with a slash or a dot.
_PATH_REGEXES = (
    r"""['"‘`]([^'"’`]+)['"’`]""",
    r": (/[^:]+|[^:\s]+)(?=: )",
    r"""([^\s:'"‘’`,()]*[/.][^\s:'"‘’`,()]+)""",
)

_NETWORK_HINT = "The sandbox has no network but its proxy, so a program that ignores HTTPS_PROXY cannot connect."
_SOCKET_HINT = "The sandbox blocks Unix sockets, such as Docker's, unless `sandbox.network.allowAllUnixSockets` is set."
_WRITE_HINT = "The sandbox blocked a write: only the workspace and $TMPDIR are writable, less the protected paths."


def find_violations(output: str, plan: Plan, cwd: str) -> list[str]:
    lines = list(dict.fromkeys(line[:1000] for line in output.splitlines() if _ANY_ERROR.search(line[:1000])))
    is_socket_blocked = not plan.sandbox.allows_unix_sockets and bool(_SOCKET_TERMS.search(output))
    messages = (_explain_error(line, plan, cwd, is_socket_blocked) for line in lines[-_MAX_LINE_COUNT:])
    return list(dict.fromkeys(filter(None, messages)))[:_MAX_MESSAGE_COUNT]


def _explain_error(line: str, plan: Plan, cwd: str, is_socket_blocked: bool) -> str:
    def has_error(pattern: str) -> bool:
        return re.search(pattern, line, re.IGNORECASE) is not None

    if has_error(_NETWORK_ERRORS):
        return _NETWORK_HINT
    if has_error(_SOCKET_ERRORS):
        return _SOCKET_HINT if is_socket_blocked else ""
    names = [name for pattern in _PATH_REGEXES for name in reversed(re.findall(pattern, line)) if "\0" not in name]
    # A message starts with the program's name, which is not the blocked path.
    for name in (name for name in names if not line.startswith(name + ":")):
        path = os.path.realpath(os.path.join(cwd, name))
        access, reason = plan.layout.get_access(path)
        if access is Access.HIDDEN and (has_error(_WRITE_ERRORS) or os.path.lexists(path)):
            return f"The sandbox hides {path}: {reason}."
        if access is Access.READ_ONLY and has_error(_WRITE_ERRORS):
            return f"The sandbox blocked a write to {path}: {reason}."
    if has_error("busy"):
        return "The sandbox blocks moving or removing a directory that contains a protected path." if names else ""
    return _WRITE_HINT if has_error(_WRITE_ERRORS) else ""
