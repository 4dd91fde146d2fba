"""Turn Ctrl-C and termination into a request that the sweep honours at a safe point."""

import signal
import threading
from typing import Any

# Slurm warns of a time limit with SIGUSR1, which Tune would otherwise take for its own.
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, n)]


class StopRequest:
    """Within the context, signals only set `received`. Leaving it raises what they meant."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._signals = _SIGNALS if threading.current_thread() is threading.main_thread() else []
        self._previous = {number: signal.getsignal(number) for number in self._signals}

    def listen(self) -> None:
        """Ray and Tune each install handlers of their own, so call this again after they start."""
        for number in self._signals:
            signal.signal(number, self._note)

    def _note(self, number: int, _: Any) -> None:
        self.received = self.received or number

    def __enter__(self) -> "StopRequest":
        self.listen()
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        if self.received == signal.SIGINT:
            raise KeyboardInterrupt
        if self.received is not None:
            raise SystemExit(128 + signal.SIGTERM)
