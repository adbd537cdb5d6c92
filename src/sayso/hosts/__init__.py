"""sayso as the hook of a coding agent (a host): `launch > hook > responses > adapters > protocol`."""

lazy from sayso.hosts.protocol import Host

HOST_NAMES = ("claude", "codex", "gemini", "copilot", "cursor", "opencode")


def load_host(name: str) -> Host:
    host: Host = __import__(f"sayso.hosts.adapters.{name}", fromlist=["HOST"]).HOST
    return host
