"""The points that a run is trained and tested on, and the spectrum taken over them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specsweep.arrays import Complexes, Floats
from specsweep.data.datasets import Sample, Scaling, open_dataset
from specsweep.data.fourier import fitting_operator
from specsweep.data.targets import WAVES, Target, grid
from specsweep.randomness import stream
from specsweep.settings import Settings
from specsweep.settings.readers import Frequency

_GOLDEN = (math.sqrt(5) - 1) / 2


def as_vectors(frequencies: Sequence[Frequency]) -> Floats:
    return np.array(frequencies, float).reshape(len(frequencies), -1)


def made_up_target(settings: Settings) -> Target:
    count, amplitudes = len(settings.frequencies), np.array(settings.amplitudes)
    if settings.phases == "random":
        phases = stream(settings.phase_seed, "phases").uniform(0, 2 * np.pi, count)
    else:
        phases = np.array(settings.phases)
    if settings.target == "random":  # complex normal coefficients, brought back to the same total
        drawn = amplitudes * stream(settings.phase_seed, "amplitudes").rayleigh(size=count)
        amplitudes = drawn * np.abs(amplitudes).sum() / np.abs(drawn).sum()
    return Target(WAVES[settings.target], as_vectors(settings.frequencies), amplitudes, phases)


@dataclass(frozen=True)
class Data:
    settings: Settings
    train: Sample
    test: Sample
    scaling: Scaling
    target: Target | None = None

    @classmethod
    def of(cls, settings: Settings) -> "Data":
        n, features, target = settings.n_points, settings.n_features, None
        if settings.dataset:
            dataset = open_dataset(settings.dataset)
            train, test = dataset.split(settings.test_share, settings.phase_seed)
            scaling = dataset.scaling
        else:
            target, scaling = (
                made_up_target(settings),
                Scaling(np.zeros(features), np.ones(features)),
            )
            train = target.sample(grid(np.arange(n) / n, features))
            # A grid of another spacing, shifted by an irrational step, agrees with no alias of
            # the training grid. Half of those aliases would match the target at midpoints too.
            test = target.sample(grid((np.arange(n - 1) + _GOLDEN) / (n - 1), features))
        if settings.noise_std:
            noise = stream(settings.phase_seed, "noise").normal(0, settings.noise_std, len(train.y))
            train = Sample(train.x, train.y + noise)
        return cls(settings, train, test, scaling, target)

    @cached_property
    def tracked(self) -> Floats:
        return as_vectors(self.settings.track_frequencies)

    @cached_property
    def targeted(self) -> list[int]:
        """Where the target frequencies stand among the tracked ones, in ascending order."""
        wanted = set(self.settings.target_frequencies)
        return [at for at, k in enumerate(self.settings.track_frequencies) if k in wanted]

    @cached_property
    def _operator(self) -> Complexes:
        return fitting_operator(self.train.x, self.tracked)

    def spectrum(self, values: Floats) -> Complexes:
        """Along the last axis, at the tracked frequencies: cos 2πx gives 0.5 at frequency 1."""
        if self.settings.dataset:
            return each_row_times(values, self._operator)
        features = self.settings.n_features
        on_grid = values.reshape(*values.shape[:-1], *[self.settings.n_points] * features)
        transformed = np.fft.fftn(on_grid, axes=range(-features, 0), norm="forward")
        picked: Complexes = transformed[..., *self.tracked.astype(int).T]
        return picked


def each_row_times(rows: Floats, matrix: Complexes) -> Complexes:
    """One product a row, so that no number depends on how many rows come together."""
    product: Complexes = (rows[..., None, :] @ matrix)[..., 0, :]
    return product
