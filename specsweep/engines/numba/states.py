"""A circuit's final states at one point, with a different set of parameters in each lane."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from specsweep.arrays import Complexes, Floats, Integers
from specsweep.circuits.angles import AngleTable
from specsweep.circuits.gates import Angle, scaled
from specsweep.circuits.lowering import Program
from specsweep.engines.numba import passes
from specsweep.engines.numba.caching import MATRIX, entry_point
from specsweep.engines.numba.compiling import dense
from specsweep.engines.numba.passes import get, put, times
from specsweep.engines.numba.scalars import cos_sin
from specsweep.engines.numba.simd import Rows, aligned_rows, kernel, load, routine, splat

_FIRST_ROTATION, _FIRST_PHASE, _END, _PERMUTATION = range(4)


class _Plan(NamedTuple):
    """Each rotation and each phase has a slot for its half angle."""

    stages: Integers  # with the columns named above
    targets: Integers  # by slot: a rotation's step, or a phase's mask
    permutations: NDArray[np.uint32]
    table: AngleTable  # the point is already in its coefficients


def _plan(program: Program, point: Floats) -> _Plan:
    stages = []
    permutations: dict[tuple[tuple[int, int], ...], int] = {(): 0}
    slots: list[tuple[int, Angle]] = []
    for stage in program.stages:
        first_rotation, first_phase = len(slots), len(slots) + len(stage.rotations)
        slots += [(2 << qubit, scaled(angle, 0.5)) for qubit, angle in stage.rotations.items()]
        slots += [(mask, scaled(angle, -0.5)) for mask, angle in sorted(stage.phases.items())]
        permutation = permutations.setdefault(tuple(stage.cnots), len(permutations))
        stages.append((first_rotation, first_phase, len(slots), permutation))
    table = AngleTable.of(enumerate(angle for _, angle in slots))
    return _Plan(
        stages=np.array(stages, int).reshape(-1, 4),
        targets=np.array([target for target, _ in slots], int),
        permutations=np.array([program.sources(cnots) for cnots in permutations], np.uint32),
        table=table._replace(coefficient=table.weights(point)),
    )


@routine
def _fill_angles(table: AngleTable, parameter_sets: Floats, angles: Floats, lanes: int) -> None:
    for at in range(len(angles)):
        angles[at] = 0.0
    for term in range(len(table.row)):
        first, parameter = table.row[term] * lanes, table.parameter[term]
        for lane in range(len(parameter_sets)):
            factor = parameter_sets[lane, np.uintp(parameter)] if parameter >= 0 else 1.0
            angles[np.uintp(first + lane)] += table.coefficient[term] * factor


@routine
def _run(plan: _Plan, work: Rows, cos: Rows, sin: Rows) -> int:
    """Returns where in `work` the state ends up."""
    dim = plan.permutations.shape[1]
    psi, moved, phases = 0, 2 * dim, 4 * dim
    one = splat(work, 1.0), splat(work, 0.0)
    passes.fill(work, psi, 2 * dim, 0.0)
    put(work, psi, 0, one)
    for stage in plan.stages:
        for slot in range(stage[_FIRST_ROTATION], stage[_FIRST_PHASE]):
            step = plan.targets[slot]
            passes.rotate_in_full(work, psi, 2 * dim, step, load(cos, slot), load(sin, slot))
        put(work, phases, 0, one)
        size, sources = 1, plan.permutations[stage[_PERMUTATION]]
        for slot in range(stage[_FIRST_PHASE], stage[_END]):
            mask = plan.targets[slot]
            size = passes.extend_phases(work, phases, size, mask, load(cos, slot), load(sin, slot))
        for i in range(dim):
            phase = get(work, phases, i & (size - 1))
            put(work, moved, i, times(get(work, psi, int(sources[i])), phase))
        psi, moved = moved, psi
    return psi


@kernel
def _final_states(
    plan: _Plan,
    work: Rows,
    angles: Floats,
    cos: Rows,
    sin: Rows,
    parameter_sets: Floats,
    states: Floats,
) -> None:
    """Fill each row of `states`, with real and imaginary parts alternating."""
    lanes = work.shape[1]
    for start in range(0, len(states), lanes):
        some = parameter_sets[start : start + lanes]
        _fill_angles(plan.table, some, angles, lanes)
        cos_sin(angles, cos, sin, len(angles))
        psi = _run(plan, work, cos, sin)
        for lane in range(len(some)):
            for row in range(states.shape[1]):
                states[np.uintp(start + lane), row] = work[np.uintp(psi + row), lane]


class StateSampler:
    def __init__(self, program: Program, n_parameters: int, point: Floats) -> None:
        self._plan, self._n_parameters = _plan(program, point), n_parameters
        self._dim = 1 << program.n_qubits
        types = map(numba.typeof, (self._plan, *self._scratch()))
        self._kernel = entry_point(_final_states, (*types, MATRIX, MATRIX))

    def _scratch(self) -> tuple[Rows, ...]:
        by_slot = (aligned_rows(len(self._plan.targets), "float64").ravel() for _ in range(3))
        return aligned_rows(6 * self._dim, "float64"), *by_slot

    def states(self, parameter_sets: Floats) -> Complexes:
        """One row for each row of parameters."""
        parameter_sets = dense(parameter_sets, len(parameter_sets), self._n_parameters)
        states = np.empty((len(parameter_sets), 2 * self._dim))
        self._kernel(self._plan, *self._scratch(), parameter_sets, states)
        return states.view(complex)
