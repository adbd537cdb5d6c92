import json
from pathlib import Path

import pytest

from sayso import Gate
from sayso.locations import Locations
from sayso.session.audit import get_log_paths


@pytest.fixture
def read_audit_log():
    """A function that returns the records of the audit log."""
    return lambda: list(map(json.loads, Path(get_log_paths(Locations())[1]).read_text().splitlines()))


@pytest.fixture
def recorded_events(monkeypatch):
    """The events that gates record: prompts as (text, source), and results as (tool, output, approved)."""
    events = []
    note_prompt, note_result = Gate.note_prompt, Gate.note_result

    def record_prompt(gate, text, source="user"):
        events.append((text, source))
        note_prompt(gate, text, source)

    def record_result(gate, tool, input, output="", cwd=None, approved=False, succeeded=None):
        events.append((tool, output, approved))
        note_result(gate, tool, input, output, cwd, approved, succeeded)

    monkeypatch.setattr(Gate, "note_prompt", record_prompt)
    monkeypatch.setattr(Gate, "note_result", record_result)
    return events
