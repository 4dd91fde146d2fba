"""Turn batches into trials as Tune asks for them, and queue again what a dead worker held."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from specsweep.errors import SweepError
from specsweep.settings import Settings
from specsweep.store.records import Failure
from specsweep.sweep.batching import Bundle
from specsweep.sweep.ledger import Ledger
from specsweep.sweep.planning import Work
from specsweep.sweep.ray.dashboard import SweepGauges
from specsweep.sweep.ray.deaths import Death, Inquest, unfit
from specsweep.sweep.ray.gpus import Gpus
from specsweep.sweep.signals import StopRequest
from specsweep.sweep.stalls import Stalls
from specsweep.sweep.tasks import Heartbeat, Measuring, Saved
from specsweep.values import as_label
from specsweep.version import build_name

_GPU_COUNT_SECONDS = 3
_MOST_NAMED = 8
# Workers run no user code, so these are faults of a node's installation.
_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError")


class Dispatcher:
    def __init__(
        self,
        ledger: Ledger,
        queue: list[Bundle],
        bundled: Callable[[list[Work]], list[Bundle]],
        stop: StopRequest,
        gpus: Gpus,
        stalls: Stalls,
    ) -> None:
        self._ledger, self._queue, self._stop, self._stalls = ledger, deque(queue), stop, stalls
        self._gpus, self._planned_gpus, self._counted_gpus = gpus, gpus.count, time.monotonic()
        self._bundled = bundled
        self.error: Exception | None = None
        self._live: dict[str, Bundle] = {}  # by trial id, until its runs are done or queued again
        self._started: set[str] = set()
        self._inquests: dict[str, Inquest] = {}
        self._last_reason = ""
        self._job = job = ledger.plan.job
        cases = dict.fromkeys(key for case in job.axes.get("cases", ()) for key in case)
        self._axes = [*cases, *(key for key in job.axes if key != "cases")][:_MOST_NAMED]
        failed = 0 if ledger.plan.retry_failed else ledger.plan.tally.failed
        self._gauges = SweepGauges(job.name, ledger.progress, ledger.plan.tally.done, failed)

    @property
    def halted(self) -> bool:
        return bool(self._stop.requested or self.error or self.needs_new_batches)

    @property
    def needs_new_batches(self) -> bool:
        now, planned = self._gpus.count, self._planned_gpus
        # Deaths are counted first, or GPU nodes could come and go for ever.
        return (now > planned or (now == 0 and planned > 0)) and not self._inquests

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
            self._close_inquests()
            self._stalls.tick(self._unmet_need())
            if time.monotonic() - self._counted_gpus > _GPU_COUNT_SECONDS:
                self._counted_gpus = time.monotonic()
                on_gpu = {trial_id for trial_id, batch in self._live.items() if batch.gpu}
                self._gpus.update(starved=bool(on_gpu) and on_gpu.isdisjoint(self._started))

    def _unmet_need(self) -> str | None:
        if self._started or not self._live:
            return None
        smallest = min(self._live.values(), key=lambda batch: batch.memory)
        return f"a free {'GPU' if smallest.gpu else 'core'} and {smallest.memory / 2**30:.3g} GiB"

    def next_config(self, trial_id: str) -> Any:
        if not self._queue and self._inquests:
            self.tick()  # with no trial left, Tune calls nothing but this
        if not (self._queue or self.halted):
            with self._guarded():
                self._queue.extend(self._bundled(self._ledger.more()))
        if self.halted:
            return Searcher.FINISHED
        if not self._queue:
            return None if self._live else Searcher.FINISHED
        with self._guarded():
            batch = self._queue.popleft()
            tasks = [(self._label(t.settings), t) for t in map(self._ledger.task, batch.run_ids)]
            self._live[trial_id] = batch
            name = tasks[0][0]
            if len(tasks) > 1:
                name += f" and {len(tasks) - 1} more"
            return {
                "job": self._job.name,
                "name": name,
                "build": build_name(),
                "memory": batch.memory,
                "gpu": batch.gpu,
                "cores": batch.cores,
                "hands_over": batch.gpu and "CPU" in ray.cluster_resources(),
                "tasks": pickle.dumps(tasks),
            }
        return Searcher.FINISHED

    def begin(self, trial: Trial) -> None:
        self._started.add(trial.trial_id)

    def receive(self, result: dict[str, Any]) -> None:
        node = f"node {result['hostname']} ({result['node_ip']})"
        with self._guarded():
            if "refusal" in result:
                raise SweepError(
                    f"{result['refusal']}, and the driver has {build_name()}. That node has "
                    "trained nothing; install the same checkout on every node."
                )
            if "gpu_problem" in result:
                self._gpus.reject(node, result["gpu_problem"])
            handed_over = []
            for event in result.pop("events"):
                if isinstance(event, Failure) and event.reason.startswith(_IMPORT_ERRORS):
                    raise unfit(node, event.reason)
                self._ledger.enter(event)
                if not isinstance(event, Heartbeat | Measuring):
                    self._stalls.progressed()
                if isinstance(event, Saved) and event.handed_over:
                    handed_over.append(event.run_id)
            if handed_over:
                self._pass_on(result["trial_id"], handed_over)

    def _pass_on(self, trial_id: str, run_ids: list[str]) -> None:
        """From a GPU's trial to new ones on the cores, which go before those that wait."""
        batch, gone = self._live[trial_id], set(run_ids)
        kept = tuple(run_id for run_id in batch.run_ids if run_id not in gone)
        self._live[trial_id] = batch._replace(run_ids=kept)
        self._queue.extendleft(self._bundled([self._ledger.open[run_id] for run_id in run_ids]))

    def retire(self, trial: Trial) -> None:
        trial.config.pop("tasks", None)  # Tune keeps every trial until the end
        trial.evaluated_params.pop("tasks", None)
        if trial.status == Trial.ERROR and not self.halted:
            with self._guarded():
                self._inquests[trial.trial_id] = Inquest(trial)
        else:
            self._live.pop(trial.trial_id, None)
            self._started.discard(trial.trial_id)

    def _close_inquests(self) -> None:
        for trial_id, inquest in list(self._inquests.items()):
            if death := inquest.verdict():
                del self._inquests[trial_id]
                self._requeue(self._live.pop(trial_id), death, started=trial_id in self._started)
                self._started.discard(trial_id)

    def _requeue(self, batch: Bundle, death: Death, *, started: bool) -> None:
        if death.reason != self._last_reason:  # a lost node takes many workers
            self._last_reason = death.reason
            self._ledger.progress.say(f"warning: a worker died: {death.reason}")
        left = [run_id for run_id in batch.run_ids if run_id in self._ledger.open]
        size = len(batch.run_ids)
        if not started and not death.node_lost:  # the worker had not seen its runs yet
            self._stalls.failed_to_start(death.reason)
        elif not death.may_be_the_run:
            self._stalls.lost(left, death.reason)
        elif len(left) == 1:
            self._ledger.lose(left[0], death.reason, 1)
            left = [run_id for run_id in left if run_id in self._ledger.open]
        else:
            # No run is blamed until it is alone. A GPU needs large batches, so it gets halves.
            size = max(1, (len(left) + 1) // 2) if batch.gpu else 1
        for start in range(0, len(left), size):
            self._queue.appendleft(batch._replace(run_ids=tuple(left[start : start + size])))

    def __reduce__(self) -> tuple[Any, ...]:
        """Tune pickles its searcher and callbacks for a restore that never happens."""
        return dict, ()
