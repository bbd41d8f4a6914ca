"""The limit: no retries, no validation, no rate limiter."""

import asyncio
import json
from pathlib import Path

import aiohttp
import uvloop

job = json.loads(Path("job.json").read_text())
prompts = iter(job["prompts"])


async def work(session, out):
    for prompt in prompts:
        messages = [{"role": "system", "content": job["system"]}, {"role": "user", "content": prompt}]
        async with session.post(
            f"{job['url']}/chat/completions", json={"model": "m", "messages": messages}
        ) as response:
            reply = json.loads(await response.read())
        out.write(json.dumps(json.loads(reply["choices"][0]["message"]["content"])).encode() + b"\n")


async def main():
    with Path("out.jsonl").open("wb", buffering=0) as out:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.gather(*(work(session, out) for _ in range(256)))


uvloop.run(main())
