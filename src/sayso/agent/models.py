"""Sends requests to the model through pydantic-ai."""

import asyncio
from collections.abc import Callable, Sequence

from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelMessage, ModelResponse, PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from sayso.agent.options import ModelOptions
from sayso.agent.session import TurnError
from sayso.providers import ProviderError, create_model
from sayso.secrets import mask_secrets


class ModelClient:
    def __init__(self, options: ModelOptions) -> None:
        self._options = options
        self._models_by_name: dict[str, Model] = {}

    async def load_model(self, name: str) -> Model:
        if name not in self._models_by_name:
            try:
                endpoint = self._options.get_endpoint(name)
                self._models_by_name[name] = await asyncio.to_thread(create_model, name, *endpoint)
            except ProviderError as error:
                raise TurnError(str(error)) from None
            except Exception as error:  # the client library is missing, or rejects the URL
                raise TurnError(f"{name} cannot be used: {_describe_error(error)}") from error
        return self._models_by_name[name]

    async def request_response(
        self, name: str, history: Sequence[ModelMessage], tools: list[ToolDefinition], on_text: Callable[[str], None]
    ) -> ModelResponse:
        model = await self.load_model(name)
        settings = ModelSettings(thinking=self._options.effort) if self._options.effort else None
        parameters = ModelRequestParameters(function_tools=tools)
        try:
            request = model_request_stream(model, history, model_settings=settings, model_request_parameters=parameters)
            async with request as stream:
                async for event in stream:
                    if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
                        on_text(event.part.content)
                    elif isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
                        on_text(event.delta.content_delta)
                response = stream.get()
        except Exception as error:  # each provider's client has its own exception types
            raise TurnError(f"{name} did not answer: {_describe_error(error)}") from error
        if not response.parts:
            raise TurnError(f"{name} sent an empty answer.")
        return response


def _describe_error(error: Exception) -> str:
    detail: object = getattr(error, "body", None) or error
    while isinstance(detail, dict) and (inner := detail.get("error") or detail.get("message")):
        detail = inner
    status = getattr(error, "status_code", None)
    text = mask_secrets(str(detail)[:400]).strip().rstrip(".") or type(error).__name__
    return f"{text} (HTTP status {status})." if status else f"{text}."
