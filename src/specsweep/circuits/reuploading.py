"""The built-in family: U = W_L S(x) W_{L−1} … S(x) W_0, with trainable blocks W and encodings S."""

from functools import lru_cache
from typing import NamedTuple

from specsweep.circuits.encodings import encoding_scales
from specsweep.circuits.entanglement import ENTANGLERS, entangled_pairs
from specsweep.circuits.gates import Circuit, Clifford, Gate, Monomial, Rotation
from specsweep.circuits.observables import parse_observable


class Blueprint(NamedTuple):
    """The settings that decide the gates, under the same names."""

    n_qubits: int
    n_layers: int
    encoding: str | tuple[float, ...]
    input_scale: float
    entanglement: str | tuple[tuple[int, int], ...]
    entangler: str
    observable: str


@lru_cache(maxsize=16)
def build_circuit(blueprint: Blueprint) -> Circuit:
    """Parameters are flat, in the order [block, qubit, (RY, RX)]."""
    n = blueprint.n_qubits
    encoding = [
        Rotation("X", (qubit,), (Monomial(blueprint.input_scale * scale, feature=0),))
        for qubit, scale in enumerate(encoding_scales(blueprint.encoding, n))
    ]
    gates: list[Gate] = []
    n_parameters = 0
    for block in range(blueprint.n_layers + 1):
        if block:
            gates += encoding
        for qubit in range(n):
            for axis in "YX":
                gates.append(Rotation(axis, (qubit,), (Monomial(1.0, n_parameters),)))
                n_parameters += 1
        pairs = entangled_pairs(blueprint.entanglement, n, block)
        gates += [Clifford(ENTANGLERS[blueprint.entangler], pair) for pair in pairs]
    return Circuit(n, n_parameters, tuple(gates), parse_observable(blueprint.observable))
