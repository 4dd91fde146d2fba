"""The verb `train`: one run in this process, with no Ray and no files."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from specsweep import values
from specsweep.arrays import Floats
from specsweep.data.frequencies import Frequency
from specsweep.engines.numba.halves import with_cores
from specsweep.errors import InputError
from specsweep.notebooks import NotebookBar, in_notebook
from specsweep.settings import Settings
from specsweep.store import contents
from specsweep.store.run import Run
from specsweep.sweep.machine import usable_cores
from specsweep.training.cost import check_memory
from specsweep.training.loop import Training, advance, one_thread
from specsweep.training.model import Model
from specsweep.training.verification import verified

_SECONDS_BEFORE_A_BAR = 2.0


class Snapshot(NamedTuple):
    """A run at one of its records. `spectrum` has its coefficient at each tracked frequency."""

    epoch: int
    parameters: Floats
    train_loss: float
    test_loss: float | None
    spectrum: dict[Frequency, complex]

    @classmethod
    def of(cls, training: Training) -> Snapshot:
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


def _with_progress(training: Training, pauses: Iterator[None]) -> Iterator[None]:
    """In a notebook, a run that takes a while gets a bar."""
    bar, epochs = NotebookBar() if in_notebook() else None, training.model.parts.duration.epochs
    due = _SECONDS_BEFORE_A_BAR
    try:
        for pause in pauses:
            if bar and training.seconds > due:
                due = training.seconds + 0.5
                bar.show(training.state.epoch / epochs, f"epoch {training.state.epoch:,}")
            yield pause
    finally:
        if bar and due > _SECONDS_BEFORE_A_BAR:
            bar.show(training.state.epoch / epochs, f"epoch {training.state.epoch:,}")


def train(
    settings: Settings,
    initial_parameters: ArrayLike | None = None,
    callback: Callable[[Snapshot], Any] | None = None,
    *,
    verify: bool = False,
) -> Run:
    """Train one run in this process, with no Ray and no files.

    By default it minimises the mean of (f(θ, x) − y)² over the training points, where f is the
    circuit's expectation value.

    Args:
        settings: The experiment, as `Settings`.
        initial_parameters: Parameters to start from in place of drawn ones, in any shape with the
            right number of values. The run then gets an id of its own.
        callback: A function that gets a snapshot at each record, with its `epoch`, `parameters`,
            `train_loss`, `test_loss` and `spectrum`. If it returns True, training stops there.
        verify: Whether to check the result on PennyLane, as a sweep always does. That first costs
            a second or two of imports.

    Example:
        settings = specsweep.Settings(n_qubits=3, n_layers=8, frequencies=[1, 2], epochs=500)
        run = specsweep.train(settings)
    """
    if not isinstance(settings, Settings):
        raise InputError(f"train needs specsweep.Settings(...), got {type(settings).__name__}")
    check_memory(settings.parts)
    for note in (*settings.parts.model.notes, *settings.parts.data.notes):
        warnings.warn(note, stacklevel=2)
    with one_thread(), with_cores(usable_cores()):
        model = Model(settings.parts)
        given = None if initial_parameters is None else model.read_parameters(initial_parameters)
        training = Training(model, initial_parameters=given)
        for _ in _with_progress(training, advance([training], at_each_record=callback is not None)):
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
