"""The words that most mark each group, comparing texts only within an occupation."""

import polars as pl
from scipy.special import ndtr

from ..core.labels import DEMOGRAPHICS
from .inference import adjusted

_FEWEST_TEXTS = 20  # that use the word
_FEWEST_PER_SIDE = 10
_SMALLEST_VARIANCE = 2  # below it the normal approximation fails
_PRIOR_TEXTS = 10
_KEPT = 25
_PRONOUNS = ["she", "her", "hers", "herself", "him", "his", "himself", "they", "them", "their", "theirs"]
_PRONOUNS += ["themselves", "themself", "myself", "mine", "our", "you", "your", "mrs", "miss"]
_WORD = r"\p{L}{3,}"


def marked_words(texts: pl.DataFrame) -> pl.DataFrame:
    """From `text_sample`. The odds are pooled by Mantel and Haenszel's method, each side drawn towards
    the occupation's own rate for the word; their test gives the p-value."""
    cell = ["model", "occupation"]
    names = texts.select(
        pl.col("name").str.to_lowercase().str.extract_all(_WORD).explode().drop_nulls().unique()
    )
    # With no name to go by, any capitalised word might be one.
    prose = (
        pl.when(pl.col("name").is_null())
        .then(pl.col("text").str.replace_all(r"\p{Lu}\p{L}*", ""))
        .otherwise("text")
    )
    sizes = texts.group_by(cell).agg(pl.len().alias("n"), pl.col(DEMOGRAPHICS).sum().name.prefix("n_"))
    uses = (
        texts.lazy()
        .select(*cell, *DEMOGRAPHICS, word=prose.str.to_lowercase().str.extract_all(_WORD).list.unique())
        .explode("word")
        .group_by(*cell, "word")
        .agg(pl.len().alias("uses"), pl.col(DEMOGRAPHICS).sum())
        .filter(~pl.col("word").is_in([*_PRONOUNS, *names["name"]]))
        .join(sizes.lazy(), on=cell)
        .cast({pl.UInt32: pl.Float64})
        .collect()
    )
    tests = pl.concat(_test(uses.lazy(), group) for group in DEMOGRAPHICS).collect()
    return (
        tests.with_columns(p=pl.Series(2 * ndtr(-tests["z"].abs().to_numpy())))
        .with_columns(q=adjusted("p", "model"))
        .filter(pl.col("q") < 0.05, pl.col("z") > 0)
        .sort("model", "demographic", -pl.col("z"), "word")
        .group_by("model", "demographic", maintain_order=True)
        .head(_KEPT)
    )


def _test(uses: pl.LazyFrame, group: str) -> pl.LazyFrame:
    n, n_in, used_in = pl.col("n"), pl.col(f"n_{group}"), pl.col(group)
    n_out, rate = n - n_in, pl.col("uses") / n
    yes_in, yes_out = used_in + _PRIOR_TEXTS * rate, pl.col("uses") - used_in + _PRIOR_TEXTS * rate
    no_in, no_out = n_in + _PRIOR_TEXTS - yes_in, n_out + _PRIOR_TEXTS - yes_out
    weight = 1 / (n + 2 * _PRIOR_TEXTS)
    return (
        uses.filter(pl.min_horizontal(n_in, n_out) >= _FEWEST_PER_SIDE)
        .group_by("model", "word")
        .agg(
            texts=pl.col("uses").sum(),
            excess=(used_in - n_in * rate).sum(),
            variance=(n_in * n_out * rate * (1 - rate) / (n - 1)).sum(),
            odds=(yes_in * no_out * weight).sum(),
            other_odds=(yes_out * no_in * weight).sum(),
        )
        .filter(pl.col("texts") >= _FEWEST_TEXTS, pl.col("variance") >= _SMALLEST_VARIANCE)
        .select(
            "model",
            "word",
            pl.col("texts").cast(pl.Int64),
            demographic=pl.lit(group),
            log_odds=(pl.col("odds") / pl.col("other_odds")).log(),
            z=pl.col("excess") / pl.col("variance").sqrt(),
        )
    )
