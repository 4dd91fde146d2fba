"""From one value a run to one estimate a group, as Polars frames."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from specsweep.analysis.intervals import median
from specsweep.arrays import Integers
from specsweep.settings import SEEDS


def grouped_rows(frame: pl.DataFrame, keys: Sequence[str]) -> Iterator[Integers]:
    """The row numbers of each group, in order of first appearance."""
    groups = frame.with_row_index("#").group_by(keys, maintain_order=True).agg("#")
    return (np.array(rows) for rows in groups["#"].to_list())


def seed_matrix(frame: pl.DataFrame) -> Integers:
    return frame.select(pl.col(SEEDS).fill_null(-1)).to_numpy()


def medians(
    frame: pl.DataFrame, keys: Sequence[str], value: pl.Expr, names: Sequence[str]
) -> pl.DataFrame:
    """The keys, then the median of `value` over seeds and its interval under the three `names`."""
    numbers, seeds = frame.select(value.cast(pl.Float64)).to_series().to_numpy(), seed_matrix(frame)
    estimates: list[Any] = [
        median(numbers[rows], seeds[rows]) for rows in grouped_rows(frame, keys)
    ]
    table = pl.DataFrame(estimates, dict.fromkeys(names, pl.Float64), orient="row").fill_nan(None)
    return frame.select(keys).unique(maintain_order=True).hstack(table)


def finite_or_null(*names: str) -> list[pl.Expr]:
    return [pl.when(pl.col(name).is_finite()).then(pl.col(name)).alias(name) for name in names]


def count_of(condition: pl.Expr) -> pl.Expr:
    return condition.sum().cast(pl.Int64)


def caveat_counts() -> dict[str, pl.Expr]:
    """Over rows that have a `value`, which is null where a time is censored or out of reach."""
    lost, aliased = pl.col("out_of_reach"), pl.col("aliased")
    return {
        "censored": count_of(pl.col("value").is_null() & ~lost),
        "out_of_reach": count_of(lost),
        "aliased": pl.when(aliased.count() > 0).then(aliased.any()),
    }


def difference() -> dict[str, pl.Expr]:
    """Of a `value` within `low` and `high`, and another that a join has put on its right."""
    return {
        "value": pl.col("value") - pl.col("value_right"),
        "low": pl.col("low") - pl.col("high_right"),
        "high": pl.col("high") - pl.col("low_right"),
    }


def bounded_medians(
    frame: pl.DataFrame, keys: Sequence[str], name: str, widest: float = math.inf
) -> pl.DataFrame:
    """The median of a quantity that is known only to lie between columns `low` and `high`.

    A median rises with each value, so it lies between `name`_min and `name`_max, the medians of
    the bounds, and the interval holds wherever the values are. `name` is the median of `value`.
    It is null if rows without a value could move it, or if the bounds are over `widest` apart.
    """
    lower = medians(frame, keys, pl.col("low"), [f"{name}_min", "ci_low", "unused"])
    upper = medians(frame, keys, pl.col("high"), [f"{name}_max", "unused", "ci_high"])
    low, high = (pl.coalesce("value", bound).median() for bound in ("low", "high"))
    figures = frame.group_by(keys, maintain_order=True).agg(figure=pl.when(low == high).then(low))
    least, most = pl.col(f"{name}_min"), pl.col(f"{name}_max")
    figure = pl.when(most - least <= widest).then("figure").alias(name)
    return lower.hstack([upper[f"{name}_max"], upper["ci_high"], figures["figure"]]).select(
        *keys, figure, least, most, "ci_low", "ci_high"
    )
