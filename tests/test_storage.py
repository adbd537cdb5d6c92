import pytest

from sayso.storage import lock_file


@pytest.mark.parametrize("name", ["", "state.lock"], ids=["directory", "file"])
def test_lock_file_excludes_second_holder_until_released(tmp_path, name):
    path = str(tmp_path / name)
    with lock_file(path), pytest.raises(TimeoutError, match=r"0\.01 seconds"):
        lock_file(path, timeout=0.01)
    with lock_file(path, timeout=0):
        assert (tmp_path / name).exists()
