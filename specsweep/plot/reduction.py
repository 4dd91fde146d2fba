"""Cut stored rows down to what a chart can show, a few files at a time."""

from collections.abc import Sequence

import polars as pl

from specsweep.analysis.selection import Selection

_EPOCHS_DRAWN = 125


def drawn_epochs(rows: pl.LazyFrame, selection: Selection, *, logarithmic: bool) -> pl.LazyFrame:
    """Recorded epochs, evenly spaced on the axis and with both its ends, and their `design_id`."""
    every, epoch, last = pl.col("eval_every").fill_null(1), pl.col("epoch"), pl.col("epochs")
    is_drawn = epoch % (every * (last / every / _EPOCHS_DRAWN).ceil().cast(pl.Int64).clip(1)) == 0
    if logarithmic:
        steps, record = _EPOCHS_DRAWN / (last / every).log1p(), epoch / every
        is_drawn = (steps * record.log1p()).floor() > (steps * record.log()).floor()
    schedule = selection.runs.lazy().select("run_id", "design_id", "epochs", "eval_every")
    return rows.join(schedule, "run_id").filter(is_drawn | (epoch == last))


def partial_sums(rows: pl.LazyFrame, keys: Sequence[str], **values: pl.Expr) -> pl.LazyFrame:
    """What `means` needs from one batch of runs."""
    return rows.select(*keys, **values).group_by(keys).agg(pl.all().sum(), count=pl.len())


def means(sums: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    totals = sums.group_by(keys).sum()
    return totals.select(*keys, pl.exclude(*keys, "count") / pl.col("count")).sort(keys)
