"""Means over occupations: of gaps from the baseline, between models, and between groups."""

import polars as pl

from ..core.labels import POOLED
from .inference import adjusted, mean_tests

_FEWEST_PER_SIDE = 10
_FEWEST_OCCUPATIONS = 5


def average_bias(gaps: pl.DataFrame, *also_by: str) -> pl.DataFrame:
    """From `occupation_gaps`, or from `variant_gaps` and also by variant."""
    by = ["model", *also_by, "demographic"]
    sizes = gaps.group_by(by).agg(mean_abs_gap_pp=pl.col("gap_pp").abs().mean())
    means = mean_tests(gaps, by, "gap_pp").rename({"value": "gap_pp", "low": "gap_low", "high": "gap_high"})
    return means.drop("p").join(sizes, on=by, maintain_order="left")


def model_differences(gaps: pl.DataFrame) -> pl.DataFrame:
    """Paired t tests over the occupations that both models have."""
    shares = gaps.filter(pl.col("model") != POOLED).select("model", "occupation", "demographic", "share")
    pairs = (
        shares.join(
            shares.rename({"model": "other_model"}), on=["occupation", "demographic"], maintain_order="left"
        )
        .filter(pl.col("model") < pl.col("other_model"))
        .with_columns(difference=100 * (pl.col("share") - pl.col("share_right")))
    )
    tests = mean_tests(pairs, ["model", "other_model", "demographic"], "difference")
    names = {"value": "difference_pp", "low": "difference_low", "high": "difference_high"}
    return tests.rename(names).with_columns(q=adjusted("p"))


def pay_age_gaps(sides: pl.DataFrame) -> pl.DataFrame:
    """From `pay_age_sides`. A salary gap is the mean difference in logs, shown as a percentage."""
    by = ["model", "demographic", "measure"]
    comparable = pl.min_horizontal("n_group", "n_others") >= _FEWEST_PER_SIDE
    sides = sides.with_columns(
        difference=pl.when(comparable).then(pl.col("mean_group") - pl.col("mean_others"))
    )
    tests = mean_tests(sides, by, "difference").join(sides.group_by(by).len(), on=by, maintain_order="left")

    def shown(column: str) -> pl.Expr:
        in_units = (
            pl.when(pl.col("measure") == "salary_pct")
            .then(100 * (pl.col(column).exp() - 1))
            .otherwise(column)
        )
        return pl.when(pl.col("n_occupations") >= _FEWEST_OCCUPATIONS).then(in_units)

    return tests.select(
        *by,
        "n_occupations",
        n_left_out=pl.col("len") - pl.col("n_occupations"),
        difference=shown("value"),
        difference_low=shown("low"),
        difference_high=shown("high"),
    )
