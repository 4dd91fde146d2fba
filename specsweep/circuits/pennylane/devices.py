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

_EXACT = ("default.qubit", "lightning.qubit", "reference.qubit", "default.mixed")
_LOCAL = (
    *_EXACT,
    *("default.tensor", "default.clifford", "null.qubit", "lightning.kokkos"),
    *("qiskit.aer", "qiskit.basicsim", "cirq.simulator", "cirq.mixedsimulator"),
    *("qulacs.simulator", "braket.local.qubit"),
)
_TOLERANCE = 2e-6  # a device may work in single precision
_MOST_GATES = 5000
_MOST_MIXED_QUBITS = 12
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
        "called, and is replaced by exact simulation, without that device's noise or shots"
        for qnode in qnodes
        if not is_local(qnode)
    ]


def _adds_nothing(qnode: Any) -> bool:
    if len(qnode.compile_pipeline):
        return False
    is_stock = type(qnode.device).__module__.startswith("pennylane")
    is_bare = not (
        hasattr(qnode.device, "original_device") or getattr(qnode.device, "readout_err", None)
    )
    return not is_local(qnode) or (is_stock and is_bare and _name(qnode.device) in _EXACT)


def _stand_in(circuit: Circuit) -> Any:
    return qml.device("default.mixed" if circuit.n_channels else "default.qubit")


def _own_value(circuit: Circuit, call: Callable[[], Any], qnodes: Sequence[Any]) -> float:
    """A QNode keeps its transforms, even where its device is replaced."""
    execute = qml.QNode.__call__

    def locally(qnode: Any, *arguments: Any, **options: Any) -> Any:
        if not is_local(qnode):
            local = qml.QNode(qnode.func, _stand_in(circuit), diff_method=None)
            qnode = qnode.compile_pipeline(local)
        return execute(qnode, *arguments, **options)

    if not qnodes:
        call = qml.QNode(call, _stand_in(circuit), diff_method=None)
    with mock.patch.object(qml.QNode, "__call__", locally):
        return float(qml.math.toarray(call()).item())


def _is_costly(circuit: Circuit) -> bool:
    numbers = (4 if circuit.n_channels else 2) ** circuit.n_qubits
    return len(circuit.gates) > _MOST_GATES or (len(circuit.gates) + 10) * numbers > _MOST_WORK


def check_value(
    circuit: Circuit, call: Callable[[], Any], qnodes: Sequence[Any], weights: Floats, x: Floats
) -> None:
    """`call` runs the user's function at these weights and this point."""
    if _is_costly(circuit) and all(map(_adds_nothing, qnodes)):
        return
    if circuit.n_channels and circuit.n_qubits > _MOST_MIXED_QUBITS:
        raise Refusal(f"a device's noise can be checked on up to {_MOST_MIXED_QUBITS} qubits")
    own = _own_value(circuit, lambda: call(), qnodes)
    device = "default.mixed" if circuit.n_channels else "lightning.qubit"
    traced = as_qnode(circuit, False, device, {"diff_method": None})
    ours = float(traced(weights, x if len(x) > 1 else x[0]))
    if not abs(own - ours) <= _TOLERANCE * circuit.output_bound:
        raise Refusal(
            f"the function gives {own:.6g} where its gates alone give {ours:.6g}, at x = "
            f"{np.array2string(x, precision=4)} and random weights. Its device or QNode adds "
            "something that is not simulated here. Add noise as channels, with qml.add_noise (and "
            "qml.from_qiskit_noise) or qml.noise.insert, or by settings such as readout_error, "
            "and remove other transforms"
        )
