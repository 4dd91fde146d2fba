"""A circuit as PennyLane operations, gate for gate."""

from collections.abc import Iterable
from typing import Any

import pennylane as qml

from specsweep.circuits.gates import ABSENT, Angle, Circuit, Clifford, Gate, Rotation

_MOST_GATES_DRAWN = 600


def operation(gate: Gate, angle: Any = None) -> Any:
    if isinstance(gate, Clifford):
        return getattr(qml, gate.name)(wires=gate.qubits)
    if len(gate.word) == 1 and len(gate.controls) <= 1:
        return getattr(qml, "C" * len(gate.controls) + "R" + gate.word)(angle, wires=gate.qubits)
    if len(gate.word) == 1:
        base = getattr(qml, "R" + gate.word)(angle, wires=gate.targets)
    elif set(gate.word) == {"Z"}:
        base = qml.MultiRZ(angle, wires=gate.targets)
    else:
        base = qml.PauliRot(angle, gate.word, wires=gate.targets)
    return qml.ctrl(base, control=gate.controls) if gate.controls else base


def operations(circuit: Circuit, angles: Iterable[Any]) -> list[Any]:
    """`angles` holds one value for each rotation, in order."""
    remaining = iter(angles)
    return [
        operation(gate, next(remaining) if isinstance(gate, Rotation) else None)
        for gate in circuit.gates
    ]


def observable(circuit: Circuit) -> Any:
    """The observable as a PennyLane `PauliSentence`."""
    total = qml.pauli.PauliSentence()
    for weight, word, qubits in circuit.observable:
        total[qml.pauli.PauliWord(dict(zip(qubits, word, strict=True)))] += weight
    return total


def _angle_text(angle: Angle, n_features: int) -> str:
    summands = []
    for coefficient, parameter, feature in angle:
        factors = [f"θ{parameter}"] * (parameter != ABSENT)
        factors += [f"x{feature}" if n_features > 1 else "x"] * (feature != ABSENT)
        summands.append(
            "·".join([f"{coefficient:.4g}"] * (coefficient != 1 or not factors) + factors)
        )
    return "+".join(summands).replace("+-", "-")


class _Labelled(qml.operation.Operation):  # type: ignore[misc]
    """Draws a rotation with its formula in place of a number."""

    def __init__(self, text: str, wires: tuple[int, ...]) -> None:
        super().__init__(wires=wires)
        self._text = text

    def label(self, *_: Any, **__: Any) -> str:
        return self._text


def drawing(circuit: Circuit, width: int) -> str:
    """The circuit as text, wrapped at `width` columns."""
    drawn = []
    for gate in circuit.gates[:_MOST_GATES_DRAWN]:
        if isinstance(gate, Clifford):
            drawn.append(operation(gate))
        else:
            text = f"R{gate.word}({_angle_text(gate.angle, circuit.n_features)})"
            labelled = _Labelled(text, gate.targets)
            drawn.append(qml.ctrl(labelled, gate.controls) if gate.controls else labelled)
    left_out = len(circuit.gates) - len(drawn)
    measured = [] if left_out else [qml.expval(observable(circuit).operation())]
    tape = qml.tape.QuantumScript(drawn, measured)
    picture = qml.drawer.tape_text(
        tape, wire_order=range(circuit.n_qubits), max_length=max(width, 60), show_matrices=False
    )
    return f"{picture}" + f"\n... and {left_out:,} more gates" * (left_out > 0)
