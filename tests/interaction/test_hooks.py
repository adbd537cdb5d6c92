import asyncio
import json
import os

import pytest

from sayso import Mode
from sayso.hosts.adapters import claude
from sayso.hosts.installation import config_files
from sayso.interaction import ApprovalFlow, Hooks
from sayso.interaction.handlers import is_matcher_match, select_handlers
from tests.support.confined import wait_until
from tests.support.mock_model import MockModel, Raw
from tests.support.user_hooks import build_answering_hook, build_command_hook, build_hook_settings, build_printing_hook

ALLOW = build_answering_hook(permissionDecision="allow")
ASK = build_answering_hook(permissionDecision="ask", permissionDecisionReason="look first")
DENY = build_answering_hook(permissionDecision="deny", permissionDecisionReason="not today")
DENIAL = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}


def create_flow(fixture, settings, mode="default", approver=None, **options):
    gate = fixture.create_gate(mode, settings=settings, **options)
    return ApprovalFlow(gate, approver, hooks=Hooks(gate))


def resolve_command(fixture, settings, text="ls", mode="default", **options):
    return create_flow(fixture, settings, mode, **options).resolve("Bash", {"command": text})


def build_request_hook_settings(**decision):
    return build_hook_settings(build_answering_hook("PermissionRequest", decision=decision), event="PermissionRequest")


@pytest.mark.parametrize(
    ("matcher", "expected_names"),
    [
        ("", "Bash Edit NotebookEdit mcp__srv__x"),
        ("*", "Bash Edit NotebookEdit mcp__srv__x"),
        ("Bash|Edit", "Bash Edit"),
        ("Bash, Edit", "Bash Edit"),
        ("bash", ""),
        ("mcp__srv", ""),
        ("mcp__srv__.*", "mcp__srv__x"),
        ("Edit.*", "Edit NotebookEdit"),
    ],
)
def test_matcher_selects_tool_names(matcher, expected_names):
    assert [
        name for name in ("Bash", "Edit", "NotebookEdit", "mcp__srv__x") if is_matcher_match(matcher, name)
    ] == expected_names.split()


def test_hook_payload_has_documented_fields(fixture):
    settings = build_hook_settings(build_command_hook('cat > "$CLAUDE_PROJECT_DIR/input.json"'))
    create_flow(fixture, settings, session_id="s1").resolve(
        "Read", {"file_path": "a/../b"}, call_id="t1", agent="scout"
    )
    assert json.loads((fixture.project / "input.json").read_text()) == {
        "session_id": "s1",
        "transcript_path": "",
        "cwd": str(fixture.project),
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": "Read",
        "tool_input": {"file_path": str(fixture.project / "b")},
        "tool_use_id": "t1",
        "agent_id": "scout",
    }


@pytest.mark.parametrize("mode", Mode)
@pytest.mark.parametrize(
    "handler",
    [
        DENY,
        build_command_hook("echo not today >&2; exit 2"),
        build_command_hook(ALLOW["command"] + "; echo not today >&2; exit 2"),
        build_command_hook(DENY["command"] + "; exit 1"),
        build_printing_hook({"decision": "block", "reason": "not today"}),
        build_printing_hook(
            {"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "not today"}}
        ),
        build_command_hook("sh", args=["-c", "echo not today >&2; exit 2"]),
    ],
)
def test_hook_denial_applies_in_every_mode(fixture, mode, handler):
    outcome = resolve_command(fixture, build_hook_settings(ALLOW, handler), mode=mode)
    assert not outcome and outcome.by == "hook" and "not today" in outcome.message


@pytest.mark.parametrize("mode", Mode)
def test_hook_ask_forces_prompt_without_proposed_rules(fixture, mode):
    requests = []
    outcome = resolve_command(
        fixture, build_hook_settings(ALLOW, ASK), mode=mode, approver=lambda request: requests.append(request) or True
    )
    assert bool(outcome) is (mode is not Mode.DONT_ASK)
    assert all(
        request.reasons == ["A hook in --settings asks for approval: look first"] and not request.rules
        for request in requests
    )


@pytest.mark.parametrize(
    ("mode", "text", "allowed"),
    [
        ("default", "npm test", True),
        ("dontAsk", "npm test", True),
        ("plan", "cat /etc/hostname", True),
        ("plan", "frobnicate", False),
        ("default", "curl example.com", False),
        ("default", "git push", False),
        ("default", "touch .git/hooks/x", False),
        ("bypassPermissions", "rm -rf ~", False),
        ("bypassPermissions", "echo > .claude/settings.json", False),
    ],
)
def test_hook_allow_supplies_only_missing_approval(fixture, mode, text, allowed):
    fixture.write_settings(deny=["Bash(curl *)"], ask=["Bash(git push *)"])
    assert bool(resolve_command(fixture, build_hook_settings(ALLOW), text, mode)) is allowed


def test_updated_input_is_checked_by_gate(fixture):
    fixture.write_settings(deny=["Bash(rm *)"])
    outcome = resolve_command(
        fixture,
        build_hook_settings(build_answering_hook(updatedInput={"command": "ls -l"}, additionalContext="tidied")),
        "rm a",
    )
    assert outcome and outcome.input == {"command": "ls -l"} and outcome.message == "tidied"
    assert not resolve_command(
        fixture, build_hook_settings(build_answering_hook(permissionDecision="allow", updatedInput={"command": "rm a"}))
    )


@pytest.mark.parametrize("should_block", [False, True])
@pytest.mark.parametrize(
    ("handler", "notice"),
    [
        (build_command_hook("exit 1"), "status 1"),
        (build_command_hook("./missing"), "status 127"),
        (build_command_hook("./missing", args=[]), "could not start"),
        (build_command_hook("sleep 600", timeout=0.05), "timed out"),
        (build_command_hook("echo '{'"), "does not parse"),
        (build_answering_hook(permissionDecision="maybe"), "malformed decision"),
        (build_printing_hook({"hookSpecificOutput": {"permissionDecision": "allow"}}), "hookEventName"),
        ({"type": "prompt"}, "does not run"),
        ({"type": "http", "url": "file:///x"}, "http or https"),
    ],
)
def test_hook_failure_adds_notice_and_blocks_only_if_configured(fixture, handler, notice, should_block):
    outcome = resolve_command(
        fixture, build_hook_settings(handler | {"onFailure": "block"} if should_block else handler)
    )
    assert bool(outcome) is not should_block and notice in outcome.notices[0]


@pytest.mark.parametrize("event", [[1], [{"hooks": [1]}], "x", [{"matcher": "(", "hooks": []}]])
def test_malformed_configuration_adds_notice(fixture, event):
    assert "is skipped" in resolve_command(fixture, {"hooks": {"PreToolUse": event}}).notices[0]


def test_hooks_run_concurrently_and_duplicates_once(fixture):
    rendezvous_script = "echo >> {0}; until [ -e {1} ]; do sleep 0.01; done"
    settings = build_hook_settings(
        build_command_hook(rendezvous_script.format("a", "b"), timeout=60),
        build_command_hook(rendezvous_script.format("b", "a"), timeout=60),
    )
    fixture.write_settings("user", settings)
    assert not resolve_command(fixture, settings).notices
    assert (fixture.project / "a").read_text() == "\n"


def test_background_hook_does_not_affect_verdict(fixture):
    assert resolve_command(fixture, build_hook_settings(build_command_hook("touch ran; exit 2", **{"async": True})))
    assert wait_until((fixture.project / "ran").exists)


def test_cancellation_kills_hook(fixture):
    async def cancel_resolution():
        flow = create_flow(
            fixture, build_hook_settings(build_command_hook("echo $$ > draft; mv draft pid; exec sleep 600"))
        )
        task = asyncio.create_task(flow.aresolve("Bash", {"command": "ls"}))
        await asyncio.to_thread(wait_until, lambda: (fixture.project / "pid").exists() and flow.hooks._running_pids)
        task.cancel()

    asyncio.run(cancel_resolution())
    with pytest.raises(ProcessLookupError):
        os.kill(int((fixture.project / "pid").read_text()), 0)


@pytest.mark.parametrize(("text", "should_run"), [("ls", False), ("ls && echo $(git -C . log)", True), ("ls 'a", True)])
def test_if_rule_selects_hook(fixture, text, should_run):
    assert (
        resolve_command(fixture, build_hook_settings(DENY | {"if": "Bash(git *)"}), text).by == "hook"
    ) is should_run


def test_continue_false_stops_agent(fixture):
    outcome = resolve_command(
        fixture, build_hook_settings(build_printing_hook({"continue": False, "stopReason": "enough\x1b"}))
    )
    assert not outcome and outcome.stop and outcome.notices == ["enough\\x1b"]


@pytest.mark.parametrize("layer", ["project", "local"])
def test_untrusted_project_cannot_add_or_disable_hooks(fixture, layer):
    fixture.commit()
    fixture.write_settings(layer, build_hook_settings(build_command_hook("touch ran")))
    assert resolve_command(fixture, None, trusted=False) and not (fixture.project / "ran").exists()
    assert resolve_command(fixture, None) and (fixture.project / "ran").exists()
    fixture.write_settings("user", build_hook_settings(DENY))
    fixture.write_settings(layer, {"disableAllHooks": True})
    assert not resolve_command(fixture, None, trusted=False) and resolve_command(fixture, None)


def test_managed_hooks_are_disabled_only_by_managed_settings(fixture):
    fixture.write_settings("managed", build_hook_settings(DENY))
    assert not resolve_command(fixture, {"disableAllHooks": True})
    fixture.write_settings("managed", build_hook_settings(DENY) | {"disableAllHooks": True})
    assert resolve_command(fixture, None)
    fixture.write_settings("managed", {"allowManagedHooksOnly": True})
    assert resolve_command(fixture, build_hook_settings(DENY))


def test_sayso_hook_is_not_selected(fixture):
    gate = fixture.create_gate()
    config_files.install_hook(
        claude.HOST, gate.store.get_layer_path("user"), config_files.build_hook_command(claude.HOST)
    )
    config_files.install_hook(
        claude.HOST,
        gate.store.get_layer_path("local"),
        config_files.build_server_command("local", None, 1, gate.locations),
    )
    commands = ("sayso hook claude", "'/opt/bin/sayso' hook claude", "python -m sayso hook claude", "notsayso hook")
    fixture.write_settings("project", build_hook_settings(*map(build_command_hook, commands)))
    handlers, problems = select_handlers(gate, "PreToolUse", {"tool_name": "Bash"})
    assert [handler.fields["command"] for handler in handlers] == ["notsayso hook"] and not problems


def test_http_hook_handles_replies_headers_and_allowlists(fixture, monkeypatch):
    monkeypatch.setenv("LISTED", "one")
    monkeypatch.setenv("UNLISTED", "two")
    replies = [
        Raw(200, json.dumps(DENIAL)),
        Raw(200, ""),
        Raw(403, json.dumps(DENIAL)),
        Raw(200, "ok"),
        Raw(200, "", 600),
    ]
    with MockModel(replies) as server:
        headers = {"X-Key": "$LISTED-${UNLISTED}"}
        handler = {"type": "http", "url": f"{server.url}/messages", "headers": headers, "allowedEnvVars": ["LISTED"]}
        assert not resolve_command(fixture, build_hook_settings(handler))
        assert not resolve_command(fixture, build_hook_settings(handler) | {"httpHookAllowedEnvVars": []}).notices
        assert "403" in resolve_command(fixture, build_hook_settings(handler)).notices[0]
        assert not resolve_command(fixture, build_hook_settings(handler | {"onFailure": "block"}))
        assert (
            "does not allow"
            in resolve_command(fixture, build_hook_settings(handler) | {"allowedHttpHookUrls": []}).notices[0]
        )
        assert len(server.requests) == 4 and server.requests[0]["tool_input"] == {"command": "ls"}
        assert [sent["x-key"] for sent in server.headers[:2]] == ["one-", "-"]
        assert "timed out" in resolve_command(fixture, build_hook_settings(handler | {"timeout": 0.05})).notices[0]


def test_permission_request_hook_resolves_prompt(fixture):
    assert resolve_command(fixture, build_request_hook_settings(behavior="allow"), "npm test").by == "hook"
    assert resolve_command(fixture, build_request_hook_settings(behavior="allow"), "npm test", can_prompt=False)
    assert not resolve_command(fixture, build_request_hook_settings(behavior="allow"), "npm test", "dontAsk")
    assert not resolve_command(fixture, build_request_hook_settings(behavior="allow"), "echo > .claude/settings.json")
    denial = resolve_command(
        fixture, build_request_hook_settings(behavior="deny", message="why", interrupt=True), "npm test"
    )
    assert not denial and denial.stop and denial.message.endswith("why")
    assert resolve_command(
        fixture,
        build_hook_settings(build_command_hook("exit 2"), event="PermissionRequest"),
        "npm test",
        approver=lambda request: True,
    )


@pytest.mark.parametrize(("text", "allowed"), [("make", True), ("curl example.com", False), ("git push", False)])
def test_permission_request_updated_input_is_rechecked(fixture, text, allowed):
    fixture.write_settings(deny=["Bash(curl *)"], ask=["Bash(git push *)"])
    assert (
        bool(
            resolve_command(
                fixture, build_request_hook_settings(behavior="allow", updatedInput={"command": text}), "npm test"
            )
        )
        is allowed
    )


def test_echoed_suggestion_saves_rule(fixture):
    resolve_command(
        fixture, build_hook_settings(build_command_hook("cat > input.json"), event="PermissionRequest"), "npm test"
    )
    sent = json.loads((fixture.project / "input.json").read_text())
    assert "tool_use_id" not in sent
    resolve_command(
        fixture,
        build_request_hook_settings(behavior="allow", updatedPermissions=sent["permission_suggestions"]),
        "npm test",
    )
    assert fixture.create_gate().check("Bash", {"command": "npm test -- x"})


def test_updated_permissions_applies_valid_entries(fixture):
    fixture.write_settings("project", allow=["Bash(a)", "Bash(b)"], ask=["Bash(c)"])
    destination = {"destination": "projectSettings"}
    updates = [
        {"type": "replaceRules", "behavior": "allow", "rules": [{"toolName": "WebSearch"}], **destination},
        {"type": "removeRules", "behavior": "ask", "rules": [{"toolName": "Bash", "ruleContent": "c"}], **destination},
        {"type": "addDirectories", "directories": [str(fixture.outside)], **destination},
        {"type": "setMode", "mode": "acceptEdits", "destination": "session"},
        {"type": "setMode", "mode": "bypassPermissions", "destination": "session"},
        {"type": "addRules"},
    ]
    flow = create_flow(fixture, build_request_hook_settings(behavior="allow", updatedPermissions=updates))
    assert len(flow.resolve("Bash", {"command": "npm test"}).notices) == 2
    assert [rule.text for rule in flow.gate.settings.rules] == ["WebSearch"]
    assert flow.gate.settings.directories == [str(fixture.outside)] and flow.gate.mode is Mode.ACCEPT_EDITS


def test_permission_denied_fires_only_for_auto_mode_denial(fixture):
    fixture.write_settings(deny=["Bash(ls *)"])
    settings = build_hook_settings(build_answering_hook("PermissionDenied", retry=True), event="PermissionDenied")
    assert "try this call again" in resolve_command(fixture, settings, "git push --force origin main", "auto").message
    assert "try this call again" not in resolve_command(fixture, settings, "ls", "auto").message


def test_post_tool_use_hook_replaces_output_and_adds_feedback(fixture):
    output_hook = build_answering_hook("PostToolUse", updatedToolOutput={"stdout": "masked"}, additionalContext="note")
    flow = create_flow(
        fixture, build_hook_settings(output_hook, build_command_hook("echo lint >&2; exit 2"), event="PostToolUse")
    )
    assert flow.finish(flow.resolve("Bash", {"command": "ls"}), "raw") == "masked\n\nnote\n\nA hook objects: lint"
    assert flow.finish(flow.resolve("Bash", {"command": "ls"}), "raw", failed=True) == "raw"


def test_hook_allow_does_not_override_uncertain_guard(fixture):
    protected_write = "echo x > .pre-commit-config.yaml"
    assert resolve_command(fixture, build_hook_settings(ALLOW), "frobnicate", "auto") and not resolve_command(
        fixture, build_hook_settings(ALLOW), protected_write, "auto"
    )
    assert not resolve_command(
        fixture,
        build_request_hook_settings(behavior="allow", updatedInput={"command": protected_write}),
        "frobnicate",
        "auto",
    )


def test_hook_payload_has_resolved_file_path(fixture):
    fixture.write({"{outside}/deep/a": "", "link": {"symlink": "{outside}/deep"}})
    create_flow(fixture, build_hook_settings(build_command_hook("cat > seen"))).resolve(
        "Write", {"file_path": "link/../b", "content": ""}
    )
    assert json.loads((fixture.project / "seen").read_text())["tool_input"]["file_path"] == f"{fixture.outside}/b"


def test_other_server_on_sayso_route_is_selected(fixture):
    gate = fixture.create_gate(settings=build_hook_settings({"type": "http", "url": "http://localhost:1/hooks/claude"}))
    assert select_handlers(gate, "PreToolUse", {"tool_name": "Bash"})[0]


@pytest.mark.parametrize(
    ("rule", "text", "allowed"), [("Bash(make *)", "make", True), ("Bash(make *)", "$X", False), ("(", "make", False)]
)
def test_hook_with_uncertain_match_can_deny_but_not_allow(fixture, rule, text, allowed):
    assert bool(resolve_command(fixture, build_hook_settings(ALLOW | {"if": rule}), text)) is allowed
    assert "not today" in resolve_command(fixture, build_hook_settings(DENY | {"if": rule}), text).message
