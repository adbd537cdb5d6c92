"""Start-up time and key latency of the two screens, on a pseudo-terminal with 1,000 rules."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

RUN_COUNT = 7
RULE_COUNT = 1000
SHIFT_TAB, END = "\x1b[Z", "\x1b[F"
# Each step is its name, the keys to send, and the text that appears when it completes.
STEPS = {
    "permissions": [
        ("ready", "", "1,000 rules"),
        ("End", END, "task999"),
        ("lint findings shown", "", "flagged"),
        ("open the filter", "/", "Filter by"),
        ("filter", "k737", "task737"),
        ("open the new rule", "\ra", "New allow"),
        ("add a rule", "Read(docs/**)\r", "Saved allow"),
        ("switch to Try", SHIFT_TAB, "A command"),
        ("six verdicts", "make task5", "Bypass permissions"),
    ],
    "chat --model local:none": [
        ("ready", "", "Type a message"),
        ("Shift+Tab, while the model library loads", SHIFT_TAB, "manual mode on"),
        ("/permissions, while it loads", "/permissions\r", "1,000 rules"),
    ],
}


@contextlib.contextmanager
def open_terminal(command, home, project):
    controller, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    environment = {"HOME": str(home), "PATH": os.defpath, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
    argv = [sys.executable, "-m", "sayso", *command.split()]
    with subprocess.Popen(argv, cwd=project, env=environment, stdin=device, stdout=device, stderr=device) as process:
        try:
            yield controller
        finally:
            process.kill()
            os.close(controller)
            os.close(device)


def wait_for_text(descriptor, text, output):
    """Append to `output` until it contains `text`, and return it."""
    while text not in re.sub(r"\x1b\[[0-9;]*m", "", output.decode(errors="replace")):
        if not select.select([descriptor], [], [], 30)[0]:
            raise SystemExit(f"{text!r} did not appear within 30 seconds")
        output += os.read(descriptor, 1 << 16)
    return output


def measure_steps(command):
    with tempfile.TemporaryDirectory() as temporary_directory:
        home, project = Path(temporary_directory, "home").resolve(), Path(temporary_directory, "project").resolve()
        (home / ".claude").mkdir(parents=True)
        project.mkdir()
        rules = ["Bash(python *)", *(f"Bash(make task{number})" for number in range(1, RULE_COUNT))]
        (home / ".claude/settings.json").write_text(json.dumps({"permissions": {"allow": rules}}, indent=2))
        (home / ".claude.json").write_text(json.dumps({"projects": {str(project): {"hasTrustDialogAccepted": True}}}))
        start_time, output = time.perf_counter(), b""
        with open_terminal(command, home, project) as descriptor:
            for _, keys, text in STEPS[command]:
                if keys:
                    start_time, output = time.perf_counter(), b""
                    os.write(descriptor, keys.encode())
                output = wait_for_text(descriptor, text, output)
                yield time.perf_counter() - start_time


def main():
    print(f"Median and worst of {RUN_COUNT} runs at 80x24, with {RULE_COUNT:,} rules. Load {os.getloadavg()[0]:.1f}.")
    for command, steps in STEPS.items():
        print(f"sayso {command}")
        runs = [list(measure_steps(command)) for _ in range(RUN_COUNT)]
        for (name, _, _), times in zip(steps, zip(*runs, strict=True), strict=True):
            print(f"  {name:42}{statistics.median(times) * 1000:6.0f} ms{max(times) * 1000:6.0f} ms")


if __name__ == "__main__":
    main()
