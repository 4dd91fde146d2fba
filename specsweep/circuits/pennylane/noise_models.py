"""PennyLane's channels as ours, and the noise that a QNode or its device adds to a function."""

from typing import Any

import numpy as np
import pennylane as qml

from specsweep.circuits import channels
from specsweep.circuits.gates import Channel

_WITH_ONE_RATE = {
    qml.DepolarizingChannel: channels.DEPOLARIZING,
    qml.BitFlip: "X",
    qml.PhaseFlip: "Z",
    qml.AmplitudeDamping: channels.AMPLITUDE_DAMPING,
    qml.PhaseDamping: channels.PHASE_DAMPING,
}


def as_channel(op: Any) -> Channel | None:
    """Its `qubits` are still wires. None if it is too wide."""
    wires = tuple(op.wires)
    if type(op) in _WITH_ONE_RATE:
        return Channel(_WITH_ONE_RATE[type(op)], wires, (float(op.data[0]),))
    if type(op) is qml.PauliError and "I" not in op.hyperparameters["operators"]:
        return Channel(op.hyperparameters["operators"], wires, (float(op.data[-1]),))
    if len(wires) > 2:
        return None
    operators = np.array([qml.math.toarray(each) for each in op.kraus_matrices()], complex)
    # PennyLane accepts operators that keep the trace to only a few digits.
    sizes, directions = np.linalg.eigh(np.einsum("kba,kbc->ac", operators.conj(), operators))
    if np.abs(sizes - 1).max() > 1e-12:
        operators = operators @ (directions / np.sqrt(sizes)) @ directions.conj().T
    return channels.from_kraus(operators, wires)


def noise_transforms(qnode: Any, *, of_device_too: bool) -> Any:
    """Its transforms up to the last that adds noise. The earlier ones decide where that goes."""
    steps = qnode.compile_pipeline
    if of_device_too and hasattr(qnode.device, "original_device"):
        steps = steps + qnode.device.preprocess_transforms()
    adding = qml.add_noise.tape_transform, qml.noise.insert.tape_transform
    ends = (at + 1 for at, step in enumerate(steps) if step.tape_transform in adding)
    return steps[: max(ends, default=0)]
