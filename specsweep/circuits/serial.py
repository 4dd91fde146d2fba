"""A circuit as JSON. Equal circuits give equal text, and floats come back exactly.

A Clifford gate is [name, qubits], a channel [name, qubits, numbers], a rotation [word, targets,
angle, controls], a monomial of an angle [coefficient, parameter, feature] and a term of the
observable [weight, word, qubits].
"""

import json
import math
import operator
import reprlib
from dataclasses import replace
from typing import Any

from specsweep.circuits import channels
from specsweep.circuits.formulas import BINARY, UNARY, Formula
from specsweep.circuits.gates import (
    ABSENT,
    Channel,
    Circuit,
    Clifford,
    Gate,
    Monomial,
    PauliTerm,
    Rotation,
)
from specsweep.errors import InputError

CLIFFORD_WIDTHS = {
    **dict.fromkeys(("Hadamard", "S", "SX", "PauliX", "PauliY", "PauliZ"), 1),
    **dict.fromkeys(("CNOT", "CY", "CZ", "SWAP"), 2),
}
_KEYS = ("n_qubits", "n_parameters", "n_features", "gates", "observable")


def _canonical(number: float) -> float:
    return float(number) + 0.0  # 1 equals 1.0 and −0.0 equals 0.0, so they share a spelling


def _written(gate: Gate) -> tuple[Any, ...]:
    if isinstance(gate, Clifford):
        return gate
    if isinstance(gate, Channel):
        return gate.name, gate.qubits, list(map(_canonical, gate.numbers))
    angle = [(_canonical(c), parameter, feature) for c, parameter, feature in gate.angle]
    return gate.word, gate.targets, angle, gate.controls


def to_json(circuit: Circuit) -> str:
    fields = {key: getattr(circuit, key) for key in _KEYS}
    fields["gates"] = [_written(gate) for gate in circuit.gates]
    fields["observable"] = [(_canonical(w), word, qubits) for w, word, qubits in circuit.observable]
    if circuit.formulas:
        fields["formulas"] = circuit.formulas
    return json.dumps(fields, separators=(",", ":"), allow_nan=False, default=operator.index)


def _require(holds: bool, needed: str, value: Any) -> None:
    if not holds:
        raise ValueError(f"needs {needed}, not {reprlib.repr(value)}")


def _list(value: Any, length: int | None = None) -> list[Any]:
    _require(isinstance(value, list), "a list", value)
    _require(length in (None, len(value)), f"a list of {length}", value)
    return list(value)


def _whole(value: Any, what: str, least: int, below: float = math.inf) -> int:
    _require(type(value) is int and least <= value < below, f"{what} in [{least}, {below})", value)
    return int(value)


def _real(value: Any) -> float:
    _require(type(value) in (int, float) and math.isfinite(value), "a finite number", value)
    return float(value)


def _qubits(value: Any, sizes: Circuit, count: int | None = None) -> tuple[int, ...]:
    qubits = tuple(_whole(qubit, "a qubit", 0, sizes.n_qubits) for qubit in _list(value, count))
    _require(len(set(qubits)) == len(qubits), "distinct qubits", value)
    return qubits


def _word(value: Any) -> str:
    _require(isinstance(value, str) and set(value) <= set("XYZ"), "a Pauli word", value)
    return str(value)


def _monomial(value: Any, sizes: Circuit) -> Monomial:
    coefficient, parameter, feature = _list(value, 3)
    return Monomial(
        _real(coefficient),
        _whole(parameter, "a parameter", ABSENT, sizes.n_parameters),
        _whole(feature, "a feature", ABSENT, sizes.n_features),
    )


def _formula(value: Any, n_features: int) -> Formula:
    if not isinstance(value, list):
        return _real(value)
    _require(len(value) > 1, "a function and its arguments", value)
    name, *arguments = value
    if name == "x":
        return name, _whole(_list(arguments, 1)[0], "a feature", 0, n_features)
    _require(name in (UNARY if len(arguments) == 1 else BINARY), "a known function", value)
    return name, *(_formula(argument, n_features) for argument in arguments)


def _channel(value: Any, sizes: Circuit) -> Channel:
    name, qubits, numbers = value[0], _qubits(value[1], sizes), tuple(map(_real, _list(value[2])))
    if name == channels.KRAUS:
        is_whole = len(qubits) in (1, 2) and len(numbers) % (2 * 4 ** len(qubits)) == 0
        _require(is_whole and bool(numbers), "Kraus operators on one or two qubits", value)
    else:
        named = channels.DEPOLARIZING, channels.AMPLITUDE_DAMPING, channels.PHASE_DAMPING
        _qubits(value[1], sizes, 1 if name in named else len(_word(name)))
        _require(len(numbers) == 1 and 0 <= numbers[0] <= 1, "a rate", value)
    return Channel(name, qubits, numbers)


def _gate(value: Any, sizes: Circuit) -> Gate:
    if len(_list(value)) == 3:
        return _channel(value, sizes)
    if len(_list(value)) == 2:
        name, qubits = value
        _require(isinstance(name, str) and name in CLIFFORD_WIDTHS, "a Clifford gate", name)
        return Clifford(name, _qubits(qubits, sizes, CLIFFORD_WIDTHS[name]))
    word, targets, angle, controls = _list(value, 4)
    gate = Rotation(
        _word(word),
        _qubits(targets, sizes, len(word)),
        tuple(_monomial(term, sizes) for term in _list(angle)),
        _qubits(controls, sizes),
    )
    _qubits(list(gate.qubits), sizes)
    return gate


def _term(value: Any, sizes: Circuit) -> PauliTerm:
    weight, word, qubits = _list(value, 3)
    return PauliTerm(_real(weight), _word(word), _qubits(qubits, sizes, len(word)))


def from_json(text: str) -> Circuit:
    """Checks every index, since compiled engines do not."""
    try:
        fields = json.loads(text)
        complete = isinstance(fields, dict) and set(fields) - {"formulas"} == set(_KEYS)
        _require(complete, f"the keys {', '.join(_KEYS)}", fields)
        sizes = Circuit(
            n_qubits=_whole(fields["n_qubits"], "n_qubits", 1),
            n_parameters=_whole(fields["n_parameters"], "n_parameters", 0),
            n_features=_whole(fields["n_features"], "n_features", 1),
            gates=(),
            observable=(),
        )
        listed = _list(fields.get("formulas", []))
        sizes = replace(sizes, formulas=tuple(_formula(each, sizes.n_features) for each in listed))
        gates = tuple(_gate(gate, sizes.linear) for gate in _list(fields["gates"]))
        observable = tuple(_term(term, sizes) for term in _list(fields["observable"]))
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"the stored circuit cannot be read: {error}") from None
    return replace(sizes, gates=gates, observable=observable)
