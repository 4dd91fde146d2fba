"""Turn batches into trials as Tune asks for them, and queue again what a dead worker held."""

import math
import pickle
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from specsweep.errors import InputError, SweepError
from specsweep.settings import Settings
from specsweep.sweep.batching import Batch
from specsweep.sweep.dashboard import SweepGauges
from specsweep.sweep.ledger import Ledger
from specsweep.sweep.signals import StopRequest
from specsweep.sweep.tasks import Measuring
from specsweep.values import as_label
from specsweep.version import build_name

_IDLE_NOTICE_SECONDS = 60
_GPU_COUNT_SECONDS = 3
_MOST_NAMED = 8


def _cause_of_death(error: BaseException | None) -> tuple[str, float]:
    """The reason for a trial's end, and how far its runs may be to blame."""
    if isinstance(error, ray.exceptions.OutOfMemoryError):
        return "the node ran out of memory; use fewer workers or a larger machine", 1
    if isinstance(error, ray.exceptions.RayTaskError) or getattr(error, "actor_init_failed", False):
        # A run's own errors come back as data, so every other trial would meet this one too.
        raise SweepError(f"a worker cannot work; has each node specsweep {build_name()}?\n{error}")
    if getattr(error, "preempted", False) or "node has died" in str(error):
        return "its node was lost", 0.25
    return "it was killed, which is often for lack of memory", 1


class Dispatcher:
    def __init__(self, ledger: Ledger, queue: list[Batch], stop: StopRequest) -> None:
        self._ledger, self._queue, self._stop = ledger, deque(queue), stop
        self.error: Exception | None = None
        self.lost_gpus, self._counted_gpus = False, time.monotonic()
        self._live: dict[str, Batch] = {}
        self._heard, self._warned = time.monotonic(), False
        self._job = job = ledger.plan.job
        cases = dict.fromkeys(key for case in job.axes.get("cases", ()) for key in case)
        self._axes = [*cases, *(key for key in job.axes if key != "cases")][:_MOST_NAMED]
        failed = 0 if ledger.plan.retry_failed else ledger.plan.tally.failed
        self._gauges = SweepGauges(job.name, ledger.progress, ledger.plan.tally.done, failed)

    @property
    def halted(self) -> bool:
        return bool(self._stop.received or self.error or self.lost_gpus)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Tune would blame the trial for the driver's error; end the sweep with it instead."""
        try:
            yield
        except Exception as error:
            self.error = self.error or error

    def _label(self, run: Settings) -> str:
        values = ((key, run.record[key]) for key in self._axes)
        named = ",".join(f"{key}={as_label(value)}" for key, value in values if value is not None)
        return named or self._job.name

    def tick(self) -> None:
        self._stop.listen()
        self._gauges.publish()
        with self._guarded():
            self._ledger.writer.check()
        if time.monotonic() - self._counted_gpus > _GPU_COUNT_SECONDS:
            self._counted_gpus = time.monotonic()
            waiting = any(batch.gpu for batch in self._live.values())
            self.lost_gpus = waiting and not ray.cluster_resources().get("GPU")
        if time.monotonic() - self._heard > _IDLE_NOTICE_SECONDS and self._live:
            self._heard = math.inf
            memory = min(batch.memory for batch in self._live.values()) / 2**30
            self._ledger.progress.say(
                f"No word from a worker for a minute. Each needs a free core and {memory:.3g} GiB "
                "on one node; `ray status` shows what the cluster has."
            )

    def next_config(self, trial_id: str) -> Any:
        if not self._queue:
            return None if self._live else Searcher.FINISHED
        with self._guarded():
            batch = self._queue.popleft()
            tasks = [(self._label(t.settings), t) for t in map(self._ledger.task, batch.run_ids)]
            self._live[trial_id] = batch
            return {
                "job": self._job.name,
                "name": tasks[0][0] + f" and {len(tasks) - 1} more" * (len(tasks) > 1),
                "build": build_name(),
                "memory": batch.memory,
                "gpus": int(batch.gpu),
                "tasks": pickle.dumps(tasks),
            }
        return Searcher.FINISHED

    def receive(self, result: dict[str, Any]) -> None:
        self._heard = time.monotonic()
        with self._guarded():
            if "refusal" in result:
                raise InputError(
                    f"{result['refusal']}, and the driver has {build_name()}. That node has "
                    "trained nothing; install the same checkout on every node."
                )
            if result.get("gpu_unused") and not self._warned:
                self._warned = True
                self._ledger.progress.say(
                    "warning: Ray has a GPU that JAX cannot use, so its runs share one core; "
                    'install the "cuda" extra on that node, or set engine=numba'
                )
            for event in result.pop("events"):
                self._ledger.enter(event)
                self._heard = math.inf if isinstance(event, Measuring) else self._heard

    def retire(self, trial: Trial) -> None:
        trial.config.pop("tasks", None)  # Tune keeps every trial until the end
        trial.evaluated_params.pop("tasks", None)
        batch = self._live.pop(trial.trial_id, None)
        if batch is None or self.halted:
            return
        with self._guarded():
            for run_id in filter(self._ledger.open.__contains__, batch.run_ids):
                self._ledger.lose(run_id, *_cause_of_death(trial.get_pickled_error()))
            # Runs go again alone, so that none can take others with it; on a GPU, in halves.
            left = tuple(filter(self._ledger.open.__contains__, batch.run_ids))
            size = len(left) // 2 + 1 if batch.gpu and len(left) > 2 else 1
            for start in range(0, len(left), size):
                self._queue.appendleft(batch._replace(run_ids=left[start : start + size]))

    def __reduce__(self) -> tuple[Any, ...]:
        """Tune pickles its searcher and callbacks for a restore that never happens."""
        return dict, ()
