"""Measures the policy tools. No command is run.

    python benchmarks/policy_tools.py speed
    python benchmarks/policy_tools.py agreement [--pairs N]
    python benchmarks/policy_tools.py replay [--calls N]
    python benchmarks/policy_tools.py files SETTINGS.jsonl [--traffic TRAFFIC.jsonl]

SETTINGS.jsonl has rows of `path` and `text`; TRAFFIC.jsonl has rows of `tool` and `input`.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import product
from pathlib import Path

from commands import generate_commands, generate_permissions

from sayso.analysis import policies
from sayso.analysis.call_syntax import ShortCall
from sayso.analysis.diffing.comparison import compare_policies
from sayso.analysis.linting.linter import lint_settings
from sayso.analysis.tidy import tidy_settings

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support.policies import (
    KINDS,
    MODES,
    build_policy,
    find_widening_by_brute_force,
    generate_policy_pair,
    is_looser,
)

CALLS_PER_SESSION = 2000


def run_sayso(project, *args):
    """Return the exit code, output, CPU seconds and wall seconds."""
    before, start_time = os.times(), time.perf_counter()
    result = subprocess.run([sys.executable, "-m", "sayso", *args], cwd=project, capture_output=True, text=True)
    after = os.times()
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return result.returncode, result.stdout, cpu_seconds, time.perf_counter() - start_time


def measure_speed(project, _):
    print("rules  command                              exit  CPU s")
    for count in (10, 1000, 10_000):
        rules = generate_permissions(count)
        narrowed = [rule.replace(" *)", " --quick *)").replace("/**", "/lib/**") for rule in rules["allow"]]
        variants = {
            "old": rules,
            "one-more": rules | {"allow": [*rules["allow"], "Bash(curl *)"]},
            "all-narrowed": rules | {"allow": narrowed},
            "empty": {},
        }
        for name, content in variants.items():
            (project / name).write_text(json.dumps({"permissions": content}, indent=2))
        runs = [("diff", "old", name) for name in list(variants)[1:]] + [("diff", "empty", "old")]
        for args in (*runs, ("lint", "old"), ("tidy", "old")):
            exit_code, _, cpu_seconds, _ = run_sayso(project, *args)
            print(f"{count:6} {' '.join(args):36} {exit_code:4} {cpu_seconds:6.2f}")


def measure_agreement(project, options):
    counts = Counter()
    for kind in KINDS:
        for seed in range(options.pairs // len(KINDS)):
            old, new = (build_policy(project, **rules) for rules in generate_policy_pair(random.Random(seed), kind))
            comparison = compare_policies(old, new)
            if comparison.widenings:
                witnesses = [change.witness for change in comparison.widenings]
                validation = (
                    "confirmed"
                    if all(is_looser(old, new, witness.call, witness.mode) for witness in witnesses)
                    else "WRONG"
                )
            else:
                validation = (
                    "brute force finds a widening"
                    if find_widening_by_brute_force(old, new, kind)
                    else "brute force finds none"
                )
            counts[comparison.outcome, validation] += 1
    for (outcome, validation), count in sorted(counts.items()):
        print(f"{count:6}  {outcome}: {validation}")


def measure_replay(project, options):
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text(json.dumps({"permissions": generate_permissions(100)}))
    directory = project.parent / "transcripts"
    directory.mkdir()
    for session in range(options.calls // CALLS_PER_SESSION):
        with open(directory / f"{session}.jsonl", "w") as file:
            # Half are shell commands, as in real sessions. No two file calls are equal.
            for number, command in enumerate(generate_commands(CALLS_PER_SESSION // 2, session)):
                for call in (
                    ShortCall.from_subject("Bash", command),
                    ShortCall.from_subject(("Read", "Edit")[number % 2], f"a{session}/{number}.ts"),
                ):
                    block = {"type": "tool_use", "name": call.tool, "input": call.input}
                    print(
                        json.dumps({"type": "assistant", "cwd": str(project), "message": {"content": [block]}}),
                        file=file,
                    )
    _, output, cpu_seconds, wall_seconds = run_sayso(project, "replay", str(directory), "--json")
    calls = json.loads(output)["calls"]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{calls:,} calls in six modes: {wall_seconds:.0f} s, {calls / wall_seconds:,.0f} per second")
    print(f"{cpu_seconds:.0f} s of CPU, {calls / cpu_seconds:,.0f} per CPU second; peak {peak:.0f} MB")


def measure_files(project, options):
    traffic = _read_rows(options.traffic, project) if options.traffic else []
    calls = list(
        {json.dumps(call): call for call in (ShortCall(row["tool"], row["input"]) for row in traffic)}.values()
    )
    kinds, totals = Counter(), Counter()
    for row in _read_rows(options.settings, project):
        layer = policies.infer_layer(row["path"])
        old = policies.load_single_file(row["text"].removeprefix("\ufeff"), row["path"], project, layer)
        kinds.update(diagnostic.kind for diagnostic in lint_settings(old.settings))
        totals.update({"files": 1, "rules": len(old.settings.rules)})
        for result in tidy_settings(old.settings):
            new = policies.load_single_file(result.text, row["path"], project, layer)
            totals.update({"tidied": 1, "dropped": len(result.dropped), compare_policies(old, new).outcome: 1})
            totals["left for a second tidy"] += len(tidy_settings(new.settings))
            for call, mode in product(calls, MODES):
                old_verdict, new_verdict = (policy.gate.preview(*call, mode=mode).verdict for policy in (old, new))
                totals["verdicts compared"] += 1
                if old_verdict != new_verdict:
                    totals[f"{old_verdict} became {new_verdict}"] += 1
    print("findings:", dict(kinds.most_common()))
    print("tidy:", dict(totals))


def _read_rows(path, project):
    text = Path(path).read_text(encoding="utf-8").replace("{project}", str(project))
    return [json.loads(line) for line in text.replace("{home}", os.environ["HOME"]).split("\n") if line]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    jobs = {
        job.__name__.removeprefix("measure_"): job
        for job in (measure_speed, measure_agreement, measure_replay, measure_files)
    }
    parser.add_argument("job", choices=jobs, nargs="?", default="speed")
    parser.add_argument("settings", nargs="?")
    parser.add_argument("--traffic")
    parser.add_argument("--pairs", type=int, default=2000)
    parser.add_argument("--calls", type=int, default=1_000_000)
    options = parser.parse_args()
    if options.job == "files" and not options.settings:
        parser.error("the `files` job needs a settings file")
    with tempfile.TemporaryDirectory() as temporary_directory:
        project, home = (Path(temporary_directory).resolve() / name for name in ("project", "home"))
        project.mkdir()
        home.mkdir()
        os.environ["HOME"] = str(home)
        jobs[options.job](project, options)


if __name__ == "__main__":
    main()
