"""The command as a real process, with a scratch home and no way to call out."""

import contextlib
import os
import site
import subprocess
import sys
import time
from pathlib import Path

import psutil

ENDLESS = "epochs=5e7", "eval_every=1e4"  # overrides that make a run outlast any test


def shortened(module, **limits):
    """Python for `Command`'s `before`, which changes constants of a module of specsweep."""
    lines = [f"import specsweep.{module} as module"]
    for name, value in limits.items():
        lines += [f"assert hasattr(module, {name!r})", f"module.{name} = {value!r}"]
    return "\n".join(lines)


def with_module(folder, name, source):
    """The environment in which Python also finds a module with this source."""
    path = Path(folder, *name.split(".")).with_suffix(".py")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source)
    places = filter(None, [os.fspath(folder), os.getenv("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join(places)}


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
    """`specsweep WORDS` in its own process group, as a terminal would start it.

    `before` is Python that runs first, for instance to shorten a limit.
    """

    def __init__(self, folder, *words, environment=None, before=""):
        program = f"{before}\nfrom specsweep.cli import main\nmain()"
        self.folder = Path(folder)
        self._log = self.folder / f"{time.monotonic_ns()}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-c", program, *map(str, words)],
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

    def wait_for_text(self, text):
        self.wait_for(lambda: text in self.output)

    def wait_for_training(self, node=None):
        """The workers that are in the middle of a run, here or on a node of a cluster."""
        processes = node.processes if node else self.descendants
        return self.wait_for(lambda: workers_among(processes(), "epoch"))

    def finish(self, seconds=300):
        code = self.process.wait(seconds)
        assert "Traceback" not in self.output, self.output
        return code

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
