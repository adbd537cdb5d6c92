"""The restrictions from instruction files that the user has removed permanently."""

import json
import os

from sayso.session.store import SessionError
from sayso.storage import write_atomically
lazy from sayso.locations import Locations
lazy from sayso.session.store import hash_text

FORMAT_VERSION = 1


def is_dismissed(locations: Locations, path: str, restriction_id: str) -> bool:
    return os.path.exists(_get_record_path(locations, path, restriction_id))


def dismiss_restriction(locations: Locations, path: str, restriction_id: str, quote: str) -> None:
    """Store one file for each dismissal, so that no lock is needed and deleting it restores the restriction."""
    record_path = _get_record_path(locations, path, restriction_id)
    record = {"format": FORMAT_VERSION, "path": path, "quote": quote}
    try:
        write_atomically(record_path, json.dumps(record), private=True)
    except OSError as error:
        raise SessionError(f"The dismissal cannot be stored in {record_path}: {error.strerror}.") from None


def _get_record_path(locations: Locations, path: str, restriction_id: str) -> str:
    return f"{locations.state}/dismissed/{restriction_id}-{hash_text(path)}.json"
