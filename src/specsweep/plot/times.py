"""Convergence times, with those that the runs did not reach drawn as such."""

import altair as alt
import polars as pl

from specsweep.analysis.convergence import Rule, convergence_table, run_times
from specsweep.analysis.intervals import FEWEST_SEEDS
from specsweep.analysis.selection import By, Source, Where
from specsweep.analysis.text import censored_at, interval_text
from specsweep.analysis.views import rule_text
from specsweep.plot.axes import from_zero
from specsweep.plot.panels import BLUE, FREQUENCY, ORANGE, Chart, charted, panels
from specsweep.values import as_text


def convergence(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    tolerance: float = Rule.tolerance,
    hold: int | str = Rule.hold,
    criterion: str = Rule.criterion,
) -> Chart:
    """Median epochs until each target frequency is learnt, with the 95% interval over seeds."""
    selection, rule = charted(results, by, where), Rule(tolerance, hold, criterion)
    table = convergence_table(selection, run_times(selection, rule)).filter(pl.col("runs") > 0)
    top = max(3 * max(table["budget"]), 10)
    rows = _marks(table)
    scale, axis = from_zero(top, linear_below=10)

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title="epochs to converge", scale=scale, axis=axis)

    base = alt.Chart().encode(
        alt.X("frequency:O", sort=None, title=FREQUENCY).axis(labelAngle=0, labelOverlap=True),
        tooltip=["frequency:O", "median:N", "interval:N", "reached:Q", "runs:Q"],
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
        .encode(y("budget"), y2=alt.value(0))
    )
    medians = base.encode(y("epochs"))
    reached = medians.transform_filter("!datum.censored").mark_circle(
        color=BLUE, size=55, opacity=1
    )
    censored = medians.transform_filter("datum.censored").mark_point(
        shape="triangle-up", color=ORANGE, fill="white", size=80, opacity=1
    )
    heading = ["When each frequency is learnt", "Median and 95% interval", rule_text(rule)]
    heading.append(
        "Shaded: past the last epoch. A triangle is a median, and a dotted line an end of an "
        "interval, that lies somewhere there."
    )
    if rows["low"].has_nulls():
        heading.append(f"An interval needs at least {FEWEST_SEEDS} seeds.")
    panel = alt.layer(unseen, seen, open_end, reached, censored)
    return panels(panel, rows, selection, heading, (200, 200), own_scales="x")


def _marks(table: pl.DataFrame) -> pl.DataFrame:
    """Censored values are drawn at the last epoch, which is all that is known of them."""
    shown = [(row, censored_at(row["budget"], as_text)) for row in table.to_dicts()]
    budget = pl.col("budget")
    return table.select(
        "design_id",
        "frequency",
        "runs",
        "reached",
        budget,
        epochs=pl.col("median_epochs").clip(upper_bound=budget),
        censored=pl.col("median_epochs").is_infinite(),
        low=pl.col("ci_low").clip(upper_bound=budget),
        high=pl.col("ci_high").clip(upper_bound=budget),
        open_ended=pl.col("ci_high").is_infinite(),
        median=pl.Series(show(row["median_epochs"]) for row, show in shown),
        interval=pl.Series(
            interval_text(row["ci_low"], row["ci_high"], show) for row, show in shown
        ),
    )
