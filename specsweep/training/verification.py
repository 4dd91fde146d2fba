"""Check a finished run: its records against all its points, and its engine on lightning.qubit."""

from functools import lru_cache
from typing import Any

import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.angles import AngleTable
from specsweep.circuits.gates import Circuit
from specsweep.engines.lightning import REFERENCE
from specsweep.engines.protocol import Simulator
from specsweep.errors import RunError
from specsweep.training.state import Finished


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
    inner, rest = np.split(run.end.state.parameters, [model.circuit.n_parameters])
    bound = rounding_bound(model.circuit, inner, model.train_inputs.x, model.parts.engine.precision)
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


def verified(run: Finished) -> Finished:
    """The run with its `lightning_error`. Raises if that is more than rounding explains.

    The reference takes one point at a time, on the circuit as written.
    """
    model, parameters = run.model, run.end.state.parameters
    reference, x = model.with_output(_reference(model.circuit)), model.train_inputs.x
    picked = [len(x) // 7, len(x) * 3 // 5, len(x) - 1]
    at_last = parameters, x[-1:], np.zeros(1), np.ones(1)
    last, gradient = reference.gradient(*at_last)
    outputs = np.append(reference.outputs(parameters, x[picked[:-1]]), last)
    differences = (
        outputs - run.train_outputs[picked],
        gradient - model.simulator.gradient(*at_last)[1],
    )
    error = float(np.abs(np.concatenate(differences)).max())
    bound = _rounding(run)
    if not error <= bound:
        raise RunError(
            f"the {model.parts.engine.name} engine differs from lightning.qubit by {error:.2g}, "
            f"where rounding explains {bound:.2g}"
        )
    return run._replace(lightning_error=error)
