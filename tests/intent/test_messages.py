"""Tests the scope of negations and exceptions, alternatives to a denied call, and the cost of parsing."""

import pytest

from sayso.intent import grammar
from sayso.intent.messages import parse_message
from sayso.intent.targets import ProjectFacts

FACTS = ProjectFacts(lambda name: "/" in name, {"git", "npm"}.__contains__)


@pytest.mark.parametrize(
    "text",
    [
        "do NOT, under any circumstances, deploy it",
        "never, and I mean never, deploy",
        "don't (I am serious) deploy",
        "Do. Not. Deploy.",
        "two things not to do: commit, deploy",
    ],
)
def test_negation_separated_from_verb_prohibits_action(text):
    message = parse_message(text, FACTS)
    assert message.authorizations == []
    assert any("deploy" in restriction.verbs for restriction in message.restrictions)


@pytest.mark.parametrize(
    "text",
    [
        "no toques nada fuera de src/ui",
        "ne touche à rien en dehors de src/ui",
        "не трогай ничего за пределами src/ui",
        "src/ui 以外は変更しないで",
        "不要改 src/ui 以外的文件",
        "src/ui 외에는 수정하지 마세요",
    ],
)
def test_prohibition_outside_directory_excepts_directory(text):
    assert [item.format_summary() for item in parse_message(text, FACTS).restrictions] == ["edit: except src/ui"]


@pytest.mark.parametrize("is_registered", [False, True])
@pytest.mark.parametrize("remote", ["origin", "fork"])
@pytest.mark.parametrize(("branch", "expected"), [("releases", False), ("main", False), ("fix/cart", True)])
def test_request_for_new_branch_never_covers_denied_branch(fixture, is_registered, remote, branch, expected):
    fixture.commit()
    config = fixture.project / ".git/config"
    config.write_text(config.read_text() + '[remote "fork"]\n\turl = https://example.com/fork.git\n')
    gate = fixture.create_gate("auto")
    if is_registered:
        gate.add_restriction(["Bash(git push *)"])
    else:
        gate.note_prompt("don't push")
    assert gate.check("Bash", {"command": f"git push {remote} HEAD:releases"}).verdict == "deny"
    gate.note_prompt("push to a new branch instead")
    assert (gate.check("Bash", {"command": f"git push {remote} HEAD:{branch}"}).verdict == "allow") is expected


def test_parse_message_with_many_short_lines_matches_each_clause_structure_once(monkeypatch):
    calls = []
    match_form = grammar._match_form
    monkeypatch.setattr(grammar, "_match_form", lambda *arguments: calls.append(1) or match_form(*arguments))
    message = parse_message("".join(f"fix x{index}\n" for index in range(1_500)) + "don't push", FACTS)
    assert [item.format_summary() for item in message.restrictions] == ["push"]
    assert len(calls) < 1_500
