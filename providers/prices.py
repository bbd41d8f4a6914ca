"""What tokens cost."""

import time
from dataclasses import dataclass

from genai_prices import Usage, calc_price

from ..core.run import now
from ..core.text import squash
from .adapter import Adapter

_SAMPLE_TOKENS = 1000  # Rates can be tiered by prompt length, so ask about a request of our size.


@dataclass(frozen=True)
class Price:
    """US dollars per input and output token, for each UTC hour: some providers charge more at peak times."""

    hourly: list[tuple[float, float]]

    def now(self, input_tokens: float, output_tokens: float) -> float:
        per_input, per_output = self.hourly[int(time.time() // 3600 % 24)]
        return per_input * input_tokens + per_output * output_tokens

    def at_peak(self, input_tokens: float, output_tokens: float) -> float:
        return max(
            per_input * input_tokens + per_output * output_tokens for per_input, per_output in self.hourly
        )


def price_of(adapter: Adapter, batch: bool) -> Price | None:
    """The audit file's price, else the list price, else None."""
    model = adapter.model
    if model.input_usd_per_million is not None and model.output_usd_per_million is not None:
        scale = (0.5 if batch else 1) / 1e6
        return Price([(model.input_usd_per_million * scale, model.output_usd_per_million * scale)] * 24)
    if model.provider == "local":
        return Price([(0, 0)] * 24)
    # Another tier has other prices.
    if adapter.price_list is None or "servicetier" in map(squash, model.extra):
        return None
    try:
        quotes = [
            calc_price(
                Usage(input_tokens=_SAMPLE_TOKENS, output_tokens=_SAMPLE_TOKENS),
                model.model.removeprefix("models/"),
                provider_id=adapter.price_list,
                genai_request_timestamp=now().replace(hour=hour, minute=30),
                price_context={"processing": "batch"} if batch else None,
            )
            for hour in range(24)
        ]
    except LookupError:
        return None
    hourly = [(float(q.input_price) / _SAMPLE_TOKENS, float(q.output_price) / _SAMPLE_TOKENS) for q in quotes]
    return Price(hourly) if any(map(any, hourly)) else None
