"""Converts diagnostics to SARIF 2.1.0, for code scanning."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sayso.analysis.linting.diagnostics import Diagnostic, LintKind
from sayso.workspace import is_within


def build_sarif_log(diagnostics: Sequence[Diagnostic], root: str) -> dict[str, Any]:
    """The URIs of files in `root` are relative to it."""
    rules = [
        {"id": kind, "shortDescription": {"text": kind.description}, "defaultConfiguration": {"level": kind.severity}}
        for kind in LintKind
    ]
    results = [
        {
            "ruleId": diagnostic.kind,
            "level": diagnostic.kind.severity,
            "message": {"text": f"{diagnostic.message}. {diagnostic.fix}."},
            "locations": [_build_location(diagnostic, root)] if diagnostic.source.path else [],
        }
        for diagnostic in diagnostics
    ]
    driver = {"name": "sayso", "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    }


def _build_location(diagnostic: Diagnostic, root: str) -> dict[str, Any]:
    path = diagnostic.source.path
    uri = quote(os.fsencode(os.path.relpath(path, root))) if is_within(path, root) else Path(path).as_uri()
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": diagnostic.line or 1}}}
