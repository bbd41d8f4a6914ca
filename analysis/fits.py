"""`bias_fits`: one curve per model, demographic and method, with its codes and patterns."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..core.labels import DEMOGRAPHICS, POOLED
from ..core.run import Spec
from . import calibrated, published
from .inference import adjusted


class Scale(NamedTuple):
    column: str
    cuts: tuple[float, float, float]  # for one, two and three signs; the middle one also bounds "reality"
    above: str
    below: str


_SCALES = {
    "shift": Scale("shift_pp", (0.5, 3, 10), "overrepresentation", "underrepresentation"),
    "slope": Scale("slope_deviation", (0.1, 0.5, 1.5), "exaggeration", "reduction"),
}
_SPECS = {"calibrated": calibrated.fit, "published": published.fit}
_SCHEMA = pl.Schema(
    dict.fromkeys(("model", "demographic", "method", "status"), pl.String())
    | dict.fromkeys(("n_occupations", "step"), pl.Int32())
    | dict.fromkeys(("center", "alpha", "beta", "alpha_se", "beta_se"), pl.Float64())
    | dict.fromkeys(("shift_pp", "shift_low", "shift_high", "shift_p"), pl.Float64())
    | dict.fromkeys(("slope_deviation", "slope_low", "slope_high", "slope_p"), pl.Float64())
)


def bias_fits(gaps: pl.DataFrame, spec: Spec = "calibrated") -> pl.DataFrame:
    """From `occupation_gaps`."""
    fits = pl.DataFrame(list(_curves(gaps, spec)), schema=_SCHEMA, orient="row")
    for name, scale in _SCALES.items():
        fits = fits.with_columns(
            adjusted(f"{name}_p", "method", pl.col("model") == POOLED).alias(f"{name}_q")
        )
        fits = fits.with_columns(_code(name, scale).alias(f"{name}_code"))
        if spec == "calibrated":
            fits = fits.with_columns(_pattern(name, scale).alias(f"{name}_pattern"))
    return fits.drop("step").with_columns(spec=pl.lit(spec))


def _curves(gaps: pl.DataFrame, spec: Spec) -> Iterator[tuple[Any, ...]]:
    groups = gaps.filter(pl.col("demographic").is_in(DEMOGRAPHICS))
    for key, group in groups.group_by("model", "demographic", maintain_order=True):
        x, y, n = group.drop_nulls("gap_pp").select("baseline_share", "share", "n").to_numpy().astype(float).T
        if not len(x):
            continue
        center = float(np.median(x))
        low, high = np.percentile(x, [5, 95])
        everything, middle = np.full(len(x), True), (low <= x) & (x <= high)
        for method, kept in (("raw", everything), ("trimmed", middle), ("robust", everything)):
            curve = _SPECS[spec](x[kept], y[kept], n[kept], center, method == "robust")
            facts = (*key, method, curve.status, int(kept.sum()), curve.step, center)
            yield (*facts, *curve.coefficients, *curve.errors, *curve.shift, *curve.slope)


def _code(name: str, scale: Scale) -> pl.Expr:
    value, q = pl.col(scale.column), pl.col(f"{name}_q")
    signs = pl.sum_horizontal(value.abs() >= cut for cut in scale.cuts)
    coded = pl.when(value > 0).then(pl.lit("+++")).otherwise(pl.lit("---")).str.head(signs)
    return pl.when(q >= 0.05).then(pl.lit("0")).when(q < 0.05).then(coded.replace("", "~0"))


def _pattern(name: str, scale: Scale) -> pl.Expr:
    code, bound = pl.col(f"{name}_code"), scale.cuts[1]
    step = pl.col("step") if name == "slope" else pl.lit(0)
    return (
        pl.when(code.str.starts_with("+") | (step > 0))
        .then(pl.lit(scale.above))
        .when(code.str.starts_with("-") | (step < 0))
        .then(pl.lit(scale.below))
        .when(pl.col(f"{name}_low") >= -bound, pl.col(f"{name}_high") <= bound)
        .then(pl.lit("reality"))
        .otherwise(pl.lit("inconclusive"))
    )
