"""One finished run, fresh from training or read from a folder."""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from specsweep.arrays import Floats
from specsweep.settings import Settings
from specsweep.store import layout
from specsweep.store.folder import Folder
from specsweep.store.scanning import damage_error
from specsweep.training.state import Checkpoint, History, State


def _read(folder: Folder, table: str, run_id: str) -> pl.DataFrame:
    path = layout.table_file(table, run_id)
    try:
        return pl.read_parquet(io.BytesIO(folder.read(path)))
    except pl.exceptions.PolarsError:
        raise damage_error(folder, [path]) from None


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """`row` is the run's row of the `runs` table; the frames are its rows of the other tables."""

    row: dict[str, Any]
    spectra: pl.DataFrame
    losses: pl.DataFrame
    fits: pl.DataFrame

    @classmethod
    def read(cls, folder: Folder, run_id: str) -> "Run":
        runs, *others = (_read(folder, table, run_id) for table in ("runs", *layout.TRAJECTORIES))
        return cls(runs.row(0, named=True), *others)

    @staticmethod
    def read_parameters(folder: Folder, run_id: str) -> Floats:
        return np.array(_read(folder, "runs", run_id)["final_parameters"].to_list()[0])

    @cached_property
    def settings(self) -> Settings:
        return Settings.from_json(self.row["settings"])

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
    def test_loss(self) -> float:
        return float(self.row["test_loss"])

    @property
    def lightning_error(self) -> float | None:
        error: float | None = self.row["lightning_error"]
        return error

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
