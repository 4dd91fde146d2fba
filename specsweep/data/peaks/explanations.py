"""Labels explained as a trend, some sinusoids and a background, and how likely that makes them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from specsweep.arrays import Floats
from specsweep.data.fourier import polynomials, waves
from specsweep.data.peaks.background import Background


def _weights(columns: Floats, values: Floats) -> Floats:
    return np.asarray(np.linalg.lstsq(columns.T @ columns, columns.T @ values, rcond=1e-11)[0])


@dataclass(frozen=True, eq=False)
class Explanation:
    """The points are sorted along the feature over which the background wanders."""

    x: Floats
    y: Floats
    background: Background
    degree: int
    frequencies: Floats

    @cached_property
    def _columns(self) -> Floats:
        slow = polynomials(self.x, self.degree)
        return np.hstack([waves(self.x, self.frequencies), slow, np.ones((len(self.y), 1))])

    @cached_property
    def _whitened(self) -> Floats:
        return self.background.whitened(self._columns)

    @cached_property
    def _fitted(self) -> Floats:
        return _weights(self._whitened, self.background.whitened(self.y))

    @cached_property
    def residual(self) -> Floats:
        return self.y - self._columns @ self._fitted

    @cached_property
    def innovations(self) -> Floats:
        return self.background.whitened(self.residual)

    @cached_property
    def deviance(self) -> float:
        return self.background.deviance(self.residual)

    @property
    def amplitudes(self) -> Floats:
        return np.asarray(np.hypot(*self._fitted[: 2 * len(self.frequencies)].reshape(2, -1)))

    @property
    def spare_points(self) -> int:
        return int(len(self.y) - self._columns.shape[1] - np.count_nonzero(self.frequencies) - 2)

    @property
    def has_points_to_spare(self) -> bool:
        return self.spare_points >= len(self.y) / 4

    def is_exact(self, share: float) -> bool:
        """Whether it leaves hardly more than this share of the labels' range."""
        return bool(np.std(self.residual) < 5 * share * np.ptp(self.y))

    def gain_over(self, simpler: Explanation) -> float:
        """A likelihood ratio statistic, less what few points would give by chance."""
        return (simpler.deviance - self.deviance) * max(self.spare_points, 0) / len(self.y)

    def shares(self, frequencies: Floats) -> Floats:
        """How much of the residual a further sinusoid at each of these would explain."""
        added = self.background.whitened(waves(self.x, frequencies))
        floor = 1e-9 * np.sum(added**2) / max(1, len(frequencies))
        added = added - self._whitened @ _weights(self._whitened, added)
        pairs = added.T.reshape(2, len(frequencies), len(self.y)).swapaxes(0, 1)
        overlaps = pairs @ self.innovations
        solved = np.linalg.solve(pairs @ pairs.mT + floor * np.eye(2), overlaps[..., None])
        total = self.background.floor + np.sum(self.innovations**2)
        shares: Floats = np.sum(solved[..., 0] * overlaps, axis=1) / total
        return shares

    def refined(self, free: slice = slice(None), steps: int = 6) -> Explanation:
        """Gauss–Newton steps on the `free` frequencies. One slightly off leaves false peaks."""
        best, count = self, len(self.frequencies)
        moves = np.zeros(self.frequencies.shape, bool)
        moves[free] = self.frequencies[free] != 0
        peaks, features = np.nonzero(moves)
        for _ in range(steps if len(peaks) else 0):
            cos, sin = np.split(best._columns[:, : 2 * count], 2, axis=1)
            a, b = best._fitted[: 2 * count].reshape(2, -1)
            slopes = best.background.whitened((b * cos - a * sin)[:, peaks] * self.x[:, features])
            sizes = (
                np.linalg.norm(slopes, axis=0) / np.linalg.norm(best._whitened[:, peaks]) + 1e-99
            )
            step = _weights(np.hstack([slopes / sizes, best._whitened]), best.innovations)
            frequencies = best.frequencies.copy()
            frequencies[moves] += np.clip(step[: len(peaks)] / sizes / (2 * math.pi), -0.25, 0.25)
            moved = replace(best, frequencies=frequencies)
            if not moved.deviance < best.deviance or not moved.are_resolved:
                break
            best, gain = moved, best.deviance - moved.deviance
            if gain < 0.01:
                break
        return best

    @property
    def cycles(self) -> Floats:
        """Of each sinusoid, along the feature in which it has most."""
        return np.asarray(np.abs(self.frequencies).max(axis=1))

    @property
    def are_resolved(self) -> bool:
        """Whether the frequencies are about a cycle or more from each other and from 0."""
        between = distances(self.frequencies, self.frequencies) + np.eye(len(self.frequencies))
        return bool(min(between.min(), self.cycles.min()) >= 0.7)

    def plus(self, frequency: Floats) -> Explanation:
        return replace(self, frequencies=np.vstack([self.frequencies, frequency]))

    def without(self, place: int) -> Explanation:
        return replace(self, frequencies=np.delete(self.frequencies, place, axis=0))


def distances(some: Floats, others: Floats) -> Floats:
    """In cycles along the feature in which two frequencies differ most. k and −k are one."""
    apart = [np.abs(some[:, None] - sign * others).max(axis=2) for sign in (1, -1)]
    nearest: Floats = np.minimum(*apart)
    return nearest
