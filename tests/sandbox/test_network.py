"""The proxy. Every real connection goes to a loopback server that the test started."""

import socket
import sys
import time

import pytest

from sayso.sandbox import Sandbox
from sayso.sandbox.hosts import HostPolicy
from sayso.sandbox.network import NetworkConnector, RefusedError
from sayso.settings.sandbox import SandboxSettings

CURL = "curl -fsS -m 20"


@pytest.mark.parametrize("proxy_flags", ["", "--proxytunnel", "-x socks5h://127.0.0.1:61080"])
def test_proxy_download_succeeds_only_from_allowed_host(sandbox_fixture, site, proxy_flags):
    script = f"{CURL} {proxy_flags} http://127.0.0.1:{site.port}/file -o got && cat got"
    sandbox_fixture.configure_sandbox(network={"allowedDomains": ["127.0.0.1:1"]})
    assert f"refused a connection to 127.0.0.1:{site.port}" in sandbox_fixture.assert_fails(script)
    assert site.requests == []
    sandbox_fixture.configure_sandbox(network={"allowedDomains": [f"127.0.0.1:{site.port}"]})
    assert sandbox_fixture.assert_succeeds(script) == "hello"


def test_network_bypassing_proxy_fails(sandbox_fixture, site):
    sandbox_fixture.configure_sandbox(network={"allowedDomains": ["127.0.0.1"]})
    sandbox_fixture.assert_fails(f"{CURL} --noproxy '*' http://127.0.0.1:{site.port}/")
    assert site.requests == []
    assert sandbox_fixture.assert_succeeds("tail -n +2 /proc/net/route") == ""


def test_network_server_in_sandbox_is_reachable_from_sandbox(sandbox_fixture, site):
    sandbox_fixture.write({"page": "inside"})
    curl_command = f"{CURL} --retry 9 --retry-connrefused 127.0.0.1:{site.port}/page"
    script = f"python3 -m http.server -b 127.0.0.1 {site.port} & {curl_command}"
    assert (sandbox_fixture.assert_succeeds(script), site.requests) == ("inside", [])


@pytest.fixture
def create_sandbox(bubblewrap, fixture, site):
    """Return a factory of sandboxes that resolve every name to `site`. Its `lookups` lists the resolved names."""
    sandboxes = []

    def create(mode="default", ask=None, permissions=None, **network):
        network["allowedDomains"] = [f"127.0.0.1:{site.port}", *network.get("allowedDomains", ())]
        gate = fixture.create_gate(mode, settings={"permissions": permissions or {}, "sandbox": {"network": network}})
        sandboxes.append(Sandbox(gate, ask, resolver=lambda host: create.lookups.append(host) or ["127.0.0.1"]))
        return sandboxes[-1]

    create.lookups = []
    yield create
    for sandbox in sandboxes:
        sandbox.close()


@pytest.mark.parametrize(
    ("options", "is_reachable"),
    [
        ({}, False),
        ({"allowedDomains": ["api.site.test"]}, True),
        ({"allowedDomains": ["*.Site.test"]}, True),
        ({"allowedDomains": ["site.test", "api.site.test:1"]}, False),
        ({"allowedDomains": ["*.site.test"], "deniedDomains": ["api.site.test"]}, False),
        ({"permissions": {"allow": ["WebFetch(domain:api.site.test)"]}}, True),
        ({"permissions": {"allow": ["WebFetch"]}}, False),
        ({"allowedDomains": ["*"], "permissions": {"deny": ["WebFetch(domain:*.site.test)"]}}, False),
        ({"allowedDomains": ["*"], "permissions": {"ask": ["WebFetch(domain:*.site.test)"]}}, False),
        ({"mode": "bypassPermissions"}, True),
        ({"mode": "bypassPermissions", "strictAllowlist": True}, False),
        ({"mode": "dontAsk", "ask": lambda *_: True}, False),
        ({"mode": "auto"}, False),
        ({"mode": "auto", "ask": lambda *_: True}, True),
    ],
)
def test_proxy_checks_host_before_dns_lookup(create_sandbox, site, options, is_reachable):
    result = create_sandbox(**options).run(f"{CURL} http://API.site.test.:{site.port}/")
    assert (result.status == 0) == bool(site.requests) == bool(create_sandbox.lookups) == is_reachable
    assert ("api.site.test" in result.explanation) != is_reachable


@pytest.mark.parametrize("is_approved", [True, False])
def test_proxy_prompts_once_and_approval_persists(create_sandbox, site, is_approved):
    prompts = []
    sandbox = create_sandbox(ask=lambda decision, host: prompts.append((decision.verdict, host)) or is_approved)
    curl_command = f"{CURL} http://new.test:{site.port}/"
    sandbox.run(f"{curl_command} & {curl_command} & {curl_command}; wait")
    assert prompts == [("ask", "new.test")]
    assert (sandbox.run(curl_command).status == 0, len(prompts), len(site.requests)) == (
        (True, 1, 4) if is_approved else (False, 2, 0)
    )


def test_run_timeout_excludes_prompt_time(create_sandbox, site):
    result = create_sandbox(ask=lambda *_: time.sleep(2.5) or True).run(
        f"{CURL} http://new.test:{site.port}/", timeout=2
    )
    assert (result.output, result.timed_out) == ("hello", False)


def test_proxy_relays_large_body_and_replaces_host_header(create_sandbox, site):
    sandbox = create_sandbox(allowedDomains=["site.test"])
    post = f"{CURL} -H 'Host: other.test' -H Expect: --data-binary @- 'http://site.test:{site.port}/a?b'"
    assert sandbox.run(f"head -c 5000000 /dev/zero | {post} | wc -c").output.strip() == "5000005"
    ((path, headers),) = site.requests
    assert (path, headers.get_all("Host")) == ("/a?b", [f"site.test:{site.port}"])


@pytest.mark.parametrize(
    "request_line",
    ["nonsense", "GET / HTTP/1.1", "CONNECT a\0.site.test:80 HTTP/1.1", "CONNECT site.test:99999 HTTP/1.1"],
)
def test_proxy_malformed_request_returns_400_without_lookup(create_sandbox, request_line):
    code = "import socket; s = socket.create_connection(('127.0.0.1', 61080)); s.sendall(%a); print(s.recv(99))"
    data = f"{request_line}\r\n\r\n".encode()
    assert "400 Bad" in create_sandbox(allowedDomains=["*"]).run([sys.executable, "-c", code % data]).output
    assert create_sandbox.lookups == []


@pytest.fixture
def connect_to(fixture, monkeypatch):
    """Return a function that returns the address that would be connected to. No connection is opened."""
    monkeypatch.setattr(socket, "create_connection", lambda address, _: address)

    def get_target_address(addresses, host="site.test", **network):
        network["allowedDomains"] = ["*", *network.get("allowedDomains", ())]
        gate = fixture.create_gate("bypassPermissions", settings={"sandbox": {"network": network}})
        resolutions = iter([addresses])
        policy = HostPolicy(SandboxSettings(gate.settings))
        return NetworkConnector(gate, None, lambda _: next(resolutions)).open_connection(policy, {}, host, 443)[0]

    return get_target_address


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fd00::1", "::ffff:10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::1", "::10.1.2.3"),
    ],
)
def test_connection_to_private_address_is_refused_unless_listed(connect_to, address):
    for host in ("site.test", address):
        with pytest.raises(RefusedError, match="private or local"):
            connect_to([address], host)
    assert connect_to([address], allowedDomains=[f"[{address}]:443" if ":" in address else address])


def test_connection_uses_checked_address(connect_to):
    assert connect_to(["10.1.2.3", "93.184.215.14"]) == "93.184.215.14"
    with pytest.raises(RefusedError, match="denied"):
        connect_to(["93.184.215.14"], deniedDomains=["93.184.215.14"])


def test_host_policy_managed_lock_ignores_other_layers(fixture):
    network = {"allowedDomains": ["user.test"], "deniedDomains": ["bad.corp.test"]}
    fixture.write_settings(
        "user", {"permissions": {"allow": ["WebFetch(domain:rule.test)"]}, "sandbox": {"network": network}}
    )
    managed = {"allowedDomains": ["*.corp.test"], "allowManagedDomainsOnly": True}
    fixture.write_settings("managed", {"sandbox": {"network": managed}})
    policy = HostPolicy(SandboxSettings(fixture.create_gate().settings))
    hosts = ("user.test", "rule.test", "bad.corp.test", "good.corp.test")
    assert [host for host in hosts if not policy.get_host_refusal(host, 443)] == ["good.corp.test"]


def test_host_policy_untrusted_project_allows_no_host(fixture):
    network = {"allowedDomains": ["a.test"], "deniedDomains": ["c.test"], "allowAllUnixSockets": True}
    fixture.write_settings(
        "project", {"permissions": {"allow": ["WebFetch(domain:b.test)"]}, "sandbox": {"network": network}}
    )
    sandbox = SandboxSettings(fixture.create_gate(trusted=False).settings)
    policy = HostPolicy(sandbox)
    assert not policy.allowed and not sandbox.allows_unix_sockets and policy.get_host_refusal("c.test", 443)
