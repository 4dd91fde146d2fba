"""File names, and the columns of the `runs` table."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from specsweep import values
from specsweep.data.frequencies import components
from specsweep.settings import SETTINGS, Settings
from specsweep.training.optimisers.stepping import OptimiserState

STEM = re.compile(r"[0-9a-f]{16}(\.[0-9a-f]{8})?")
"""A run's id, and for a measurement the id of its options."""

TRAJECTORIES = ("spectra", "losses", "fits")
ADDED_COLUMNS = {"losses": ("shots_used",)}
"""Floats that format 1 lacks, and that are null for its runs."""
LIBRARIES = ("numpy", "numba", "pennylane", "pennylane_lightning", "pyarrow", "ray")

# A setting that can be a name or a list is text, so that all files share one schema.
_KINDS: dict[Any, type] = {int: int, int | None: int, float: float, bool: bool}
SETTING_COLUMNS: dict[str, Any] = {key: _KINDS.get(s.kind, str) for key, s in SETTINGS.items()}

MOMENTS = ("first_moment", "second_moment")
"""These arrays of an optimiser's state have columns of their own."""

RUN_COLUMNS: dict[str, Any] = {
    "run_id": str,
    "design_id": str,
    **SETTING_COLUMNS,
    "train_loss": float,
    "test_loss": float,
    "test_rmse": float,
    "test_r2": float,
    "test_accuracy": float,
    "target_power": float,
    "n_parameters": int,
    "two_qubit_gates": int,
    "shots_per_epoch": float,
    "seconds": float,
    "engine_used": str,
    "lightning_error": float,
    "target_frequencies": list,
    "target_frequency_vectors": str,
    "target_amplitudes": list,
    "target_phases": list,
    "initial_parameters": list,
    "final_parameters": list,
    "learnt_scales": list,
    "band_stays": list,
    "x_offset": list,
    "x_scale": list,
    "y_offset": float,
    "y_scale": float,
    **dict.fromkeys(MOMENTS, list),
    "optimizer_state": str,
    "settings": str,
    "lineage_id": str,
    "subject_id": str,
    "format_version": int,
    "numerics_version": int,
    **{f"{table}_bytes": int for table in TRAJECTORIES},
    **{f"{name}_version": str for name in ("specsweep", "python", *LIBRARIES)},
}


def table_file(table: str, stem: str) -> str:
    return f"{table}/{stem}.parquet"


def attachment_file(digest: str) -> str:
    return f"inputs/{digest}"


def stem_of(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".parquet")


def run_id_of(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def cell(key: str, value: Any) -> Any:
    """A setting's value as its column holds it."""
    return values.as_text(value) if value is not None and SETTING_COLUMNS[key] is str else value


def settings_row(settings: Settings) -> dict[str, Any]:
    cells = {key: cell(key, value) for key, value in settings.record.items()}
    return {"run_id": settings.run_id, "design_id": settings.design_id, **cells}


def planned_row(settings: Settings) -> dict[str, Any]:
    """The columns of `runs` that are known before training."""
    analysed, data = settings.parts.tracking.targets, settings.parts.data
    return {
        **settings_row(settings),
        "settings": settings.to_json(),
        "lineage_id": settings.lineage_id,
        "subject_id": settings.subject_id,
        "target_frequencies": [float(components(k)[0]) for k in analysed],
        "target_frequency_vectors": values.as_text(analysed) if data.n_features > 1 else None,
        **{key: np.asarray(value).tolist() for key, value in data.scale._asdict().items()},
    }


def state_cells(state: OptimiserState, n_parameters: int) -> dict[str, Any]:
    moments = {
        name: array
        for name, array in state.items()
        if name in MOMENTS and array.shape == (n_parameters,) and array.dtype.kind == "f"
    }
    others = {name: array.tolist() for name, array in state.items() if name not in moments}
    return (
        dict.fromkeys(MOMENTS)
        | moments
        | {"optimizer_state": json.dumps(others) if others else None}
    )


def state_in(row: Mapping[str, Any]) -> OptimiserState:
    lists = {name: row[name] for name in MOMENTS if row[name] is not None}
    lists |= json.loads(row["optimizer_state"] or "{}")
    return {name: np.array(numbers) for name, numbers in lists.items()}
