"""The ways to take steps: one call a step, many epochs a call, or many runs at once in a batch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from specsweep.arrays import Floats
from specsweep.data.points import Sample
from specsweep.engines.protocol import BatchedRun, Epochs
from specsweep.training.losses import LeastSquares, MeanSquaredError, Slope
from specsweep.training.model import Model
from specsweep.training.optimisers.stepping import FirstOrder
from specsweep.training.sampled import ESTIMATES, Estimated, StepPoints
from specsweep.training.state import State

_NUMBERS_IN_A_CALL = 2**16


class Stretch(NamedTuple):
    """Where a run got to, and its outputs at the train and test nodes in each watched epoch."""

    state: State
    train: Floats
    test: Floats


class Descent(Protocol):
    def advance(self, states: Sequence[State], stop: int, watched: Sequence[int]) -> list[Stretch]:
        """Train up to epoch `stop`. The `watched` epochs ascend, and may include it."""


def _shuffled(model: Model, epochs: Sequence[int]) -> tuple[Floats, Floats]:
    """The points and their labels, with a row for each epoch."""
    (x, y), stream = model.train_inputs, model.parts.seeds.stream
    orders = np.array([stream("batches", epoch).permutation(len(y)) for epoch in epochs])
    return x.take(orders, axis=0), y.take(orders)


def _factors(model: Model, epochs: range) -> Floats:
    """The schedule's factor for each step, with a row for each epoch."""
    count, factor = model.n_batches, model.parts.schedule.factor
    steps = range(epochs.start * count, epochs.stop * count)
    return np.reshape([factor(done / count, np) for done in steps], (-1, count))


class _Records:
    def __init__(self, model: Model, watched: Sequence[int]) -> None:
        self._model, self.wanted = model, set(watched)
        self._train: list[Floats] = []
        self._test: list[Floats] = []

    def add(self, parameters: Floats, at_nodes: Floats | None = None) -> None:
        model = self._model
        if at_nodes is None:
            at_nodes = model.simulator.outputs(parameters, model.objective.nodes)
        self._train.append(at_nodes)
        self._test.append(model.simulator.outputs(parameters, model.test_nodes))

    def up_to(self, end: State) -> Stretch:
        if end.epoch in self.wanted:
            self.add(end.parameters)
        return Stretch(end, np.array(self._train), np.array(self._test))


class Stepwise:
    def __init__(self, model: Model) -> None:
        self._model, self._step = model, model.parts.optimiser.stepper(model.simulator)
        estimator = model.parts.estimator
        self._estimate = None if estimator.is_exact else ESTIMATES[estimator.gradient](model)

    def _batches(self, epoch: int) -> Iterator[Slope]:
        """One pass over the points, which are shuffled if there are several steps."""
        model, parts, estimate = self._model, self._model.parts, self._estimate
        sample, size, rule = model.train_inputs, len(model.train.y), model.train_quadrature
        if model.n_batches > 1:
            (x,), (y,) = _shuffled(model, [epoch])
            sample, size, rule = Sample(x, y), parts.batches.size, None
        if estimate is None:
            return parts.loss.in_batches(sample, size)
        generator = parts.seeds.stream("shots", epoch)
        return (Estimated(estimate, StepPoints(s, rule, generator)) for s in sample.in_pieces(size))

    def advance(self, states: Sequence[State], stop: int, watched: Sequence[int]) -> list[Stretch]:
        model, records = self._model, _Records(self._model, watched)
        factor, count = model.parts.schedule.factor, model.n_batches
        is_whole = count == 1 and not self._estimate
        ((start, parameters, state),) = states
        for epoch in range(start, stop):
            before, batches = parameters, [model.objective] if is_whole else self._batches(epoch)
            for done, batch in enumerate(batches, epoch * count):
                outputs, parameters, state = self._step(
                    batch, parameters, state, done + 1, factor(done / count, np)
                )
            if epoch in records.wanted:
                records.add(before, outputs if is_whole else None)
        return [records.up_to(State(stop, parameters, state))]


class ManyEpochsACall:
    def __init__(self, model: Model, optimiser: FirstOrder, take: Epochs) -> None:
        self._model, self._optimiser, self._take = model, optimiser, take

    @classmethod
    def of(cls, model: Model) -> ManyEpochsACall | None:
        parts, optimiser = model.parts, model.parts.optimiser
        is_plain = isinstance(parts.loss, MeanSquaredError) and parts.estimator.is_exact
        if not (is_plain and isinstance(optimiser, FirstOrder)):
            return None
        about = optimiser.update, len(optimiser.moments), optimiser.options
        take = model.plain_simulator.epochs(*about, rescaled=model.is_rescaled)
        return cls(model, optimiser, take) if take else None

    def _by_point(self, epochs: range) -> tuple[Floats, Floats, Floats]:
        model, loss, whole = self._model, self._model.parts.loss, self._model.objective
        assert isinstance(loss, MeanSquaredError)
        assert isinstance(whole, LeastSquares)
        if model.n_batches == 1:
            return whole.nodes[None], whole.slope[None], whole.offset[None]
        x, y = _shuffled(model, epochs)
        return x, *loss.slopes_in_batches(y, model.parts.batches.size)

    def advance(self, states: Sequence[State], stop: int, watched: Sequence[int]) -> list[Stretch]:
        model, names, records = self._model, self._optimiser.moments, _Records(self._model, watched)
        count, points = model.n_batches, model.objective.nodes
        size = len(points)
        if count > 1:
            points, size = model.train_inputs.x, model.parts.batches.size
        ((start, parameters, moments),) = states
        state = parameters, *(moments[name] for name in names)
        length = max(1, _NUMBERS_IN_A_CALL // (points.size + len(parameters)))
        for first in range(start, stop, length):
            epochs = range(first, min(first + length, stop))
            rates = self._optimiser.learning_rate * _factors(model, epochs)
            state, starts, outputs = self._take(
                state, self._by_point(epochs), size, first * count + 1, rates
            )
            for row, epoch in enumerate(epochs):
                if epoch in records.wanted:
                    records.add(starts[row], outputs[row].copy() if count == 1 else None)
        return [records.up_to(State(stop, state[0], dict(zip(names, state[1:], strict=True))))]


def as_batched(model: Model) -> BatchedRun | None:
    """The run as its engine takes it in a batch, or None if it goes step by step."""
    parts, optimiser, objective = model.parts, model.parts.optimiser, model.objective
    if not (parts.engine.trains_batches and parts.can_share_a_batch):
        return None
    assert isinstance(optimiser, FirstOrder)
    assert isinstance(objective, LeastSquares)
    return BatchedRun(
        simulator=model.plain_simulator,
        rescaled=model.is_rescaled,
        nodes=objective.nodes,
        slope=objective.slope,
        offset=objective.offset,
        watched=np.concatenate([objective.nodes, model.test_nodes]),
        update=optimiser.update,
        schedule=parts.schedule,
        learning_rate=optimiser.learning_rate,
        options=optimiser.options,
    )


class Batched:
    def __init__(self, leader: Model, runs: Sequence[BatchedRun]) -> None:
        self._batch, self._n_train = leader.parts.engine.batch(runs), len(runs[0].nodes)
        self._moments = list(leader.parts.optimiser.init(np.empty(0)))

    def advance(self, states: Sequence[State], stop: int, watched: Sequence[int]) -> list[Stretch]:
        starts = sorted({states[0].epoch, *watched})
        before = [np.array([state.parameters for state in states])]
        before += [np.array([state.optimiser[name] for state in states]) for name in self._moments]
        after, seen = self._batch.descend(tuple(before), [*starts, stop])
        stretches = []
        for outputs, parameters, *moments in zip(seen, *after, strict=True):
            state = State(stop, parameters, dict(zip(self._moments, moments, strict=True)))
            recorded = outputs[len(starts) - len(watched) :]
            stretches.append(Stretch(state, *np.split(recorded, [self._n_train], axis=1)))
        return stretches


def descent_for(models: Sequence[Model]) -> Descent:
    """For one run, or for several with one `Engine.batch_key`."""
    if runs := [run for run in map(as_batched, models) if run]:
        return Batched(models[0], runs)
    (model,) = models
    return ManyEpochsACall.of(model) or Stepwise(model)
