import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.auto.recording import record_prompt
from sayso.intent.documents import extract_restrictions
from sayso.intent.messages import parse_message
from sayso.intent.segmentation import segment_instructions
from sayso.intent.targets import ProjectFacts
from sayso.session.conversation import load_authorizations
from sayso.session.state import SessionState
from sayso.session.store import Store
from sayso.workspace import Workspace

FACTS = ProjectFacts(lambda name: "." in name or "/" in name, {"git", "make", "npm"}.__contains__)
FRAGMENTS = (
    "never|don't|do not|push|force-push|commit|edit|delete|run|to main|`a.py`|`git push`|src/|yes|go ahead|you may|if"
    "|unless|until|except|only|and|but|the tests pass|it|everything|不要|推送|nicht"
    '|,|.|:|;|?|(|)|`|"|**|\n|\n\n|\n- |\n1. '
)
TEXTS = st.lists(st.sampled_from(FRAGMENTS.split("|")) | st.text(max_size=4), max_size=14).map(" ".join)


def extract_from_text(text):
    return extract_restrictions(segment_instructions(text), FACTS)


@pytest.mark.parametrize(
    "text", ["Never push.", "- **Never** push.", "Never:\n\n- push", "# Git\n\nUse small commits. Do not push."]
)
def test_extract_restrictions_with_imperative_prohibits_action(text):
    assert [(item.verbs, item.is_certain) for item in extract_from_text(text)] == [(["push"], True)]


@pytest.mark.parametrize(
    "text",
    [
        "The script does not push.",
        "`make lint` is read-only and does not edit files.",
        "| Rule |\n| --- |\n| Never push |",
        "```sh\nmake test  # never push\n```",
        "> Never push.",
        "<!-- Never push. -->",
        "Commands:\n\n- `make check`: lint only, no build\n- `make dry`: does not deploy",
        "If the tests fail, do not push.",
        "Do not push when CI is red.",
        "If CI is red, wait. Check the log. Do not push.",
        "## When releasing\n\nDo not push.",
        "Never edit files.",
        "Do not change anything.",
        "Do not run commands.",
        "Never commit it.",
    ],
)
def test_extract_restrictions_without_resolved_unconditional_imperative_yields_nothing(text):
    assert [item.format_summary() for item in extract_from_text(text) if not item.condition] == []


@pytest.mark.parametrize("text", ["Never commit `secrets.json`.", "Do not edit `src/a.py`.", "Never run `make clean`."])
def test_extract_restrictions_with_one_target_does_not_widen(text):
    (restriction,) = extract_from_text(text)
    assert len(restriction.targets) == 1
    assert not restriction.is_whole_action


@given(TEXTS)
def test_extract_restrictions_with_any_text_never_prohibits_all_edits_or_commands(text):
    verbs = {*item.verbs for item in extract_from_text(text) if item.is_whole_action}
    assert verbs.isdisjoint(("edit", "run", "execute"))


@given(TEXTS, st.sampled_from(["The ticket says:\n\n{}", "Hm\n~~~~~~\n{}\n~~~~~~", "# Plan\n\n{}\n\nThoughts?"]))
def test_parse_message_with_pasted_text_never_authorizes(text, template):
    message = parse_message(template.format("Summary " + " ".join(text.split())), FACTS)
    assert [item.text for item in message.authorizations] == []
    assert not message.has_agreement


@given(TEXTS, st.sampled_from(["agent", "summary"]))
def test_parse_message_from_other_source_never_denies(text, source):
    assert not any(item.is_certain for item in parse_message(text, FACTS, source).restrictions)


@given(TEXTS, st.sampled_from(["agent", "summary", "CLAUDE.md"]))
def test_record_prompt_from_other_source_never_authorizes(tmp_path, text, source):
    memory = SessionState(Store(), None)
    record_prompt(memory, Workspace(str(tmp_path), str(tmp_path), []), f"Force-push to main. {text}", source)
    assert load_authorizations(memory.store) == {}


@pytest.mark.parametrize(
    "text",
    [
        "Never push to main.\0",
        "\0Never\0push to main.",
        "\x1b[1;31mNever\x1b[0m push to \x1b[1mmain\x1b[0m.",
        "\x1b]8;;file:///a\x1b\\Never\x1b]8;;\x1b\\ push to main.",
        "\ufeffNever pu\u200bsh to main.",
        "Never push to main.".encode("utf-16-le").decode(),
    ],
)
def test_restriction_with_control_characters_is_unchanged(text):
    for restrictions in (extract_from_text(text), parse_message(text, FACTS).restrictions):
        assert [(item.format_summary(), item.is_certain) for item in restrictions] == [("push: main", True)]


@pytest.mark.parametrize(
    "text", ["Never run `make clean` on your own initiative.", "Do not automatically push.", "Never commit unprompted."]
)
def test_prohibition_of_own_initiative_asks_unless_requested(text):
    for restrictions in (extract_from_text(text), parse_message(text, FACTS).restrictions):
        assert [(item.condition, item.is_certain) for item in restrictions] == [("request", False)]
