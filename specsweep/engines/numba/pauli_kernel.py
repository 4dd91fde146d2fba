"""Outputs and derivatives in the Pauli basis, for one register of points at a time.

A block's matrix has the first row (1, 0, 0, 0), so it is held as its X, Y and Z rows: three
fours of vectors. The output is linear in each block's matrix M, so ∂f/∂M gives both the first
and the second derivative by each of the block's angles.
"""

from typing import Any, NamedTuple

import numpy as np

from specsweep.arrays import Floats, Integers
from specsweep.engines.numba.pauli_plan import (
    BLOCK,
    BLOCK_GRADIENT,
    MIX,
    ONE,
    READ,
    ChainTables,
    Itinerary,
)
from specsweep.engines.numba.scalars import cos_sin
from specsweep.engines.numba.simd import (
    Rows,
    Vector,
    aligned_rows,
    kernel,
    load,
    routine,
    splat,
    store,
)

type Four = Any
type Matrix = Any


class PauliScratch(NamedTuple):
    states: Rows
    matrices: Rows  # twelve rows a block
    turned: Rows  # eight a turn: the X and Y rows of its block's matrix just after it
    slopes: Rows  # one a turn
    curvatures: Rows
    inputs: Floats  # (features + 1, lanes)
    angles: Floats  # these three are flat, by turn and lane
    cos: Rows
    sin: Rows

    @classmethod
    def allocate(cls, plan: Itinerary, n_features: int, precision: str) -> PauliScratch:
        n_blocks, n_turns = len(plan.tables.is_unital), int(plan.tables.first_turns[-1])
        counts = plan.n_rows, 12 * n_blocks, 8 * n_turns, n_turns, n_turns
        states, matrices, turned, slopes, curvatures = (aligned_rows(n, precision) for n in counts)
        states[ONE] = 1
        cos, sin = (aligned_rows(n_turns, precision).ravel() for _ in range(2))
        inputs, angles = np.ones((n_features + 1, states.shape[1])), np.zeros(len(cos))
        return cls(states, matrices, turned, slopes, curvatures, inputs, angles, cos, sin)


@routine
def _four(rows: Rows, at: int, step: int) -> Four:
    return (
        load(rows, at),
        load(rows, at + step),
        load(rows, at + 2 * step),
        load(rows, at + 3 * step),
    )


@routine
def _store_four(rows: Rows, at: int, step: int, four: Four) -> None:
    store(rows, at, four[0])
    store(rows, at + step, four[1])
    store(rows, at + 2 * step, four[2])
    store(rows, at + 3 * step, four[3])


@routine
def _times(weight: Vector, v: Four) -> Four:
    return weight * v[0], weight * v[1], weight * v[2], weight * v[3]


@routine
def _plus(total: Four, weight: Vector, v: Four) -> Four:
    a, b, c, d = total
    return a + weight * v[0], b + weight * v[1], c + weight * v[2], d + weight * v[3]


@routine
def _dot(a: Four, b: Four) -> Vector:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@routine
def _combined(like: Rows, a: float, b: float, c: float, m: Matrix) -> Four:
    return _plus(_plus(_times(splat(like, a), m[0]), splat(like, b), m[1]), splat(like, c), m[2])


@routine
def _fixed_row(like: Rows, row: Floats) -> Four:
    return splat(like, row[0]), splat(like, row[1]), splat(like, row[2]), splat(like, row[3])


@routine
def _row_times(like: Rows, row: Floats, m: Matrix) -> Four:
    i, x, y, z = _combined(like, row[1], row[2], row[3], m)
    return i + splat(like, row[0]), x, y, z


@routine
def _turn(cos: Vector, sin: Vector, minus_sin: Vector, m: Matrix) -> Matrix:
    return _plus(_times(cos, m[0]), minus_sin, m[1]), _plus(_times(cos, m[1]), sin, m[0]), m[2]


@routine
def _build_matrix(tables: ChainTables, work: PauliScratch, block: int) -> None:
    like, first = work.matrices, tables.first_turns[block]
    f = tables.fixed[first + block]
    m = _fixed_row(like, f[0]), _fixed_row(like, f[1]), _fixed_row(like, f[2])
    for turn in range(first, tables.first_turns[block + 1]):
        sin = load(work.sin, turn)
        m = _turn(load(work.cos, turn), sin, splat(like, 0.0) - sin, m)
        _store_four(work.turned, 8 * turn, 1, m[0])
        _store_four(work.turned, 8 * turn + 4, 1, m[1])
        f = tables.fixed[turn + block + 1]
        m = _row_times(like, f[0], m), _row_times(like, f[1], m), _row_times(like, f[2], m)
    _store_four(work.matrices, 12 * block, 1, m[0])
    _store_four(work.matrices, 12 * block + 4, 1, m[1])
    _store_four(work.matrices, 12 * block + 8, 1, m[2])


@routine
def _to_angles(tables: ChainTables, work: PauliScratch, block: int, by: Matrix) -> None:
    """From the derivative by a block's matrix, those by its angles."""
    like, zero = work.matrices, splat(work.matrices, 0.0)
    for turn in range(tables.first_turns[block + 1] - 1, tables.first_turns[block] - 1, -1):
        f = tables.fixed[turn + block + 1]
        by = (
            _combined(like, f[0, 1], f[1, 1], f[2, 1], by),
            _combined(like, f[0, 2], f[1, 2], f[2, 2], by),
            _combined(like, f[0, 3], f[1, 3], f[2, 3], by),
        )
        x, y = _four(work.turned, 8 * turn, 1), _four(work.turned, 8 * turn + 4, 1)
        store(work.slopes, turn, _dot(by[1], x) - _dot(by[0], y))
        store(work.curvatures, turn, zero - _dot(by[0], x) - _dot(by[1], y))
        sin = load(work.sin, turn)
        by = _turn(load(work.cos, turn), zero - sin, sin, by)


@routine
def _matrix(work: PauliScratch, block: int) -> Matrix:
    rows, at = work.matrices, 12 * block
    return _four(rows, at, 1), _four(rows, at + 4, 1), _four(rows, at + 8, 1)


@routine
def _group(k: int, step: int) -> int:
    """The k-th index whose digit `step` is I."""
    return k + 3 * (k & -step)


@routine
def _apply(
    states: Rows, m: Matrix, is_unital: bool, step: int, size: int, source: int, target: int
) -> None:
    for k in range(size >> 2):
        r = _four(states, source + _group(k, step), step)
        x = m[0][1] * r[1] + m[0][2] * r[2] + m[0][3] * r[3]
        y = m[1][1] * r[1] + m[1][2] * r[2] + m[1][3] * r[3]
        z = m[2][1] * r[1] + m[2][2] * r[2] + m[2][3] * r[3]
        if not is_unital:
            x, y, z = x + m[0][0] * r[0], y + m[1][0] * r[0], z + m[2][0] * r[0]
        _store_four(states, target + _group(k, step), step, (r[0], x, y, z))


@routine
def _apply_transpose(
    states: Rows, m: Matrix, is_unital: bool, step: int, size: int, adjoint: int
) -> None:
    for k in range(size >> 2):
        at = adjoint + _group(k, step)
        b = _four(states, at, step)
        i, x, y, z = _plus(_plus(_times(b[1], m[0]), b[2], m[1]), b[3], m[2])
        if not is_unital:
            store(states, at, b[0] + i)
        store(states, at + step, x)
        store(states, at + 2 * step, y)
        store(states, at + 3 * step, z)


@routine
def _by_matrix(
    states: Rows, is_unital: bool, step: int, size: int, state: int, adjoint: int
) -> Matrix:
    zero = splat(states, 0.0)
    x = y = z = zero, zero, zero, zero
    for k in range(size >> 2):
        r = _four(states, state + _group(k, step), step)
        b = _four(states, adjoint + _group(k, step), step)
        x, y, z = _plus(x, b[1], r), _plus(y, b[2], r), _plus(z, b[3], r)
    return x, y, z


@routine
def _mix(
    tables: ChainTables, states: Rows, first: int, last: int, size: int, source: int, target: int
) -> None:
    rows, columns = tables.rows[first:last], tables.columns[first:last]
    factors = tables.factors[first:last]
    for k in range(size):
        store(states, target + k, splat(states, factors[k]) * load(states, source + columns[k]))
    for k in range(size, last - first):
        further = splat(states, factors[k]) * load(states, source + columns[k])
        store(states, target + rows[k], load(states, target + rows[k]) + further)


@routine
def _prepare(tables: ChainTables, work: PauliScratch, parameters: Floats, points: Floats) -> None:
    """A register that is not full repeats its last point."""
    terms, lanes = tables.terms, work.inputs.shape[1]
    for lane in range(lanes):
        for feature in range(points.shape[1]):
            work.inputs[feature, lane] = points[min(lane, len(points) - 1), feature]
    work.angles[:] = 0
    for t in range(len(terms.row)):
        factor, inputs = terms.coefficient[t], work.inputs[terms.feature[t]]
        if terms.parameter[t] >= 0:
            factor *= parameters[terms.parameter[t]]
        angles = work.angles[terms.row[t] * lanes :]
        for lane in range(lanes):
            angles[lane] += factor * inputs[lane]
    cos_sin(work.angles, work.cos, work.sin, len(work.angles))
    for block in range(len(tables.is_unital)):
        _build_matrix(tables, work, block)


@routine
def _carry_out(
    tables: ChainTables, work: PauliScratch, instructions: Integers, outputs: Floats
) -> None:
    states = work.states
    for i in instructions:
        kind, first, second, size, source, target = i[0], i[1], i[2], i[3], i[4], i[5]
        if kind == MIX:
            _mix(tables, states, first, second, size, source, target)
        elif kind == READ:
            for lane in range(len(outputs)):
                outputs[lane] = states[source, lane]
        elif kind == BLOCK:
            is_unital = tables.is_unital[first]
            _apply(states, _matrix(work, first), is_unital, second, size, source, target)
        else:
            is_unital = tables.is_unital[first]
            if kind == BLOCK_GRADIENT:
                by = _by_matrix(states, is_unital, second, size, source, target)
                _to_angles(tables, work, first, by)
            _apply_transpose(states, _matrix(work, first), is_unital, second, size, target)


@kernel
def evaluate(
    tables: ChainTables,
    work: PauliScratch,
    instructions: Integers,
    by_point: Floats,
    parameters: Floats,
    points: Floats,
    slope: Floats,
    offset: Floats,
    outputs: Floats,
    gradient: Floats,
) -> None:
    """Adds to `gradient`, or else to `by_point`, whichever is not empty.

    `by_point` is (2, parameters, points): ∂f/∂θ, and ∂²f/∂θ² for a θ that is in just one angle.
    """
    terms, lanes = tables.terms, work.inputs.shape[1]
    for start in range(0, len(points), lanes):
        count = min(lanes, len(points) - start)
        _prepare(tables, work, parameters, points[start : start + count])
        _carry_out(tables, work, instructions, outputs[start : start + count])
        for t in range(len(terms.row) if gradient.size or by_point.size else 0):
            turn, parameter = terms.row[t], terms.parameter[t]
            for lane in range(count if parameter >= 0 else 0):
                rate, j = terms.coefficient[t] * work.inputs[terms.feature[t], lane], start + lane
                derivative = rate * work.slopes[turn, lane]
                if gradient.size:
                    gradient[parameter] += (slope[j] * outputs[j] + offset[j]) * derivative
                else:
                    by_point[0, parameter, j] += derivative
                    by_point[1, parameter, j] += rate * rate * work.curvatures[turn, lane]
