"""Pack a lowered program into the flat arrays that the kernel reads.

Everything that depends on θ lives in one array of slots, each an affine function of θ:

    [half angles of rotations | one phase a basis state, for each mix | slopes of input phases]

A mix is the part of a stage after its rotations. Its input phases exp(i Σ slope · x · Z^mask)
form a pattern, and mixes with the same pattern share one table of it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from specsweep.arrays import Complexes, Floats, Integers
from specsweep.circuits.angles import AngleTable
from specsweep.circuits.gates import ABSENT, Angle, is_trainable, scaled
from specsweep.circuits.lowering import Program, Stage

ROTATE_ONE, ROTATE_TWO, MIX = range(3)
NO_CNOTS = 0


class Packed(NamedTuple):
    # Rows of (ROTATE_ONE, slot, bit, 0), (ROTATE_TWO, slot, low bit, high bit)
    # or (MIX, slot, permutation, pattern).
    passes: Integers
    permutations: NDArray[np.uint32]
    patterns: Integers  # rows of (first term, last term, whether its slopes are trained)
    term_masks: Integers  # term t has its slope for feature f in slope slot t · features + f
    links: Integers  # rows of (slot, parameter): the slot gains coefficient · θ[parameter]
    coefficients: Floats
    readout_masks: Integers  # rows of (flip, sign)
    readout_coefficients: Complexes
    first_phase: int
    first_slope: int


def _input_terms(stage: Stage) -> tuple[tuple[int, Angle], ...]:
    terms = (
        (mask, tuple(term for term in angle if term.feature != ABSENT))
        for mask, angle in sorted(stage.phases.items())
    )
    return tuple((mask, angle) for mask, angle in terms if angle)


def pack(program: Program, n_features: int) -> Packed:
    passes: list[tuple[int, int, int, int]] = []
    slots: list[tuple[int, Angle]] = []
    permutations: dict[tuple[tuple[int, int], ...], int] = {(): NO_CNOTS}
    patterns: dict[tuple[tuple[int, Angle], ...], int] = {}
    rotation = 0
    first_phase = phase = sum(len(stage.rotations) for stage in program.stages)
    for stage in program.stages:
        qubits = sorted(stage.rotations)
        for start in range(0, len(qubits), 2):
            low, *high = (1 << qubit for qubit in qubits[start : start + 2])
            passes.append((ROTATE_TWO if high else ROTATE_ONE, rotation + start, low, sum(high)))
        slots += [(rotation + i, scaled(stage.rotations[q], 0.5)) for i, q in enumerate(qubits)]
        rotation += len(qubits)
        if stage.cnots or stage.phases:
            permutation = permutations.setdefault(tuple(stage.cnots), len(permutations))
            pattern = patterns.setdefault(_input_terms(stage), len(patterns))
            passes.append((MIX, phase, permutation, pattern))
            for mask, angle in stage.phases.items():
                fixed = tuple(term for term in angle if term.feature == ABSENT)
                slots.append((phase + mask, scaled(fixed, -0.5)))
            phase += 1 << program.n_qubits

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
