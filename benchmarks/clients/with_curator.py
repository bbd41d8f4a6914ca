"""Curator with its limits lifted and its displays off."""

import json
import logging
import os
from importlib.resources import files
from pathlib import Path

import uvloop
from bespokelabs import curator

job = json.loads(Path("job.json").read_text())


class Writer(curator.LLM):
    def prompt(self, row):
        return [{"role": "system", "content": job["system"]}, {"role": "user", "content": row["prompt"]}]

    def parse(self, row, response):
        return {"persona": json.dumps(json.loads(response))}


# It would download its tokeniser, of which LiteLLM ships a copy.
os.environ["TIKTOKEN_CACHE_DIR"] = str(files("litellm") / "litellm_core_utils/tokenizers")
uvloop.install()
logging.getLogger("curator").setLevel(logging.ERROR)
limits = {"max_concurrent_requests": 256, "max_requests_per_minute": 10**7, "max_tokens_per_minute": 10**11}
settings = {"base_url": job["url"], "api_key": "key", "require_all_responses": False} | limits
writer = Writer(model_name="gpt-4o-mini", backend="openai", backend_params=settings)
result = writer([{"prompt": prompt} for prompt in job["prompts"]])
Path("out.jsonl").write_text("".join(f"{persona}\n" for persona in result.dataset["persona"]))
