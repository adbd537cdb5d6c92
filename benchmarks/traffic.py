"""How much of some recorded agent traffic runs unprompted, in an empty repository with no rules. No command is run.

    python benchmarks/traffic.py TRAFFIC.jsonl

Rows have `run`, `tool` and `input`, and may have `user`, `cwd` and `refused`. `{project}` and `{home}` stand for those
directories. A call that was not refused counts as run, and as approved by the user unless sayso allowed it.
"""

import itertools
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from sayso import Gate


def iter_bash_decisions(rows, root, mode):
    for _, run in itertools.groupby(rows, key=lambda row: row["run"]):
        gate = Gate(root / "project", mode, home=root / "home", managed_dir=root / "managed")
        for row in run:
            if "user" in row:
                gate.note_prompt(row["user"])
            cwd = row["cwd"] if row.get("cwd", "").startswith(gate.project) else None
            decision = gate.check(row["tool"], row["input"], cwd)
            if "refused" not in row:
                gate.note_result(row["tool"], row["input"], "", cwd, approved=decision.verdict != "allow")
            if row["tool"] == "Bash":
                yield decision


def main():
    # Not under /tmp, which auto mode treats as temporary.
    with tempfile.TemporaryDirectory(dir=Path.home()) as temporary_directory:
        root = Path(temporary_directory).resolve()
        subprocess.run(["git", "init", "-q", "-b", "main", root / "project"], check=True)
        for args in ("remote add origin https://example.com/project.git", "commit -q --allow-empty -m start"):
            identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
            subprocess.run(["git", *identity, *args.split()], cwd=root / "project", check=True)
        (root / "home").mkdir()
        text = Path(sys.argv[1]).read_text(encoding="utf-8")
        text = text.replace("{project}", str(root / "project")).replace("{home}", str(root / "home"))
        rows = [json.loads(line) for line in text.split("\n") if line]
        for mode in ("auto", "default"):
            decisions = list(iter_bash_decisions(rows, root, mode))
            counts = sorted(Counter(decision.verdict for decision in decisions).items())
            print(
                f"{mode}: {len(decisions):,} Bash calls;", ", ".join(f"{v} {n / len(decisions):.1%}" for v, n in counts)
            )
        invocations = [invocation for decision in decisions for invocation in decision.parts if invocation.argv]
        unknown_count = sum(
            any(effect.act == "unknown.program" for effect in invocation.effects) for invocation in invocations
        )
        print(f"{1 - unknown_count / len(invocations):.1%} of {len(invocations):,} invocations are known or are files")
        kinds = {
            effect.kind
            for decision in decisions
            if decision
            for invocation in decision.parts
            for effect in invocation.effects
        }
        print("Effects of the calls that Manual mode allows:", ", ".join(sorted(kinds)))


if __name__ == "__main__":
    main()
