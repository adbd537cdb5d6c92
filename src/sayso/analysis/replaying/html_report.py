"""Renders the replay report as a self-contained HTML page."""

import base64
import hashlib
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sayso.display import escape_control_characters
from sayso.model import Mode, Verdict

MODE_LABELS = {
    Mode.MANUAL: "Manual",
    Mode.ACCEPT_EDITS: "Accept edits",
    Mode.PLAN: "Plan",
    Mode.AUTO: "Auto",
    Mode.DONT_ASK: "Don't ask",
    Mode.BYPASS: "Bypass",
}

MAX_COLUMN_COUNT = 60


def render_html(report: dict[str, Any]) -> str:
    loader = PackageLoader("sayso.analysis", "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "printable": lambda text: escape_control_characters(text, allowed="\n\t"),
        "thousands": "{:,}".format,
    }
    script, style = (loader.get_source(environment, f"replay.{suffix}")[0] for suffix in ("js", "css"))
    # The page's Content-Security-Policy permits only the script with this digest.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    column_days, columns = _build_timeline(report["days"])
    template = environment.get_template("replay.html")
    assets = {"script": script, "style": style, "digest": digest}
    return template.render(report, labels=MODE_LABELS, column_days=column_days, columns=columns, **assets)


def _build_timeline(days: dict[str, dict[Verdict, int]]) -> tuple[int, dict[date, dict[Verdict, int]]]:
    """Return the days per column, and each column's counts by start date. Empty columns are included."""
    counts_by_date = {}
    for day, counts in days.items():
        with suppress(ValueError):
            counts_by_date[date.fromisoformat(day)] = counts
    if len(counts_by_date) < 2:
        return 1, {}
    first_date, span_days = min(counts_by_date), (max(counts_by_date) - min(counts_by_date)).days
    column_days = span_days // MAX_COLUMN_COUNT + 1
    offsets = range(0, span_days + 1, column_days)
    columns = {first_date + timedelta(offset): dict.fromkeys(Verdict, 0) for offset in offsets}
    for call_date, counts in counts_by_date.items():
        for verdict, count in counts.items():
            columns[call_date - timedelta((call_date - first_date).days % column_days)][verdict] += count
    return column_days, columns
