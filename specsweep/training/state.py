"""Where a run stands: all that is needed to carry on with the numbers of an unbroken one."""

from typing import NamedTuple

import numpy as np

from specsweep.arrays import Complexes, Floats, Integers
from specsweep.training.model import Model
from specsweep.training.optimisers.stepping import OptimiserState


class State(NamedTuple):
    """After `epoch` passes over the data."""

    epoch: int
    parameters: Floats
    optimiser: OptimiserState


class History(NamedTuple):
    """One row for each recorded epoch. `test_loss` is NaN where no point is held out."""

    epochs: Integers
    spectra: Complexes
    train_loss: Floats
    test_loss: Floats

    @classmethod
    def joined(cls, parts: list[History]) -> History:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def on_schedule(self, eval_every: int) -> History:
        """Without the extra record that ends a run between two scheduled ones."""
        return History._make(column[self.epochs % eval_every == 0] for column in self)


class Witness(NamedTuple):
    """The engine that trained, and its final gradient at the last point, for the check on it."""

    engine: str
    gradient: Floats


class Checkpoint(NamedTuple):
    """With a `witness`, training is over, and another worker is to check and write the run."""

    state: State
    history: History
    seconds: float
    witness: Witness | None = None


class Finished(NamedTuple):
    model: Model
    initial_parameters: Floats
    end: Checkpoint
    train_outputs: Floats
    test_outputs: Floats
    lightning_error: float | None = None

    @property
    def engine_used(self) -> str:
        return self.end.witness.engine if self.end.witness else self.model.parts.engine.name
