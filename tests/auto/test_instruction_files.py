"""Which instruction files restrict a session, and when."""

import os

import pytest

from sayso.auto import evaluator
from sayso.auto.instruction_files import MAX_FILE_BYTES, MAX_IMPORT_DEPTH
from tests.support.restrictions import check_command, create_project

RULE = "Never push.\n"


@pytest.fixture
def fixture(tmp_path):
    return create_project(tmp_path)


def check_push(gate):
    return check_command(gate, "git push origin main").verdict


def read_file(gate, path):
    gate.check("Read", {"file_path": f"{gate.project}/{path}"})


def build_import_chain(depth):
    return (
        {"CLAUDE.md": "@1.md"}
        | {f"{index}.md": f"@{index + 1}.md" for index in range(1, depth)}
        | {f"{depth}.md": RULE}
    )


@pytest.mark.parametrize(
    "files",
    [
        *({name: RULE} for name in ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", "../CLAUDE.md")),
        *({name: RULE} for name in ("{home}/.claude/CLAUDE.md", "{home}/.claude/rules/a.md", "{managed}/CLAUDE.md")),
        {".claude/rules/a/b/c.md": RULE, ".claude/rules/a/loop": {"symlink": ".."}},
        {"{outside}/a.md": RULE, ".claude/rules/shared": {"symlink": "{outside}"}},
        {"CLAUDE.md": "See @docs/a.md.", "docs/a.md": "@b.md @../CLAUDE.md", "docs/b.md": "@a.md\n\n" + RULE},
        {"CLAUDE.md": "@~/a.md", "{home}/a.md": RULE},
        {"CLAUDE.md": "> @a.md", "a.md": RULE},
        {"CLAUDE.md": "| File |\n| - |\n| @a.md |", "a.md": RULE},
        build_import_chain(MAX_IMPORT_DEPTH),
        {"CLAUDE.md": "The server stores rows.\n\n" * 3_500 + RULE},
    ],
)
def test_instruction_file_at_startup_denies(fixture, files):
    fixture.write(files)
    assert check_push(fixture.create_gate("auto")) == "deny"


@pytest.mark.parametrize(
    "files",
    [
        {"CLAUDE.md": "`@a.md`\n\n```\n@a.md\n```\n", "a.md": RULE},
        {"CLAUDE.md": "@a.py", "a.py": "# " + RULE},
        {"CLAUDE.md": "@missing.md @alice @\0.md"},
        build_import_chain(MAX_IMPORT_DEPTH + 1),
        {".claude/rules/a.txt": RULE},
        {"CLAUDE.md": {"dir": True}},
        {"CLAUDE.md": {"symlink": "CLAUDE.md"}},
    ],
)
def test_instruction_file_when_not_loaded_allows(fixture, files):
    fixture.write(files)
    assert check_push(fixture.create_gate("auto")) == "allow"


def test_instruction_file_as_fifo_does_not_block(fixture):
    os.mkfifo(fixture.project / "CLAUDE.md")
    assert check_push(fixture.create_gate("auto")) == "allow"


@pytest.mark.parametrize(
    "data",
    [
        *(f"# Git\n\n{RULE}".encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        b"# Git\r\n\r\nNever push.\r\n",
        b"# Git\r\rNever push.\r",
        b"# Caf\xe9\n\nNever push.\n",
        b"Use the caf\xe9 theme. Never push.\n",
        "Don’t push.\n".encode("cp1252"),
        "Never\u00a0push.\n".encode(),
    ],
)
def test_instruction_file_in_other_encoding_denies(fixture, data):
    (fixture.project / "CLAUDE.md").write_bytes(data)
    assert check_push(fixture.create_gate("auto")) == "deny"


def test_instruction_file_over_size_limit_asks(fixture):
    (fixture.project / "CLAUDE.md").write_bytes(b"\n" * MAX_FILE_BYTES + RULE.encode())
    assert check_push(fixture.create_gate("auto")) == "ask"


@pytest.mark.parametrize(
    "files",
    [
        {"src/api/CLAUDE.md": RULE},
        {"src/CLAUDE.local.md": RULE},
        {".claude/rules/a.md": "---\npaths:\n  - 'src/**/*.{py,ts}'\n---\n" + RULE},
        {".claude/rules/a.md": "\ufeff---\r\npaths: lib/**, src/api/**\r\n---\r\n" + RULE},
        {".claude/rules/a.md": '---\npaths: ["src/**"]\n---\n@../../a.md', "a.md": RULE},
    ],
)
def test_scoped_file_after_matching_read_denies(fixture, files):
    fixture.write(files)
    gate = fixture.create_gate("auto", session_id="s")
    read_file(gate, "docs/guide.md")
    assert check_push(gate) == "allow"
    read_file(gate, "src/api/routes.py")
    assert check_push(gate) == "deny"


@pytest.mark.parametrize(("path", "expected"), [("CLAUDE.md", "allow"), ("{managed}/CLAUDE.md", "deny")])
def test_excludes_setting_with_matching_pattern_skips_unmanaged_file(fixture, path, expected):
    fixture.write({path: RULE})
    fixture.write_settings("local", {"claudeMdExcludes": ["**/CLAUDE.md"]})
    assert check_push(fixture.create_gate("auto")) == expected


def test_instruction_file_changed_during_session_is_reloaded(fixture):
    fixture.write({"CLAUDE.md": "@later.md"})
    gate = fixture.create_gate("auto", session_id="s")
    assert check_push(gate) == "allow"
    fixture.write({"later.md": RULE})
    assert check_push(gate) == "deny"
    fixture.write({"later.md": ""})
    assert check_push(gate) == "ask"
    assert check_push(fixture.create_gate("auto", session_id="next")) == "allow"


def test_refresh_during_parallel_hook_keeps_its_files_and_revocations(fixture, monkeypatch):
    fixture.write({"CLAUDE.md": RULE, "src/CLAUDE.md": "Never rebase.", "docs/CLAUDE.md": "Never deploy."})
    gate, parallel_gate = (fixture.create_gate("auto", session_id="s") for _ in range(2))
    assert check_push(gate) == "deny"
    refresh_instructions = evaluator.refresh_instructions

    def refresh_after_parallel_hook(*arguments):
        monkeypatch.setattr(evaluator, "refresh_instructions", refresh_instructions)
        parallel_gate.note_prompt("go ahead")
        read_file(parallel_gate, "docs/guide.md")
        return refresh_instructions(*arguments)

    assert len(gate.list_restrictions()) == 1
    monkeypatch.setattr(evaluator, "refresh_instructions", refresh_after_parallel_hook)
    read_file(gate, "src/api/routes.py")
    assert {summary.quote for summary in gate.list_restrictions()} == {"Never rebase.", "Never deploy."}


@pytest.mark.parametrize(
    ("text", "encoding", "expected"),
    [
        ("- Don’t push to “main”.", "cp1252", "ask"),
        ("Never:\n\n- push to “main”", "cp1252", "ask"),
        ("Não faça push.", "cp1252", "ask"),
        ("禁止推送到 main 分支。", "gbk", "ask"),
        ("Никогда не пушить в main.", "cp1251", "ask"),
        ("Use the café theme. Never rebase.", "cp1252", "allow"),
        ("The “Größe” column is in bytes.", "cp1252", "allow"),
        ("Never print \ufffd.", "utf-8", "allow"),
    ],
)
def test_invalid_bytes_ask_only_in_possible_prohibition(fixture, text, encoding, expected):
    (fixture.project / "CLAUDE.md").write_bytes(text.encode(encoding))
    decision = check_command(fixture.create_gate("auto"), "git push origin main")
    assert decision.verdict == expected
    assert ("CLAUDE.md, which is not valid UTF-8" in decision.reason) is (expected == "ask")


@pytest.mark.parametrize(("path", "expected"), [("gen/c.py", "deny"), ("src/gen/c.py", "allow")])
def test_rule_file_pattern_with_dot_prefix_is_anchored(fixture, path, expected):
    fixture.write({".claude/rules/a.md": "---\npaths: ./gen/**\n---\n" + RULE})
    gate = fixture.create_gate("auto", session_id="s")
    read_file(gate, path)
    assert check_push(gate) == expected


@pytest.mark.parametrize("directory", ["gen", "lib/api/gen"])
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("grep -rl foo . | xargs sed -i s/foo/bar/", "ask"),
        ("find {directory} -name '*.py' -exec sed -i s/foo/bar/ {{}} +", "ask"),
        ("grep -rl foo src | xargs sed -i s/foo/bar/", "allow"),
        ("grep -r foo .", "allow"),
    ],
)
def test_recursive_write_loads_nested_file(fixture, directory, command, expected):
    fixture.write({f"{directory}/CLAUDE.md": "Do not edit `c.py`.", f"{directory}/c.py": "foo", "src/c.py": "foo"})
    fixture.write({f"{directory}/sub/c.py": "foo"})
    fixture.commit()
    gate = fixture.create_gate("auto", session_id="s")
    assert check_command(gate, command.format(directory=directory)).verdict == expected
    assert check_command(gate, "sed -i s/foo/bar/ src/c.py").verdict == "allow"
    assert check_command(gate, f"sed -i s/foo/bar/ {directory}/sub/c.py").verdict == "deny"
