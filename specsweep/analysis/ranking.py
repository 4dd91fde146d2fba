"""Summaries of the `forecast` measurement."""

import polars as pl

from specsweep.analysis.convergence import POINT
from specsweep.analysis.measured import Measured
from specsweep.analysis.selection import Selection
from specsweep.analysis.summaries import medians
from specsweep.settings import SEEDS, keys_of


def forecast_points(measured: Measured) -> pl.DataFrame:
    """Medians over seeds for each design and target frequency."""
    runs = measured.collect(lambda rows: rows.drop("at_epochs", "predicted_error")).sort(
        *POINT, *SEEDS
    )
    rest = runs.group_by(POINT).agg(
        pl.median("kernel"),
        # The upper middle value, since the mean of a time and of never is no time.
        pl.col("predicted_epochs").quantile(0.5, "higher"),
        pl.col("beyond_reach").mean() >= 0.5,
        runs=pl.len().cast(pl.Int64),
    )
    speeds = medians(runs, POINT, pl.col("speed"), ["speed", "speed_low", "speed_high"])
    return speeds.join(rest, POINT).sort(POINT)


def training_keys(selection: Selection) -> list[str]:
    """The settings that vary here and across which speeds cannot be compared."""
    return [key for key in selection.keys if key in keys_of("optimiser", "schedule", "batches")]


def forecast_table(measured: Measured) -> pl.DataFrame:
    """Fastest first, within each way of training. A design is as fast as its slowest frequency."""
    table = measured.selection.labelled(forecast_points(measured), measured.name)
    apart = training_keys(measured.selection)
    slowest = table.group_by("design_id", *apart).agg(pl.min("speed"))

    def rank(name: str) -> pl.Expr:
        place = pl.col("speed").rank("min", descending=True)
        return (place.over(apart) if apart else place).cast(pl.Int64).alias(name)

    designs = slowest.select("design_id", rank("design_rank"))
    ranked = table.join(designs, "design_id", maintain_order="left").select(
        rank("rank"), pl.exclude("design_id"), "design_id"
    )
    return ranked.sort(*apart, "rank", nulls_last=True, maintain_order=True)
