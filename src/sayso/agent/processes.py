"""Runs a program so that neither it nor its children outlive a timeout or an interruption."""

import asyncio
import os
import tempfile
from collections.abc import Sequence

from sayso.interaction.transports import kill_process_group

_MAX_RETAINED_BYTES = 512 * 1024  # at each end of the output


async def run_process(argv: Sequence[str], cwd: str, timeout: float) -> tuple[int | None, str]:
    """Return the exit status (None after a timeout), and stdout and stderr combined."""
    # Use a file: a server that the command leaves running would keep a pipe open.
    with tempfile.TemporaryFile() as output:
        process = await asyncio.create_subprocess_exec(
            *argv, stdin=asyncio.subprocess.DEVNULL, stdout=output, stderr=output, cwd=cwd, start_new_session=True
        )
        try:
            status: int | None = await asyncio.wait_for(process.wait(), timeout)
        except TimeoutError:
            status = None
        finally:
            if process.returncode is None:
                kill_process_group(process.pid)
                await process.wait()
        size = os.fstat(output.fileno()).st_size
        head = os.pread(output.fileno(), _MAX_RETAINED_BYTES, 0)
        tail = os.pread(output.fileno(), _MAX_RETAINED_BYTES, max(len(head), size - _MAX_RETAINED_BYTES))
        separator = b"\n...\n" if size > 2 * _MAX_RETAINED_BYTES else b""
        return status, (head + separator + tail).decode(errors="replace")
