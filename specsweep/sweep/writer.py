"""Writes in the background, so that workers never wait for storage, and rides out its faults."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from specsweep.errors import SweepError
from specsweep.store import s3
from specsweep.store.folder import Folder

# A full disk rarely clears by itself; an object store usually comes back.
PATIENCE_SECONDS = {"local": 15.0, "remote": 300.0}
_MOST_WAITING = 256


class Writer:
    """Actions for one run happen in order. `stopping` says that the user will not wait."""

    def __init__(self, folder: Folder, say: Callable[[str], None], stopping: Callable[[], bool]):
        self._folder, self._say, self._stopping = folder, say, stopping
        self._patience = PATIENCE_SECONDS["local" if folder.is_local else "remote"]
        self._lanes = [ThreadPoolExecutor(1) for _ in range(1 if folder.is_local else 16)]
        self._waiting: deque[Future[None]] = deque()
        self._given_up = threading.Event()
        self._last_warning = -self._patience

    def patiently[T](self, action: Callable[[], T]) -> T:
        deadline, pause = time.monotonic() + self._patience, 0.25
        while True:
            try:
                return action()
            except OSError as error:
                denial = s3.denial(error)  # waiting grants no permission
                out_of_time = time.monotonic() > deadline or self._stopping()
                if denial or out_of_time or self._given_up.is_set():
                    self._given_up.set()
                    cause = denial or f"storage failed ({error})"
                    raise SweepError(
                        f"{self._folder.name}: {cause}. Runs written so far are safe, and once it "
                        "is mended the same command finishes the sweep."
                    ) from None
                self._warn(error)
            time.sleep(pause)
            pause = min(2 * pause, 2)

    def _warn(self, error: OSError) -> None:
        if time.monotonic() - self._last_warning > self._patience:
            self._last_warning = time.monotonic()
            self._say(f"warning: {error}; trying again for {self._patience:g} s")

    def submit(self, run_id: str, action: Callable[[], None]) -> None:
        """Blocks while much is unwritten, which in turn pauses the workers."""
        lane = self._lanes[hash(run_id) % len(self._lanes)]
        self._waiting.append(lane.submit(self.patiently, action))
        self.check()

    def check(self, most_waiting: int = _MOST_WAITING) -> None:
        """Raise the error of any write that has failed for good."""
        while self._waiting and (self._waiting[0].done() or len(self._waiting) > most_waiting):
            self._waiting.popleft().result()

    def flush(self) -> None:
        self.check(most_waiting=0)

    def close(self) -> None:
        try:
            self.flush()
        finally:
            for lane in self._lanes:
                # After giving up, a small file may still fit on a disk, but S3 would take minutes.
                lane.shutdown(wait=False, cancel_futures=not self._folder.is_local)
            for lane in self._lanes:
                lane.shutdown()
