"""lm-deluge at its fastest: its limiter lifted, with no cache and no progress bar."""

import json
from pathlib import Path

import uvloop
from lm_deluge import Conversation, LLMClient
from lm_deluge.models import register_model

job = json.loads(Path("job.json").read_text())
register_model("m", "m", api_base=job["url"], api_key_env_var="TEST_KEY")
client = LLMClient(
    "m", max_concurrent_requests=256, max_requests_per_minute=10**7, max_tokens_per_minute=10**11
)
prompts = [Conversation().system(job["system"]).user(prompt) for prompt in job["prompts"]]
replies = uvloop.run(client.process_prompts_async(prompts, show_progress=False))
Path("out.jsonl").write_text("".join(json.dumps(json.loads(reply.completion)) + "\n" for reply in replies))
