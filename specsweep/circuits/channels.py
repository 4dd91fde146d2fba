"""What each channel does, as Kraus operators and as a matrix in the Pauli basis.

A state of n qubits is the 4ⁿ real numbers r_P = Tr(ρP), for P in the order I, X, Y, Z. A channel
Λ maps them by its transfer matrix T_PQ = Tr(P Λ(Q)) / 2ⁿ.
"""

import itertools
import math
from functools import lru_cache, reduce

import numpy as np

from specsweep.arrays import Complexes, Floats
from specsweep.circuits.gates import Channel, Clifford

PAULIS = {
    "I": np.eye(2, dtype=complex),
    "X": np.array([[0, 1], [1, 0]], complex),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.array([[1, 0], [0, -1]], complex),
}
DEPOLARIZING, KRAUS = "DepolarizingChannel", "QubitChannel"
AMPLITUDE_DAMPING, PHASE_DAMPING = "AmplitudeDamping", "PhaseDamping"

_ROUNDING = 1e-13
_UNDER_THE_ROOT = 1e-14  # PennyLane adds this, which shows at a damping of 1


def word_matrix(word: str) -> Complexes:
    return np.asarray(reduce(np.kron, (PAULIS[letter] for letter in word)))


def _all_words(qubits: int) -> Complexes:
    words = itertools.product("IXYZ", repeat=qubits)
    return np.array([word_matrix("".join(word)) for word in words])


def _controlled(letter: str) -> Complexes:
    return np.kron(np.diag([1, 0]), PAULIS["I"]) + np.kron(np.diag([0, 1]), PAULIS[letter])


_UNITARIES = {
    "Hadamard": (PAULIS["X"] + PAULIS["Z"]) / math.sqrt(2),
    "S": np.diag([1, 1j]),
    "SX": np.array([[1 + 1j, 1 - 1j], [1 - 1j, 1 + 1j]]) / 2,
    **{f"Pauli{letter}": PAULIS[letter] for letter in "XYZ"},
    **{"CNOT": _controlled("X"), "CY": _controlled("Y"), "CZ": _controlled("Z")},
    "SWAP": np.eye(4)[[0, 2, 1, 3]],
}


def from_kraus(operators: Complexes, qubits: tuple[int, ...]) -> Channel:
    numbers = np.ascontiguousarray(operators, complex).view(float).ravel()
    return Channel(KRAUS, qubits, tuple(numbers.tolist()))


def kraus(channel: Channel) -> Complexes:
    name, qubits, numbers = channel
    if name == KRAUS:
        return np.array(numbers).view(complex).reshape(-1, 2 ** len(qubits), 2 ** len(qubits))
    (rate,) = numbers
    if name in (AMPLITUDE_DAMPING, PHASE_DAMPING):
        jump = np.array([[0, 1], [0, 0]]) if name == AMPLITUDE_DAMPING else np.diag([0, 1])
        kept = np.diag([1, math.sqrt(1 - rate + _UNDER_THE_ROOT)])
        return np.array([kept, math.sqrt(rate) * jump], complex)
    errors = _all_words(len(qubits))[1:] if name == DEPOLARIZING else word_matrix(name)[None]
    untouched = math.sqrt(1 - rate) * np.eye(2 ** len(qubits))
    return np.array([untouched, *(math.sqrt(rate / len(errors)) * errors)])


def cleaned(matrix: Floats) -> Floats:
    """With exact zeros, so that it is as sparse as it should be."""
    return np.where(np.abs(matrix) < _ROUNDING, 0.0, matrix)


def _transfer(operators: Complexes) -> Floats:
    dim = operators.shape[1]
    words = _all_words(dim.bit_length() - 1)
    images = np.einsum("kab,qbc,kdc->qad", operators, words, operators.conj(), optimize=True)
    matrix = cleaned(np.einsum("pda,qad->pq", words, images).real / dim)
    matrix[0] = np.eye(len(matrix))[0]  # the trace is kept
    return matrix


@lru_cache(maxsize=4096)
def transfer(gate: Clifford | Channel) -> Floats:
    """For one or two qubits, of which the first is the more significant."""
    if isinstance(gate, Clifford):
        return _transfer(_UNITARIES[gate.name][None]).round()
    return _transfer(kraus(gate))
