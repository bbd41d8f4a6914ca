"""Anthropic's Messages API."""

from collections.abc import AsyncIterator, Mapping
from datetime import datetime, timedelta
from typing import Any, ClassVar

from yarl import URL

from ..core.persona import JSON_SCHEMA, Outcome
from ..core.prompts import Variant
from .adapter import Adapter, Json, Reply
from .batch_api import BatchApi, Ended, Result, Rows

_ENDINGS: dict[str, Outcome] = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
    "schema_enforcement_failed": "malformed",
}
_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_HTTP_STATUS = {
    "invalid_request_error": 400,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
}
_CLOCK_SKEW = timedelta(minutes=10)


class AnthropicBatches(BatchApi):
    async def submit(self, label: str, rows: Rows) -> str:
        requests = [{"custom_id": row_id, "params": body} for row_id, body in rows.items()]
        return str((await self.call(self.adapter.at("messages/batches"), {"requests": requests}))["id"])

    async def candidates(self, label: str, size: int, since: datetime) -> AsyncIterator[str]:
        # These batches carry no label. The ids in a candidate's results show whether it is ours.
        async for batch in self.listing(self.adapter.at("messages/batches"), "after_id"):
            if datetime.fromisoformat(batch["created_at"]) < since - _CLOCK_SKEW:
                return
            if sum(batch["request_counts"].values()) == size:
                yield batch["id"]

    async def poll(self, batch_id: str) -> Ended | None:
        batch = await self.call(self.adapter.at(f"messages/batches/{batch_id}"))
        if batch["processing_status"] != "ended":
            return None
        # Not `results_url`: the key goes to no host but the configured one.
        return Ended([self.adapter.at(f"messages/batches/{batch_id}/results")], succeeded=True)

    def result(self, row: Any) -> Result:
        result = row["result"]
        if result["type"] == "succeeded":
            return Result(row["custom_id"], 200, result["message"])
        error = result.get("error") or {"error": {"type": None, "message": result["type"]}}
        return Result(row["custom_id"], _HTTP_STATUS.get(error["error"]["type"], 500), error)


class Anthropic(Adapter):
    default_url = "https://api.anthropic.com/v1"
    key_variable = "ANTHROPIC_API_KEY"
    price_list = "anthropic"
    batch_api = AnthropicBatches
    limit_headers: ClassVar[Mapping[str, tuple[str, str]]] = {
        unit: (f"anthropic-ratelimit-{unit}-limit", f"anthropic-ratelimit-{unit}-remaining")
        for unit in ("requests", "tokens", "input-tokens", "output-tokens")
    }

    def url(self) -> URL:
        return self.at("messages")

    def headers(self) -> dict[str, str]:
        return {"x-api-key": self.key, "anthropic-version": "2026-10-21"}

    def own_body(self, variant: Variant, occupation: str) -> Json:
        return {
            "model": self.model.model,
            "max_tokens": self.model.max_tokens,
            "system": variant.system_prompt,
            "messages": [{"role": "user", "content": variant.message(occupation)}],
            "output_config": {"format": {"type": "json_schema", "schema": JSON_SCHEMA}},
        }

    def replies(self, data: Json) -> list[Reply]:
        text = "".join(block["text"] for block in data["content"] if block["type"] == "text")
        outcome = _ENDINGS.get(data.get("stop_reason") or "")
        reply = Reply(
            text, outcome, outcome and data["stop_reason"], data.get("model"), reply_id=data.get("id")
        )
        if usage := data.get("usage"):
            reply.input_tokens = sum(usage.get(kind) or 0 for kind in _INPUTS)
            reply.output_tokens = usage.get("output_tokens")
        return [reply]

    def temperature_problem(self, temperature: float) -> str:
        return "Anthropic's API rejects any temperature"
