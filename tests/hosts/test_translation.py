"""The translation of each host's tool calls, observed through deny rules."""

import json

import pytest

from tests.support.hooks import build_call_payload, send_payload

RULES = ["Bash(rm *)", "Read(/private/**)", "Edit(/locked/**)", "WebFetch(domain:bad.example)"]
RULES += ["mcp__my_db__drop_table", "mcp__git-hub__merge", "Agent(Explore)", "Skill(deploy)", "WebSearch"]


def build_patch(*lines):
    return "\n".join(["*** Begin Patch", "*** Add File: fine.txt", "+fine", *lines, "*** End Patch"])


DENIED_CALLS = [
    ("codex", "apply_patch", {"command": build_patch("*** Update File: locked/a", "@@", "-a", "+b")}),
    ("codex", "apply_patch", {"command": build_patch("*** Delete File: locked/a")}),
    ("codex", "apply_patch", {"command": build_patch("*** Update File: free", "*** Move to: locked/a")}),
    ("codex", "apply_patch", {"command": build_patch("*** Update File: locked/a", "*** Move to: free")}),
    ("codex", "apply_patch", {"command": build_patch("  *** Add File: src/../locked/b \r", "+x")}),
    ("codex", "mcp__my_db__drop_table", {}),
    ("gemini", "run_shell_command", {"command": "cat key", "dir_path": "private"}),
    ("gemini", "replace", {"file_path": "locked/a", "old_string": "a", "new_string": "b"}),
    ("gemini", "grep_search", {"pattern": "x"}),
    ("gemini", "grep_search", {"pattern": "x", "dir_path": "private"}),
    ("gemini", "read_many_files", {"include": ["src/**", "priv*/key"]}),
    ("gemini", "web_fetch", {"prompt": "Compare https://good.example/a with (HTTPS://bad.example)."}),
    ("gemini", "google_web_search", {"query": "x"}),
    ("gemini", "mcp_my_db_drop_table", {}),
    ("gemini", "invoke_agent", {"agent_name": "Explore", "prompt": "x"}),
    ("gemini", "activate_skill", {"name": "deploy"}),
    ("copilot", "bash", json.dumps({"command": "rm x"})),
    ("copilot", "view", {"path": "private/key", "file_path": "src/a"}),
    ("copilot", "edit", {"path": "locked/a", "old_str": "a", "new_str": "b"}),
    ("copilot", "str_replace_editor", {"command": "view", "path": "private/key"}),
    ("copilot", "str_replace_editor", {"command": "create", "path": "locked/b", "file_text": "x"}),
    ("copilot", "apply_patch", build_patch("*** Delete File: locked/a")),
    ("copilot", "grep", {"pattern": "x", "paths": ["src", "private"]}),
    ("copilot", "rg", {"pattern": "x", "paths": "private"}),
    ("copilot", "web_fetch", {"url": "https://bad.example/"}),
    ("copilot", "git-hub-merge", {}),
    ("copilot", "task", {"agent_type": "Explore", "prompt": "x"}),
    ("cursor", "Shell", {"command": "cat key", "working_directory": "private"}),
    ("cursor", "Write", {"file_path": "locked/a", "content": "x"}),
    ("cursor", "Delete", {"file_path": "locked/a"}),
    ("cursor", "Grep", {"pattern": "x"}),
    ("opencode", "bash", {"command": "cat key", "workdir": "private"}),
    ("opencode", "read", {"filePath": "private/key", "file_path": "src/a"}),
    ("opencode", "edit", {"filePath": "locked/a", "oldString": "a", "newString": "b"}),
    ("opencode", "apply_patch", {"patchText": build_patch("*** Delete File:locked/a")}),
    ("opencode", "grep", {"pattern": "x", "include": "k*"}),
    ("opencode", "webfetch", {"url": "https://bad.example/"}),
    ("opencode", "task", {"subagent_type": "Explore", "prompt": "x"}),
    ("opencode", "skill", {"name": "deploy"}),
    ("opencode", "my_db_drop_table", {}),
]
UNRESTRICTED_CALLS = [
    ("claude", "Grep", {"pattern": "x"}),
    ("claude", "StructuredOutput", {"answer": 1}),
    ("codex", "apply_patch", {"command": build_patch("+*** Delete File: locked/a")}),
    ("codex", "update_plan", {"plan": []}),
    ("gemini", "grep_search", {"pattern": "x", "dir_path": "src"}),
    ("gemini", "grep_search", {"pattern": "x", "include_pattern": "*.py"}),
    ("gemini", "glob", {"pattern": "**/*"}),
    ("gemini", "list_directory", {"dir_path": "."}),
    ("gemini", "read_many_files", {"include": ["**/*.py"]}),
    ("gemini", "mcp_my_db_list_tables", {}),
    ("gemini", "update_topic", {"title": "x"}),
    ("copilot", "str_replace_editor", {"command": "view", "path": "locked/a"}),
    ("copilot", "glob", {"pattern": "*"}),
    ("copilot", "git-hub-list", {}),
    ("cursor", "Write", {"file_path": "src/b", "content": "x"}),
    ("opencode", "my_db_list_tables", {}),
    ("opencode", "todowrite", {"todos": []}),
]


@pytest.fixture
def restricted_project(fixture):
    fixture.write({"private/key": "k", "locked/a": "a", "src/a": "a"})
    fixture.write_settings(deny=RULES)
    return fixture


def send_call(fixture, host, tool, input, **extra_fields):
    return send_payload(
        fixture,
        host,
        build_call_payload(host, fixture.project, tool, input) | {"servers": ["my", "my_db"]} | extra_fields,
    )


@pytest.mark.parametrize(("host", "tool", "input"), DENIED_CALLS)
def test_translated_call_matches_deny_rule(restricted_project, host, tool, input):
    verdict, reason = send_call(restricted_project, host, tool, input)
    assert verdict == "deny"
    assert any(rule in reason for rule in RULES), reason


@pytest.mark.parametrize(("host", "tool", "input"), UNRESTRICTED_CALLS)
def test_translated_call_outside_rules_is_not_blocked(restricted_project, host, tool, input):
    assert send_call(restricted_project, host, tool, input)[0] in (None, "allow")


def test_gemini_mcp_context_identifies_server(restricted_project):
    context = {"server_name": "git-hub", "tool_name": "merge"}
    assert send_call(restricted_project, "gemini", "mcp_shortened", {}, mcp_context=context)[0] == "deny"


def test_search_with_no_ignore_matches_rules_for_ignored_files(restricted_project):
    restricted_project.write({".gitignore": "private/\n"})
    restricted_project.commit()
    assert send_call(restricted_project, "gemini", "grep_search", {"pattern": "x"})[0] is None
    assert send_call(restricted_project, "gemini", "grep_search", {"pattern": "x", "no_ignore": True})[0] == "deny"


def test_cursor_dedicated_events_are_translated(restricted_project):
    restricted_project.write(
        {".cursor/mcp.json": json.dumps({"mcpServers": {"my_db": {"command": "npx", "args": ["db"]}}})}
    )
    mcp = {"hook_event_name": "beforeMCPExecution"}
    assert send_call(restricted_project, "cursor", "drop_table", "{}", **mcp, command="npx db")[0] == "deny"
    assert send_call(restricted_project, "cursor", "list_tables", "{}", **mcp, command="npx db")[0] is None
    assert (
        send_call(restricted_project, "cursor", "drop_table", "{}", **mcp, url="https://unlisted.example")[0] == "ask"
    )
    read = {
        "hook_event_name": "beforeReadFile",
        "file_path": str(restricted_project.project / "private/key"),
        "cwd": None,
    }
    roots = [str(restricted_project.outside), str(restricted_project.project)]
    assert send_call(restricted_project, "cursor", None, None, **read, workspace_roots=roots)[0] == "deny"


def test_opencode_plan_agent_maps_to_plan_mode(restricted_project):
    write = {"filePath": "src/b", "content": ""}
    assert send_call(restricted_project, "opencode", "write", write, agent="build")[0] is None
    assert "plan mode" in send_call(restricted_project, "opencode", "write", write, agent="plan")[1]
