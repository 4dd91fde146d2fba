"""The Tune trainable: a reused actor that works through one batch of runs after another."""

import pickle
import time
from typing import Any

from ray import tune

from specsweep.sweep.tasks import Event, Heartbeat, perform

_STEP_SECONDS = 2.0


class SpecsweepWorker(tune.Trainable):
    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        return tune.PlacementGroupFactory([{"CPU": 1, "memory": config["memory"]}])

    def setup(self, config: dict[str, Any]) -> None:
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        # Taken out, because Tune sends the config back with every result.
        tasks = pickle.loads(self.config.pop("tasks"))
        self._events = (event for task in tasks for event in perform(task))
        return True

    def step(self) -> dict[str, Any]:
        """Work for a moment, then report. Results go by value: nodes need no shared disk."""
        deadline = time.monotonic() + _STEP_SECONDS
        events: list[Event] = []
        result: dict[str, Any] = {"events": events, "done": True}
        for event in self._events:
            events.append(event)
            if isinstance(event, Heartbeat):
                result |= event._asdict()
            if time.monotonic() > deadline:
                return result | {"done": False}
        return result
