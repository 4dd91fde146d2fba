"""The loss over training, and the function that it ended with."""

import altair as alt
import polars as pl

from specsweep.analysis.caveats import explained
from specsweep.analysis.gathering import Source
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import By, Where
from specsweep.analysis.study import Study
from specsweep.errors import InputError
from specsweep.plot.axes import EpochAxis, decades
from specsweep.plot.captions import described
from specsweep.plot.decisions import decision_surfaces
from specsweep.plot.panels import (
    BLUE,
    ORANGE,
    Chart,
    charted,
    colour_by,
    design_labels,
    inline,
    panels,
)
from specsweep.plot.reduction import drawn_epochs
from specsweep.plot.styles import takes_style
from specsweep.plot.surfaces import surfaces
from specsweep.plot.units import MILLISECONDS_A_DAY, are_dates, column_title, in_data_units
from specsweep.settings import SEEDS

_SMALLEST_LOSS = 1e-32  # the square of float64's rounding
_X_BINS = 250


def _by_split(title: str) -> alt.Color:
    names = "datum.value == 'train' ? 'at the training points' : 'at the test points'"
    return alt.Color(
        "split:N",
        title=title,
        scale=alt.Scale(domain=["train", "test"], range=[BLUE, ORANGE]),
        legend=alt.Legend(labelExpr=names, orient="top", titleOrient="left", symbolOpacity=1),
    )


@takes_style
def loss(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    epoch_axis: str = "auto",
    together: bool = False,
) -> Chart:
    """Train and test loss over training: the median over seeds, and their whole range.

    Args:
        epoch_axis: As for `dynamics`.
        together: Whether the designs share one panel, in a colour each.

    Example:
        chart = specsweep.plot.loss("results/quickstart", together=True)
    """
    selection = charted(results, by, where)
    study = Study(selection, Rule())
    epochs = EpochAxis(study, epoch_axis)

    def drawn(losses: pl.LazyFrame) -> pl.LazyFrame:
        rows = drawn_epochs(losses, selection, logarithmic=epochs.is_logarithmic)
        return rows.select("design_id", "epoch", train="train_loss", test="test_loss")

    runs, keys = (
        selection.results.collect("losses", drawn, selection.run_ids),
        ["design_id", "epoch"],
    )

    def summary(split: str) -> pl.DataFrame:
        value = pl.col(split).clip(_SMALLEST_LOSS)
        spread = runs.group_by(keys).agg(loss=value.median(), low=value.min(), high=value.max())
        return spread.sort(keys).with_columns(split=pl.lit(split))

    rows = (
        pl.concat(map(summary, ("train", "test")))
        .drop_nulls("loss")
        .with_columns(pl.col(pl.Float64).round_sig_figs(4))
    )
    low, high = min(rows["low"]), max(rows["high"])
    labels, colour = design_labels(selection, rows, study.marks), _by_split("loss")
    together = together and len(labels) > 1
    if together:
        colour = colour_by("design", labels["design"].to_list(), selection)
    base = alt.Chart().encode(alt.X("epoch:Q", **epochs.looks), colour, detail="split:N")
    label = " or ".join(sorted({run.parts.loss.description for run in selection.settings.values()}))
    band = base.mark_area(opacity=0.15).encode(decades("low", label, low, high), y2="high:Q")
    medians = base.encode(decades("loss", label, low, high))
    # The two losses often coincide, so the one on top is dashed.
    train = medians.transform_filter("datum.split == 'train'").mark_line(strokeWidth=1.8)
    test = medians.transform_filter("datum.split == 'test'").mark_line(
        strokeWidth=1.8, strokeDash=[4, 4]
    )
    # Points carry the tooltips, and are all there is to see of an untrained model.
    points = medians.mark_circle(size=40).encode(
        opacity=alt.when("datum.epoch == 0").then(alt.value(1)).otherwise(alt.value(0)),
        tooltip=[
            "split:N",
            "epoch:Q",
            *(alt.Tooltip(f"{f}:Q", format=".3~g") for f in ("loss", "low", "high")),
        ],
    )
    heading = ["Loss over training", "Median, with the range over seeds shaded"]
    if selection.runs["dataset"].count():
        heading += ["Losses are in the model's units; compare scores.", *selection.data_notes]
    if low <= _SMALLEST_LOSS:
        heading.append(f"A loss below {_SMALLEST_LOSS:g} is drawn at that value.")
    panel = alt.layer(band, train, test, points)
    if not together:
        return panels(panel, rows, selection, heading, (220, 180), marks=study.marks)
    heading += ["Solid: at the training points. Dashed: at the test points."]
    about = described(selection, heading + explained(study.marks.values()), 560)
    chart: Chart = panel.properties(data=inline(labels, rows), width=400, height=260, **about)
    return chart


@takes_style
def fit(results: Source, by: By = None, where: Where = None) -> Chart:
    """The trained model against its target, for the lowest chosen seed of each design.

    Example:
        chart = specsweep.plot.fit(run)
    """
    selection = charted(results, by, where)
    chosen = selection.runs.sort(SEEDS).unique("design_id", keep="first")
    wanted = pl.col("run_id").is_in(chosen["run_id"].implode())
    absent = ~pl.col("design_id").is_in(chosen["design_id"].implode())
    selection = selection.narrowed(wanted | absent)

    marks = Study(selection, Rule()).marks
    features = set(chosen["x_scale"].list.len())
    if features == {2} and all(run.parts.data.classes for run in selection.settings.values()):
        return decision_surfaces(selection, chosen, marks)
    if features == {2}:
        return surfaces(selection, chosen, marks)
    if features != {1}:
        raise InputError("a fit is drawn for runs that all have one input feature, or all two")

    # Keeping the extremes of each stretch of x thins a dense grid and hides no wiggle.
    x, place = pl.col("x"), pl.int_range(pl.len())
    across = ((x - x.min()) / (x.max() - x.min())).over("run_id")
    curves = [pl.col("model"), pl.col("target")]
    extreme = pl.any_horizontal((place == c.arg_min()) | (place == c.arg_max()) for c in curves)

    def thinned(fits: pl.LazyFrame) -> pl.LazyFrame:
        fits = fits.with_columns(stretch=(across * _X_BINS).floor())
        return in_data_units(fits.filter(extreme.over("run_id", "split", "stretch")), chosen)

    rows = (
        selection.results.collect("fits", thinned, selection.run_ids)
        .select("design_id", "seed", "split", "x", pl.col("model", "target").round_sig_figs(7))
        .sort("design_id", "x")
    )
    name, label = column_title(selection, 0), column_title(selection, -1)
    along = alt.X("x:Q", title=name).scale(zero=False, nice=False)
    axis = alt.Axis(grid=False, tickCount=5, format=".10~g")
    shown = alt.Tooltip("x:Q", title=name, format=".7~g")
    if are_dates(selection, 0):
        rows = rows.with_columns((x * MILLISECONDS_A_DAY).round())
        along = alt.X("x:T", title=name).scale(type="utc")
        axis = alt.Axis(grid=False, tickCount=5)
        shown = alt.Tooltip("x:T", title=name, format="%Y-%m-%d %H:%M", formatType="utc")
    base = alt.Chart().encode(along.axis(axis))

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title=label).scale(zero=False).axis(gridColor="#eee")

    target = base.mark_line(color="#222", strokeWidth=1).encode(y("target"))
    model = base.mark_circle(size=9, opacity=0.85).encode(
        y("model"), _by_split("model"), tooltip=["seed:Q", "split:N", shown, "model:Q", "target:Q"]
    )
    seeds = chosen["seed"].unique()
    which = f"seed {seeds[0]}" if len(seeds) == 1 else "the lowest finished seed"
    heading = "The trained model and its target", f"Dots: the model at {which}. Line: the target"
    own_scales = "xy" if chosen["dataset"].n_unique() > 1 else ""
    return panels(
        target + model, rows, selection, heading, (320, 170), own_scales, seeds=False, marks=marks
    )
