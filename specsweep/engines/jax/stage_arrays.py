"""A lowered program as arrays with one row a stage, so that JAX can scan over them.

They are arguments of the compiled code, not constants: circuits whose arrays have the same shapes
share one compilation, and can share a batch.
"""

from typing import Any, NamedTuple

import numpy as np

from specsweep.circuits.angles import AngleTable
from specsweep.circuits.gates import Circuit, is_trainable, scaled
from specsweep.circuits.lowering import Stage, lower

_MOST_TABULATED = 8


class Tables(NamedTuple):
    # Slots are [stage, qubit] half angles, [stage, term] phases, [pattern, term, feature] slopes.
    slots: AngleTable
    masks: Any  # (stages, terms)
    input_masks: Any  # (patterns, terms)
    patterns: Any  # (stages,)
    sources: Any  # (stages, amplitudes)
    destinations: Any  # the inverse permutations
    readout_masks: Any  # (terms, 2): flip and sign
    readout_coefficients: Any  # (terms, 2): real and imaginary part


class Form(NamedTuple):
    """What the compiled code depends on beside the shapes of its arrays."""

    precision: str
    trains_scales: bool
    tabulates: bool  # input phases are worked out once, not in every epoch


def _padded(rows: list[list[int]]) -> Any:
    width = max(1, *map(len, rows))
    return np.array([row + [0] * (width - len(row)) for row in rows], np.int32)


def tabulate(circuit: Circuit, precision: str) -> tuple[Tables, Form]:
    program, features = lower(circuit.light_cone), circuit.n_features
    stages, n = program.stages or (Stage(),), program.n_qubits
    patterns = dict.fromkeys(stage.input_phases for stage in stages)
    numbers = {terms: number for number, terms in enumerate(patterns)}
    masks = _padded([[mask for mask, _ in stage.fixed_phases] for stage in stages])
    input_masks = _padded([[mask for mask, _ in terms] for terms in patterns])
    first_phase = len(stages) * n
    first_slope = first_phase + masks.size
    slots = []
    for s, stage in enumerate(stages):
        slots += [(s * n + qubit, scaled(angle, 0.5)) for qubit, angle in stage.rotations.items()]
        for t, (_, angle) in enumerate(stage.fixed_phases):
            slots.append((first_phase + s * masks.shape[1] + t, scaled(angle, -0.5)))
    for p, terms in enumerate(patterns):
        for t, (_, angle) in enumerate(terms):
            first = first_slope + (p * input_masks.shape[1] + t) * features
            slots += [(first + term.feature, (term,)) for term in scaled(angle, -0.5)]
    sources = np.array([program.sources(tuple(stage.cnots)) for stage in stages], np.int32)
    tables = Tables(
        slots=AngleTable.of(slots),
        masks=masks,
        input_masks=input_masks,
        patterns=np.array([numbers[stage.input_phases] for stage in stages], np.int32),
        sources=sources,
        destinations=np.argsort(sources).astype(np.int32),
        readout_masks=np.array([(term.flip, term.sign) for term in program.readout], np.int32),
        readout_coefficients=np.array(
            [(t.coefficient.real, t.coefficient.imag) for t in program.readout]
        ),
    )
    trained = any(is_trainable(angle) for terms in patterns for _, angle in terms)
    return tables, Form(precision, trained, not trained and len(patterns) <= _MOST_TABULATED)
