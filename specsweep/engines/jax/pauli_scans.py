"""A noisy circuit in the Pauli basis, as JAX array code scanned over its stages.

JAX differentiates it. One state is kept for each stage, and only a few points are taken at a time.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from specsweep.circuits.angles import AngleTable
from specsweep.circuits.gates import Circuit
from specsweep.circuits.pauli_lowering import (
    PauliStage,
    initial_indices,
    lower_to_paulis,
    mix_matrix,
)
from specsweep.engines.jax import noisy_bytes, noisy_points_at_once
from specsweep.engines.jax.scans import Points
from specsweep.engines.protocol import Simulator


class PauliTables(NamedTuple):
    terms: AngleTable  # its rows are [turn, stage, qubit]
    fixed: Any  # (turns + 1, stages, qubits, 4, 4)
    mixes: Any  # (stages,)
    columns: Any  # (different mixes, entries in a row, 4ⁿ)
    factors: Any
    start: Any
    readout: Any


class PauliForm(NamedTuple):
    precision: str


def _by_rank(matrices: list[Any]) -> tuple[Any, Any]:
    """The columns and factors of sparse matrices, with all rows filled to one length."""
    width = max(np.diff(matrix.indptr).max() for matrix in matrices)
    shape = len(matrices), width, matrices[0].shape[0]
    columns, factors = np.zeros(shape, np.int32), np.zeros(shape)
    for number, matrix in enumerate(matrices):
        entries = matrix.tocoo()
        places = number, np.arange(matrix.nnz) - matrix.indptr[entries.row], entries.row
        columns[places], factors[places] = entries.col, entries.data
    return columns, factors


def tabulate_paulis(circuit: Circuit, precision: str) -> tuple[PauliTables, PauliForm]:
    program = lower_to_paulis(circuit.light_cone)
    stages, n = program.stages or [PauliStage()], program.n_qubits
    blocks = [(s, *placed) for s, stage in enumerate(stages) for placed in stage.blocks.items()]
    turns = max((len(block.angles) for *_, block in blocks), default=0)
    fixed, angles = np.tile(np.eye(4), (turns + 1, len(stages), n, 1, 1)), []
    for s, qubit, block in blocks:
        fixed[: len(block.fixed), s, qubit] = block.fixed
        angles += [((t * len(stages) + s) * n + qubit, a) for t, a in enumerate(block.angles)]
    numbers = {mix: at for at, mix in enumerate(dict.fromkeys(stage.mix for stage in stages))}
    columns, factors = _by_rank([mix_matrix(mix, n) for mix in numbers])
    start, readout = np.zeros((2, 4**n), precision)
    start[initial_indices(n)] = 1
    readout[list(program.readout)] = list(program.readout.values())
    mixes, terms = np.array([numbers[stage.mix] for stage in stages]), AngleTable.of(angles)
    tables = PauliTables(terms, fixed, mixes, columns, factors.astype(precision), start, readout)
    return tables, PauliForm(precision)


def _product(left: Array, right: Array) -> Array:
    """Of 4×4 matrices, which are too small to hand to a library."""
    return (left[..., :, :, None] * right[..., None, :, :]).sum(axis=-2)


class PauliKernel(Simulator):
    """A `Simulator` for traced arrays."""

    def __init__(self, tables: PauliTables, form: PauliForm) -> None:
        self._tables, self._form = tables, form
        _, self._stages, self._qubits, *_ = tables.fixed.shape
        self._at_once = noisy_points_at_once(self._stages, self._qubits)

    def prepare(self, x: Array) -> Points:
        return Points(x, None)

    def device_bytes(self, points: int) -> float:
        return noisy_bytes(self._stages, self._qubits, points) + 2 * int(
            self._tables.factors.nbytes
        )

    def _matrices(self, parameters: Array, point: Array) -> Array:
        (row, coefficient, parameter, feature), fixed = self._tables.terms, self._tables.fixed
        terms = coefficient * jnp.append(parameters, 1)[parameter] * jnp.append(point, 1)[feature]
        shape = fixed[1:].shape[:3]
        angles = jnp.zeros(np.prod(shape)).at[row].add(terms).reshape(*shape, 1)

        def turn(matrices: Array, step: Any) -> tuple[Array, None]:
            (cos, sin, then), (i, x, y, z) = step, jnp.unstack(matrices, axis=-2)
            return _product(then, jnp.stack([i, cos * x - sin * y, sin * x + cos * y, z], -2)), None

        matrices: Array = lax.scan(turn, fixed[0], (jnp.cos(angles), jnp.sin(angles), fixed[1:]))[0]
        return matrices.astype(self._form.precision)

    def _output(self, parameters: Array, point: Array) -> Array:
        tables = self._tables

        def apply(state: Array, stage: Any) -> tuple[Array, None]:
            matrices, mix = stage
            for qubit in range(self._qubits):
                state = _product(matrices[qubit], state.reshape(-1, 4, 4**qubit)).ravel()
            return (tables.factors[mix] * state[tables.columns[mix]]).sum(axis=0), None

        stages = self._matrices(parameters, point), tables.mixes
        state = lax.scan(jax.checkpoint(apply), tables.start, stages)[0]
        return jnp.sum(tables.readout * state).astype(float)

    def outputs(self, parameters: Any, points: Any) -> Any:
        return lax.map(lambda x: self._output(parameters, x), points.x, batch_size=self._at_once)

    def gradient(self, parameters: Any, points: Any, slope: Any, offset: Any) -> tuple[Any, Any]:
        both = jax.value_and_grad(self._output)
        outputs, rows = lax.map(lambda x: both(parameters, x), points.x, batch_size=self._at_once)
        return outputs, jnp.sum((slope * outputs + offset)[:, None] * rows, axis=0)
