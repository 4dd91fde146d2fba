"""About how far a noisy circuit's output can reach, without simulating it.

Each qubit carries the longest Bloch vector that it could have. Gates may point it anywhere, a
coupling hands the longer one to both qubits, and channels shorten it. This is hopeful, since no
choice of angles need take the best way everywhere, but it is no strict bound.
"""

import itertools
import math
from functools import lru_cache

import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.channels import transfer
from specsweep.circuits.gates import Channel, Circuit
from specsweep.circuits.observables import value_range


@lru_cache(maxsize=256)
def _gain_and_shift(matrix: bytes) -> tuple[float, float]:
    square = np.frombuffer(matrix).reshape(math.isqrt(len(matrix) // 8), -1)
    return float(np.linalg.norm(square[1:, 1:], 2)), float(np.linalg.norm(square[1:, 0]))


def _after(matrix: Floats, length: float) -> float:
    gain, shift = _gain_and_shift(matrix.tobytes())
    return min(1.0, gain * length + shift)


def noisy_range(circuit: Circuit) -> tuple[float, float]:
    lengths, untouched = [1.0] * circuit.n_qubits, np.eye(4)
    since_last_gate = [untouched] * circuit.n_qubits
    for gate in circuit.gates:
        if isinstance(gate, Channel) and len(gate.qubits) == 1:
            (qubit,) = gate.qubits
            since_last_gate[qubit] = transfer(gate._replace(qubits=(0,))) @ since_last_gate[qubit]
            continue
        length = max(_after(since_last_gate[qubit], lengths[qubit]) for qubit in gate.qubits)
        if isinstance(gate, Channel) and len(gate.qubits) == 2:
            length = _after(transfer(gate._replace(qubits=(0, 1))), length)
        for qubit in gate.qubits:
            lengths[qubit], since_last_gate[qubit] = length, untouched

    low = high = 0.0
    for weight, word, qubits in circuit.observable:
        ends, longest = [weight], max(qubits, key=lengths.__getitem__, default=None)
        for letter, qubit in zip(word, qubits, strict=True):
            shift, *gains = since_last_gate[qubit]["IXYZ".index(letter)]
            reach = math.hypot(*gains) * (lengths[qubit] if qubit == longest else 1)
            products = [a * b for a, b in itertools.product(ends, (shift - reach, shift + reach))]
            ends = [min(products), max(products)]
        low, high = low + min(ends), high + max(ends)
    least, most = value_range(circuit.observable)
    return max(float(low), least), min(float(high), most)
