"""Opens a sandboxed command's connections, if the settings, the gate or the user allow them."""

import socket
import threading
lazy from collections.abc import Callable

from sayso.addresses import parse_ip_address
from sayso.model import Basis, Decision, Verdict
lazy from sayso.gate import Gate
lazy from sayso.sandbox.hosts import HostPolicy

type Approver = Callable[[Decision, str], bool]
type Resolver = Callable[[str], list[str]]

# A connection can also upload, so it is not a WebFetch call. Only WebFetch's domain rules apply to it.
TOOL_NAME = "SandboxNetworkAccess"

_CONNECT_TIMEOUT_SECONDS = 15


class RefusedError(Exception):
    """The policy refuses a connection. The message has the endpoint and the reason."""


def resolve_host(host: str) -> list[str]:
    return [str(address_info[4][0]) for address_info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def format_endpoint(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class NetworkConnector:
    """Opens the outbound connections of one session, and records the hosts that the user approved."""

    def __init__(self, gate: Gate, approver: Approver | None, resolver: Resolver) -> None:
        self._gate = gate
        self._approver = approver
        self._resolver = resolver
        self._approved_hosts: set[str] = set()
        self._prompt_lock = threading.Lock()

    @property
    def is_prompting(self) -> bool:
        return self._prompt_lock.locked()

    def open_connection(self, hosts: HostPolicy, refusals: dict[str, str], host: str, port: int) -> socket.socket:
        """Raises RefusedError or OSError. `refusals` is per command, so that a refused endpoint prompts only once."""
        # Check the name before resolving it, because a DNS query discloses it to the name server.
        reason = hosts.get_host_refusal(host, port)
        if not reason and (hosts.requires_approval(host, port) or not hosts.is_allowed(host, port)):
            reason = self._request_approval(refusals, host, port)
        last_error: OSError = socket.gaierror(f"{host} has no address")
        if not reason:
            addresses = map(parse_ip_address, [host] if parse_ip_address(host) else self._resolver(host))
            reasons = {address: hosts.get_address_refusal(address, port) for address in addresses if address}
            for address in (address for address, refusal in reasons.items() if not refusal):
                try:
                    # Connect to the checked address: the name could now resolve to another one.
                    return socket.create_connection((str(address), port), _CONNECT_TIMEOUT_SECONDS)
                except OSError as error:
                    last_error = error
            if not reasons or not all(reasons.values()):
                raise last_error
            reason = next(iter(reasons.values()))
        refusals[format_endpoint(host, port)] = reason
        raise RefusedError(describe_refusal(format_endpoint(host, port), reason))

    def _request_approval(self, refusals: dict[str, str], host: str, port: int) -> str:
        """Return "" if the gate or the user approves the connection, and otherwise the reason for refusal."""
        endpoint = format_endpoint(host, port)
        decision = self._gate.preview(TOOL_NAME, {"url": f"https://{endpoint}/", "host": host, "port": port})
        if decision.verdict is Verdict.ALLOW or (decision.verdict is Verdict.ASK and host in self._approved_hosts):
            return ""
        if decision.verdict is Verdict.DENY and decision.basis is not Basis.UNAPPROVED:
            return decision.reason.rstrip(".")
        if decision.verdict is Verdict.DENY or self._approver is None:
            return f"there is no user to ask. To allow it, add {host} to `sandbox.network.allowedDomains`"
        with self._prompt_lock:
            if host not in self._approved_hosts and endpoint not in refusals:
                if self._approver(decision, host):
                    self._approved_hosts.add(host)
                else:
                    refusals[endpoint] = "it was not approved when asked"
        return "" if host in self._approved_hosts else refusals[endpoint]


def describe_refusal(endpoint: str, reason: str) -> str:
    return f"The sandbox refused a connection to {endpoint}: {reason}."
