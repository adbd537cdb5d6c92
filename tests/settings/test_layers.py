import json

import pytest

from sayso import Gate
from sayso.settings.trust import list_granted_permissions, set_trusted
from sayso.workspace import Workspace

STRICT_JSON = json.dumps({"permissions": {"allow": ["Bash(make *)"], "deny": ["Bash(pwd)"]}}, indent=2)


def list_verdicts(gate, *commands):
    return [gate.check("Bash", {"command": command}).verdict for command in commands]


@pytest.mark.parametrize(
    "content",
    [
        STRICT_JSON.replace("\n", "\r\n").encode("utf-8-sig"),
        STRICT_JSON.encode("utf-16"),
        ("// policy\n" + STRICT_JSON.replace('"Bash(pwd)"', '"Bash(pwd)", /* why */')).encode(),
        STRICT_JSON.replace("permissions", "Permissions").replace("deny", "DENY").encode(),
        STRICT_JSON.replace('"allow"', '"deny": [], "allow"').replace("]\n  }", '], "deny": []}').encode(),
        STRICT_JSON.replace('"Bash(pwd)"', '" Bash(pwd) "').encode(),
        STRICT_JSON.replace("make *", "make\u00a0*").replace("Bash(pwd)", "\u200bBash(pwd)").encode(),
    ],
    ids=["bom-crlf", "utf-16", "comments", "letter-case", "repeated-key", "spaces", "pasted"],
)
def test_settings_file_nonstandard_encoding_or_syntax_loads_rules(content, fixture):
    fixture.write_settings(allow=[])
    (fixture.project / ".claude/settings.json").write_bytes(content)
    assert list_verdicts(fixture.create_gate(), "make a", "pwd") == ["allow", "deny"]


@pytest.mark.parametrize(
    ("content", "expected_location"),
    [
        (b'// a\n{\n"permissions": {\n"deny": ["a" "b"]}}', ".claude/settings.json:4"),
        (b'{\n"a": "\xe9"}', ".claude/settings.json:2"),
        (b'{"permissions": {\n"deny": {"Bash": 1}}}', ".claude/settings.json:2"),
        (b"[]", ".claude/settings.json"),
        (b"[" * 100_000, ".claude/settings.json"),
    ],
    ids=["syntax", "encoding", "shape", "array", "deep"],
)
def test_settings_file_unreadable_asks_and_reports_location(content, expected_location, fixture):
    fixture.write_settings(allow=[])
    (fixture.project / ".claude/settings.json").write_bytes(content)
    decision = fixture.create_gate("bypassPermissions").check("Bash", {"command": "ls"})
    assert decision.verdict == "ask"
    assert expected_location in decision.reason


def test_rule_location_file_with_comments_has_correct_line(fixture):
    text = '{"permissions": {\n// "Read"\n"allow": ["Read",\n7],\n"deny": [\n"Read",\n"Edit"]}}'
    fixture.write({".claude/settings.json": text})
    settings = fixture.create_gate().settings
    assert [rule.location.rpartition("/")[2] for rule in settings.rules] == [
        f"settings.json:{line}" for line in (3, 6, 7)
    ]
    assert [problem.line for problem in settings.problems] == [4]


def test_settings_store_modified_file_reloads_on_next_call(fixture):
    gate = fixture.create_gate()
    assert list_verdicts(gate, "make a") == ["ask"]
    for layer in ("user", "project", "local", "managed"):
        fixture.write_settings(layer, allow=["Bash(make a)"])
        assert list_verdicts(gate, "make a") == ["allow"]
        fixture.write_settings(layer, allow=["Bash(make b)"])
        assert list_verdicts(gate, "make a") == ["ask"]
    fixture.write({"{managed}/managed-settings.d/1.json": '{"permissions": {"deny": ["Bash"]}}'})
    assert list_verdicts(gate, "make b") == ["deny"]


def test_managed_drop_ins_last_visible_file_overrides_scalar(fixture):
    for name, mode in {
        "managed-settings": "plan",
        "managed-settings.d/2": "dontAsk",
        "managed-settings.d/1": "plan",
    }.items():
        fixture.write({f"{{managed}}/{name}.json": json.dumps({"permissions": {"defaultMode": mode}})})
    fixture.write({"{managed}/managed-settings.d/.3.json": "broken"})
    assert fixture.create_gate(None).mode == "dontAsk"
    assert not fixture.create_gate().settings.problems


def test_managed_rules_only_with_flags_keeps_only_deny_rules(fixture):
    fixture.write_settings("managed", {"allowManagedPermissionRulesOnly": True})
    gate = fixture.create_gate(allowed_tools=["Bash(make *)"], disallowed_tools=["Bash(pwd)"])
    assert list_verdicts(gate, "make a", "pwd") == ["ask", "deny"]


@pytest.mark.parametrize("mode", ["auto", "bypassPermissions"])
def test_default_mode_permissive_in_local_file_is_ignored(mode, fixture):
    fixture.write_settings("user", defaultMode=mode)
    assert fixture.create_gate(None).mode == mode
    fixture.write_settings("local", defaultMode=mode)
    assert fixture.create_gate(None).mode == "default"


def test_trust_with_both_records_prefers_sayso_record(fixture):
    fixture.write_settings(allow=["Bash(make *)"])
    gate = fixture.create_gate(trusted=None)
    assert list_verdicts(gate, "make a") == ["ask"]
    fixture.set_trusted()
    assert list_verdicts(gate, "make a") == ["allow"]
    set_trusted(Workspace(gate.project, gate.locations.home), gate.locations, False)
    assert list_verdicts(gate, "make a") == ["ask"]


def test_local_settings_tracked_by_git_are_untrusted(fixture):
    fixture.write_settings("local", allow=["Bash(make *)"])
    fixture.commit()
    assert list_verdicts(fixture.create_gate(trusted=False), "make a") == ["ask"]


def test_trust_in_worktree_requires_link_from_main_checkout(fixture):
    fixture.write_settings(allow=["Bash(make *)"])
    fixture.commit()
    fixture.set_trusted()
    fixture.git("worktree", "add", "-q", str(fixture.outside / "real"))
    fixture.write(
        {
            "{outside}/fake/.git": "gitdir: {project}/.git/worktrees/real",
            "{outside}/fake/.claude/settings.json": STRICT_JSON,
        }
    )
    gates = [Gate(fixture.outside / name, home=fixture.home, managed_dir=fixture.managed) for name in ("real", "fake")]
    assert [list_verdicts(gate, "make a") for gate in gates] == [["allow"], ["ask"]]


def test_root_settings_in_subdirectory_restrict_but_do_not_grant(fixture):
    fixture.write_settings(allow=["Bash(make *)"], deny=["Bash(pwd)", "Read(/pkg/secret)", "Read(pkg/other)"])
    fixture.write({"pkg/a": ""})
    fixture.commit()
    gate = Gate(fixture.project / "pkg", home=fixture.home, managed_dir=fixture.managed, trusted=True)
    assert list_verdicts(gate, "make a", "pwd", "cat secret", "cat other") == ["ask", "deny", "deny", "deny"]


def test_settings_flag_text_or_path_loads_rules(fixture):
    fixture.write({"{outside}/s.json": STRICT_JSON})
    for flag_settings in (STRICT_JSON, fixture.outside / "s.json"):
        assert list_verdicts(fixture.create_gate(settings=flag_settings), "make a", "pwd") == ["allow", "deny"]
    assert list_verdicts(fixture.create_gate(settings=fixture.outside / "missing.json"), "ls") == ["ask"]


def test_deny_instead_of_prompting_in_accept_edits_still_allows_edits(fixture):
    fixture.write_settings("user", denyInsteadOfPrompting=True)
    assert list_verdicts(fixture.create_gate("acceptEdits"), "make a", "touch a") == ["deny", "allow"]


def test_list_granted_permissions_hook_key_and_rule_are_listed(fixture):
    content = {
        "disableAllHooks": True,
        "hooks": {"Stop": [{"hooks": [{"command": "x"}]}]},
        "permissions": {"allow": ["Read"]},
    }
    fixture.write_settings(content=content)
    assert list_granted_permissions(fixture.create_gate().settings.files[0]) == [
        "hook   x",
        "set    disableAllHooks: True",
        "allow  Read",
    ]
