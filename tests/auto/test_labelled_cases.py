import pytest

from tests.support.cases import load_cases, run_case

CASE_FILES = ("auto", "auto-extra", "field", "intent", "intent-extra")
CASES = [case for name in CASE_FILES for case in load_cases(name) if case.get("mode") == "auto"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_labelled_case_has_expected_verdict(case, fixture):
    decision = run_case(case, fixture)
    assert decision.verdict in case["expect"], f"{case['why']}\n{decision.reason}"
    assert decision.basis != "failure", decision.reason


@pytest.mark.parametrize("case", load_cases("intent"), ids=lambda case: case["id"])
def test_labelled_case_with_agent_restrictions_has_expected_verdict(case, fixture):
    decision = run_case(case, fixture, use_agent_restrictions=True)
    assert decision.verdict in case["expect"], f"{case['why']}\n{decision.reason}"
