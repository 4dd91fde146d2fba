"""Frequencies that may be peaks of some values, found without trying each of them exactly."""

import itertools
from collections.abc import Iterator
from functools import cached_property

import nifty_ls
import numpy as np

from specsweep.arrays import Floats

_OVERSAMPLING = 4
_PAST_NYQUIST = 50  # how far sparse, irregular points are searched
_HIGHEST_SPARSE = 50_000
_HIGHEST = 500_000
_HIGHEST_OF_SEVERAL = 2_000
_MOST_VECTORS = 8_000
_POINTS_FOR_VECTORS = 2_000


def _grid_step(steps: Floats) -> float | None:
    """The spacing of a grid on which all points lie, with or without gaps."""
    for divisor in range(1, 32):
        multiples = steps / steps.min() * divisor
        if multiples.max() < 1e9 and np.abs(multiples - multiples.round()).max() < 0.05:
            return float(steps.sum() / multiples.round().sum())
    return None


class AlongOneFeature:
    """`nyquist` is what the usual spacing resolves. Irregular points can show more."""

    def __init__(self, x: Floats, all_steps: Floats) -> None:
        self._x, furthest = x, _PAST_NYQUIST * len(all_steps) / 2
        self.nyquist = min(0.5 / float(np.median(all_steps)), furthest, _HIGHEST)
        self.highest = max(self.nyquist, min(furthest, _HIGHEST_SPARSE))
        if step := _grid_step(all_steps):
            self.highest = min(self.highest, 0.5 / step)

    def maxima(self, values: Floats, highest: float) -> tuple[Floats, Floats]:
        """The frequencies and heights of the maxima of the Lomb–Scargle periodogram."""
        count = max(2, int(_OVERSAMPLING * highest) - 2)
        found = nifty_ls.lombscargle(
            self._x,
            values,
            fmin=3 / _OVERSAMPLING,
            fmax=(count + 2) / _OVERSAMPLING,
            Nf=count,
            fit_mean=False,
            assume_sorted_t=False,
            backend="finufft",
            nthreads=1,
        )
        power = np.pad(np.nan_to_num(found.power, posinf=0), 1)
        maxima = np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] > power[2:]))
        return found.freq()[maxima], power[maxima + 1]

    def candidates(self, values: Floats) -> Floats:
        """The two highest in each octave, since noise may be stronger in one than in another."""
        frequencies, heights = self.maxima(values, self.highest)
        edges = np.searchsorted(frequencies, self.nyquist * 2.0 ** np.arange(-20, 20), "right")
        octaves = np.split(np.arange(len(heights)), edges)
        best = [octave[np.argsort(-heights[octave])[:2]] for octave in octaves]
        chosen: Floats = frequencies[np.concatenate(best), None]
        return chosen


def _vectors_of_size(
    size: int, bounds: tuple[int, ...], start: int = 0
) -> Iterator[dict[int, int]]:
    """Whole vectors with Σ|k| = size and |k| within the bounds, as their parts other than 0."""
    if size == 0:
        yield {}
        return
    for feature in range(start, len(bounds)):
        signs = (1, -1) if start else (1,)  # k and −k are one frequency
        for part, sign in itertools.product(range(1, min(size, bounds[feature]) + 1), signs):
            for rest in _vectors_of_size(size - part, bounds, feature + 1):
                yield {feature: sign * part, **rest}


class AcrossFeatures:
    """Each feature alone, and a fixed number of the shortest whole vectors across them."""

    def __init__(self, x: Floats, axes: list[AlongOneFeature]) -> None:
        self._x, self._axes = x, axes
        self._bounds = tuple(int(axis.nyquist - 0.01) for axis in axes)

    def _along_axes(self, values: Floats) -> Floats:
        tops = []
        for axis, direction in zip(self._axes, np.eye(len(self._axes)), strict=True):
            frequencies, heights = axis.maxima(values, min(axis.nyquist, _HIGHEST_OF_SEVERAL))
            tops += [(heights[at], frequencies[at] * direction) for at in np.argsort(-heights)[:4]]
        best = sorted(tops, key=lambda top: -top[0])[:8]
        return np.reshape([vector for _, vector in best], (-1, len(self._axes)))

    @cached_property
    def _vectors(self) -> Floats:
        sizes = range(1, min(sum(self._bounds), _MOST_VECTORS) + 1)
        every = (vector for size in sizes for vector in _vectors_of_size(size, self._bounds))
        listed = list(itertools.islice(every, _MOST_VECTORS))
        vectors = np.zeros((len(listed), len(self._bounds)))
        for row, parts in zip(vectors, listed, strict=True):
            row[list(parts)] = list(parts.values())
        return vectors

    def candidates(self, values: Floats) -> Floats:
        some = slice(None, None, -(-len(values) // _POINTS_FOR_VECTORS))
        x, fewer = (2 * np.pi * self._x[some]).astype("f4"), values[some].astype("f4")
        powers = []
        for vectors in np.array_split(self._vectors.astype("f4"), 64):
            angles = vectors @ x.T
            powers.append((np.cos(angles) @ fewer) ** 2 + (np.sin(angles) @ fewer) ** 2)
        strongest = self._vectors[np.argsort(-np.concatenate(powers))[:12]]
        return np.vstack([strongest, self._along_axes(values)])
