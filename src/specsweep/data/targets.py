"""Made-up targets: h(x) = Σ A_k w(2πk·x + φ_k) for a wave w of period 2π and height 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from specsweep.arrays import Floats
from specsweep.data.datasets import Sample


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


@dataclass(frozen=True)
class Target:
    wave: Wave
    frequencies: Floats  # (count, features)
    amplitudes: Floats
    phases: Floats

    def sample(self, x: Floats) -> Sample:
        y = np.zeros(len(x))
        for k, amplitude, phase in zip(self.frequencies, self.amplitudes, self.phases, strict=True):
            y += amplitude * self.wave.shape(x @ (2 * np.pi * k) + phase)
        return Sample(x, y)


def grid(axis: Floats, features: int) -> Floats:
    return np.stack(np.meshgrid(*[axis] * features, indexing="ij"), -1).reshape(-1, features)
