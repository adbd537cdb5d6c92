"""Parses and classifies host names and IP addresses. No name is resolved."""

lazy from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
lazy from urllib.parse import unquote

type Address = IPv4Address | IPv6Address

METADATA_HOSTS = (
    "169.254.169.254",
    "169.254.170.2",
    "fd00:ec2::254",
    "100.100.100.200",
    "metadata.google.internal",
    "metadata",
)
_LOCAL_HOSTS = ("localhost", "0.0.0.0", "::1", "::", "host.docker.internal")


def parse_ip_address(host: str) -> Address | None:
    """Return None for a host name. An IPv4-mapped IPv6 address yields the IPv4 address."""
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_public_address(address: Address) -> bool:
    """A 6to4 or NAT64 address is classified by the IPv4 address that it embeds."""
    if isinstance(address, IPv6Address):
        is_nat64 = address in ip_network("64:ff9b::/96")
        if embedded := IPv4Address(address.packed[-4:]) if is_nat64 else address.sixtofour:
            return is_public_address(embedded)
        if address not in ip_network("2000::/3"):
            return False
    return address.is_global and not address.is_multicast


def is_private_host(host: str) -> bool:
    """Return whether `host` is a metadata service, or an IP address that is neither public nor loopback."""
    address = parse_ip_address(host)
    return host in METADATA_HOSTS or (
        address is not None and not is_public_address(address) and not address.is_loopback
    )


def is_local_host(host: str) -> bool:
    """Return whether `host` names this machine. It compares text because the hook cannot afford `ipaddress`."""
    is_loopback = host.startswith("127.") and host.replace(".", "").isdigit()
    return is_loopback or host in _LOCAL_HOSTS or host.endswith(".localhost")


def parse_host(address: str) -> str:
    """Return the lower-case host of a URL, `user@host:path` or `host/path`, without its port or trailing dot."""
    address = address.strip().replace("\t", "").replace("\n", "").replace("\r", "")
    scheme, colon, rest = address.partition(":")
    if colon and (scheme.lower() in ("http", "https", "ws", "wss", "ftp") or (rest[:2] == "//" and "/" not in scheme)):
        address = "" if scheme.lower() == "file" else rest.lstrip("/\\")
    for delimiter in "/?#":
        address = address.partition(delimiter)[0]
    if "\\" in address:
        return ""  # browsers end the host at a backslash and curl does not
    host = address.rpartition("@")[2]
    host = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if "%" in host:
        host = unquote(host)
    if not host.isascii():
        try:
            host = host.encode("idna").decode()
        except UnicodeError:
            return ""
    return host.lower().rstrip(".")
