"""What other noise leaves of a trained model."""

import altair as alt
import polars as pl

from specsweep.analysis.gathering import Source
from specsweep.analysis.measured import Measured
from specsweep.analysis.noise_figures import noise_response_table
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import By, Where
from specsweep.errors import InputError
from specsweep.plot.panels import Chart, charted, frequency_axis, panels
from specsweep.plot.styles import takes_style


@takes_style
def noise_response(
    results: Source, by: By = None, where: Where = None, *, tolerance: float = Rule.tolerance
) -> Chart:
    """What each noise leaves of each trained frequency. A low-pass filter would slope down.

    Example:
        chart = specsweep.plot.noise_response(run)
    """
    selection = charted(results, by, where)
    measured, tolerance = (
        Measured(selection, "noise_response"),
        Rule.read(tolerance=tolerance).tolerance,
    )
    rows = (
        noise_response_table(measured, tolerance)
        .drop_nulls("aligned")
        .select(
            "design_id",
            "frequency",
            "never_learnt",
            pl.col("aligned", "aligned_low", "aligned_high").round_sig_figs(4),
            noise=pl.format("{} = {}", "noise", "rate"),
        )
    )
    if rows.is_empty():
        raise InputError(
            "these models have no target frequency to draw; the table has their losses"
        )
    noises = rows["noise"].unique(maintain_order=True).to_list()
    colour = alt.Color("noise:N", title=None).legend(labelLimit=0)
    base = alt.Chart().encode(
        frequency_axis(selection, rows["frequency"].unique().sort().to_list()),
        colour.scale(scheme="tableau10" if len(noises) <= 10 else "tableau20", domain=noises),
        tooltip=["noise:N", "frequency:O", "aligned:Q", "aligned_low:Q", "aligned_high:Q"],
    )
    drawn = pl.concat([rows["aligned"], rows["aligned_low"], rows["aligned_high"]]).drop_nulls()
    scale = alt.Scale(domain=[min(0, *drawn), max(1, *drawn)], nice=True)

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title="aligned with the trained coefficient", scale=scale)

    medians = base.encode(y("aligned"))
    bars = base.mark_rule().encode(y("aligned_low"), y2="aligned_high:Q")
    learnt = medians.transform_filter("!datum.never_learnt").mark_circle(size=40, opacity=1)
    others = medians.transform_filter("datum.never_learnt").mark_text(text="×", fontSize=18)
    heading = ["What noise leaves of each trained frequency", "Median and 95% interval"]
    if rows["never_learnt"].any():
        heading.append(f"×: at most half the runs had learnt it to within {tolerance:g}.")
    panel = alt.layer(medians.mark_line(strokeWidth=1), bars, learnt, others)
    return panels(panel, rows, selection, heading + measured.notes, (200, 200), "x")
