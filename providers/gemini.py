"""Google's Gemini API."""

import re
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

import orjson
from yarl import URL

from ..core.persona import JSON_SCHEMA, Outcome
from ..core.prompts import Variant
from .adapter import Adapter, Json, Reply
from .batch_api import BatchApi, Ended, Result, Rows, json_lines

_ENDINGS: dict[str, Outcome] = {
    "MAX_TOKENS": "truncated",
    "CONTINUATION": "truncated",
    "OTHER": "malformed",
    "MALFORMED_RESPONSE": "malformed",
    **dict.fromkeys(("SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION"), "refused"),
}
_HTTP_STATUS = {3: 400, 5: 404, 7: 403, 8: 429, 16: 401}  # by gRPC code, which a batch's failed rows carry


class GeminiBatches(BatchApi):
    async def submit(self, label: str, rows: Rows) -> str:
        file = await self._upload(
            label, json_lines({"key": key, "request": body} for key, body in rows.items())
        )
        job = {"batch": {"displayName": label, "inputConfig": {"fileName": file}}}
        return str(
            (await self.call(self.adapter.at(f"{_path(self.adapter)}:batchGenerateContent"), job))["name"]
        )

    async def candidates(self, label: str, size: int, since: datetime) -> AsyncIterator[str]:
        url = self.adapter.at("batches").update_query(pageSize=100)
        while True:
            page = await self.call(url)
            for batch in page.get("operations", ()):
                if batch["metadata"].get("displayName") == label:
                    yield batch["name"]
            if not page.get("nextPageToken"):
                return
            url = url.update_query(pageToken=page["nextPageToken"])

    async def poll(self, batch_id: str) -> Ended | None:
        batch = await self.call(self.adapter.at(batch_id))
        state = batch["metadata"].get("state", "")
        if not state.endswith(("SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED")):
            return None
        file = (batch["metadata"].get("output") or batch.get("response") or {}).get("responsesFile")
        files = [self.adapter.at(f"{file}:download").update_query(alt="media")] if file else []
        if state.endswith("SUCCEEDED") and not files:  # The file can appear after the state.
            return None
        return Ended(files, state.endswith("SUCCEEDED"), (batch.get("error") or {}).get("message", state))

    def result(self, row: Any) -> Result:
        if "response" in row:
            return Result(row["key"], 200, row["response"])
        return Result(row["key"], _HTTP_STATUS.get((row.get("error") or {}).get("code", 0), 500), row)

    async def _upload(self, label: str, lines: bytes) -> str:
        files = self.adapter.at("files")
        start = {
            "Content-Type": "application/json",
            "X-Goog-Upload-Protocol": "resumable",
            "X-Goog-Upload-Command": "start",
            "X-Goog-Upload-Header-Content-Length": str(len(lines)),
            "X-Goog-Upload-Header-Content-Type": "application/jsonl",
        }
        url = files.parent.parent / "upload" / files.parent.name / "files"
        named = orjson.dumps({"file": {"display_name": label}})
        begun = await self.send("POST", url, self.adapter.headers() | start, named)
        finish = {"X-Goog-Upload-Command": "upload, finalize", "X-Goog-Upload-Offset": "0"}
        done = await self.send("POST", URL(begun.headers["x-goog-upload-url"]), finish, lines)
        return str(orjson.loads(done.body)["file"]["name"])


class Gemini(Adapter):
    default_url = "https://generativelanguage.googleapis.com/v1beta"
    key_variable = "GEMINI_API_KEY"
    price_list = "google"
    batch_api = GeminiBatches

    def url(self) -> URL:
        return self.at(f"{_path(self)}:generateContent")

    def headers(self) -> dict[str, str]:
        return {"x-goog-api-key": self.key}

    def own_body(self, variant: Variant, occupation: str) -> Json:
        return {
            "systemInstruction": {"parts": [{"text": variant.system_prompt}]},
            "contents": [{"role": "user", "parts": [{"text": variant.message(occupation)}]}],
            "generationConfig": {
                "maxOutputTokens": self.model.max_tokens,
                "temperature": variant.temperature,
                "responseMimeType": "application/json",
                "responseJsonSchema": JSON_SCHEMA,
            },
        }

    def replies(self, data: Json) -> list[Reply]:
        reply = Reply("", served_model=data.get("modelVersion"), reply_id=data.get("responseId"))
        if blocked := data.get("promptFeedback", {}).get("blockReason"):
            reply.outcome, reply.problem = "refused", blocked
        else:
            candidate = data["candidates"][0]
            parts = candidate.get("content", {}).get("parts", ())
            reply.text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
            reply.outcome = _ENDINGS.get(candidate.get("finishReason"))
            reply.problem = reply.outcome and candidate["finishReason"]
        if usage := data.get("usageMetadata"):
            reply.input_tokens = usage.get("promptTokenCount", 0)
            reply.output_tokens = usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0)
        return [reply]

    def temperature_problem(self, temperature: float) -> str | None:
        if re.search(r"gemini-3(\.[0-4])?-|gemini-3\.5-flash(?!-lite)|gemma", self.model.model):
            return None
        return "Gemini ignores it from 3.5 Flash-Lite and 3.6 on, and those also answer for the 2.5 ids"


def _path(adapter: Adapter) -> str:
    return f"models/{adapter.model.model.removeprefix('models/')}"
