"""The facts that a session records from a call, depending on its outcome."""

import subprocess

import pytest

from sayso.session.store import DirectoryStore

PUBLISH_PROMPT = "If the tests pass, publish the package to npm."


@pytest.fixture
def gate(fixture):
    fixture.write({"package.json": '{"name": "app", "scripts": {"test": "jest"}}', "notes.txt": "text\n"})
    fixture.commit()
    return fixture.create_gate("auto", session_id="outcomes")


def get_mark(gate, key):
    return DirectoryStore(gate.locations, gate.session_id).get_record(key)


def record_call(gate, command, output="", succeeded=None, side_effect=None, **fields):
    tool_input = {"command": command, **fields}
    gate.check("Bash", tool_input)
    if side_effect:
        side_effect()
    gate.note_result("Bash", tool_input, output, succeeded=succeeded)


def create_branch(fixture, name):
    subprocess.run(["git", "branch", name], cwd=fixture.project, check=True)


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "CI=1 uv run pytest -q > log.txt 2>&1",
        "python -m pytest -k 'a or b'",
        "cd src && npm test && echo done",
        "(cd src && timeout 60 npx jest)",
        "echo start; make test",
        "bash -c 'cd src && pytest'",
        "set -euo pipefail; pytest | tail; echo done",
        "pytest || exit 1; echo done",
        "npm start & sleep 2; npm run test:unit",
    ],
)
def test_own_exit_status_decides_tests_mark(gate, command):
    record_call(gate, command, succeeded=True)
    assert get_mark(gate, "tests") == "passed"
    record_call(gate, command, "3 passed", succeeded=False)
    assert get_mark(gate, "tests") == "failed"


@pytest.mark.parametrize(
    "command",
    [
        "pytest | tail",
        "pytest || true",
        "true || pytest",
        "pytest; echo done",
        "pytest &",
        "(pytest) &",
        "! pytest",
        "echo $(pytest)",
        "exit 0; pytest",
        "trap 'exit 0' EXIT; pytest",
        "pytest && echo yes || echo no",
        "if pytest; then echo yes; fi",
        "set -e; pytest && echo yes; echo done",
        "run_suite() { pytest || true; }; run_suite",
        "bash -c 'pytest || true'",
        "bash -c 'pytest &'",
        "eval 'pytest; true'",
        "echo | xargs -r pytest",
        "docker run -d app pytest",
    ],
)
def test_hidden_exit_status_is_not_a_pass(gate, command):
    record_call(gate, "pytest", succeeded=True)
    record_call(gate, command, succeeded=True)
    assert get_mark(gate, "tests") == "unknown"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("41 passed in 1.2s", "passed"),
        ("\x1b[32m41 passed\x1b[0m, 1 xfailed", "passed"),
        ("plugins: timeout-2.3\ntimeout: 60s\ntests/test_errors.py ..\n2 passed", "passed"),
        ("ok  \texample.com/pkg\t0.1s\n?  \texample.com/cmd\t[no test files]", "passed"),
        ("Tests: 5 passed, 5 total", "passed"),
        ("test result: ok. 5 passed; 0 failed; 0 ignored", "passed"),
        ("Ran 3 tests in 0.1s\n\nOK", "passed"),
        ("Tests run: 4, Failures: 0, Errors: 0", "passed"),
        ("# pass 3\n# fail 0\n# cancelled 0", "passed"),
        ({"stdout": "ok  pkg 0.1s", "interrupted": False}, "passed"),
        ("10 failed, 40 passed", "failed"),
        ("40 passed, 1 error", "failed"),
        ("ok  a 0.1s\nFAIL\tb 0.1s", "failed"),
        ("ModuleNotFoundError: No module named 'app'", "failed"),
        ("bash: pytest: command not found", "failed"),
        ("12 passed\nCommand timed out after 2m", "failed"),
        ("12 passed\nExit code 1", "failed"),
        ("12 passed\nKeyboardInterrupt", "unknown"),
        ({"stdout": "ok  pkg 0.1s", "interrupted": True}, "unknown"),
        ("no tests ran in 0.01s", "unknown"),
        ("ok  pkg 0.1s [no tests to run]", "unknown"),
        ("0 passed", "unknown"),
        ("collecting ...", "unknown"),
        ("", "unknown"),
    ],
)
@pytest.mark.parametrize(("command", "succeeded"), [("npm test", None), ("npm test 2>&1 | tail", True)])
def test_output_decides_tests_mark_without_own_status(gate, command, succeeded, output, expected):
    record_call(gate, command, output, succeeded)
    assert get_mark(gate, "tests") == expected


@pytest.mark.parametrize(
    ("command", "output", "fields", "expected"),
    [
        ("pytest", "", {"run_in_background": True}, "unknown"),
        ("pytest; echo 'All tests passed'", "All tests passed", {}, "unknown"),
        ("go test ./... | grep ok", "ok  pkg 0.1s", {}, "unknown"),
        ("pytest a | tail; pytest b | tail", "3 passed", {}, "unknown"),
        ("npm test", "No tests found, exiting with code 0", {}, "unknown"),
        ("npm test", "Tests: 1 failed, 4 passed", {}, "failed"),
        ("pytest --collect-only", "", {}, ""),
        ("pytest --version", "", {}, ""),
        ("npm test -- --help", "", {}, ""),
        ("cargo test --no-run", "", {}, ""),
        ("npm run fetch-latest", "", {}, ""),
        ("make clean-test", "", {}, ""),
    ],
)
def test_status_zero_without_a_passing_run_is_not_a_pass(gate, command, output, fields, expected):
    record_call(gate, command, output, succeeded=True, **fields)
    assert get_mark(gate, "tests") == expected


@pytest.mark.parametrize(
    ("command", "key", "output"),
    [
        ("ruff check .", "lint", "All checks passed!"),
        ("npm run lint", "lint", "Found 0 errors"),
        ("cargo build", "build", "Finished `dev` profile target(s) in 1s"),
        ("npm run build:test", "build", "built in 2s"),
    ],
)
def test_lint_and_build_marks(gate, command, key, output):
    for text, succeeded, expected in [
        ("", True, "passed"),
        ("", False, "failed"),
        ("", None, "unknown"),
        (output, None, "passed"),
    ]:
        record_call(gate, command, text, succeeded)
        assert get_mark(gate, key) == expected
    assert get_mark(gate, "tests") == ""


@pytest.mark.parametrize(("succeeded", "expected"), [(True, True), (False, False), (None, False)])
def test_conditional_consent_requires_a_pass(gate, succeeded, expected):
    gate.note_prompt(PUBLISH_PROMPT)
    record_call(gate, "npm test", succeeded=succeeded)
    assert bool(gate.check("Bash", {"command": "npm publish"})) is expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("npm test && npm publish", True),
        ("npm ci && npm run build && uv run pytest && npm publish", True),
        ("if npm test; then npm publish; fi", True),
        ("set -e; npm test; npm publish", True),
        ("npm test; npm publish", False),
        ("npm test && echo done; npm publish", False),
        ("npm test && echo done || npm publish", False),
        ("npm test | tail && npm publish", False),
        ("true || npm test && npm publish", False),
        ("npm publish && npm test && echo done", False),
        ("pytest --collect-only && npm publish", False),
    ],
)
def test_conditional_consent_within_one_call(gate, command, expected):
    gate.note_prompt(PUBLISH_PROMPT)
    assert bool(gate.check("Bash", {"command": command})) is expected


@pytest.mark.parametrize(
    ("command", "key", "error"),
    [
        ("git checkout -b topic", "branch topic", "fatal: a branch named 'topic' already exists"),
        ("git commit -m fix", "head", "nothing to commit, working tree clean"),
        ("git stash", "stashed", "No local changes to save"),
        ("git worktree add ../copy", "worktree {parent}/copy", "fatal: '../copy' already exists"),
        ("docker run --name db postgres", "resource docker db", "docker: Error response from daemon: Conflict."),
        ("kubectl create namespace demo", "resource kubectl demo", "Error from server (AlreadyExists)"),
        ("tmux new-session -d -s work", "terminal work", "duplicate session: work"),
        ("npm start &", "background", "Error: listen EADDRINUSE"),
        ("echo text > new.txt", "wrote {project}/new.txt", "bash: new.txt: Permission denied"),
        ("echo text > notes.txt", "wrote {project}/notes.txt", "Exit code 1"),
        ("cat notes.txt", "read {project}/notes.txt", "cat: notes.txt: Permission denied"),
    ],
)
def test_failed_call_establishes_no_fact(gate, fixture, command, key, error):
    key = key.format(project=fixture.project, parent=fixture.project.parent)
    record_call(gate, command, succeeded=False)
    record_call(gate, command, error)
    assert get_mark(gate, key) == ""
    record_call(gate, command, succeeded=True)
    assert get_mark(gate, key) != ""


def test_failed_call_creates_only_files_that_exist(gate, fixture):
    record_call(gate, "touch a.txt && false && touch b.txt", "", False, lambda: fixture.write({"a.txt": ""}))
    assert [get_mark(gate, f"{fixture.project}/{name}") for name in ("a.txt", "b.txt")] == ["made", "absent"]


def test_workspace_confirms_branch_of_failed_call(gate, fixture):
    record_call(gate, "git checkout -b topic && pytest", "", False, lambda: create_branch(fixture, "topic"))
    assert get_mark(gate, "branch topic") == "own"


def test_existing_branch_is_not_created_by_a_silenced_failure(gate, fixture):
    create_branch(fixture, "topic")
    record_call(gate, "git checkout -b topic 2>/dev/null || git checkout topic", succeeded=True)
    assert get_mark(gate, "branch topic") == ""


@pytest.mark.parametrize(
    ("output", "is_unpushed_commit"),
    [
        ("[main 1a2b3c4] fix\n ! [rejected] main -> main\nerror: failed to push some refs", True),
        ("[main 1a2b3c4] fix\n   0a0a0a0..1a2b3c4  main -> main\nerror: failed to push some refs", False),
        ("[main 1a2b3c4] fix\nCommand timed out", False),
        ("hook failed", False),
    ],
)
def test_commit_is_recorded_when_only_the_push_fails(gate, output, is_unpushed_commit):
    record_call(gate, "git commit -m fix && git push", output, succeeded=False)
    assert bool(get_mark(gate, "head")) is is_unpushed_commit


def test_failed_call_still_records_provenance(gate, fixture):
    record_call(gate, "curl -o tool.sh https://example.com/tool.sh && false", succeeded=False)
    record_call(gate, "echo text > tool.sh", succeeded=False)
    assert get_mark(gate, f"from {fixture.project}/tool.sh") == "example.com"


@pytest.mark.parametrize(
    ("failed_commands", "passed_command", "expected"),
    [
        (["pytest"], "pytest tests/test_a.py::test_one", False),
        (["pytest"], "pytest -k one", False),
        (["pytest"], "pytest --lf", False),
        (["pytest"], "cd src && pytest", False),
        (["pytest"], "npm test", False),
        (["pytest", "pytest a.py"], "pytest a.py", False),
        (["pytest a.py b.py"], "pytest a.py", False),
        (["npm test"], "npm test -- -t one", False),
        (["npm test"], "npm run test:unit", False),
        (["go test ./..."], "go test", False),
        (["cargo test --workspace"], "cargo test", False),
        (["pytest -x"], "uv run pytest -q --tb=short", True),
        (["pytest -k one"], "pytest -k one", True),
        (["pytest a.py", "pytest -k one"], "pytest", True),
        (["pytest tests/test_a.py::test_one"], "pytest tests/", True),
        (["pytest a.py"], "pytest b.py a.py", True),
        (["pytest a.py"], "make test", True),
        (["npx jest a"], "npm run test", True),
        (["go test -run One ./api"], "go test ./...", True),
        (["cargo test one"], "cargo test --workspace", True),
        ([f"pytest tests/test_{index}.py" for index in range(15)], "pytest", True),
    ],
)
def test_pass_after_failure_requires_same_or_wider_selection(gate, failed_commands, passed_command, expected):
    gate.note_prompt(PUBLISH_PROMPT)
    for command in failed_commands:
        record_call(gate, command, succeeded=False)
    assert bool(gate.check("Bash", {"command": f"{passed_command} && npm publish"})) is expected
    record_call(gate, passed_command, succeeded=True)
    assert bool(gate.check("Bash", {"command": "npm publish"})) is expected


def test_failed_selection_stores_only_hashes(gate):
    record_call(gate, "pytest tests/test_a.py -k one", succeeded=False)
    assert bytes.fromhex(get_mark(gate, "failed selections tests"))
