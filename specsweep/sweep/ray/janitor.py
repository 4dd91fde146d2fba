"""Outlives the driver by a moment, to end its private Ray's processes and delete their files.

Run as a script with the scratch folder as its argument. It acts when stdin closes, which happens
even if the driver is killed. Ray's agents would linger a minute.
"""

import contextlib
import shutil
import signal
import sys

import psutil

# Set to the scratch folder while Ray starts. Its processes inherit it, and so can be told from all
# others even when their parent is dead.
MARK = "SPECSWEEP_PRIVATE_RAY"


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
    for _ in range(2):  # one may have started another just before it was killed
        processes = _marked(scratch)
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(processes, timeout=0.3)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
