import re
import shutil

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from benchmarks.parser_agreement import Outcome, compare_parsers, iter_sayso_commands
from sayso.shell.parser import parse_script
from sayso.shell.syntax import ParseError
from tests.support.bash_grammar import generate_script

PROGRAM_NAME_PATTERN = re.compile(r"(?<!f)p\d+")
deterministic_settings = settings(derandomize=True, deadline=None, database=None, max_examples=200)
random_generators = st.randoms(use_true_random=True)


def generate_supported_script(random):
    """Discard a script with a comment in a substitution inside `$((...))`, which the parser rejects as ambiguous."""
    text = generate_script(random)
    try:
        parse_script(text)
    except ParseError as error:
        assume("a comment in $((" not in str(error))
    return text


@pytest.mark.skipif(not (shutil.which("bash") and shutil.which("shfmt")), reason="needs bash and shfmt")
@deterministic_settings
@given(random_generators)
def test_parse_script_generated_script_agrees_with_bash_and_shfmt(random):
    text = generate_supported_script(random)
    # shfmt does not parse the command in `${a:-<(b)}`, which bash runs. It therefore omits `b`, and reports the
    # `$(no)` of a quoted heredoc inside `b`.
    assume(not re.search(r"(?s):-<\(.*\$\(no\)", text))
    assert compare_parsers(text) in (Outcome.SAME, Outcome.UNCOMPARED, Outcome.EXTRA), text


@deterministic_settings
@given(random_generators)
def test_parse_script_generated_script_finds_every_program(random):
    text = generate_supported_script(random)
    names = {name for name, _ in iter_sayso_commands(parse_script(text))}
    assert names - {"export", "break"} == set(PROGRAM_NAME_PATTERN.findall(text)), text


@deterministic_settings
@given(random_generators)
def test_parse_script_inserted_line_continuation_preserves_commands(random):
    text = generate_supported_script(random)
    index = random.randrange(len(text))
    line = text[text.rfind("\n", 0, index) + 1 : index]
    assume("#" not in line and not line.endswith("\\") and "<<" not in text[:index])
    continued_text = f"{text[:index]}\\\n{text[index:]}"
    assert list(iter_sayso_commands(parse_script(continued_text))) == list(iter_sayso_commands(parse_script(text)))


@deterministic_settings
@given(random_generators)
def test_parse_script_mutated_script_succeeds_or_reports_valid_position(random):
    text = generate_script(random, 3)
    for index in range(len(text)):
        for mutated_text in (text[:index], text[:index] + random.choice("'\"\\`$(){}[]<>&|;#\n") + text[index:]):
            try:
                parse_script(mutated_text)
            except ParseError as error:
                assert 0 <= error.position <= len(mutated_text) + 1, mutated_text
