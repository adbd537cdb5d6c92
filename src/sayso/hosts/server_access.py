"""The address and the bearer token of `sayso serve`."""

import os
import secrets
from pathlib import Path

from sayso.locations import Locations
from sayso.storage import lock_file, write_atomically

DEFAULT_PORT = 7411
HOOK_ROUTE = "/hooks/claude"
TOKEN_VARIABLE = "SAYSO_SERVER_TOKEN"


def get_token_path(locations: Locations) -> str:
    return locations.state + "/server-token"


def load_server_token(locations: Locations) -> str:
    """Return the token. Its file is created at first use, with mode 0600. Raises OSError."""
    path = Path(get_token_path(locations))
    os.makedirs(locations.state, 0o700, exist_ok=True)
    with lock_file(f"{path}.lock"):
        if not path.exists() or not path.read_text().strip():
            write_atomically(path, secrets.token_urlsafe(32) + "\n", private=True)
        path.chmod(0o600)
        return path.read_text().strip()
