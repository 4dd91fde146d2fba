"""The training loop: it decides when to record, keeps the records, and pauses for checkpoints."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from specsweep.arrays import Floats
from specsweep.errors import RunError
from specsweep.training.descent import Stretch, as_batched, descent_for
from specsweep.training.model import Model
from specsweep.training.state import Checkpoint, Finished, History, State
from specsweep.training.verification import check_shortcuts

_STRETCH_SECONDS = 0.2
_STRETCH_OUTPUTS = 2**20
# Taking in a stretch costs time for each run, so a large cohort needs longer ones.
_RUNS_IN_A_STRETCH = 64


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def one_thread() -> Any:
    """A context in which sums are taken in one order, whichever process does the work."""
    return _thread_pools().limit(limits=1)


class Training:
    """One run's state and records. `error` is set, not raised, so that its cohort can go on."""

    def __init__(
        self,
        model: Model,
        start: Checkpoint | None = None,
        initial_parameters: Floats | None = None,
    ) -> None:
        self.model = model
        self.error: RunError | None = None
        self._initial = (
            model.initial_parameters() if initial_parameters is None else initial_parameters
        )
        if start is None:
            self.state = State(0, self._initial, model.parts.optimiser.init(self._initial))
            self._pieces, self.seconds, self.recorded = [], 0.0, -1
        else:
            self.state, self.seconds = start.state, start.seconds
            self._pieces = [start.history.on_schedule(model.parts.duration.eval_every)]
            self.recorded = int(self._pieces[0].epochs[-1])

    @property
    def latest(self) -> History:
        """Its last row is the last record."""
        return self._pieces[-1]

    def accept(self, stretch: Stretch, watched: Sequence[int]) -> None:
        model, epochs, self.state = self.model, np.array(watched), stretch.state
        if not watched:
            return
        with np.errstate(all="ignore"):
            train, held_out = model.objective.value(stretch.train), model.test_objective
            test = held_out.value(stretch.test) if held_out else np.full_like(train, np.nan)
            self._pieces.append(History(epochs, model.spectrum(stretch.train), train, test))
        self.recorded = watched[-1]
        if not (self.error or (finite := np.isfinite(train)).all()):
            self.error = RunError(
                f"the loss is not finite at epoch {epochs[~finite][0]}; "
                "check learning_rate, amplitudes and the size of the angles"
            )

    def checkpoint(self) -> Checkpoint:
        self._pieces = [History.joined(self._pieces)]
        return Checkpoint(self.state, self._pieces[0], self.seconds)

    def finish(self) -> Finished:
        if self.error:
            raise self.error
        return finished_at(self.checkpoint(), self.model, self._initial)


def finished_at(end: Checkpoint, model: Model, initial_parameters: Floats) -> Finished:
    """The run with its outputs at all points, which must bear out its last record."""
    train, test = (
        model.simulator.outputs(end.state.parameters, each.x)
        for each in (model.train_inputs, model.test_inputs)
    )
    finished = Finished(model, initial_parameters, end, train, test)
    check_shortcuts(finished)
    return finished


def advance(cohort: Sequence[Training], *, at_each_record: bool = False) -> Iterator[None]:
    """Train runs in step to their end, pausing often or at each record before it.

    The numbers do not depend on where the pauses fall.
    """
    leader, duration = cohort[0], cohort[0].model.parts.duration
    epochs, every = duration.epochs, duration.eval_every
    started, length = time.perf_counter(), 1
    descent = descent_for([training.model for training in cohort])
    outputs = _STRETCH_OUTPUTS // min(len(cohort), _RUNS_IN_A_STRETCH)
    longest = max(1, outputs // len(leader.model.objective.nodes)) * every
    seconds = _STRETCH_SECONDS * max(1, len(cohort) / _RUNS_IN_A_STRETCH)
    while True:
        due = (leader.recorded // every + 1) * every
        stop = min(due if at_each_record else leader.state.epoch + length, epochs)
        watched = list(range(due, stop, every))
        if at_each_record or stop == epochs:
            watched.append(stop)
        with np.errstate(all="ignore"):  # a diverging run is reported by its loss
            stretches = descent.advance([training.state for training in cohort], stop, watched)
        for training, stretch in zip(cohort, stretches, strict=True):
            training.accept(stretch, watched)
        elapsed = time.perf_counter() - started
        for training in cohort:
            training.seconds += elapsed / len(cohort)
        if stop == epochs or all(training.error for training in cohort):
            return
        length = max(1, min(int(length * seconds / elapsed), longest))
        yield
        started = time.perf_counter()


def cohorts(trainings: Sequence[Training]) -> Iterator[list[Training]]:
    """Runs of one circuit shape and course go together, as far as their engine's memory allows."""
    groups: defaultdict[tuple[int, Hashable], list[Training]] = defaultdict(list)
    for training in trainings:
        parts, batched = training.model.parts, as_batched(training.model)
        most, shape = parts.engine.batch_key(batched) if batched else (1, None)
        course = parts.duration, training.state.epoch, training.recorded
        groups[most, (shape, len(training.state.parameters), course)].append(training)
    for (most, _), group in groups.items():
        yield from (group[start : start + most] for start in range(0, len(group), most))
