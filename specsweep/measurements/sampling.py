"""What the measurements of a design share: random states, random series, and sampling errors."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from specsweep import values
from specsweep.arrays import Complexes, Floats
from specsweep.circuits.gates import PauliTerm
from specsweep.circuits.spectrum import lattice
from specsweep.engines.numba import EXACT
from specsweep.errors import InputError
from specsweep.measurements.measuring import Cost
from specsweep.measurements.series import Series
from specsweep.parts import Setting
from specsweep.randomness import stream
from specsweep.training.cost import gradient_seconds
from specsweep.training.model import Model
from specsweep.training.run_parts import Parts

Samples = Annotated[int, Setting(values.whole(20, 10_000_000), "How many random draws to take.")]
Input = Annotated[float, Setting(values.angle, "The input x at which the states are taken.")]
_CHUNK_AMPLITUDES = 2**16
_GROUPS = 20


def random_states(model: Model, count: int, x: float, purpose: str) -> Iterator[Complexes]:
    """States at uniformly random angles, a few rows at a time.

    They equal the circuit's up to fixed one-qubit gates and the order of the qubits, which change
    neither fidelities nor entanglement.
    """
    circuit, generator = model.circuit, stream(0, purpose)
    everything = PauliTerm(1.0, "Z" * circuit.n_qubits, tuple(range(circuit.n_qubits)))
    whole = replace(circuit, observable=(everything,))  # so that the light cone drops nothing
    simulator = EXACT.state_vector_simulator(whole.linear)
    point, rows = np.full((1, circuit.n_features), x), max(1, _CHUNK_AMPLITUDES >> circuit.n_qubits)
    for start in range(0, count, min(rows, 1000)):
        angles = generator.uniform(0, 2 * np.pi, (min(rows, 1000, count - start), model.n_angles))
        yield simulator.states(
            model.with_angles(angles)[:, : circuit.n_parameters], circuit.inputs(point)
        )


def states_cost(parts: Parts, count: int) -> Cost:
    size = parts.circuit.size
    if parts.circuit.gates.n_channels:
        raise InputError("is defined for pure states; take it in a job whose circuit has no noise")
    memory = (2000 + 200 * size.mixes) * 2**size.qubits + 16_000 * size.parameters + 16 * count
    each = gradient_seconds(parts, 1) / 2 * 2 ** (size.qubits - size.felt_qubits)
    return Cost(int(memory), count * each)


def random_initialisations(model: Model, count: int) -> Iterator[Floats]:
    generator = stream(0, "initialisations")
    return (model.draw_parameters(generator) for _ in range(count))


def random_series(model: Model, series: Series, count: int) -> Complexes:
    """c at j = 0 … extent, one row an initialisation."""
    rows = np.empty((count, series.lattice.extent + 1), complex)
    for row, parameters in zip(rows, random_initialisations(model, count), strict=True):
        row[:] = series.transform(model.simulator.outputs(parameters, series.points))
    return rows


def series_cost(parts: Parts, count: int) -> Cost:
    points = 2 * lattice(parts.circuit.gates).extent + 1
    return Cost(count * points * 32, count * gradient_seconds(parts, points) / 2)


def jackknife(statistic: Callable[[Any], Floats], samples: Any) -> tuple[Floats, Floats]:
    """A statistic of the rows of `samples`, and its standard error from leaving out groups."""
    groups = np.arange(len(samples)) % _GROUPS
    partial = np.array([statistic(samples[groups != group]) for group in range(_GROUPS)])
    return statistic(samples), np.sqrt((_GROUPS - 1) * partial.var(axis=0))
