"""The paper's heat maps: a spectrum over frequency and one more quantity."""

from typing import Any

import altair as alt
import polars as pl

from specsweep import values
from specsweep.analysis.gathering import Source
from specsweep.analysis.measured import Measured
from specsweep.analysis.perturbations import robustness_table
from specsweep.analysis.rule import Rule, magnitude
from specsweep.analysis.selection import By, Where
from specsweep.analysis.study import Study, at_targets
from specsweep.plot.axes import EpochAxis
from specsweep.plot.panels import ORANGE, Chart, charted, frequency_axis, panels
from specsweep.plot.reduction import drawn_epochs, means, partial_sums
from specsweep.plot.styles import takes_style

_MEASURES = {
    "retained": "Amplitude after a random step over that before it",
    "aligned": "Part of the trained coefficient that stays in phase after a random step",
}


@takes_style
def dynamics(
    results: Source, by: By = None, where: Where = None, *, epoch_axis: str = "auto"
) -> Chart:
    """How each target frequency is learnt: a map of |c| / |c*|, as the mean over seeds.

    Args:
        epoch_axis: "log", "linear", or "auto" for a logarithmic one where times span decades.

    Example:
        chart = specsweep.plot.dynamics("results/quickstart", epoch_axis="log")
    """
    selection = charted(results, by, where)
    selection.need_peaks()
    study = Study(selection, Rule())
    epochs = EpochAxis(study, epoch_axis)
    targets, keys = selection.frequencies.targets, ["design_id", "frequency", "epoch"]

    def drawn(spectra: pl.LazyFrame) -> pl.LazyFrame:
        rows = drawn_epochs(
            at_targets(spectra, targets), selection, logarithmic=epochs.is_logarithmic
        )
        rows = rows.join(targets.lazy(), ["run_id", "frequency"], "semi")
        return partial_sums(rows, keys, ratio=magnitude("model") / magnitude("target"))

    rows = means(selection.collect("spectra", drawn), keys)
    heading = "How each frequency is learnt", "Model amplitude over target amplitude, mean"
    panel = _heat_map(frequency_axis(selection), "epoch", epochs.looks, "amplitude ratio")
    return panels(
        panel, _cells(rows, "epoch"), selection, heading, own_scales="x", marks=study.marks
    )


@takes_style
def robustness(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    measure: str = "retained",
    tolerance: float = Rule.tolerance,
) -> Chart:
    """What survives a step of size δ in the parameters, as the median over seeds.

    Args:
        measure: "retained", which is |c′| / |c|, or "aligned", which is Re(c′ / c). The second
            counts phase, and so falls to 0 for a random model.

    Example:
        chart = specsweep.plot.robustness(run)
    """
    measure = values.read_keys(
        {"measure": measure}, {"measure": values.name(list(_MEASURES))}, "option"
    )["measure"]
    selection, rule = charted(results, by, where), Rule.read(tolerance=tolerance)
    study = Study(selection, rule)
    measured, series = Measured(selection, "robustness"), ["design_id", "frequency"]
    learnt = robustness_table(measured, None, study).select(*series, "never_learnt").unique()
    rows = (
        measured.collect(lambda rows: rows.select(*series, "delta", ratio=measure))
        .group_by(*series, "delta")
        .median()
        .join(learnt, series)
    )
    crosses = (
        alt.Chart()
        .transform_filter("datum.never_learnt && datum.delta == datum.start")
        .mark_text(text="×", baseline="bottom", fontSize=16, fontWeight="bold", color=ORANGE)
        .encode(frequency_axis(selection), y=alt.value(0))
    )
    heading = ["How each frequency survives a perturbation", f"{_MEASURES[measure]}, median"]
    if measure == "retained":
        heading.append("At large δ this tends not to zero, but to a random model's value.")
    if rows["never_learnt"].any():
        heading.append(
            f"×: never learnt (at most half the runs end within {rule.tolerance:g} of the target)"
        )
    if rows["ratio"].has_nulls():
        heading.append("Blank: the trained coefficient is zero, so there is no ratio.")
    panel = _heat_map(
        frequency_axis(selection),
        "delta",
        {"title": "size of the step, δ (radians)", "scale": alt.Scale(nice=False)},
        measure,
        measure == "aligned",
    )
    return panels(
        panel + crosses,
        _cells(rows, "delta"),
        selection,
        heading + measured.notes,
        own_scales="x",
        marks=study.marks,
    )


def _cells(rows: pl.DataFrame, field: str) -> pl.DataFrame:
    """Each row colours the values nearest to its own, so the first and last are seen too."""
    series, y = ["design_id", "frequency"], pl.col(field)
    last_stop = pl.when(pl.len().over(series) == 1).then(y + 1).otherwise(y)
    return rows.sort(*series, field).with_columns(
        pl.col("ratio").round(4),
        start=((y + y.shift(1).over(series)) / 2).fill_null(y),
        stop=((y + y.shift(-1).over(series)) / 2).fill_null(last_stop),
    )


def _heat_map(
    x: alt.X, field: str, looks: dict[str, Any], quantity: str, signed: bool = False
) -> alt.Chart:
    scale = alt.Scale(scheme="viridis", domain=[0, 1.2], clamp=True)
    labels = "datum.value >= 1.2 ? '≥ 1.2' : datum.label"
    if signed:
        labels = f"datum.value <= 0 ? '≤ 0' : {labels}"
    legend = alt.Legend(values=[0, 0.5, 1, 1.2], labelExpr=labels)
    panel: alt.Chart = (
        alt.Chart()
        .mark_rect(strokeWidth=0.6)  # outlines close the hairlines that viewers leave between cells
        .encode(
            x,
            alt.Y("start:Q", **looks),
            alt.Y2("stop:Q"),
            alt.Color("ratio:Q", title=quantity, scale=scale, legend=legend),
            stroke=alt.value(alt.expr("scale('color', datum.ratio)")),
            tooltip=["frequency:O", f"{field}:Q", alt.Tooltip("ratio:Q", title=quantity)],
        )
    )
    return panel
