"""Write the fixtures. Run from the repository root, with every extra installed.

RELEASED_PYTHON -m tests.compatibility.snapshots released    # only ever with the first release, commit afbeef0
python -m tests.compatibility.snapshots added                # after adding a key to an output
"""

import contextlib
import json
import sys
import tempfile

from tests.compatibility import outputs, storage
from tests.compatibility.harness import FIXTURE_DIRECTORY, Installation, describe_structure, load_fixture

SCENARIOS = {
    name.removeprefix("collect_"): function
    for module in (outputs, storage)
    for name, function in vars(module).items()
    if name.startswith("collect_")
}
UNRELEASED_SCENARIOS = ("restrictions",)
STATE_PREFIX = ".local/state/sayso/"


@contextlib.contextmanager
def create_installation():
    with tempfile.TemporaryDirectory() as root:
        installation = Installation(root)
        with installation.patch_environment():
            yield installation


def describe_scenario(installation, name):
    return {key: describe_structure(output) for key, output in SCENARIOS[name](installation).items()}


def write_fixture(name, value):
    (FIXTURE_DIRECTORY / f"{name}.json").write_text(json.dumps(value, indent=1, default=sorted) + "\n")


def record_structures(names):
    structures = {}
    for name in names:
        with create_installation() as installation:
            structures[name] = describe_scenario(installation, name)
    return structures


def record_sessions():
    sessions = {}
    for name, (steps, _) in storage.SESSIONS.items():
        with create_installation() as installation:
            storage.run_session(installation, name, steps)
            session = storage.read_session(installation, name)
            sessions[name] = session | {"expected": storage.check_probe(installation, name, name)}
    return sessions


def record_files():
    with create_installation() as installation:
        storage.collect_state_files(installation)
        # An approval is stored under a digest of the working directory, which therefore must not vary between runs.
        for command in ("git tag v1", "git tag v2"):
            installation.run_hook("codex", installation.build_payload("codex", command, cwd="/"))
            if command == "git tag v1":
                installation.run_command("approve", "--yes", next(installation.state.glob("approvals/*")).name[:12])
        # The export position is a byte offset, so the logs get a constant path in place of a placeholder.
        log_path = installation.state / "audit.jsonl"
        log_path.with_name("audit.1.jsonl").write_text(log_path.read_text().replace(str(installation.root), "/example"))
        log_path.unlink()
        outputs.export_audit_log(installation)
        installation.run_hook("claude", installation.build_payload("claude", "cat .env"))
        log_path.write_text(log_path.read_text().replace(str(installation.root), "/example"))
        storage.collect_hook_entries(installation)
        paths = [installation.home / name for name in storage.HOOK_FILES.values()]
        paths += [path for pattern in ("*.json", "*.jsonl", "approvals/*") for path in installation.state.glob(pattern)]
        return {
            str(path.relative_to(installation.home)): installation.insert_placeholders(path.read_text())
            for path in sorted(paths)
        }


def write_released_fixtures():
    write_fixture("released_structures", record_structures(n for n in SCENARIOS if n not in UNRELEASED_SCENARIOS))
    write_fixture("released_sessions", record_sessions())
    write_fixture("released_files", record_files())


def write_added_fixture():
    released, added = load_fixture("released_structures"), {}
    for name, structures in record_structures(SCENARIOS).items():
        for key, lines in structures.items():
            if added_lines := lines - set(released.get(name, {}).get(key, ())):
                added.setdefault(name, {})[key] = added_lines
    write_fixture("added_structures", added)


if __name__ == "__main__":
    {"released": write_released_fixtures, "added": write_added_fixture}[sys.argv[1]]()
