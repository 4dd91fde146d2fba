"""The command as a real process, with a scratch home and no way to call out."""

import contextlib
import os
import site
import subprocess
import sys
import time
from pathlib import Path

import psutil


def quiet_environment(home):
    return os.environ | {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def wait_until(condition, seconds=180, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(pause)
    return result


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def workers_among(processes, showing=""):
    """The Tune workers whose process title shows some text."""
    found = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            title = " ".join(process.cmdline())
            if title.startswith("ray::SpecsweepWorker") and showing in title:
                found.append(process)
    return found


class Command:
    """`specsweep WORDS` in its own process group, as a terminal would start it."""

    def __init__(self, folder, *words, environment=None, prefix=()):
        self.folder = Path(folder)
        self._log = self.folder / f"{time.monotonic_ns()}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*prefix, sys.executable, "-m", "specsweep", *map(str, words)],
                cwd=folder,
                env=quiet_environment(folder) | (environment or {}),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def wait_for(self, condition, pause=0.05):
        def met():
            ended, result = self.process.poll() is not None, condition()
            assert result or not ended, self.output
            return result

        return wait_until(met, pause=pause)

    def wait_for_runs(self, out, count=1):
        self.wait_for(lambda: len(list((self.folder / out).glob("runs/*.parquet"))) >= count)

    def finish(self):
        return self.process.wait(300)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
