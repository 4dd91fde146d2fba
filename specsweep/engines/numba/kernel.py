"""Outputs and the adjoint gradient of a packed program, one register of points at a time.

A tile of points runs forwards and keeps its state ψ before each mix. The adjoint state λ then runs
backwards past those, so memory does not grow with the number of points.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from specsweep.arrays import Floats, Integers
from specsweep.engines.numba import passes
from specsweep.engines.numba.packing import (
    DERIVE,
    FIRST_TERM,
    HIGH,
    LAST_TERM,
    LOW,
    MIDDLE,
    MIX,
    NO_CNOTS,
    NO_TABLE,
    PATTERN,
    PERMUTATION,
    ROTATIONS,
    SLOT,
    TABLE,
    TRAINS_PHASES,
    TRAINS_SLOPES,
    Packed,
)
from specsweep.engines.numba.passes import get, over, put, times
from specsweep.engines.numba.scalars import cos_sin, walsh_transform
from specsweep.engines.numba.simd import (
    Rows,
    Vector,
    aligned_rows,
    kernel,
    lane_sum,
    load,
    parity,
    routine,
    splat,
    store,
)

# Leaving cosines out makes states grow; they are scaled back before float32 could overflow.
_SMALLEST_SCALE = 1e-8
# A pass over so few takes less time than starting it does, unless it has more points.
_MOST_AMPLITUDES_FOR_WIDE_ROWS = 4
_OUTPUT, _WEIGHT, _FIRST_INPUT = range(3)
_BY_PHASE, _FIRST_STATE = 2, 3


class Scratch(NamedTuple):
    work: Rows  # two buffers for λ, one for derivatives by phase, and ψ before each mix
    tables: Rows  # each pattern's phases at the tile's points
    totals: Rows  # the derivative by each slot, lane by lane
    tile: Rows  # single rows, named above
    slots: Floats
    cos: Rows
    sin: Rows  # a rotation's tangent replaces its sine
    scales: Floats  # the factor applied after each pass
    angles: Floats  # of each input term, at each point of the tile
    term_cos: Rows
    term_sin: Rows
    cosine_floor: float

    @classmethod
    def allocate(cls, packed: Packed, n_features: int, precision: str) -> Scratch:
        dim = packed.permutations.shape[1]
        n_slots = packed.first_slope + len(packed.slope_features)
        mixes = int(np.count_nonzero(packed.passes[:, ROTATIONS] == MIX))
        rows = partial(aligned_rows, dtype=precision, wide=dim <= _MOST_AMPLITUDES_FOR_WIDE_ROWS)
        tile = rows(_FIRST_INPUT + n_features)
        return cls(
            work=rows((_FIRST_STATE + mixes + 2) * _stride(dim)),
            tables=rows(packed.patterns[:, TABLE].max(initial=0) + 2 * dim),
            totals=rows(n_slots),
            tile=tile,
            slots=np.zeros(n_slots),
            cos=np.zeros(packed.first_slope, precision),
            sin=np.zeros(packed.first_slope, precision),
            scales=np.zeros(len(packed.passes)),
            angles=np.zeros(len(packed.term_masks) * tile.shape[1]),
            term_cos=rows(len(packed.term_masks)).ravel(),
            term_sin=rows(len(packed.term_masks)).ravel(),
            cosine_floor=float(np.finfo(precision).eps) / 8,
        )


def _stride(dim: int) -> int:
    """Rows between buffers. The padding keeps them out of each other's cache sets."""
    return 2 * dim + 10


_compiled_stride = routine(_stride)


@routine
def _prepare(packed: Packed, scratch: Scratch, parameters: Floats) -> None:
    """Everything that depends on θ but not on x."""
    slots, cos, sin = scratch.slots, scratch.cos, scratch.sin
    dim, n_passes = packed.permutations.shape[1], len(packed.passes)
    for slot in range(len(slots)):
        slots[slot] = 0.0
    for link in range(len(packed.links)):
        parameter = packed.links[link, 1]
        factor = parameters[parameter] if parameter >= 0 else 1.0
        slots[packed.links[link, 0]] += packed.coefficients[link] * factor
    walsh_transform(slots, packed.first_phase, packed.first_slope, dim)
    cos_sin(slots, cos, sin, packed.first_slope)

    scale = 1.0  # the product of the cosines left out so far
    for index in range(n_passes):
        n_rotations, first = packed.passes[index, ROTATIONS], packed.passes[index, SLOT]
        scratch.scales[index] = 1.0
        if not n_rotations:  # a mix
            for slot in range(first, first + dim):
                cos[np.uintp(slot)] *= scale
                sin[np.uintp(slot)] *= scale
            scale = 1.0
            continue
        for slot in range(first, first + n_rotations):
            cosine = scratch.cosine_floor if abs(cos[slot]) < scratch.cosine_floor else cos[slot]
            sin[slot] /= cosine
            scale *= cosine
        if abs(scale) < _SMALLEST_SCALE or index == n_passes - 1:
            scratch.scales[index], scale = scale, 1.0


@routine
def _input_angles(packed: Packed, scratch: Scratch, points: Floats) -> None:
    """In float64 always, since these angles can be large."""
    angles, lanes = scratch.angles, scratch.tile.shape[1]
    for at in range(len(angles)):
        angles[at] = 0.0
    for term in range(len(packed.term_masks)):
        for entry in range(packed.term_slopes[term], packed.term_slopes[term + 1]):
            slope, feature = scratch.slots[packed.first_slope + entry], packed.slope_features[entry]
            for lane in range(len(points)):
                angles[np.uintp(term * lanes + lane)] += slope * points[lane, np.uintp(feature)]
    cos_sin(angles, scratch.term_cos, scratch.term_sin, len(angles))


@routine
def _tabulate(packed: Packed, scratch: Scratch) -> None:
    tables, dim = scratch.tables, packed.permutations.shape[1]
    for pattern in range(len(packed.patterns)):
        table, size = packed.patterns[pattern, TABLE], 1
        if table == NO_TABLE:
            continue
        put(tables, table, 0, (splat(tables, 1.0), splat(tables, 0.0)))
        for term in range(
            packed.patterns[pattern, FIRST_TERM], packed.patterns[pattern, LAST_TERM]
        ):
            cos, sin = load(scratch.term_cos, term), load(scratch.term_sin, term)
            size = passes.extend_phases(tables, table, size, packed.term_masks[term], cos, sin)
        for i in range(size, dim):
            put(tables, table, i, get(tables, table, i - size))


@routine
def _phase(scratch: Scratch, slot: int, table: int, i: int) -> tuple[Vector, Vector]:
    at = np.uintp(slot + i)
    fixed = splat(scratch.work, scratch.cos[at]), splat(scratch.work, scratch.sin[at])
    return fixed if table == NO_TABLE else times(fixed, get(scratch.tables, table, i))


@routine
def _add_total(scratch: Scratch, slot: int, amount: Vector) -> None:
    store(scratch.totals, slot, load(scratch.totals, slot) + amount)


@routine
def _tangent(scratch: Scratch, slot: int, way: int) -> Vector:
    return splat(scratch.work, way * scratch.sin[np.uintp(slot)])


@routine
def _rotate(packed: Packed, scratch: Scratch, index: int, first: int, rows: int, way: int) -> None:
    """Apply a pass of rotations, or with `way` −1 its inverse."""
    work, row = scratch.work, packed.passes[np.uintp(index)]
    n_rotations, slot, scale = row[ROTATIONS], row[SLOT], scratch.scales[np.uintp(index)]
    t = _tangent(scratch, slot, way)
    if n_rotations == 1:
        passes.rotate_one(work, first, rows, row[LOW], t)
    elif n_rotations == 2:
        passes.rotate_two(
            work, first, rows, row[LOW], row[MIDDLE], t, _tangent(scratch, slot + 1, way)
        )
    else:
        three = t, _tangent(scratch, slot + 1, way), _tangent(scratch, slot + 2, way)
        passes.rotate_three(work, first, rows, (row[LOW], row[MIDDLE], row[HIGH]), three)
    if scale != 1.0:
        passes.rescale(work, first, rows >> 1, splat(work, scale))


@routine
def _step(steps: Integers, at: int) -> tuple[int, int, int, int]:
    return steps[at, 0], steps[at, 1], steps[at, 2], steps[at, 3]


@routine
def _forward(packed: Packed, scratch: Scratch, keeps_states: bool) -> int:
    """Run one tile, and return where ψ ends up."""
    work, dim = scratch.work, packed.permutations.shape[1]
    stride = _compiled_stride(dim)
    psi = start = _FIRST_STATE * stride
    _tabulate(packed, scratch)
    passes.fill(work, psi, 2 * dim, 0.0)
    store(work, psi, splat(work, 1.0))
    for step in range(len(packed.forwards)):
        _, index, first, rows = _step(packed.forwards, step)
        row = packed.passes[np.uintp(index)]
        if row[ROTATIONS] != MIX:
            _rotate(packed, scratch, index, psi + first, rows, 1)
            continue
        slot, sources = row[SLOT], packed.permutations[np.uintp(row[PERMUTATION])]
        table = packed.patterns[np.uintp(row[PATTERN]), TABLE]
        moved = psi + stride if keeps_states or psi == start else start
        for i in range(dim):
            phase = _phase(scratch, slot, table, i)
            put(work, moved, i, times(get(work, psi, int(sources[i])), phase))
        psi = moved
    return psi


@routine
def _measure(packed: Packed, work: Rows, psi: int, adjoint: int) -> Vector:
    """Set λ = Oψ and return ⟨ψ|λ⟩."""
    dim, total = packed.permutations.shape[1], splat(work, 0.0)
    passes.fill(work, adjoint, 2 * dim, 0.0)
    for term in range(len(packed.readout_masks)):
        flip, sign = packed.readout_masks[term, 0], packed.readout_masks[term, 1]
        weight = packed.readout_coefficients[term]
        even = splat(work, weight.real), splat(work, weight.imag)
        odd = splat(work, -weight.real), splat(work, -weight.imag)
        for i in range(dim):
            re, im = times(get(work, psi, i ^ flip), odd if parity((i ^ flip) & sign) else even)
            before, own = get(work, adjoint, i), get(work, psi, i)
            put(work, adjoint, i, (before[0] + re, before[1] + im))
            total = total + (own[0] * re + own[1] * im)
    return total


@routine
def _slope_derivatives(packed: Packed, scratch: Scratch, pattern: int, by_phase: int) -> None:
    dim = packed.permutations.shape[1]
    for term in range(packed.patterns[pattern, FIRST_TERM], packed.patterns[pattern, LAST_TERM]):
        by_angle = passes.signed_sum(scratch.work, by_phase, dim, packed.term_masks[term])
        for entry in range(packed.term_slopes[term], packed.term_slopes[term + 1]):
            x = load(scratch.tile, _FIRST_INPUT + packed.slope_features[entry])
            _add_total(scratch, packed.first_slope + entry, by_angle * x)


@routine
def _undo_mix(packed: Packed, scratch: Scratch, index: int, psi: int, adjoint: int) -> int:
    """Take λ back to where ψ was kept, add up the derivatives, and return where λ now is."""
    work, dim, row = scratch.work, packed.permutations.shape[1], packed.passes[np.uintp(index)]
    stride, pattern = _compiled_stride(dim), packed.patterns[np.uintp(row[PATTERN])]
    slot, sources, table = (
        row[SLOT],
        packed.permutations[np.uintp(row[PERMUTATION])],
        pattern[TABLE],
    )
    moved = adjoint if row[PERMUTATION] == NO_CNOTS else stride - adjoint
    trains_phases = row[TRAINS_PHASES] != 0
    for i in range(dim):
        source = int(sources[i])
        dual = over(get(work, adjoint, i), _phase(scratch, slot, table, i))
        put(work, moved, source, dual)
        if trains_phases:
            own, total = get(work, psi, source), load(scratch.totals, slot + i)
            store(scratch.totals, slot + i, total + dual[1] * own[0] - dual[0] * own[1])
    if pattern[TRAINS_SLOPES]:
        for i in range(dim):
            by_phase = over(get(work, moved, int(sources[i])), get(work, psi, int(sources[i])))[1]
            store(work, _BY_PHASE * stride + i, by_phase)
        _slope_derivatives(packed, scratch, row[PATTERN], _BY_PHASE * stride)
    return moved


@routine
def _derive(
    packed: Packed, scratch: Scratch, index: int, psi: int, adjoint: int, rows: int
) -> None:
    """Add up the derivatives by a pass's rotations. The cosines left out of ψ and λ cancel."""
    work, row = scratch.work, packed.passes[np.uintp(index)]
    n_rotations, slot = row[ROTATIONS], row[SLOT]
    if n_rotations == 1:
        _add_total(scratch, slot, passes.overlap_one(work, psi, adjoint, rows, row[LOW]))
    elif n_rotations == 2:
        by_low, by_high = passes.overlap_two(work, psi, adjoint, rows, row[LOW], row[MIDDLE])
        _add_total(scratch, slot, by_low)
        _add_total(scratch, slot + 1, by_high)
    else:
        by_low, by_middle, by_high = passes.overlap_three(
            work, psi, adjoint, rows, (row[LOW], row[MIDDLE], row[HIGH])
        )
        _add_total(scratch, slot, by_low)
        _add_total(scratch, slot + 1, by_middle)
        _add_total(scratch, slot + 2, by_high)


@routine
def _backward(packed: Packed, scratch: Scratch, psi: int) -> None:
    """Undo every pass on λ from where `_forward` ended, adding up the derivatives."""
    stride, adjoint = _compiled_stride(packed.permutations.shape[1]), 0
    for step in range(len(packed.backwards)):
        action, index, first, rows = _step(packed.backwards, step)
        if action == DERIVE:
            _derive(packed, scratch, index, psi + first, adjoint + first, rows)
        elif packed.passes[np.uintp(index), ROTATIONS] == MIX:
            psi -= stride
            adjoint = _undo_mix(packed, scratch, index, psi, adjoint)
        else:
            _rotate(packed, scratch, index, adjoint + first, rows, -1)


@routine
def _collect(packed: Packed, scratch: Scratch, gradient: Floats) -> None:
    """Turn the totals by slot into the gradient by parameter, and clear them."""
    slots = scratch.slots
    for slot in range(len(slots)):
        slots[slot] = lane_sum(load(scratch.totals, slot))
        store(scratch.totals, slot, splat(scratch.totals, 0.0))
    walsh_transform(slots, packed.first_phase, packed.first_slope, packed.permutations.shape[1])
    for link in range(len(packed.links)):
        parameter = packed.links[link, 1]
        if parameter >= 0:
            gradient[parameter] += packed.coefficients[link] * slots[packed.links[link, 0]]


@routine
def _collect_by_point(
    packed: Packed, scratch: Scratch, columns: Floats, start: int, count: int
) -> None:
    """As `_collect`, but each lane goes to a column of its own."""
    totals, dim = scratch.totals, packed.permutations.shape[1]
    passes.walsh_transform_rows(totals, packed.first_phase, packed.first_slope, dim)
    for link in range(len(packed.links)):
        slot, parameter = packed.links[link, 0], packed.links[link, 1]
        if parameter >= 0:
            for lane in range(count):
                share = packed.coefficients[link] * totals[np.uintp(slot), np.uintp(lane)]
                columns[np.uintp(parameter), np.uintp(start + lane)] += share
    passes.fill(totals, 0, len(totals), 0.0)


@routine
def _run_tile(
    packed: Packed, scratch: Scratch, points: Floats, outputs: Floats, keeps_states: bool
) -> int:
    """Fill in one register of outputs, and return where `_forward` ended."""
    _input_angles(packed, scratch, points)
    psi = _forward(packed, scratch, keeps_states)
    store(scratch.tile, _OUTPUT, _measure(packed, scratch.work, psi, 0))
    for lane in range(len(points)):
        outputs[lane] = scratch.tile[_OUTPUT, lane]
    return psi


@routine
def _undo_tile(packed: Packed, scratch: Scratch, points: Floats, psi: int) -> None:
    """Add to the totals the derivatives of the outputs, each times its lane of the weights."""
    tile, dim = scratch.tile, packed.permutations.shape[1]
    for lane in range(len(points)):
        for feature in range(points.shape[1]):
            tile[_FIRST_INPUT + feature, lane] = points[lane, feature]
    weights = load(tile, _WEIGHT) * splat(tile, 2.0)  # df = 2 Re⟨λ|dψ⟩
    passes.rescale(scratch.work, 0, dim, weights)
    _backward(packed, scratch, psi)


@kernel
def evaluate(
    packed: Packed,
    scratch: Scratch,
    parameters: Floats,
    points: Floats,
    slope: Floats,
    offset: Floats,
    outputs: Floats,
    gradient: Floats,
) -> None:
    """Fill `outputs`, and unless `gradient` is empty add Σ (slope · f + offset) ∇f to it."""
    tile, lanes = scratch.tile, scratch.tile.shape[1]
    _prepare(packed, scratch, parameters)
    for start in range(0, len(points), lanes):
        some = points[start : start + lanes]
        psi = _run_tile(packed, scratch, some, outputs[start:], len(gradient) > 0)
        if len(gradient):
            store(tile, _WEIGHT, splat(tile, 0.0))
            for j in range(start, start + len(some)):
                tile[_WEIGHT, j - start] = slope[j] * outputs[j] + offset[j]
            _undo_tile(packed, scratch, some, psi)
    if len(gradient):
        _collect(packed, scratch, gradient)


@kernel
def differentiate(
    packed: Packed,
    scratch: Scratch,
    parameters: Floats,
    points: Floats,
    outputs: Floats,
    columns: Floats,
) -> None:
    """Fill `outputs`, and add ∇f at each point to its column of `columns`."""
    tile, lanes = scratch.tile, scratch.tile.shape[1]
    _prepare(packed, scratch, parameters)
    store(tile, _WEIGHT, splat(tile, 1.0))
    for start in range(0, len(points), lanes):
        some = points[start : start + lanes]
        _undo_tile(packed, scratch, some, _run_tile(packed, scratch, some, outputs[start:], True))
        _collect_by_point(packed, scratch, columns, start, len(some))
