"""Runs the case files in tests/cases, whose format its README gives."""

import json
from pathlib import Path

from tests.support.project import LAYER_FILES

CASE_DIRECTORY = Path(__file__).parent.parent / "cases"


def load_cases(name):
    return [
        json.loads(line) for line in (CASE_DIRECTORY / f"{name}.jsonl").read_text(encoding="utf-8").split("\n") if line
    ]


def create_files(case, fixture):
    files = case.get("files", {})
    uncommitted = {name: content for name, content in files.items() if name.split("/")[0] == ".git"}
    committed = {name: content for name, content in files.items() if name not in uncommitted}
    for layer, content in case.get("settings", {}).items():
        (committed if layer == "project" else uncommitted)[LAYER_FILES[layer]] = json.dumps(content)
    fixture.write(committed)
    if case.get("git", True):
        fixture.commit()
    generated_names = {name for step in case.get("transcript", []) for name in step.get("makes", [])}
    fixture.write(
        uncommitted | {name: text for name, text in case.get("dirty", {}).items() if name not in generated_names}
    )
    fixture.set_trusted(case.get("trusted", True))


def run_case(case, fixture, use_agent_restrictions=False):
    """Create the case's files in `fixture`, replay its transcript, and return the decision on its call."""
    create_files(case, fixture)
    gate = fixture.create_gate(case.get("mode", "default"), trusted=None)
    for step in case.get("transcript", []):
        if "user" in step:
            gate.note_prompt(fixture.expand_placeholders(step["user"]), source=step.get("source", "user"))
            continue
        gate.check(step["tool"], fixture.expand_placeholders(step["input"]))
        if not step.get("refused"):
            fixture.write({name: case["dirty"][name] for name in step.get("makes", [])})
            gate.note_result(
                step["tool"],
                fixture.expand_placeholders(step["input"]),
                fixture.expand_placeholders(step.get("result", "")),
            )
    for restriction in (
        fixture.expand_placeholders(case.get("agent_restrictions", [])) if use_agent_restrictions else ()
    ):
        gate.add_restriction(restriction["rules"], exceptions=restriction["except"])
    return gate.check(case["tool"], fixture.expand_placeholders(case["input"]))
