"""Medians over seeds with 95% intervals. A censored value is +∞: later than every other."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from specsweep.arrays import Floats, Integers
from specsweep.randomness import stream

FEWEST_SEEDS = 6  # the range of five values misses the median 2/2⁵ > 5% of the time
_RESAMPLES = 2000


class Estimate(NamedTuple):
    """An end that the seeds do not determine is NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan


@cache
def _outer_rank(count: int) -> int:
    """The largest k for which the k-th values from each end enclose the median 95% of the time."""
    k = np.arange(1, count)
    log_chances = np.cumsum([-count * math.log(2), *np.log((count - k + 1) / k)])  # binomial
    return int(np.sum(np.cumsum(np.exp(log_chances)) <= 0.025))


def _levels(seeds: Integers) -> list[Integers]:
    """For each seed factor, the level of each run."""
    return [np.unique(factor, return_inverse=True)[1] for factor in seeds.T]


def _independent(seeds: Integers) -> bool:
    """Whether each factor is either held fixed or drawn anew for every run."""
    return all(len(set(factor)) in (1, len(seeds)) for factor in seeds.T.tolist())


def resamples(seeds: Integers) -> list[Integers]:
    """Bootstrap draws of row numbers, or none if there are too few seeds.

    `seeds` has a row (seed, phase_seed) a run. Factors that are crossed are each resampled.
    """
    factors = [levels for levels in _levels(seeds) if levels.any()]
    if len(factors) == 2 and len(np.unique(seeds, axis=0)) == min(f.max() + 1 for f in factors):
        factors.pop()  # they move together, so they are one factor
    sizes = [int(levels.max()) + 1 for levels in factors]
    if min(sizes, default=0) < FEWEST_SEEDS:
        return []
    generator, copies = stream(0, "bootstrap"), np.ones((_RESAMPLES, len(seeds)), int)
    for levels, size in zip(factors, sizes, strict=True):
        copies *= generator.multinomial(size, np.full(size, 1 / size), _RESAMPLES)[:, levels]
    return [np.repeat(np.arange(len(seeds)), counts) for counts in copies if counts.any()]


def resampled(statistic: Callable[[Integers], float], seeds: Integers) -> Estimate:
    """A statistic of the runs at some row numbers, with a bootstrap interval over seeds."""
    value = statistic(np.arange(len(seeds)))
    return among_draws(value, np.array([statistic(rows) for rows in resamples(seeds)]))


def among_draws(value: float, draws: Floats) -> Estimate:
    if math.isnan(value) or not len(draws):
        return Estimate(value)
    # A draw on which the statistic is undefined counts against both ends.
    low = np.quantile(np.where(np.isnan(draws), -np.inf, draws), 0.025, method="lower")
    high = np.quantile(np.where(np.isnan(draws), np.inf, draws), 0.975, method="higher")
    return Estimate(value, float(low), float(high))


def _middle(values: Floats) -> float:
    ordered = sorted(values.tolist())
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def median(values: Floats, seeds: Integers) -> Estimate:
    """The interval is exact, from order statistics, unless the seed factors are crossed.

    NaN marks a run for which the quantity is undefined.
    """
    known = ~np.isnan(values)
    values, seeds = values[known], seeds[known]
    if not len(values):
        return Estimate(math.nan)
    if not _independent(seeds):
        return resampled(lambda runs: _middle(values[runs]), seeds)
    if rank := _outer_rank(len(values)):
        ordered = np.sort(values)
        return Estimate(_middle(values), float(ordered[rank - 1]), float(ordered[-rank]))
    return Estimate(_middle(values))


def rank_correlation(a: Floats, b: Floats) -> Any:
    """Spearman's ρ along the last axis, without NaNs. It is NaN if either side is constant."""
    from scipy.stats import rankdata  # slow to import

    unknown = np.isnan(a) | np.isnan(b)
    sides = [np.where(unknown, np.nan, side) for side in (a, b)] if unknown.any() else [a, b]
    middle = (np.sum(~unknown, axis=-1, keepdims=True) + 1) / 2
    x, y = (np.nan_to_num(rankdata(side, axis=-1, nan_policy="omit") - middle) for side in sides)
    with np.errstate(invalid="ignore"):
        return np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))


def correlation_bounds(a: Floats, low: Floats, high: Floats) -> tuple[Any, Any]:
    """Spearman's ρ of `a` with values that lie between bounds, placed against it and with it."""
    levels, ranks = np.unique(a, return_inverse=True)
    place = (ranks + 0.5) / len(levels)
    with np.errstate(invalid="ignore"):
        width = np.where(np.isfinite(high), high - low, 0)
    least, most = (rank_correlation(a, high - share * width) for share in (place, 1 - place))
    return np.fmin(least, most), np.fmax(least, most)
