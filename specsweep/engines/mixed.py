"""PennyLane's default.mixed, which is the reference that every noisy run is checked on."""

import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.angles import AngleTable
from specsweep.circuits.gates import Circuit
from specsweep.circuits.sizes import Size

_STEP = 0.004  # in radians over all angles, at which the stencil errs by under 1e-11
_STENCIL = {-2: 1 / 12, -1: -2 / 3, 1: 2 / 3, 2: -1 / 12}


def seconds(size: Size) -> float:
    """Of three outputs and a derivative."""
    return 7 * size.gates * (2.5e-4 + 3.5e-8 * 4.0**size.felt_qubits)


def memory_bytes(size: Size) -> float:
    return 400 * 4.0**size.felt_qubits + 4000 * size.gates


class MixedReference:
    def __init__(self, circuit: Circuit) -> None:
        # A density matrix cannot afford qubits that the observable does not feel.
        is_all_felt = circuit.light_cone.n_qubits == circuit.n_qubits
        self._circuit = circuit if is_all_felt else circuit.light_cone
        self._angles = AngleTable.of(enumerate(gate.angle for gate in self._circuit.rotations))

    def output(self, parameters: Floats, point: Floats) -> float:
        import pennylane as qml  # slow to import

        from specsweep.circuits.pennylane.to_pennylane import observable, operations

        circuit = self._circuit
        angles = self._angles.evaluate(parameters, point, len(circuit.rotations))
        measured = qml.expval(observable(circuit).operation(range(circuit.n_qubits)))
        tape = qml.tape.QuantumScript(operations(circuit, angles), [measured])
        return float(qml.execute([tape], qml.device("default.mixed", wires=circuit.n_qubits))[0])

    def derivative(self, parameters: Floats, point: Floats) -> tuple[Floats, float]:
        """A random direction, and the derivative along it by differences.

        Backpropagation would keep a density matrix for each gate. The direction turns the angles
        by one radian in all, so that no higher derivative exceeds the output's bound.
        """
        direction, rows = np.random.default_rng(0).normal(size=len(parameters)), self._angles.row
        turned, still = (
            self._angles.evaluate(each, point, int(rows.max(initial=0)) + 1)
            for each in (direction, 0 * direction)
        )
        direction /= np.abs(turned - still).sum() or 1
        ahead = (
            w * self.output(parameters + k * _STEP * direction, point) for k, w in _STENCIL.items()
        )
        return direction, sum(ahead) / _STEP
