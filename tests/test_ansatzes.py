from math import gcd

import numpy as np
import pennylane as qml
import pytest

from specsweep.circuits.family.ansatzes import ANSATZES, OWN_ENTANGLERS, block_gates
from specsweep.circuits.gates import Circuit, Clifford, Monomial, Rotation
from specsweep.circuits.pennylane import to_pennylane

# A rotation is its axis and qubits, control first. A bare axis stands for all four qubits.
PINNED = {
    "ry_rx": "y0 x0 y1 x1 y2 x2 y3 x3",
    "rot": "z0 y0 z0 z1 y1 z1 z2 y2 z2 z3 y3 z3",
    "strongly_entangling": "z0 y0 z0 z1 y1 z1 z2 y2 z2 z3 y3 z3 CNOT01 CNOT12 CNOT23 CNOT30",
    "basic_entangler": "x CNOT01 CNOT12 CNOT23 CNOT30",
    "sim1": "x z",
    "sim2": "x z CNOT32 CNOT21 CNOT10",
    "sim3": "x z z32 z21 z10",
    "sim4": "x z x32 x21 x10",
    "sim5": "x z z32 z31 z30 z23 z21 z20 z13 z12 z10 z03 z02 z01 x z",
    "sim6": "x z x32 x31 x30 x23 x21 x20 x13 x12 x10 x03 x02 x01 x z",
    "sim7": "x z z32 z10 x z z21",
    "sim8": "x z x32 x10 x z x21",
    "sim9": "Hadamard CZ32 CZ21 CZ10 x",
    "sim10": "y CZ01 CZ12 CZ23 CZ30 y",
    "sim11": "y z CNOT32 CNOT10 y1 y2 z1 z2 CNOT21",
    "sim12": "y z CZ32 CZ10 y1 y2 z1 z2 CZ21",
    "sim13": "y z30 z23 z12 z01 y z32 z03 z10 z21",
    "sim14": "y x30 x23 x12 x01 y x32 x03 x10 x21",
    "sim15": "y CNOT30 CNOT23 CNOT12 CNOT01 y CNOT32 CNOT03 CNOT10 CNOT21",
    "sim16": "x z z32 z10 z21",
    "sim17": "x z x32 x10 x21",
    "sim18": "x z z30 z23 z12 z01",
    "sim19": "x z x30 x23 x12 x01",
}


def stacked(name, n, blocks):
    gates, count = [], 0
    for block in range(blocks):
        more, taken = block_gates(name, n, block, count)
        gates, count = gates + more, count + taken
    return Circuit(n, count, tuple(gates), ())


def test_names():
    assert list(ANSATZES) == list(PINNED)
    assert set(ANSATZES) - OWN_ENTANGLERS == {"ry_rx", "rot"}


@pytest.mark.parametrize("name", PINNED)
def test_gate_list(name):
    pinned = [
        word + qubit
        for word in PINNED[name].split()
        for qubit in ("0123" if word.isalpha() else [""])
    ]
    assert pinned == [
        (gate.name if isinstance(gate, Clifford) else gate.word.lower())
        + "".join(map(str, gate.qubits))
        for gate in stacked(name, 4, 1).gates
    ]


@pytest.mark.parametrize("name", ANSATZES)
def test_every_width_uses_each_parameter_once_on_real_qubits(name):
    for n in range(1, 25):
        gates, count = block_gates(name, n, n % 3, 7)
        angles = [gate.angle for gate in gates if isinstance(gate, Rotation)]
        assert count > 0
        assert angles == [(Monomial(1.0, 7 + index),) for index in range(count)]
        assert all(len(set(g.qubits) & set(range(n))) == len(g.qubits) for g in gates)


@pytest.mark.parametrize("n", [4, 5, 6, 9, 24])
def test_counts_of_sim_johnson_and_aspuru_guzik(n):
    cycles = n + n // gcd(n, 3)
    for numbers, parameters, two_qubit_gates in [  # in one layer
        ([1], 2 * n, 0),
        ([2], 2 * n, n - 1),
        ([3, 4, 16, 17], 3 * n - 1, n - 1),
        ([5, 6], n * n + 3 * n, n * n - n),
        ([7, 8], 5 * n - 1, n - 1),
        ([9], n, n - 1),
        ([10], n, n),
        ([11, 12], 4 * n - 4, n - 1),
        ([13, 14], 2 * n + cycles, cycles),
        ([15], 2 * n, cycles),
        ([18, 19], 3 * n, n),
    ]:
        for number in numbers:
            circuit = stacked(f"sim{number}", n, 3)
            assert circuit.n_parameters == 3 * parameters + n * (number == 10)
            assert sum(len(gate.qubits) == 2 for gate in circuit.gates) == 3 * two_qubit_gates


@pytest.mark.parametrize("n", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("strongly_entangling", qml.StronglyEntanglingLayers),
        ("basic_entangler", qml.BasicEntanglerLayers),
    ],
)
def test_equals_the_pennylane_template(name, template, n):
    weights = np.random.default_rng(n).normal(size=template.shape(5, n))
    tape = qml.tape.QuantumScript(to_pennylane.operations(stacked(name, n, 5), weights.ravel()))
    expected = qml.matrix(template(weights, range(n)))
    np.testing.assert_allclose(qml.matrix(tape, wire_order=range(n)), expected, atol=1e-12)
