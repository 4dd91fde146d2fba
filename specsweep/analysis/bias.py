"""One figure for spectral bias, and what the records leave open about it.

A time is known only to lie between two records, or past the last. So each quantity here has the
bounds `low` and `high`. Its `value` takes the later record for the time, and is null if there is
none.
"""

import math

import polars as pl

from specsweep.analysis.study import Study
from specsweep.analysis.summaries import bounded_medians, caveat_counts
from specsweep.errors import InputError
from specsweep.settings import SEEDS

WIDEST_BIAS = 0.5
"""Bounds on a bias that are further apart than this give no single figure."""


def log_times(times: pl.DataFrame) -> pl.DataFrame:
    """ln T for each run and frequency. Epoch 0 counts as 1; what is out of reach has no time."""
    value = pl.col("converged").clip(1).log()
    return times.select(
        *("design_id", *SEEDS, "frequency", "length", "out_of_reach", "aliased"),
        value=value,
        low=pl.when("out_of_reach").then(-math.inf).otherwise(pl.col("at_least").clip(1).log()),
        high=value.fill_null(math.inf),
    )


def run_biases(times: pl.DataFrame) -> pl.DataFrame:
    """Each run's α in T ∝ k^α, between its lowest and highest target frequency."""
    value, low, high, lost = map(pl.col, ("value", "low", "high", "out_of_reach"))
    span = (pl.col("length").last() / pl.col("length").first()).log()
    return (
        log_times(times)
        .sort("design_id", *SEEDS, "frequency")
        .filter(pl.col("length").n_unique().over("design_id", *SEEDS) > 1)
        .group_by("design_id", *SEEDS, maintain_order=True)
        .agg(
            pl.first("aliased"),
            out_of_reach=lost.first() | lost.last(),
            value=(value.last() - value.first()) / span,
            low=(low.last() - high.first()) / span,
            high=(high.last() - low.first()) / span,
        )
    )


def bias_table(study: Study) -> pl.DataFrame:
    biases = run_biases(study.times)
    if biases.is_empty() and not study.selection.without_peaks:
        raise InputError("spectral bias needs runs with target frequencies of two or more sizes")
    counts = biases.group_by("design_id").agg(
        pl.len().cast(pl.Int64).alias("runs"), **caveat_counts()
    )
    estimates = bounded_medians(biases, ["design_id"], "bias", WIDEST_BIAS)
    return study.selection.labelled(counts.join(estimates, "design_id"))
