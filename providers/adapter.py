"""What an adapter supplies: the request, the reply and the rate-limit headers of one wire format."""

import os
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

from yarl import URL

from ..core.audit import Model
from ..core.errors import InputError
from ..core.persona import Outcome
from ..core.prompts import Variant
from .batch_api import BatchApi

Json = dict[str, Any]


@dataclass(slots=True)
class Reply:
    text: str
    outcome: Outcome | None = None  # set where the provider's own word rules out a persona
    problem: str | None = None
    served_model: str | None = None
    fingerprint: str | None = None
    reply_id: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class Adapter(ABC):
    default_url: ClassVar[str] = ""
    key_variable: ClassVar[str | None] = None
    price_list: ClassVar[str | None] = None  # the provider's id in genai-prices
    batch_api: ClassVar[type[BatchApi] | None] = None
    concurrency: ClassVar[int] = 256
    draws: ClassVar[int] = 1  # personas per request
    # For each limit (requests, tokens, input-tokens, output-tokens): its per-minute and remaining headers.
    limit_headers: ClassVar[Mapping[str, tuple[str, str]]] = {}
    counts_token_cap: ClassVar[bool] = False  # against the token limit, rather than the tokens used

    def __init__(self, model: Model) -> None:
        self.model = model
        self.base_url = URL(model.base_url or self.default_url)
        self.key_name = model.api_key_env or self.key_variable
        self.key = os.environ.get(self.key_name or "", "").strip()

    @abstractmethod
    def url(self) -> URL: ...

    @abstractmethod
    def own_body(self, variant: Variant, occupation: str) -> Json: ...

    @abstractmethod
    def replies(self, data: Json) -> list[Reply]:
        """May raise LookupError, TypeError, ValueError or AttributeError if the body holds no reply."""

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    def fresh_fields(self, draws: int) -> Json | None:
        """The fields that differ from one request to the next."""
        return None

    def temperature_problem(self, temperature: float) -> str | None:
        """Why the provider would reject or ignore this temperature."""
        return None

    def sampling(self) -> Json:
        """What shapes the draws besides the prompt and temperature, for the run's record."""
        return self.model.extra

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Keeps the model available. A hosted one needs nothing."""
        yield

    def body(self, variant: Variant, occupation: str) -> Json:
        return _merged(self.own_body(variant, occupation), self.model.extra)

    def at(self, path: str) -> URL:
        return self.base_url.with_path(f"{self.base_url.path.rstrip('/')}/{path}", keep_query=True)

    def check_key(self) -> None:
        if self.key_name and not self.key:
            raise InputError(f"{self.model.name} needs a key: set {self.key_name} in the environment.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError(f"{self.key_name} holds a character that no key has. Copy the key again.")


def _merged(own: Json, extra: Json) -> Json:
    """Tables merge key by key, and None means "do not send". An extra table with a `type` stands alone."""
    merged = {}
    for key, value in (own | extra).items():
        if isinstance(own.get(key), dict) and isinstance(value, dict):
            whole = key not in extra or "type" in value
            value = _merged(value, {}) if whole else _merged(own[key], value)
        if value is not None:
            merged[key] = value
    return merged
