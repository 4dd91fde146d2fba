"""The two ways to take steps: one call a step on any engine, or whole batches of runs in JAX."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from specsweep.arrays import Floats
from specsweep.training import optimisers
from specsweep.training.model import Model
from specsweep.training.optimisers import OPTIMISERS
from specsweep.training.state import State


class Stretch(NamedTuple):
    """Where a run got to, and its outputs at the train and test nodes in each watched epoch."""

    state: State
    train: Floats
    test: Floats


class Descent(Protocol):
    def advance(self, states: Sequence[State], stop: int, watched: Sequence[int]) -> list[Stretch]:
        """Train up to epoch `stop`. The `watched` epochs ascend, and may include it."""


class Stepwise:
    def __init__(self, model: Model) -> None:
        self._model, self._settings = model, model.settings
        self._update = model.simulator.compile(OPTIMISERS[model.settings.optimizer])
        self._whole = [(model.train_rule.nodes, *model.train_rule.loss_derivative())]

    def _batches(self, epoch: int) -> Iterator[tuple[Floats, Floats, Floats]]:
        """One pass over the shuffled points, with the derivative of each batch's mean loss."""
        (x, y), size = self._model.data.train, self._settings.batch_size or 1
        order = self._settings.stream("batches", epoch).permutation(len(y))
        x, y = x[order], y[order]
        for start in range(0, len(y), size):
            targets = y[start : start + size]
            slope = np.full(len(targets), 2 / len(targets))
            yield x[start : start + size], slope, -slope * targets

    def advance(self, states: Sequence[State], stop: int, watched: Sequence[int]) -> list[Stretch]:
        model, update, n_batches = self._model, self._update, self._settings.n_batches
        simulator, nodes, wanted = model.simulator, model.train_rule.nodes, set(watched)
        options = optimisers.options(self._settings)
        ((start, parameters, first, second),) = states
        train, test = [], []
        for epoch in range(start, stop + 1):
            before, whole = parameters, n_batches == 1 and epoch < stop
            batches = self._whole if whole else self._batches(epoch) if epoch < stop else ()
            for step, batch in enumerate(batches, epoch * n_batches + 1):
                outputs, gradient = simulator.gradient(parameters, *batch)
                parameters, first, second = update(
                    parameters, first, second, gradient, step, *options
                )
            if epoch in wanted:
                train.append(outputs if whole else simulator.outputs(before, nodes))
                test.append(simulator.outputs(before, model.test_nodes))
        return [Stretch(State(stop, parameters, first, second), np.array(train), np.array(test))]


def can_batch(model: Model) -> bool:
    return model.engine == "jax" and model.settings.n_batches == 1


class Batched:
    """For models with one `key`."""

    def __init__(self, models: Sequence[Model]) -> None:
        from specsweep.engines.jax.batch import Batch

        methods, problems = zip(*map(self._posed, models), strict=True)
        self._batch, self._n_train = Batch(methods[0], problems), len(problems[0].nodes)

    @staticmethod
    def _posed(model: Model) -> tuple[Any, Any]:
        from specsweep.engines.jax.batch import Method, Problem

        settings, rule = model.settings, model.train_rule
        plain: Any = model.plain_simulator
        watched = np.concatenate([rule.nodes, model.test_nodes])
        options = optimisers.options(settings)
        method = Method(plain.form, OPTIMISERS[settings.optimizer], settings.trainable_output)
        return method, Problem(plain.tables, rule.nodes, *rule.loss_derivative(), watched, options)

    @classmethod
    def key(cls, model: Model) -> tuple[int, Hashable]:
        """How many such runs fit on the device, and what they must have in common."""
        from specsweep.engines.jax.batch import runs_that_fit, shape_of

        method, problem = cls._posed(model)
        return runs_that_fit(problem), (method, shape_of(problem), model.circuit.n_parameters)

    def advance(self, states: Sequence[State], stop: int, watched: Sequence[int]) -> list[Stretch]:
        starts = sorted({states[0].epoch, *watched})
        arrays = tuple(np.array(column) for column in list(zip(*states, strict=True))[1:])
        arrays, seen = self._batch.descend(arrays, [*starts, stop])
        train, test = np.split(seen[:, len(starts) - len(watched) :], [self._n_train], axis=2)
        return [
            Stretch(State(stop, *row[:3]), *row[3:])
            for row in zip(*arrays, train, test, strict=True)
        ]
