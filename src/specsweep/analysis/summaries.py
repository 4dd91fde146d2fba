"""From one value a run to one estimate a group, as Polars frames."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from specsweep.analysis.intervals import median
from specsweep.arrays import Integers
from specsweep.settings import SEEDS


def grouped_rows(frame: pl.DataFrame, keys: Sequence[str]) -> Iterator[Integers]:
    """The row numbers of each group, in order of first appearance."""
    groups = frame.with_row_index("row").group_by(keys, maintain_order=True).agg("row")
    return (np.array(rows) for rows in groups["row"].to_list())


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


def bounded_medians(frame: pl.DataFrame, keys: Sequence[str], name: str) -> pl.DataFrame:
    """The median of a quantity that is known only to lie between columns `low` and `high`.

    A median rises with each value, so it lies between `name`_min and `name`_max, the medians
    of the bounds. `name` is null unless they agree. The interval holds wherever the values are.
    """
    lower = medians(frame, keys, pl.col("low"), [f"{name}_min", "ci_low", "unused"])
    upper = medians(frame, keys, pl.col("high"), [f"{name}_max", "unused", "ci_high"])
    least, most = pl.col(f"{name}_min"), pl.col(f"{name}_max")
    return lower.hstack(upper.drop(*keys, "unused")).select(
        *keys, pl.when(least == most).then(least).alias(name), least, most, "ci_low", "ci_high"
    )
