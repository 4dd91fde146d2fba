"""Pack a lowered program into the flat arrays that the kernel reads.

Everything that depends on θ lives in one array of slots, each an affine function of θ:

    [half angles of rotations | one phase a basis state, for each mix | slopes of input phases]

A mix is the part of a stage after its rotations. Its input phases exp(i Σ slope · x · Z^mask)
form a pattern, and mixes with the same pattern share one table of it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from specsweep.arrays import Complexes, Floats, Integers
from specsweep.circuits.angles import AngleTable
from specsweep.circuits.gates import Angle, is_trainable, scaled
from specsweep.circuits.lowering import Phases, Program

MIX = 0
"""A mix is the pass that has no `ROTATIONS`. Any other has one to three."""
APPLY, DERIVE = range(2)
NO_CNOTS, NO_TABLE = 0, -1
_CACHED_AMPLITUDES = 128  # ψ and λ of this length stay in the first-level cache

type _Step = tuple[int, int, int, int]


# The columns of `passes` for rotations, of `passes` for a mix, and of `patterns`.
ROTATIONS, SLOT, LOW, MIDDLE, HIGH = range(5)  # the last three are qubits, by their steps
PERMUTATION, PATTERN, TRAINS_PHASES = range(2, 5)
FIRST_TERM, LAST_TERM, TRAINS_SLOPES, TABLE = range(4)


class Packed(NamedTuple):
    passes: Integers
    forwards: Integers  # rows of (APPLY or DERIVE, pass, first row, rows), in the order of work
    backwards: Integers
    permutations: NDArray[np.uint32]
    patterns: Integers
    term_masks: Integers
    term_slopes: Integers  # term t has the slopes from entry t up to entry t + 1
    slope_features: Integers
    links: Integers  # rows of (slot, parameter): the slot gains coefficient · θ[parameter]
    coefficients: Floats
    readout_masks: Integers  # rows of (flip, sign)
    readout_coefficients: Complexes
    first_phase: int
    first_slope: int


def _blocked(action: int, reaches: dict[int, int], first: int, rows: int) -> Iterator[_Step]:
    """Steps for passes that each work within runs of `reaches[pass]` rows.

    A part of the state goes through all the passes that fit in it before the next part does,
    and so on down, so that each level of cache is used whatever its size.
    """
    inner = {index: reach for index, reach in reaches.items() if reach < rows}
    if inner and rows > 2 * _CACHED_AMPLITUDES:
        part = max(*inner.values(), 2 * _CACHED_AMPLITUDES)
        for start in range(first, first + rows, part):
            yield from _blocked(action, inner, start, part)
        reaches = {index: reach for index, reach in reaches.items() if index not in inner}
    yield from ((action, index, first, rows) for index in reaches)


def _in_groups(qubits: list[int]) -> list[list[int]]:
    """Three qubits a pass fill the registers. A lone one wastes a pass, so four are two pairs.

    The full groups are those of the highest qubits, whose passes leave the cache.
    """
    if not qubits:
        return []
    from_the_top = np.array_split(qubits[::-1], -(-len(qubits) // 3))
    return [group[::-1].tolist() for group in from_the_top[::-1]]


def pack(program: Program) -> Packed:
    passes: list[tuple[int, ...]] = []
    forwards: list[_Step] = []
    backwards: list[list[_Step]] = []
    slots: list[tuple[int, Angle]] = []
    permutations: dict[tuple[tuple[int, int], ...], int] = {(): NO_CNOTS}
    patterns: dict[Phases, int] = {}
    rotation, dim = 0, 1 << program.n_qubits
    first_phase = phase = sum(len(stage.rotations) for stage in program.stages)
    for stage in program.stages:
        reaches, trained = {}, {}
        for qubits in _in_groups(sorted(stage.rotations)):
            angles, steps = [stage.rotations[q] for q in qubits], [2 << q for q in qubits]
            reaches[len(passes)] = 2 * steps[-1]
            if any(map(is_trainable, angles)):
                trained[len(passes)] = 2 * steps[-1]
            passes.append((len(qubits), rotation, *steps, *[0] * (3 - len(steps))))
            slots += [(rotation + i, scaled(angle, 0.5)) for i, angle in enumerate(angles)]
            rotation += len(qubits)
        # The rotations commute, so all their derivatives are taken before any is undone.
        back = list(_blocked(DERIVE, trained, 0, 2 * dim))
        if forwards:
            turns = list(_blocked(APPLY, reaches, 0, 2 * dim))
            forwards += turns
            back += turns[::-1]
        else:  # from |0…0⟩, all amplitudes beyond a pass's reach are still zero
            forwards += [(APPLY, index, 0, reach) for index, reach in reaches.items()]
        if stage.cnots or stage.phases:
            permutation = permutations.setdefault(tuple(stage.cnots), len(permutations))
            pattern = patterns.setdefault(stage.input_phases, len(patterns))
            forwards.append((APPLY, len(passes), 0, 2 * dim))
            back.insert(0, forwards[-1])
            is_trained = any(is_trainable(angle) for _, angle in stage.fixed_phases)
            passes.append((MIX, phase, permutation, pattern, is_trained))
            slots += [(phase + mask, scaled(angle, -0.5)) for mask, angle in stage.fixed_phases]
            phase += dim
        backwards.append(back)

    masks: list[int] = []
    features: list[int] = []
    ranges, term_slopes, row = [], [0], 0
    for terms in patterns:
        is_trained = any(is_trainable(angle) for _, angle in terms)
        ranges.append((len(masks), len(masks) + len(terms), is_trained, row if terms else NO_TABLE))
        if terms:
            row += 2 * dim
        for mask, angle in terms:
            for term in scaled(angle, -0.5):
                slots.append((phase + len(features), (term,)))
                features.append(term.feature)
            masks.append(mask)
            term_slopes.append(len(features))

    table = AngleTable.of(slots)
    return Packed(
        passes=np.array(passes, int).reshape(-1, 5),
        forwards=np.array(forwards, int).reshape(-1, 4),
        backwards=np.array([step for back in backwards[::-1] for step in back], int).reshape(-1, 4),
        permutations=np.array([program.sources(cnots) for cnots in permutations], np.uint32),
        patterns=np.array(ranges, int).reshape(-1, 4),
        term_masks=np.array(masks, int),
        term_slopes=np.array(term_slopes, int),
        slope_features=np.array(features, int),
        links=np.column_stack([table.row, table.parameter]),
        coefficients=table.coefficient,
        readout_masks=np.array([(term.flip, term.sign) for term in program.readout], int),
        readout_coefficients=np.array([term.coefficient for term in program.readout], complex),
        first_phase=first_phase,
        first_slope=phase,
    )
