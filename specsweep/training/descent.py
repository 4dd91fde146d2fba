"""The two ways to take steps: one call a step on any engine, or many runs at once in a batch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from specsweep.arrays import Floats
from specsweep.data.points import Sample
from specsweep.engines.protocol import BatchedRun
from specsweep.training.losses import LeastSquares, Slope
from specsweep.training.model import Model
from specsweep.training.optimisers.stepping import FirstOrder
from specsweep.training.sampled import ESTIMATES, Estimated, StepPoints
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
        self._model, self._step = model, model.parts.optimiser.stepper(model.simulator)
        estimator = model.parts.estimator
        self._estimate = None if estimator.is_exact else ESTIMATES[estimator.gradient](model)

    def _batches(self, epoch: int) -> Iterator[Slope]:
        """One pass over the points, which are shuffled if there are several steps."""
        model, parts, estimate = self._model, self._model.parts, self._estimate
        sample, size, rule = model.train_inputs, len(model.train.y), model.train_quadrature
        if model.n_batches > 1:
            order, size = parts.seeds.stream("batches", epoch).permutation(size), parts.batches.size
            sample, rule = Sample(sample.x[order], sample.y[order]), None
        if estimate is None:
            return parts.loss.in_batches(sample, size)
        generator = parts.seeds.stream("shots", epoch)
        return (Estimated(estimate, StepPoints(s, rule, generator)) for s in sample.in_pieces(size))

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
                for done, batch in enumerate(self._batches(epoch), epoch * n_batches):
                    rate_factor = factor(done / n_batches, np)
                    _, parameters, state = step(batch, parameters, state, done + 1, rate_factor)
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
