"""The settings of noise, and the channels that they put into a circuit."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from specsweep import values
from specsweep.circuits import channels
from specsweep.circuits.gates import (
    Channel,
    Circuit,
    Gate,
    PauliTerm,
    Rotation,
    is_trainable,
    reads_input,
)
from specsweep.errors import InputError, Problem
from specsweep.parts import Part, Setting

_ON_ONE_QUBIT = {
    "depolarizing": channels.DEPOLARIZING,
    "bit_flip": "X",
    "phase_flip": "Z",
    "amplitude_damping": channels.AMPLITUDE_DAMPING,
    "phase_damping": channels.PHASE_DAMPING,
}
_FOLLOWED: dict[str, Callable[[Gate], bool]] = {
    "all": lambda gate: True,
    "encoding": lambda gate: isinstance(gate, Rotation) and reads_input(gate.angle),
    "trainable": lambda gate: isinstance(gate, Rotation) and is_trainable(gate.angle),
    "entanglers": lambda gate: len(gate.qubits) > 1,
    "end": lambda gate: False,
}
_LONGEST_UNEVENLY_READ = 10  # such a word becomes a sum of 2^letters words


def probability(value: Any) -> float:
    if not 0 <= values.number(value) <= 1:
        raise values.needs("a rate from 0 to 1", value)
    return values.number(value)


def _readout_error(value: Any) -> float | tuple[float, float]:
    if not values.is_list(value):
        return probability(value)
    if len(value) != 2:
        raise values.needs("a rate, or [P(read 1 given 0), P(read 0 given 1)]", value)
    up, down = map(probability, value)
    return up if up == down else (up, down)


def _refusal(key: str, message: str) -> InputError:
    return InputError(Problem(message, key, related=("circuit",)))


def _jitter(gate: Rotation, spread: float) -> Channel:
    """The mean over a normal error in the angle, which dephases the generator's eigenspaces."""
    if not gate.controls:
        return Channel(gate.word, gate.targets, (-math.expm1(-(spread**2) / 2) / 2,))
    if len(gate.qubits) > 2:
        message = "cannot be simulated for a controlled rotation on over two qubits, or a Toffoli"
        raise _refusal("angle_jitter", message)
    turned = (channels.PAULIS["I"] + sign * channels.PAULIS[gate.word] for sign in (1, -1))
    spaces = [np.diag([1, 1, 0, 0]), *(np.kron(np.diag([0, 0.5]), each) for each in turned)]
    eigenvalues = np.array([0, 0.5, -0.5])
    coherences = np.exp(-((spread * (eigenvalues - eigenvalues[:, None])) ** 2) / 2)
    weights, mixtures = np.linalg.eigh(coherences)
    operators = np.einsum("k,sk,sij->kij", np.sqrt(weights.clip(0)), mixtures, spaces)
    return channels.from_kraus(operators, gate.qubits)


class WithNoise(Part):
    depolarizing_2q: Annotated[
        float,
        Setting(
            probability,
            "After each two-qubit gate, each of the 15 other Pauli words has this rate over 15.",
        ),
    ] = 0.0
    depolarizing: Annotated[
        float, Setting(probability, "The probability of an error, shared equally among X, Y and Z.")
    ] = 0.0
    bit_flip: Annotated[float, Setting(probability, "The probability of an X error.")] = 0.0
    phase_flip: Annotated[float, Setting(probability, "The probability of a Z error.")] = 0.0
    amplitude_damping: Annotated[
        float, Setting(probability, "The rate γ at which state 1 decays to state 0.")
    ] = 0.0
    phase_damping: Annotated[
        float,
        Setting(probability, "The rate γ of dephasing, which multiplies coherences by √(1 − γ)."),
    ] = 0.0
    noise_on: Annotated[
        str,
        Setting(
            values.name(_FOLLOWED),
            "Which gates the five channels above follow, in that order and on each of the "
            "gate's qubits: `all`, "
            "`encoding`, `trainable`, `entanglers`, or `end` for once on every qubit.",
        ),
    ] = "all"
    angle_jitter: Annotated[
        float,
        Setting(
            values.non_negative,
            "The standard deviation of an error in each rotation's angle, new in every shot.",
        ),
    ] = 0.0
    readout_error: Annotated[
        Any,
        Setting(
            _readout_error,
            "The rate at which a qubit is misread, or [P(read 1 given 0), P(read 0 given 1)].",
        ),
    ] = 0.0

    def idle(self) -> Iterator[str]:
        if not any(getattr(self, key) for key in _ON_ONE_QUBIT):
            yield "noise_on"

    @property
    def rates(self) -> dict[str, Any]:
        """Those that are not zero."""
        stated = {key: getattr(self, key) for key in WithNoise.settings if key != "noise_on"}
        return {key: rate for key, rate in stated.items() if rate}

    def _on_each(self, qubits: tuple[int, ...]) -> Iterator[Channel]:
        for qubit, (key, name) in itertools.product(qubits, _ON_ONE_QUBIT.items()):
            if rate := getattr(self, key):
                yield Channel(name, (qubit,), (rate,))

    def _after(self, gate: Gate) -> Iterator[Channel]:
        if self.angle_jitter and isinstance(gate, Rotation):
            yield _jitter(gate, self.angle_jitter)
        if self.depolarizing_2q and len(gate.qubits) > 2:
            message = f"has no meaning for a gate on {len(gate.qubits)} qubits; write that one "
            raise _refusal("depolarizing_2q", f"{message}with two-qubit gates, or use depolarizing")
        if self.depolarizing_2q and len(gate.qubits) == 2:
            yield Channel(channels.DEPOLARIZING, gate.qubits, (self.depolarizing_2q,))
        if _FOLLOWED[self.noise_on](gate):
            yield from self._on_each(gate.qubits)

    def as_read(self, observable: tuple[PauliTerm, ...]) -> tuple[PauliTerm, ...]:
        """A misread Pauli σ has the mean of (1 − up − down) σ + (down − up)."""
        if not self.readout_error:
            return observable
        up, down = np.broadcast_to(self.readout_error, 2).tolist()
        weights: dict[tuple[tuple[int, ...], str], float] = {}
        for weight, word, qubits in observable:
            if up != down and len(word) > _LONGEST_UNEVENLY_READ:
                message = f"must be one rate for a word of over {_LONGEST_UNEVENLY_READ} letters"
                raise _refusal("readout_error", message)
            for size in range(0 if up != down else len(word), len(word) + 1):
                factor = (1 - up - down) ** size * (down - up) ** (len(word) - size)
                for kept in itertools.combinations(range(len(word)), size):
                    key = tuple(qubits[at] for at in kept), "".join(word[at] for at in kept)
                    weights[key] = weights.get(key, 0) + weight * factor
        return tuple(PauliTerm(w, word, qubits) for (qubits, word), w in sorted(weights.items()))

    def with_noise(self, circuit: Circuit) -> Circuit:
        if not self.rates:
            return circuit
        gates: list[Gate] = []
        for gate in circuit.gates:
            gates.append(gate)
            if not isinstance(gate, Channel):
                gates += self._after(gate)
        if self.noise_on == "end":
            gates += self._on_each(tuple(range(circuit.n_qubits)))
        return replace(circuit, gates=tuple(gates), observable=self.as_read(circuit.observable))
