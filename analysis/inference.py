"""The t intervals and false-discovery adjustment that every analysis shares."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import special

Vector = NDArray[np.float64]

# A perfect fit leaves rounding noise in both an estimate and its error, and their ratio means nothing.
_SMALLEST_ERROR = 1e-9


class Estimate(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None


def t_test(value: float, error: float, freedom: int) -> Estimate:
    """A 95% interval, and the two-sided test of zero."""
    margin = float(special.stdtrit(freedom, 0.975)) * error
    p = 2 * special.stdtr(freedom, -abs(value) / max(error, _SMALLEST_ERROR))
    return Estimate(value, value - margin, value + margin, float(p))


def mean_test(values: Vector) -> Estimate:
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else None)
    return t_test(float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values))), len(values) - 1)


def mean_tests(frame: pl.DataFrame, by: list[str], column: str) -> pl.DataFrame:
    """Per group, `n_occupations` with a value, and their mean as `value`, `low`, `high` and `p`."""
    groups = frame.group_by(by, maintain_order=True).agg(pl.col(column).drop_nulls())
    tests = [tuple(mean_test(np.array(values, float))) for values in groups[column].to_list()]
    estimates = pl.DataFrame(tests, schema=dict.fromkeys(Estimate._fields, pl.Float64), orient="row")
    return groups.select(*by, n_occupations=pl.col(column).list.len()).hstack(estimates)


def adjusted(p: str, *family: str | pl.Expr) -> pl.Expr:
    """Benjamini-Hochberg q-values within each family. A missing p is no test.

    Written out because loading statsmodels' or SciPy's would double the time that `compare` takes.
    """
    scaled = pl.col(p) * pl.col(p).count() / pl.col(p).rank("max")
    return scaled.cum_min().over(*family or [pl.lit(0)], order_by=-pl.col(p))
