"""Which GPUs a sweep uses: none until JAX has worked on one, and the CPUs never wait for that."""

import time
from typing import Any

import ray
from ray.util.placement_group import PlacementGroup
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from specsweep.sweep.batching import asks_for_gpu, suits_a_gpu
from specsweep.sweep.ledger import Ledger
from specsweep.sweep.machine import gpu_problem
from specsweep.sweep.ray.deaths import last_line, node_name
from specsweep.sweep.signals import StopRequest

BUSY_SECONDS = 120.0
_FIRST_TRY_SECONDS = 30


class Gpus:
    """`count` is how many GPUs the runs should be spread over now."""

    def __init__(self, ledger: Ledger) -> None:
        self.count = 0
        self._ledger, self._say = ledger, ledger.progress.say
        self._given_up = False
        self._request: PlacementGroup | None = None
        self._answer: Any = None
        self._served = time.monotonic()

    def try_out(self, stop: StopRequest) -> None:
        """Before the first trial, give a GPU that is free a moment to prove itself."""
        free = ray.available_resources().get("GPU", 0) >= 1
        deadline = time.monotonic() + _FIRST_TRY_SECONDS
        self.update(starved=False)
        while free and self._request and time.monotonic() < deadline and not stop.requested:
            time.sleep(0.1)
            self.update(starved=False)
        if self._request:
            self._say(
                "Ray has no GPU ready, so the runs start on CPUs and move to one if it comes."
            )

    def update(self, *, starved: bool) -> None:
        """`starved` says that trials wait for a GPU and none has one."""
        if not starved:
            self._served = time.monotonic()
        if self._given_up:
            return
        present = int(ray.cluster_resources().get("GPU", 0))
        # Only `engine: jax` makes a cluster rent its first GPU.
        wanted = any(map(suits_a_gpu if present else asks_for_gpu, self._ledger.open.values()))
        if not self.count:
            if wanted:
                self._try_one(present)
            else:
                self.close()
        elif not present:
            self._say("warning: the cluster has lost its GPUs; going on with its CPUs")
            self.count = 0
        elif time.monotonic() - self._served > BUSY_SECONDS:
            self._give_up(f"no GPU has been free for {BUSY_SECONDS:g} s")
        elif wanted:
            self.count = present

    def _try_one(self, present: int) -> None:
        if self._request is None:
            # An autoscaler sees this. Unlike `request_resources`, it ends with a killed driver.
            self._request = ray.util.placement_group([{"GPU": 1}])
            there = PlacementGroupSchedulingStrategy(self._request)
            ask = ray.remote(num_cpus=0, num_gpus=1, max_calls=1, scheduling_strategy=there)
            self._answer = ask(gpu_problem).remote()
        if not ray.wait([self._answer], timeout=0)[0]:
            return
        try:
            problem = ray.get(self._answer)
        except ray.exceptions.RayError as error:
            problem = last_line(error)
        if problem:
            node_id = ray.util.placement_group_table(self._request)["bundles_to_node_id"][0]
            self.reject(node_name(node_id), problem)
        else:
            self.close()
            self.count = max(present, 1)
            self._say("JAX works on the GPU; the runs that suit one go there.")

    def reject(self, node: str, problem: str) -> None:
        """Tune cannot keep a trial off one node's GPU, so one bad GPU rules out all."""
        self._give_up(f"the GPU of {node} is of no use ({problem})")

    def _give_up(self, reason: str) -> None:
        if not self._given_up:
            self._say(f"warning: {reason}; going on with the CPUs alone")
        self._given_up, self.count = True, 0
        self.close()

    def close(self) -> None:
        if self._request:
            ray.util.remove_placement_group(self._request)
            self._request = None
