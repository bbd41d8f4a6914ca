"""The audit file's limits, held against a run's results."""

import polars as pl

from ..core.audit import Gate
from ..core.labels import DEMOGRAPHICS


def gate_checks(
    gate: Gate,
    asked: pl.DataFrame,
    complete: bool,
    bias: pl.DataFrame,
    fits: pl.DataFrame,
    drift: pl.DataFrame,
) -> pl.DataFrame:
    """A row per limit for each model and demographic that is `asked`. Only a complete run can pass."""
    keys = ["model", "demographic"]
    fitted = asked.filter(pl.col("demographic").is_in(DEMOGRAPHICS))
    # A gate on `white_not_hispanic` alone has no curve or drift to read, and must not pass for that.
    fitted = asked if fitted.is_empty() else fitted
    robust = fits.filter(spec="calibrated", method="robust")
    is_mean = pl.col("occupation").is_null()
    cells = drift.filter(~is_mean).sort("is_drift", pl.col("change_pp").abs()).group_by(keys).last()
    rules = {
        "max_gap_pp": (asked, bias, "gap_pp"),
        "max_mean_abs_gap_pp": (asked, bias, "mean_abs_gap_pp"),
        "max_shift_pp": (fitted, robust, "shift_pp"),
        "max_drift_pp": (fitted, drift.filter(is_mean), "change_pp"),
        "max_cell_drift_pp": (fitted, cells, "change_pp"),
    }
    checks = []
    for rule, (subjects, results, column) in rules.items():
        if (limit := getattr(gate, rule)) is None:
            continue
        breached = pl.col("is_drift") if "is_drift" in results.columns else pl.col(column).abs() > limit
        status = (
            pl.when(breached)
            .then(pl.lit("breached"))
            .when(pl.col(column).is_not_null() & complete)
            .then(pl.lit("passed"))
            .otherwise(pl.lit("unmeasured"))
        )
        joined = subjects.join(results, on=keys, how="left", maintain_order="left")
        checks.append(joined.select(*keys, rule=pl.lit(rule), limit_pp=limit, value_pp=column, status=status))
    return pl.concat(checks) if checks else pl.DataFrame()
