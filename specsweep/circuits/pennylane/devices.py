"""Hold a trace to what the user's function itself gives, on the user's own device."""

from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import numpy as np
import pennylane as qml

from specsweep.arrays import Floats
from specsweep.circuits.gates import Circuit
from specsweep.circuits.pennylane.from_pennylane import Refusal
from specsweep.circuits.pennylane.to_pennylane import qnode as as_qnode

_EXACT = ("default.qubit", "lightning.qubit", "reference.qubit")
_LOCAL = (
    *_EXACT,
    *("default.mixed", "default.tensor", "default.clifford", "null.qubit", "lightning.kokkos"),
    *("qiskit.aer", "qiskit.basicsim", "cirq.simulator", "cirq.mixedsimulator"),
    *("qulacs.simulator", "braket.local.qubit"),
)
_TOLERANCE = 2e-6  # a device may work in single precision
_MOST_WORK = 2e8  # gates · amplitudes


def _name(device: Any) -> str:
    device = getattr(device, "original_device", device)
    return str(getattr(device, "short_name", None) or device.name)


def is_local(qnode: Any) -> bool:
    """Only known simulators are ever called: anything else may be hardware, or cost money."""
    return _name(qnode.device) in _LOCAL


def replaced_devices(qnodes: Sequence[Any]) -> list[str]:
    return [
        f"its device {_name(qnode.device)} is not known as a local simulator, so it was never "
        "called, and is replaced by exact simulation with no noise and no shots"
        for qnode in qnodes
        if not is_local(qnode)
    ]


def _adds_nothing(qnode: Any) -> bool:
    is_stock = type(qnode.device).__module__.startswith("pennylane")
    is_bare = not hasattr(qnode.device, "original_device") and not len(qnode.compile_pipeline)
    return is_stock and is_bare and _name(qnode.device) in _EXACT


def _own_value(call: Callable[[], Any], qnodes: Sequence[Any]) -> float:
    if qnodes and all(map(is_local, qnodes)):
        return float(qml.math.toarray(call()).item())
    stand_in = qml.QNode(lambda: call(), qml.device("default.qubit"), diff_method=None)
    execute = qml.QNode.__call__
    with mock.patch.object(qml.QNode, "__call__", lambda qnode, *a, **k: qnode.func(*a, **k)):
        return float(qml.math.toarray(execute(stand_in)).item())


def check_value(
    circuit: Circuit, call: Callable[[], Any], qnodes: Sequence[Any], weights: Floats, x: Floats
) -> None:
    """`call` runs the user's function at these weights and this point."""
    is_costly = (len(circuit.gates) + 10) * 2**circuit.n_qubits > _MOST_WORK or len(
        circuit.gates
    ) > 5000
    if is_costly and all(_adds_nothing(qnode) or not is_local(qnode) for qnode in qnodes):
        return
    own = _own_value(call, qnodes)
    traced = as_qnode(circuit, False, "lightning.qubit", {"diff_method": None})
    ours = float(traced(weights, x if len(x) > 1 else x[0]))
    if not abs(own - ours) <= _TOLERANCE * circuit.output_bound:
        raise Refusal(
            f"the function gives {own:.6g} where its gates alone give {ours:.6g}, at x = "
            f"{np.array2string(x, precision=4)} and random weights. Its device or QNode adds "
            "something, such as noise or a transform, that is not simulated here; remove that"
        )
