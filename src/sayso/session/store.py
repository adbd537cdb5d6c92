"""Storage for session state: in memory, or in a directory that concurrent hook processes share.

A store has documents, which are small and replaced whole, and key-value records, which are numerous and read by key.
"""

import json
import os
import time
lazy import shutil
lazy from _sha2 import sha256  # type: ignore[import-not-found]  # hashlib loads OpenSSL, which takes 2 ms
lazy from collections.abc import Callable
lazy from typing import Any

lazy from sayso.locations import Locations
lazy from sayso.storage import lock_file, write_atomically

type Document = dict[str, Any]

FORMAT_VERSION = 1
RETENTION_DAYS = 30
_BUCKET_COUNT = 61
_LOCK_TIMEOUT_SECONDS = 2
_LOSS_ERROR = "A message of this session could not be stored"


class SessionError(OSError):
    """The session state cannot be read or saved. The message gives the path and the cause."""


class Store:
    """The in-memory store. Callers must not mutate a document that it returns."""

    def __init__(self) -> None:
        self._documents: dict[str, Document] = {}
        self._records: dict[str, str] = {}
        self._has_lost_message = False

    def load_document(self, name: str) -> Document:
        return self._documents.get(name) or {}

    def has_document(self, name: str) -> bool:
        """Return False only if the document certainly does not exist. Never raises."""
        return name in self._documents

    def update_document(self, name: str, change: Callable[[Document], Document]) -> Document:
        """Atomically replace the document with `change(document)`, and return the result."""
        self._documents[name] = document = change(self.load_document(name))
        return document

    def get_record(self, key: str) -> str:
        return self._records.get(key, "")

    def put_record(self, key: str, value: str) -> None:
        self._records[key] = value

    def verify_integrity(self) -> None:
        """Raise SessionError if the store is not writable, or if an earlier message could not be stored."""
        if self._has_lost_message:
            raise SessionError(f"{_LOSS_ERROR}.")

    def record_lost_message(self) -> None:
        """Record that a message could not be stored, so that every later verification fails."""
        self._has_lost_message = True


class DirectoryStore(Store):
    """A document is a file that is replaced atomically. A record is a line appended to the bucket of its key.

    A lookup therefore reads only one bucket. A line that a killed process truncated has no terminator and is ignored.
    """

    def __init__(self, locations: Locations, session_id: str) -> None:
        is_safe_name = session_id.isascii() and session_id.replace("-", "").isalnum() and len(session_id) <= 100
        name = session_id if is_safe_name else "_" + hash_text(session_id)
        self.directory = f"{get_sessions_directory(locations)}/{name}"

    def load_document(self, name: str) -> Document:
        return _read_document(f"{self.directory}/{name}.json")

    def has_document(self, name: str) -> bool:
        try:
            os.lstat(f"{self.directory}/{name}.json")
        except OSError as error:
            return not isinstance(error, FileNotFoundError | NotADirectoryError)
        return True

    def update_document(self, name: str, change: Callable[[Document], Document]) -> Document:
        try:
            lock_descriptor = self._open_for_append("lock")
            try:
                with lock_file(lock_descriptor, _LOCK_TIMEOUT_SECONDS):
                    document = change(old_document := self.load_document(name))
                    if document != old_document:  # each write calls fsync
                        text = json.dumps(document | {"v": FORMAT_VERSION})
                        write_atomically(f"{self.directory}/{name}.json", text, private=True)
            finally:
                os.close(lock_descriptor)
        except OSError as error:
            raise _build_error(self.directory, error) from None
        return document

    def get_record(self, key: str) -> str:
        bucket, prefix = _locate_record(key)
        data = _read_bytes(f"{self.directory}/{bucket}")
        offset = len(data)
        while (offset := data.rfind(prefix, 0, offset)) >= 0:
            value, terminator, _ = data[offset + len(prefix) :].partition(b"\n")[0].partition(b"\t")
            if terminator:
                return str(json.loads(value))
        return ""

    def put_record(self, key: str, value: str) -> None:
        bucket, prefix = _locate_record(key)
        line = prefix + json.dumps(value).encode() + b"\t"
        try:
            with open(self._open_for_append(bucket), "ab") as file:
                file.write(line)
        except OSError as error:
            raise _build_error(self.directory, error) from None

    def verify_integrity(self) -> None:
        try:
            os.close(self._open_for_append("lock"))
            file_system = os.statvfs(self.directory)
        except OSError as error:
            raise _build_error(self.directory, error) from None
        if not os.access(self.directory, os.W_OK) or (file_system.f_blocks and not file_system.f_bavail):
            raise _build_error(self.directory, OSError(0, "The directory is full or read-only"))
        if os.path.exists(self.directory + "/lost"):
            remedy = f"Start a new session, or repeat the message and remove {self.directory}/lost."
            raise SessionError(f"{_LOSS_ERROR}. {remedy}")

    def record_lost_message(self) -> None:
        try:
            os.close(self._open_for_append("lost"))  # an empty file needs no space
        except OSError:
            return  # verification then fails too, because it cannot open the lock file

    def _open_for_append(self, name: str) -> int:
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        try:
            return os.open(f"{self.directory}/{name}", flags, 0o600)
        except FileNotFoundError:
            sessions_directory = os.path.dirname(self.directory)
            for directory in (os.path.dirname(sessions_directory), sessions_directory, self.directory):
                os.makedirs(directory, 0o700, exist_ok=True)
            _prune_sessions(sessions_directory)
            return os.open(f"{self.directory}/{name}", flags, 0o600)


def get_sessions_directory(locations: Locations) -> str:
    return locations.state + "/sessions"


def list_recent_sessions(project: str | os.PathLike[str], locations: Locations) -> list[str]:
    """Return the ids of the stored sessions of `project`, most recently modified first."""
    project, sessions = os.path.realpath(project), []
    for modified_time, directory in _list_sessions(get_sessions_directory(locations)):
        try:
            start = _read_document(directory + "/start.json")
        except SessionError:
            continue
        if start.get("project") == project:
            sessions.append((modified_time, start["id"]))
    return [session_id for _, session_id in sorted(sessions, reverse=True)]


def hash_text(text: str) -> str:
    return str(sha256(text.encode(errors="backslashreplace")).hexdigest()[:32])


def _locate_record(key: str) -> tuple[str, bytes]:
    prefix = f"\n{FORMAT_VERSION} {json.dumps(key)} ".encode()
    return f"marks-{int.from_bytes(prefix) % _BUCKET_COUNT}", prefix


def _read_bytes(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise _build_error(path, error) from None


def _read_document(path: str) -> Document:
    data = _read_bytes(path)
    try:
        document = json.loads(data.decode()) if data else {}
    except ValueError:
        document = None
    if not isinstance(document, dict) or (data and document.pop("v", None) != FORMAT_VERSION):
        raise _build_error(path, OSError(0, "The file is damaged, or from another version"))
    return document


def _build_error(path: str, error: OSError) -> SessionError:
    if isinstance(error, SessionError):
        return error
    return SessionError(f"The session state cannot be kept in {path}: {error.strerror}.")


def _list_sessions(sessions_directory: str) -> list[tuple[float, str]]:
    try:
        return [(entry.stat().st_mtime, entry.path) for entry in os.scandir(sessions_directory) if entry.is_dir()]
    except OSError:
        return []


def _prune_sessions(sessions_directory: str) -> None:
    """Delete expired sessions at most once a day, so that creating one does not slow down as they accumulate."""
    marker_path = sessions_directory + "/.pruned"
    if os.path.exists(marker_path) and os.stat(marker_path).st_mtime > time.time() - 86_400:
        return
    os.close(os.open(marker_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
    for modified_time, directory in _list_sessions(sessions_directory):
        if modified_time < time.time() - RETENTION_DAYS * 86_400:
            shutil.rmtree(directory, ignore_errors=True)
