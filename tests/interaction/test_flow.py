import asyncio
import json
import subprocess

import pytest

from sayso import Mode
from sayso.interaction import Answer, ApprovalFlow, ModeState, Scope

NPM_TEST = {"command": "npm test"}


def capture_request(gate, tool, input, **options):
    requests = []
    ApprovalFlow(gate, lambda request: requests.append(request) or False, **options).resolve(tool, input)
    return requests[0]


def list_labels(request):
    return [option.label for option in request.options]


def test_approver_is_not_called_for_allow_or_deny(fixture):
    fixture.write_settings(deny=["Bash(curl *)"])
    flow = ApprovalFlow(fixture.create_gate(), lambda request: pytest.fail("asked"))
    assert flow.resolve("Bash", {"command": "ls"})
    outcome = flow.resolve("Bash", {"command": "curl example.com"})
    assert not outcome and not outcome.stop and "Bash(curl *)" in outcome.message


def test_ask_without_approver_is_denied(fixture):
    outcome = ApprovalFlow(fixture.create_gate()).resolve("Bash", NPM_TEST)
    assert not outcome and "nobody to ask" in outcome.message and not outcome.stop


def test_flow_accepts_sync_and_async_approvers(fixture):
    async def approve_call(request):
        return Answer(True)

    gate = fixture.create_gate()
    assert ApprovalFlow(gate, lambda request: True).resolve("Bash", NPM_TEST).by == "person"
    assert asyncio.run(ApprovalFlow(gate, approve_call).aresolve("Bash", NPM_TEST))
    assert asyncio.run(ApprovalFlow(gate, lambda request: approve_call(request)).aresolve("Bash", NPM_TEST))
    assert asyncio.run(ApprovalFlow(gate, lambda request: True).asettle(gate.check("Bash", NPM_TEST)))
    assert "needs `aresolve`" in ApprovalFlow(gate, approve_call).settle(gate.check("Bash", NPM_TEST)).message


@pytest.mark.parametrize("error", [KeyboardInterrupt, EOFError, RuntimeError])
def test_approver_exception_denies(fixture, error):
    def approver(request):
        raise error

    outcome = ApprovalFlow(fixture.create_gate(), approver).resolve("Bash", NPM_TEST)
    assert not outcome and outcome.stop is (error is not RuntimeError)


@pytest.mark.parametrize("answer", [None, "no", 1, Answer("no")])
def test_approver_result_other_than_true_denies(fixture, answer):
    assert not ApprovalFlow(fixture.create_gate(), lambda request: answer).resolve("Bash", NPM_TEST)


def test_rejection_stops_turn_unless_it_has_comment(fixture):
    assert ApprovalFlow(fixture.create_gate(), lambda request: False).resolve("Bash", NPM_TEST).stop
    outcome = ApprovalFlow(fixture.create_gate(), lambda request: Answer(False, "use make")).resolve("Bash", NPM_TEST)
    assert not outcome.stop and outcome.message.endswith("use make")


def test_approval_comment_is_appended_to_result(fixture):
    flow = ApprovalFlow(fixture.create_gate(), lambda request: Answer(True, "then lint"))
    assert (
        flow.finish(flow.resolve("Bash", NPM_TEST), "3 passed") == "3 passed\n\nThe user said yes, and added: then lint"
    )


@pytest.mark.parametrize("scope", Scope)
@pytest.mark.parametrize("call", [("Bash", NPM_TEST), ("Write", {"file_path": "src/a.py", "content": ""})])
def test_saved_rule_applies_in_its_scope(fixture, scope, call):
    fixture.commit()
    gate = fixture.create_gate()
    assert ApprovalFlow(gate, lambda request: Answer(True, rules=request.rules, scope=scope)).resolve(*call)
    assert gate.check(*call).findings[0].rule.source.layer == scope
    assert bool(fixture.create_gate().check(*call)) is (scope is not Scope.SESSION)
    status = subprocess.run(["git", "status", "--porcelain"], cwd=fixture.project, capture_output=True, text=True)
    assert bool(status.stdout) is (scope is Scope.PROJECT)


def test_rule_saved_in_untrusted_project_applies_to_session_with_notice(fixture):
    gate = fixture.create_gate(trusted=False)
    outcome = ApprovalFlow(gate, lambda request: Answer(True, rules=request.rules, scope="project")).resolve(
        "Bash", NPM_TEST
    )
    assert "sayso trust" in outcome.notices[0]
    assert gate.check("Bash", NPM_TEST) and not fixture.create_gate(trusted=False).check("Bash", NPM_TEST)


@pytest.mark.parametrize("rule", ["Bash(python *)", "Bash", "Bash(npm", f"Bash(x ghp_{'a1B2' * 9})", "Bash(a\nb)"])
def test_invalid_or_unsafe_rule_is_not_saved(fixture, rule):
    gate = fixture.create_gate()
    outcome = ApprovalFlow(gate, lambda request: Answer(True, rules=[rule])).resolve("Bash", NPM_TEST)
    assert outcome and "this once only" in outcome.notices[0] and not gate.settings.rules


def test_request_proposes_one_rule_per_unapproved_invocation(fixture):
    request = capture_request(fixture.create_gate(), "Bash", {"command": "ls && npm test && cargo build | tail"})
    assert request.rules == ["Bash(npm test *)", "Bash(cargo build *)"]


def test_request_proposes_no_ineffective_rule(fixture):
    fixture.write_settings(ask=["Bash(git push *)"])
    assert not capture_request(fixture.create_gate(), "Bash", {"command": "npm test && git push"}).rules
    assert not capture_request(
        fixture.create_gate(), "Write", {"file_path": ".claude/settings.json", "content": "{}"}
    ).rules
    fixture.write_settings("managed", {"allowManagedPermissionRulesOnly": True})
    assert not capture_request(fixture.create_gate(), "Bash", NPM_TEST).rules


def test_auto_option_switches_mode_unless_disabled(fixture):
    gate = fixture.create_gate()
    assert list_labels(capture_request(gate, "Bash", NPM_TEST))[2:] == ["Yes, and switch to auto mode", "No"]
    assert ApprovalFlow(gate, lambda request: request.options[2].answer).resolve("Bash", NPM_TEST)
    assert gate.mode is Mode.AUTO
    fixture.write_settings("user", disableAutoMode="disable")
    assert "Yes, and switch to auto mode" not in list_labels(capture_request(fixture.create_gate(), "Bash", NPM_TEST))


def test_answer_cannot_switch_to_bypass_unless_enabled(fixture):
    gate = fixture.create_gate()
    for modes in (None, ModeState(gate, requested="default")):
        ApprovalFlow(gate, lambda request: Answer(True, mode=Mode.BYPASS), modes=modes).resolve("Bash", NPM_TEST)
        assert gate.mode is Mode.MANUAL


def test_edited_input_is_checked_against_deny_rules(fixture):
    fixture.write_settings(deny=["Bash(rm *)"])
    assert not ApprovalFlow(fixture.create_gate(), lambda request: Answer(True, input={"command": "rm a"})).resolve(
        "Bash", NPM_TEST
    )


@pytest.mark.parametrize(
    ("settings", "bypass", "first_options"),
    [
        ({}, False, [("Yes, and use auto mode", Mode.AUTO)]),
        ({"disableAutoMode": "disable"}, False, [("Yes, auto-accept edits", Mode.ACCEPT_EDITS)]),
        ({}, True, [("Yes, and switch to BYPASS PERMISSIONS (no further prompts) for this session", Mode.BYPASS)]),
        (
            {"showClearContextOnPlanAccept": True},
            False,
            [("Yes, clear context and use auto mode", Mode.AUTO), ("Yes, and use auto mode", Mode.AUTO)],
        ),
    ],
)
def test_plan_approval_selects_next_mode(fixture, monkeypatch, settings, bypass, first_options):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    expected = [*first_options, ("Yes, manually approve edits", Mode.MANUAL), ("No, keep planning", Mode.PLAN)]
    for index, (label, mode) in enumerate(expected):
        gate = fixture.create_gate(settings=settings)
        modes = ModeState(gate, requested="plan", allow_bypass=bypass)
        option = capture_request(gate, "ExitPlanMode", {"plan": "p"}, modes=modes).options[index]
        ApprovalFlow(gate, lambda request, answer=option.answer: answer, modes=modes).resolve(
            "ExitPlanMode", {"plan": "p"}
        )
        assert (option.label, gate.mode) == (label, mode)


def test_request_escapes_control_characters(fixture):
    request = capture_request(fixture.create_gate(), "Bash", {"command": "touch 'a\x1b[2K\r\u202eb\x9b'"})
    assert request.subject == r"touch 'a\x1b[2K\r\u202eb\x9b'"
    assert all(text.isprintable() for text in (*request.effects, *request.reasons, *list_labels(request)))


def test_edit_request_shows_diff(fixture):
    fixture.write({"a.py": "one\r\ntwo\r\nthree\r\n", "big.txt": "same\n" * 6000 + "old\n" + "same\n" * 6000})
    edit = {"file_path": "a.py", "old_string": "one\ntwo", "new_string": "one\n2"}
    assert (
        capture_request(fixture.create_gate(), "Edit", edit).subject == "a.py\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n three"
    )
    edit = {"file_path": "big.txt", "old_string": "old", "new_string": "new"}
    assert capture_request(fixture.create_gate(), "Edit", edit).subject == "big.txt\n@@ line 6001 @@\n-old\n+new"
    assert (
        capture_request(fixture.create_gate(), "Write", {"file_path": "b", "content": "x"}).subject
        == "b (new file)\n@@ -0,0 +1 @@\n+x"
    )


@pytest.mark.parametrize(
    ("command", "risk"),
    [
        ("cat /etc/hostname", "low"),
        ("curl https://example.com", "low"),
        ("npm test", "medium"),
        ("python -m pytest", "medium"),
        ("rm committed.txt", "medium"),
        ("echo x > new.txt", "medium"),
        ("git commit -m x", "medium"),
        ("rm draft.txt", "high"),
        ("echo x > draft.txt", "high"),
        ("npm run deploy", "high"),
        ("git push", "high"),
        ("touch ../elsewhere", "high"),
        ("touch .git/hooks/pre-commit", "high"),
        ("frobnicate", "high"),
    ],
)
def test_request_risk_matches_reversibility(fixture, command, risk):
    fixture.write({"committed.txt": "a"})
    fixture.commit()
    fixture.write({"draft.txt": "b"})
    assert capture_request(fixture.create_gate(), "Bash", {"command": command}).risk == risk


@pytest.mark.parametrize(("tool", "input"), [("Bash", {}), ("Bash", None), (None, {}), ("Edit", {"file_path": "a\0"})])
def test_unreadable_call_prompts_with_high_risk(fixture, tool, input):
    assert capture_request(fixture.create_gate(), tool, input).risk == "high"


def test_decision_is_logged_only_with_host_name(fixture):
    log = fixture.home / ".local/state/sayso/audit.jsonl"
    ApprovalFlow(fixture.create_gate()).resolve("Bash", NPM_TEST)
    assert not log.exists()
    ApprovalFlow(fixture.create_gate(), host="mine").resolve("Bash", NPM_TEST)
    entry = json.loads(log.read_text())
    assert (entry["host"], entry["verdict"], entry["answer"]) == ("mine", "ask", "deny")


def test_subject_notes_symlink_unreadable_file_and_replace_all(fixture):
    fixture.write({"{outside}/far": "a\n", "link": {"symlink": "{outside}/far"}, "big": "x" * 2**21 + "\na\na\n"})
    (fixture.project / "latin").write_bytes(b"caf\xe9")

    def get_subject(tool, path, **fields):
        return capture_request(fixture.create_gate(), tool, {"file_path": path, **fields}).subject

    assert get_subject("Read", "link") == f"link -> {fixture.outside}/far"
    assert get_subject("Write", "link", content="b\n") == f"link -> {fixture.outside}/far\n@@ -1 +1 @@\n-a\n+b"
    assert get_subject("Write", "latin", content="b").startswith("latin (replaces a file that cannot be shown)\n")
    replace_all_fields = {"old_string": "a", "new_string": "b", "replace_all": True}
    assert get_subject("Edit", "latin", **replace_all_fields).startswith("latin (every occurrence)\n")
    assert get_subject("Edit", "big", **replace_all_fields).endswith("\n-a\n-a\n+b\n+b")


def test_uncertain_protected_path_is_high_risk_without_rules(fixture):
    request = capture_request(fixture.create_gate("auto"), "Bash", {"command": "echo x > .pre-commit-config.yaml"})
    assert request.decision.findings[0].ground == "unsure" and request.risk == "high" and not request.rules
