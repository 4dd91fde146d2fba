"""The mean squared error over many points, from a circuit's outputs at few.

A circuit has a highest frequency ν, so on an interval it is a polynomial of some degree below m
up to rounding. The m-point Gauss rule of the data's own distribution integrates the square of
such a polynomial exactly, which gives

    mean (f − y)² = Σ_j (weight_j · f(node_j) − target_j)² + remainder.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from specsweep.arrays import Floats
from specsweep.data.points import Transform, each_row_times

_TOLERANCE = {"float64": 1e-13, "float32": 1e-8}
_MOST_WORK = 5e9  # points · nodes², a few seconds of building the rule
_MOST_ENTRIES = 3e7  # points · nodes


def _chebyshev_terms(half_width: float, tolerance: float) -> float:
    """How many Chebyshev terms approximate any f with |f| ≤ 1 and ν · (length / 2) ≤ `half_width`.

    |f(z)| ≤ exp(ν |Im z|), so on the Bernstein ellipse ρ it is at most M = exp(w (ρ − 1/ρ) / 2),
    and m terms err by at most 2 M ρ^(1−m) / (ρ − 1). Any ρ > 1 gives a bound; take the best.
    """
    rho = 1 + np.geomspace(1e-3, 1e4, 200)
    log_error = np.log(2 / (rho - 1)) + half_width * (rho - 1 / rho) / 2
    return float(1 + np.ceil(np.min((log_error - np.log(tolerance)) / np.log(rho))))


class Quadrature(NamedTuple):
    nodes: Floats  # (nodes, 1)
    weights: Floats  # the roots of the rule's weights
    basis: Floats  # (nodes, points), orthonormal: it carries values at the nodes to the points

    def at_points(self, at_nodes: Floats, which: slice) -> Floats:
        """Along the last axis."""
        weighted: Floats = at_nodes * self.weights * self.basis.shape[1] ** 0.5
        return weighted @ self.basis[:, which]

    def on_nodes(self, linear: Transform) -> Transform:
        """Turn a linear map of the outputs at the points into one of the outputs at the nodes."""
        matrix = linear(self.basis) * (self.weights * self.basis.shape[1] ** 0.5)[:, None]
        return partial(each_row_times, matrix=matrix)


@lru_cache(maxsize=4)
def gauss_rule(points: bytes, count: int) -> Quadrature | None:
    """The rule of `count` nodes for these values of x.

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
    return Quadrature((nodes + middle).reshape(-1, 1), vectors[0], vectors.T @ lanczos)


@lru_cache(maxsize=4096)
def nodes_for(width: float, points: int, precision: str) -> int | None:
    """The nodes for ν · length = `width` over distinct points, or None where they would not pay."""
    if not np.isfinite(width):
        return None
    count = 8 * np.ceil(_chebyshev_terms(width / 2, _TOLERANCE[precision]) / 8)  # whole registers
    affordable = count * points <= _MOST_ENTRIES and count**2 * points <= _MOST_WORK
    return int(count) if affordable and count <= 0.9 * points else None
