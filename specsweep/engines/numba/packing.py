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

ROTATE_ONE, ROTATE_TWO, MIX = range(3)
NO_CNOTS = 0
_CACHED_AMPLITUDES = 128  # ψ and λ of this length stay in the first-level cache


class Packed(NamedTuple):
    # Rows of (ROTATE_ONE, slot, bit, 0), (ROTATE_TWO, slot, low bit, high bit)
    # or (MIX, slot, permutation, pattern).
    passes: Integers
    steps: Integers  # rows of (pass, first amplitude, count), in the order of work
    permutations: NDArray[np.uint32]
    patterns: Integers  # rows of (first term, last term, whether its slopes are trained)
    term_masks: Integers  # term t has its slope for feature f in slope slot t · features + f
    links: Integers  # rows of (slot, parameter): the slot gains coefficient · θ[parameter]
    coefficients: Floats
    readout_masks: Integers  # rows of (flip, sign)
    readout_coefficients: Complexes
    first_phase: int
    first_slope: int


def _blocked(reaches: dict[int, int], first: int, count: int) -> Iterator[tuple[int, int, int]]:
    """Steps for passes that each work within runs of `reaches[pass]` amplitudes.

    A quarter of the state goes through all the passes that fit in it before the next quarter
    does, and so on down, so that each level of cache is used whatever its size.
    """
    quarter = count // 4 if count > _CACHED_AMPLITUDES else 0
    if inner := {index: reach for index, reach in reaches.items() if reach <= quarter}:
        for start in range(first, first + count, quarter):
            yield from _blocked(inner, start, quarter)
    yield from ((index, first, count) for index in reaches if index not in inner)


def pack(program: Program, n_features: int) -> Packed:
    passes: list[tuple[int, int, int, int]] = []
    steps: list[tuple[int, int, int]] = []
    slots: list[tuple[int, Angle]] = []
    permutations: dict[tuple[tuple[int, int], ...], int] = {(): NO_CNOTS}
    patterns: dict[Phases, int] = {}
    rotation, dim = 0, 1 << program.n_qubits
    first_phase = phase = sum(len(stage.rotations) for stage in program.stages)
    for stage in program.stages:
        qubits, reaches = sorted(stage.rotations), {}
        for start in range(0, len(qubits), 2):
            low, *high = (1 << qubit for qubit in qubits[start : start + 2])
            reaches[len(passes)] = 2 * max([low, *high])
            passes.append((ROTATE_TWO if high else ROTATE_ONE, rotation + start, low, sum(high)))
        if steps:
            steps += _blocked(reaches, 0, dim)
        else:  # from |0…0⟩, all amplitudes beyond a pass's reach are still zero
            steps += [(index, 0, reach) for index, reach in reaches.items()]
        slots += [(rotation + i, scaled(stage.rotations[q], 0.5)) for i, q in enumerate(qubits)]
        rotation += len(qubits)
        if stage.cnots or stage.phases:
            permutation = permutations.setdefault(tuple(stage.cnots), len(permutations))
            steps.append((len(passes), 0, dim))
            passes.append(
                (MIX, phase, permutation, patterns.setdefault(stage.input_phases, len(patterns)))
            )
            slots += [(phase + mask, scaled(angle, -0.5)) for mask, angle in stage.fixed_phases]
            phase += dim

    masks: list[int] = []
    ranges = []
    for terms in patterns:
        trained = any(is_trainable(angle) for _, angle in terms)
        ranges.append((len(masks), len(masks) + len(terms), trained))
        for mask, angle in terms:
            first = phase + len(masks) * n_features
            slots += [(first + term.feature, (term,)) for term in scaled(angle, -0.5)]
            masks.append(mask)

    table = AngleTable.of(slots)
    return Packed(
        passes=np.array(passes, int).reshape(-1, 4),
        steps=np.array(steps, int).reshape(-1, 3),
        permutations=np.array([program.sources(cnots) for cnots in permutations], np.uint32),
        patterns=np.array(ranges, int).reshape(-1, 3),
        term_masks=np.array(masks, int),
        links=np.column_stack([table.row, table.parameter]),
        coefficients=table.coefficient,
        readout_masks=np.array([(term.flip, term.sign) for term in program.readout], int),
        readout_coefficients=np.array([term.coefficient for term in program.readout], complex),
        first_phase=first_phase,
        first_slope=phase,
    )
