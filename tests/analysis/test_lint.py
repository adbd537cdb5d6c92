import json

import pytest

from sayso.analysis.linting.linter import lint_settings
from tests.support.policies import build_policy


def lint_policy(fixture, content=None, **options):
    return lint_settings(build_policy(fixture.project, content, **options).settings)


@pytest.mark.parametrize(
    ("verdict", "rule", "kind", "fix"),
    [
        ("allow", "Bash(npm test", "malformed", "Write Bash(npm test)"),
        ("deny", "git push", "malformed", "Write Bash(git push)"),
        ("deny", 7, "malformed", "Tool(specifier)"),
        ("allow", "Write(src/**)", "dead", "Write Edit(src/**)"),
        ("allow", "Read(/Users/me/notes/**)", "dead", "Write Read(//Users/me/notes/**)"),
        ("allow", "Edit(../docs/**)", "dead", "// or ~/"),
        ("allow", "Edit(*.{ts,js})", "dead", "each choice"),
        ("allow", "Bash(cd app && make *)", "dead", "each command"),
        ("deny", "Bash(git:* push)", "dead", "Write Bash(git * push)"),
        ("deny", "Bash(git push \u2014force *)", "dead", "Retype"),
        ("deny", "Bash(git\u00a0push *)", "sayso-only", "Retype"),
        ("deny", "Read(.env:*)", "sayso-only", "Write Read(.env*)"),
        ("deny", "Read(!.env.example)", "dead", "Move it below"),
        ("deny", "Write(.env)", "sayso-only", "Write Edit(.env)"),
        ("deny", "Read(/etc/passwd)", "sayso-only", "Write Read(//etc/passwd)"),
        ("deny", "Read($HOME/.ssh/**)", "sayso-only", "Write Read(~/.ssh/**)"),
        ("deny", "Bash(git push --force)", "exact", "Write Bash(git push --force *)"),
        ("allow", "Bash(git commit)", "exact", "Write Bash(git commit *)"),
        ("allow", "Bash(done)", "fragment", "Remove"),
        ("allow", "Bash(for f in a b)", "fragment", "Remove"),
        ("allow", "Bash(API_KEY=hunter2 make)", "secret", "replace the secret"),
        ("allow", "Bash(python3:*)", "broad", "subcommands or scripts"),
        ("allow", "Bash(* --version)", "broad", "Name the program"),
        ("allow", "Bash(git *)", "broad", "ask rule"),
        ("allow", "Read(~/**)", "broad", "directories"),
        ("deny", "Bsah(rm *)", "misspelt", "Write Bash(rm *)"),
        ("deny", "WebSerch", "misspelt", "Write WebSearch"),
        ("deny", "mcp_github", "misspelt", "mcp__SERVER__TOOL"),
    ],
)
def test_lint_defective_rule_has_kind_and_fix(fixture, verdict, rule, kind, fix):
    [diagnostic] = lint_policy(fixture, **{verdict: [rule]})
    assert (diagnostic.kind, diagnostic.line) == (kind, 4)
    assert fix in diagnostic.fix
    assert "hunter2" not in json.dumps(diagnostic.as_dict())


@pytest.mark.parametrize(
    ("permissions", "kind", "rule"),
    [
        ({"allow": ["Bash(make *)", "Bash(make:*)"]}, "duplicate", "Bash(make:*)"),
        ({"deny": ["Write(.env)", "Edit(./.env)"]}, "duplicate", "Write(.env)"),
        ({"allow": ["Bash(make test)", "Bash(make *)"]}, "subsumed", "Bash(make test)"),
        ({"allow": ["mcp__s__get", "mcp__s"]}, "subsumed", "mcp__s__get"),
        ({"deny": ["Read(.env*)", "Read(config/.env.local)"]}, "subsumed", "Read(config/.env.local)"),
        ({"deny": ["Bash(rm -rf *)", "Bash(rm *)"]}, "subsumed", "Bash(rm -rf *)"),
        ({"allow": ["Bash(aws s3 ls)"], "deny": ["Bash(aws *)"]}, "shadowed", "Bash(aws s3 ls)"),
        ({"ask": ["Edit(db/a.sql)"], "deny": ["Edit(db/**)"]}, "shadowed", "Edit(db/a.sql)"),
    ],
)
def test_lint_redundant_rule_is_reported(fixture, permissions, kind, rule):
    assert [(diagnostic.kind, diagnostic.rule.text) for diagnostic in lint_policy(fixture, **permissions)] == [
        (kind, rule)
    ]


@pytest.mark.parametrize(
    "permissions",
    [
        {"allow": ["Bash(npm test *)", "Bash(npm install)", "Bash(npm run test:* --watch)", "Read", "WebSearch"]},
        {"allow": ["Bash(git *)"], "ask": ["Bash(git push *)"], "deny": ["Bash(git push --force *)", "Bash(env)"]},
        {"allow": ["Bash(for f in a b; do make $f; done)", "Bash(grep -E 'a|b' *)", "Edit(/src/**)"]},
        # Exact rules approve calls that wildcard rules do not.
        {"allow": ["Bash(find *)", "Bash(find src -delete)"]},
        {"allow": ["Bash(git push *)", "Bash(git push --force origin main)"]},
        {"allow": ["Bash(make *)", "Bash(make && frob)"]},
        # Claude Code alone needs both spellings.
        {"deny": ["Bash(rm -rf *)", "Bash(rm -fr *)"]},
        {"deny": ["Read(.env*)", "Read(!.env.e*)", "Read(.env.eu)"]},
        {"deny": ["WebFetch", "WebFetch(domain:a.io)", "Read(db/**)", "Edit(db/**)"]},
        {"ask": ["Bash(timeout:*)", "Agent(model:opus)", "Bash(dangerouslyDisableSandbox:true)"]},
    ],
)
def test_lint_valid_policy_has_no_diagnostics(fixture, permissions):
    assert list(map(str, lint_policy(fixture, **permissions))) == []


def test_lint_broad_rule_does_not_subsume_narrow_rule(fixture):
    [diagnostic] = lint_policy(fixture, allow=["Bash(npm *)", "Bash(npm test *)"])
    assert (diagnostic.kind, diagnostic.rule.text) == ("broad", "Bash(npm *)")
    assert "Bash(npm test *)" in diagnostic.fix


@pytest.mark.parametrize(
    ("content", "kind", "fix"),
    [
        ({"permisions": {}}, "misspelt", "`permissions`"),
        ({"permissions": {"denny": []}}, "misspelt", "`deny`"),
        ({"deny": ["Bash"]}, "misspelt", "`permissions.deny`"),
        ({"permissions": {"Deny": []}}, "sayso-only", "`deny`"),
        ({"permissions": {"defaultMode": "accept-edits"}}, "misspelt", "acceptEdits"),
        ({"permissions": {"defaultMode": "auto"}}, "ignored", "user settings"),
        ({"permissions": {"disableBypassPermissionsMode": True}}, "malformed", '"disable"'),
        ({"permissions": {"allow": "Read"}}, "malformed", "[ and ]"),
        ({"autoMode": {}}, "ignored", "user or managed"),
        ({"allowManagedHooksOnly": True}, "ignored", "managed"),
    ],
)
def test_lint_invalid_key_has_kind_and_fix(fixture, content, kind, fix):
    [diagnostic] = lint_policy(fixture, content, layer="project")
    assert diagnostic.kind == kind
    assert diagnostic.line
    assert fix in diagnostic.fix


def test_lint_shared_rule_covered_by_personal_rule_is_not_redundant(fixture):
    fixture.write_settings(allow=["Bash(make test)", "Bash(go vet *)", "Bash(tox)"])
    fixture.write_settings("local", allow=["Bash(make *)", "Bash(go vet ./...)"])
    fixture.write_settings("user", deny=["Bash(tox *)"])
    assert [
        (diagnostic.source.layer, diagnostic.rule.text) for diagnostic in lint_settings(fixture.create_gate().settings)
    ] == [("local", "Bash(go vet ./...)")]
    assert lint_settings(fixture.create_gate(trusted=False).settings) == []


def test_lint_command_dead_rule_is_reported_in_each_format(fixture, run_cli):
    assert run_cli("lint").exit_code == 0
    fixture.write_settings(allow=["Write(\x1b[2Ja)"])
    result = run_cli("lint")
    assert result.exit_code == 1
    assert result.output.startswith(".claude/settings.json:4: dead: The allow rule Write(\\x1b[2Ja)")
    assert run_cli("lint", "--ignore", "dead").exit_code == 0
    [run] = json.loads(run_cli("lint", ".claude/settings.json", "--sarif").output)["runs"]
    location = {"artifactLocation": {"uri": ".claude/settings.json"}, "region": {"startLine": 4}}
    results = [(sarif_result["ruleId"], sarif_result["locations"]) for sarif_result in run["results"]]
    assert results == [("dead", [{"physicalLocation": location}])]
    assert run_cli("lint", "none.json").exit_code == 2


@pytest.mark.parametrize(
    ("text", "kind", "line"),
    [
        ('{\n"permissions": {\n"deny": ["A" "B"]}}', "unreadable", 3),
        ('{\n// why\n"permissions": {}}', "sayso-only", 2),
        ('{"permissions": {"deny": [],\n"deny": []}}', "sayso-only", 2),
    ],
)
def test_lint_command_syntax_error_has_kind_and_line(fixture, run_cli, text, kind, line):
    fixture.write({"a.json": text})
    [finding] = json.loads(run_cli("lint", "a.json", "--json").output)["findings"]
    assert (finding["kind"], finding["line"], finding["file"]) == (kind, line, str(fixture.project / "a.json"))


@pytest.mark.parametrize("key", ["defaultMode", "additionalDirectories"])
def test_lint_command_secret_in_invalid_value_is_masked(fixture, run_cli, key):
    fixture.write({"a.json": json.dumps({"permissions": {key: "ghp_" + "a1" * 18}})})
    output = run_cli("lint", "a.json", "--sarif").output
    assert "[secret]" in output
    assert "ghp_" not in output
