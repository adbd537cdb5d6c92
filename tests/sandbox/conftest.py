import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from sayso import Gate
from sayso.sandbox import diagnose
from tests.support.confined import MockSite, SandboxFixture


@functools.cache
def _get_sandbox_error():
    with tempfile.TemporaryDirectory() as directory:
        return diagnose(Gate(directory, home=directory, managed_dir=directory).settings)


@pytest.fixture
def bubblewrap():
    if _get_sandbox_error():
        pytest.skip(_get_sandbox_error())


@pytest.fixture
def sandbox_fixture(bubblewrap):
    """Use a directory outside `tmp_path`, which only the user who runs pytest can enter."""
    root = Path(tempfile.mkdtemp(prefix="sayso-test-")).resolve()
    yield SandboxFixture(root)
    subprocess.run(["chmod", "-R", "u+rwX", root], check=True)
    shutil.rmtree(root)


@pytest.fixture
def site():
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    with MockSite() as server:
        yield server
        server.shutdown()
