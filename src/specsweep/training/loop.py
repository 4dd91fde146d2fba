"""The training loop: descent on the mean squared error, recording as it goes."""

import time
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from specsweep.arrays import Floats
from specsweep.errors import RunError
from specsweep.training.model import Model
from specsweep.training.optimisers import OPTIMISERS
from specsweep.training.state import Checkpoint, History, State

_STRETCH_SECONDS = 0.2
_STRETCH_OUTPUTS = 2**20


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def one_thread() -> Any:
    """A context in which sums are taken in one order, whichever process does the work."""
    return _thread_pools().limit(limits=1)


class Finished(NamedTuple):
    model: Model
    end: Checkpoint
    train_outputs: Floats
    test_outputs: Floats
    lightning_error: float | None = None


class Training:
    """A run in progress. Call `advance` until `done`; the numbers do not depend on the pauses."""

    def __init__(self, model: Model, start: Checkpoint | None = None) -> None:
        self.model, self._settings = model, model.settings
        self._update = model.simulator.compile(OPTIMISERS[self._settings.optimizer])
        self._derivative = model.train_rule.loss_derivative()
        self._stretch = 1
        if start is None:
            parameters = model.initial_parameters()
            self.state = State(0, parameters, *np.zeros((2, len(parameters))))
            self._parts, self.seconds, self._recorded = [], 0.0, -1
        else:
            self.state, self.seconds = start.state, start.seconds
            self._parts = [start.history.on_schedule(self._settings.eval_every)]
            self._recorded = int(self._parts[0].epochs[-1])

    @property
    def done(self) -> bool:
        return self._recorded == self._settings.epochs

    @property
    def train_loss(self) -> float:
        return float(self._parts[-1].train_loss[-1])

    def advance(self) -> None:
        """Train for a fraction of a second, or for one epoch if that takes longer."""
        started = time.perf_counter()
        self._descend(min(self.state.epoch + self._stretch, self._settings.epochs))
        elapsed = time.perf_counter() - started
        self.seconds += elapsed
        most = _STRETCH_OUTPUTS * self._settings.eval_every // len(self.model.train_rule.nodes)
        self._stretch = max(1, min(int(self._stretch * _STRETCH_SECONDS / elapsed), most))

    def _batches(self, epoch: int) -> Iterator[tuple[Floats, Floats, Floats]]:
        """One pass over the shuffled points, with the derivative of each batch's mean loss."""
        (x, y), size = self.model.data.train, self._settings.batch_size or 1
        order = self._settings.stream("batches", epoch).permutation(len(y))
        x, y = x[order], y[order]
        for start in range(0, len(y), size):
            targets = y[start : start + size]
            slope = np.full(len(targets), 2 / len(targets))
            yield x[start : start + size], slope, -slope * targets

    def _descend(self, stop: int) -> None:
        model, settings = self.model, self._settings
        simulator, nodes = model.simulator, model.train_rule.nodes
        update, every, n_batches = self._update, settings.eval_every, settings.n_batches
        options, whole = (settings.learning_rate, settings.momentum), [(nodes, *self._derivative)]
        start, parameters, first, second = self.state
        records = []
        for epoch in range(start, stop):
            before = parameters
            batches = whole if n_batches == 1 else self._batches(epoch)
            for step, batch in enumerate(batches, epoch * n_batches + 1):
                outputs, gradient = simulator.gradient(parameters, *batch)
                parameters, first, second = update(
                    parameters, first, second, gradient, step, *options
                )
            if epoch % every == 0 and epoch > self._recorded:
                records.append(self._observe(epoch, before, outputs if n_batches == 1 else None))
        if stop == settings.epochs:
            records.append(self._observe(stop, parameters))
        self.state = State(stop, parameters, first, second)
        if records:
            self._record(*map(np.array, zip(*records, strict=True)))

    def _observe(
        self, epoch: int, parameters: Floats, train: Floats | None = None
    ) -> tuple[Any, ...]:
        simulator, test_rule = self.model.simulator, self.model.test_rule
        if train is None:
            train = simulator.outputs(parameters, self.model.train_rule.nodes)
        return epoch, train, simulator.outputs(parameters, test_rule.nodes) if test_rule else 0

    def _record(self, epochs: Any, train: Floats, test: Floats) -> None:
        model = self.model
        with np.errstate(all="ignore"):
            train_loss = model.train_rule.loss(train)
            test_loss = (
                model.test_rule.loss(test) if model.test_rule else np.full(len(test), np.nan)
            )
        if not (finite := np.isfinite(train_loss)).all():
            raise RunError(
                f"the loss is not finite at epoch {epochs[~finite][0]}; "
                "check learning_rate, amplitudes and the size of the angles"
            )
        self._parts.append(History(epochs, model.spectrum(train), train_loss, test_loss))
        self._recorded = int(epochs[-1])

    def checkpoint(self) -> Checkpoint:
        self._parts = [History.joined(self._parts)]
        return Checkpoint(self.state, self._parts[0], self.seconds)

    def finish(self) -> Finished:
        simulator, data = self.model.simulator, self.model.data
        train, test = (
            simulator.outputs(self.state.parameters, s.x) for s in (data.train, data.test)
        )
        return Finished(self.model, self.checkpoint(), train, test)
