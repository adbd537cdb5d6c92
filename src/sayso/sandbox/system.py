"""The sandbox's system requirements and error messages."""

import os
import sys
lazy from collections.abc import Callable

from sayso.display import escape_control_characters
from sayso.settings.layers import MANAGED_LAYERS
lazy from sayso.settings.files import SettingsFile
lazy from sayso.settings.sandbox import SandboxSettings

_INSTALL_ADVICE = (
    "Install it with `sudo apt install bubblewrap` (Debian, Ubuntu) or `sudo dnf install bubblewrap` (Fedora)."
)
_NAMESPACE_ADVICE = (
    "It needs unprivileged user namespaces: check the sysctls user.max_user_namespaces and "
    "kernel.apparmor_restrict_unprivileged_userns, or the seccomp profile of the container that this runs in."
)
_PROC_ADVICE = "Inside a container, set `sandbox.enableWeakerNestedSandbox` to reuse its /proc."


class SandboxError(Exception):
    """The sandbox could not start, so the command was not run."""


def cite_setting(file: SettingsFile, key: str) -> str:
    return f"`sandbox.{key}` ({escape_control_characters(file.source.name)})"


def require_linux() -> None:
    if not sys.platform.startswith("linux"):
        raise SandboxError(f"The sandbox needs Linux or WSL2, and this system is {sys.platform}.")


def find_bubblewrap(sandbox: SandboxSettings, is_writable: Callable[[str], bool]) -> str:
    """Return the path of `bwrap`, skipping any that a sandboxed command could have written."""
    managed_paths = [path for _, path in sandbox.list_values("bwrapPath", MANAGED_LAYERS)][:1]
    for path in managed_paths or [f"{directory}/bwrap" for directory in os.get_exec_path()]:
        is_file = isinstance(path, str) and os.path.isabs(path) and os.path.isfile(path)
        if is_file and os.access(path, os.X_OK) and not is_writable(path) and not is_writable(os.path.realpath(path)):
            return str(path)
    if managed_paths:
        path = managed_paths[0]
        raise SandboxError(f"The managed `sandbox.bwrapPath`, {path!r}, is not a program outside the workspace.")
    raise SandboxError(f"The sandbox needs bubblewrap, and `bwrap` is not on the PATH. {_INSTALL_ADVICE}")


def build_start_error(stderr: str) -> SandboxError:
    """Return the error for a bubblewrap that exited before starting the command. `stderr` may be empty."""
    if "mount proc" in stderr:
        advice = _PROC_ADVICE
    elif any(word in stderr for word in ("namespace", "uid map", "loopback")):
        advice = _NAMESPACE_ADVICE
    else:
        advice = "" if stderr else "`sayso doctor` can say more."
    cause = f" ({stderr.strip()[-500:]})" if stderr else ""
    return SandboxError(f"bubblewrap could not set up the sandbox{cause}. {advice}".strip())
