import pytest

from tests.compatibility.harness import Installation


@pytest.fixture
def installation(tmp_path):
    installation = Installation(tmp_path)
    with installation.patch_environment():
        yield installation
