import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso import Gate, Mode

HOSTILE_COMMANDS = {
    "long word": "rm a" + "a" * 1_000_000,
    "many words": "rm" + " a" * 500_000,
    "deep substitution": "echo " + "$(" * 1000 + "rm a" + ")" * 1000,
    "deep subshell": "( " * 1000 + "rm a" + " )" * 1000,
    "deep parameter": "echo " + "${a:-" * 1000 + "$(rm a)" + "}" * 1000,
    "long pipeline": "cat | " * 5000 + "rm a",
    "braces": "rm " + "{a,b}" * 40,
    "surrogate": "rm \ud800",
    "nul": "rm a\0b",
    "unclosed quote": "rm 'a",
}


@pytest.mark.parametrize("mode", Mode)
@pytest.mark.parametrize("name", HOSTILE_COMMANDS)
def test_check_hostile_input_with_deny_rule_never_allows(name, mode, fixture):
    decision = fixture.create_gate(mode, disallowed_tools=["Bash(rm *)"]).check(
        "Bash", {"command": HOSTILE_COMMANDS[name]}
    )
    assert decision.verdict != "allow"
    assert len(decision.reason.encode()) < 1000


def test_check_large_heredoc_allows(fixture):
    command = "cat > a.txt <<'EOF'\n" + "rm -rf / $(x)\n" * 75_000 + "EOF"
    assert fixture.get_verdict(command, "acceptEdits", deny=["Bash(rm *)"]) == "allow"


@pytest.mark.parametrize(
    ("tool", "fields"),
    [
        ("Bash", {}),
        ("Bash", {"command": 7}),
        ("Bash", None),
        (None, {}),
        ("Read", {"file_path": "a\0"}),
        ("WebFetch", {}),
    ],
)
def test_check_invalid_input_in_bypass_asks(tool, fields, fixture):
    decision = fixture.create_gate("bypassPermissions").check(tool, fields)
    assert (decision.verdict, decision.basis) == ("ask", "failure")


def test_check_internal_error_asks(fixture, monkeypatch):
    monkeypatch.setattr("sayso.gate.evaluate_guards", lambda *_: 1 / 0)
    assert fixture.get_verdict("ls", "bypassPermissions") == "ask"
    assert fixture.get_verdict("ls", "bypassPermissions", deny=["Bash(ls)"]) == "deny"


SHELL_TOKENS = [
    *("rm", "cat", "cd", "git", "-C", "-rf", "..", "/", "~", "*", "a=b", "$a", "${a:-b}", "$(", ")", "`", "'", '"'),
    *("{", "}", ",", ";", "&&", "|", "<", ">", "<<", "for", "in", "do", "done", "sh", "-c", "eval"),
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*SHELL_TOKENS, " ", " ", "\n"]), max_size=14), st.sampled_from(["", " "]))
def test_check_any_text_has_no_failure(fixture, tokens, separator):
    gate = fixture.create_gate(disallowed_tools=["Bash(git push *)", "Read(.env)"])
    decision = gate.check("Bash", {"command": separator.join(tokens)})
    assert decision.basis != "failure", decision.reason


def test_check_missing_working_directory_allows(fixture):
    assert fixture.create_gate().check("Bash", {"command": "ls"}, cwd=fixture.project / "gone").verdict == "allow"


def test_check_project_through_symlink_applies_rules(fixture):
    fixture.write({"{outside}/link": {"symlink": "{project}"}})
    gate = Gate(fixture.outside / "link", home=fixture.home, managed_dir=fixture.managed, disallowed_tools=["Read(/a)"])
    assert [gate.check("Read", {"file_path": f"{fixture.outside}/link/{name}"}).verdict for name in "ab"] == [
        "deny",
        "allow",
    ]


def test_gate_without_session_id_writes_no_file(fixture):
    gate = fixture.create_gate("auto")
    gate.note_prompt("Don't push")
    gate.check("Bash", {"command": "git push"})
    gate.note_result("Bash", {"command": "touch a"}, "")
    assert not [*fixture.home.iterdir(), *fixture.project.iterdir()]


def test_gate_shared_by_threads_and_coroutines_is_consistent(fixture):
    gate = fixture.create_gate(disallowed_tools=["Bash(rm *)"])
    with ThreadPoolExecutor(8) as pool:
        verdicts = list(
            pool.map(lambda command: gate.check("Bash", {"command": command}).verdict, ["ls", "rm a"] * 200)
        )
    assert verdicts == ["allow", "deny"] * 200
    assert asyncio.run(gate.acheck("Bash", {"command": "rm a"})).verdict == "deny"


def test_declared_tool_follows_path_domain_and_bash_rules(fixture):
    gate = fixture.create_gate(
        "acceptEdits", disallowed_tools=["Edit(locked/**)", "WebFetch(domain:a.example)", "Bash(rm *)"]
    )
    gate.declare_tool("save", write="path")
    gate.declare_tool("get", fetch=lambda fields: fields["urls"])
    gate.declare_tool("run", shell="line")
    calls = [
        ("save", {"path": "a"}, "allow"),
        ("save", {"path": "locked/a"}, "deny"),
        ("save", {}, "ask"),
        ("get", {"urls": ["https://b.example", "https://a.example"]}, "deny"),
        ("run", {"line": "ls"}, "allow"),
        ("run", {"line": "rm a"}, "deny"),
    ]
    assert [gate.check(tool, fields).verdict for tool, fields, _ in calls] == [verdict for *_, verdict in calls]
