"""sayso's own options, which are read from the user's config directory and never from a project."""

lazy from typing import Any

from sayso import jsontext, limits
from sayso.workspace import read_text
lazy from sayso.locations import Locations


class OptionsError(Exception):
    """The options file cannot be read. The message names it and the cause."""


def read_options(locations: Locations, section: str) -> dict[str, Any]:
    """Return one section of the options file, or {} if it is missing. Raises OptionsError."""
    path = locations.options_file
    try:
        options = jsontext.parse_json(read_text(path, limits.MAX_SETTINGS_BYTES).strip() or "{}")
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, limits.LimitError) as error:
        raise OptionsError(f"{path}:{getattr(error, 'line', 1)}: {error}") from None
    values = options.get(section, {}) if isinstance(options, dict) else None
    if not isinstance(values, dict):
        raise OptionsError(f"{path}: `{section}` must be an object inside an object")
    return values
