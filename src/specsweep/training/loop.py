"""The training loop: it decides when to record, keeps the records, and pauses for checkpoints."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from specsweep.errors import RunError
from specsweep.training.descent import Batched, Descent, Stepwise, Stretch, can_batch
from specsweep.training.model import Model
from specsweep.training.state import Checkpoint, Finished, History, State
from specsweep.training.verification import check_shortcuts

_STRETCH_SECONDS = 0.2
_STRETCH_OUTPUTS = 2**20


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def one_thread() -> Any:
    """A context in which sums are taken in one order, whichever process does the work."""
    return _thread_pools().limit(limits=1)


class Training:
    """One run's state and records. `error` is set, not raised, so that its cohort can go on."""

    def __init__(self, model: Model, start: Checkpoint | None = None) -> None:
        self.model = model
        self.error: RunError | None = None
        if start is None:
            parameters = model.initial_parameters()
            self.state = State(0, parameters, *np.zeros((2, len(parameters))))
            self._parts, self.seconds, self.recorded = [], 0.0, -1
        else:
            self.state, self.seconds = start.state, start.seconds
            self._parts = [start.history.on_schedule(model.settings.eval_every)]
            self.recorded = int(self._parts[0].epochs[-1])

    @property
    def train_loss(self) -> float:
        return float(self._parts[-1].train_loss[-1])

    def accept(self, stretch: Stretch, watched: Sequence[int]) -> None:
        model, epochs, self.state = self.model, np.array(watched), stretch.state
        if not watched:
            return
        with np.errstate(all="ignore"):
            train = model.train_rule.loss(stretch.train)
            test = model.test_rule.loss(stretch.test) if model.test_rule else train * np.nan
            self._parts.append(History(epochs, model.spectrum(stretch.train), train, test))
        self.recorded = watched[-1]
        if not (self.error or (finite := np.isfinite(train)).all()):
            self.error = RunError(
                f"the loss is not finite at epoch {epochs[~finite][0]}; "
                "check learning_rate, amplitudes and the size of the angles"
            )

    def checkpoint(self) -> Checkpoint:
        self._parts = [History.joined(self._parts)]
        return Checkpoint(self.state, self._parts[0], self.seconds)

    def finish(self) -> Finished:
        if self.error:
            raise self.error
        simulator, data, parameters = self.model.simulator, self.model.data, self.state.parameters
        train, test = (
            simulator.outputs(parameters, sample.x) for sample in (data.train, data.test)
        )
        finished = Finished(self.model, self.checkpoint(), train, test)
        check_shortcuts(finished)
        return finished


def advance(cohort: Sequence[Training]) -> Iterator[None]:
    """Train runs in step to their end, pausing several times a second before it.

    The numbers do not depend on where the pauses fall.
    """
    leader, models = cohort[0], [training.model for training in cohort]
    epochs, every = leader.model.settings.epochs, leader.model.settings.eval_every
    started, length = time.perf_counter(), 1
    descent: Descent = Batched(models) if can_batch(models[0]) else Stepwise(models[0])
    longest = max(1, _STRETCH_OUTPUTS // len(leader.model.train_rule.nodes) // len(cohort)) * every
    while True:
        stop = min(leader.state.epoch + length, epochs)
        due = (leader.recorded // every + 1) * every
        watched = [*range(due, stop, every), *[stop] * (stop == epochs)]
        with np.errstate(all="ignore"):  # a diverging run is reported by its loss
            stretches = descent.advance([training.state for training in cohort], stop, watched)
        for training, stretch in zip(cohort, stretches, strict=True):
            training.accept(stretch, watched)
        elapsed = time.perf_counter() - started
        for training in cohort:
            training.seconds += elapsed / len(cohort)
        if stop == epochs or all(training.error for training in cohort):
            return
        length = max(1, min(int(length * _STRETCH_SECONDS / elapsed), longest))
        yield
        started = time.perf_counter()


def cohorts(trainings: Sequence[Training]) -> Iterator[list[Training]]:
    """Runs of one circuit shape and schedule go together, as far as the device's memory allows."""
    groups: defaultdict[tuple[int, Hashable], list[Training]] = defaultdict(list)
    for training in trainings:
        settings = training.model.settings
        most, shape = Batched.key(training.model) if can_batch(training.model) else (1, None)
        schedule = settings.epochs, settings.eval_every, training.state.epoch, training.recorded
        groups[most, (shape, schedule)].append(training)
    for (most, _), group in groups.items():
        yield from (group[start : start + most] for start in range(0, len(group), most))


def train_alone(model: Model) -> Finished:
    training = Training(model)
    for _ in advance([training]):
        pass
    return training.finish()
