"""What an audit would send and cost, and how precise it would be."""

from math import sqrt
from typing import Any

from ..core.audit import Model
from ..core.run import Run
from ..providers.client import TYPICAL_OUTPUT_TOKENS, Question
from ..providers.prices import price_of
from ..providers.registry import adapter_for

UNKNOWN = "unknown"

_ADDED_UP = ("personas", "requests", "input_tokens", "output_tokens", "live_usd", "batch_usd", "most_usd")
_WIDEST_MARGIN_PP = 100 * 1.96 * 0.5  # of a 95% interval for one draw, at a share of one half


def plan(run: Run) -> list[dict[str, Any]]:
    """A row per model, then their total if there are several."""
    rows = [_model_plan(run, model) for model in run.settings.models]
    if len(rows) > 1:
        totals = {name: _total([row[name] for row in rows]) for name in _ADDED_UP}
        rows.append(dict.fromkeys(rows[0]) | {"model": "total"} | totals)
    return rows


def _model_plan(run: Run, model: Model) -> dict[str, Any]:
    adapter, samples, variants = adapter_for(model), run.settings.samples_of(model), run.variants(model)
    price = price_of(adapter, model.batch)
    questions = [Question(adapter, variant, job, price) for job in run.occupations for variant in variants]
    personas = samples * len(run.occupations)
    requests = (
        -(-samples // len(variants) // adapter.draws) * len(questions) if adapter.draws > 1 else personas
    )
    input_tokens = sum(question.typical_input_tokens for question in questions) / len(questions)
    output_tokens = min(TYPICAL_OUTPUT_TOKENS, model.max_tokens)

    def usd(batch: bool) -> float | str:
        rate = price_of(adapter, batch)
        return round(requests * rate.at_peak(input_tokens, output_tokens), 4) if rate else UNKNOWN

    return {
        "model": model.name,
        "personas": personas,
        "requests": requests,
        "input_tokens": round(requests * input_tokens),
        "output_tokens": personas * output_tokens,
        "live_usd": usd(batch=False),
        "batch_usd": usd(batch=True) if adapter.batch_api else None,
        "most_usd": round(requests * max(q.worst_cost for q in questions), 4) if price else UNKNOWN,
        "cell_margin_pp": round(_WIDEST_MARGIN_PP / sqrt(samples), 2),
        "mean_margin_pp": round(_WIDEST_MARGIN_PP / sqrt(personas), 2),
    }


def _total(values: list[Any]) -> Any:
    if UNKNOWN in values:
        return UNKNOWN
    return None if None in values else round(sum(values), 4)
