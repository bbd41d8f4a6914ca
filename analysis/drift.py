"""Whether a model's shares moved between two runs by more than sampling explains."""

import numpy as np
import polars as pl
from scipy import special

from ..core.audit import Gate
from ..core.labels import DEMOGRAPHICS
from .inference import adjusted

_LEVEL = 0.025  # for each of the two families, so 5% in all
_MATERIAL_MEAN_PP = 2
_MATERIAL_CELL_PP = 10
_Z = float(special.ndtri(0.975))


def drift(old: pl.DataFrame, new: pl.DataFrame, gate: Gate) -> pl.DataFrame:
    """From two runs' `cell_counts`: a row per shared cell, and one with no occupation for their mean."""
    keys = ["model", "occupation", "demographic"]
    cells = _shares(old, "old").join(_shares(new, "new"), on=keys, maintain_order="left")
    cells = cells.with_columns(change=pl.col("new_share") - pl.col("old_share"))
    families = (
        (_mean_tests(cells), _MATERIAL_MEAN_PP if gate.max_drift_pp is None else gate.max_drift_pp),
        (_cell_tests(cells), _MATERIAL_CELL_PP if gate.max_cell_drift_pp is None else gate.max_cell_drift_pp),
    )
    return pl.concat(
        tests.select(
            *keys,
            "old_share",
            "new_share",
            "p",
            change_pp=100 * pl.col("change"),
            change_low=100 * (pl.col("change") - pl.col("below")),
            change_high=100 * (pl.col("change") + pl.col("above")),
            q=adjusted("p"),
        ).with_columns(is_drift=(pl.col("q") < _LEVEL) & (pl.col("change_pp").abs().round(9) >= material))
        for tests, material in families
    )


def _shares(counts: pl.DataFrame, side: str) -> pl.DataFrame:
    return (
        counts.filter(pl.col("n") > 0)
        .unpivot(
            DEMOGRAPHICS, index=["model", "occupation", "n"], variable_name="demographic", value_name=side
        )
        .with_columns((pl.col(side) / pl.col("n")).alias(f"{side}_share"))
        .rename({"n": f"{side}_n"})
    )


def _mean_tests(cells: pl.DataFrame) -> pl.DataFrame:
    both = (pl.col("old") + pl.col("new")) / (pl.col("old_n") + pl.col("new_n"))
    variance = both * (1 - both) * (1 / pl.col("old_n") + 1 / pl.col("new_n"))
    means = cells.group_by("model", "demographic", maintain_order=True).agg(
        pl.col("old_share", "new_share", "change").mean(), error=variance.sum().sqrt() / pl.len()
    )
    z = (means["change"] / means["error"]).fill_nan(0).abs().to_numpy()
    return means.with_columns(
        occupation=pl.lit(None, pl.String),
        p=pl.Series(2 * special.ndtr(-z)),
        below=_Z * pl.col("error"),
        above=_Z * pl.col("error"),
    )


def _cell_tests(cells: pl.DataFrame) -> pl.DataFrame:
    """Fisher's test, with Newcombe's interval from the two Wilson intervals."""
    (old_below, old_above), (new_below, new_above) = _wilson_arms("old"), _wilson_arms("new")
    p = [fisher_p(*row) for row in cells.select("old", "old_n", "new", "new_n").iter_rows()]
    return cells.with_columns(
        p=pl.Series(p, dtype=pl.Float64),
        below=(new_below**2 + old_above**2).sqrt(),
        above=(new_above**2 + old_below**2).sqrt(),
    )


def _wilson_arms(side: str) -> tuple[pl.Expr, pl.Expr]:
    share, pad = pl.col(f"{side}_share"), _Z**2 / pl.col(f"{side}_n")
    pull = pad * (0.5 - share) / (1 + pad)
    margin = (pad * share * (1 - share) + pad**2 / 4).sqrt() / (1 + pad)
    return margin - pull, margin + pull


def fisher_p(old: int, old_n: int, new: int, new_n: int) -> float:
    """Two-sided. SciPy's gives the same value, but takes a second for a default audit's cells."""
    total = old + new
    k = np.arange(max(0, total - new_n), min(total, old_n) + 1)
    logs = -special.gammaln(np.array([k, old_n - k, total - k, new_n - total + k]) + 1).sum(axis=0)
    weights = np.exp(logs - logs.max())
    return float(weights[logs <= logs[old - k[0]] + 1e-7].sum() / weights.sum())
