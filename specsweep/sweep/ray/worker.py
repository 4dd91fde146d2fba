"""The Tune trainable: a reused actor that works through one batch of runs after another."""

import os
import pickle
import signal
import socket
import time
from collections.abc import Iterator
from typing import Any

import ray
from ray import tune

from specsweep.engines.numba.halves import with_cores
from specsweep.sweep.machine import gpu_problem
from specsweep.sweep.ray.dashboard import RunDisplay
from specsweep.sweep.tasks import Event, Heartbeat, Measuring, perform
from specsweep.version import build_name

_STEP_SECONDS = 2.0


def _end_on_sigterm(*_: object) -> None:
    """Ray's handler raises SystemExit, which Numba can turn into an error of the run."""
    os.write(2, b"*** SIGTERM received\n")  # deaths.py reads this
    os._exit(128 + signal.SIGTERM)


class SpecsweepWorker(tune.Trainable):
    """The config keys `build` and `tasks`, and the result `refusal`, hold across releases."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        # A GPU trial asks for no core, so a GPU group can offer none and not be rented for them.
        processor = "GPU" if config["gpu"] else "CPU"
        return tune.PlacementGroupFactory([{processor: 1, "memory": config["memory"]}])

    def __repr__(self) -> str:
        """The actor's name in the dashboard."""
        return f"{getattr(self, 'config', {}).get('job', 'specsweep')} worker"

    def setup(self, config: dict[str, Any]) -> None:
        signal.signal(signal.SIGTERM, _end_on_sigterm)
        self._has_gpu = bool(ray.get_gpu_ids())
        # JAX reads these when it starts. It ignores OMP_NUM_THREADS, and would use a GPU that Ray
        # has given to another worker.
        os.environ["PJRT_NPROC"] = "1"
        if not self._has_gpu:
            os.environ["JAX_PLATFORMS"] = "cpu"
        self._gpu_problem = gpu_problem() if self._has_gpu else None
        self._display = RunDisplay()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        # Taken out, because Tune sends the config back with every result.
        self._events = self._work(self.config.pop("tasks"))
        return True

    def _work(self, tasks: bytes) -> Iterator[Event]:
        labelled = pickle.loads(tasks)
        self._display.begin(self.trial_name, {t.settings.run_id: label for label, t in labelled})
        hands_over = self.config["hands_over"]
        yield from perform((t for _, t in labelled), has_gpu=self._has_gpu, hands_over=hands_over)

    def step(self) -> dict[str, Any]:
        """Work for a moment, then report. Results go by value: nodes need no shared disk."""
        if self.config["build"] != build_name():
            node = f"{socket.gethostname()} ({ray.util.get_node_ip_address()})"
            return {"done": True, "refusal": f"node {node} has specsweep {build_name()}"}
        if self._gpu_problem:
            return {"done": True, "events": [], "gpu_problem": self._gpu_problem}
        self._display.restore()
        deadline = time.monotonic() + _STEP_SECONDS
        events: list[Event] = []
        result: dict[str, Any] = {"events": events, "done": True}
        with with_cores(self.config["cores"]):
            for event in self._events:
                events.append(event)
                if isinstance(event, Heartbeat | Measuring):
                    self._display.show(event)
                    result |= event._asdict()
                if time.monotonic() > deadline or isinstance(event, Measuring):
                    return result | {"done": False}
        return result
