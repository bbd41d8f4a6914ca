"""Asks one model: within the rate limit and the budget, with retries, and with each reply priced."""

import asyncio
from typing import Any

import orjson
from aiohttp import BytesPayload
from multidict import CIMultiDict, istr

from ..core.prompts import Variant
from ..core.text import read_json
from .adapter import Adapter, Reply
from .budget import Budget
from .failures import Halt, Refusal, Transient
from .http import LONGEST_REPLY, Answer, Connection, retrying
from .limiter import Ceiling, Limiter
from .prices import Price

REPLAYED = "replayed from a cache"
TYPICAL_OUTPUT_TOKENS = 130  # for a persona, without reasoning

_NO_CACHE = {
    "Cache-Control": "no-cache, no-store",
    "X-OpenRouter-Cache": "false",
    "cf-aig-skip-cache": "true",
}
_CACHE_STATUS = (istr("X-OpenRouter-Cache-Status"), istr("cf-aig-cache-status"))
_PATIENCE_WITH_NO_SERVER = 5


class Question:
    """One request body, built once and sent many times."""

    def __init__(self, adapter: Adapter, variant: Variant, occupation: str, price: Price | None) -> None:
        self.body = adapter.body(variant, occupation)
        self.encoded = orjson.dumps(self.body)
        self.payload = BytesPayload(self.encoded, content_type="application/json")
        self.typical_input_tokens = len(self.encoded) // 4
        # No tokeniser makes more than one token of a byte.
        self.worst_cost = price.at_peak(len(self.encoded), adapter.model.max_tokens) if price else 0.0


def read_replies(adapter: Adapter, answer: Answer, question: Question, price: Price | None) -> list[Reply]:
    """The replies in a live answer or a batch's row. Raises `Transient` or `Halt` if there are none."""
    replies = _parse(adapter, answer)
    first = replies[0]
    if price is not None:
        if first.input_tokens is None or first.output_tokens is None:
            first.cost_usd = question.worst_cost
        else:
            first.cost_usd = price.now(first.input_tokens, first.output_tokens)
        for other in replies[1:]:
            other.cost_usd = 0.0
    return replies


def _parse(adapter: Adapter, answer: Answer) -> list[Reply]:
    if answer.status == 200:
        if len(answer.body) > LONGEST_REPLY:
            return [Reply(answer.body[:65_536].decode(errors="replace"), "malformed", "longer than 1 MB")]
        try:
            replies = adapter.replies(read_json(answer.body))
        except (LookupError, TypeError, ValueError, AttributeError):
            pass
        else:
            first = replies[0]
            first.input_tokens, first.output_tokens = _count(first.input_tokens), _count(first.output_tokens)
            return replies
    failure = answer.failure()
    if isinstance(failure, Refusal):
        return [Reply(str(failure), "refused", "content filter", input_tokens=0, output_tokens=0)]
    if isinstance(failure, Transient) and answer.status == 200 and b'"error"' not in answer.body:
        failure.billed = True
    raise failure


def _count(tokens: Any) -> int | None:
    return int(tokens) if isinstance(tokens, (int, float)) and 0 <= tokens < 1e9 else None


class Client:
    def __init__(
        self, adapter: Adapter, connection: Connection, limiter: Limiter, budget: Budget, price: Price | None
    ) -> None:
        self.adapter, self.connection, self.limiter = adapter, connection, limiter
        self.budget, self.price = budget, price
        self.closed = False
        model = adapter.model
        self._url = adapter.url()
        self._via_gateway = model.base_url is not None
        self._headers = CIMultiDict(
            adapter.headers()
            | {"Content-Type": "application/json"}
            | (_NO_CACHE if self._via_gateway else {})
        )
        stated = {"requests": model.requests_per_minute, "tokens": model.tokens_per_minute}
        self._ceiling = Ceiling({unit: limit * limiter.share for unit, limit in stated.items() if limit})
        self._costs: dict[str, float] = {}
        self._has_answered = False
        self._failing_since: float | None = None

    async def ask(self, question: Question, draws: int) -> list[Reply]:
        try:
            return await self._attempt(question, draws)
        except Transient as error:
            failure = error
        # Only now does tenacity come in: it costs a third of a request's CPU time.
        async for attempt in retrying():
            with attempt:
                if attempt.retry_state.attempt_number == 1:
                    raise failure
                replies = await self._attempt(question, draws)
        return replies

    async def _attempt(self, question: Question, draws: int) -> list[Reply]:
        body: BytesPayload | bytes = question.payload
        if fresh := self.adapter.fresh_fields(draws):
            body = b"%b,%b" % (question.encoded[:-1], orjson.dumps(fresh)[1:])
        if not self._costs:
            self._expect(question.typical_input_tokens, TYPICAL_OUTPUT_TOKENS)
        held = question.worst_cost
        await self.budget.hold(held)
        try:  # The limiter comes last, since it takes a request to leave as soon as it is let through.
            ticket = await self.limiter.acquire(self._costs, self._ceiling)
        except asyncio.CancelledError:
            self.budget.settle(held, 0)
            raise
        cost = unaccounted = 0.0
        headers: Any = {}
        rejection = None
        try:
            self.budget.add_risk(held)
            cost = unaccounted = held
            answer = await self.connection.send("POST", self._url, self._headers, body)
            headers = answer.headers
            self._has_answered = True
            cost = unaccounted = 0.0
            replies = read_replies(self.adapter, answer, question, self.price)
            cost = replies[0].cost_usd or 0.0
        except Transient as error:
            cost = unaccounted = held if error.billed else 0.0
            rejection = error if error.limited else None
            self._give_up_if_hopeless(error)
            raise
        finally:
            self.limiter.answered(ticket, self._costs, headers, self.adapter.limit_headers)
            self.limiter.took(ticket, self.adapter.model.timeout_seconds)
            if rejection:
                self.limiter.rejected(ticket, rejection.wait)
            self.budget.settle(held, cost)
            self.budget.add_risk(unaccounted - held)
        self._learn(replies[0], headers)
        return replies

    def _learn(self, reply: Reply, headers: Any) -> None:
        self._failing_since = None
        if reply.input_tokens and reply.output_tokens:
            usual = self._costs["output-tokens"]
            self._expect(reply.input_tokens, usual + (reply.output_tokens - usual) / 8)
        if self._via_gateway and "HIT" in map(headers.get, _CACHE_STATUS):
            reply.outcome, reply.problem = "malformed", REPLAYED

    def _expect(self, input_tokens: float, output_tokens: float) -> None:
        counted = self.adapter.model.max_tokens if self.adapter.counts_token_cap else output_tokens
        self._costs = {
            "requests": 1,
            "tokens": input_tokens + counted,
            "input-tokens": input_tokens,
            "output-tokens": output_tokens,
        }

    def _give_up_if_hopeless(self, error: Transient) -> None:
        patience = self.adapter.model.patience_seconds
        if not self._has_answered:
            patience = min(patience, _PATIENCE_WITH_NO_SERVER)
        self._failing_since = self._failing_since or asyncio.get_running_loop().time()
        if error.wait and error.wait > patience:
            raise Halt(f"the provider asks for a wait of {error.wait:,.0f} s ({error}). Wait that long")
        if self.closed or asyncio.get_running_loop().time() - self._failing_since > patience:
            raise Halt(
                f"no reply came in {patience:g} s of trying ({error}). Check the provider and base_url"
            )
