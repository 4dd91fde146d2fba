"""Outputs and the adjoint gradient of a packed program, one register of points at a time.

A tile of points runs forwards, then backwards with ψ uncomputed beside the adjoint state λ,
so the states stay in cache and memory does not grow with the number of points.
"""

from typing import NamedTuple

import numpy as np

from specsweep.arrays import Floats
from specsweep.engines.numba import passes
from specsweep.engines.numba.packing import MIX, NO_CNOTS, ROTATE_TWO, Packed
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
_OUTPUT, _WEIGHT, _FIRST_INPUT = range(3)


class Scratch(NamedTuple):
    work: Rows  # two buffers for ψ, two for λ, the pattern's table, and derivatives by phase
    totals: Rows  # the derivative by each slot, lane by lane
    tile: Rows  # single rows, named above
    slots: Floats
    cos: Rows
    sin: Rows  # a rotation's tangent replaces its sine
    scales: Floats  # for each pass: the factor applied after it, and the one its derivative needs
    angles: Floats  # of each input term, at each point of the tile
    term_cos: Rows
    term_sin: Rows
    cosine_floor: float

    @classmethod
    def allocate(cls, packed: Packed, n_features: int, precision: str) -> Scratch:
        dim = packed.permutations.shape[1]
        n_slots = packed.first_slope + len(packed.term_masks) * n_features
        tile = aligned_rows(_FIRST_INPUT + n_features, precision)
        return cls(
            work=aligned_rows(5 * _stride(dim) + dim, precision),
            totals=aligned_rows(n_slots, precision),
            tile=tile,
            slots=np.zeros(n_slots),
            cos=np.zeros(packed.first_slope, precision),
            sin=np.zeros(packed.first_slope, precision),
            scales=np.zeros((len(packed.passes), 2)),
            angles=np.zeros(len(packed.term_masks) * tile.shape[1]),
            term_cos=aligned_rows(len(packed.term_masks), precision).ravel(),
            term_sin=aligned_rows(len(packed.term_masks), precision).ravel(),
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
        kind, first = packed.passes[index, 0], packed.passes[index, 1]
        scratch.scales[index, 0], scratch.scales[index, 1] = 1.0, 1 / (scale * scale)
        if kind == MIX:
            for slot in range(first, first + dim):
                cos[np.uintp(slot)] *= scale
                sin[np.uintp(slot)] *= scale
            scale = 1.0
            continue
        for slot in range(first, first + (2 if kind == ROTATE_TWO else 1)):
            cosine = scratch.cosine_floor if abs(cos[slot]) < scratch.cosine_floor else cos[slot]
            sin[slot] /= cosine
            scale *= cosine
        if abs(scale) < _SMALLEST_SCALE or index == n_passes - 1:
            scratch.scales[index, 0], scale = scale, 1.0


@routine
def _input_angles(packed: Packed, scratch: Scratch, points: Floats, start: int, count: int) -> None:
    """In float64 always, since these angles can be large."""
    angles, lanes, n_features = scratch.angles, scratch.tile.shape[1], points.shape[1]
    for at in range(len(angles)):
        angles[at] = 0.0
    for term in range(len(packed.term_masks)):
        for feature in range(n_features):
            slope = scratch.slots[packed.first_slope + term * n_features + feature]
            for lane in range(count):
                x = points[np.uintp(start + lane), np.uintp(feature)]
                angles[np.uintp(term * lanes + lane)] += slope * x
    cos_sin(angles, scratch.term_cos, scratch.term_sin, len(angles))


@routine
def _tabulate(packed: Packed, scratch: Scratch, pattern: int) -> int:
    """Fill the table with a pattern's phases at this tile's points, and return its size."""
    work, table, size = scratch.work, 4 * _compiled_stride(packed.permutations.shape[1]), 1
    put(work, table, 0, (splat(work, 1.0), splat(work, 0.0)))
    for term in range(packed.patterns[pattern, 0], packed.patterns[pattern, 1]):
        cos, sin = load(scratch.term_cos, term), load(scratch.term_sin, term)
        size = passes.extend_phases(work, table, size, packed.term_masks[term], cos, sin)
    return size


@routine
def _phase(scratch: Scratch, slot: int, table: int, size: int, i: int) -> tuple[Vector, Vector]:
    at = np.uintp(slot + i)
    fixed = splat(scratch.work, scratch.cos[at]), splat(scratch.work, scratch.sin[at])
    return times(fixed, get(scratch.work, table, i & (size - 1))) if size > 1 else fixed


@routine
def _add_total(scratch: Scratch, slot: int, amount: Vector) -> None:
    store(scratch.totals, slot, load(scratch.totals, slot) + amount)


@routine
def _forward(packed: Packed, scratch: Scratch) -> tuple[int, int, int]:
    """Run one tile. Returns where ψ ends up, and the pattern in the table with its size."""
    work, dim = scratch.work, packed.permutations.shape[1]
    stride = _compiled_stride(dim)
    psi, tabulated, size = 0, -1, 1
    passes.fill(work, psi, 2 * dim, 0.0)
    store(work, psi, splat(work, 1.0))
    for step in range(len(packed.steps)):
        index, first, count = packed.steps[step, 0], packed.steps[step, 1], packed.steps[step, 2]
        kind, slot = packed.passes[index, 0], packed.passes[index, 1]
        a, b = packed.passes[index, 2], packed.passes[index, 3]
        if kind == MIX:
            reads_input = packed.patterns[b, 1] > packed.patterns[b, 0]
            if reads_input and b != tabulated:
                tabulated, size = b, _tabulate(packed, scratch, b)
            sources, used = packed.permutations[a], size if reads_input else 1
            moved = psi if a == NO_CNOTS else stride - psi
            for i in range(dim):
                phase = _phase(scratch, slot, 4 * stride, used, i)
                put(work, moved, i, times(get(work, psi, int(sources[i])), phase))
            psi = moved
            continue
        t, block = splat(work, scratch.sin[slot]), psi + 2 * first
        if kind == ROTATE_TWO:
            passes.rotate_two(work, block, count, a, b, t, splat(work, scratch.sin[slot + 1]))
        else:
            passes.rotate_one(work, block, count, a, t)
        if scratch.scales[index, 0] != 1.0:
            passes.rescale(work, block, count, splat(work, scratch.scales[index, 0]))
    return psi, tabulated, size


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
def _slope_derivatives(packed: Packed, scratch: Scratch, pattern: int, psi: int) -> None:
    work, dim = scratch.work, packed.permutations.shape[1]
    stride, n_features = _compiled_stride(dim), len(scratch.tile) - _FIRST_INPUT
    for i in range(dim):
        store(work, 5 * stride + i, over(get(work, psi + 2 * stride, i), get(work, psi, i))[1])
    for term in range(packed.patterns[pattern, 0], packed.patterns[pattern, 1]):
        by_angle = passes.signed_sum(work, 5 * stride, dim, packed.term_masks[term])
        for feature in range(n_features):
            slot = packed.first_slope + term * n_features + feature
            _add_total(scratch, slot, by_angle * load(scratch.tile, _FIRST_INPUT + feature))


@routine
def _backward(packed: Packed, scratch: Scratch, end: tuple[int, int, int]) -> None:
    """Undo every pass on ψ and λ from where `_forward` ended, adding up the derivatives."""
    work, dim = scratch.work, packed.permutations.shape[1]
    stride = _compiled_stride(dim)
    psi, tabulated, size = end
    for step in range(len(packed.steps) - 1, -1, -1):
        index, first, count = packed.steps[step, 0], packed.steps[step, 1], packed.steps[step, 2]
        kind, slot = packed.passes[index, 0], packed.passes[index, 1]
        a, b = packed.passes[index, 2], packed.passes[index, 3]
        adjoint = psi + 2 * stride
        if kind == MIX:
            reads_input = packed.patterns[b, 1] > packed.patterns[b, 0]
            if reads_input and b != tabulated:
                tabulated, size = b, _tabulate(packed, scratch, b)
            if packed.patterns[b, 2]:
                _slope_derivatives(packed, scratch, b, psi)
            sources, used = packed.permutations[a], size if reads_input else 1
            moved = psi if a == NO_CNOTS else stride - psi
            for i in range(dim):
                phase, source = _phase(scratch, slot, 4 * stride, used, i), int(sources[i])
                amplitude, dual = get(work, psi, i), get(work, adjoint, i)
                _add_total(scratch, slot + i, over(dual, amplitude)[1])
                put(work, moved, source, over(amplitude, phase))
                put(work, moved + 2 * stride, source, over(dual, phase))
            psi = moved
            continue
        block, dual_block = psi + 2 * first, adjoint + 2 * first
        if scratch.scales[index, 0] != 1.0:
            passes.rescale(work, block, count, splat(work, scratch.scales[index, 0]))
            passes.rescale(work, dual_block, count, splat(work, scratch.scales[index, 0]))
        t, unscale = splat(work, -scratch.sin[slot]), splat(work, scratch.scales[index, 1])
        if kind == ROTATE_TWO:
            t_high = splat(work, -scratch.sin[slot + 1])
            by_low, by_high = passes.undo_two(work, block, dual_block, count, a, b, t, t_high)
            _add_total(scratch, slot, by_low * unscale)
            _add_total(scratch, slot + 1, by_high * unscale)
        else:
            _add_total(
                scratch, slot, passes.undo_one(work, block, dual_block, count, a, t) * unscale
            )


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
    packed: Packed, scratch: Scratch, points: Floats, outputs: Floats, start: int, count: int
) -> tuple[int, int, int]:
    """Fill in one register of outputs, and return where `_forward` ended."""
    _input_angles(packed, scratch, points, start, count)
    end = _forward(packed, scratch)
    adjoint = end[0] + 2 * _compiled_stride(packed.permutations.shape[1])
    store(scratch.tile, _OUTPUT, _measure(packed, scratch.work, end[0], adjoint))
    for lane in range(count):
        outputs[start + lane] = scratch.tile[_OUTPUT, lane]
    return end


@routine
def _undo_tile(
    packed: Packed,
    scratch: Scratch,
    points: Floats,
    start: int,
    count: int,
    end: tuple[int, int, int],
) -> None:
    """Add to the totals the derivatives of the outputs, each times its lane of the weights."""
    tile, dim = scratch.tile, packed.permutations.shape[1]
    for lane in range(count):
        for feature in range(points.shape[1]):
            tile[_FIRST_INPUT + feature, lane] = points[start + lane, feature]
    weights = load(tile, _WEIGHT) * splat(tile, 2.0)  # df = 2 Re⟨λ|dψ⟩
    passes.rescale(scratch.work, end[0] + 2 * _compiled_stride(dim), dim, weights)
    _backward(packed, scratch, end)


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
        count = min(lanes, len(points) - start)
        end = _run_tile(packed, scratch, points, outputs, start, count)
        if len(gradient):
            store(tile, _WEIGHT, splat(tile, 0.0))
            for j in range(start, start + count):
                tile[_WEIGHT, j - start] = slope[j] * outputs[j] + offset[j]
            _undo_tile(packed, scratch, points, start, count, end)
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
        count = min(lanes, len(points) - start)
        end = _run_tile(packed, scratch, points, outputs, start, count)
        _undo_tile(packed, scratch, points, start, count, end)
        _collect_by_point(packed, scratch, columns, start, count)


@kernel
def final_states(
    packed: Packed, scratch: Scratch, parameter_sets: Floats, point: Floats, states: Floats
) -> None:
    """Fill each row of `states` with ψ at one point, real and imaginary parts alternating."""
    for index in range(len(states)):
        _prepare(packed, scratch, parameter_sets[index])
        _input_angles(packed, scratch, point, 0, 1)
        psi = _forward(packed, scratch)[0]
        for row in range(states.shape[1]):
            states[index, row] = scratch.work[np.uintp(psi + row), 0]
