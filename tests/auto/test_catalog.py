import re
import tomllib
from pathlib import Path

import pytest

import sayso.auto
from sayso.auto import hazards, traversal
from sayso.auto.dispatch import DETECTOR_LOADERS, select_detector
from sayso.auto.hazards import HAZARDS
from sayso.auto.operations import READ_ONLY_OPERATIONS, ROUTINE_OPERATIONS, VERBS_BY_OPERATION
from sayso.effects.catalog import OPERATIONS
from sayso.intent.lexicon import LANGUAGE_DIRECTORY

PACKAGE_DIRECTORY = Path(sayso.auto.__file__).parent


def read_verbs(language):
    return set(tomllib.loads(Path(LANGUAGE_DIRECTORY, f"{language}.toml").read_text())["verbs"])


@pytest.mark.parametrize("operation", OPERATIONS)
def test_operation_is_read_only_or_routine_or_has_detector(operation):
    has_detector = operation in DETECTOR_LOADERS and callable(select_detector(operation))
    assert [operation in READ_ONLY_OPERATIONS, operation in ROUTINE_OPERATIONS, has_detector].count(True) == 1


def test_operation_tables_contain_only_catalog_operations():
    assert {*DETECTOR_LOADERS, *READ_ONLY_OPERATIONS, *ROUTINE_OPERATIONS, *VERBS_BY_OPERATION} == OPERATIONS.keys()


def test_operation_without_detector_is_uncertain(fixture, monkeypatch):
    monkeypatch.setattr(traversal, "READ_ONLY_OPERATIONS", READ_ONLY_OPERATIONS - {"run.test"})
    assert fixture.create_gate("auto").check("Bash", {"command": "pytest"}).findings[0].ground == "unsure"


def test_detectors_reference_every_hazard():
    source = "".join(path.read_text() for path in PACKAGE_DIRECTORY.glob("detectors/*.py"))
    assert {getattr(hazards, name).name for name in re.findall(r"\bhazards\.([A-Z_]{2,})", source)} == HAZARDS.keys()


def test_verbs_all_have_english_words():
    operation_verbs = {*verbs.split() for verbs in VERBS_BY_OPERATION.values()}
    assert operation_verbs | {*hazard.verbs for hazard in HAZARDS.values()} <= read_verbs("en")


@pytest.mark.parametrize("language", [path.stem for path in Path(LANGUAGE_DIRECTORY).iterdir()])
def test_language_verbs_are_subset_of_english(language):
    assert read_verbs(language) <= read_verbs("en")


def test_documentation_lists_every_hazard():
    text = (Path(__file__).parents[2] / "docs/auto-mode.md").read_text()
    assert [name for name in HAZARDS if f"`{name}`" not in text] == []
