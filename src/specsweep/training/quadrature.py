"""The mean squared error over many points, from a circuit's outputs at few.

A circuit has a highest frequency ν, so on an interval it is a polynomial of some degree below m
up to rounding. The m-point Gauss rule of the data's own distribution integrates the square of
such a polynomial exactly, which gives

    mean (f − y)² = Σ_j (weight_j · f(node_j) − target_j)² + remainder.

Where m is not below the number of points, the nodes are the points themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from specsweep.arrays import Complexes, Floats
from specsweep.circuits.gates import Circuit
from specsweep.circuits.spectrum import highest_frequency
from specsweep.data.datasets import Sample
from specsweep.training.data import each_row_times

Transform: TypeAlias = Callable[[Floats], Complexes]

_TOLERANCE = {"float64": 1e-13, "float32": 1e-8}
_MOST_WORK = 5e9  # points · nodes², a few seconds of building the rule
_MOST_ENTRIES = 3e7  # points · nodes


def nodes_needed(half_width: float, tolerance: float) -> float:
    """How many Chebyshev terms approximate any f with |f| ≤ 1 and ν · (length / 2) ≤ `half_width`.

    |f(z)| ≤ exp(ν |Im z|), so on the Bernstein ellipse ρ it is at most M = exp(w (ρ − 1/ρ) / 2),
    and m terms err by at most 2 M ρ^(1−m) / (ρ − 1). Any ρ > 1 gives a bound; take the best.
    """
    rho = 1 + np.geomspace(1e-3, 1e4, 200)
    log_error = np.log(2 / (rho - 1)) + half_width * (rho - 1 / rho) / 2
    return float(1 + np.ceil(np.min((log_error - np.log(tolerance)) / np.log(rho))))


@lru_cache(maxsize=4)
def _gauss_rule(points: bytes, count: int) -> tuple[Floats, Floats, Floats] | None:
    """Nodes, root weights, and the orthonormal basis that carries node values to the points.

    None if rounding leaves fewer distinct points than nodes, as when x spans many decades.
    """
    x = np.frombuffer(points)
    middle = (x.min() + x.max()) / 2
    centred = x - middle
    lanczos = np.empty((count, len(x)))
    lanczos[0] = len(x) ** -0.5
    for k in range(1, count):
        vector = centred * lanczos[k - 1]
        for _ in range(2):  # one pass leaves too much of the earlier vectors
            vector -= (lanczos[:k] @ vector) @ lanczos[:k]
        lanczos[k] = vector / (np.linalg.norm(vector) or 1)
    if np.abs(lanczos @ lanczos.T - np.eye(count)).max() > 1e-12:
        return None
    nodes, vectors = np.linalg.eigh((lanczos * centred) @ lanczos.T)
    return nodes + middle, vectors[0], vectors.T @ lanczos


@lru_cache(maxsize=4096)
def rule_size(width: float, points: int, precision: str) -> int | None:
    """The nodes for ν · length = `width` over distinct points, or None where they would not pay."""
    if not np.isfinite(width):
        return None
    count = 8 * np.ceil(nodes_needed(width / 2, _TOLERANCE[precision]) / 8)  # whole registers
    affordable = count * points <= _MOST_ENTRIES and count**2 * points <= _MOST_WORK
    return int(count) if affordable and count <= 0.9 * points else None


def node_count(circuit: Circuit, x: Floats, precision: str) -> int | None:
    if x.shape[1] > 1:
        return None
    count = rule_size(highest_frequency(circuit) * float(np.ptp(x)), len(x), precision)
    return count if count and count <= 0.9 * len(np.unique(x)) else None


@dataclass(frozen=True)
class Quadrature:
    nodes: Floats  # (nodes, features)
    weights: Floats
    targets: Floats
    remainder: float = 0.0
    basis: Floats | None = None  # (nodes, points)

    @classmethod
    def of(cls, sample: Sample, count: int | None) -> "Quadrature":
        root = len(sample.y) ** -0.5
        rule = _gauss_rule(sample.x.tobytes(), count) if count else None
        if rule is None:
            return cls(sample.x, np.full(len(sample.y), root), sample.y * root)
        nodes, weights, basis = rule
        targets = basis @ sample.y * root
        remainder = float(np.sum((sample.y * root - targets @ basis) ** 2))
        return cls(nodes.reshape(-1, 1), weights, targets, remainder, basis)

    def loss(self, outputs: Floats) -> Floats:
        """The mean squared error for each row of outputs at the nodes."""
        squares: Floats = np.sum((self.weights * outputs - self.targets) ** 2, axis=-1)
        return squares + self.remainder

    def loss_derivative(self) -> tuple[Floats, Floats]:
        """∂ loss / ∂f_j = slope_j · f_j + offset_j"""
        return 2 * self.weights**2, -2 * self.weights * self.targets

    def on_nodes(self, linear: Transform) -> Transform:
        """Turn a linear map of the outputs at the points into one of the outputs at the nodes."""
        if self.basis is None:
            return linear
        matrix = linear(self.basis) * (self.weights * self.basis.shape[1] ** 0.5)[:, None]
        return lambda outputs: each_row_times(outputs, matrix)
