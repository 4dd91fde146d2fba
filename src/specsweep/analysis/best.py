"""Each design at its own best value of an axis, chosen on some seeds and reported on the others."""

import math

import polars as pl

from specsweep.analysis.selection import Selection
from specsweep.errors import InputError
from specsweep.settings import SEEDS
from specsweep.store.records import TRAINING


def _halves(attempts: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
    """Alternate values of each seed factor, so that the two halves share no random numbers."""
    levels = {key: attempts[key].drop_nulls().unique().sort() for key in SEEDS}
    varying = {key: values for key, values in levels.items() if len(values) > 1}
    if not varying:
        raise InputError("best needs two or more seeds: some to choose on, and others to report")
    choosing, reporting = (
        pl.all_horizontal(
            pl.col(key).is_in(values[start::2].implode()).fill_null(True)
            for key, values in varying.items()
        )
        for start in (0, 1)
    )
    return choosing, reporting


def at_best(selection: Selection, times: pl.DataFrame, axis: str) -> Selection:
    """Best means the least median time until every target frequency has converged.

    Ties, as when most runs never get there, go to the lower median train loss. A failed run
    counts as the worst.
    """
    if axis not in selection.keys:
        varying = ", ".join(selection.keys) or "none does"
        raise InputError(f"best {axis}: needs a setting that varies among these runs ({varying})")
    slowest = times.group_by("run_id").agg(
        time=pl.col("converged").cast(float).fill_null(math.inf).max()
    )
    finished = selection.runs.join(slowest, "run_id").select(
        "design_id", *SEEDS, "time", "train_loss"
    )
    failed = selection.failures.filter(stage=TRAINING).select(
        "design_id", *SEEDS, time=math.inf, train_loss=math.inf
    )
    attempts = pl.concat([finished, failed])
    choosing, reporting = _halves(attempts)
    scores = attempts.filter(choosing).group_by("design_id").agg(pl.median("time", "train_loss"))
    ranked = selection.designs.join(scores, "design_id", "left", maintain_order="left").sort(
        "time", "train_loss", nulls_last=True, maintain_order=True
    )
    others = [key for key in selection.keys if key != axis]
    winners = ranked.unique(others, keep="first") if others else ranked.head(1)
    narrow = selection.narrowed(
        pl.col("design_id").is_in(winners["design_id"].implode()) & reporting
    )
    if narrow.runs.is_empty():
        raise InputError(f"best {axis}: the seeds held back for reporting have no finished run")
    return narrow
