"""The batch APIs of OpenAI and Mistral, which both take an uploaded file."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

import aiohttp

from .batch_api import BatchApi, Ended, Result, Rows, json_lines

_ENDPOINT = "/v1/chat/completions"


class OpenAIBatches(BatchApi):
    async def submit(self, label: str, rows: Rows) -> str:
        file = await self._upload(label, rows, method="POST", url=_ENDPOINT)
        job = {
            "input_file_id": file,
            "endpoint": _ENDPOINT,
            "completion_window": "24h",
            "metadata": {"label": label},
        }
        return str((await self.call(self.adapter.at("batches"), job))["id"])

    async def candidates(self, label: str, size: int, since: datetime) -> AsyncIterator[str]:
        async for batch in self.listing(self.adapter.at("batches"), "after"):
            if (batch.get("metadata") or {}).get("label") == label:
                yield batch["id"]

    async def poll(self, batch_id: str) -> Ended | None:
        batch = await self.call(self.adapter.at(f"batches/{batch_id}"))
        if batch["status"] not in ("completed", "failed", "expired", "cancelled"):
            return None
        errors = (batch.get("errors") or {}).get("data")
        return self._ended(batch["status"], errors, batch.get("output_file_id"), batch.get("error_file_id"))

    def result(self, row: Any) -> Result:
        if response := row.get("response"):
            return Result(row["custom_id"], response["status_code"], response["body"])
        return Result(row["custom_id"], 500, {"error": row.get("error")})

    async def _upload(self, label: str, rows: Rows, **fields: str) -> str:
        lines = json_lines({"custom_id": row_id, **fields, "body": body} for row_id, body in rows.items())
        form = aiohttp.FormData({"purpose": "batch"})
        form.add_field("file", lines, filename=f"{label}.jsonl")
        return str((await self.call(self.adapter.at("files"), form=form))["id"])

    def _ended(self, status: str, errors: list[Any] | None, *files: str | None) -> Ended:
        problem = " ".join(f"{error.get('code', '')} {error.get('message')}" for error in errors or ())
        urls = [self.adapter.at(f"files/{file}/content") for file in files if file]
        return Ended(urls, status in ("completed", "SUCCESS"), problem or status)


class MistralBatches(OpenAIBatches):
    async def submit(self, label: str, rows: Rows) -> str:
        file = await self._upload(label, rows)
        job = {"input_files": [file], "model": self.adapter.model.model, "endpoint": _ENDPOINT}
        return str(
            (await self.call(self.adapter.at("batch/jobs"), job | {"metadata": {"label": label}}))["id"]
        )

    async def candidates(self, label: str, size: int, since: datetime) -> AsyncIterator[str]:
        # The server filters by metadata, so one page holds the answer.
        for job in (await self.call(self.adapter.at("batch/jobs").update_query(label=label))).get(
            "data"
        ) or ():
            if (job.get("metadata") or {}).get("label") == label:
                yield job["id"]

    async def poll(self, batch_id: str) -> Ended | None:
        job = await self.call(self.adapter.at(f"batch/jobs/{batch_id}"))
        if job["status"] not in ("SUCCESS", "FAILED", "TIMEOUT_EXCEEDED", "CANCELLED"):
            return None
        return self._ended(job["status"], job.get("errors"), job.get("output_file"), job.get("error_file"))
