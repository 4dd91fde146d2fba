"""What was known before training, against what training then did."""

import math

import altair as alt
import polars as pl

from specsweep.analysis.bias import WIDEST_BIAS, run_biases
from specsweep.analysis.caveats import explained
from specsweep.analysis.convergence import OUTCOME, POINT, convergence_table
from specsweep.analysis.diagnostics import layout_figures
from specsweep.analysis.gathering import Source
from specsweep.analysis.intervals import correlation_bounds
from specsweep.analysis.measured import Measured
from specsweep.analysis.ranking import forecast_points
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import UNTRAINED, By, Where, select
from specsweep.analysis.study import Study
from specsweep.errors import InputError
from specsweep.plot.axes import from_zero, ticks
from specsweep.plot.captions import described
from specsweep.plot.panels import (
    Chart,
    charted,
    colour_by,
    design_labels,
    inline,
    period_title,
    with_periods,
)
from specsweep.plot.styles import takes_style
from specsweep.settings import SEEDS, keys_of
from specsweep.values import as_label

_TRAINING_KEYS = keys_of("loss", "optimiser", "schedule", "batches", "duration", "engine")
_LAYOUT_KEYS = ("entanglement", "entangler", "n_entanglers")


def _scatter(
    study: Study, rows: pl.DataFrame, heading: list[str], lines: list[alt.Chart], *channels: object
) -> Chart:
    """A triangle marks a censored row, whose true value lies higher, and a cross an absent one."""
    selection = study.selection
    shape = (
        alt.when("datum.outcome == 'censored'")
        .then(alt.value("triangle-up"))
        .when("datum.outcome == 'out of reach'")
        .then(alt.value("cross"))
        .when("datum.outcome == 'between records'")
        .then(alt.value("M-1,-0.2H1V0.2H-1Z"))
        .otherwise(alt.value("circle"))
    )
    heading = [*heading, *explained(study.marks.values())]
    tooltip = ["design:N", *(f"{name}:N" for name in rows.columns[1:])]
    points = alt.Chart().mark_point(filled=True, size=45, opacity=0.85)
    chart: Chart = alt.layer(
        *lines,
        points.encode(*channels, shape=shape, tooltip=tooltip),
        data=inline(design_labels(selection, rows, study.marks), rows),
    ).properties(width=440, height=320, **described(selection, heading, 560))
    return chart


def _rho(points: pl.DataFrame) -> str:
    columns = -points["speed"], points["median_min"], points["median_epochs"]
    least, most = correlation_bounds(*(column.to_numpy() for column in columns))
    if math.isnan(least):
        return "-"
    return f"{(least + most) / 2:.2f}" if most - least < 0.02 else f"{least:.2f} to {most:.2f}"


@takes_style
def forecast(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    tolerance: float = Rule.tolerance,
    hold: int | str = Rule.hold,
    criterion: str = Rule.criterion,
) -> Chart:
    """Predicted speed against measured convergence time, a point a design and frequency.

    Example:
        chart = specsweep.plot.forecast(run)
    """
    study = Study(
        select(results, by, where),
        Rule.read(tolerance=tolerance, hold=hold, criterion=criterion),
    )
    selection, time = study.selection, pl.col("median_epochs")
    measured = Measured(selection, "forecast")
    points = forecast_points(measured).join(convergence_table(study), POINT)
    if (points := points.filter(pl.col("budget") > 0)).is_empty():
        raise InputError(UNTRAINED)
    if "optimizer" in selection.keys:
        raise InputError(
            "speeds under different optimisers do not compare; add --where optimizer=adam"
        )
    apart = [key for key in selection.keys if key in _TRAINING_KEYS]
    points = points.with_columns(outcome=OUTCOME)
    ranked = points.filter(pl.col("outcome") != "out of reach", ~pl.col("aliased").fill_null(False))
    groups = ranked.sort(apart).partition_by(apart) if apart else [ranked]
    rhos = ", ".join(
        _rho(group) + "".join(f" at {key}={as_label(group[key][0])}" for key in apart)
        for group in groups[:8]
    )
    lowest = max(max(points["speed"]) * 1e-6, 1e-30)
    rows = points.select(
        *POINT,
        speed=pl.col("speed").clip(lowest).round_sig_figs(3),
        epochs=pl.when(time.is_finite())
        .then(time)
        .otherwise(pl.col("median_min").clip(0, "budget")),
        earliest=pl.col("median_min").clip(0, "budget"),
        outcome="outcome",
        aliased="aliased",
    ).sort("frequency")
    rows, field, named = with_periods(selection, rows), "frequency:O", period_title(selection)
    if named:
        field = "period:O"
    levels = rows[field.removesuffix(":O")].unique(maintain_order=True).to_list()
    shades = alt.SchemeParams("viridis", extent=[0, 0.9])
    marking: list[object] = [
        alt.Color(field, title=named or "frequency").scale(scheme=shades, domain=levels)
    ]
    if 1 < len(selection.designs) <= 10:  # few enough to tell apart
        order = design_labels(selection, rows, study.marks)["design"].to_list()
        marking = [
            colour_by("design", order, selection),
            alt.Size(field, title=named or "frequency").scale(range=[30, 160], domain=levels),
        ]
    scale, axis = from_zero(1.3 * max(*rows["epochs"], 10), linear_below=10)
    speeds = [min(rows["speed"]) / 2, 2 * max(rows["speed"])]
    heading = [
        "Forecast against training",
        "Medians of a design and frequency; a line spans the two records between which one lies",
        f"Rank correlation of predicted and measured order: {rhos}",
        str(study.rule),
    ]
    if "censored" in rows["outcome"]:
        heading.append("Triangles: censored, so at least this late.")
    if len(ranked) < len(points):
        heading.append("Crosses: out of reach. They and aliased designs are in no correlation.")
    if min(points["speed"]) < lowest:
        heading.append(f"Speeds below {lowest:.2g} are drawn at that value.")
    x = (
        alt.X("speed:Q", title="predicted speed (score)")
        .scale(type="log", nice=False, domain=speeds)
        .axis(grid=False, values=ticks(*speeds), format="~g")
    )
    y = alt.Y("epochs:Q", title="measured epochs to converge", scale=scale, axis=axis)
    spans = alt.Chart().mark_rule(color="#999").encode(x, y, y2="earliest:Q")
    return _scatter(study, rows, heading + measured.notes, [spans], x, y, *marking)


@takes_style
def entanglement(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    tolerance: float = Rule.tolerance,
    hold: int | str = Rule.hold,
    criterion: str = Rule.criterion,
) -> Chart:
    """Each run's spectral bias against the measured entanglement of its layout.

    Example:
        quick = specsweep.train(settings.replace(learning_rate=0.01))
        chart = specsweep.plot.entanglement(quick)
    """
    study = Study(
        charted(results, by, where), Rule.read(tolerance=tolerance, hold=hold, criterion=criterion)
    )
    selection = study.selection
    selection.need_peaks()
    measured = Measured(selection, "entangling_capability")
    runs = (
        run_biases(study.times)
        .join(selection.runs, ["design_id", *SEEDS], nulls_equal=True)
        .join(layout_figures(measured), "subject_id")
    )
    # A line must not join runs that differ in more than their layout.
    others = [key for key in selection.keys if key not in _LAYOUT_KEYS]
    is_censored = pl.col("value").is_null()
    is_vague = ~is_censored & (pl.col("high") - pl.col("low") > WIDEST_BIAS)
    outcome = pl.when(is_vague).then(pl.lit("between records")).when(is_censored)
    rows = runs.filter(pl.col("low").is_finite()).select(
        "design_id",
        "seed",
        q=pl.col("entangling_capability").round(4),
        bias=pl.when(is_vague | is_censored).then("low").otherwise("value").round(3),
        at_most=pl.when(is_vague).then("high").round(3),
        outcome=outcome.then(pl.lit("censored")).otherwise(pl.lit("reached")),
        line=pl.struct(others).rank("dense") if others else pl.lit(1),
    )
    if rows.is_empty():
        raise InputError(
            "no run has a spectral bias: each lacks two frequencies, has one out of reach, "
            "or did not learn the lowest"
        )
    heading = [
        "Spectral bias against entanglement",
        "A point a run; a line joins medians in bins of 0.1, for runs that differ only in layout",
        "Triangles: the highest frequency is censored, so the bias and the line are lower bounds.",
        *measured.notes,
    ]
    if left_out := len(runs) - len(rows):
        heading.append(
            f"Left out, with a frequency out of reach or the lowest not learnt: {left_out} runs."
        )
    if rows["at_most"].count():
        heading.append("Ticks with a grey line: the records only bound the bias; lower eval_every.")
    x = (
        alt.X("q:Q", title="entangling capability (Meyer-Wallach)")
        .scale(domain=[0, 1])
        .axis(grid=False)
    )
    drawn = [0, *rows["bias"], *rows["at_most"].drop_nulls()]
    y = (
        alt.Y("bias:Q", title="spectral bias (exponent of time in frequency)")
        .scale(domain=[min(drawn), max(*drawn, 0.1)], nice=True)
        .axis(gridColor="#eee")
    )
    order = design_labels(selection, rows, study.marks)["design"].to_list()
    colour = alt.Color("design:O", title=None).scale(
        scheme=alt.SchemeParams("viridis", extent=[0, 0.9]), domain=order
    )
    spans = (
        alt.Chart()
        .transform_filter("datum.outcome == 'between records'")
        .mark_rule(color="#999", opacity=0.5)
        .encode(x, y, y2="at_most:Q")
    )
    line = (
        alt.Chart()
        .transform_filter("datum.outcome != 'between records'")
        .transform_calculate(bin="floor(10 * datum.q)")
        .transform_aggregate(q="median(q)", bias="median(bias)", groupby=["bin", "line"])
        .mark_line(color="#222")
        .encode(x, y, detail="line:N")
    )
    return _scatter(study, rows, heading, [spans, line], x, y, colour.legend(labelLimit=0))
