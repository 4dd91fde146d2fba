"""What the measurements of a design share: random states, random series, and sampling errors."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from specsweep import values
from specsweep.arrays import Complexes, Floats
from specsweep.circuits.lowering import lower
from specsweep.circuits.models import CircuitModel
from specsweep.circuits.spectrum import lattice
from specsweep.errors import InputError
from specsweep.measurements.measuring import Cost
from specsweep.measurements.series import Series
from specsweep.parts import Setting
from specsweep.randomness import stream
from specsweep.training.cost import gradient_seconds
from specsweep.training.model import Model
from specsweep.training.run_parts import Parts

if TYPE_CHECKING:
    from specsweep.engines.numba.states import StateSampler

Samples = Annotated[int, Setting(values.whole(20, 10_000_000), "How many random draws to take.")]
Input = Annotated[float, Setting(values.angle, "The input x at which the states are taken.")]
_CHUNK_NUMBERS = 2**16
_FEWEST_ROWS = 8  # to fill a register
_GROUPS = 20


@lru_cache(maxsize=1)
def _sampler(model: CircuitModel, x: float) -> StateSampler:
    from specsweep.engines.numba.states import StateSampler  # slow to import

    circuit = model.gates
    (point,) = circuit.inputs(np.full((1, circuit.n_features), x))
    return StateSampler(lower(circuit.linear), circuit.n_parameters, point)


def random_states(model: Model, count: int, x: float, purpose: str) -> Iterator[Complexes]:
    """States at uniformly random angles, a few rows at a time.

    They equal the circuit's up to fixed one-qubit gates, which change neither fidelities nor
    entanglement.
    """
    circuit, generator = model.circuit, stream(0, purpose)
    sampler = _sampler(model.parts.circuit, x)
    rows = max(_FEWEST_ROWS, _CHUNK_NUMBERS // max(2**circuit.n_qubits, model.n_angles))
    for start in range(0, count, rows):
        angles = 2 * np.pi * generator.random((min(rows, count - start), model.n_angles))
        yield sampler.states(model.with_angles(angles)[:, : circuit.n_parameters])


def states_cost(parts: Parts, count: int) -> Cost:
    size = parts.circuit.size
    if parts.circuit.gates.n_channels:
        raise InputError("is defined for pure states; take it in a job whose circuit has no noise")
    memory = (2000 + 200 * size.mixes) * 2**size.qubits + 16_000 * size.parameters + 16 * count
    each = 3e-10 * (size.gates + 3 * size.qubits) * (2**size.qubits + 10)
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
