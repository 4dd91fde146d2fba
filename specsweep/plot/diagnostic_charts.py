"""Charts of the measurements that describe a design before any training."""

import altair as alt
import polars as pl

from specsweep.analysis.diagnostics import beside, figure_table
from specsweep.analysis.gathering import Source
from specsweep.analysis.measured import Measured
from specsweep.analysis.selection import By, Where
from specsweep.errors import InputError
from specsweep.plot.axes import decades
from specsweep.plot.captions import described
from specsweep.plot.panels import BLUE, ORANGE, Chart, charted, design_labels, inline, panels
from specsweep.plot.styles import takes_style

_OMEGA = "circuit frequency ω"
_MOST_DRAWN = 320


def _by_design(measured: Measured, label: str, heading: list[str]) -> Chart:
    selection, name = measured.selection, measured.name
    figure, error = pl.col(name), 2 * pl.col("standard_error")
    rows = (
        figure_table(measured)
        .drop_nulls(name)
        .select(
            "design_id",
            value=figure,
            low=(figure - error).clip(0),
            high=figure + error,
            haar=beside(name)[0],
        )
    )
    labels = design_labels(selection, rows)
    y = alt.Y("design:N", title=None, sort=None).axis(labelLimit=0, grid=True, gridColor="#eee")
    base = alt.Chart().encode(y, tooltip=["design:N", alt.Tooltip("value:Q", format=".4~g")])
    layers = [
        base.mark_tick(color=ORANGE, thickness=2, opacity=1).encode(alt.X("haar:Q", title=label)),
        base.mark_rule(color=BLUE).encode(alt.X("low:Q", title=label), x2="high:Q"),
        base.mark_circle(color=BLUE, size=50, opacity=1).encode(alt.X("value:Q", title=label)),
    ]
    heading.append("Bars: two standard errors. Orange: Haar-random states.")
    chart: Chart = alt.layer(*layers, data=inline(labels, rows)).properties(
        width=360, **described(selection, heading + measured.notes, 560, seeds=False, trained=False)
    )
    return chart


@takes_style
def expressibility(results: Source, by: By = None, where: Where = None) -> Chart:
    """Each design's divergence from Haar fidelities; lower is more expressive.

    Example:
        chart = specsweep.plot.expressibility(run)
    """
    measured = Measured(charted(results, by, where), "expressibility")
    heading = ["Expressibility", "At uniformly random angles; lower is more expressive"]
    return _by_design(measured, "KL divergence from Haar fidelities", heading)


@takes_style
def entangling_capability(results: Source, by: By = None, where: Where = None) -> Chart:
    """Each design's mean Meyer-Wallach entanglement.

    Example:
        chart = specsweep.plot.entangling_capability(run)
    """
    measured = Measured(charted(results, by, where), "entangling_capability")
    heading = ["Entangling capability", "Mean over uniformly random angles"]
    return _by_design(measured, "Meyer-Wallach measure Q", heading)


@takes_style
def trainability(results: Source, by: By = None, where: Where = None) -> Chart:
    """The variance of each coefficient over initialisations, beside the 2-design value.

    Example:
        chart = specsweep.plot.trainability(run)
    """
    selection = charted(results, by, where)
    measured, place = Measured(selection, "trainability"), pl.int_range(pl.len()).over("design_id")
    rows = (
        measured.collect(lambda rows: rows.filter(~pl.col("below_floor")))
        .group_by("design_id", "omega")
        .agg(pl.mean("variance", "variance_error", "two_design_variance").round_sig_figs(4))
        .sort("design_id", "omega")
        .filter(place % ((pl.len().over("design_id") - 1) // _MOST_DRAWN + 1) == 0)
    )
    if rows.is_empty():
        raise InputError("no coefficient varies over these designs' initialisations")
    low, high = min(rows["variance"]), max(max(rows["variance"]), max(rows["two_design_variance"]))
    base = alt.Chart().encode(alt.X("omega:Q", title=_OMEGA).scale(nice=False).axis(grid=False))
    line = base.transform_filter(f"datum.two_design_variance >= {low}").mark_line(color=ORANGE)
    dots = base.mark_circle(color=BLUE, size=14, opacity=1).encode(
        decades("variance", "variance of c(ω)", low, high),
        tooltip=["omega:Q", *(alt.Tooltip(f"{f}:Q", format=".3~g") for f in rows.columns[2:])],
    )
    panel = dots + line.encode(decades("two_design_variance", "variance of c(ω)", low, high))
    heading = [
        "How much each coefficient varies at initialisation",
        "Dots: measured. Line: 2-design blocks",
    ]
    heading.append("Values below the numerical floor are left out, as is a design with no others.")
    return panels(
        panel,
        rows,
        selection,
        heading + measured.notes,
        (220, 200),
        "x",
        seeds=False,
        trained=False,
    )


@takes_style
def correlation(results: Source, by: By = None, where: Where = None) -> Chart:
    """The correlation of each pair of low Fourier coefficients over initialisations.

    Example:
        chart = specsweep.plot.correlation(run)
    """
    selection = charted(results, by, where)
    measured = Measured(selection, "correlation")
    rows = (
        measured.collect()
        .group_by("design_id", "omega", "other_omega")
        .agg(pl.mean("pair_correlation", "noise_floor").round(3))
        .sort("design_id", "omega", "other_omega")
    )
    if rows.is_empty():
        raise InputError("no two coefficients vary over these designs' initialisations")
    # Rayleigh-distributed noise passes 1.95 times its mean in one pair of twenty.
    noise = alt.when("datum.pair_correlation < 1.95 * datum.noise_floor").then(alt.value("#e4e4e4"))
    colour = alt.Color("pair_correlation:Q", title="correlation").scale(
        range=["#c6dbef", BLUE, "#001d3d"], domain=[0, 0.5, 1]
    )
    panel = (
        alt.Chart()
        .mark_rect()
        .encode(
            alt.X("other_omega:O", title=_OMEGA).axis(
                labelAngle=0, labelOverlap="greedy", labelSeparation=8, ticks=False
            ),
            alt.Y("omega:O", title=_OMEGA, sort="descending").axis(
                labelOverlap="greedy", labelSeparation=8, ticks=False
            ),
            color=noise.otherwise(colour),
            tooltip=["omega:Q", "other_omega:Q", "pair_correlation:Q", "noise_floor:Q"],
        )
    )
    heading = [
        "Correlation between Fourier coefficients",
        "Over initialisations; grey is within sampling noise, which one pair in twenty passes",
    ]
    return panels(
        panel,
        rows,
        selection,
        heading + measured.notes,
        (220, 220),
        "xy",
        seeds=False,
        trained=False,
    )
