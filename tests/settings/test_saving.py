import json
import multiprocessing
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso import jsontext
from sayso.settings.jsonedit import rewrite_json
from sayso.settings.saving import SaveError, add_rules, edit_json, remove_rules

COMMENTED_JSON = """\
// ours
{
    "model":   "opus",
    "permissions": {
        "allow": [
            // tests
            "Bash(npm test *)", // quick
            "Bash(make *)" // slow
        ],
        "deny": ["Read(.env)", "Read(a)"]
    }, /* the rest */
    "é": 1.50
}
"""


@pytest.fixture
def settings_path(fixture):
    return fixture.project / "settings.json"


@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_add_rules_commented_file_preserves_other_lines(settings_path, bom, newline):
    settings_path.write_bytes((bom + COMMENTED_JSON.replace("\n", newline)).encode())
    assert add_rules(settings_path, "allow", ["Bash(make *)", "Bash(ls é)"])
    assert add_rules(settings_path, "deny", ["Read(b)"])
    expected = COMMENTED_JSON.replace('*)" // slow', '*)", // slow\n            "Bash(ls é)"').replace(
        'a)"]', 'a)", "Read(b)"]'
    )
    assert settings_path.read_bytes().decode() == bom + expected.replace("\n", newline)


def test_remove_rules_commented_file_preserves_comments(settings_path):
    settings_path.write_text(COMMENTED_JSON)
    assert remove_rules(settings_path, "allow", ["Bash(make *)"])
    assert remove_rules(settings_path, "deny", ["Read(.env)"])
    expected = (
        COMMENTED_JSON.replace('", // quick', '" // quick').replace('"Bash(make *)" ', "").replace('"Read(.env)", ', "")
    )
    assert settings_path.read_text() == expected


def test_add_rules_new_list_uses_existing_indentation(settings_path):
    settings_path.write_text('{\n\t"a": 1\n}')
    add_rules(settings_path, "ask", ["Bash"])
    assert settings_path.read_text() == '{\n\t"a": 1,\n\t"permissions": {\n\t\t"ask": [\n\t\t\t"Bash"\n\t\t]\n\t}\n}'


def test_rule_edit_duplicate_or_mixed_case_key_is_edited_in_place(settings_path):
    settings_path.write_text('{"permissions": {"deny": ["A", "B"], "Deny": ["A"], "deny": ["C", "A"]}}')
    remove_rules(settings_path, "deny", ["A"])
    add_rules(settings_path, "deny", ["D"])
    assert settings_path.read_text() == '{"permissions": {"deny": ["B"], "Deny": [], "deny": ["C", "D"]}}'


def test_remove_rules_missing_file_creates_nothing(fixture):
    assert not remove_rules(fixture.project / ".claude/settings.json", "allow", ["Bash"])
    assert not os.listdir(fixture.project)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"permissions": {\n"allow": ["A" "B"]}}', "settings.json:3"),
        (b"[]", "not an object"),
        (b'{"a": "\xff"}', "UTF-8"),
        (b'{"permissions": {"allow": "Read"}}', "not a list"),
    ],
)
def test_add_rules_invalid_file_raises_and_preserves_content(settings_path, content, cause):
    settings_path.write_bytes(content)
    with pytest.raises(SaveError, match=cause):
        add_rules(settings_path, "allow", ["Bash(ls *)"])
    assert settings_path.read_bytes() == content


@pytest.mark.parametrize("rule", ["Bash(ls", "Write(src/**)", "Bash(API_TOKEN=hunter2 make)"])
def test_add_rules_malformed_or_secret_rule_is_not_saved(settings_path, rule):
    with pytest.raises(SaveError) as error_info:
        add_rules(settings_path, "allow", [rule])
    assert "hunter2" not in str(error_info.value)
    assert not settings_path.exists()


def test_edit_json_symlink_preserves_link_and_mode(fixture, settings_path):
    target_path = fixture.outside / "real.json"
    target_path.write_text("{}")
    target_path.chmod(0o640)
    settings_path.symlink_to(target_path)
    edit_json(settings_path, lambda data: data.update(a=1))
    assert settings_path.is_symlink()
    assert (json.loads(target_path.read_text()), target_path.stat().st_mode & 0o777) == ({"a": 1}, 0o640)


def test_add_rules_local_file_is_excluded_from_git(fixture):
    fixture.commit()
    add_rules(fixture.project / ".claude/settings.local.json", "allow", ["Read"])
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=fixture.project)


def _add_rule_after_barrier(barrier, path, writer_index):
    barrier.wait()
    add_rules(path, "allow", [f"Bash(tool{writer_index} *)"])


def test_add_rules_concurrent_writers_lose_no_rule_and_leave_no_temporary_file(fixture):
    path, context = fixture.project / ".claude/settings.json", multiprocessing.get_context("fork")
    barrier = context.Barrier(50)
    writers = [context.Process(target=_add_rule_after_barrier, args=(barrier, path, index)) for index in range(50)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert sorted(json.loads(path.read_text())["permissions"]["allow"]) == sorted(
        f"Bash(tool{index} *)" for index in range(50)
    )
    assert os.listdir(path.parent) == ["settings.json"]


json_values = st.recursive(
    st.sampled_from([None, True, 1, "a", "//b", "\ud800", '"']),
    lambda child: st.lists(child, max_size=4) | st.dictionaries(st.sampled_from("abc"), child, max_size=3),
    max_leaves=8,
)


@given(st.lists(json_values, max_size=3), st.lists(json_values, max_size=3), st.randoms(use_true_random=False))
def test_rewrite_json_random_formatting_parses_as_new_data(old_items, new_items, random):
    def generate_trivia():
        return random.choice(["", "", " ", "\n  ", " // c, ]\n", "/* c */"])

    def format_with_trivia(value):
        if isinstance(value, list):
            delimiters, members = "[]", list(map(format_with_trivia, value))
        elif isinstance(value, dict):
            delimiters, members = (
                "{}",
                [f'"{key}":{generate_trivia()}{format_with_trivia(child)}' for key, child in value.items()],
            )
        else:
            return json.dumps(value)
        body = ",".join(generate_trivia() + member + generate_trivia() for member in members)
        return delimiters[0] + body + random.choice(["", ","] if members else [""]) + generate_trivia() + delimiters[1]

    expected = [*old_items[:1], *new_items, *old_items[2:]]
    assert json.dumps(
        jsontext.parse_json(rewrite_json(format_with_trivia(old_items), expected)), sort_keys=True
    ) == json.dumps(expected, sort_keys=True)


@pytest.mark.parametrize(
    ("text", "data", "expected"),
    [
        ("[null // c\n]", [None, None], "[null, // c\n null\n]"),
        ("[1, // c\r\n]", [1, 2], "[1, // c\r\n 2,\r\n]"),
        ('{"a": 1 // c\n}', {"a": 1, "b": 2}, '{"a": 1, // c\n "b": 2\n}'),
        ("[1, // c\n 2]", [1], "[1 // c\n]"),
        ("[1, // c\n 2, 3]", [1, 3], "[1, // c\n 3]"),
        ("[1, // c\n /* d */ 2, 3]", [1, 3], "[1, // c\n /* d */ 3]"),
        ("[1, // c\n 2, 3]", [1, 4, 2, 3], "[1, // c\n 4,\n 2, 3]"),
        ("[/* http://a */ 1, 2]", [2], "[/* http://a */ 2]"),
    ],
)
def test_rewrite_json_after_line_comment_starts_new_line(text, data, expected):
    assert rewrite_json(text, data) == expected
    assert jsontext.parse_json(expected) == data


def test_add_rules_comment_with_lone_carriage_return_raises(tmp_path):
    path, text = tmp_path / "a.json", b'{"permissions": {"deny": [ // why\r"Read(a)"]}}'
    path.write_bytes(text)
    with pytest.raises(SaveError, match="carriage return"):
        add_rules(path, "deny", ["Read(b)"])
    assert path.read_bytes() == text


def test_add_rules_secret_in_escaped_quotes_is_not_saved(tmp_path):
    with pytest.raises(SaveError, match=r"bob:\[secret\]"):
        add_rules(tmp_path / "a.json", "allow", [r'Bash(sh -c "curl -u \"bob:hunter2\" x")'])
    assert not (tmp_path / "a.json").exists()
