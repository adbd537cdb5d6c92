import pytest

from sayso.intent.segmentation import (
    MAX_SENTENCE_LENGTH,
    SegmentKind,
    find_imports,
    segment_instructions,
    segment_prompt,
    split_sentences,
)


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("push it", SegmentKind.TYPED),
        ("Fix the bug\n    push it", SegmentKind.TYPED),
        ("Steps:\n- fix the bug\n- push it", SegmentKind.TYPED),
        ("# Plan\n\n- fix the bug\n\npush it", SegmentKind.TYPED),
        ("# Plan\n\n- push it\n\nThoughts?", SegmentKind.PASTED),
        ("The ticket says:\npush it", SegmentKind.PASTED),
        ("The ticket says:\n\npush it", SegmentKind.PASTED),
        ("See\n```\npush it\n```", SegmentKind.VERBATIM),
        ("See\n> push it", SegmentKind.VERBATIM),
        ("It failed\nhint: push it", SegmentKind.VERBATIM),
        ("| a |\n| - |\n| push it |", SegmentKind.VERBATIM),
    ],
)
def test_segment_prompt_by_structure_classifies_author(prompt, expected):
    assert [block.kind for block in segment_prompt(prompt) if "push it" in block.text] == [expected]


def test_segment_instructions_after_comment_keeps_line_and_labels():
    block = segment_instructions("# A\n## Old\n## B\n<!-- x\ny -->\nRules:\n\n- item\n")[-1]
    assert (block.text, block.line, block.labels) == ("item", 8, ("A", "B", "Rules:"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One. Two!\nThree", [(0, "One."), (0, "Two!"), (1, "Three")]),
        ("Run `a. b`, e.g. on v1.2 now.", [(0, "Run `a. b`, e.g. on v1.2 now.")]),
        ("**Stop...** Go", [(0, "**Stop...**"), (0, "Go")]),
        ("好。不要推送", [(0, "好。"), (0, "不要推送")]),
    ],
)
def test_split_sentences_with_punctuation_splits_outside_code(text, expected):
    assert list(split_sentences(text)) == expected


def test_split_sentences_without_punctuation_limits_length():
    assert [len(text) for _, text in split_sentences("a" * (MAX_SENTENCE_LENGTH + 1))] == [MAX_SENTENCE_LENGTH, 1]


def test_find_imports_in_code_or_address_ignores_them():
    text = "See @a.md, @b\\ c.md#top and `@span.md`; me@host.md\n\n```\n@fence.md\n```\n"
    assert find_imports(segment_instructions(text)) == ["a.md", "b c.md"]
