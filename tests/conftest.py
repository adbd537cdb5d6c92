import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.project import ProjectFixture

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path, monkeypatch):
    """No test reads or writes the real user's settings or state."""
    (tmp_path / "home").mkdir(exist_ok=True)
    monkeypatch.setenv("HOME", str(tmp_path.resolve() / "home"))
    for name in list(os.environ):
        if name.startswith(("XDG_", "CLAUDE", "ANTHROPIC_", "OPENAI_", "CODEX_", "COPILOT_", "GEMINI_", "GIT_")):
            monkeypatch.delenv(name)


@pytest.fixture
def fixture(tmp_path):
    return ProjectFixture(tmp_path.resolve())
