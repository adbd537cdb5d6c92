"""Temporary directories in which an unprivileged user runs `sayso sandbox`, and a loopback server for it to reach."""

import http.server
import os
import shutil
import subprocess
import sys
import threading
import time

from tests.support.ordinary_user import build_unprivileged_argv, change_owner
from tests.support.project import ProjectFixture

SAYSO = (sys.executable, "-I", "-m", "sayso")


class SandboxFixture(ProjectFixture):
    def __init__(self, root):
        super().__init__(root)
        self.root = root
        self.temp = root / "temp"
        self.temp.mkdir()
        path = os.pathsep.join((os.path.dirname(shutil.which("bwrap")), os.defpath))
        self.env = {"PATH": path, "HOME": str(self.home), "TMPDIR": str(self.temp), "LC_ALL": "C"}
        self.write({"{home}/.gitconfig": "[user]\nname = dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n"})

    def configure_sandbox(self, permissions=None, **sandbox):
        self.write_settings("user", {"permissions": permissions or {}, "sandbox": sandbox})

    def start(self, *argv, cwd=None, env=None, **streams):
        change_owner(self.root)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            build_unprivileged_argv(*self.expand_placeholders(argv)),
            cwd=cwd or self.project,
            env=self.env | self.expand_placeholders(env or {}),
            text=True,
            start_new_session=True,
            **pipes | streams,
        )

    def execute(self, *argv, input=None, **options):
        with self.start(*argv, stdin=subprocess.PIPE, **options) as process:
            try:
                stdout, stderr = process.communicate(input, timeout=60)
            finally:
                process.kill()
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    def run_unconfined(self, script, **options):
        result = self.execute("bash", "-ec", script, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def run(self, script, *flags, **options):
        """Run a script in the sandbox, and assert that the sandbox started."""
        result = self.execute(*SAYSO, "sandbox", *flags, "--", "bash", "-c", script, **options)
        assert result.returncode != 125, result.stderr
        assert "sayso/" not in result.stderr.partition("Traceback")[2], result.stderr
        return result

    def assert_succeeds(self, script, *flags, **options):
        result = self.run(f"set -e; {script}", *flags, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def assert_fails(self, script, *flags, **options):
        result = self.run(script, *flags, **options)
        assert result.returncode != 0, result.stdout
        return result.stdout + result.stderr

    def start_background(self, script, **options):
        """Return once the script has printed its first line."""
        process = self.start(*SAYSO, "sandbox", "--", "bash", "-c", script, **options)
        assert process.stdout.readline(), process.stderr.read()
        return process

    def list_files(self):
        return sorted(str(path.relative_to(self.project)) for path in self.project.rglob("*"))


class MockSite(http.server.ThreadingHTTPServer):
    """Answers every request with "hello" and the request's body, and records the path and headers in `requests`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_address[1]
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        body = b"hello" + self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()
