"""The loss over training, and the function that it ended with."""

import altair as alt
import polars as pl

from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import By, Source, Where
from specsweep.analysis.study import Study
from specsweep.errors import InputError
from specsweep.plot.axes import decades
from specsweep.plot.panels import BLUE, ORANGE, Chart, charted, panels
from specsweep.plot.reduction import drawn_epochs
from specsweep.plot.surfaces import surfaces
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


def loss(results: Source, by: By = None, where: Where = None) -> Chart:
    """Train and test loss over training: the median over seeds, and their whole range."""
    selection = charted(results, by, where)

    def drawn(losses: pl.LazyFrame) -> pl.LazyFrame:
        rows = drawn_epochs(losses, selection)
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
    base = alt.Chart().encode(
        alt.X("epoch:Q")
        .scale(nice=False)
        .axis(grid=False, tickCount=4, tickMinStep=1, format=",d"),
        _by_split("loss"),
    )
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
    if low <= _SMALLEST_LOSS:
        heading.append(f"A loss below {_SMALLEST_LOSS:g} is drawn at that value.")
    panel, marks = alt.layer(band, train, test, points), Study(selection, Rule()).marks
    return panels(panel, rows, selection, heading, (220, 180), marks=marks)


def fit(results: Source, by: By = None, where: Where = None) -> Chart:
    """The trained model against its target, for the lowest chosen seed of each design."""
    selection = charted(results, by, where)
    chosen = selection.runs.sort(SEEDS).unique("design_id", keep="first")
    wanted = pl.col("run_id").is_in(chosen["run_id"].implode())
    absent = ~pl.col("design_id").is_in(chosen["design_id"].implode())
    selection = selection.narrowed(wanted | absent)

    marks = Study(selection, Rule()).marks
    features = set(chosen["x_scale"].list.len())
    if features == {2}:
        return surfaces(selection, chosen, marks)
    if features != {1}:
        raise InputError("a fit is drawn for runs that all have one input feature, or all two")

    # Keeping the extremes of each stretch of x thins a dense grid and hides no wiggle.
    stretch = ["run_id", "split", (pl.col("x") * _X_BINS).floor()]
    place, curves = pl.int_range(pl.len()), [pl.col("model"), pl.col("target")]
    extreme = pl.any_horizontal((place == c.arg_min()) | (place == c.arg_max()) for c in curves)
    rows = (
        selection.results.collect(
            "fits", lambda fits: fits.filter(extreme.over(stretch)), selection.run_ids
        )
        .join(chosen.select("run_id", "design_id", "seed"), "run_id")
        .select("design_id", "seed", "split", "x", pl.col("model", "target").round_sig_figs(4))
        .sort("design_id", "x")
    )
    base = alt.Chart().encode(alt.X("x:Q").scale(domain=[0, 1]).axis(grid=False, tickCount=5))
    if chosen["dataset"].count():
        base = base.encode(alt.X("x:Q", title="x (scaled)").scale(domain=[0, 1]).axis(grid=False))
    target = base.mark_line(color="#222", strokeWidth=1).encode(
        alt.Y("target:Q", title="output").axis(gridColor="#eee")
    )
    model = base.mark_circle(size=9, opacity=0.85).encode(
        alt.Y("model:Q", title="output"),
        _by_split("model"),
        tooltip=["seed:Q", "split:N", alt.Tooltip("x:Q", format=".4~f"), "model:Q", "target:Q"],
    )
    seeds = chosen["seed"].unique()
    which = f"seed {seeds[0]}" if len(seeds) == 1 else "the lowest finished seed"
    heading = "The trained model and its target", f"Dots: the model at {which}. Line: the target"
    return panels(target + model, rows, selection, heading, (320, 170), seeds=False, marks=marks)
