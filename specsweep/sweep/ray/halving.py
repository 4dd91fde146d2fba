"""Ray Tune's Optuna searcher and its successive halving, asked and told one result at a time."""

from types import SimpleNamespace
from typing import Any

import optuna
from optuna import distributions
from ray.tune.schedulers import ASHAScheduler, TrialScheduler
from ray.tune.search.optuna import OptunaSearch

from specsweep.jobs.space import Point, Range

RUNGS = (1, 3, 9)
"""The lengths at which a design is judged, in ninths of the full one."""
_WORST = 1e30  # percentiles cannot be taken over infinities


def _distribution(dimension: Range | int) -> Any:
    if isinstance(dimension, int):
        return distributions.CategoricalDistribution(tuple(range(dimension)))
    low, high, is_log = dimension
    if dimension.is_whole:
        return distributions.IntDistribution(int(low), int(high), log=is_log)
    return distributions.FloatDistribution(low, high, log=is_log)


class Halving:
    """Lower scores are better. The same answers in the same order give the same suggestions."""

    def __init__(self, dimensions: dict[str, Range | int]) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        space = {key: _distribution(each) for key, each in dimensions.items()}
        self._searcher: Any = OptunaSearch(space, "score", "min", seed=0)
        self._scheduler: Any = ASHAScheduler("rung", "score", "min", RUNGS[-1], RUNGS[0], RUNGS[1])

    def suggest(self, trial_id: str) -> Point:
        self._scheduler.on_trial_add(None, SimpleNamespace(trial_id=trial_id))
        return dict(self._searcher.suggest(trial_id))

    def promotes(self, trial_id: str, rung: int, score: float) -> bool:
        result = {"rung": rung, "score": min(score, _WORST)}
        action = self._scheduler.on_trial_result(None, SimpleNamespace(trial_id=trial_id), result)
        return bool(action == TrialScheduler.CONTINUE and score < _WORST)

    def conclude(self, trial_id: str, score: float | None) -> None:
        """With None, the searcher learns nothing from it."""
        result = None if score is None else {"score": min(score, _WORST)}
        self._searcher.on_trial_complete(trial_id, result, error=score is None)
