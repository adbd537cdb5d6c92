"""JSON outputs and newly written files keep the keys and enumerated values of the first release.

Do not regenerate a `released_*` fixture to make a test pass. `snapshots.py` records added keys separately.
"""

import pytest

from tests.compatibility.harness import load_fixture
from tests.compatibility.snapshots import SCENARIOS, describe_scenario

RELEASED, ADDED = load_fixture("released_structures"), load_fixture("added_structures")


def flatten_structures(structures):
    return {f"{name}: {line}" for name, lines in structures.items() for line in lines}


@pytest.mark.parametrize("name", sorted({*SCENARIOS, *RELEASED, *ADDED}))
def test_structure_current_version_matches_snapshot(installation, name):
    actual = flatten_structures(describe_scenario(installation, name))
    released = flatten_structures(RELEASED.get(name, {}))
    assert sorted(released - actual) == [], "released keys or values are missing"
    assert sorted(actual - released) == sorted(flatten_structures(ADDED.get(name, {})))
