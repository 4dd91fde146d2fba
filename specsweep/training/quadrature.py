"""The mean squared error over many points, from a circuit's outputs at few.

A circuit has a highest frequency ν, so on an interval it is a polynomial of some degree below m
up to rounding. The m-point Gauss rule of the data's own distribution integrates the square of
such a polynomial exactly, which gives

    mean (f − y)² = Σ_j (weight_j · f(node_j) − target_j)² + remainder.

A circuit whose frequencies are the multiples of one, up to the k-th, is also a trigonometric
polynomial. The same then holds for the Szegő rule of 2k + 1 nodes, which is often smaller.

Very many points are first replaced, a short stretch of x at a time, by a small rule of their own.
Time and memory then grow with the points alone, and not with m as well.
"""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.spectrum import Band
from specsweep.data.points import Transform, each_row_times

_TOLERANCE = {"float64": 1e-13, "float32": 1e-8}
_MOST_WORK = 5e9  # points · nodes², a few seconds of building the rule
_QUICK_WORK = 2e8
_MOST_ENTRIES = 3e7  # points · nodes
_ENTRIES_AT_ONCE = 2**21
_COMPLEX_WORK = 8
# On one of m / 2 stretches, ν · length / 2 is at most π, which these nodes resolve.
_NODES_IN_A_STRETCH = 20


def _chebyshev_terms(half_width: float, tolerance: float) -> int:
    """How many Chebyshev terms approximate any f with |f| ≤ 1 and ν · (length / 2) ≤ `half_width`.

    Term m is at most 2 J_m(w), as for a wave at the edge of the band. With m = w cosh α, Debye's
    form bounds the Bessel function (DLMF 10.14.5), and later terms fall by e^−α or more each.
    """
    w, alpha = np.clip(half_width, 1e-9, 1e9), np.geomspace(1e-3, 30, 2000)
    orders, root = w * np.cosh(alpha), w * np.sinh(alpha)
    log_bessel = root - orders * alpha - np.log(2 * np.pi * root) / 2
    log_error = log_bessel + np.log(2 / -np.expm1(-alpha))
    return int(np.ceil(orders[np.argmax(log_error <= np.log(tolerance))]))


class Nodes(NamedTuple):
    """A kind of rule: Szegő's if it has the circuit's period, and otherwise Gauss's."""

    number: int
    period: float | None = None

    def work(self, points: int) -> float:
        return points * self.number**2 * (_COMPLEX_WORK if self.period else 1)

    def pays_for(self, points: int) -> bool:
        return self.number <= 0.95 * points

    def is_affordable(self, points: int) -> bool:
        return points * self.number <= _MOST_ENTRIES and self.work(points) <= _MOST_WORK

    def points_in_the_rule(self, points: int) -> int:
        replaced = self.number // 2 * _NODES_IN_A_STRETCH
        return replaced if 0 < 2 * replaced < points and self.work(points) > _QUICK_WORK else points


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


def _krylov_basis(variable: Any, first: Any, count: int) -> Any:
    """Orthonormal rows that span `first` times the lowest powers of `variable`."""
    rows = np.empty((count, len(first)), first.dtype)
    rows[0] = first
    for k in range(1, count):
        vector = variable * rows[k - 1]
        for _ in range(2):  # one pass leaves too much of the earlier rows
            vector -= (rows[:k] @ vector.conj()).conj() @ rows[:k]
        rows[k] = vector / (np.linalg.norm(vector) or 1)
    return rows


def _is_orthonormal(rows: Floats) -> bool:
    return bool(np.abs(rows @ rows.T - np.eye(len(rows))).max() <= 1e-12)


def _gauss_rule(x: Floats, roots: Floats, count: int) -> Quadrature | None:
    middle = (x.min() + x.max()) / 2
    rows = _krylov_basis(x - middle, roots, count)
    if not _is_orthonormal(rows):
        return None
    nodes, vectors = np.linalg.eigh((rows * (x - middle)) @ rows.T)
    return Quadrature((nodes + middle).reshape(-1, 1), vectors[0], vectors.T @ rows)


def _szego_rule(x: Floats, roots: Floats, count: int, period: float) -> Quadrature | None:
    angles = 2 * np.pi / period * x
    z = np.exp(1j * angles)
    rows = _krylov_basis(z, roots * np.exp(-1j * (count // 2) * angles), count)
    # Multiplying by z is unitary on these rows but for the last, which any phase may complete.
    shift = (rows.conj() * z) @ rows.T
    shift[:, -1] = np.linalg.qr(shift[:, :-1], "complete").Q[:, -1]
    on_circle, vectors = np.linalg.eig(shift)
    basis = np.linalg.qr(vectors).Q.T @ rows
    # Each row is a node's Lagrange polynomial, which is real once its phase is taken out.
    basis = (basis * np.exp(-0.5j * np.angle(np.sum(basis**2, axis=1)))[:, None]).real.copy()
    if not _is_orthonormal(basis):
        return None
    nodes = np.angle(on_circle) * period / (2 * np.pi)
    return Quadrature(nodes.reshape(-1, 1), basis @ roots, basis)


def _rule(x: Floats, roots: Floats, kind: Nodes) -> Quadrature | None:
    """For points with the weights roots², which sum to 1."""
    if kind.period:
        return _szego_rule(x, roots, kind.number, kind.period)
    return _gauss_rule(x, roots, kind.number)


def _evenly_weighted(x: Floats, kind: Nodes) -> Quadrature | None:
    return _rule(x, np.full(len(x), len(x) ** -0.5), kind)


def _stretch_by_stretch(x: Floats, kind: Nodes) -> Quadrature | None:
    from scipy import sparse  # slow to import

    order = np.argsort(x, kind="stable")
    edges = np.searchsorted(x[order], np.linspace(x.min(), x.max(), kind.number // 2 + 1)[1:-1])
    nodes, roots, blocks = [], [], []
    for some in filter(len, np.split(x[order], edges)):
        is_rich = len(np.unique(some)) > _NODES_IN_A_STRETCH
        if is_rich and (rule := _evenly_weighted(some, Nodes(_NODES_IN_A_STRETCH))):
            nodes.append(rule.nodes[:, 0])
            roots.append(rule.weights * (len(some) / len(x)) ** 0.5)
            blocks.append(sparse.csc_array(rule.basis))
        else:  # each distinct point stands for itself
            distinct, rows, repeats = np.unique(some, return_inverse=True, return_counts=True)
            nodes.append(distinct)
            roots.append((repeats / len(x)) ** 0.5)
            blocks.append(sparse.csc_array((repeats[rows] ** -0.5, (rows, np.arange(len(some))))))
    places, weights = np.concatenate(nodes), np.concatenate(roots)
    whole = _rule(places, weights, kind) if kind.is_affordable(len(places)) else None
    if not whole and len(places) ** 2 <= _MOST_ENTRIES:  # as when the points form a few clusters
        whole = Quadrature(places[:, None], weights, np.eye(len(places)))
    stretches = sparse.block_diag(blocks, "csc")[:, np.argsort(order)]
    return whole._replace(stretches=stretches) if whole else None


def rule_cost(points: int, kind: Nodes) -> tuple[float, float]:
    """The seconds and bytes to build the rules of the training and the test points."""
    kept = kind.points_in_the_rule(points)
    seconds, size = 4e-10 * kind.work(kept), (128 if kind.period else 64) * kept * kind.number
    if kept < points:
        return seconds + (2e-6 + 3e-8 * kind.number) * points, size + 1200 * points + 2**26
    return seconds, size


@lru_cache(maxsize=4)
def rule_for(points: bytes, kind: Nodes) -> Quadrature | None:
    """The rule of this kind for these values of x.

    None if rounding leaves fewer distinct points than nodes, as when x spans many decades.
    """
    x = np.frombuffer(points)
    if kind.period:
        x = x % kind.period
    if kind.points_in_the_rule(len(x)) < len(x):
        return _stretch_by_stretch(x, kind)
    return _evenly_weighted(x, kind)


@lru_cache(maxsize=4096)
def nodes_for(band: Band, length: float, points: int, precision: str) -> tuple[Nodes, ...]:
    """The kinds of rule that pay for distinct points over some length, the smallest first."""
    if not np.isfinite(band.highest):
        return ()
    terms = _chebyshev_terms(band.highest * length / 2, _TOLERANCE[precision])
    kinds = [Nodes(4 * -(-terms // 4))]  # in registers
    if band.spacing * length > 0.01:  # on a mere sliver of the period, Gauss's rule is small
        kinds.append(Nodes(2 * round(band.highest / band.spacing) + 1, 2 * np.pi / band.spacing))
    return tuple(
        kind
        for kind in sorted(kinds, key=lambda kind: kind.number)
        if kind.pays_for(points) and kind.is_affordable(kind.points_in_the_rule(points))
    )
