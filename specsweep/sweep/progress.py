"""Progress: a bar with the time left on a terminal or in a notebook, and otherwise plain lines."""

import sys
import time
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from specsweep.notebooks import NotebookBar, in_notebook

_LINE_SECONDS = 10
_NOTEBOOK_SECONDS = 0.5


class Progress:
    def __init__(self, total: int, *, quiet: bool = False) -> None:
        self.total, self.done, self.failed = total, 0, 0
        self._quiet, self._remark = quiet, ""
        self._running: dict[str, float] = {}
        self._started = self._printed = time.monotonic()
        console = Console(stderr=True, force_jupyter=False)
        self._notebook = NotebookBar() if in_notebook() and not quiet else None
        self._plain = in_notebook() or not console.is_terminal
        self._bar = bars.Progress(
            bars.BarColumn(),
            bars.TextColumn("{task.description}", markup=False),
            console=console,
            disable=quiet or self._plain,
            refresh_per_second=2,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task(self._summary(0), total=total)

    def start(self) -> None:
        self._started = self._printed = time.monotonic()
        self._bar.start()
        if self._notebook:
            self._notebook.show(0, self._summary(0))

    def close(self) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def say(self, message: str) -> None:
        if not self._quiet:
            print(message, file=sys.stdout if self._notebook else sys.stderr, flush=True)

    def expect(self, total: int, remark: str) -> None:
        """For work whose size is only estimated until it ends."""
        self.total, self._remark = total, remark
        self._bar.update(self._task, total=total)

    def running(self, run_id: str, fraction: float) -> None:
        self._running[run_id] = fraction
        self._show()

    def ended(self, run_id: str, *, failed: bool) -> None:
        self._running.pop(run_id, None)
        if failed:
            self.failed += 1
        else:
            self.done += 1
        self._show()

    @property
    def remaining(self) -> int:
        return self.total - self.done - self.failed

    def _summary(self, completed: float) -> str:
        elapsed = time.monotonic() - self._started
        text = f"{self.done:,}/{self.total:,} runs done, {self.failed:,} failed"
        text += f", {timedelta(seconds=round(elapsed))} so far"
        settled = completed > 0.02 * self.total or elapsed > 60  # starting up skews a guess
        if completed and settled and self.remaining:
            left = elapsed * (self.total - completed) / completed
            text += f", about {timedelta(seconds=round(min(left, 1e9)))} left"
        return f"{text}; {self._remark}" if self._remark else text

    def _show(self) -> None:
        completed = self.done + self.failed + sum(self._running.values())
        self._bar.update(self._task, completed=completed, description=self._summary(completed))
        pause = _NOTEBOOK_SECONDS if self._notebook else _LINE_SECONDS
        if not self._plain or (time.monotonic() - self._printed < pause and self.remaining):
            return
        self._printed = time.monotonic()
        if self._notebook:
            self._notebook.show(completed / self.total, self._summary(completed))
        else:
            self.say(self._summary(completed))
