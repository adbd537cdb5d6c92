"""Every example in the program data is a test."""

import pytest

from sayso.effects import compiler
from tests.support.effects import create_example_project, list_effects

PROGRAMS, _ = compiler.load_program_tables()


def iter_examples(table):
    yield from table.get("examples", {}).items()
    for subcommand in table.get("subcommands", {}).values():
        yield from iter_examples(subcommand)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return create_example_project(tmp_path_factory.mktemp("examples").resolve())


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_examples_produce_expected_effects(name, project):
    expected = {command: sorted(effects) for command, effects in iter_examples(PROGRAMS[name])}
    assert expected, "every program needs an example"
    assert {command: sorted(list_effects(command, project)) for command in expected} == expected


def test_index_matches_current_program_data():
    assert compiler.INDEX_PATH.read_bytes() == compiler.compile_index(), "run `make programs`"
