"""The verb `train`: one run in this process, with no Ray and no files."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from specsweep import values
from specsweep.arrays import Floats
from specsweep.data.frequencies import Frequency
from specsweep.errors import InputError
from specsweep.settings import Settings
from specsweep.store import contents
from specsweep.store.run import Run
from specsweep.training.cost import check_memory
from specsweep.training.loop import Training, advance, one_thread
from specsweep.training.model import Model
from specsweep.training.verification import verified


class Snapshot(NamedTuple):
    """A run at one of its records. `spectrum` has its coefficient at each tracked frequency."""

    epoch: int
    parameters: Floats
    train_loss: float
    test_loss: float | None
    spectrum: dict[Frequency, complex]

    @classmethod
    def of(cls, training: Training) -> "Snapshot":
        epoch, spectrum, train_loss, test_loss = (column[-1].tolist() for column in training.latest)
        frequencies = training.model.parts.tracking.track_frequencies
        return cls(
            epoch,
            training.state.parameters.copy(),
            train_loss,
            test_loss if training.model.test_objective else None,
            dict(zip(frequencies, spectrum, strict=True)),
        )


def _asks_to_stop(answer: Any) -> bool:
    """Not just any true value, which a callback that only logs may return."""
    return isinstance(answer, bool | np.bool_) and bool(answer)


def train(
    settings: Settings,
    initial_parameters: ArrayLike | None = None,
    callback: Callable[[Snapshot], Any] | None = None,
    *,
    verify: bool = False,
) -> Run:
    """Train one run here.

    `initial_parameters` take the place of the drawn ones, and give the run an id of its own.
    `callback` gets a `Snapshot` at each record. If it returns True, the result is the run of
    that many epochs. `verify` checks the result on lightning.qubit as a sweep always does, which
    first costs a second or two to import PennyLane.
    """
    if not isinstance(settings, Settings):
        raise InputError(f"train needs specsweep.Settings(...), got {type(settings).__name__}")
    check_memory(settings.parts)
    for note in (*settings.parts.model.notes, *settings.parts.data.notes):
        warnings.warn(note, stacklevel=2)
    with one_thread():
        model = Model(settings.parts)
        given = None if initial_parameters is None else model.read_parameters(initial_parameters)
        training = Training(model, initial_parameters=given)
        for _ in advance([training], at_each_record=callback is not None):
            if callback and _asks_to_stop(callback(Snapshot.of(training))):
                epochs = training.state.epoch
                settings = settings.replace(epochs=epochs, **settings.following_epochs)
                callback = None  # it has seen the last record
                break
        if callback and not training.error:
            callback(Snapshot.of(training))
        finished = verified(training.finish()) if verify else training.finish()
    row = contents.run_row(settings, finished)
    if given is not None and not np.array_equal(given, model.initial_parameters()):
        for key in ("run_id", "lineage_id"):
            row[key] = values.digest([row[key], given.tolist()])
    tables = contents.trajectory_tables(row["run_id"], finished).values()
    return Run(settings, row, *map(pl.DataFrame, tables))
