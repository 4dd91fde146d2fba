"""A fresh Ray Tune `Tuner` over the missing runs. Only the result folder says what is done."""

import logging
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import Any

import ray
from ray import tune
from ray.air.execution._internal import actor_manager
from ray.tune.execution import class_cache
from ray.tune.execution.tune_controller import TuneController
from ray.tune.search import Searcher

from specsweep.sweep.batching import Bundle, batches
from specsweep.sweep.ledger import Ledger
from specsweep.sweep.machine import usable_cores
from specsweep.sweep.planning import Work
from specsweep.sweep.ray.deaths import DeathAwareEvents
from specsweep.sweep.ray.dispatch import Dispatcher
from specsweep.sweep.ray.gpus import Gpus
from specsweep.sweep.ray.reuse import reuse_sparing_starters
from specsweep.sweep.ray.session import Session, environment, replaced
from specsweep.sweep.ray.watchdog import watching_ray
from specsweep.sweep.ray.worker import SpecsweepWorker
from specsweep.sweep.signals import StopRequest
from specsweep.sweep.stalls import Stalls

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


class _Suggestions(Searcher):
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self._dispatcher = dispatcher

    def suggest(self, trial_id: str) -> Any:
        return self._dispatcher.next_config(trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """`_Reports` hears of it, with the trial."""

    def save(self, checkpoint_path: str) -> None:
        """The result folder is the only state."""


class _Reports(tune.Callback):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self._dispatcher.tick()

    def on_trial_start(self, *_: Any, **event: Any) -> None:
        self._dispatcher.begin(event["trial"])

    def on_trial_result(self, *_: Any, **event: Any) -> None:
        self._dispatcher.receive(event["result"])

    def on_trial_complete(self, *_: Any, **event: Any) -> None:
        self._dispatcher.retire(event["trial"])

    on_trial_error = on_trial_complete


class _Halt(tune.Stopper):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._dispatcher.halted


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def tune_runs(ledger: Ledger, stop: StopRequest, workers: int | None, session: Session) -> None:
    with watching_ray(stop), closing(Gpus(ledger)) as gpus:
        gpus.try_out(stop)
        ledger.progress.start()
        stalls = Stalls(ledger.progress.say)
        while (ledger.open or ledger.more()) and not stop.requested:
            if not _fit(ledger, stop, workers, session, gpus, stalls).needs_new_batches:
                break


def _fit(
    ledger: Ledger,
    stop: StopRequest,
    workers: int | None,
    session: Session,
    gpus: Gpus,
    stalls: Stalls,
) -> Dispatcher:
    resources = ray.cluster_resources()
    cores = int(resources.get("CPU", 0))

    def bundled(work: Collection[Work]) -> list[Bundle]:
        made = batches(work, workers or max(cores, 1), gpus.count)
        if not session.private:
            return made
        most = int(resources["memory"])  # a request past the machine's would wait for ever
        each = max(1, (workers or usable_cores()) // max(1, ledger.most_at_once, len(ledger.open)))
        return [batch._replace(memory=min(batch.memory, most), cores=each) for batch in made]

    queue = bundled(ledger.open.values())
    # Waiting trials are what makes a cluster grow.
    waiting = cores if session.private else max(200, cores)
    waiting += sum(batch.gpu for batch in queue)  # those must not keep the others from the cores
    dispatcher = Dispatcher(ledger, queue, bundled, stop, gpus, stalls)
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
    with (
        environment(settings),
        _silenced("ray.tune"),
        replaced(TuneController, "_maybe_reuse_cached_actor", reuse_sparing_starters),
        replaced(actor_manager, "RayEventManager", DeathAwareEvents),
        # Workers need none of these, and with any, Tune could not use one that is already running.
        replaced(class_cache, "DEFAULT_ENV_VARS", {}),
        replaced(class_cache, "ENV_VARS_TO_PROPAGATE", set()),
    ):
        tuner.fit()
    if dispatcher.error is not None:
        raise dispatcher.error
    return dispatcher
