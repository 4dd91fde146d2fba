"""Outlives the driver by a moment, to end its private Ray's processes and delete their files.

Run as a script with the scratch folder as its argument. It acts when stdin closes, which happens
even if the driver is killed. Ray's agents would linger a minute.
"""

import contextlib
import shutil
import signal
import sys
import time

import psutil

# Set to the scratch folder while Ray starts. Its processes inherit it, and so can be told from all
# others even when their parent is dead.
MARK = "SPECSWEEP_PRIVATE_RAY"
_PATIENCE_SECONDS = 2


def _marked(scratch: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(MARK) == scratch:
                found.append(process)
    return found


def main() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a scheduler signals every process of a job
    scratch = sys.argv[1]
    sys.stdin.read()
    # One may start another just before it is killed. The dead have no environment.
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (processes := _marked(scratch)) and time.monotonic() < deadline:
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.02)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
