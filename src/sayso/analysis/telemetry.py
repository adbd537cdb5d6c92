"""Exports the audit log to an OpenTelemetry collector, outside the hook process, resuming at a stored offset."""

import json
import os
from itertools import islice

from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.logs import LogRecord, SeverityNumber
from opentelemetry.sdk.logs import ReadableLogRecord
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from sayso.analysis.call_syntax import ShortCall
from sayso.locations import Locations
from sayso.session.audit_reader import Entry, LogReader, Position
from sayso.storage import lock_file, write_atomically

FORMAT_VERSION = 1

MAX_BATCH_ENTRY_COUNT = 500
_SEVERITIES = {"allow": SeverityNumber.INFO, "ask": SeverityNumber.INFO2, "deny": SeverityNumber.WARN}
_ATTRIBUTE_FIELDS = ("id", "host", "project", "tool", "mode", "verdict", "answer", "basis")


class ExportError(Exception):
    """The collector rejected a batch. The next export starts with that batch."""


class Exporter:
    """`endpoint` is the collector's OTLP/HTTP URL. If it is None, the standard OTEL_ variables apply."""

    def __init__(self, locations: Locations, endpoint: str | None) -> None:
        self._locations = locations
        self._position_path = locations.state + "/audit-exported.json"
        self._resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "sayso")})
        self._exporter = OTLPLogExporter(endpoint and endpoint.rstrip("/").removesuffix("/v1/logs") + "/v1/logs")

    def export_entries(self) -> int:
        """Send the entries after the stored offset, and return their count."""
        sent_count = 0
        os.makedirs(self._locations.state, 0o700, exist_ok=True)
        with lock_file(self._position_path + ".lock"):
            reader = LogReader(self._locations, self._load_position())
            entries = reader.iter_entries(wait_for_tail=True)
            while batch := [self._build_record(entry) for entry in islice(entries, MAX_BATCH_ENTRY_COUNT)]:
                if self._exporter.export(batch).name != "SUCCESS":
                    raise ExportError(f"The collector rejected the entries after the first {sent_count}.")
                sent_count += len(batch)
                position_text = json.dumps({"format": FORMAT_VERSION, **reader.position._asdict()})
                write_atomically(self._position_path, position_text, True)
        return sent_count

    def _load_position(self) -> Position:
        try:
            with open(self._position_path, "rb") as file:
                position = json.load(file)
            return Position(str(position["head"]), int(position["offset"]))
        except FileNotFoundError, ValueError, TypeError, KeyError:
            return Position()

    def _build_record(self, entry: Entry) -> ReadableLogRecord:
        attributes = {f"sayso.{name}": entry[name] for name in _ATTRIBUTE_FIELDS}
        attributes |= {"session.id": entry["session"], "sayso.call": ShortCall(entry["tool"], entry["input"]).subject}
        finding = entry["findings"][0] if entry["findings"] else {}
        attributes |= {f"sayso.{name}": finding[name] for name in ("ground", "rule", "source") if name in finding}
        record = LogRecord(
            timestamp=int(entry["time"] * 1000) * 1_000_000,
            severity_number=_SEVERITIES[entry["verdict"]],
            body=_escape_surrogates(entry["reason"]),
            attributes={name: _escape_surrogates(str(value)) for name, value in attributes.items()},
            event_name="sayso.decision",
        )
        return ReadableLogRecord(record, self._resource, InstrumentationScope("sayso"))


def _escape_surrogates(text: str) -> str:
    """A lone surrogate would otherwise fail its batch on every retry."""
    return text.encode(errors="backslashreplace").decode()
