"""One finished run, fresh from training or read from a folder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from specsweep.arrays import Floats
from specsweep.data.datasets import Dataset
from specsweep.errors import InputError, chosen_from
from specsweep.notebooks import as_html
from specsweep.settings import Settings
from specsweep.store import layout, parquet
from specsweep.store.contents import Contents
from specsweep.store.folder import Folder
from specsweep.store.inventory import Inventory
from specsweep.store.records import stored_settings
from specsweep.store.scanning import damage_error
from specsweep.store.seals import BrokenSeal
from specsweep.training.model import Model
from specsweep.training.state import Checkpoint, History, State
from specsweep.values import as_text

RUN_TABLES = ("runs", *layout.TRAJECTORIES)
_FARTHEST_SPANS = 100


def read_files(folder: Folder, run_id: str, tables: Sequence[str] = RUN_TABLES) -> Contents:
    files = {}
    for path in (layout.table_file(table, run_id) for table in tables):
        try:
            files[path] = folder.read(path)
            parquet.checked(path, files[path])
        except BrokenSeal, FileNotFoundError:
            raise damage_error(folder, [path]) from None
    return files


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """One trained model with its records, from `train` or from `Results.run`.

    `settings` says what was trained. `spectra`, `losses` and `fits` are its rows of those tables,
    as Polars frames, and `row` is its row of `runs`, as a dict.

    Example:
        print(run.train_loss, run.final_parameters.shape, run.losses)
    """

    settings: Settings
    row: dict[str, Any]
    spectra: pl.DataFrame
    losses: pl.DataFrame
    fits: pl.DataFrame
    origin: Inventory | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, settings: Settings, files: Contents) -> Run:
        paths = (layout.table_file(table, settings.run_id) for table in RUN_TABLES)
        runs, *others = (pl.read_parquet(files[path]) for path in paths)
        # A file from an earlier release lacks the columns that have come since.
        row = dict.fromkeys(layout.RUN_COLUMNS) | layout.settings_row(settings)
        return cls(settings, row | runs.row(0, named=True), *others)

    @classmethod
    def read(cls, folder: Folder, run_id: str) -> Run:
        files = read_files(folder, run_id)
        row = pl.read_parquet(files[layout.table_file("runs", run_id)])
        return cls.of(stored_settings(folder, run_id, row["settings"].item()), files)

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
    def weights(self) -> Any:
        """The trained weights as your own circuit takes them: one array, or a dict by name."""
        return self.settings.parts.model.weights(self.final_parameters)

    @property
    def classes(self) -> tuple[Any, Any] | None:
        """The two labels, if there are just two."""
        classes = self.settings.parts.data.classes
        return classes.names if classes else None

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
        return Model(self.settings.parts.exact())

    def _as_points(self, x: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        """One row a point, and the shape that they came in."""
        from specsweep.data.reading.queries import query_points  # few commands need its libraries

        data = self.settings.parts.data
        names = data.column_names[:-1] if self.settings.dataset else None
        return query_points(x, names, data.date_patterns[:-1])

    def _scaled(self, points: Floats, *, data_units: bool) -> Floats:
        data = self.settings.parts.data
        if data_units:
            points = (points - data.scale.x_offset) / data.scale.x_scale
        if isinstance(data, Dataset) and data.scaling == "range":
            farthest_test = np.abs(data.rows.held_out.x - 0.5).max(initial=0)
            distance = np.abs(points - 0.5).max(initial=0) - farthest_test
            if data_units and distance > _FARTHEST_SPANS:
                message = f"x lies over {_FARTHEST_SPANS} times the data's span away from it"
                raise InputError(f"{message}; check its units")
            if not data_units and distance > 2:
                raise InputError("x is far outside the scaled range [0, 1); pass data_units=True")
        return points

    def predict(
        self, x: ArrayLike, *, data_units: bool | None = None, give: str | None = None
    ) -> Any:
        """The trained model at any points.

        Args:
            x: The points. Several features go along the last axis, and a frame's columns are taken
                by name.
            data_units: Whether x and the result are in a data set's own units, and not scaled as
                in `fits`. x may then hold dates, if the data set did.
            give: For two classes, "class", "probability" (of the second of `classes`) or "output".
                The first two take x in the data's units by default. Labels that are words give
                their class in the data's units without being asked.

        Example:
            print(run.predict([0.1, 0.25]))
        """
        if data_units is None:
            data_units = give in ("class", "probability")
        (points, shape), model, parts = self._as_points(x), self._model, self.settings.parts
        inputs = model.inputs(self._scaled(points, data_units=data_units))
        outputs = model.simulator.outputs(self.final_parameters, inputs).reshape(shape)
        classes = parts.data.classes
        are_words = classes is not None and not isinstance(classes.names[0], float)
        usual = "class" if data_units and are_words else "output"
        give = chosen_from(("output", "class", "probability"), give or usual, "give")
        if give == "output":
            return self.row["y_offset"] + self.row["y_scale"] * outputs if data_units else outputs
        if classes is None:
            raise InputError(f"give={give} needs a data set whose labels have two values")
        if give == "probability":
            return classes.probability(outputs)
        return np.array(classes.names)[classes.is_second(outputs).astype(int)]

    def jacobian(self, x: ArrayLike | None = None, parameters: ArrayLike | None = None) -> Floats:
        """∂f/∂θ with the parameters along the last axis, and x scaled as in `fits`.

        It is taken at the training points and the final parameters unless others are given.

        Example:
            print(run.jacobian().shape)
        """
        model = self._model
        points, shape = (model.train.x, (len(model.train.x),)) if x is None else self._as_points(x)
        at = self.final_parameters if parameters is None else model.read_parameters(parameters)
        return model.simulator.jacobian(at, model.inputs(points))[1].reshape(*shape, len(at))

    def to_pennylane(self, device: Any = None, **options: Any) -> tuple[Any, Any]:
        """A QNode of (weights, x), and the trained weights, flat and ready to differentiate.

        The device is default.qubit unless you name one, or default.mixed if there is noise.

        Example:
            qnode, weights = run.to_pennylane()
            print(qnode(weights, 0.25))
        """
        from specsweep.circuits.pennylane.to_pennylane import (  # PennyLane is slow to import
            qnode,
            trainable,
        )

        made = qnode(self._model.circuit, self.settings.trainable_output, device, options)
        return made, trainable(self.final_parameters)

    def checkpoint(self) -> Checkpoint:
        """The end of this run, for a longer one to continue."""
        state = State(self.row["epochs"], self.final_parameters, layout.state_in(self.row))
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

    def _repr_html_(self) -> str:
        tracking, last = self.settings.parts.tracking, self.spectra.filter(epoch=self.row["epochs"])
        rows = []
        for place in tracking.target_places:
            cells = last.row(int(place), named=True)
            model, target = (
                complex(cells[f"{name}_re"], cells[f"{name}_im"]) for name in ("model", "target")
            )
            rows.append(
                {
                    "frequency": as_text(tracking.track_frequencies[place]),
                    "target |c*|": f"{abs(target):.3g}",
                    "model |c|": f"{abs(model):.3g}",
                    "error |c − c*|": f"{abs(model - target):.3g}",
                }
            )
        figures = ("train_loss", "test_loss", "test_rmse", "test_accuracy")
        known = (f"{key} {self.row[key]:.3g}" for key in figures if self.row[key] is not None)
        heading = f"Run {self.run_id} after {self.row['epochs']:,} epochs: {', '.join(known)}"
        return as_html(heading, rows, [repr(self.settings)])
