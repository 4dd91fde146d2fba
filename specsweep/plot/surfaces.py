"""The fit of a model with two input features."""

import json
import math

import altair as alt
import numpy as np
import polars as pl

from specsweep.analysis.selection import Selection
from specsweep.plot.panels import Chart, Marks, panels
from specsweep.plot.units import are_dates, column_title, in_data_units
from specsweep.values import as_text

_MOST_CELLS = 40
_SIDE, _GAP = 150, 0.2
_TICKS = [0, 0.5, 1]


def _tick_labels(selection: Selection, rows: pl.DataFrame, name: str, place: int) -> list[str]:
    """At the start, the middle and the end of a feature's range."""
    ends = rows.select(f"{name}_start", f"{name}_length").unique()
    if len(ends) > 1:
        return ["least", "", "most"]
    start, length = ends.row(0)
    ticks = [start + share * length for share in _TICKS]
    if are_dates(selection, place):
        return [str(np.datetime64(round(days), "D")) for days in ticks]
    decimals = max(0, 1 - math.floor(math.log10(length)))
    return [as_text(round(tick, decimals) + 0.0) for tick in ticks]


def _axis(ticks: list[float], labels: list[str]) -> alt.Axis:
    text = f"{json.dumps(labels)}[round(datum.index * {len(ticks) - 1})]"
    return alt.Axis(values=ticks, labelExpr=text, grid=False, domain=False, labelOverlap=True)


def surfaces(selection: Selection, chosen: pl.DataFrame, marks: Marks) -> Chart:
    """Target and model side by side over both features, for the `chosen` run of each design."""
    cells = (pl.len().over("run_id") / 2).sqrt().round().clip(4, _MOST_CELLS)
    is_made_up = pl.col("design_id").is_in(
        chosen.filter(pl.col("dataset").is_null())["design_id"].implode()
    )

    def binned(fits: pl.LazyFrame) -> pl.LazyFrame:
        fits = in_data_units(fits, chosen).with_columns(cells=cells)
        for name in ("x", "x_2"):
            x, count = pl.col(name), pl.col("cells")
            start = pl.when(is_made_up).then(0).otherwise(x.min().over("run_id"))
            length = pl.when(is_made_up).then(1).otherwise(x.max().over("run_id") - start)
            cell = ((x - start) / length * count + 1e-9).floor().clip(0, count - 1)
            ends = {f"{name}_start": start, f"{name}_length": length}
            fits = fits.with_columns(cell / count, **ends)
        keys = ["design_id", "cells", "x", "x_2", "x_start", "x_length", "x_2_start", "x_2_length"]
        means = fits.group_by(keys).agg(pl.mean("target", "model"))
        return means.unpivot(["target", "model"], index=keys, variable_name="of")

    binned_rows, side = selection.collect("fits", binned), 1 / pl.col("cells")
    left = pl.col("x") + pl.when(pl.col("of") == "model").then(1 + _GAP).otherwise(0)
    rows = (
        binned_rows.select(
            *("design_id", "of", "value"),
            x=pl.col("x_start") + pl.col("x") * pl.col("x_length"),
            x_2=pl.col("x_2_start") + pl.col("x_2") * pl.col("x_2_length"),
            left=left,
            right=left + side,
            bottom="x_2",
            top=pl.col("x_2") + side,
        )
        .with_columns(pl.col(pl.Float64).round_sig_figs(6))
        .sort("design_id", "left", "bottom")
    )
    low, high = min(rows["value"]), max(rows["value"])
    scale = alt.Scale(scheme="viridis", domain=[low, high])
    if low < 0 < high:
        scale = alt.Scale(scheme="blueorange", domain=[-max(-low, high), max(-low, high)])
    both = [start + share for start in (0, 1 + _GAP) for share in _TICKS]
    across = _axis(both, 2 * _tick_labels(selection, binned_rows, "x", 0))
    up = _axis(_TICKS, _tick_labels(selection, binned_rows, "x_2", 1))
    first = f"{column_title(selection, 0)} (left: target, right: model)"
    panel = (
        alt.Chart()
        .mark_rect()
        .encode(
            alt.X("left:Q", title=first, axis=across).scale(nice=False),
            alt.X2("right:Q"),
            alt.Y("bottom:Q", title=column_title(selection, 1), axis=up),
            alt.Y2("top:Q"),
            alt.Color("value:Q", title=column_title(selection, -1), scale=scale),
            tooltip=["of:N", "x:Q", "x_2:Q", "value:Q"],
        )
    )
    heading = (
        "The trained model and its target",
        "Mean over each cell's training and test points, at the lowest seed",
    )
    return panels(panel, rows, selection, heading, (round(_SIDE * (2 + _GAP)), _SIDE), marks=marks)
