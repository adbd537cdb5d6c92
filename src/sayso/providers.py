"""Creates a pydantic-ai model from its name, for auto mode's classifier and for `sayso chat`."""

import os

lazy from pydantic_ai.models import Model
lazy from pydantic_ai.models.anthropic import AnthropicModel
lazy from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
lazy from pydantic_ai.providers.anthropic import AnthropicProvider
lazy from pydantic_ai.providers.openai import OpenAIProvider

LOCAL_URL = "http://localhost:11434/v1"  # Ollama's default address

_KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY", "local": ""}
_PLACEHOLDER_KEY = "none"  # the clients require a key, and would otherwise send the one in the environment


class ProviderError(ValueError):
    """The model name is invalid or its API key is missing. The message gives the fix."""


def create_model(name: str, base_url: str | None = None, api_key_env: str | None = None) -> Model:
    """`name` is `anthropic:MODEL`, `openai:MODEL` (any server with that API) or `local:MODEL` (the same, keyless).

    It sends no request. The first call imports pydantic-ai, which takes seconds.
    """
    provider, model_id = get_provider_name(name), _parse_model_id(name, base_url)
    variable = get_key_variable(name, api_key_env)
    key = os.environ.get(variable, "").strip()
    if variable and not key and (api_key_env or not base_url):
        raise ProviderError(f"{name} needs a key: set the environment variable {variable}.")
    if provider == "anthropic":
        return AnthropicModel(model_id, provider=AnthropicProvider(api_key=key or _PLACEHOLDER_KEY, base_url=base_url))
    url = base_url or (LOCAL_URL if provider == "local" else None)
    # OpenAI's models combine reasoning and tools only in the Responses API, which few other servers implement.
    model_class = OpenAIChatModel if url or os.environ.get("OPENAI_BASE_URL") else OpenAIResponsesModel
    return model_class(model_id, provider=OpenAIProvider(api_key=key or _PLACEHOLDER_KEY, base_url=url))


def get_provider_name(name: str) -> str:
    prefix = name.strip().partition(":")[0].lower()
    return prefix if prefix in _KEY_VARIABLES else "anthropic" if prefix.startswith("claude-") else "local"


def get_key_variable(name: str, api_key_env: str | None = None) -> str:
    """Return the name of the environment variable for the model's API key, or "" if it needs none."""
    return api_key_env or _KEY_VARIABLES[get_provider_name(name)]


def _parse_model_id(name: str, base_url: str | None) -> str:
    prefix, _, model_id = name.strip().partition(":")
    if prefix.lower() not in _KEY_VARIABLES:
        model_id = name.strip() if base_url or get_provider_name(name) != "local" else ""
    if not model_id:
        raise ProviderError(f"Name the model as anthropic:MODEL, openai:MODEL or local:MODEL, not {name!r}.")
    return model_id
