"""The mean squared error over many points, from a circuit's outputs at few.

A circuit has a highest frequency ν, so on an interval it is a polynomial of some degree below m
up to rounding. The m-point Gauss rule of the data's own distribution integrates the square of
such a polynomial exactly, which gives

    mean (f − y)² = Σ_j (weight_j · f(node_j) − target_j)² + remainder.

A circuit whose frequencies are the multiples of one, up to the k-th, is also a trigonometric
polynomial. The same then holds for the Szegő rule of 2k + 1 nodes, which is often smaller.

Very many points are first replaced, a short segment of x at a time, by a small rule of their own.
Time and memory then grow with the points alone, and not with m as well.
"""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from specsweep.arrays import Floats
from specsweep.data.points import Transform, each_row_times
from specsweep.training.rule_kinds import MOST_ENTRIES, NODES_IN_A_SEGMENT, RuleKind

_ENTRIES_AT_ONCE = 2**21


class Quadrature(NamedTuple):
    """`basis` times `reduction` has orthonormal rows, one for each node, over the points."""

    nodes: Floats  # (nodes, 1)
    weights: Floats  # the roots of the rule's weights
    basis: Floats
    reduction: Any = None  # a sparse matrix, if the points were replaced

    @property
    def n_points(self) -> int:
        return int((self.basis if self.reduction is None else self.reduction).shape[1])

    def projected(self, at_points: Floats) -> Floats:
        reduced = at_points if self.reduction is None else self.reduction @ at_points
        along_basis: Floats = self.basis @ reduced
        return along_basis

    def expanded(self, along_basis: Floats, which: slice = slice(None)) -> Floats:
        """Along the last axis."""
        if self.reduction is None:
            return along_basis @ self.basis[:, which]
        sparse = self.reduction if which == slice(None) else self.reduction[:, which]
        rows = (along_basis @ self.basis).reshape(-1, sparse.shape[0])
        return np.asarray(rows @ sparse).reshape(*along_basis.shape[:-1], -1)

    def at_points(self, at_nodes: Floats, which: slice = slice(None)) -> Floats:
        return self.expanded(at_nodes * self.weights * self.n_points**0.5, which)

    def on_nodes(self, linear: Transform) -> Transform:
        """Turn a linear map of the outputs at the points into one of the outputs at the nodes."""
        if self.reduction is None:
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


def _rule(x: Floats, roots: Floats, kind: RuleKind) -> Quadrature | None:
    """For points with the weights roots², which sum to 1."""
    if kind.period:
        return _szego_rule(x, roots, kind.nodes, kind.period)
    return _gauss_rule(x, roots, kind.nodes)


def evenly_weighted(x: Floats, kind: RuleKind) -> Quadrature | None:
    return _rule(x, np.full(len(x), len(x) ** -0.5), kind)


def _merged(x: Floats, most: int, rounding: float = 0.0) -> Quadrature | None:
    """Each distinct point stands for itself, if they are at `most` so many up to `rounding`."""
    distinct, rows = np.unique(x, return_inverse=True)
    groups = np.cumsum(np.diff(distinct, prepend=distinct[0]) > rounding)
    nodes = distinct[np.flatnonzero(np.diff(groups, prepend=-1))]
    if len(nodes) > most or (distinct - nodes[groups]).max() > rounding:
        return None
    from scipy import sparse  # slow to import

    rows = groups[rows]
    repeats = np.bincount(rows)
    reduction = sparse.csc_array((repeats[rows] ** -0.5, (rows, np.arange(len(x)))))
    return Quadrature(nodes[:, None], (repeats / len(x)) ** 0.5, np.eye(len(nodes)), reduction)


def _segment_by_segment(x: Floats, kind: RuleKind) -> Quadrature | None:
    from scipy import sparse  # slow to import

    order = np.argsort(x, kind="stable")
    edges = np.searchsorted(x[order], np.linspace(x.min(), x.max(), kind.nodes // 2 + 1)[1:-1])
    nodes, roots, blocks = [], [], []
    for some in filter(len, np.split(x[order], edges)):
        rule = (
            _merged(some, NODES_IN_A_SEGMENT)
            or evenly_weighted(some, RuleKind(NODES_IN_A_SEGMENT))
            or _merged(some, int(MOST_ENTRIES**0.5))
        )
        if rule is None:
            return None
        nodes.append(rule.nodes[:, 0])
        roots.append(rule.weights * (len(some) / len(x)) ** 0.5)
        blocks.append(sparse.csc_array(rule.basis) if rule.reduction is None else rule.reduction)
    places, weights = np.concatenate(nodes), np.concatenate(roots)
    is_rich = kind.nodes < len(places) <= MOST_ENTRIES / kind.nodes
    whole = _rule(places, weights, kind) if is_rich else None
    if not whole and len(places) ** 2 <= MOST_ENTRIES:  # as when the points form a few clusters
        whole = Quadrature(places[:, None], weights, np.eye(len(places)))
    reduction = sparse.block_diag(blocks, "csc")[:, np.argsort(order)]
    return whole._replace(reduction=reduction) if whole else None


@lru_cache(maxsize=4)
def rule_for(points: bytes, kind: RuleKind) -> Quadrature | None:
    """A rule of this kind for these values of x, or a smaller one if they repeat.

    None where rounding spoils it, which takes many values of x that are all but equal.
    """
    x, rounding = np.frombuffer(points), 0.0
    if kind.period:
        x, rounding = x % kind.period, 2 * np.finfo(float).eps * np.abs(x).max()
    if rule := _merged(x, kind.nodes, rounding):
        return rule
    if kind.points_kept(len(x)) < len(x):
        return _segment_by_segment(x, kind)
    return evenly_weighted(x, kind)
