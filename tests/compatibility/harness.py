"""An isolated installation, driven only through public names, the command line and files."""

import contextlib
import http.server
import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import sayso

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"
LAUNCHER_PATH = Path(sayso.__file__).parent / "hosts" / "launch.py"
COMMAND_PREFIX = (sys.executable, "-m", "sayso")
TIMEOUT_SECONDS = 60
HOSTS = ("claude", "codex", "gemini", "copilot", "cursor", "opencode")
SETTINGS = {
    "permissions": {
        "allow": ["Bash(npm test *)", "Bash(frob *)", "Bash(make *)"],
        "ask": ["Bash(git tag *)"],
        "deny": ["Read(.env)", "Bash(shred *)"],
    }
}
ENUMERATED_KEYS = re.compile(
    "verdict|basis|ground|kind|act|origin|severity|outcome|mode|list|layer|old|new|expected|format|v|version|level"
    "|ruleId|host|tool|answer|status|exit_status|permission|permissionDecision|decision|behavior|hookEventName"
    r"|default_mode|scope|stacks|disabled_modes|type|event_name|matcher|onFailure|sayso\.(verdict|basis|ground|mode|answer)"
)
VARIABLE_KEY = re.compile(r"/.*|\d{4}-\d\d-\d\d")


def is_enumerated(key, value):
    """`source` is an enumerated value for a restriction, but a file path for a rule."""
    return bool(ENUMERATED_KEYS.fullmatch(key)) or (key == "source" and str(value).isalpha())


def describe_structure(value, path="$", key=""):
    """Return one line per JSON path: the value for a boolean or an enumerated key, otherwise the type."""
    if isinstance(value, dict):
        children = [(f"{path}.{'*' if VARIABLE_KEY.fullmatch(name) else name}", name, value[name]) for name in value]
    elif isinstance(value, list):
        children = [(f"{path}[]", key, element) for element in value]
    elif value is None or isinstance(value, bool) or is_enumerated(key, value):
        return {f"{path} = {json.dumps(value)}"}
    else:
        return {f"{path}: {'string' if isinstance(value, str) else 'number'}"}
    lines = {line for child_path, name, child in children for line in describe_structure(child, child_path, name)}
    return lines | ({f"{path}: {'object' if isinstance(value, dict) else 'array'}"} if path != "$" else set())


def load_fixture(name):
    return json.loads((FIXTURE_DIRECTORY / f"{name}.json").read_text())


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


class Installation:
    """A home directory and a git project under `root`."""

    def __init__(self, root):
        self.root = Path(root).resolve()
        self.home, self.project = self.root / "home", self.root / "project"
        self.state = self.home / ".local/state/sayso"
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8", "COLUMNS": "200"}
        self.placeholders = {"{launcher}": str(LAUNCHER_PATH), "{python}": sys.executable, "{root}": str(self.root)}
        self.write_file(self.home / ".claude/settings.json", SETTINGS)
        self.write_file("README.md", "Example\n")
        self.run_git("init -q -b main")
        self.run_git("remote add origin https://example.com/project.git")
        self.run_git("add -A")
        self.run_git("-c user.name=dev -c user.email=dev@example.com commit -q -m initial")

    def run_git(self, arguments):
        subprocess.run(["git", *arguments.split()], cwd=self.project, env=self.environment, check=True)

    def write_file(self, path, content):
        """Write text, or any other value as JSON. A relative `path` is resolved against the project."""
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))

    def insert_placeholders(self, text):
        for placeholder, path in self.placeholders.items():
            text = text.replace(path, placeholder)
        return text

    def expand_placeholders(self, text):
        for placeholder, path in self.placeholders.items():
            text = text.replace(placeholder, path)
        return text

    def restore_files(self, files):
        for name, text in files.items():
            self.write_file(self.home / name, self.expand_placeholders(text))
            (self.home / name).chmod(0o600)

    def run_process(self, argv, stdin=""):
        options = {"capture_output": True, "text": True, "timeout": TIMEOUT_SECONDS}
        return subprocess.run(argv, input=stdin, cwd=self.project, env=self.environment, **options)

    def run_command(self, *arguments):
        return self.run_process([*COMMAND_PREFIX, *arguments])

    def run_json_command(self, *arguments):
        process = self.run_command(*arguments)
        assert process.stdout, process.stderr
        return {"exit_status": process.returncode, "output": json.loads(process.stdout)}

    def run_hook(self, host, payload, *options):
        process = self.run_process([sys.executable, "-I", "-S", LAUNCHER_PATH, host, *options], json.dumps(payload))
        return {"exit_status": process.returncode, "output": json.loads(process.stdout or "null")}

    def build_payload(self, host, command, cwd=None):
        """Return the payload that `host` sends before it runs the shell command `command`."""
        cwd, tool_input = cwd or str(self.project), {"command": command}
        common = {"session_id": "example", "cwd": cwd, "tool_input": tool_input}
        return {
            "claude": common | {"hook_event_name": "PreToolUse", "tool_name": "Bash", "permission_mode": "default"},
            "codex": common | {"hook_event_name": "PreToolUse", "tool_name": "Bash"},
            "gemini": common | {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"},
            "copilot": {"sessionId": "example", "cwd": cwd, "toolName": "bash", "toolArgs": tool_input},
            "cursor": {"hook_event_name": "beforeShellExecution", "workspace_roots": [cwd], "command": command},
            "opencode": {"format": 1, "event": "tool.execute.before", "cwd": cwd, "tool": "bash", "args": tool_input},
        }[host]

    def patch_environment(self):
        return mock.patch.dict(os.environ, self.environment, clear=True)

    def create_gate(self, mode=None, **options):
        return sayso.Gate(self.project, mode, home=self.home, managed_dir=self.root / "managed", **options)

    @contextlib.contextmanager
    def start_server(self):
        """Run `sayso serve` on a free loopback port, and yield the port."""
        argv = [*COMMAND_PREFIX, "serve", "--port", "0"]
        with subprocess.Popen(
            argv, cwd=self.project, env=self.environment, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                yield int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
            finally:
                server.kill()


@contextlib.contextmanager
def start_mock_server(content_type="application/x-protobuf", responses=()):
    """Answer POST requests on loopback with `responses` in order. Yield the URL and the list of request bodies."""
    request_bodies, remaining_responses = [], iter(responses)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            request_bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            body = next(remaining_responses, "").encode()
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            """Suppress the access log."""

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", request_bodies
        finally:
            server.shutdown()
