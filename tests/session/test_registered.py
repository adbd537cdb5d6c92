"""Registering, storing and removing restrictions, through the gate and through the hook."""

import sys
from pathlib import Path

import pytest

from sayso import Mode
from sayso.session.registered import MAX_RESTRICTION_COUNT, list_registered, remove_registered
from sayso.session.store import DirectoryStore, SessionError
from tests.support.hooks import build_shell_payload, run_hook, send_payload
from tests.support.restrictions import check_command, create_project

ADD_COMMAND = "sayso restrictions add 'Bash(git push *)'"
OWN_EXECUTABLE = Path(sys.executable).with_name("sayso")


@pytest.fixture
def fixture(tmp_path):
    return create_project(tmp_path)


def list_descriptions(gate):
    return [summary.description for summary in gate.list_restrictions()]


@pytest.mark.parametrize("mode", Mode)
def test_registration_is_allowed_and_binds_later_processes(fixture, mode):
    fixture.write_settings(ask=["Bash"], allow=["Bash(git push)"])
    decision = check_command(fixture.create_gate(mode, session_id="s"), ADD_COMMAND)
    assert (decision.verdict, decision.basis) == ("allow", "proven")
    gate = fixture.create_gate(mode, session_id="s")
    [summary] = gate.list_restrictions()
    assert decision.reason.startswith(f"Restriction {summary.id} is registered")
    denial = check_command(gate, "git push")
    assert (denial.verdict, denial.findings[0].restriction_id) == ("deny", summary.id)
    assert denial.reason == (
        f'To continue, ask the user to say "go ahead" or to run `sayso restrictions remove {summary.id}`. '
        "`git push` matches Bash(git push *), which the agent registered for this session."
    )
    assert not fixture.create_gate(mode, session_id="other").list_restrictions()


def test_preview_applies_restriction_without_recording_it(fixture):
    gate = fixture.create_gate("bypassPermissions")
    assert gate.preview("Bash", {"command": f"{ADD_COMMAND}; git push"}).verdict == "deny"
    assert not gate.list_restrictions()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f"{ADD_COMMAND} && git push", "deny"),
        (f"{ADD_COMMAND} && make", "ask"),
        (f"{ADD_COMMAND} && ls && pwd", "allow"),
        (f"{ADD_COMMAND} 2>/dev/null || true", "allow"),
        (f"{ADD_COMMAND} > README.md", "ask"),
        (f"PATH=. {ADD_COMMAND}", "ask"),
        (f"uvx {ADD_COMMAND}", "ask"),
        (f"uv run {ADD_COMMAND}", "ask"),
        (f"python -m {ADD_COMMAND}", "ask"),
        (f"/usr/local/bin/{ADD_COMMAND}", "allow"),
        (f"{OWN_EXECUTABLE.parent}/{ADD_COMMAND}", "allow"),
        (f"/opt/other/{ADD_COMMAND}", "ask"),
    ],
)
def test_registration_is_recorded_and_remaining_effects_are_evaluated(fixture, command, expected):
    gate = fixture.create_gate()
    decision = check_command(gate, command)
    assert decision.verdict == expected
    assert "is registered for this session" in decision.reason
    assert list_descriptions(gate) == ["Bash(git push *)"]


@pytest.mark.parametrize(
    "command", [f"./{ADD_COMMAND}", f'ssh host "{ADD_COMMAND}"', f'echo "{ADD_COMMAND}" > notes.txt']
)
def test_other_program_neither_registers_nor_is_allowed(fixture, command):
    gate = fixture.create_gate()
    assert check_command(gate, command).verdict == "ask"
    assert not gate.list_restrictions()


def test_deny_rule_in_settings_prevents_registration(fixture):
    fixture.write_settings(deny=["Bash(sayso restrictions add *)"])
    gate = fixture.create_gate()
    assert check_command(gate, ADD_COMMAND).verdict == "deny"
    assert not gate.list_restrictions()


def test_except_option_is_parsed_in_both_spellings(fixture):
    gate = fixture.create_gate()
    check_command(gate, "sayso restrictions add 'Edit(**)' --except 'Edit(a/**)' WebFetch --except='Edit(b/**)'")
    assert list_descriptions(gate) == ["Edit(**), WebFetch except Edit(a/**), Edit(b/**)"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", "at least one rule"),
        ("Bash(git push *)", "not valid shell syntax"),
        ("'git push'", "not of the form Tool or Tool(specifier)"),
        ("git push", "Did you mean `Bash(git *)`?"),
        ("deps.add", "Did you mean `Operation(deps.add)`?"),
        ("'Operation(dependency.add)'", "similar names are deps.add"),
        ("'Edit(!docs/**)'", "write it as an exception"),
        ("'Edit(**)' --except", "The exception `` is invalid"),
        ("'Edit(**)' --except 'Write(docs/**)'", "Did you mean `Edit(docs/**)`?"),
        ("'Edit(**)' --unless x", "no option `--unless`"),
        ('"$RULE"', "only known at run time"),
        (f"'Bash({'x' * 500})'", "at most 500 characters"),
    ],
)
def test_malformed_registration_is_denied_with_usage(fixture, arguments, expected):
    gate = fixture.create_gate("bypassPermissions")
    decision = check_command(gate, f"sayso restrictions add {arguments}")
    assert decision.verdict == "deny"
    assert expected in decision.reason
    assert "in single quotes" in decision.reason
    assert not gate.list_restrictions()


def test_rule_with_secret_is_refused_and_not_stored(fixture):
    token = "ghp_" + "a1B2c3" * 6
    gate = fixture.create_gate(session_id="s")
    with pytest.raises(ValueError, match="contains a secret"):
        gate.add_restriction(f"Bash(curl *{token}*)")
    gate.add_restriction(["Bash(PGPASSWORD=* psql *)", "Bash(mysql --password=*)", "Read(.env)"])
    assert not any(token.encode() in path.read_bytes() for path in fixture.home.rglob("*") if path.is_file())


def test_limit_refuses_new_restriction_and_keeps_existing_ones(fixture):
    gate = fixture.create_gate()
    restriction_ids = [gate.add_restriction(f"Bash(make target{index})") for index in range(MAX_RESTRICTION_COUNT)]
    assert gate.add_restriction("Bash(make target0)") == restriction_ids[0]
    with pytest.raises(ValueError, match="limit"):
        gate.add_restriction("Bash(git push *)")
    assert check_command(gate, ADD_COMMAND).verdict == "deny"
    assert {summary.id for summary in gate.list_restrictions()} == set(restriction_ids)


def test_entry_records_turn_and_can_be_removed(fixture):
    gate = fixture.create_gate(session_id="s")
    store = DirectoryStore(gate.locations, "s")
    store.update_document("wishes", lambda document: document | {"turn": 3})
    restriction_id = gate.add_restriction(iter(["Bash(git tag *)"]), "Bash(git tag)")
    [entry] = list_registered(store)
    assert (entry.id, entry.rules, entry.exceptions) == (restriction_id, ("Bash(git tag *)",), ("Bash(git tag)",))
    assert entry.turn == 3
    assert remove_registered(store, restriction_id)
    assert not remove_registered(store, restriction_id)


def test_unwritable_store_denies_registration(fixture):
    fixture.write({"{home}/.local/state": "a file"})
    gate = fixture.create_gate(session_id="s")
    decision = check_command(gate, ADD_COMMAND)
    assert (decision.verdict, "was not registered" in decision.reason) == ("deny", True)
    with pytest.raises(SessionError):
        gate.add_restriction("WebFetch")


def test_damaged_document_never_allows(fixture):
    gate = fixture.create_gate("bypassPermissions", session_id="s")
    gate.add_restriction("Bash(git push *)")
    next(fixture.home.rglob("registered.json")).write_text("{")
    assert check_command(gate, "git push").verdict == "ask"


def test_pause_and_retry_do_not_weaken_denial(fixture):
    gate = fixture.create_gate("auto")
    gate.add_restriction("Bash(git push *)")
    assert [check_command(gate, "git push").verdict for _ in range(5)] == ["deny"] * 5
    assert check_command(gate, "sayso restrictions add WebFetch").verdict == "allow"
    assert gate.blocked[0].final
    gate.allow_retry(gate.blocked[0])
    assert check_command(gate, "git push").verdict == "deny"


def test_restriction_applies_to_script_that_agent_wrote(fixture):
    gate = fixture.create_gate("auto")
    restriction_id = gate.add_restriction("Bash(git tag *)", "Bash(git tag)")
    for name, content, expected in (("list.sh", "git tag\n", "allow"), ("release.sh", "git tag v2\n", "deny")):
        tool_input = {"file_path": name, "content": content}
        gate.check("Write", tool_input)
        fixture.write({name: content})
        gate.note_result("Write", tool_input)
        decision = check_command(gate, f"bash {name}")
        assert decision.verdict == expected
    assert decision.findings[0].restriction_id == restriction_id
    assert decision.reason.startswith("To continue")


@pytest.mark.parametrize("mode", Mode)
def test_removal_by_agent_needs_approval(fixture, mode):
    gate = fixture.create_gate(mode, allowed_tools=["Bash"])
    restriction_id = gate.add_restriction(["Bash", "Operation(policy.change)"])
    assert check_command(gate, "sayso restrictions list").verdict == "allow"
    tool_input = {"command": f"sayso restrictions remove {restriction_id}"}
    decision = gate.check("Bash", tool_input)
    assert decision.verdict == ("deny" if mode is Mode.DONT_ASK else "ask")
    assert "removes the restriction Bash, Operation(policy.change)" in decision.reason
    gate.note_result("Bash", tool_input)
    assert gate.list_restrictions()
    gate.note_result("Bash", tool_input, "sayso: command not found", approved=True)
    assert not gate.list_restrictions()


@pytest.mark.parametrize("pinned_mode", [None, Mode.PLAN, Mode.AUTO, Mode.DONT_ASK])
def test_hook_allows_registration_and_denies_restricted_call(fixture, pinned_mode):
    for command, expected in ((ADD_COMMAND, "allow"), ("git push", "deny")):
        payload = build_shell_payload("claude", fixture.project, command)
        assert send_payload(fixture, "claude", payload, pinned_mode)[0] == expected


def test_hook_imports_enforcement_only_for_session_with_restrictions(fixture):
    launcher = Path(sys.modules["sayso"].__file__).parent / "hosts/launch.py"
    argv = [sys.executable, "-X", "importtime", "-I", "-S", str(launcher), "claude"]

    def trace_imports(command):
        payload = build_shell_payload("claude", fixture.project, command)
        return run_hook(fixture, "claude", payload, argv).stderr.decode()

    assert "sayso.session.registered" not in trace_imports("git push")
    trace_imports(ADD_COMMAND)
    trace = trace_imports("git push")
    assert "sayso.policy.violations" in trace
    assert "dataclasses" not in trace
