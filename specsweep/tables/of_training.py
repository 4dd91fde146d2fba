"""The tables about training."""

import math

import polars as pl

from specsweep.analysis import (
    bias,
    comparison,
    convergence,
    predictors,
    scaling,
    scores,
)
from specsweep.analysis.caveats import ALIASED, in_words
from specsweep.analysis.intervals import FEWEST_SEEDS
from specsweep.analysis.study import Study
from specsweep.settings import SEEDS
from specsweep.settings.catalogue import setting_text
from specsweep.tables.rows import Options, View, exact, texts, with_caveats
from specsweep.tables.text import (
    Row,
    bounded_texts,
    cell_text,
    estimate_text,
    interval_text,
    rounded_to_match,
    time_interval_text,
    time_text,
)
from specsweep.values import as_label

_PRICES = {
    "median_gradients": "evaluations of the gradient over all points",
    "median_shots": "shots, summed over all circuits and points",
}


def _timing_notes(study: Study, table: pl.DataFrame) -> list[str]:
    notes = [str(study.rule)]
    if table["ci_low"].has_nulls():
        notes.append(
            f"An interval needs {FEWEST_SEEDS} seeds, and of crossed seeds {FEWEST_SEEDS} of each."
        )
    if study.rule.hold == "end" and (study.selection.runs["eval_every"] > 1).any():
        notes.append("A relapse between two records is not seen, so these times are lower bounds.")
    seen, earliest = pl.coalesce("converged", "entered"), pl.col("at_least")
    if study.times.select((seen > 2 * earliest).mean() > 0.1).item():
        notes.append("The records are too far apart to time many frequencies; lower eval_every.")
    return notes


def _caveats(study: Study, table: pl.DataFrame) -> list[str]:
    peakless = study.selection.without_peaks
    return [
        "no peak" if row["design_id"] in peakless else in_words(row) for row in table.to_dicts()
    ]


def convergence_view(study: Study, options: Options) -> View:
    selection, table = study.selection, convergence.convergence_table(study)
    prices = [name for name in _PRICES if name in table]
    rows = [
        texts(selection, row, "frequency", "runs", "reached", "relapsed")
        | {"median_epochs": time_text(row["median_min"], row["median_epochs"], row["budget"])}
        | {"95% interval": time_interval_text(row["ci_low"], row["ci_high"], row["budget"])}
        | texts(selection, row, *prices, "train_loss", "test_loss", "failed")
        for row in table.to_dicts()
    ]
    notes = ["A time is known only to lie between two records.", *_timing_notes(study, table)]
    notes += [f"{name}: the same time in {_PRICES[name]}." for name in prices]
    made = View(convergence.for_files(table), rows, notes)
    return with_caveats(made, _caveats(study, table))


def times_view(study: Study, options: Options) -> View:
    selection, times = study.selection, study.times.rename({"budget": "last_epoch"})
    selection.need_peaks()
    figures = "at_least", "converged", "last_epoch", "relapsed", "out_of_reach", "aliased"
    times = times.select("design_id", "frequency", *SEEDS, *figures, "run_id")
    table = selection.designs.join(
        selection.frequencies.with_data_units(times), "design_id", maintain_order="left_right"
    ).select(pl.exclude("design_id"), "design_id")
    rows, caveats = [], []
    for row in table.to_dicts():
        is_lost, latest = row["out_of_reach"], row["converged"]
        earliest = math.inf if is_lost else row["at_least"]
        epochs = time_text(earliest, math.inf if latest is None else latest, row["last_epoch"])
        shown = texts(selection, row, "frequency", *_seed_columns(table))
        rows.append(shown | {"epochs to converge": epochs})
        censored = latest is None and not is_lost
        caveats.append(in_words(row | {"runs": 1, "censored": censored}))
    notes = ["A time is known only to lie between two records.", str(study.rule)]
    return with_caveats(View(table, rows, notes), caveats)


def _seed_columns(rows: pl.DataFrame) -> tuple[str, ...]:
    return SEEDS if rows["seed"].ne_missing(rows["phase_seed"]).any() else SEEDS[:1]


def scaling_view(study: Study, options: Options) -> View:
    axis = scaling.scaling_axis(study)
    table = scaling.scaling_table(study, axis)
    others = table.columns[: table.columns.index("frequency")]
    rows = [
        {key: setting_text(key, row[key]) for key in others}
        | {"frequency": exact(row["frequency"])}
        | {axis: f"{as_label(row['smallest'])} to {as_label(row['largest'])}"}
        | {"seeds": cell_text(row["seeds"])}
        | bounded_texts(row, "exponent")
        for row in table.to_dicts()
    ]
    notes = [
        f"exponent: the b in epochs ~ {axis}^b, as the median over seeds of a least-squares slope. "
        f"It presumes a power law; the time chart with --by {axis} shows whether there is one.",
        f"Only positive values of {axis} count, and only seeds that were run at all of them.",
        *_timing_notes(study, table),
        *(f"Warning: {each}." for each in study.selection.cautions),
    ]
    caveats = [in_words(row, "seeds") for row in table.to_dicts()]
    return with_caveats(View(table, rows, notes), caveats)


def bias_view(study: Study, options: Options) -> View:
    table, selection = bias.bias_table(study), study.selection
    rows = [
        texts(selection, row, "runs") | bounded_texts(row, "bias") | texts(selection, row, "failed")
        for row in table.to_dicts()
    ]
    meaning = "bias: the exponent a in time ~ frequency^a, from the lowest target to the highest."
    notes = [meaning, *_timing_notes(study, table)]
    if table["bias_min"].has_nulls():
        notes.append("A design needs finished runs with two target frequencies to have a bias.")
    return with_caveats(View(table, rows, notes), _caveats(study, table))


def comparison_view(study: Study, options: Options) -> View:
    table, selection = comparison.comparison_table(study, options.against), study.selection
    designs = selection.designs.rows_by_key("design_id", named=True, unique=True)

    def shown(row: Row) -> dict[str, str]:
        reference = designs.get(row["reference_id"], row)
        labels = texts(selection, reference)
        changed = (key for key in labels if reference[key] != row[key] and labels[key] != "-")
        return (
            texts(selection, row)
            | {"against": ", ".join(f"{key}={labels[key]}" for key in changed) or "-"}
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
    caveats = [(in_words(row, "pairs"), row["caveat_of"]) for row in table.to_dicts()]
    return with_caveats(made, [f"{words} ({side})" if words else "" for words, side in caveats])


def redundancy_view(study: Study, options: Options) -> View:
    table = predictors.redundancy_table(study)
    apart = table.columns[: table.columns.index("predictor")]

    def shown(row: Row) -> dict[str, str]:
        show = rounded_to_match(row["ci_low"], row["ci_high"])
        return (
            {key: setting_text(key, row[key]) for key in apart}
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


def scores_view(study: Study, options: Options) -> View:
    selection, table = study.selection, scores.scores_table(study.selection)
    figures = []
    if table["test_accuracy"].count():
        figures += ["test_accuracy", *scores.CLASS_BASELINES]
    numeric = [run.parts.data for run in selection.settings.values() if not run.parts.data.classes]
    if numeric:
        figures += ["test_rmse", "test_r2", *scores.BASELINES, "ratio"]

    def shown(row: Row, name: str) -> str:
        return estimate_text(row, name) if f"{name}_low" in row else cell_text(row[name])

    rows = [
        texts(selection, row, "runs", "tested")
        | {name: shown(row, name) for name in figures if table[name].count()}
        | texts(selection, row, "failed")
        for row in table.to_dicts()
    ]
    notes = [
        "Medians over seeds [95% interval, from six seeds], on the test points. "
        "The baselines see the same training points."
    ]
    if numeric:
        labels = " and ".join(sorted({data.column_names[-1] for data in numeric}))
        notes.append(
            f"Errors are in the units of {labels}. ratio: test_rmse over that of the best "
            "baseline in its row, so below 1 it beats those."
        )
    apart = selection.keys_of_the_test
    if len(table) > (table.n_unique(apart) if apart else 1):
        among = f" for each {' and '.join(apart)}" if apart else ""
        notes.append(f"Best first{among}. The best of many on the same test is a little flattered.")
    if any(run.dataset and run.record["phase_seed"] is None for run in selection.settings.values()):
        notes.append("Where all seeds share one test set, the intervals speak of that set alone.")
    return View(table, rows, notes)


def runs_view(study: Study, options: Options) -> View:
    selection = study.selection
    order = selection.designs.select("design_id")
    runs = order.join(selection.runs.sort(SEEDS), "design_id", maintain_order="left_right")
    seeds = _seed_columns(runs)
    figures = ("train_loss", "test_loss", "lightning_error", "seconds")
    rows = [
        {"run_id": row["run_id"]} | texts(selection, row, *seeds, *figures)
        for row in runs.select("run_id", *selection.keys, *SEEDS, *figures).to_dicts()
    ]
    caveats = [in_words(row) for row in runs.select(aliased=ALIASED).to_dicts()]
    return with_caveats(View(runs.select(selection.runs.columns), rows, []), caveats)
