"""Frequencies as users give them: in cycles over [0, 1), a number or one for each input feature."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from specsweep import limits, values
from specsweep.arrays import Floats
from specsweep.errors import Problem

type Frequency = Any
"""A number, or a tuple of them."""


def _cycles(value: Any) -> float:
    if abs(cycles := values.number(value)) > limits.POINTS:
        raise values.needs(f"frequencies up to {limits.POINTS:,}", value)
    return int(cycles) if cycles.is_integer() else cycles


def read_frequency(value: Any) -> Frequency:
    if not values.is_list(value):
        return _cycles(values.non_negative(value))
    if not 2 <= len(value) <= limits.FEATURES:
        raise values.needs(f"numbers, or vectors for 2 to {limits.FEATURES} features", value)
    return tuple(map(_cycles, value))


def components(k: Frequency) -> tuple[float, ...]:
    return k if isinstance(k, tuple) else (k,)


def from_vector(vector: Sequence[float]) -> Frequency:
    parts = tuple(int(part) if float(part).is_integer() else part for part in vector)
    return parts if len(parts) > 1 else parts[0]


def as_vectors(frequencies: Sequence[Frequency]) -> Floats:
    return np.array(frequencies, float).reshape(len(frequencies), -1)


def feature_conflicts(key: str, listed: Sequence[Frequency], n_features: int) -> Iterator[Problem]:
    if any(len(components(k)) != n_features for k in listed):
        message = f"needs {n_features} number(s) for each frequency, one an input feature"
        yield Problem(f"{message}, got {values.as_text(listed)}", key)
