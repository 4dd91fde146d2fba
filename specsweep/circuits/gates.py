"""The one description of a circuit: f(θ, x) = ⟨0| U(θ, x)† O U(θ, x) |0⟩.

U is a list of Clifford gates and (controlled) Pauli rotations, and O a weighted sum of Pauli
words. Channels may stand between the gates, and f is then Tr(ρO). Gates follow PennyLane's
conventions, and qubit 0 is the most significant bit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from specsweep.arrays import Floats
from specsweep.circuits.formulas import Formula, with_values

ABSENT = -1
"""The index of a factor that a monomial lacks. It picks the 1 appended to θ or to x."""


class Monomial(NamedTuple):
    """coefficient · θ[parameter] · x[feature], where the circuit's formulas follow its features."""

    coefficient: float
    parameter: int = ABSENT
    feature: int = ABSENT


type Angle = tuple[Monomial, ...]
"""A sum of monomials: a + b·θ + c·x + θᵀDx. Adding the tuples adds the angles."""


def constant(value: float) -> Angle:
    return (Monomial(value),)


def scaled(angle: Angle, factor: float) -> Angle:
    return tuple(Monomial(c * factor, parameter, feature) for c, parameter, feature in angle)


def reads_input(angle: Angle) -> bool:
    return any(term.feature != ABSENT for term in angle)


def is_trainable(angle: Angle) -> bool:
    return any(term.parameter != ABSENT for term in angle)


class Clifford(NamedTuple):
    """Hadamard, S, SX, PauliX, PauliY, PauliZ, CNOT, CY, CZ or SWAP."""

    name: str
    qubits: tuple[int, ...]


class Rotation(NamedTuple):
    """exp(−i · angle · P / 2) where every control is 1. P has one letter of `word` a target."""

    word: str
    targets: tuple[int, ...]
    angle: Angle
    controls: tuple[int, ...] = ()

    @property
    def qubits(self) -> tuple[int, ...]:
        return self.controls + self.targets


class Channel(NamedTuple):
    """Noise. Its `name` is one of those in channels.py, or the Pauli word of an error.

    `numbers` holds its rate, or else the real and imaginary parts of its Kraus operators.
    """

    name: str
    qubits: tuple[int, ...]
    numbers: tuple[float, ...]


type Gate = Clifford | Rotation | Channel


def without_controls(gate: Rotation) -> Iterator[Rotation]:
    """The same gate as plain rotations. Each control contributes the projector (1 − Z) / 2."""
    for size in range(len(gate.controls) + 1):
        angle = scaled(gate.angle, (-1) ** size / 2 ** len(gate.controls))
        for subset in combinations(gate.controls, size):
            yield Rotation("Z" * size + gate.word, subset + gate.targets, angle)


class PauliTerm(NamedTuple):
    """weight · P, one summand of the observable."""

    weight: float
    word: str
    qubits: tuple[int, ...]


@dataclass(frozen=True)
class Circuit:
    n_qubits: int
    n_parameters: int
    gates: tuple[Gate, ...]
    observable: tuple[PauliTerm, ...]
    n_features: int = 1
    formulas: tuple[Formula, ...] = ()

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Circuits are cache keys, and hashing their gates each time would show."""
        return hash((self.gates, self.observable))

    @cached_property
    def rotations(self) -> tuple[Rotation, ...]:
        return tuple(gate for gate in self.gates if isinstance(gate, Rotation))

    @cached_property
    def n_channels(self) -> int:
        return sum(isinstance(gate, Channel) for gate in self.gates)

    @property
    def without_channels(self) -> Circuit:
        """For a circuit whose observable feels none of them."""
        assert not self.light_cone.n_channels
        return replace(self, gates=tuple(g for g in self.gates if not isinstance(g, Channel)))

    @cached_property
    def linear(self) -> Circuit:
        """What an engine gets: the same gates, with each formula as one more feature."""
        if not self.formulas:
            return self
        return replace(self, n_features=self.n_features + len(self.formulas), formulas=())

    def inputs(self, x: Floats) -> Floats:
        """The features of `linear` at some points."""
        return with_values(self.formulas, x) if self.formulas else x

    @property
    def output_bound(self) -> float:
        """|f| never exceeds this."""
        return sum(abs(term.weight) for term in self.observable)

    @cached_property
    def light_cone(self) -> Circuit:
        """The same function, from only the gates and qubits that the observable can feel."""
        felt = {qubit for term in self.observable for qubit in term.qubits}
        kept: list[Gate] = []
        for gate in reversed(self.gates):
            if not felt.isdisjoint(gate.qubits):
                felt.update(gate.qubits)
                kept.append(gate)
        position = {qubit: index for index, qubit in enumerate(sorted(felt))}

        def moved(qubits: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(position[qubit] for qubit in qubits)

        gates = tuple(
            Rotation(gate.word, moved(gate.targets), gate.angle, moved(gate.controls))
            if isinstance(gate, Rotation)
            else gate._replace(qubits=moved(gate.qubits))
            for gate in reversed(kept)
        )
        observable = tuple(term._replace(qubits=moved(term.qubits)) for term in self.observable)
        return replace(self, n_qubits=max(len(felt), 1), gates=gates, observable=observable)
