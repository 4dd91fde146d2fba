"""Keep Tune from ending workers that are still starting.

Tune gives a worker that has become free to the oldest waiting trial, and ends the worker that was
starting for it. Where trials end more often than a worker takes to start, none would ever join.
"""

from typing import Any

from ray.tune.execution.tune_controller import TuneController
from ray.tune.experiment import Trial

_reuse_as_tune_does: Any = TuneController._maybe_reuse_cached_actor


def reuse_sparing_starters(controller: Any, trial: Trial) -> bool:
    """In the place of `TuneController._maybe_reuse_cached_actor`."""

    def has_worker(each: Trial) -> bool:
        actor = controller._trial_to_actor.get(each)
        return actor is not None and controller._actor_manager.is_actor_started(actor)

    if has_worker(trial) and trial not in controller._resetting_trials:
        for other in controller._resources_to_pending_trials[trial.placement_group_factory]:
            if other in controller._staged_trials and not has_worker(other):
                _reuse_as_tune_does(controller, other)
                return False
    return bool(_reuse_as_tune_does(controller, trial))
