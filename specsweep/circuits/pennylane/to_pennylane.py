"""A circuit as PennyLane operations, gate for gate."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pennylane as qml

from specsweep.circuits import channels, formulas
from specsweep.circuits.gates import ABSENT, Angle, Channel, Circuit, Clifford, Gate, Rotation
from specsweep.circuits.pennylane.jax_names import restore_jax_names

_MOST_GATES_DRAWN = 600


def _channel(channel: Channel) -> Any:
    name, qubits, numbers = channel
    if set(name) <= set("XYZ"):
        flips = {"X": qml.BitFlip, "Z": qml.PhaseFlip}
        return flips.get(name, partial(qml.PauliError, name))(*numbers, wires=qubits)
    if name == channels.KRAUS or len(qubits) > 1:
        return qml.QubitChannel(list(channels.kraus(channel)), wires=qubits)
    return getattr(qml, name)(*numbers, wires=qubits)


def operation(gate: Gate, angle: Any = None) -> Any:
    if isinstance(gate, Channel):
        return _channel(gate)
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


def qnode(circuit: Circuit, trainable_output: bool, device: Any, options: dict[str, Any]) -> Any:
    """A function of (weights, x). The last two weights may scale and shift its output."""
    restore_jax_names()

    def model(weights: Any, x: Any) -> Any:
        x = x if np.isscalar(x) or hasattr(x, "shape") else np.asarray(x)

        features = (
            [x] if circuit.n_features == 1 else [x[..., j] for j in range(circuit.n_features)]
        )
        inputs = features + [
            formulas.value_of(each, features, qml.math) for each in circuit.formulas
        ]

        def term(coefficient: float, parameter: int, feature: int) -> Any:
            weight = 1 if parameter == ABSENT else weights[parameter]
            if feature == ABSENT:
                return coefficient * weight
            return coefficient * weight * inputs[feature]

        operations(circuit, (sum(term(*each) for each in g.angle) for g in circuit.rotations))
        with qml.QueuingManager.stop_recording():
            measured = observable(circuit).operation()
            if trainable_output:
                measured = qml.Hamiltonian(weights[-2:], [measured, qml.Identity(0)])
        return qml.expval(measured)

    if device is None:
        device = "default.mixed" if circuit.n_channels else "default.qubit"
    chosen = qml.device(device, wires=circuit.n_qubits) if isinstance(device, str) else device
    return qml.QNode(model, chosen, **options)


def trainable(weights: Any) -> Any:
    return qml.numpy.array(weights, requires_grad=True)


def _angle_text(angle: Angle, circuit: Circuit) -> str:
    summands = []
    for coefficient, parameter, feature in angle:
        factors = []
        if parameter != ABSENT:
            factors.append(f"θ{parameter}")
        if feature != ABSENT:
            inputs = [*map(formulas.feature, range(circuit.n_features)), *circuit.formulas]
            factors.append(formulas.text_of(inputs[feature], circuit.n_features))
        if coefficient != 1 or not factors:
            factors.insert(0, f"{coefficient:.4g}")
        summands.append("·".join(factors))
    return "+".join(summands).replace("+-", "-")


def _channel_text(channel: Channel) -> str:
    if channel.name == channels.KRAUS:
        return channel.name
    name = f"{channel.name}-error" if set(channel.name) <= set("XYZ") else channel.name
    return f"{name}({channel.numbers[0]:.4g})"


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
        if isinstance(gate, Channel):
            drawn.append(_Labelled(_channel_text(gate), gate.qubits))
        elif isinstance(gate, Clifford):
            drawn.append(operation(gate))
        else:
            text = f"R{gate.word}({_angle_text(gate.angle, circuit)})"
            labelled = _Labelled(text, gate.targets)
            drawn.append(qml.ctrl(labelled, gate.controls) if gate.controls else labelled)
    left_out = len(circuit.gates) - len(drawn)
    measured = [] if left_out else [qml.expval(observable(circuit).operation())]
    tape = qml.tape.QuantumScript(drawn, measured)
    picture = qml.drawer.tape_text(
        tape, wire_order=range(circuit.n_qubits), max_length=max(width, 60), show_matrices=False
    )
    return f"{picture}\n... and {left_out:,} more gates" if left_out else str(picture)
