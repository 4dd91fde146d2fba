"""What was known before training, against what training then did."""

import altair as alt
import polars as pl

from specsweep.analysis.bias import run_biases
from specsweep.analysis.convergence import Rule, Study, convergence_table
from specsweep.analysis.diagnostics import layout_figures
from specsweep.analysis.forecast import POINT, forecast_points, training_keys
from specsweep.analysis.intervals import rank_correlation
from specsweep.analysis.measured import Measured
from specsweep.analysis.selection import UNTRAINED, By, Selection, Source, Where
from specsweep.analysis.text import cell_text
from specsweep.analysis.views import rule_text
from specsweep.errors import InputError
from specsweep.plot.axes import from_zero, ticks
from specsweep.plot.panels import Chart, charted, design_labels, inline, title
from specsweep.settings import SEEDS
from specsweep.values import as_label


def _scatter(
    selection: Selection, rows: pl.DataFrame, heading: list[str], *channels: object
) -> Chart:
    """A triangle marks a `censored` row, whose true value lies higher."""
    shape = alt.when("datum.censored").then(alt.value("triangle-up")).otherwise(alt.value("circle"))
    tooltip = ["design:N", *(f"{name}:N" for name in rows.columns[1:])]
    chart: Chart = (
        alt.Chart(inline(design_labels(selection, rows), rows))
        .mark_point(filled=True, size=45, opacity=0.85)
        .encode(*channels, shape=shape, tooltip=tooltip)
        .properties(width=440, height=320, title=title(selection, heading, width=560))
    )
    return chart


def _rho(a: pl.Series, b: pl.Series) -> str:
    return cell_text(
        pl.Series([rank_correlation(a.to_numpy(), b.to_numpy())]).fill_nan(None).item()
    )


def forecast(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    tolerance: float = Rule.tolerance,
    hold: int | str = Rule.hold,
    criterion: str = Rule.criterion,
) -> Chart:
    """Predicted speed against measured convergence time, a point a design and frequency."""
    study = Study(Selection(results, by, where), Rule(tolerance, hold, criterion))
    selection, time = study.selection, pl.col("median_epochs")
    measured = Measured(selection, "forecast")
    points = forecast_points(measured).join(convergence_table(selection, study.times), POINT)
    if (points := points.filter(pl.col("budget") > 0)).is_empty():
        raise InputError(UNTRAINED)
    if "optimizer" in selection.keys:
        raise InputError(
            "speeds under different optimisers do not compare; add --where optimizer=adam"
        )
    apart = training_keys(selection)
    groups = points.sort(apart).partition_by(apart) if apart else [points]
    rhos = ", ".join(
        _rho(-group["speed"], group["median_epochs"])
        + "".join(f" at {key}={as_label(group[key][0])}" for key in apart)
        for group in groups[:8]
    )
    lowest = max(max(points["speed"]) * 1e-6, 1e-30)
    rows = points.select(
        *POINT,
        speed=pl.col("speed").clip(lowest).round_sig_figs(3),
        epochs=time.clip(upper_bound="budget"),
        censored=time.is_infinite(),
    ).sort("frequency")
    shades = alt.SchemeParams("viridis", extent=[0, 0.9])
    marking: list[object] = [alt.Color("frequency:O", sort=None).scale(scheme=shades)]
    if 1 < len(selection.designs) <= 10:  # few enough to tell apart
        order = design_labels(selection, rows)["design"].to_list()
        marking = [
            alt.Color("design:N", title=None, sort=order).legend(labelLimit=0),
            alt.Size("frequency:O", sort=None).scale(range=[30, 160]),
        ]
    scale, axis = from_zero(1.3 * max(*rows["epochs"], 10), linear_below=10)
    speeds = ticks(min(rows["speed"]) / 2, 2 * max(rows["speed"]))
    heading = [
        "Forecast against training",
        "Medians of a design and frequency",
        f"Rank correlation of predicted and measured order: {rhos}",
        rule_text(study.rule),
        *["Triangles: not reached by the last epoch."] * rows["censored"].any(),
        *[f"Speeds below {lowest:.2g} are drawn at that value."] * (min(points["speed"]) < lowest),
        *measured.notes,
    ]
    return _scatter(
        selection,
        rows,
        heading,
        alt.X("speed:Q", title="predicted speed (score)")
        .scale(type="log", nice=False, padding=12)
        .axis(grid=False, values=speeds, format="~g"),
        alt.Y("epochs:Q", title="measured epochs to converge", scale=scale, axis=axis),
        *marking,
    )


def entanglement(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    tolerance: float = Rule.tolerance,
    hold: int | str = Rule.hold,
    criterion: str = Rule.criterion,
) -> Chart:
    """Each run's spectral bias against the measured entanglement of its layout."""
    study = Study(charted(results, by, where), Rule(tolerance, hold, criterion))
    selection = study.selection
    measured = Measured(selection, "entangling_capability")
    runs = (
        run_biases(study.times)
        .join(selection.runs, ["design_id", *SEEDS], nulls_equal=True)
        .join(layout_figures(measured), "subject_id")
    )
    rows = runs.filter(pl.col("low").is_finite()).select(
        "design_id",
        "seed",
        q=pl.col("entangling_capability").round(4),
        bias=pl.col("low").round(3),
        censored=pl.col("low") != pl.col("high"),
    )
    if rows.is_empty():
        raise InputError("no run has a spectral bias: none learnt the lowest of two frequencies")
    heading = [
        "Spectral bias against entanglement",
        "A point a run; the line joins medians in bins of 0.1",
        "Triangles: the highest frequency was not reached, so the bias is at least this.",
        *[f"Left out, having not learnt their lowest frequency: {len(runs) - len(rows)} runs."]
        * (len(runs) > len(rows)),
        *measured.notes,
    ]
    x = (
        alt.X("q:Q", title="entangling capability (Meyer-Wallach)")
        .scale(domain=[0, 1])
        .axis(grid=False)
    )
    y = alt.Y("bias:Q", title="spectral bias (exponent of time in frequency)").axis(
        gridColor="#eee"
    )
    order = design_labels(selection, rows)["design"].to_list()
    colour = alt.Color("design:O", title=None, sort=order).scale(
        scheme=alt.SchemeParams("viridis", extent=[0, 0.9])
    )
    points = _scatter(selection, rows, heading, x, y, colour.legend(labelLimit=0))
    line = (
        alt.Chart(points.data)
        .transform_calculate(bin="floor(10 * datum.q)")
        .transform_aggregate(q="median(q)", bias="median(bias)", groupby=["bin"])
        .mark_line(color="#222")
    )
    chart: Chart = points + line.encode(x, y)
    return chart
