"""End a sweep that gets nowhere through no fault of its runs."""

import time
from collections import Counter
from collections.abc import Callable, Iterable

from specsweep.errors import SweepError

MOST_LOSSES = 5
WAIT_SECONDS = 1800.0
_NOTICE_SECONDS = 60
_LONGEST_TICK = 5  # a longer gap was spent suspended or on storage, not waiting for a worker
_SAFE = "No run is stored as failed for this, and the same command goes on."


class Stalls:
    """Counts what has gone wrong since the sweep last had something to save."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        # By run, so that many nodes lost at one stroke count once.
        self._losses: Counter[str] = Counter()
        self._failed_starts = 0
        self._waited, self._ticked = 0.0, time.monotonic()

    def progressed(self) -> None:
        self._losses.clear()
        self._failed_starts, self._waited = 0, 0.0

    def lost(self, run_ids: Iterable[str], reason: str) -> None:
        self._losses.update(run_ids)
        if MOST_LOSSES in self._losses.values():
            raise SweepError(
                f"workers keep being lost, {MOST_LOSSES} times under one run with no progress in "
                f"between. The last time, {reason}. {_SAFE}"
            )

    def failed_to_start(self, reason: str) -> None:
        self._failed_starts += 1
        if self._failed_starts == MOST_LOSSES:
            raise SweepError(
                f"workers keep dying as they start, {MOST_LOSSES} with no progress in between. "
                f"The last time, {reason}. {_SAFE}"
            )

    def tick(self, unmet: str | None) -> None:
        """`unmet` is what a worker needs, if none is at work."""
        before, now = self._waited, time.monotonic()
        elapsed, self._ticked = min(now - self._ticked, _LONGEST_TICK), now
        if unmet is None:
            return
        self._waited += elapsed
        advice = f"One needs {unmet} on one node; `ray status` shows what the cluster has."
        limit = f"{WAIT_SECONDS / 60:.3g} minutes"
        if self._waited > WAIT_SECONDS:
            raise SweepError(f"there has been no worker for {limit}. {advice} {_SAFE}")
        if before <= _NOTICE_SECONDS < self._waited:
            self._say(f"No worker for a minute; waiting up to {limit}. {advice}")
