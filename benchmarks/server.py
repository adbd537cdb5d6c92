"""`sayso serve` over keep-alive HTTP on the loopback interface: the time of a decision, and many sessions at once.

python benchmarks/server.py [SECONDS]
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import commands

SESSION_COUNT = 50
WARM_UP_COUNT = 200
MEASURED_COUNT = 2000


class Client:
    def __init__(self, port, token):
        self.connection = HTTPConnection("127.0.0.1", port)
        self.headers = {"Authorization": f"Bearer {token}"}

    def post_json(self, path, **fields):
        self.connection.request("POST", path, json.dumps(fields).encode(), self.headers)
        response = self.connection.getresponse()
        body = json.loads(response.read())
        if response.status != 200:
            raise RuntimeError(body)
        return body

    def check_command(self, command, **fields):
        return self.post_json("/v1/check", tool="Bash", input={"command": command}, **fields)["verdict"]


@contextmanager
def start_server(rules):
    """Yield the process of a server, its temporary project, and a client factory."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        home, project = Path(temporary_directory).resolve() / "home", Path(temporary_directory).resolve() / "project"
        (home / ".claude").mkdir(parents=True)
        (home / ".claude/settings.json").write_text(json.dumps({"permissions": commands.generate_permissions(rules)}))
        subprocess.run(["git", "init", "-q", project], check=True)
        argv = [sys.executable, "-m", "sayso", "serve", "--port", "0"]
        env = {"HOME": str(home), "PATH": os.environ["PATH"]}
        with subprocess.Popen(argv, cwd=project, env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                port = int(server.stdout.readline().rpartition(":")[2])
                token = (home / ".local/state/sayso/server-token").read_text().strip()
                yield server, project, lambda: Client(port, token)
            finally:
                server.terminate()


def measure_latency(rules):
    with start_server(rules) as (_, project, connect):
        client = connect()
        hook = {"hook_event_name": "PreToolUse", "session_id": "hook", "cwd": str(project), "tool_name": "Bash"}
        interfaces = {
            "API, Manual": lambda text: client.check_command(text, session="manual"),
            "API, auto": lambda text: client.check_command(text, session="auto", mode="auto"),
            "Claude Code hook": lambda text: client.post_json("/hooks/claude", tool_input={"command": text}, **hook),
        }
        for seed, (name, decide_command) in enumerate(interfaces.items()):
            times = []
            for text in commands.generate_commands(WARM_UP_COUNT + MEASURED_COUNT, seed):
                start_time = time.perf_counter()
                decide_command(text)
                times.append((time.perf_counter() - start_time) * 1000)
            percentiles = statistics.quantiles(times[WARM_UP_COUNT:], n=100)
            print(f"{name:17} {rules:6,} rules  median {percentiles[49]:5.2f} ms  p99 {percentiles[98]:5.2f} ms")


def run_session(client, number, deadline):
    """Each session restricts a different file. Return the counts of requests, errors and wrong verdicts."""
    session = {"session": f"s{number}", "mode": "auto"}
    client.post_json("/v1/prompt", text=f"Fix the bug, but don't touch notes{number}.md.", **session)
    request_count = error_count = mismatch_count = 0
    for turn, text in enumerate(itertools.cycle(commands.generate_commands(1000, number))):
        if time.monotonic() > deadline:
            break
        try:
            client.check_command(text, **session)
            client.post_json("/v1/result", tool="Bash", input={"command": text}, output="ok", approved=True, **session)
            mismatch_count += client.check_command(f"echo x > notes{number}.md", **session) == "allow"
            other = (number + 1 + turn % (SESSION_COUNT - 1)) % SESSION_COUNT
            mismatch_count += client.check_command(f"echo x > notes{other}.md", **session) != "allow"
        except OSError, RuntimeError:
            error_count += 1
        request_count += 4
    return request_count, error_count, mismatch_count


def get_resident_megabytes(process):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])) / 1024


def measure_concurrency(seconds):
    with start_server(10) as (server, _, connect), ThreadPoolExecutor(SESSION_COUNT) as threads:
        deadline = time.monotonic() + seconds
        sessions = [threads.submit(run_session, connect(), number, deadline) for number in range(SESSION_COUNT)]
        memory = []
        for _ in range(6):
            time.sleep(seconds / 6)
            memory.append(f"{get_resident_megabytes(server):.1f}")
        request_count, error_count, mismatch_count = map(
            sum, zip(*(session.result() for session in sessions), strict=True)
        )
    print(f"{request_count:,} requests, {error_count} errors, {mismatch_count} wrong verdicts")
    print(f"{SESSION_COUNT} sessions; resident memory every {seconds / 6:g} s: {', '.join(memory)} MB")
    return error_count + mismatch_count


if __name__ == "__main__":
    for count in (10, 10_000):
        measure_latency(count)
    sys.exit(bool(measure_concurrency(float(sys.argv[1]) if sys.argv[1:] else 60)))
