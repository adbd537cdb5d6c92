import pytest

from sayso.analysis.suggest import suggest_rules


def suggest_for_call(fixture, tool, tool_input, **permissions):
    gate = fixture.create_gate(settings={"permissions": permissions})
    return suggest_rules(gate.check(tool, fixture.expand_placeholders(tool_input)), gate)


@pytest.mark.parametrize(
    ("command", "expected_rules"),
    [
        ("git status && npm test -- -u | tail", ["Bash(npm test *)"]),
        ("npm run build --watch", ["Bash(npm run build *)"]),
        ("git -C . commit -m x", ["Bash(git commit *)"]),
        ("uv run pytest -q tests", ["Bash(uv run pytest *)"]),
        ("python -m pytest -x", ["Bash(python -m pytest *)"]),
        ("python tools/gen.py --all", ["Bash(python tools/gen.py *)"]),
        ("CI=1 timeout 60 cargo test --all", ["Bash(cargo test *)"]),
        ("for p in a b; do go vet ./$p; done", ["Bash(go vet *)"]),
        ("go run cmd/main.go -v", ["Bash(go run cmd/main.go *)"]),
        ("gh pr create --fill", ["Bash(gh pr create *)"]),
        ("git checkout -b topic", ["Bash(git checkout -b *)"]),
        ("make check > out/log.txt", ["Bash(make check *)", "Edit(/out/**)"]),
        # A risky operation gets an exact rule.
        ("git push origin main", ["Bash(git push origin main)"]),
        ("git checkout main", ["Bash(git checkout main)"]),
        ("rm -rf build", ["Bash(rm -rf build)"]),
        ("npm run deploy -- --now", ["Bash(npm run deploy -- --now)"]),
        ("npm install left-pad", ["Bash(npm install left-pad)"]),
        ("sudo make install", ["Bash(sudo make install)"]),
        ("python -c 'print(1 + 1); import os'", ["Bash(python -c 'print(1 + 1); import os')"]),
        # No rule could be narrow, or none may be saved.
        ("ls", []),
        ("python", []),
        ("echo 'import os' | python -u -", []),
        ("python - <<E\nimport os\nE", []),
        ("bash", []),
        ("psql app", []),
        ("rm *.log", []),
        ('rm "$FILE"', []),
        ("eval $X", []),
        ("done", []),
        ("API_TOKEN=hunter2 ./deploy.sh", []),
        ("rm -rf /", []),
        ("echo x > .git/config", []),
        ("sayso rules add allow Bash", []),
    ],
)
def test_suggest_rules_for_command_returns_narrow_rules(fixture, command, expected_rules):
    assert suggest_for_call(fixture, "Bash", {"command": command}) == expected_rules


@pytest.mark.parametrize(
    ("tool", "tool_input", "expected_rules"),
    [
        ("Edit", {"file_path": "app/[id]/page.tsx"}, ["Edit(/app/\\[id]/**)"]),
        ("Write", {"file_path": "a*.md"}, ["Edit(/a\\*.md)"]),
        ("Write", {"file_path": "~/notes/2027/a.md"}, ["Edit(~/notes/2027/a.md)"]),
        ("Read", {"file_path": "~/notes/2027/a.md"}, ["Read(~/notes/2027/**)"]),
        ("Read", {"file_path": "~/.config/tool/a"}, ["Read(~/.config/tool/a)"]),
        ("Read", {"file_path": "/etc/ssl/a.conf"}, ["Read(//etc/ssl/a.conf)"]),
        ("Read", {"file_path": "~/.ssh/id_rsa"}, []),
        ("Grep", {"pattern": "a", "path": "{home}"}, []),
        ("Write", {"file_path": ".claude/settings.json"}, []),
        ("WebFetch", {"url": "https://Docs.example.com/a?b"}, ["WebFetch(domain:docs.example.com)"]),
        ("mcp__github__create_issue", {}, ["mcp__github__create_issue"]),
        ("Skill", {"skill": "review", "args": "1"}, ["Skill(review *)"]),
        ("AskUserQuestion", {}, []),
    ],
)
def test_suggest_rules_for_other_tool_returns_narrow_rules(fixture, tool, tool_input, expected_rules):
    assert suggest_for_call(fixture, tool, tool_input) == expected_rules


def test_suggest_rules_with_ask_rule_omits_restricted_command(fixture):
    assert suggest_for_call(fixture, "Bash", {"command": "npm test && git push"}, ask=["Bash(git push *)"]) == [
        "Bash(npm test *)"
    ]
    assert suggest_for_call(fixture, "Bash", {"command": "npm test"}, ask=["Bash"]) == []


def test_suggest_rules_for_many_commands_returns_at_most_five(fixture):
    assert len(suggest_for_call(fixture, "Bash", {"command": "; ".join(f"make t{index}" for index in range(9))})) == 5
