"""The agent's model options."""

from dataclasses import dataclass, fields
from typing import Literal, get_args

from sayso.locations import Locations
from sayso.providers import get_key_variable, get_provider_name
from sayso.settings.options import OptionsError, read_options

Effort = Literal["low", "medium", "high", "xhigh", "max"]


@dataclass
class ModelOptions:
    model: str | None = None
    plan_model: str | None = None
    effort: Effort | None = None
    base_url: str | None = None
    api_key_env: str | None = None

    def __post_init__(self) -> None:
        self._endpoint_model = self.model  # the model that `base_url` and `api_key_env` were configured for

    def get_endpoint(self, name: str) -> tuple[str | None, str | None]:
        """Return `base_url` and `api_key_env` for the model `name`. They never apply to another provider."""
        return (self.base_url, self.api_key_env) if _is_same_provider(name, self._endpoint_model) else (None, None)

    def list_key_variables(self) -> set[str]:
        names = filter(None, (self._endpoint_model, self.model, self.plan_model))
        return {get_key_variable(name, self.get_endpoint(name)[1]) for name in names}

    def apply_defaults(self, locations: Locations) -> None:
        """Fill unset fields from the `chat` section of the options file. Raises OptionsError."""
        names = [field.name for field in fields(self)]
        file_options = read_options(locations, "chat")
        for name, value in file_options.items():
            if name not in names:
                raise OptionsError(f"{locations.options_file}: `chat` takes {', '.join(names)}, not {name!r}")
            if not isinstance(value, str) or (name == "effort" and value not in get_args(Effort)):
                expected = f"one of {', '.join(get_args(Effort))}" if name == "effort" else "text"
                raise OptionsError(f"{locations.options_file}: `chat.{name}` must be {expected}")
        is_same_provider = _is_same_provider(self.model, file_options.get("model"))
        for name, value in file_options.items():
            if is_same_provider or name not in ("base_url", "api_key_env"):
                setattr(self, name, getattr(self, name) or value)
        self._endpoint_model = self.model


def _is_same_provider(first_model: str | None, second_model: str | None) -> bool:
    return not first_model or not second_model or get_provider_name(first_model) == get_provider_name(second_model)
