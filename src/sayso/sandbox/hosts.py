"""The hosts and addresses that the settings allow a sandboxed command to connect to."""

from sayso.addresses import Address, is_public_address, parse_host, parse_ip_address
from sayso.model import Verdict
from sayso.policy.restricting_rules import cite_rule
from sayso.rules.index import match_domain
from sayso.sandbox.system import cite_setting
from sayso.settings.layers import ALL_LAYERS, MANAGED_LAYERS, TRUSTED_LAYERS
lazy from sayso.settings.sandbox import SandboxSettings


class HostPattern:
    """A host name, wildcard or address from the settings. If `port` is None, it matches every port."""

    __slots__ = ("text", "origin", "host", "port")

    def __init__(self, text: str, origin: str) -> None:
        self.text = text = text.strip()
        self.origin = origin
        authority = text.rpartition("://")[2].partition("/")[0]
        if authority.count(":") > 1 and not authority.startswith("["):
            authority = f"[{authority}]"
        port = authority.rpartition("]")[2].partition(":")[2]
        self.port = int(port) if port.isdecimal() and len(port) < 6 else None
        is_valid_port = self.port is not None or port in ("", "*")
        self.host = parse_host(authority) if is_valid_port and " " not in authority else ""

    def matches_name(self, host: str, port: int) -> bool:
        return self.port in (None, port) and (self.host == "*" or match_domain(self.host, host))

    def matches_address(self, address: Address, port: int) -> bool:
        return self.port in (None, port) and parse_ip_address(self.host) == address

    def matches_host(self, host: str, port: int) -> bool:
        address = parse_ip_address(host)
        return self.matches_name(host, port) or (address is not None and self.matches_address(address, port))


class HostPolicy:
    """`strict_setting` is the name of the setting that refuses all unlisted hosts, or ""."""

    def __init__(self, sandbox: SandboxSettings) -> None:
        is_managed_only = sandbox.is_locked("network.allowManagedDomainsOnly")
        is_strict = sandbox.is_locked("network.strictAllowlist", TRUSTED_LAYERS)
        self.strict_setting = "allowManagedDomainsOnly" if is_managed_only else "strictAllowlist" if is_strict else ""
        layers = MANAGED_LAYERS if is_managed_only else ALL_LAYERS
        grants = sandbox.list_grants("network.allowedDomains", layers)
        self.allowed = [HostPattern(text, cite_setting(file, "network.allowedDomains")) for file, text in grants]
        self.denied: list[HostPattern] = []
        self.asked: list[HostPattern] = []
        for file, text in sandbox.list_denials("network.deniedDomains"):
            self.denied.append(HostPattern(text, cite_setting(file, "network.deniedDomains")))
            if not self.denied[-1].host:
                sandbox.add_error(file, f"{text!r} in `sandbox.network.deniedDomains` is not a host")
        patterns = {Verdict.ALLOW: self.allowed, Verdict.ASK: self.asked, Verdict.DENY: self.denied}
        for rule in sandbox.settings.rules:
            is_effective = rule.verdict != Verdict.ALLOW or rule.source.layer in layers
            if rule.tool == "WebFetch" and rule.specifier and is_effective:
                patterns[rule.verdict].append(HostPattern(rule.specifier.removeprefix("domain:"), cite_rule(rule)))

    def is_listed(self, host: str) -> bool:
        """Return whether an allowed pattern equals `host`, on any port."""
        return any(pattern.host == host for pattern in self.allowed)

    def is_allowed(self, host: str, port: int) -> bool:
        return any(pattern.matches_host(host, port) for pattern in self.allowed)

    def requires_approval(self, host: str, port: int) -> bool:
        return any(pattern.matches_host(host, port) for pattern in self.asked)

    def get_host_refusal(self, host: str, port: int) -> str:
        """Return why `host` is refused regardless of approval, or ""."""
        for pattern in self.denied:
            if pattern.matches_host(host, port):
                return f"it is denied by {pattern.origin}"
        if self.strict_setting and not self.is_allowed(host, port):
            return f"it is not an allowed domain, and `sandbox.network.{self.strict_setting}` is set"
        address = parse_ip_address(host)
        return "" if address is None else self.get_address_refusal(address, port)

    def get_address_refusal(self, address: Address, port: int) -> str:
        """Return why `address` is refused, whichever name resolved to it, or ""."""
        for pattern in self.denied:
            if pattern.matches_address(address, port):
                return f"its address, {address}, is denied by {pattern.origin}"
        if is_public_address(address) or any(pattern.matches_address(address, port) for pattern in self.allowed):
            return ""
        return f"its address, {address}, is private or local, and is not itself in `sandbox.network.allowedDomains`"
