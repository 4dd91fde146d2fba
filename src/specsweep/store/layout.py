"""File names, and the columns of the `runs` table."""

import re
from dataclasses import fields
from typing import Any

import numpy as np

from specsweep import values
from specsweep.data.datasets import Scaling, open_dataset
from specsweep.settings import Settings
from specsweep.settings.rules import components

STEM = re.compile(r"[0-9a-f]{16}(\.[0-9a-f]{8})?")
"""A run's id, and for a measurement the id of its options."""

TRAJECTORIES = ("spectra", "losses", "fits")
LIBRARIES = ("numpy", "numba", "pennylane", "pennylane_lightning", "pyarrow", "ray")

# A setting that can be a name or a list is text, so that all files share one schema.
_KINDS: dict[Any, type] = {int: int, int | None: int, float: float, bool: bool}
SETTING_COLUMNS: dict[str, Any] = {
    field.name: _KINDS.get(field.type, str) for field in fields(Settings)
}

RUN_COLUMNS: dict[str, Any] = {
    "run_id": str,
    "design_id": str,
    **SETTING_COLUMNS,
    "train_loss": float,
    "test_loss": float,
    "target_power": float,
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
    "x_offset": list,
    "x_scale": list,
    "y_offset": float,
    "y_scale": float,
    "first_moment": list,
    "second_moment": list,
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
    analysed, features = settings.target_frequencies, settings.n_features
    plain = Scaling(np.zeros(features), np.ones(features))
    scaling = open_dataset(settings.dataset).scaling if settings.dataset else plain
    return {
        **settings_row(settings),
        "settings": settings.to_json(),
        "lineage_id": lineage_id(settings),
        "subject_id": settings.subject_id,
        "target_frequencies": [float(components(k)[0]) for k in analysed],
        "target_frequency_vectors": values.as_text(analysed) if features > 1 else None,
        **{key: np.asarray(value).tolist() for key, value in scaling._asdict().items()},
    }


def lineage_id(settings: Settings) -> str:
    """Shared by runs that differ only in `epochs`, so that a longer can continue a shorter."""
    return values.digest(["lineage", settings.identity("epochs")])
