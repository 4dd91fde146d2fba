"""Turn Ctrl-C and termination into a request that the sweep honours at a safe point."""

import os
import signal
import threading
from typing import Any

# Slurm warns of a time limit with SIGUSR1, which Tune would otherwise take for its own.
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, n)]
_GRACE_SECONDS = 15


class StopRequest:
    """Within the context, signals only set `received`. Leaving it raises what they meant."""

    def __init__(self, *, may_exit: bool) -> None:
        self._may_exit = may_exit
        self._deadline: threading.Timer | None = None
        self.received: int | None = None
        self._signals = _SIGNALS if threading.current_thread() is threading.main_thread() else []
        self._previous = {number: signal.getsignal(number) for number in self._signals}

    def listen(self) -> None:
        """Tune installs a handler of its own, so call this again once it has started."""
        for number in self._signals:
            signal.signal(number, self._note)

    def _note(self, number: int, _: Any) -> None:
        if self.received == number == signal.SIGINT:
            raise KeyboardInterrupt  # a second Ctrl-C does not wait for a safe point
        if self.received is None and self._may_exit:
            # Ray can block for minutes if the same signal took its own processes. Every file
            # is written atomically, so leaving without it is safe.
            code = 130 if number == signal.SIGINT else 143
            self._deadline = threading.Timer(_GRACE_SECONDS, os._exit, [code])
            self._deadline.daemon = True
            self._deadline.start()
        self.received = self.received or number

    def __enter__(self) -> "StopRequest":
        self.listen()
        return self

    def __exit__(self, *_: object) -> None:
        if self._deadline:
            self._deadline.cancel()
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        if self.received == signal.SIGINT:
            raise KeyboardInterrupt
        if self.received is not None:
            raise SystemExit(128 + signal.SIGTERM)
