"""When each target frequency is learnt. A run that never gets there is censored, never dropped."""

import math

import polars as pl

from specsweep.analysis.study import Study
from specsweep.analysis.summaries import count_of, finite_or_null, medians

POINT = ["design_id", "frequency"]
OUTCOME = (
    pl.when(pl.col("median_min").is_infinite())
    .then(pl.lit("out of reach"))
    .when(pl.col("median_epochs").is_infinite())
    .then(pl.lit("censored"))
    .otherwise(pl.lit("reached"))
)
"""What became of the median run, in a row of `convergence_table`."""


def _or_never(time: pl.Expr) -> pl.Expr:
    return time.cast(pl.Float64).fill_null(math.inf)


def _in_shots(study: Study) -> pl.DataFrame:
    """The median and the ends of its interval, each null where it is past the last epoch."""
    prices = study.selection.runs.select("run_id", price="shots_per_epoch").drop_nulls()
    times, price = study.times.join(prices, "run_id", maintain_order="left"), pl.col("price")
    latest = _or_never(pl.col("converged")) * price
    earliest = _or_never(pl.when(~pl.col("out_of_reach")).then("at_least")) * price
    upper = medians(times, POINT, latest, ["median_shots", "unused", "shots_high"])
    lower = medians(times, POINT, earliest, ["unused", "shots_low", "also_unused"])
    figures = finite_or_null("median_shots", "shots_low", "shots_high")
    return upper.hstack([lower["shots_low"]]).select(*POINT, *figures)


def convergence_table(study: Study) -> pl.DataFrame:
    """The median time lies from `median_min` to `median_epochs`, which may be infinite.

    The interval holds wherever between its records each run converged.
    """
    times, converged, lost = study.times, pl.col("converged"), pl.col("out_of_reach")
    summary = times.group_by(POINT, maintain_order=True).agg(
        runs=pl.len().cast(pl.Int64),
        reached=count_of(converged.is_not_null()),
        censored=count_of(converged.is_null() & ~lost),
        out_of_reach=count_of(lost),
        relapsed=count_of(pl.col("relapsed")),
        budget=pl.col("budget").first(),
        in_band_since=_or_never(pl.coalesce(converged, "entered")).median(),
        aliased=pl.when(pl.col("aliased").count() > 0).then(pl.col("aliased").any()),
    )
    upper = medians(times, POINT, _or_never(converged), ["median_epochs", "unused", "ci_high"])
    earliest = _or_never(pl.when(~lost).then("at_least"))
    lower = medians(times, POINT, earliest, ["median_min", "ci_low", "unused"])
    losses = study.selection.runs.group_by("design_id").agg(pl.median("train_loss", "test_loss"))
    since = pl.col("in_band_since")
    table = (
        summary.join(upper.drop("unused"), POINT)
        .join(lower.drop("unused"), POINT)
        .join(losses, "design_id")
        .select(
            *POINT,
            *("runs", "reached", "censored", "out_of_reach", "relapsed", "budget"),
            *("median_epochs", "median_min", "ci_low", "ci_high"),
            pl.when(pl.col("median_epochs").is_infinite() & since.is_finite()).then(since),
            *("train_loss", "test_loss", "aliased"),
        )
    )
    if "optimizer" in study.selection.keys:
        designs = study.selection.settings.items()
        passes = {design_id: run.parts.optimiser.gradients_per_step for design_id, run in designs}
        gradients = pl.col("median_epochs") * pl.col("design_id").replace_strict(passes)
        table = table.with_columns(median_gradients=gradients).with_columns(
            finite_or_null("median_gradients")
        )
    if study.selection.runs["shots_per_epoch"].count():
        table = table.join(_in_shots(study), POINT, "left")
    return study.selection.labelled(table.sort(POINT))


def for_files(table: pl.DataFrame) -> pl.DataFrame:
    ci_low = pl.when(pl.col("ci_low") <= pl.col("budget")).then("ci_low")
    finite = table.with_columns(ci_low, *finite_or_null("median_epochs", "median_min", "ci_high"))
    return finite.rename({"budget": "last_epoch"})
