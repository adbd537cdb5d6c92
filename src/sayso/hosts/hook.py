"""The hook process: it reads one payload and writes one reply, even after an error or a timeout."""

import _signal  # type: ignore[import-not-found]  # `signal` builds enums, which takes as long as a decision
import json
import os
import sys
lazy import importlib.util
lazy import site
lazy from collections.abc import Sequence
lazy from importlib.machinery import ModuleSpec
lazy from typing import Any

from sayso import hosts
from sayso.hosts.protocol import DECISION_TIMEOUT_SECONDS, PROJECT_FLAG
from sayso.hosts.responses import fail_closed, handle_payload
from sayso.model import Mode

MAX_PAYLOAD_BYTES = 64 * 1024 * 1024


class DeferredSiteFinder:
    """An import finder for a process started with `-S`: it sets up site-packages when a library is first needed."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if path is not None or name in sys.stdlib_module_names:
            return None
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        site.main()
        return importlib.util.find_spec(name)


def main(argv: Sequence[str]) -> int:
    """Run `HOST [--project] [--mode MODE]`. The reply is JSON on stdout; status 2 denies the call on every host."""
    try:
        name, pinned_mode = parse_arguments(argv)
    except ValueError:
        os.write(2, f"Usage: sayso hook {'|'.join(hosts.HOST_NAMES)} [--mode MODE]\n".encode())
        return 2
    host = hosts.load_host(name)
    payload: object = None

    def handle_timeout(*_: object) -> None:
        # An exception could be caught while it propagates, so exit here.
        _write_reply(fail_closed(host, payload, f"no decision was reached within {DECISION_TIMEOUT_SECONDS:g} seconds"))
        os._exit(0)

    _signal.signal(_signal.SIGALRM, handle_timeout)
    _signal.setitimer(_signal.ITIMER_REAL, DECISION_TIMEOUT_SECONDS)
    try:
        payload = _read_payload()
    except (OSError, ValueError, RecursionError, MemoryError) as error:
        reply = fail_closed(host, None, f"the hook's input cannot be read: {error}")
    else:
        reply = handle_payload(host, payload, pinned_mode, entry_id="".join(argv))
    _signal.setitimer(_signal.ITIMER_REAL, 0)
    _write_reply(reply)
    return 0


def parse_arguments(argv: Sequence[str]) -> tuple[str, Mode | None]:
    """Return the host's name and the pinned mode. Raises ValueError."""
    name, *options = (token for argument in argv for token in argument.split("=", 1))
    options = [argument for argument in options if argument != PROJECT_FLAG]
    if name not in hosts.HOST_NAMES or (options and (len(options) != 2 or options[0] != "--mode")):
        raise ValueError(f"invalid hook arguments: {argv!r}")
    return name, Mode(options[1]) if options else None


def _read_payload() -> object:
    chunks, byte_count = [], 0
    while chunk := os.read(0, 1 << 16):
        chunks.append(chunk)
        byte_count += len(chunk)
        if byte_count > MAX_PAYLOAD_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_PAYLOAD_BYTES:,} bytes")
    if not byte_count:
        raise ValueError("it is empty")
    return json.loads(b"".join(chunks))


def _write_reply(reply: dict[str, Any]) -> None:
    with open(1, "wb", closefd=False) as output:
        output.write(json.dumps(reply).encode() + b"\n")
