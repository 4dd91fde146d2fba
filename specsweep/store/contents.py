"""Finished runs and measurements as Arrow tables and Parquet files."""

import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa

from specsweep.data.made_up import MadeUp
from specsweep.data.scoring import scores_of
from specsweep.fixes import numerics_version
from specsweep.measurements.measuring import Measurement, frequency_columns
from specsweep.settings import Settings
from specsweep.store import layout, parquet
from specsweep.store.stays import band_stays
from specsweep.training.run_parts import Parts
from specsweep.training.state import Finished
from specsweep.version import FORMAT_VERSION, __version__

type Contents = dict[str, bytes]
"""Contents by path, to be written in order."""

_ARROW_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string(), bool: pa.bool_()}


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name.replace("_", "-")) for name in layout.LIBRARIES}
    found = {"specsweep": __version__, "python": platform.python_version(), **libraries}
    return {f"{name}_version": number for name, number in found.items()}


def _keyed(labels: Mapping[str, str], columns: Mapping[str, Any]) -> pa.Table:
    rows = len(next(iter(columns.values())))
    return pa.table({key: pa.repeat(text, rows) for key, text in labels.items()} | dict(columns))


def _fit_columns(run: Finished) -> dict[str, Any]:
    train, test = run.model.train, run.model.test
    x, splits = np.concatenate([train.x, test.x]), np.repeat([0, 1], [len(train.y), len(test.y)])
    if x.shape[1] == 1:
        second, vectors = pa.nulls(len(x), pa.float64()), pa.nulls(len(x))
    else:
        second, vectors = x[:, 1], pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])
    return {
        "x": x[:, 0],
        "x_2": second,
        "x_vector": vectors.cast(pa.list_(pa.float64())),
        "model": np.concatenate([run.train_outputs, run.test_outputs]),
        "target": np.concatenate([train.y, test.y]),
        "split": pa.array(["train", "test"]).take(splits),
    }


def trajectory_tables(run_id: str, run: Finished) -> dict[str, pa.Table]:
    history, target = run.end.history, run.model.target_spectrum
    records, price = len(history.epochs), run.model.shots_per_epoch
    tables: dict[str, dict[str, Any]] = {
        "spectra": {
            "epoch": np.repeat(history.epochs, len(target)),
            **frequency_columns(run.model.parts.tracking.vectors, records),
            "model_re": history.spectra.real.ravel(),
            "model_im": history.spectra.imag.ravel(),
            "target_re": np.tile(target.real, records),
            "target_im": np.tile(target.imag, records),
        },
        "losses": {
            "epoch": history.epochs,
            "train_loss": history.train_loss,
            "test_loss": pa.array(history.test_loss, mask=np.isnan(history.test_loss)),
            "shots_used": pa.array(history.epochs * (price or np.nan), from_pandas=True),
        },
        "fits": _fit_columns(run),
    }
    return {name: _keyed({"run_id": run_id}, columns) for name, columns in tables.items()}


def circuit_counts(parts: Parts) -> dict[str, int]:
    n_parameters = parts.model.n_drawn + len(parts.model.other_parameters)
    return {"n_parameters": n_parameters, "two_qubit_gates": parts.model.n_two_qubit_gates}


def run_row(settings: Settings, run: Finished) -> dict[str, Any]:
    model, parts, (state, history, seconds, _) = run.model, run.model.parts, run.end
    n_scales = len(parts.circuit.initial_scales) if parts.is_circuit else 0
    scales = state.parameters[model.n_angles :][:n_scales]
    labels = model.test.y if model.test_objective else model.train.y
    amplitudes = phases = None
    if isinstance(parts.data, MadeUp):
        amplitudes, phases = parts.data.amplitudes_and_phases(parts.seeds.phase_seed)
    return {
        **layout.planned_row(settings),
        "format_version": FORMAT_VERSION,
        "numerics_version": numerics_version(),
        "engine_used": run.engine_used,
        "lightning_error": run.lightning_error,
        "train_loss": float(history.train_loss[-1]),
        "test_loss": float(history.test_loss[-1]) if model.test_objective else None,
        **scores_of(run.test_outputs, model.test.y, parts.data.scale.y_scale, parts.data.classes),
        **circuit_counts(parts),
        "target_power": float(np.mean(parts.loss.at_points(np.zeros_like(labels), labels))),
        "shots_per_epoch": model.shots_per_epoch,
        "seconds": seconds,
        "target_amplitudes": amplitudes,
        "target_phases": phases,
        "initial_parameters": run.initial_parameters,
        "final_parameters": state.parameters,
        "band_stays": band_stays(history, model.target_spectrum, parts.tracking),
        "learnt_scales": scales if len(scales) else None,
        **layout.state_cells(state.optimiser, len(state.parameters)),
        **_versions(),
    }


def runs_table(row: dict[str, Any]) -> pa.Table:
    schema = pa.schema(
        (name, _ARROW_TYPES.get(kind, pa.list_(pa.float64())))
        for name, kind in layout.RUN_COLUMNS.items()
    )
    return pa.Table.from_pylist([row], schema)


def run_files(settings: Settings, run: Finished) -> Contents:
    return files_of(run_row(settings, run), trajectory_tables(settings.run_id, run))


def files_of(row: dict[str, Any], trajectories: Mapping[str, pa.Table]) -> Contents:
    """The `runs` file comes last, since it is what marks a run done."""
    files, sizes = {}, {}
    for name, table in trajectories.items():
        path = layout.table_file(name, row["run_id"])
        files[path] = parquet.encode(path, table, numerics_version())
        sizes[f"{name}_bytes"] = len(files[path])
    path = layout.table_file("runs", row["run_id"])
    return files | {path: parquet.encode(path, runs_table(row | sizes), numerics_version())}


def measurement_files(
    measurement: Measurement, run: Settings, columns: Mapping[str, Any]
) -> Contents:
    path = layout.table_file(measurement.table, measurement.stem(run))
    table = _keyed(measurement.labels(run), columns)
    return {path: parquet.encode(path, table, numerics_version(), measurement.about(run))}


def refiled(measurement: Measurement, run: Settings, content: bytes) -> Contents:
    """A measurement that holds for this run too, under this run's ids."""
    table = parquet.decode(content).drop_columns(list(measurement.labels(run)))
    return measurement_files(measurement, run, {name: table[name] for name in table.column_names})
