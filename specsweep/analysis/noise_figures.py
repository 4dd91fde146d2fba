"""Summaries of the `noise_response` measurement."""

import polars as pl

from specsweep.analysis.measured import Measured
from specsweep.analysis.summaries import count_of, medians

FIGURES = ("aligned", "retained", "train_loss", "test_loss", "test_accuracy")


def noise_response_table(measured: Measured, tolerance: float) -> pl.DataFrame:
    """Medians over seeds. `learnt` counts the runs that had the frequency to begin with."""
    rows, keys = measured.collect(), ["design_id", "noise", "rate", "frequency"]
    table = rows.group_by(keys, maintain_order=True).agg(
        runs=pl.len().cast(pl.Int64), learnt=count_of(pl.col("relative_error") <= tolerance)
    )
    for name in FIGURES:
        estimates = medians(rows, keys, pl.col(name), [name, f"{name}_low", f"{name}_high"])
        table = table.hstack(estimates.drop(keys))
    has_peak = pl.col("frequency").is_not_null()
    table = table.with_columns(
        never_learnt=pl.when(has_peak).then(2 * pl.col("learnt") <= pl.col("runs"))
    )
    return measured.selection.labelled(table, measured.name)
