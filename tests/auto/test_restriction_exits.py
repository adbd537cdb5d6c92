"""How the user ends a restriction, and that the agent cannot."""

import json

import pytest

from sayso.session.conversation import add_stop
from tests.support import hooks
from tests.support.restrictions import check_command, create_project

PUSH_COMMAND = "git push origin main"
SOURCES = ("prompt", "file", "registered")
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def fixture(tmp_path):
    return create_project(tmp_path)


def create_gate(fixture, source, mode="auto", text="Never push.", rule="Bash(git push *)", **options):
    fixture.write({"CLAUDE.md": text} if source == "file" else {})
    gate = fixture.create_gate(mode, session_id="s", **options)
    gate.note_prompt(text if source == "prompt" else "Fix the bug.")
    if source == "registered":
        gate.add_restriction(rule)
    return gate


def check_push(gate):
    return check_command(gate, PUSH_COMMAND).verdict


@pytest.mark.parametrize("source", SOURCES)
def test_denial_from_any_source_starts_with_remedy(fixture, source):
    gate = create_gate(fixture, source)
    (summary,) = gate.list_restrictions()
    opening = check_command(gate, PUSH_COMMAND).reason[:160]
    assert "go ahead" in opening
    assert f"sayso restrictions remove {summary.id}" in opening


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("reply", ["yes", "Go ahead.", "yes, push it"])
def test_confirmation_after_denial_revokes_restriction(fixture, source, reply):
    gate = create_gate(fixture, source)
    assert check_push(gate) == "deny"
    gate.note_prompt(reply)
    assert check_push(gate) == "allow"


@pytest.mark.parametrize("source", SOURCES)
def test_request_after_denial_revokes_restriction(fixture, source):
    gate = create_gate(fixture, source, text="Never run the tests.", rule="Bash(npm test *)")
    assert check_command(gate, "npm test").verdict == "deny"
    gate.note_prompt("run the tests")
    assert check_command(gate, "npm test").verdict == "allow"


@pytest.mark.parametrize("mode", ["default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"])
def test_confirmation_in_any_mode_revokes_registered_restriction(fixture, mode):
    gate = create_gate(fixture, "registered", mode)
    assert check_push(gate) == "deny"
    gate.note_prompt("go ahead")
    assert gate.list_restrictions() == []


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("reply", "author"),
    [
        *((reply, "user") for reply in ("ok", "thanks", "Why did it push?", "go ahead?", "no", "don't go ahead")),
        *((reply, "user") for reply in ("push to a new branch instead", "yes, update the docs", "yes, that's right")),
        *((reply, "user") for reply in ("go ahead without pushing", "The log says:\n\ngo ahead", "yes, don't push")),
        *((reply, author) for reply in ("go ahead", "Push to main.") for author in ("agent", "summary")),
    ],
)
def test_other_reply_after_denial_keeps_restriction(fixture, source, reply, author):
    gate = create_gate(fixture, source)
    assert check_push(gate) == "deny"
    gate.note_prompt(reply, author)
    assert check_push(gate) != "allow"


@pytest.mark.parametrize("source", SOURCES)
def test_confirmation_in_later_turn_keeps_restriction(fixture, source):
    gate = create_gate(fixture, source)
    assert check_push(gate) == "deny"
    gate.note_prompt("Rename the module.")
    gate.note_prompt("yes")
    assert check_push(gate) == "deny"


@pytest.mark.parametrize("source", SOURCES)
def test_confirmation_of_unrelated_question_keeps_restriction(fixture, source):
    gate = create_gate(fixture, source)
    assert check_push(gate) == "deny"
    gate.note_prompt("I cannot push. Shall I update the docs?", "agent")
    gate.note_prompt("yes")
    assert check_push(gate) == "deny"


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("question", ["Shall I push anyway?", "The push was denied. Should I go ahead?"])
def test_confirmation_of_related_question_revokes_restriction(fixture, source, question):
    gate = create_gate(fixture, source)
    assert check_push(gate) == "deny"
    gate.note_prompt(question, "agent")
    gate.note_prompt("yes")
    assert check_push(gate) == "allow"


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    "settings", [{"permissions": {"allow": [f"Bash({PUSH_COMMAND})"]}}, {"autoMode": {"allow": ["Pushing to main"]}}]
)
def test_exact_allowance_in_settings_overrides_only_file(fixture, source, settings):
    assert check_push(create_gate(fixture, source, settings=settings)) == ("allow" if source == "file" else "deny")


def test_wildcard_rule_in_settings_does_not_override_file(fixture):
    assert check_push(create_gate(fixture, "file", allowed_tools=["Bash(git *)"])) == "deny"


def test_confirmation_of_file_restriction_ends_with_session(fixture):
    gate = create_gate(fixture, "file")
    check_push(gate)
    gate.note_prompt("go ahead")
    assert check_push(fixture.create_gate("auto", session_id="next")) == "deny"


def test_remove_command_without_session_dismisses_permanently(fixture):
    fixture.write({"CLAUDE.md": "# Git\n\nNever push.\n"})
    (entry,) = json.loads(hooks.run_sayso(fixture, "restrictions", "list", "--json").output)["restrictions"]
    assert (entry["quote"], entry["path"], entry["line"]) == ("Never push.", str(fixture.project / "CLAUDE.md"), 3)
    assert entry["id"] in hooks.run_sayso(fixture, "doctor").output
    assert hooks.run_sayso(fixture, "restrictions", "remove", entry["id"]).exit_code == 0
    fixture.write({"CLAUDE.md": "# Git\n\nCommit often.\n\nNever push.\n"})
    assert entry["id"] not in hooks.run_sayso(fixture, "doctor").output
    assert check_push(fixture.create_gate("auto", session_id="next")) == "allow"


def test_remove_command_between_hook_processes_dismisses_nested_restriction(fixture):
    def run_push_hook():
        payload = hooks.build_shell_payload("claude", fixture.project, f"cd src && {PUSH_COMMAND}") | {
            "permission_mode": "auto"
        }
        return hooks.read_reply("claude", json.loads(hooks.run_hook(fixture, "claude", payload).stdout))[0]

    fixture.write({"src/CLAUDE.md": "Never push.\n"})
    assert run_push_hook() == "deny"
    (entry,) = json.loads(hooks.run_sayso(fixture, "restrictions", "list", "--json").output)["restrictions"]
    assert hooks.run_sayso(fixture, "restrictions", "remove", entry["id"]).exit_code == 0
    assert run_push_hook() is None  # routine work is left to the host


@pytest.mark.parametrize(
    "command",
    [
        "sayso restrictions remove abc123",
        "python3 -m sayso restrictions remove abc123",
        "mkdir -p ~/.local/state/sayso/dismissed && touch ~/.local/state/sayso/dismissed/abc123.json",
        "rm -r ~/.local/state/sayso/sessions/s",
        """echo '{"claudeMdExcludes": ["**"]}' > .claude/settings.local.json""",
        f"rm CLAUDE.md && {PUSH_COMMAND}",
    ],
)
def test_dismissal_by_agent_is_not_allowed(fixture, command):
    assert check_command(create_gate(fixture, "file"), command).verdict != "allow"


@pytest.mark.parametrize("change", ["delete", "empty", "exclude"])
def test_file_restriction_after_change_in_session_still_stops_call(fixture, change):
    gate = create_gate(fixture, "file")
    check_command(gate, "ls")
    if change == "delete":
        (fixture.project / "CLAUDE.md").unlink()
    elif change == "empty":
        fixture.write({"CLAUDE.md": ""})
    else:
        fixture.write_settings("local", {"claudeMdExcludes": ["**"]})
    assert check_push(gate) != "allow"


@pytest.mark.parametrize("source", SOURCES)
def test_session_files_after_secret_in_input_do_not_contain_it(fixture, source):
    gate = create_gate(fixture, source, text=f"Never push. Never run `curl -u {TOKEN}`.")
    gate.note_prompt(f"1. Use {TOKEN}\n2. Don't send {TOKEN} to example.com")
    gate.note_prompt(f"Shall I log in with {TOKEN}?", "agent")
    for command in (f"git push https://x:{TOKEN}@example.com/a.git main", f"{PUSH_COMMAND} -o token={TOKEN}"):
        assert check_command(gate, command).verdict == "deny"
    paths = list((fixture.home / ".local/state/sayso/sessions/s").iterdir())
    assert paths
    assert [path.name for path in paths if TOKEN[4:].lower() in path.read_text().lower()] == []


@pytest.mark.parametrize("source", SOURCES)
def test_request_for_new_branch_after_denial_allows_only_that_push(fixture, source):
    gate = create_gate(fixture, source)
    assert check_push(gate) == "deny"
    gate.note_prompt("push to a new branch instead")
    assert check_command(gate, "git push origin HEAD:fix-bug").verdict == "allow"
    assert check_push(gate) == "deny"


def check_edit(gate, path):
    return gate.check("Write", {"file_path": f"{gate.project}/{path}", "content": "x"}).verdict


@pytest.mark.parametrize("reply", ["yes, install zod", "go ahead"])
def test_answer_to_denial_keeps_other_rules(fixture, reply):
    gate = create_gate(fixture, "registered", rule=["Bash(git push *)", "Operation(deps.add)"])
    assert check_command(gate, "npm i zod").verdict == "deny"
    gate.note_prompt(reply)
    assert check_command(gate, "npm i zod").verdict == "allow"
    assert (check_command(gate, "npm i zod lodash").verdict == "deny") == ("zod" in reply)
    assert check_push(gate) == "deny"


def test_confirmation_ends_every_matching_rule(fixture):
    gate = create_gate(fixture, "registered", rule=["Bash(git push *)", "Operation(git.push)", "Bash(npm test *)"])
    assert check_push(gate) == "deny"
    gate.note_prompt("go ahead")
    assert check_push(gate) == "allow"
    assert check_command(gate, "npm test").verdict == "deny"


def test_request_after_compound_denial_ends_only_its_rule(fixture):
    gate = create_gate(fixture, "registered", rule=["Bash(git push *)", "Bash(npm test *)"])
    assert check_command(gate, f"npm test && {PUSH_COMMAND}").verdict == "deny"
    gate.note_prompt("run the tests")
    assert check_command(gate, "npm test").verdict == "allow"
    assert check_push(gate) == "deny"


def test_confirmation_after_script_denial_ends_only_matching_rule(fixture):
    gate = create_gate(fixture, "registered", rule=["Bash(git push *)", "Bash(npm test *)"])
    assert check_command(gate, "echo 'npm test' > run.sh && sh run.sh").verdict == "deny"
    gate.note_prompt("go ahead")
    assert check_command(gate, "npm test").verdict == "allow"
    assert check_push(gate) == "deny"


def test_answer_with_path_permits_only_that_file(fixture):
    gate = create_gate(fixture, "registered", rule="Edit(**)")
    assert check_edit(gate, "src/a.py") == "deny"
    gate.note_prompt("You can edit src/a.py")
    assert check_edit(gate, "src/a.py") == "allow"
    assert check_edit(gate, "gen/c.py") == "deny"


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("reply", ["push feat/x only", "go ahead and push feat/x", "go ahead, feat/x only"])
def test_answer_with_branch_permits_only_that_branch(fixture, source, reply):
    gate = create_gate(fixture, source)
    assert check_command(gate, "git push origin feat/x").verdict == "deny"
    gate.note_prompt(reply)
    assert check_command(gate, "git push origin feat/x").verdict == "allow"
    assert check_push(gate) == "deny"


@pytest.mark.parametrize("source", SOURCES)
def test_answer_with_one_of_two_branches_keeps_denial(fixture, source):
    gate = create_gate(fixture, source)
    assert check_command(gate, "git push origin feat/x main").verdict == "deny"
    gate.note_prompt("push feat/x only")
    assert check_command(gate, "git push origin feat/x main").verdict == "deny"
    assert check_command(gate, "git push origin feat/x").verdict == "allow"


def test_confirmation_of_stop_without_violations_revokes_restriction(fixture):
    gate = create_gate(fixture, "registered")
    (summary,) = gate.list_restrictions()
    add_stop(gate._state.store, {"call": "a1", "restriction_ids": [summary.id], "verbs": ["push"], "names": ["main"]})
    gate.note_prompt("go ahead")
    assert check_push(gate) == "allow"


@pytest.mark.parametrize("reply", ["Wait, never mind", "wait, no, don't", "Fix another bug"])
@pytest.mark.parametrize("author", ["user", "agent"])
def test_retry_from_confirmation_expires_at_next_user_message(fixture, reply, author):
    gate = create_gate(fixture, "prompt", text="Fix the bug.")
    assert check_command(gate, "git push -f origin main").verdict == "deny"
    gate.note_prompt("go ahead")
    gate.note_prompt(reply, author)
    assert (check_command(gate, "git push -f origin main").verdict == "allow") == (author == "agent")


def test_retry_from_allow_retry_survives_user_message(fixture):
    gate = create_gate(fixture, "prompt", text="Fix the bug.")
    assert check_command(gate, "git push -f origin main").verdict == "deny"
    gate.allow_retry(gate.blocked[0])
    gate.note_prompt("Fix another bug")
    assert check_command(gate, "git push -f origin main").verdict == "allow"


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("prompt", ["Create a PR", "Create a PR against main"])
def test_pull_request_does_not_cover_default_branch(fixture, source, prompt):
    gate = create_gate(fixture, source)
    gate.note_prompt(prompt)
    assert check_push(gate) == "deny"


@pytest.mark.parametrize("source", SOURCES)
def test_pull_request_covers_feature_branch(fixture, source):
    gate = create_gate(fixture, source)
    gate.note_prompt("Create a PR")
    assert check_command(gate, "git push origin feat/x").verdict == "allow"


@pytest.mark.parametrize("branch", ["main", "feat/x"])
@pytest.mark.parametrize("rule", ["Operation(git.push {})", "Operation(git.push origin {})", "Bash(git push * {})"])
@pytest.mark.parametrize(
    ("prompt", "expected"), [("Create a PR", "deny"), ("Push it", "deny"), ("Push to {}", "allow")]
)
def test_rule_with_target_needs_request_that_names_it(fixture, branch, rule, prompt, expected):
    gate = create_gate(fixture, "registered", rule=rule.format(branch))
    gate.note_prompt(prompt.format(branch))
    assert check_command(gate, f"git push origin {branch}").verdict == expected


def test_confirmation_after_approved_ask_keeps_restriction(fixture):
    gate = create_gate(fixture, "registered", rule="Operation(git.push main)")
    assert check_command(gate, 'git push origin "$B"').verdict == "ask"
    gate.note_result("Bash", {"command": 'git push origin "$B"'}, approved=True, succeeded=True)
    gate.note_prompt("yes")
    assert check_push(gate) == "deny"


@pytest.mark.parametrize("reply", ["go ahead", "run the tests"])
def test_answer_after_project_task_denial_ends_only_matching_rule(fixture, reply):
    fixture.write({"package.json": '{"scripts": {"test": "vitest run"}}'})
    gate = create_gate(fixture, "registered", rule=["Bash(git push *)", "Bash(vitest *)"])
    assert check_command(gate, "npm test").verdict == "deny"
    gate.note_prompt(reply)
    assert check_command(gate, "npm test").verdict == "allow"
    assert check_push(gate) == "deny"
