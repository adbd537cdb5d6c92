"""The directory index returns the same paths as a full walk."""

import fnmatch
import os
import random
import shutil
import time

import pytest

from sayso.sandbox import index

GLOBS = (".env", "*.pem", "id_[rd]sa")


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "_MIN_SCAN_COUNT_TO_SAVE", 1)
    for number in range(12):
        (tmp_path / f"tree/d{number % 3}/e{number}").mkdir(parents=True)
    return tmp_path / "tree"


def find_paths(tree, globs=GLOBS):
    return sorted(index.find_matching_paths(str(tree), globs, str(tree.parent / "cache"))[0])


@pytest.mark.parametrize("seed", range(4))
def test_index_after_random_changes_matches_full_walk(tree, seed):
    rng = random.Random(seed)
    for step in range(40):
        directories = sorted(path for path in tree.rglob("*") if path.is_dir())
        source, destination = rng.choice([tree, *directories]), rng.choice([tree, *directories])
        old_status = source.stat()
        action = rng.choice(["file", "file", "directory", "move", "remove"])
        if action == "file":
            (source / rng.choice([".env", "A.PEM", "id_rsa", "plain"])).touch()
            os.utime(source, ns=(old_status.st_atime_ns, old_status.st_mtime_ns))
        elif action == "directory" or source == tree:
            (source / f"n{step}/below").mkdir(parents=True)
        elif action == "remove":
            shutil.rmtree(source)
        elif not destination.is_relative_to(source):
            source.rename(destination / f"m{step}")
        time.sleep(rng.choice([0, 0.025]))
        expected_paths = (
            path for path in tree.rglob("*") if any(fnmatch.fnmatchcase(path.name.lower(), glob) for glob in GLOBS)
        )
        assert find_paths(tree) == sorted(map(str, expected_paths))


def test_index_unchanged_directories_are_not_rescanned(tree, monkeypatch):
    (tree / "d0/.env").touch()
    time.sleep(0.05)
    find_paths(tree)
    monkeypatch.setattr(os, "scandir", None)
    assert find_paths(tree) == [f"{tree}/d0/.env"]


def test_index_corrupt_or_mismatched_cache_is_ignored(tree):
    (tree / "d0/.env").touch()
    time.sleep(0.05)
    assert find_paths(tree, ["other"]) == []
    assert find_paths(tree) == [f"{tree}/d0/.env"]
    next((tree.parent / "cache").iterdir()).write_text('{"format": 1')
    assert find_paths(tree) == [f"{tree}/d0/.env"]
