"""Turn Ctrl-C, termination and the loss of Ray into a request that the sweep stop."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from specsweep.errors import SweepError

# Slurm warns of a time limit with SIGUSR1, which Tune would otherwise take for its own.
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, n)]
_GRACE_SECONDS = 15
_STOPPED = "Stopped. Written runs are safe; the same command goes on."
_SHOW_CURSOR = "\x1b[?25h"  # the progress bar hides it


def _exit_now(code: int, message: str) -> None:
    """Safe, since every file is written atomically and the janitor ends a private Ray."""
    if os.isatty(2):
        message = f"{_SHOW_CURSOR}\n{message}"
    with suppress(OSError):
        os.write(2, f"{message}\n".encode())  # the main thread may hold the lock of sys.stderr
    os._exit(code)


class StopRequest:
    """Within the context, signals only set `received`. Leaving it raises what they meant."""

    def __init__(self, *, may_exit: bool) -> None:
        self._may_exit, self._may_interrupt = may_exit, True
        self._deadline: threading.Timer | None = None
        self._wakeup: socket.socket | None = None
        self._failure: str | None = None
        self.received: int | None = None
        self._signals = _SIGNALS if threading.current_thread() is threading.main_thread() else []
        self._previous = {number: signal.getsignal(number) for number in self._signals}

    @property
    def requested(self) -> bool:
        return bool(self.received or self._failure)

    def listen(self) -> None:
        """Tune installs a handler of its own, so call this again once it has started."""
        for number in self._signals:
            signal.signal(number, self._note)

    def fail(self, message: str) -> None:
        """Stop the sweep from any thread. Leaving the context raises a SweepError."""
        self._failure = message
        self._exit_after_grace(1, f"error: {message}")

    @contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """Within this, a second Ctrl-C raises nothing."""
        self._may_interrupt = False
        try:
            yield
        finally:
            self._may_interrupt = True

    def _exit_after_grace(self, code: int, message: str) -> None:
        """Calls to Ray block for minutes once its own processes are gone."""
        if self._may_exit and self._deadline is None:
            self._deadline = threading.Timer(_GRACE_SECONDS, _exit_now, [code, message])
            self._deadline.daemon = True
            self._deadline.start()

    def _note(self, number: int, _: Any) -> None:
        again = self.received is not None and number == signal.SIGINT
        self.received = self.received or number
        if again and self._may_interrupt and not self._may_exit:
            raise KeyboardInterrupt  # a second Ctrl-C does not wait for a safe point

    def _enforce(self, signals: socket.socket) -> None:
        """In a thread, since `_note` does not run while the main one is in a call to Ray."""
        with signals:
            while arrived := signals.recv(1):
                if arrived[0] == signal.SIGINT and self._deadline:
                    _exit_now(130, _STOPPED)
                if arrived[0] in _SIGNALS:
                    self._exit_after_grace(130 if arrived[0] == signal.SIGINT else 143, _STOPPED)

    def __enter__(self) -> StopRequest:
        self.listen()
        if self._may_exit and self._signals:
            signals, self._wakeup = socket.socketpair()
            self._wakeup.setblocking(False)
            signal.set_wakeup_fd(self._wakeup.fileno())
            threading.Thread(target=self._enforce, args=[signals], daemon=True).start()
        return self

    def _release(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        if self._wakeup:
            signal.set_wakeup_fd(-1)
            self._wakeup.close()
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def __exit__(self, *_: object) -> None:
        if not (self._may_exit and self.received):  # a command on its way out keeps its limits
            self._release()
        if self.received == signal.SIGINT:
            raise KeyboardInterrupt
        if self.received is not None:
            raise SystemExit(128 + signal.SIGTERM)
        if self._failure:
            raise SweepError(self._failure) from None  # whatever else went wrong followed from it
