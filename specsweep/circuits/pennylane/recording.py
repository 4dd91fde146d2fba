"""One call of a PennyLane function, written down as steps in place of being simulated."""

import copy
import sys
import traceback
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple
from unittest import mock

import pennylane as qml

from specsweep.circuits.pennylane.devices import is_local
from specsweep.circuits.pennylane.from_pennylane import (
    MOST_GATES,
    MOST_QUBITS,
    Refusal,
    Step,
    Steps,
    check_size,
    pauli_sum,
)
from specsweep.circuits.pennylane.noise_models import noise_transforms
from specsweep.circuits.pennylane.symbols import ValueNeeded
from specsweep.own_code.places import problem_of, users_place


class Undecomposed(Refusal):
    """A decomposition raised an error, which it might not for another kind of array."""


class Origin(NamedTuple):
    """An operation as the user wrote it."""

    op: Any
    place: str | None

    def refusal(self, cause: object, kind: type[Refusal] = Refusal) -> Refusal:
        refusal = kind(f"{self.op.name} on wires {list(self.op.wires)}: {cause}")
        refusal.place = self.place
        return refusal


class Recording(NamedTuple):
    steps: list[Step]
    origins: list[Origin]  # one for each step
    observable: dict[Any, float]
    wires: list[Hashable]
    qnodes: list[Any]  # those that the function called

    @property
    def has_noise_model(self) -> bool:
        return any(noise_transforms(each, of_device_too=is_local(each)) for each in self.qnodes)


class _Queue(qml.queuing.AnnotatedQueue):  # type: ignore[misc]
    """Notes where each operation was made, and stops a runaway loop."""

    def append(self, obj: Any, **metadata: Any) -> None:
        check_size(len(self), MOST_GATES, "gates")
        place = users_place(traceback.walk_stack(sys._getframe()))
        super().append(obj, **metadata, place=place)


def _observable(result: Any, measurements: list[Any]) -> Any:
    returned = list(result) if isinstance(result, list | tuple) else [result]
    count = max(len(returned), len(measurements))
    if count != 1:
        came = f"{count} measurements. Sum the observables inside one, or train a circuit for each"
    elif not isinstance(returned[0], qml.measurements.ExpectationMP):
        is_measurement = isinstance(returned[0], qml.measurements.MeasurementProcess)
        came = str(returned[0]) if is_measurement else f"a value of type {type(result).__name__}"
    elif returned[0].obs is None:
        came = "that of mid-circuit measurements"
    else:
        return returned[0].obs
    raise Refusal(f"the function must return one qml.expval(observable), not {came}")


def _is_same_operation(first: Any, second: Any) -> bool:
    """A noise model asks this of what it adds, and symbols have no values to compare."""
    try:
        return bool(qml.equal(first, second))
    except ValueNeeded, TypeError:
        return first is second


def _requeued(transforms: Any, call: Callable[[], Any]) -> Any:
    """Queue what the transforms make of a function's operations, and return its measurement."""
    with _Queue() as queue:
        result = call()
    written = qml.tape.QuantumScript.from_queue(queue)
    _observable(result, written.measurements)
    with qml.QueuingManager.stop_recording():
        (tape,), _ = transforms([written])
    for op in (*tape.operations, *tape.measurements):
        qml.QueuingManager.append(copy.copy(op))  # one channel may stand in many places
    return tape.measurements[0]


def record(call: Callable[[], Any]) -> Recording:
    qnodes = []

    def call_without_device(qnode: Any, *arguments: Any, **options: Any) -> Any:
        if qnode.shots and is_local(qnode):
            raise Refusal(
                "the QNode has shots; remove them and set shots in the job, and bring a Qiskit "
                "device's noise in with qml.from_qiskit_noise"
            )
        qnodes.append(qnode)
        if transforms := noise_transforms(qnode, of_device_too=is_local(qnode)):
            return _requeued(transforms, lambda: qnode.func(*arguments, **options))
        return qnode.func(*arguments, **options)

    # Patching the class also reaches a QNode inside a partial, a jit or a plain function.
    with (
        mock.patch.object(qml.QNode, "__call__", call_without_device),
        mock.patch.object(sys.modules["pennylane.noise.add_noise"], "equal", _is_same_operation),
        _Queue() as queue,
    ):
        result = call()
    steps, origins, measurements = Steps(), list[Origin](), list[Any]()
    wires: dict[Hashable, None] = {}
    for op, metadata in queue.items():
        if isinstance(op, qml.measurements.MeasurementProcess):
            measurements.append(op)
            continue
        origin = Origin(op, metadata.get("place"))
        try:
            if measurements:
                raise Refusal("it comes after a measurement")
            wires |= dict.fromkeys(op.wires)
            check_size(len(wires), MOST_QUBITS, "qubits")
            steps.add(op)
        except Refusal as refusal:
            raise origin.refusal(refusal) from None
        except Exception as error:
            cause = error if isinstance(error, ValueNeeded) else problem_of(error).message
            raise origin.refusal(f"PennyLane cannot decompose it: {cause}", Undecomposed) from None
        origins += [origin] * (len(steps) - len(origins))
    measured = _observable(result, measurements)
    wires |= dict.fromkeys(measured.wires)
    for step in steps:  # a decomposition may use work wires
        wires |= dict.fromkeys(step.wires + step.controls)
    check_size(len(wires), MOST_QUBITS, "qubits")
    observable = pauli_sum(measured, "the observable")
    if not observable:
        raise Refusal("the observable is zero")
    return Recording(steps, origins, observable, list(wires), qnodes)
