"""What a worker does with one run. It touches no file: results travel back as events."""

import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from specsweep.errors import RunError
from specsweep.measurements.measuring import Measurement, Subject
from specsweep.settings import Settings
from specsweep.store import contents, layout, parquet, records
from specsweep.training.loop import Training, advance, cohorts, finished_at, one_thread
from specsweep.training.model import Model
from specsweep.training.state import Checkpoint, Finished
from specsweep.training.verification import verified, witness_of

CHECKPOINT_SECONDS = 60.0
_LONG_SECONDS = 1.0


class Task(NamedTuple):
    """Train (from `start`, if any) unless the run's `stored` files are given; then measure."""

    settings: Settings
    measurements: tuple[Measurement, ...]
    start: Checkpoint | None = None
    stored: contents.Contents | None = None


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
    """The state of a long run, or the end of one that its worker hands over to another."""

    run_id: str
    content: bytes
    handed_over: bool = False


class Produced(NamedTuple):
    """The files of a run's training (no measurement) or of one measurement."""

    run_id: str
    measurement: Measurement | None
    files: contents.Contents


class Ended(NamedTuple):
    run_id: str


type Event = Heartbeat | Measuring | Saved | Produced | records.Failure | Ended


def _failure(run: Settings, measurement: Measurement | None, error: Exception) -> records.Failure:
    reason = str(error) if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
    return records.Failure.of(run, measurement, reason, "".join(traceback.format_exception(error)))


def _public_run(settings: Settings, files: contents.Contents) -> Any:
    from specsweep.store.run import Run  # which brings Polars, and few measurements need it

    return Run.of(settings, files)


def _measure(task: Task, files: contents.Contents) -> Iterator[Event]:
    """Without the run's files, as when training failed, only what needs no training is done."""
    run, subject = task.settings, Subject(task.settings.parts)
    if files and task.measurements:
        row = parquet.decode(files[layout.table_file("runs", run.run_id)])
        parameters = np.array(row["final_parameters"][0].as_py())
        subject = Subject(run.parts, parameters, partial(_public_run, run, files))
    for measurement in (each for each in task.measurements if files or not each.needs_training):
        try:
            if measurement.seconds(run.parts) > _LONG_SECONDS:
                yield Measuring(run.run_id, measurement.table)
            made = contents.measurement_files(measurement, run, measurement.measure(subject))
            yield Produced(run.run_id, measurement, made)
        except Exception as error:
            yield _failure(run, measurement, error)
    yield Ended(run.run_id)


def _progress(cohort: list[Training], tasks: dict[Training, Task]) -> Iterator[Event]:
    leader, saved = cohort[0], time.monotonic()
    run = tasks[leader].settings
    for _ in advance(cohort):
        loss = float(leader.latest.train_loss[-1])
        yield Heartbeat(run.run_id, leader.state.epoch, run.parts.duration.epochs, loss)
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            for training in (training for training in cohort if not training.error):
                content = records.encode_checkpoint(training.checkpoint())
                yield Saved(tasks[training].settings.run_id, content)
            saved = time.monotonic()


def _conclude(task: Task, finish: Callable[[], Finished]) -> Iterator[Event]:
    started = time.perf_counter()
    try:
        run = verified(finish())
        end = run.end._replace(seconds=run.end.seconds + time.perf_counter() - started)
        files = contents.run_files(task.settings, run._replace(end=end))
    except Exception as error:
        yield from _give_up(task, error)
    else:
        yield Produced(task.settings.run_id, None, files)
        yield from _measure(task, files)


def _give_up(task: Task, error: Exception) -> Iterator[Event]:
    yield _failure(task.settings, None, error)
    yield from _measure(task, {})


def _hand_over(task: Task, training: Training) -> Iterator[Event]:
    try:
        witness = witness_of(training.model, training.state.parameters)
        content = records.encode_checkpoint(training.checkpoint()._replace(witness=witness))
    except Exception as error:
        yield from _give_up(task, error)
    else:
        yield Saved(task.settings.run_id, content, handed_over=True)


def _take_over(run: Settings, end: Checkpoint) -> Finished:
    model = Model(run.parts.on_a_core())
    return finished_at(end, model, model.initial_parameters())


def _train(tasks: list[Task], has_gpu: bool, hands_over: bool = False) -> Iterator[Event]:
    begun: dict[Training, Task] = {}
    for task in tasks:
        started = time.perf_counter()
        try:
            training = Training(Model(task.settings.parts, has_gpu=has_gpu), task.start)
            training.model.prepare()
        except Exception as error:
            yield from _give_up(task, error)
        else:
            training.seconds += time.perf_counter() - started
            begun[training] = task
    waiting = deque(cohorts(list(begun)))
    while waiting:
        cohort, shared_error = waiting.popleft(), None
        try:
            yield from _progress(cohort, begun)
        except Exception as error:
            if half := len(cohort) // 2:  # the device may have run out of memory
                waiting.extendleft([cohort[half:], cohort[:half]])
                continue
            shared_error = error
        for training in cohort:
            task = begun.pop(training)
            if fault := shared_error or training.error:
                yield from _give_up(task, fault)
            elif hands_over:
                yield from _hand_over(task, training)
            else:
                yield from _conclude(task, training.finish)


def perform(
    tasks: Iterable[Task], *, has_gpu: bool = False, hands_over: bool = False
) -> Iterator[Event]:
    """A run's own errors come back as data, so that they stop no other run and are not retried.

    A worker that `hands_over` only trains, so that its GPU does not wait for all the rest.
    """
    together = []
    with one_thread():
        for task in tasks:
            if task.stored is not None:
                yield from _measure(task, task.stored)
            elif task.start and task.start.witness:
                yield from _conclude(task, partial(_take_over, task.settings, task.start))
            elif task.settings.parts.engine.chosen(has_gpu=has_gpu).trains_batches:
                together.append(task)
            else:
                yield from _train([task], has_gpu)
        yield from _train(together, has_gpu, hands_over)
