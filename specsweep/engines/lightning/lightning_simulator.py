"""PennyLane's lightning.qubit with adjoint gradients, on the circuit as written.

Equally spaced points share one state vector. Index qubits hold j in uniform superposition, and
since x = x₀ + j·step is linear in their bits, each encoding gate gains one controlled copy a bit.
One execution then gives every f(x_j), and one adjoint pass of O ⊗ diag(weights) the gradient.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pennylane as qml
from scipy import sparse

from specsweep.arrays import Floats
from specsweep.circuits.angles import AngleTable
from specsweep.circuits.gates import (
    ABSENT,
    Circuit,
    Clifford,
    Gate,
    Monomial,
    Rotation,
    is_trainable,
    reads_input,
)
from specsweep.circuits.pennylane import to_pennylane
from specsweep.engines.lightning import index_qubits
from specsweep.engines.protocol import Simulator

_MOST_KEPT = 8
_TO_Z_BASIS = {"X": ["Hadamard"], "Y": ["SX"], "Z": []}
_FROM_Z_BASIS = {"X": ["Hadamard"], "Y": ["SX", "PauliX"], "Z": []}


# Lightning knows a gate by its name. PennyLane's own controlled classes work out their wires anew
# on every access, which took a third of an epoch.
_PLAIN = {
    axis: type(f"CR{axis}", (qml.operation.Operation,), {"num_params": 1, "num_wires": 2})
    for axis in "XYZ"
}


def _operation(gate: Gate, angle: float = 0.0) -> Any:
    if isinstance(gate, Rotation) and len(gate.controls) == len(gate.word) == 1:
        return _PLAIN[gate.word](angle, wires=gate.qubits)
    return to_pennylane.operation(gate, angle)


def _native(gate: Gate) -> Iterator[Gate]:
    """Lightning differentiates a rotation of several qubits only about Z…Z."""
    if not isinstance(gate, Rotation) or len(gate.word) == 1:
        yield gate
        return
    letters = list(zip(gate.word, gate.targets, strict=True))
    yield from (Clifford(name, (q,)) for letter, q in letters for name in _TO_Z_BASIS[letter])
    yield gate._replace(word="Z" * len(gate.word))
    yield from (Clifford(name, (q,)) for letter, q in letters for name in _FROM_Z_BASIS[letter])


def _with_index_qubits(circuit: Circuit, bits: int, step: tuple[float, ...]) -> Circuit:
    """The circuit at x + j·step, for the j that `bits` more qubits hold."""
    index = range(circuit.n_qubits, circuit.n_qubits + bits)
    gates: list[Gate] = [Clifford("Hadamard", (qubit,)) for qubit in index]
    for gate in (native for written in circuit.gates for native in _native(written)):
        gates.append(gate)
        if isinstance(gate, Rotation) and reads_input(gate.angle):
            for bit, qubit in enumerate(reversed(index)):
                shift = tuple(
                    Monomial(coefficient * step[feature] * 2**bit, parameter)
                    for coefficient, parameter, feature in gate.angle
                    if feature != ABSENT
                )
                gates.append(gate._replace(angle=shift, controls=(qubit, *gate.controls)))
    return replace(circuit, n_qubits=circuit.n_qubits + bits, gates=tuple(gates))


class _SharedState:
    """Runs 2^bits equally spaced points at once."""

    def __init__(self, circuit: Circuit, precision: str, bits: int, step: tuple[float, ...]):
        self.size = 2**bits
        # PennyLane's default buffer is a gigabyte, all of which huge pages make resident.
        self.observable = to_pennylane.observable(circuit).to_mat(
            range(circuit.n_qubits), format="csr", buffer_size=2**20
        )
        self.circuit = _with_index_qubits(circuit, bits, step)
        dtype = np.complex128 if precision == "float64" else np.complex64
        self.device = qml.device("lightning.qubit", wires=self.circuit.n_qubits, c_dtype=dtype)
        rotations = self.circuit.rotations
        self.angles = AngleTable.of(enumerate(gate.angle for gate in rotations))
        self.trainable = [row for row, gate in enumerate(rotations) if is_trainable(gate.angle)]
        self.values = np.zeros(len(rotations))
        self.operations = list(map(_operation, self.circuit.gates))
        self.places = [i for i, g in enumerate(self.circuit.gates) if isinstance(g, Rotation)]

    def bind(self, parameters: Floats, first_point: Floats) -> None:
        values = self.angles.evaluate(parameters, first_point, len(self.values))
        for row in np.flatnonzero(values != self.values):  # making an operation is slow
            gate = self.circuit.rotations[row]
            self.operations[self.places[row]] = _operation(gate, float(values[row]))
        self.values = values

    def outputs(self) -> Floats:
        state = self.device.execute(qml.tape.QuantumScript(self.operations, [qml.state()]))
        columns = state.reshape(-1, self.size)
        outputs: Floats = np.sum(columns.conj() * (self.observable @ columns), axis=0).real
        outputs *= self.size
        return outputs

    def gradient(self, weights: Floats, first_point: Floats) -> Floats:
        """Σ_j weights_j ∇f_j"""
        by_angle = np.zeros(len(self.values))
        if self.trainable:
            diagonal = sparse.diags(np.pad(weights, (0, self.size - len(weights))) * self.size)
            matrix = sparse.kron(self.observable, diagonal, format="csr")
            measured: Any = qml.expval(qml.SparseHamiltonian(matrix, self.device.wires))
            tape = qml.tape.QuantumScript(
                self.operations, [measured], trainable_params=self.trainable
            )
            by_angle[self.trainable] = self.device.compute_derivatives(tape)
        return self.angles.pull_back(by_angle, first_point, self.circuit.n_parameters)


class LightningSimulator(Simulator):
    def __init__(self, circuit: Circuit, precision: str) -> None:
        self._circuit, self._precision = circuit, precision
        self._batches: dict[tuple[int, tuple[float, ...]], _SharedState] = {}

    def _bound_batches(
        self, parameters: Floats, points: Floats
    ) -> Iterator[tuple[slice, _SharedState]]:
        count = len(points)
        step = (points[-1] - points[0]) / max(count - 1, 1)
        uneven = np.abs(points - points[0] - np.outer(np.arange(count), step)).max()
        bits = index_qubits(self._circuit.n_qubits, count)
        if count < 4 or uneven > 4 * np.finfo(float).eps * np.abs(points).max():
            bits = 0
        key = (bits, tuple(step) if bits else ())
        if key not in self._batches:
            if len(self._batches) == _MOST_KEPT:  # shuffled batches can be evenly spaced by chance
                self._batches.clear()
            self._batches[key] = _SharedState(self._circuit, self._precision, *key)
        batch = self._batches[key]
        for start in range(0, count, batch.size):
            batch.bind(parameters, points[start])
            yield slice(start, start + batch.size), batch

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        if not len(points):
            return np.empty(0)
        parts = [batch.outputs() for _, batch in self._bound_batches(parameters, points)]
        return np.concatenate(parts)[: len(points)]

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        outputs, gradient = np.empty(len(points)), np.zeros(len(parameters))
        for part, batch in self._bound_batches(parameters, points):
            outputs[part] = batch.outputs()[: len(outputs[part])]
            weights = slope[part] * outputs[part] + offset[part]
            gradient += batch.gradient(weights, points[part.start])
        return outputs, gradient
