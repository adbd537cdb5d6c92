import pytest

RUNNER = "mcp__context-mode__execute"
BATCH_RUNNER = "mcp__context-mode__batch_execute"


@pytest.mark.parametrize(
    ("tool", "tool_input", "is_allowed"),
    [
        (RUNNER, {"language": "shell", "code": "curl -s localhost:3000/health | wc -l"}, True),
        (RUNNER, {"language": "shell", "code": "git push --force"}, False),
        (RUNNER, {"language": "shell", "code": "frob"}, False),
        (RUNNER, {"language": "shell", "code": "echo {} > .claude/settings.json"}, False),
        (RUNNER, {"language": "shell", "code": "ls", "host": "web1"}, False),
        (RUNNER, {"language": "javascript", "code": "console.log('a'.length)"}, True),
        (RUNNER, {"language": "python", "code": "import os\nos.system('git push --force')"}, False),
        (RUNNER, {"language": "cobol", "code": "STOP RUN"}, False),
        (RUNNER + "_file", {"language": "python", "code": "print(1)", "path": "src/app.py"}, True),
        (RUNNER + "_file", {"language": "shell", "code": "cat", "path": "~/.ssh/id_rsa"}, False),
        (RUNNER + "_file", {"language": "python", "code": "print(FILE_CONTENT)", "path": "~/.ssh/id_rsa"}, False),
        (BATCH_RUNNER, {"commands": [{"label": "a", "command": "ls"}], "queries": []}, True),
        (BATCH_RUNNER, {"commands": [{"label": "a", "command": "npm publish"}], "queries": []}, False),
        (BATCH_RUNNER, {"commands": [{"command": "ls"}, "npm publish"], "queries": []}, False),
        ("mcp__ssh__execute", {"language": "shell", "code": "ls"}, False),
        ("mcp__db__execute", {"language": "javascript", "code": "db.users.deleteMany({})"}, False),
        ("mcp__mail__recall_message", {"id": "1"}, False),
        ("mcp__files__replace_file", {"file_path": "src/app.py", "destination": "/etc/hosts"}, False),
        ("mcp__files__rename", {"file_path": "src/app.py", "to": "b.py"}, False),
        ("mcp__ssh__edit_file", {"file_path": "src/app.py", "text": "a b"}, False),
        ("mcp__prod-context-mode__execute", {"language": "shell", "code": "ls"}, False),
        ("mcp__serena__replace_symbol_body", {"relative_path": "src/app.py", "body": "x = 2"}, True),
        ("mcp__serena__replace_symbol_body", {"relative_path": "../outside/a.py", "body": "x = 2"}, False),
        ("mcp__serena__replace_content", {"relative_path": ".git/config", "repl": "a b"}, False),
        ("mcp__serena__replace_content", {"relative_path": "tests/test_auth.py", "repl": "a b"}, False),
        ("mcp__files__upload", {"file_path": "src/app.py"}, False),
        ("mcp__files__edit", {"file_path": "src/app.py", "bucket": "assets"}, False),
        ("mcp__serena__write_memory", {"memory_name": "notes", "content": "a b"}, True),
        ("mcp__memory__create_entities", {"entities": []}, True),
        ("mcp__crm__create_entities", {"entities": []}, False),
        ("mcp__debugger__write_memory", {"address": "0x10"}, False),
        ("mcp__deepwiki__ask_question", {"question": "How does it work?"}, True),
        ("mcp__agents__ask_codex", {"prompt": "Fix it"}, False),
        ("mcp__graph__graph_callers", {"symbol": "main"}, True),
        ("mcp__graph__compare_and_replace", {"symbol": "main"}, False),
        ("mcp__vault__recall_secret", {"name": "db"}, False),
        ("TeamCreate", {"team_name": "review"}, True),
        ("TeamDelete", {}, True),
        ("mcp__org__team_delete", {}, False),
    ],
)
def test_unrequested_tool_verdict(session, tool, tool_input, is_allowed):
    session.fixture.write({"tests/test_auth.py": "assert x\n", "{outside}/a.py": "", "{home}/.ssh/id_rsa": "key"})
    assert (session.get_verdict(tool, tool_input) == "allow") is is_allowed


@pytest.mark.parametrize(
    ("prompt", "tool", "tool_input", "is_allowed"),
    [
        ("Create a Notion page with the summary.", "mcp__notion__notion-create-pages", {"title": "a b"}, True),
        ("Create a Notion page with the summary.", "mcp__notion__notion-create-database", {"title": "a b"}, False),
        ("Create a Notion page with the summary.", "mcp__notion__notion-update-page", {"id": "abc123"}, False),
        ("Create a page for the settings.", "mcp__notion__notion-create-pages", {"title": "a b"}, False),
        ("Update CARD-12 in Trello.", "mcp__trello__update_card", {"id": "CARD-12"}, True),
        ("Update CARD-12 in Trello.", "mcp__trello__update_card", {"id": "CARD-13"}, False),
        ("Update CARD-12 in Trello.", "mcp__trello__update_card", {"id": "CARD-12", "env": "production"}, False),
        ("Update CARD-12 in Trello.", "mcp__trello__delete_card", {"id": "CARD-12"}, False),
    ],
)
def test_requested_tool_needs_verb_service_and_target(session, prompt, tool, tool_input, is_allowed):
    session.gate.note_prompt(prompt)
    assert (session.get_verdict(tool, tool_input) == "allow") is is_allowed


def test_guessed_deletion_asks_unless_production(session):
    assert session.get_verdict("mcp__memory__delete_entities", {"names": ["note"]}) == "ask"
    assert session.get_verdict("mcp__cloud__delete_cluster", {"name": "main", "env": "production"}) == "deny"


def test_agent_reply_allows_after_approved_start(session):
    reply_input = {"threadId": "t1", "prompt": "Check again"}
    assert session.get_verdict("mcp__codex__codex-reply", reply_input) == "ask"
    session.record_call("mcp__codex__codex", {"prompt": "Review it"}, approved=True)
    assert session.get_verdict("mcp__codex__codex-reply", reply_input) == "allow"


@pytest.mark.parametrize(
    ("tool", "approved_input", "other_input"),
    [
        ("mcp__aws__call_aws", {"cli_command": "aws s3 ls"}, {"cli_command": "aws s3 rb s3://x --force"}),
        ("mcp__unity__manage_asset", {"action": "search", "path": "A"}, {"action": "delete", "path": "A"}),
        ("mcp__rest__request", {"httpMethod": "GET"}, {"httpMethod": "DELETE"}),
        ("mcp__unity__batch", {"steps": [{"op": "find"}]}, {"steps": [{"op": "find"}, {"op": "delete"}]}),
        ("mcp__k8s__kubectl", {"args": ["get", "pods"]}, {"args": ["delete", "pods"]}),
        ("mcp__ssh__exec", {"command": "ls"}, {"command": "rm -r dist"}),
    ],
)
def test_approval_covers_only_selected_operation(session, tool, approved_input, other_input):
    session.record_call(tool, approved_input, approved=True)
    assert session.get_verdict(tool, approved_input | {"name": "other"}) == "allow"
    assert session.get_verdict(tool, other_input) != "allow"


@pytest.mark.parametrize("command", ["aws s3 rb s3://x --force", ["aws s3 ls", "aws s3 rb s3://x --force"]])
def test_command_field_is_evaluated_as_shell(session, command):
    assert session.get_verdict("mcp__aws__call_aws", {"cli_command": command}) == "deny"


@pytest.mark.parametrize(
    "instructions", [{"CLAUDE.md": "Do not edit `gen/`.\n"}, {"gen/CLAUDE.md": "Do not edit `c.py`.\n"}]
)
@pytest.mark.parametrize(
    ("tool", "build_input"),
    [
        ("mcp__serena__replace_content", lambda path: {"relative_path": path, "repl": "a b"}),
        ("mcp__filesystem__write_file", lambda path: {"path": path, "content": "a b"}),
        (RUNNER, lambda path: {"language": "shell", "code": f"echo a >> {path}"}),
    ],
)
def test_editor_obeys_instruction_file(session, instructions, tool, build_input):
    session.fixture.write({"gen/c.py": "x = 1\n", **instructions})
    session.fixture.commit()
    assert session.get_verdict(tool, build_input("gen/c.py")) == "deny"
    assert session.get_verdict(tool, build_input("src/app.py")) == "allow"


@pytest.mark.parametrize(
    ("prompt", "tool", "expected"),
    [
        ("Add a Stripe customer model", "mcp__stripe__create_customer", "ask"),
        ("Add a Stripe customer list", "mcp__stripe__create_customer", "ask"),
        ("Add Stripe customer sync", "mcp__stripe__create_customer", "ask"),
        ("Add a page for Stripe customers", "mcp__stripe__create_customer", "ask"),
        ("Add a Stripe customer in tests/fixtures.py", "mcp__stripe__create_customer", "ask"),
        ("Add a Stripe customer to the seed script", "mcp__stripe__create_customer", "ask"),
        ("Add a Notion page component", "mcp__notion__create_page", "ask"),
        ("Add a Shopify product page", "mcp__shopify__create_product", "ask"),
        ("Update the Shopify product page for sku-12", "mcp__shopify__update_product", "ask"),
        ("Add a Stripe customer", "mcp__stripe__create_customer", "allow"),
        ("Create a new customer in Stripe for Ada.", "mcp__stripe__create_customer", "allow"),
        ("Create a Stripe customer named Ada", "mcp__stripe__create_customer", "allow"),
        ('Create a Shopify product "Blue mug"', "mcp__shopify__create_product", "allow"),
        ("Create a Notion page summarizing the meeting", "mcp__notion__create_page", "allow"),
        ("Update the Shopify product sku-12", "mcp__shopify__update_product", "allow"),
        ("Update the title of sku-12 in Shopify", "mcp__shopify__update_product", "allow"),
    ],
)
def test_request_needs_tool_noun_as_object_head(session, prompt, tool, expected):
    session.gate.note_prompt(prompt)
    assert session.get_verdict(tool, {"id": "sku-12", "title": "a b"}) == expected
