"""The points that a run is trained and tested on."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from specsweep.arrays import Complexes, Floats

type Transform = Callable[[Floats], Complexes]
"""A linear map along the last axis, from values at points to a spectrum."""


class Sample(NamedTuple):
    x: Floats  # (points, features)
    y: Floats

    def in_pieces(self, size: int) -> Iterator[Sample]:
        for start in range(0, len(self.y), size):
            yield Sample(self.x[start : start + size], self.y[start : start + size])


class Scaling(NamedTuple):
    """data value = offset + scale · model value"""

    x_offset: Floats
    x_scale: Floats
    y_offset: float = 0.0
    y_scale: float = 1.0

    @classmethod
    def none(cls, n_features: int) -> Scaling:
        return cls(np.zeros(n_features), np.ones(n_features))


class Classes(NamedTuple):
    """The two labels as the user wrote them, and the outputs that stand for them."""

    names: tuple[Any, Any]
    low: float
    high: float

    def probability(self, outputs: Floats) -> Floats:
        """Of the second."""
        return np.clip((outputs - self.low) / (self.high - self.low), 0, 1)

    def is_second(self, outputs: Floats) -> np.ndarray:
        return self.probability(outputs) > 0.5


def each_row_times(rows: Floats, matrix: Complexes) -> Complexes:
    """One product a row, so that no number depends on how many rows come together."""
    product: Complexes = (rows[..., None, :] @ matrix)[..., 0, :]
    return product
