"""The process that cleans up after a command if sayso is killed."""

import json
import os
import subprocess
import sys
lazy from collections.abc import Sequence

from sayso.sandbox.kernel import create_memory_file
from sayso.sandbox.placeholders import remove_stale_placeholders
from sayso.sandbox.rollback import Watch, revert_protected_changes
from sayso.sandbox.scratch import remove_tree

FORMAT_VERSION = 2

# A shell waits, because it starts in a millisecond. Python starts only if the pipe closes while the shell is alive.
_WAIT_SCRIPT = 'while read -r _; do :; done; exec "$@"'
_CLEANUP_SCRIPT = f"import sys; sys.path.append(sys.argv[1]); import {__name__} as m; m.run_cleanup(int(sys.argv[2]))"
_IMPORT_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


class CleanupProcess:
    """Calls `run_cleanup` once every copy of `pipe` is closed, unless it is cancelled first."""

    def __init__(self, scratch_root: str, placeholder_paths: Sequence[str]) -> None:
        self._journal = create_memory_file("sayso-cleanup")  # in memory, so that no command can modify it
        self._append_record(format=FORMAT_VERSION, scratch=scratch_root, placeholders=placeholder_paths, watches=[])
        pipe_reader, self.pipe = os.pipe()
        argv = [os.path.realpath(sys.executable), "-I", "-S", "-c", _CLEANUP_SCRIPT, _IMPORT_ROOT, str(self._journal)]
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WAIT_SCRIPT, "sayso-cleanup", *argv],
            stdin=pipe_reader,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[self._journal],
            cwd="/",
            env={},
            start_new_session=True,
        )
        os.close(pipe_reader)

    def set_watches(self, watches: Sequence[Watch]) -> None:
        self._append_record(watches=watches)

    def cancel_cleanup(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self.pipe)
        os.close(self._journal)

    def _append_record(self, **fields: object) -> None:
        os.write(self._journal, json.dumps(fields).encode() + b"\n")


def run_cleanup(journal_descriptor: int) -> None:
    with open(journal_descriptor) as file:
        file.seek(0)
        record = {**json.loads(line) for line in file}
    if record["format"] == FORMAT_VERSION:
        revert_protected_changes(record["watches"])
        remove_stale_placeholders(record["placeholders"])
        remove_tree(record["scratch"])
