"""The fixes that changed stored numbers, and what each of them touches.

A stored file carries the numerics version that made it. It is out of date only if a later fix
touches it, so a fix redoes no other run or measurement. To record one, add it to `FIXES` with
the next version.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from specsweep.data.datasets import Dataset
from specsweep.errors import InputError
from specsweep.settings import Settings
from specsweep.training.model import Model
from specsweep.training.quadrature import evenly_weighted
from specsweep.training.rule_kinds import RuleKind, gauss_nodes

TRAINING = "training"
CHECKPOINT = "checkpoint"


class Fix(NamedTuple):
    """`stages` are `TRAINING`, `CHECKPOINT` or names of measurements.

    `may_touch` gets a run's settings as a plain mapping, which is quick to make. Where that does
    not settle it, `touches` then gets the `Settings`.
    """

    version: int
    stages: tuple[str, ...]
    reason: str
    may_touch: Callable[[Mapping[str, Any]], bool]
    touches: Callable[[Settings], bool] | None = None


_MORE_NODES_THEN = 20  # at most, under the looser bound of 0.1.0
_MOST_WORK_THEN = 5e9


def _had_unsound_nodes(settings: Settings) -> bool:
    """Whether the run took its loss at fewer points, where no sound rule for that exists."""
    data = settings.parts.data
    assert isinstance(data, Dataset)
    if np.diff(np.unique(data.rows.pool.x[:, 0])).min() > 1e-12:  # far above rounding
        return False
    model = Model(settings.parts)
    if data.n_features > 1 or not np.isfinite(settings.parts.model.band.highest):
        return False
    for x in (sample.x[:, 0] for sample in (model.train, model.test) if len(sample.y)):
        nodes = gauss_nodes(settings.parts.model.band, np.ptp(x), settings.parts.engine.precision)
        had_rule = nodes <= 0.9 * len(np.unique(x)) and len(x) * nodes**2 <= _MOST_WORK_THEN
        if had_rule and not evenly_weighted(x, RuleKind(nodes + _MORE_NODES_THEN)):
            return True
    return False


def _has_repeated_points(settings: Settings) -> bool:
    data = settings.parts.data
    assert isinstance(data, Dataset)
    return data.rows.n_points < len(data.rows.pool.y)


def _tracks_other_peaks(settings: Settings) -> bool:
    """Whether the run's frequencies or trend are not those that its job would get today."""
    try:
        today = settings.replace().record
    except InputError:
        return True
    return any(settings.record[key] != today[key] for key in ("track_frequencies", "trend"))


def _may_have_had_other_peaks(settings: Settings) -> bool:
    """For files that do not say which they had."""
    if "track_frequencies" not in settings.departures or _tracks_other_peaks(settings):
        return True
    return bool(settings.trend)


_OLD_PEAKS = "a data set's trend and noise were taken for peaks, or leaked into their coefficients"

FIXES = [
    Fix(
        2,
        (TRAINING, "forecast", "trainability"),
        "rows with the same x were on both sides of the split, which flattered the test loss",
        lambda run: bool(run["test_share"]),
        _has_repeated_points,
    ),
    Fix(
        2,
        (TRAINING, "forecast"),
        "a data set's labels were scaled past the observable's range",
        lambda run: bool(run["dataset"]),
        lambda run: bool(getattr(run.parts.data, "fitted_ends", None)),
    ),
    Fix(2, (TRAINING,), _OLD_PEAKS, lambda run: bool(run["dataset"]), _tracks_other_peaks),
    Fix(
        2,
        (CHECKPOINT, "robustness", "forecast"),
        _OLD_PEAKS,
        lambda run: bool(run["dataset"]),
        _may_have_had_other_peaks,
    ),
    Fix(
        2,
        (TRAINING, "robustness", "forecast"),
        "losses and spectra were wrong where x values differ by less than rounding",
        lambda run: bool(run["dataset"]),
        _had_unsound_nodes,
    ),
    Fix(
        2,
        ("forecast",),
        "a forecast at epochs: 0 could be that of another optimiser",
        lambda run: run["epochs"] == 0,
    ),
    Fix(
        2,
        ("trainability",),
        "trainability on a data set depended on which seed was measured first",
        lambda run: bool(run["test_share"] and run["phase_seed"]),  # the split of seed 0 is right
    ),
]


def numerics_version() -> int:
    return max(fix.version for fix in FIXES)


def missed_fix(
    stages: tuple[str, ...],
    version: int,
    record: Mapping[str, Any],
    settings: Callable[[], Settings],
) -> Fix | None:
    """A fix since `version` that touches one of these stages of a run."""
    for fix in FIXES:
        applies = fix.version > version and not set(stages).isdisjoint(fix.stages)
        if applies and fix.may_touch(record) and (not fix.touches or fix.touches(settings())):
            return fix
    return None
