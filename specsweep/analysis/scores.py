"""How well each design predicts its test points, beside the simplest models on the same splits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from specsweep.analysis.selection import Selection
from specsweep.analysis.summaries import medians
from specsweep.arrays import Floats
from specsweep.circuits.models import CircuitModel
from specsweep.classical.fourier_series import FourierSeries
from specsweep.classical.ridge import ridge_fit
from specsweep.data import scoring
from specsweep.data.points import Classes, Sample
from specsweep.errors import InputError
from specsweep.settings import SEEDS, Settings, keys_of
from specsweep.store.contents import circuit_counts

BASELINES = ("mean_rmse", "linear_rmse", "last_value_rmse", "ridge_rmse")
CLASS_BASELINES = ("majority_accuracy", "logistic_accuracy", "ridge_accuracy")
_FIGURES = ("test_rmse", "test_r2", "test_accuracy")


def stored_fit(selection: Selection, run_id: str) -> tuple[Sample, Sample, Any]:
    """The run's training points, its test points, and its outputs at those."""
    fits = selection.results.collect("fits", lambda rows: rows, [run_id])
    train, test = (fits.filter(split=split) for split in ("train", "test"))

    def sample(rows: pl.DataFrame) -> Sample:
        x = rows["x_vector"].explode() if fits["x_vector"].count() else rows["x"]
        return Sample(x.to_numpy().reshape(len(rows), -1), rows["target"].to_numpy())

    return sample(train), sample(test), test["model"].to_numpy()


def _surrogate_of(run: Settings) -> CircuitModel | None:
    """The circuit whose spectrum the run's ridge fit has."""
    model = run.parts.model
    if isinstance(model, FourierSeries):
        return model.beside
    return model.with_layout(0) if isinstance(model, CircuitModel) else None


def baseline_outputs(
    runs: Sequence[Settings], train: Sample, x: Floats, classes: Classes | None
) -> dict[str, Any]:
    """What each classical fit to the training points gives at x, as classes or as numbers."""
    found = scoring.class_baselines(train, x, classes) if classes else scoring.baselines(train, x)
    fit = ridge_fit([each for each in map(_surrogate_of, runs) if each], train, x)
    return found if fit is None else found | {"ridge": fit}


def _baselines(
    run: Settings, train: Sample, test: Sample, y_scale: float, classes: Classes | None
) -> dict[str, Any]:
    found: dict[str, Any] = dict.fromkeys([*BASELINES, *CLASS_BASELINES])
    numbers = baseline_outputs([run], train, test.x, None)
    for name, predicted in numbers.items():
        found[f"{name}_rmse"] = scoring.rmse(predicted, test.y, y_scale)
    if classes:
        ridge = {name: numbers[name] for name in numbers.keys() & {"ridge"}}
        for name, predicted in (scoring.class_baselines(train, test.x, classes) | ridge).items():
            found[f"{name}_accuracy"] = scoring.accuracy(predicted, test.y, classes)
    return found


def run_scores(selection: Selection) -> pl.DataFrame:
    """For each run with test points. `ratio` is its RMSE over that of its split's best baseline."""
    data_ids = {
        design_id: str([run.record[key] for key in keys_of("data")])
        for design_id, run in selection.settings.items()
    }
    surrogates = {design_id: _surrogate_of(run) for design_id, run in selection.settings.items()}
    by_split: dict[tuple[Any, ...], dict[str, Any]] = {}
    rows, columns = [], ("run_id", "design_id", *SEEDS, "y_scale", "numerics_version", *_FIGURES)
    tested = selection.runs.drop_nulls("test_loss").sort("design_id", *SEEDS)
    for row in tested.select(columns).iter_rows(named=True):
        circuit = surrogates[row["design_id"]]
        split = data_ids[row["design_id"]], row["phase_seed"], row["numerics_version"], circuit
        if split not in by_split or row["test_rmse"] is None:  # 0.1.0 stored no scores
            train, test, outputs = stored_fit(selection, row["run_id"])
            run = selection.settings[row["design_id"]]
            classes = run.parts.data.classes
            if classes:  # at the values that this run's labels had
                labels = np.append(train.y, test.y)
                classes = classes._replace(low=labels.min(), high=labels.max())
            row |= scoring.scores_of(outputs, test.y, row["y_scale"], classes)
            by_split[split] = _baselines(run, train, test, row["y_scale"], classes)
        rows.append(row | by_split[split])
    if not rows:
        raise InputError("these runs hold no rows out, so they have no scores; set test_share")
    scored = pl.DataFrame(
        rows,
        infer_schema_length=None,
        schema_overrides=dict.fromkeys([*_FIGURES, *BASELINES, *CLASS_BASELINES], pl.Float64),
    )
    best = pl.min_horizontal(BASELINES)
    ratio = pl.col("test_rmse") / pl.when(best > 1e-9 * pl.col("mean_rmse")).then(best).otherwise(0)
    return scored.with_columns(pl.col(SEEDS).cast(pl.Int64), ratio=ratio)


def scores_table(selection: Selection) -> pl.DataFrame:
    """Best first among the designs that share their test: other errors are not comparable."""
    runs, key = selection.remembered("scores", lambda: run_scores(selection)), ["design_id"]
    table = runs.group_by(key, maintain_order=True).agg(runs=pl.len().cast(pl.Int64))
    for name in (*_FIGURES, "ratio"):
        estimates = medians(runs, key, pl.col(name), [name, f"{name}_low", f"{name}_high"])
        table = table.hstack(estimates.drop(key))
    about = [
        {"design_id": design_id, "tested": run.parts.data.tested} | circuit_counts(run.parts)
        for design_id, run in selection.settings.items()
    ]
    table = table.join(runs.group_by(key).agg(pl.median(*BASELINES, *CLASS_BASELINES)), key)
    table = selection.labelled(table.join(pl.DataFrame(about, infer_schema_length=None), key))
    apart = selection.keys_of_the_test
    test = pl.col("place").min().over(apart) if apart else pl.lit(0)
    ordered = table.with_row_index("place").with_columns(test=test)
    order = "test", -pl.col("test_accuracy"), "test_rmse"
    return ordered.sort(order, nulls_last=True, maintain_order=True).drop("place", "test")
