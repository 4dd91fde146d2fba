"""Outlives the driver by a moment, to end its private Ray's processes and delete their files.

Run as a script with the scratch folder as its argument. It reads process ids from stdin, and acts
when stdin closes, which happens even if the driver is killed. Ray's agents would linger a minute.
"""

import contextlib
import shutil
import signal
import sys

import psutil


def main() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a scheduler signals every process of a job
    # A Process remembers its start time, so a recycled id is never killed.
    processes = set()
    for line in sys.stdin:
        with contextlib.suppress(psutil.Error):
            processes.add(psutil.Process(int(line)))
    for process in list(processes):
        with contextlib.suppress(psutil.Error):
            processes.update(process.children(recursive=True))
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(processes, timeout=0.3)
    shutil.rmtree(sys.argv[1], ignore_errors=True)


if __name__ == "__main__":
    main()
