"""Lower a noiseless circuit to three instructions: real rotations, permutations and phases.

Each qubit carries a frame: a one-qubit Clifford gate that is owed to it but never applied.
One-qubit Clifford gates only change the frame. Before any other gate, the frame is turned until
the gate looks like RY, a CNOT or a product of Zs. The observable absorbs the last frames.
"""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from specsweep.arrays import Integers
from specsweep.circuits.gates import (
    ABSENT,
    Angle,
    Circuit,
    Clifford,
    PauliTerm,
    Rotation,
    constant,
    reads_input,
    scaled,
)

type Phases = tuple[tuple[int, Angle], ...]
type PauliMap = dict[str, tuple[int, str]]


def _images(*images: str) -> PauliMap:
    """The map that sends X, Y and Z to the given signed Paulis."""
    return {p: (int(image[0] + "1"), image[1]) for p, image in zip("XYZ", images, strict=True)}


_PULLED_BACK = {  # P → G† P G
    "Hadamard": _images("+Z", "-Y", "+X"),
    "S": _images("-Y", "+X", "+Z"),
    "SX": _images("+X", "-Z", "+Y"),
    "PauliX": _images("+X", "-Y", "-Z"),
    "PauliY": _images("-X", "+Y", "-Z"),
    "PauliZ": _images("-X", "-Y", "+Z"),
}
# P → R P R†, for R = RY(±π/2) and R = RZ(π/2)
_QUARTER_TURN_Y = {1: _images("-Z", "+Y", "+X"), -1: _images("+Z", "+Y", "-X")}
_QUARTER_TURN_Z = _images("+Y", "-X", "+Z")


def _compose(first: PauliMap, then: PauliMap) -> PauliMap:
    return {p: (sign * then[image][0], then[image][1]) for p, (sign, image) in first.items()}


@dataclass
class Stage:
    """RY on some qubits, then CNOTs, then exp(−i Σ angle · Z^mask / 2)."""

    rotations: dict[int, Angle] = field(default_factory=dict)
    cnots: list[tuple[int, int]] = field(default_factory=list)
    phases: dict[int, Angle] = field(default_factory=dict)

    def _part(self, *, with_input: bool) -> Phases:
        parts = (
            (mask, tuple(term for term in angle if (term.feature != ABSENT) == with_input))
            for mask, angle in sorted(self.phases.items())
        )
        return tuple((mask, angle) for mask, angle in parts if angle)

    @property
    def input_phases(self) -> Phases:
        return self._part(with_input=True)

    @property
    def fixed_phases(self) -> Phases:
        """The part that is the same at every point."""
        return self._part(with_input=False)


class Readout(NamedTuple):
    """coefficient · X^flip · Z^sign, one summand of the lowered observable."""

    coefficient: complex
    flip: int
    sign: int


@dataclass(frozen=True)
class Program:
    """Stages applied to |0…0⟩. Qubit q is the bit 2^q of a basis state's index and of a mask."""

    n_qubits: int
    stages: tuple[Stage, ...]
    readout: tuple[Readout, ...]

    def sources(self, cnots: tuple[tuple[int, int], ...]) -> Integers:
        """The permutation that the CNOTs make: new[i] = old[sources[i]]."""
        index = np.arange(1 << self.n_qubits)
        for control, target in reversed(cnots):
            index ^= (index >> control & 1) << target
        return index


class _Lowering:
    """Places each instruction in the earliest stage that its qubits allow."""

    def __init__(self, n_qubits: int) -> None:
        self.frames = [_images("+X", "+Y", "+Z")] * n_qubits
        # A qubit's last instruction: 2s is the rotations of stage s, 2s + 1 the rest of it.
        self.clocks = [0] * n_qubits
        self.stages: list[Stage] = []

    def _stage(self, qubits: tuple[int, ...], parity: int) -> Stage:
        clock = max(self.clocks[qubit] for qubit in qubits)
        clock += (clock + parity) % 2
        for qubit in qubits:
            self.clocks[qubit] = clock
        if clock // 2 == len(self.stages):
            self.stages.append(Stage())
        return self.stages[clock // 2]

    def _rotate(self, qubit: int, angle: Angle) -> None:
        rotations = self._stage((qubit,), 0).rotations
        rotations[qubit] = rotations.get(qubit, ()) + angle

    def _phase(self, qubits: tuple[int, ...], angle: Angle) -> None:
        phases, mask = self._stage(qubits, 1).phases, sum(1 << qubit for qubit in qubits)
        phases[mask] = phases.get(mask, ()) + angle

    def _cnot(self, control: int, target: int) -> None:
        stage = self._stage((control, target), 1)
        stage.cnots.append((control, target))
        # The stage's phases move behind this CNOT, where Z on the target reads both qubits.
        stage.phases = {m ^ (m >> target & 1) << control: a for m, a in stage.phases.items()}

    def _axis(self, qubit: int, pauli: str) -> str:
        return self.frames[qubit][pauli][1]

    def _turn_about_z(self, qubit: int) -> None:
        self._phase((qubit,), constant(math.pi / 2))
        self.frames[qubit] = _compose(self.frames[qubit], _QUARTER_TURN_Z)

    def _make_diagonal(self, qubit: int, pauli: str) -> int:
        """Turn the frame until the Pauli is ±Z, and return the sign."""
        if self._axis(qubit, pauli) == "Y":
            self._turn_about_z(qubit)
        if self._axis(qubit, pauli) == "X":
            # Arriving at +Z keeps signs from spreading through the CNOTs, so that equal layers
            # lower to equal stages and can share their tables.
            way = -self.frames[qubit][pauli][0]
            self._rotate(qubit, constant(way * math.pi / 2))
            self.frames[qubit] = _compose(self.frames[qubit], _QUARTER_TURN_Y[way])
        return self.frames[qubit][pauli][0]

    def _owe(self, qubit: int, name: str) -> None:
        self.frames[qubit] = _compose(_PULLED_BACK[name], self.frames[qubit])

    def add_rotation(self, gate: Rotation) -> None:
        if len(gate.qubits) == len(gate.targets) == 1 and not reads_input(gate.angle):
            (qubit,) = gate.targets
            # Straight after a rotation, the turn from X to Z merges into it and costs nothing.
            if self._axis(qubit, gate.word) == "X" and self.clocks[qubit] % 2:
                self._turn_about_z(qubit)
            sign, axis = self.frames[qubit][gate.word]
            if axis == "Y":
                self._rotate(qubit, scaled(gate.angle, sign))
                return
        factor = math.prod(map(self._make_diagonal, gate.targets, gate.word, strict=True))
        signs = {control: self._make_diagonal(control, "Z") for control in gate.controls}
        # Each control contributes the projector (1 − Z) / 2.
        for size in range(len(signs) + 1):
            for subset in combinations(signs, size):
                weight = factor * math.prod(-signs[c] for c in subset) / 2 ** len(signs)
                if subset + gate.targets:
                    self._phase(subset + gate.targets, scaled(gate.angle, weight))

    def add_clifford(self, gate: Clifford) -> None:
        if gate.name == "SWAP":
            for pair in (gate.qubits, gate.qubits[::-1], gate.qubits):
                self._controlled_pauli(*pair, pauli="X")
        elif len(gate.qubits) == 2:
            pauli = {"CNOT": "X", "CY": "Y", "CZ": "Z"}[gate.name]
            self._controlled_pauli(*gate.qubits, pauli=pauli)
        else:
            self._owe(gate.qubits[0], gate.name)

    def _controlled_pauli(self, control: int, target: int, *, pauli: str) -> None:
        for qubit, letter in ((control, "Z"), (target, pauli)):
            if self._axis(qubit, letter) == "Y":
                self._turn_about_z(qubit)
        if self._axis(control, "Z") == self._axis(target, pauli) == "X":
            # Turning the qubit that has waited longer adds no depth.
            ends = ((target, pauli), (control, "Z"))
            self._make_diagonal(*min(ends, key=lambda end: self.clocks[end[0]]))
        control_sign, control_axis = self.frames[control]["Z"]
        target_sign, target_axis = self.frames[target][pauli]
        if control_axis == target_axis:
            self._phase((control, target), constant(-math.pi / 2))
            self._phase((control,), constant(math.pi / 2))
            self._phase((target,), constant(math.pi / 2))
        elif control_axis == "Z":
            self._cnot(control, target)
        else:
            self._cnot(target, control)
        # A minus sign at one end leaves the other end's Pauli to be applied.
        if control_sign < 0:
            self._owe(target, f"Pauli{pauli}")
        if target_sign < 0:
            self._owe(control, "PauliZ")

    def read(self, term: PauliTerm) -> Readout:
        coefficient, flip, sign = complex(term.weight), 0, 0
        for qubit, pauli in zip(term.qubits, term.word, strict=True):
            factor, axis = self.frames[qubit][pauli]
            coefficient *= factor * (1j if axis == "Y" else 1)  # Y = iXZ
            if axis in "XY":
                flip |= 1 << qubit
            if axis in "YZ":
                sign |= 1 << qubit
        return Readout(coefficient, flip, sign)


@lru_cache(maxsize=16)
def lower(circuit: Circuit) -> Program:
    """The circuit's function as a program, whose state is the circuit's up to one-qubit gates."""
    lowering = _Lowering(circuit.n_qubits)
    for gate in circuit.gates:
        if isinstance(gate, Rotation):
            lowering.add_rotation(gate)
        else:
            assert isinstance(gate, Clifford), "noise needs the Pauli basis"
            lowering.add_clifford(gate)
    readout = tuple(lowering.read(term) for term in circuit.observable)
    return Program(circuit.n_qubits, tuple(lowering.stages), readout)
