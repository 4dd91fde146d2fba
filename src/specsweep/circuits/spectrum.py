"""Which frequencies a circuit can express: f(x) = Σ c_ν e^{iνx}, with ν in radians a unit of x.

The redundancy R(ν) counts the pairs of paths through the encoding gates whose phases differ by
νx. A Pauli rotation by βx multiplies its generating function by z^−β + 2 + z^β, and one with
controls, which also has the eigenvalue 0, by the same construction on three eigenvalues.
"""

import math
from collections import Counter
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.gates import ABSENT, Circuit, Rotation
from specsweep.errors import InputError

_MOST_FREQUENCIES = 20_000_001
_MOST_WORK = 2e9  # frequencies · encoding gates
_LARGEST_DENOMINATOR = 1000


def _slope(gate: Rotation, feature: int) -> float:
    """d angle / dx, or infinity where that is trained."""
    terms = [term for term in gate.angle if term.feature == feature]
    if any(term.parameter != ABSENT for term in terms):
        return math.inf
    return abs(sum(term.coefficient for term in terms))


def _encodings(circuit: Circuit, feature: int = 0) -> list[tuple[float, int]]:
    """The slope and the number of controls of each gate that reads the feature."""
    reading = (g for g in circuit.rotations if any(term.feature == feature for term in g.angle))
    return [(_slope(gate, feature), len(gate.controls)) for gate in reading]


def highest_frequency(circuit: Circuit, feature: int = 0) -> float:
    """A bound on |ν| for all parameters: infinite if the scales themselves are trained."""
    return sum(slope for slope, _ in _encodings(circuit.light_cone, feature))


def share_above(circuit: Circuit, frequency: float) -> float:
    """Roughly the share of ΣR at |ν| > `frequency`, from the normal law with R's variance."""
    if not frequency < highest_frequency(circuit) < math.inf:
        return 0.0
    spreads = (slope / 2 ** (controls / 2) for slope, controls in _encodings(circuit.light_cone))
    return math.erfc(frequency / math.hypot(*spreads))


class Lattice(NamedTuple):
    """Every frequency of a circuit is j · `spacing`, for a whole j with |j| ≤ `extent`."""

    spacing: float
    extent: int


@lru_cache(maxsize=16)
def lattice(circuit: Circuit) -> Lattice:
    encodings = _encodings(circuit)
    steps = {slope / 2 if controls else slope for slope, controls in encodings if slope}
    if math.inf in steps:
        raise InputError("a circuit whose scales are trained has no fixed spectrum")
    smallest, denominator = min(steps, default=1.0), 1
    for step in steps:
        ratio = Fraction(step / smallest).limit_denominator(_LARGEST_DENOMINATOR)
        if not math.isclose(ratio, step / smallest, rel_tol=1e-13):
            raise InputError(
                f"the encoding's scales share no period (two have the ratio {step / smallest:.12g}"
                f", which is no fraction with a denominator up to {_LARGEST_DENOMINATOR}), so the "
                "circuit has no Fourier series; round the scales"
            )
        denominator = math.lcm(denominator, ratio.denominator)
    spacing = smallest / denominator
    extent = sum(round(slope / spacing) for slope, _ in encodings)
    if 2 * extent + 1 > _MOST_FREQUENCIES or extent * len(encodings) > _MOST_WORK:
        raise InputError(
            f"the circuit's spectrum of {2 * extent + 1:,} frequencies over {len(encodings):,} "
            "encoding gates is too large to list; use smaller scales or fewer layers"
        )
    return Lattice(spacing, extent)


def _path_counts(controls: int) -> list[int]:
    """Pairs of one gate's eigenvalues, by their difference in equal steps from −1 to 1."""
    eigenvalues = [1, 2 ** (controls + 1) - 2, 1] if controls else [1, 1]
    return [int(count) for count in np.convolve(eigenvalues, eigenvalues)]


@lru_cache(maxsize=8)
def _log10_counts(encodings: tuple[tuple[float, int], ...], spacing: float) -> Floats:
    # Sums of positive terms in logarithms: no overflow, and the far tails stay accurate.
    logs = np.zeros(1)
    for slope, controls in encodings:
        counts = _path_counts(controls)
        step = round(2 * slope / spacing / (len(counts) - 1))
        grown = np.full(len(logs) + step * (len(counts) - 1), -np.inf)
        for index, count in enumerate(counts):
            part = grown[index * step :][: len(logs)]
            np.logaddexp(part, logs + math.log(count), out=part)
        logs = grown
    return logs[len(logs) // 2 :] / math.log(10)


def log10_redundancy(circuit: Circuit, on: Lattice) -> Floats:
    """log₁₀ R(j · spacing) for j = 0 … extent; −∞ where the circuit has no such frequency."""
    logs = _log10_counts(tuple(sorted(_encodings(circuit))), on.spacing)
    return np.pad(logs, (0, on.extent + 1 - len(logs)), constant_values=-np.inf)


def can_express(circuit: Circuit, cycles: int) -> bool:
    """False if the circuit has period 1 in x and is orthogonal to this frequency."""
    steps = Counter(
        slope / (2 * math.pi) / (2 if controls else 1)
        for slope, controls in _encodings(circuit.light_cone)
        for _ in range(2 if controls else 1)
    )
    if any(math.isinf(step) or abs(step - round(step)) > 1e-9 for step in steps):
        return True
    extent = sum(round(step) * count for step, count in steps.items())
    if extent > _MOST_FREQUENCIES:
        return True
    reachable = 1  # bit j is set when j − extent is a frequency
    for step in map(round, steps.elements()):
        reachable |= reachable << step | reachable << 2 * step
    return bool(reachable >> (extent + cycles) & 1)
