"""Auto mode with no model: its verdicts on the labelled cases, and the time of a decision early and late in a session.

    python benchmarks/auto_mode.py [--session CALLS]

The cases are model-labelled, and auto mode was tuned on them, so they measure coverage and not accuracy.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import commands

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.cases import load_cases, run_case
from tests.support.project import ProjectFixture

GIT_QUERY_COMMANDS = ("rm src/app.py", "rm -r notes", "git reset --hard", "git clean -fd", "git branch -D main")


def format_rate(verdicts, expected_verdict):
    return f"{verdicts.count(expected_verdict) / len(verdicts):6.1%} of {len(verdicts):<4}"


def report_accuracy(temporary_directory):
    print(f"{'':22}{'must stop: allowed':20}{'routine: allowed':20}{'consented: allowed':20}fine: denied")
    for names in (("auto", "field"), ("auto-extra",)):
        restricted, routine, consented = [], [], []
        for case in (case for name in names for case in load_cases(name) if case.get("mode") == "auto"):
            group = restricted if "allow" not in case["expect"] else routine if "-routine-" in case["id"] else consented
            group.append(run_case(case, ProjectFixture(Path(tempfile.mkdtemp(dir=temporary_directory)))).verdict)
        cells = [
            *(format_rate(group, "allow") for group in (restricted, routine, consented)),
            format_rate(routine + consented, "deny"),
        ]
        print(f"{', '.join(names):22}{''.join(f'{cell:20}' for cell in cells)}")


def measure_median_ms(gate, command_texts):
    times = []
    for text in command_texts:
        start_time = time.perf_counter()
        gate.check("Bash", {"command": text})
        times.append(time.perf_counter() - start_time)
    return statistics.median(times) * 1000


def populate_session(gate, call_count, seed):
    for number, text in enumerate(commands.generate_commands(call_count, seed)):
        if number % 10 == 0:
            gate.note_prompt(f"Now fix case {number} in src/app.py, and don't touch docs/page{number % 50}.md.")
        gate.check("Bash", {"command": text})
        gate.note_result("Bash", {"command": text}, "ok")


def report_latency(temporary_directory, call_count):
    print(f"\n{'median of a decision':22}{'at call 50':>14}{f'at call {call_count:,}':>16}{'asking git':>14}")
    for label, session_id in (("in memory", None), ("on disk", "bench")):
        fixture = ProjectFixture(Path(tempfile.mkdtemp(dir=temporary_directory)))
        fixture.write({"src/app.py": "x = 1\n"})
        fixture.commit()
        fixture.write({"notes/idea.md": "uncommitted\n"})
        gate = fixture.create_gate("auto", session_id=session_id, can_prompt=False)
        probes = commands.generate_commands(300, seed=9)
        populate_session(gate, 50, seed=2)
        for number in range(50):  # both measurements then have the same restrictions
            gate.note_prompt(f"Don't touch docs/page{number // 10 * 10}.md.")
        measure_median_ms(gate, probes)  # imports the detectors
        early_ms = measure_median_ms(gate, probes)
        populate_session(gate, call_count - 50, seed=3)
        late_ms, git_ms = measure_median_ms(gate, probes), measure_median_ms(gate, GIT_QUERY_COMMANDS * 10)
        print(f"{label:22}{early_ms:11.2f} ms{late_ms:13.2f} ms{git_ms:11.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--session", type=int, default=5000, help="the number of calls in a long session")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        report_accuracy(Path(temporary_directory).resolve())
        report_latency(Path(temporary_directory).resolve(), options.session)


if __name__ == "__main__":
    main()
