"""Each design at its own best value of an axis, chosen on some seeds and reported on the others."""

import math

import polars as pl

from specsweep.analysis.selection import Selection
from specsweep.errors import InputError
from specsweep.fixes import TRAINING
from specsweep.settings import SEEDS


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


class Best:
    """On a data set, best means the least median loss on the held-out rows.

    On a made-up target it means the least median time until every target frequency has converged.
    Ties, as when most runs never get there, go to the lower median test loss. A failed run counts
    as the worst, and an aliased one as never getting there.
    """

    def __init__(self, selection: Selection, axis: str) -> None:
        self._selection, self.axis = selection, axis
        if axis not in selection.keys:
            varying = ", ".join(selection.keys) or "none does"
            raise InputError(
                f"best {axis}: needs a setting that varies among these runs ({varying})"
            )
        if axis == "shots":
            raise InputError("best shots: more are never slower in epochs; compare median_shots")
        if axis == "eval_every":
            raise InputError("best eval_every: it changes the records, and not the training")
        if selection.runs["dataset"].count() and axis in selection.keys_of_the_test:
            raise InputError(f"best {axis}: it changes the test, so the easiest test would win")
        if selection.runs["test_loss"].has_nulls():
            raise InputError(
                f"best {axis}: on a data set, best means the least loss on held-out rows, and "
                "some of these runs hold none out; set test_share above 0"
            )

    def __str__(self) -> str:
        runs, rules = self._selection.runs, []
        if runs["dataset"].count():
            rules.append("the least held-out loss (RMSE) on a data set")
        if runs["dataset"].has_nulls():
            rules.append("the least time until all target frequencies have converged")
        return (
            f"Each design is at its best {self.axis}, meaning {', and otherwise '.join(rules)}. "
            "It was chosen on seeds that are not shown here."
        )

    def chosen(self, times: pl.DataFrame) -> Selection:
        selection = self._selection
        learnt = pl.when(~pl.col("aliased").fill_null(False)).then("converged")
        slowest = times.group_by("run_id").agg(time=learnt.cast(float).fill_null(math.inf).max())
        # Designs may scale their labels differently, or have different losses.
        error = pl.coalesce("test_rmse", pl.col("test_loss").sqrt() * pl.col("y_scale"))
        score = pl.when(pl.col("dataset").is_null()).then("time").otherwise(error)
        finished = selection.runs.join(slowest, "run_id").select(
            "design_id", *SEEDS, score=score, loss="test_loss"
        )
        failed = selection.failures.filter(stage=TRAINING).select(
            "design_id", *SEEDS, score=math.inf, loss=math.inf
        )
        attempts = pl.concat([finished, failed])
        choosing, reporting = _halves(attempts)
        scores = attempts.filter(choosing).group_by("design_id").agg(pl.median("score", "loss"))
        ranked = selection.designs.join(scores, "design_id", "left", maintain_order="left").sort(
            "score", "loss", nulls_last=True, maintain_order=True
        )
        others = [key for key in selection.keys if key != self.axis]
        winners = ranked.unique(others, keep="first") if others else ranked.head(1)
        narrow = selection.narrowed(
            pl.col("design_id").is_in(winners["design_id"].implode()) & reporting
        )
        if narrow.runs.is_empty():
            raise InputError(
                f"best {self.axis}: the seeds held back for reporting have no finished run"
            )
        return narrow
