"""A made-up target on a grid: h(x) = Σ A_k w(2πk·x + φ_k), for a wave w of period 2π."""

import math
from collections.abc import Callable, Iterator
from typing import Annotated, Any, NamedTuple

import numpy as np

from specsweep import limits, values
from specsweep.arrays import Complexes, Floats
from specsweep.data.frequencies import (
    Frequency,
    as_vectors,
    components,
    feature_conflicts,
    read_frequency,
)
from specsweep.data.points import Sample, Transform
from specsweep.data.sources import DataSource
from specsweep.errors import Problem
from specsweep.own_code.loading import names_function
from specsweep.parts import Follows, Setting
from specsweep.randomness import stream

_GOLDEN = (math.sqrt(5) - 1) / 2
_HARMONICS = 9


def _sawtooth(angle: Floats) -> Floats:
    """Rises through 0 like the sine, and is 0 at its jump, as its Fourier series is."""
    place = np.round(angle / np.pi + 1, 12) % 2 - 1
    return np.where(place == -1, 0, place)


class Wave(NamedTuple):
    shape: Callable[[Floats], Floats]
    frequencies: tuple[int, ...]  # the default
    total_amplitude: float  # the default
    harmonic_step: int = 0  # it has multiples 1, 1 + step, … of its frequency, or only the first


WAVES = {
    "sines": Wave(np.sin, (1, 3, 5, 7), 1.0),
    "random": Wave(np.sin, (1, 2, 3, 4, 5, 6, 7), 1.0),
    "square": Wave(lambda angle: np.sign(_sawtooth(angle)), (1,), 0.5, harmonic_step=2),
    "sawtooth": Wave(_sawtooth, (1,), 0.5, harmonic_step=1),
}


def grids(count: int, n_features: int) -> list[Floats]:
    """The training points and the test points."""
    # A grid of another spacing, shifted by an irrational step, agrees with no alias of the
    # training grid. Half of those aliases would match the target at midpoints too.
    axes = np.arange(count) / count, (np.arange(count - 1) + _GOLDEN) / (count - 1)
    meshes = (np.meshgrid(*[axis] * n_features, indexing="ij") for axis in axes)
    return [np.stack(mesh, -1).reshape(-1, n_features) for mesh in meshes]


def _target(value: Any) -> Any:
    return value if names_function(value) else values.name(WAVES)(value)


def _amplitude(value: Any) -> float:
    if values.number(value) == 0:
        raise values.needs("amplitudes other than 0 (leave such a frequency out)", value)
    return values.number(value)


def _equal_amplitudes(known: Any) -> tuple[float, ...]:
    count = len(known.frequencies)
    return (WAVES[known.target].total_amplitude / count,) * count


class MadeUp(DataSource):
    size_settings = ("n_points",)

    target: Annotated[
        str,
        Setting(
            _target,
            "`sines`; `square` or `sawtooth` in place of the sine; `random`, which draws the "
            "amplitudes too; or your own function of x, as `file.py:name`.",
            names_file=True,
        ),
    ] = "sines"
    frequencies: Annotated[
        tuple[Frequency, ...],
        Setting(
            values.list_of(read_frequency, "[1, 9]"),
            "Distinct whole numbers of cycles k, with 0 < k < `n_points` / 2, or vectors such as "
            "[[1, 0], [1, −2]].",
            Follows(
                "[1, 3, 5, 7]; [1] for a wave; 1 to 7 for `random`",
                lambda known: WAVES[known.target].frequencies,
            ),
        ),
    ]
    amplitudes: Annotated[
        tuple[float, ...],
        Setting(
            values.list_of(_amplitude, "[0.5, 0.25]"),
            "One for each frequency, not 0. Under `random` they weight Rayleigh draws, which keep "
            "their sum.",
            Follows("equal, summing to 1, or to 0.5 for a wave", _equal_amplitudes),
        ),
    ]
    phases: Annotated[
        str | tuple[float, ...],
        Setting(
            values.name_or_list(["random"], values.angle, "[0, pi/2]"),
            "`random`, or one for each frequency, in radians.",
        ),
    ] = "random"
    n_points: Annotated[
        int, Setting(values.whole(3, limits.POINTS), "The training points along each feature.")
    ] = 200

    def conflicts(self) -> Iterator[Problem]:
        count = len(self.frequencies)
        yield from values.length_conflicts("amplitudes", self.amplitudes, count, "frequencies")
        yield from values.length_conflicts("phases", self.phases, count, "frequencies")
        vectors = [components(k) for k in self.frequencies]
        if len({tuple(sign * c for c in k) for k in vectors for sign in (1, -1)}) < 2 * count:
            message = f"needs distinct values other than 0, got {values.as_text(self.frequencies)}"
            yield Problem(message, "frequencies")
        misshapen = list(feature_conflicts("frequencies", self.frequencies, self.n_features))
        yield from misshapen or self._unresolved("frequencies", self.frequencies)
        if self.n_train > limits.POINTS:
            message = f"counts along each feature, which makes more than {limits.POINTS:,} points"
            yield Problem(f"{message}; lower it", "n_points", related=("frequencies",))

    def _unresolved(self, key: str, listed: tuple[Frequency, ...]) -> Iterator[Problem]:
        cycles = [abs(part) for k in listed for part in components(k)]
        if any(isinstance(part, float) for part in cycles):
            message = "a grid resolves only whole numbers of cycles; to stretch x, set input_scale"
            yield Problem(message, key)
        elif (highest := max(cycles)) >= self.n_points / 2:
            message = f"{self.n_points} points cannot resolve frequency {highest}"
            remedy = f"stay below {self.n_points / 2:g}, or raise n_points to {2 * highest + 1}"
            yield Problem(f"{message}; {remedy}", key, related=("n_points",))

    def tracking_conflicts(
        self, tracked: tuple[Frequency, ...], trend: int, seed: int
    ) -> Iterator[Problem]:
        return self._unresolved("track_frequencies", tracked)

    @property
    def wave(self) -> Wave:
        return WAVES[self.target]

    @property
    def n_features(self) -> int:
        return len(components(self.frequencies[0]))

    @property
    def n_train(self) -> int:
        return int(self.n_points**self.n_features)

    @property
    def is_random(self) -> bool:
        return super().is_random or "random" in (self.phases, self.target)

    @property
    def is_evenly_spaced(self) -> bool:
        return self.n_features == 1

    @property
    def points_along_axis(self) -> int:
        return self.n_points

    @property
    def label_range(self) -> tuple[float, float]:
        bound = sum(map(abs, self.amplitudes))
        return -bound, bound

    @property
    def all_points(self) -> Floats:
        return np.vstack(grids(self.n_points, self.n_features))

    def amplitudes_and_phases(self, seed: int) -> tuple[Floats, Floats]:
        count, amplitudes = len(self.frequencies), np.array(self.amplitudes)
        if self.target == "random":  # complex normal coefficients, brought back to the same total
            drawn = amplitudes * stream(seed, "amplitudes").rayleigh(size=count)
            amplitudes = drawn * np.abs(amplitudes).sum() / np.abs(drawn).sum()
        if self.phases == "random":
            return amplitudes, stream(seed, "phases").uniform(0, 2 * np.pi, count)
        return amplitudes, np.array(self.phases)

    def _at(self, x: Floats, seed: int) -> Sample:
        y = np.zeros(len(x))
        terms = zip(as_vectors(self.frequencies), *self.amplitudes_and_phases(seed), strict=True)
        for k, amplitude, phase in terms:
            y += amplitude * self.wave.shape(x @ (2 * np.pi * k) + phase)
        return Sample(x, y)

    def clean_samples(self, seed: int) -> tuple[Sample, Sample]:
        train, test = grids(self.n_points, self.n_features)
        return self._at(train, seed), self._at(test, seed)

    def spectrum_over(self, x: Floats, frequencies: Floats, trend: int) -> Transform:
        shape, axes = [self.n_points] * self.n_features, range(-self.n_features, 0)

        def spectrum(rows: Floats) -> Complexes:
            transformed = np.fft.fftn(
                rows.reshape(*rows.shape[:-1], *shape), axes=axes, norm="forward"
            )
            picked: Complexes = transformed[..., *frequencies.astype(int).T]
            return picked

        return spectrum

    def usual_frequencies(self) -> tuple[Frequency, ...]:
        targets = self.targets_among(())
        if self.n_features > 1:
            return tuple(sorted([(0,) * self.n_features, *targets]))
        return tuple(range(min(2 * max(targets), (self.n_points - 1) // 2) + 1))

    def targets_among(self, tracked: tuple[Frequency, ...]) -> tuple[Frequency, ...]:
        """Its own frequencies, with a wave's harmonics as far as the grid resolves them."""
        if not self.wave.harmonic_step:
            return self.frequencies
        multiples = range(1, _HARMONICS + 1, self.wave.harmonic_step)
        harmonics = (np.multiply(k, m).tolist() for k in self.frequencies for m in multiples)
        resolved = (k for k in harmonics if np.abs(k).max() < self.n_points / 2)
        return tuple(sorted(set(map(read_frequency, resolved))))
