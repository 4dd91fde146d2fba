"""The two ways to take steps: one call a step on any engine, or many runs at once in a batch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from specsweep.arrays import Floats
from specsweep.data.points import Sample
from specsweep.engines.protocol import BatchedRun
from specsweep.training.losses import LeastSquares, MeanSquaredError, Slope
from specsweep.training.model import Model
from specsweep.training.optimisers.stepping import FirstOrder, OptimiserState
from specsweep.training.sampled import ESTIMATES, Estimated, StepPoints
from specsweep.training.state import State

_MANY_BATCHES = 8  # fewer do not make up for a call that takes them all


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
        self._model, self._step = model, model.parts.optimiser.stepper(model.simulator)
        estimator = model.parts.estimator
        self._estimate = None if estimator.is_exact else ESTIMATES[estimator.gradient](model)
        self._small_steps, optimiser = None, model.parts.optimiser
        is_plain = isinstance(model.parts.loss, MeanSquaredError) and estimator.is_exact
        if is_plain and isinstance(optimiser, FirstOrder) and model.n_batches >= _MANY_BATCHES:
            about = optimiser.update, len(optimiser.moments), optimiser.options
            self._small_steps = model.simulator.small_steps(*about)

    def _shuffled(self, epoch: int) -> Sample:
        sample = self._model.train_inputs
        order = self._model.parts.seeds.stream("batches", epoch).permutation(len(sample.y))
        return Sample(sample.x.take(order, axis=0), sample.y[order])

    def _batches(self, epoch: int) -> Iterator[Slope]:
        """One pass over the points, which are shuffled if there are several steps."""
        model, parts, estimate = self._model, self._model.parts, self._estimate
        sample, size, rule = model.train_inputs, len(model.train.y), model.train_quadrature
        if model.n_batches > 1:
            sample, size, rule = self._shuffled(epoch), parts.batches.size, None
        if estimate is None:
            return parts.loss.in_batches(sample, size)
        generator = parts.seeds.stream("shots", epoch)
        return (Estimated(estimate, StepPoints(s, rule, generator)) for s in sample.in_pieces(size))

    def _epoch_in_batches(
        self, epoch: int, parameters: Floats, state: OptimiserState
    ) -> tuple[Floats, OptimiserState]:
        parts, count = self._model.parts, self._model.n_batches
        steps = range(epoch * count, (epoch + 1) * count)
        factors = [parts.schedule.factor(done / count, np) for done in steps]
        if self._small_steps is None:
            for done, batch, factor in zip(steps, self._batches(epoch), factors, strict=True):
                _, parameters, state = self._step(batch, parameters, state, done + 1, factor)
            return parameters, state
        optimiser, loss, size = parts.optimiser, parts.loss, parts.batches.size
        assert isinstance(optimiser, FirstOrder)
        assert isinstance(loss, MeanSquaredError)
        before = parameters, *(state[name] for name in optimiser.moments)
        by_point = loss.slopes_in_batches(self._shuffled(epoch), size)
        rates = optimiser.learning_rate * np.array(factors, float)
        parameters, *moments = self._small_steps(before, by_point, size, steps[0] + 1, rates)
        return parameters, dict(zip(optimiser.moments, moments, strict=True))

    def advance(self, states: Sequence[State], stop: int, watched: Sequence[int]) -> list[Stretch]:
        model, step, wanted = self._model, self._step, set(watched)
        factor, n_batches = model.parts.schedule.factor, model.n_batches
        simulator, whole = model.simulator, model.objective
        ((start, parameters, state),) = states
        train, test = [], []
        for epoch in range(start, stop + 1):
            before, outputs = parameters, None
            if epoch < stop and n_batches == 1 and not self._estimate:
                outputs, parameters, state = step(
                    whole, before, state, epoch + 1, factor(epoch, np)
                )
            elif epoch < stop:
                parameters, state = self._epoch_in_batches(epoch, parameters, state)
            if epoch in wanted:
                train.append(simulator.outputs(before, whole.nodes) if outputs is None else outputs)
                test.append(simulator.outputs(before, model.test_nodes))
        return [Stretch(State(stop, parameters, state), np.array(train), np.array(test))]


def as_batched(model: Model) -> BatchedRun | None:
    """The run as its engine takes it in a batch, or None if it goes step by step."""
    parts, optimiser, objective = model.parts, model.parts.optimiser, model.objective
    if not (parts.engine.trains_batches and parts.can_share_a_batch):
        return None
    assert isinstance(optimiser, FirstOrder)
    assert isinstance(objective, LeastSquares)
    return BatchedRun(
        simulator=model.plain_simulator,
        rescaled=parts.circuit.trainable_output,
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
    return Stepwise(model)
