"""The tables about measurements."""

from specsweep.analysis import (
    any_measurement,
    coefficient_figures,
    diagnostics,
    noise_figures,
    perturbations,
    ranking,
)
from specsweep.analysis.caveats import in_words
from specsweep.analysis.measured import Measured
from specsweep.analysis.study import Study
from specsweep.measurements.measuring import DesignFigure
from specsweep.tables.rows import Options, View, exact, texts, with_caveats
from specsweep.tables.text import (
    Row,
    cell_text,
    error_text,
    estimate_text,
)
from specsweep.values import as_label


def robustness_view(study: Study, options: Options) -> View:
    selection, measured = study.selection, Measured(study.selection, "robustness")
    table = perturbations.robustness_table(measured, options.deltas, study)
    largest = max(measured.options["deltas"])
    rows = [
        texts(selection, row, "frequency", "runs", "learnt", "never_learnt")
        | {"half_delta": estimate_text(row, "half_delta", largest), "delta": exact(row["delta"])}
        | {name: estimate_text(row, name) for name in ("aligned", "retained")}
        | texts(selection, row, "retained_floor", "failed")
        for row in table.to_dicts()
    ]
    notes = [
        "Medians over seeds [95% interval]. half_delta: the step at which aligned falls to 0.5.",
        "retained_floor: what retained tends to after very long steps, which leave the parameters "
        "uniformly random. It is no lower bound: retained can dip below it on the way.",
        f"never_learnt: at most half of the runs end within {study.rule.tolerance:g} of the "
        "target, so the row says little about a learnt frequency.",
    ]
    made = View(perturbations.for_files(table), rows, notes + measured.notes)
    return with_caveats(made, [in_words(row) for row in table.to_dicts()])


def noise_response_view(study: Study, options: Options) -> View:
    selection, measured = study.selection, Measured(study.selection, "noise_response")
    table = noise_figures.noise_response_table(measured, study.rule.tolerance)
    figures = [name for name in noise_figures.FIGURES if table[name].count()]
    of_peaks = ["frequency", "runs", "learnt"] if table["frequency"].count() else ["runs"]
    rows = [
        texts(selection, row, "noise")
        | {"rate": exact(row["rate"])}
        | texts(selection, row, *of_peaks)
        | {name: estimate_text(row, name) for name in figures}
        | texts(selection, row, "failed")
        for row in table.to_dicts()
    ]
    notes = [
        "The trained parameters with one noise setting changed, as medians over seeds "
        f"[95% interval]. Here noise_on is {measured.options.get('noise_on', 'all')}."
    ]
    if table["frequency"].count():
        notes += [
            "retained: the size of a coefficient over its trained size. aligned: the part of that "
            "which kept its phase.",
            f"learnt: the runs that ended within {study.rule.tolerance:g} of the target at that "
            "frequency. With few of them, the row says little about a learnt frequency.",
        ]
    return View(table, rows, notes + measured.notes)


def coefficients_view(study: Study, options: Options) -> View:
    selection, measured = study.selection, Measured(study.selection, "coefficients")
    table = coefficient_figures.coefficients_table(measured)
    rows = [
        texts(selection, row, "epoch", "runs")
        | {name: estimate_text(row, name) for name in coefficient_figures.FIGURES}
        | texts(selection, row, "below_floor", "failed")
        for row in table.to_dicts()
    ]
    notes = [
        "Medians over seeds [95% interval]. rho: rank correlation with redundancy over the "
        "spectrum, without the share that is below the numerical floor.",
        "log10_margin: Theorem 1's bound over the gradient, at its tightest (periodic targets).",
    ]
    return View(table, rows, notes + measured.notes)


def forecast_view(study: Study, options: Options) -> View:
    selection, measured = study.selection, Measured(study.selection, "forecast")
    table = ranking.forecast_table(measured)
    timed = ["predicted_epochs"] if table["predicted_epochs"].count() else []
    rows = [
        {"rank": cell_text(row["rank"])}
        | texts(selection, row, "frequency", "runs")
        | {"speed": estimate_text(row, "speed")}
        | texts(selection, row, *timed, "design_rank", "beyond_reach", "failed")
        for row in table.to_dicts()
    ]
    notes = [
        "speed: a score from the tangent kernel, as the median over seeds [95% interval]. "
        "Ranks hold within one optimiser and learning rate.",
        "design_rank: by the slowest frequency, so 1 should learn the whole target first.",
    ]
    if timed:
        notes.append(
            "predicted_epochs: for sgd, if the kernel stayed as it starts; of two middle seeds, "
            "the slower."
        )
    if selection.runs["optimizer"].has_nulls():
        notes.append("A run with epochs: 0 has no optimiser, so its speed is that under adam.")
    return View(table, rows, notes + measured.notes)


def measurement_view(name: str, study: Study, options: Options) -> View:
    """For a measurement that has no table of its own."""
    measured = Measured(study.selection, name)
    if issubclass(measured.kind, DesignFigure):
        return _figure_view(measured, measured.kind)
    table, labels, figures = any_measurement.summary_table(measured)
    rows = [
        texts(study.selection, row)
        | {label: "-" if row[label] is None else as_label(row[label]) for label in labels}
        | texts(study.selection, row, "runs")
        | {figure: _summary_text(row, figure) for figure in figures}
        | texts(study.selection, row, "failed")
        for row in table.to_dicts()
    ]
    notes = ["Medians over seeds [95% interval, from six seeds]."]
    if any(f"{figure}_runs" in table.columns for figure in figures):
        notes.append(
            "A median of some of the runs leaves out those that gave no number, and may flatter. "
            "Return infinity for a time that never came."
        )
    return View(table, rows, notes + measured.notes)


def _summary_text(row: Row, figure: str) -> str:
    text, counted = estimate_text(row, figure), row.get(f"{figure}_runs")
    return text if counted in (None, row["runs"]) else f"{text} (of {counted} of the runs)"


def _figure_view(measured: Measured, kind: type[DesignFigure]) -> View:
    selection, name, table = measured.selection, measured.name, diagnostics.figure_table(measured)
    layouts = ["layouts"] if (table["layouts"] > 1).any() else []
    rows = [
        texts(selection, row)
        | {name: error_text(row[name], row["standard_error"])}
        | texts(selection, row, *kind.beside, *layouts, "failed")
        for row in table.to_dicts()
    ]
    return View(table, rows, [f"{kind.meaning} +- is one standard error.", *measured.notes])
