"""Check a finished run: its records against all its points, and its engine on PennyLane."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.angles import AngleTable
from specsweep.circuits.gates import Circuit
from specsweep.engines.lightning import REFERENCE
from specsweep.engines.mixed import MixedReference
from specsweep.engines.protocol import Simulator
from specsweep.errors import RunError
from specsweep.training.model import Model
from specsweep.training.state import Finished, Witness


@lru_cache(maxsize=2)
def _reference(circuit: Circuit) -> Simulator:
    return REFERENCE.simulator(circuit.linear)


def rounding_bound(circuit: Circuit, parameters: Floats, x: Floats, precision: str) -> float:
    """How far two correct simulators may differ: each gate, sum and angle adds rounding."""
    table = AngleTable.of(enumerate(gate.angle for gate in circuit.rotations))
    sizes = table._replace(coefficient=np.abs(table.coefficient))
    reach, rows = np.abs(x).max(axis=0), len(circuit.rotations)
    from_gates = 16 * np.finfo(precision).eps * (len(circuit.gates) + 2 ** (circuit.n_qubits / 2))
    from_angles = 8 * np.finfo(float).eps * sizes.evaluate(np.abs(parameters), reach, rows).sum()
    steepest = sizes.pull_back(np.ones(rows), reach, circuit.n_parameters).max(initial=1)
    # Angles so large that their rounding would excuse anything do not widen the bound further.
    relative = max(1e-10, from_gates + min(from_angles, 1e-3))
    return float(relative * steepest * circuit.output_bound)


def _rounding(run: Finished) -> float:
    model = run.model
    if not model.parts.is_circuit:  # it takes no shortcut, so only the order of sums differs
        size = np.abs(run.train_outputs).max(initial=1)
        return float(1e4 * np.finfo(model.parts.engine.precision).eps * size)
    inner, rest = np.split(run.end.state.parameters, [model.circuit.n_parameters])
    circuit = replace(model.circuit, observable=model.parts.circuit.measured)  # before misreading
    bound = rounding_bound(circuit, inner, model.train_inputs.x, model.parts.engine.precision)
    return bound * float(np.abs(rest).max(initial=1))


def check_shortcuts(run: Finished) -> None:
    """Raise unless the last record, which may come from few nodes, is what all points give."""
    model, history, rounding = run.model, run.end.history, _rounding(run)
    for name, recorded, outputs, labels in (
        ("train loss", history.train_loss[-1], run.train_outputs, model.train.y),
        ("test loss", history.test_loss[-1], run.test_outputs, model.test.y),
    ):
        if len(labels):
            direct = float(np.mean(model.parts.loss.at_points(outputs, labels)))
            _compare(name, recorded, direct, 2 * rounding * max(1, abs(direct)))
    # A fit to irregular points may amplify rounding tenfold.
    spectrum = model.spectrum_at_points(run.train_outputs)
    _compare("spectrum", history.spectra[-1], spectrum, 10 * rounding)


def _compare(name: str, recorded: Any, direct: Any, bound: float) -> None:
    error = float(np.max(np.abs(recorded - direct)))
    if not error <= bound:
        raise RunError(
            f"the recorded {name} differs from that over all points by {error:.2g}, "
            f"where rounding explains {bound:.2g}"
        )


def witness_of(model: Model, parameters: Floats) -> Witness:
    last = model.train_inputs.x[-1:]
    gradient = model.simulator.gradient(parameters, last, np.zeros(1), np.ones(1))[1]
    return Witness(model.parts.engine.name, gradient)


def _on_lightning(run: Finished, picked: list[int], own_gradient: Floats) -> Floats:
    """The differences of the outputs at some points, and of the gradient at the last."""
    model, parameters = run.model, run.end.state.parameters
    reference, x = model.with_output(_reference(model.circuit)), model.train_inputs.x[picked]
    last, gradient = reference.gradient(parameters, x[-1:], np.zeros(1), np.ones(1))
    outputs = np.append(reference.outputs(parameters, x[:-1]), last)
    return np.append(outputs - run.train_outputs[picked], gradient - own_gradient)


def _on_default_mixed(run: Finished, picked: list[int], own_gradient: Floats) -> Floats:
    """The differences of the outputs at some points, and of one derivative at the last."""
    model, reference = run.model, MixedReference(run.model.circuit.linear)
    inner, rest = np.split(run.end.state.parameters, [model.circuit.n_parameters])
    scale, bias = rest if len(rest) else (1, 0)
    x = model.train_inputs.x[picked]
    direction, derivative = reference.derivative(inner, x[-1])
    outputs = scale * np.array([reference.output(inner, point) for point in x]) + bias
    own_derivative = own_gradient[: len(inner)] @ direction
    return np.append(outputs - run.train_outputs[picked], scale * derivative - own_derivative)


def verified(run: Finished) -> Finished:
    """The run with its `lightning_error`. Raises if that is more than rounding explains.

    The reference takes one point at a time, on the circuit as written.
    """
    if not run.model.parts.is_circuit:
        return run
    count, circuit, bound = len(run.train_outputs), run.model.circuit, _rounding(run)
    picked = [count // 7, count * 3 // 5, count - 1]
    engine, gradient = run.end.witness or witness_of(run.model, run.end.state.parameters)
    if circuit.light_cone.n_channels:
        device, differences = "default.mixed", _on_default_mixed(run, picked, gradient)
        bound += 1e-13 * circuit.n_channels * circuit.output_bound  # its channels gain trace
    else:
        device, differences = "lightning.qubit", _on_lightning(run, picked, gradient)
    error = float(np.abs(differences).max())
    if not error <= bound:
        raise RunError(
            f"the {engine} engine differs from {device} by {error:.2g}, "
            f"where rounding explains {bound:.2g}"
        )
    return run._replace(lightning_error=error)
