"""The environment variables of a sandboxed command."""

lazy from collections.abc import Collection, Mapping

from sayso.credentials import SOCKET_VARIABLES, is_credential_variable
from sayso.patterns import match_wildcard
from sayso.sandbox.system import SandboxError
from sayso.settings.options import OptionsError, read_options
lazy from sayso.sandbox.hosts import HostPolicy
lazy from sayso.settings.sandbox import SandboxSettings

PROXY_PORT = 61080  # on the sandbox's loopback interface, above the ephemeral port range


def list_withheld_variables(sandbox: SandboxSettings, environ: Mapping[str, str], keep: Collection[str]) -> list[str]:
    """Return the names to remove. Patterns in `keep` or the `keepEnv` option exempt a name that no setting denies."""
    try:
        option = read_options(sandbox.settings.locations, "sandbox").get("keepEnv", [])
    except OptionsError as error:
        raise SandboxError(f"sayso's options cannot be read: {error}.") from None
    allowed = [*keep, *(name for name in option if isinstance(name, str))] if isinstance(option, list) else keep
    denied = [name for _, name in sandbox.list_denials("credentials.envVars", "name")]
    blocks_sockets = not sandbox.allows_unix_sockets

    def is_withheld(name: str) -> bool:
        if any(match_wildcard(pattern, name) for pattern in denied):
            return True
        is_sensitive = blocks_sockets if name in SOCKET_VARIABLES else is_credential_variable(name, environ[name])
        return is_sensitive and not any(match_wildcard(pattern, name) for pattern in allowed)

    return sorted(filter(is_withheld, environ))


def build_sandbox_variables(hosts: HostPolicy, temp_directory: str) -> dict[str, str]:
    """Return the variables that direct programs to the proxy and to `temp_directory`."""
    variables = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), f"http://127.0.0.1:{PROXY_PORT}")
    # Loopback bypasses the proxy, to reach servers started inside the sandbox, unless the settings list it.
    variables["no_proxy"] = ",".join(name for name in ("localhost", "127.0.0.1", "::1") if not hosts.is_listed(name))
    variables |= {name.upper(): value for name, value in variables.items()}
    return variables | {"NODE_USE_ENV_PROXY": "1", "TMPDIR": temp_directory, "SAYSO_SANDBOX": "1"}
