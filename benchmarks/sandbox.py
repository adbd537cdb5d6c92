"""What `sayso sandbox -- true` adds to a command, compared with @anthropic-ai/sandbox-runtime with the same policy.

    npm install --prefix .tools/peers @anthropic-ai/sandbox-runtime@0.0.84     # it needs socat and ripgrep
    python benchmarks/sandbox.py [--runs N]

Both start their proxy, allow one domain and hide the files that two globs match. Runs alternate, and figures are
medians less the time of `true` alone. "First" is sayso's first run in a project, with no directory index.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PEER_PATH = Path(__file__).resolve().parents[1] / ".tools/peers/node_modules/.bin/srt"
GLOBS = ("**/.env", "**/*.pem")
PROJECTS = ((100, 10), (100_000, 2_000), (100_000, 10_000))  # file and directory counts


def create_project(project: Path, file_count: int, directory_count: int) -> Path:
    """Return the deepest of the files that the globs match."""
    paths = [project / f"pkg{number % 20}/mod{number % 400}/dir{number}" for number in range(directory_count)]
    for directory in paths:
        directory.mkdir(parents=True)
        for number in range(file_count // directory_count):
            (directory / f"file{number}.py").touch()
    secrets = (project / ".env", paths[len(paths) // 2] / ".env", paths[-1] / "server.pem")
    for secret in secrets:
        secret.write_text("SECRET")
    subprocess.run(["git", "init", "-q", project], check=True)
    return secrets[-1]


def write_policies(home: Path, project: Path) -> None:
    network = {"allowedDomains": ["example.com"], "deniedDomains": []}
    settings = {"permissions": {"deny": [f"Read({glob})" for glob in GLOBS]}, "sandbox": {"network": network}}
    filesystem = {"denyRead": [f"{project}/{glob}" for glob in GLOBS], "allowWrite": ["."], "denyWrite": []}
    (home / ".claude").mkdir(parents=True)
    (home / ".claude/settings.json").write_text(json.dumps(settings))
    (home / ".srt-settings.json").write_text(json.dumps({"network": network, "filesystem": filesystem}))


def measure_overhead(root: Path, file_count: int, directory_count: int, run_count: int) -> dict[str, float]:
    home, project = root / "home", root / "project"
    secret = create_project(project, file_count, directory_count)
    write_policies(home, project)
    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    tools = {"sayso": [str(Path(sys.executable).with_name("sayso")), "sandbox", "--"]}
    tools |= {"peer": [str(PEER_PATH)]} if PEER_PATH.exists() else {}

    def measure_ms(*argv: str) -> float:
        start_time = time.perf_counter()
        subprocess.run(argv, cwd=project, env=env, stdin=subprocess.DEVNULL, check=True)
        return (time.perf_counter() - start_time) * 1000

    for name, prefix in tools.items():
        script = f"cat {secret} 2>/dev/null; echo ran"
        result = subprocess.run([*prefix, "sh", "-c", script], cwd=project, env=env, capture_output=True, text=True)
        if result.stdout != "ran\n":
            sys.exit(f"{name} did not run the command with the file hidden: {result.stdout}{result.stderr}")
    times: dict[str, list[float]] = {name: [] for name in ("bare", "first", *tools)}
    for _ in range(run_count):
        shutil.rmtree(home / ".local/state/sayso")
        times["first"].append(measure_ms(*tools["sayso"], "true"))
        times["bare"].append(measure_ms("true"))
        for name, prefix in tools.items():
            times[name].append(measure_ms(*prefix, "true"))
    bare = statistics.median(times.pop("bare"))
    return {name: statistics.median(values) - bare for name, values in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=11)
    run_count = parser.parse_args().runs
    print(
        "| Files | Directories | sayso | sayso, first | sandbox-runtime | Ratio | Ratio, first |\n" + "| --- " * 7 + "|"
    )
    for file_count, directory_count in PROJECTS:
        with tempfile.TemporaryDirectory() as root:
            overheads = measure_overhead(Path(root).resolve(), file_count, directory_count, run_count)
        sayso_value, first, peer = overheads["sayso"], overheads["first"], overheads.get("peer")
        peer_columns = (
            f"{peer:.0f} ms | {peer / sayso_value:.1f}x | {peer / first:.1f}x" if peer else "not installed | | "
        )
        print(
            f"| {file_count:,} | {directory_count:,} | {sayso_value:.0f} ms | {first:.0f} ms | {peer_columns} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
