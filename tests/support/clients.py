"""Runs real agent clients in a sandbox: no network, no real home, an empty environment and an unprivileged user."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT = 150  # seconds; a loaded machine is slow to start these

# The packages are installed without their scripts, so the native programs are taken from where npm put them.
_PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-linux-*/claude",
    "codex": ".bin/codex",
    "gemini": ".bin/gemini",
    "copilot": ".bin/copilot",
    "opencode": "opencode-linux-*/bin/opencode",
}


def find_client(name):
    """Return the client's executable. Skip the test if it or a dependency is missing."""
    import pytest

    paths = sorted((ROOT / ".tools/node_modules").glob(_PROGRAMS[name]))
    if not paths or not shutil.which("node"):
        pytest.skip(f"{name} is not installed: tests/clients/package.json goes into .tools/")
    if not shutil.which("bwrap") or subprocess.run([*_build_sandbox_argv(), "true"], capture_output=True).returncode:
        pytest.skip("bubblewrap is missing, or cannot make a sandbox here")
    return str(paths[0])


def run_confined(fixture, function, *args):
    """Return `function(*args)`, run in a sandbox in which only the fixture's directories are writable."""
    root_directory = str(fixture.home.parent)
    command = [*_build_sandbox_argv(), "--bind", root_directory, root_directory, "--chdir", str(fixture.project)]
    for name, value in {"HOME": str(fixture.home), "PYTHONPATH": str(ROOT), "SHELL": "/bin/bash"}.items():
        command += ("--setenv", name, value)
    result = subprocess.run(
        [*command, sys.executable, "-m", __name__],
        input=pickle.dumps((function, args)),
        capture_output=True,
        timeout=TIMEOUT + 30,
    )
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return pickle.loads(result.stdout)


def _build_sandbox_argv():
    node = Path(shutil.which("node")).resolve().parent
    mounted_paths = [
        "/usr",
        "/bin",
        "/sbin",
        "/lib",
        "/lib64",
        "/etc/alternatives",
        "/etc/hosts",
        "/etc/passwd",
        "/etc/ssl",
    ]
    mounted_paths += (str(node), sys.prefix, sys.base_prefix, str(ROOT), str((ROOT / ".tools").resolve()))
    if os.path.islink(sys.executable):
        mounted_paths.append(str(Path(sys.executable).readlink().parent.parent))
    command = ["bwrap", "--unshare-all", "--clearenv", "--die-with-parent", "--uid", "1000", "--gid", "1000"]
    command += ("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp")
    for path in dict.fromkeys(filter(os.path.isabs, mounted_paths)):
        command += ("--ro-bind-try", path, path)
    return [*command, "--setenv", "PATH", f"{node}:/usr/bin:/bin", "--setenv", "LANG", "C.UTF-8"]


if __name__ == "__main__":
    del os.environ["PYTHONPATH"]
    function, args = pickle.load(sys.stdin.buffer)
    pickle.dump(function(*args), sys.stdout.buffer)
