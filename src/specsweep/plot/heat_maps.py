"""The paper's heat maps: a spectrum over frequency and one more quantity."""

import altair as alt
import polars as pl

from specsweep.analysis.convergence import at_targets, magnitude, target_rows
from specsweep.analysis.selection import By, Selection, Source, Where
from specsweep.plot.panels import FREQUENCY, Chart, check_panel_count, panels

_EPOCHS_DRAWN = 125


def scheduled_epochs(selection: Selection, count: int) -> pl.DataFrame:
    """For each run, its design and a `stride` that leaves about `count` recorded epochs."""
    every = pl.col("eval_every").fill_null(1)
    stride = every * (pl.col("epochs") / every / count).ceil().cast(pl.Int64).clip(1)
    return selection.runs.select("run_id", "design_id", stride=stride, last="epochs")


def dynamics(results: Source, by: By = None, where: Where = None) -> Chart:
    """|c| / |c*| at each target frequency over training, as the mean over seeds (Figs. 4, 6, 8)."""
    selection = Selection(results, by, where)
    check_panel_count(selection)
    targets = target_rows(selection).join(scheduled_epochs(selection, _EPOCHS_DRAWN), "run_id")
    epoch = pl.col("epoch")

    def drawn(spectra: pl.LazyFrame) -> pl.LazyFrame:
        return (
            at_targets(spectra, targets)
            .join(targets.lazy(), ["run_id", "frequency"])
            .filter((epoch % pl.col("stride") == 0) | (epoch == pl.col("last")))
            .select(
                "design_id", "frequency", "epoch", ratio=magnitude("model") / magnitude("target")
            )
        )

    rows = (
        selection.results.collect("spectra", drawn, selection.run_ids)
        .group_by("design_id", "frequency", "epoch")
        .agg(pl.col("ratio").mean().round(4))
    )
    heading = "How each frequency is learnt", "Model amplitude over target amplitude, mean"
    return _heat_map(selection, rows, "epoch", "epoch", heading)


def _heat_map(
    selection: Selection, rows: pl.DataFrame, field: str, label: str, heading: tuple[str, str]
) -> Chart:
    """`rows` has a `ratio` for each design, frequency and value of `field`."""
    series, y = ["design_id", "frequency"], pl.col(field)
    # Each row colours the values nearest to its own, so the first and last are seen too.
    cells = rows.sort(*series, field).with_columns(
        start=((y + y.shift(1).over(series)) / 2).fill_null(y),
        stop=((y + y.shift(-1).over(series)) / 2).fill_null(y + (pl.len().over(series) == 1)),
    )
    scale = alt.Scale(scheme="viridis", domain=[0, 1.2], clamp=True)
    legend = alt.Legend(type="gradient", labelExpr="datum.value >= 1.2 ? '≥ 1.2' : datum.label")
    panel = (
        alt.Chart()
        .mark_rect(strokeWidth=0.6)  # outlines close the hairlines that viewers leave between cells
        .encode(
            alt.X("frequency:O", title=FREQUENCY).axis(labelAngle=0),
            alt.Y("start:Q", title=label).scale(nice=False),
            alt.Y2("stop:Q"),
            alt.Fill("ratio:Q", title="amplitude ratio", scale=scale, legend=legend),
            alt.Stroke("ratio:Q", scale=scale, legend=None),
            tooltip=["frequency:Q", f"{field}:Q", "ratio:Q"],
        )
    )
    chart: Chart = panels(panel, cells, selection, heading).resolve_scale(x="independent")
    return chart
