"""The duration of common commands as whole processes, with 100 and 1,000 rules."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import commands

RUN_COUNT = 15
COMMANDS = {
    "--help": ["--help"],
    "check, allowed": ["check", "git status && npm test"],
    "check, asked": ["check", "cargo build --release"],
    "check, denied": ["check", "git -C . push -uf"],
    "check --mode auto": ["check", "--mode", "auto", "--prompt", "Fix the test", "git commit -am fix"],
    "rules": ["rules"],
    "auto-mode defaults": ["auto-mode", "defaults"],
    "doctor": ["doctor"],
}


def measure_median_ms(argv, project, home):
    times = []
    for _ in range(RUN_COUNT):
        start_time = time.perf_counter()
        result = subprocess.run(
            argv, cwd=project, env={"HOME": str(home), "PATH": "/usr/bin:/bin"}, capture_output=True
        )
        times.append(time.perf_counter() - start_time)
        assert result.stdout, result.stderr
    return statistics.median(times) * 1000


def main():
    sayso = Path(sys.executable).with_name("sayso")
    with tempfile.TemporaryDirectory() as temporary_directory:
        project, home = Path(temporary_directory, "project"), Path(temporary_directory, "home")
        subprocess.run(["git", "init", "-q", project], check=True)
        (home / ".claude").mkdir(parents=True)
        print(f"{'':22}{'100 rules':>12}{'1,000 rules':>14}")
        for name, args in COMMANDS.items():
            row = []
            for rule_count in (100, 1000):
                (home / ".claude/settings.json").write_text(
                    json.dumps({"permissions": commands.generate_permissions(rule_count)})
                )
                row.append(measure_median_ms([sayso, *args], project, home))
            print(f"{name:22}{row[0]:9.0f} ms{row[1]:11.0f} ms")


if __name__ == "__main__":
    main()
