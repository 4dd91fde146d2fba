"""The points that a run is trained and tested on, and the spectrum taken over them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from specsweep.arrays import Complexes, Floats
from specsweep.randomness import stream
from specsweep.settings import Settings

_GOLDEN = (math.sqrt(5) - 1) / 2


class Sample(NamedTuple):
    x: Floats  # (points, features)
    y: Floats


@dataclass(frozen=True)
class Target:
    """h(x) = Σ A_k sin(2πkx + φ_k)"""

    frequencies: Floats
    amplitudes: Floats
    phases: Floats

    @classmethod
    def of(cls, settings: Settings) -> "Target":
        if settings.phases == "random":
            generator = stream(settings.phase_seed, "phases")
            phases = generator.uniform(0, 2 * np.pi, len(settings.frequencies))
        else:
            phases = np.array(settings.phases)
        return cls(np.array(settings.frequencies, float), np.array(settings.amplitudes), phases)

    def sample(self, x: Floats) -> Sample:
        y = np.zeros(len(x))
        for k, amplitude, phase in zip(self.frequencies, self.amplitudes, self.phases, strict=True):
            y += amplitude * np.sin(2 * np.pi * k * x + phase)
        return Sample(x.reshape(-1, 1), y)


@dataclass(frozen=True)
class Data:
    target: Target
    train: Sample
    test: Sample
    tracked: Floats

    @classmethod
    def of(cls, settings: Settings) -> "Data":
        target, n = Target.of(settings), settings.n_points
        # A grid of another spacing, shifted by an irrational step, agrees with no alias of the
        # training grid. Half of those aliases would match the target at midpoints too.
        between = (np.arange(n - 1) + _GOLDEN) / (n - 1)
        tracked = np.array(settings.track_frequencies, float)
        return cls(target, target.sample(np.arange(n) / n), target.sample(between), tracked)

    def spectrum(self, values: Floats) -> Complexes:
        """The DFT along the last axis, over the number of points: cos 2πx gives 0.5 at 1."""
        return np.fft.rfft(values, norm="forward")[..., self.tracked.astype(int)]
