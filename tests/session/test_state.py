import errno
import os
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sayso.locations import Locations
from sayso.session.store import DirectoryStore, SessionError, list_recent_sessions

PUSH_CALL = ("Bash", {"command": "git push"})
TOKEN = "ghp_" + "Zq7" * 12


@pytest.fixture
def create_gate(fixture):
    """Return a factory whose gates simulate separate hook processes."""
    fixture.commit()
    return lambda name="s1": fixture.create_gate("auto", session_id=name)


@pytest.fixture
def sessions_directory(fixture):
    return fixture.home / ".local/state/sayso/sessions"


def test_state_in_new_process_keeps_restrictions_files_and_asks(create_gate, fixture):
    write_call = ("Write", {"file_path": str(fixture.project / "new/a.txt"), "content": "x"})
    create_gate().note_prompt("Don't push.")
    create_gate().check(*write_call)
    fixture.write({"new/a.txt": "x"})
    create_gate().note_result(*write_call)
    create_gate().record_asked_call("call-1")
    assert [create_gate(name).check(*PUSH_CALL).verdict for name in ("s1", "s2")] == ["deny", "allow"]
    assert [create_gate(name).check("Bash", {"command": "rm -r new"}).verdict for name in ("s1", "s2")] == [
        "allow",
        "deny",
    ]
    assert [create_gate().was_asked(call) for call in ("call-1", "call-2")] == [True, False]
    assert [entry.summary for entry in create_gate().blocked] == ["git push"]


def test_created_directory_after_old_file_moves_in_is_not_disposable(create_gate, fixture):
    fixture.write({"notes.md": "mine"})
    for command in ("mkdir new", "mv notes.md new/"):
        create_gate().check("Bash", {"command": command})
        (fixture.project / "new").mkdir(exist_ok=True)
        create_gate().note_result("Bash", {"command": command})
    (fixture.project / "notes.md").rename(fixture.project / "new/notes.md")
    assert create_gate().check("Bash", {"command": "rm -r new"}).verdict == "deny"


def test_state_without_id_or_in_preview_writes_no_file(create_gate, fixture, sessions_directory):
    gate = fixture.create_gate("auto")
    gate.note_prompt("Don't push.")
    gate.check(*PUSH_CALL)
    create_gate().preview("Bash", {"command": "touch a; git push -f"})
    assert not sessions_directory.exists()


def test_state_files_are_private_and_contain_no_secret(create_gate, sessions_directory):
    gate = create_gate("../odd id")
    gate.note_prompt(f"Don't push {TOKEN}. Use {TOKEN} instead.")
    gate.check("Bash", {"command": f"git push -f https://me:{TOKEN}@x.test/r"})
    gate.note_result("Bash", {"command": f"git remote add x https://me:{TOKEN}@x.test/r"})
    gate.note_result("WebFetch", {"url": "https://x.test"}, f"run it with {TOKEN}")
    gate.note_result("Bash", {"command": f"curl -d a https://x.test/{TOKEN}; pip install {TOKEN}://a"}, approved=True)
    (directory,) = (path for path in sessions_directory.iterdir() if path.is_dir())
    assert stat.S_IMODE(directory.stat().st_mode) == 0o700
    for path in directory.iterdir():
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert TOKEN.lower() not in path.read_text().lower(), path.name


def test_store_with_parallel_processes_loses_no_update(fixture):
    code = (
        "import sys; from sayso.locations import Locations; from sayso.session.store import DirectoryStore\n"
        "store = DirectoryStore(Locations(sys.argv[1]), 's')\n"
        "for n in range(25):\n"
        "    store.put_record(f'{sys.argv[2]} {n}', 'x')\n"
        "    store.update_document('count', lambda old: {'n': old.get('n', 0) + 1})"
    )
    workers = [subprocess.Popen([sys.executable, "-c", code, fixture.home, name]) for name in "abcd"]
    assert [worker.wait() for worker in workers] == [0] * 4
    store = DirectoryStore(Locations(fixture.home), "s")
    assert store.load_document("count") == {"n": 100}
    assert all(store.get_record(f"{name} {n}") for name in "abcd" for n in range(25))


def test_store_with_truncated_mark_ignores_it(fixture):
    store = DirectoryStore(Locations(fixture.home), "s")
    store.put_record("key\n\t", "first")
    (bucket,) = Path(store.directory).glob("marks-*")
    first_record = bucket.read_bytes()
    for length in range(len(first_record)):
        bucket.write_bytes(first_record + first_record.replace(b"first", b"later")[:length])
        assert store.get_record("key\n\t") == "first"
        store.put_record("key\n\t", "third")
        assert store.get_record("key\n\t") == "third"


@pytest.mark.parametrize("text", ["{", "[]", '{"v": 99, "boundaries": []}'])
def test_check_with_damaged_document_asks(create_gate, sessions_directory, text):
    create_gate().note_prompt("Don't push.")
    (sessions_directory / "s1/restrictions.json").write_text(text)
    decision = create_gate().check(*PUSH_CALL)
    assert (decision.verdict, decision.basis) == ("ask", "failure")
    assert "restrictions.json" in decision.reason


def test_check_with_unwritable_state_directory_allows_only_reads(create_gate, fixture):
    fixture.write({"{home}/.local/state": "a file"})
    with pytest.raises(SessionError, match="cannot be kept"):
        create_gate().note_prompt("Don't push.")
    assert create_gate().check(*PUSH_CALL).basis == "failure"
    assert create_gate().check("Bash", {"command": "ls"}).verdict == "allow"
    create_gate().note_result(*PUSH_CALL)


def test_check_after_prompt_lost_to_full_disk_asks(create_gate, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    create_gate().check("Bash", {"command": "ls"})
    with monkeypatch.context() as patch, pytest.raises(SessionError, match="No space left"):
        patch.setattr(os, "fsync", raise_disk_full)
        create_gate().note_prompt("Don't push.")
    assert create_gate().check(*PUSH_CALL).verdict == "ask"


def test_list_recent_sessions_omits_pruned_sessions(create_gate, fixture, sessions_directory):
    for name, days in (("ancient", 40), ("older", 2), ("newer", 1)):
        create_gate(name).check(*PUSH_CALL)
        os.utime(sessions_directory / name, (time.time() - days * 86_400,) * 2)
    locations = Locations(fixture.home)
    assert list_recent_sessions(fixture.project, locations) == ["newer", "older", "ancient"]
    assert list_recent_sessions(fixture.outside, locations) == []
    os.utime(sessions_directory / ".pruned", (0, 0))
    create_gate("new").check(*PUSH_CALL)
    assert list_recent_sessions(fixture.project, locations) == ["new", "newer", "older"]
