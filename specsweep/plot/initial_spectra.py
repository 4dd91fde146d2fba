"""A circuit's own Fourier coefficients before training."""

import altair as alt
import polars as pl

from specsweep.analysis.gathering import Source
from specsweep.analysis.measured import Measured
from specsweep.analysis.selection import By, Where
from specsweep.analysis.summaries import finite_or_null
from specsweep.plot.axes import decades, from_zero
from specsweep.plot.captions import described
from specsweep.plot.panels import (
    BLUE,
    GREY,
    ORANGE,
    Chart,
    charted,
    design_labels,
    inline,
    panels,
)
from specsweep.plot.reduction import means, partial_sums
from specsweep.plot.styles import takes_style

_OMEGA = "circuit frequency ω"
_MOST_OMEGAS = 320
_SQUARED = pl.col("re") ** 2 + pl.col("im") ** 2


def _initial_means(measured: Measured, **values: pl.Expr) -> tuple[pl.DataFrame, list[str]]:
    """Means over seeds at each ω ≥ 0, and notes. A spectrum too dense to draw is binned."""
    omega, keys = pl.col("omega"), ["design_id", "bin"]
    binned = (omega / omega.max() * (_MOST_OMEGAS - 1)).round()

    def sums(rows: pl.LazyFrame) -> pl.LazyFrame:
        dense = (pl.len() > _MOST_OMEGAS).over("run_id")
        rows = rows.filter(pl.col("epoch") == 0, omega >= 0).with_columns(
            dense=dense, bin=pl.when(dense).then(binned.over("run_id")).otherwise(omega)
        )
        return partial_sums(rows, keys, omega=omega, dense=pl.col("dense"), **values)

    rows = means(measured.collect(sums), keys)
    averaged = f"In a spectrum of more than {_MOST_OMEGAS} frequencies, neighbours are averaged."
    notes = [averaged, *measured.notes] if (rows["dense"] > 0).any() else measured.notes
    return rows.drop("bin", "dense").with_columns(omega.round_sig_figs(9)), notes


def _raised_to_floor(rows: pl.DataFrame, *names: str) -> pl.DataFrame:
    """Below the floor a value is rounding noise, or a zero that no log axis can show."""
    floor = pl.col("floor")
    return rows.with_columns(
        (pl.col(names) < floor).name.suffix("_below_floor"),
        pl.col(names).clip(floor).round_sig_figs(4),
    ).drop("floor")


@takes_style
def spectrum(results: Source, by: By = None, where: Where = None) -> Chart:
    """Before training: the accessible ω, mean |c_ω|, its gradient and the redundancy.

    Example:
        chart = specsweep.plot.spectrum(run)
    """
    selection = charted(results, by, where)
    counts = {name: pl.col(name) for name in ("log10_redundancy", "log10_effective_redundancy")}
    rows, notes = _initial_means(
        Measured(selection, "coefficients"),
        coefficient=_SQUARED.sqrt(),
        gradient=pl.col("gradient_norm"),
        floor=pl.col("floor"),
        **counts,
    )
    rows = _raised_to_floor(rows, "coefficient", "gradient").with_columns(pl.col(*counts).round(3))
    base = alt.Chart().encode(
        alt.X("omega:Q", title=_OMEGA).scale(nice=False, padding=5).axis(grid=False, tickCount=5),
        tooltip=[
            alt.Tooltip(f"{f}:Q", format=".4~g")
            for f in ("omega", "coefficient", "gradient", *counts)
        ],
    )

    # The rows of a panel are layers, each with its own stretch of pixels: facets cannot nest.
    def sizes(field: str, label: str, band: tuple[int, int]) -> alt.Chart:
        colour = (
            alt.when(f"datum.{field}_below_floor").then(alt.value(GREY)).otherwise(alt.value(BLUE))
        )
        y = decades(field, label, min(rows[field]), max(rows[field]), band)
        dots: alt.Chart = base.mark_circle(size=12, opacity=1).encode(y, color=colour)
        return dots

    def redundancy(field: str, colour: str) -> alt.Chart:
        scale = alt.Scale(
            domain=[0, max(1, *rows["log10_redundancy"])], range=[380, 280], nice=True
        )
        axis = alt.Axis(orient="left", tickCount=4, gridColor="#eee")
        y = alt.Y(
            f"{field}:Q",
            title="log10 redundancy",
            scale=scale,
            axis=axis if colour == BLUE else None,
        )
        dots: alt.Chart = base.mark_circle(size=12, opacity=1, color=colour).encode(y)
        return dots

    layers = [
        base.mark_rule(color=BLUE, strokeWidth=1.4).encode(y=alt.value(0), y2=alt.value(16)),
        alt.Chart()
        .transform_aggregate(rows="count()")
        .mark_text(text="accessible", align="right", dx=-4, fontSize=11)
        .encode(x=alt.value(0), y=alt.value(8)),
        sizes("coefficient", "mean |c(ω)|", (135, 35)),
        sizes("gradient", "mean |∂c(ω)/∂θ|", (257, 157)),
        redundancy("log10_redundancy", BLUE),
    ]
    heading = ["The circuit's spectrum before training", "Exact coefficients, mean"]
    if rows.select(pl.any_horizontal(pl.col("^.*_below_floor$")).any()).item():
        heading.append("Grey: below the numerical floor, and drawn at it.")
    if rows["log10_effective_redundancy"].is_between(0, rows["log10_redundancy"] - 1e-3).any():
        layers.insert(-1, redundancy("log10_effective_redundancy", ORANGE))
        heading.append("Orange: the redundancy of the gates that can affect the observable.")
    rows = rows.with_columns(finite_or_null("log10_effective_redundancy"))
    panel = alt.layer(*layers).resolve_scale(y="independent")
    chart = panels(panel, rows, selection, heading + notes, (220, 386), "xy", trained=False)
    chart.usermeta["keeps_height"] = True
    return chart


@takes_style
def power(results: Source, by: By = None, where: Where = None) -> Chart:
    """|c_ω|² before training, as the mean over seeds, with a line for each design.

    Example:
        chart = specsweep.plot.power(run)
    """
    selection = charted(results, by, where)
    measured = Measured(selection, "coefficients")
    rows, notes = _initial_means(measured, power=_SQUARED, floor=pl.col("floor") ** 2)
    rows = _raised_to_floor(rows, "power")
    labels = design_labels(selection, rows)

    extents = rows.group_by("design_id").agg(pl.max("omega"))["omega"]
    x = alt.X("omega:Q", title=_OMEGA).scale(nice=False).axis(grid=False)
    if max(extents) > 5 * min(extents):  # a linear axis would squeeze the narrow spectra
        scale, axis = from_zero(max(extents))
        x = alt.X("omega:Q", title=_OMEGA, scale=scale, axis=axis)
    ordered = len(selection.keys) == 1 and labels[selection.keys[0]].dtype.is_numeric()
    scheme = alt.SchemeParams("viridis", extent=[-1 / len(labels), 1])  # from its darkest
    if not ordered and len(labels) <= 20:
        scheme = alt.SchemeParams("tableau10" if len(labels) <= 10 else "tableau20")
    legend = alt.Legend(
        labelLimit=0,
        symbolLimit=0,
        symbolType="stroke",
        symbolOpacity=1,
        symbolStrokeWidth=3,
        columns=1 + (len(labels) - 1) // 24 if len(labels) > 24 else alt.Undefined,
    )
    base = alt.Chart().encode(
        x,
        decades("power", "mean |c(ω)|²", min(rows["power"]), max(rows["power"])),
        alt.Color(
            "design:O",
            title=None,
            scale=alt.Scale(scheme=scheme, domain=labels["design"].to_list()),
            legend=legend if selection.keys else None,
        ),
        tooltip=["design:N", "omega:Q", alt.Tooltip("power:Q", format=".3~g")],
    )
    # A line stops where the values are noise.
    resolved = base.transform_calculate(power="datum.power_below_floor ? null : datum.power")
    noise = alt.when("datum.power_below_floor")
    layers = [
        resolved.mark_line(strokeWidth=1.2, invalid="break-paths-show-domains"),
        base.mark_point(filled=True, size=16, opacity=1).encode(
            shape=noise.then(alt.value("triangle-down")).otherwise(alt.value("circle"))
        ),
    ]
    heading = ["Power at each frequency before training", "Exact coefficients, mean"]
    if rows["power_below_floor"].any():
        heading.append("Triangles: below the numerical floor, and drawn at it.")
    chart: Chart = alt.layer(*layers, data=inline(labels, rows)).properties(
        width=480, height=320, **described(selection, heading + notes, 600, trained=False)
    )
    return chart
