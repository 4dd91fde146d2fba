"""One finished run, fresh from training or read from a folder."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from specsweep.arrays import Floats
from specsweep.data.files import as_numbers
from specsweep.errors import InputError
from specsweep.settings import Settings
from specsweep.store import layout, parquet
from specsweep.store.folder import Folder
from specsweep.store.records import stored_settings
from specsweep.store.scanning import damage_error
from specsweep.store.seals import BrokenSeal
from specsweep.training.model import Model
from specsweep.training.state import Checkpoint, History, State

_FARTHEST_SPANS = 100


def _read(folder: Folder, table: str, run_id: str) -> pl.DataFrame:
    path = layout.table_file(table, run_id)
    try:
        content = folder.read(path)
        parquet.checked(path, content)
    except (BrokenSeal, FileNotFoundError):
        raise damage_error(folder, [path]) from None
    return pl.read_parquet(content)


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """`row` is the run's row of the `runs` table; the frames are its rows of the other tables."""

    settings: Settings
    row: dict[str, Any]
    spectra: pl.DataFrame
    losses: pl.DataFrame
    fits: pl.DataFrame

    @classmethod
    def read(cls, folder: Folder, run_id: str) -> "Run":
        runs, *others = (_read(folder, table, run_id) for table in ("runs", *layout.TRAJECTORIES))
        settings = stored_settings(folder, runs["settings"][0])
        # A file from an earlier release lacks the columns that have come since.
        row = dict.fromkeys(layout.RUN_COLUMNS) | layout.settings_row(settings)
        return cls(settings, row | runs.row(0, named=True), *others)

    @staticmethod
    def read_parameters(folder: Folder, run_id: str) -> Floats:
        return np.array(_read(folder, "runs", run_id)["final_parameters"].to_list()[0])

    @property
    def run_id(self) -> str:
        return str(self.row["run_id"])

    @property
    def initial_parameters(self) -> Floats:
        return np.array(self.row["initial_parameters"])

    @property
    def final_parameters(self) -> Floats:
        return np.array(self.row["final_parameters"])

    @property
    def train_loss(self) -> float:
        return float(self.row["train_loss"])

    @property
    def test_loss(self) -> float | None:
        loss: float | None = self.row["test_loss"]
        return loss

    @property
    def lightning_error(self) -> float | None:
        error: float | None = self.row["lightning_error"]
        return error

    @cached_property
    def _model(self) -> Model:
        return Model.exact(self.settings)

    def predict(self, x: ArrayLike, *, data_units: bool = False) -> Floats:
        """The trained model at any points; with several features, those are the last axis.

        x and the result are scaled as in `fits`, unless `data_units` asks for a data set's own.
        x may then hold dates, if the data set did.
        """
        points, features = as_numbers(x), self.settings.n_features
        if features > 1 and points.shape[-1:] != (features,):
            raise InputError(
                f"x needs a last axis of {features} features, got shape {points.shape}"
            )
        shape, points = points.shape[: points.ndim - (features > 1)], points.reshape(-1, features)
        scaling = self._model.data.scaling
        if data_units:
            points = (points - scaling.x_offset) / scaling.x_scale
        distance = np.abs(points - 0.5).max(initial=0) if self.settings.dataset else 0
        if data_units and distance > _FARTHEST_SPANS:
            raise InputError(
                f"x lies over {_FARTHEST_SPANS} times the data's span away from it; check its units"
            )
        if not data_units and distance > 2:
            raise InputError("x is far outside the scaled range [0, 1); pass data_units=True")
        outputs = self._model.simulator.outputs(self.final_parameters, points)
        return (scaling.y_offset + scaling.y_scale * outputs if data_units else outputs).reshape(
            shape
        )

    def to_pennylane(self, device: Any = "default.qubit", **options: Any) -> tuple[Any, Any]:
        """A QNode of (weights, x), and the trained weights, flat and ready to differentiate."""
        from specsweep.circuits.to_pennylane import qnode, trainable  # PennyLane is slow to import

        made = qnode(self._model.circuit, self.settings.trainable_output, device, options)
        return made, trainable(self.final_parameters)

    def checkpoint(self) -> Checkpoint:
        """The end of this run, for a longer one to continue."""
        moments = (np.array(self.row[key]) for key in ("first_moment", "second_moment"))
        state = State(self.row["epochs"], self.final_parameters, *moments)
        spectra = self.spectra.select("model_re", "model_im").to_numpy(order="c").view(complex)
        history = History(
            self.losses["epoch"].to_numpy(),
            spectra.reshape(len(self.losses), -1),
            self.losses["train_loss"].to_numpy(),
            self.losses["test_loss"].to_numpy(),
        )
        return Checkpoint(state, history, self.row["seconds"])

    def __repr__(self) -> str:
        return f"<Run {self.run_id}: {self.settings!r}, train_loss={self.train_loss:.3g}>"
