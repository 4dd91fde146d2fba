"""Lower any circuit, noisy or not, to two instructions on the 4ⁿ real numbers r_P = Tr(ρP).

A block is all that happens to one qubit between two couplings, as one 4×4 matrix. A mix is a run
of fixed gates and channels, as one sparse matrix: Clifford gates with Pauli noise only permute
and scale. Qubit q is the digit 4^q of an index, and qubits that finish early get the high digits,
so that tracing them out just shortens the state.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.channels import cleaned, transfer
from specsweep.circuits.gates import (
    Angle,
    Channel,
    Circuit,
    Clifford,
    Gate,
    Rotation,
    is_trainable,
    reads_input,
    without_controls,
)

# Each takes a Pauli to Z by a cyclic turn, and its transpose takes it back.
_TO_Z = {"X": np.eye(4)[[0, 2, 3, 1]], "Y": np.eye(4)[[0, 3, 1, 2]], "Z": np.eye(4)}
_THINNEST_BLOCK = 1.3  # entries a row. Damping has 1.25, and is cheaper inside a mix.
_THICKEST_MIX = 3


@dataclass
class Block:
    """fixed[k] · RZ(angles[k − 1]) · … · fixed[1] · RZ(angles[0]) · fixed[0]"""

    fixed: list[Floats] = field(default_factory=lambda: [np.eye(4)])
    angles: list[Angle] = field(default_factory=list)

    @property
    def is_trained(self) -> bool:
        return any(map(is_trainable, self.angles))

    @property
    def is_unital(self) -> bool:
        return not any(matrix[1:, 0].any() for matrix in self.fixed)


class Local(NamedTuple):
    """A fixed map of one or two qubits. Its matrix is in bytes, so that equal mixes are equal."""

    qubits: tuple[int, ...]
    matrix: bytes


@dataclass
class PauliStage:
    """Blocks on some qubits, and then a mix. Only the first `n_qubits` are still in play."""

    blocks: dict[int, Block] = field(default_factory=dict)
    mix: tuple[Local, ...] = ()
    thickness: float = 1  # about the entries in a row of the mix
    n_qubits: int = 0


class PauliProgram(NamedTuple):
    n_qubits: int
    stages: list[PauliStage]
    readout: dict[int, float]  # the weight of each index
    n_read: int  # the qubits that are in play to the end


def _thickness(matrix: Floats) -> float:
    return max(1, int(np.count_nonzero(matrix)) / len(matrix))


def _about_z(angle: float) -> Floats:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[1, 0, 0, 0], [0, cos, -sin, 0], [0, sin, cos, 0], [0, 0, 0, 1]])


class _PauliLowering:
    """Places each instruction in the earliest stage that its qubits allow."""

    def __init__(self, n_qubits: int) -> None:
        self.stages: list[PauliStage] = []
        self.open_blocks: dict[int, Block] = {}
        self.last_mix = [-1] * n_qubits
        self.last_stage = [0] * n_qubits

    def _stage(self, number: int) -> PauliStage:
        if number == len(self.stages):
            self.stages.append(PauliStage())
        return self.stages[number]

    def _mix(self, qubits: tuple[int, ...], matrix: Floats) -> None:
        number, thickness = max(self.last_stage[qubit] for qubit in qubits), _thickness(matrix)
        stage = self._stage(number)
        while thickness > 1 and stage.thickness > 1 and stage.thickness * thickness > _THICKEST_MIX:
            stage = self._stage(number := number + 1)
        stage.mix += (Local(qubits, matrix.tobytes()),)
        stage.thickness *= thickness
        for qubit in qubits:
            self.last_mix[qubit] = self.last_stage[qubit] = number

    def close(self, qubit: int) -> None:
        if (block := self.open_blocks.pop(qubit, None)) is None:
            return
        block.fixed = list(map(cleaned, block.fixed))
        if block.angles or _thickness(block.fixed[0]) >= _THINNEST_BLOCK:
            self.last_stage[qubit] = self.last_mix[qubit] + 1
            self._stage(self.last_stage[qubit]).blocks[qubit] = block
        else:
            self._mix((qubit,), block.fixed[0])

    def _apply(self, qubits: tuple[int, ...], matrix: Floats) -> None:
        if len(qubits) == 1:
            if qubits[0] not in self.open_blocks:
                self.open_blocks[qubits[0]] = Block()
            fixed = self.open_blocks[qubits[0]].fixed
            fixed[-1] = matrix @ fixed[-1]
        else:
            for qubit in qubits:
                self.close(qubit)
            self._mix(qubits, matrix)

    def _as_z(self, word: str, qubits: tuple[int, ...]) -> Iterator[int]:
        """Yields the qubit on which the word is a plain Z, and afterwards changes back."""
        *others, last = qubits
        cnot = transfer(Clifford("CNOT", (0, 1)))
        for letter, qubit in zip(word, qubits, strict=True):
            self._apply((qubit,), _TO_Z[letter])
        for other in others:
            self._apply((other, last), cnot)
        yield last
        for other in others:
            self._apply((other, last), cnot)
        for letter, qubit in zip(word, qubits, strict=True):
            self._apply((qubit,), _TO_Z[letter].T)

    def _rotate(self, gate: Rotation) -> None:
        for qubit in self._as_z(gate.word, gate.targets):
            if is_trainable(gate.angle) or reads_input(gate.angle):
                block = self.open_blocks.setdefault(qubit, Block())
                block.angles.append(gate.angle)
                block.fixed.append(np.eye(4))
            else:
                self._apply((qubit,), _about_z(sum(term.coefficient for term in gate.angle)))

    def add(self, gate: Gate) -> None:
        if isinstance(gate, Rotation):
            for part in without_controls(gate):
                self._rotate(part)
        elif len(gate.qubits) <= 2:
            self._apply(gate.qubits, transfer(gate))
        else:  # only a Pauli error is that wide
            assert isinstance(gate, Channel)
            for qubit in self._as_z(gate.name, gate.qubits):
                self._apply((qubit,), transfer(Channel("Z", (0,), gate.numbers)))


@lru_cache(maxsize=16)
def lower_to_paulis(circuit: Circuit) -> PauliProgram:
    lowering, qubits = _PauliLowering(circuit.n_qubits), range(circuit.n_qubits)
    for gate in circuit.gates:
        lowering.add(gate)
    for qubit in qubits:
        lowering.close(qubit)
    read = {qubit for term in circuit.observable for qubit in term.qubits}
    ends = [math.inf if qubit in read else lowering.last_stage[qubit] for qubit in qubits]
    digit = {qubit: at for at, qubit in enumerate(sorted(qubits, key=lambda q: -ends[q]))}
    for number, stage in enumerate(lowering.stages):
        stage.n_qubits = sum(end >= number for end in ends)
        stage.blocks = {digit[qubit]: block for qubit, block in stage.blocks.items()}
        stage.mix = tuple(Local(tuple(digit[q] for q in own), m) for own, m in stage.mix)
    readout: dict[int, float] = {}
    for weight, word, own in circuit.observable:
        index = sum("IXYZ".index(p) * 4 ** digit[q] for p, q in zip(word, own, strict=True))
        readout[index] = readout.get(index, 0) + weight
    return PauliProgram(circuit.n_qubits, lowering.stages, readout, len(read))


def initial_indices(n_qubits: int) -> Any:
    """Those at which |0…0⟩ is 1: the words of I and Z."""
    bits = np.arange(2**n_qubits)[:, None] >> np.arange(n_qubits) & 1
    return 3 * bits @ 4 ** np.arange(n_qubits)


def mix_matrix(mix: tuple[Local, ...], n_qubits: int) -> Any:
    """As a SciPy sparse matrix."""
    from scipy import sparse  # slow to import

    index = np.arange(4**n_qubits)
    product = sparse.eye_array(len(index), format="csr")
    for qubits, matrix in mix:
        shape, steps = (4,) * len(qubits), 4 ** np.array(qubits)
        own = np.ravel_multi_index(tuple(index // step % 4 for step in steps), shape)
        offsets = steps @ np.indices(shape).reshape(len(qubits), -1)
        rows = sparse.csr_array(np.frombuffer(matrix).reshape(len(offsets), -1))[own]
        columns = np.repeat(index - offsets[own], np.diff(rows.indptr)) + offsets[rows.indices]
        product = sparse.csr_array((rows.data, columns, rows.indptr), product.shape) @ product
    return product
