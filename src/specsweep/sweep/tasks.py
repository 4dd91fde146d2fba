"""What a worker does with one run. It touches no file: results travel back as events."""

import json
import time
import traceback
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple, TypeAlias

from specsweep.arrays import Floats
from specsweep.errors import RunError
from specsweep.measurements import Request
from specsweep.settings import Settings
from specsweep.store import records, tables
from specsweep.training.loop import Training, advance, cohorts, one_thread
from specsweep.training.model import Model
from specsweep.training.state import Checkpoint
from specsweep.training.verification import verified

CHECKPOINT_SECONDS = 60.0
_LONG_SECONDS = 1.0


class Task(NamedTuple):
    """Train (from `start`, if any) unless the final `parameters` are given; then measure."""

    settings: Settings
    requests: tuple[Request, ...]
    start: Checkpoint | None = None
    parameters: Floats | None = None


class Heartbeat(NamedTuple):
    run_id: str
    epoch: int
    epochs: int
    train_loss: float


class Measuring(NamedTuple):
    """A long measurement is about to begin, so what came before it should be sent now."""

    run_id: str
    name: str


class Saved(NamedTuple):
    """The state of a long run."""

    run_id: str
    content: bytes


class Produced(NamedTuple):
    """The files of a run's training (no request) or of one measurement."""

    run_id: str
    request: Request | None
    files: tables.Files


class Ended(NamedTuple):
    run_id: str


Event: TypeAlias = Heartbeat | Measuring | Saved | Produced | records.Failure | Ended


def _failure(settings: Settings, request: Request | None, error: Exception) -> records.Failure:
    reason = str(error) if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
    return records.Failure.of(settings, request, reason, "".join(traceback.format_exception(error)))


def _measure(task: Task, parameters: Floats | None) -> Iterator[Event]:
    """`parameters` is None if training failed, which leaves what needs no training to be done."""
    settings, model = task.settings, cache(lambda: Model.exact(task.settings))
    for request in task.requests:
        if request.needs_training and parameters is None:
            continue
        try:
            if request.cost(settings).seconds > _LONG_SECONDS:
                yield Measuring(settings.run_id, request.name)
            trained = [parameters] if request.needs_training else []
            columns = request.module.measure(model(), *trained, **json.loads(request.options))
            files = tables.measurement_files(request, settings, columns)
            yield Produced(settings.run_id, request, files)
        except Exception as error:
            yield _failure(settings, request, error)
    yield Ended(settings.run_id)


def _progress(cohort: list[Training]) -> Iterator[Event]:
    leader, saved = cohort[0], time.monotonic()
    settings = leader.model.settings
    for _ in advance(cohort):
        yield Heartbeat(settings.run_id, leader.state.epoch, settings.epochs, leader.train_loss)
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            for training in (training for training in cohort if not training.error):
                content = records.encode_checkpoint(training.checkpoint())
                yield Saved(training.model.settings.run_id, content)
            saved = time.monotonic()


def _conclude(task: Task, training: Training, error: Exception | None) -> Iterator[Event]:
    started = time.perf_counter()
    try:
        if error:
            raise error
        run = verified(training.finish())
        end = run.end._replace(seconds=run.end.seconds + time.perf_counter() - started)
        files = tables.run_files(run._replace(end=end))
    except Exception as cause:
        yield _failure(task.settings, None, cause)
        yield from _measure(task, None)
    else:
        yield Produced(task.settings.run_id, None, files)
        yield from _measure(task, training.state.parameters)


def _train(tasks: list[Task], auto: str) -> Iterator[Event]:
    begun: dict[Training, Task] = {}
    for task in tasks:
        started = time.perf_counter()
        try:
            training = Training(Model(task.settings, auto), task.start)
            training.model.prepare()
        except Exception as error:
            yield _failure(task.settings, None, error)
            yield from _measure(task, None)
        else:
            training.seconds += time.perf_counter() - started
            begun[training] = task
    waiting = deque(cohorts(list(begun)))
    while waiting:
        cohort, shared_error = waiting.popleft(), None
        try:
            yield from _progress(cohort)
        except Exception as error:
            if half := len(cohort) // 2:  # the device may have run out of memory
                waiting.extendleft([cohort[half:], cohort[:half]])
                continue
            shared_error = error
        for training in cohort:
            yield from _conclude(begun[training], training, shared_error)


def perform(tasks: Iterable[Task], auto: str = "numba") -> Iterator[Event]:
    """A run's own errors come back as data, so that they stop no other run and are not retried.

    `auto` is the engine for runs that leave the choice open.
    """
    together = []
    with one_thread():
        for task in tasks:
            if task.parameters is not None:
                yield from _measure(task, task.parameters)
            elif task.settings.engine.replace("auto", auto) == "jax":
                together.append(task)
            else:
                yield from _train([task], auto)
        yield from _train(together, auto)
