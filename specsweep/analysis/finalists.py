"""The finalists of a search on the job's seeds and test points, beside the classical baselines."""

import math
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from specsweep.analysis.intervals import FEWEST_SEEDS, Estimate, median
from specsweep.analysis.rule import Rule
from specsweep.analysis.scores import baseline_outputs, stored_fit
from specsweep.analysis.selection import Selection, select
from specsweep.analysis.study import run_times
from specsweep.arrays import Floats
from specsweep.errors import InputError
from specsweep.store.records import SearchRecord

FIGURES = {"loss": "test_rmse", "accuracy": "test_accuracy", "convergence": "epochs"}
SCORES = {
    "loss": "validation RMSE",
    "accuracy": "validation error rate",
    "convergence": "epochs to learn every target",
}
TOO_FEW = "too few seeds"
_RESAMPLES = 1000


class Standings(NamedTuple):
    table: pl.DataFrame
    selection: Selection
    record: SearchRecord


def _errors(
    selection: Selection, run_id: str, objective: str, *, with_baselines: bool
) -> dict[str, Floats]:
    """At each test point: the squared error in the data's units, or whether the class is right."""
    row = selection.runs.filter(run_id=run_id).row(0, named=True)
    settings = selection.results.settings(run_id, row["settings"])
    train, test, own = stored_fit(selection, run_id)
    classes = settings.parts.data.classes if objective == "accuracy" else None
    outputs = {"": own}
    if with_baselines:
        finalists = [selection.settings[each] for each in sorted(selection.settings)]
        outputs |= baseline_outputs(finalists, train, test.x, classes)
    if classes:
        return {
            k: 1.0 * (classes.is_second(v) == classes.is_second(test.y)) for k, v in outputs.items()
        }
    return {name: (row["y_scale"] * (each - test.y)) ** 2 for name, each in outputs.items()}


def _by_seed_and_point(
    selection: Selection, record: SearchRecord, rule: Rule
) -> dict[int | str, Floats]:
    """For each finalist by its place, and each baseline by its name."""
    found: dict[int | str, list[Any]] = {}
    for place, run_ids in enumerate(record.finalists):
        for run_id in run_ids if set(run_ids) <= set(selection.run_ids) else ():
            if record.objective == "convergence":
                own = run_times(selection, rule).filter(run_id=run_id)
                learnt = own.select(pl.when(~pl.col("aliased").fill_null(False)).then("converged"))
                errors = {"": np.array([learnt.to_series().cast(float).fill_null(math.inf).max()])}
            else:
                errors = _errors(selection, run_id, record.objective, with_baselines=place == 0)
            for name, row in errors.items():
                found.setdefault(name or place, []).append(row)
    return {key: np.array(rows) for key, rows in found.items()}


def _estimates(own: Floats, winner: Floats, objective: str, *, over_rows: bool) -> list[Estimate]:
    """Of the median over seeds, and of its difference from the winner's, seed by seed."""

    def by_seed(rows: Any) -> Floats:
        mine, theirs = (each[:, rows].mean(axis=1) for each in (own, winner))
        if objective == "loss":
            mine, theirs = np.sqrt(mine), np.sqrt(theirs)
        with np.errstate(invalid="ignore"):  # two times that both never came are taken as equal
            mine, theirs = np.broadcast_arrays(mine, theirs)
            return np.array([mine, np.where(mine == theirs, 0, mine - theirs)])

    values = by_seed(slice(None))
    count, n_rows, generator = values.shape[1], own.shape[1], np.random.default_rng(0)
    if not over_rows or count < FEWEST_SEEDS:
        return [median(each, np.tile(np.arange(count)[:, None], 2)) for each in values]
    again = [
        np.median(
            by_seed(generator.integers(n_rows, size=n_rows))[
                :, generator.integers(count, size=count)
            ],
            1,
        )
        for _ in range(_RESAMPLES)
    ]
    ends = np.quantile(again, [0.025, 0.975], axis=0)
    return [Estimate(*each) for each in zip(np.median(values, axis=1), *ends, strict=True)]


def _verdict(gap: Estimate, objective: str) -> str:
    _, low, high = gap
    if math.isnan(low):
        return TOO_FEW
    if not (low > 0 or high < 0):
        return "cannot be told apart"
    return "better" if (low > 0) == (objective == "accuracy") else "worse"


def standings(everything: Selection, rule: Rule) -> Standings:
    """In the order of the search's own scores, which the test cannot change."""
    results = everything.results
    record = results.search_record
    run_ids = [run_id for runs in record.finalists for run_id in runs]
    if lacking := sum(run_id not in results.inventory.finished for run_id in record.finalists[0]):
        raise InputError(
            f"{lacking} runs of the search's winner failed or are missing; `specsweep status` "
            "says why, and the search with --retry-failed tries again"
        )
    selection = select(results, where={"run_id": run_ids})
    errors, name = _by_seed_and_point(selection, record, rule), FIGURES[record.objective]
    over_rows = bool(selection.runs["dataset"].count()) and record.objective != "convergence"
    rows = []
    for key in dict.fromkeys([*range(len(record.finalists)), *errors]):
        row: dict[str, Any] = {"rank": None, "design": f"baseline: {key}"}
        if isinstance(key, int):
            tried = record.tried[key]
            row = {"rank": key + 1, "design": tried["design"], "validation": tried["score"]}
            row |= {count: tried[count] for count in ("two_qubit_gates", "n_parameters")}
            row["run_id"] = record.finalists[key][0]
            if record.objective == "accuracy":
                row["validation"] = 1 - tried["score"]
            elif record.objective == "convergence" and tried["score"] > selection.runs["epochs"][0]:
                row["validation"] = math.inf
        if key not in errors:
            rows.append(row | {"against_winner": "failed on some seed"})
            continue
        figure, gap = _estimates(errors[key], errors[0], record.objective, over_rows=over_rows)
        for column, estimate in ((name, figure), ("minus_winner", gap)):
            ends = column, f"{column}_low", f"{column}_high"
            row |= zip(ends, map(float, estimate), strict=True)
        rows.append(row | {"against_winner": _verdict(gap, record.objective) if key else None})
    return Standings(pl.DataFrame(rows).fill_nan(None), selection, record)
