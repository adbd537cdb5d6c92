"""Rules for the tools that are not Bash."""

import pytest

from sayso.rules.grammar import split_rules


@pytest.mark.parametrize(
    ("permissions", "tool", "tool_input", "expected"),
    [
        ({"deny": ["Agent(Explore)"]}, "Task", {"subagent_type": "Explore"}, "deny"),
        ({"deny": ["Task(Explore)"]}, "Agent", {"subagent_type": "Plan"}, "allow"),
        ({"ask": ["Agent(model: opus)"]}, "Agent", {"model": "opus"}, "ask"),
        ({"ask": ["Agent(model:opus)"]}, "Agent", {"model": "claude-opus"}, "allow"),
        ({"ask": ["Agent(isolation:*)"]}, "Agent", {}, "allow"),
        ({"allow": ["Skill(commit)"]}, "Skill", {"skill": "commit"}, "allow"),
        ({"allow": ["Skill(commit)"]}, "Skill", {"skill": "commit", "args": "-a"}, "ask"),
        ({"allow": ["Skill(review-pr *)"]}, "Skill", {"skill": "review-pr", "args": "7"}, "allow"),
        ({"deny": ["Skill(deploy)"]}, "Skill", {"skill": "/deploy", "args": "now"}, "deny"),
        ({"allow": ["AskUserQuestion"]}, "AskUserQuestion", {}, "ask"),
        ({"deny": ["*"]}, "EndConversation", {}, "allow"),
        ({"deny": ["KillShell"]}, "TaskStop", {}, "deny"),
        ({}, "TodoWrite", {}, "allow"),
        ({}, "WebSearch", {"query": "a"}, "ask"),
        ({}, "SomethingNew", {}, "ask"),
        ({}, "EnterWorktree", {"path": ".claude/worktrees/a"}, "allow"),
        ({}, "EnterWorktree", {"path": "../a"}, "ask"),
        ({"deny": ["Bash(rm *)"]}, "Monitor", {"command": "rm a"}, "deny"),
        ({"allow": ["Bash"]}, "Monitor", {"ws": {"url": "wss://example.com"}}, "ask"),
        ({}, "Glob", {"pattern": "**/*.py"}, "allow"),
        ({}, "Glob", {"pattern": "../*"}, "ask"),
        ({}, "Glob", {"pattern": "/etc/*"}, "ask"),
        ({"deny": ["Read(.env)"]}, "Grep", {"pattern": "a"}, "allow"),
        ({"allow": ["mcp__files"], "deny": ["Read(.env)"]}, "mcp__files__read", {"path": ".env"}, "ask"),
        ({"allow": ["mcp__files"], "deny": ["Edit(*.lock)"]}, "mcp__files__write_file", {"path": "a.lock"}, "ask"),
        ({"allow": ["mcp__files"], "deny": ["Edit(.env)"]}, "mcp__files__read_file", {"path": ".env"}, "allow"),
        ({"allow": ["mcp__files"]}, "mcp__files__write_file", {"path": ".claude/settings.json"}, "ask"),
        ({"deny": ["Read(*.{crt,cer})"]}, "Read", {"file_path": "a.cer"}, "deny"),
        ({"deny": ["Read(../outside/**)"]}, "Read", {"file_path": "../outside/a"}, "deny"),
        ({"deny": ["Read($HOME/.ssh/**)"]}, "Read", {"file_path": "~/.ssh/id"}, "deny"),
        ({"allow": ["WebFetch"]}, "WebFetch", {"url": "https://a.example\\@b.example/"}, "ask"),
        ({"deny": ["WebFetch(domain:a.example)"]}, "WebFetch", {"url": "https://%61.example/"}, "deny"),
        ({"allow": ["PowerShell(Get-ChildItem src)"]}, "PowerShell", {"command": "gci SRC"}, "allow"),
        ({"allow": ["PowerShell(Get-ChildItem *)"]}, "PowerShell", {"command": "gci; iex $x"}, "ask"),
        (
            {"allow": ["PowerShell"], "deny": ["PowerShell(Remove-Item *)"]},
            "PowerShell",
            {"command": "ls|DEL a"},
            "deny",
        ),
        ({"allow": ["Bash"]}, "PowerShell", {"command": "ls"}, "ask"),
        ({"allow": ["Cd(~/code/*)"]}, "Cd", {"path": "~/code/a"}, "allow"),
        ({"allow": ["Cd(~/code/*)"]}, "Cd", {"path": "~/code/a/b"}, "deny"),
        ({"allow": ["Cd(~/code/**)"]}, "Cd", {"path": "~/code"}, "allow"),
    ],
)
def test_tool_rule_each_form_gives_expected_verdict(permissions, tool, tool_input, expected, fixture):
    fixture.write({".env": "", "{home}/code/a/b": {"dir": True}})
    assert fixture.create_gate(settings={"permissions": permissions}).check(tool, tool_input).verdict == expected


def test_grep_unfiltered_by_host_is_recursive_read(fixture):
    fixture.write({".env": ""})
    gate = fixture.create_gate(disallowed_tools=["Read(.env)"], filters_searches=False)
    assert gate.check("Grep", {"pattern": "a"}).verdict == "deny"
    assert gate.check("Grep", {"pattern": "a", "glob": "*.py"}).verdict == "allow"


def test_split_rules_separator_in_parentheses_is_preserved():
    assert split_rules("Bash(git log *, a),Read Edit(a b)") == ["Bash(git log *, a)", "Read", "Edit(a b)"]


def test_tool_rule_lowercase_name_matches_custom_tool(fixture):
    denying_gate = fixture.create_gate("bypassPermissions", disallowed_tools=["write"])
    assert [denying_gate.check(tool, {"file_path": "a"}).verdict for tool in ("write", "Write")] == ["deny", "deny"]
    allowing_gate = fixture.create_gate(allowed_tools=["write"])
    assert [allowing_gate.check(tool, {"file_path": "a"}).verdict for tool in ("write", "Write")] == ["allow", "ask"]
