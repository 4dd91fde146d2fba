"""Independent answers: random circuits, evaluated by PennyLane's default.qubit."""

import numpy as np
import pennylane as qml

from specsweep import engines
from specsweep.circuits.gates import Circuit, Clifford, Monomial, PauliTerm, Rotation

ONE_QUBIT = ["Hadamard", "S", "SX", "PauliX", "PauliY", "PauliZ"]
TWO_QUBIT = ["CNOT", "CY", "CZ", "SWAP"]

ENGINES = [name for name in engines.ENGINES if name != "auto"]


def simulator(circuit, engine="numba", precision="float64"):
    return engines.ENGINES[engine](precision=precision).simulator(circuit)


def random_circuit(rng, n_qubits, n_gates=30, n_parameters=6, n_features=1):
    def qubits(count):
        return tuple(int(q) for q in rng.permutation(n_qubits)[:count])

    def word(length):
        return "".join(rng.choice(list("XYZ"), length))

    def monomial():
        feature = int(rng.integers(n_features)) if rng.random() < 0.3 else -1
        return Monomial(float(rng.normal()), int(rng.integers(-1, n_parameters)), feature)

    gates = []
    for kind in rng.random(n_gates):
        if kind < 0.2:
            gates.append(Clifford(str(rng.choice(ONE_QUBIT)), qubits(1)))
        elif kind < 0.45 and n_qubits > 1:
            gates.append(Clifford(str(rng.choice(TWO_QUBIT)), qubits(2)))
        else:
            chosen = qubits(1 if kind < 0.8 else rng.integers(2, 5))
            split = rng.integers(1, len(chosen) + 1)
            angle = tuple(monomial() for _ in range(rng.integers(1, 4)))
            gates.append(Rotation(word(split), chosen[:split], angle, chosen[split:]))
    supports = [qubits(rng.integers(1, 4)) for _ in range(rng.integers(1, 4))]
    terms = tuple(PauliTerm(float(rng.normal()), word(len(s)), s) for s in supports)
    return Circuit(n_qubits, n_parameters, tuple(gates), terms, n_features)


def default_qubit(circuit):
    """The circuit as a differentiable function of (parameters, points)."""

    @qml.qnode(qml.device("default.qubit", wires=circuit.n_qubits))
    def at_point(parameters, x):
        for gate in circuit.gates:
            if isinstance(gate, Clifford):
                getattr(qml, gate.name)(gate.qubits)
                continue
            angle = sum(
                c * (parameters[p] if p >= 0 else 1) * (x[f] if f >= 0 else 1)
                for c, p, f in gate.angle
            )
            rotate = qml.ctrl(qml.PauliRot, gate.controls) if gate.controls else qml.PauliRot
            rotate(angle, gate.word, gate.targets)
        return [
            qml.expval(qml.prod(*(getattr(qml, p)(q) for p, q in zip(word, qubits, strict=True))))
            for _, word, qubits in circuit.observable
        ]

    def outputs(parameters, points):
        weights = [term.weight for term in circuit.observable]
        return qml.numpy.stack(
            [
                sum(w * value for w, value in zip(weights, at_point(parameters, x), strict=True))
                for x in points
            ]
        )

    return outputs


def outputs_and_gradient(circuit, parameters, points, targets):
    """f, and the gradient of Σ (f − targets)²."""
    model = default_qubit(circuit)
    gradient = qml.grad(lambda p: qml.numpy.sum((model(p, points) - targets) ** 2))
    return np.array(model(parameters, points)), np.array(gradient(qml.numpy.array(parameters)))
