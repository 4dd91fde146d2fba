"""What a sweep shows in Ray's dashboard and exports as metrics."""

import time

from ray._raylet import setproctitle  # type: ignore[attr-defined]
from ray.util.metrics import Gauge

from specsweep.sweep.progress import Progress
from specsweep.sweep.tasks import Heartbeat, Measuring

_LOG_SECONDS = 5


class RunDisplay:
    """A worker's current run: in its process title, its log, and two gauges."""

    def __init__(self) -> None:
        # Ray tags these with the worker. A tag for each run would leave thousands of series.
        self._epoch = Gauge("specsweep_epoch", "The epoch of this worker's run.")
        self._loss = Gauge("specsweep_train_loss", "The train loss of this worker's run.")
        self._labels: dict[str, str] = {}
        self._text, self._logged = "", 0.0

    def begin(self, trial: str, labels: dict[str, str]) -> None:
        print(f"trial {trial}", flush=True)
        self._labels, self._text, self._logged = labels, "", time.monotonic()

    def restore(self) -> None:
        """Ray resets the title at each call to the actor."""
        if self._text:
            setproctitle(f"ray::SpecsweepWorker {self._text}")

    def show(self, event: Heartbeat | Measuring) -> None:
        if isinstance(event, Heartbeat):
            doing = f"epoch {event.epoch}/{event.epochs} loss {event.train_loss:.3g}"
            self._epoch.set(event.epoch)
            self._loss.set(event.train_loss)
        else:
            doing = f"measuring {event.name}"
        self._text = f"{doing} {self._labels[event.run_id]}"
        self.restore()
        if time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged = time.monotonic()
            print(f"run {event.run_id} {self._text}", flush=True)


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
