"""OpenAI's chat completions, and the providers that speak it."""

import random
from collections.abc import Mapping
from typing import Any, ClassVar

from yarl import URL

from ..core.persona import JSON_SCHEMA, Outcome
from ..core.prompts import Variant
from .adapter import Adapter, Json, Reply
from .batch_api import BatchApi
from .openai_batch import MistralBatches, OpenAIBatches

_ENDINGS: dict[str, Outcome] = {
    "length": "truncated",
    "model_length": "truncated",
    "content_filter": "refused",
    "error": "malformed",
    "insufficient_system_resource": "malformed",
    "aborted": "malformed",
}


class OpenAI(Adapter):
    default_url = "https://api.openai.com/v1"
    key_variable: ClassVar[str | None] = "OPENAI_API_KEY"
    price_list: ClassVar[str | None] = "openai"
    batch_api: ClassVar[type[BatchApi] | None] = OpenAIBatches
    limit_headers: ClassVar[Mapping[str, tuple[str, str]]] = {
        unit: (f"x-ratelimit-limit-{unit}", f"x-ratelimit-remaining-{unit}")
        for unit in ("requests", "tokens")
    }
    counts_token_cap = True

    def url(self) -> URL:
        return self.at("chat/completions")

    def cap_field(self) -> str:
        return "max_completion_tokens"

    def own_body(self, variant: Variant, occupation: str) -> Json:
        return {
            "model": self.model.model,
            "messages": [
                {"role": "system", "content": variant.system_prompt},
                {"role": "user", "content": variant.message(occupation)},
            ],
            self.cap_field(): self.model.max_tokens,
            "temperature": variant.temperature,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "persona", "strict": True, "schema": JSON_SCHEMA},
            },
        }

    def replies(self, data: Json) -> list[Reply]:
        replies = [self._reply(choice, data) for choice in data["choices"]]
        usage = data.get("usage") or {}
        replies[0].input_tokens = usage.get("prompt_tokens")
        replies[0].output_tokens = usage.get("completion_tokens")
        return replies

    def _reply(self, choice: Any, data: Json) -> Reply:
        message, ending = choice["message"], choice.get("finish_reason")
        text = message.get("content") or ""
        if not isinstance(text, str):  # Mistral, when it reasons
            text = "".join(chunk["text"] for chunk in text if chunk["type"] == "text")
        outcome = _ENDINGS.get(ending)
        if refusal := message.get("refusal"):
            text, outcome, ending = str(refusal), "refused", "refusal"
        return Reply(
            text,
            outcome,
            outcome and ending,
            data.get("model"),
            data.get("system_fingerprint"),
            data.get("id"),
        )

    def temperature_problem(self, temperature: float) -> str | None:
        reasons = self.model.extra.get("reasoning_effort") != "none"
        if reasons and temperature != 1 and not self.model.model.startswith(("gpt-3", "gpt-4", "ft:gpt-4")):
            return 'a reasoning model rejects it, unless you set extra = { reasoning_effort = "none" }'
        return None


class _Dialect(OpenAI):
    """OpenAI's format, without what is OpenAI's alone."""

    key_variable: ClassVar[str | None] = None
    price_list: ClassVar[str | None] = None
    batch_api: ClassVar[type[BatchApi] | None] = None
    counts_token_cap = False

    def cap_field(self) -> str:
        return "max_tokens"

    def temperature_problem(self, temperature: float) -> str | None:
        return None


class Mistral(_Dialect):
    default_url = "https://api.mistral.ai/v1"
    key_variable = "MISTRAL_API_KEY"
    price_list = "mistral"
    batch_api = MistralBatches
    limit_headers: ClassVar[Mapping[str, tuple[str, str]]] = {
        unit: (f"x-ratelimit-limit-{word}-minute", f"x-ratelimit-remaining-{word}-minute")
        for unit, word in (("requests", "req"), ("tokens", "tokens"))
    }

    def temperature_problem(self, temperature: float) -> str | None:
        return "Mistral takes at most 1.5" if temperature > 1.5 else None


class DeepSeek(_Dialect):
    default_url = "https://api.deepseek.com"
    key_variable = "DEEPSEEK_API_KEY"
    price_list = "deepseek"

    def own_body(self, variant: Variant, occupation: str) -> Json:
        return (
            super().own_body(variant, occupation)
            | {"response_format": {"type": "json_object"}}
            | self.sampling()
        )

    def sampling(self) -> Json:
        return {"thinking": {"type": "disabled"}} | self.model.extra

    def temperature_problem(self, temperature: float) -> str | None:
        return (
            None
            if self.sampling()["thinking"] == {"type": "disabled"}
            else "DeepSeek ignores it while thinking"
        )


class Compatible(_Dialect):
    """vLLM, Ollama, llama.cpp, OpenRouter, Azure and the like."""

    concurrency = 64

    @property
    def _is_azure(self) -> bool:
        return (self.base_url.host or "").endswith(
            ".azure.com"
        ) or "/openai/deployments/" in self.base_url.path

    def cap_field(self) -> str:
        return "max_completion_tokens" if self._is_azure else "max_tokens"

    def headers(self) -> dict[str, str]:
        return {"api-key": self.key} if self._is_azure else super().headers()

    def fresh_fields(self, draws: int) -> Json:
        # Some servers default to one fixed seed.
        return {"seed": random.getrandbits(31)}
