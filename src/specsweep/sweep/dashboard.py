"""What a sweep shows in Ray's dashboard and exports as metrics."""

import time

from ray._raylet import setproctitle  # type: ignore[attr-defined]
from ray.util.metrics import Gauge

from specsweep.sweep.progress import Progress
from specsweep.sweep.tasks import Heartbeat

_LOG_SECONDS = 5


class RunDisplay:
    """A worker's current run: in its process title, its log, and two gauges."""

    def __init__(self) -> None:
        # Ray tags these with the worker. A tag for each run would leave thousands of series.
        self._epoch = Gauge("specsweep_epoch", "The epoch of this worker's run.")
        self._loss = Gauge("specsweep_train_loss", "The train loss of this worker's run.")
        self._labels: dict[str, str] = {}
        self._logged = 0.0

    def begin(self, trial: str, labels: dict[str, str]) -> None:
        print(f"trial {trial}", flush=True)
        self._labels, self._logged = labels, time.monotonic()

    def show(self, beat: Heartbeat) -> None:
        label = self._labels[beat.run_id]
        text = f"epoch {beat.epoch}/{beat.epochs} loss {beat.train_loss:.3g} {label}"
        setproctitle(f"ray::SpecsweepWorker {text}")
        self._epoch.set(beat.epoch)
        self._loss.set(beat.train_loss)
        if time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged = time.monotonic()
            print(f"run {beat.run_id} {text}", flush=True)


class SweepGauges:
    """The job's runs by state, with those done before this command."""

    def __init__(self, job: str, progress: Progress, done_before: int, failed_before: int) -> None:
        self._job, self._progress = job, progress
        self._before = done_before, failed_before
        self._gauges = [
            Gauge(f"specsweep_runs_{state}", f"Runs {state}.", tag_keys=("job_name",))
            for state in ("done", "failed", "remaining")
        ]

    def publish(self) -> None:
        """Call often: Ray exports a gauge only if it was set since the last export."""
        progress, (done, failed) = self._progress, self._before
        counts = done + progress.done, failed + progress.failed, progress.remaining
        for gauge, count in zip(self._gauges, counts, strict=True):
            gauge.set(count, {"job_name": self._job})
