"""Cut stored rows down to what a chart can show, a few files at a time."""

from collections.abc import Sequence

import polars as pl

from specsweep.analysis.selection import Selection

_EPOCHS_DRAWN = 125


def drawn_epochs(rows: pl.LazyFrame, selection: Selection) -> pl.LazyFrame:
    """Evenly spaced recorded epochs, the first and last among them, with `design_id` joined on."""
    every, epoch = pl.col("eval_every").fill_null(1), pl.col("epoch")
    stride = every * (pl.col("epochs") / every / _EPOCHS_DRAWN).ceil().cast(pl.Int64).clip(1)
    schedule = selection.runs.lazy().select("run_id", "design_id", "epochs", stride=stride)
    return rows.join(schedule, "run_id").filter(
        (epoch % pl.col("stride") == 0) | (epoch == pl.col("epochs"))
    )


def partial_sums(rows: pl.LazyFrame, keys: Sequence[str], **values: pl.Expr) -> pl.LazyFrame:
    """What `means` needs from one batch of runs."""
    return rows.select(*keys, **values).group_by(keys).agg(pl.all().sum(), count=pl.len())


def means(sums: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    totals = sums.group_by(keys).sum()
    return totals.select(*keys, pl.exclude(*keys, "count") / pl.col("count")).sort(keys)
