"""Which rule of `quadrature` stands in for a run's points, if building one pays at all."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from specsweep.circuits.spectrum import Band

_TOLERANCE = {"float64": 1e-13, "float32": 1e-8}
_QUICK_SECONDS = 0.1
MOST_ENTRIES = 3e7
"""Real numbers in a rule's basis."""
NODES_IN_A_SEGMENT = 20
"""On one of m / 2 segments of x, ν · length / 2 is at most π, which these nodes resolve."""


class RuleKind(NamedTuple):
    """Szegő's rule if it has the circuit's period, and otherwise Gauss's."""

    nodes: int
    period: float | None = None

    def _entries(self, points: int) -> int:
        return points * self.nodes * (2 if self.period else 1)

    def _direct_seconds(self, points: int) -> float:
        return (2e-9 if self.period else 4e-10) * self.nodes**2 * (points + 2 * self.nodes)

    def points_kept(self, points: int) -> int:
        """Fewer if they are first replaced segment by segment."""
        replaced = self.nodes // 2 * NODES_IN_A_SEGMENT
        is_slow = self._direct_seconds(points) > _QUICK_SECONDS
        return replaced if is_slow and 0 < 2 * replaced < points else points

    def fits(self, points: int) -> bool:
        return self._entries(self.points_kept(points)) <= MOST_ENTRIES

    def seconds(self, points: int) -> float:
        """To build it."""
        kept = self.points_kept(points)
        replacing = (1e-6 + 1.5e-8 * self.nodes) * points if kept < points else 0
        return self._direct_seconds(kept) + replacing

    def memory_bytes(self, points: int) -> float:
        """For the rules of both the training and the test points."""
        kept = self.points_kept(points)
        return 64 * self._entries(kept) + (1200 * points + 2**26 if kept < points else 0)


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


def gauss_nodes(band: Band, length: float, precision: str) -> int:
    terms = _chebyshev_terms(band.highest * length / 2, _TOLERANCE[precision])
    return 4 * -(-terms // 4)  # in registers


@lru_cache(maxsize=4096)
def kinds_that_pay(
    band: Band, length: float, points: int, precision: str, seconds_a_point: float
) -> tuple[RuleKind, ...]:
    """The best first, for points over some length that each take so long in all of training."""
    if not np.isfinite(band.highest):
        return ()
    kinds = [RuleKind(gauss_nodes(band, length, precision))]
    if band.spacing * length > 0.01:  # on a mere sliver of the period, Gauss's rule is small
        kinds.append(RuleKind(2 * round(band.highest / band.spacing) + 1, 2 * np.pi / band.spacing))
    gains = {
        kind: (points - kind.nodes) * seconds_a_point - kind.seconds(points)
        for kind in kinds
        if kind.nodes < points and kind.fits(points)
    }
    return tuple(sorted((kind for kind in gains if gains[kind] > 0), key=lambda kind: -gains[kind]))
