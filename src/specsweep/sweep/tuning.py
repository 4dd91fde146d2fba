"""A fresh Ray Tune `Tuner` over the missing runs. Only the result folder says what is done."""

import logging
import pickle
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from specsweep.sweep.batching import Batch, batches
from specsweep.sweep.ledger import Ledger
from specsweep.sweep.session import connected, environment, usable_cores
from specsweep.sweep.signals import StopRequest
from specsweep.sweep.worker import SpecsweepWorker
from specsweep.values import as_text

_TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_FORCE_TRIAL_CLEANUP_S": "1",
    # Tune's own logs and snapshots would cost more than short runs do, and are never read.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
}


class _Dispatcher:
    """Turns batches into trials as Tune asks for them, and queues again what a dead worker held."""

    def __init__(self, ledger: Ledger, queue: list[Batch], axes: list[str], stop: StopRequest):
        self.ledger, self.stop = ledger, stop
        self.error: Exception | None = None
        self._queue, self._axes = deque(queue), axes
        self._live: dict[str, Batch] = {}

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Tune would blame the trial for the driver's error; end the sweep with it instead."""
        try:
            yield
        except Exception as error:
            self.error = self.error or error

    def next_config(self, trial_id: str) -> Any:
        if not self._queue:
            return None if self._live else Searcher.FINISHED
        with self._guarded():
            batch = self._live[trial_id] = self._queue.popleft()
            tasks = [self.ledger.task(run_id) for run_id in batch.run_ids]
            record = tasks[0].settings.record
            name = ",".join(f"{key}={as_text(record[key])}" for key in self._axes) or "run"
            name += f" +{len(tasks) - 1} more" * (len(tasks) > 1)
            return {"name": name, "memory": batch.memory, "tasks": pickle.dumps(tasks)}
        return None

    def receive(self, result: dict[str, Any]) -> None:
        events = result.pop("events")
        if self.error is None:
            with self._guarded():
                for event in events:
                    self.ledger.enter(event)

    def retire(self, trial: Trial) -> None:
        trial.config.pop("tasks", None)  # Tune keeps every trial until the end
        trial.evaluated_params.pop("tasks", None)
        batch = self._live.pop(trial.trial_id)
        if self.error is not None or self.stop.received:
            return
        with self._guarded():
            for run_id in filter(self.ledger.open.__contains__, batch.run_ids):
                self.ledger.lose(run_id, _cause_of_death(trial))
                if run_id in self.ledger.open:  # alone, so that it cannot take others with it
                    self._queue.appendleft(Batch((run_id,), batch.memory))

    def __reduce__(self) -> tuple[Any, ...]:
        """Tune pickles its searcher and callbacks for a restore that never happens."""
        return dict, ()


def _cause_of_death(trial: Trial) -> str:
    error = trial.get_pickled_error()
    if isinstance(error, ray.exceptions.OutOfMemoryError):
        return "the node ran out of memory; use fewer workers or a larger machine"
    if isinstance(error, ray.exceptions.RayTaskError):
        raise error  # a run's own errors come back as data, so this one is not the run's
    return "it was killed or its node was lost, which is often a lack of memory"


class _Suggestions(Searcher):
    def __init__(self, dispatcher: _Dispatcher) -> None:
        super().__init__()
        self._dispatcher = dispatcher

    def suggest(self, trial_id: str) -> Any:
        return self._dispatcher.next_config(trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """`_Reports` hears of it, with the trial."""

    def save(self, checkpoint_path: str) -> None:
        """The result folder is the only state."""


class _Reports(tune.Callback):
    def __init__(self, dispatcher: _Dispatcher) -> None:
        self._dispatcher = dispatcher

    def setup(self, *_: Any, **__: Any) -> None:
        self._dispatcher.stop.listen()

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self._dispatcher.stop.listen()

    def on_trial_result(self, *_: Any, **event: Any) -> None:
        self._dispatcher.receive(event["result"])

    def on_trial_complete(self, *_: Any, **event: Any) -> None:
        self._dispatcher.retire(event["trial"])

    on_trial_error = on_trial_complete


class _Halt(tune.Stopper):
    def __init__(self, dispatcher: _Dispatcher) -> None:
        self._dispatcher = dispatcher

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return bool(self._dispatcher.stop.received or self._dispatcher.error)


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def tune_runs(
    ledger: Ledger, name: str, axes: list[str], workers: int | None, address: str | None
) -> None:
    local_workers = min(workers or usable_cores(), len(ledger.open))
    with StopRequest() as stop, connected(address, local_workers, ledger.progress.say) as session:
        stop.listen()
        resources = ray.cluster_resources()
        cores = int(resources.get("CPU", 0))
        queue = batches(ledger.open.values(), workers or max(cores, 1))
        if session.private:  # a request past the machine's memory would wait for ever
            most = int(resources["memory"])
            queue = [batch._replace(memory=min(batch.memory, most)) for batch in queue]
        # Waiting trials are what makes a cluster grow.
        waiting = cores if session.private else max(200, cores)
        dispatcher = _Dispatcher(ledger, queue, axes, stop)
        tuner = tune.Tuner(
            SpecsweepWorker,
            tune_config=tune.TuneConfig(
                search_alg=_Suggestions(dispatcher),
                num_samples=-1,
                max_concurrent_trials=None if session.private else workers,
                reuse_actors=True,
                trial_name_creator=lambda trial: trial.config["name"],
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name=f"specsweep-{session.scratch.name}",
                storage_path=str(session.scratch / "tune"),
                callbacks=[_Reports(dispatcher)],
                stop=_Halt(dispatcher),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        )
        settings = _TUNE_SETTINGS | {"TUNE_MAX_PENDING_TRIALS_PG": str(waiting)}
        if not stop.received:
            ledger.progress.start()
            with environment(settings), _silenced("ray.tune"):
                tuner.fit()
        if dispatcher.error is not None:
            raise dispatcher.error
