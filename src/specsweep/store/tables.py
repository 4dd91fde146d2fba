"""Finished runs and measurements as Arrow tables and Parquet files."""

import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from specsweep.arrays import Floats
from specsweep.fixes import numerics_version
from specsweep.measurements import MEASUREMENTS, Request, frequency_columns
from specsweep.settings import Settings
from specsweep.store import layout, parquet
from specsweep.training.state import Finished
from specsweep.version import FORMAT_VERSION, __version__

Files: TypeAlias = dict[str, bytes]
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


def _nullable(numbers: Floats) -> pa.Array:
    return pa.array(numbers, mask=np.isnan(numbers))


def trajectory_tables(run: Finished) -> dict[str, pa.Table]:
    data, history = run.model.data, run.end.history
    records, target = len(history.epochs), data.spectrum(data.train.y)
    x = np.concatenate([data.train.x, data.test.x])
    single = x.shape[1] == 1
    vectors = (
        pa.nulls(len(x)) if single else pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])
    )
    tables: dict[str, dict[str, Any]] = {
        "spectra": {
            "epoch": np.repeat(history.epochs, len(data.tracked)),
            **frequency_columns(data.tracked, records),
            "model_re": history.spectra.real.ravel(),
            "model_im": history.spectra.imag.ravel(),
            "target_re": np.tile(target.real, records),
            "target_im": np.tile(target.imag, records),
        },
        "losses": {
            "epoch": history.epochs,
            "train_loss": history.train_loss,
            "test_loss": _nullable(history.test_loss),
        },
        "fits": {
            "x": x[:, 0],
            "x_2": np.ma.array(x[:, 1 - single], mask=single),
            "x_vector": vectors.cast(pa.list_(pa.float64())),
            "model": np.concatenate([run.train_outputs, run.test_outputs]),
            "target": np.concatenate([data.train.y, data.test.y]),
            "split": pa.array(["train", "test"]).take(
                np.repeat([0, 1], [len(data.train.y), len(data.test.y)])
            ),
        },
    }
    labels = {"run_id": run.model.settings.run_id}
    return {name: _keyed(labels, columns) for name, columns in tables.items()}


def run_row(run: Finished) -> dict[str, Any]:
    model, (state, history, seconds) = run.model, run.end
    settings, data, target = model.settings, model.data, model.data.target
    scales = state.parameters[model.n_angles : model.circuit.n_parameters]
    return {
        **layout.planned_row(settings),
        "format_version": FORMAT_VERSION,
        "numerics_version": numerics_version(),
        "engine_used": model.engine,
        "lightning_error": run.lightning_error,
        "train_loss": float(history.train_loss[-1]),
        "test_loss": float(history.test_loss[-1]) if model.test_rule else None,
        "target_power": float(np.mean((data.test if model.test_rule else data.train).y ** 2)),
        "seconds": seconds,
        "target_amplitudes": target.amplitudes if target else None,
        "target_phases": target.phases if target else None,
        "initial_parameters": model.initial_parameters(),
        "final_parameters": state.parameters,
        "learnt_scales": scales if len(scales) else None,
        "first_moment": state.first,
        "second_moment": state.second,
        **_versions(),
    }


def runs_table(row: dict[str, Any]) -> pa.Table:
    schema = pa.schema(
        (name, _ARROW_TYPES.get(kind, pa.list_(pa.float64())))
        for name, kind in layout.RUN_COLUMNS.items()
    )
    return pa.Table.from_pylist([row], schema)


def run_files(run: Finished) -> Files:
    """The `runs` file comes last, since it is what marks a run done."""
    run_id, row, files = run.model.settings.run_id, run_row(run), {}
    for name, table in trajectory_tables(run).items():
        path = layout.table_file(name, run_id)
        files[path] = parquet.encode(path, table, numerics_version())
        row[f"{name}_bytes"] = len(files[path])
    path = layout.table_file("runs", run_id)
    return files | {path: parquet.encode(path, runs_table(row), numerics_version())}


def measurement_files(request: Request, run: Settings, columns: Mapping[str, Any]) -> Files:
    ids = ("design_id", "subject_id") if MEASUREMENTS[request.name] == "design" else ("run_id",)
    table = _keyed({key: getattr(run, key) for key in ids} | {"options": request.options}, columns)
    path = layout.table_file(request.name, request.stem(run))
    return {path: parquet.encode(path, table, numerics_version(), request.about(run))}


def refiled(request: Request, run: Settings, content: bytes) -> Files:
    """A measurement that holds for this run too, under this run's ids."""
    table = parquet.decode(content)
    names = table.column_names[table.column_names.index("options") + 1 :]
    return measurement_files(request, run, {name: table[name] for name in names})
