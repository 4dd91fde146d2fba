"""Where a classifier of two features draws its line."""

import altair as alt
import numpy as np
import polars as pl

from specsweep.analysis.selection import Selection
from specsweep.errors import InputError
from specsweep.plot.panels import BLUE, ORANGE, Chart, Marks, panels
from specsweep.plot.units import column_title
from specsweep.store.run import Run
from specsweep.values import as_text

_CELLS = 48
_MOST_POINTS = 300


def _rows(run: Run) -> pl.DataFrame:
    """Cells with the model's probability, and then some of the points with their true class."""
    data = run.settings.parts.data
    assert data.classes
    low, high = data.all_points.min(axis=0), data.all_points.max(axis=0)
    corners = np.indices((_CELLS, _CELLS)).reshape(2, -1).T
    left, right = (low + (corners + end) / _CELLS * (high - low) for end in (0, 1))
    try:
        chances = run.predict((left + right) / 2, give="probability")
    except InputError as error:
        raise InputError(f"the surface cannot be drawn between the points: {error}") from None
    shown = run.fits.filter(split="test" if run.test_loss is not None else "train")
    shown = shown.gather_every(1 + len(shown) // _MOST_POINTS)
    names = np.array(list(map(as_text, data.classes.names)))
    labels = names[data.classes.is_second(shown["target"].to_numpy()).astype(int)]

    def unscaled(points: np.ndarray, *columns: str) -> pl.DataFrame:
        return pl.DataFrame(
            data.scale.x_offset + data.scale.x_scale * points, list(columns), orient="row"
        )

    cells = unscaled(left, "x", "x_2").hstack(unscaled(right, "right", "top"))
    points = unscaled(shown.select("x", "x_2").to_numpy(), "x", "x_2")
    both = [cells.with_columns(probability=chances.round(3)), points.with_columns(label=labels)]
    rows = pl.concat(both, how="diagonal").with_columns(pl.col(pl.Float64).round_sig_figs(7))
    return rows.with_columns(design_id=pl.lit(run.row["design_id"]))


def decision_surfaces(selection: Selection, chosen: pl.DataFrame, marks: Marks) -> Chart:
    runs = [selection.results.run(run_id) for run_id in chosen["run_id"]]
    pairs = dict.fromkeys(tuple(map(as_text, run.classes or ())) for run in runs)
    colours = {name: c for pair in pairs for name, c in zip(pair, (BLUE, ORANGE), strict=True)}
    base = alt.Chart().encode(
        alt.X("x:Q", title=column_title(selection, 0)).scale(zero=False, nice=False),
        alt.Y("x_2:Q", title=column_title(selection, 1)).scale(zero=False, nice=False),
    )
    # The jump at one half is the line of decision.
    shades = alt.Scale(
        domain=[0, 0.4999, 0.5001, 1],
        range=["#6fb3dc", "#dcedf7", "#fbe6d5", "#f0a365"],
        interpolate="rgb",
    )
    second = " or ".join(pair[1] for pair in pairs)
    surface = (
        base.transform_filter("isValid(datum.probability)")
        .mark_rect(strokeWidth=0.6)
        .encode(
            alt.X2("right:Q"),
            alt.Y2("top:Q"),
            alt.Color("probability:Q", title=f"probability of {second}", scale=shades),
            stroke=alt.value(alt.expr("scale('color', datum.probability)")),
            tooltip=["probability:Q"],
        )
    )
    dots = (
        base.transform_filter("isValid(datum.label)")
        .mark_point(size=14, stroke="white", strokeWidth=0.5, opacity=1)
        .encode(
            alt.Fill("label:N", title=column_title(selection, -1)).scale(
                domain=list(colours), range=list(colours.values())
            ),
            tooltip=["label:N", "x:Q", "x_2:Q"],
        )
    )
    heading = (
        "The decision surface",
        f"The model at the lowest seed, with up to {_MOST_POINTS} points (test points, if any)",
    )
    rows, own_scales = pl.concat(map(_rows, runs)), "xy" if chosen["dataset"].n_unique() > 1 else ""
    return panels(
        surface + dots, rows, selection, heading, (240, 240), own_scales, seeds=False, marks=marks
    )
