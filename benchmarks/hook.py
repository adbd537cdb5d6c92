"""The installed hook as a whole process, against `python -c pass`, with session state and the audit log on.

    python benchmarks/hook.py [--runs N] [--session CALLS] [TRAFFIC.jsonl]

The processes run interleaved on the same commands, in temporary homes, and the figures are medians.
On a busy machine, use the ratios of CPU time. Peers are included if installed:

    python -m venv .tools/peers/nah && .tools/peers/nah/bin/pip install 'nah==0.11.*'
    python -m venv .tools/peers/agentperm && .tools/peers/agentperm/bin/pip install agentperm
    npm install --prefix .tools/peers --ignore-scripts cc-safety-net
"""

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import commands

from sayso import Gate, Mode, hosts
from sayso.hosts.installation import config_files
from sayso.hosts.responses import handle_claude_payload
from sayso.locations import Locations

PEER_DIRECTORY = Path(__file__).resolve().parents[1] / ".tools/peers"
PEERS = {
    "nah": ("nah/bin/nah", "_claude-hook"),
    "agentperm": ("agentperm/bin/agentperm", "check", "--agent", "claude", "--event", "PreToolUse"),
    "cc-safety-net": ("node_modules/.bin/cc-safety-net", "hook", "--coding-cli"),
}
# A child's peak memory is at least its parent's, so it is measured from a small parent.
PEAK_MEMORY_SCRIPT = (
    "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)"
)
BARE_LABEL, REFERENCE_LABEL = "python -c pass", "Claude Code, Manual, 10 rules"


@dataclass
class HookProcess:
    argv: list[str]
    root: Path
    host: str = "claude"
    event: dict = field(default_factory=dict)
    times: list[float] = field(default_factory=list)
    cpu_times: list[float] = field(default_factory=list)

    def send_command(self, command, number, prefix=()):
        project = self.root / "project"
        env = {"PATH": os.environ["PATH"], "HOME": str(self.root / "home"), "CLAUDE_PROJECT_DIR": str(project)}
        data = json.dumps(build_payload(self.host, command, project, number) | self.event).encode()
        start_time = time.perf_counter()
        result = subprocess.run([*prefix, *self.argv], input=data, capture_output=True, cwd=project, env=env)
        duration = time.perf_counter() - start_time
        if result.returncode or b"sayso could not" in result.stdout:
            sys.exit(f"{self.argv} failed on {command!r}: {result.stdout + result.stderr}")
        return duration, result.stdout

    def measure_peak_megabytes(self, texts):
        outputs = (
            self.send_command(text, 0, [sys.executable, "-I", "-S", "-c", PEAK_MEMORY_SCRIPT])[1] for text in texts
        )
        peak = max(int(output.replace(b"}", b"} ").split()[-1]) for output in outputs)
        return peak / (2**20 if sys.platform == "darwin" else 2**10)


def build_payload(host, command, project, number):
    session = {"copilot": "sessionId", "cursor": "conversation_id", "opencode": "sessionID"}.get(host, "session_id")
    ids = {session: "bench"} | ({"tool_use_id": f"call{number}"} if host in ("claude", "codex") else {})
    return hosts.load_host(host).build_sample_payload(command, str(project)) | ids


def create_project(root, rule_count):
    (root / "home/.claude").mkdir(parents=True)
    (root / "home/.claude/settings.json").write_text(
        json.dumps({"permissions": commands.generate_permissions(rule_count)}, indent=2)
    )
    subprocess.run(["git", "init", "-q", root / "project"], check=True)
    return root


def install_process(root, name="claude", mode=None, rule_count=10, **fields):
    """Return the process that the host would start, read back from its configuration."""
    host = hosts.load_host(name)
    path = host.get_config_files(Locations(create_project(root, rule_count) / "home"), str(root / "project"))["user"]
    config_files.install_hook(host, path, config_files.build_hook_command(host, mode=mode))
    return HookProcess(
        config_files.get_handler_argv(next(iter(config_files.read_installed_handlers(path).values()))),
        root,
        name,
        **fields,
    )


def populate_session(process, call_count, mode):
    """Record `call_count` calls with their results, and one prompt for every ten."""
    project = process.root / "project"
    gate = Gate(project, home=process.root / "home", session_id="bench")
    for number, text in enumerate(commands.generate_commands(call_count, seed=3)):
        call_payload = build_payload("claude", text, project, -number)
        if number % 10 == 0:
            prompt = (
                f"Now fix case {number} in src/{commands.NAMES[number % 13]}, and don't touch docs/page{number}.md."
            )
            handle_claude_payload(call_payload | {"hook_event_name": "UserPromptSubmit", "prompt": prompt}, gate, mode)
        handle_claude_payload(call_payload, gate, mode)
        handle_claude_payload(
            call_payload | {"hook_event_name": "PostToolUse", "tool_response": f"ok {text}"}, gate, mode
        )
    return process


def create_processes(temporary_directory, call_count):
    roots = (temporary_directory / str(number) for number in range(100))
    processes = {BARE_LABEL: HookProcess([sys.executable, "-c", "pass"], create_project(next(roots), 10))}
    for label, mode in (("Manual", None), ("auto", Mode.AUTO)):
        for rule_count in (10, 1_000, 10_000):
            processes[f"Claude Code, {label}, {rule_count:,} rules"] = install_process(
                next(roots), mode=mode, rule_count=rule_count
            )
        long_session = populate_session(install_process(next(roots), mode=mode), call_count, mode)
        processes[f"Claude Code, {label}, 10 rules, after {call_count:,} calls"] = long_session
    events = {
        "a result": {"hook_event_name": "PostToolUse", "tool_response": {"stdout": "a line of output\n" * 100}},
        "a prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "Fix the failing test, but don't push."},
    }
    for label, event in events.items():
        processes[f"Claude Code, auto, recording {label}"] = install_process(next(roots), mode=Mode.AUTO, event=event)
    for name in hosts.HOST_NAMES[1:]:
        processes[f"{hosts.load_host(name).title}, Manual, 10 rules"] = install_process(next(roots), name)
    for name, (program, *args) in PEERS.items():
        if (PEER_DIRECTORY / program).exists():
            processes[name] = HookProcess([str(PEER_DIRECTORY / program), *args], create_project(next(roots), 10))
    return processes


def get_child_cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def get_median_ratio(process, other, attribute):
    """The first run is excluded, because it starts the session."""
    return statistics.median(getattr(process, attribute)[1:]) / statistics.median(getattr(other, attribute)[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("traffic", nargs="?", type=Path, help="JSON Lines of `tool` and `input`, to take commands from")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--session", type=int, default=5000, help="the number of calls in a long session")
    options = parser.parse_args()
    rng = random.Random(1)
    with tempfile.TemporaryDirectory() as temporary_directory:
        processes = create_processes(Path(temporary_directory).resolve(), options.session)
        texts = (
            commands.read_recorded_commands(options.traffic, ".", "~")
            if options.traffic
            else commands.generate_commands(options.runs)
        )
        texts = rng.sample(texts, min(options.runs, len(texts)))
        for text in texts:  # so that no run pays for compiling a module
            processes["Claude Code, auto, 10 rules"].send_command(text, 0)
        for number, text in enumerate(["ls", *texts]):
            for process in rng.sample(list(processes.values()), len(processes)):
                previous_cpu_seconds = get_child_cpu_seconds()
                process.times.append(process.send_command(text, number)[0] * 1000)
                process.cpu_times.append(get_child_cpu_seconds() - previous_cpu_seconds)
        print(f"{f'{len(texts)} commands':50}   median      p90  x bare x first   (processor time)  peak memory")
        for name, process in processes.items():
            times = process.times[1:]
            wall_ratios, cpu_ratios = (
                " ".join(
                    f"{get_median_ratio(process, processes[other], attribute):7.2f}"
                    for other in (BARE_LABEL, REFERENCE_LABEL)
                )
                for attribute in ("times", "cpu_times")
            )
            spread = f"{statistics.median(times):5.1f} ms {statistics.quantiles(times, n=10)[-1]:5.1f} ms"
            print(
                f"{name:50} {spread} {wall_ratios}  {cpu_ratios} {process.measure_peak_megabytes(texts[:8]):11.1f} MB"
            )


if __name__ == "__main__":
    main()
