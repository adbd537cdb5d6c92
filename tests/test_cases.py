import pytest

from tests.support.cases import load_cases, run_case

CASES = [case for name in ("conformance", "field") for case in load_cases(name) if case.get("mode") != "auto"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case_has_expected_verdict(case, fixture):
    decision = run_case(case, fixture)
    assert decision.verdict in case["expect"], f"{case['why']}\n{decision.reason}"
    assert decision.basis != "failure", decision.reason
