"""An encoding layer is a few generators H, each applied as exp(−i · scale · x · H / 2)."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

SCALES: dict[str, Callable[[int], float]] = {
    "constant": lambda index: 1.0,
    "linear": lambda index: index + 1.0,
    "binary": lambda index: 2.0**index,
    "exponential": lambda index: 3.0**index,
}
ENCODINGS = (*SCALES, "golomb")

# The shortest rulers whose marks all differ by different amounts, with 2^n marks for n qubits.
GOLOMB_RULERS = {
    1: (0, 1),
    2: (0, 1, 4, 6),
    3: (0, 1, 4, 9, 15, 22, 32, 34),
    4: (0, 1, 4, 11, 26, 32, 56, 68, 76, 115, 117, 134, 150, 163, 168, 177),
}


class Generator(NamedTuple):
    """H = Σ weight · P…P over some qubits, where P is the Pauli of the encoding's axis."""

    scale: float
    terms: tuple[tuple[float, tuple[int, ...]], ...]


def _golomb(qubits: range) -> Generator:
    """H / 2 has the ruler's marks as eigenvalues, up to a shift."""
    ruler, terms = GOLOMB_RULERS[len(qubits)], []
    # The term on all qubits comes last, so that a light cone keeps the generator whole.
    for size in range(1, len(qubits) + 1):
        for subset in combinations(qubits, size):
            mask = sum(1 << (qubits[-1] - qubit) for qubit in subset)
            total = sum(mark * (-1) ** (i & mask).bit_count() for i, mark in enumerate(ruler))
            terms.append((2 * total / len(ruler), subset))
    return Generator(1.0, tuple(terms))


def generators(encoding: Any, n_qubits: int, n_features: int, layer: int) -> list[Generator]:
    if encoding == "golomb":  # no optimal ruler of 32 marks is known
        return [_golomb(range(start, min(start + 4, n_qubits))) for start in range(0, n_qubits, 4)]
    if isinstance(encoding, str):  # qubits take the features in turn
        scales = [SCALES[encoding](qubit // n_features) for qubit in range(n_qubits)]
    else:
        scales = encoding[layer] if isinstance(encoding[0], tuple) else encoding
    return [Generator(scale, ((1.0, (qubit,)),)) for qubit, scale in enumerate(scales)]
