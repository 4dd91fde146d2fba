"""What a worker does with one run. It touches no file: results travel back as events."""

import json
import time
import traceback
from collections.abc import Generator, Iterator
from functools import cache
from typing import NamedTuple, TypeAlias

from specsweep.arrays import Floats
from specsweep.errors import RunError
from specsweep.measurements import Request
from specsweep.settings import Settings
from specsweep.store import records, tables
from specsweep.training.loop import Training, one_thread
from specsweep.training.model import Model
from specsweep.training.state import Checkpoint
from specsweep.training.verification import verified

CHECKPOINT_SECONDS = 60.0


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


Event: TypeAlias = Heartbeat | Saved | Produced | records.Failure | Ended


def _train(settings: Settings, start: Checkpoint | None) -> Generator[Event, None, Floats]:
    started = time.perf_counter()
    training = Training(Model(settings), start)
    training.seconds += time.perf_counter() - started
    saved = time.monotonic()
    training.advance()
    while not training.done:
        yield Heartbeat(settings.run_id, training.state.epoch, settings.epochs, training.train_loss)
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            yield Saved(settings.run_id, records.encode_checkpoint(training.checkpoint()))
            saved = time.monotonic()
        training.advance()
    started = time.perf_counter()
    run = verified(training.finish())
    end = run.end._replace(seconds=run.end.seconds + time.perf_counter() - started)
    yield Produced(settings.run_id, None, tables.run_files(run._replace(end=end)))
    return training.state.parameters


def _failure(settings: Settings, request: Request | None, error: Exception) -> records.Failure:
    reason = str(error) if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
    return records.Failure.of(settings, request, reason, "".join(traceback.format_exception(error)))


def _attempt(task: Task) -> Iterator[Event]:
    settings, parameters = task.settings, task.parameters
    if parameters is None:
        try:
            parameters = yield from _train(settings, task.start)
        except Exception as error:
            yield _failure(settings, None, error)
            return
    model = cache(lambda: Model.exact(settings))
    for request in task.requests:
        try:
            columns = request.module.measure(model(), parameters, **json.loads(request.options))
            files = tables.measurement_files(request, settings.run_id, columns)
            yield Produced(settings.run_id, request, files)
        except Exception as error:
            yield _failure(settings, request, error)


def perform(task: Task) -> Iterator[Event]:
    """A run's own errors come back as data, so that they stop no other run and are not retried."""
    with one_thread():
        yield from _attempt(task)
    yield Ended(task.settings.run_id)
