"""The fit of a model with two input features."""

import altair as alt
import polars as pl

from specsweep.analysis.selection import Selection
from specsweep.plot.panels import Chart, Marks, panels

_MOST_CELLS = 40
_SIDE, _GAP = 150, 0.12


def surfaces(selection: Selection, chosen: pl.DataFrame, marks: Marks) -> Chart:
    """Target and model side by side over the unit square, for the `chosen` run of each design."""
    cells = (pl.len().over("run_id") / 2).sqrt().round().clip(4, _MOST_CELLS)

    def binned(fits: pl.LazyFrame) -> pl.LazyFrame:
        corners = [
            ((pl.col(name) * pl.col("cells") + 1e-9).floor() / pl.col("cells"))
            for name in ("x", "x_2")
        ]
        means = (
            fits.with_columns(cells=cells)
            .group_by("run_id", "cells", *corners)
            .agg(pl.mean("target", "model"))
        )
        return means.unpivot(
            ["target", "model"], index=["run_id", "cells", "x", "x_2"], variable_name="of"
        )

    left = pl.col("x") + pl.when(pl.col("of") == "model").then(1 + _GAP).otherwise(0)
    rows = (
        selection.collect("fits", binned)
        .join(chosen.select("run_id", "design_id"), "run_id")
        .with_columns(
            left=left, right=left + 1 / pl.col("cells"), top=pl.col("x_2") + 1 / pl.col("cells")
        )
        .select("design_id", "of", pl.col("x", "x_2", "left", "right", "top", "value").round(4))
        .sort("design_id", "left", "x_2")
    )
    reach = max(rows["value"].abs())
    scale = alt.Scale(scheme="blueorange", domain=[-reach, reach])
    ticks = [start + part for start in (0, 1 + _GAP) for part in (0, 0.5, 1)]
    axis = alt.Axis(
        values=ticks, labelExpr=f"format(datum.value % {1 + _GAP}, '~g')", grid=False, domain=False
    )
    panel = (
        alt.Chart()
        .mark_rect()
        .encode(
            alt.X("left:Q", title="first feature (left: target, right: model)", axis=axis).scale(
                nice=False
            ),
            alt.X2("right:Q"),
            alt.Y("x_2:Q", title="second feature").axis(values=[0, 0.5, 1], grid=False),
            alt.Y2("top:Q"),
            alt.Color("value:Q", title="output", scale=scale),
            tooltip=["of:N", "x:Q", "x_2:Q", "value:Q"],
        )
    )
    heading = (
        "The trained model and its target",
        "Mean over each cell's training and test points, at the lowest seed",
    )
    return panels(panel, rows, selection, heading, (round(_SIDE * (2 + _GAP)), _SIDE), marks=marks)
