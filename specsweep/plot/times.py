"""Convergence times, with those that the runs did not reach drawn as such."""

import altair as alt
import polars as pl

from specsweep.analysis.caveats import in_words
from specsweep.analysis.convergence import OUTCOME, convergence_table
from specsweep.analysis.gathering import Source
from specsweep.analysis.intervals import FEWEST_SEEDS
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import By, Where
from specsweep.analysis.study import Study
from specsweep.plot.arranging import lines, numeric_axis
from specsweep.plot.axes import from_zero
from specsweep.plot.estimates import Quantity
from specsweep.plot.panels import (
    BLUE,
    GREY,
    ORANGE,
    Chart,
    charted,
    design_labels,
    frequency_axis,
    panels,
    period_title,
)
from specsweep.plot.styles import takes_style
from specsweep.tables.latex import with_signs
from specsweep.tables.naming import FREQUENCY_TITLE
from specsweep.tables.text import time_interval_text, time_text


@takes_style
def convergence(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    tolerance: float = Rule.tolerance,
    hold: int | str = Rule.hold,
    criterion: str = Rule.criterion,
    together: bool = False,
) -> Chart:
    """Median epochs until each target frequency is learnt, with the 95% interval over seeds.

    Args:
        together: Whether the designs share one panel, as a line each.

    Example:
        chart = specsweep.plot.convergence("results/quickstart", together=True)
    """
    rule = Rule.read(tolerance=tolerance, hold=hold, criterion=criterion)
    study = Study(charted(results, by, where), rule)
    study.selection.need_peaks()
    table = convergence_table(study).drop_nulls("budget")
    heading = ["When each frequency is learnt", "Median and 95% interval", str(rule)]
    if together:
        return _in_one_panel(study, table, heading)
    top = max(3 * max(table["budget"]), 10)
    rows = _marks(table)
    scale, axis = from_zero(top, linear_below=10)

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title="epochs to converge", scale=scale, axis=axis)

    order = rows["frequency"].unique().sort().to_list()  # no layer has all of them
    base = alt.Chart().encode(
        frequency_axis(study.selection, order),
        tooltip=["frequency:O", "median:N", "interval:N", "reached:Q", "runs:Q", "caveat:N"],
    )
    unseen = (
        alt.Chart()
        .transform_aggregate(budget="max(budget)")
        .mark_rect(color="#000", opacity=0.08)
        .encode(y("budget"), y2=alt.value(0))
    )
    seen = base.mark_rule(color=BLUE, strokeWidth=1.5).encode(y("low"), y2="high:Q")
    open_end = (
        base.transform_filter("datum.open_ended")
        .mark_rule(color=BLUE, strokeWidth=1.5, strokeDash=[2, 3])
        .encode(y("high"), y2=alt.value(0))
    )
    between = (
        base.transform_filter("datum.outcome == 'reached'")
        .mark_rule(color=BLUE, strokeWidth=8, opacity=0.35)
        .encode(y("earliest"), y2="epochs:Q")
    )
    medians = base.encode(y("epochs"))
    reached = medians.transform_filter("datum.outcome == 'reached'").mark_circle(
        color=BLUE, size=55, opacity=1
    )
    censored = medians.transform_filter("datum.outcome == 'censored'").mark_point(
        shape="triangle-up", color=ORANGE, fill="white", size=80, opacity=1
    )
    lost = (
        base.transform_filter("datum.outcome == 'out of reach'")
        .mark_text(text="×", baseline="top", fontSize=18, color=GREY)
        .encode(y=alt.value(0))
    )
    heading.append(
        "Shaded: past the last epoch. A triangle is a censored median, which lies there or later, "
        "and a dotted line an interval with no known end. A pale bar spans the two records between "
        "which a median lies."
    )
    if "out of reach" in rows["outcome"]:
        heading.append("×: out of reach.")
    if table["ci_low"].has_nulls():
        heading.append(f"An interval needs at least {FEWEST_SEEDS} seeds.")
    panel = alt.layer(unseen, between, seen, open_end, reached, censored, lost)
    return panels(panel, rows, study.selection, heading, (200, 200), "x", marks=study.marks)


def _in_one_panel(study: Study, table: pl.DataFrame, heading: list[str]) -> Chart:
    selection, quantity = study.selection, time_quantity(table)
    periods = period_title(selection)
    places = table["data_period"].round_sig_figs(4) if periods else table["frequency"]
    if (x := numeric_axis(periods or FREQUENCY_TITLE, places, quantity)) is None:
        order = places.unique().sort().to_list()
        x = (
            alt.X("place:O", title=periods or FREQUENCY_TITLE)
            .scale(domain=order)
            .axis(labelAngle=0)
        )
    series = design_labels(selection, table).select("design_id", series="design")
    placed = quantity._replace(rows=quantity.rows.with_columns(place=places))
    return lines(selection, placed, series, x, heading)


def time_quantity(table: pl.DataFrame) -> Quantity:
    """From rows of `convergence_table`. On a logarithmic axis, epoch 0 is drawn as 1."""
    is_lost, budget, rows = pl.col("median_min").is_infinite(), pl.col("budget"), table.to_dicts()
    texts = (time_text(row["median_min"], row["median_epochs"], row["budget"]) for row in rows)
    ends = (time_interval_text(row["ci_low"], row["ci_high"], row["budget"]) for row in rows)
    figures = table.select(
        "design_id",
        "aliased",
        value=pl.when(pl.col("median_epochs").is_finite()).then("median_epochs"),
        least=pl.when(~is_lost).then(pl.col("median_min").clip(0, budget)),
        most="median_epochs",
        low=pl.col("ci_low").clip(0, budget),
        high="ci_high",
        is_lost=is_lost,
        text=pl.Series(map(with_signs, texts)),
        interval=pl.Series(ends),
    )
    drawn = figures.with_columns(pl.col(pl.Float64).clip(1))
    return Quantity("epochs to converge", drawn, is_logarithmic=True)


def _marks(table: pl.DataFrame) -> pl.DataFrame:
    """A censored median is drawn at the earliest that it can be."""
    rows, budget, median = table.to_dicts(), pl.col("budget"), pl.col("median_epochs")
    is_lost, earliest = pl.col("median_min").is_infinite(), pl.col("median_min").clip(0, budget)
    return table.select(
        "design_id",
        "frequency",
        "runs",
        "reached",
        budget,
        outcome=OUTCOME,
        earliest=pl.when(~is_lost).then(earliest),
        epochs=pl.when(median.is_finite()).then(median).when(~is_lost).then(earliest),
        low=pl.when(~is_lost).then(pl.col("ci_low").clip(upper_bound=budget)),
        high=pl.when(~is_lost).then(pl.col("ci_high").clip(upper_bound=budget)),
        open_ended=pl.col("ci_high").is_infinite() & ~is_lost,
        median=pl.Series(time_text(r["median_min"], r["median_epochs"], r["budget"]) for r in rows),
        interval=pl.Series(
            time_interval_text(r["ci_low"], r["ci_high"], r["budget"]) for r in rows
        ),
        caveat=pl.Series(in_words(row) or "-" for row in rows),
    )
