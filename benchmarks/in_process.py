"""Decisions per second in one process, compared with nah if it is installed, on commands that never repeat.

python benchmarks/in_process.py [TRAFFIC.jsonl]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import commands

from sayso import Gate

WARM_UP_COUNT = 300
BATCH_SIZE = 200


def create_engines(root):
    def create_engine(mode, rule_count):
        settings = {"permissions": commands.generate_permissions(rule_count)} if rule_count else None
        check = Gate(root / "project", mode, managed_dir=root / "managed", settings=settings).check
        return lambda command: check("Bash", {"command": command})

    engines = {
        f"sayso, Manual, {rule_count:,} rules": create_engine("default", rule_count)
        for rule_count in (0, 10, 1_000, 10_000)
    }
    engines["sayso, auto, 10 rules"] = create_engine("auto", 10)
    try:
        from nah.bash import classify_command
    except ImportError:
        return engines
    return engines | {"nah": classify_command}


def main():
    traffic = [Path(name).resolve() for name in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory).resolve()
        subprocess.run(["git", "init", "-q", root / "project"], check=True)
        os.chdir(root / "project")
        os.environ["HOME"] = str(root / "home")
        texts = (
            commands.read_recorded_commands(traffic[0], root / "project", root / "home")
            if traffic
            else commands.generate_commands(6000)
        )
        engines = create_engines(root)
        for decide_command in engines.values():
            for text in commands.generate_commands(WARM_UP_COUNT, seed=2):
                decide_command(text)
        seconds = dict.fromkeys(engines, 0.0)
        for start in range(0, len(texts), BATCH_SIZE):  # interleaved, so that load affects all engines equally
            for name, decide_command in engines.items():
                start_time = time.perf_counter()
                for text in texts[start : start + BATCH_SIZE]:
                    decide_command(text)
                seconds[name] += time.perf_counter() - start_time
    print(f"{len(texts):,} distinct commands")
    for name, duration in seconds.items():
        ratio = f"{seconds['nah'] / duration:5.1f}x nah" if "nah" in seconds else ""
        print(f"{name:30} {len(texts) / duration:8,.0f}/s {duration / len(texts) * 1e6:6.0f} us  {ratio}")


if __name__ == "__main__":
    main()
