"""The tables that `specsweep table` offers, each as data and as text for people."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from specsweep.analysis import (
    bias,
    coefficients,
    comparison,
    convergence,
    diagnostics,
    forecast,
    predictors,
    robustness,
)
from specsweep.analysis.caveats import ALIASED, explained, in_words
from specsweep.analysis.frequencies import DATA_UNITS
from specsweep.analysis.intervals import FEWEST_SEEDS
from specsweep.analysis.measured import Measured
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import Selection
from specsweep.analysis.study import Study
from specsweep.analysis.text import (
    Row,
    bounded_texts,
    cell_text,
    error_text,
    estimate_text,
    interval_text,
    rounded_to_match,
    time_interval_text,
    time_text,
)
from specsweep.settings import SEEDS
from specsweep.values import as_label, as_text


@dataclass(frozen=True)
class Options:
    rule: Rule = field(default_factory=Rule)
    best: str | None = None
    against: Mapping[str, Any] | None = None
    deltas: Sequence[float] | None = None


class View(NamedTuple):
    """`data` goes to CSV and Parquet; `rows` of text go to screens and documents."""

    data: pl.DataFrame
    rows: list[dict[str, str]]
    notes: list[str]


def _exact(value: Any) -> str:
    return "-" if value is None else as_text(value)


def texts(selection: Selection, row: Row, *columns: str) -> dict[str, str]:
    """A row's keys, and some of its columns rounded."""
    keys = {key: "-" if row[key] is None else as_label(row[key]) for key in selection.keys}
    shown = {}
    for column in columns:
        shown[column] = _exact(row[column]) if column == "frequency" else cell_text(row[column])
        if column == "frequency":
            shown |= {name: cell_text(row[name]) for name in DATA_UNITS if name in row}
    return keys | shown


def completeness(selection: Selection) -> str:
    done, to_do, failed = selection.results.tally
    text = f"{done:,} runs done in this folder, {failed:,} failed"
    return f"PARTIAL RESULTS: {text}, {to_do:,} still to do." if to_do or failed else f"{text}."


def _with_caveats(view: View, caveats: list[str]) -> View:
    """A column for them if any row has one, and a note on what each means."""
    if not any(caveats):
        return view
    rows = [row | {"caveat": text or "-"} for row, text in zip(view.rows, caveats, strict=True)]
    return View(view.data, rows, view.notes + explained(caveats))


def _timing_notes(study: Study, table: pl.DataFrame) -> list[str]:
    notes = [str(study.rule)]
    if table["ci_low"].has_nulls():
        notes.append(
            f"An interval needs {FEWEST_SEEDS} seeds, and of crossed seeds {FEWEST_SEEDS} of each."
        )
    seen, earliest = pl.coalesce("converged", "entered"), pl.col("at_least")
    if study.times.select((seen > 2 * earliest).mean() > 0.1).item():
        notes.append("The records are too far apart to time many frequencies; lower eval_every.")
    return notes


def _convergence(study: Study, options: Options) -> View:
    selection, table = study.selection, convergence.convergence_table(study)
    rows = [
        texts(selection, row, "frequency", "runs", "reached", "relapsed")
        | {"median_epochs": time_text(row["median_min"], row["median_epochs"], row["budget"])}
        | {"95% interval": time_interval_text(row["ci_low"], row["ci_high"], row["budget"])}
        | texts(selection, row, "train_loss", "test_loss", "failed")
        for row in table.to_dicts()
    ]
    notes = ["A time is known only to lie between two records.", *_timing_notes(study, table)]
    made = View(convergence.for_files(table), rows, notes)
    return _with_caveats(made, [in_words(row) for row in table.to_dicts()])


def _bias(study: Study, options: Options) -> View:
    table, selection = bias.bias_table(study), study.selection
    rows = [
        texts(selection, row, "runs") | bounded_texts(row, "bias") | texts(selection, row, "failed")
        for row in table.to_dicts()
    ]
    meaning = "bias: the exponent a in time ~ frequency^a, from the lowest target to the highest."
    notes = [meaning, *_timing_notes(study, table)]
    if table["bias_min"].has_nulls():
        notes.append("A design needs finished runs with two target frequencies to have a bias.")
    return _with_caveats(View(table, rows, notes), [in_words(row) for row in table.to_dicts()])


def _comparison(study: Study, options: Options) -> View:
    table, selection = comparison.comparison_table(study, options.against), study.selection
    designs = selection.designs.rows_by_key("design_id", named=True, unique=True)

    def shown(row: Row) -> dict[str, str]:
        reference = designs.get(row["reference_id"], row)
        changed = (key for key in selection.keys if reference[key] not in (row[key], None))
        return (
            texts(selection, row)
            | {"against": ", ".join(f"{key}={as_label(reference[key])}" for key in changed) or "-"}
            | texts(selection, row, "quantity", "frequency", "pairs")
            | bounded_texts(row, "effect", 0 if row["quantity"] == "time ratio" else -math.inf)
            | texts(selection, row, "failed")
        )

    meaning = "Medians over pairs of runs with the same seeds. A time ratio above 1 is slower."
    if alone := len(designs.keys() - {*table["design_id"], *table["reference_id"]}):
        meaning += f" {alone:,} designs have no counterpart to compare with."
    if "eval_every" in selection.keys:
        meaning += " Two designs are compared at the epochs that both recorded."
    made = View(table, list(map(shown, table.to_dicts())), [meaning, *_timing_notes(study, table)])
    return _with_caveats(made, [in_words(row, "pairs") for row in table.to_dicts()])


def _redundancy(study: Study, options: Options) -> View:
    table = predictors.redundancy_table(study)
    apart = table.columns[: table.columns.index("predictor")]

    def shown(row: Row) -> dict[str, str]:
        show = rounded_to_match(row["ci_low"], row["ci_high"])
        return (
            {key: "-" if row[key] is None else as_label(row[key]) for key in apart}
            | {"predictor": row["predictor"], "rho": show(row["rho"])}
            | {"95% interval": interval_text(row["ci_low"], row["ci_high"], show)}
            | {key: cell_text(row[key]) for key in predictors.COUNTS}
        )

    notes = [
        "Rank correlation with median convergence time, over circuits and target frequencies. "
        "It is negative if more redundancy means sooner. Intervals are over seeds, not designs.",
        "Censored points tie as the latest. Points that are out of reach or aliased are left out.",
        *_timing_notes(study, table.drop_nulls("rho")),
    ]
    return View(table, list(map(shown, table.to_dicts())), notes)


def _robustness(study: Study, options: Options) -> View:
    selection, measured = study.selection, Measured(study.selection, "robustness")
    table = robustness.robustness_table(measured, options.deltas, study)
    largest = max(measured.options["deltas"])
    rows = [
        texts(selection, row, "frequency", "runs", "learnt", "never_learnt")
        | {"half_delta": estimate_text(row, "half_delta", largest), "delta": _exact(row["delta"])}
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
    made = View(robustness.for_files(table), rows, notes + measured.notes)
    return _with_caveats(made, [in_words(row) for row in table.to_dicts()])


def _coefficients(study: Study, options: Options) -> View:
    selection, measured = study.selection, Measured(study.selection, "coefficients")
    table = coefficients.coefficients_table(measured)
    rows = [
        texts(selection, row, "epoch", "runs")
        | {name: estimate_text(row, name) for name in coefficients.FIGURES}
        | texts(selection, row, "below_floor", "failed")
        for row in table.to_dicts()
    ]
    notes = [
        "Medians over seeds [95% interval]. rho: rank correlation with redundancy over the "
        "spectrum, without the share that is below the numerical floor.",
        "log10_margin: Theorem 1's bound over the gradient, at its tightest (periodic targets).",
    ]
    return View(table, rows, notes + measured.notes)


def _forecast(study: Study, options: Options) -> View:
    selection, measured = study.selection, Measured(study.selection, "forecast")
    table = forecast.forecast_table(measured)
    timed = ["predicted_epochs"] * (table["predicted_epochs"].count() > 0)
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
    notes += [
        "predicted_epochs: for sgd, if the kernel stayed as it starts; of two middle seeds, "
        "the slower."
    ] * len(timed)
    if selection.runs["optimizer"].has_nulls():
        notes.append("A run with epochs: 0 has no optimiser, so its speed is that under adam.")
    return View(table, rows, notes + measured.notes)


def _diagnostic(name: str, meaning: str) -> Callable[[Study, Options], View]:
    def make(study: Study, options: Options) -> View:
        selection, measured = study.selection, Measured(study.selection, name)
        table = diagnostics.figure_table(measured)
        layouts = ["layouts"] * (table["layouts"] > 1).any()
        rows = [
            texts(selection, row)
            | {name: error_text(row[name], row["standard_error"])}
            | texts(selection, row, *diagnostics.BESIDE[name], *layouts, "failed")
            for row in table.to_dicts()
        ]
        return View(table, rows, [f"{meaning} +- is one standard error.", *measured.notes])

    return make


def _runs(study: Study, options: Options) -> View:
    selection = study.selection
    order = selection.designs.select("design_id")
    runs = order.join(selection.runs.sort(SEEDS), "design_id", maintain_order="left_right")
    seeds = SEEDS if runs["seed"].ne_missing(runs["phase_seed"]).any() else SEEDS[:1]
    figures = ("train_loss", "test_loss", "lightning_error", "seconds")
    rows = [
        {"run_id": row["run_id"]} | texts(selection, row, *seeds, *figures)
        for row in runs.select("run_id", *selection.keys, *SEEDS, *figures).to_dicts()
    ]
    caveats = [in_words(row) for row in runs.select(aliased=ALIASED).to_dicts()]
    return _with_caveats(View(runs.select(selection.runs.columns), rows, []), caveats)


VIEWS: dict[str, Callable[[Study, Options], View]] = {
    "convergence": _convergence,
    "bias": _bias,
    "comparison": _comparison,
    "redundancy": _redundancy,
    "robustness": _robustness,
    "coefficients": _coefficients,
    "forecast": _forecast,
    "trainability": _diagnostic(
        "trainability", "The variance of df/dtheta over initialisations, as a mean over parameters."
    ),
    "expressibility": _diagnostic(
        "expressibility", "KL divergence from Haar fidelities; lower is more expressive."
    ),
    "entangling_capability": _diagnostic(
        "entangling_capability", "The mean Meyer-Wallach measure Q; mean_root is that of sqrt(Q)."
    ),
    "correlation": _diagnostic(
        "correlation", "The mean correlation of two coefficients; unrelated ones give noise_floor."
    ),
    "runs": _runs,
}


def view(name: str, selection: Selection, options: Options) -> View:
    study = Study(selection, options.rule, options.best)
    made = VIEWS[name](study, options)
    chosen = [str(study.best)] if study.best else []
    notes = [*made.notes, *chosen, *selection.outdated_notes, completeness(selection)]
    return made._replace(notes=notes)
