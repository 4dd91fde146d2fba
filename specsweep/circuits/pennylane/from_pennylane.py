"""PennyLane's operations as Clifford gates and Pauli rotations, and its observables as words.

Controls, adjoints and powers are applied here, since PennyLane's own rules for them look at the
values of angles. Everything else is decomposed by PennyLane.
"""

import math
from collections.abc import Hashable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pennylane as qml
from pennylane.pauli import PauliSentence, PauliWord

from specsweep.circuits.pennylane.noise_models import as_channel
from specsweep.circuits.serial import CLIFFORD_WIDTHS

MOST_QUBITS = 24
MOST_GATES = 200_000
_MOST_CONTROLS = 16  # engines expand a gate into 2^controls phases
_MOST_MATRIX_QUBITS = 8  # 4^qubits gates or Pauli words
_MOST_STATE_QUBITS = 14
_TOLERANCE = 1e-11

_PAULIS = {"PauliX": "CNOT", "PauliY": "CY", "PauliZ": "CZ"}
_AXES = {"RX": "X", "RY": "Y", "RZ": "Z", "MultiRZ": "Z"} | {f"Ising{p}{p}": p for p in "XYZ"}
_SQUARES = {"S": "PauliZ", "SX": "PauliX"}
_IDLE = (qml.Identity, qml.Barrier, qml.Snapshot, qml.WireCut)
_MATRICES = (qml.QubitUnitary, qml.DiagonalQubitUnitary)
_STATES = (qml.StatePrep, qml.MottonenStatePreparation)

type Wires = tuple[Hashable, ...]


class Refusal(Exception):
    """The circuit is outside what can be simulated exactly."""

    place: str | None = None


class Step(NamedTuple):
    """A rotation by its Pauli word if it has an `angle`, a channel if it has `numbers`, and
    otherwise a Clifford gate by name."""

    name: str
    wires: Wires
    angle: Any = None
    controls: Wires = ()
    numbers: tuple[float, ...] = ()


def check_size(count: int, most: int, what: str) -> None:
    if count > most:
        raise Refusal(f"more than {most:,} {what} are not supported")


def _is_fixed(*values: Any) -> bool:
    return not any(qml.math.is_abstract(v) or np.asarray(v).dtype == object for v in values)


def _require_fixed(what: str, *values: Any) -> None:
    if not _is_fixed(*values):
        raise Refusal(
            f"{what} depends on the weights or x, and only angles of rotations may; encode data "
            "with qml.AngleEmbedding or qml.IQPEmbedding, and scale the result by trainable_output"
        )


def _checked_decomposition(op: Any) -> list[Any]:
    """PennyLane finds these gates numerically, and can drop small angles and the global phase."""
    is_state = isinstance(op, _STATES)
    _require_fixed("its state" if is_state else "its matrix", *op.data)
    check_size(len(op.wires), _MOST_STATE_QUBITS if is_state else _MOST_MATRIX_QUBITS, "wires")
    parts = op.decomposition()
    tape = qml.tape.QuantumScript(parts, [qml.state()])
    if is_state:
        wanted = qml.StatePrep(op.data[0], op.wires).state_vector().ravel()
        (made,) = qml.execute([tape], qml.device("default.qubit", wires=op.wires))
    else:
        wanted, made = op.matrix(), qml.matrix(tape, wire_order=op.wires)
    phase = np.angle(np.vdot(made, wanted))
    error = np.abs(made * np.exp(1j * phase) - wanted).max()
    if not error < _TOLERANCE:
        raise Refusal(
            f"PennyLane's gates for it are off by {error:.1g}; check that it is "
            f"{'normalised' if is_state else 'unitary'} to full precision, or write it as gates"
        )
    return [*parts, qml.GlobalPhase(-phase)]


def _decomposition(op: Any) -> list[Any]:
    if isinstance(op, qml.QubitDensityMatrix):
        raise Refusal("a mixed state cannot be prepared; apply channels to a pure one")
    if isinstance(op, qml.ops.MidMeasure | qml.ops.Conditional):
        raise Refusal("mid-circuit measurements are not supported")
    if isinstance(op, _MATRICES + _STATES):
        return _checked_decomposition(op)
    if isinstance(op, qml.BasisState):
        _require_fixed("its state", *op.data)
    if isinstance(op, qml.ops.Pow):
        _require_fixed("a fractional power's base", *op.data)
    elif op.has_decomposition:
        return list(op.decomposition())
    if not (op.has_matrix and _is_fixed(*op.data)):
        raise Refusal("PennyLane cannot decompose it into rotations and Clifford gates")
    check_size(len(op.wires), _MOST_MATRIX_QUBITS, "wires")
    return [qml.QubitUnitary(op.matrix(), op.wires)]


class Steps(list[Step]):
    """A growing circuit. An angle may be a number, a symbol or a JAX tracer."""

    def _emit(self, *steps: Step) -> None:
        self.extend(steps)
        check_size(len(self), MOST_GATES, "gates")

    def _phase(self, angle: Any, controls: Wires) -> None:
        """exp(i · angle) where every control is 1."""
        if controls:
            self._emit(Step("Z", controls[-1:], angle, controls[:-1]))
            self._phase(angle / 2, controls[:-1])

    def _rotate(self, word: str, wires: Wires, angle: Any, controls: Wires) -> None:
        if math.prod(np.shape(angle)) != 1:
            raise Refusal(f"its angle has the shape {np.shape(angle)}, and must be one number")
        targets = tuple(wire for wire, letter in zip(wires, word, strict=True) if letter != "I")
        if targets:
            self._emit(Step(word.replace("I", ""), targets, angle, controls))
        else:
            self._phase(-angle / 2, controls)

    def _pauli(self, name: str, wires: Wires, controls: Wires) -> None:
        if len(controls) == 1:
            self._emit(Step(_PAULIS[name], controls + wires))
        else:
            self._rotate(name[-1], wires, math.pi, controls)
            self._phase(math.pi / 2, controls)

    def _controlled(self, op: Any, controls: Wires) -> None:
        pairs = zip(op.control_wires, op.control_values, strict=True)
        flips = [Step("PauliX", (wire,)) for wire, value in pairs if not value]
        controls += tuple(op.control_wires)
        check_size(len(controls), _MOST_CONTROLS, "controls on one gate")
        self._emit(*flips)
        self.add(op.base, controls)
        self._emit(*flips)

    def _power(self, base: Any, exponent: int, controls: Wires) -> None:
        once = Steps()
        once.add(base, controls)
        if any(step.numbers for step in once):
            raise Refusal("a channel has no inverse or power")
        check_size(len(once) * abs(exponent), MOST_GATES, "gates")
        for step in (once if exponent > 0 else once[::-1]) * abs(exponent):
            self._emit(step if exponent > 0 or step.angle is None else _negated(step))
            if exponent < 0 and step.name in _SQUARES:  # G† = G³
                self._emit(Step(_SQUARES[step.name], step.wires))

    def _exponential(self, op: Any, controls: Wires) -> None:
        words = pauli_sum(op.base, "its generator")
        if not all(one.commutes_with(other) for one in words for other in words):
            raise Refusal("its generator's terms do not commute; choose a qml.TrotterProduct")
        # An evolution's own parameter is real, which spares JAX complex arithmetic.
        time = op.param if isinstance(op, qml.ops.Evolution) else 1j * op.coeff
        for word, weight in words.items():
            self._rotate("".join(word.values()), tuple(word), 2 * weight * time, controls)

    def _channel(self, op: Any, controls: Wires) -> None:
        if controls:
            raise Refusal("a channel cannot be controlled")
        if not _is_fixed(*op.data):
            raise Refusal("its noise depends on the weights or x, and must be fixed")
        if (channel := as_channel(op)) is None:
            raise Refusal("a channel may act on one or two wires; split it")
        if channel.numbers != (0,):
            self._emit(Step(channel.name, channel.qubits, numbers=channel.numbers))

    def add(self, op: Any, controls: Wires = ()) -> None:
        wires = tuple(op.wires)
        # A user's own class may share the name of one of PennyLane's.
        name = op.name if type(op) is getattr(qml, op.name, None) else ""
        if name in CLIFFORD_WIDTHS and not controls:
            self._emit(Step(name, wires))
        elif name in _PAULIS:
            self._pauli(name, wires, controls)
        elif name in _AXES:
            self._rotate(_AXES[name] * len(wires), wires, op.data[0], controls)
        elif name == "PauliRot":
            self._rotate(op.hyperparameters["pauli_word"], wires, op.data[0], controls)
        elif name == "GlobalPhase":
            self._rotate("", (), 2 * op.data[0], controls)
        elif isinstance(op, qml.operation.Channel):
            self._channel(op, controls)
        elif isinstance(op, qml.ops.Controlled):
            self._controlled(op, controls)
        elif isinstance(op, qml.ops.Adjoint):
            self._power(op.base, -1, controls)
        elif isinstance(op, qml.ops.Pow) and _is_whole(op.z):
            self._power(op.base, int(op.z), controls)
        elif isinstance(op, qml.ops.Exp):
            self._exponential(op, controls)
        elif not isinstance(op, _IDLE):
            for part in _decomposition(op):
                self.add(part, controls)


def _negated(step: Step) -> Step:
    return step._replace(angle=-step.angle)


def _is_whole(exponent: Any) -> bool:
    _require_fixed("its exponent", exponent)
    return float(exponent).is_integer()


def _matrix_terms(matrix: Any, word: str = "") -> Iterator[tuple[str, complex]]:
    """qml.pauli_decompose would drop small terms."""
    half = len(matrix) // 2
    if not matrix.any():
        return
    if not half:
        yield word, matrix.item()
        return
    (a, b), (c, d) = matrix.reshape(2, half, 2, half).swapaxes(1, 2)
    for letter, part in zip("IXYZ", (a + d, b + c, 1j * (b - c), a - d), strict=True):
        yield from _matrix_terms(part / 2, word + letter)


def _sentence(op: Any) -> Any:
    if isinstance(op, qml.ops.Sum):
        total = PauliSentence()
        for part in op.operands:
            total += _sentence(part)
        return total
    if isinstance(op, qml.ops.Prod):
        return reduce(_product, map(_sentence, op.operands))
    if isinstance(op, qml.ops.SProd):
        return _sentence(op.base) * complex(op.scalar)
    if op.pauli_rep is not None:
        return op.pauli_rep
    check_size(len(op.wires), _MOST_MATRIX_QUBITS, f"wires in one {op.name}")
    matrix = op.sparse_matrix().toarray() if op.name == "SparseHamiltonian" else qml.matrix(op)
    terms = _matrix_terms(np.asarray(matrix, complex))
    return PauliSentence({PauliWord(dict(zip(op.wires, w, strict=True))): c for w, c in terms})


def _product(first: Any, second: Any) -> Any:
    check_size(len(first) * len(second), MOST_GATES, "Pauli words")
    return first @ second


def pauli_sum(op: Any, what: str) -> dict[Any, float]:
    """The real weight of each `PauliWord` in a fixed Hermitian operator."""
    _require_fixed(what, *op.data)
    weights = {word: complex(weight) for word, weight in _sentence(op).items()}
    scale = sum(map(abs, weights.values()))
    if not math.isfinite(scale) or any(abs(w.imag) > _TOLERANCE * scale for w in weights.values()):
        raise Refusal(f"{what} is not a finite Hermitian operator")
    return {word: weight.real for word, weight in weights.items() if weight.real}
