"""Which frequencies a circuit can express: f(x) = Σ c_ν e^{iνx}, with ν in radians a unit of x.

An encoding exp(−ixH) offers the differences of H's eigenvalues as frequencies. The redundancy R(ν)
counts the ways to pick a pair of eigenvalues from each encoding so that the differences sum to ν.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.formulas import features_of
from specsweep.circuits.gates import ABSENT, Circuit, Gate, Rotation, is_trainable, reads_input
from specsweep.errors import InputError

type Differences = tuple[tuple[float, int], ...]
"""One encoding's frequencies in ascending order, each with its number of pairs."""

_MOST_FREQUENCIES = 20_000_001
_MOST_WORK = 5e9  # frequencies · differences of all encodings
_LARGEST_DENOMINATOR = 1000
_MOST_JOINT_QUBITS = 6


def _slope(gate: Rotation, feature: int) -> float:
    return sum(term.coefficient for term in gate.angle if term.feature == feature)


def _axis(gate: Gate) -> str | None:
    """The one Pauli that an uncontrolled encoding gate turns about. Such gates commute."""
    plain = isinstance(gate, Rotation) and reads_input(gate.angle) and not gate.controls
    return gate.word[0] if plain and len(set(gate.word)) == 1 else None  # type: ignore[union-attr]


def _joint_groups(gates: list[Rotation]) -> Iterator[list[Rotation]]:
    """Commuting gates that a many-qubit term ties together have one generator between them."""
    groups: list[tuple[set[int], list[Rotation]]] = []
    for gate in gates:
        tied = [group for group in groups if not group[0].isdisjoint(gate.targets)]
        qubits = set(gate.targets).union(*(group[0] for group in tied))
        groups = [group for group in groups if group[0].isdisjoint(qubits)]
        groups.append((qubits, [*(each for group in tied for each in group[1]), gate]))
    for qubits, group in groups:
        yield from [group] if 1 < len(qubits) <= _MOST_JOINT_QUBITS else ([g] for g in group)


@lru_cache(maxsize=256)
def _differences(eigenvalues: tuple[tuple[float, int], ...]) -> Differences:
    pairs: Counter[float] = Counter()
    for (a, copies_a), (b, copies_b) in itertools.product(eigenvalues, repeat=2):
        pairs[a - b] += copies_a * copies_b
    return tuple(sorted(pairs.items()))


def _eigenvalues(group: list[Rotation], feature: int) -> Counter[float]:
    if len(group) == 1:
        half, idle = _slope(group[0], feature) / 2, 2 ** (len(group[0].controls) + 1) - 2
        return Counter([half, -half]) + Counter({0.0: idle})
    qubits = sorted({qubit for gate in group for qubit in gate.targets})
    signs = (
        dict(zip(qubits, s, strict=True)) for s in itertools.product((1, -1), repeat=len(qubits))
    )
    return Counter(
        math.fsum(_slope(g, feature) / 2 * math.prod(sign[q] for q in g.targets) for g in group)
        for sign in signs
    )


@lru_cache(maxsize=64)
def encoding_layers(circuit: Circuit, feature: int = 0) -> list[list[Differences]] | None:
    """The encodings between one trainable gate and the next.

    None where there is no fixed spectrum, as scales are trained or an angle is not linear in x.
    """
    if any(feature in features_of(formula) for formula in circuit.formulas):
        return None
    layers: list[list[Differences]] = [[]]
    for axis, run in itertools.groupby(circuit.gates, _axis):
        rotations = [gate for gate in run if isinstance(gate, Rotation)]
        gates = [g for g in rotations if any(term.feature == feature for term in g.angle)]
        if any(t.feature == feature and t.parameter != ABSENT for g in gates for t in g.angle):
            return None
        for group in _joint_groups(gates) if axis else ([gate] for gate in gates):
            layers[-1].append(_differences(tuple(_eigenvalues(group, feature).items())))
        if not axis and any(is_trainable(gate.angle) for gate in rotations):
            layers.append([])
    return list(filter(None, layers))


@lru_cache(maxsize=64)
def _encodings(circuit: Circuit, feature: int = 0) -> tuple[Differences, ...] | None:
    layers = encoding_layers(circuit, feature)
    return None if layers is None else tuple(sorted(itertools.chain(*layers)))


def highest_frequency(circuit: Circuit, feature: int = 0) -> float:
    """A bound on |ν| for all parameters: infinite if there is no fixed spectrum."""
    encodings = _encodings(circuit.light_cone, feature)
    return math.inf if encodings is None else sum(each[-1][0] for each in encodings)


def is_beyond(circuit: Circuit, cycles: float, feature: int = 0) -> bool:
    return 2 * math.pi * abs(cycles) > highest_frequency(circuit, feature) * (1 + 1e-12)


def share_above(circuit: Circuit, frequency: float, feature: int = 0) -> float:
    """Roughly the share of ΣR at |ν| > `frequency`, from the normal law with R's variance."""
    if not frequency < highest_frequency(circuit, feature) < math.inf:
        return 0.0
    variance = sum(
        sum(nu * nu * pairs for nu, pairs in each) / sum(pairs for _, pairs in each)
        for each in _encodings(circuit.light_cone, feature) or ()
    )
    return math.erfc(frequency / math.sqrt(2 * variance))


class Lattice(NamedTuple):
    """Every frequency of a circuit is j · `spacing`, for a whole j with |j| ≤ `extent`."""

    spacing: float
    extent: int


def _spacing(encodings: tuple[Differences, ...], tolerance: float = 1e-12) -> float:
    steps = {nu for each in set(encodings) for nu, _ in each if nu > tolerance * each[-1][0]}
    smallest, denominator = min(steps, default=1.0), 1
    for step in steps:
        ratio = Fraction(step / smallest).limit_denominator(_LARGEST_DENOMINATOR)
        if not math.isclose(ratio, step / smallest, rel_tol=tolerance):
            raise InputError(
                f"the encoding's scales share no period (two have the ratio {step / smallest:.12g}"
                f", which is no fraction with a denominator up to {_LARGEST_DENOMINATOR}), so the "
                "circuit has no Fourier series; round the scales"
            )
        denominator = math.lcm(denominator, ratio.denominator)
    return smallest / denominator


class Band(NamedTuple):
    """A bound on |ν| along the first feature, and the step between frequencies or else 0."""

    highest: float = math.inf
    spacing: float = 0.0


def band_of(circuit: Circuit) -> Band:
    if (encodings := _encodings(circuit.light_cone, 0)) is None:
        return Band()
    try:  # only a period that is exact but for rounding will do
        return Band(highest_frequency(circuit), _spacing(encodings, tolerance=1e-15))
    except InputError:
        return Band(highest_frequency(circuit))


@lru_cache(maxsize=16)
def lattice(circuit: Circuit, feature: int | None = None) -> Lattice:
    if feature is None and circuit.n_features > 1:
        raise InputError("the exact Fourier series is listed only for one input feature")
    if circuit.formulas:
        raise InputError("a circuit whose angles are not linear in x has no Fourier series in x")
    if (encodings := _encodings(circuit, feature or 0)) is None:
        raise InputError("a circuit whose scales are trained has no fixed spectrum")
    spacing = _spacing(encodings)
    extent = sum(round(each[-1][0] / spacing) for each in encodings)
    if 2 * extent + 1 > _MOST_FREQUENCIES or extent * sum(map(len, encodings)) > _MOST_WORK:
        raise InputError(
            f"the circuit's spectrum of {2 * extent + 1:,} frequencies over {len(encodings):,} "
            "encoding gates is too large to list; use smaller scales or fewer layers"
        )
    return Lattice(spacing, extent)


@lru_cache(maxsize=8)
def _log10_counts(encodings: tuple[Differences, ...], spacing: float) -> Floats:
    # Sums of positive terms in logarithms: no overflow, and the far tails stay accurate.
    logs = np.zeros(1)
    for each in encodings:
        reach = round(each[-1][0] / spacing)
        grown = np.full(len(logs) + 2 * reach, -np.inf)
        for nu, pairs in each:
            part = grown[reach + round(nu / spacing) :][: len(logs)]
            np.logaddexp(part, logs + math.log(pairs), out=part)
        logs = grown
    return logs[len(logs) // 2 :] / math.log(10)


def log10_redundancy(circuit: Circuit, on: Lattice, feature: int = 0) -> Floats:
    """log₁₀ R(j · spacing) for j = 0 … extent; −∞ where the circuit has no such frequency."""
    logs = _log10_counts(_encodings(circuit, feature), on.spacing)[: on.extent + 1]
    return np.pad(logs, (0, on.extent + 1 - len(logs)), constant_values=-np.inf)


def can_express(circuit: Circuit, cycles: float, feature: int = 0) -> bool:
    """False if the circuit has period 1 in this feature and is orthogonal to the frequency."""
    encodings = _encodings(circuit.light_cone, feature)
    if encodings is None or highest_frequency(circuit, feature) > _MOST_FREQUENCIES:
        return True
    steps = [[nu / (2 * math.pi) for nu, _ in each] for each in encodings]
    if any(abs(step - round(step)) > 1e-9 for step in itertools.chain([cycles], *steps)):
        return True
    reachable, centre = 1, 0  # bit j is set when j − centre is a frequency
    for each in steps:
        before, reachable, centre = reachable, 0, centre + round(each[-1])
        for step in each:
            reachable |= before << round(step + each[-1])
    return bool(reachable >> (centre + round(abs(cycles))) & 1)


def can_reach(circuit: Circuit, frequency: Iterable[float]) -> bool:
    """Whether a frequency, in cycles along each feature, is inside the spectrum and in no gap."""
    return all(
        not is_beyond(circuit, cycles, feature) and can_express(circuit, cycles, feature)
        for feature, cycles in enumerate(frequency)
    )
