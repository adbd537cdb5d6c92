"""Exit status, streams, signals and the terminal are forwarded, and no process or file is leaked."""

import contextlib
import json
import os
import pty
import select
import signal
import socket
import subprocess
import uuid
from pathlib import Path

import pytest

from tests.support.confined import SAYSO, wait_until


def find_processes(marker):
    paths = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            paths += [path] if marker.encode() in path.read_bytes() else []
    return paths


class PseudoTerminal:
    """A command that runs with a pseudo-terminal as its controlling terminal."""

    def __init__(self, sandbox_fixture, script, *flags):
        self.master, slave = pty.openpty()
        command = ("setsid", "--ctty", "--wait", *SAYSO, "sandbox", *flags, "--", "bash", "-c", script)
        self.process = sandbox_fixture.start(*command, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)
        self.output = ""

    def wait_for_text(self, text):
        while text not in self.output:
            assert select.select([self.master], [], [], 30)[0], self.output
            try:
                self.output += os.read(self.master, 4096).decode()
            except OSError:
                pytest.fail(f"{text!r} is not in {self.output!r}")
        self.output = self.output.partition(text)[2]

    def send_text(self, text):
        os.write(self.master, text.encode())

    def wait_for_exit(self):
        try:
            return self.process.wait(20)
        except subprocess.TimeoutExpired:
            pytest.fail(f"The process did not exit. Output: {os.read(self.master, 4096)!r}")
        finally:
            os.close(self.master)


def test_cli_forwards_status_streams_and_arguments(sandbox_fixture):
    result = sandbox_fixture.run("cat; echo err >&2; exit 7", input="in")
    assert (result.returncode, result.stdout, result.stderr) == (7, "in", "err\n")
    assert (
        sandbox_fixture.execute(*SAYSO, "sandbox", "--", "printf", "%s|", "--help", "a b", "").stdout == "--help|a b||"
    )
    assert sandbox_fixture.execute(*SAYSO, "sandbox", "printf", "%s", "--json").stdout == "--json"
    assert sandbox_fixture.execute(*SAYSO, "sandbox", "--", "no-such-program").returncode == 127
    assert sandbox_fixture.run("kill -KILL $$").returncode == 137
    assert sandbox_fixture.run("yes | head -1").stderr == ""


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1"])
def test_cli_forwards_signal_to_command(sandbox_fixture, name):
    with sandbox_fixture.start_background(f"trap 'echo caught; exit 3' {name}; echo ready; sleep 60 & wait") as process:
        process.send_signal(getattr(signal, f"SIG{name}"))
        assert (process.stdout.read(), process.wait()) == ("caught\n", 3)


def test_cli_reraises_signal_that_killed_command(sandbox_fixture):
    with sandbox_fixture.start_background("echo ready; exec sleep 60") as process:
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert sandbox_fixture.list_files() == []


def test_command_exit_kills_descendants(sandbox_fixture):
    marker = uuid.uuid4().hex
    sandbox_fixture.assert_succeeds(
        f"setsid bash -c 'trap \"\" TERM HUP; sleep 60; : {marker}' >/dev/null 2>&1 & sleep 0.1"
    )
    assert find_processes(marker) == []


def test_cleanup_process_after_sigkill_leaves_no_process_or_placeholder(sandbox_fixture):
    marker = uuid.uuid4().hex
    with sandbox_fixture.start_background(f"touch .envrc; echo ready; sleep 60; : {marker}") as process:
        assert ".claude" in sandbox_fixture.list_files()
        os.killpg(process.pid, signal.SIGKILL)
    assert wait_until(lambda: not find_processes(marker) and not os.listdir(sandbox_fixture.temp))
    assert sandbox_fixture.list_files() == [".envrc.blocked"]


def test_placeholder_shared_by_two_sandboxes_survives_first_exit(sandbox_fixture):
    script = "echo ready; read _; mkdir -p .claude; echo x > .claude/settings.json"
    first = sandbox_fixture.start_background("echo ready; read _", stdin=subprocess.PIPE)
    second = sandbox_fixture.start_background(script, stdin=subprocess.PIPE)
    first.communicate("\n")
    assert "Read-only file system" in second.communicate("\n")[1]
    assert sandbox_fixture.list_files() == []


def test_host_processes_are_not_visible(sandbox_fixture):
    assert len(sandbox_fixture.assert_succeeds("ls -d /proc/[0-9]*").split()) <= 3


def test_terminal_forwards_input_and_delivers_sigint_once(sandbox_fixture):
    script = (
        "test -t 0 && echo ready >/dev/tty; read a; trap 'n=$((n+1))' INT; echo got-$a; sleep 30; sleep .3; exit $n"
    )
    terminal = PseudoTerminal(sandbox_fixture, script)
    terminal.wait_for_text("ready")
    terminal.send_text("word\n")
    terminal.wait_for_text("got-word")
    assert wait_until(lambda: find_processes("sleep\0" + "30\0"))
    terminal.send_text("\x03")
    assert terminal.wait_for_exit() == 1


def test_terminal_command_receives_forwarded_signal(sandbox_fixture):
    terminal = PseudoTerminal(sandbox_fixture, "trap 'exit 3' TERM; echo ready; sleep 60 & wait")
    terminal.wait_for_text("ready")
    os.kill(os.tcgetpgrp(terminal.master), signal.SIGTERM)
    assert terminal.wait_for_exit() == 3


def test_terminal_interactive_shell_has_job_control(sandbox_fixture):
    terminal = PseudoTerminal(sandbox_fixture, "PS1='ready> ' exec bash --norc -i")
    terminal.wait_for_text("ready> ")
    terminal.send_text("sh -c 'echo $((6*7)); exec sleep 60'\n")
    terminal.wait_for_text("42")
    terminal.send_text("\x1a")
    terminal.wait_for_text("Stopped")
    terminal.send_text("exec sh -c 'exit 5'\n")
    assert terminal.wait_for_exit() == 5


def test_terminal_input_injection_is_denied(sandbox_fixture):
    terminal = PseudoTerminal(
        sandbox_fixture, "python3 -c 'import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b\"x\")'"
    )
    terminal.wait_for_text("Operation not permitted")
    assert terminal.wait_for_exit() == 1


@pytest.mark.parametrize("answer", ["y", "a", "n"])
def test_terminal_unlisted_host_prompts_user(sandbox_fixture, site, answer):
    sandbox_fixture.configure_sandbox(network={"allowedDomains": [f"127.0.0.1:{site.port}"]})
    terminal = PseudoTerminal(sandbox_fixture, f"curl -fsS --noproxy '' http://localhost:{site.port}/")
    terminal.wait_for_text(f"connect to localhost, port {site.port}?")
    terminal.send_text(answer + "\n")
    assert (terminal.wait_for_exit() == 0) == (answer != "n") == bool(site.requests)
    settings_path = sandbox_fixture.project / ".claude/settings.local.json"
    assert settings_path.exists() == (answer == "a")
    assert answer != "a" or json.loads(settings_path.read_text())["permissions"]["allow"] == [
        "WebFetch(domain:localhost)"
    ]


def test_unix_sockets_are_blocked_unless_allowed(sandbox_fixture):
    stream = "import socket; socket.socket(socket.AF_UNIX).connect('{outside}/stream')"
    datagram = "import socket; socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{outside}/datagram')"
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        server.bind(str(sandbox_fixture.outside / "stream"))
        server.listen()
        receiver.bind(str(sandbox_fixture.outside / "datagram"))
        for code in (stream, datagram):
            assert "not permitted" in sandbox_fixture.assert_fails(f'python3 -c "{code}"')
        sandbox_fixture.assert_succeeds("python3 -c 'import asyncio; asyncio.run(asyncio.sleep(0))'")
        sandbox_fixture.configure_sandbox(network={"allowAllUnixSockets": True})
        sandbox_fixture.assert_succeeds(f'python3 -c "{stream}; {datagram}"')


def assert_refused(sandbox_fixture, **options):
    result = sandbox_fixture.execute(*SAYSO, "sandbox", "--", "/bin/touch", "ran", **options)
    assert result.returncode == 125 and not (sandbox_fixture.project / "ran").exists()
    return result.stderr


def test_cli_with_bubblewrap_only_in_project_refuses(sandbox_fixture):
    sandbox_fixture.write({"bin/bwrap": "#!/bin/sh\n: > ran\n"})
    (sandbox_fixture.project / "bin/bwrap").chmod(0o755)
    assert "apt install bubblewrap" in assert_refused(sandbox_fixture, env={"PATH": "{project}/bin"})


def test_cli_on_bubblewrap_failure_refuses(sandbox_fixture):
    sandbox_fixture.write(
        {"{outside}/bwrap": "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2; exit 1\n"}
    )
    (sandbox_fixture.outside / "bwrap").chmod(0o755)
    assert "user namespaces" in assert_refused(sandbox_fixture, env={"PATH": "{outside}"})
    assert sandbox_fixture.list_files() == []


@pytest.mark.parametrize(
    "text",
    [
        '{"permissions": ',
        '{"sandbox": true}',
        '{"sandbox": {"filesystem": {"denyRead": [7]}}}',
        '{"sandbox": {"credentials": {"files": [{"file": "x"}]}}}',
        '{"sandbox": {"network": {"deniedDomains": ["a.test b.test"]}}}',
    ],
)
def test_cli_with_invalid_restriction_refuses(sandbox_fixture, text):
    sandbox_fixture.write({".claude/settings.json": text})
    assert ".claude/settings.json" in assert_refused(sandbox_fixture)


def test_explain_prints_plan_without_running_command(sandbox_fixture):
    sandbox_fixture.configure_sandbox({"deny": ["Read(.env)"], "allow": ["WebFetch(domain:docs.example.com)"]})
    sandbox_fixture.write({".env": ""})
    text = sandbox_fixture.execute(
        *SAYSO, "sandbox", "--explain", "--", "touch", "ran", env={"GH_TOKEN": "s3cret"}
    ).stdout
    assert all(expected in text for expected in ("Writable", "Read(.env)", "docs.example.com", "GH_TOKEN"))
    assert "s3cret" not in text and sandbox_fixture.list_files() == [".env"]
    description = json.loads(sandbox_fixture.execute(*SAYSO, "sandbox", "--explain", "--json").stdout)
    assert str(sandbox_fixture.project / ".env") in [row["path"] for row in description["paths"]["hidden"]]


def test_cli_without_flags_imports_no_slow_library(sandbox_fixture):
    result = sandbox_fixture.execute(SAYSO[0], "-X", "importtime", *SAYSO[1:], "sandbox", "--", "true")
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "sayso.sandbox" in imported_modules and imported_modules.isdisjoint(
        {"typer", "rich", "dataclasses", "asyncio"}
    )
