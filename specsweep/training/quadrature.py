"""The mean squared error over many points, from a circuit's outputs at few.

A circuit has a highest frequency ν, so on an interval it is a polynomial of some degree below m
up to rounding. The m-point Gauss rule of the data's own distribution integrates the square of
such a polynomial exactly, which gives

    mean (f − y)² = Σ_j (weight_j · f(node_j) − target_j)² + remainder.

Very many points are first replaced, a short stretch of x at a time, by a small rule of their own.
Time and memory then grow with the points alone, and not with m as well.
"""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from specsweep.arrays import Floats
from specsweep.data.points import Transform, each_row_times

_TOLERANCE = {"float64": 1e-13, "float32": 1e-8}
_MOST_WORK = 5e9  # points · nodes², a few seconds of building the rule
_QUICK_WORK = 2e8
_MOST_ENTRIES = 3e7  # points · nodes
_ENTRIES_AT_ONCE = 2**21
# m is above ν · length / 2. On one of m / 2 stretches that is below 2, which these nodes resolve.
_NODES_IN_A_STRETCH = 20


def _chebyshev_terms(half_width: float, tolerance: float) -> float:
    """How many Chebyshev terms approximate any f with |f| ≤ 1 and ν · (length / 2) ≤ `half_width`.

    |f(z)| ≤ exp(ν |Im z|), so on the Bernstein ellipse ρ it is at most M = exp(w (ρ − 1/ρ) / 2),
    and m terms err by at most 2 M ρ^(1−m) / (ρ − 1). Any ρ > 1 gives a bound; take the best.
    """
    rho = 1 + np.geomspace(1e-3, 1e4, 200)
    log_error = np.log(2 / (rho - 1)) + half_width * (rho - 1 / rho) / 2
    return float(1 + np.ceil(np.min((log_error - np.log(tolerance)) / np.log(rho))))


class Quadrature(NamedTuple):
    """`basis` times `stretches` has orthonormal rows, one for each node, over the points."""

    nodes: Floats  # (nodes, 1)
    weights: Floats  # the roots of the rule's weights
    basis: Floats
    stretches: Any = None  # a sparse matrix, if the points were replaced

    @property
    def n_points(self) -> int:
        return int((self.basis if self.stretches is None else self.stretches).shape[1])

    def projected(self, at_points: Floats) -> Floats:
        reduced = at_points if self.stretches is None else self.stretches @ at_points
        along_basis: Floats = self.basis @ reduced
        return along_basis

    def expanded(self, along_basis: Floats, which: slice = slice(None)) -> Floats:
        """Along the last axis."""
        if self.stretches is None:
            return along_basis @ self.basis[:, which]
        sparse = self.stretches if which == slice(None) else self.stretches[:, which]
        rows = (along_basis @ self.basis).reshape(-1, sparse.shape[0])
        return np.asarray(rows @ sparse).reshape(*along_basis.shape[:-1], -1)

    def at_points(self, at_nodes: Floats, which: slice = slice(None)) -> Floats:
        return self.expanded(at_nodes * self.weights * self.n_points**0.5, which)

    def on_nodes(self, linear: Transform) -> Transform:
        """Turn a linear map of the outputs at the points into one of the outputs at the nodes."""
        if self.stretches is None:
            matrix = linear(self.basis) * (self.weights * self.n_points**0.5)[:, None]
        else:
            units, step = np.eye(len(self.nodes)), max(1, _ENTRIES_AT_ONCE // self.n_points)
            some = (units[start : start + step] for start in range(0, len(units), step))
            matrix = np.concatenate([linear(self.at_points(rows)) for rows in some])
        return partial(each_row_times, matrix=matrix)


def _rule(x: Floats, roots: Floats, count: int) -> Quadrature | None:
    """For points with the weights roots², which sum to 1."""
    middle = (x.min() + x.max()) / 2
    centred = x - middle
    lanczos = np.empty((count, len(x)))
    lanczos[0] = roots
    for k in range(1, count):
        vector = centred * lanczos[k - 1]
        for _ in range(2):  # one pass leaves too much of the earlier vectors
            vector -= (lanczos[:k] @ vector) @ lanczos[:k]
        lanczos[k] = vector / (np.linalg.norm(vector) or 1)
    if np.abs(lanczos @ lanczos.T - np.eye(count)).max() > 1e-12:
        return None
    nodes, vectors = np.linalg.eigh((lanczos * centred) @ lanczos.T)
    return Quadrature((nodes + middle).reshape(-1, 1), vectors[0], vectors.T @ lanczos)


def _evenly_weighted(x: Floats, count: int) -> Quadrature | None:
    return _rule(x, np.full(len(x), len(x) ** -0.5), count)


def _stretch_by_stretch(x: Floats, count: int) -> Quadrature | None:
    from scipy import sparse  # slow to import

    order = np.argsort(x, kind="stable")
    edges = np.searchsorted(x[order], np.linspace(x.min(), x.max(), count // 2 + 1)[1:-1])
    nodes, roots, blocks = [], [], []
    for some in filter(len, np.split(x[order], edges)):
        is_rich = len(np.unique(some)) > _NODES_IN_A_STRETCH
        if is_rich and (rule := _evenly_weighted(some, _NODES_IN_A_STRETCH)):
            nodes.append(rule.nodes[:, 0])
            roots.append(rule.weights * (len(some) / len(x)) ** 0.5)
            blocks.append(sparse.csc_array(rule.basis))
        else:  # each distinct point stands for itself
            distinct, rows, repeats = np.unique(some, return_inverse=True, return_counts=True)
            nodes.append(distinct)
            roots.append((repeats / len(x)) ** 0.5)
            blocks.append(sparse.csc_array((repeats[rows] ** -0.5, (rows, np.arange(len(some))))))
    places, weights = np.concatenate(nodes), np.concatenate(roots)
    whole = _rule(places, weights, count) if _is_affordable(len(places), count) else None
    if not whole and len(places) ** 2 <= _MOST_ENTRIES:  # as when the points form a few clusters
        whole = Quadrature(places[:, None], weights, np.eye(len(places)))
    stretches = sparse.block_diag(blocks, "csc")[:, np.argsort(order)]
    return whole._replace(stretches=stretches) if whole else None


def _points_in_the_rule(points: int, count: int) -> int:
    replaced = count // 2 * _NODES_IN_A_STRETCH
    return replaced if points > 2 * replaced and points * count**2 > _QUICK_WORK else points


def _is_affordable(points: int, count: int) -> bool:
    return count * points <= _MOST_ENTRIES and count**2 * points <= _MOST_WORK


def rule_cost(points: int, count: int) -> tuple[float, float]:
    """The seconds and bytes to build the rules of the training and the test points."""
    kept = _points_in_the_rule(points, count)
    seconds, size = 4e-10 * kept * count**2, 64 * kept * count
    if kept < points:
        return seconds + (2e-6 + 3e-8 * count) * points, size + 1200 * points + 2**26
    return seconds, size


@lru_cache(maxsize=4)
def gauss_rule(points: bytes, count: int) -> Quadrature | None:
    """The rule of `count` nodes for these values of x.

    None if rounding leaves fewer distinct points than nodes, as when x spans many decades.
    """
    x = np.frombuffer(points)
    if _points_in_the_rule(len(x), count) < len(x):
        return _stretch_by_stretch(x, count)
    return _evenly_weighted(x, count)


@lru_cache(maxsize=4096)
def nodes_for(width: float, points: int, precision: str) -> int | None:
    """The nodes for ν · length = `width` over distinct points, or None where they would not pay."""
    if not np.isfinite(width):
        return None
    count = 8 * int(np.ceil(_chebyshev_terms(width / 2, _TOLERANCE[precision]) / 8))  # in registers
    pays = count <= 0.9 * points and _is_affordable(_points_in_the_rule(points, count), count)
    return count if pays else None
