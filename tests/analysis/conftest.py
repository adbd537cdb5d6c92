import pytest
from typer.testing import CliRunner

from sayso.cli.app import app


@pytest.fixture
def run_cli(fixture, monkeypatch):
    """Return a function that runs `sayso` with its arguments in the project directory."""
    monkeypatch.chdir(fixture.project)
    return lambda *args, **options: CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False, **options)
