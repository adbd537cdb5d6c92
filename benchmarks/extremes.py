"""The slowest decision, over all modes, on input at and past the limits, under a 512 MB cap."""

import resource
import tempfile
import time
from pathlib import Path

from sayso import Gate, Mode

MB = 1_000_000
INPUTS = {
    "1 MB word": "rm " + "a" * MB,
    "1 MB word, quoted and globbed": "rm '" + "a/" * (MB // 2) + "'*",
    "1 MB of brackets": "rm " + "[" * MB + "]",
    "1 MB of option letters": "rm -" + "x" * MB,
    "1 MB heredoc": "cat > a <<EOF\n" + "some text\n" * (MB // 10) + "EOF\nrm a",
    "1 MB of inline Python": "python3 - <<'EOF'\n" + "print('a/b.c')\n" * (MB // 15) + "EOF\nrm a",
    "1 MB commit message": "git commit -m '" + "a token=x " * (MB // 10) + "'; rm a",
    "500,000 words": "rm" + " a" * 500_000,
    "19,000 files": "rm " + " ".join(f"f{number}" for number in range(19_000)),
    "5,000 copied files": "cp " + " ".join(f"f{number}" for number in range(5000)) + " d/; rm a",
    "3,900 commands": "".join(f"touch f{number}; x{number}=1; " for number in range(1950)) + "rm a",
    "1,000-deep $(": "echo " + "$(" * 1000 + "rm a" + ")" * 1000,
    "1,000-deep (": "( " * 1000 + "rm a" + " )" * 1000,
    "1,000-deep ${": "echo " + "${a:-" * 1000 + "$(rm a)" + "}" * 1000,
    "5,000-stage pipeline": "cat | " * 5000 + "rm a",
    "3,900-stage pipeline": "cat | " * 3900 + "rm a",
    "forty {a,b}": "rm " + "{a,b}" * 40,
    "1,000 globs of the whole disk": "cat " + "/*/*/* /**/x " * 500 + "; rm a",
    "nested loops": "for i in {1..30}; do " * 20 + "rm a; " + "done; " * 20,
    "lone surrogate": "rm \ud800",
    "NUL": "rm a\0",
    "unclosed quote": "rm 'a",
}


def main():
    resource.setrlimit(resource.RLIMIT_AS, (512 * 2**20, 512 * 2**20))
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory)
        (root / "project").mkdir()
        for name, command in INPUTS.items():
            measurements = []
            for mode in Mode:
                rules = ["Bash(rm *)", "Read(.env)", "Edit(locked/**)", "Bash(curl * | sh)"]
                gate = Gate(root / "project", mode, home=root, managed_dir=root / "managed", disallowed_tools=rules)
                start_time = time.perf_counter()
                verdict = gate.check("Bash", {"command": command}).verdict
                measurements.append((time.perf_counter() - start_time, mode, verdict))
            seconds, mode, _ = max(measurements)
            verdicts = "/".join(sorted({verdict for _, _, verdict in measurements}))
            print(f"{name:32} {seconds * 1000:6.0f} ms ({mode})  {verdicts}")


if __name__ == "__main__":
    main()
