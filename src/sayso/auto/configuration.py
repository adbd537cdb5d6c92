"""The `autoMode` entries for display: the built-in ones, and those in effect."""

from sayso.auto.environment import list_entries
from sayso.auto.hazards import DEFAULT_ALLOW_ENTRIES, DEFAULT_ENVIRONMENT_ENTRIES, HAZARDS
from sayso.settings.layers import TRUSTED_LAYERS, Settings


def get_default_entries() -> dict[str, list[str]]:
    entries = {hazard: f"{hazard.label}: {hazard.reason}. {hazard.advice}" for hazard in HAZARDS.values()}
    return {
        "allow": list(DEFAULT_ALLOW_ENTRIES),
        "soft_deny": [text for hazard, text in entries.items() if not hazard.is_hard],
        "hard_deny": [text for hazard, text in entries.items() if hazard.is_hard],
        "environment": list(DEFAULT_ENVIRONMENT_ENTRIES),
    }


def get_effective_entries(settings: Settings) -> dict[str, list[str]]:
    return {section: [*entries, *list_entries(settings, section)] for section, entries in get_default_entries().items()}


def list_warnings(settings: Settings) -> list[str]:
    """Return a warning for each `autoMode` setting that may not have the intended effect."""
    sources = [file.source for file, _ in settings.list_values("autoMode") if file.source.layer not in TRUSTED_LAYERS]
    warnings = [f"{source.name}: autoMode is ignored in a project's files." for source in sources]
    for section in ("soft_deny", "hard_deny"):
        for file, entries in settings.list_values("autoMode", section, layers=TRUSTED_LAYERS):
            key = f"{file.source.name}: autoMode.{section}"
            if not isinstance(entries, list):
                warnings.append(f"{key} must be a list.")
            elif "$defaults" not in entries:
                warnings.append(f"{key} has no $defaults, but the built-in hazards stay.")
    return warnings
